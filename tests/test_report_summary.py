"""The summary."""
import os
import pty
import re
import unicodedata

import pytest
from hypothesis import given

from test_report_samples import (AWKWARD_NAMES, access, connection, missed, process, quick, read,
                                 removed, report, reports, show, stays_text, typical, wrote)

APP = "/home/me/app"


def summary(weir, document):
    result = show(weir, document)
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def rows(weir, document):
    found = re.findall(r"^  (\S.{11})(.*(?:\n {14}.*)*)", summary(weir, document), re.MULTILINE)
    return {label.strip(): " ".join(text.split()) for label, text in found}


def width(line):
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in line
               if unicodedata.category(character) not in ("Mn", "Me", "Cn"))


def assert_fits(text):
    lines = text.splitlines()
    assert len(lines) < 24 and max(map(width, lines)) <= 80, text


def test_a_build(weir):
    document = report(
        read("/usr/include/stdio.h"), read(f"{APP}/Makefile"), missed(f"{APP}/stdio.h"),
        wrote(f"{APP}/obj", type="directory", operation="mkdir"),
        *(read(f"{APP}/src/{number}.c") for number in range(30)),
        *(wrote(f"{APP}/obj/{number}.o") for number in range(30)),
        wrote("/tmp/cc.s", exists_after=False), read("/tmp/cc.s"), wrote(f"{APP}/app"),
        wrote("/dev/null", exists=True, type="special"), read("/home/me/lib/z.h"),
        processes=[process(wall_ms=41), process(2, 1, "/cc", wall_ms=20),
                   process(3, 1, "/cc", start_ms=20, wall_ms=18)],
        connections=[connection("connect", "127.0.0.1:80"),
                     connection("connect", "/run/nscd/socket", "unix"),
                     {**connection("connect", "/var/run/nscd/socket", "unix"), "allowed": False}])
    assert summary(weir, document) == """\
weir: make exited with 0 after 41ms
  Wrote       obj/*.o (30), app
  Read        src/*.c (30), Makefile, ../lib/z.h
  Network     connect 127.0.0.1:80
  Slowest     cc 38ms (2 runs), make 3.0ms
  Counted     3 processes, 2 system paths, 1 temporary file, 1 absent path
"""


@pytest.mark.parametrize("record, label, text", [
    (wrote("/etc/hosts"), "Wrote", "/etc/hosts"),
    (removed(f"{APP}/a"), "Removed", "a"),
    (wrote(f"{APP}/a", exists=True, changed=False), "Unchanged", "a"),
    (read("/etc/shadow", allowed=False), "Denied", "/etc/shadow"),
    (access("enumerate", APP, type="directory"), "Listed", "./"),
    (read("/home/me/application"), "Read", "../application"),
    (read("/usrs/a"), "Read", "/usrs/a"),
])
def test_roles(weir, record, label, text):
    assert rows(weir, report(record)) == {label: text, "Counted": "1 process"}


@pytest.mark.parametrize("cwd, shown", [("/opt/app", "src/a.c"), ("/opt/app/build", "../src/a.c")])
def test_a_project_in_a_system_folder_is_not_noise(weir, cwd, shown):
    document = report(read("/opt/app/src/a.c"), read("/opt/tool/lib.so"), cwd=cwd)
    assert rows(weir, document)["Read"] == shown


@pytest.mark.parametrize("path", ["/proc/7/oom_score_adj", "/dev/pts/3"])
def test_what_went_by_itself_is_not_removed(weir, path):
    document = report(wrote(path, exists=True, exists_after=False))
    assert rows(weir, document) == {"Counted": "1 process, 1 system path"}


def test_a_failure_names_what_was_found_nowhere(weir):
    document = report(missed(f"{APP}/gone.h"), missed(f"{APP}/stdio.h"), read("/usr/stdio.h"),
                      missed(f"{APP}/optional", process=2), exit={"code": 1},
                      processes=[process(exit={"code": 1}), process(2, 1)])
    assert rows(weir, document)["Not found"] == "gone.h"


def test_a_listen_speaks_for_its_bind(weir):
    connections = [connection("bind", "127.0.0.1:0"), connection("listen", "127.0.0.1:4000"),
                   connection("bind", "127.0.0.1:53")]
    assert rows(weir, report(connections=connections))["Network"] == (
        "listen 127.0.0.1:4000, bind 127.0.0.1:53")


@pytest.mark.parametrize("ending, words", [
    ({"signal": 11}, "was killed by SIGSEGV"), ({"signal": 9, "limit": "time"}, "timed out"),
    ({"cancelled": True}, "was cancelled"), (None, "was not seen to end")])
def test_endings(weir, ending, words):
    assert summary(weir, report(exit=ending)).startswith(f"weir: make {words} after 41ms\n")


def test_the_fullest_summary_fits_and_stays_text(weir):
    names = [b"/%d%s/%s" % (number, name * 9, name)
             for number, name in enumerate(AWKWARD_NAMES * 30)]
    records = [make(b"/%d" % number + name) for name in names for number, make in enumerate([
        read, wrote, missed, lambda path: read(path, allowed=False),
        lambda path: access("enumerate", path),
        lambda path: wrote(path, exists=True, changed=False),
        removed])]
    text = summary(weir, report(
        *records, command=names, exit={"code": 1},
        incomplete=[f"{n} words " * 50 for n in range(9)],
        processes=[process(id, 1 if id > 1 else None, name, exit={"code": 1},
                           survivor=["killed", "spared"][id % 2])
                   for id, name in enumerate(names, 1)],
        connections=[connection("connect", name, "unix") for name in names]))
    assert_fits(text)
    assert stays_text(text) and text.endswith(" more\n")


@quick(40)
@given(document=reports())
def test_any_summary_fits(weir, document):
    assert_fits(summary(weir, document))


@pytest.mark.parametrize("environment, coloured", [
    ({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(weir, environment, coloured):
    master, slave = pty.openpty()
    show(weir, typical(), stdout=slave, env={"TERM": "xterm", **environment})
    os.write(slave, b"END")
    text = ""
    while not text.endswith("END"):
        text += os.read(master, 4096).decode()
    os.close(slave)
    os.close(master)
    assert ("\x1b[" in text) == coloured
    assert re.sub("\x1b.*?m|\r", "", text) == summary(weir, typical()) + "END"
