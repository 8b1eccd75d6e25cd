"""The built-in drivers: against the real tools, and against stand-ins for CodeQL and njsscan."""
import json
import os
import subprocess

import pytest

from cve import Lab, cve_id, write_json, write_program
from harness import BUILD, PYTHON, ROOT, SANITIZED, require

UNSUPPORTED = ["UNSUPPORTED"] * 2
FREED = """#include "alloc.h"
void f(int *p) {
    free(p);
    %s
}
void g(char *from) { char to[4]; strcpy(to, from); }
"""
HEADER = "void free(void *);\nchar *strcpy(char *, const char *);\n"


def use_after_free(lab, after="", **keywords):
    """The names would trip a driver that does not escape them."""
    versions = [{"-a b%20.c": FREED % line, "include/alloc.h": HEADER, "bad.c": '#error "no"\n'}
                for line in ("*p = 1;", after)]
    return lab.patched(*versions, **{"weak": [("-a b%20.c", 4)], "cwes": ["CWE-416"], **keywords})


@pytest.mark.parametrize("tool, rule", [
    ("gcc", "-Wanalyzer-use-after-free"), ("clang", "unix.Malloc"),
    ("clang-tidy", "clang-analyzer-unix.Malloc"), ("cppcheck", "deallocuse")])
def test_c_analysers(lab, tool, rule):
    require(tool)
    use_after_free(lab)
    use_after_free(lab, "}} (", number=2)
    lab.entry(3, weak=[("a.js", 1)])
    lab.entry(4, cwes=["CWE-79"])
    assert "could not analyse -a b%20.c" in lab.run(tool, status=1).stderr
    assert lab.alerts(tool) == [[(rule, "-a b%20.c", 4)], []]
    assert lab.statuses(tool, 2) == ["SUCCESS", "CRASH"]
    assert lab.statuses(tool, 3) == lab.statuses(tool, 4) == UNSUPPORTED
    assert lab.verdicts() == ["recognised", "failed", "failed", "failed"]
    assert any(character.isdigit() for character in lab.report()["ranking"][0]["version"])
    lab.cve("validate", "--schema", "Log", lab.results)


def test_cppcheck_may_fail_under_an_odd_ifdef(lab):
    require("cppcheck")
    use_after_free(lab, "\n#ifdef ODD\n}} (\n#endif")
    lab.run("cppcheck")
    assert lab.verdicts() == ["recognised"]
    assert "syntaxError" in lab.output("cppcheck")


def test_rules_follow_the_cwes_unless_told_otherwise(lab):
    require("flawfinder")
    text = "void f(char *a, char *b) {\n    strcpy(a, b);\n    system(a);\n}\n"
    commits = lab.repository("r", {"a b.c": text}, {"a b.c": "int x;\n"})
    for number, cwes in enumerate([["CWE-787"], ["CWE-78", "CWE-20"], [], ["CWE-416"]], 1):
        lab.entry(number, commits, [("a b.c", 2)], cwes)
    lab.built_in("flawfinder", "all", rules="all")
    lab.run("flawfinder", "--tool", "all")
    assert [sorted(each[1:] for each in lab.alerts(*job)[0]) for job in [
        ("flawfinder", 1), ("flawfinder", 2), ("flawfinder", 3), ("all", 4)]] == [
        [("a b.c", line) for line in lines] for lines in ([2], [3], [2, 3], [2, 3])]
    assert lab.statuses("flawfinder", 4) == UNSUPPORTED


def test_an_entrys_own_flags_and_the_reproduction(lab):
    entry = lab.patched("int f(int x)\n{ return x / ZERO; }\n", "int x;\n", cwes=["CWE-369"])
    information = write_json(lab.root / "recipes.json", {cve_id(1): {"flags": ["-DZERO=(0 + 0)"]}})
    lab.built_in("gcc", "t", cveInformation=information.name)
    lab.run("t")
    assert lab.verdicts() == ["recognised"]
    again = lab.weir.bare("sh", "-ec", lab.runs()[0]["reproduction"],
                          cwd=lab.sources / cve_id(1) / entry["prePatch"]["commit"])
    assert "a.c:2" in again.stderr and "div-by-zero" in again.stderr


def place(uri, line=1, **artifact):
    location = {"artifactLocation": {**({"uri": uri} if uri else {}), **artifact},
                "region": {"startLine": line}}
    return {"locations": [{"physicalLocation": location}]}


def sarif_tool(lab, log, *command, **options):
    """A tool that prints this log, with SRC standing for the checkout."""
    write_json(lab.root / "log.json", log)
    lab.built_in("sarif", "t", **options,
                 command=list(command) or ["sed", "s|SRC|{source}|g", "log.json"])


