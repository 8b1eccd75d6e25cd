"""weir decode on traces that the tests build themselves, on a hardware trace, and on damage."""
import gzip
import hashlib
import json
import os
import random
import re
import struct
from pathlib import Path

import pytest

import griffin
from griffin import PGD, begin, buffer, log, tnt, with_ip, xpage
from harness import ROOT, SANITIZED, require
from recording_checker import check_griffin

BASE = 0x401000
CODE, PACKETS, BLOCKS = griffin.VECTOR_CODE, griffin.VECTOR_PACKETS, griffin.VECTOR_BLOCKS
VECTOR = log(griffin.image(BASE, 4096, b"/no/such, file"), xpage(BASE, CODE), buffer(PACKETS))
HARDWARE = Path(os.environ.get("WEIR_HARDWARE_TRACE", ROOT / "../shared/data/last.griffin.gz"))
ROUNDS = int(os.environ.get("WEIR_FUZZ_ROUNDS", "60"))


def looping(turns):
    """The same code, going round its loop that often."""
    return begin(BASE) + tnt("11" * (turns - 1) + "10") + with_ip("TIP", BASE + 0x18) + PGD


@pytest.fixture
def decode(weir, workspace):
    def run(content, *options, status=0):
        (workspace / "trace").write_bytes(content)
        result = weir.run("decode", *options, "trace")
        assert status in (None, result.status), result
        return result
    return run


@pytest.mark.parametrize("pack", [bytes, gzip.compress,
                                  lambda data: gzip.compress(data[:50]) + gzip.compress(data[50:])])
def test_vector(decode, pack):
    assert decode(pack(VECTOR), "--blocks").stdout.split() == BLOCKS
    assert decode(pack(VECTOR), "--count").stdout == "9\n"
    assert decode(pack(VECTOR)).stdout == "trace\n  thread 1: 9 blocks, 17 instructions\n"


def test_a_trace_may_come_through_a_pipe(weir, workspace):
    (workspace / "trace").write_bytes(gzip.compress(VECTOR))
    result = weir.bare("sh", "-c", 'cat trace | "$0" decode --blocks /dev/stdin', weir.path)
    assert result.stdout.split() == BLOCKS


@pytest.mark.skipif(SANITIZED, reason="it is long")
def test_hardware_trace(weir, workspace):
    if not HARDWARE.exists():
        pytest.skip("WEIR_HARDWARE_TRACE does not name ARCUS's last.griffin.gz")
    blocks = weir.run("decode", "--blocks", HARDWARE.resolve()).stdout
    assert blocks.count("\n") == 406_903
    assert hashlib.sha256(blocks.encode()).hexdigest().startswith("e6fd6b24173636b1")
    calls = weir.run("decode", "--calls", "--depth", "3", HARDWARE.resolve()).stdout
    assert "  __libc_start_main  [libc-2.24.so]\n" in calls


def test_threads(decode):
    trace = log(xpage(BASE, CODE), buffer(PACKETS, 7), buffer(looping(3), 4_000_000),
                buffer(PACKETS, 7))
    assert decode(trace, "--blocks", "--thread", "7").stdout.split() == BLOCKS * 2
    assert decode(trace, "--count", "--thread", "4000000").stdout == "10\n"
    assert decode(trace, "--count").stdout == "28\n"
    assert "no thread 8" in decode(trace, "--count", "--thread", "8", status=125).complaint()


def test_later_code_replaces_earlier(decode):
    def jumping(distance):
        return xpage(BASE, bytes([0xeb, distance]) + b"\x0f\x05" * 8) + buffer(begin(BASE) + PGD)

    assert decode(log(jumping(2), jumping(6)), "--blocks").stdout.split() == ["401004", "401008"]


def test_32_bit_code(decode):
    # As 64-bit code, this would be one instruction of ten bytes.
    code = bytes.fromhex("48b800000000eb00cd80")
    assert decode(log(xpage(BASE, code), buffer(begin(BASE, 32) + PGD)),
                  "--blocks").stdout == "401008\n"


def test_lost_packets_are_mentioned(decode):
    packets = begin(BASE) + tnt("11") + b"\x02\xf3" + with_ip("FUP", BASE + 0x1f) + PGD
    result = decode(log(xpage(BASE, CODE), buffer(packets)), "--blocks")
    assert result.stdout.split()[-1] == "401021" and "lost packets" in result.stderr


def test_perf_container(decode, workspace):
    text = gzip.compress(b"[pid: 4000000]\n55857a27b4e0\n[pid: 7]\nff\n[pid: 4000000]\n10\n")
    assert decode(text, "--blocks").stdout == "55857a27b4e0\nff\n10\n"
    assert decode(text, "--count", "--thread", "4000000").stdout == "2\n"
    (workspace / "old.json").write_text("earlier")
    assert "only addresses" in decode(text, "--perfetto", "old.json", status=125).complaint()
    assert (workspace / "old.json").read_text() == "earlier"


