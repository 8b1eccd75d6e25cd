"""The observer gives the report that trapping gives, with few traps, and changes nothing else."""
import collections
import re
import shutil
import subprocess

import pytest

from harness import PYTHON, ROOT, SANITIZED, read_line, require, wait_until
from sample_tree import plant, replant
from test_watch_oracle import GIT_ENVIRONMENT, JOBS, RANDOM_NAMES, SOURCES

TRAPPING = ["--no-observer"]
SUBJECT = {"subject": "", "link": "->subject"}
PR_SET_MDWE = 65


@pytest.fixture
def observed(programs, workspace):
    plant(workspace, SUBJECT)
    return programs("observed", "-fexceptions")


def looks_and_waits(result):
    """Checks that the report has counted each look of programs/observed.c."""
    looks, waits = map(int, result.stdout.split())
    (access,) = result.report.accesses("subject", kind="probe", operation="access", process=1)
    assert (access["count"], result.report["incomplete"]) == (looks, [])
    return looks, waits


def assert_observed(result):
    looks, waits = looks_and_waits(result)
    assert waits < looks / 4


def tally(report, by=lambda process: process["id"]):
    who = {process["id"]: by(process) for process in report["processes"]}
    counts = collections.Counter()
    for access in report["accesses"]:
        fields = {name: RANDOM_NAMES.sub("*", value) if "path" in name else value
                  for name, value in access.items() if name != "count"}
        counts[tuple({**fields, "process": who[access["process"]]}.items())] += access["count"]
    return counts


@pytest.mark.each_user
@pytest.mark.parametrize("scenario", ["each-call", "distinct", "no-descriptors", "small-stack"])
def test_calls_are_counted_without_traps(weir, observed, scenario):
    assert_observed(weir.watch("env", "-i", observed, scenario))


@pytest.mark.parametrize("command", [["watch", "-o", "out.json"],
                                     ["policy", "learn", "-o", "out.json"]], ids=lambda c: c[0])
def test_it_is_the_default_and_can_be_turned_off(weir, observed, command):
    looks, waits = map(int, weir.run(*command, observed, "plain").stdout.split())
    assert waits < looks / 4
    looks, waits = map(int, weir.run(*command, *TRAPPING, observed, "plain").stdout.split())
    assert waits > looks / 2


def test_program_that_never_looks_is_trapped_until_it_does(weir, observed):
    result = weir.watch("sh", "-c", 'for _ in $(seq 20); do "$0"; done; "$0" plain; "$0" plain',
                        observed)
    looks, waits, later_looks, later_waits = map(int, result.stdout.split())
    assert waits > looks / 2 and later_waits < later_looks / 4
    assert [access["count"] for access in result.report.accesses(
        "subject", kind="probe", operation="access")] == [looks, later_looks]


def test_full_log_loses_nothing_and_keeps_the_order(weir, observed):
    report = weir.watch(observed, "distinct").report
    names = [re.search(r"/absent-(\d+)$", access["path"]) for access in report["accesses"]]
    assert [int(name[1]) for name in names if name] == list(range(20000))


@pytest.mark.each_user
@pytest.mark.parametrize("scenario", ["signals", "cancellation", "crowd"])
def test_handlers_unwinders_and_many_threads(weir, observed, scenario):
    looks_and_waits(weir.watch(observed, scenario))


def test_child_that_shares_memory_has_its_own_accesses(weir, observed):
    watched = weir.watch(observed, "children")
    assert_observed(watched)
    assert watched.report.local(process=2) == {("probe", "by-vfork")}
    assert watched.report.local(process=3) == {("read", "link"), ("read", "subject")}


@pytest.mark.each_user
@pytest.mark.parametrize("way", ["prctl", "seccomp"])
def test_filter_of_the_programs_own_sees_no_call_of_the_observers(weir, observed, way):
    watched = weir.watch(observed, "own-filter", way)
    looks_and_waits(watched)
    assert watched.report.kinds("subject", process=watched.report.process("cat")["id"]) == {"read"}


def test_overwritten_log_is_admitted(weir, observed):
    report = weir.watch(observed, "scribble").report
    assert "--no-observer" in "".join(report["incomplete"])
    assert report.kinds("afterwards") == {"write"}


def test_program_that_may_not_map_code_is_trapped(weir, caller, observed):
    calls = [("prctl", PR_SET_MDWE, 1, 0, 0, 0)]
    if caller.bare(*calls).stdout != "0\n":
        pytest.skip("this kernel has no PR_SET_MDWE")
    watched = caller.watch(*calls, ("execve", str(observed), ["observed", "plain", 0], [0]))
    watched.stdout = watched.stdout.removeprefix("0\n")
    looks, waits = looks_and_waits(watched)
    assert waits > looks / 2


def test_limit_on_memory_is_left_to_the_program(weir):
    script = "ulimit -v 100000; grep VmSize /proc/self/status"
    assert weir.shell(script).stdout == weir.bare("sh", "-c", script).stdout


def test_killed_process_leaves_its_accesses(weir, workspace):
    report = weir.python("""
import os
for number in range(50):
    os.access(f"before-{number}", 0)
os.kill(os.getpid(), 9)
""", status=137).report
    assert report.local(operation="access") == {("probe", f"before-{n}") for n in range(50)}


def test_link_changed_from_outside_is_reported_as_it_was(weir, workspace):
    plant(workspace)
    process = weir.start_watch("sh", "-c", "for n in 1 2 3 4 5 6; do test -e warm; done;"
                               "while read line; do test -e link; echo; done")
    for target in "other", "dir":
        process.stdin.write(b"\n")
        process.stdin.flush()
        read_line(process)
        (workspace / "link").unlink()
        (workspace / "link").symlink_to(target)
    report = weir.finish(process, "\n").report
    assert {("probe", name) for name in ("file", "other", "dir")} < report.local(exists=True)


