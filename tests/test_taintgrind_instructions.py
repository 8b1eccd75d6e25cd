"""Whatever the instruction, its lines are whole and each use of a name leads back to a line."""
import re
from random import Random

import pytest

from instructions import read_forms
from sequences import Batch
from taintgrind import check_classic, check_names, run_taintgrind
from test_taint_instructions import capable_machine, each_form  # noqa: F401


@pytest.mark.parametrize("bits, layout", [(64, "classic"), (32, "classic"), (64, "modern")])
def test_every_instruction_can_be_traced(weir, programs, bits, layout):
    trials = each_form(read_forms("broad", bits), bits, Random(1), count=1)
    Batch(weir, programs, bits, trials)
    trace = run_taintgrind(weir, f"--layout={layout}", "--file-filter=*/source", "./flips",
                           "follow")
    assert not trace.others
    if layout == "modern":
        check_names(trace)
        assert {len(line.fields) + 1 for line in trace} == {2, 4, 5}
        return

    assert check_classic(trace) > len(trials)
    helpers = "\n".join(line.shape for line in trace if "dirtyhelper" in line.statement)
    assert re.search(r"^r = \S+RSTOR.* r <- machine", helpers, re.MULTILINE)
    assert bits == 32 or re.search(r"^r = \S+AES.* r <- r, r$", helpers, re.MULTILINE)
