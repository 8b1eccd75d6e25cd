"""Policy files, through weir policy check and explain."""
import json
import os
import re
import socket

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import ROOT
from test_report_samples import quick, stays_text

SCHEMA = json.loads((ROOT / "data/policy.schema.json").read_text())
READING = {"read", "list", "probe", "execute"}
ALL = READING | {"write", "mkdir", "link"}
FULL = {
    "$schema": "policy.schema.json", "format": 1, "read": ["~/lib"], "write": ".", "deny": [".env"],
    "connect": ["127.0.0.1:5432", "./a.sock"], "listen": [8080, "0"], "allow_all": False,
    "defaults": True, "limits": {"timeout": 1.5, "memory": "1.5G", "processes": 20},
    "environment": {"drop": ["AWS_*"], "keep": "CC"},
    "scopes": [{"path": "gen", "inherit": ["read", "probe"], "allow": ["mkdir"], "deny": "link",
                "report": True, "only_this_path": False}],
}


def save(weir, policy, name="p.json"):
    path = weir.workspace / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(os.fsencode(policy if isinstance(policy, str) else json.dumps(policy)))
    return name


def explain(weir, *arguments, **keywords):
    """Maps each right to its verdict and its rule."""
    result = weir.run("policy", "explain", *arguments, **keywords)
    assert (result.status, result.stderr) == (0, "")
    return {right: (verdict, rule)
            for right, verdict, rule in re.findall(r"^  (\S+) +(\S+) +(.*)", result.stdout, re.M)}


def rights(weir, *arguments, **keywords):
    return {right for right, (verdict, _) in explain(weir, *arguments, **keywords).items()
            if verdict in ("allowed", "yes")}


def fault(weir, policy):
    result = weir.run("policy", "check", save(weir, policy), env={"EMPTY": ""})
    assert result.status == 1
    return result.complaint().removeprefix("weir: p.json: ")


