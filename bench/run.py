"""The cost of `weir run`."""

from collections.abc import Iterator
from pathlib import Path

from bench.measure import Bench, Command, Row, case, ratio
from bench.watch import STRACE, write_build


def confined(bench: Bench, flags: str, *command: str | Path) -> Command:
    return [bench.weir, "run", *flags.split(), "--", *command]


@case
def quiet(bench: Bench) -> Iterator[Row]:
    """the same make under run --quiet --write ., and /bin/true beside bubblewrap"""
    flags, build = "--quiet --write .", write_build(bench)
    weir, bare = bench.medians([confined(bench, flags, *build), build], rounds=15)
    yield ratio("make: weir / bare", weir, bare, at_most=1.10)
    weir, bubblewrap = bench.medians(
        [confined(bench, flags, "/bin/true"), ["bwrap", "--ro-bind", "/", "/", "/bin/true"]],
        rounds=300)
    yield ratio("start-up: weir / bwrap", weir, bubblewrap, at_most=2)


@case
def nested(bench: Bench) -> Iterator[Row]:
    """the same make under run --write . --deny .env, with the JSON report written"""
    flags, build = "--write . --deny .env", write_build(bench)
    (bench.directory / ".env").touch()
    reported, unreported, strace, bare = bench.medians(
        [confined(bench, f"-o report.json {flags}", *build),
         confined(bench, f"--quiet {flags}", *build), [*STRACE, *build], build], rounds=9)
    yield ratio("weir / strace", reported, strace, at_most=0.75)
    yield ratio("weir / bare", reported, bare)
    yield ratio("weir --quiet / bare", unreported, bare)


@case
def secret(bench: Bench) -> Iterator[Row]:
    """the same make under run --write . --secret .env, against --deny .env"""
    build = write_build(bench)
    (bench.directory / ".env").touch()
    for mode in "-o report.json", "--quiet":
        guarded, denied = (confined(bench, f"{mode} --write . --connect *:443 {rule} .env", *build)
                           for rule in ("--secret", "--deny"))
        yield bench.pairs(f"{mode}: secret / deny", guarded, denied, rounds=11, at_most=1)


@case
def rules(bench: Bench) -> Iterator[Row]:
    """probes of a path with 10,000 denied siblings, and with 10"""
    workload, probes = bench.compile("workload"), 100_000

    def probing(denies: int, count: int) -> Command:
        flags = " ".join(f"--deny secret-{number}" for number in range(denies))
        return confined(bench, f"--quiet {flags}", workload, "repeats", str(count))

    many, many_idle, few, few_idle = bench.medians(
        [probing(denies, count) for denies in (10_000, 10) for count in (probes, 0)], rounds=7)
    yield ratio(f"{probes} look-ups: 10000 / 10", many - many_idle, few - few_idle)
    yield ratio("start-up: 10000 / 10", many_idle, few_idle)
