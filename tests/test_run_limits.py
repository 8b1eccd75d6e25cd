"""Each limit ends the whole tree and is named; a run within it is left alone."""
import pytest

from confinement import each_mode, each_way
from confinement import sandbox_fixture  # noqa: F401
from harness import is_alive

# Holds argv[1] MiB in each of argv[2] children, which wait for argv[3] seconds.
HOLD = """
import os, sys, time
size, children, seconds = map(float, sys.argv[1:])
for _ in range(int(children)):
    if not os.fork():
        os.setsid()
        held = b"x" * (int(size) << 20)
        time.sleep(seconds)
        os._exit(0)
for _ in range(int(children)):
    os.wait()
"""
# Long enough for several samples of the memory.
A_WHILE = 0.15


def assert_ended_by(limit, report):
    assert report["exit"]["limit"] == limit
    assert report.processes() and not any(is_alive(each["pid"]) for each in report.processes())


@each_way
def test_time_out(sandbox):
    result = sandbox.shell("--timeout 0.2 --grace 999",
                           "trap '' TERM; setsid sleep 999 & sleep 999", status=124, report=True)
    assert_ended_by("time", result.report)


@each_way
def test_memory_is_summed_over_the_tree(sandbox):
    result = sandbox.python("--memory 80M", HOLD, 30, 4, 999, status=137, report=True)
    assert_ended_by("memory", result.report)


@each_mode
def test_run_within_every_limit_is_left_alone(sandbox):
    result = sandbox.python("--memory 80M --processes 2 --timeout 999", HOLD, 30, 1, A_WHILE,
                            report=True)
    assert result.report["exit"] == {"code": 0}


@each_way
def test_reserved_and_shared_pages_are_not_counted_again(sandbox):
    assert sandbox.python("--memory 80M", f"""
import mmap
reserved = mmap.mmap(-1, 1 << 36, mmap.MAP_PRIVATE, 0)
shared = b"x" * (30 << 20)
{HOLD}
print("done")""", 0, 4, A_WHILE).stdout == "done\n"


@each_way
def test_processes_are_counted_while_they_live(sandbox):
    assert sandbox.shell("--processes 3", "for n in 1 2 3 4 5 6; do /bin/true | cat; done;"
                         "echo done").stdout == "done\n"
    result = sandbox.shell("--processes 3", "sleep 999 & sleep 999 & sleep 999 & wait",
                           status=137, report=True)
    assert_ended_by("processes", result.report)


@each_mode
def test_threads_are_not_processes(sandbox):
    assert sandbox.python("--processes 1", """
import threading
barrier = threading.Barrier(6)
for _ in range(5):
    threading.Thread(target=barrier.wait).start()
barrier.wait()
print("done")""").stdout == "done\n"


@each_mode
def test_tree_that_keeps_growing_is_ended(sandbox):
    result = sandbox.shell("--processes 20", """
        grow() { if [ $1 -lt 7 ]; then grow $(($1 + 1)) & grow $(($1 + 1)) & fi; exec sleep 999; }
        grow 0""", status=137, report=True)
    assert_ended_by("processes", result.report)


@pytest.mark.parametrize("flags, status, word", [
    ("--timeout 0.1", 124, "time"), ("--memory 20M", 137, "memory"),
    ("--processes 1", 137, "processes")])
def test_summary_names_the_limit(sandbox, flags, status, word):
    assert word in sandbox.python(flags, HOLD, 30, 1, 999, status=status).stderr


@each_mode
def test_survivors_are_killed_after_the_grace(sandbox):
    assert not is_alive(int(sandbox.shell("--grace 0", "setsid sleep 999 & echo $!").stdout))
