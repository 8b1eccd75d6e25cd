"""Reading and writing the JSON form."""
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from test_report_samples import (AWKWARD_NAMES, SCHEMA, VALIDATOR, connection, convert, process,
                                 quick, read, report, reports, show, spelled, stays_text, typical,
                                 wrote)

CLEAN = json.dumps(typical(), indent=1)


def refusal(weir, document):
    result = show(weir, document, "-o", "out.txt")
    assert (result.status, result.stdout, os.listdir(weir.workspace)) == (125, "", [])
    return result.complaint().removeprefix(f"weir: {weir.scratch}/run.json: ")


@quick(40)
@given(document=reports())
def test_nothing_is_lost(weir, document):
    written = convert(weir, document, "out.json")
    assert json.loads(written) == document
    assert convert(weir, written, "out.json") == written
    VALIDATOR.validate(document)


def test_every_field_is_in_the_schema_and_is_read_back(weir):
    bad = b"/\xff"
    document = report(
        wrote(bad, **spelled(other_path=bad)), cwd=bad, command=[bad],
        processes=[process(path=bad, survivor="killed", argv=[bad], **spelled(script=bad))],
        connections=[connection("bind", bad, "unix")],
        network_closed={"process": 1, "at_ms": 1.5, "cut": ["[::1]:80"], **spelled(path=bad)},
        taint={"origins": True, "pointers": False})
    assert json.loads(convert(weir, document, "out.json")) == document
    assert document.keys() | {"search", "solving"} == SCHEMA["properties"].keys()
    lists = {"processes": "process", "accesses": "access", "connections": "connection"}
    for key, name in lists.items():
        assert document[key][0].keys() == SCHEMA["$defs"][name]["properties"].keys()


def test_awkward_names_stay_text(weir):
    document = report(*(read(b"/" + name) for name in AWKWARD_NAMES))
    written = convert(weir, document, "out.json").decode()
    assert json.loads(written) == document
    assert stays_text(written)


def test_optional_fields_have_defaults(weir):
    document = typical()
    del document["wall_ms"], document["accesses"][1]["changed"]
    del document["connections"][0]["family"], document["connections"][0]["count"]
    assert json.loads(convert(weir, document, "out.json")) == {**typical(), "wall_ms": 1.2}


@pytest.mark.parametrize("text", [
    "\ufeff" + CLEAN,
    CLEAN.replace("\n", "\r\n"),
    "// first\n" + CLEAN.replace("\n", " // why\n") + " // last",
    "/* first */" + CLEAN.replace("\n", "/* [,} */").replace('":', '" /**/ :') + "/* last */",
    CLEAN.replace("\n ]", ",\n ]").replace("\n  }", ",\n  }").replace("\n}", ",\n}"),
    json.dumps(typical(), separators=(",", ":")),
    json.dumps(typical(), sort_keys=True),
    json.dumps(dict(reversed(typical().items()))),
    CLEAN.replace('"count": 1', '"count": 1.0'),
], ids=["bom", "crlf", "line-comments", "block-comments", "trailing-commas", "compact", "sorted",
        "reversed", "whole-floats"])
def test_reads_like_clean_json(weir, text):
    assert json.loads(convert(weir, text.encode(), "out.json")) == typical()


def test_each_odd_character_at_each_place_in_a_long_name(weir):
    names = ["/" + "a" * place + odd + "b" * 20
             for odd in '"\\\x1f\x7f\x9b' for place in range(34)]
    written = convert(weir, report(*map(read, names)), "out.json")
    assert [access["path"] for access in json.loads(written)["accesses"]] == names
    assert not set("\x1f\x7f\x9b") & set(os.fsdecode(written))


def test_exact_directory_may_come_after_the_lists(weir):
    document = report(read("/a"), cwd=b"/\xff")
    document["cwd_hex"] = document.pop("cwd_hex")
    assert json.loads(convert(weir, document, "out.json")) == document


