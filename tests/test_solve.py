"""weir solve. The bare program says what each new input really does."""
import json
import signal
import struct
from pathlib import Path
from random import Random

import pytest

from harness import SANITIZED, Report, is_alive, only, require, require_x86_engine, wait_until
from taint import line_of
from test_fuzz import damage_bytes
from test_report_samples import stays_text

slow = pytest.mark.skipif(SANITIZED, reason="the engine is never sanitized")
PATIENT = "--timeout", "50", "--solver-timeout", "50"


class Solved:
    """One run on a scene of steered.c. Each alternative also has its bytes, and the words that the
    bare program says for it."""

    def __init__(self, weir, program, scene, data, options, status, from_stdin):
        (weir.workspace / "input.dat").write_bytes(data)
        result = weir.run("solve", "--input", "input.dat", "--out", "out", "-o", "report.json",
                          *PATIENT, *options, "--read", program, "--", program, scene,
                          *["@@"] * (not from_stdin))
        assert result.status == status, result.stderr
        self.stderr = result.stderr
        self.report = Report(weir.workspace / "report.json")
        self.figures = self.report["solving"]
        self.all = self.figures["alternatives"]
        assert (weir.workspace / "input.dat").read_bytes() == data
        for item in self.all:
            item["bytes"] = Path(item["input"]).read_bytes()
            item["offsets"] = [offset for span in item["changed"]
                               for offset in range(span["start"], span["end"])]
            if item["fit"] != "rewritten":
                assert item["offsets"] == [offset for offset, (old, new) in enumerate(
                    zip(data, item["bytes"], strict=True)) if old != new]
            if "faulty" not in item:
                item["says"] = weir.bare(program, scene, item["input"]).stdout.split()

    def saying(self, word):
        return [item for item in self.all if word in item["says"]]

    def at(self, marker):
        line = line_of("steered", f"/* {marker} */")
        return [item for item in self.all if item["location"]["line"] == line]


@pytest.fixture
def solve(weir, programs):
    def run(scene, data, *options, flags=(), status=0, from_stdin=False):
        program = programs("steered", "-O0", *flags)
        return Solved(weir, program, scene, data, options, status, from_stdin)

    require("z3")
    return run


def fake_solver(weir, after_greeting):
    """It answers weir's greeting, notes its id at the first question, and then does as told."""
    path = weir.workspace / "solver"
    path.write_text("#!/bin/sh\n"
                    "until [ \"$line\" = '(check-sat)' ]; do read -r line || exit; done\n"
                    "echo sat; read -r line || exit; echo $$ >pid.new; mv pid.new pid\n"
                    f"{after_greeting}\n")
    path.chmod(0o755)
    return path


@slow
@pytest.mark.each_user
def test_each_branch_gets_an_input_that_differs_only_where_it_must(solve, weir):
    solved = solve("numbers", b"A" * 20, flags=["-O1"])
    assert [(item["says"], item["result"], item["offsets"]) for item in solved.all] == [
        (["little"], "turned", [0, 1, 2, 3]), (["big"], "turned", [4, 5]),
        (["product"], "turned", [8, 9, 10, 11]), (["quotient"], "turned", [13, 14, 15]),
        (["negative"], "turned", [16])]
    assert only(solved.at("little-endian"))["bytes"] == b"\x44\x33\x22\x11" + b"A" * 16
    assert sorted(path.name for path in (weir.workspace / "out").iterdir()) == [
        f"000{number}.dat" for number in range(1, 6)]
    assert solved.report["incomplete"] == []


@slow
def test_a_32_bit_program_that_reads_stdin(solve):
    require_x86_engine()
    solved = solve("numbers", b"A" * 20, flags=["-m32", "-O1"], from_stdin=True)
    assert [(*item["says"], item["result"]) for item in solved.all] == [
        (word, "turned") for word in ("little", "big", "product", "quotient", "negative")]


@slow
def test_the_c_librarys_string_routines_are_solved_in_one_step(solve):
    solved = solve("strings", b"abcdefgh" * 4 + b"abcdef\0-abcdefg\0")
    fields = {"memcmp": range(6), "strncmp": range(8, 14), "strncasecmp": range(16, 22),
              "memchr": range(24, 30), "strlen": [35], "isdigit": [39], "strcmp": range(40, 47)}
    for word, offsets in fields.items():
        assert solved.saying(word), word
        assert all(set(item["offsets"]) <= set(offsets) and item["result"] == "turned"
                   for item in solved.saying(word))
    assert solved.figures["concrete"] == []


