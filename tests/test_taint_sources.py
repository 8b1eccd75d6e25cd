"""Choosing sources, and the sinks that are strings."""
import glob

import pytest

from copies import copies, make_source
from harness import python_command
from taint import copy_of, flows, taint, taint_to_file, written


def test_ranges_of_several_files(weir, workspace):
    for name in "abc":
        make_source(workspace / name, 100)
    ranges = ["a:10:5", "a:12:8", "a:0x30:2", "c:90"]
    options = [word for text in ranges for word in ("--file", text)]
    # To a file, cat has the kernel copy; head reads and writes.
    result = taint(weir, "sh", "-c", "cat a b c >relayed; head -qc 100 a b c >read",
                   options=options)
    a, c = str(workspace / "a"), str(workspace / "c")
    for target in "relayed", "read":
        assert copies(result.report, target) \
            == [(10, a, 10, 20), (48, a, 48, 50), (290, c, 90, 100)]


NAMES = ["a.txt", "b.txt", "é.txt", ".a.txt", "ab.txt", "a.bin", "d/a.txt", "d/e/a.txt",
         "d/.e/a.txt", "a" * 60, "aaaaaat"]


@pytest.mark.parametrize("pattern", ["?.t*", "[!a]*.txt", "**/[a-b].txt", "*/*", "*a" * 6 + "*t"])
def test_globs_match_as_in_a_shell(weir, workspace, pattern):
    for name in NAMES:
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_text("x")
    expected = set(glob.glob(f"{workspace}/{pattern}", recursive=True)) \
        & {str(workspace / name) for name in NAMES}
    result = taint_to_file(weir, "cat", *NAMES, options=["--file", pattern])
    assert {source for _, source, _, _ in copies(result.report, "out")} == expected != set()


def test_a_source_is_followed_through_renaming_and_replacing(weir, workspace):
    make_source(workspace / "in", 10)
    (workspace / "first.log").write_text("")
    script = """
        mv in moved; cat moved
        rm moved; echo other >other; cat other
        echo new >in; cat in
        echo late >late.log; cat late.log"""
    result = taint_to_file(weir, "sh", "-ec", script, options=["--file", "in", "--file", "*.log"])
    assert copies(result.report, "out") == [(0, str(workspace / "in"), 0, 10),
                                            (16, str(workspace / "in"), 0, 4),
                                            (20, str(workspace / "late.log"), 0, 5)]


def test_a_source_changed_in_place_is_an_output_only_where_it_changed(weir, workspace):
    make_source(workspace / "in", 9000)
    script = """
import mmap, os
pages = mmap.mmap(os.open("in", os.O_RDWR), 0)
pages.move(5000, 10, 20)
"""
    result = taint(weir, *python_command(script), options=["--file", "in"])
    assert copies(result.report, "in") == [(5000, str(workspace / "in"), 10, 30)]


def test_arguments_are_numbered_as_the_command_gave_them(weir, workspace):
    script = workspace / "script"
    script.write_text('#!/bin/sh -e\necho "$0 $1 $3"\nexec /bin/echo constant\n')
    script.chmod(0o755)
    result = taint_to_file(weir, "./script", "one", "", "three", options=["--argv"])
    assert written(result.report, "out") \
        == copy_of("argv[1]", 0, 3, at=9) | copy_of("argv[3]", 0, 5, at=13)


def test_a_variable_is_a_source_while_it_is_handed_down(weir):
    script = "printenv KEY KEYS; KEY=changed printenv KEY"
    result = taint_to_file(weir, "sh", "-c", script, env={"KEY": "secret", "KEYS": "public"},
                           options=["--env", "KEY"])
    assert copies(result.report, "out") == [(0, "env:KEY", 0, 6)]


def test_executed_words_and_opened_paths_are_sinks(weir, workspace):
    (workspace / "in").write_text("true word missing\n")
    script = 'read program word path <in; true <"dir/$path"; exec "/bin/$program" clean "-$word"'
    report = taint(weir, "sh", "-c", script, options=["--file", "in"]).report
    source = workspace / "in"
    assert {flow["target"] for flow in flows(report, "exec")} == {"/bin/true", "-word"}
    assert written(report, "/bin/true", "exec") == copy_of(source, 0, 4, at=5)
    assert written(report, "-word", "exec") == copy_of(source, 5, 9, at=1)
    assert written(report, None, "path") == written(report, "dir/missing", "path") \
        == copy_of(source, 10, 17, at=4)


def test_calls_newer_than_valgrind_work(weir, programs, workspace):
    (workspace / "in").write_text("clean")
    report = taint(weir, programs("new_calls"), "in", options=["--argv"]).report
    assert written(report, "in", "path") == copy_of("argv[1]", 0, 2)
    assert report["incomplete"] == []
