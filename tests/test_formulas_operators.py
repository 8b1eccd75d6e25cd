"""Holds each operator's formula to the processor, by way of z3.

A sequence runs under taintgrind --smt2=yes on one random state. z3 then evaluates its formulas for
another state, and must get what the processor gives for that one.
"""
import itertools
import os
import random
import re
import struct

import pytest

from harness import require, require_x86_engine
from instructions import STATE_SIZE, STATUS_FLAGS, Step, make_step, random_values, read_forms
from sequences import _assembly
from taintgrind import TAINTGRIND

pytestmark = pytest.mark.skipif(os.environ.get("WEIR_SANITIZED") == "1",
                                reason="the engine is never sanitized")

SEED = int(os.environ.get("WEIR_SEED", 0))
ROUNDS = int(os.environ.get("WEIR_BATCHES", 1))
FAMILIES = ["arithmetic", "shifts", "flags", "moves", "division", "strings", "atomics",
            "bit manipulation", "mmx", "sse integer", "sse4", "avx integer"]
# These take their concrete values.
WITHOUT_FORMULAS = re.compile(r"\b(rc[lr]|v?(aes\w+|pclmulqdq|mpsadbw)|phminposuw|dpp[sd]|round\w+"
                              r"|cvt\w+|pcmp(e\w+[im]|istrm)|pcmpistri .*0x01) ")
CONDITIONS = "o b e be s p l le".split()
SET_FLAGS = ("add", "sub", "cmp", "adc", "sbb", "and", "test", "inc", "dec", "neg", "mul", "imul",
             "shl", "shr", "sar", "rol", "ror", "andn", "blsi", "blsmsk", "blsr")


def with_conditions(step, chance):
    """In another block, VEX asks its helper for each condition instead of working it out."""
    asked = [f"set{name} byte ptr [rbp+{56 + index}]" for index, name in enumerate(CONDITIONS)]
    return Step(step.code + ("jmp .+2",) * (chance.random() < 0.7) + tuple(asked), step.operands)


def make_trials(family, bits, chance):
    forms = [form for form in read_forms("broad", bits)
             if form.family == family and not WITHOUT_FORMULAS.search(form.template)]
    for form in forms * ROUNDS:
        step = make_step(form, bits, chance)
        if form.template.split()[0] in SET_FLAGS:
            step = with_conditions(step, chance)
        varies = bytearray(STATE_SIZE)
        for operand in step.operands:
            if chance.random() < 0.85:
                varies[operand.start:operand.stop] = b"\1" * len(operand)
        first = random_values(chance)
        second = bytes(new if free else old
                       for old, new, free in zip(first, random_values(chance), varies))
        yield step.code, first, second, bytes(varies)


def evaluation(script, trials):
    """The script without its queries, asking for each trial whether it is wrong for its second
    state. It is excused if it took a value for granted that is different there."""
    lines, verdicts, assumed, ended = [], [], [], False
    for line in re.sub(r"(?s)\(push 1\).*?\(pop 1\)\n", "", script).splitlines():
        if match := re.fullmatch(r"\(assert (\(= \S+ #\w+\))\)", line):
            if ended:
                verdicts.append((assumed, match[1].split()[1]))
            assumed, ended = [] if ended else assumed + [match[1]], False
            continue
        lines.append(line)
        if match := re.match(r"\(declare-fun (trial|zero)(\d+)_(\d+) ", line):
            _, _, second, varies = trials[int(match[2])]
            ended |= match[1] == "zero"
            value = 0 if match[1] == "zero" else bytes(
                itertools.compress(second, varies))[int(match[3])]
            lines.append(f"(assert (= {match[1]}{match[2]}_{match[3]} #x{value:02x}))")
    return lines[1:], verdicts


@pytest.mark.parametrize("bits", [64, 32])
def test_z3_agrees_with_the_processor(weir, programs, bits):
    require("z3")
    if bits == 32:
        require_x86_engine()
    families = {family: list(make_trials(family, bits, random.Random(f"{SEED} {family} {bits}")))
                for family in FAMILIES}
    trials = [trial for members in families.values() for trial in members]
    # Two last trials give known answers: the branch's sense, and that a wrong result is noticed.
    trials += [((), *[bytes(STATE_SIZE)] * 3)] * 2
    files = weir.workspace
    (files / "sequences.s").write_text(_assembly([code for code, *_ in trials], bits))
    (files / "trials").write_bytes(b"".join(
        struct.pack("Q", number) + b"".join(states) for number, (_, *states) in enumerate(trials)))
    assert weir.bare("gcc", f"-m{bits}", "-static", "-o", "run", "sequences.s",
                     programs("two_states", f"-m{bits}", "-c")).status == 0
    with open(files / "expected", "wb") as expected:
        assert weir.bare("./run", "trials", stdout=expected).status == 0

    run = weir.bare(TAINTGRIND, "-q", "--smt2=yes", "./run", "trials", "expected")
    assert run.status == 0, run.stderr[-2000:]
    assert re.findall(r"; concrete.*", run.stderr) == []
    left_out = list(map(int, run.stdout.split()))
    assert sum(count > bin(STATUS_FLAGS).count("1") for count in left_out) <= len(trials) / 10

    lines, verdicts = evaluation(run.stderr, trials)
    assert len(verdicts) == len(trials)
    last = f"(assert (= zero{len(trials) - 1}_0 #x0"
    lines[lines.index(last + "0))")] = last + "1))"
    lines += ["(check-sat)"] + [f"(eval (and true {' '.join(assumed)}))(eval {condition})"
                                for assumed, condition in verdicts]
    sat, *answers = weir.bare("z3", "-in", input="\n".join(lines)).stdout.split()
    assert sat == "sat"
    *applies, _, _ = (answer == "true" for answer in answers[::2])
    *results, right, wrong = answers[1::2]
    assert right != wrong
    remaining = iter(applies)
    for family, members in families.items():
        assert sum(itertools.islice(remaining, len(members))) >= len(members) / 2, family
    assert [f"{'; '.join(code)}, from {first.hex()} to {second.hex()}"
            for (code, first, second, _), counts, result in zip(trials, applies, results)
            if counts and result != right] == []
