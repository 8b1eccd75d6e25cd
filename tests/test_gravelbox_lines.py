"""The lines that gravelbox's patterns and questions see, and how they are matched."""
import errno
import os
import re

import pytest

from gravelbox import box_fixture, group  # noqa: F401
from harness import only
from raw_calls import CWD, I386, INT80, Edge, results

DIGITS = "0123456789" * 4
VECTORS = [
    (("openat", CWD, "notes.txt", os.O_CLOEXEC, 0), 'openat(-100, "notes.txt", 524288, 0)'),
    (("openat", CWD, "/nonexistent/x", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644),
     'openat(-100, "/nonexistent/x", 577, 420)'),
    (("access", DIGITS[:31], os.R_OK), 'access("0123456789012345678901234567890", 4)'),
    (("access", DIGITS[:32], os.R_OK), 'access("01234567890123456789012345678901"..., 4)'),
    (("access", DIGITS, os.R_OK), 'access("01234567890123456789012345678901"..., 4)'),
    (("access", "", 0), 'access("", 0)'),
    (("access", 0, 0), "access(<fault>, 0)"),
    (("access", "x", -1), 'access("x", 18446744073709551615)'),
    (("access", Edge(b"abc"), 0), 'access("abc", 0)'),
    (("write", -1, "hello world", 5), 'write(-1, "hello world", 5)'),
    (("read", -1, 0, 16), "read(-1, NULL, 16)"),
    (("lseek", -1, -5, os.SEEK_END), "lseek(-1, -5, 2)"),
    (("mmap", 0, 8192, 3, 34, -1, 0), "mmap(NULL, 8192, 3, 34, -1, 0)"),
    (("munmap", 0, 0), "munprotect(NULL, 0)"),
    (("munmap", 0x1000, 0), "munprotect(0x1000, 0)"),
    (("times", -1, 0, 0x479020), "times(4294967295, [0x0], [0x479020])"),
    (("getpid", 1, 255, 0, -1, 0, 0), "syscall(39, 0x1, 0xff, 0x0, 0xffffffffffffffff, 0x0, 0x0)"),
    ((0x40000000 + 39, 0, 0, 0, 0, 0, 0), "syscall(1073741863, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0)"),
    # GravelBox leaves the quote bare, and writes \xffc3\xffa9.
    (("access", bytes.fromhex("615c620a6309640d652266017f"), 0),
     r'access("a\\b\nc\td\x0de\"f\x01\x7f", 0)'),
    (("access", "café", 0), r'access("caf\xc3\xa9", 0)'),
    (("access", "100%0a", 0), 'access("100%0a", 0)'),
]


def make_calls(box, caller, *calls):
    return results(box.run("-n", caller.program, input=caller.abi.script(calls)))


@pytest.mark.each_user
def test_vectors(box, caller):
    calls, lines = zip(*VECTORS)
    box.configure(group("ask", *map(re.escape, lines)))
    assert make_calls(box, caller, *calls) == [-errno.EPERM] * len(calls)
    assert box.lines() == list(lines)


@pytest.mark.parametrize("abi", [I386, INT80], ids=str)
def test_32_bit_calls_do_not_use_the_definitions(box, caller):
    box.configure(group("ask", r"syscall32\(20, .*"))
    assert make_calls(box, caller, ("getpid", 1, 2, 3, 4, 5)) == [-errno.EPERM]
    assert re.fullmatch(r"syscall32\(20, 0x1, 0x2, 0x3, 0x4, 0x5, 0x[0-9a-f]+\)", only(box.lines()))


def test_the_first_line_is_the_targets_exec(box):
    box.configure(default_action="ask")
    assert box.run("-n", "/bin/true", status=1).stderr.startswith("System error 1: ")
    assert re.fullmatch(r'execve\("/bin/true", 0x[0-9a-f]+, 0x[0-9a-f]+\)', only(box.lines()))


def test_exiting_is_never_judged(box):
    box.configure(group("ask", r"exit_group\(7\)"))
    box.shell("exit 7", status=7)
    assert box.lines() == []


