"""A hunt that ends early loses no result, and does not pass for a clean one."""
from test_hunt import UNTIL_FOUND, hunt, interrupt, queue, seed, start


def test_a_resumption_that_is_cut_short_keeps_the_report(weir, programs):
    hunted = programs("hunted", "-O0")
    seed(weir, b"null")
    assert hunt(weir, [hunted, "two"], *UNTIL_FOUND).status == 1
    report = weir.workspace / "found/report.json"
    before = report.read_bytes()

    seed(weir, b"another")
    (weir.workspace / "found/findings/1.bin").write_bytes(b"spin")
    process = start(weir, [hunted, "hang-on-word"], "--time", "0")
    result = interrupt(weir, process, lambda: b"another" in queue(weir), "the seed")
    assert "left as it was" in " ".join(result.stderr.split())
    assert report.read_bytes() == before


def test_a_hang_before_the_input_is_no_clean_result(weir):
    seed(weir)
    result = hunt(weir, ["sleep", "100"], "--time", "1", "--quiet")
    assert result.status == 125 and "finished no seed" in result.complaint()


def test_a_mute_solver_does_not_hold_up_the_seeds(weir, programs):
    seed(weir, b"null")
    result = hunt(weir, [programs("hunted", "-O0"), "two"], *UNTIL_FOUND, "--solver", "sleep 100")
    assert (result.status, result.report["incomplete"]) == (1, [])


def test_running_out_of_memory_gets_one_message(weir, programs):
    seed(weir)
    result = hunt(weir, [programs("hunted", "-O0"), "greedy"], "--memory", "100M")
    assert result.status == 125 and "runs out of memory on every seed" in result.complaint()
    assert "Children" not in result.stderr
