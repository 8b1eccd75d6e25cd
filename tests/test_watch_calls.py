"""Each call that takes a path, made bare and watched: the same effect, and the right report."""
import errno
import os
import stat
import struct
from os import O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_PATH, O_RDWR, O_TRUNC, O_WRONLY

import pytest

from raw_calls import (AT_EMPTY_PATH, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW,
                       BAD_POINTER, BUFFER, CWD, FIRST, I386, INT80, SECOND, X86_64, Edge, results)
from sample_tree import plant, replant, snapshot

RENAME_EXCHANGE = 2
RESOLVE_IN_ROOT = 0x10
ATTRIBUTE = "user.weir"
OPEN_FILE = ("open", "file", 0)
OPEN_DIR = ("open", "dir", O_DIRECTORY)
WRITE_OTHER = ("open", "other", O_WRONLY)
# What follows the path, for calls that take it first and calls that take a directory first.
PROBES = dict.fromkeys(["stat", "stat64", "oldstat", "statfs"], (BUFFER,)) | {
    "access": (os.R_OK,), "statfs64": (84, BUFFER), "getxattr": (ATTRIBUTE, BUFFER, 9),
    "listxattr": (BUFFER, 99)}
LINK_PROBES = dict.fromkeys(["lstat", "lstat64", "oldlstat"], (BUFFER,)) | {
    "lgetxattr": (ATTRIBUTE, BUFFER, 9), "llistxattr": (BUFFER, 99)}
WRITES = dict.fromkeys(["chown", "chown32"], (-1, -1)) | {
    "chmod": (0o600,), "creat": (0o600,), "truncate": (1,), "truncate64": (1, 0), "utime": (0,),
    "utimes": (0,), "setxattr": (ATTRIBUTE, "v", 1, 0), "removexattr": (ATTRIBUTE,)}
LINK_WRITES = dict.fromkeys(["lchown", "lchown32"], (-1, -1)) | {
    "unlink": (), "rmdir": (), "mkdir": (0o700,), "mknod": (stat.S_IFREG, 0),
    "lsetxattr": (ATTRIBUTE, "v", 1, 0), "lremovexattr": (ATTRIBUTE,)}
DESCRIPTOR_WRITES = dict.fromkeys(["fchown", "fchown32"], (-1, -1)) | {
    "fchmod": (0o600,), "ftruncate": (1,), "ftruncate64": (1, 0), "utimensat": (0, 0, 0),
    "fsetxattr": (ATTRIBUTE, "v", 1, 0), "fremovexattr": (ATTRIBUTE,),
    "sendfile": (SECOND, 0, 2), "sendfile64": (SECOND, 0, 2)}


def at_calls(flags):
    """The calls that take a directory, a path and AT_ flags, with their kinds."""
    probes = {"newfstatat": (BUFFER, flags), "fstatat64": (BUFFER, flags),
              "statx": (flags, 0, BUFFER), "faccessat2": (os.R_OK, flags),
              "getxattrat": (flags, ATTRIBUTE, BUFFER, 16), "listxattrat": (flags, BUFFER, 99),
              "file_getattr": (BUFFER, 24, flags), "open_tree": (flags,),
              "open_tree_attr": (flags, 0, 0)}
    writes = {"fchownat": (-1, -1, flags), "fchmodat2": (0o700, flags), "utimensat": (0, flags),
              "utimensat_time64": (0, flags), "setxattrat": (flags, ATTRIBUTE, BUFFER, 16),
              "removexattrat": (flags, ATTRIBUTE), "file_setattr": (BUFFER, 24, flags)}
    return [(kind, name, rest) for kind, calls in [("probe", probes), ("write", writes)]
            for name, rest in calls.items()]


def open_how(flags, resolve=0):
    return struct.pack("QQQ", flags, 0o600 if flags & O_CREAT else 0, resolve), 24


def regular_cases():
    """The last call's accesses, and the calls. "via" is a link that the call crosses."""
    for kind, calls in ("probe", PROBES), ("write", WRITES):
        for name, rest in calls.items():
            yield f"via:link {kind}:file", (name, "link", *rest)
    for kind, calls in ("probe", LINK_PROBES), ("write", LINK_WRITES):
        for name, rest in calls.items():
            yield f"{kind}:link", (name, "link", *rest)
    for name, rest in DESCRIPTOR_WRITES.items():
        yield "write:other", WRITE_OTHER, OPEN_FILE, (name, FIRST, *rest)
    for kind, name, rest in at_calls(0):
        yield f"via:link {kind}:file", OPEN_DIR, (name, FIRST, "../link", *rest)
    for kind, name, rest in at_calls(AT_SYMLINK_NOFOLLOW):
        yield f"{kind}:link", OPEN_DIR, (name, FIRST, "../link", *rest)