def test_directory_of_arcus(weir, workspace):
    (workspace / "trace.griffin.gz").write_bytes(gzip.compress(VECTOR))
    (workspace / "trace.perf.gz").write_bytes(gzip.compress(b"[pid: 1]\n10\n"))
    assert weir.run("decode", "--blocks", ".").stdout.split() == BLOCKS
    assert "weir did not record this" in weir.run("replay", ".").complaint()


def test_calls_coverage_and_timeline(decode, workspace):
    result = decode(VECTOR, "--calls", "--drcov", "out.drcov", "--perfetto", "out.json")
    assert result.stdout == "thread 1\n  such, file+0x0\n    such, file+0x17  x2\n"

    head, count, table = re.split(rb"BB Table: (\d+) bbs\n", (workspace / "out.drcov").read_bytes())
    assert head.decode().splitlines() == [
        "DRCOV VERSION: 2", "DRCOV FLAVOR: drcov", "Module Table: version 2, count 1",
        "Columns: id, base, end, entry, checksum, timestamp, path",
        r"0, 0x401000, 0x402000, 0x0, 0x0, 0x0, /no/such,\x20file"]
    blocks = list(struct.iter_unpack("<IHH", table))
    assert len(blocks) == int(count) and {module for _, _, module in blocks} == {0}
    assert [(start, start + size) for start, size, _ in blocks] == [
        (0, 10), (5, 10), (10, 14), (14, 23), (23, 24), (24, 31), (31, 33), (33, 42)]

    events = json.loads((workspace / "out.json").read_text())["traceEvents"]
    assert [(event["ph"], event["ts"]) for event in events] == [
        ("M", 0), ("B", 0), ("B", 2), ("E", 3), ("B", 6), ("E", 7), ("E", 17)]


def test_names_stay_text(decode, workspace):
    trace = log(griffin.image(BASE, 4096, b'/a\x1b[2J\n"\xff'), xpage(BASE, CODE), buffer(PACKETS))
    result = decode(trace, "--calls", "--perfetto", "out.json", "--drcov", "out.drcov")
    assert result.stdout.count("\n") == 3 and "\x1b" not in result.stdout
    assert json.loads((workspace / "out.json").read_text())
    assert (workspace / "out.drcov").read_bytes().split(b"\n")[5].startswith(b"BB Table")


def test_an_output_never_replaces_the_input(decode, workspace):
    (workspace / "link").symlink_to("trace")
    assert "overwrite" in decode(VECTOR, "--drcov", "link", status=125).complaint()
    assert (workspace / "trace").read_bytes() == VECTOR


def test_a_full_disk_is_an_error(weir, decode):
    assert "No space" in decode(VECTOR, "--perfetto", "/dev/full", status=125).complaint()
    with open("/dev/full", "w") as full:
        result = weir.run("decode", "--blocks", "trace", stdout=full)
    assert result.status == 125 and "No space" in result.complaint()


def huge(kind, *fields, size):
    return struct.pack("<II", kind, size) + struct.pack(griffin.FIELDS[kind], *fields)


