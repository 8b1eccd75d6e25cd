"""Runs that ask: on a pseudo-terminal, or through a scripted pinentry."""
import fcntl
import hashlib
import hmac
import os
import shutil
import termios
from urllib.parse import unquote

import pexpect.fdpexpect
import pytest

from harness import PATIENCE, ROOT, Report

PROMPT = "Allow? [y/r/a/n/d] "
KEY = "a key"


def digest(data):
    return hmac.new(KEY.encode(), data, hashlib.sha512)


def answers(report):
    return [(question["action"], os.path.basename(question["target"]), question["answer"])
            for question in report["questions"]]


@pytest.fixture(name="private")
def private_fixture(workspace):
    """A folder to ask about. Each file holds its own name in capitals."""
    folder = workspace / "private"
    folder.mkdir()
    for name in "one", "two":
        (folder / name).write_text(name.upper() + "\n")
    return folder


class OnTerminal:
    """weir run, in the foreground of a new terminal."""

    def __init__(self, weir, *arguments, prefix=(), **keywords):
        self.weir = weir
        self.report_path = weir.scratch / "asked.json"
        self.master, slave = os.openpty()
        self.process = weir.start(
            *prefix, weir.path, "run", "-o", self.report_path, *arguments, stdin=slave,
            stdout=slave, stderr=slave, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **keywords)
        os.close(slave)
        self.screen = pexpect.fdpexpect.fdspawn(self.master, timeout=PATIENCE, encoding="utf-8",
                                                codec_errors="replace")

    def until(self, text):
        """What appears before the text."""
        self.screen.expect_exact(text)
        return self.screen.before

    def answer(self, line):
        question = self.until(PROMPT)
        self.screen.sendline(line)
        return question

    def finish(self, status=0):
        rest = self.until(pexpect.EOF)
        self.screen.close()
        assert self.process.wait(PATIENCE) == status, rest
        self.report = Report(self.report_path)
        return rest


class Scripted:
    """weir run with no terminal. A reply is a button, a fault, or a secret."""

    def __init__(self, weir, *replies):
        self.weir = weir
        self.path = weir.scratch / "pinentry"
        shutil.copy(ROOT / "tests/programs/scripted_pinentry.py", self.path)
        self.path.with_suffix(".replies").write_text("\n".join(replies))
        self.path.with_suffix(".log").write_text("")

    def start(self, *arguments, **keywords):
        report_path = self.weir.scratch / "asked.json"
        process = self.weir.start(self.weir.path, "run", "-o", report_path, "--pinentry",
                                  self.path, *arguments, **keywords)
        process.report_path = report_path
        return process

    def run(self, *arguments, input=None, **keywords):
        return self.weir.finish(self.start(*arguments, **keywords), input)

    def heard(self, verb):
        lines = self.path.with_suffix(".log").read_text().splitlines()
        return [unquote(line.partition(" ")[2]) for line in lines if line.split()[0] == verb]
