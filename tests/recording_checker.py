"""Checks a recording against what ARCUS's analysis and its decoder demand.

It shares no code with weir and does not use libipt: objdump finds the branches, and the packets are
followed as ARCUS's decoder follows them. So the lists of blocks that it returns are an oracle too.
"""
import collections
import functools
import hashlib
import json
import re
import subprocess
import tempfile
from pathlib import Path

import griffin

TRACES = "trace.griffin", "trace.griffin.gz", "trace.perf.gz"
REGISTERS = {*"r8 r9 r10 r11 r12 r13 r14 r15 rax rbx rcx rdx rsi rdi rbp rsp rip eflags".split(),
             *"cs ss ds es fs gs fs_base gs_base".split()}
HEX = "(0|[1-9a-f][0-9a-f]*)"
HIGHEST_THREAD = 65534
DEEPEST_CALL = 505
RETURN_RING = 64
# Its time grows with the square of their number: 5,000 took 86 s.
MOST_GZIP_ITEMS = 2000
LONGEST_INSTRUCTION = 15
BRANCH = re.compile(r"\n *([0-9a-f]+):\t"
                    r"(?:(?:bnd|notrack|rep\w*|data16|addr32|[cdefgs]s|rex\S*) +)*"
                    r"(j|loop|call|ret|sys(?:call|enter)|int(?=[ 13])|icebp)(\w*)\S* *(\S*).*"
                    r"\n *([0-9a-f]+):")