def test_sarif_in_all_its_spellings(lab):
    lab.patched({"a.c": "", "50%25.c": ""})
    driver = {"name": "x", "version": "1.2", "rules": [{"id": "zero"}, {"id": "one"}]}
    kept = [
        {"ruleId": "plain", **place("./a.c"), "kind": "fail", "surplus": 1},
        {"rule": {"id": "nested"}, **place("file://SRC/d/a%20b.c", 2)},
        {"ruleIndex": 1, **place("d/a b.c", uriBaseId="UNDEFINED")},
        {"rule": {"index": 0}, **place(None, index=0)},
        {"ruleId": "chained", **place("c.c", uriBaseId="INNER")},
        {"ruleId": "raw", **place("SRC/50%25.c"), "suppressions": [{"status": "rejected"}]},
    ]
    dropped = [
        {"ruleId": "x", **place("a.c"), "kind": "pass"}, {"ruleId": "x"}, None,
        {"ruleId": "x", **place("a.c"), "suppressions": [{"kind": "inSource"}]},
        {"ruleId": "x", **place("a.c", None)}, {"ruleId": "x", **place("/usr/include/stdio.h")},
        {"ruleId": "x", **place("../up.c")}, {"ruleId": "x", **place(None, index=7)},
    ]
    bases = {"INNER": {"uri": "e/", "uriBaseId": "OUTER"}, "OUTER": {"uri": "file://SRC/d/"},
             "LOOP": {"uri": "./", "uriBaseId": "LOOP"}}
    sarif_tool(lab, {"runs": [
        {"tool": {"driver": driver}, "results": kept + dropped, "originalUriBaseIds": bases,
         "artifacts": [{"location": {"uri": "listed.c"}}]},
        {"tool": {"driver": driver}, "originalUriBaseIds": bases,
         "results": [{"ruleId": "2", **place("a.c", uriBaseId="LOOP")}]},
    ]})
    lab.run("t")
    assert lab.alerts()[0] == [
        ("plain", "a.c", 1), ("nested", "d/a b.c", 2), ("one", "d/a b.c", 1),
        ("zero", "listed.c", 1), ("chained", "d/e/c.c", 1), ("raw", "50%25.c", 1), ("2", "a.c", 1)]


@pytest.mark.parametrize("log, status", [
    ({"runs": [{"results": []}]}, "SUCCESS"), ({"runs": [{"results": None}]}, "CRASH"),
    ({"runs": []}, "CRASH"), ("text", "CRASH"),
    ({"runs": [{"results": [], "invocations": [{"executionSuccessful": False}]}]}, "CRASH")])
def test_sarif_decides_whether_the_tool_worked(lab, log, status):
    lab.patched()
    sarif_tool(lab, log, "sh", "-c", 'cp "$0" "$1"; exit 1', "log.json", "{output}")
    lab.run("t", status=int(status != "SUCCESS"))
    assert lab.statuses() == [status] * 2


def test_a_sarif_tool_can_be_held_to_languages_and_cwes(lab):
    lab.patched()
    lab.entry(2, weak=[("a.js", 1)])
    lab.entry(3, cwes=["CWE-416"])
    rules = [{"id": name, "properties": {"tags": [f"external/cwe/cwe-{name}"]}}
             for name in ("079", "120")]
    results = [{"ruleId": "079", **place("a.c")}, {"ruleId": "120", **place("a.c")},
               {"ruleId": "taxon", **place("a.c"),
                "taxa": [{"id": "787", "toolComponent": {"name": "cwe"}}]}]
    sarif_tool(lab, {"runs": [{"tool": {"driver": {"rules": rules}}, "results": results}]},
               extensions=["c"], cwes=[120, "CWE-79"], rules="cwe")
    lab.run("t")
    assert [each[0] for each in lab.alerts()[0]] == ["120", "taxon"]
    assert lab.statuses(number=2) == lab.statuses(number=3) == UNSUPPORTED


def commands(lab, tool):
    """What the first side's reproduction says was run, without the program's path."""
    lines = lab.runs()[0]["reproduction"].splitlines()
    return [line.partition(f"/{tool} ")[2] for line in lines[2:]]


