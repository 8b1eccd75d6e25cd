"""The tree cannot reach other processes, weir, the terminal, or the calls that would undo it."""
import contextlib
import fcntl
import os
import shutil
import signal
import struct
import termios

import pytest

from confinement import (EACCES, NESTED, NOT_MOVED, NOT_PERMITTED, NUMBER, OK, PLAIN, OneOf,
                         all_give, each_mode, each_policy, each_way, each_way_and_landlock,
                         fingerprint)
from confinement import sandbox_fixture  # noqa: F401
from harness import is_alive, process_status, read_line, wait_until
from raw_calls import BUFFER, I386, X86_64
from sample_tree import plant

CLONE_NEWNS = 0x20000
CLONE_NEWUSER = 0x10000000
PTRACE_SEIZE = 0x4206
# Ignored by default, so that it harms nothing if it gets through.
SIGNAL = int(signal.SIGURG)
START_CHILD = ("(gate := os.pipe()),"
               " (child := start(lambda: os.close(gate[1]) or os.read(gate[0], 1)))")
FAILS = OneOf("EACCES", "EPERM", "ENOSYS", "ENOTSUP", "EBUSY", "EAFNOSUPPORT", "EPROTONOSUPPORT")


def block_signal():
    signal.pthread_sigmask(signal.SIG_BLOCK, [SIGNAL])


def got_signal(pid):
    status = process_status(pid)
    return bool((int(status["SigPnd"], 16) | int(status["ShdPnd"], 16)) >> SIGNAL - 1 & 1)


@pytest.fixture
def outsider(weir):
    """The pid of a process of the same user, outside the tree."""
    process = weir.start("sh", "-c", "echo; read line", preexec_fn=block_signal)
    read_line(process)
    return process.pid


def ways_to_signal(pid):
    return [f"os.kill({pid}, {SIGNAL})", f"call({NUMBER['tkill']}, {pid}, {SIGNAL})",
            f"call({NUMBER['tgkill']}, {pid}, {pid}, {SIGNAL})",
            f"checked(libc.sigqueue({pid}, {SIGNAL}, 0))",
            f"call({NUMBER['pidfd_send_signal']}, os.pidfd_open({pid}), {SIGNAL}, 0, 0)"]


def ways_to_adjust(pid):
    return [f"checked(libc.prlimit({pid}, 4, bytes(16), None))",  # RLIMIT_CORE
            f"os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
            f"os.sched_setaffinity({pid}, os.sched_getaffinity(0))",
            f"os.sched_setscheduler({pid}, os.SCHED_BATCH, os.sched_param(0))"]


def ways_to_look(pid):
    return [f"read(f'/proc/{{{pid}}}/environ')", f"read(f'/proc/{{{pid}}}/maps')",
            f"read(f'/proc/{{{pid}}}/task/{{{pid}}}/environ')",
            f"os.readlink(f'/proc/{{{pid}}}/fd/1')", f"os.listdir(f'/proc/{{{pid}}}/cwd')",
            f"reopen(f'/proc/{{{pid}}}/root/etc/passwd')"]


def ways_to_take_over(pid):
    # One byte at an address that is mapped in a fork. Elsewhere EFAULT would show it was let in.
    vector = "(ctypes.c_long * 2)(ctypes.addressof(byte := ctypes.c_char()), 1)"
    return [f"reopen(f'/proc/{{{pid}}}/mem')",
            f"call({NUMBER['process_vm_readv']}, {pid}, {vector},"
            " 1, (ctypes.c_long * 2)(id(None), 1), 1, 0)",
            f"call({NUMBER['pidfd_getfd']}, os.pidfd_open({pid}), 1, 0)",
            f"call({NUMBER['ptrace']}, {PTRACE_SEIZE}, {pid}, 0, 0)"]


@each_way_and_landlock
@each_policy
def test_other_processes_are_out_of_reach(sandbox, outsider, flags):
    sandbox.expect(flags, {
        START_CHILD: OK,
        **all_give(OK, *ways_to_signal("child"), *ways_to_adjust("child"), *ways_to_look("child")),
        **all_give(NOT_PERMITTED, *ways_to_signal(outsider), *ways_to_adjust(outsider),
                   *ways_to_look(outsider), *ways_to_take_over(outsider),
                   f"reopen('/proc/{outsider}/fd/1', os.O_WRONLY)"),
        f"'read line' in read('/proc/{outsider}/cmdline')": OK})
    assert not got_signal(outsider)
    assert os.getpriority(os.PRIO_PROCESS, outsider) == os.getpriority(os.PRIO_PROCESS, 0)


