"""Makes random instructions from the tables in tests/tables, and states for them to run on.

A table has families, each headed `[name]`, or `[name] 64` if Valgrind runs it only in 64-bit
programs. An entry is Intel assembly, with `;` between instructions. It goes on in indented
lines, and may have:

    bwlqxy:     first: a form for each of these widths, from a byte to a 256-bit vector
    (a|b)       a form for each alternative
    {r} {m} {rm}   a register, a place in memory, or either
    {v} {vm}    a vector register; one of those, or memory. {x} {xm} {y} {ym} have a fixed size
    {a} {b} {c} {d}   that very register
    {i} {n} {cc}   an immediate, a shift count, a condition
    {top}       the number of the highest bit
    # ...       operands that the instructions use without naming them, such as {flags}

A number in a placeholder, as in {rm16} or {xm32}, overrides the width; `w` is the program's word.
Only operands get tainted. rsi, rdi and the memory from [rbp+96] on are free for any use.
"""
import dataclasses
import itertools
import re
import struct
from pathlib import Path

# Where things are in a state. rbp points at MEMORY.
REGISTERS = {"a": 0, "c": 8, "d": 16, "b": 24, "r8": 32, "r15": 40}
FLAGS, VECTORS, MEMORY, STATE_SIZE = 48, 64, 192, 256
STATUS_FLAGS = 0x8d5

WIDTHS = {"b": 8, "w": 16, "l": 32, "q": 64, "x": 128, "y": 256}
SIZE_NAMES = {8: "byte", 16: "word", 32: "dword", 64: "qword", 80: "tbyte", 128: "xmmword",
              256: "ymmword"}
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
PLACEHOLDER = re.compile(r"\{([a-z]+?)(\d+|w)?\}")
LONG_MODE_ONLY = re.compile(r"\{(r|rm|[abcd])64\}|\b(cqo|cdqe|r[abcd]x)\b")


@dataclasses.dataclass(frozen=True)
class Form:
    family: str
    template: str
    width: int


@dataclasses.dataclass(frozen=True)
class Step:
    """Instructions that belong together, and the ranges of the state that they name."""
    code: tuple
    operands: tuple = ()


def _alternatives(template):
    pieces = re.split(r"\(([^()]*\|[^()]*)\)", template)
    choices = [piece.split("|") if index % 2 else [piece] for index, piece in enumerate(pieces)]
    return map("".join, itertools.product(*choices))


def read_forms(table, bits):
    text = (Path(__file__).parent / "tables" / f"{table}.txt").read_text()
    forms = []
    for line in re.sub(r"\n +", "", text).splitlines():
        if heading := re.fullmatch(r"\[(.+)\]( 64)?", line):
            family, usable = heading[1], bits == 64 or not heading[2]
        elif line and not line.startswith("#") and usable:
            letters, body = re.fullmatch(r"(?:([bwlqxy]+): )?(.*)", line).groups()
            forms += [Form(family, template, WIDTHS[letter])
                      for template in _alternatives(body) for letter in letters or "l"
                      if bits == 64 or not (letter == "q" or LONG_MODE_ONLY.search(template))]
    return forms


def register_name(register, width):
    if register.startswith("r"):
        return register + {8: "b", 16: "w", 32: "d", 64: ""}[width]
    return {8: "{}l", 16: "{}x", 32: "e{}x", 64: "r{}x"}[width].format(register)


def place_name(offset):
    if offset >= MEMORY:
        return f"[rbp+{offset - MEMORY}]"
    if offset >= VECTORS:
        return "ymm{}.{}".format(*divmod(offset - VECTORS, 32))
    names = [register_name(register, 64) for register in REGISTERS] + ["flags", "padding"]
    return f"{names[offset // 8]}.{offset % 8}"