def test_what_is_left_out_is_named(weir):
    document = report(read("/a", mode=1), read("/b", mode=2), notes=[{}], host="x",
                      exit={"code": 0, "why\x1b": 1})
    result = show(weir, document, "-o", "out.json")
    assert result.status == 0
    assert result.complaint().endswith("not know: accesses.mode, exit.why\\x1b, notes, host")


@pytest.mark.parametrize("document, message", [
    (b"", "the file is empty"),
    (b"[]", "not a JSON report: it does not begin with '{'"),
    (b"{}", 'not a weir report: it has no "format" field'),
    (b'{\n"format": 1,\n"accesses": [{"kind"', "line 3, column 21: the JSON ends too early"),
    (b'{\n"format": 1\n"cwd": "/"}', "line 3, column 1: not valid JSON: "),
    (b'{"accesses": [{} {}]}', "line 1, column 18: not valid JSON: expected ',' or ']'"),
    (b'{"cwd" "/"}', "line 1, column 8: not valid JSON: expected ':'"),
    (b'{"cwd": "/", "cwd": "/"}', "line 1, column 14: this field appears twice"),
    (b'{"cwd": "\xc3\xa9\xff"}', "line 1, column 11: not UTF-8 text"),
    (b"{} {}", "line 1, column 4: more text follows"),
    (b'{"a": ' + b"[" * 100000, "line 1, column 39: a value nests deeper than the limit of 32"),
    (report(format=2), "format: 2 is newer than this weir reads (1)"),
    ({"accesses": [7], "format": 2}, "format: 2 is newer"),
    (report(accesses=None), "accesses: expected a list, found null"),
    (report(read("/a"), 7), "accesses[1]: expected an object"),
    (report({**read("/a"), "kind": "peek"}), "accesses[0].kind: 'peek' is not one of: read, "),
    (report(read("/a", exists="yes")), "accesses[0].exists: expected true or false, found a str"),
    (report(read("/a", count=-1)), "accesses[0].count: expected a whole number"),
    (report(read("/a\0b")), "accesses[0].path: a string cannot hold a NUL"),
    (report(read("/a", path_hex="2f6")), "accesses[0].path_hex: expected pairs of hex"),
    (report(processes=[process(), process()]), "processes[1].id: must be above"),
    (report(processes=[process(1, 1)]), "processes[0].parent: must be below"),
    (report(processes=[process(exit={"code": 256})]), "processes[0].exit.code: expected a whole"),
    (report(wall_ms=float("nan")), "wall_ms: expected milliseconds"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_damage_is_named(weir, document, message):
    assert refusal(weir, document).startswith(message)


@quick(60)
@given(start=st.integers(0, len(CLEAN)), length=st.integers(0, 20),
       text=st.sampled_from(["", "null", "[", "}", '"', "/*", "//", ",", "-1", "\\"]))
def test_any_damage_gives_a_summary_or_one_line(weir, start, length, text):
    result = show(weir, (CLEAN[:start] + text + CLEAN[start + length:]).encode())
    assert result.status == 0 or (result.status == 125 and "run.json: " in result.complaint())


def test_too_large_a_value(weir):
    assert "limit of 64 MiB" in refusal(weir, b'{"cwd": "' + b"a" * (64 << 20) + b'"}')


def test_too_large_a_file(weir):
    with open(weir.workspace / "huge.json", "wb") as file:
        file.truncate((4096 << 20) + 1)
    assert "limit of 4096 MiB" in weir.run("report", "huge.json").complaint()


@pytest.mark.parametrize("path, cause", [
    ("absent.json", "No such file"), (".", "Is a directory"), ("/dev/zero", "not UTF-8")])
def test_unreadable_input(weir, path, cause):
    result = weir.run("report", path)
    assert result.status == 125
    assert result.complaint().startswith(f"weir: {path}: ") and cause in result.stderr


def test_reads_a_pipe(weir):
    result = weir.run("report", "/dev/stdin", input=json.dumps(typical(), sort_keys=True))
    assert (result.status, result.stdout) == (0, show(weir, typical()).stdout)
