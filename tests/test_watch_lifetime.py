"""How a run ends: survivors, spared servers, time-outs, signals to weir, and weir's own death."""
import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import Report, is_alive, process_status, python_command, read_line, wait_until
from sample_tree import plant

FOREVER = "sleep 999"
NO_GRACE = ["--grace", "0"]
# Answers one request on a FIFO with calls that weir traps, and leaves.
SERVER = ": >unseen; echo $$ >ready; read name <requests; mkdir $name"
START_SERVER = 'mkfifo ready requests; ./server -c "$1" marker >/dev/null 2>&1 & cat ready'
PRINT_SIGNALS = python_command("""
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print("ready", flush=True)
while True:
    print(signal.sigwait(signal.valid_signals()).name, flush=True)
""")


def each_signal(*names):
    return pytest.mark.parametrize("number", [signal.Signals[name] for name in names], ids=names)


def wait_for_death(*pids):
    wait_until(lambda: not any(map(is_alive, pids)), f"the end of {pids}")


@pytest.mark.each_user
def test_survivors_are_killed_and_listed(weir):
    watched = weir.shell(f"""
        mkfifo ready
        setsid sh -c 'trap "" TERM HUP; echo $$ >ready; exec {FOREVER}' &
        cat ready; exit 3""", options=["--grace", "0.1"], status=3)
    survivor = watched.report.process(survivor="killed")
    assert (survivor["pid"], survivor["exit"]) == (int(watched.stdout), {"signal": 9})
    assert not is_alive(survivor["pid"])
    assert "killed" in watched.complaint()


def test_default_grace_is_a_second(weir):
    root, survivor = weir.shell(f"{FOREVER} &").report.processes()
    assert survivor["start_ms"] + survivor["wall_ms"] >= root["start_ms"] + root["wall_ms"] + 990


def test_daemon_may_finish_within_the_grace(weir, workspace):
    watched = weir.python("""
import os
reader, writer = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.close(writer)
        os.read(reader, 1)
        os.mkdir("late")
""", options=["--grace", "999"])
    assert watched.report.process(id=3, parent=2, exit={"code": 0}, survivor=None)
    assert watched.report.kinds("late", process=3, exists_after=True) == {"write"}
    assert watched.stderr == ""


def test_survivors_that_keep_forking_are_all_killed(weir):
    report = weir.shell(f"for n in 1 2; do while :; do {FOREVER} & /bin/true; done & done",
                        options=["--grace", "0.05"]).report
    assert report.processes(survivor="killed")
    assert not any(is_alive(process["pid"]) for process in report.processes())


@pytest.fixture
def start_server(weir, workspace):
    """Runs a command that leaves a server behind, and returns the result and the server's pid."""
    shutil.copy("/bin/sh", workspace / "server")
    with contextlib.ExitStack() as stack:
        def start(spare):
            watched = weir.shell(START_SERVER, SERVER, options=[*NO_GRACE, "--spare", spare])
            pid = int(watched.stdout)
            stack.callback(lambda: is_alive(pid) and os.kill(pid, signal.SIGKILL))
            return watched, pid

        yield start


@pytest.mark.each_user
@pytest.mark.parametrize("spare", ["server", "server:marker"])
def test_spared_server_works_after_weir_returns(start_server, workspace, spare):
    watched, pid = start_server(spare)
    record = watched.report.process(survivor="spared")
    assert (record["pid"], record["exit"], watched.stderr) == (pid, None, "")
    assert not watched.report.accesses("unseen")
    keeper = int(process_status(pid)["PPid"])
    left_behind = [keeper] if process_status(keeper)["Name"].startswith("weir") else []
    (workspace / "requests").write_text("answer\n")
    wait_until((workspace / "answer").exists, "the server's answer")
    wait_for_death(pid, *left_behind)


@pytest.mark.parametrize("spare", ["serve", "server:absent", "server:MARKER"])
def test_server_that_does_not_match_is_killed(start_server, spare):
    watched, pid = start_server(spare)
    assert watched.report.process(pid=pid)["survivor"] == "killed"


def test_descendants_of_a_spared_process_are_not_observed(weir, workspace):
    shutil.copy("/bin/sh", workspace / "server")
    report = weir.shell("./server -c 'mkdir hidden; :'; mkdir seen",
                        options=["--spare", "server"]).report
    assert (workspace / "hidden").exists()
    assert report.local(kind="write") == {("write", "seen")}
    assert len(report.processes("mkdir")) == 1


def test_command_itself_is_never_spared(weir):
    report = weir.watch("mkdir", "made", options=["--spare", "mkdir"]).report
    assert report.process(survivor=None, exit={"code": 0})
    assert report.kinds("made") == {"write"}


def test_time_out_kills_the_tree(weir):
    report = weir.shell(f"trap '' TERM; {FOREVER} & {FOREVER}",
                        options=["--timeout", "0.3", "--grace", "999"], status=124).report
    assert report["exit"]["limit"] == "time"
    assert not any(is_alive(process["pid"]) for process in report.processes())


def test_time_out_that_is_not_reached_changes_nothing(weir):
    assert weir.watch("false", options=["--timeout", "999"], status=1).report["exit"] == {"code": 1}


