"""The runner: outside drivers, the sandbox, sources, resuming and shards."""
import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

from cve import FAULTY, MENDED, SIDES, cve_id, write_json, write_program
from harness import PATIENCE, PYTHON, is_alive, wait_until

SUCCESS = ["SUCCESS"] * 2


@pytest.mark.each_user
def test_an_outside_driver_gets_the_protocols_inputs(lab):
    entry = lab.patched()
    lab.outside("print(json.dumps(inputs)); assert not sys.stdin.read()")
    lab.run("t")
    assert lab.alerts() == [[("bad", "a.c", 2)], []]
    assert len(lab.contents()) == 2 and lab.leftovers() == []

    output = lab.output()
    inputs = json.loads(output.splitlines()[1])
    for side in SIDES:
        entry[side]["localSourceDirectory"] = f"{lab.sources}/{cve_id(1)}/{entry[side]['commit']}"
    assert inputs.keys() == {"toolID", "bcves", "config"}
    assert inputs["bcves"] == [{**entry, "CWEs": ["CWE-0787"]}]
    assert inputs["config"]["tools"]["t"]["timeout"] == 1_800_000
    assert inputs["config"]["results"] != str(lab.results)
    lab.cve("validate", "--schema", "Config", write_json(lab.root / "c.json", inputs["config"]))
    lab.cve("validate", "--schema", "Log", lab.results)
    (verdict,) = lab.report()["verdicts"]
    assert verdict["verdict"] == "recognised"
    assert verdict["wall_ms"] > 0 and verdict["cpu_ms"] > 0 and verdict["max_rss_kb"] > 1000


@pytest.mark.parametrize("code, statuses, words", [
    ("print('last words'); sys.exit(3)", ["CRASH"] * 2,
     "last words\n    weir: python3 exited with 3"),
    ("log('prePatch'); os.abort()", ["SUCCESS", "CRASH"], "SIGABRT"),
    ("log('prePatch'); log('postPatch'); sys.exit(3)", SUCCESS, "its logs are kept"),
    ("sys.exit(0)", ["CRASH"] * 2, "left no valid log"),
    ("log('prePatch', took=1); log('postPatch'); sys.exit(0)", ["CRASH", "SUCCESS"], "'took'"),
    ("log('prePatch', toolID='u'); sys.exit(0)", ["CRASH"] * 2, "of another tool"),
    ("log('prePatch'); log('postPatch', status='TIMEOUT'); sys.exit(0)", ["SUCCESS", "TIMEOUT"],
     "TIMEOUT in postPatch"),
    ("sys.stdout.write('\\x1b[2J\\n' * 10**6); sys.exit(1)", ["CRASH"] * 2, "\\x1b[2J"),
])
def test_a_failure_is_shown_and_recorded(lab, code, statuses, words):
    lab.patched()
    lab.outside(code)
    result = lab.run("t", status=1)
    assert words in result.stderr and result.stderr.count("\n") < 15
    assert lab.statuses() == statuses
    assert (lab.verdicts() == ["failed"]) == (statuses != SUCCESS)


def test_a_copy_of_a_log_counts_once_and_a_stray_file_is_named(lab):
    lab.patched()
    lab.outside("log('prePatch', 'copy'); open(results + '/notes', 'w').write('x')")
    assert "notes: line 1" in lab.run("t").stderr
    assert lab.statuses() == SUCCESS and len(lab.contents()) == 2


def test_failures_stay_until_they_are_retried(lab):
    lab.several(2)
    lab.outside("assert entry['CVE'][-1] == '1'")
    lab.run("t", status=1)
    first = (lab.results / f"t_{cve_id(1)}_prePatch.json").stat()
    lab.outside()
    assert "2 done before, of which 1 failed" in lab.run("t", status=1).stderr
    assert "1 succeeded" in lab.run("t", "--retry-failed").stderr
    assert lab.verdicts() == ["recognised"] * 2
    assert (lab.results / f"t_{cve_id(1)}_prePatch.json").stat().st_ino == first.st_ino


def test_results_under_other_names_count_and_damaged_ones_do_not(lab):
    entry = lab.patched()
    lab.outside()
    lab.log(entry, "prePatch", name="theirs.json")
    (lab.results / f"t_{cve_id(1)}_postPatch.json").write_text('{"runs": [')
    lab.run("t")
    assert lab.contents().keys() == {"theirs.json", f"t_{cve_id(1)}_postPatch.json"}
    assert lab.verdicts() == ["undetected"]


