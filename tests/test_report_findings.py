"""Findings in each form of a report."""
import json
import os
from pathlib import Path

import jsonschema
import pytest

from harness import only
from test_report_samples import (AWKWARD_NAMES, SCHEMA, VALIDATOR, convert, report, show, spelled,
                                 stays_text)

RULES = SCHEMA["$defs"]["finding"]["properties"]["rule"]["enum"]
SEARCH = {"runs": 12345, "inputs": 9, "solved": 4, "seed_edges": 10, "edges": 31, "timeouts": 2,
          "unconfirmed": 1, "stdin": False}


def place(line, file="/home/me/app/parse.c", function="parse"):
    return {**spelled(function=function, file=file), "line": line}


def finding(location=place(88), input="/home/me/app/found/findings/1.bin", **fields):
    origins = [{**spelled(source=input), "start": 8, "end": 12}]
    return {"rule": "use-after-free", "cwe": 416, "message": "read of 4 bytes",
            **spelled(input=input), "location": location, "origins": origins,
            "stack": [{"module": "/usr/lib/libc.so.6", "offset": 4096}, location],
            "allocated": [place(10)], "freed": [place(20)], "check": place(80),
            "found_ms": 1500, **fields}


def hunted(*findings, **fields):
    return report(**{"command": ["./parse", "--in=@@"], "exit": None, "processes": [],
                     "search": SEARCH, "findings": list(findings), **fields})


def sarif(weir, document):
    """The one run of a log that follows GitHub's rules for code scanning."""
    log = json.loads(convert(weir, document, "out.sarif"))
    assert log["$schema"] and log["version"] == "2.1.0"
    run = only(log["runs"])
    rules = run["tool"]["driver"]["rules"]
    assert run["tool"]["driver"]["name"] == "weir"
    assert [rule["id"] for rule in rules] == RULES
    for rule in rules:
        for key in "shortDescription", "fullDescription", "help":
            assert 0 < len(rule[key]["text"]) <= 1024
        assert 0.1 <= float(rule["properties"]["security-severity"]) <= 10
    for result in run["results"]:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["message"]["text"]
        assert result["partialFingerprints"]["primaryLocationLineHash"]
        physical = only(result["locations"])["physicalLocation"]
        assert physical["artifactLocation"]["uri"].isascii()
        assert all(physical["region"][key] >= 1
                   for key in ("startLine", "startColumn", "endLine", "endColumn"))
    return run


def test_every_field_is_in_the_schema_and_is_read_back(weir):
    document = hunted(finding(input=b"/\xff"))
    VALIDATOR.validate(document)
    assert json.loads(convert(weir, document, "out.json")) == document
    assert document["findings"][0].keys() == SCHEMA["$defs"]["finding"]["properties"].keys()


def test_the_summary_tells_the_whole_story(weir):
    assert show(weir, hunted(finding())).stdout == """\
weir: 1 finding in ./parse --in=@@ after 41ms
  Runs        12,345, of which 2 timed out
  Edges       31, of which the seeds reach 10
  Queue       9 inputs, of which 4 solved
  Left out    1 fault that did not happen again

use-after-free (CWE-416) at parse.c:88 in parse
  What        read of 4 bytes
  Stack       libc.so.6+0x1000
              parse.c:88 in parse
  Allocated   parse.c:10 in parse
  Freed       parse.c:20 in parse
  Caused by   bytes 8 to 11
  Last check  parse.c:80 in parse
  Reproduce   ./parse --in=found/findings/1.bin
"""


def test_the_command_that_reproduces_is_quoted(weir):
    document = hunted(finding(input="/a b/$(id)"), command=["./parse"],
                      search={**SEARCH, "stdin": True})
    assert b"Reproduce   ./parse < '/a b/$(id)'\n" in convert(weir, document, "out.txt")


def awkward():
    return hunted(*(finding(place(1, b"/" + name, name), b"/" + name, message="\x1b[a](b)")
                    for name in AWKWARD_NAMES), finding({"offset": 7}), incomplete=["A note."])


def test_awkward_names_stay_text(weir):
    assert stays_text(show(weir, awkward()).stdout)
    assert stays_text(convert(weir, awkward(), "out.txt").decode())
    for result in sarif(weir, awkward())["results"]:
        assert "](" not in result["message"]["text"]
    assert stays_text((weir.workspace / "out.sarif").read_text())


@pytest.mark.parametrize("change, message", [
    ({"rule": "leak"}, "findings[0].rule: 'leak' is not one of"),
    ({"stack": [place(1), 3]}, "findings[0].stack[1]: expected an object"),
    ({"location": None}, "findings[0].location: expected an object"),
    ({"origins": [{"start": 4, "end": 4}]}, "findings[0].origins[0].end: expected a whole number"),
])
def test_a_wrong_finding_is_named(weir, change, message):
    assert message in show(weir, hunted({**finding(), **change})).complaint()


def test_sarif_names_lines_from_the_top_of_the_repository(weir):
    (weir.workspace / ".git").mkdir()
    source = weir.workspace / "my parser.c"
    source.write_text("int a;\n    use(é);\r\n")

    def result(line):
        document = hunted(finding(place(line, source)), cwd=weir.workspace / "build")
        return only(sarif(weir, document)["results"])

    before = result(2)
    assert before["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20parser.c", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 2, "startColumn": 5, "endLine": 2, "endColumn": 12}}
    assert len(before["stacks"]) == 3
    assert only(before["attachments"])["regions"] == [{"byteOffset": 8, "byteLength": 4}]
    source.write_text("int a;\nint b;\nuse(é);\n")
    assert result(3)["partialFingerprints"] == before["partialFingerprints"]
    assert result(2)["partialFingerprints"] != before["partialFingerprints"]


def test_sarif_without_findings_says_that_there_are_none(weir):
    assert sarif(weir, hunted())["results"] == []


def test_sarif_follows_its_schema(weir):
    if "WEIR_SARIF_SCHEMA" not in os.environ:
        pytest.skip("WEIR_SARIF_SCHEMA does not name a copy of the SARIF 2.1.0 schema")
    schema = json.loads(Path(os.environ["WEIR_SARIF_SCHEMA"]).read_bytes())
    for document in awkward(), hunted(), hunted(finding(origins=[], stack=[])):
        jsonschema.validate(json.loads(convert(weir, document, "out.sarif")), schema,
                            format_checker=jsonschema.FormatChecker())