@each_signal("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["weir", "group"])
def test_signal_reaches_the_command_once(weir, send, number):
    process = weir.start_watch(*PRINT_SIGNALS)
    assert read_line(process) == "ready"
    send(process.pid, number)
    assert read_line(process) == number.name
    # A duplicate would arrive before these, which take the same road.
    for marker in [signal.SIGUSR1 if number == signal.SIGUSR2 else signal.SIGUSR2] * 2:
        process.send_signal(marker)
        assert read_line(process) == marker.name


def test_signal_to_the_group_comes_once_to_a_command_that_keeps_starting_to_wait(weir):
    process = weir.start_watch(*python_command("""
import signal
wanted = [signal.SIGUSR1, signal.SIGUSR2]
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while True:
    if info := signal.sigtimedwait(wanted, 1e-6):
        print(signal.Signals(info.si_signo).name, flush=True)
"""))
    assert read_line(process) == "ready"
    for _ in range(100):
        os.killpg(process.pid, signal.SIGUSR1)
        assert read_line(process) == "SIGUSR1"
        process.send_signal(signal.SIGUSR2)
        assert read_line(process) == "SIGUSR2"


@each_signal("SIGINT", "SIGTERM", "SIGHUP")
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["weir", "group"])
def test_report_is_written_when_a_signal_ends_the_command(weir, send, number):
    process = weir.start_watch("sh", "-c", f": >made; {FOREVER} & echo $!; exec {FOREVER}",
                               options=NO_GRACE)
    child = int(read_line(process))
    root = int(process_status(child)["PPid"])
    wait_until(lambda: process_status(root)["Name"] == "sleep", "the exec")
    send(process.pid, number)
    watched = weir.finish(process)
    assert watched.status in (128 + number, -number)
    assert watched.report["exit"] == {"signal": number}
    assert watched.report.kinds("made", exists_after=True) == {"write"}
    assert not is_alive(child)


def test_command_that_handles_the_signal_decides_the_status(weir):
    process = weir.start_watch("sh", "-c", "trap 'exit 9' TERM; echo; while :; do sleep 0.01; done")
    read_line(process)
    process.terminate()
    assert weir.finish(process).status == 9


def test_stubborn_command_gets_a_report_so_far_and_then_is_killed(weir):
    process = weir.start_watch("sh", "-c", f"trap '' TERM; : >made; echo $$; exec {FOREVER}")
    pid = int(read_line(process))
    process.terminate()
    wait_until(process.report_path.exists, "the report so far")
    early = Report(process.report_path)
    assert early["exit"] is None and is_alive(pid)
    assert early.kinds("made") == {"write"}
    process.terminate()
    assert weir.finish(process).report["exit"] == {"signal": 9, "cancelled": True}


def test_signal_during_the_grace_ends_the_run(weir):
    process = weir.start_watch("sh", "-c", f"{FOREVER} & echo $$", options=["--grace", "999"])
    root = int(read_line(process))
    wait_until(lambda: not process_status(root), "the command to be reaped")
    process.terminate()
    assert weir.finish(process).report.process(survivor="killed")


@pytest.mark.each_user
@pytest.mark.parametrize("victim", ["weir", "supervisor"])
@pytest.mark.parametrize("how", ["fork", "traceme", "clone-untraced"])
def test_tree_dies_with_weir(weir, programs, workspace, victim, how):
    plant(workspace, {"leaf": "#!/bin/sh\necho $$; while :; do :; done\n"})
    process = weir.start_watch("sh", "-c", 'echo $PPID $$; "$@" & wait', "sh",
                               programs("spawn"), how, shutil.which("setsid"), "./leaf")
    supervisor, root = map(int, read_line(process).split())
    leaf = int(read_line(process))
    try:
        assert process_status(supervisor)["Name"].startswith("weir")
        os.kill(process.pid if victim == "weir" else supervisor, signal.SIGKILL)
        wait_for_death(supervisor, root, leaf)
    finally:
        if is_alive(leaf):
            os.kill(leaf, signal.SIGKILL)
    watched = weir.finish(process)
    if victim == "supervisor":
        assert watched.status == 125 and "supervisor" in watched.complaint()


def test_time_out_holds_in_a_storm_of_signals(weir):
    report = weir.shell("trap : USR1; for n in $(seq 24); do"
                        " sh -c 'trap : USR1; while :; do kill -USR1 $$; done' & done; wait",
                        options=["--timeout", "0.5"], status=124).report
    assert report["exit"]["limit"] == "time"


def test_unreported_survivors_are_mentioned(weir):
    watched = weir.shell(f"{FOREVER} &", options=["--no-children", *NO_GRACE])
    assert "1 that outlived" in watched.complaint()


@pytest.mark.parametrize("victim", ["weir", "supervisor"])
def test_silent_child_of_an_untraced_process_dies_with_weir(weir, programs, victim):
    process = weir.start_watch(programs("spawn"), "clone-untraced", *python_command("""
import os
if os.fork() == 0:
    os.setsid()
    os.write(1, b"%d\\n" % os.getpid())
    while True:
        pass
os.wait()
"""))
    leaf = int(read_line(process))
    (supervisor,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    try:
        if victim == "supervisor":
            wait_until(lambda: holds_pidfd(supervisor, leaf), "weir to find the child")
        os.kill(process.pid if victim == "weir" else int(supervisor), signal.SIGKILL)
        wait_for_death(leaf)
    finally:
        if is_alive(leaf):
            os.kill(leaf, signal.SIGKILL)


def holds_pidfd(holder, pid):
    try:
        return any(f"Pid:\t{pid}\n" in entry.read_text()
                   for entry in Path(f"/proc/{holder}/fdinfo").iterdir())
    except FileNotFoundError:
        return False
    except PermissionError:
        pytest.skip("only root can look into the supervisor")
