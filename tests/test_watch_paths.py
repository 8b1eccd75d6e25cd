"""What an access says about its path: its spelling, its other end, and what became of it."""
import errno
import functools
import os
import resource
import shutil
import stat

import pytest

from harness import only
from raw_calls import AT_EMPTY_PATH, AT_SYMLINK_FOLLOW, BUFFER, CWD, FIRST, SECOND, results
from sample_tree import plant

pytestmark = pytest.mark.usefixtures("tree")


@pytest.fixture
def tree(workspace):
    plant(workspace)


@pytest.mark.each_user
def test_access_has_every_field(caller, workspace):
    report = caller.watch(*[("open", "link", 0)] * 3).report
    common = {"process": 1, "kind": "read", "exists": True, "allowed": True, "count": 3}
    assert only(report.accesses("link", operation="readlink", type="link", **common))
    assert only(report.accesses("file", operation="open", **common))
    assert len(report.accesses("file") + report.accesses("link")) == 2


def test_attempts_that_differ_are_kept_apart(weir):
    report = weir.shell("test -e new || :; : >new; test -e new; (test -e new); :").report
    probes = [(access["process"], access["exists"], access["count"])
              for access in report.accesses("new", kind="probe")]
    assert probes == [(1, False, 1), (1, True, 1), (2, True, 1)]


def test_readlink_of_an_absent_path_is_one_probe(caller):
    access = only(caller.watch(("readlink", "missing", BUFFER, 9)).report.accesses("missing"))
    assert (access["kind"], access["exists"], access["count"]) == ("probe", False, 1)


def test_realpath_reports_every_link_of_a_dangling_chain(weir, workspace):
    plant(workspace, {"start": "->dangling"})
    report = weir.watch("realpath", "start", "file").report
    assert report.local() == {("read", "start"), ("read", "dangling"), ("probe", "missing"),
                              ("probe", "file")}


def test_climbing_above_the_root_stays_there(caller, workspace):
    report = caller.watch(("access", "/..", 0), ("access", f"/../..{workspace}/file", 0),
                          ("access", "../" * 40 + f"{workspace}/other", 0)).report
    assert report.paths(operation="access") - {"/etc/ld.so.preload"} == {
        "/", f"{workspace}/file", f"{workspace}/other"}


@pytest.mark.parametrize("links, reached", [(40, True), (41, False)])
def test_forty_links_are_followed_and_no_more(caller, workspace, links, reached):
    plant(workspace, {f"hop{i}": f"->hop{i - 1}" if i else "->file" for i in range(links)})
    watched = caller.watch(("access", f"hop{links - 1}", 0))
    assert results(watched) == [0 if reached else -errno.ELOOP]
    assert bool(watched.report.accesses("file")) == reached


@pytest.mark.parametrize("calls, path, before, after, changed", [
    ([("mkdir", "new", 0o700)], "new", False, True, True),
    ([("mkdir", "empty", 0o700)], "empty", True, True, False),
    ([("mkdir", "missing/new", 0o700)], "missing/new", False, False, False),
    ([("rmdir", "empty")], "empty", True, False, True),
    ([("rmdir", "dir")], "dir", True, True, False),
    ([("unlink", "missing")], "missing", False, False, False),
    ([("symlink", "missing", "new")], "new", False, True, True),
    ([("open", "file", os.O_RDWR)], "file", True, True, False),
    ([("open", "file", os.O_RDWR), ("write", FIRST, "next", 4)], "file", True, True, True),
    ([("chmod", "file", 0o600)], "file", True, True, True),
    ([("creat", "new", 0o600), ("unlink", "new")], "new", False, False, False),
], ids=str)
def test_write_says_what_became_of_the_path(caller, calls, path, before, after, changed):
    write = caller.watch(*calls).report.accesses(path, kind="write")[0]
    assert (write["exists"], write["exists_after"], write["changed"]) == (before, after, changed)


@pytest.mark.parametrize("call, ends", [
    (("rename", "file", "dirlink/new"), [("file", "dir/new"), ("dir/new", "file")]),
    (("link", "file", "new"), [("file", "new"), ("new", "file")]),
    (("symlink", "../file", "dir/new"), [("dir/new", "file")]),
    (("rename", "dir", "new"),
     [(one + entry, other + entry) for one, other in [("dir", "new"), ("new", "dir")]
      for entry in ["", "/inner", "/sub", "/sub/deep"]]),
], ids=["rename", "link", "symlink", "directory"])
def test_both_ends_are_named(caller, workspace, call, ends):
    accesses = caller.watch(call).report.accesses(operation=call[0])
    assert sorted((access["path"], access["other_path"]) for access in accesses) == sorted(
        (f"{workspace}/{path}", f"{workspace}/{other}") for path, other in ends)