@slow
def test_a_search_in_a_fixed_alphabet_ranges_over_all_of_it(solve):
    assert only(solve("alphabet", b"AB").saying("decoded"))["bytes"] == b"+g"


@slow
def test_an_earlier_checksum_is_kept_true(solve):
    data = struct.pack("I", 97 * (31 ** 3 + 31 ** 2 + 31 + 1)) + b"aaaa"
    inside = only(solve("checksum", data).saying("inside"))
    assert (inside["fit"], inside["result"]) == ("path", "turned")


def test_an_input_that_does_not_turn_is_told_from_one_that_does(solve, weir):
    solved = solve("misleading", b"aa")
    contradiction, floating = only(solved.at("contradiction")), only(solved.at("floating"))
    assert (contradiction["fit"], contradiction["bytes"]) == ("last-condition", b"\xc8a")
    assert (contradiction["result"], floating["result"]) == ("not-reached", "same-way")
    assert solved.saying("never") == []
    assert solved.figures["concrete"] == [{"operation": "I32StoF64", "count": 1}]

    summary = weir.run("report", "report.json").stdout
    assert "3 inputs in out, of which 1 turned a branch" in summary
    assert all(text in summary for text in ("same way", "not reached", "1 I32StoF64"))
    assert weir.run("report", "report.json", "-o", "again.json").status == 0
    assert json.loads((weir.workspace / "again.json").read_text()) == json.loads(
        (weir.workspace / "report.json").read_text())


@slow
def test_a_number_in_text_gets_more_digits(solve):
    assert b"500\n" in [item["bytes"] for item in solve("decimal", b"12\n").saying("decimal")]


@slow
def test_a_hexadecimal_digit_may_become_a_letter_under_a_checksum(solve):
    assert only(solve("hexadecimal", b"01ff").saying("hexadecimal"))["bytes"] == b"e719"


@slow
def test_a_hot_loop_is_thinned_but_followed_to_its_end(solve):
    solved = solve("hot", b"a" * 5000)
    offsets = [only(item["offsets"]) for item in solved.saying("found")]
    assert len(offsets) == len(solved.all) < 40 and {0, 1, 4096, 4999} <= set(offsets)
    assert solved.figures["thinned"] == 5000 - len(offsets)


def test_goals_break_an_index_a_divisor_and_a_length(solve):
    solved = solve("faults", b"\1" * 13 + bytes(27), "--goals")
    assert [(item["aim"], item["ending"].split()[1], int(item["ending"].split(":")[-1]))
            for item in solved.all if "faulty" in item] == [
        (aim, rule, line_of("steered", f"/* {marker} */")) for aim, rule, marker in [
            ("bounds", "out-of-bounds-write", "heap index"),
            ("bounds", "out-of-bounds-read", "global index"),
            ("divisor", "division-by-zero", "divisor"),
            ("size", "out-of-bounds-write", "length"),
            ("size", "out-of-bounds-write", "count"),
            ("size", "out-of-bounds-write", "terminator"),
            ("bounds", "out-of-bounds-write", "terminator")]]


@slow
@pytest.mark.parametrize("solver", ["z3", "cvc5"])
def test_one_solver_process_answers_and_equal_questions_are_asked_once(solve, weir, solver):
    require(solver)
    wrapper = weir.workspace / solver
    wrapper.write_text(f'#!/bin/sh\necho "$@" >>starts\ntee questions | {solver} "$@"\n')
    wrapper.chmod(0o755)
    solved = solve("equations", b"A" * 13, "--solver", wrapper)
    assert [item["offsets"] for item in solved.saying("equations")] == [
        [1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]]
    assert solved.figures["solver_questions"] == 1
    assert len((weir.workspace / "starts").read_text().splitlines()) == 1
    # The path has conditions on nine other bytes.
    assert (weir.workspace / "questions").read_text().count("declare-fun") <= 4


@slow
@pytest.mark.parametrize("behaviour, message", [
    (None, "was not found"),
    ("kill -KILL $$", "The solver died"),
    ("exec sleep 1000", "The solver timed out"),
], ids=["missing", "dies", "runs away"])
def test_a_failing_solver_is_named_and_loses_no_other_result(solve, weir, behaviour, message):
    solver = fake_solver(weir, behaviour) if behaviour else "no-such-solver"
    limit = "0.01" if "timed out" in message else "50"
    solved = solve("equations", b"A" * 13, "--solver", solver, "--solver-timeout", limit)
    assert message in only(solved.report["incomplete"]) and message in solved.stderr
    assert only(solved.all)["says"] == ["easy"] and solved.figures["unanswered"] == 3
    assert not behaviour or not is_alive(int((weir.workspace / "pid").read_text()))


