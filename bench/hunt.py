"""What `weir hunt` finds, beside AFL++; and what it reaches in real programs."""

import contextlib
import gzip
import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.measure import Bench, Command, Row, case

SOURCES = Path(__file__).resolve().parent.parent / "examples/parsers"
PARSERS = {parser["name"]: parser
           for parser in json.loads((SOURCES / "manifest.json").read_text())["parsers"]}
LEVELS = ["O0", "O2"]
CORES = len(os.sched_getaffinity(0))
# The share of the faults that must be named at their lines.
GOAL = 0.9

AFL_SETTINGS = {
    "AFL_NO_UI": "1", "AFL_SKIP_CPUFREQ": "1", "AFL_NO_AFFINITY": "1", "AFL_QUIET": "1",
    "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1",
    # AFL++ insists on the first two. The third makes a huge allocation a crash, as it is for weir.
    "ASAN_OPTIONS": "abort_on_error=1:symbolize=0:max_allocation_size_mb=2047:detect_leaks=0:"
                    "malloc_context_size=0",
}
# AFL++ cannot see this rule, and would run the commands that it makes up unconfined.
NOT_FOR_AFL = "command-injection"


@dataclass(frozen=True)
class Program:
    command: list[str]
    seeds: dict[str, bytes]


REAL_PROGRAMS = {
    "jq": Program(["jq", ".", "@@"], {
        "a.json": b'{"name": "weir", "sizes": [1, 2.5, -3], "ok": true}\n'}),
    "xmllint": Program(["xmllint", "--noout", "--nonet", "@@"], {
        "a.xml": b'<?xml version="1.0"?>\n<list><item id="1">text</item></list>\n'}),
    "gunzip": Program(["gzip", "-dc"], {
        "a.gz": gzip.compress(b"one line of text, and one line of text\n", mtime=0)}),
}
PARTS = [*PARSERS, *LEVELS, *REAL_PROGRAMS]


def build(bench: Bench, name: str, label: str, compiler: str, *flags: str,
          **settings: str) -> list[str]:
    """The command that runs the parser."""
    program = f"./{name}-{label}"
    subprocess.run([compiler, "-g", *flags, SOURCES / f"{name}.c", "-o", program],
                   cwd=bench.directory, env=os.environ | settings, capture_output=True, check=True)
    return [program] if PARSERS[name]["stdin"] else [program, "@@"]


def hunt(bench: Bench, seeds: Path, command: Command, seconds: float, *flags: str) -> Any:
    """The report of a hunt that starts afresh."""
    folder = bench.directory / "hunts/found"
    shutil.rmtree(folder, ignore_errors=True)
    result = subprocess.run(
        [bench.weir, "hunt", "--quiet", "--seeds", seeds, "--out", folder, "--time", str(seconds),
         *flags, "--", *command], cwd=bench.directory, capture_output=True)
    if result.returncode != 1:
        result.check_returncode()
    return json.loads((folder / "report.json").read_text())


def weir_time(bench: Bench, name: str, level: str) -> float | None:
    """Seconds from the start until it has named the faulty line, and written its report."""
    command = build(bench, name, level, "cc", f"-{level}")
    report = hunt(bench, SOURCES / "seeds" / name, command, bench.seconds or 30, "--first")
    for finding in report["findings"]:
        if finding["location"].get("line") == PARSERS[name]["line"]:
            return float(report["wall_ms"]) / 1000
    return None


@contextlib.contextmanager
def running(bench: Bench, command: Command) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, cwd=bench.directory, env=os.environ | AFL_SETTINGS,
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def crashes(bench: Bench, command: list[str], content: Path) -> bool:
    with contextlib.suppress(FileNotFoundError):  # AFL++ replaces an entry as it trims it
        return subprocess.run([str(content) if word == "@@" else word for word in command],
                              cwd=bench.directory, env=os.environ | AFL_SETTINGS,
                              input=content.read_bytes(), capture_output=True).returncode < 0
    return False


def afl_time(bench: Bench, name: str, level: str) -> float | None:
    """Seconds until its first crash. Every instance has CmpLog, and every other one has ASan."""
    flags = ["afl-clang-fast", f"-{level}"]
    builds = [build(bench, name, "asan", *flags, AFL_USE_ASAN="1", AFL_DONT_OPTIMIZE="1"),
              build(bench, name, "plain", *flags, AFL_DONT_OPTIMIZE="1")]
    cmplog = build(bench, name, "cmplog", *flags, AFL_LLVM_CMPLOG="1", AFL_DONT_OPTIMIZE="1")[0]
    folder = bench.directory / "afl"
    shutil.rmtree(folder, ignore_errors=True)

    # Its instances exchange inputs only after minutes, so this shows them to ASan at once.
    shown: set[Path] = set()
    started = time.monotonic()
    with contextlib.ExitStack() as stack:
        instances = [stack.enter_context(running(bench, [
            "afl-fuzz", "-i", SOURCES / "seeds" / name, "-o", folder, "-S", f"core{core}",
            "-c", cmplog, "-l", "2AT", "--", *builds[core % 2]])) for core in range(CORES)]
        while (elapsed := time.monotonic() - started) < (bench.seconds or 30):
            fresh = {entry for core in range(1, CORES, 2)
                     for entry in folder.glob(f"core{core}/queue/id:*")} - shown
            shown |= fresh
            if any(folder.glob("*/crashes/id:*")) or any(
                    crashes(bench, builds[0], entry) for entry in fresh):
                return elapsed
            for instance in instances:
                if instance.poll() is not None:
                    raise subprocess.CalledProcessError(instance.returncode, instance.args)
            time.sleep(0.02)
    return None