def test_renamed_directory_is_not_walked_through_links(caller, workspace):
    plant(workspace, {"box/way-out": "->../dir"})
    report = caller.watch(("rename", "box", "new")).report
    assert report.local(exists=True, exists_after=False) == {("write", "box"),
                                                             ("write", "box/way-out")}
    assert report.local(exists=False, exists_after=True) == {("write", "new"),
                                                             ("write", "new/way-out")}
    assert len(report.local()) == 4


def test_paths_are_resolved_afresh_after_the_tree_changes(caller):
    report = caller.watch(
        ("access", "dirlink/a", 0), ("unlink", "dirlink"), ("symlink", "empty", "dirlink"),
        ("access", "dirlink/b", 0), ("chdir", "dir/sub"), ("access", "c", 0),
        ("rename", "../../dir", "../../moved"), ("access", "d", 0)).report
    assert {path for _, path in report.local(operation="access")} == {
        "dir/a", "empty/b", "dir/sub/c", "moved/sub/d"}


def test_change_made_outside_the_tree_is_noticed(weir, workspace):
    process = weir.start_watch("sh", "-c", "test -e dir/sub/a; echo; read x; test -e dir/sub/b")
    process.stdout.readline()
    (workspace / "dir/sub").rename(workspace / "moved")
    (workspace / "dir/sub").symlink_to("../empty")
    assert weir.finish(process, "\n").report.local(kind="probe") == {("probe", "dir/sub/a"),
                                                                     ("probe", "empty/b")}


@pytest.mark.each_user
def test_proc_self_is_the_caller_and_not_the_supervisor(weir):
    watched = weir.shell("cat /proc/self/stat; cat /proc/self/stat; :")
    pids = [int(line.split()[0]) for line in watched.stdout.splitlines()]
    assert pids == [process["pid"] for process in watched.report.processes("cat")]
    for process in watched.report.processes("cat"):
        reads = watched.report.paths(kind="read", process=process["id"])
        assert {path for path in reads if path.startswith("/proc")} == {
            "/proc/self", f"/proc/{process['pid']}/stat"}


@pytest.mark.each_user
@pytest.mark.parametrize("path", ["/proc/self/cwd/inner", "/proc/thread-self/cwd/inner",
                                  "/proc/self/root{}/dir/inner", "/proc/self/fd/50/inner",
                                  "/dev/fd/50/inner"])
def test_magic_links_lead_where_they_do_for_the_caller(caller, workspace, path):
    report = caller.watch(("open", "dir", 0), ("dup2", FIRST, 50), ("fchdir", 50),
                          ("open", path.format(workspace), 0)).report
    assert report.local(kind="read") == {("read", "dir/inner")}


def test_special_and_nameless_files_are_left_out(caller, workspace):
    os.mkfifo(workspace / "fifo")
    watched = caller.watch(
        ("memfd_create", "anonymous", 0), ("open", "file", os.O_PATH), ("unlink", "file"),
        ("ftruncate", FIRST, 9), ("fchownat", SECOND, "", -1, -1, AT_EMPTY_PATH),
        ("open", "/proc/self/fd/3", os.O_RDWR), ("open", "/proc/self/fd/4", os.O_RDWR),
        ("open", "/dev/null", os.O_WRONLY), ("open", "/dev/stdin", 0), ("stat", "fifo", BUFFER),
        ("open", "fifo", os.O_RDWR))
    assert min(results(watched)) >= 0
    assert [(access["operation"], access["path"]) for access in watched.report.accesses()
            if access["operation"] not in ("readlink", "execve", "access", "openat")] == [
        ("open", f"{workspace}/file"), ("unlink", f"{workspace}/file")]


def test_names_of_special_files_are_written(caller):
    report = caller.watch(("mknod", "a", stat.S_IFIFO | 0o600, 0), ("rename", "a", "b"),
                          ("unlink", "b")).report
    assert [(access["operation"], access["path"][-1])
            for access in report.accesses(kind="write")] == [
        ("mknod", "a"), ("rename", "a"), ("rename", "b"), ("unlink", "b")]


