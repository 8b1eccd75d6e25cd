"""The page and the diff of a large report, beside jq."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Bench, Row, case, ratio

ACCESSES = 100_000
PROCESSES = 1000


def write_report(path: Path, cwd: str, seed: int) -> None:
    """A made-up build. One access in ten is to a temporary file; the other paths all differ."""
    chance = random.Random(seed)
    processes = [{"id": number, "parent": 1 if number > 1 else None, "pid": seed * 5000 + number,
                  "path": "/usr/bin/cc", "argv": ["cc", f"{number}.c"], "start_ms": number * 10,
                  "wall_ms": 20, "user_ms": 9, "system_ms": 3, "max_rss_kb": 9000,
                  "read_bytes": 0, "write_bytes": 0, "exit": {"code": 0}}
                 for number in range(1, PROCESSES + 1)]
    accesses: list[dict[str, object]] = []
    for number in range(ACCESSES):
        access: dict[str, object] = {
            "process": 1 + number * PROCESSES // ACCESSES, "kind": "read", "operation": "openat",
            "type": "file", "exists": True, "allowed": True, "count": 1,
            "path": f"{cwd}/modules/m{number // 100}/lib/file{number}.js"}
        if number % 20 < 2:
            temporary = f"/tmp/cc{chance.getrandbits(40):010x}.s" if number % 2 == 0 else None
            access.update(kind="write", exists=not temporary, exists_after=False,
                          path=temporary or accesses[-1]["path"],
                          operation="openat" if temporary else "unlink")
        accesses.append(access)
    path.write_text(json.dumps({
        "format": 1, "command": ["make"], "cwd": cwd, "exit": {"code": 0}, "incomplete": [],
        "processes": processes, "accesses": accesses, "connections": [], "flows": [],
        "findings": []}))


@case
def report(bench: Bench) -> Iterator[Row]:
    """a saved report of 100,000 accesses, against jq . on it"""
    write_report(bench.directory / "old.json", "/home/me/app", 1)
    write_report(bench.directory / "new.json", "/srv/ci/7/app", 2)
    commands = ["jq . new.json", '"$0" report new.json -o new.html', '"$0" diff old.json new.json']
    jq, page, diff = bench.medians([["sh", "-c", f"exec {command} >/dev/null", bench.weir]
                                    for command in commands], rounds=7)
    yield ratio("the page / jq", page, jq, at_most=3)
    yield ratio("a diff, moved / jq", diff, jq, at_most=3)
