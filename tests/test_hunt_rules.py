"""The engine's rules: the last harmless number raises nothing, and the next names its line."""
import json
import re
import shutil
import subprocess

import pytest

from harness import BUILD, ROOT, SANITIZED, require, require_x86_engine

pytestmark = pytest.mark.skipif(SANITIZED, reason="the engine is never sanitized")

SOURCE = ROOT / "tests/programs/faults.c"
LINES = {mark: number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
         for mark in re.findall(r"/\* (\w+) \*/", line)}
READ, WRITE = "out-of-bounds-read", "out-of-bounds-write"
RULES = {"a": WRITE, "b": READ, "c": WRITE, "d": WRITE, "e": WRITE, "f": WRITE, "g": READ,
         "h": WRITE, "i": WRITE, "j": "use-after-free", "k": "double-free",
         "l": "null-dereference", "m": "division-by-zero", "n": "allocation-size",
         "o": "control-flow", "p": "crash"}
TEXT = b"abcdefghijklmnopqrstuvwxyz"
BUILDS = ["gcc -O2", "gcc -O2 -static", "gcc -O1 -m32", "clang -O2"]


def outcomes(weir, build, orders):
    """Runs each (mode, input) in turn from one runner."""
    require(build.split()[0])
    if "-m32" in build:
        require_x86_engine()
    subprocess.run([*build.split(), "-g", "-w", "-D_GNU_SOURCE", SOURCE, "-o",
                    weir.workspace / "faults"], check=True)
    driver = shutil.copy(BUILD / "run_inputs", weir.scratch)
    result = weir.bare(driver, weir.path.with_name("weir-supervisor"), "./faults", input="".join(
        f"{mode} 30 1 {content.hex()}\n" for mode, content in orders))
    assert result.status == 0, result
    return [json.loads(line) for line in result.stdout.splitlines()]


def case(letter, number, text=TEXT):
    return letter.encode() + bytes([number]) + text


def verdict(outcome):
    if outcome["end"] == "faulted":
        return outcome["rule"], outcome["line"]
    return outcome["end"], outcome["status"]


@pytest.mark.parametrize("build", BUILDS)
def test_each_rule_starts_exactly_at_its_limit(weir, build):
    orders = [("fast", case(letter, number)) for letter in RULES for number in (3, 15, 16)]
    orders += [("fast", case("s", number)) for number in range(len(TEXT))]
    expected = [answer for letter, rule in RULES.items()
                for answer in (("exited", 0), ("exited", 0), (rule, LINES[letter]))]
    expected += [("exited", 0)] * len(TEXT)
    assert list(map(verdict, outcomes(weir, build, orders))) == expected


def test_faults_come_with_their_bytes_and_blocks(weir):
    found = dict(zip(RULES, outcomes(weir, "gcc -O0", [("explain", case(letter, 16))
                                                       for letter in RULES])))
    assert {letter: verdict(found[letter]) for letter in RULES} == {
        letter: (rule, LINES[letter]) for letter, rule in RULES.items()}
    for letter in "abcdejmnp":
        assert found[letter]["origins"] == [1], letter
    assert found["o"]["origins"] == list(range(18, 26))
    assert (found["j"]["allocated"], found["j"]["freed"], found["j"]["check"]) == (
        LINES["ALLOCATED"], LINES["FREED"], LINES["FREED"] - 1)


def test_text_is_a_fault_only_when_it_is_obeyed(weir):
    texts = {("q", b"100%% of %zu"): None, ("q", b"%n"): "format-string",
             ("r", b"a; b `c` $(d)"): None, ("r", b"';'"): "command-injection"}
    found = outcomes(weir, "gcc -O2", [("fast", case(letter, 0, text)) for letter, text in texts])
    assert list(map(verdict, found)) == [(rule, LINES[letter]) if rule else ("exited", 0)
                                         for (letter, _), rule in texts.items()]


def test_a_run_leaves_nothing_to_the_next(weir):
    first, *_, last = outcomes(weir, "gcc -O2", [
        ("fast", content) for content in
        (case("s", 9), case("k", 0), case("a", 16), case("r", 0), case("s", 20), case("s", 9))])
    assert (last["end"], last["coverage"]) == ("exited", first["coverage"])