def spelled(seconds: float | None) -> str:
    return "not found" if seconds is None else f"{seconds:.1f} s"


def run_time(bench: Bench, command: Command, mode: str, content: bytes, repeats: int) -> float:
    """Seconds for one run in that mode, once the same input has warmed the engine up."""
    orders = "".join(f"{mode} 10 {count} {content.hex()}\n" for count in (3, repeats))
    output = subprocess.run(
        [bench.weir.with_name("run_inputs"), bench.weir.with_name("weir-supervisor"), *command],
        cwd=bench.directory, input=orders.encode(), capture_output=True, check=True).stdout
    return float(json.loads(output.splitlines()[-1])["microseconds"]) / 1e6 / repeats


@case
def runs(bench: Bench) -> Iterator[Row]:
    """the time of one of hunt's runs / that of starting the engine afresh, on one core"""
    seed = SOURCES / "seeds/chunks/seed"
    command = build(bench, "chunks", "fixed", "cc", "-O2", "-DFIXED")
    (afresh,) = bench.medians([[bench.weir, "taint", "--no-origins", "--file", seed, "--",
                                command[0], seed]], rounds=9)
    report = hunt(bench, seed, command, bench.seconds or 10, "--jobs", "1")
    for label, seconds in (
            ("a whole hunt, solving included", report["wall_ms"] / 1000 / report["search"]["runs"]),
            ("a run with checks", run_time(bench, command, "fast", seed.read_bytes(), 3000)),
            ("a run with formulas", run_time(bench, command, "formulas", seed.read_bytes(), 100))):
        yield Row(label, seconds / afresh, f"{1 / seconds:.0f} / {1 / afresh:.1f} runs a second",
                  at_most=0.1)


@case
def parsers(bench: Bench) -> Iterator[Row]:
    """seconds for hunt to name the faulty line of each example parser, from its harmless seed"""
    names = bench.chosen(PARSERS)
    for level in bench.chosen(LEVELS):
        missed = []
        for name in names:
            seconds = weir_time(bench, name, level)
            missed += [name] * (seconds is None)
            yield Row(f"{name} -{level}", seconds or float("inf"), PARSERS[name]["rule"])
        yield Row(f"missed at -{level}", len(missed), f"of {len(names)} {' '.join(missed)}",
                  at_most=int(len(names) * (1 - GOAL)))


@case
def twins(bench: Bench) -> Iterator[Row]:
    """findings in the fixed twin of each example parser, after 10 seconds"""
    for level in bench.chosen(LEVELS):
        for name in bench.chosen(PARSERS):
            command = build(bench, name, "fixed", "cc", f"-{level}", "-DFIXED")
            report = hunt(bench, SOURCES / "seeds" / name, command, bench.seconds or 10)
            found = [f"{finding['rule']} at line {finding['location'].get('line')}"
                     for finding in report["findings"]]
            yield Row(f"{name} -{level}", len(found),
                      ", ".join([f"{report['search']['runs']} runs", *found]), at_most=0)


@case
def afl(bench: Bench) -> Iterator[Row]:
    """time to each example parser's fault, weir / AFL++ with CmpLog and ASan, on every core"""
    limit = bench.seconds or 30
    names = [name for name in bench.chosen(PARSERS) if PARSERS[name]["rule"] != NOT_FOR_AFL]
    for level in bench.chosen(LEVELS):
        weir_count = afl_count = 0
        for name in names:
            ours, theirs = weir_time(bench, name, level), afl_time(bench, name, level)
            weir_count += ours is not None
            afl_count += theirs is not None
            yield Row(f"{name} -{level}", (ours or limit) / (theirs or limit),
                      f"{spelled(ours)} / {spelled(theirs)}")
        yield Row(f"faults at -{level}: AFL++ - weir", afl_count - weir_count,
                  f"{afl_count} - {weir_count}, of {len(names)}", at_most=0)


def reproduces(bench: Bench, command: Command, finding: Any) -> bool:
    """Whether a new hunt, with the finding's input as its seed, sees the same at once."""
    again = hunt(bench, Path(finding["input"]), command, 10, "--first", "--no-solving")
    return any((other["rule"], other["location"]) == (finding["rule"], finding["location"])
               for other in again["findings"])


@case
def real(bench: Bench) -> Iterator[Row]:
    """five minutes of hunt on each of jq, xmllint and gzip -d"""
    for name in bench.chosen(REAL_PROGRAMS):
        program, seeds = REAL_PROGRAMS[name], bench.directory / f"{name}-seeds"
        seeds.mkdir()
        for seed, content in program.seeds.items():
            (seeds / seed).write_bytes(content)
        report = hunt(bench, seeds, program.command, bench.seconds or 300)
        search, findings = report["search"], report["findings"]
        for finding in findings:
            finding["input"] = shutil.copy(finding["input"], seeds)
        yield Row(f"{name}: edges, seeds / hunt", search["seed_edges"] / search["edges"],
                  f"{search['seed_edges']} / {search['edges']}, in {search['runs']} runs",
                  at_most=0.99)
        yield Row(f"{name}: findings that fail again",
                  sum(not reproduces(bench, program.command, finding) for finding in findings),
                  " ".join([f"of {len(findings)}", *(finding["rule"] for finding in findings)]),
                  at_most=0)