@pytest.mark.parametrize("tail, skip, cause", [
    (struct.pack("<II", 7, 8), 0, "unknown kind 7"),
    (b"\x00\x00\x00", 3, "cut short"),
    (huge(griffin.BUFFER, 1, 1, 0, 2**64 - 1, size=39), 0, "disagrees"),
    (huge(griffin.BUFFER, 1, 1, 0, 2**31, size=2**31 + 40), 0, "limit of 64 MiB"),
    (huge(griffin.PROCESS, 1, 2**31, size=2**31 + 25), 0, "longer than"),
    (huge(griffin.XPAGE, 1, 0, 2**31, size=2**31 + 32), 32, "cut short"),
    (huge(griffin.XPAGE, 1, 2**64 - 4096, 8192, size=8224), 0, "whole pages"),
    (xpage(2**60, CODE), 32, "no process can have"),
    (buffer(b"\x00" * 40), 64, "does not start with a PSB"),
    (buffer(begin(0x999000) + PGD), None, "lead to 999000, where the trace has no code"),
    (buffer(begin(BASE + 0x18) + b"\x02\xff"), None, "do not decode"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_damage_is_placed(decode, tail, skip, cause):
    result = decode(VECTOR + tail, "--blocks", status=1)
    assert result.stdout.split() == BLOCKS
    offset = int(re.match(r"weir: trace: offset (\d+): ", result.complaint())[1])
    assert cause in result.stderr and len(VECTOR) <= offset <= len(VECTOR + tail)
    assert skip in (None, offset - len(VECTOR))


def test_an_endless_loop_ends(decode):
    trace = log(xpage(BASE, b"\xeb\xfe"), buffer(begin(BASE) + tnt("1")))
    assert "endless loop at 401000" in decode(trace, "--count", status=1).complaint()


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"), (b"\x7fELF", "neither"), (griffin.HEADER[:4] + b"\2\0\0\0", "version 2"),
    (b"[pid: 1]\n10\nxyz\n", "offset 12: a line"), (b"[pid: 1]\n10\n2", "cut short"),
    (b"[pid: 1]\n" + b"1" * 99, "offset 9: a line"), (b"[pid: -1]\n", "offset 0: a line"),
    (gzip.compress(VECTOR)[:-8] + bytes(8), "gzip data is damaged"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_other_damage(decode, content, cause):
    assert cause in decode(content, "--blocks", status=1).complaint()


def test_a_cut_trace_gives_its_beginning(decode):
    generator = random.Random(1)
    turns = [generator.randrange(1, 40) for _ in range(400)]
    whole = log(xpage(BASE, CODE), *(buffer(looping(count)) for count in turns[:3]),
                buffer(b"".join(map(looping, turns))))
    blocks = decode(whole, "--blocks").stdout
    for content in whole, gzip.compress(whole):
        for end in [*range(len(content) - 12, len(content)), len(content) * 3 // 4]:
            result = decode(content[:end], "--blocks", status=1)
            assert "cut short" in result.complaint()
            assert blocks.startswith(result.stdout) and len(result.stdout) > len(blocks) / 2


def mutated(generator, data, places):
    data = bytearray(data)
    for _ in range(generator.randint(1, 4)):
        at = generator.choice(places)
        word = generator.choice([0, 1, 4096, 2**31, 2**32 - 1, 2**47, 2**63, 2**64 - 4096])
        data[at:at + generator.choice([0, 1, 1, 1, 8])] = generator.choice([
            generator.randbytes(1), generator.randbytes(1), struct.pack("<Q", word), b""])
    return bytes(data)


def test_fuzzed_containers(decode, workspace):
    generator = random.Random(int(os.environ.get("WEIR_SEED", "1")))
    fork = griffin.item(griffin.FORK, 1, 1, 2, 2)
    trace = VECTOR + buffer(looping(9), 2) + fork + buffer(PACKETS)
    text = b"[pid: 1]\n401000\n7f126e672e10\n[pid: 22]\nabc\n"
    statuses = set()
    for _ in range(ROUNDS):
        seed = generator.choice([trace] * 4 + [gzip.compress(trace, mtime=0), text])
        places = [at for at in range(len(seed)) if any(seed[max(at - 8, 0):at + 1])]
        options = ["--calls", "--drcov", "a", "--perfetto", "b"] if seed != text else ["--blocks"]
        result = decode(mutated(generator, seed, places), *options, status=None)
        assert result.status == 0 or (result.status == 1 and ": offset " in result.stderr), result
        assert all(line.startswith("weir: ") for line in result.stderr.splitlines()), result
        statuses.add(result.status)
    assert statuses == {0, 1}


@pytest.mark.skipif(SANITIZED, reason="the sanitizers keep freed memory")
def test_memory_stays_flat(weir, workspace):
    def peak_kb(buffers):
        piece = xpage(BASE, CODE) + buffer(looping(300) * 20)
        (workspace / "trace").write_bytes(gzip.compress(log(piece * buffers), 1))
        watched = weir.watch(weir.path, "decode", "--calls", "--drcov", "a", "trace")
        return watched.report.process()["max_rss_kb"]

    assert peak_kb(200) < peak_kb(20) + 1024


def test_checker_agrees_on_the_vector(workspace):
    require("objdump")
    (workspace / "trace").write_bytes(VECTOR)
    assert check_griffin(workspace / "trace") == {1: [int(block, 16) for block in BLOCKS]}


CALL_OF_NEXT = bytes.fromhex("e802000000" "0f05" "e800000000" "58" "c3")
RECURSION = bytes.fromhex("7405" "e8f9ffffff" "0f05")


@pytest.mark.skipif(SANITIZED, reason="weir takes no part")
@pytest.mark.parametrize("items, fault", [
    ([xpage(BASE, CODE), buffer(griffin.PSB + with_ip("FUP", BASE) + b"\x02\x23" + tnt("1"))],
     "needs a position"),
    ([xpage(BASE, CODE), buffer(begin(BASE) + b"\x02\xa3\x07\0\0\0\0\0")], "long TNT"),
    ([xpage(BASE, CODE), buffer(PACKETS, 65535)], "too high"),
    ([xpage(BASE, RECURSION), buffer(begin(BASE) + tnt("0" * 510 + "1") + PGD)], "depth"),
    ([xpage(BASE, CODE), *[buffer(PACKETS)] * 2500], "too many items"),
    ([xpage(BASE, CODE), buffer(PACKETS, 1)[:24] + buffer(PACKETS, 2)[24:]], "latest THREAD"),
    ([xpage(BASE, CALL_OF_NEXT), buffer(begin(BASE) + tnt("1") + PGD)], "next instruction"),
    ([buffer(PACKETS), xpage(BASE, CODE)], "no XPAGE"),
    ([xpage(BASE, CODE), buffer(PACKETS), xpage(BASE, CODE[::-1])], "replaced code"),
    ([xpage(BASE, CODE), buffer(begin(BASE) + tnt("11"))], "ends while"),
    ([griffin.item(griffin.UNMAP, 1, BASE)], "UNMAP"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_checker_notices(workspace, items, fault):
    require("objdump")
    (workspace / "trace").write_bytes(log(*items))
    with pytest.raises(AssertionError, match=fault):
        check_griffin(workspace / "trace")