def test_limits_hold_the_whole_tree(lab):
    lab.patched()
    lab.outside("if not os.fork(): os.setsid(); print(os.getpid(), flush=True)\ntime.sleep(99)",
                timeout=1)
    lab.outside("if not os.fork(): hoard = b'x' * 2**27\ntime.sleep(99)", "m",
                weir={"memory": "64M"})
    result = lab.run("t", "--tool", "m", status=1)
    assert "timed out" in result.stderr and "limit of memory" in result.stderr
    assert lab.statuses() + lab.statuses("m") == ["TIMEOUT"] * 2 + ["CRASH"] * 2
    assert not any(is_alive(line.strip()) for line in result.stderr.splitlines()
                   if line.strip().isdigit())


ATTEMPTS = """
import socket
def attempt(name, action):
    try:
        action()
        print("allowed:", name)
    except PermissionError:
        pass
attempt("source", lambda: open(entry["prePatch"]["localSourceDirectory"] + "/a.c", "a"))
attempt("results", lambda: open("work/results/planted", "w"))
attempt("here", lambda: open("made", "w"))
attempt("home", lambda: open(os.environ["HOME"] + "/private"))
attempt("network", lambda: socket.socket().connect(("127.0.0.1", options["port"])))
attempt("temporary", lambda: open(os.environ["TMPDIR"] + "/x", "w"))
"""


def test_the_whole_network_can_be_opened(lab):
    lab.patched()
    lab.outside("import socket; server = socket.create_server(('127.0.0.1', 0))\n"
                "socket.create_connection(server.getsockname())", weir={"network": True})
    lab.run("t")
    assert lab.statuses() == SUCCESS


@pytest.mark.each_user
@pytest.mark.parametrize("opened", [False, True])
def test_a_driver_gets_only_what_its_options_allow(lab, opened):
    lab.patched()
    (lab.weir.scratch / "private").write_text("x")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        rights = {"network": [f"127.0.0.1:{port}"], "write": ["."],
                  "read": str(lab.weir.scratch / "private")}
        lab.outside(ATTEMPTS, port=port, weir=rights if opened else {})
        lab.run("t")
    output = lab.output()
    allowed = [line.split()[1] for line in output.splitlines() if line.startswith("allowed:")]
    assert allowed == ["here", "home", "network"] * opened + ["temporary"]


def test_a_driver_reads_its_installation_in_home(lab):
    home = lab.weir.scratch
    lab.patched()
    lab.outside()
    for name in "project/package.json", "project/schemas/x", "analyser/lib/x", "python/lib/x":
        write_program(home / name, "{}")
    write_program(home / "python/bin/snake", f'#!/bin/sh\ncat ~/python/lib/x; exec {PYTHON} "$@"')
    script = write_program(home / "project/build/tools/driver", "#!/usr/bin/env snake\n" +
                           (home / "installed/driver.py").read_text())
    code = f"open('{home}/project/schemas/x'); open(options['dir'] + '/lib/x')"
    lab.tool("t", script, code=code, dir=str(home / "analyser"))
    lab.run("t", env={"PATH": f"{home}/python/bin:/usr/bin:/bin"})
    assert "denied" not in lab.output()


@pytest.mark.parametrize("program, options, words", [
    ("no-such-program", {}, "no-such-program: not found"),
    ("true", {"weir": {"netwrok": True}}, "options.weir.netwrok"),
    ("true", {"weir": {"memory": 5}}, "options.weir.memory"),
])
def test_a_tool_that_cannot_start_leaves_no_results(lab, program, options, words):
    lab.entry()
    lab.tool("t", program, **options)
    assert words in lab.run("t", "--tool", "ideal-analysis", status=1).stderr
    assert [name[0] for name in lab.contents()] == ["i", "i"]


def test_a_tools_id_cannot_lead_out_of_the_results(lab):
    lab.entry()
    lab.built_in("ideal-analysis", "../up")
    lab.run("../up")
    assert len(lab.contents()) == 2 and lab.report()["verdicts"][0]["tool"] == "../up"


