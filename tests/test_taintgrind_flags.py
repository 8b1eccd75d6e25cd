"""taintgrind's command line, and what it says of programs that Valgrind has trouble with."""
import re
import signal
import subprocess

import pytest

from harness import BUILD, ROOT, only, require
from taintgrind import TAINTGRIND, Trace, check_classic, run_taintgrind

CONTENT = bytes(range(0x40, 0x60))


@pytest.fixture
def traced(programs, workspace):
    (workspace / "in.txt").write_bytes(CONTENT)
    return programs("traced", "-O0", "-no-pie")


def tainted_offsets(trace):
    """Of the file that the case named "file" reads."""
    loads = trace.having("first byte", "t = LOAD.*") + trace.having("other bytes", "t = LOAD.*")
    return [CONTENT.index(line.value) for line in loads if line.mask]


def test_valgrind_runs_the_tool_from_the_engine_folder(weir, traced):
    require("valgrind")
    engines = weir.bare(BUILD / "weir", "taint", "--engine-dir").stdout.strip()
    result = weir.bare("valgrind", "--tool=taintgrind", traced, "sign",
                       env={"VALGRIND_LIB": engines})
    assert result.status == 1 and re.match(r"==\d+== Taintgrind\b", result.stderr)
    assert Trace(result.stderr).having("passes a", ".* t <- a_1")


def test_without_a_source_there_is_only_the_programs_output(weir, traced):
    result = run_taintgrind(weir, "-q", "--smt2=no", "--alignment=32", "--redzone-size=64", "cat",
                            "in.txt").result
    assert (result.stdout, result.stderr) == (CONTENT.decode(), "")


@pytest.mark.parametrize("flags, offsets", [
    (["--file-filter={here}/in.txt", "--taint-start=a", "--taint-len=11"], range(10, 27)),
    (["--file-filter={here}"], range(32)),
    (["--file-filter=~/work/in"], range(32)),
    (["--file-filter=*.txt"], range(32)),
    (["--file-filter=*.pdf"], []),
    (["--file-filter=*", "--taint-len=1"], range(32)),
    (["--taint-all=yes", "--taint-len=1"], range(32)),
    (["--taint-stdin=yes", "--taint-network=yes", "--file-filter=/elsewhere"], []),
], ids=str)
def test_flags_choose_the_bytes_of_a_file(weir, traced, flags, offsets):
    trace = run_taintgrind(weir, *(flag.format(here=weir.workspace) for flag in flags), traced,
                           "file", "in.txt")
    assert tainted_offsets(trace) == list(offsets)
    assert offsets or not trace
    assert ("Nothing was tainted" in trace.result.stderr) == (not offsets)


@pytest.mark.parametrize("flags, offsets", [
    (["--taint-stdin=yes", "--taint-start=2", "--taint-len=3"], range(2, 5)),
    (["--taint-all=yes"], range(32)),
], ids=str)
def test_flags_choose_the_bytes_of_stdin(weir, traced, flags, offsets):
    trace = run_taintgrind(weir, *flags, traced, "file", input=CONTENT)
    assert tainted_offsets(trace) == list(offsets)


@pytest.mark.parametrize("flag, arrivals", [
    ("--file-filter=*.txt", CONTENT[:5]), ("--taint-network=yes", b"xy")])
def test_taint_arrives_by_every_route_and_the_kernel_clears_it(weir, traced, flag, arrivals):
    (weir.workspace / "in.txt").write_bytes(CONTENT * 10)
    trace = run_taintgrind(weir, flag, traced, "routes", "in.txt")
    assert bytes(line.value for line in trace.having("arrival", "t = LOAD I8.*")) == arrivals
    assert not trace.at("overwritten")


def test_any_size_can_be_asked_about(weir, traced):
    assert run_taintgrind(weir, traced, "asks").result.stdout == "ff00\n"


def test_clean_statements_are_printed_from_the_first_taint_of_a_filter(weir, traced):
    trace = run_taintgrind(weir, "--tainted-ins-only=no", "--file-filter=*.txt", traced, "file",
                           "in.txt")
    assert check_classic(trace) > 1000
    assert trace[0] in trace.at("first byte") and trace[0].mask
    assert trace.having("after the read", r"STORE \w+ = 0x1234 \| 0x1234 \| 0x0 \| ")


def test_without_a_filter_they_are_printed_from_the_start(weir, programs):
    static = programs("traced", "-O0", "-static")
    trace = run_taintgrind(weir, "--tainted-ins-only=no", static)
    assert check_classic(trace) > 1000 and not any(line.flow for line in trace)
    assert trace[0].address == int.from_bytes(static.read_bytes()[24:32], "little")


def test_critical_statements_are_the_tainted_loads_stores_and_jumps(weir, traced):
    def lines(*flags):
        trace = run_taintgrind(weir, *flags, traced, "kinds")
        return [(line.address, line.shape) for line in trace]

    critical = lines("--critical-ins-only=yes", "--tainted-ins-only=no")
    assert critical == [line for line in lines() if re.match("t = LOAD|STORE|IF|JMP", line[1])]
    assert {shape.split()[0] for _, shape in critical} == {"t", "STORE", "IF", "JMP"}


