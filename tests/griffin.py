"""Builds and takes apart Griffin logs and the Intel PT packets in them, without weir or libipt."""
import collections
import gzip
import struct
from pathlib import Path

HEADER = struct.pack("<II", 0x51C0FFEE, 1)
BUFFER, PROCESS, THREAD, IMAGE, XPAGE, UNMAP, FORK = range(7)
FIELDS = {BUFFER: "<4Q", PROCESS: "<2Q", THREAD: "<2Q", IMAGE: "<2Q2IQ", XPAGE: "<3Q",
          UNMAP: "<2Q", FORK: "<4Q"}
PAGE = 4096
PSB = b"\x02\x82" * 8
PGD = b"\x01"
IP_PACKETS = {0x0d: "TIP", 0x11: "PGE", 0x01: "PGD", 0x1d: "FUP"}
IP_BYTES = {0: 0, 1: 2, 2: 4, 3: 6, 4: 6, 6: 8}

# A loop around a call, an indirect jump and two system calls, at 0x401000.
VECTOR_CODE = bytes.fromhex("b902000000 e80d000000 ffc9 75f7 488d0503000000 ffe0 c3 b827000000 0f05"
                            "eb00 b83c000000 31ff 0f05")
VECTOR_PACKETS = PSB + bytes.fromhex("0223 9901 5100104000 3d0010 2d0010 3c 2d1810 01"
                                     "9901 311f10 01")
VECTOR_BLOCKS = "401000 401017 40100a 401005 401017 40100a 40100e 401018 401021".split()

Item = collections.namedtuple("Item", "offset kind fields payload")


def item(kind, *fields, payload=b""):
    body = struct.pack(FIELDS[kind], *fields) + payload
    return struct.pack("<II", kind, 8 + len(body)) + body


def buffer(packets, thread=1):
    return item(THREAD, 1, thread) + item(BUFFER, 1, thread, 0, len(packets), payload=packets)


def xpage(base, code):
    code += bytes(-len(code) % PAGE)
    return item(XPAGE, 1, base, len(code), payload=code)


def image(base, size, path):
    return item(IMAGE, 1, base, size, 0, len(path), payload=path + b"\0")


def log(*items):
    return HEADER + item(PROCESS, 1, 4, payload=b"test\0") + b"".join(items)


def with_ip(name, address):
    opcode = next(code for code, known in IP_PACKETS.items() if known == name)
    return bytes([opcode | 6 << 5]) + struct.pack("<Q", address)


def begin(address, bits=64):
    return PSB + b"\x02\x23\x99" + (b"\x01" if bits == 64 else b"\x02") + with_ip("PGE", address)


def tnt(outcomes):
    """outcomes is a string of 0 and 1, oldest first."""
    return bytes(int("1" + outcomes[at:at + 6] + "0", 2) for at in range(0, len(outcomes), 6))


def unpacked(path):
    data = Path(path).read_bytes()
    return gzip.decompress(data) if str(path).endswith(".gz") else data


def items(data):
    """As ARCUS reads them: by their fields, with which each size must agree."""
    assert data[:8] == HEADER, "the log's header is wrong"
    offset = 8
    while offset < len(data):
        kind, size = struct.unpack_from("<II", data, offset)
        assert kind in FIELDS, f"an item of kind {kind} at {offset}"
        fields = struct.unpack_from(FIELDS[kind], data, offset + 8)
        start = offset + 8 + struct.calcsize(FIELDS[kind])
        is_named = kind in (PROCESS, IMAGE)
        end = start + (fields[-1] + is_named if is_named or kind in (BUFFER, XPAGE) else 0)
        assert end == offset + size <= len(data), f"the size of the item at {offset} is wrong"
        if is_named:
            assert data[end - 1] == 0, f"the name at {offset} has no NUL"
        yield Item(offset, kind, fields, data[start:end - is_named])
        offset = end


def packets(data):
    """Yields (name, value) for the packets of a software trace, and fails at any other."""
    at = last_ip = 0
    while at < len(data):
        byte = data[at]
        if byte == 0:
            at += 1
        elif data.startswith(PSB, at):
            at, last_ip = at + len(PSB), 0
            yield "PSB", None
        elif byte == 2:
            assert data[at + 1] != 0xa3, "a long TNT"
            assert data[at + 1] == 0x23, f"the packet 02 {data[at + 1]:02x}"
            at += 2
            yield "PSBEND", None
        elif byte % 2 == 0:
            at += 1
            yield "TNT", bin(byte)[3:-1]
        elif byte == 0x99:
            assert data[at + 1] in (1, 2), f"the packet 99 {data[at + 1]:02x}"
            yield "MODE", 64 // data[at + 1]
            at += 2
        else:
            assert byte & 0x1f in IP_PACKETS and byte >> 5 in IP_BYTES, f"the packet {byte:02x}"
            size = IP_BYTES[byte >> 5]
            low = int.from_bytes(data[at + 1:at + 1 + size], "little", signed=byte >> 5 == 3)
            last_ip = low % 2**64 if byte >> 5 == 3 else last_ip >> 8 * size << 8 * size | low
            at += 1 + size
            yield IP_PACKETS[byte & 0x1f], last_ip if size else None