def test_one_clone_serves_every_checkout_and_survives_a_move(lab):
    commits = lab.repository("r", FAULTY, MENDED)
    lab.entry(1, commits)
    lab.cve("download-commits", "*")
    commits = lab.repository("r", FAULTY, MENDED, "later\n")
    lab.entry(2, commits[1:], postPatch={"commit": commits[2][1][:7]})
    lab.cve("download-commits", "*")
    assert len(list(lab.sources.glob(".clones/*/*.git"))) == 1
    assert not list(lab.sources.glob("*/*/.git/objects/*/*.pack"))

    moved = lab.sources.rename(lab.root / "moved") / cve_id(2) / commits[2][1][:7]
    assert lab.weir.bare("git", "show", "HEAD:a.c", cwd=moved).stdout == "later\n"


def test_the_archive_is_the_fallback(lab):
    commits = lab.repository("r", FAULTY, MENDED)
    lab.entry(1, commits, repository=str(lab.root / "gone"))
    lab.entry(2, commits, repository=lab.repository("rewritten", "other\n")[0][0])
    lab.outside()
    assert "cannot fetch prePatch" in lab.run("t", status=1).stderr
    assert lab.statuses() == ["FRAMEWORK_ERROR"] * 2
    for number in 1, 2:
        shutil.copytree(commits[0][0], lab.archive / f"{cve_id(number)}.git")
    lab.run("t", "--retry-failed")
    assert lab.verdicts() == ["recognised"] * 2


@pytest.mark.parametrize("flags, spelling", [
    ([], "git@github.com:a/b.git"), (["--anonymous"], "https://github.com/a/b")])
def test_github_is_tried_over_ssh_unless_anonymous(lab, flags, spelling):
    commits = lab.repository("r", FAULTY, MENDED)
    lab.entry(1, commits, repository="https://github.com/a/b")
    (lab.weir.scratch / ".gitconfig").write_text(f'[url "{commits[0][0]}"]\ninsteadOf={spelling}\n')
    lab.cve("download-commits", *flags, "*")
    assert len(list(lab.sources.glob("CVE*/*/a.c"))) == 2


def test_download_refuses_commits_that_are_not_one_patch(lab):
    lab.entry(1, lab.repository("r", FAULTY, "between\n", MENDED)[::2])
    assert "not a parent" in lab.cve("download-commits", "*", status=1).stderr


def test_another_programs_clone_is_used_only_if_it_is_whole(lab):
    entry = lab.patched()
    lab.outside()
    before, after = (lab.sources / cve_id(1) / entry[side]["commit"] for side in SIDES)
    for folder in before, after:
        subprocess.run(["git", "clone", "-q", entry["repository"], folder], check=True)
        (folder / "mine").touch()
    assert "no whole checkout" in lab.run("t").stderr
    assert lab.verdicts() == ["recognised"]
    assert (after / "mine").exists() and not (before / "mine").exists()
    assert len(list(before.parent.glob("*.untrusted-*/mine"))) == 1


def test_a_clone_that_was_killed_is_not_trusted(lab):
    lab.patched()
    lab.outside()
    write_program(lab.root / "bin/git", f"""#!/bin/sh
        case "$*" in *checkout\\ --quiet*) touch {lab.root}/reached; exec sleep 99;; esac
        exec {shutil.which("git")} "$@" """)
    process = lab.start("t", env={"PATH": f"{lab.root}/bin:{os.environ['PATH']}"})
    wait_until((lab.root / "reached").exists, "the checkout")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert lab.leftovers()
    lab.run("t")
    assert lab.verdicts() == ["recognised"] and lab.leftovers() == []


@pytest.mark.parametrize("number, to_group", [
    (signal.SIGKILL, True), (signal.SIGKILL, False), (signal.SIGINT, True),
    (signal.SIGTERM, False)])
def test_a_run_that_is_killed_resumes(lab, number, to_group):
    lab.several(3)
    (lab.root / "gate").touch()
    lab.outside("if entry['CVE'][-1] == '2': log('prePatch'); wait_while('gate')")
    process = lab.start("t", "--jobs", 1)
    sign = wait_until(lab.waiting, "the second job")[0]
    driver = wait_until(sign.read_text, "its pid")
    (os.killpg if to_group else os.kill)(process.pid, number)
    assert lab.weir.finish(process).status == -number
    wait_until(lambda: not is_alive(driver), "the driver to die")
    assert len(lab.contents()) == 2
    assert number == signal.SIGKILL or lab.leftovers() == []

    (lab.root / "gate").unlink()
    assert "2 succeeded; 1 done before" in lab.run("t").stderr
    assert [lab.statuses(number=each) for each in (1, 2, 3)] == [SUCCESS] * 3
    assert len(lab.contents()) == 6 and lab.leftovers() == []