def test_the_schema_and_weir_know_the_same_keys_and_rights(weir):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    jsonschema.validate(FULL, SCHEMA)
    assert weir.run("policy", "check", save(weir, FULL)).stdout == "p.json: valid\n"
    assert set(fault(weir, {"zzz": 1}).split("of: ")[1].split(", ")) == set(SCHEMA["properties"])
    offered = fault(weir, {"scopes": {"path": "a", "allow": "zzz"}}).split("of: ")[1]
    assert offered.split(", ") == SCHEMA["$defs"]["right"]["enum"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_worked_example_of_buildxl(weir, order):
    name = save(weir, {"format": 1, "defaults": False, "scopes": [
        {"path": "/", "allow": ["all"]},
        {"path": "/p", "report": True},
        {"path": "/p/src", "inherit": sorted(ALL - {"write"} | {"report"})},
        {"path": "/p/src/gen.h", "allow": ["write"], "only_this_path": True},
        {"path": "/p/secret", "inherit": []},
        {"path": "/p/secret/pub", "allow": ["read", "probe-existing"]},
        {"path": "/p/d", "inherit": [], "only_this_path": True}][::order]})
    for paths, expected in [
            ("/etc/x /px", ALL), ("/p/a /p/src/gen.h /p/d/child", ALL | {"report"}),
            ("/p/src/a.c /p/src/gen.h/x", ALL - {"write"} | {"report"}),
            ("/p/secret /p/secret/k /p/d", set()), ("/p/secret/pub/f", {"read", "probe-existing"})]:
        for path in paths.split():
            assert rights(weir, name, path) == expected, path


def test_a_file_as_people_save_it(weir):
    text = ('\ufeff// why\r\n{\r\n"Format": 1.0, /* a\r\nb */ "WRITE": ".",\r\n'
            '"deny": [ // first\r\n".env", // second\r\n"key",],\r\n'
            '"Scopes": {"Path": "x", "Deny": "Probe_Absent", "only-this-path": true},}\r\n')
    name = save(weir, text)
    assert explain(weir, name, "a")["write"] == ("allowed", 'p.json:4: write "."')
    assert explain(weir, "--policy", name, ".env")["read"] == ("refused", 'p.json:6: deny ".env"')
    assert explain(weir, "key", "--policy", name)["read"] == ("refused", 'p.json:7: deny "key"')
    assert explain(weir, name, "x")["probe-absent"] == ("refused", 'p.json:8: scope "x"')


@pytest.mark.parametrize("written, meant", [
    ("a", "sub/a"), ("../a/", "a"), ("~/a", "../a"), ("$TOP/a", "/top/a"), ("${TOP}s", "/tops"),
    ("$$TOP", "sub/$TOP"), ("a$", "sub/a$"), ("./~", "sub/~"), ("./ a /", "sub/ a ")])
def test_paths(weir, written, meant):
    name = save(weir, {"write": written}, "sub/p.json")
    assert "write" in rights(weir, name, meant, env={"TOP": "/top"})
    assert "write" not in rights(weir, name, meant + "/..", env={"TOP": "/top"})


def test_paths_from_a_pipe_start_at_the_working_directory(weir):
    assert "write" in rights(weir, "--policy", "/dev/stdin", "a", input='{"write": "a"}')


@pytest.mark.parametrize("text, message", [
    ('{\n  "wirte": []}', 'line 2, column 3: unknown key "wirte"; did you mean "write"?'),
    ('{"limits": {"mem": 1}}', 'line 1, column 13: unknown key "mem"; did you mean "memory"?'),
    ('{"scopes": [{"path": "\u00e9", "allow": ["exec"]}]}',
     'line 1, column 37: unknown right "exec"; did you mean "execute"?'),
    ('{"deny": [],\n"DENY": []}', 'line 2, column 1: the key "deny" appears twice; the first is on '
     "line 1"),
    ('{"later": 1, "format": 2}', "format 2 is newer than this weir reads (1); upgrade weir"),
    ('{"read": "$UNSET/a"}', "line 1, column 10: the variable UNSET is not set"),
    ('{"read": "$EMPTY/"}', "the variable EMPTY is empty"),
    ('{"read": "${A"}', "${NAME}"),
    ('{"read": "~root"}', "only for your own home"),
    ('{"deny": "*.pem"}', "not a pattern"),
    ('{"deny": ".env "}', "ends with a space"),
    ('{"deny": ""}', 'expected a path, found ""'),
    ('{"deny": "a\\u0000b"}', "cannot hold"),
    ('{"deny": [null]}', "expected a path, found null"),
    pytest.param('{"deny": "' + "a" * 5000 + '"}', "longer than 4095 bytes", id="long"),
    ('{"defaults": "false"}', "expected true or false, found a string"),
    ('{"connect": "127.0.0.1.80"}', "did you mean '127.0.0.1:80'?"),
    ('{"connect": "https://example.org/a"}', "did you mean 'example.org:443'?"),
    ('{"connect": "::1:80"}', "did you mean '[::1]:80'?"),
    ('{"connect": "127.0.0.256:80"}', "line 1, column 13: '127.0.0.256:80': an IPv4 address"),
    ('{"listen": 65536}', "up to 65535"),
    ('{"limits": {"timeout": -1}}', "seconds from 0"),
    ('{"limits": {"memory": "lots"}}', "a size such as"),
    ('{"limits": {"processes": 1.5}}', "a whole number"),
    ('{"environment": {"drop": "$TOKEN"}}', "one variable's name"),
    ('{"scopes": [{}]}', 'a scope needs a "path"'),
    ('{"read": ["a" "b"]}', "line 1, column 15: not valid JSON: expected ',' or ']'"),
    ('{"read": ["a",', "the JSON ends too early"),
    ("{} {}", "more text follows"),
    ("[]", "not a JSON policy"),
    ("", "the file is empty"),
    ('{"read": "\udcff"}', "not UTF-8"),
    pytest.param('{"read": ' + "[" * 100000, "limit of 32 levels", id="deep"),
    pytest.param("{" + " " * (16 << 20) + "}", "limit of 16 MiB", id="large"),
])
def test_mistakes(weir, text, message):
    assert message in fault(weir, text)


@quick(80)
@given(data=st.data())
def test_a_damaged_file_is_valid_or_one_line(weir, data):
    text = json.dumps(FULL)
    start = data.draw(st.integers(0, len(text)))
    text = (text[:start] + data.draw(st.text('{}[]",:/*\\$~0\x1b\n', max_size=3)) +
            text[start + data.draw(st.integers(0, 9)):])
    result = weir.run("policy", "check", save(weir, text))
    assert result.status == 0 or (result.status == 1 and stays_text(result.complaint()))


def test_ten_thousand_rules(weir):
    name = save(weir, json.dumps({"write": [f"d/{number}" for number in range(10000)]}, indent=0))
    assert explain(weir, name, "d/9999/a")["write"] == ("allowed", 'p.json:10002: write "d/9999"')


def test_check_goes_through_every_file(weir):
    result = weir.run("policy", "check", "missing.json", save(weir, "{}"))
    assert (result.status, result.stdout) == (1, "p.json: valid\n")
    assert "missing.json: cannot read" in result.complaint()


@pytest.mark.parametrize("line, message", [
    ("policy", "expected learn, check or explain"),
    ("policy chekc", "did you mean 'check'?"),
    ("policy check", "no policy file"),
    ("policy explain", "expected a path"),
    ("policy explain localhost:x", "the port must be"),
    ("policy learn touch ran", "-o POLICY.json"),
    ("rnu touch ran", "did you mean 'run'?"),
    ("run --wirte=. touch ran", "did you mean --write?"),
    ("run --audit --quiet touch ran", "choose one"),
    ("run --deny= touch ran", "is empty"),
    ("run --deny=~/a touch ran", "did not replace ~"),
    ("run --deny *.pem touch ran", "not a pattern"),
    ("run --drop-env A,B touch ran", "one variable's name"),
    ("run --memory 1X touch ran", "--memory takes a size"),
    ("run --processes -1 touch ran", "--processes takes a whole number"),
    ("run --connect localhost touch ran", "did you mean 'localhost:443'?"),
    ("run --write . --policy missing.json touch ran", "cannot read"),
    ("run --policy p.json -o p.json touch ran", "also an input"),
])
def test_misuse(weir, workspace, line, message):
    save(weir, {"write": "."})
    result = weir.run(*line.split())
    assert result.status == 125 and message in result.complaint()
    assert not (workspace / "ran").exists()


def test_flags_add_to_files_and_the_file_is_protected(weir):
    name = save(weir, {"write": ".", "deny": "a"})
    assert explain(weir, name, "a/b", "--read", "a/b")["read"] == ("allowed", "--read a/b")
    assert rights(weir, name, "a", "--write", "a") == {"report"}
    assert rights(weir, name, name, "--write", name) == READING | {"report"}


@pytest.mark.parametrize("flags, path, expected", [
    ("", "a", READING), ("", "/usr/bin", READING), ("", "../a", {"probe"}),
    ("--read /", "/dev/null", READING | {"write"}), ("--deny /dev", "/dev/null", set()),
    ("--allow-all", "../a", ALL), ("--allow-all --deny ..", "a", set()),
    ("--write . --read a", "a/b", READING), ("--write . --deny link", "target", set())])
def test_flags_and_defaults(weir, workspace, flags, path, expected):
    (workspace / "link").symlink_to("target")
    assert rights(weir, *flags.split(), path) == expected | {"report"}


@pytest.mark.parametrize("address, allowed", [
    ("10.1.2.3:80", {"connect"}), ("10.1.2.3:81", set()), ("10.0.0.0/7:80", set()),
    ("Example.org:443", {"connect"}), ("other.org:443", set()), ("other.org:22", {"connect"}),
    ("[::1]:8080", {"listen"}), ("@name", {"connect"}), ("@other", set())])
def test_addresses_are_explained(weir, address, allowed):
    name = save(weir, {"connect": ["10.0.0.0/8:80", "example.org:443", "*:22", "@name"],
                       "listen": 8080})
    assert rights(weir, name, address) == allowed


def test_a_socket_is_explained(weir, workspace):
    name = save(weir, {"connect": "../s"}, "sub/p.json")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(workspace / "s"))
        assert explain(weir, name, "s")["connect"] == ("allowed", 'sub/p.json:1: connect "../s"')
