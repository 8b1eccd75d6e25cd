"""Questions through a scripted pinentry, with nobody to ask, and in the report."""
import json
import os
import re
import signal

import pytest

from asking import KEY, Scripted, answers, digest, private_fixture  # noqa: F401
from harness import Report, only, wait_until

pytestmark = pytest.mark.usefixtures("private")
THRICE = "--ask", "private", "sh", "-c", "cat private/one; cat private/one; cat private/two; true"


@pytest.mark.each_user
@pytest.mark.parametrize("replies, printed, recorded", [
    ("ok cancel ok", "ONE TWO", "allow-once deny-once allow-once"),
    ("other ok ok cancel", "ONE ONE", "allow-for-run deny-once"),
    ("other ok other", "ONE ONE TWO", "allow-for-run"),
    ("other cancel other", "", "deny-for-run"),
    ("other ok cancel cancel cancel", "", "deny-once deny-once deny-once"),
])
def test_buttons(weir, replies, printed, recorded):
    result = Scripted(weir, *replies.split()).run(*THRICE)
    assert result.stdout.split() == printed.split()
    assert [answer for _, _, answer in answers(result.report)] == recorded.split()


@pytest.mark.parametrize("fault, told", [
    ("missing", "cannot start the pinentry"),
    ("crash", "ended without an answer"),
    ("nonsense", "does not follow the Assuan protocol"),
    ("await never", "gave no answer"),
])
def test_broken_pinentry_denies_in_one_line(weir, fault, told):
    pinentry = Scripted(weir, fault)
    if fault == "missing":
        pinentry.path.unlink()
    result = pinentry.run(*THRICE, env={"WEIR_PINENTRY_TIMEOUT": "0.5"} if "await" in fault else {})
    assert result.stdout == ""
    assert told in only(re.findall("weir: nobody to ask.*", result.stderr))
    assert answers(result.report) == [("read", "one", "nobody"), ("read", "two", "nobody")]


@pytest.mark.each_user
def test_no_terminal_denies_in_one_line(weir):
    result = weir.run("run", *THRICE)
    assert result.stdout == ""
    assert "there is no terminal" in only(re.findall("weir: nobody to ask.*", result.stderr))
    assert re.search(r"Asked +read private/one \(nobody\), read private/two", result.stderr)


def test_others_go_on_during_a_graphical_question(weir):
    pinentry = Scripted(weir, f"await {weir.workspace}/done")
    process = pinentry.start("--write", ".", "--ask", "private", "sh", "-c",
                             "cat private/one & read go; : > done; wait")
    wait_until(lambda: pinentry.heard("CONFIRM"), "the question")
    assert weir.finish(process, "go\n").stdout == "ONE\n"


def test_death_closes_the_dialogue(weir):
    pinentry = Scripted(weir, "await never")
    process = pinentry.start("--ask", "private", "cat", "private/one")
    wait_until(lambda: pinentry.heard("CONFIRM"), "the question")
    os.kill(int(re.search(r"pid (\d+)", only(pinentry.heard("SETDESC")))[1]), signal.SIGKILL)
    result = weir.finish(process)
    assert answers(result.report) == [("read", "one", "withdrawn")]
    assert "nobody to ask" not in result.stderr


@pytest.mark.parametrize("filler", ["%", "é", "\n"])
def test_long_name_fits_and_keeps_both_ends(weir, private, filler):
    path = private.joinpath(*[filler * 100] * 15, "%0aend")
    path.parent.mkdir(parents=True)
    path.write_text("#!/bin/sh\n")
    path.chmod(0o755)
    pinentry = Scripted(weir, "other", "cancel", "ok")
    result = pinentry.run("--ask", "private", "env", path, filler * 5000)
    assert answers(result.report) == [("execute", "%0aend", "deny-for-run")]
    lines = pinentry.heard("SETDESC")[0].split("\n")
    assert len(lines) == 4 and lines[0].endswith("wants to execute")
    assert re.fullmatch(rf"    {private}/.*  \[\d+ bytes not shown\]  .*/%0aend", lines[1])