OPENS = [
    ("via:chain via:link read:file", ("open", "chain", 0)),
    ("probe:missing", ("open", "missing", 0)),
    ("probe:missing", ("open", "missing", O_WRONLY)),
    ("write:file", ("open", "file", O_WRONLY | os.O_APPEND)),
    ("write:file", ("open", "file", O_RDWR | O_TRUNC)),
    ("write:file", ("open", "file", O_TRUNC)),
    ("read:file write:file", ("open", "file", O_RDWR)),
    ("write:new", ("open", "new", O_RDWR | O_CREAT, 0o600)),
    ("write:new", ("open", "new", O_CREAT, 0o600)),
    ("via:dangling write:missing", ("open", "dangling", O_WRONLY | O_CREAT, 0o600)),
    ("write:dangling", ("open", "dangling", O_WRONLY | O_CREAT | O_EXCL, 0o600)),
    ("probe:file", ("open", "file", O_PATH)),
    ("probe:file", ("open", "file", O_PATH | O_WRONLY | O_TRUNC)),
    ("probe:link", ("open", "link", O_PATH | O_NOFOLLOW)),
    ("probe:dir", ("open", "dir", os.O_TMPFILE | O_RDWR, 0o600)),
    ("probe:dir", ("open", "dir", 0)),
    ("read:dir/inner", OPEN_DIR, ("openat", FIRST, "inner", 0)),
    ("write:dir/new", OPEN_DIR, ("openat2", FIRST, "new", *open_how(O_WRONLY | O_CREAT))),
    ("via:link read:file", ("openat2", CWD, "link", *open_how(0))),
    ("read:dir/inner", OPEN_DIR, ("openat2", FIRST, "/../inner", *open_how(0, RESOLVE_IN_ROOT))),
]
LOOKS = [
    ("probe:dir/inner", OPEN_DIR, ("faccessat", FIRST, "inner", 0)),
    ("probe:dir/inner", OPEN_DIR, ("newfstatat", FIRST, "inner", BUFFER, AT_EMPTY_PATH)),
    ("", OPEN_FILE, ("newfstatat", FIRST, "", BUFFER, AT_EMPTY_PATH)),
    ("", OPEN_FILE, ("statx", FIRST, "", AT_EMPTY_PATH, 0, BUFFER)),
    ("", OPEN_FILE, ("fstat", FIRST, BUFFER)),
    ("probe:link", ("name_to_handle_at", CWD, "link", BUFFER, BUFFER, 0)),
    ("via:link probe:file", ("name_to_handle_at", CWD, "link", BUFFER, BUFFER, AT_SYMLINK_FOLLOW)),
    ("via:link probe:file", ("inotify_init",), ("inotify_add_watch", FIRST, "link", 2)),
    ("read:chain", ("readlink", "chain", BUFFER, 99)),
    ("read:dir", ("readlink", "dir", BUFFER, 99)),
    ("probe:file", ("readlink", "file", BUFFER, 99)),
    ("via:dirlink probe:dir/missing", ("readlink", "dirlink/missing", BUFFER, 99)),
    ("read:link", OPEN_DIR, ("readlinkat", FIRST, "../link", BUFFER, 99)),
    ("via:dirlink probe:dir", ("chdir", "dirlink")),
    ("probe:dir/inner", ("chdir", "dirlink"), ("access", "inner", 0)),
    ("probe:dir/inner", OPEN_DIR, ("fchdir", FIRST), ("access", "inner", 0)),
    ("probe:dir/inner", OPEN_DIR, ("dup2", FIRST, 77), ("faccessat", 77, "inner", 0)),
    ("enumerate:dir", ("open", "dirlink", 0), ("getdents64", FIRST, BUFFER, 999)),
    ("enumerate:dir", OPEN_DIR, ("getdents", FIRST, BUFFER, 999)),
    ("enumerate:dir", OPEN_DIR, ("readdir", FIRST, BUFFER, 1)),
    ("via:link execute:file", ("execve", "link", ["link", 0], [0])),
    ("probe:missing", ("execve", "missing", ["missing", 0], [0])),
    ("execute:dir/inner", OPEN_DIR, ("execveat", FIRST, "inner", ["inner", 0], [0], 0)),
    ("execute:file", OPEN_FILE, ("execveat", FIRST, "", ["file", 0], [0], AT_EMPTY_PATH)),
]
CHANGES = [
    ("via:dirlink write:dir/new", ("mkdir", "dirlink/new/", 0o700)),
    ("write:dir/new", OPEN_DIR, ("mkdirat", FIRST, "new", 0o700)),
    ("write:dir/new", OPEN_DIR, ("mknodat", FIRST, "new", stat.S_IFIFO | 0o600, 0)),
    ("write:dir/inner", OPEN_DIR, ("unlinkat", FIRST, "inner", 0)),
    ("write:empty", ("unlinkat", CWD, "empty", AT_REMOVEDIR)),
    ("via:dirlink write:dir/sub", ("rmdir", "dirlink/sub")),
    ("write:missing", ("unlink", "missing")),
    ("write:dir/inner", OPEN_DIR, ("fchmodat", FIRST, "inner", 0o600)),
    ("write:dir/inner", OPEN_DIR, ("futimesat", FIRST, "inner", 0)),
    ("write:file", ("open", "chain", O_PATH), ("fchownat", FIRST, "", -1, -1, AT_EMPTY_PATH)),
    ("write:other", WRITE_OTHER, OPEN_FILE, ("copy_file_range", SECOND, 0, FIRST, 0, 2, 0)),
    ("write:other", WRITE_OTHER, ("splice", 0, 0, FIRST, 0, 1, 0)),
    ("write:new", ("symlink", "file", "new")),
    ("write:dir/new", OPEN_DIR, ("symlinkat", "file", FIRST, "new")),
    ("read:link write:new", ("link", "link", "new")),
    ("read:dir/inner write:new", OPEN_DIR, ("linkat", FIRST, "inner", CWD, "new", 0)),
    ("via:link read:file write:new", ("linkat", CWD, "link", CWD, "new", AT_SYMLINK_FOLLOW)),
    ("write:link write:chain", ("rename", "link", "chain")),
    ("write:file write:dir/new", OPEN_DIR, ("renameat", CWD, "file", FIRST, "new")),
    ("write:dir/inner write:new", OPEN_DIR, ("renameat2", FIRST, "inner", CWD, "new", 0)),
    ("write:dir/sub write:dir/sub/deep write:new write:new/deep", ("rename", "dir/sub", "new")),
    ("write:empty write:empty/deep write:dir/sub write:dir/sub/deep",
     ("renameat2", CWD, "empty", CWD, "dir/sub", RENAME_EXCHANGE)),
]
SPELLINGS = [
    ("probe:dir/inner", ("access", ".//dir/./sub/..///inner", 0)),
    ("probe:dir", ("access", "dir//", 0)),
    ("via:sublink probe:dir/inner", ("access", "sublink/../inner", 0)),
    ("via:dirlink probe:dir", ("lstat", "dirlink/", BUFFER)),
    ("via:dirlink probe:dir/no/such/file", ("access", "dirlink/no//such/./file", 0)),
    ("via:dangling probe:missing/below", ("access", "dangling/below", 0)),
    ("probe:file/below", ("access", "file/below", 0)),
    ("probe:file", ("access", Edge(b"file\0"), 0)),
    ("probe:file", ("access", Edge(b"./" * 2045 + b"/file\0"), 0)),
    ("probe:file", ("access", "./" * 2000 + "file", 0)),
]
UNLIKELY_CALLS = {
    "null": ("open", 0, 0),
    "bad-pointer": ("stat", BAD_POINTER, BUFFER),
    "kernel-pointer": ("unlink", -4096),
    "bad-second-path": ("rename", "file", BAD_POINTER),
    "bad-link-target": ("symlink", BAD_POINTER, "new"),
    "bad-buffer": ("stat", "file", BAD_POINTER),
    "bad-argv": ("execve", "/bin/true", BAD_POINTER, 0),
    "unterminated": ("open", Edge(b"file"), 0),
    "empty": ("open", "", 0),
    "null-with-empty-path": ("statx", 0, 0, AT_EMPTY_PATH, 0, BUFFER),
    "long-name": ("mkdir", "n" * 256, 0o700),
    "long-path": ("open", "./" * 2046 + "file", 0),
    "very-long-path": ("open", "d/" * 20000, 0),
    "closed-dirfd": ("openat", 99, "file", 0),
    "negative-dirfd": ("mkdirat", -7, "new", 0o700),
    "pipe-as-dirfd": ("openat", 0, "file", 0),
    "bad-dirfd-ignored": ("faccessat", 99, "/", 0),
    "list-closed": ("getdents64", 99, BUFFER, 99),
    "list-pipe": ("getdents64", 0, BUFFER, 99),
    "change-closed": ("fchmod", -1, 0),
    "loop": ("open", "loop", 0),
    "no-follow": ("open", "link", O_NOFOLLOW),
    "slash-after-file": ("open", "file/", 0),
    "into-itself": ("rename", "dir", "dir/sub/new"),
    "remove-dot": ("rmdir", "empty/."),
    "bad-how": ("openat2", CWD, "file", BAD_POINTER, 24),
    "short-how": ("openat2", CWD, "file", BUFFER, 8),
    "huge-how": ("openat2", CWD, "file", BUFFER, 1 << 30),
    "bad-clone-arguments": ("clone3", BAD_POINTER, 88),
    "trace-nobody": ("ptrace", 16, -1, 0, 0),
    "connect-pipe": ("connect", 0, BUFFER, 16),
    "listen-closed": ("listen", 99, 1),
    "bad-socketcall": ("socketcall", 3, BAD_POINTER),
    "unknown-socketcall": ("socketcall", 99, BUFFER),
    "minus-one": (-1,),
}


