"""The process tree: who started whom, how each ended, and what each used."""
import os
import shutil
import signal

import pytest

from harness import only, read_line
from raw_calls import AT_EMPTY_PATH, FIRST
from sample_tree import plant

SHELL = os.path.realpath("/bin/sh")
TOUCH_AND_FAIL = ["/bin/sh", "-c", ": >made; exit 7"]
# What programs/work.c uses.
WORK = {"read_bytes": 6_000_000, "write_bytes": 10_000_000, "read_calls": 600, "write_calls": 1000}
WORK_MS = 300
WORK_KB = 64 * 1024


@pytest.mark.each_user
def test_report_describes_the_run(weir, workspace):
    watched = weir.watch("sh", "-c", "echo $$; exit 3", "", "two words", status=3)
    report = watched.report
    command = ["sh", "-c", "echo $$; exit 3", "", "two words"]
    assert (report["command"], report["cwd"]) == (command, str(workspace))
    assert (report["exit"], report["incomplete"], watched.stderr) == ({"code": 3}, [], "")
    assert report.process(id=1, parent=None, pid=int(watched.stdout), path=SHELL, argv=command,
                          exit={"code": 3})


def test_weirs_own_files_are_not_reported(weir):
    report = weir.watch("/bin/true").report
    assert [path for path in report.paths()
            if "glib" in path or "report" in path or path.startswith(str(weir.path.parent))] == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGTRAP, signal.SIGSYS,
                                    signal.SIGPIPE, signal.SIGRTMIN], ids=lambda each: each.name)
def test_death_by_signal(weir, number):
    report = weir.shell(f"ulimit -c 0; kill -{number:d} $$", status=128 + number).report
    assert report["exit"] == report.process()["exit"] == {"signal": number}


def test_tree_has_parents_statuses_and_times(weir):
    report = weir.shell("for n in 1 2 3 4 5; do (exit $n) || :; done; (sleep 0.1; :); :").report
    assert [(process["id"], process["parent"], process["exit"]["code"])
            for process in report.processes()] == [
        (1, None, 0), (2, 1, 1), (3, 1, 2), (4, 1, 3), (5, 1, 4), (6, 1, 5), (7, 1, 0), (8, 7, 0)]
    root, *children = report.processes()
    assert all(child["argv"] == root["argv"] and child["path"] == SHELL for child in children[:-1])
    starts = [process["start_ms"] for process in report.processes()]
    assert starts == sorted(starts) and starts[0] < starts[-1]
    assert 100 <= report.process("sleep")["wall_ms"] <= root["wall_ms"]


@pytest.mark.parametrize("flags", [(), ("-m32",)], ids=["x86_64", "i386"])
@pytest.mark.parametrize("how", ["fork", "vfork", "clone", "clone3", "clone-without-signal",
                                 "posix_spawn", "thread-fork"])
def test_every_way_to_make_a_child(weir, programs, how, flags):
    report = weir.watch(programs("spawn", *flags), how, *TOUCH_AND_FAIL, status=7).report
    assert len(report.processes()) == 2
    assert report.process(id=2, parent=1, path=SHELL, argv=TOUCH_AND_FAIL, exit={"code": 7})
    assert report.kinds("made", process=2) == {"write"}
    assert how == "posix_spawn" or report.kinds("before-exec", process=2) == {"probe"}


@pytest.mark.parametrize("how", ["clone-untraced", "traceme"])
def test_child_that_weir_cannot_trace_is_still_seen(weir, programs, how):
    report = weir.watch(programs("spawn"), how, *TOUCH_AND_FAIL, status=7).report
    assert report.process(id=2, parent=1, path=SHELL, argv=TOUCH_AND_FAIL)
    assert report.local(process=2) == {("probe", "before-exec"), ("write", "made")}


def test_nested_clone3(weir, programs):
    spawn = [programs("spawn"), "clone3"]
    report = weir.watch(*spawn * 3, *TOUCH_AND_FAIL, status=7).report
    assert [process["parent"] for process in report.processes()] == [None, 1, 2, 3]
    assert [access["process"] for access in report.accesses("before-exec")] == [2, 3, 4]


