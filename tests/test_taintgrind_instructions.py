"""Whatever the instruction, its lines are whole and each use of a name leads back to a line."""
import re
from random import Random

import pytest

from harness import ROOT, SANITIZED
from instructions import read_forms
from sequences import Batch
from taintgrind import check_classic, check_names, run_taintgrind
from test_taint_instructions import capable_machine, each_form  # noqa: F401

pytestmark = pytest.mark.skipif(SANITIZED, reason="the engine is never sanitized")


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
    assert re.search(r"^r = \S+RSTOR.* r <- \w+_unknownobj", helpers, re.MULTILINE)
    assert bits == 32 or re.search(r"^r = \S+AES.* r <- r, r$", helpers, re.MULTILINE)


@pytest.mark.parametrize("bits, instruction", [
    (64, "vpgatherdd %ymm2, (%rax,%ymm3,4), %ymm1; vpcmpeqd %ymm2, %ymm2, %ymm2"),
    (64, "vmpsadbw $1, %ymm0, %ymm1, %ymm1"), (64, "vfmadd231ps %ymm0, %ymm0, %ymm1"),
    (64, "fxsave (%rax)"), (32, "pshufb %xmm0, %xmm1"), (32, "pusha; popa")])
def test_a_long_block_of_large_instructions(weir, bits, instruction):
    (weir.workspace / "long.c").write_text(f"""
        #include <weir/taintgrind.h>
        _Alignas(64) char area[512];
        int main(void) {{
            TNT_TAINT(area, 16);
            TNT_START_PRINT();
            __asm__ volatile("movups (%0), %%xmm0; movups (%0), %%xmm1; pxor %%xmm3, %%xmm3\\n"
                             ".rept 60; {instruction.replace("%", "%%")}; .endr" : : "a"(area));
            TNT_STOP_PRINT();
            return 7;
        }}""")
    assert weir.bare("gcc", f"-m{bits}", f"-I{ROOT}/include", "long.c").status == 0
    trace = run_taintgrind(weir, "./a.out", status=7)
    assert check_classic(trace) and len({line.address for line in trace}) >= 60
