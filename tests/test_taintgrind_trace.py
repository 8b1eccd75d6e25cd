"""The lines that taintgrind prints, in both layouts and for both word sizes."""
import os
import pty
import re
import signal
import subprocess

import pytest

from harness import SANITIZED, only, require, require_x86_engine
from taint import line_of
from taintgrind import TAINTGRIND, Trace, check_classic, check_names, run_taintgrind

pytestmark = pytest.mark.skipif(SANITIZED, reason="the engine is never sanitized")


@pytest.fixture(params=[(), ("-m32", "-msse2")], ids=["64", "32"])
def traced(request, programs):
    if request.param:
        require_x86_engine()
    return programs("traced", "-O0", "-no-pie", *request.param)


@pytest.fixture
def traced64(programs):
    return programs("traced", "-O0", "-no-pie")


def test_requests_print_everything_between_them(weir, traced):
    trace = run_taintgrind(weir, traced, "sign", status=1)
    assert check_classic(trace) > 50 and not trace.others

    assert trace[0] in trace.at("starts") and trace[-1] in trace.at("stops")
    assert trace.having("starts", r"t = r I(32|64) \| 0x\w+ \| 0x0 \| ")
    assert trace[-1].shape == "r = 0x0 | 0x0 | 0x0 | "
    first_tainted = next(line for line in trace if line.mask)
    assert first_tainted.shape == "t = LOAD I32 t | 0x3e8 | 0xffffffff | t <- a_1"
    assert first_tainted in trace.at("passes a") and first_tainted.function == "sign"
    branches = [line for line in trace if line.statement.startswith("IF") and line.mask]
    assert branches == [only(trace.having(marker, r"IF t GOTO 0x\w+ \| 0x0 \| 0x1 \| t"))
                        for marker in ("is zero", "is negative")]
    assert "r = 0x1 | 0x1 | 0x0 | " in trace.shapes("positive")


def test_locations_are_those_of_addr2line(weir, traced64):
    require("addr2line")
    trace = run_taintgrind(weir, traced64, "sign", status=1)
    places = sorted({(line.address, line.function, line.number) for line in trace})
    answers = weir.bare("addr2line", "-fse", traced64, *(hex(place[0]) for place in places))
    assert len(places) > 30
    assert [(function, int(number)) for function, number in
            re.findall(r"(\w+)\ntraced.c:(\d+)", answers.stdout)] == [place[1:] for place in places]


def test_printing_can_be_switched_again_and_again(weir, traced64):
    stored = [line.value for line in run_taintgrind(weir, traced64, "toggle")
              if line.statement.startswith("STORE") and 0x5150 <= line.value <= 0x7172]
    assert stored == [0x5150, 0x5151, 0x5152]


def test_one_byte_of_a_file_goes_through_a_global(weir, traced):
    (weir.workspace / "in").write_text("a" * 32)
    trace = run_taintgrind(weir, f"--file-filter={weir.workspace}/in", "--taint-start=0",
                           "--taint-len=1", traced, "file", "in")
    check_classic(trace)
    assert re.fullmatch(r"t = LOAD I8 \w+ \| 0x61 \| 0xff \| t <- window", trace[0].shape)
    assert trace.having("first byte", r"t = 8Sto\d+ t \| 0x61 \| 0xff+ \| t <- t")
    assert not trace.at("other bytes")


def test_gzip_gives_its_own_output_and_a_whole_trace(weir):
    require("gzip")
    (weir.workspace / "in").write_text("a line that repeats\n" * 10)
    trace = run_taintgrind(weir, f"--file-filter={weir.workspace}/in", "gzip", "-kn", "in")
    assert check_classic(trace) > 1000 and not trace.others
    assert any(re.match(r"t = LOAD I8 \w+ \| 0x61 \| 0xff \| t <- ", line.shape) for line in trace)
    assert os.fsdecode((weir.workspace / "in.gz").read_bytes()) == weir.bare("gzip", "-cn",
                                                                             "in").stdout


