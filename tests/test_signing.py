"""weir policy sign, verify and hash-password, gravelbox_sign, and the pinentry client."""
import subprocess

import pytest

from harness import require
from signing import (CANCELLED, MockPinentry, ending, front, mac, on_terminal, script, type_secret,
                     typed)

VECTOR = ('{"signature":"v.sig","syscall-definition":"syscalldef.json","pinentry":"pinentry",'
          '"default-action":"allow","action-groups":[]}\n')
WITH_PLAIN_KEY = (
    "db1204baf90c061071e4b9b5b6d86785401e3f4dbe3694277ebb434c14736c4e"
    "b3762a35bc5daf1bdddabda7e9da71523b6f5899a9f12cef4b0539753414f0e6")
WITH_UNDECODED_KEY = (
    "d27ba98624da4ef16b3b6ee7d13e486d1da1fd00c3f26aa8b18d868bf0d713ae"
    "b18b5f9ff9103aba1e4aef05e358d0564d56c9ac15ca714107425bfd43f1c6c3")
WITH_DECODED_KEY = (
    "d4d50db588702949bfbe89c809d0511c218d7ce0adb4e75441ca2b3aeebe5ea6"
    "840ec9a8d2d23a178b6a52a18204ae77439f8abbba6dfe38708d2585b4d64047")
OPEN_SESAME = (
    "b308733147cc64ba4febf5fdd35b392f722cb52075d17df45d514aabdd411a17"
    "373062e9cdd69dbe4b7d14e94a6b1c4d535e64b77089360306039c002c89448b")


@pytest.fixture
def signature(workspace):
    """Where the signature of v.json goes."""
    (workspace / "v.json").write_text(VECTOR)
    return workspace / "v.json.sig"


def with_key(weir, key, *arguments):
    return weir.run("policy", *arguments, "--key-fd", 0, input=key)


@pytest.mark.parametrize("key", ["weir-test", "weir-test\n", "\ufeffweir-test\r\n",
                                 "weir-test\nmore"])
def test_signs_the_vector(weir, signature, key):
    assert with_key(weir, key, "sign", "v.json").status == 0
    assert signature.read_bytes().hex() == WITH_PLAIN_KEY
    result = with_key(weir, key, "verify", "v.json")
    assert (result.status, result.stdout) == (0, "v.json: good signature\n")


@pytest.mark.parametrize("key", ["k", " clé % ", "x" * 128, "x" * 129, "x" * 4096],
                         ids=lambda key: str(len(key)))
@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf{}\r\n\0" * 9000], ids=["empty", "long"])
def test_agrees_with_openssl(weir, workspace, key, content):
    require("openssl")
    (workspace / "file").write_bytes(content)
    assert with_key(weir, key, "sign", "file", "other").status == 0
    assert (workspace / "other").read_bytes() == subprocess.check_output(
        ["openssl", "dgst", "-sha512", "-hmac", key, "-binary"], input=content)


@pytest.mark.parametrize("content, complaint", [
    (mac("other", VECTOR), "v.json: the signature in v.json.sig does not match"),
    (mac("k", VECTOR + "\n"), "v.json: the signature in v.json.sig does not match"),
    (mac("k", VECTOR)[:63], "v.json.sig: the signature's length is 63 bytes, and must be 64"),
    (mac("k", VECTOR) + b"\n", "v.json.sig: the signature's length is 65 bytes"),
    (None, "v.json.sig: cannot read the signature: No such file"),
], ids=["key", "changed", "short", "long", "missing"])
def test_a_bad_signature_is_a_negative_answer(weir, signature, content, complaint):
    if content:
        signature.write_bytes(content)
    result = with_key(weir, "k", "verify", "v.json")
    assert result.status == 1 and complaint in result.complaint()


@pytest.mark.parametrize("arguments, key, complaint", [
    ("sign v.json", "", "no terminal on which to ask for the key"),
    ("sign v.json --key-fd 0", "\n", "descriptor 0 gave no key"),
    ("sign v.json --key-fd 0", "x" * 4097, "Message too long"),
    ("sign v.json --key-fd 77", "", "descriptor 77: Bad file descriptor"),
    ("sign v.json --key-fd x", "", "needs a descriptor's number"),
    ("sign v.json ./v.json --key-fd 0", "k", "this is the file to sign"),
    ("verify absent --key-fd 0", "k", "absent: cannot read"),
    ("sign", "", "expected a file"),
    ("hash-password secret", "", "never an argument"),
    ("hash-password --key-fd 0", "k\n", "descriptor 0 gave no password"),
], ids=lambda value: value[:30])
def test_mistakes_write_nothing(weir, workspace, signature, arguments, key, complaint):
    result = weir.run("policy", *arguments.split(), input=key)
    assert result.status == 125 and complaint in result.complaint()
    assert {path.read_text() for path in workspace.iterdir()} == {VECTOR}


def test_hashes_the_password_vector(weir):
    assert with_key(weir, "weir-test\nopen sesame\n", "hash-password").stdout == OPEN_SESAME + "\n"


@pytest.mark.parametrize("reply", ["D a%25b|OK", "S NOTE|# remark|D a%2|D 5b|OK done"])
def test_a_pinentrys_key_is_decoded(weir, scratch, signature, reply):
    pinentry = MockPinentry(scratch / "pinentry", reply)
    assert weir.run("policy", "sign", "--pinentry", pinentry.path, "v.json").status == 0
    assert signature.read_bytes().hex() == WITH_DECODED_KEY


