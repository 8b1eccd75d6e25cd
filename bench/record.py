"""The cost of `weir record`, beside Valgrind with no tool and a bare run."""

import shutil
import subprocess
from collections.abc import Iterator

from bench.measure import Bench, Command, Row, case
from bench.taint import MEGABYTE, Cost, cost_of, write_inputs

QUERY = """create table t(a, b);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)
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
    "sqlite3": ["sqlite3", ":memory:", QUERY],
    "python3": ["/usr/bin/python3", "-S", "-c", LOOP.format(3_000_000)],
}


def recording(bench: Bench, program: list[str]) -> Command:
    shutil.rmtree(bench.directory / "recording", ignore_errors=True)
    return [bench.weir, "record", "recording", *program]


def median(costs: list[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.seconds)[(len(costs) - 1) // 2]


def count_branches(bench: Bench) -> int:
    return int(subprocess.run([bench.weir, "decode", "--count", "recording"], cwd=bench.directory,
                              capture_output=True, check=True).stdout)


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
def record_growth(bench: Bench) -> Iterator[Row]:
    """Peak memory of recording, on a trace ten times as long"""
    python = PROGRAMS["python3"][:-1]
    short, long = (cost_of(bench, recording(bench, [*python, LOOP.format(rounds)]))
                   for rounds in (500_000, 5_000_000))
    yield Row("python3: memory", long.megabytes / short.megabytes,
              f"{long.megabytes:.0f} MB / {short.megabytes:.0f} MB", at_most=1.2)
