"""The cost of rules on calls."""

import json
from collections.abc import Iterator

from bench.measure import Bench, Row, case, ratio
from bench.run import confined
from bench.watch import STRACE


def write_patterns(bench: Bench) -> str:
    """Fifty patterns on opens, which match nothing. Returns the flags that use them."""
    patterns = [rf'open(at)?\((-?\d+, )?"[^"]*/secret-{number}\.txt", \d+, \d+\)'
                for number in range(50)]
    policy = {"calls": {"groups": [{"action": "deny", "patterns": patterns}]}}
    (bench.directory / "rules.json").write_text(json.dumps(policy))
    return "--policy rules.json --read /usr/include"


@case
def unruled(bench: Bench) -> Iterator[Row]:
    """40,000 one-byte reads and writes, with patterns on opens only, start-up aside"""
    flags = write_patterns(bench)
    job, idle = (["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}"]
                 for count in (40_000, 0))
    weir, weir_idle, bare, bare_idle = bench.medians(
        [confined(bench, flags, *job), confined(bench, flags, *idle), job, idle], rounds=41)
    yield ratio("weir / bare", weir - weir_idle, bare - bare_idle, at_most=1.2)


@case
def patterns(bench: Bench) -> Iterator[Row]:
    """grep -r over the system headers, with 50 patterns on opens"""
    flags, job = write_patterns(bench), ["grep", "-rc", "EOWNERDEAD", "/usr/include"]
    reported, quiet, strace, bare = bench.medians(
        [confined(bench, flags, *job), confined(bench, f"--quiet {flags}", *job),
         [*STRACE, *job], job], rounds=9)
    yield ratio("weir / strace", reported, strace, at_most=0.75)
    yield ratio("weir --quiet / strace", quiet, strace, at_most=0.75)
    yield ratio("weir / bare", reported, bare)