class _Filler:
    """Chooses the operands of one step."""

    def __init__(self, form, bits, random):
        self.width, self.bits, self.random = form.width, bits, random
        self.operands = []
        # An instruction with a REX prefix cannot name ah, bh, ch or dh.
        self.has_rex = bits == 64 and (form.width == 64 or "64}" in form.template
                                       or "w}" in form.template or random.random() < 0.25)

    def __call__(self, match):
        kind, size = match.groups()
        width = self.bits if size == "w" else int(size or self.width)
        if kind in ("rm", "vm", "xm", "ym"):
            in_memory = self.random.random() < 0.35
            if in_memory and not size:
                width = {"x": 128, "y": 256}.get(kind[0], width)
            kind = "m" if in_memory else kind[0]
        if kind in REGISTERS:
            return self.use(register_name(kind, width), REGISTERS[kind], width)
        if kind in ("v", "x", "y"):
            return self.vector({"x": 128, "y": 256}.get(kind, self.width))
        return {"r": self.register, "m": self.memory, "i": self.immediate, "n": self.count,
                "cc": self.condition, "flags": self.flags, "top": self.top,
                "vectors": self.vectors, "memory": self.all_memory}[kind](width)

    def use(self, text, offset, width):
        self.operands.append(range(offset, offset + width // 8))
        return text

    def register(self, width):
        register = self.random.choice(list(REGISTERS)[:6 if self.has_rex else 4])
        if width == 8 and not self.has_rex and self.random.random() < 0.4:
            return self.use(f"{register}h", REGISTERS[register] + 1, 8)
        return self.use(register_name(register, width), REGISTERS[register], width)

    def memory(self, width):
        alignment = width // 8 if width >= 128 else self.random.choice([1, 8, 8])
        offset = self.random.randrange(16 * (width < 128), 49 - min(width // 8, 16), alignment)
        return self.use(f"{SIZE_NAMES[width]} ptr [rbp+{offset}]", MEMORY + offset, width)

    def vector(self, width):
        number = self.random.randrange(4)
        return self.use(f"{'y' if width == 256 else 'x'}mm{number}", VECTORS + 32 * number, width)

    def immediate(self, width):
        half = 1 << min(width, 32) - 1
        edges = [0, 1, -1, half - 1, -half, 0x0f, 0x7f, 0xff % half, 0xff00 % half]
        value = self.random.choice(edges + [self.random.randrange(-half, half)] * len(edges))
        return str(value % (2 * half) if width <= 8 else value)

    def count(self, width):
        return str(self.random.choice([1, self.random.randrange(0, width + 1, 8),
                                       *self.random.choices(range(width + 2), k=3)]))

    def condition(self, width):
        return self.flags(width) + self.random.choice(CONDITIONS)

    def flags(self, _):
        return self.use("", FLAGS, 16)

    def top(self, width):
        return str(width - 1)

    def vectors(self, _):
        return "".join(self.use("", VECTORS + 32 * number, 128 if self.bits == 32 else 256)
                       for number in range(4))

    def all_memory(self, _):
        return self.use("", MEMORY, 512)


def jump(random):
    """Most end a block. Both ways lead to the same place, so the condition decides nothing."""
    return f"j{random.choice(['mp', *random.sample(CONDITIONS, 2)])} .+2"


def make_step(form, bits, random, jumps=0.0):
    """jumps is the chance of one between any two instructions."""
    filler = _Filler(form, bits, random)
    first, *rest = PLACEHOLDER.sub(filler, form.template).partition("#")[0].split(";")
    code = [first.strip()]
    for instruction in rest:
        code += [jump(random)] * (random.random() < jumps) + [instruction.strip()]
    return Step(tuple(code), tuple(filler.operands))


def _only_status_flags(state):
    flags = int.from_bytes(state[FLAGS:FLAGS + 2], "little") & STATUS_FLAGS
    state[FLAGS:VECTORS] = flags.to_bytes(VECTORS - FLAGS, "little")
    return bytes(state)


def random_values(random):
    """Plain random bytes would seldom be equal, carry far, or be moderate as real numbers."""
    def drawn(alphabet):
        return random.randbytes(STATE_SIZE).translate((alphabet * 256)[:256])

    def reals(letter, count):
        return struct.pack(f"{count}{letter}", *(random.randrange(-999, 999) / 8
                                                 for _ in range(count)))

    state = bytearray(random.choice([
        lambda: random.randbytes(STATE_SIZE),
        lambda: random.randbytes(STATE_SIZE),
        lambda: drawn(b"\0\0\0\xff\xff\x80\x7f\x01"),
        lambda: drawn(b"\0" * 9 + b"\1\2\7\x10"),
        lambda: drawn(b"aabbccdz\0"),
        lambda: random.randbytes(8) * (STATE_SIZE // 8),
        lambda: random.choice([b"\0", b"\xff", random.randbytes(1)]) * STATE_SIZE,
        lambda: reals("d", STATE_SIZE // 8),
        lambda: reals("f", STATE_SIZE // 4),
    ])())
    state[FLAGS:FLAGS + 2] = random.randbytes(2)
    return _only_status_flags(state)


def few_bits(operands, random):
    """A mask with so few bits that all their values are tried."""
    mask = bytearray(STATE_SIZE)
    position = random.random()
    for _ in range(random.choice([1, 1, 2, 3, 4, 6])):
        operand = random.choice(operands)
        # Bits interact most where they meet, and at the ends.
        where = random.choice([position, position, random.random(), 0, 0.999])
        bit = min(int(where * len(operand) * 8) + random.randrange(2), len(operand) * 8 - 1)
        mask[operand[bit // 8]] |= 1 << bit % 8
    return _only_status_flags(mask)


def whole_operands(operands, random, share=1.0):
    mask = bytearray(STATE_SIZE)
    for offset in itertools.chain(*operands):
        mask[offset] = 0xff if random.random() < share else 0
    return _only_status_flags(mask)


def any_mask(operands, random):
    """Mostly sparse, since one operand's taint would hide the loss of another's."""
    style = random.randrange(8)
    if style < 3:
        return few_bits(operands, random)
    if style < 6:
        return whole_operands([random.choice(operands)], random)
    return whole_operands(operands, random, share=0.2)
