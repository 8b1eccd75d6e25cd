"""What `weir watch` costs over a bare run, with the observer and without."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Bench, Command, Row, case
from bench.watch import STRACE, watched, write_build

ROOT = Path(__file__).resolve().parent.parent
PEER_ROUNDS = 7
SHELL_LOOP = "n=0; while [ $n -lt 1000 ]; do /bin/true; n=$((n + 1)); done"


def against_bare(bench: Bench, name: str, command: Command, rounds: int,
                 at_most: float | None = None) -> Iterator[Row]:
    trapping: Command = [bench.weir, "watch", "--no-observer", "-o", "report.json", "--", *command]
    yield bench.pairs(f"{name}: weir / bare", watched(bench, *command), command, rounds, at_most)
    yield bench.pairs(f"{name}: --no-observer / bare", trapping, command, PEER_ROUNDS)
    yield bench.pairs(f"{name}: strace / bare", [*STRACE, *command], command, PEER_ROUNDS)


@case
def headers(bench: Bench) -> Iterator[Row]:
    """make -j2 over 30 small header-heavy C files, against bare"""
    yield from against_bare(bench, "make", write_build(bench), rounds=41, at_most=1.2)


@case
def grep(bench: Bench) -> Iterator[Row]:
    """grep -rc include /usr/include, against bare"""
    yield from against_bare(bench, "grep", ["grep", "-rc", "include", "/usr/include"], rounds=41,
                            at_most=1.5)
    # With its output thrown away, grep reads each file only up to the first match.
    hasty = ["sh", "-c", "exec grep -rc include /usr/include >/dev/null"]
    yield bench.pairs("to /dev/null: weir / bare", watched(bench, *hasty), hasty, 41, at_most=1.5)


@case
def short(bench: Bench) -> Iterator[Row]:
    """1,000 short processes, two interpreters starting, and a static program, against bare"""
    subprocess.run(["cc", "-O2", "-static", ROOT / "bench/workload.c", "-o", "static"],
                   cwd=bench.directory, check=True)
    jobs: dict[str, tuple[Command, int]] = {
        "loop": (["sh", "-c", SHELL_LOOP], 7),
        "python3": (["/usr/bin/python3", "-c", "pass"], 41),
        "node": (["node", "-e", "0"], 21),
        "static": (["./static", "files", "20000"], 7),
    }
    for name in bench.chosen(jobs):
        yield from against_bare(bench, name, *jobs[name])


def clean_build(bench: Bench, targets: str, *options: str) -> Row:
    compiler = shutil.which("gcc", path="/usr/bin")
    subprocess.run(["env", f"CC={compiler}", "meson", "setup", *options, "build", ROOT],
                   cwd=bench.directory, capture_output=True, check=True)
    build = ["sh", "-ec", f"ninja -C build -t clean; ninja -C build -j2 {targets}"]
    return bench.pairs("weir / bare", watched(bench, *build), build, rounds=7, at_most=1.1)


@case
def itself(bench: Bench) -> Iterator[Row]:
    """a clean build of all of weir with ninja -j2, against bare"""
    yield clean_build(bench, "all")


@case
def unoptimised(bench: Bench) -> Iterator[Row]:
    """the same for the command and its supervisor alone, without optimisation"""
    yield clean_build(bench, "weir weir-supervisor", "--buildtype=plain", "-Dengine=false",
                      "-Dunit_tests=disabled")


@case
def reported(bench: Bench) -> Iterator[Row]:
    """that make -j2 under weir run --observer with the JSON report, against bare"""
    build = write_build(bench)
    run: Command = [bench.weir, "run", "--write", "."]
    for options in ["--observer", "-o", "report.json"], ["--quiet"]:
        yield bench.pairs(f"{options[0]} / bare", [*run, *options, *build], build, rounds=9)
