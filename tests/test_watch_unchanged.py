"""A watched command inherits what a bare one does, and its calls end in the same ways."""
import os
import resource
import signal
from pathlib import Path

import pytest

from harness import process_status, read_line, require, wait_until
from raw_calls import BUFFER, FIRST, call_numbers, results

EPOLL_CTL_ADD = 1
each_thread = pytest.mark.parametrize("where", [[], ["thread"]], ids=["main", "thread"])


def assert_same_output(weir, *command, **keywords):
    bare = weir.bare(*command, **keywords)
    watched = weir.watch(*command, **keywords)
    assert bare.stdout
    assert (watched.stdout, watched.stderr) == (bare.stdout, bare.stderr)


@pytest.mark.each_user
def test_same_environment(weir):
    assert_same_output(weir, "env", "-0", env={"EMPTY": "", "ODD": "a\nb=\udcff", "LD_PRELOAD": ""})


def test_streams_carry_every_byte(weir):
    text = os.fsdecode(bytes(range(256)) * 1000)
    watched = weir.watch("tee", "/dev/fd/2", input=text)
    assert watched.stdout == watched.stderr == text


@pytest.mark.parametrize("closed", [[], [0], [2], [0, 2]], ids=str)
def test_same_descriptors(weir, closed):
    with open("/dev/zero") as extra:
        assert_same_output(weir, "ls", "/proc/self/fd", pass_fds=[extra.fileno()],
                           preexec_fn=lambda: [os.close(number) for number in closed])


def test_all_three_streams_may_be_closed(weir):
    watched = weir.shell("for n in 0 1 2 3 4 5 6 7 8 9; do test ! -e /proc/$$/fd/$n; done",
                         preexec_fn=lambda: os.closerange(0, 3))
    assert watched.report["exit"] == {"code": 0}


def test_reader_sees_the_end_when_the_command_closes_its_output(weir):
    process = weir.start_watch("sh", "-c", "exec >&-; read line")
    os.set_blocking(process.stdout.fileno(), False)
    wait_until(lambda: process.stdout.read() == b"", "the end of the output")
    assert weir.finish(process, "\n").status == 0


@pytest.mark.parametrize("ignored, blocked", [
    ([], []),
    ([signal.SIGINT, signal.SIGHUP, signal.SIGPIPE, signal.SIGTSTP], [signal.SIGUSR1]),
    ([signal.SIGCHLD], [signal.SIGTERM, signal.SIGRTMIN]),
    ([signal.SIGTTOU], [signal.SIGCHLD, signal.SIGCONT]),
], ids=["plain", "nohup", "sigchld-ignored", "sigchld-blocked"])
def test_same_signal_mask_and_ignored_signals(weir, ignored, blocked):
    def prepare():
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)

    assert_same_output(weir, "grep", "-E", "^Sig(Blk|Ign|Pnd)", "/proc/self/status",
                       preexec_fn=prepare)


def test_same_limits_umask_priority_and_processors(weir):
    def prepare():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 900))
        os.umask(0o027)
        os.nice(3)

    assert_same_output(weir, "sh", "-c", "cat /proc/self/limits /proc/self/personality; umask;"
                       "nice; grep -E '^(Cpus_allowed|Uid|Gid|CapEff)' /proc/self/status",
                       preexec_fn=prepare)


def test_command_stays_in_the_callers_group_and_session(weir):
    process = weir.start_watch("cut", "-d", " ", "-f5,6", "/proc/self/stat")
    assert weir.finish(process).stdout.split() == [str(process.pid)] * 2


@each_thread
@pytest.mark.parametrize("call", ["open", "stat", "exec", "udp-send", "udp-connect", "unix-send",
                                  "unix-connect", "ready-fifo"])
def test_no_spurious_interruption_under_a_fast_timer(weir, programs, call, where):
    watched = weir.watch(programs("timer"), call, *where)
    calls, interrupted = results(watched)
    assert interrupted == 0
    repeated = [record["count"] for record in watched.report.connections()
                + watched.report.accesses("subject") if record["count"] > 1]
    assert repeated == ([] if call == "ready-fifo" else [calls])


@each_thread
@pytest.mark.parametrize("call", ["blocked-fifo", "blocked-connect"])
def test_real_interruption_still_arrives(weir, programs, call, where):
    calls, interrupted = results(weir.watch(programs("timer"), call, *where))
    assert interrupted == calls


def start_epoll_wait(weir, caller, timeout_ms, **keywords):
    """Returns weir's process and the pid of a command that waits for more input."""
    process = weir.start_watch(caller.program, **keywords)
    process.stdin.write(caller.abi.script([
        ("epoll_create1", 0), ("epoll_ctl", FIRST, EPOLL_CTL_ADD, 0, [1, 0]), ("getpid",),
        ("epoll_wait", FIRST, BUFFER, 1, timeout_ms)]).encode())
    process.stdin.flush()
    return process, [int(read_line(process)) for _ in range(3)][-1]


