"""The cost of `weir taint`, beside Valgrind with no tool and with Memcheck."""

import hashlib
import itertools
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random

from bench.measure import Bench, Command, Row, case, ratio

MEGABYTE = 1 << 20

# The last word of each is its input.
PROGRAMS = {
    "gzip": ["gzip", "-nc", "text"],
    "bzip2": ["bzip2", "-c", "text"],
    "xz": ["xz", "-1", "-T1", "-c", "text"],
    "sha256sum": ["sha256sum", "text"],
    "sort": ["sort", "--parallel=1", "text"],
    "jq": ["jq", "-c", "select(.score > 500) | {name, tags}", "records"],
}


@dataclass(frozen=True)
class Layer:
    peer: str
    at_most: float
    goal: float


LAYERS = {
    "unread": Layer("none", at_most=1.15, goal=1.0),
    "bits": Layer("memcheck", at_most=0.70, goal=0.40),
    "origins": Layer("memcheck", at_most=3.0, goal=1.0),
}


@dataclass(frozen=True)
class Cost:
    seconds: float  # of the processor, in all the command's processes
    megabytes: float  # the peak of the largest
    digest: bytes  # of the output


def write_inputs(bench: Bench, size: int) -> None:
    """Seeded lines of words, whose frequencies are those of a language, as text and as JSON."""
    random = Random(1)
    words = ["".join(random.choices("eeettaaoinshrdlucmfwypvbgk", k=random.randint(2, 9)))
             for _ in range(20_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def sentence() -> str:
        return " ".join(random.choices(words, cum_weights=weights, k=random.randint(4, 14)))

    def record() -> str:
        name, *tags = sentence().split()
        return json.dumps({"name": name, "score": random.randrange(1000), "tags": tags})

    for name, line in ("text", sentence), ("records", record):
        with open(bench.directory / name, "w") as file:
            written = 0
            while written < size:
                written += file.write(line() + "\n")
    (bench.directory / "unread").write_text("no program opens this\n")


def under(bench: Bench, tool: str, program: list[str]) -> Command:
    """tool is a layer, or one of Valgrind's own tools."""
    if tool not in LAYERS:
        return ["valgrind", "-q", f"--tool={tool}", *program]
    flags = {"unread": ["--file", "unread"], "bits": ["--no-origins", "--file", program[-1]],
             "origins": ["--file", program[-1]]}
    return [bench.weir, "taint", *flags[tool], "--", *program]


def cost_of(bench: Bench, command: Command, stdin: str = os.devnull) -> Cost:
    # A child of this process would start with this process's peak.
    peak = bench.directory / "peak"
    command = ["/usr/bin/time", "-f", "%M", "-o", peak, *command]
    with (tempfile.TemporaryFile() as errors, open(bench.directory / "output", "w+b") as output,
          open(bench.directory / stdin, "rb") as given):
        process = subprocess.Popen(command, cwd=bench.directory, stdin=given,
                                   stdout=output, stderr=errors,
                                   env=os.environ | {"LC_ALL": "C"})
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        output.seek(0)
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command, stderr=errors.read())
        return Cost(usage.ru_utime + usage.ru_stime, int(peak.read_text()) / 1024,
                    hashlib.file_digest(output, "sha256").digest())


def costs(bench: Bench, tools: list[str], program: list[str], rounds: int) -> Mapping[str, Cost]:
    """The run of median time under each tool. They take turns, and must give the bare output."""
    expected = cost_of(bench, program).digest
    samples: dict[str, list[Cost]] = {tool: [] for tool in tools}
    for number in range(bench.rounds or rounds):
        for turn in range(len(tools)):
            tool = tools[(number + turn) % len(tools)]
            samples[tool].append(cost_of(bench, under(bench, tool, program)))
            if samples[tool][-1].digest != expected:
                raise RuntimeError(f"the output of {program[0]} differs under {tool}")
    return {tool: sorted(runs, key=lambda cost: cost.seconds)[(len(runs) - 1) // 2]
            for tool, runs in samples.items()}


@case
def taint(bench: Bench) -> Iterator[Row]:
    """CPU time on 4 MB: with the source unread, with bits only, and with origins"""
    write_inputs(bench, 4 * MEGABYTE)
    ratios: dict[str, list[float]] = {name: [] for name in bench.chosen(LAYERS)}
    tools = [*ratios, *sorted({LAYERS[name].peer for name in ratios})]
    for program in bench.chosen(PROGRAMS):
        cost = costs(bench, tools, PROGRAMS[program], rounds=3)
        for name, values in ratios.items():
            ours, theirs = cost[name], cost[LAYERS[name].peer]
            values.append(ours.seconds / theirs.seconds)
            yield Row(f"{program}: {name} / {LAYERS[name].peer}", values[-1],
                      f"{ours.seconds:.2f} s / {theirs.seconds:.2f} s, "
                      f"peak {ours.megabytes:.0f} MB / {theirs.megabytes:.0f} MB")
    for name, values in ratios.items():
        layer = LAYERS[name]
        yield Row(f"geometric mean: {name} / {layer.peer}", statistics.geometric_mean(values),
                  f"goal {layer.goal:g}", layer.at_most)


PIPELINES = {
    "gzip": (MEGABYTE, ["tail -n +2", "gzip -n", "dd conv=swab bs=64K iflag=fullblock"]),
    # Without -S, sort does other work on a pipe than on a file: it merges temporary files.
    "sort": (4 * MEGABYTE, ["cut -c 3-", "sort --parallel=1 -S 100M", "uniq"]),
}


@case
def taint_pipeline(bench: Bench) -> Iterator[Row]:
    """CPU time of three stages joined by pipes, against each stage tainted by itself"""
    def seconds(source: str, *command: str) -> float:
        return cost_of(bench, [bench.weir, "taint", "--file", source, "--", *command],
                       source).seconds

    output, stage_input = bench.directory / "output", bench.directory / "between"
    for name in bench.chosen(PIPELINES):
        size, stages = PIPELINES[name]
        write_inputs(bench, size)
        joined, apart = [], []
        for _ in range(bench.rounds or 3):
            joined.append(seconds("text", "sh", "-c", " | ".join(stages)))
            expected, total = output.read_bytes(), 0.0
            for number, stage in enumerate(stages):
                output.replace(stage_input)
                total += seconds("between" if number else "text", *stage.split())
            apart.append(total)
            if output.read_bytes() != expected:
                raise RuntimeError(f"the output of {name} differs in a pipeline")
        yield ratio(f"{name}: joined / apart", statistics.median(joined), statistics.median(apart),
                    at_most=1.3)


@case
def taint_start(bench: Bench) -> Iterator[Row]:
    """CPU time of cksum on one line"""
    write_inputs(bench, 1)
    layers = bench.chosen(LAYERS)
    cost = costs(bench, [*layers, "none"], ["cksum", "text"], rounds=9)
    for name in layers:
        yield ratio(f"{name} / none", cost[name].seconds, cost["none"].seconds, at_most=1.5)


@case
def taint_growth(bench: Bench) -> Iterator[Row]:
    """CPU time and peak memory with origins, on 10 MB against 1 MB"""
    programs = [name for name in PROGRAMS if name in bench.only] or ["gzip", "sha256sum", "sort"]
    measured = []
    for size in MEGABYTE, 10 * MEGABYTE:
        write_inputs(bench, size)
        measured.append([costs(bench, ["origins"], PROGRAMS[name], rounds=1)["origins"]
                         for name in programs])
    for name, small, large in zip(programs, *measured):
        yield ratio(f"{name}: time", large.seconds, small.seconds, at_most=11)
        yield Row(f"{name}: memory", large.megabytes / small.megabytes,
                  f"{large.megabytes:.0f} MB / {small.megabytes:.0f} MB", at_most=11)
