"""Entries, configs, selectors and validation, as the OpenSSF CVE Benchmark has them."""
import json
import os

import pytest

from cve import SCORING, alert, cve_id, write_json

UPSTREAM = "/ossf-cve-benchmark/build/ts/contrib/tools/%s/src/%s.js"


def numbers(result):
    return [int(line[-4:]) for line in result.stdout.splitlines()]


@pytest.fixture
def mixed(lab):
    lab.entry(1, weak=[("a.js", 1)], cwes=["CWE-079"])
    lab.entry(2, weak=[("b.ts", 1), ("c.c", 1)], cwes=["CWE-78", "CWE-0400"], CVE="CVE-2020-0002")
    lab.entry(3, weak=[("bin/js", 1)], cwes=[])
    lab.entry(4, state="DISPUTED")
    lab.entry(5, weak=[])
    lab.entry(6, cwes=["CWE-200"])
    return lab


@pytest.mark.parametrize("selectors, expected", [
    ("*", [1, 2, 3, 6]), ("CVE-2099-0003 CVE-2099-0001", [1, 3]), ("year:2020", [2]),
    ("ext:js", [1]), ("ext:c", [2, 6]), ("CWE-0079 CWE-400", [1, 2]), ("CWE-7", []),
    ("mitre-cwe-top:1:2020", [1]), ("mitre-cwe-top:25:2020", [1, 2, 6]),
    ("mitre-cwe-top:4:2019", [1, 6]), ("incomplete", []), ("CVE-2099-0004", []),
    ("--allow-incomplete incomplete", [4, 5]),
])
def test_selectors(mixed, selectors, expected):
    assert numbers(mixed.cve("list", *selectors.split())) == expected


@pytest.mark.parametrize("selector", [
    "CVE-123-456", "cve-2099-0001", "CVE-2099-00001", "year:20", "mitre-cwe-top:26:2020",
    "mitre-cwe-top:5:2021", "ext:", ""])
def test_a_wrong_selector_is_refused(lab, selector):
    assert "is not a selector" in lab.cve("list", selector, status=125).complaint()


def test_a_star_that_the_shell_expanded_is_explained(lab):
    assert "in quotes" in lab.cve("list", "CVEs", "config.json", status=125).complaint()


def test_selectors_from_stdin(mixed):
    typed = "\ufeff# mine\r\nCVE-2099-0003\r\n\r\n ext:js\r\n"
    assert numbers(mixed.cve("list", "-", input=typed)) == [1, 3]
    assert numbers(mixed.cve("filter", "CWE-79", "year:2020", input=typed)) == [1]
    assert numbers(mixed.cve("filter", "--invert-match", "CWE-79", input=typed)) == [3]


def test_full_entries_are_padded_and_placed(lab):
    entry = lab.entry(cwes=["CWE-79", "NVD-CWE-Other"])
    entry["CWEs"][0] = "CWE-0079"
    assert lab.cve("list", "--full", "--no_sources", "*").stdout == (
        json.dumps(entry, indent=2) + "\n")
    listed = json.loads(lab.cve("list", "--fu", "--sou=./s", "*").stdout)
    assert listed["postPatch"]["localSourceDirectory"] == f"{lab.root}/s/{cve_id(1)}/{'b' * 40}"


def test_oddities_of_the_real_data_survive(lab):
    lab.entry(1, postPatch={"commit": "c" * 38}, cwes=[])
    lab.entry(2, postPatch={"commit": "1234567"}, weak=[("/index.js", 10.0)])
    without_cwes = lab.entry(3)
    del without_cwes["CWEs"]
    write_json(lab.root / f"CVEs/{cve_id(3)}.json", without_cwes)
    lab.run("ideal-analysis")
    assert lab.verdicts() == lab.verdicts("--scoring", "upstream") == ["recognised"] * 3
    assert b'"line":10}' in lab.contents()[f"ideal-analysis_{cve_id(2)}_prePatch.json"]


def test_files_as_people_save_them(lab):
    text = json.dumps(lab.entry(state="published"), indent=1).replace("\n", "\r\n")
    (lab.root / f"CVEs/{cve_id(1)}.json").write_text(f"\ufeff// mine\r\n{text[:-1]},}}")
    result = lab.cve("list", "*")
    assert (numbers(result), result.stderr) == ([1], "")


def test_damaged_files_are_named_and_the_rest_are_read(lab):
    good = lab.entry(1)
    lab.logs(good, [alert(2)], [])
    lab.entry(2, extra=1)
    lab.entry(3, weak=[("a.c", "2")])
    write_json(lab.root / "CVEs/twin.json", good)
    (lab.root / "CVEs/README.md").write_text("# Entries\n")
    (lab.root / "CVEs/folder").mkdir()
    os.mkfifo(lab.results / "fifo")
    (lab.results / "cut.json").write_text('{"runs": [{"CVE"')
    (lab.results / "deep.json").write_text("[" * 100_000)
    lab.log(good, "prePatch", name="status.json", status="FINE\x1b[2J")
    lab.log(good, "prePatch", name="other.json", commit="f" * 40)

    result = lab.cve("report", "--kind=json", "--no_sources", "*")
    assert [each["verdict"] for each in json.loads(result.stdout)["verdicts"]] == ["recognised"]
    for cause in ("0002.json: unknown key 'extra'", "twin.json: CVE-2099-0001 is there twice",
                  "0003.json: prePatch.weaknesses[0].location.line: expected a number",
                  "README.md: line 1, column 1: not JSON", "folder: a folder",
                  "fifo: not a regular file", "cut.json: line 1, column 17", "nests deeper",
                  "status.json: runs[0].status: 'FINE\\x1b[2J' is not one of",
                  "other.json: runs[0] is of neither commit"):
        assert cause in result.stderr
    assert numbers(lab.cve("list", "--non-fatal-validation-errors", "*")) == [1, 2, 3]