CODEQL = f"""#!{PYTHON} -S
import json, os, sys
words = sys.argv[1:]
if words[:2] == ["resolve", "qlpacks"]:
    assert words[2::2] == ["--search-path", "--format"] and words[-1] == "json"
    print(json.dumps({{"codeql-javascript": [words[3] + "/ql/src"]}}))
elif words[:2] == ["resolve", "metadata"]:
    print(open(words[-1]).read())
elif words[:2] == ["database", "create"]:
    os.mkdir(words[-1])
elif words[:2] == ["database", "analyze"]:
    output, database, *queries = words[words.index("--output") + 1:]
    assert os.path.isdir(database)
    at = lambda line: {{"artifactLocation": {{"uri": "a.js"}}, "region": {{"startLine": line}}}}
    json.dump({{"runs": [{{"results": [
        {{"ruleId": json.load(open(query))["id"], "locations": [{{"physicalLocation": at(1)}}],
         "relatedLocations": [{{"id": id, "physicalLocation": at(id + 5)}} for id in (1, 2)]}}
        for query in queries]}}]}}, open(output, "w"))
"""


def test_codeql_against_a_stand_in(lab):
    displaced, pack = "js/shell-command-constructed-from-input", lab.weir.scratch / "pack/ql/src"
    usual = {"kind": "problem", "precision": "high", "tags": "security external/cwe/cwe-078"}
    for name, changes in {"a": {}, "b": {"id": displaced, "kind": "path-problem"},
                          "low": {"precision": "low"}, "metric": {"kind": "metric"},
                          "other": {"tags": "external/cwe/cwe-780"}, "experimental/e": {}}.items():
        write_json(pack / f"{name}.ql", {"id": name, **usual, **changes})
    commits = lab.repository("r", {"a.js": "x"}, {"a.js": "y"})
    for number, cwe in enumerate(["CWE-78", "CWE-22", "CWE-22"], 1):
        lab.entry(number, commits, [("a.js", 1)], [cwe])
    information = write_json(lab.weir.scratch / "info.json", {cve_id(3): {"queries": ["low"]}})
    lab.built_in("codeql", "t", codeql=str(write_program(lab.weir.scratch / "cq/codeql", CODEQL)),
                 searchPath=str(pack.parent.parent), cveInformation=str(information))
    lab.run("t")
    assert lab.alerts()[0] == [("a", "a.js", 1), (displaced, "a.js", 7)]
    assert lab.statuses(number=2) == UNSUPPORTED
    assert lab.alerts(number=3)[0] == [("low", "a.js", 1)]
    assert commands(lab, "codeql") == [
        f"query compile {pack}/a.ql {pack}/b.ql",
        'database create --logdir "$tmp"/logs --source-root "$src" --language javascript '
        '"$tmp"/database',
        'database analyze --logdir "$tmp"/logs --format sarifv2.1.0 --output "$tmp"/results.sarif '
        f'"$tmp"/database {pack}/a.ql {pack}/b.ql']


def test_njsscan_against_a_stand_in(lab):
    folder = lab.weir.scratch / "njs"
    log = {"runs": [{"results": [{"ruleId": "eval", **place("file://SRC/a b.js", 3)}]},
                    {"results": [{"ruleId": "control", "locations": []}]}]}
    write_json(folder / "log.json", log)
    write_program(folder / "bin/njsscan", f"""#!/bin/sh -e
        test "${{PATH%%:*}}" = {folder}/bin
        sed "s|SRC|$5|" "$PYTHONPATH/log.json" > "$3"; exit 1""")
    lab.patched({"a b.js": "x"}, {"a b.js": "y"}, weak=[("a b.js", 3)], cwes=["CWE-94"])
    assert "pip install" in lab.cve("install", "nodejsscan", "--dir", "none", status=1).stdout
    lab.cve("install", "nodejsscan", "--dir", folder)
    lab.run("nodejsscan")
    assert lab.alerts("nodejsscan")[0] == [("eval", "a b.js", 3)]
    assert lab.runs("nodejsscan")[0]["reproduction"].endswith(
        '/njsscan --sarif --output "$tmp"/results.sarif --missing-control "$src"\n')


def test_the_manuals_driver_works(lab):
    manual = (ROOT / "docs/cve-drivers.md").read_text()
    (lab.root / "grep.py").write_text(manual.split("```python\n")[1].split("```")[0])
    lab.tool("grep", PYTHON, "grep.py")
    lab.patched("one\nstrcpy(a, b);\n")
    lab.run("grep")
    assert lab.verdicts() == ["recognised"]


