"""Questions on a real terminal, by weir itself and by pinentry-tty."""
import json
import os
import re
import signal

import pytest

from asking import KEY, PROMPT, OnTerminal, answers, digest, private_fixture  # noqa: F401
from harness import process_status, python_command, require

pytestmark = [pytest.mark.each_user, pytest.mark.usefixtures("private")]


def shell(weir, script, *options, **keywords):
    return OnTerminal(weir, "--ask", "private", *options, "--", "sh", "-c", script, **keywords)


def test_question_names_the_program_and_the_resolved_path(weir, private):
    os.symlink("private/one", weir.workspace / "link")
    run = OnTerminal(weir, "--ask", "private", "cat", "link")
    question = run.answer("y")
    assert "ONE" in run.finish()
    process = run.report.process()
    assert f"{process['path']} (pid {process['pid']}) wants to read\r\n    {private}/one\r\n" \
        in question
    assert f"all of the folder {private}\r\n" in question
    assert answers(run.report) == [("read", "one", "allow-once")]


@pytest.mark.parametrize("typed, printed, recorded", [
    (["y", "n", "YES "], ["ONE", "TWO"], ["allow-once", "deny-once", "allow-once"]),
    (["r", "d"], ["ONE", "ONE"], ["allow-for-run", "deny-for-run"]),
    (["", "what", "d", "y"], ["TWO"], ["deny-for-run", "allow-once"]),
    (["fr"], ["ONE", "ONE", "TWO"], ["allow-for-run"]),
    (["fd"], [], ["deny-for-run"]),
    (["a", "n"], ["ONE", "ONE"], ["allow-for-run", "deny-once"]),
])
def test_answers_last_as_long_as_they_say(weir, typed, printed, recorded):
    run = shell(weir, "cat private/one; cat private/one; cat private/two; true")
    seen = "".join(run.answer(line) for line in typed) + run.finish()
    assert re.findall("ONE|TWO", seen) == printed
    assert [answer for _, _, answer in answers(run.report)] == recorded
    assert ("there is no policy file" in seen) == ("a" in typed)


def test_tree_is_stopped_and_typing_ahead_is_no_answer(weir):
    run = shell(weir, "sleep 100 & echo $! started; read go; cat private/one; kill $!")
    sleeper = int(run.until(" started").split()[-1])
    run.screen.send("go\ny\ny\n")
    run.until(PROMPT)
    assert process_status(sleeper)["State"][0] in "tT"
    run.screen.sendline("n")
    assert "ONE" not in run.finish()
    assert answers(run.report) == [("read", "one", "deny-once")]


def test_terminal_is_made_sane_and_then_restored(weir):
    script = """
import os, signal, termios, tty
if os.fork():
    os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.signal(signal.SIGTTOU, signal.SIG_IGN)
os.setpgid(0, 0)
os.tcsetpgrp(0, os.getpid())
tty.setraw(0)
os.write(1, b"\\033[8m\\033]0;")
before = termios.tcgetattr(0)
text = open("private/one").read().strip()
print(text, termios.tcgetattr(0) == before, os.tcgetpgrp(0) == os.getpid(), flush=True)
"""
    run = OnTerminal(weir, "--ask", "private", *python_command(script), env={"TERM": "xterm"})
    assert re.search("\033\\]0;\030.*\033\\[0m.*weir: ", run.until(PROMPT), re.DOTALL)
    run.screen.send("y\r")
    assert "ONE True True" in run.finish()


def test_name_cannot_disguise_the_question(weir, private):
    folder = private.joinpath(*["x" * 200] * 10)
    folder.mkdir(parents=True)
    path = folder / "\033[2K\r\n%0a   \u202eend"
    path.touch()
    run = OnTerminal(weir, "--ask", "private", "cat", path)
    brief = run.answer("v")
    assert r"/\x1b[2K\r\n%0a \x20\x20\xe2\x80\xaeend" + "\r\n" in brief
    assert f"    {private}/x" in brief and "bytes not shown]" in brief
    assert "\033" not in brief and len(brief) < 80 * 20
    assert f"    {folder}/" in run.answer("n")
    run.finish(1)


def test_death_withdraws_the_question(weir):
    run = shell(weir, "cat private/one; cat private/two")
    os.kill(int(re.search(r"pid (\d+)", run.until(PROMPT))[1]), signal.SIGKILL)
    assert "the question is closed" in run.answer("y")
    assert "TWO" in run.finish()
    assert answers(run.report) == [("read", "one", "withdrawn"), ("read", "two", "allow-once")]


def test_signal_to_weir_reaches_a_held_command(weir):
    run = OnTerminal(weir, "--ask", "private", "cat", "private/one")
    run.until(PROMPT)
    run.process.terminate()
    assert "ONE" not in run.finish(128 + signal.SIGTERM)


def test_ctrl_c_ends_the_command(weir):
    run = OnTerminal(weir, "--ask", "private", "cat", "private/one",
                     prefix=["env", "--default-signal=INT"])
    run.until(PROMPT)
    run.screen.send("\003")
    assert "ONE" not in run.finish(128 + signal.SIGINT)


def test_background_job_leaves_the_terminal_alone(weir):
    run = OnTerminal(weir, "--ask", "private", "cat", "private/one",
                     prefix=["sh", "-mc", '"$@" & wait $!', "sh"])
    assert "belongs to another job" in run.finish(1)
    assert answers(run.report) == [("read", "one", "nobody")]


def test_password_guards_each_allow(weir):
    (weir.workspace / "p.json").write_text(json.dumps({"password": digest(b"sesame").hexdigest()}))
    run = shell(weir, "cat private/one; cat private/two; cat private/two", "--policy", "p.json")
    run.until("signing key: ")
    run.screen.sendline(KEY)
    seen = ""
    for attempts in ["wrong\n", "sesame\n"], ["\004"]:
        seen += run.answer("r")
        for attempt in attempts:
            seen += run.until("denies): ")
            run.screen.send(attempt)
    seen += run.answer("n") + run.finish(1)
    assert "not the password" in seen and "sesame" not in seen
    assert re.findall("ONE|TWO", seen) == ["ONE"]


def test_real_pinentry_tty(weir, private):
    require("pinentry-tty")
    run = shell(weir, "cat private/one; cat private/one; cat private/two; cat private/one",
                "--pinentry", "pinentry-tty")
    seen = ""
    for key in "admaw":
        seen += run.until("]? ")
        run.screen.send(key)
    seen += run.finish()
    assert f"{private}/one" in seen and re.findall("ONE|TWO", seen) == ["ONE", "TWO", "ONE"]
    assert answers(run.report) == [("read", "one", "allow-once"), ("read", "one", "deny-once"),
                                   ("read", "two", "allow-for-run")]


def test_a_call_that_was_allowed_and_waits_is_not_asked_about_again(weir, private):
    os.mkfifo(private / "pipe")
    run = shell(weir, "echo through > private/pipe & cat private/pipe")
    run.answer("y")
    run.answer("y")
    assert "through" in run.finish()
    assert sorted(answers(run.report)) == [("read", "pipe", "allow-once"),
                                           ("write", "pipe", "allow-once")]
