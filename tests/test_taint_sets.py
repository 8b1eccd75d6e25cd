"""Sets of origins, against Python's own, on random plans of mixing."""
import struct
from random import Random

import pytest

from harness import SANITIZED, require_x86_engine
from taint import taint_to_file, written

pytestmark = pytest.mark.skipif(SANITIZED, reason="the engine is never sanitized")

CELLS, CLEAR = 64, -1


def expected(plan):
    cells = [set() for _ in range(CELLS)]
    for cell, other in plan:
        if other == CLEAR:
            cells[cell] = set()
        else:
            cells[cell] |= cells[other] if other < CELLS else {other - CELLS}
    return cells


@pytest.fixture
def mix(weir, programs, workspace):
    def run(plan, *options, bits=64):
        (workspace / "in").write_bytes(Random(1).randbytes(1 << 20))
        (workspace / "plan").write_bytes(b"".join(struct.pack("ii", *step) for step in plan))
        report = taint_to_file(weir, programs("scatter", f"-m{bits}"),
                               options=["--file", "in", *options]).report
        found = written(report, "out")
        return ([{offset for _, offset in found.get(cell, ())} for cell in range(CELLS)],
                report["incomplete"])
    return run


def random_plan(random, size, length):
    """Cells gain short runs, the same run at a distance, and each other; and are often cleared."""
    plan = []
    while len(plan) < length:
        cell, other = random.sample(range(CELLS), 2)
        start, distance = random.randrange(size), random.choice([1, 2, 3, 33, size])
        run = range(CELLS + start, CELLS + start + random.choice([1, 1, 2, 5, 32, 33]))
        plan += random.choice([
            [(cell, CLEAR)],
            [(cell, other)],
            [(cell, at) for at in run],
            [(cell, CLEAR)] + [(cell, at + apart) for apart in (0, distance) for at in run],
            [(cell, CLEAR)] + [step for at in run for step in (
                (other, CLEAR), (other, at), (other, at + distance), (cell, other))]])
    return plan


@pytest.mark.parametrize("size, bits", [(100, 64), (5000, 64), (400_000, 64), (5000, 32)])
def test_unions_are_exact_through_many_collections(mix, size, bits):
    if bits == 32:
        require_x86_engine()
    plan = random_plan(Random(size), size, 200_000)
    assert mix(plan, bits=bits) == (expected(plan), [])


def test_very_scattered_sets_are_widened_unless_told_not_to_be(mix):
    random = Random(2)
    plan = [(0, CELLS + 2 * random.randrange(40_000)) for _ in range(220_000)]
    plan += [(1, CELLS + at) for at in (5, 900, 70_000)]
    exact = expected(plan)
    assert mix(plan, "--exact-origins") == (exact, [])

    widened, (admission,) = mix(plan)
    assert "--exact-origins" in admission
    assert widened[0] > exact[0] and widened[1:] == exact[1:]
