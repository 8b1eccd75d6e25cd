"""Runs instruction sequences with their tainted bits flipped, and again under the engine.

A bit counts as changed if it changes both on the processor and under plain Valgrind. That leaves
out what the architecture does not define, and what Valgrind computes differently.
"""
import dataclasses
import io
import itertools
import re
import struct
import subprocess

from harness import PATIENCE
from instructions import (FLAGS, MEMORY, REGISTERS, STATE_SIZE, STATUS_FLAGS, VECTORS, place_name,
                          register_name)
from taint import flows, taint

FREE_MEMORY = 1280
LAP_COUNTER = f"dword ptr [rbp+{FREE_MEMORY}]"


@dataclasses.dataclass(frozen=True)
class Trial:
    steps: tuple
    values: bytes
    mask: bytes
    laps: int = 1

    @property
    def code(self):
        body = tuple(line for step in self.steps for line in step.code)
        if self.laps == 1:
            return body
        return f"mov {LAP_COUNTER}, {self.laps}", "1:", *body, f"dec {LAP_COUNTER}", "jnz 1b"

    @property
    def tainted(self):
        return nonzero(self.mask)

    def shorter(self):
        for count in range(1, len(self.steps) + 1):
            for steps in itertools.combinations(self.steps, count):
                yield dataclasses.replace(self, steps=steps, laps=1)
                if self.laps > 1:
                    yield dataclasses.replace(self, steps=steps)

    def __str__(self):
        operands = {operand for step in self.steps for operand in step.operands}
        return "; ".join(self.code) + "".join(
            f"\n      {place_name(operand.start)} = {number(self.values, operand):#x},"
            f" mask {number(self.mask, operand):#x}"
            for operand in sorted(operands, key=lambda operand: operand.start))


@dataclasses.dataclass
class Truth:
    """What flipping showed. Masks are integers, with the state's first byte lowest."""
    state: bytes    # under Valgrind
    agreed: bool    # whether the processor gave the same state, flags aside
    changes: int
    causes: dict    # for each byte that changed, the input bytes that changed it


@dataclasses.dataclass
class Claim:
    """What the engine said. Origins are offsets from the start of the trial's own input."""
    state: bytes
    mask: int
    origins: dict


def number(state, places=range(STATE_SIZE)):
    return int.from_bytes(state[places.start:places.stop], "little")


def nonzero(state):
    """The offsets of the bytes that are not zero, in bytes or in an integer."""
    if isinstance(state, int):
        state = state.to_bytes(STATE_SIZE, "little")
    return [match.start() for match in re.finditer(rb"[^\0]", state)]


def _driver(bits):
    """run_sequence, which loads the machine's state, calls a sequence, and stores the state."""
    wide = bits == 64
    places = [(register_name(register, bits), offset, "mov")
              for register, offset in REGISTERS.items() if wide or len(register) == 1]
    places += [(f"ymm{index}" if wide else f"xmm{index}", VECTORS + 32 * index,
                "vmovdqu" if wide else "movdqu") for index in range(4)]
    saved = ["rbx", "rbp", "r15"] if wide else ["ebx", "ebp", "esi", "edi"]
    flags = f"{'q' if wide else 'd'}word ptr [machine+{FLAGS}]"
    return [
        "run_sequence:", *([] if wide else ["mov ecx, [esp+4]"]),
        *(f"push {register}" for register in saved),
        "mov rsi, [sequences+rdi*8]" if wide else "mov esi, [sequences+ecx*4]",
        f"lea rbp, [machine+{MEMORY}]", "fninit", "xorps xmm0, xmm0", "mov edi, 96",
        "2:", "movaps [rbp+rdi], xmm0", "add edi, 16", f"cmp edi, {FREE_MEMORY}", "jb 2b",
        *(f"{move} {register}, [machine+{offset}]" for register, offset, move in places),
        f"push {flags}", "popf", "call rsi", "pushf", f"pop {flags}",
        f"and {flags}, {STATUS_FLAGS}",
        *(f"{move} [machine+{offset}], {register}" for register, offset, move in places),
        *(["vzeroupper"] if wide else []), *(f"pop {register}" for register in saved[::-1]), "ret"]


def _assembly(codes, bits):
    lines = [".intel_syntax noprefix", ".globl machine, run_sequence", *_driver(bits)]
    for index, code in enumerate(codes):
        lines += [f".L{index}:", *code, "ret"]
    lines += [".data", "sequences:", *(f".dc.a .L{index}" for index in range(len(codes)))]
    # The memory operands lie across a boundary of any table that the engine may keep.
    lines += [".bss", ".balign 65536", f".skip {65536 - MEMORY - 32}", "machine:", ".skip 4096",
              '.section .note.GNU-stack, ""', ""]
    text = "\n".join(lines)
    return text if bits == 64 else re.sub(r"\br(bp|si|di|sp)\b", r"e\1", text)


