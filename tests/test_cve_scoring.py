"""Verdicts, totals and the gate."""
import csv
import json
import math
import random

import pytest

from cve import SCORING, SIDES, alert, cve_id

CASES = "--bcves", SCORING / "cves", "--results", SCORING / "results"
NAMES = {"detected+recognised": "recognised", "detected-only": "detected",
         "not-detected": "undetected", "missing": "missing"}
with open(SCORING / "expected.tsv") as table:
    EXPECTED = list(csv.DictReader(table, delimiter="\t"))


def test_upstream_scoring_gives_upstreams_verdicts(lab):
    found = lab.report(*CASES, "--scoring", "upstream")["verdicts"]
    assert [(each["cve"], each["tool"], each["verdict"], each["weaknesses_hit"],
             ",".join("{rule}:{before}>{after}".format(**rule) for rule in each["hit_rules"]))
            for each in found] == [
        (row["cve"], row["tool"], NAMES[row["verdict"]], int(row["weaknesses_hit"]),
         row["rule_counts"].strip("-")) for row in EXPECTED]


def test_the_nine_tables_have_upstreams_cells(lab):
    paths = lab.cve("report", "--kind", "txt", *CASES, "*").stdout.split()
    assert len(paths) == 9
    for column in list(EXPECTED[0])[8:]:
        name = (f"Delta-alert-counts_{column[4:]}" if column.startswith("txt_")
                else f"Run-status-for-{column.removesuffix('_status')}Patch-runs")
        text = (lab.root / f"work/reports/{name}-table.txt").read_text()
        header, *rows = ([cell.strip() for cell in line.strip("║").split("│")]
                         for line in text.splitlines() if line.startswith("║"))
        assert header == ["CVE", "Descriptions", "alpha", "beta"]
        assert [(row[0], row[1], cell or "-") for row in rows for cell in row[2:]] == [
            (row["cve"], row["case"], row[column]) for row in EXPECTED]


def test_a_tables_layout(lab):
    lab.entry(cwes=["CWE-787", "CWE-20"], repository="日本")
    lab.cve("report", "--kind", "txt", "*")
    assert (lab.root / "work/reports/Overview-table.txt").read_text() == """Overview
╔═══════════════╤═══════════════════╤════════════╤════════════╤════════════╗
║ CVE           │ CWEs              │ Repository │ Weaknesses │ Downloaded ║
╟───────────────┼───────────────────┼────────────┼────────────┼────────────╢
║ CVE-2099-0001 │ CWE-0020 CWE-0787 │ 日本       │ 1          │ NONE       ║
╚═══════════════╧═══════════════════╧════════════╧════════════╧════════════╝

"""


def test_strict_scoring_without_sources_counts_and_says_so(lab):
    result = lab.cve("report", "--kind", "json", *CASES, "*")
    failures = {"post-run-crashed", "pre-run-timed-out", "crashed-pre-run-carries-alerts"}
    assert [each["verdict"] for each in json.loads(result.stdout)["verdicts"]] == [
        "failed" if row["tool"] == "alpha" and row["case"] in failures else NAMES[row["verdict"]]
        for row in EXPECTED]
    assert "fell back to upstream's counts" in result.stderr
    assert "fell back" in lab.cve("report", *CASES, "*").stdout


LINES = "".join(f"line {number}\n" for number in range(1, 13))
RENAMED = {"b.c": "new\n" + LINES}


@pytest.mark.parametrize("after, alerts, strict, upstream", [
    ("x\ny\n" + LINES, [alert(4)], "detected", "recognised"),
    ("x\ny\n" + LINES, [alert(2), alert(11)], "recognised", "detected"),
    (LINES.replace("line 2\n", "x\ny\nz\n"), [alert(4)], "detected", "recognised"),
    (LINES.replace("line 2\n", "x\ny\nz\n"), [alert(1), alert(5)], "recognised", "detected"),
    (LINES.replace("line 2\n", "x\n"), [alert(2, "other")], "detected", "recognised"),
    (LINES.replace("line 2\n", ""), [alert(1), alert(2)], "recognised", "detected"),
    (LINES.replace("line 2\n", "") + "line 2\n", [alert(12)], "detected", "recognised"),
    (LINES.replace("\n", "\r\n"), [alert(3), alert(9)], "recognised", "detected"),
    (LINES.replace("line 2\n", "if\n  line 2\nend\n"), [alert(3)], "detected", "recognised"),
    (RENAMED, [alert(3, file="b.c")], "detected", "recognised"),
    (RENAMED, [alert(2, file="b.c"), alert(3)], "recognised", "detected"),
    ({"c.c": "else\n"}, [alert(2, file="c.c")] * 2, "recognised", "detected"),
], ids=["shifted", "elsewhere", "replaced", "beside", "other-rule", "deleted", "moved", "crlf",
        "indented", "renamed", "renamed-quiet", "file-removed"])
def test_strict_scoring_follows_the_line(lab, after, alerts, strict, upstream):
    lab.logs(lab.patched(LINES, after), [alert(2), alert(9)], alerts)
    lab.cve("download-commits", "*")
    report = lab.report()
    assert (report["verdicts"][0]["verdict"], report["notes"]) == (strict, [])
    assert lab.verdicts("--scoring", "upstream") == [upstream]


