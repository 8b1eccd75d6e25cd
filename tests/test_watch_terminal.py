"""Job control under a real interactive shell, on a pseudo-terminal."""
import shlex
import signal

import pexpect
import pytest

from harness import PATIENCE, Report, process_status, python_command, require, wait_until

PROMPT = "prompt> "
# Echoes lines in capitals, and says when it is resized or interrupted.
ECHO = """
import os, select, signal, sys
def say(*words):
    os.write(1, " ".join(map(str, words)).encode() + b";\\n")
signal.signal(signal.SIGWINCH, lambda *_: say("size", *os.get_terminal_size()))
for name in sys.argv[1:]:
    signal.signal(signal.Signals[name], lambda number, _: say("caught", number))
say("pid", os.getpid())
while True:
    # The time-out bounds the wait for a handler whose signal came just before the call.
    if select.select([0], [], [], 0.05)[0]:
        if not (line := os.read(0, 99)):
            break
        say(line.decode().strip().upper())
"""


class Terminal:
    def __init__(self, weir):
        self.weir = weir
        self.report_path = weir.scratch / "report.json"
        self.shell = pexpect.spawn(
            "bash", ["--norc", "--noediting", "-ib"], cwd=weir.workspace, encoding="utf-8",
            env=weir.environment | {"PS1": PROMPT, "TERM": "dumb", "ECHO": ECHO},
            timeout=PATIENCE, echo=False, preexec_fn=self._default_signals)
        self.shell.delaybeforesend = None
        self.expect(PROMPT)

    @staticmethod
    def _default_signals():
        """The tests may have been started in the background, where these are ignored."""
        for name in "SIGINT", "SIGQUIT", "SIGHUP", "SIGTSTP", "SIGTTIN", "SIGTTOU":
            signal.signal(signal.Signals[name], signal.SIG_DFL)

    def expect(self, pattern):
        self.shell.expect(pattern)
        return self.shell.match

    def type(self, line, answer):
        self.shell.sendline(line)
        return self.expect(answer)

    def press(self, key, answer):
        self.shell.sendcontrol(key)
        return self.expect(answer)

    def watch(self, command):
        self.shell.sendline(f"{self.weir.path} watch -o {self.report_path} -- {command}")

    def watch_echo(self, handled=""):
        self.watch(f'{shlex.join(python_command("")[:-1])} "$ECHO" {handled}')
        return int(self.expect(r"pid (\d+);")[1])

    def status(self):
        return int(self.type("echo status=$?", r"status=(\d+)\s")[1])


@pytest.fixture
def terminal(weir):
    require("bash")
    opened = Terminal(weir)
    yield opened
    opened.shell.close(force=True)


def is_stopped(pid):
    return process_status(pid)["State"][0] in "Tt"


def test_command_reads_the_terminal(terminal):
    terminal.watch_echo()
    terminal.type("hello", "HELLO;")
    terminal.press("d", PROMPT)
    assert terminal.status() == 0


@pytest.mark.parametrize("key, number", [("c", signal.SIGINT), ("\\", signal.SIGQUIT)],
                         ids=["ctrl-c", "ctrl-backslash"])
def test_key_ends_the_command_and_the_report_is_written(terminal, key, number):
    terminal.type("ulimit -c 0", PROMPT)
    terminal.watch_echo()
    terminal.press(key, PROMPT)
    assert terminal.status() == 128 + number
    assert Report(terminal.report_path)["exit"] == {"signal": number}


def test_command_that_handles_ctrl_c_gets_each_once_and_lives(terminal):
    terminal.watch_echo("SIGINT")
    for _ in range(3):
        terminal.press("c", "caught 2;")
        terminal.type("alive", "ALIVE;")
        assert "caught" not in terminal.shell.before
    terminal.press("d", PROMPT)
    assert terminal.status() == 0


def test_ctrl_z_and_fg(terminal):
    pid = terminal.watch_echo()
    for _ in range(2):
        terminal.press("z", f"(?s)Stopped.*{PROMPT}")
        assert is_stopped(pid)
        assert terminal.status() == 128 + signal.SIGTSTP
        terminal.type("fg", "watch")
        wait_until(lambda: not is_stopped(pid), "the command to go on")
        terminal.type("again", "AGAIN;")
    terminal.press("d", PROMPT)
    assert terminal.status() == 0


def test_weir_does_not_stop_for_a_ctrl_z_that_the_command_handles(terminal):
    terminal.watch_echo("SIGTSTP")
    terminal.press("z", "caught 20;")
    terminal.type("alive", "ALIVE;")
    terminal.press("d", PROMPT)
    assert terminal.status() == 0


def test_job_stops_when_the_command_stops_itself(terminal):
    terminal.watch("sh -c 'kill -STOP $$; exit 6'")
    terminal.expect(f"(?s)Stopped.*{PROMPT}")
    terminal.type("fg", PROMPT)
    assert terminal.status() == 6


def test_background_job_stops_to_read_the_terminal(terminal):
    terminal.watch("sh -c 'read line; exit $line' &")
    terminal.expect("Stopped")
    terminal.type("fg", "watch.*\n")
    terminal.type("8", PROMPT)
    assert Report(terminal.report_path)["exit"] == {"code": 8}


def test_resizing_reaches_the_command(terminal):
    terminal.watch_echo()
    terminal.shell.setwinsize(31, 113)
    assert terminal.expect(r"size (\d+ \d+);")[1] == "113 31"


def test_interactive_shell_inside_has_job_control_of_its_own(terminal):
    terminal.watch("env PS1='inner> ' bash --norc --noediting -i")
    terminal.expect("inner> ")
    terminal.type("sh -c 'echo started; read line'", "started")
    terminal.press("z", "(?s)Stopped.*inner> ")
    terminal.type("kill -KILL %1; wait; disown -a; exit 4", PROMPT)
    assert terminal.status() == 4


def test_closing_the_terminal_ends_the_run_with_a_report(terminal):
    terminal.watch("sh -c 'echo started; exec sleep 999'")
    terminal.expect("started")
    terminal.shell.close(force=True)
    wait_until(lambda: terminal.report_path.exists() and Report(terminal.report_path)["exit"],
               "the report")
    assert Report(terminal.report_path)["exit"] == {"signal": signal.SIGHUP}


def test_ctrl_c_ends_a_script_that_runs_weir(terminal):
    terminal.type(f"bash -c '{terminal.weir.path} watch sh -c \"echo started; read line\"; exit 7'",
                  "started")
    terminal.press("c", PROMPT)
    assert terminal.status() == 128 + signal.SIGINT