@functools.lru_cache(maxsize=4096)
def disassemble(code, start, bits):
    """From start on, with the code at address 0. A last line stands for what follows it."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(code + b"\x90")
        file.flush()
        return subprocess.run(
            ["objdump", "-Dz", "-b", "binary", "-m", "i386:x86-64" if bits == 64 else "i386",
             "--no-show-raw-insn", f"--start-address={start}", file.name],
            capture_output=True, check=True, text=True).stdout


def find_branch(code, base, start, bits):
    """(kind, its address, the next, a direct target) for the first branch from start on, in the
    page at base. If there is none, the kind is None and the next is in the following page."""
    for first in 0, start:
        text = disassemble(code, first, bits)
        if (place := text.find(f" {start:x}:\t")) >= 0:
            break
    found = BRANCH.search(text, text.rindex("\n", 0, place))
    if not found or int(found[1], 16) >= griffin.PAGE:
        after = base + int(re.search(r"\n *(1...):", text)[1], 16)
        return None, after - 1, after, None
    address, stem, ending, operand, after = found.groups()
    kind = {"jmp": "jmp", "cal": "call", "ret": "ret", "sys": "kernel", "int": "kernel",
            "ice": "kernel"}.get((stem + ending)[:3], "conditional")
    is_direct = kind not in ("ret", "kernel") and not operand.startswith("*")
    target = (base + int(operand, 16)) % 2**bits if is_direct else None
    return kind, base + int(address, 16), base + int(after, 16), target


class Decoder:
    """One address space, and nothing kept from one BUFFER to the next."""

    def __init__(self):
        self.pages = {}
        self.branches = {}
        self.blocks = collections.defaultdict(list)
        self.limits = set()
        self.depths = collections.Counter()
        self.thread = None
        self.bits = 64

    def add_code(self, base, code):
        assert base % griffin.PAGE == len(code) % griffin.PAGE == 0, "an XPAGE is not aligned"
        ran = {address // griffin.PAGE for address in self.branches}
        for at in range(0, len(code), griffin.PAGE):
            page, content = (base + at) // griffin.PAGE, code[at:at + griffin.PAGE]
            if self.pages.setdefault(page, content) != content and page in ran:
                self.limits.add("replaced code")
                self.branches.clear()
            self.pages[page] = content

    def need_code(self, address):
        assert address // griffin.PAGE in self.pages, f"no XPAGE for {address:x} before its BUFFER"

    def next_branch(self, address):
        if address not in self.branches:
            self.need_code(address)
            page, start = divmod(address, griffin.PAGE)
            code = self.pages[page] + self.pages.get(page + 1, b"")[:LONGEST_INSTRUCTION]
            self.branches[address] = find_branch(code, address - start, start, self.bits)
        return self.branches[address]

    def go(self, address):
        self.position = address
        self.listed.append(address)

    def push(self, address):
        self.ring.append(address)
        self.depths[self.thread] += 1
        if self.depths[self.thread] > DEEPEST_CALL:
            self.limits.add("depth")

    def pop(self):
        self.depths[self.thread] = max(self.depths[self.thread] - 1, 0)

    def run(self, until=None):
        """Through direct branches, to the block that holds until or to a branch that needs a
        packet, which it returns."""
        assert self.position is not None, "a packet needs a position, and there is none"
        for _ in range(100_000):
            kind, address, after, target = branch = self.next_branch(self.position)
            if until is not None and self.position <= until <= address:
                return None
            if kind is None:
                self.position = after
            elif target is None or kind == "conditional":
                return branch
            else:
                if kind == "call":
                    self.push(after)
                self.go(target)
                # Neither the processor nor libipt pushes such a call.
                if kind == "call" and target == after:
                    self.ring[-1] = None
        raise AssertionError(f"an endless loop at {self.position:x}")

    def take_outcome(self, taken):
        kind, address, after, target = self.run()
        if kind == "ret":
            assert taken and self.ring, f"the return at {address:x} cannot be compressed"
            assert self.ring[-1], "a return is compressed after a call of the next instruction"
            self.pop()
            self.go(self.ring.pop())
        else:
            assert kind == "conditional", f"a TNT bit for the {kind} at {address:x}"
            self.go(target if taken else after)

    def take_target(self, target):
        self.need_code(target)
        if self.position is not None:
            kind, address, after, _ = self.run()
            assert kind in ("jmp", "call", "ret"), f"a TIP for the {kind} at {address:x}"
            if kind == "call":
                self.push(after)
            elif kind == "ret":
                self.pop()
        self.go(target)

    def take_buffer(self, data):
        assert data.startswith(griffin.PSB), "a BUFFER does not start with PSB"
        self.listed, self.position = self.blocks[self.thread], None
        self.ring = collections.deque(maxlen=RETURN_RING)
        in_psb = False
        for name, value in griffin.packets(data):
            if name in ("PSB", "PSBEND") or in_psb:
                in_psb = name != "PSBEND"
            elif name == "TNT":
                for bit in value:
                    self.take_outcome(bit == "1")
            elif name == "MODE":
                self.bits = value
                self.limits |= {"32-bit code"} if value == 32 else set()
            elif name == "TIP":
                self.take_target(value)
            elif name == "PGE":
                self.need_code(value)
                self.position = value
            elif name == "FUP":
                self.need_code(value)
                assert not self.run(until=value), f"the FUP at {value:x} is not on the way"
                self.position = None
            elif self.position is not None:
                assert self.run()[0] != "conditional", "a TIP.PGD in place of a TNT bit"
                self.position = None
        assert self.position is None, "a BUFFER ends while tracing is enabled"


def check_griffin(path, limits=()):
    """Returns each thread's blocks. limits are those of ARCUS's that the trace is known to pass:
    "depth", "replaced code" or "32-bit code"."""
    assert (Path(path).read_bytes()[:2] == b"\x1f\x8b") == str(path).endswith(".gz")
    decoder = Decoder()
    items = list(griffin.items(griffin.unpacked(path)))
    assert len(items) <= MOST_GZIP_ITEMS, "too many items for gzip"
    for _, kind, fields, payload in items:
        assert kind != griffin.UNMAP, "an UNMAP item"
        if kind in (griffin.PROCESS, griffin.IMAGE):
            payload.decode()
        elif kind == griffin.THREAD:
            assert fields[1] <= HIGHEST_THREAD, "a thread's id is too high"
            decoder.thread = fields[1]
        elif kind == griffin.XPAGE:
            decoder.add_code(fields[1], payload)
        elif kind == griffin.BUFFER:
            assert fields[1] == decoder.thread, "a BUFFER is not of the latest THREAD"
            decoder.take_buffer(payload)
    assert decoder.limits <= set(limits), f"the trace passes limits of ARCUS's: {decoder.limits}"
    return dict(decoder.blocks)


def check_perf(path):
    text = griffin.unpacked(path).decode("ascii")
    assert text.startswith("[pid: ") and text.endswith("\n"), "the list has no header or no end"
    blocks = collections.defaultdict(list)
    for line in text[:-1].split("\n"):
        if header := re.fullmatch(r"\[pid: (\d+)\]", line):
            listed = blocks[int(header[1])]
        else:
            assert re.fullmatch("[0-9a-f]+", line), f"the line {line!r}"
            listed.append(int(line, 16))
    return dict(blocks)


def read_json(path):
    return json.loads(path.read_bytes().decode())


def is_word(value):
    return type(value) is int and 0 <= value < 2**64


def check_snapshot(directory):
    """Returns its registers."""
    registers, misc = read_json(directory / "regs.json"), read_json(directory / "misc.json")
    assert set(registers) == REGISTERS and all(map(is_word, registers.values()))
    assert is_word(misc["brk"])

    objects = {path.name: path for path in (directory / "bin").iterdir()}
    assert misc["main"] in objects, "main is not in bin/"
    assert all(re.fullmatch(f"(?s){HEX}-.+", name) for name in objects), "a stray file in bin/"
    libraries = [name for name in objects if ".so" in name and name != misc["main"]]
    for name in misc["main"], *libraries:
        with objects[name].open("rb") as file:
            assert file.read(4) == b"\x7fELF", f"{name} would be loaded, and is not ELF"
    assert len({name.partition("-")[2] for name in libraries}) == len(libraries), "two of one name"

    ranges = []
    for path in (directory / "mem").iterdir():
        named = re.fullmatch(rf"(?s){HEX}-(.+)\.bin", path.name)
        assert named, f"a stray file in mem/: {path.name}"
        start, size = int(named[1], 16), path.stat().st_size
        assert start % griffin.PAGE == size % griffin.PAGE == 0 < size < 2**31, path.name
        ranges.append((start, start + size, named[2]))
    ranges.sort()
    assert all(low[1] <= high[0] for low, high in zip(ranges, ranges[1:])), "mappings overlap"
    assert any(start <= registers["rip"] < end for start, end, _ in ranges), "rip is not in mem/"
    assert [name for _, _, name in ranges].count("[stack]") == 1
    for name in objects:
        base, _, rest = name.partition("-")
        assert (int(base, 16), rest) in {(start, its) for start, _, its in ranges}, name
    return registers


def check_state(state):
    def check(kind, value, size):
        assert kind in ("BVS", "str")
        assert type(value) is str if kind == "str" else is_word(size) and 0 == size % 8 < size

    assert set(state) == {"argv", "env"}
    for word in state["argv"]:
        check(word["type"], word["value"], word["value"])
    for variable in state["env"]:
        for part in "key", "val":
            check(*(variable[f"{part}_{field}"] for field in ("type", "val", "size")))


def check_files(directory):
    listing = read_json(directory / "files.json")
    assert listing["cwd"].startswith("/")
    for path, entry in listing["files"].items():
        assert path.startswith("/") and not {"", ".", ".."} & set(path[1:].split("/")), path
        digest = hashlib.sha256((directory / entry["data"]).read_bytes()).hexdigest()
        assert entry["data"] == f"files/{digest}" and type(entry["symbolic"]) is bool


def check_recording(directory, limits=()):
    """Returns each thread's blocks in the trace that ARCUS would read, or None if there is none.
    For limits, see check_griffin."""
    directory = Path(directory)
    settings = read_json(directory / "settings.json")["settings"]
    rip = check_snapshot(directory)["rip"]
    check_files(directory)
    if not settings["no_state"]:
        check_state(read_json(directory / "state.json"))
    stubs = {}
    for snapshot in directory.glob("api/*-*"):
        named = re.fullmatch(rf"{HEX}-(\d+)", snapshot.name)
        assert named and check_snapshot(snapshot)["rip"] == int(named[1], 16), snapshot
        stubs[int(named[1], 16)] = int(named[2])

    trace = next((directory / name for name in TRACES if (directory / name).exists()), None)
    assert bool(trace) != bool(settings["no_trace"])
    if not trace:
        return None
    blocks = check_perf(trace) if "perf" in trace.name else check_griffin(trace, limits)
    assert any(rip in listed for listed in blocks.values()), "the snapshot's rip is not a block"
    for stub, occurrence in stubs.items():
        assert any(listed.count(stub) > occurrence for listed in blocks.values()), f"{stub:x}"
    return blocks
