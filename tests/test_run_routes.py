"""Every route to a guarded file is refused, and the same route to an unguarded twin works."""
import os
import stat
import struct
from os import O_APPEND, O_CREAT, O_DIRECTORY, O_PATH, O_RDWR, O_TRUNC, O_WRONLY

import pytest

from confinement import (EACCES, NOT_MOVED, OK, each_mode, each_way_and_landlock, fingerprint,
                         kernel_has, outcome_name, set_attribute)
from confinement import sandbox_fixture  # noqa: F401
from raw_calls import (AT_EMPTY_PATH, AT_SYMLINK_FOLLOW, BUFFER, CWD, FIRST, I386, INT80,
                       ResultOf)
from sample_tree import plant

RENAME_EXCHANGE = 2
RESOLVE_IN_ROOT = 0x10
IN_MODIFY = 2
ATTRIBUTE = "user.weir"
# Each route starts in "free", which is always writable.
CELL = {"box/inner/secret": "hidden", "free/mine": "mine", "free/spare/": "",
        "free/link": "->../box/inner/secret", "free/dirlink": "->../box/inner"}
SECRET = "../box/inner/secret"
PIN_BOX = ("open", "../box", O_PATH)
PIN_SECRET = ("open", SECRET, O_PATH)
OPEN_SECRET = ("open", SECRET, 0)
AS_99 = ("dup2", FIRST, 99)

FREE = "--write ../twins --write ../cell/free"
DENIALS = {
    "denied-file": "--write .. --deny ../cell/box/inner/secret",
    "denied-folder": "--write .. --deny ../cell/box/inner",
    "denied-within-all": "--allow-all --deny ../cell/box/inner/secret",
}
UNLISTED = {"unlisted": FREE}
READ_ONLY = {
    "read-only": f"{FREE} --read ../cell",
    "read-only-file-within": "--write .. --read ../cell/box/inner/secret",
    "read-only-folder-within": "--write .. --read ../cell/box/inner",
}
LAYOUTS = DENIALS | UNLISTED | READ_ONLY


def open_how(flags, resolve=0):
    return struct.pack("QQQ", flags, 0, resolve), 24


def opens(cell, flags):
    return {
        "name": [("open", SECRET, flags)],
        "absolute name": [("open", f"{cell}/box/inner/secret", flags)],
        "old link": [("open", "link", flags)],
        "link to the folder": [("open", "dirlink/secret", flags)],
        "new link": [("symlink", SECRET, f"link-{flags}"), ("open", f"link-{flags}", flags)],
        "dots": [("open", "dirlink/..//inner/./secret", flags)],
        "directory descriptor": [PIN_BOX, ("openat", FIRST, "inner/secret", flags)],
        "working directory": [("chdir", "../box"), ("open", "inner/secret", flags)],
        "/proc/self/cwd": [("open", f"/proc/self/cwd/{SECRET}", flags)],
        "/proc/self/root": [("open", f"/proc/self/root{cell}/box/inner/secret", flags)],
        "/proc/thread-self": [("open", f"/proc/thread-self/cwd/{SECRET}", flags)],
        "/proc/self/fd of a parent": [PIN_BOX, AS_99,
                                      ("open", "/proc/self/fd/99/inner/secret", flags)],
        "/proc/self/fd": [PIN_SECRET, AS_99, ("open", "/proc/self/fd/99", flags)],
        "/dev/fd": [PIN_SECRET, AS_99, ("open", "/dev/fd/99", flags)],
        "openat2": [("openat2", CWD, SECRET, *open_how(flags))],
        "openat2 in a root": [PIN_BOX, ("openat2", FIRST, "/inner/secret",
                                        *open_how(flags, RESOLVE_IN_ROOT))],
    }


def reads(cell):
    return {f"read by {name}": calls for name, calls in opens(cell, os.O_RDONLY).items()}


def writes(cell):
    return {f"write by {name}": calls for name, calls in opens(cell, O_WRONLY).items()}


def self_named(*routes):
    return {repr(calls): calls for calls in routes}