def case_parameters():
    for expected, *calls in [*regular_cases(), *OPENS, *LOOKS, *CHANGES, *SPELLINGS]:
        for abi in X86_64, I386:
            if abi.has(calls):
                yield pytest.param(abi, calls, expected, id=f"{abi}-{calls[-1][0]}-{expected}")


def watch_like_bare(caller, workspace, calls):
    plant(workspace)
    bare = results(caller.bare(*calls)), snapshot(workspace)
    replant(workspace)
    watched = caller.watch(*calls)
    assert (results(watched), snapshot(workspace)) == bare
    assert len(results(watched)) == len(calls)
    return watched


@pytest.mark.parametrize("abi, calls, expected", case_parameters())
def test_call_is_unchanged_and_reported(caller, workspace, calls, expected):
    report = watch_like_bare(caller, workspace, calls).report
    operation = calls[-1][0]
    seen = report.local(operation=operation)
    if len(calls) == 1 or "via:" in expected:
        seen |= report.local(operation="readlink")
    assert seen == {tuple(word.replace("via:", "read:").split(":")) for word in expected.split()}
    assert report["incomplete"] == []


@pytest.mark.each_user
@pytest.mark.parametrize("abi", [X86_64, I386, INT80], ids=str)
def test_unlikely_arguments_get_the_kernels_answers(caller, workspace, abi):
    calls = [call for call in UNLIKELY_CALLS.values() if call[0] == -1 or abi.has([call])]
    watched = watch_like_bare(caller, workspace, [*calls, ("access", "other", 0)])
    assert {-errno.EFAULT, -errno.EBADF, -errno.ENAMETOOLONG, -errno.ELOOP} < set(results(watched))
    assert watched.report.kinds("other") == {"probe"}
    assert watched.report.kinds("loop", operation="readlink") == {"read"}
    assert not watched.report.accesses("file", operation="openat")