@each_way_and_landlock
def test_memory_of_a_child_is_open_unless_there_is_a_nested_deny(sandbox):
    uses = ways_to_take_over("child")
    sandbox.expect(PLAIN, all_give(OK, START_CHILD, *uses))
    sandbox.expect(NESTED, {START_CHILD: OK, **all_give(NOT_PERMITTED, *uses[:2]),
                            "reopen('/proc/self/mem')": OK})


@each_way_and_landlock
def test_signal_to_the_group_stays_in_the_tree(sandbox, weir):
    def start(*command, **keywords):
        return weir.start(*command, start_new_session=False, **keywords)

    def join_group():
        block_signal()
        os.setpgid(0, leader.pid)

    leader = start("cat", preexec_fn=lambda: (block_signal(), os.setpgid(0, 0)))
    pending = f"int(read('/proc/self/status').split('ShdPnd:')[1].split()[0], 16) >> {SIGNAL - 1}"
    expected = {f"libc.kill(0, {SIGNAL}), libc.kill(-{leader.pid}, {SIGNAL})": OK,
                f"{pending} == 1": OK}
    sandbox.expect("", expected, start_new_session=False, preexec_fn=join_group)
    assert not got_signal(leader.pid)
    sandbox.expect_bare(expected, start_new_session=False, preexec_fn=join_group)
    assert got_signal(leader.pid)


@each_way_and_landlock
def test_descriptor_cannot_be_made_to_signal_an_outsider(sandbox, outsider):
    def provoke(pid):
        return ("(pair := socket.socketpair()),"
                f" libc.fcntl(end := pair[0].fileno(), fcntl.F_SETOWN, {pid}),"
                f" libc.ioctl(end, 0x8901, ctypes.byref(ctypes.c_int({pid}))),"  # FIOSETOWN
                f" libc.fcntl(end, 15, (ctypes.c_int * 2)(1, {pid})),"  # F_SETOWN_EX
                f" fcntl.fcntl(end, fcntl.F_SETSIG, {SIGNAL}),"
                " fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC), pair[1].send(b'x')")

    sandbox.expect("", {
        provoke(outsider): OK, provoke("os.getpid()"): OK,
        "'ShdPnd:\\t0000000000000000' not in read('/proc/self/status')": OK,
    }, preexec_fn=block_signal)
    assert not got_signal(outsider)


@each_way_and_landlock
def test_shared_memory_reaches_only_the_tree(sandbox, caller):
    def uses(segment):
        return [f"call({NUMBER['shmat']}, {segment}, 0, 0)",
                f"call({NUMBER['shmctl']}, {segment}, 0, 0)"]  # IPC_RMID

    foreign = int(caller.bare(("shmget", 0, 4096, 0o600)).stdout)
    try:
        sandbox.expect("", {
            **all_give(OK, f"(own := call({NUMBER['shmget']}, 0, 4096, 0o600))",
                       f"in_child(lambda: {uses('own')[0]})", *uses("own")),
            **all_give(NOT_PERMITTED, *uses(foreign))})
    finally:
        caller.bare(("shmctl", foreign, 0, 0))


@each_way_and_landlock
@pytest.mark.parametrize("flags", ["--allow-all", NESTED], ids=["all", "nested"])
def test_weir_and_its_supervisor_are_out_of_reach(sandbox, flags):
    parent = "int(read(f'/proc/{supervisor}/status').split('PPid:')[1].split()[0])"
    expected = all_give(OK, f"(supervisor := os.getppid()), (weir := {parent})",
                        "read(f'/proc/{supervisor}/comm') == 'weir-supervisor\\n'",
                        "read(f'/proc/{weir}/comm') == 'weir\\n'", START_CHILD,
                        *ways_to_signal("child"), *ways_to_look("child"))
    for pid in "supervisor", "weir":
        expected |= all_give(NOT_PERMITTED, *ways_to_signal(pid), *ways_to_adjust(pid),
                             *ways_to_look(pid), *ways_to_take_over(pid),
                             f"write(f'/proc/{{{pid}}}/oom_score_adj', '500')")
    sandbox.expect(flags, expected)


@each_way
@each_policy
def test_proc_self_is_the_caller_and_no_descriptor_leaks(sandbox, flags):
    sandbox.expect(flags, all_give(
        OK, "sorted(os.listdir('/proc/self/fd')) == list('0123')",
        "in_child(lambda: read('/proc/self/stat').startswith(f'{os.getpid()} '))",
        "in_child(lambda: os.readlink('/proc/self') == str(os.getpid()))",
        "os.readlink('/proc/self/exe') == os.path.realpath(sys.executable)",
        "os.stat('/dev/stdout') == os.fstat(1)"))


