"""Moments at which the observer could lose an access or show itself."""
import time

import pytest

from harness import PYTHON, read_line
from sample_tree import plant
from test_observer import TRAPPING, tally

SWAPS = 150


@pytest.fixture
def edges(programs, workspace):
    plant(workspace, {"subject": "", "directory/file": "", "other/file": "", "link": "->other"})
    return programs("observed_edges")


@pytest.mark.parametrize("scenario", ["bad-pointers", "counter"])
def test_blocked_and_ignored_sigsegv_stays_so(weir, edges, scenario):
    bare = weir.bare(edges, scenario).stdout
    assert bare.endswith(" 1 1\n")
    assert weir.watch(edges, scenario).stdout == bare


def test_open_in_which_a_process_is_killed_is_reported(weir, edges):
    result = weir.watch(edges, "killed")
    if result.stdout:
        pytest.skip("this file system has no leases")
    (access,) = result.report.accesses("subject", kind="read", process=2)
    assert access["count"] == 1


def test_look_just_after_another_processs_rename_sees_it(weir, edges):
    found = weir.watch(edges, "swaps").report.local(operation="access")
    assert {path for _, path in found if "after-" in path} == {
        f"{'directory' if swap % 2 else 'other'}/after-{swap}" for swap in range(SWAPS)}


def reported_both_ways(weir, code):
    tallies = []
    for options in [], TRAPPING:
        watched = weir.watch(PYTHON, "-IS", "-c", code, options=options)
        tallies.append((tally(watched.report), watched.stdout))
    assert tallies[0] == tallies[1]
    return watched


def test_readlink_of_a_directory_that_has_become_a_file(weir):
    report = reported_both_ways(weir, """
import os
name = os.path.abspath("name")
for _ in range(50):
    os.mkdir(name)
    for step in range(6):
        try:
            os.stat(os.path.dirname(name)), os.readlink(name)
        except OSError as error:
            print(error.errno)
        if step == 2:
            os.rmdir(name), open(name, "w").close()
    os.unlink(name)
""").report
    assert {(access["kind"], access["count"])
            for access in report.accesses("name", operation="readlink")} == {
        ("read", 150), ("probe", 150)}


def test_search_for_a_program(weir, workspace):
    plant(workspace, {"empty/": "", "link": "->empty", "plain/true": ""})
    report = reported_both_ways(weir, """
import os
for _ in range(20):
    for folder in "empty", "absent", "link", "plain", "plain/true", "absent/../empty":
        try:
            os.execv(f"{os.getcwd()}/{folder}/true", ["true"])
        except OSError as error:
            print(error.errno, flush=True)
os.execv("/bin/true", ["true"])
""").report
    assert report.accesses("absent/true", operation="execve")[0]["count"] == 20


def test_held_directory_that_is_renamed_from_outside(weir, workspace):
    plant(workspace, {"0/file": ""})
    process = weir.start_watch(PYTHON, "-uISc", """
import os, sys
held = os.open("0", 0)
for line in sys.stdin:
    print(os.access(line.strip(), 0, dir_fd=held))
""")
    for turn in range(20):
        process.stdin.write(b"at-%d\n" % turn)
        process.stdin.flush()
        read_line(process)
        # An older kernel's ctime moves only with its ticks, but the memo does not last that long.
        time.sleep(0.002)
        (workspace / str(turn)).rename(workspace / str(turn + 1))
    found = {path for _, path in weir.finish(process).report.local() if "at-" in path}
    assert found == {f"{turn}/at-{turn}" for turn in range(20)}


@pytest.mark.parametrize("tail", ["", "/", "/.", "//x", "/./x", "/.x"])
def test_short_and_long_paths_across_and_up_to_the_end_of_a_page(weir, tail):
    reported_both_ways(weir, f"""
import ctypes, mmap, os
libc, pages = ctypes.CDLL(None, use_errno=True), mmap.mmap(-1, 3 * 4096)
start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
assert libc.mprotect(ctypes.c_void_p(start + 8192), 4096, 0) == 0
for length in *range(1, 20), *range(490, 530):
    path = (os.getcwd() + "/absent/name" * 50)[:length].encode() + b"{tail}\\0"
    for end in 8192, 8191, *range(4096, 4106):
        pages[:8192] = b"/" * 8192
        pages[end - len(path):end] = path
        print(libc.access(ctypes.c_void_p(start + end - len(path)), 0), ctypes.get_errno())
""")
