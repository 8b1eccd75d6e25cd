"""Refusals in each form of the report."""
import json

import pytest

from test_report_samples import (AWKWARD_NAMES, VALIDATOR, connection, convert, process, read,
                                 refusal, report, show, stays_text, wrote)

APP = "/home/me/app"
PROCESSES = [process(), process(2, 1, "/usr/bin/cat")]


def unreadable(path, **fields):
    return refusal("read", path, remedy=f"--read {path}", **fields)


def told(weir, refusals, **fields):
    text = convert(weir, report(refusals=refusals, processes=PROCESSES, **fields), "r.txt").decode()
    return [line.partition("efused: ")[2] for line in text.splitlines() if "efused: " in line]


@pytest.mark.parametrize("audited, heading", [(False, "Refused"), (True, "Would be refused")])
def test_the_summary_opens_with_each_refusal_once(weir, audited, heading):
    document = report(
        read(f"{APP}/a.c"), audited=audited, processes=PROCESSES,
        connections=[connection("connect", "127.0.0.1:80", allowed=False)],
        refusals=[refusal("read", f"{APP}/.env", "--deny .env", remedy="--read .env", process=id)
                  for id in (1, 2)] + [
            refusal("connect", "127.0.0.1:80", remedy="--connect 127.0.0.1:80"),
            refusal("call", "mount", "weir refuses it")])
    assert show(weir, document).stdout.partition("  Slowest")[0] == f"""\
weir: make exited with 0 after 41ms
  {heading}
    make, cat: read .env
      --deny .env; allow with --read .env
    make: connect 127.0.0.1:80
      no rule allows it; allow with --connect 127.0.0.1:80
    make: call mount
      weir refuses it; no flag allows it
  Read        a.c
"""


def test_a_few_dozen_are_all_shown_beside_a_flood(weir):
    flood = [unreadable(f"/srv/big/data/{number % 100}/{number}") for number in range(3000)]
    others = [unreadable(f"/srv/big/key{number}") for number in range(40)]
    assert told(weir, flood + others) == [
        "make: read 3000 paths in /srv/big/data/, such as /srv/big/data/0/0 "
        "(no rule allows it; allow with --read /srv/big/data)",
        *(f"make: read /srv/big/key{number} (no rule allows it; allow with --read "
          f"/srv/big/key{number})" for number in range(40))]


def test_a_flood_under_a_deny_names_the_rule(weir):
    flood = [unreadable(f"{APP}/a b/{number}", rule="--deny 'a b'") for number in range(100)]
    assert told(weir, flood) == [
        "make: read 100 paths in a b/, such as a b/0 "
        f"(--deny 'a b'; allow with --read '{APP}/a b' in place of that rule)"]


def test_a_flood_never_suggests_opening_home(weir):
    (line,) = told(weir, [unreadable(f"/home/me/{number}") for number in range(100)])
    assert line.endswith("allow that one with --read /home/me/0)")


def test_a_flood_of_addresses_or_of_rules_is_bounded(weir):
    ports = [refusal("connect", f"127.0.0.1:{port}") for port in range(1, 500)]
    assert told(weir, ports) == [
        "make: connect 499 addresses, such as 127.0.0.1:1 (no rule allows it; no flag allows it)"]
    lines = told(weir, [unreadable(f"/{number}", rule=f"--deny /{number}")
                        for number in range(200)])
    assert len(lines) == 151 and lines[-1].startswith("and 50 more")


@pytest.mark.parametrize("limit", ["memory", "processes"])
def test_json_keeps_refusals_and_limits(weir, limit):
    document = report(audited=True, exit={"signal": 9, "limit": limit},
                      refusals=[refusal("read", b"/" + name, count=3) for name in AWKWARD_NAMES] +
                      [unreadable("/a")])
    assert VALIDATOR.is_valid(document)
    assert json.loads(convert(weir, document, "r.json")) == document
    assert f"went over its limit of {limit}" in show(weir, document).stdout


def test_a_report_without_the_newer_fields_is_read(weir):
    document = report()
    del document["refusals"], document["audited"], document["questions"]
    assert json.loads(convert(weir, document, "r.json")) == report()


def test_refusals_stay_text(weir):
    refusals = [refusal("re\x1bad", b"/" + name, "\x1b[2J", remedy="\n") for name in AWKWARD_NAMES]
    text = show(weir, report(refusals=refusals)).stdout
    assert stays_text(text) and text.count("\n") == 3 + 2 * len(refusals)


@pytest.mark.parametrize("audited, rule", [(False, "out: \\\n  a.c\n"),
                                           (True, "made: \\\n  .env\n")])
def test_only_what_went_ahead_is_in_the_depfile(weir, audited, rule):
    document = report(read(f"{APP}/.env", allowed=False), wrote(f"{APP}/made", allowed=False),
                      read(f"{APP}/a.c"), wrote(f"{APP}/a.c", exists=True, allowed=False),
                      audited=audited)
    depfile = convert(weir, document, "x.d", "--target", rule.partition(":")[0])
    assert depfile.decode().startswith(rule + "\n")


def test_a_file_that_was_refused_does_not_belong_to_the_command(weir, workspace):
    (workspace / "r.txt").write_text("old")
    assert convert(weir, report(read(workspace / "r.txt", allowed=False)), "r.txt") != b"old"


@pytest.mark.parametrize("command", ["watch", "run"])
def test_a_report_to_the_commands_stdout_is_refused_before_the_start(weir, workspace, command):
    (workspace / "out.json").symlink_to("/dev/stdout")
    result = weir.run(command, "-o", "out.json", "echo", "ran")
    assert (result.status, result.stdout) == (125, "")
    assert "descriptor" in result.complaint()