def is_idle_in(pid, call):
    status = process_status(pid)
    return (int(status["ShdPnd"], 16) == 0 and status["State"][0] == "S"
            and Path(f"/proc/{pid}/syscall").read_text().split()[0] == str(call_numbers(64)[call]))


@pytest.mark.parametrize("number", [signal.SIGCHLD, signal.SIGWINCH, signal.SIGUSR1],
                         ids=lambda number: number.name)
def test_ignored_signal_does_not_interrupt_epoll_wait(weir, caller, number):
    process, pid = start_epoll_wait(
        weir, caller, -1, preexec_fn=lambda: signal.signal(signal.SIGUSR1, signal.SIG_IGN))
    wait_until(lambda: is_idle_in(pid, "epoll_wait"), "the wait to begin")
    os.kill(pid, number)
    wait_until(lambda: is_idle_in(pid, "epoll_wait") or is_idle_in(pid, "read"), "the signal")
    assert results(weir.finish(process)) == [1]


def test_ignored_signals_do_not_put_off_a_time_out(weir, caller):
    process, pid = start_epoll_wait(weir, caller, 200)
    os.set_blocking(process.stdout.fileno(), False)

    def signal_and_look():
        os.kill(pid, signal.SIGWINCH)
        return process.stdout.read()

    assert wait_until(signal_and_look, "epoll_wait to time out") == b"0\n"


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_sigchld_does_not_upset_pipelines(weir, shell):
    require(shell)
    watched = weir.watch(shell, "-c", "for n in $(seq 40); do echo $n | cat | cat >>out; done;"
                         "wc -l <out")
    assert (watched.stdout, watched.stderr) == ("40\n", "")


@pytest.mark.each_user
def test_blocked_fifo_does_not_hold_up_the_others(weir):
    watched = weir.shell("mkfifo a b; cat a >b & cat b & ls; echo through >a; wait")
    assert watched.stdout == "a\nb\nthrough\n"


def test_callers_that_die_in_the_middle_of_a_call_are_routine(weir):
    report = weir.python("""
import os
for _ in range(100):
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.write(writer, b".")
        while True:
            os.access("busy", 0)
    os.read(reader, 1)
    os.kill(child, 9)
    os.wait()
os.access("afterwards", 0)
""").report
    assert len(report.processes(exit={"signal": 9})) == 100
    assert report.kinds("afterwards") == {"probe"}
    assert report["incomplete"] == []


def test_parent_sees_its_child_stop_and_continue(weir):
    assert weir.python("""
import os, signal
reader, writer = os.pipe()
if not (child := os.fork()):
    os.kill(os.getpid(), signal.SIGSTOP)
    os._exit(len(os.read(reader, 9)))
print(os.WSTOPSIG(os.waitpid(child, os.WUNTRACED)[1]))
os.kill(child, signal.SIGCONT)
print(os.WIFCONTINUED(os.waitpid(child, os.WCONTINUED)[1]))
os.write(writer, b"four")
print(os.WEXITSTATUS(os.wait()[1]))
""").stdout.split() == ["19", "True", "4"]


@pytest.mark.each_user
def test_gdb_works_inside(weir, programs):
    require("gdb")
    watched = weir.watch("gdb", "-nx", "-batch", "-ex", "break main", "-ex", "run", "-ex",
                         "print argc", "-ex", "continue", "--args", programs("spawn"), "fork",
                         "/bin/mkdir", "made")
    assert "$1 = 4" in watched.stdout and "exited normally" in watched.stdout
    assert watched.report.kinds("made", process=watched.report.process("mkdir")["id"]) == {"write"}


def test_gdb_attaches_inside(weir):
    require("gdb")
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if os.geteuid() != 0 and scope.exists() and int(scope.read_text()):
        pytest.skip("Yama forbids attaching to a sibling")
    watched = weir.shell("sleep 999 & gdb -nx -batch -p $! -ex 'info inferiors'; kill $!; wait")
    assert "detached" in watched.stdout


@pytest.mark.each_user
def test_strace_works_inside(weir, workspace):
    require("strace")
    report = weir.watch("strace", "-f", "-o", "log", "sh", "-c", "mkdir made; exit 5",
                        status=5).report
    assert 'mkdir("made"' in (workspace / "log").read_text()
    assert report.kinds("made", process=report.process("mkdir")["id"]) == {"write"}


@pytest.mark.each_user
@pytest.mark.parametrize("arguments, status", [([], 0), (["leak"], 23)])
def test_leak_sanitizer_works_inside(weir, programs, arguments, status):
    watched = weir.watch(programs("leak", "-fsanitize=leak"), *arguments, status=status,
                         env={"LSAN_OPTIONS": ""})
    assert ("detected memory leaks" in watched.stderr) == bool(status)
    assert "fatal error" not in watched.stderr
    assert watched.report["exit"] == {"code": status}
