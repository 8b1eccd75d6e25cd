"""Holds the engine's masks and origins to what flipping input bits really changes.

WEIR_SEED chooses other sequences, and WEIR_BATCHES=N repeats each test with N seeds from there.
"""
import os
import re
from pathlib import Path
from random import Random

import pytest

from harness import require, require_x86_engine
from instructions import (FLAGS, STATE_SIZE, Step, any_mask, few_bits, jump, make_step,
                          random_values, read_forms, whole_operands)
from sequences import Batch, Trial, inexact_mask, inexact_origins, unsound

FIRST_SEED = int(os.environ.get("WEIR_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("WEIR_BATCHES", 1)))
EXTENSIONS = {"avx2", "bmi1", "bmi2", "abm", "fma", "f16c", "aes", "pclmulqdq", "movbe", "xsave"}
ALL_BUT_FLAGS = (1 << 8 * STATE_SIZE) - 1 ^ 0xffff << 8 * FLAGS
# Valgrind's optimiser gives up on a block that has both these and a masked move.
USING_X87 = {"x87", "mmx", "saved state", "extended state"}
FAULTS_SHOWN = int(os.environ.get("WEIR_FAULTS_SHOWN", 12))

pytestmark = [pytest.mark.parametrize("bits", [64, 32]), pytest.mark.parametrize("seed", SEEDS)]


@pytest.fixture(autouse=True)
def capable_machine(bits):
    require("valgrind")
    if bits == 32:
        require_x86_engine()
    if missing := EXTENSIONS - set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"the processor lacks {', '.join(sorted(missing))}")


def trials_of(steps, random, count, make_mask=any_mask, laps=1):
    operands = [operand for step in steps for operand in step.operands]
    return [Trial(tuple(steps), random_values(random), make_mask(operands, random), laps)
            for _ in range(count)]


def each_form(forms, bits, random, count, make_mask=any_mask):
    steps = (make_step(form, bits, random, jumps=0.3) for form in forms)
    return [trial for step in steps for trial in trials_of([step], random, count, make_mask)]


def mixtures(forms, bits, random, count):
    """Sequences within a few families, so that each step is likely to use another's result."""
    families = {}
    for form in forms:
        families.setdefault(form.family, []).append(form)
    for _ in range(count):
        if random.random() < 0.5:
            setter = random.choice(["arithmetic", "arithmetic", "shifts", "atomics"])
            names = [setter] * random.randint(1, 2) + ["flags"] * random.randint(1, 2)
        else:
            names = random.choices(["moves", *random.sample(list(families), 2)],
                                   k=random.randint(2, 5))
        if "masked" in names:
            names = [name for name in names if name not in USING_X87]
        steps = []
        for name in names:
            steps.append(make_step(random.choice(families[name]), bits, random, jumps=0.2))
            steps += [Step((jump(random),))] * (random.random() < 0.3)
        laps = random.choice([1, 1, 1, 3])
        # Code may be translated differently once it has met taint, so some starts out clean.
        if random.random() < 0.2:
            yield Trial(tuple(steps), random_values(random), bytes(STATE_SIZE), laps)
        yield from trials_of(steps, random, 2, laps=laps)


def fail_on(faults):
    """faults has a trial and a sentence, or None, for each trial. The shortest are shown."""
    distinct = {trial.code: (trial, fault) for trial, fault in faults if fault}
    shortest = sorted(distinct.values(), key=lambda pair: len(pair[0].code))[:FAULTS_SHOWN]
    if shortest:
        pytest.fail(f"{len(distinct)} sequences are wrong:\n" + "\n".join(
            f"  {trial}\n    {fault}" for trial, fault in shortest), pytrace=False)


def check_soundness(weir, programs, bits, trials, *options):
    def faults(batch, truths, more):
        claims = batch.claims(*options, *more)
        judged = ((trial, unsound(trial, truth, claim, with_origins=not more))
                  for trial, truth, claim in zip(batch.trials, truths, claims))
        return [(trial, fault) for trial, fault in judged if fault]

    batch = Batch(weir, programs, bits, trials)
    truths = batch.truths()
    assert sum(truth.agreed and truth.changes != 0 for truth in truths) > len(trials) / 2
    for more in ["--no-origins"], []:
        if found := faults(batch, truths, more):
            found.sort(key=lambda pair: len(pair[0].code))
            parts = Batch(weir, programs, bits,
                          [part for trial, _ in found[:FAULTS_SHOWN] for part in trial.shorter()])
            print("options:", *options, *more)
            fail_on(found + faults(parts, parts.truths(), more))


def test_each_instruction_is_sound(weir, programs, bits, seed):
    trials = each_form(read_forms("broad", bits), bits, Random(seed), count=2)
    check_soundness(weir, programs, bits, trials)


def test_sequences_are_sound(weir, programs, bits, seed):
    trials = list(mixtures(read_forms("broad", bits), bits, Random(seed), count=800))
    check_soundness(weir, programs, bits, trials)


def test_flags_reach_their_reader_past_a_branch(weir, programs, bits, seed):
    """The engine drops flags that the next block overwrites unread, so it must know each reader."""
    random = Random(seed)
    forms = [form for form in read_forms("broad", bits)
             if re.search(r"\{(cc|flags)\}", form.template)]
    setter = Step(("cmp eax, ebx", "jp .+2"), (range(4), range(24, 28)))
    trials = [trial for form in forms for trial in trials_of(
        [setter, make_step(form, bits, random), Step(("xor esi, esi",))], random, count=4)]
    check_soundness(weir, programs, bits, trials)


def test_high_bits_of_a_vector_count_are_sound(weir, programs, bits, seed):
    """Random counts are seldom one flip away from being in range."""
    random = Random(seed)
    count = "and eax, 0x100; movd xmm4, eax"
    codes = [f"{count}; {shift} xmm0, xmm4" for shift in ("psllw", "psrld", "psrlq", "psrad")]
    codes.append(f"{count}; movdq2q mm1, xmm4; movdq2q mm0, xmm0; psrld mm0, mm1; "
                 "movq2dq xmm0, mm0; emms")
    trials = [trial for code in codes for trial in trials_of(
        [Step(tuple(code.split("; ")), (range(4),))], random, 6, whole_operands)]
    check_soundness(weir, programs, bits, trials)


def test_look_ups_are_sound_with_pointers(weir, programs, bits, seed):
    trials = each_form(read_forms("lookups", bits) * 3, bits, Random(seed), count=3)
    check_soundness(weir, programs, bits, trials, "--pointers")


def test_masks_are_exact(weir, programs, bits, seed):
    trials = each_form(read_forms("exact", bits), bits, Random(seed), count=5, make_mask=few_bits)
    # Past a branch, or in vptest, it is not known that both operands were one register.
    trials = [trial for trial in trials
              if not re.search(r"cmp (\w+), \1; j|vptest (\w+), \2", "; ".join(trial.code))]
    batch = Batch(weir, programs, bits, trials)
    truths = batch.truths()
    assert all(truth.agreed for truth in truths)
    for options in ["--no-origins"], []:
        fail_on((trial, unsound(trial, truth, claim, with_origins=not options)
                 or inexact_mask(truth, claim, ALL_BUT_FLAGS))
                for trial, truth, claim in zip(trials, truths, batch.claims(*options)))


def test_origins_are_exact(weir, programs, bits, seed):
    def mask(operands, random):
        return whole_operands(operands, random, share=random.choice([1, 0.5]))

    trials = each_form(read_forms("moves", bits), bits, Random(seed), count=3, make_mask=mask)
    batch = Batch(weir, programs, bits, trials)
    fail_on((trial, unsound(trial, truth, claim, with_origins=True)
             or inexact_origins(truth, claim))
            for trial, truth, claim in zip(trials, batch.truths(), batch.claims()))