def ways_to_alter(path):
    return {f"os.chmod('{path}', 0o755)": EACCES, f"write('{path}')": OneOf(EACCES, "ETXTBSY"),
            f"os.link('{path}', '{path}.link')": NOT_MOVED,
            f"os.rename('{path}', '{path}.old'), os.rename('{path}.old', '{path}')": NOT_MOVED,
            f"write('{path}.new'), os.rename('{path}.new', '{path}')": NOT_MOVED,
            f"os.unlink('{path}')": EACCES}


@each_way_and_landlock
@pytest.mark.parametrize("flags", ["--allow-all", "--write . --write own/policy.json"],
                         ids=["all", "named"])
def test_programs_policy_and_report_cannot_be_changed(sandbox, weir, workspace, flags):
    plant(workspace, {"own/policy.json": '{"format": 1}', "own/report.txt": "", "own/twin": ""})
    shutil.copy(weir.path.with_name("weir-supervisor"), workspace / "own")
    weir.path = shutil.copy(weir.path, workspace / "own")
    sandbox.hand_over()
    before = fingerprint(workspace / "own")
    expected = all_give(OK, *ways_to_alter("own/twin"))
    for name in "policy.json", "report.txt", "weir", "weir-supervisor":
        expected |= ways_to_alter(f"own/{name}")
    sandbox.expect(f"{flags} --policy own/policy.json -o own/report.txt -o own/absent.txt", {
        **expected, "os.rename('own', 'moved')": NOT_MOVED,
        "os.symlink('twin', 'own/absent.txt')": EACCES, "os.mkdir('own/absent.txt')": EACCES})
    after = fingerprint(workspace / "own")
    assert all(after[name] == before[name] for name in ["policy.json", "weir", "weir-supervisor"])
    assert "python" in (workspace / "own/report.txt").read_text()


@contextlib.contextmanager
def terminal():
    """Keywords that give a command a new terminal, and a function that counts its unread input."""
    master, slave = os.openpty()
    os.fchmod(slave, 0o666)
    try:
        yield (dict(stdin=slave, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)),
               lambda: struct.unpack("i", fcntl.ioctl(slave, termios.FIONREAD, bytes(4)))[0])
    finally:
        os.close(master)
        os.close(slave)


@each_way_and_landlock
@each_policy
def test_own_terminal_works(sandbox, flags):
    with terminal() as (keywords, _):
        sandbox.expect(flags, all_give(
            OK, "os.tcgetpgrp(os.open('/dev/tty', os.O_RDWR)) == os.getpgrp()",
            "os.get_terminal_size(os.open(os.ttyname(0), os.O_RDWR))", "write('/dev/tty')",
            "in_child(lambda: os.setsid() or libc.open(b'/dev/tty', 0) == -1)"), **keywords)


@each_way_and_landlock
def test_nothing_can_be_typed_into_the_terminal(sandbox):
    typing = [f"call({NUMBER['ioctl']}, 0, {request}, b'\\n')"
              for request in (termios.TIOCSTI, termios.TIOCSTI | 1 << 32)]
    console = f"call({NUMBER['ioctl']}, 0, {termios.TIOCLINUX}, bytes(64))"
    with terminal() as (keywords, unread):
        sandbox.expect("--allow-all", all_give(NOT_PERMITTED, *typing, console), **keywords)
        assert unread() == 0
    with terminal() as (keywords, _):
        # EIO where the kernel has TIOCSTI turned off.
        sandbox.expect_bare({**all_give(OneOf(OK, "EIO"), *typing), console: "ENOTTY"}, **keywords)


def forked(name, *arguments):
    return f"in_child(lambda: call({NUMBER[name]}, {', '.join(map(str, arguments))}))"


ALLOW_EVERYTHING = ("(ctypes.c_long * 2)(1, ctypes.addressof("
                    "globals().setdefault('code', ctypes.c_ulong(0x7fff0000_00000006))))")
RULESET = f"call({NUMBER['landlock_create_ruleset']}, (ctypes.c_long * 1)(1), 8, 0)"
NO_NEW_PRIVILEGES = "checked(libc.prctl(38, 1, 0, 0, 0))"
UNPRIVILEGED_CALLS = [
    forked("unshare", CLONE_NEWUSER),
    forked("clone", CLONE_NEWUSER | signal.SIGCHLD, 0, 0, 0, 0),
    forked("add_key", b"user", b"weir-test", b"x", 1, -2),  # to the process's own keyring
    forked("keyctl", 0, -2, 1),
    forked("seccomp", 1, 8, ALLOW_EVERYTHING),  # with a listener
    forked("landlock_restrict_self", RULESET, 0),
    forked("socket", 16, 3, 15),  # uevent netlink
    forked("socket", 2, 1, 262),  # MPTCP
    forked("socket", 2, 2, 136),  # UDP-Lite
    forked("socket", 38, 5, 0),  # AF_ALG
]
PRIVILEGED_CALLS = [
    forked("chroot", b"."),
    forked("mount", b"none", b"spot", b"tmpfs", 0, 0),
    forked("open_tree", -100, b"spot", 1),
    forked("fsopen", b"tmpfs", 0),
    forked("setns", "os.open('/proc/self/ns/mnt', 0)", CLONE_NEWNS),
    forked("socket", 2, 3, 1),  # raw IPv4
    forked("socket", 17, 3, 0),  # AF_PACKET
]


