"""The keys and flags for questions, rules on calls and signatures."""
import json
import os

import jsonschema
import pytest

from asking import KEY, digest
from test_policy_file import SCHEMA, explain, save

ASKING = {
    "format": 1, "ask": ["private"], "scopes": [{"path": "out", "ask": ["write"]}],
    "ask_connect": ["127.0.0.1:443"], "ask_listen": ["8080"], "password": "ab" * 64,
    "pinentry": "pinentry-tty",
    "calls": {"default": "allow", "string_length": 64, "groups": [
        {"action": "deny", "errno": "EACCES", "patterns": [r"chmod\(.*", r"fchmod\(.*"]},
        {"action": "ask", "patterns": [r"kill\(.*"]}]},
}


def test_learning_keeps_every_key(weir):
    jsonschema.validate(ASKING, SCHEMA)
    result = weir.run("policy", "learn", "-o", "new.json", "--policy", save(weir, ASKING), "true")
    assert result.status == 0, result
    text = (weir.workspace / "new.json").read_text()
    assert json.loads(text[text.index("{"):]) == ASKING


def test_explain_shows_what_is_asked(weir):
    name = save(weir, ASKING)
    rights = explain(weir, name, "private/key")
    assert rights["read"] == rights["write"] == ("asked", 'p.json:1: ask "private"')
    assert rights["probe"][0] == "allowed"
    rights = explain(weir, name, "out/a")
    assert [rights[right][0] for right in ("read", "write", "link")] == [
        "allowed", "asked", "refused"]
    assert explain(weir, name, "127.0.0.1:443")["connect"][0] == "asked"
    assert explain(weir, "--ask-listen", "80", "127.0.0.1:80") == {
        "connect": ("refused", "no rule allows it"), "listen": ("asked", "--ask-listen 80")}


@pytest.mark.parametrize("policy, place, told", [
    ({"password": "abc"}, '"abc"', "128 hexadecimal digits"),
    ({"ask_connect": "host"}, '"host"', "needs a port"),
    ({"scopes": {"path": "a", "ask": "probe"}}, '"probe"', "does not ask about probing"),
    ({"calls": {"default": "alow"}}, '"alow"', 'unknown action "alow"; did you mean "allow"?'),
    ({"calls": {"errno": "EBOGUS"}}, '"EBOGUS"', "expected an errno"),
    ({"calls": {"errno": 0}}, "0", "expected an errno"),
    ({"calls": {"groups": [{"patterns": "a"}]}}, '{"patterns', 'needs an "action"'),
    ({"calls": {"groups": [{"patterns": "a(", "action": "deny"}]}}, '"a("', "is not valid"),
    ({"calls": {"definitions": "absent"}}, '"absent"', "No such file"),
    ({"calls": {"definitions_sha256": "00"}}, '"00"', 'needs "definitions"'),
])
def test_mistake_is_named_with_its_place(weir, policy, place, told):
    complaint = weir.run("policy", "check", save(weir, policy)).complaint()
    column = json.dumps(policy).index(place) + 1
    assert complaint.startswith(f"weir: p.json: line 1, column {column}: ") and told in complaint


def test_group_denies_with_its_errno(weir):
    name = save(weir, {"calls": {"groups": {"patterns": r"uname\(.*", "errno": "erofs",
                                            "action": "Deny"}}})
    result = weir.run("run", "--policy", name, "uname")
    assert result.status == 1 and "Read-only file system" in result.stderr


def test_second_file_cannot_replace_the_password(weir):
    first = save(weir, {"password": "a" * 128}, "a.json")
    second = save(weir, {"password": "b" * 128}, "b.json")
    result = weir.run("run", "--policy", first, "--policy", second, "true")
    assert "an earlier policy has another password" in result.complaint()


def test_signature_is_verified_before_the_file_is_parsed(weir):
    name = save(weir, "not even JSON")
    command = "run", "--key-fd", "0", "--require-signature", "--policy", name, "true"
    assert "cannot read the signature" in weir.run(*command, input=KEY).complaint()
    (weir.workspace / "p.json.sig").write_bytes(digest(b"{}").digest())
    assert "does not match" in weir.run(*command, input=KEY).complaint()
    save(weir, "{}")
    assert weir.run(*command, input=KEY).status == 0


def test_command_cannot_make_a_signature(weir):
    result = weir.run("run", "--policy", save(weir, {"write": "."}), "touch", "p.json.sig")
    assert result.status == 1 and not (weir.workspace / "p.json.sig").exists()


def test_unused_key_descriptor_is_withheld(weir):
    reading, writing = os.pipe()
    result = weir.run("run", "--key-fd", reading, "test", "-e", f"/proc/self/fd/{reading}",
                      pass_fds=[reading])
    os.close(reading)
    os.close(writing)
    assert result.status == 1


@pytest.mark.parametrize("flags, told", [
    (["--require-signature"], "needs a --policy file"),
    (["--key-fd", "77"], "an open descriptor"),
    (["--key-fd", "x"], "an open descriptor"),
    (["--pinentry", ""], "is empty"),
    (["--ask-listen", "http"], "--ask-listen 'http'"),
])
def test_misused_flag(weir, flags, told):
    assert told in weir.run("run", *flags, "true").complaint()