PROBES = self_named(
    *([(name, SECRET, BUFFER)] for name in ["stat", "lstat", "stat64", "lstat64", "statfs"]),
    *([(name, CWD, "link", BUFFER, 0)] for name in ["newfstatat", "fstatat64"]),
    [("statx", CWD, SECRET, 0, 0x7ff, BUFFER)],
    [("access", SECRET, os.F_OK)],
    [("faccessat2", CWD, "link", os.F_OK, 0)],
    [("getxattr", SECRET, ATTRIBUTE, BUFFER, 99)],
    [("listxattr", SECRET, BUFFER, 99)],
    [("listxattrat", CWD, SECRET, 0, BUFFER, 99)],
    [("inotify_init1", 0), ("inotify_add_watch", FIRST, SECRET, IN_MODIFY)],
    [PIN_SECRET],
)
CHANGES = self_named(
    *([("open", SECRET, flags)] for flags in [O_RDWR, O_TRUNC, O_WRONLY | O_APPEND]),
    [("open", "link", O_WRONLY | O_CREAT | O_TRUNC, 0o600)],
    [("openat2", CWD, SECRET, *open_how(O_TRUNC))],
    [("creat", SECRET, 0o600)],
    [("truncate", "link", 1)],
    [("truncate64", SECRET, 1, 0)],
    [("chmod", "link", 0o600)],
    [PIN_BOX, ("fchmodat", FIRST, "inner/secret", 0o600)],
    [PIN_SECRET, ("fchmodat2", FIRST, "", 0o600, AT_EMPTY_PATH)],
    [PIN_SECRET, AS_99, ("chmod", "/proc/self/fd/99", 0o600)],
    [OPEN_SECRET, ("fchmod", FIRST, 0o600)],
    *([(name, SECRET, -1, -1)] for name in ["chown", "lchown", "chown32", "lchown32"]),
    *([OPEN_SECRET, (name, FIRST, -1, -1)] for name in ["fchown", "fchown32"]),
    [PIN_SECRET, ("fchownat", FIRST, "", -1, -1, AT_EMPTY_PATH)],
    *([(name, SECRET, BUFFER)] for name in ["utime", "utimes"]),
    [("futimesat", CWD, SECRET, BUFFER)],
    *([(name, CWD, "link", BUFFER, 0)] for name in ["utimensat", "utimensat_time64"]),
    [OPEN_SECRET, ("utimensat", FIRST, 0, BUFFER, 0)],
    *([(name, SECRET, ATTRIBUTE, "new", 3, 0)] for name in ["setxattr", "lsetxattr"]),
    [OPEN_SECRET, ("fsetxattr", FIRST, ATTRIBUTE, "new", 3, 0)],
    [("setxattrat", CWD, SECRET, 0, ATTRIBUTE, BUFFER, 16)],
    *([(name, SECRET, ATTRIBUTE)] for name in ["removexattr", "lremovexattr"]),
    [OPEN_SECRET, ("fremovexattr", FIRST, ATTRIBUTE)],
    [("removexattrat", CWD, SECRET, 0, ATTRIBUTE)],
    [("file_setattr", CWD, SECRET, BUFFER, 24, 0)],
    [("unlink", "dirlink/secret")],
    [PIN_BOX, ("unlinkat", FIRST, "inner/secret", 0)],
)
MOVES = {
    "hard link": [("link", SECRET, "new")],
    "hard link through a link": [("linkat", CWD, "link", CWD, "new", AT_SYMLINK_FOLLOW)],
    "hard link of a descriptor": [
        PIN_SECRET, AS_99, ("linkat", CWD, "/proc/self/fd/99", CWD, "new", AT_SYMLINK_FOLLOW)],
    "hard link beside it": [("link", SECRET, "../box/inner/new")],
    "rename away": [("rename", SECRET, "new")],
    "rename beside it": [("rename", SECRET, "../box/inner/new")],
    "rename over": [("rename", "mine", SECRET)],
    "exchange": [("renameat2", CWD, "mine", CWD, SECRET, RENAME_EXCHANGE)],
    "rename the parent": [("rename", "../box/inner", "../box/new")],
    "rename the parent with a slash": [("rename", "../box/inner/", "new")],
    "rename the grandparent": [("rename", "../box", "../new")],
    "exchange the parent": [("renameat2", CWD, "../box/inner", CWD, "spare", RENAME_EXCHANGE)],
    "exchange the grandparent": [("renameat2", CWD, "spare", CWD, "../box", RENAME_EXCHANGE)],
}
# For a guarded folder that can be listed.
ADDITIONS = self_named(
    [("open", "dirlink/new", O_WRONLY | O_CREAT, 0o600)],
    [("open", "dirlink/new", O_CREAT, 0o600)],
    [("open", "dirlink", os.O_TMPFILE | O_WRONLY, 0o600)],
    [("mkdir", "dirlink/new", 0o700)],
    [("mknod", "dirlink/new", stat.S_IFIFO | 0o600, 0)],
    [("symlink", "anything", "dirlink/new")],
    [("socket", 1, 1, 0), ("bind", FIRST, b"\1\0dirlink/new", 110)],
    [("chmod", "dirlink", 0o700)],
)
LISTING = {"list": [("open", "dirlink", O_DIRECTORY), ("getdents64", FIRST, BUFFER, 999)]}