@pytest.mark.parametrize("length, shown", [
    (None, f'"{DIGITS[:32]}"...'), (0, f'"{DIGITS[:32]}"...'), (4, '"0123"...'),
    ("4", '"0123"...'), (128.0, f'"{DIGITS}"'), (10**6, f'"{DIGITS}"')])
def test_max_string_length(box, caller, length, shown):
    box.configure(group("ask", r"access\(.*"), max_string_length=length)
    make_calls(box, caller, ("access", DIGITS, 0))
    assert box.lines() == [f"access({shown}, 0)"]


def test_a_pattern_sees_past_a_page(box, caller):
    box.configure(group("deny", r'write\(-1, "x+END", 1\)'), max_string_length=10_000)
    assert make_calls(box, caller, ("write", -1, "x" * 9000 + "END", 1),
                      ("write", -1, "x" * 9000, 1)) == [-errno.EPERM, -errno.EBADF]


def test_without_definitions_modern_calls_and_command_lines_are_spelled_out(box, caller):
    box.configure(group("ask", r"(statx|unlinkat|renameat2|execveat)\(.*"), syscall_definition=None)
    make_calls(box, caller, ("statx", CWD, "a", 0, 1, 0), ("unlinkat", CWD, "a", 0),
               ("renameat2", CWD, "a", CWD, "b", 1), ("execveat", CWD, "a", ["a", "-v"], 0, 0))
    assert box.lines() == ['statx(-100, "a", 0, 1, NULL)', 'unlinkat(-100, "a", 0)',
                           'renameat2(-100, "a", -100, "b", 1)',
                           'execveat(-100, "a", ["a", "-v"], NULL, 0)']


@pytest.mark.parametrize("pattern, matches", [
    (r"o\.txt", False),
    (r'access\("o\.txt"', False),
    (r'ACCESS\(.*', False),
    (r'access\("\w+\.txt"(\.\.\.)?, \d+\)', True),
    (r'access\("[^/.].*?"(?:\.\.\.)?, \d{1,3}\)', True),
    (r'access\((?="o)(?!"x)"\b[[:alpha:]]\.(t)x\1", 0\)', True),
    (r"access[^]*, 0[)]", True),
    (r"access[]?\(.*", True),
    (r"access[].*", False),
    (r"access\(\u0022[\u006f[][^]]*", True),
    (r'access\("[[:w:].]+",[[:s:]][[:d:]]\)', True),
    (r"never|access\(.*", True),
])
def test_a_pattern_covers_the_whole_line(box, caller, pattern, matches):
    box.configure(group("deny", pattern))
    assert make_calls(box, caller, ("access", "o.txt", 0)) == [
        -errno.EPERM if matches else -errno.ENOENT]


@pytest.mark.parametrize("key", ["action_groups", "action_group"])
def test_earlier_groups_shadow_later_ones(box, caller, key):
    groups = [group("allow", r'mkdir\("a".*'), group("deny", r'mkdir\("b".*', errno="EROFS"),
              group("deny", r'mkdir\("[a-c]".*'), group("allow", r'(?!mkdir).*')]
    box.configure(**{"action_groups": None, key: groups}, default_action="deny", default_errno=5)
    assert make_calls(box, caller, *[("mkdir", name, 0o700) for name in "abcd"]) == [
        0, -errno.EROFS, -errno.EPERM, -errno.EIO]


def test_a_pattern_sees_the_spelling_and_not_the_file(box, workspace):
    (workspace / "o.txt").write_text("open\n")
    box.configure(group("deny", r'openat\(-100, "o\.txt", .*'))
    assert box.shell("cat o.txt || cat ./o.txt").stdout == "open\n"


def test_the_file_that_is_opened_is_the_one_that_was_judged(box, workspace, programs):
    for name in "ab":
        (workspace / name).write_text(name)
    box.configure(group("deny", r'openat\(-100, "b", .*'))
    assert box.run("-n", programs("changing_name")).stdout == "opened a, refused b\n"
