"""weir hunt: the search, its folder, and what it says when it cannot go on."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, SANITIZED, Report, only, require, wait_until

PARSERS = ROOT / "examples/parsers"
MANIFEST = {parser["name"]: parser
            for parser in json.loads((PARSERS / "manifest.json").read_text())["parsers"]}
# One for each way of getting there. ./dev bench parsers has them all.
QUICK = [("chunks", "-O0"), ("frames", "-O2"), ("licence", "-O0"), ("journal", "-O0")]
UNTIL_FOUND = ["--first", "--time", "50"]


def marked_line(source, mark):
    lines = source.read_text().splitlines()
    return only(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)


def line_of(mark):
    return marked_line(ROOT / "tests/programs/hunted.c", mark)


def build_parser(weir, name, *flags):
    subprocess.run(["gcc", "-g", *flags, PARSERS / f"{name}.c", "-o", weir.workspace / "parser"],
                   check=True)
    seed(weir, (PARSERS / "seeds" / name / "seed").read_bytes())
    return ["./parser"] if MANIFEST[name]["stdin"] else ["./parser", "@@"]


def seed(weir, content=b"hello", name="seed"):
    path = weir.workspace / "seeds" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def start(weir, command, *options, out="found", **keywords):
    # The time limit of a run is for a loaded machine.
    process = weir.start(weir.path, "hunt", "--seeds", "seeds", "--out", out, "--jobs", "1",
                         "--timeout", "20", *options, "--", *command, **keywords)
    process.report_path = weir.workspace / out / "report.json"
    return process


def hunt(weir, command, *options, **keywords):
    return weir.finish(start(weir, command, *options, **keywords))


def queue(weir, out="found"):
    return [path.read_bytes() for path in sorted((weir.workspace / out).glob("queue/id:*"))]


def interrupt(weir, process, condition, what):
    """As Ctrl-C does, once the condition holds."""
    wait_until(lambda: condition() or process.poll() is not None, what)
    os.killpg(process.pid, signal.SIGINT)
    return weir.finish(process)


def scrambled(content):
    value = 0
    for byte in content:
        value = (value ^ value >> 29 ^ byte) * 0x9e3779b97f4a7c15 % 2**64
    return value


def findings_so_far(process):
    return Report(process.report_path)["findings"] if process.report_path.exists() else []


@pytest.fixture
def hunted(weir, programs):
    seed(weir)
    return programs("hunted", "-O0")


def test_the_manifest_agrees_with_the_sources():
    assert {path.stem for path in PARSERS.glob("*.c")} == MANIFEST.keys()
    for name, parser in MANIFEST.items():
        assert marked_line(PARSERS / f"{name}.c", "FAULT") == parser["line"]


@pytest.mark.parametrize("name, level", QUICK[1:2] if SANITIZED else QUICK)
def test_the_faulty_line_is_named(weir, name, level):
    require("z3")
    result = hunt(weir, build_parser(weir, name, level), *UNTIL_FOUND)
    finding, parser = only(result.report["findings"]), MANIFEST[name]
    assert result.status == 1
    assert (finding["rule"], finding["cwe"]) == (parser["rule"], parser["cwe"])
    assert finding["location"]["file"] == str(PARSERS / f"{name}.c")
    assert finding["location"]["line"] == parser["line"]
    assert f"{name}.c:{parser['line']}" in result.stderr


@pytest.mark.each_user
def test_a_finding_is_shrunk_and_explained(weir, hunted):
    seed(weir, b"x\x08 and a great deal more that the fault does not need")
    finding = only(hunt(weir, [hunted, "two", "@@"], *UNTIL_FOUND).report["findings"])
    assert finding["input"] == str(weir.workspace / "found/findings/1.bin")
    assert Path(finding["input"]).read_bytes() == b"x\x08"
    assert finding["origins"] == [{"source": finding["input"], "start": 1, "end": 2}]
    assert [frame["function"] for frame in finding["stack"][:2]] == ["overrun", "main"]
    assert line_of("OVERRUN") - 2 in [frame.get("line") for frame in finding["allocated"]]


def test_an_index_is_brought_to_the_edge_of_its_block(weir, hunted):
    seed(weir, b"x\x0f")
    finding = only(hunt(weir, [hunted, "two"], *UNTIL_FOUND).report["findings"])
    assert Path(finding["input"]).read_bytes()[1] & 15 == 8


@pytest.mark.parametrize("base, form", [(10, b"%d"), (8, b"%o")])
def test_a_hash_is_mended_without_a_solver(weir, programs, base, form):
    seed(weir, b"sixteen odd byte" + form % scrambled(b"sixteen odd byte"))
    command = [programs("hunted", "-O2"), f"hashed-{base}"]
    finding = only(hunt(weir, command, *UNTIL_FOUND, "--no-solving").report["findings"])
    content = Path(finding["input"]).read_bytes()
    assert content.startswith(b"null") and int(content[16:], base) == scrambled(content[:16])
    # Inlined, and still in the stack.
    assert [frame["function"] for frame in finding["stack"][:2]] == ["fault", "main"]


def test_a_sum_that_must_be_zero_is_solved(weir):
    require("z3")
    command = build_parser(weir, "firmware", "-O0")
    seed(weir, b":011040AF\n")
    finding = only(hunt(weir, command, *UNTIL_FOUND).report["findings"])
    assert finding["location"]["line"] == MANIFEST["firmware"]["line"]


def test_a_finding_shows_its_fault_to_the_sanitizer_and_not_in_the_twin(weir):
    command = build_parser(weir, "echo", "-O2")
    path = only(hunt(weir, command, *UNTIL_FOUND).report["findings"])["input"]
    for flags, status in ([], 7), (["-DFIXED"], 0):
        build_parser(weir, "echo", "-fsanitize=address", *flags)
        result = weir.bare("./parser", path, env={"ASAN_OPTIONS": "exitcode=7:detect_leaks=0"})
        assert (result.status == 7) == (status == 7), result


def test_duplicates_merge_and_a_hunt_resumes(weir, hunted):
    command = [hunted, "two"]
    process = start(weir, command, "--time", "0", "--jobs", "2", "-o", "found/out.sarif")
    first = interrupt(weir, process, lambda: len(findings_so_far(process)) >= 2, "two findings")
    assert (first.status, first.report["exit"]) == (1, {"cancelled": True})
    assert sorted(finding["location"]["line"] for finding in first.report["findings"]) == [
        line_of("NULL"), line_of("OVERRUN")]
    log = json.loads((weir.workspace / "found/out.sarif").read_text())
    assert len(log["runs"][0]["results"]) == 2
    kept = queue(weir)

    process.report_path.unlink()
    process = start(weir, command, "--time", "0")
    second = interrupt(weir, process, lambda: len(findings_so_far(process)) >= 2, "the same two")
    assert ({finding["input"] for finding in second.report["findings"]} ==
            {finding["input"] for finding in first.report["findings"]})
    assert queue(weir)[:len(kept)] == kept and len(set(queue(weir))) == len(queue(weir))


def test_a_fixed_fault_leaves_the_report_and_keeps_its_file(weir):
    path = only(hunt(weir, build_parser(weir, "sound", "-O2"), *UNTIL_FOUND).report["findings"])
    for kept in (weir.workspace / "found/queue").iterdir():
        kept.unlink()
    process = start(weir, build_parser(weir, "sound", "-O2", "-DFIXED"), "--time", "0")
    result = interrupt(weir, process, lambda: len(queue(weir)) > 3, "new inputs")
    assert (result.status, result.report["findings"]) == (0, [])
    assert f"{path['input']} no longer shows a fault." in result.report["incomplete"]
    assert os.path.exists(path["input"])


def test_it_stops_on_time(weir, hunted):
    result = hunt(weir, [hunted, "harmless"], "--time", "1", "-o", "out.json")
    report = Report(weir.workspace / "out.json")
    assert (result.status, report["findings"], report["exit"]) == (0, [], None)
    assert report["wall_ms"] >= 1000


def test_inputs_come_from_afl_and_go_to_it(weir, hunted):
    secret = b"sixteen odd byte"
    peer = weir.workspace / "sync/main/queue"
    peer.mkdir(parents=True)
    process = start(weir, [hunted, "secret"], *UNTIL_FOUND, "--no-solving", out="sync/weir",
                    env={"SECRET": str(scrambled(secret))})
    wait_until(lambda: queue(weir, "sync/weir"), "the seed")
    (peer / "id:000007,src:000002,op:havoc").write_bytes(secret)
    assert Path(only(weir.finish(process).report["findings"])["input"]).read_bytes() == secret
    names = sorted(path.name for path in (weir.workspace / "sync/weir/queue").iterdir())
    assert [name[:10] for name in names] == [f"id:{number:06}," for number in range(len(names))]


@pytest.mark.each_user
def test_runs_are_confined(weir, hunted):
    outside = weir.workspace / "outside"
    process = start(weir, [hunted, "escape"], "--time", "0", env={"OUTSIDE": str(outside)})
    interrupt(weir, process, lambda: queue(weir), "the seed")
    assert not outside.exists()
    weir.bare(hunted, "escape", input="a", env={"OUTSIDE": str(outside)})
    assert outside.exists()


def test_a_hang_is_kept_and_is_no_finding(weir, hunted):
    process = start(weir, [hunted, "hang-on-word"], "--time", "0", "--timeout", "1")
    hang = weir.workspace / "found/hangs/1.bin"
    result = interrupt(weir, process, hang.exists, "a hang")
    assert (result.status, result.report["search"]["timeouts"] > 0) == (0, True)


@pytest.mark.parametrize("solver", ["no-such-solver", "false"])
def test_it_goes_on_without_a_solver(weir, solver):
    command = build_parser(weir, "licence", "-O0")
    process = start(weir, command, "--time", "0", "--solver", solver)
    result = interrupt(weir, process, lambda: len(queue(weir)) > 2, "new inputs")
    assert result.status in (0, 1)
    assert any(solver in sentence for sentence in result.report["incomplete"])


@pytest.mark.parametrize("arguments, options, message", [
    (["deaf", "@@"], [], "exited with 3, and never read its input"),
    (["deaf"], [], "if it takes a file, put @@"),
    (["hang"], ["--timeout", "0.2"], "hangs, or takes more than 200ms, on every seed"),
])
def test_a_useless_target_is_named(weir, hunted, arguments, options, message):
    result = hunt(weir, [hunted, *arguments], "--quiet", *options)
    assert result.status == 125 and message in result.complaint()


@pytest.mark.parametrize("options, message", [
    (["--seeds", "empty"], "empty: the seed folder is empty"),
    (["--seeds", "absent"], "absent: cannot read the seeds: No such file"),
    (["--seeds", "large"], "larger than 1 MiB"),
    (["--out", "seeds"], "a folder apart"),
    (["--out", "other"], "holds a 'queue' that is not a hunt's"),
    (["--out", "newer"], "format is unknown"),
    (["--jobs", "0"], "--jobs takes a number"),
    (["--time", "soon"], "--time takes a number of seconds"),
    (["--timeout", "0"], "out of range"),
    (["--memory", "lots"], "--memory takes a size"),
    (["-o", "seeds/a.json"], "this is also an input"),
])
def test_wrong_use_is_explained(weir, options, message):
    seed(weir, name="a.json")
    for name in "empty", "other/queue", "newer":
        (weir.workspace / name).mkdir(parents=True)
    (weir.workspace / "large").write_bytes(bytes(2**20 + 1))
    (weir.workspace / "newer/weir-hunt").write_text("weir hunt folder, format 2\n")
    result = hunt(weir, ["cat"], *options)
    assert result.status == 125 and message in result.complaint()
    assert (weir.workspace / "seeds/a.json").read_bytes() == b"hello"


def test_a_missing_program_is_named(weir):
    seed(weir)
    result = hunt(weir, ["./absent", "@@"])
    assert result.status == 125 and "absent" in result.complaint()


def test_two_hunts_cannot_share_a_folder(weir, hunted):
    start(weir, [hunted, "harmless"], "--time", "0")
    wait_until(lambda: queue(weir), "the seed")
    assert "another hunt is using this" in hunt(weir, [hunted, "harmless"]).complaint()