def test_variables_have_their_declared_names(weir, traced):
    trace = run_taintgrind(weir, traced, "names")
    heap = trace.result.stdout.strip()

    def memory_flows(marker):
        return [line.shape.split(" | ")[-1] for line in trace.at(marker)
                if re.search("LOAD|STORE", line.statement)]

    assert memory_flows("local element") == ["t <- a_name_of_more_than_sixteen_letters",
                                             "row[2]_1 <- t"]
    assert memory_flows("global member") == ["t <- row[2]_1", "record.cells[3]_1 <- t"]
    assert memory_flows("heap") == ["t <- record.cells[3]_1", f"{heap}_unknownobj_1 <- t"]
    # One instruction stores to one address, which belongs to each caller in turn.
    assert memory_flows("in the caller's frame")[1::2] == [
        "apples[2]_1 <- t", "pears[2]_1 <- t", "apples[2]_2 <- t", "pears[2]_2 <- t"]


CLASSIC_LINES = {
    "masks": r"t = And32 t 0x8 \| 0x0 \| 0x8 \| t <- t",
    "adds": r"t = Add32 t 0x5 \| 0x8 \| 0xffffffff \| t <- t",
    "looks up": r"t = LOAD I8 t \| 0x0 \| 0x0 \| t <\*- t",
    "stores a constant": r"STORE t = 0x9 \| 0x9 \| 0x0 \| window\[3\]_1 <-\*- t",
    "stores through itself":
        r"STORE t = t \| 0x3 \| 0xff \| window\[3\]_2 <- t; window\[3\]_2 <\*- t",
    "branches": r"IF t GOTO 0x\w+ \| 0x[01] \| 0x1 \| t",
    "calls": r"JMP t \| 0x\w+ \| 0xf+ \| t",
    "moves a vector": r"t = LOAD V128 t \| 0xee0{24}030201 \| 0xff0{30} \| t <- vector.*",
    "goes through the x87": r"STORE t = t \| 0x4008000000000000 \| 0xf+ \| extended_1 <- t",
    "comes back": r"t = LOAD I64 t \| 0x4008000000000000 \| 0xf+ \| t <- extended_1",
    "swaps": r"STORE t = t \| 0x3 \| 0xffffffff \| counter_1 <- t",
    "fails to swap": r"t = LOAD I32 t \| 0x3 \| 0xffffffff \| t <- counter_1",
    "selects": r"t = t \? (t : 0x0|0x0 : t|t : t) \| 0x0 \| 0x\w+ \| t <- t",
    "carries": r"t = \w+_calculate_[er]flags_c\S*\(\S+\):I\d+ \| 0x0 \| 0x\w+ \| t <- t",
}


def test_each_kind_of_statement_in_the_classic_layout(weir, traced):
    trace = run_taintgrind(weir, traced, "kinds")
    assert check_classic(trace) > 30 and not trace.others
    for marker, pattern in CLASSIC_LINES.items():
        assert trace.having(marker, pattern), (marker, trace.shapes(marker))
    assert not trace.having("fails to swap", "STORE.*")
    assert all(line.flow for line in trace)


ASM = r"instruction@0x[0-9a-f]+"
MODERN_LINES = [
    ("selects", r"r <- t"),
    ("adds", r"Add32 \| 0x8 \| t <- t"),
    ("adds", ASM + r" \| Load:4 \| 0x3 \| t <- index:[0-9a-f]+"),
    ("looks up", ASM + r" \| Load:1 \| 0x0 \| t <- \(t\)"),
    ("stores a constant", ASM + r" \| Store:1 \| 0x9 \| window\[3\]:[0-9a-f]+ <- \(t\)"),
    ("stores through itself", ASM + r" \| Store:1 \| 0x3 \| window\[3\]:[0-9a-f]+ <- t \(t\)"),
    ("branches", ASM + r" \| IfGoto \| 0x[01] \| t"),
    ("calls", r"JMP t\d+ \|  Jmp \| 0x\w+ \| t"),
    ("moves a vector", ASM + r" \| Load:16 \| na \| t <- vector.*"),
    ("selects", ASM + r" \| ITE \| 0x0 \| t <- t"),
    ("carries", ASM + r" \| \w+_calculate_[er]flags_c \| 0x0 \| t <- t"),
]


