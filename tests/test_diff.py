"""weir diff, on real runs and on made-up reports."""
import json
import random
import shutil
import socket
import string

import pytest

from harness import PYTHON, require
from test_report_findings import finding, hunted, place
from test_report_samples import (AWKWARD_NAMES, access, connection, missed, process, read, removed,
                                 report, stays_text, wrote)

APP = "/home/me/app/"
JOB = f"""
    cc -c ../src/a.c -o a.o
    sed -i s/a/a/ ../src/a.c
    folder=$(mktemp -d); cp a.o "$folder/a.$$"; rm -r "$folder"
    : > "$(mktemp)"; : > log.$$; : > "$(date +%Y-%m-%dT%H:%M:%S.%N).txt"
    cat /proc/self/stat /proc/$$/stat > /dev/null
    git rev-parse 2> /dev/null || realpath .
    {PYTHON} -S -c 'import socket
server = socket.create_server(("127.0.0.1", 0)); socket.create_connection(server.getsockname())
local = socket.socket(socket.AF_UNIX); local.bind(""); local.listen()'
"""


def lines_of(result):
    assert result.status == (1 if result.stdout else 0), result
    return [" ".join(line.split()) for line in result.stdout.splitlines() if line[:1] in ("+", "-")]


def diff(weir, old, new, *options):
    for name, document in ("old.json", old), ("new.json", new):
        (weir.workspace / name).write_text(json.dumps(document))
    return lines_of(weir.run("diff", *options, "old.json", "new.json"))


@pytest.mark.parametrize("command", [["watch"], ["run", "--allow-all"]], ids=["watch", "run"])
def test_two_runs_of_one_job_are_equal_though_the_checkout_has_moved(weir, command):
    require("cc", "git")
    for name, checkout in ("old", "first/app"), ("new", "some/where/else"):
        top = weir.workspace / checkout
        for folder in "src", name:
            (top / folder).mkdir(parents=True)
        (top / "src/a.c").write_text("int a;\n")
        result = weir.run(*command, "-o", weir.workspace / f"{name}.json", "sh", "-ec", JOB,
                          cwd=top / name)
        assert result.status == 0, result
    result = weir.run("diff", "old.json", "new.json")
    assert (result.stdout, result.stderr, result.status) == ("", "weir: no difference\n", 0)


@pytest.mark.each_user
def test_what_a_new_version_touches(weir):
    (weir.workspace / "notes").write_text("")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        weir.run("watch", "-o", "old.json", "bash", "-c", ": < notes; : > made; : > gone")
        weir.run("watch", "-o", "new.json", "bash", "-c", f"""
            : < notes; : > made; : >> notes; : < ~/.token; : > /dev/tcp/127.0.0.1/{port}
            env true; exit 2""")
    result = weir.run("diff", "old.json", "new.json")
    lines = lines_of(result)
    assert lines[:3] == [*(f"+ run {shutil.which(name)} (by bash)" for name in ("env", "true")),
                         f"+ connect 127.0.0.1:{port} (by bash)"]
    assert [line for line in lines[3:] if " /" not in line] == [
        "+ write notes (by bash)", "+ probe ../.token (by bash, absent)", "- write gone (by bash)"]
    assert "the old run exited with 0, and the new one exited with 2" in result.stderr


@pytest.mark.parametrize("old, new, are_equal", [
    ("tmp.0sKq81LmZa", "tmp.abcdefghij", True),
    ("out.101", "out.7", True),
    ("log-2026-01-09_23:59:58.txt", "log-2026-01-10_00:00:03.txt", True),
    ("go-build81234567", "go-build912345678", True),
    ("3f2504e0-4f89-11d3-9a0c-0305e82c3301", "b1946ac9-1234-4c6e-aaaa-d2611b7b1a10", True),
    ("out.101", "out.102", False),
    ("output1.txt", "output2.txt", False),
    ("sha256.o", "base64.o", False),
    ("readFile.js", "sendData.js", False),
    ("libz.so.1.2.11", "libz.so.1.3.1", False),
    ("tmp.0sKq81LmZa", "key.x9Tq2LpQw4", False),
])
def test_names_that_stay(weir, old, new, are_equal):
    documents = [report(wrote(APP + name), wrote(f"{APP}{name}/in"), processes=[process(pid=pid)])
                 for name, pid in ((old, 101), (new, 7))]
    assert len(diff(weir, *documents)) == (0 if are_equal else 4)


def test_a_name_that_was_there_before_is_not_made_up(weir):
    assert len(diff(weir, report(read(APP + "0sKq81LmZa")), report(read(APP + "x9Tq2LpQw4")))) == 2


