"""Restricted containers, namespaces, and programs that weir may not look into."""
import errno
import os
import shutil

import pytest

from harness import SANITIZED, require
from raw_calls import call_numbers, results
from sample_tree import plant

PR_SET_DUMPABLE = 4
MS_BIND = 4096


def unshare(weir, *flags):
    require("unshare")
    command = ["unshare", "--map-root-user", *flags]
    if weir.bare(*command, "true").status != 0:
        pytest.skip("namespaces are not available")
    return command


@pytest.mark.each_user
def test_weir_inside_weir_is_told_why_not(weir, workspace):
    watched = weir.watch(weir.path, "watch", "mkdir", "ran", status=125)
    assert "already" in watched.complaint() or "another" in watched.complaint()
    assert not (workspace / "ran").exists()


@pytest.mark.parametrize("error", [errno.EPERM, errno.ENOSYS], ids=errno.errorcode.get)
@pytest.mark.parametrize("call", ["seccomp", "ptrace"])
def test_container_that_lacks_a_call_is_told_which(weir, programs, workspace, call, error):
    # LeakSanitizer needs ptrace too.
    environment = {"ASAN_OPTIONS": "detect_leaks=0"} if SANITIZED else {}
    watched = weir.watch("mkdir", "ran", status=125, env=environment,
                         prefix=[programs("deny"), call_numbers(64)[call], error])
    assert call in watched.complaint()
    assert not (workspace / "ran").exists()


@pytest.mark.parametrize("call", ["process_vm_readv", "pidfd_getfd", "pidfd_open", "openat2",
                                  "clone3", "close_range", "statx"])
def test_container_without_a_newer_call_is_served_or_told(weir, programs, call):
    watched = weir.watch("mkdir", "ran", status=None,
                         prefix=[programs("deny"), call_numbers(64)[call], errno.ENOSYS])
    if watched.status == 125:
        assert call in watched.complaint()
    else:
        assert (watched.status, watched.report.local(kind="write")) == (0, {("write", "ran")})


def test_command_may_add_a_filter_of_its_own(weir, programs):
    watched = weir.watch(programs("deny"), call_numbers(64)["mkdir"], errno.EROFS,
                         "sh", "-c", ": >made; mkdir refused", status=1)
    assert "Read-only" in watched.stderr
    assert watched.report.kinds("made") == {"write"}


def test_missing_supervisor_is_named(weir, scratch):
    if shutil.which("weir"):
        pytest.skip("an installed supervisor would be found instead")
    result = weir.bare(shutil.copy(weir.path, scratch), "watch", "true")
    assert result.status == 125 and "weir-supervisor" in result.complaint()


@pytest.mark.each_user
def test_paths_inside_a_chroot_are_reported_from_outside(weir, caller, workspace):
    plant(workspace, {"jail/etc/name": "", "jail/link": "->/etc/name"})
    calls = [("chroot", "jail"), ("chdir", "/"), ("open", "/../link", 0), ("mkdir", "../new", 0)]
    watched = weir.watch(*unshare(weir), caller.program, input=caller.abi.script(calls))
    assert min(results(watched)) >= 0
    assert watched.report.local() == {("probe", "jail"), ("read", "jail/link"),
                                      ("read", "jail/etc/name"), ("write", "jail/new")}


@pytest.mark.each_user
def test_paths_are_resolved_in_the_callers_mount_namespace(weir, workspace):
    plant(workspace)
    watched = weir.watch(*unshare(weir, "--mount"), "sh", "-ec", """
        mount -t tmpfs none dir
        ln -s ../file dir/private
        cat "$PWD/dir/private"
        test ! -e dir/inner""")
    assert watched.stdout == "text"
    assert watched.report.local(process=watched.report.process("cat")["id"]) == {
        ("read", "dir/private"), ("read", "file")}
    assert watched.report.kinds("dir/inner", exists=False) == {"probe"}