@pytest.mark.each_user
@pytest.mark.parametrize("how", ["thread-exec", "thread-exec-after-leader"])
def test_exec_from_a_thread(weir, programs, how):
    report = weir.watch(programs("spawn"), how, *TOUCH_AND_FAIL, status=7).report
    assert only(report.processes()) == report.process(argv=TOUCH_AND_FAIL, exit={"code": 7})
    assert report.local(process=1) == {("probe", "before-exec"), ("write", "made")}


def test_failed_exec_keeps_the_old_program(caller):
    report = caller.watch(("execve", "/dev/null", ["new", 0], [0])).report
    assert report.process(path=caller.program, argv=[str(caller.program)])


def test_exec_of_a_descriptor(caller):
    report = caller.watch(("open", SHELL, os.O_PATH),
                          ("execveat", FIRST, "", ["name", "-c", "exit 4", 0], [0], AT_EMPTY_PATH),
                          status=4).report
    assert report.process(path=SHELL, argv=["name", "-c", "exit 4"])
    assert report.kinds(SHELL, operation="execveat") == {"execute"}


def test_long_arguments_are_kept_whole(weir):
    words = ["x" * 100_000, *map(str, range(5000))]
    assert weir.watch("true", *words).report.process()["argv"] == ["true", *words]


def test_script_is_forgotten_at_the_next_exec(weir, workspace):
    plant(workspace, {"script": "#!/bin/sh\nexec true\n"})
    assert weir.watch("./script").report.process("true").get("script") is None


def test_path_search_is_reported(weir, workspace):
    plant(workspace, {"first/": "", "second/": ""})
    shutil.copy("/bin/true", workspace / "second/tool")
    report = weir.watch("/usr/bin/env", "PATH=first:second", "tool").report
    assert report.local() == {("probe", "first/tool"), ("execute", "second/tool")}


def test_many_short_processes_are_all_accounted_for(weir):
    report = weir.shell("for n in $(seq 200); do test -e $n & done; wait").report
    children = report.processes(parent=1, exit={"code": 1})
    assert len(children) == 200
    assert sorted(access["process"] for access in report.accesses(kind="probe")
                  if access["path"].startswith(report["cwd"] + "/")) == [
        child["id"] for child in children]


def test_threads_have_working_directories_of_their_own(weir, workspace):
    plant(workspace)
    report = weir.python("""
import ctypes, os, threading
def work():
    assert ctypes.CDLL(None).unshare(0x200) == 0  # CLONE_FS
    os.chdir("dir")
    os.access("in-thread", 0)
thread = threading.Thread(target=work)
thread.start()
thread.join()
os.access("in-main", 0)
""").report
    assert report.local(operation="access", process=1) == {("probe", "dir/in-thread"),
                                                           ("probe", "in-main")}


@pytest.mark.each_user
@pytest.mark.parametrize("mode", ["main", "threads", "killed"])
def test_figures_are_the_processes_own(weir, programs, mode):
    killed = mode == "killed"
    report = weir.watch(programs("spawn", "-static"), "fork", programs("work", "-static"), mode,
                        status=137 if killed else 0).report
    parent, child = report.processes()
    assert child["exit"] == ({"signal": 9} if killed else {"code": 0})
    for name, amount in WORK.items():
        # The kernel counts its own reading of the program's headers.
        assert amount <= child[name] <= amount * 1.02, name
        assert parent[name] <= amount * 0.02, name
    assert WORK_MS * 0.9 <= child["user_ms"] + child["system_ms"] <= child["wall_ms"] * 2 + 20
    assert child["user_ms"] > WORK_MS / 3 > parent["user_ms"] + parent["system_ms"]
    assert WORK_KB * 1.5 > child["max_rss_kb"] > WORK_KB * 0.9
    assert 0 < parent["max_rss_kb"] < WORK_KB / 4


def test_figures_survive_an_exec(weir):
    process = weir.shell("printf %5000s ''; exec true").report.process("true")
    assert process["write_bytes"] == 5000


def test_figures_of_a_process_killed_from_outside(weir):
    process = weir.start_watch("sh", "-c", "echo $$; read line")
    pid = read_line(process)
    os.kill(int(pid), signal.SIGKILL)
    record = weir.finish(process).report.process(exit={"signal": 9})
    assert (record["write_bytes"], record["write_calls"]) == (len(pid) + 1, 1)
    assert record["max_rss_kb"] > 0