class Batch:
    """One program that holds many trials, in weir's workspace."""

    def __init__(self, weir, programs, bits, trials):
        self.weir, self.trials = weir, trials
        numbers = {}
        records = [struct.pack("Q", numbers.setdefault(trial.code, len(numbers)))
                   + trial.values + trial.mask for trial in trials]
        (weir.workspace / "trials").write_bytes(b"".join(records))
        (weir.workspace / "source").write_bytes(b"".join(trial.values for trial in trials))
        (weir.workspace / "sequences.s").write_text(_assembly(numbers, bits))
        self._output("gcc", f"-m{bits}", "-static", "-o", "flips", "sequences.s",
                     programs("flips", f"-m{bits}", "-O2", "-c"))

    def _output(self, *command):
        return subprocess.run(command, cwd=self.weir.workspace, stdout=subprocess.PIPE, check=True,
                              timeout=PATIENCE).stdout

    def truths(self):
        native = io.BytesIO(self._output("./flips", "flip"))
        emulated = io.BytesIO(self._output("valgrind", "-q", "--tool=none", "./flips", "flip"))

        def changes():
            return number(native.read(STATE_SIZE)) & number(emulated.read(STATE_SIZE))

        found = []
        for trial in self.trials:
            real, state = native.read(STATE_SIZE), emulated.read(STATE_SIZE)
            agreed = real[:FLAGS] == state[:FLAGS] and real[VECTORS:] == state[VECTORS:]
            truth = Truth(state, agreed, changes(), {})
            for cause in trial.tainted:
                for offset in nonzero(changes()):
                    truth.causes.setdefault(offset, set()).add(cause)
            found.append(truth)
        return found

    def claims(self, *options):
        report = taint(self.weir, "./flips", "follow",
                       options=["--file", "source", *options]).report
        assert report["incomplete"] == []
        states, masks = (io.BytesIO((self.weir.workspace / name).read_bytes())
                         for name in ("states", "masks"))
        found = [Claim(states.read(STATE_SIZE), number(masks.read(STATE_SIZE)), {})
                 for _ in self.trials]
        for flow in flows(report, "write", "states"):
            spans = [range(origin["start"], origin["end"]) for origin in flow["origins"]]
            for index, position in enumerate(range(flow["start"], flow["end"])):
                trial, offset = divmod(position, STATE_SIZE)
                behind = [spans[0][index]] if flow.get("copy") else itertools.chain(*spans)
                found[trial].origins[offset] = {origin - trial * STATE_SIZE for origin in behind}
        return found


def _bits(mask):
    return ", ".join(f"{place_name(offset)}:{mask >> 8 * offset & 0xff:02x}"
                     for offset in nonzero(mask)[:8])


def _names(offsets):
    return " ".join(place_name(offset) if 0 <= offset < STATE_SIZE else f"({offset})"
                    for offset in sorted(offsets)[:12]) or "nothing"


def unsound(trial, truth, claim, with_origins):
    """What is wrong with a claim that needs only to cover the truth, or None."""
    if claim.state != truth.state:
        return f"the engine changed the result: {_bits(number(claim.state) ^ number(truth.state))}"
    if lost := truth.changes & ~claim.mask:
        return f"lost taint: {_bits(lost)}"
    if differing := set(nonzero(claim.mask)) ^ set(claim.origins):
        return f"the flows and the masks disagree at {_names(differing)}"
    if claim.mask and not any(trial.mask):
        return f"taint from nowhere: {_bits(claim.mask)}"
    tainted = set(trial.tainted)
    for offset, origins in claim.origins.items() if with_origins else ():
        causes = truth.causes.get(offset, set())
        if not origins or causes - origins:
            return f"{place_name(offset)} lacks {_names(causes - origins)}; has {_names(origins)}"
        if origins - tainted:
            return f"{place_name(offset)} has origins never given: {_names(origins - tainted)}"
    return None


def inexact_mask(truth, claim, places):
    if extra := claim.mask & ~truth.changes & places:
        return f"needless taint: {_bits(extra)}; the true mask is {_bits(truth.changes & places)}"
    return None


def inexact_origins(truth, claim):
    for offset, origins in claim.origins.items():
        causes = truth.causes.get(offset, set())
        if origins != causes and not FLAGS <= offset < VECTORS:
            return f"{place_name(offset)} comes from {_names(causes)}, not {_names(origins)}"
    return None