def test_kills_at_any_moment_lose_and_double_nothing(lab):
    count = 300
    for number in range(1, count + 1):
        lab.entry(number)
    lab.run("ideal-analysis", "--results", "whole")
    lab.results.mkdir(parents=True)
    for _ in range(int(os.environ.get("WEIR_KILLS", 5))):
        before = len(os.listdir(lab.results))
        process = lab.start("ideal-analysis")
        while process.poll() is None and len(os.listdir(lab.results)) == before:
            pass
        process.kill()
        process.wait()
        lab.cve("validate", "--schema", "Log", lab.results)
    lab.run("ideal-analysis")
    assert lab.contents() == lab.contents(lab.root / "whole") and lab.leftovers() == []


def test_jobs_run_at_once_and_two_runs_share_them(lab):
    lab.several(2)
    (lab.root / "gate").touch()
    lab.outside("wait_while('gate'); open(f'ran/{os.getpid()}', 'w')", weir={"write": "ran"})
    (lab.root / "ran").mkdir()
    processes = [lab.start("t", "--jobs", 2) for _ in range(2)]
    wait_until(lambda: len(lab.waiting()) == 2, "both jobs")
    (lab.root / "gate").unlink()
    assert [lab.weir.finish(process).status for process in processes] == [0, 0]
    assert len(os.listdir(lab.root / "ran")) == 2 and len(lab.contents()) == 4


def test_shards_divide_the_work(lab):
    for number in range(1, 8):
        lab.entry(number)
    lab.built_in("ideal-analysis", "twin")
    tools = "ideal-analysis", "--tool", "twin"
    parts = []
    for shard in 1, 2, 3:
        lab.run(*tools, "--shard", f"{shard}/3", "--results", f"part{shard}")
        parts.append(lab.contents(lab.root / f"part{shard}"))
    lab.run(*tools)
    assert [len(part) for part in parts] == [10, 10, 8]
    assert parts[0] | parts[1] | parts[2] == lab.contents()


def test_a_terminal_gets_a_progress_bar(lab):
    pexpect = pytest.importorskip("pexpect")
    lab.several(2)
    (lab.root / "gate").touch()
    lab.outside("if entry['CVE'][-1] == '2': wait_while('gate')")
    with pexpect.spawn(str(lab.weir.path), ["cve", "run", "--tool", "t", "*"], cwd=lab.root,
                       env=lab.weir.environment, timeout=PATIENCE) as terminal:
        terminal.expect_exact("[############............] 1/2, 0 failed")
        (lab.root / "gate").unlink()
        terminal.expect_exact("\r\x1b[Kweir: 2 jobs in")
        terminal.expect(pexpect.EOF)


def test_weir_is_a_driver_for_the_benchmarks_runner(lab):
    entry = lab.entry(weak=[("a.c", 1)], cwes=["CWE-0369"])
    for side, text in zip(SIDES, ["int f(int x) { return x / 0; }\n", "int x;\n"]):
        write_program(lab.root / f"given/{side}/a.c", text)
        entry[side]["localSourceDirectory"] = f"given/{side}"
    config = {**lab.config, "results": "work/results", "tools": {
        "t": {"bin": "weir", "args": ["cve", "driver", "gcc"], "timeout": 1_800_000}}}
    inputs = write_json(lab.root / "in.json", {"toolID": "t", "bcves": [entry], "config": config})
    # That runner never closes the driver's stdin.
    assert lab.weir.start(lab.weir.path, "cve", "driver", "gcc", inputs).wait(PATIENCE) == 0
    assert lab.alerts() == [[("-Wdiv-by-zero", "a.c", 1)], []]
    assert not lab.sources.exists()


def test_a_built_in_driver_works_behind_a_wrapper(lab):
    lab.patched("int f(int x)\n{ return x / 0; }\n", "int x;\n", cwes=["CWE-369"])
    lab.tool("t", "sh", "-c", 'exec "$0" cve driver gcc "$1"', lab.weir.path)
    lab.run("t")
    assert lab.verdicts() == ["recognised"]