def passing(path):
    return wrote(path, exists_after=False), removed(path)


def test_random_temporary_names_hide_nothing_else(weir):
    chance = random.Random(1)

    def job(*more):
        accesses = []
        for folder in range(300):
            name = "".join(chance.choices(string.ascii_letters + string.digits, k=6))
            accesses += [*passing(f"{APP}{folder}/cc{name}.s"), wrote(f"{APP}{folder}/{name}.o"),
                         *passing(f"/tmp/{name}/{name}"), *passing(f"/tmp/{name}")]
        return report(*accesses, *more)

    assert diff(weir, job(), job(*passing("/tmp/loot.tar"), *passing("/home/me/.x7Gq9Zp"),
                                 wrote(APP + "5/Zq81Lm.so"))) == [
        "+ write ../.x7Gq9Zp (by make, temporary)", "+ write /tmp/loot.tar (by make, temporary)",
        "+ write 5/Zq81Lm.so (by make)"]


def test_what_counts_about_a_path(weir):
    old = report(access("probe", APP + "a"), read(APP + "b"), missed(APP + "c"), read(APP + "d"))
    new = report(read(APP + "a"), read(APP + "b", count=9), access("probe", APP + "b"),
                 read(APP + "c"), read(APP + "d", allowed=False), access("probe", APP + "e"))
    assert diff(weir, old, new) == ["+ read a (by make)", "+ read d (by make, refused)",
                                    "+ probe e (by make)", "- read d (by make)"]


def test_a_move_leaves_shared_folders_where_they_are(weir):
    def job(cwd, *more):
        return report(read(f"{cwd}/a.c"), read("/home/me/.gitconfig"), *more, cwd=cwd)

    assert diff(weir, job("/home/me/app"), job("/srv/app")) == []
    assert diff(weir, job("/home/me/app"), job("/srv/app", read(APP + "a.c"))) == [
        f"+ read {APP}a.c (by make)"]


def test_addresses(weir):
    def job(*addresses):
        return report(connections=[connection("bind", "127.0.0.1:0"), *(
            connection("connect", address) for address in addresses)])

    assert diff(weir, job("127.0.0.1:40001", "192.0.2.1:40001", "127.0.0.1:5432"),
                job("127.0.0.1:40002", "192.0.2.1:40002")) == [
        "+ connect 192.0.2.1:40002 (by make)", "- connect 127.0.0.1:5432 (by make)",
        "- connect 192.0.2.1:40001 (by make)"]


def test_a_finding_survives_a_shift_of_its_line(weir):
    old = hunted(finding(place(10)), finding(place(20)), finding(place(5, function="mended")))
    new = hunted(finding(place(7)), finding(place(10)), finding(place(23, "/build/parse.c")),
                 finding(place(10), rule="double-free"))
    assert diff(weir, old, new) == [
        "+ use-after-free /build/parse.c:23 in parse", "+ double-free parse.c:10 in parse",
        "- use-after-free parse.c:5 in mended"]


def test_options(weir):
    old = report(read(APP + "z-1.2/z.c"), read(APP + "old"))
    new = report(read(APP + "z-1.3/z.c"), read(APP + "cache/a"), read("/usr/b.pyc"))
    assert len(diff(weir, old, new)) == 5
    narrowed = "--moved=z-1.2/=z-1.3", "--ignore=./cache/", "--ignore=*.pyc"
    assert diff(weir, old, new, *narrowed) == ["- read old (by make)"]
    assert diff(weir, old, new, *narrowed, "--only-new") == []


def test_names_stay_text_and_depth_is_no_trouble(weir):
    new = report(*(read(b"/srv/" + name) for name in AWKWARD_NAMES), read("/a" * 200_000))
    lines = diff(weir, report(), new)
    assert len(lines) == len(AWKWARD_NAMES) + 1 and stays_text("\n".join(lines))


@pytest.mark.parametrize("arguments, words", [
    (["old.json"], "two JSON reports"), (["old.json", "absent.json"], "absent.json: "),
    (["old.json", "cut.json"], "cut.json: line 1"), (["--moved=a", "x", "y"], "OLD=NEW"),
    (["--ignore=", "x", "y"], "not empty"),
])
def test_misuse(weir, arguments, words):
    (weir.workspace / "old.json").write_text(json.dumps(report()))
    (weir.workspace / "cut.json").write_text("{")
    result = weir.run("diff", *arguments)
    assert result.status == 125 and words in result.complaint()
