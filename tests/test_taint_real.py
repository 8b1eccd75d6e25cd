"""Real programs give their bare output, and the origins that their definitions demand."""
import json
import socket
from random import Random

import pytest

from harness import PATIENCE, SANITIZED, python_command, read_line, require
from taint import copy_of, flows, span, start_taint, taint_to_file, written

FOLLOW = "--file", "in"
SCRIPT = """
import json, zlib
records = [json.loads(line) for line in open("in")]
print(sorted(record["name"] for record in records), sum(record["size"] / 3 for record in records))
print(zlib.crc32(open("in", "rb").read()))
"""
COMMANDS = {
    "gzip": ["gzip", "-nc", "in"],
    "xz": ["xz", "-1", "-c", "in"],
    "sort": ["sort", "in"],
    "jq": ["jq", "-c", "select(.size > 300) | [.name, .size / 7]", "in"],
    "sqlite3": ["sqlite3", ":memory:", "create table t(line)", ".import in t",
                "select line ->> 'name', avg(line ->> 'size') from t group by 1 order by 2, 1"],
    "python3": python_command(SCRIPT),
    "openssl": ["openssl", "enc", "-aes-128-cbc", "-K", "0f" * 16, "-iv", "00" * 16, "-in", "in"],
}


@pytest.fixture
def source(workspace):
    random = Random(1)
    records = ({"name": "".join(random.choices("abcdef", k=random.randint(1, 40))),
                "size": random.randrange(1000)} for _ in range(150))
    (workspace / "in").write_text("".join(json.dumps(record) + "\n" for record in records))
    return workspace / "in"


@pytest.mark.parametrize("name", COMMANDS)
def test_output_is_unchanged(weir, workspace, source, name):
    if SANITIZED and name not in ("gzip", "jq"):
        pytest.skip("two programs are enough for the host")
    command = COMMANDS[name]
    require(command[0])
    with open(workspace / "bare", "wb") as bare:
        assert weir.bare(*command, stdout=bare).status == 0
    # All that gzip writes comes out of tables.
    options = [*FOLLOW, *["--pointers"] * (name == "gzip")]
    report = taint_to_file(weir, *command, options=options).report
    assert (workspace / "out").read_bytes() == (workspace / "bare").read_bytes()
    assert report["incomplete"] == []
    assert flows(report, "write", "out")


@pytest.mark.parametrize("options", [[], ["--pointers"]], ids=["plain", "pointers"])
def test_base64_goes_through_a_table(weir, source, options):
    size = source.stat().st_size
    report = taint_to_file(weir, "base64", "-w0", "in", options=[*FOLLOW, *options]).report
    # Digit n holds bits 6n to 6n + 5.
    digits = {digit: span(source, 6 * digit // 8, min((6 * digit + 5) // 8 + 1, size))
              for digit in range((8 * size + 5) // 6)}
    assert written(report, "out") == (digits if options else {})


def test_tac_reverses_the_lines(weir, source):
    report = taint_to_file(weir, "tac", "in", options=FOLLOW).report
    expected, end = {}, source.stat().st_size
    for line in reversed(source.read_bytes().splitlines(keepends=True)):
        expected |= copy_of(source, end - len(line), end, at=len(expected))
        end -= len(line)
    assert written(report, "out") == expected


def test_sort_moves_whole_lines(weir, source):
    report = taint_to_file(weir, "sort", "in", options=FOLLOW, env={"LC_ALL": "C"}).report
    text, expected, at = source.read_bytes(), {}, 0
    for line in sorted(text.splitlines()):
        start = text.index(line)
        # sort writes newlines of its own.
        expected |= copy_of(source, start, start + len(line), at=at)
        at += len(line) + 1
    assert written(report, "out") == expected


def test_dd_swaps_neighbours(weir, source):
    source.write_bytes(Random(1).randbytes(3000))
    report = taint_to_file(weir, "dd", "if=in", "conv=swab", options=FOLLOW).report
    assert written(report, "out") == {at: span(source, at ^ 1) for at in range(3000)}


def test_a_cipher_block_comes_from_the_blocks_so_far(weir, source):
    require("openssl")
    source.write_bytes(Random(1).randbytes(160))
    report = taint_to_file(weir, *COMMANDS["openssl"], "-nopad", options=FOLLOW).report
    assert written(report, "out") == {at: span(source, 0, (at | 15) + 1) for at in range(160)}


def test_a_checksum_comes_from_the_whole_of_a_large_file(weir, source):
    size = 4 << 20
    source.write_bytes(Random(1).randbytes(size))
    require("openssl")
    report = taint_to_file(weir, "openssl", "md5", "-binary", "in", options=FOLLOW).report
    assert [(flow["start"], flow["end"], flow["origins"]) for flow in flows(report, "write")] == [
        (0, 16, [{"source": str(source), "start": 0, "end": size}])]


def test_a_threaded_server_keeps_its_clients_apart(weir, programs):
    server = start_taint(weir, programs("echo_server"), 4, options=["--network"])
    address = "127.0.0.1", int(read_line(server))
    clients = {socket.create_connection(address, PATIENCE): Random(number).randbytes(100 + number)
               for number in range(4)}
    for half in slice(50), slice(50, None):
        for client, message in clients.items():
            client.sendall(message[half])
    lengths = {}
    for client, message in clients.items():
        with client:
            lengths["{}:{}".format(*client.getsockname())] = len(message)
            client.shutdown(socket.SHUT_WR)
            assert client.recv(len(message), socket.MSG_WAITALL) == message[::-1]
    result = weir.finish(server)
    assert result.status == 0
    for peer, length in lengths.items():
        assert written(result.report, peer, "send") == {
            at: span(peer, length - 1 - at) for at in range(length)}
