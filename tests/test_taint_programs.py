"""Taint through threads, signals, processes and faults, and the code that it steers."""
from random import Random

import pytest

from harness import SANITIZED, require_x86_engine
from taint import flows, line_of, origins, taint_to_file, written


@pytest.fixture(params=[64, 32])
def bits(request):
    if request.param == 32:
        require_x86_engine()
    return request.param


def offsets(some_origins):
    return {offset for _, offset in some_origins}


def output_origins(weir, report):
    """The input offsets behind each byte of the output."""
    found = written(report, "out")
    return [offsets(found.get(at, ())) for at in range((weir.workspace / "out").stat().st_size)]


@pytest.fixture
def carry(weir, programs, workspace, bits):
    if SANITIZED:
        pytest.skip("only the engine is tested, and it cannot be sanitized")

    def run(scenario, size=64):
        (workspace / "in").write_bytes(Random(1).randbytes(size))
        program = programs("carry", f"-m{bits}", "-msse2")
        return output_origins(
            weir, taint_to_file(weir, program, scenario, options=["--file", "in"]).report)
    return run


def test_each_thread_has_its_own_registers(carry):
    assert carry("threads") == [{0}, {10}, {1}, {11}, set(), {12}, {3}, {13}] * 2


def test_a_handler_sees_registers_and_they_come_back(carry):
    in_handler, afterwards = [set(), set(), {0}, set(), {1}], [{0}, set(), {1}, {2}, {3}]
    assert carry("looks") == in_handler + afterwards


def test_a_handler_can_replace_saved_registers(carry):
    assert carry("rewrites") == [{0}, {8}, set(), {2}, {3}]


def test_a_load_that_turns_tainted_is_followed_and_nothing_runs_twice(carry):
    assert carry("late") == [set(), {7}, {7}]


def test_a_timer_disturbs_nothing(carry):
    assert carry("timer") == [{0}, set(), {5}]


def test_a_child_gets_a_copy_and_exec_goes_on_following(carry):
    child, after_exec, parent = [{0}, {1, 3}, {5, 7}], [{20}], [{0}, {1, 3}]
    assert carry("forks") == child + after_exec + parent


def test_a_store_counts_only_if_it_happened(carry):
    before_the_fault, faulting = [{0}, set(), {3}], [set(), set(), {1}]
    assert carry("faults") == before_the_fault + faulting


def test_sets_in_use_outlive_those_reclaimed(carry):
    size = 1 << 19
    assert carry("churn", size) == [set(range(0, 6000, 2)), set(range(0, 9000, 3)),
                                    {size - 1, size - 7, size - 31, size - 127}]


STEERED = {
    ("branch", "one byte"): {0},
    ("branch", "two bytes"): {1, 2},
    ("branch", "repeated"): {4, 6, 8, 10},
    ("branch", "first of two"): {13},
    ("branch", "part of a word"): {18},
    ("address", "clean entry"): {20},
    ("address", "store"): {21},
    ("address", "tainted entry"): {22},
    ("jump", "indirect call"): {24},
}
IN_LIBC = {"first call": {30, 31, 32}, "second call": {40, 41, 42}}


@pytest.mark.parametrize("options, output", [
    ([], [set(), {42}, set(), set()]),
    (["--pointers"], [{20}, {22, 42}, set(), set()]),
    (["--no-origins"], [set()] * 4),
], ids=["plain", "pointers", "no-origins"])
def test_sinks_have_their_lines_and_origins(weir, programs, workspace, bits, options, output):
    (workspace / "in").write_bytes(bytes(range(64)))
    report = taint_to_file(weir, programs("steer", f"-m{bits}", "-O0"),
                           options=["--file", "in", *options]).report

    def expected(given):
        return set() if "--no-origins" in options else given

    def line(marker):
        return line_of("steer", f"/* {marker} */")

    steering = [flow for flow in flows(report) if flow["sink"] != "write"]
    assert all(flow["location"]["file"].endswith("/steer.c") for flow in steering)
    own = [flow for flow in steering if "inside" not in flow]
    assert sorted((flow["sink"], flow["location"]["line"], offsets(origins(flow)))
                  for flow in own) == sorted((sink, line(marker), expected(given))
                                             for (sink, marker), given in STEERED.items())
    called = {}
    for flow in steering:
        if "inside" in flow:
            called.setdefault(flow["location"]["line"], set()).update(offsets(origins(flow)))
    assert called == {line(marker): expected(given) for marker, given in IN_LIBC.items()}
    assert output_origins(weir, report) == output