@pytest.mark.each_user
def test_processes_and_threads_in_a_pid_namespace(weir, programs, workspace):
    plant(workspace)
    watched = weir.watch(*unshare(weir, "--pid", "--fork", "--mount-proc"), programs("spawn"),
                         "thread-fork", "/bin/sh", "-c", "echo $$; : </proc/self/cwd/file")
    assert [process["parent"] for process in watched.report.processes()] == [None, 1, 2]
    assert watched.report.process("sh")["pid"] != int(watched.stdout)
    assert watched.report.local(process=3) == {("probe", "before-exec"), ("read", "file")}


def test_weir_works_as_the_first_process_of_a_container(weir):
    if SANITIZED:
        pytest.skip("LeakSanitizer cannot stop the first process of a pid namespace")
    prefix = unshare(weir, "--pid", "--fork", "--mount-proc")
    assert weir.shell("mkdir made; exit 3", prefix=prefix, status=3).report.kinds("made") == {
        "write"}


@pytest.mark.ordinary_user
def test_non_dumpable_process_runs_and_is_named(caller, workspace):
    watched = caller.watch(("prctl", PR_SET_DUMPABLE, 0), ("mkdir", "a", 0), ("mkdir", "b", 0))
    assert results(watched) == [0, 0, 0]
    (sentence,) = watched.report["incomplete"]
    assert caller.program.name in sentence and sentence in watched.complaint()


@pytest.mark.ordinary_user
def test_unreadable_command_runs_and_is_named(weir, workspace):
    shutil.copy("/bin/mkdir", workspace / "opaque")
    (workspace / "opaque").chmod(0o111)
    report = weir.watch("./opaque", "made").report
    assert (workspace / "made").exists()
    assert report.process(exit={"code": 0})
    assert any("opaque" in sentence for sentence in report["incomplete"])


@pytest.fixture
def privileged(programs, scratch):
    """A place for a program of root's, which the harness does not hand to the user."""
    if os.geteuid() != 0:
        pytest.skip("only root can make a privileged program")
    path = programs.directory / f"privileged-{scratch.name}"
    yield path
    path.unlink(missing_ok=True)


@pytest.mark.ordinary_user
def test_setuid_program_gains_nothing_and_is_named(weir, privileged):
    shutil.copy("/usr/bin/id", privileged)
    privileged.chmod(0o4755)
    watched = weir.watch(privileged, "-u")
    assert int(watched.stdout) == weir.account.pw_uid
    assert any(privileged.name in sentence for sentence in watched.report["incomplete"])


@pytest.mark.ordinary_user
def test_program_with_file_capabilities_runs_and_is_named(weir, privileged):
    require("setcap")
    shutil.copy("/bin/true", privileged)
    if os.spawnlp(os.P_WAIT, "setcap", "setcap", "cap_net_bind_service+p", privileged) != 0:
        pytest.skip("this file system has no capabilities")
    report = weir.watch(privileged).report
    assert report.process(path=privileged, exit={"code": 0})
    assert any(privileged.name in sentence for sentence in report["incomplete"])


def test_root_sees_a_child_that_gives_up_root(weir, workspace):
    if os.geteuid() != 0:
        pytest.skip("only root can change its user")
    report = weir.python("import os; os.setuid(65534); os.access('afterwards', 0)").report
    assert (report.kinds("afterwards"), report["incomplete"]) == ({"probe"}, [])


def test_file_system_served_from_inside_the_tree(weir, programs, workspace):
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("there is no FUSE")
    (workspace / "mount").mkdir()
    watched = weir.watch(programs("fuse"), "mount", prefix=unshare(weir, "--mount"))
    assert watched.report.kinds("mount/absent") == watched.report.kinds("backing") == {"probe"}


@pytest.mark.ordinary_user
def test_directory_that_only_the_caller_can_search_is_admitted(weir, workspace):
    plant(workspace)
    command = unshare(weir)
    watched = weir.shell('chmod 0 dir; exec "$@" cat dir/inner', *command)
    assert any("user namespace" in sentence for sentence in watched.report["incomplete"])


def test_source_of_a_bind_mount_is_reported(weir, caller, workspace):
    plant(workspace)
    watched = weir.watch(*unshare(weir, "--mount"), caller.program,
                         input=caller.abi.script([("mount", "dir", "empty", 0, MS_BIND, 0)]))
    assert watched.report.local(operation="mount") == {("probe", "dir"), ("probe", "empty")}