def test_directory_swapped_for_a_link_is_seen_at_once(weir, workspace):
    """Faster than the observer's memory of a directory fades."""
    plant(workspace)
    report = weir.python("""
import os
here, held = os.getcwd(), os.open("dir", 0)
for _ in range(200):
    os.stat(f"{here}/dir"), os.stat("inner", dir_fd=held)
    os.rename("dir", "moved")
    os.stat("inner", dir_fd=held)
    os.symlink("moved", "dir")
    os.access(f"{here}/dir/inner", 0)
    os.unlink("dir")
    os.rename("moved", "dir")
""").report
    assert {(access["operation"], access["count"])
            for access in report.accesses("moved/inner", kind="probe")} == {
        ("access", 200), ("newfstatat", 200)}


@pytest.mark.parametrize("sanitizer", ["address", "thread", "undefined"])
def test_sanitized_program(weir, programs, workspace, sanitizer):
    plant(workspace, SUBJECT)
    program = programs("observed", f"-fsanitize={sanitizer}")
    options = {"ASAN_OPTIONS": "", "UBSAN_OPTIONS": ""}
    if weir.bare(program, "plain", env=options).status != 0:
        pytest.skip("this sanitizer does not work here")
    assert_observed(weir.watch(program, "each-call", env=options))


def test_debugger_that_attaches_can_unwind(weir, workspace):
    require("gdb")
    process = weir.start_watch("sh", "-c", """
        sh -c 'for n in 1 2 3 4 5 6; do test -e warm; done; : >ready
               while ! test -e stop; do :; done' &
        read line; gdb -nx -batch -p $! -ex bt; : >stop; wait""")
    wait_until((workspace / "ready").exists, "the loop")
    watched = weir.finish(process, "\n")
    if "ptrace: Operation not permitted" in watched.stderr:
        pytest.skip("Yama forbids attaching to a sibling")
    assert "__libc_start" in watched.stdout
    assert watched.report.kinds("stop") == {"probe", "write"}


def test_musl(weir, workspace, scratch):
    require("musl-gcc")
    plant(workspace, SUBJECT)
    program = scratch / "observed"
    subprocess.run(["musl-gcc", "-D_GNU_SOURCE", "-O1", ROOT / "tests/programs/observed.c", "-o",
                    program], check=True)
    watched = weir.watch(program, "each-call")
    assert_observed(watched)
    assert tally(watched.report) == tally(weir.watch(program, "each-call", options=TRAPPING).report)


@pytest.mark.parametrize("seed", range(2 if SANITIZED else 6))
def test_random_operations_are_reported_as_by_trapping(weir, workspace, seed):
    outcomes = []
    for options in [], TRAPPING:
        # Deep enough that ".." does not leave the workspace.
        replant(workspace, {"1/2/3/4/5/6/7/8/": ""})
        watched = weir.watch(PYTHON, "-IS", ROOT / "tests/programs/shuffle.py", seed, 2000,
                             options=options, cwd=workspace / "1/2/3/4/5/6/7/8")
        assert (watched.stderr, watched.stdout.count("\n")) == ("", 2000)
        outcomes.append((tally(watched.report), watched.stdout))
    assert outcomes[0] == outcomes[1]


@pytest.mark.skipif(SANITIZED, reason="the first pass has compared these")
@pytest.mark.parametrize("tool", JOBS)
def test_real_program_is_reported_as_by_trapping(weir, workspace, tool):
    require(tool)
    tallies = []
    for options in [], TRAPPING:
        replant(workspace, SOURCES)
        report = weir.watch(*JOBS[tool], options=options, env=GIT_ENVIRONMENT).report
        # Node.js opens its own file or not, depending on where it was loaded.
        report["accesses"] = [each for each in report["accesses"]
                              if (each["kind"], each["path"][-9:]) != ("read", "/bin/node")]
        tallies.append(tally(report, by=lambda process: process["path"]))
    assert tallies[0].keys() == tallies[1].keys()


def run_with(weir, options, *command):
    path = weir.scratch / "run.json"
    process = weir.start(weir.path, "run", "-o", path, *options, "--", *command)
    process.report_path = path
    return weir.finish(process)


@pytest.mark.each_user
def test_run_enforces_and_reports_the_same(weir, workspace, scratch, observed):
    plant(scratch, {"closed/secret": "hidden"})
    shutil.copy(observed, workspace)
    script = f"./observed plain; cd {scratch}; cat closed/secret; ls closed; echo >closed/new"
    trapped, fast = (run_with(weir, [*options, "--read", workspace], "sh", "-c", script)
                     for options in ([], ["--observer"]))
    assert (fast.status, fast.stderr) == (trapped.status, trapped.stderr)
    assert fast.stderr.count("Permission denied") == 3
    assert tally(fast.report) == tally(trapped.report)
    assert fast.report["refusals"] == trapped.report["refusals"]
    looks, waits = map(int, fast.stdout.split())
    assert waits < looks / 4 < int(trapped.stdout.split()[1])


@pytest.mark.parametrize("rule", ["--deny", "--secret"])
def test_run_traps_where_landlock_does_not_decide_alone(weir, workspace, observed, rule):
    plant(workspace, {"private": ""})
    result = run_with(weir, ["--observer", "--read", ".", rule, "private"], observed, "plain")
    looks, waits = map(int, result.stdout.split())
    assert waits > looks / 2
