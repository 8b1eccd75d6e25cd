"""Taint from process to process. The oracle is the bytes themselves: each names its origin."""
import gzip
import os
import random

import pytest

from harness import SANITIZED, require_x86_engine
from taint import copy_of, flows, origins, span, taint, taint_to_file, written

LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEF"
KEY = "--file", "key"
slow = pytest.mark.skipif(SANITIZED, reason="the engine is never sanitized")


@pytest.fixture
def key(workspace):
    (workspace / "key").write_text(LETTERS)
    return workspace / "key"


def shell(weir, script, options=KEY):
    report = taint(weir, "sh", "-ec", script, options=options).report
    assert report["incomplete"] == []
    return report


def assert_letters_name_their_origins(report, key, name="out"):
    text = (key.parent / name).read_text()
    assert written(report, name) == {at: span(key, LETTERS.index(letter))
                                     for at, letter in enumerate(text) if letter in LETTERS}
    return text


def hops(report):
    def name(id):
        return os.path.basename(report.process(id=id)["argv"][0])
    return [(name(hop["from"]), hop["via"], name(hop["to"]), hop.get("bytes"))
            for hop in report["hops"]]


@pytest.mark.each_user
def test_through_a_file_and_a_pipe(weir, key, scratch):
    report = shell(weir, "tail -c 10 key > mid; head -c 6 mid | dd conv=swab > out")
    assert assert_letters_name_their_origins(report, key) == "xwzyBA"
    assert sorted(hops(report)) == [("head", "pipe", "dd", 6), ("tail", "file", "head", 6)]
    assert [source["name"] for source in report["sources"]] == [str(key)]

    saved, again, text = next(scratch.glob("taint-*.json")), scratch / "2.json", scratch / "2.txt"
    lines = [" ".join(line.split()) for line in weir.run("report", saved).stdout.splitlines()]
    assert lines[2] == "Chain tail -> mid -> head -> pipe -> dd"
    assert lines[3].startswith("Output") and " of out" in lines[3]
    assert weir.run("report", saved, "-o", again, "-o", text).stderr == ""
    assert again.read_text() == saved.read_text()
    assert f"Hop: tail (process 2) -> head (process 3); via file {key.parent}/mid; 6 bytes" in (
        text.read_text())


@slow
def test_through_gzip_and_back(weir, workspace):
    """What gzip cannot shrink, it stores as it is."""
    data = random.Random(1).randbytes(600)
    (workspace / "key").write_bytes(data)
    report = shell(weir, "tail -c 500 key | gzip -n > mid.gz; gzip -d < mid.gz | head -c 400 > out")
    assert data[100:] in (workspace / "mid.gz").read_bytes()
    assert gzip.decompress((workspace / "mid.gz").read_bytes()) == data[100:]
    found = written(report, "out")
    assert all(span(workspace / "key", 100 + at) <= found[at] for at in range(400))
    assert origins(*flows(report, "write", "out")) <= span(workspace / "key", 100, 600)


@slow
def test_arguments_and_environment(weir, key, workspace):
    script = workspace / "script"
    script.write_text('#!/bin/sh -e\nprintf %s "$2" "$PART" >> out\n')
    script.chmod(0o755)
    report = shell(weir, 'read -r all < key || true; /bin/echo -n "1${all#????}2" > out; '
                   'PART="3${all%????????}" ./script 4 "5${all#????????????}"')
    assert assert_letters_name_their_origins(report, key) == (
        f"1{LETTERS[4:]}25{LETTERS[12:]}3{LETTERS[:-8]}")
    assert hops(report) == [("sh", "argument", "echo", 28), ("sh", "argument", "sh", 20),
                            ("sh", "environment", "sh", 24)]


@slow
def test_a_failed_exec_leaves_nothing_to_the_next(weir, key):
    report = taint(weir, "bash", "-c", "shopt -s execfail; read -r all < key; exec ./absent $all; "
                   "exec /bin/echo 0123456789 > out", options=KEY).report
    assert (written(report, "out"), report["hops"]) == ({}, [])


@slow
def test_a_subshell_has_it_by_fork(weir, key):
    report = shell(weir, "read -r all < key || true; ( (echo $all > out); exec cat out); true")
    assert report["hops"] == [
        {"from": 1, "to": 3, "via": "fork"},
        {"from": 3, "to": 2, "via": "file", "name": f"{key.parent}/out", "bytes": 32}]


@slow
def test_a_source_that_the_run_overwrites_keeps_the_first_origins(weir, key):
    report = shell(weir, "dd if=key of=key bs=8 skip=2 seek=1 count=1 conv=notrunc; cat key > out")
    assert assert_letters_name_their_origins(report, key) == "abcdefghqrstuvwxqrstuvwxyzABCDEF"


@slow
def test_without_origins(weir, key):
    report = shell(weir, "echo 12 > mid; head -c 4 key >> mid; cat mid > out",
                   options=[*KEY, "--no-origins"])
    assert written(report, "out") == dict.fromkeys(copy_of(key, 0, 4, at=3), set())


SEEDS = os.environ.get("WEIR_SEEDS", "1").split()


@slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("route, bits", [
    *((route, 64) for route in "pipe fifo stream datagrams packets killed files log".split()),
    ("files", 32), ("datagrams", 32)])
def test_each_byte_that_arrives_names_its_origin(weir, programs, workspace, route, bits, seed):
    if bits == 32:
        require_x86_engine()
    data = bytes(random.Random(1).choices(range(1, 256), k=4096))
    (workspace / "key").write_bytes(data)
    report = taint_to_file(weir, programs("handing_on", f"-m{bits}"), route, seed,
                           options=KEY).report
    assert report["incomplete"] == []

    output = (workspace / "out").read_bytes()
    rebuilt = bytearray(len(output))
    for flow in flows(report, "write", "out"):
        (origin,) = flow["origins"]
        behind = data[origin["start"]:origin["end"]]
        assert flow.get("copy") or len(behind) == 1
        rebuilt[flow["start"]:flow["end"]] = behind * ((flow["end"] - flow["start"]) // len(behind))
    assert next((at for at, byte in enumerate(output) if rebuilt[at] != byte), None) is None
    assert len(output) - output.count(0) > 1000
