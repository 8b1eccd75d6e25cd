"""Plays each SCENARIO of tests/library in a fresh host that uses the shared library."""
import re
import subprocess

import pytest

from harness import BUILD, ROOT, SANITIZED

SOURCES = sorted((ROOT / "tests/library").glob("*.c"))
SCENARIOS = [name for source in SOURCES
             for name in re.findall(r"^SCENARIO\((\w+)\)", source.read_text(), re.MULTILINE)]

pytestmark = pytest.mark.xdist_group("library")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    program = tmp_path_factory.mktemp("library") / "host"
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if SANITIZED else []
    subprocess.run(["cc", "-std=gnu11", "-D_GNU_SOURCE", "-g", "-Wall", "-Wextra", "-Werror",
                    "-pthread", *sanitizers, f"-I{ROOT}/include", *SOURCES, "-o", program,
                    f"-L{BUILD}", "-lweir", f"-Wl,-rpath,{BUILD}"], check=True)
    return program


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(weir, host, scenario):
    result = weir.bare(host, scenario, env={"REAL_SUPERVISOR": str(BUILD / "weir-supervisor")})
    assert (result.status, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("library, table", [("libweir.so", "--dynamic"), ("libweir.a", "-g")])
def test_exports_are_exactly_the_header(library, table):
    declared = set(re.findall(r"\b(weir_\w+)\(", (ROOT / "include/weir/weir.h").read_text()))
    symbols = subprocess.check_output(["nm", table, "--defined-only", "-j", BUILD / library],
                                      text=True)
    assert set(symbols.split()) == declared