@pytest.mark.parametrize("seed", range(3))
def test_damaged_answers_of_a_solver_lose_no_other_result(solve, weir, seed):
    random, whole = Random(seed), b"sat\n((b1 #x41)\n (b2 #x42)\n (b3 #x43) (b4 #x44))\n"
    pieces = [b"", b"(", b")", b"#b", b"#x" + b"f" * 99, b"b99999999999", b'"', b"\0", b"(" * 9999]
    (weir.workspace / "answers").write_bytes(
        b"".join(damage_bytes(random, whole, pieces) for _ in range(20)))
    solver = fake_solver(weir, "cat answers; grep -q bye")
    solved = solve("equations", b"A" * 13, "--solver", solver, "--solver-timeout", "0.01")
    assert solved.saying("easy") and stays_text(solved.stderr)


@slow
def test_an_interrupt_ends_the_solver_and_keeps_the_results(weir, programs):
    program = programs("steered", "-O0")
    (weir.workspace / "input").write_bytes(b"A" * 5)
    process = weir.start(weir.path, "solve", "--input", "input", "--out", "out", *PATIENT,
                         "--solver", fake_solver(weir, "exec sleep 1000"),
                         "--read", program, program, "equations")
    wait_until((weir.workspace / "pid").exists, "the solver's question")
    process.send_signal(signal.SIGINT)
    result = weir.finish(process)
    assert result.status == 0 and "1 input in out" in result.stderr
    assert "interrupted" in result.stderr
    assert not is_alive(int((weir.workspace / "pid").read_text()))


@slow
def test_values_past_the_cap_are_concrete_and_the_report_says_so(solve):
    solved = solve("churn", b"a" * 8, "--formula-memory", "1M")
    assert "cap of 1 MiB" in only(solved.report["incomplete"])
    assert only(solved.all)["says"] == ["early"] and solved.figures["questions"] == 1


@slow
def test_the_branches_before_a_hang_are_solved(solve):
    solved = solve("endless", b"a", "--timeout", "5", status=1)
    assert "timed out" in solved.stderr and solved.report["exit"]["limit"] == "time"
    assert only(solved.all)["says"] == ["quit"]


@slow
def test_a_program_that_never_reads_its_input(weir):
    (weir.workspace / "input").write_text("x")
    result = weir.run("solve", "--input", "input", "--out", "out", "true")
    assert result.status == 125 and "never read its input" in result.complaint()


@slow
def test_a_program_that_hangs_before_its_input(weir):
    (weir.workspace / "input").write_text("x")
    result = weir.run("solve", "--input", "input", "--out", "out", "--timeout", "1", "sleep", "999")
    assert result.status == 125 and "not come to its input within 6 seconds" in result.complaint()


@slow
def test_each_case_of_a_switch_is_reached_and_no_file_is_replaced(solve, weir):
    (weir.workspace / "out").mkdir()
    (weir.workspace / "out/0001.dat").write_text("mine")
    first, second = (solve("cases", b"a").all for _ in range(2))
    assert sorted(item["says"] for item in first) == [[], *([case] for case in "bcdef")]
    assert {(item["aim"], item["result"]) for item in first} == {
        ("branch", "turned"), ("jump", "turned")}
    assert first == second and len(list((weir.workspace / "out").iterdir())) == len(first) + 1
    assert (weir.workspace / "out/0001.dat").read_text() == "mine"


@pytest.mark.parametrize("arguments, complaint", [
    ("--out out cat", "--input must name a file"),
    ("--input in.json cat", "--out must name a folder"),
    ("--input in.json --out out", "no command"),
    ("--input absent --out out cat", "absent: cannot read the input: No such file"),
    ("--input . --out out cat", "Is a directory"),
    ("--input /dev/null --out out cat", "the input is empty"),
    ("--input /dev/zero --out out cat", "larger than 16 MiB"),
    ("--input in.json --out in.json cat", "cannot make this folder"),
    ("--input in.json --out out -o in.json cat", "also an input"),
    ("--input in.json --out out --formula-memory 5 cat", "from 1M to 2000M"),
    ("--input in.json --out out --timeout 0 cat", "out of range"),
    ("--input in.json --out out ./absent", "absent"),
])
def test_misuse_gets_one_clear_line(weir, arguments, complaint):
    (weir.workspace / "in.json").write_text("1")
    result = weir.run("solve", *arguments.split())
    assert result.status == 125 and complaint in result.complaint()
    assert (weir.workspace / "in.json").read_text() == "1"