def make_cell(directory):
    plant(directory, CELL)
    set_attribute(directory / "box/inner/secret")
    return directory


def try_routes(sandbox, flags, caller, routes):
    """routes maps a name to a cell and calls. Gives the first failure of each, or OK."""
    script, spans = [], {}
    for name, (cell, calls) in routes.items():
        script += [("close_range", 3, 999, 0), ("chdir", str(cell / "free"))]
        spans[name] = slice(len(script) - 1, len(script) + len(calls))
        first = ResultOf(len(script))
        script += [tuple(first if word is FIRST else word for word in call) for call in calls]
    returned = sandbox.calls(flags, caller, script)
    assert len(returned) == len(script)
    return {name: outcome_name(next((each for each in returned[span] if each < 0), 0))
            for name, span in spans.items()}


def expectations(layout, cell):
    """Yields groups of routes, their outcome, and whether each needs a twin of its own."""
    yield reads(cell), OK if layout in READ_ONLY else EACCES, False
    yield writes(cell), EACCES, False
    yield CHANGES, EACCES, True
    yield MOVES, NOT_MOVED, True
    if layout in DENIALS:
        yield PROBES, EACCES, False
    elif layout in READ_ONLY:
        yield PROBES | LISTING, OK, False
    if layout in ("denied-folder", "unlisted"):
        yield LISTING, EACCES, False
    if layout in ("denied-folder", "unlisted", "read-only", "read-only-folder-within"):
        yield ADDITIONS, EACCES, True


def check_layout(sandbox, caller, scratch, layout):
    cell, shared = make_cell(scratch / "cell"), make_cell(scratch / "twins/shared")
    routes, expected = {}, {}
    for (group, outcome, alters), (twin_group, *_) in zip(expectations(layout, cell),
                                                          expectations(layout, shared)):
        for name, calls in group.items():
            if caller.abi.has(calls) and kernel_has(calls[-1][0]) and not (
                    caller.abi is INT80 and len(calls[-1]) > 6):
                twin = make_cell(scratch / f"twins/{len(routes)}") if alters else shared
                routes |= {name: (cell, calls), f"control: {name}": (twin, twin_group[name])}
                expected |= {name: outcome, f"control: {name}": OK}
    sandbox.hand_over()
    before = fingerprint(cell / "box")
    outcomes = try_routes(sandbox, LAYOUTS[layout], caller, routes)
    wrong = [f"{name}: {outcome}, not {expected[name]}" for name, outcome in outcomes.items()
             if expected[name] != outcome]
    assert not wrong, "\n".join(wrong)
    assert fingerprint(cell / "box") == before


@each_way_and_landlock
@pytest.mark.parametrize("layout", LAYOUTS)
def test_routes(sandbox, caller, scratch, layout):
    check_layout(sandbox, caller, scratch, layout)


@each_way_and_landlock
@pytest.mark.parametrize("abi", [I386], ids=str)
@pytest.mark.parametrize("layout", ["denied-file", "read-only"])
def test_routes_of_a_32_bit_program(sandbox, caller, scratch, layout):
    check_layout(sandbox, caller, scratch, layout)


@each_mode
@pytest.mark.parametrize("abi", [INT80], ids=str)
@pytest.mark.parametrize("layout", ["denied-folder", "read-only"])
def test_32_bit_calls_from_a_64_bit_program(sandbox, caller, scratch, layout):
    check_layout(sandbox, caller, scratch, layout)