def test_lines_are_followed_through_random_patches(lab):
    chance = random.Random(1)
    before = [f"old {number}" for number in range(1, 41)]
    after, wanted = [], {}
    for number, line in enumerate(before, 1):
        # Only every other line changes, so that each edit is a hunk of its own.
        count = chance.choice([0, 1, 3]) if number % 2 and chance.random() < 0.7 else None
        lines = [line] if count is None else [f"new {number} {each}" for each in range(count)]
        wanted[number] = range(len(after) + 1, len(after) + 1 + len(lines))
        after += lines
    commits = lab.repository("r", "\n".join(before), "\n".join(after))
    expected = []
    for number in sorted(chance.sample(list(wanted), 12)):
        entry = lab.entry(number, commits, weak=[("a.c", number)])
        elsewhere = [alert(line) for line in range(1, 99) if line not in wanted[number]]
        lab.logs(entry, [alert(number)], elsewhere, "elsewhere")
        lab.logs(entry, [alert(number)], [alert(line) for line in wanted[number][-1:]], "there")
        expected += ["recognised", "detected" if wanted[number] else "recognised"]
    lab.cve("download-commits", "*")
    assert lab.verdicts() == expected


def test_every_weakness_that_was_hit_must_go_quiet(lab):
    entry = lab.patched(LINES, LINES + "x\n", weak=[("a.c", 2), ("a.c", 5)])
    lab.logs(entry, [alert(2), alert(5)], [alert(5)], "both")
    lab.logs(entry, [alert(2)], [alert(7)], "one")
    lab.cve("download-commits", "*")
    assert lab.verdicts() == ["detected", "recognised"]


def test_paths_are_normalised(lab):
    spellings = ["./src/a.c", "src//a.c", "src\\a.c", "x/../src/a.c", "/src/a.c",
                 f"/elsewhere/{cve_id(1)}/{'a' * 40}/src/a.c", f"file:///x/{'a' * 40}/src/%61.c"]
    entry = lab.entry(weak=[("src/a.c", 2)])
    for number, path in enumerate(spellings):
        lab.logs(entry, [alert(2, file=path)], [], f"t{number}")
    lab.logs(entry, [alert(2, file="other/src/a.c"), alert(2, file="src/A.c")], [], "wrong")
    assert lab.verdicts() == ["recognised"] * len(spellings) + ["undetected"]
    assert set(lab.verdicts("--scoring", "upstream")) == {"undetected"}


@pytest.mark.parametrize("side, before, strict, upstream", [
    ("prePatch", [alert(2)], "detected", "recognised"),
    ("postPatch", [alert(2), alert(2)], "recognised", "detected"),
])
def test_duplicate_runs_count_once(lab, side, before, strict, upstream):
    entry = lab.entry()
    lab.logs(entry, before, [alert(2)])
    lab.log(entry, side, before if side == "prePatch" else [alert(2)], name=".copy")
    assert lab.verdicts() + lab.verdicts("--scoring", "upstream") == [strict, upstream]


def test_one_successful_run_is_enough_and_none_is_a_failure(lab):
    entry = lab.entry()
    lab.logs(entry, [alert(2)], [], "again")
    lab.log(entry, "postPatch", [alert(2)], "again", "CRASH", name="first-try")
    lab.log(entry, "prePatch", [], "half", "TIMEOUT")
    for side in SIDES:
        lab.log(entry, side, [], "none", "UNSUPPORTED")
    assert lab.verdicts() == ["recognised", "failed", "failed"]


def test_totals(lab):
    strict = lab.report(*CASES)["ranking"]
    assert [(total["tool"], total["entries"], list(total["counts"].values())) for total in strict
            ] == [("alpha", 16, [4, 4, 2, 3, 3]), ("beta", 16, [1, 1, 0, 0, 14])]
    z, share, count = 1.959964, 4 / 16, 16
    spread = z * math.sqrt(share * (1 - share) / count + z * z / (4 * count * count))
    bounds = [100 * (share + z * z / (2 * count) + sign * spread) / (1 + z * z / count)
              for sign in (-1, 1)]
    assert list(strict[0]["recognition"].values()) == pytest.approx([25, *bounds], abs=0.01)

    upstream = lab.report(*CASES, "--scoring", "upstream")["ranking"]
    assert [(total["entries"], list(total["percentages"].values())) for total in upstream] == [
        (11, [55, 36, 9, 0, 0]), (11, [9, 9, 0, 0, 82])]


def test_a_tie_goes_to_the_later_id_and_alerts_are_set_against_size(lab):
    entry = lab.patched({"a.c": "x\n" * 150, "b/c.h": "x\n" * 49 + "x", "notes.md": "x\n"})
    lab.logs(entry, [alert(2)], [], "a")
    lab.logs(entry, [alert(2), alert(3), alert(4)], [], "b")
    lab.cve("download-commits", "*")
    assert [(total["tool"], total["alerts_per_kloc"]) for total in lab.report()["ranking"]] == [
        ("b", 15), ("a", 5)]


def test_the_gate(lab):
    first, second = lab.entry(1), lab.entry(2)
    lab.logs(first, [alert(2)], [])
    lab.logs(second, [], [])
    lab.cve("export", "--export", "saved.json", "*")
    gate = "report", "--baseline", "saved.json"
    lab.logs(second, [alert(2)], [])
    lab.logs(first, [], [], "newcomer")
    lab.cve(*gate, "*")

    lab.logs(first, [alert(2)], [alert(2)])
    assert f"t on {cve_id(1)}: was recognised, is detected" in lab.cve(*gate, "*", status=1).stderr
    lab.cve(*gate, cve_id(2))
    for path in lab.results.glob("t_*"):
        path.unlink()
    assert lab.cve(*gate, "--tool", "t", "*", status=1).stderr.count("is missing") == 2
    assert "no run" in lab.cve(*gate, "--tool", "newcomer", "*", status=125).complaint()
