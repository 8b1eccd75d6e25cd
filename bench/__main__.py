"""Runs the cases and prints their rows. Exits with 1 if a target is missed."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# These register their cases.
from bench import cve, hunt, observer, record, report, rules, run, taint, watch  # noqa: F401
from bench.measure import CASES, Bench


def parse_arguments() -> argparse.Namespace:
    listing = "".join(f"\n  {name:<12} {case.__doc__}" for name, case in CASES.items())
    parser = argparse.ArgumentParser("./dev bench", description=__doc__, epilog=f"cases:{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--rounds", type=int, help="instead of each case's own number")
    parser.add_argument("--only", action="append", default=[], metavar="NAME",
                        choices=[*{**taint.PROGRAMS, **record.PROGRAMS}, *taint.LAYERS,
                                 *hunt.PARTS],
                        help="narrows the cases of taint, record and hunt; repeatable: %(choices)s")
    parser.add_argument("--seconds", type=float, help="for each hunt, instead of its own limit")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    weir = Path(os.environ.get("WEIR_BUILD_DIR", "build"), "weir").resolve()
    print(f"Linux {os.uname().release}, {len(os.sched_getaffinity(0))} processors")

    missed = False
    for name in arguments.cases or CASES:
        print(f"{name}: {CASES[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="weir-bench-") as directory:
            bench = Bench(weir, Path(directory), arguments.rounds, arguments.only,
                          arguments.seconds)
            for row in CASES[name](bench):
                print(row, flush=True)
                missed |= row.missed
    return int(missed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        print(error, os.fsdecode(error.stderr or b""), sep="\n", file=sys.stderr)
        sys.exit(125)