def test_head_follows_only_what_is_moved(weir, traced):
    trace = run_taintgrind(weir, "--head=yes", traced, "kinds")
    check_classic(trace)
    assert trace.having("masks", "STORE.*") and trace.having("shifts", "STORE.*")
    assert trace.having("adds", "t = LOAD.*") and not trace.having("adds", "STORE.*")
    assert not [line for line in trace if re.search(r"^IF|\?|calculate|Cmp|to1 ", line.statement)]


def test_compact_lines_have_a_bare_address(weir, traced):
    full, compact = (run_taintgrind(weir, f"--compact={answer}", traced, "kinds")
                     for answer in ("no", "yes"))
    assert [(line.address, None, line.shape) for line in full if "LOAD" in line.statement] == [
        (line.address, line.function, line.shape) for line in compact if "LOAD" in line.statement]


@pytest.mark.parametrize("flag, words", [
    ("--trace-file=out", "--trace-file is not supported"),
    ("--layout=other", "'classic' and 'modern'"),
    ("--compact=maybe", "--compact=maybe"),
    ("--file-filter=in.txt", "absolute"),
    ("--taint-len=many", "--taint-len=many"),
])
def test_bad_flags_are_refused_before_the_program_runs(weir, flag, words):
    result = weir.bare(TAINTGRIND, flag, "echo", "ran")
    assert (result.status, result.stdout) == (1, "") and words in result.stderr


def test_every_flag_of_the_help_is_in_both_manuals(weir):
    usage = weir.bare(TAINTGRIND, "--help").stdout.partition("user options for Taintgrind:")[2]
    flags = re.findall(r"^    (--[\w-]+)=", usage, re.MULTILINE)
    assert len(flags) >= 12
    for manual in "docs/taintgrind.md", "docs/man/taintgrind.1.scd":
        assert [flag for flag in flags if flag not in (ROOT / manual).read_text()] == []


def messages(trace):
    return re.findall(r"^==\d+== (Valgrind .*)", trace.result.stderr, re.MULTILINE)


def valgrind_reads_clangs_dwarf(weir):
    version = re.search(r"(\d+)\.(\d+)", weir.bare(TAINTGRIND, "--version").stdout)
    return (int(version[1]), int(version[2])) >= (3, 20)


@pytest.mark.parametrize("units", [1, 2])
def test_clangs_dwarf_5_costs_at_most_the_local_names(weir, units):
    require("clang")
    (weir.workspace / "second.c").write_text("int second(int n) { return n + 1; }\n")
    subprocess.run(["clang", "-gdwarf-5", "-pthread", ROOT / "tests/programs/traced.c",
                    *["second.c"][:units - 1], "-o", "built"], cwd=weir.workspace, check=True)
    trace = run_taintgrind(weir, "-q", "./built", "sign", status=1)
    load = only(trace.having("passes a", r"t = LOAD I32 t \| 0x3e8 \| 0xffffffff .*"))
    assert not trace.others
    if valgrind_reads_clangs_dwarf(weir):
        assert load.flow.endswith(" a_1") and not messages(trace)
    else:
        assert "_unknownobj" in load.flow
        assert re.search(f"DWARF 5 in {weir.workspace}/built, .* -gdwarf-4", only(messages(trace)))


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_debug_information_does_not_stop_the_run(weir, traced, section):
    require("objcopy")
    weir.bare("objcopy", f"--dump-section={section}=section", traced, "built")
    content = (weir.workspace / "section").read_bytes()
    (weir.workspace / "section").write_bytes(content[:12] + b"\xff" * (len(content) - 12))
    weir.bare("objcopy", f"--update-section={section}=section", "built")
    trace = run_taintgrind(weir, "-q", "./built", "sign", status=1)
    assert not trace.others and any(line.mask and line.function == "classify" for line in trace)
    assert f"debug information in {weir.workspace}/built" in only(messages(trace))


def test_a_library_of_the_programs_own_has_its_variables_named(weir):
    (weir.workspace / "start.c").write_text(
        "int entry(int, char **);\nint main(int n, char **words) { return entry(n, words); }\n")
    subprocess.run(["gcc", "-g", "-shared", "-fPIC", "-Dmain=entry", "-o", "own.so",
                    ROOT / "tests/programs/traced.c"], cwd=weir.workspace, check=True)
    subprocess.run(["gcc", "start.c", "./own.so", "-o", "built"], cwd=weir.workspace, check=True)
    assert run_taintgrind(weir, "./built", "sign", status=1).having("passes a", ".* t <- a_1")


def test_an_unsupported_instruction_is_named_with_the_way_out(weir, traced):
    trace = run_taintgrind(weir, "-q", traced, "avx512", status=-signal.SIGILL)
    assert re.search(r"instruction .*62 f1 7d 48 ef c0.* avx512 \(traced.c:\d+\).* -march=",
                     only(messages(trace)))
    assert not messages(run_taintgrind(weir, "-q", traced, "traps", status=-signal.SIGILL))
