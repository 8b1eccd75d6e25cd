"""The cost of `weir record`, beside Valgrind with no tool and a bare run."""

import gzip
import shutil
import subprocess
from collections.abc import Iterator

from bench.measure import Bench, Command, Row, case, ratio
from bench.taint import MEGABYTE, Cost, cost_of, write_inputs

QUERY = """create table t(a, b);
with recursive n(i) as (select 1 union all select i + 1 from n where i < {})
insert into t select i, i * 7919 % 10007 from n;
create index by_b on t(b);
select count(*), sum(a) from t where b % 3 = 1 group by b % 100;"""

LOOP = """total = 0
for i in range({}):
    total += i * i % 7 if i & 1 else len(str(i))
print(total)"""

PROGRAMS = {
    "gzip": ["gzip", "-nc", "text"],
    "sort": ["sort", "--parallel=1", "text"],
    "sqlite3": ["sqlite3", ":memory:", QUERY.format(300_000)],
    "python3": ["/usr/bin/python3", "-S", "-c", LOOP.format(3_000_000)],
}
SHORT_PROGRAMS = PROGRAMS | {
    "sqlite3": [*PROGRAMS["sqlite3"][:-1], QUERY.format(15_000)],
    "python3": [*PROGRAMS["python3"][:-1], LOOP.format(100_000)],
}


def recording(bench: Bench, program: list[str]) -> Command:
    shutil.rmtree(bench.directory / "recording", ignore_errors=True)
    return [bench.weir, "record", "recording", *program]


def median(costs: list[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.seconds)[(len(costs) - 1) // 2]


def counting(bench: Bench) -> Command:
    return [bench.weir, "decode", "--count", "recording"]


def count_branches(bench: Bench) -> int:
    return int(subprocess.check_output(counting(bench), cwd=bench.directory))


@case
def record(bench: Bench) -> Iterator[Row]:
    """CPU time of recording, with compression and the saving of files"""
    write_inputs(bench, 16 * MEGABYTE)
    for name in bench.chosen(PROGRAMS):
        program = PROGRAMS[name]
        rounds = [(cost_of(bench, program),
                   cost_of(bench, ["valgrind", "-q", "--tool=none", *program]),
                   cost_of(bench, recording(bench, program))) for _ in range(bench.rounds or 3)]
        bare, none, ours = (median(list(costs)) for costs in zip(*rounds))
        if ours.digest != bare.digest:
            raise RuntimeError(f"the output of {name} differs when it is recorded")
        size = (bench.directory / "recording/trace.griffin.gz").stat().st_size
        yield Row(f"{name}: record / none", ours.seconds / none.seconds,
                  f"{ours.seconds:.2f} s / {none.seconds:.2f} s, goal 1.3; "
                  f"{ours.seconds / bare.seconds:.1f} times native; "
                  f"{size / count_branches(bench):.3f} bytes a branch", at_most=2.5)


@case
def decode(bench: Bench) -> Iterator[Row]:
    """CPU time of decode --count, beside a bare loop over libipt's block decoder"""
    write_inputs(bench, MEGABYTE)
    bare_loop: Command = [bench.compile("bare_libipt", "-lipt"), "plain"]
    for name in bench.chosen(SHORT_PROGRAMS):
        cost_of(bench, recording(bench, SHORT_PROGRAMS[name]))
        packed = (bench.directory / "recording/trace.griffin.gz").read_bytes()
        (bench.directory / "plain").write_bytes(gzip.decompress(packed))
        rounds = [(cost_of(bench, bare_loop), cost_of(bench, counting(bench)))
                  for _ in range(bench.rounds or 3)]
        bare, ours = (median(list(costs)) for costs in zip(*rounds))
        yield ratio(f"{name}: decode / libipt", ours.seconds, bare.seconds, at_most=1.5)


@case
def record_growth(bench: Bench) -> Iterator[Row]:
    """Peak memory of recording and of decoding, on a trace ten times as long"""
    python = PROGRAMS["python3"][:-1]
    short, long = ([cost_of(bench, recording(bench, [*python, LOOP.format(rounds)])).megabytes,
                    cost_of(bench, counting(bench)).megabytes] for rounds in (100_000, 1_000_000))
    for name, before, after in zip(["record", "decode"], short, long):
        yield Row(f"{name}: memory", after / before, f"{after:.0f} MB / {before:.0f} MB",
                  at_most=1.2)