def test_each_kind_of_statement_in_the_modern_layout(weir, traced):
    trace = run_taintgrind(weir, "--layout=modern", traced, "kinds")
    check_names(trace)
    assert {len(line.fields) + 1 for line in trace} == {2, 4, 5}
    for marker, pattern in MODERN_LINES:
        assert trace.having(marker, pattern), (marker, trace.shapes(marker))
    # The accumulator is the third word of the guest state, whatever a word is.
    assert any(line.flow.startswith("r2_") for line in trace)


def test_modern_layout_shows_reads(weir, traced64):
    (weir.workspace / "in").write_text("a" * 32)
    window = re.search(r"0*(\w+) B window", weir.bare("nm", traced64).stdout)[1]
    for flag, location in ("--compact=no", "0xFFFFFFFF: _syscall_read"), ("--compact=yes",
                                                                          "0xFFFFFFFF"):
        trace = run_taintgrind(weir, "-q", "--layout=modern", flag, "--file-filter=*/in", traced64,
                               "file", "in")
        assert trace.result.stderr.startswith(f"{location} | Read:32 | 0x0 | window:0x{window}\n")


def test_registers_keep_their_names_across_threads_and_signals(weir, traced):
    trace = run_taintgrind(weir, traced, "threads")
    check_classic(trace)
    written = {line.statement.split()[0]: line.value for line in trace if line.statement[0] == "r"}
    reads = [line for line in trace if re.fullmatch(r"t = r I\d+ .*", line.shape)]
    assert all(written[line.statement.split()[2]] & 0xff == line.value & 0xff for line in reads)
    assert sorted(line.value for line in trace.having("held", "STORE.*sink.*")) == sorted(
        [1, 101, 201, 301] * 20)


def test_forked_processes_share_a_log_line_by_line(weir, traced64):
    trace = run_taintgrind(weir, traced64, "forks")
    check_classic(trace)
    assert not trace.others
    assert len(trace.having("before the fork", "STORE.*")) == 1
    assert len(trace.having("after the fork", "STORE.*")) == 4000


def test_lines_come_in_order_with_the_programs_output_and_a_fault(weir, traced64):
    log = run_taintgrind(weir, traced64, "crashes", status=-signal.SIGSEGV).result.stderr
    marks = [f"traced.c:{line_of('traced', 'before speaking')}) | STORE", "the program speaks",
             f"traced.c:{line_of('traced', 'before the fault')}) | STORE", "Process terminating"]
    assert sorted(marks, key=log.index) == marks


def test_names_from_the_program_stay_text(weir, programs):
    require("objcopy")
    hostile = "bad\x1b[2J | \n\u202e\udcff\u00e9"
    weir.bare("objcopy", "--strip-debug", f"--redefine-sym=kinds={hostile}",
              f"--redefine-sym=sink={hostile}s", programs("traced", "-O0", "-no-pie"), "renamed")
    trace = run_taintgrind(weir, "./renamed", "kinds")
    check_classic(trace)
    assert not trace.others
    assert trace[0].function == r"bad\x1b[2J \x7c \x0a\xe2\x80\xae\xff" + "\u00e9"
    assert any(line.flow.startswith(r"bad\x1b[2J\x20\x7c\x20\x0a") for line in trace)


@pytest.mark.parametrize("flags, environment, coloured", [
    ([], {}, True), ([], {"NO_COLOR": "1"}, False), (["--log-file=log"], {}, False)])
def test_colour_is_only_for_a_terminal(weir, traced64, flags, environment, coloured):
    controller, terminal = pty.openpty()
    process = weir.start(TAINTGRIND, "-q", *flags, traced64, "names", stderr=terminal,
                         env=environment)
    os.close(terminal)
    shown = subprocess.run(["cat"], stdin=controller, capture_output=True).stdout.decode()
    os.close(controller)
    assert weir.finish(process).status == 0
    log = (weir.workspace / "log").read_text() if flags else shown.replace("\r", "")
    assert log.startswith("\x1b[35m0x") == ("\x1b" in log) == coloured
    assert check_classic(Trace(re.sub(r"\x1b\[\d+m", "", log))) > 10
