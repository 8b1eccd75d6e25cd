"""The command line of `weir taint`: what it takes, and what it says when it refuses."""
import os
import pty
import select
import shutil

import pytest

from harness import PATIENCE, SANITIZED, only
from taint import copy_of, taint, taint_to_file, written


@pytest.fixture(autouse=True)
def source(workspace):
    (workspace / "in").write_text("0123456789abcdefghij")
    return workspace / "in"


@pytest.mark.parametrize("arguments, words", [
    ("--file absent", "absent: cannot taint this file"),
    ("--file absent:1:2", "absent: cannot taint this file"),
    ("--file=", "is empty"),
    ("--file .", "this is a folder"),
    *((f"--file in:{bad}", f"bad range '{bad}'")
      for bad in ("", "x", "-1", "1:", "1:0", "1:2:3", "0x", "0x0x1", "1.5", "+1", "9" * 20)),
    ("--file i*:x", "bad range 'x'"),
    ("--file in:20", "past the end of the file, which has 20 bytes"),
    ("--file in:0x7fffffffffffffff:2", "largest offset"),
    ("--env UNSET", "UNSET, which is not in the command's environment"),
    ("--env HOME --drop-env HOME", "do not drop it"),
    ("--env A=1", "'A=1' is not the name of a variable"),
    ("--pointer", "did you mean --pointers"),
    ("--engine-dir", "runs no command"),
    ("--timeout soon", "--timeout takes"),
    ("--file in in --pointers --", "'in' is not a program; --file takes one path"),
])
def test_mistake_is_told_before_the_run(weir, workspace, arguments, words):
    result = weir.run("taint", *arguments.split(), "touch", "ran")
    assert result.status == 125 and words in result.complaint()
    assert not (workspace / "ran").exists()


@pytest.mark.parametrize("command, status, words", [
    ("no-such-command", 127, "command not found"), ("./in", 126, "Permission denied")])
def test_command_that_cannot_run(weir, command, status, words):
    result = weir.run("taint", "--file", "in", command)
    assert result.status == status and words in result.complaint()


@pytest.mark.ordinary_user
def test_unreadable_source_is_told(weir, source):
    source.chmod(0)
    result = weir.run("taint", "--file", "in", "cat", "in")
    assert result.status == 1 and "weir: in: this user may not read the file" in result.stderr
    assert "is empty or unreadable" in " ".join(result.stderr.split())


@pytest.mark.skipif(SANITIZED, reason="the sanitizers cannot start under such a limit")
def test_limit_on_address_space_is_named(weir):
    result = weir.bare("sh", "-c", 'ulimit -v 2000000; exec "$0" taint true', weir.path)
    assert result.status == 125 and "ulimit -v" in result.complaint()


def test_sanitized_program_is_the_cause_of_nothing(weir, workspace):
    (workspace / "empty.c").write_text("int main(void) { return 0; }")
    if weir.bare("gcc", "-fsanitize=address", "empty.c").status != 0:
        pytest.skip("gcc has no AddressSanitizer")
    result = weir.run("taint", "--file", "in", "./a.out")
    assert result.status != 0 and "without -fsanitize" in " ".join(result.stderr.split())


def test_summary_gives_the_final_name_of_a_renamed_output(weir):
    result = weir.run("taint", "--file", "in", "sed", "-i", "s/^/x/", "in")
    assert "become bytes 1 to 20 of in (written as sed" in " ".join(result.stderr.split())


@pytest.mark.parametrize("option", ["--file=in.txt:1", "--file=*.txt", "--file=link", "--stdin"])
def test_report_never_replaces_a_source(weir, workspace, option):
    (workspace / "in.txt").write_text("precious")
    (workspace / "link").symlink_to("in.txt")
    with open(workspace / "in.txt") as stream:
        result = weir.run("taint", option, "-o", "in.txt", "true", stdin=stream)
    assert result.status == 125 and "also an input" in result.complaint()
    assert (workspace / "in.txt").read_text() == "precious"