def test_install_keeps_the_rest_of_the_config(lab):
    path = lab.root / "config.json"
    path.write_text('// mine\n{"tools": {"x": {"bin": "x", "args": [],}, // kept\n'
                    '"gcc": {"bin": "old", "args": [], "timeout": 5, "options": {"flags": "-g"}}}}')
    lab.cve("install", "gcc")
    lab.cve("install", "ideal-analysis")
    text = path.read_text()
    assert text.startswith("// mine\n") and '"x": {"bin": "x", "args": [],}, // kept\n' in text
    assert '"timeout": 5' in text and '"flags": "-g"' in text and "old" not in text
    assert "- ideal-analysis\n- x\n- gcc\n" in lab.cve("tools").stdout

    result = lab.cve("install", "cppcheck", env={"PATH": str(lab.root)}, status=1)
    assert "sudo apt install cppcheck\n" in result.stdout and path.read_text() == text


def own_verdicts(weir, tool):
    result = weir.run("cve", "report", "--kind", "json", "--tool", tool, "*")
    return {int(each["cve"][-4:]): each["verdict"] for each in json.loads(result.stdout)["verdicts"]
            if not each.get("unsupported")}


@pytest.mark.each_user
def test_a_new_user_starts_with_init(weir):
    require("git", "cppcheck")
    result = weir.run("cve", "init")
    assert result.status == 0 and "model-written, are not real CVEs, and favour" in result.stdout
    assert weir.run("cve", "validate", "--schema", "BCVE", "CVEs").stdout == "10 files are valid\n"
    assert weir.run("cve", "validate", "--schema", "Config", "config.json").status == 0
    assert weir.run("cve", "run", "--tool", "cppcheck", "*").status == 0
    verdicts = own_verdicts(weir, "cppcheck")
    assert (len(verdicts), verdicts[1], verdicts[2]) == (7, "recognised", "recognised")
    assert "favour weir" in weir.run("cve", "report", "*").stdout
    assert weir.bare("grep", "-rE", "FAULT|FIXED", "work/sources").status == 1

    mine = weir.workspace / f"CVEs/{cve_id(1)}.json"
    mine.write_text("mine")
    config = (weir.workspace / "config.json").read_text()
    assert "Wrote 0 new" in weir.run("cve", "init").stdout
    assert (mine.read_text(), (weir.workspace / "config.json").read_text()) == ("mine", config)


def test_the_samples_work_offline_after_a_move(weir):
    require("git")
    weir.run("cve", "init")
    moved = weir.workspace.rename(weir.scratch / "moved")
    result = weir.run("cve", "download-commits", cve_id(1), cwd=moved,
                      env={"GIT_ALLOW_PROTOCOL": "file"})
    assert result.status == 0, result
    assert len(list(moved.glob("work/sources/CVE-*/*/label.c"))) == 2


def test_eslint_is_installed_and_run(weir):
    require("npm", "node")
    if SANITIZED:
        pytest.skip("it was installed and run in the first pass")
    if subprocess.run(["npm", "view", "--fetch-retries=0", "--fetch-timeout=20000",
                       "eslint-plugin-security@1.4.0", "version"], capture_output=True).returncode:
        pytest.skip("npm's registry cannot be reached")
    weir.run("cve", "init")
    assert "weir cve install eslint" in weir.run("cve", "run", "--tool", "eslint", "*").stderr
    # With the caller's own settings and cache.
    assert weir.run("cve", "install", "eslint", env=os.environ).status == 0
    assert weir.run("cve", "run", "--tool", "eslint", "*").status == 0
    assert own_verdicts(weir, "eslint") == {8: "recognised", 9: "recognised", 10: "detected"}

    (weir.workspace / "CVEs").rename(weir.workspace / "samples")
    tools = json.loads((weir.workspace / "config.json").read_text())["tools"]
    lab = Lab(weir)
    lab.built_in("eslint", "t", **tools["eslint"]["options"])
    script = "#!/usr/bin/env node\neval(process.argv[2]); // eslint-disable-line\n"
    lab.patched({"bin/x": script, ".eslintignore": "bin\n", "broken.js": "(("},
                {"bin/x": "#!/usr/bin/env node\n(("}, number=11, weak=[("bin/x", 2)], cwes=[])
    lab.run("t", status=1)
    assert lab.statuses(number=11) == ["SUCCESS", "CRASH"]
    assert lab.report()["verdicts"][0]["weaknesses_hit"] == 1


def test_weir_hunt_finds_the_fault_and_not_its_twin(weir):
    require("git", "z3")
    if SANITIZED or not (BUILD / "engine/weir-amd64-linux").exists():
        pytest.skip("this needs the engine, and is tried in the first pass")
    weir.run("cve", "init")
    result = weir.run("cve", "run", "--tool", "weir-hunt", cve_id(2), cve_id(8))
    assert result.status == 0 and "1 had no rules" in result.stderr, result
    assert own_verdicts(weir, "weir-hunt")[2] == "recognised"