def test_temporary_file_is_written_when_it_gets_a_name(caller):
    watched = caller.watch(("open", "dir", os.O_TMPFILE | os.O_RDWR, 0o600),
                           ("linkat", CWD, "/proc/self/fd/3", CWD, "new", AT_SYMLINK_FOLLOW))
    assert watched.report.local() == {("probe", "dir"), ("write", "new")}


def test_file_that_only_looks_deleted_is_reported(caller):
    report = caller.watch(("creat", "a (deleted)", 0o600), ("fchmod", FIRST, 0o644)).report
    assert report.local(operation="fchmod") == {("write", "a (deleted)")}


def test_inherited_descriptors_are_not_accesses(weir, workspace):
    with open(workspace / "file") as source, open(workspace / "other", "w") as destination:
        report = weir.watch("tr", "t", "n", stdin=source, stdout=destination).report
    assert (workspace / "other").read_text() == "nexn"
    assert report.local() == set()


@pytest.mark.parametrize("name", ["a b", "new\nline", "\x1b[31m", 'q"\\', "é☃", "bad\udcff"],
                         ids=ascii)
def test_odd_names_arrive_intact(caller, name):
    assert caller.watch(("mkdir", name, 0o700)).report.local() == {("write", name)}


def test_path_too_long_to_name_is_admitted(caller):
    step = [("mkdir", "d" * 250, 0o700), ("chdir", "d" * 250)]
    watched = caller.watch(*step * 20, ("creat", "leaf", 0o600))
    assert min(results(watched)) >= 0
    assert any("long" in sentence for sentence in watched.report["incomplete"])


@pytest.mark.ordinary_user
def test_refused_attempts_are_reported(caller, workspace):
    (workspace / "file").chmod(0)
    (workspace / "dir").chmod(0)
    watched = caller.watch(("open", "file", 0), ("access", "dir/inner", 0))
    assert results(watched) == [-errno.EACCES] * 2
    assert watched.report.local() == {("read", "file"), ("probe", "dir/inner")}


def test_nothing_is_lost_in_a_flood(weir):
    report = weir.python("""
import os, threading
def probe(thread):
    for i in range(4000):
        os.access(f"flood/{thread}/{i}", 0)
os.fork()
threads = [threading.Thread(target=probe, args=[f"{os.getpid()}-{n}"]) for n in range(3)]
for thread in threads: thread.start()
for thread in threads: thread.join()
""", options=["--grace", "60"]).report
    assert report.local(operation="access", count=1) == {
        ("probe", f"flood/{process['pid']}-{thread}/{i}")
        for process in report.processes() for thread in range(3) for i in range(4000)}


def test_exec_reports_the_script_its_interpreter_and_the_loader(weir, workspace):
    shutil.copy("/bin/sh", workspace / "shell")
    plant(workspace, {"script": "#! ./shell-link -e\n", "shell-link": "->shell"})
    report = weir.watch("./script", "word").report
    assert report.paths(kind="execute") == {f"{workspace}/script", f"{workspace}/shell",
                                            os.path.realpath("/lib64/ld-linux-x86-64.so.2")}
    assert report.kinds("shell-link") == {"read"}
    assert report.process(path=workspace / "shell", script=workspace / "script",
                          argv=["./shell-link", "-e", "./script", "word"])


def test_climbing_out_of_an_absent_folder_touches_nothing_beyond(caller):
    report = caller.watch(("creat", "missing/../file", 0o600),
                          ("access", "gone/../nothing", 0)).report
    assert report.local() == {("probe", "missing"), ("probe", "nothing")}


def test_entries_of_exchanged_folders_have_changed(caller, workspace):
    plant(workspace, {"one/same": "", "two/same": ""})
    report = caller.watch(("renameat2", CWD, "one", CWD, "two", 2)).report
    assert {access["changed"] for access in report.accesses("one/same")} == {True}


def test_running_out_of_descriptors_is_admitted(weir):
    for limit in range(10, 24):
        restrict = functools.partial(resource.setrlimit, resource.RLIMIT_NOFILE, (limit, limit))
        # LeakSanitizer needs a descriptor of its own, and can hang without one.
        watched = weir.watch("sh", "-c", ": <dir/inner", status=None, preexec_fn=restrict,
                             env={"LSAN_OPTIONS": "detect_leaks=0"})
        assert watched.status == 125 or watched.report["incomplete"] or (
            watched.report.kinds("dir/inner") == {"read"}), limit
    assert watched.report["incomplete"] == []
