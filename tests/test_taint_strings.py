"""glibc's string routines read whole vectors, yet must keep each byte's origin apart."""
import dataclasses
from random import Random

import pytest

from harness import require_x86_engine
from taint import flows, taint

MARGIN = 64
COPYING = ["memcpy", "mempcpy", "memmove", "memmove-up", "memmove-down", "memset", "strcpy",
           "stpcpy", "strncpy", "strcat", "strncat"]
SEARCHING = ["strlen", "strnlen", "strchr", "strrchr", "memchr", "memchr-absent"]
COMPARING = ["strcmp", "strncmp", "memcmp", "strcmp-equal", "memcmp-equal"]
LENGTHS = [1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 100, 127, 129, 255, 300, 700]
# glibc chooses its routines by what the processor has.
VARIANTS = {"avx2": ("-m64", ""), "32-bit": ("-m32", ""),
            "sse2": ("-m64", "glibc.cpu.hwcaps=-AVX2,-AVX_Fast_Unaligned_Load")}


@dataclasses.dataclass
class Call:
    routine: str
    length: int
    shifts: list
    how: str
    input_at: int
    output_at: int

    @property
    def size(self):
        return 2 * self.length + 2 * MARGIN

    def slots(self, random):
        """Two strings that end in ! and differ only there, amid bytes that could mislead."""
        text = bytes(random.choices(b"abcdefgh", k=self.length - 1))
        ends = b"!\0", b"!\0" if self.routine.endswith("equal") else b"#\0"
        return b"".join(bytes(random.choices(b"ab!?\0", k=MARGIN)) + text + end
                        + bytes(random.choices(b"ab!?\0", k=MARGIN + self.length - 1))
                        for end in ends)

    def string(self, which):
        """The input offsets of the source string (0) or the destination (1), with its NUL."""
        start = self.input_at + which * self.size + MARGIN
        return range(start, start + self.length + 1)

    def destination(self):
        """The one origin of each byte of the slot after the call, or None; and where a NUL was put.

        A routine may copy the NUL or write its own.
        """
        source, own, length = self.string(0), self.string(1), self.length
        at, moved, ends = {
            "memmove-up": (3, own[:length], False), "memmove-down": (-3, own[:length], False),
            "memset": (0, [source[0]] * length, False), "strncpy": (0, source[:length - 1], False),
            "strcpy": (0, source, True), "stpcpy": (0, source, True),
            "strcat": (length, source, True), "strncat": (length, source[:length], True),
        }.get(self.routine, (0, source[:length] if self.routine in COPYING else [], False))
        slot = list(range(own[0] - MARGIN, own[0] - MARGIN + self.size))
        slot[MARGIN + at:MARGIN + at + len(moved)] = moved
        if self.how == "around":
            slot = [None if origin in source or origin in own else origin for origin in slot]
        return slot, MARGIN + at + len(moved) - 1 if ends else None

    def may_decide_result(self, variant):
        # These join the lanes of several comparisons, or look past a bound and then discard.
        if variant == "sse2" or self.routine in ("strrchr", "strnlen", "memchr-absent"):
            return set(range(self.input_at, self.input_at + 2 * self.size))
        if self.how == "around":
            return set()
        count = self.length + (not self.routine.startswith(("mem", "strn")))
        return {*self.string(0)[:count], *self.string(1)[:count * (self.routine in COMPARING)]}


def make_calls(random):
    input_at = output_at = 0
    for routine in COPYING + SEARCHING + COMPARING:
        for length in LENGTHS + [5000, 9000] * routine.startswith(("memcpy", "memmove")):
            for how in ["all", "around"] if length < 1000 else ["all"]:
                # Routines take other paths near the end of a page.
                shifts = [random.choice([0, random.randrange(64), 4096 - MARGIN
                                         - random.randrange(40)]) for _ in range(2)]
                yield (call := Call(routine, length, shifts, how, input_at, output_at))
                input_at += 2 * call.size
                output_at += call.size + 8


def output_origins(report, size):
    """For each output byte: None, its one origin, or a set of several."""
    found = [None] * size
    for flow in flows(report, "write", "out"):
        behind = [offset for origin in flow["origins"]
                  for offset in range(origin["start"], origin["end"])]
        if not flow.get("copy"):
            shared = behind[0] if len(behind) == 1 else set(behind)
            behind = [shared] * (flow["end"] - flow["start"])
        found[flow["start"]:flow["end"]] = behind
    return found


def fault_of(call, found, variant):
    slot, terminator = call.destination()
    nuls = [None, call.string(1)[-1]]
    for offset, (expected, origin) in enumerate(zip(slot, found)):
        # Some SSE2 routines take their NUL from the result of a comparison.
        if origin != expected and not (offset == terminator
                                       and (origin in nuls or variant == "sse2")):
            return f"byte {offset - MARGIN} is from {origin}, not {expected}"
    named = set().union(*(origin if isinstance(origin, set) else {origin}
                          for origin in found[call.size:])) - {None}
    if extra := named - call.may_decide_result(variant):
        return f"the result names {sorted(offset - call.string(0)[0] for offset in extra)}"
    deciding = {call.string(which)[-2] for which in (0, 1)}
    if call.how == "all" and call.routine in ("strcmp", "strncmp") and named and deciding - named:
        return "the result does not name the bytes that differ"
    return None


@pytest.mark.parametrize("variant", VARIANTS)
def test_routines_keep_bytes_apart(weir, programs, workspace, variant):
    flag, tunables = VARIANTS[variant]
    if flag == "-m32":
        require_x86_engine()
    random = Random(1)
    calls = list(make_calls(random))
    (workspace / "source").write_bytes(b"".join(call.slots(random) for call in calls))
    script = "".join(f"{call.routine} {call.length} {call.shifts[0]} {call.shifts[1]} {call.how}\n"
                     for call in calls)
    report = taint(weir, programs("string_routines", flag, "-fno-builtin"), input=script,
                   options=["--file", "source"], env={"GLIBC_TUNABLES": tunables}).report

    found = output_origins(report, (workspace / "out").stat().st_size)
    assert len(found) == sum(call.size + 8 for call in calls)
    faults = [f"{call}: {fault}" for call in calls
              if (fault := fault_of(call, found[call.output_at:call.output_at + call.size + 8],
                                    variant))]
    assert not faults, "\n".join(faults)