@each_way_and_landlock
def test_calls_that_would_undo_the_sandbox_are_refused(sandbox):
    calls = sandbox.working_bare([NO_NEW_PRIVILEGES, *UNPRIVILEGED_CALLS])[1:]
    assert calls
    sandbox.expect("", {
        **all_give(FAILS, *calls),
        forked("clone3", "(ctypes.c_long * 8)(0, 0, 0, 0, 17)", 64): "ENOSYS",
        forked("io_uring_setup", 1, "ctypes.create_string_buffer(120)"): "ENOSYS",
        **all_give(OK, forked("unshare", 0x200), forked("seccomp", 1, 0, ALLOW_EVERYTHING),
                   forked("socket", 16, 3, 0), "socket.socketpair()")})


@each_mode
def test_privileged_calls_are_refused(sandbox, workspace):
    plant(workspace, {"spot/": ""})
    prefix = sandbox.namespaces("--mount", "--net")
    calls = sandbox.working_bare(PRIVILEGED_CALLS, prefix)
    assert calls
    sandbox.expect(PLAIN, all_give(FAILS, *calls), prefix=prefix)


@each_mode
def test_file_cannot_be_opened_by_its_handle(sandbox, workspace):
    plant(workspace, {"file": ""})
    naming = ("(handle := ctypes.create_string_buffer(b'\\x80', 136)), checked("
              "libc.name_to_handle_at(-100, b'file', handle, ctypes.byref(ctypes.c_int()), 0))")
    opening = "checked(libc.open_by_handle_at(-100, handle, 0))"
    if opening not in sandbox.working_bare([naming, opening]):
        pytest.skip("opening by handle needs root, and a file system that has handles")
    sandbox.expect(PLAIN, {naming: OK, opening: NOT_PERMITTED})


@pytest.mark.parametrize("abi", [X86_64, I386], ids=str)
def test_refused_calls_are_reported_as_such(sandbox, caller):
    calls = [("unshare", CLONE_NEWUSER), ("chroot", "."), ("setns", -1, 0), ("keyctl", 0, -2, 1),
             ("mount", 0, "absent", 0, 0, 0), ("open_by_handle_at", -1, BUFFER, 0),
             ("ioctl", 0, termios.TIOCSTI, "x"), ("socket", 38, 5, 0)]
    result = sandbox.run("", caller.program, input=caller.abi.script(calls), report=True)
    assert all(int(line) < 0 for line in result.stdout.split())
    assert [each["action"] for each in result.report["refusals"]] == ["call"] * len(calls)


@each_way
@pytest.mark.parametrize("victim", ["weir", "supervisor"])
def test_tree_dies_with_weir(sandbox, victim):
    process = sandbox.start(NESTED, "sh", "-c", "setsid sleep 999 & echo $PPID $$ $!; wait")
    supervisor, *tree = map(int, read_line(process).split())
    try:
        assert all(map(is_alive, tree)) and process_status(supervisor)["Name"].startswith("weir")
        os.kill(process.pid if victim == "weir" else supervisor, signal.SIGKILL)
        wait_until(lambda: not any(map(is_alive, [supervisor, *tree])), "the end of the tree")
    finally:
        for pid in filter(is_alive, tree):
            os.kill(pid, signal.SIGKILL)


@each_mode
@pytest.mark.parametrize("version", [0, 1])
def test_landlock_that_is_too_old_is_named(sandbox, workspace, version):
    result = sandbox.run(PLAIN, "mkdir", "ran", env={"WEIR_LANDLOCK_ABI": str(version)}, status=125)
    assert "Landlock" in result.complaint()
    assert not (workspace / "ran").exists()


@pytest.mark.parametrize("call", ["landlock_create_ruleset", "landlock_add_rule",
                                  "landlock_restrict_self"])
def test_container_that_forbids_landlock_is_told(sandbox, programs, workspace, call):
    result = sandbox.run(PLAIN, "mkdir", "ran", prefix=[programs("deny"), NUMBER[call], 1],
                         status=125)
    assert "landlock" in result.complaint().lower()
    assert not (workspace / "ran").exists()
