"""The cost of `weir cve` itself, and how it uses cores."""

import json
import resource
import sys
from collections.abc import Iterator

from bench.measure import Bench, Command, Row, case, ratio

ENTRIES = 223  # as many as the OpenSSF CVE Benchmark has

BUSY_DRIVER = """
import json, sys
inputs = json.load(open(sys.argv[-1]))
sum(number * number for number in range(5_000_000))
runs = [{"CVE": entry["CVE"], "commit": entry[side]["commit"], "toolID": inputs["toolID"],
         "status": "SUCCESS"} for entry in inputs["bcves"] for side in ("prePatch", "postPatch")]
json.dump({"runs": runs}, open(inputs["config"]["results"] + "/log.json", "w"))
"""


def write_entries(bench: Bench, count: int) -> str:
    """Returns the folder that holds them, under CVEs/."""
    folder = bench.directory / str(count) / "CVEs"
    folder.mkdir(parents=True)
    for number in range(count):
        weakness = {"location": {"file": "lib/index.js", "line": number + 1},
                    "explanation": "Uncontrolled command line"}
        entry = {"CVE": f"CVE-2099-{number:04}", "state": "PUBLISHED", "repository": "unused",
                 "prePatch": {"commit": f"{number:040x}", "weaknesses": [weakness]},
                 "postPatch": {"commit": f"{number + count:040x}"}, "CWEs": ["CWE-078", "CWE-088"]}
        (folder / f"{entry['CVE']}.json").write_text(json.dumps(entry, indent=2))
    return str(count)


def afresh(bench: Bench, folder: str, *commands: str) -> Command:
    """Each time with results of its own, so that no removal is timed."""
    steps = "; ".join(f'"$0" cve {command} "*"' for command in commands)
    return ["sh", "-ec", f'cd {folder}; results="--results=results-$$"; {steps}', bench.weir]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@case
def cve(bench: Bench) -> Iterator[Row]:
    """list, run and report --kind txt, with the ideal driver"""
    few, many = (afresh(bench, write_entries(bench, count), "list",
                        "run $results --tool ideal-analysis", "report $results --kind txt")
                 for count in (ENTRIES, 10 * ENTRIES))
    node = ["sh", "-ec", "for _ in $(seq 30); do node -e 0; done"]
    small, large, starts = bench.medians([few, many, node], rounds=7)
    yield ratio("223 entries / 30 starts of node", small, starts, at_most=1)
    yield ratio("2,230 entries / 223", large, small, at_most=13)

    before = children_seconds()
    bench.medians([few], rounds=1)
    runs = 1 + (bench.rounds or 1)
    yield Row("CPU-seconds for 223 entries", (children_seconds() - before) / runs, "", at_most=2.2)


@case
def cve_jobs(bench: Bench) -> Iterator[Row]:
    """eight jobs of an outside driver that only computes, in the sandbox"""
    folder = write_entries(bench, 8)
    tool = {"bin": sys.executable, "args": ["-S", "-c", BUSY_DRIVER],
            "options": {"weir": {"sources": False}}}
    (bench.directory / folder / "config.json").write_text(json.dumps({"tools": {"busy": tool}}))
    one, two = bench.medians([afresh(bench, folder, f"run $results --tool busy --jobs {jobs}")
                              for jobs in (1, 2)], rounds=5)
    yield ratio("two jobs / one", two, one, at_most=round(1 / 1.7, 3))