@pytest.mark.parametrize("digits", [WITH_DECODED_KEY, WITH_UNDECODED_KEY], ids=["weir", "upstream"])
def test_either_spelling_of_the_key_verifies(weir, scratch, signature, digits):
    signature.write_bytes(bytes.fromhex(digits))
    pinentry = MockPinentry(scratch / "pinentry", typed("a%25b"))
    assert weir.run("policy", "verify", "--pinentry", pinentry.path, "v.json").status == 0
    assert with_key(weir, "a%b", "verify", "v.json").status == 0


def at_getpin(action):
    return f"echo OK; while read -r l; do if [ \"$l\" = GETPIN ]; then {action}; fi; echo OK; done"


@pytest.mark.parametrize("body, complaint", [
    (None, "cannot start the pinentry: No such file"),
    ("echo noise >&2; exit 1", "ended without an answer"),
    ("echo hello; read -r l", "does not follow the Assuan protocol"),
    ("exec cat /dev/zero", "does not follow the Assuan protocol"),
    ("exec yes OK", "answered before it was asked"),
    ("echo OK; read -r l; printf 'what\\033[2J\\n'; read -r l", "protocol: what\\"),
    ("echo OK; read -r l; echo 'ERR 275 Unknown'; read -r l", "failed: ERR 275 Unknown"),
    (at_getpin("kill -KILL $$"), "ended without an answer"),
    (at_getpin("exec yes 'S BUSY'"), "talks without answering"),
    (at_getpin("exec yes 'D 0123456789'"), "more data than was asked for"),
    (at_getpin("echo 'D a%z'"), "broken % escape"),
])
def test_a_broken_pinentry_is_one_line(weir, scratch, signature, body, complaint):
    path = scratch / "pinentry"
    if body:
        script(path, f"#!/bin/sh\n{body}\n")
    result = weir.run("policy", "sign", "--pinentry", path, "v.json")
    assert result.status == 125 and complaint in result.complaint()
    assert str(path) in result.stderr and not signature.exists()


@pytest.mark.parametrize("body", [
    "exec sleep 600", "exec yes '# wait'", "echo OK; exec sleep 600", "printf O; exec sleep 600",
    at_getpin("trap '' TERM; exec sleep 600")])
def test_a_pinentry_that_hangs_is_given_up(weir, scratch, signature, body):
    path = script(scratch / "pinentry", f"#!/bin/sh\n{body}\n")
    result = weir.run("policy", "sign", "--pinentry", path, "v.json",
                      env={"WEIR_PINENTRY_TIMEOUT": "0.2"})
    assert result.status == 125 and "no answer within 0.2 seconds" in result.complaint()


def test_the_terminal_prompt_shows_no_secret(weir):
    with on_terminal(weir, weir.path, "policy", "hash-password") as terminal:
        type_secret(terminal, "signing key: ", "weir-test")
        type_secret(terminal, "password: ", "open sesame")
        assert "weir-test" not in terminal.before
        assert ending(terminal) == (0, f"\r\n{OPEN_SESAME}\r\n")


@pytest.mark.parametrize("key", ["c", "d"])
def test_cancelling_restores_the_echo(weir, signature, key):
    with on_terminal(weir, "sh", "-c", '"$0" policy sign v.json; stty -a', weir.path) as terminal:
        terminal.expect_exact("signing key: ")
        terminal.sendcontrol(key)
        _, shown = ending(terminal)
    assert "no key was given" in shown and " echo " in shown and not signature.exists()


def test_the_real_pinentry_tty(weir, signature):
    require("pinentry-tty")
    with on_terminal(weir, weir.path, "policy", "sign", "--pinentry", "pinentry-tty",
                     "v.json") as terminal:
        type_secret(terminal, "key:", "a%b")
        assert ending(terminal)[0] == 0
    assert signature.read_bytes().hex() == WITH_DECODED_KEY


@pytest.mark.parametrize("answer, status, stderr", [
    (typed("weir-test"), 0, "Signed v.json\n"),
    (CANCELLED, 1, ""),
    ("OK", 1, "Error: the key is empty\n"),
])
def test_gravelbox_sign(weir, programs, scratch, signature, answer, status, stderr):
    pinentry = MockPinentry(scratch / "pinentry", answer)
    result = weir.bare(front(programs, "gravelbox_sign"), "v.json", signature,
                       env={"PATH": f"{scratch}:/usr/bin:/bin"})
    assert (result.status, result.stderr) == (status, stderr)
    assert pinentry.commands() == ["SETTITLE GravelBox", "SETDESC Enter the signing key",
                                   "SETPROMPT key: ", "SETOK OK", "SETCANCEL Cancel", "GETPIN",
                                   "BYE"]
    assert signature.read_bytes().hex() == WITH_PLAIN_KEY if status == 0 else not signature.exists()


@pytest.mark.parametrize("arguments", [[], ["a"], ["a", "b", "c"]])
def test_gravelbox_sign_takes_two_arguments(weir, programs, arguments):
    result = weir.bare(front(programs, "gravelbox_sign"), *arguments)
    assert result.status == 1 and result.stderr.startswith("Usage: gravelbox_sign")