def test_a_change_of_attributes_says_which(weir, private):
    pinentry = Scripted(weir, "ok")
    assert pinentry.run("--ask", "private", "chmod", "600", "private/one").status == 0
    assert only(pinentry.heard("SETDESC")).endswith(f"{private}/one\nby changing\n    its mode")


@pytest.mark.parametrize("command, wishes", [
    ("mv private/one private/new", ["rename @/one to @/new",
                                    "create or replace @/new by renaming @/one"]),
    ("ln private/one private/new", ["make a link to @/one with the name @/new",
                                    "make the link @/new to @/one"]),
    ("ln -s one private/new", ["make the link @/new to @/one"]),
])
def test_a_rename_or_a_link_says_which_way(weir, private, command, wishes):
    pinentry = Scripted(weir, "ok", "ok")
    result = pinentry.run("--ask", "private", *command.split())
    assert [" ".join(text.replace(str(private), "@").split(" wants to ")[1].split())
            for text in pinentry.heard("SETDESC")] == wishes
    assert result.status == 0 and result.report["questions"][-1]["is_new_name"]


@pytest.mark.parametrize("flag, told", [("--write", True), ("--read", False)])
def test_an_ask_that_an_allow_makes_idle_is_mentioned(weir, private, flag, told):
    result = Scripted(weir).run(flag, ".", "--ask", private, "cat", "one", cwd=private)
    assert result.stdout == "ONE\n"
    assert (f"--ask {private} asks nothing, since --write . allows" in result.stderr) == told


@pytest.mark.each_user
def test_the_answer_is_about_the_file_that_was_shown(weir, workspace):
    (workspace / "link").symlink_to("private/one")
    pinentry = Scripted(weir, f"await {workspace}/moved")
    process = pinentry.start("--write", ".", "--ask", "private", "sh", "-c",
                             "cat link & read go; ln -sfn private/two link; : > moved; wait")
    wait_until(lambda: pinentry.heard("CONFIRM"), "the question")
    assert weir.finish(process, "go\n").stdout == "ONE\n"


def test_a_lasting_answer_settles_the_identical_questions_that_wait(weir):
    pinentry = Scripted(weir, "other", "ok", "ok")
    result = pinentry.run("--ask", "private", "sh", "-c",
                          "for i in 1 2 3 4 5 6; do cat private/one & done; wait")
    assert result.stdout == "ONE\n" * 6
    assert answers(result.report) == [("read", "one", "allow-for-run")]


def test_password_is_asked_after_each_allow_only(weir):
    (weir.workspace / "p.json").write_text(json.dumps({"password": digest(b"sesame").hexdigest()}))
    pinentry = Scripted(weir, "ok", "wrong", "sesame", "ok", "cancel", "cancel")
    result = pinentry.run("--policy", "p.json", "--key-fd", "0", *THRICE, input=KEY + "\n")
    assert result.stdout == "ONE\n"
    assert (len(pinentry.heard("GETPIN")), len(pinentry.heard("SETERROR"))) == (3, 1)


def test_command_cannot_change_the_pinentry(weir):
    pinentry = Scripted(weir)
    before = pinentry.path.read_bytes()
    assert pinentry.run("--write", weir.scratch, "rm", "-f", pinentry.path).status == 1
    assert pinentry.path.read_bytes() == before


def test_questions_survive_conversion(weir, private):
    report = Scripted(weir, "other", "ok", "other").run(*THRICE).report
    assert report["questions"] == [{
        "id": 1, "process": report.processes("cat")[0]["id"], "action": "read",
        "target": f"{private}/one", "folder": str(private), "rights": ["read", "list"],
        "answer": "allow-for-run", "whole_folder": True}]
    result = weir.run("report", weir.scratch / "asked.json", "-o", "again.json", "-o", "again.txt")
    assert (result.status, result.stderr) == (0, "")
    assert Report(weir.workspace / "again.json") == report
    assert f"\nAsked: cat: read {private}/one -> allow-for-run in all of {private}\n" \
        in (weir.workspace / "again.txt").read_text()