@pytest.mark.parametrize("abi", [X86_64, INT80], ids=str)
def test_upper_halves_of_int_arguments_do_not_count(caller, workspace):
    def dirty(value):
        return 0x7e57_0000_0000 | value & 0xffff_ffff

    report = watch_like_bare(caller, workspace, [
        ("openat", dirty(CWD), "dir", dirty(0)),
        ("dup2", FIRST, 50),
        ("openat", dirty(50), "inner", dirty(O_WRONLY)),
        ("getdents64", dirty(50), BUFFER, 999),
        ("statx", dirty(CWD), "link", dirty(AT_SYMLINK_NOFOLLOW), 0, BUFFER),
        ("fchmod", dirty(50), 0o700),
    ]).report
    assert report.local() == {("probe", "dir"), ("write", "dir/inner"), ("enumerate", "dir"),
                              ("probe", "link"), ("write", "dir")}


@pytest.mark.parametrize("abi, call, word", [
    (X86_64, ("io_uring_setup", 8, BUFFER), "io_uring"),
    (I386, ("io_uring_setup", 8, BUFFER), "io_uring"),
    (X86_64, ("io_uring_enter", 0, 0, 0, 0, 0, 0), "io_uring"),
    (X86_64, (0x4000_0000 | 2, "file", 0), "x32"),
    (X86_64, (470,), "470"),
    (I386, (600,), "600"),
], ids=str)
def test_what_cannot_be_seen_fails_and_is_admitted(caller, call, word):
    watched = caller.watch(call, call)
    assert results(watched) == [-errno.ENOSYS] * 2
    (sentence,) = watched.report["incomplete"]
    assert word in sentence
    assert sentence in watched.complaint()