@pytest.mark.parametrize("changes, field", [
    ({"CVE": "../../up"}, "CVE"), ({"CVE": ".."}, "CVE"), ({"CVE": "a\0/b"}, "CVE"),
    ({"repository": "--upload-pack=touch made"}, "repository"),
    ({"postPatch": {"commit": "--orphan=x"}}, "postPatch.commit"),
    ({"postPatch": {"commit": "a/../../../up"}}, "postPatch.commit"),
])
def test_fields_cannot_become_options_or_paths(lab, changes, field):
    lab.entry(**changes)
    assert f".json: {field}: " in lab.cve("download-commits", "*").stderr
    assert not (lab.root / "work").exists()
    lab.cve("validate", "--schema", "BCVE", "CVEs", status=1)


def test_defaults_follow_the_config_and_given_paths_the_caller(lab):
    lab.entry()
    write_json(lab.root / "sub/c.json", {"bcves": "CVEs", "surplus": 1})
    result = lab.cve("run", "--config", "sub/c.json", "--tool", "ideal-analysis", "*")
    assert "unknown key 'surplus'" in result.stderr
    assert len(lab.contents(lab.root / "sub/work/results")) == 2
    write_json(lab.root / "sub/c.json", {"results": ""})
    assert "'results' is empty" in lab.cve("tools", "--config=sub/c.json", status=125).complaint()


@pytest.mark.parametrize("text, warns", [
    ('{"tools": {"e": {"bin": "%s", "args": ["%s",], "options": {"code": "%s"}}}}', False),
    ('{"tools": {"e": {"bin": "%s", "args": ["%s"]}, "options": {"code": "%s"}}}', True),
])
def test_the_sample_configs_of_the_benchmarks_manual(lab, text, warns):
    lab.patched()
    lab.outside()
    tool = lab.config["tools"]["t"]
    (lab.root / "config.json").write_text(text % (tool["bin"], tool["args"][1], "print('mine')"))
    assert "- options" not in lab.cve("tools").stdout
    assert ("belongs inside it" in lab.run("e").stderr) == warns
    assert "mine\n" in lab.output("e")


def test_an_invalid_tool_is_not_mistaken_for_the_built_in_one(lab):
    lab.tool("gcc", "weir", "cve", "driver", "gcc", timeout="5")
    assert "tools.gcc.timeout: expected a number" in lab.run("gcc", status=125).stderr


def test_the_benchmarks_own_drivers_need_not_be_installed(lab):
    lab.entry()
    lab.tool("t", "node", str(lab.root) + UPSTREAM % (("ideal-analysis",) * 2))
    assert "the built-in ideal-analysis driver is used" in lab.run("t").stderr
    assert lab.alerts() == [[(f"rule-for-{cve_id(1)}", "a.c", 2)], []]


@pytest.mark.parametrize("command", ["list", "filter", "report", "export", "download-commits",
                                     "run --tool gcc"])
def test_an_empty_folder_gets_advice(weir, command):
    result = weir.run("cve", *command.split(), "*")
    assert result.status == 125 and "weir cve init" in result.complaint()


@pytest.mark.parametrize("arguments, words", [
    ("run *", "no --tool"), ("run --tool gcc", "no selector"), ("lsit", "did you mean 'list'"),
    ("run --tool cpcheck *", "did you mean 'cppcheck'"), ("upload-commits *", "archive"),
    ("run --tool gcc --shard 0/2 *", "--shard"), ("run --tool gcc --shard 3/2 *", "--shard"),
    ("run --tool gcc --jobs 0 *", "--jobs"), ("report --re x *", "--results or --reports"),
    ("report --kind htlm *", "did you mean 'html'"), ("report --tool gcc *", "has no run"),
    ("validate x", "--schema"), ("driver gcc", "expected"), ("list --bcves= *", "is empty"),
])
def test_misuse(lab, arguments, words):
    assert words in lab.cve(*arguments.split(), status=125).complaint()


def test_validate(lab):
    result = lab.cve("validate", "--schema", "BCVE", SCORING / "cves")
    assert result.stdout == "16 files are valid\n"
    lab.cve("validate", "--schema", "Log", SCORING / "results")
    lab.cve("validate", "--schema", "Config", "config.json")
    for schema, value, cause in [
        ("Log", {"runs": [], "x": 1}, "unknown key 'x'"),
        ("Log", {"runs": [{"CVE": "", "commit": "", "toolID": "", "status": "success"}]}, "status"),
        ("BCVE", {**lab.entry(), "CWEs": None}, "CWEs: expected a list"),
        ("Export", [lab.entry(), {}], "[1]: 'CVE' is missing"),
        ("Export", lab.entry(), "expected a list"),
        ("Config", {"tools": {"t": {"bin": "", "args": [], "timout": 1}}}, "mean 'timeout'"),
    ]:
        write_json(lab.root / "bad.json", value)
        assert cause in lab.cve("validate", "--schema", schema, "bad.json", status=1).stderr
