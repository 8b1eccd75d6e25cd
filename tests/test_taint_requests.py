"""weir/taint.h and taintgrind.h."""
import re

import pytest

from harness import ROOT, require, require_x86_engine
from taint import copy_of, flows, taint, written
from taintgrind import run_taintgrind

WIDTHS = pytest.mark.parametrize("width", ["-m64", "-m32"])


@pytest.fixture
def requests(weir, width):
    if width == "-m32":
        require_x86_engine()
    return build(weir, "gcc", width, ROOT / "tests/programs/requests.c")


def build(weir, compiler, *arguments):
    result = weir.bare(compiler, "-g", "-O1", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include",
                       *arguments, "-o", "program")
    assert result.status == 0, result.stderr
    return weir.workspace / "program"


@WIDTHS
def test_the_native_header(weir, requests):
    result = taint(weir, requests, "native")
    assert result.stdout.splitlines() == [
        "before 0", "masks 1 ff00ffffffffffff0c00", "any 0 1", "origins 3 key:0:1 key:2:6"]
    assert len({flow["target"] for flow in flows(result.report, "write")}) == 1
    assert written(result.report) == {
        **copy_of("key", 0, 1), **copy_of("key", 2, 4, at=2), **copy_of("request", 0, 2, at=4),
        **copy_of("key", 4, 6, at=6), **copy_of("key", 0, 1, at=8)}


@WIDTHS
def test_the_old_and_new_macros(weir, requests):
    assert run_taintgrind(weir, requests, "macros").result.stdout.splitlines() == [
        "masks 1 00ffff0000ffffff00", "0", "ff00", "ffff00", "ffff00"]


@pytest.mark.parametrize("width", ["-m64"])
@pytest.mark.parametrize("year", ["2014", "2015", "2019"])
def test_the_codes_of_each_header(weir, requests, year):
    trace = run_taintgrind(weir, requests, year)
    assert trace.result.stdout == "masks 1 ff0000ff\n"
    assert {line.function for line in trace} & {"shown", "hidden"} == {"shown"}


@pytest.mark.parametrize("width", ["-m64"])
def test_a_modelled_sandbox_warns(weir, requests):
    trace = run_taintgrind(weir, requests, "sandbox")
    moved, variable, getppid = trace.result.stdout.split()
    assert (moved, variable) == ("3", "7")
    assert trace.others == [
        "*** The sandbox wrote /dev/zero (fd 3), which is not shared for that ***",
        "*** The sandbox read /dev/null (fd 4), which is not shared for that ***",
        f"*** The sandbox made system call {getppid}, which is not allowed ***",
        "*** The program opened /dev/full (fd 5) after the sandbox was created ***"]
    assert len(re.findall(r"0x\w+: main \(requests.c", trace.result.stderr)) == 5


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-std=c99", "-pedantic", "-D_GNU_SOURCE"]),
    ("g++", ["-xc++", "-std=c++11", "-pedantic"]),
])
def test_the_headers_do_nothing_in_a_bare_run(weir, compiler, flags):
    require(compiler)
    program = build(weir, compiler, *flags, ROOT / "tests/programs/requests.c")
    assert weir.bare(program, "native").stdout.splitlines() == [
        "before 0", "masks 0 " + "00" * 10, "any 0 0", "origins 0"]


def test_one_flag_finds_the_header_by_its_usual_name(weir, workspace):
    (workspace / "old.c").write_text('#include "taintgrind.h"\n'
                                     "int main(int count) { TNT_TAINT(&count, 4) return 0; }\n")
    result = weir.bare("gcc", f"-I{ROOT}/include/weir", "old.c")
    assert (result.status, result.stderr) == (0, "")


def test_the_example(weir):
    program = build(weir, "gcc", ROOT / "examples/check-leak.c")
    assert taint(weir, program).stdout == "signed in\nwithheld: it holds bytes 0 to 3 of password\n"
    program = build(weir, "gcc", "-DNVALGRIND", ROOT / "examples/check-leak.c")
    assert "\nhint: corr..." in weir.bare(program).stdout