def test_paths_ranges_and_patterns(weir, workspace, source):
    odd = workspace / "a [*] folder"
    (odd / "sub").mkdir(parents=True)
    names = ["t:1", "t:1:2", "x[1]", "sub/a.bin", "sub/b.txt", "hex"]
    for name in names:
        shutil.copy(source, odd / name)
    (odd / "sub/link.bin").symlink_to(source)
    files = ["t:1", "t:1:2:0xA:2", "x[1]:19", "sub/*.bin:3:1", "hex:010:100"]
    result = taint_to_file(weir, "cat", *names, "sub/link.bin", cwd=odd,
                           options=[f"--file={each}" for each in files])

    assert written(result.report, workspace / "out") == (
        copy_of(odd / "t:1", 0, 20) | copy_of(odd / "t:1:2", 10, 12, at=30)
        | copy_of(odd / "x[1]", 19, 20, at=59) | copy_of(odd / "sub/a.bin", 3, 4, at=63)
        | copy_of(odd / "hex", 10, 20, at=110) | copy_of(source, 3, 4, at=123))
    assert "hex: the range goes past the end" in result.complaint()


def test_arguments_of_a_script_keep_their_numbers(weir, workspace):
    (workspace / "job").write_text('#!/bin/sh -e\nprintf %s "$2"\n')
    (workspace / "job").chmod(0o755)
    report = taint_to_file(weir, "./job", "one", "two", options=["--argv"]).report
    assert written(report, "out") == copy_of("argv[2]", 0, 3)


@pytest.mark.parametrize("flags, confined", [
    ("--timeout 60", False), ("--memory 8G --drop-env A", False), ("--read .", True)])
def test_only_rules_on_access_confine(weir, workspace, flags, confined):
    taint(weir, "touch", "made", options=flags.split(), status=int(confined))
    assert (workspace / "made").exists() != confined


def test_no_source_is_told_after_the_run(weir):
    result = weir.run("taint", "echo", "ran")
    assert (result.status, result.stdout) == (0, "ran\n") and "--file" in result.stderr
    assert weir.run("taint", "--quiet", "true").stderr == ""


def test_engine_directory(weir):
    result = weir.run("taint", "--engine-dir")
    assert (result.status, result.stdout) == (0, f"{weir.path.parent}/engine\n")


@pytest.fixture
def partial_weir(weir, scratch):
    """A copy of weir with no engine, in a folder of its own."""
    (scratch / "copy/engine").mkdir(parents=True)
    shutil.copy(weir.path.with_name("weir-supervisor"), scratch / "copy")
    return shutil.copy(weir.path, scratch / "copy")


def test_missing_parts_are_named(weir, partial_weir, programs, scratch):
    for arguments in ["true"], ["--engine-dir"]:
        result = weir.bare(partial_weir, "taint", *arguments)
        assert result.status == 125 and "engine is missing; install Valgrind" in result.complaint()

    shutil.copy(weir.path.parent / "engine/weir-amd64-linux", scratch / "copy/engine")
    assert "apt install valgrind" in weir.bare(partial_weir, "taint", "--engine-dir").complaint()
    weir.path, narrow, wide = partial_weir, programs("self_view", "-m32"), programs("self_view")
    result = taint(weir, narrow, "engine", status=125)
    assert result.stdout == "" and "no 32-bit engine" in result.complaint()

    result = taint(weir, wide, "exec", narrow, "narrow", "engine", "exec", wide, "wide", "engine")
    assert result.stdout == "engine 0\nengine 1\n"
    assert "no 32-bit engine" in only(result.report["incomplete"])


@pytest.mark.parametrize("connect", [pty.openpty, os.pipe], ids=["terminal", "log"])
def test_long_run_shows_progress(weir, connect):
    screen, terminal = connect()
    process = weir.start(weir.path, "taint", "--file", "in", "cat", "in", "-", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"20 bytes of input tainted, 20 bytes of tainted output" not in shown:
        assert shown.count(b"\n") < 4, shown
        assert select.select([screen], [], [], PATIENCE)[0], shown
        shown += os.read(screen, 4096)
    assert shown.startswith(b"weir: still running after ")
    assert weir.finish(process).status == 0
    os.close(screen)
