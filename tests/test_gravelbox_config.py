"""gravelbox's config, its signature and password, and the dialogue with a pinentry."""
import hashlib
import re
import shutil

import pytest

from gravelbox import CONFIG, KEY, box_fixture, group  # noqa: F401
from harness import ROOT, SANITIZED, only, process_status, read_line, require
from signing import CANCELLED, MockPinentry, ending, mac, on_terminal, type_secret, typed
from test_signing import OPEN_SESAME, VECTOR, WITH_DECODED_KEY, WITH_PLAIN_KEY, WITH_UNDECODED_KEY

ASK_MKDIR = group("ask", r"mkdir\(.*")


def rejection(box, *flags):
    """The file that is blamed, its kind, and the detail."""
    result = box.run(*flags, "touch", "ran", status=1)
    assert not (box.weir.workspace / "ran").exists()
    return re.fullmatch(r"Configuration error: (\S+) is not a valid (.+) file\n(.+)\n",
                        result.stderr).groups()


@pytest.mark.parametrize("digits, key", [
    (WITH_PLAIN_KEY, KEY), (WITH_UNDECODED_KEY, "a%25b"), (WITH_DECODED_KEY, "a%25b")],
    ids=["plain", "undecoded", "decoded"])
def test_signature_vectors(box, workspace, digits, key):
    (workspace / "v.json").write_text(VECTOR)
    (workspace / "v.sig").write_bytes(bytes.fromhex(digits))
    (workspace / "calls.json").rename(workspace / "syscalldef.json")
    box.will_answer(typed(key))
    assert box.run("-c", "v.json", "echo", "ran").stdout == "ran\n"


@pytest.mark.each_user
def test_the_whole_dialogue(box, workspace):
    box.configure(ASK_MKDIR, password=OPEN_SESAME)
    box.will_answer(typed("wrong"), typed(KEY), "OK", typed("wrong"), typed("open sesame"),
                    CANCELLED, "OK", CANCELLED)
    result = box.run("mkdir", "allowed", "denied", "cancelled", status=1)
    assert result.stderr.count("Operation not permitted") == 2
    assert [path.name for path in workspace.iterdir() if path.is_dir()] == ["allowed"]

    def secret(noun):
        return ["SETDESC", f"SETPROMPT {noun}: ", "SETOK OK", "SETCANCEL Cancel"]

    decision = ["SETDESC", "SETOK Allow", "SETCANCEL Deny", "CONFIRM"]
    assert [re.sub(r"^(SETDESC|SETERROR) .+", r"\1", each) for each in box.pinentry.commands()] == [
        "SETTITLE GravelBox", *secret("key"), "GETPIN", *secret("key"), "SETERROR", "GETPIN", "BYE",
        "SETTITLE GravelBox", *decision, *secret("password"), "GETPIN", *secret("password"),
        "SETERROR", "GETPIN", *decision, *decision, *secret("password"), "GETPIN", "BYE"]
    words, line = box.questions()[0]
    assert re.search(r"/mkdir \(pid \d+\)", words) and line == 'mkdir("allowed", 511)'


@pytest.mark.parametrize("password, flags, answers", [
    (OPEN_SESAME, ["-n"], []), ("", [], [typed(KEY)]), (None, [], [typed(KEY)])])
def test_no_password_is_asked_for(box, password, flags, answers):
    box.configure(ASK_MKDIR, password=password)
    box.will_answer(*answers, "OK")
    box.run(*flags, "mkdir", "made")
    assert box.pinentry.verbs().count("GETPIN") == len(answers)


def test_a_password_in_capitals_and_a_key_from_a_descriptor(box):
    box.configure(ASK_MKDIR, password=OPEN_SESAME.upper())
    box.will_answer("OK", typed("open sesame"))
    result = box.run("--key-fd", 0, "sh", "-c", "mkdir d && cat", input=f"{KEY}\nrest")
    assert result.stdout == "rest"


def test_the_key_is_never_asked_through_the_configs_pinentry(box, scratch):
    named = MockPinentry(scratch / "named", "OK")
    box.configure(ASK_MKDIR, pinentry=str(named.path))
    box.will_answer(typed(KEY))
    box.run("mkdir", "a")
    assert "GETPIN" not in named.verbs() and "CONFIRM" not in box.pinentry.verbs()

    flagged = MockPinentry(scratch / "flagged", typed(KEY), "OK", typed(KEY), "OK")
    box.run("-p", flagged.path, "mkdir", "b")
    box.run("--pinentry", flagged.path, "mkdir", "c")
    assert named.verbs().count("CONFIRM") == 1


def test_a_cancelled_key_prompt_says_nothing(box):
    result = box.run("echo", "ran", status=1)
    assert result.stdout == result.stderr == ""


def test_a_failing_key_prompt_is_a_pinentry_error(box):
    box.will_answer("ERR 83886355 Timeout")
    assert re.fullmatch(r"Pinentry error: .*83886355 Timeout\n", box.run("true", status=1).stderr)


@pytest.mark.parametrize("pinentry", ["absent", "./absent", None])
def test_a_missing_or_unset_pinentry_denies(box, pinentry):
    box.configure(ASK_MKDIR, pinentry=pinentry)
    stderr = box.run("-n", "mkdir", "a", "b", status=1).stderr
    assert stderr.count("gravelbox: nobody to ask") == 1
    assert stderr.count("Operation not permitted") == 2


def test_the_target_cannot_supply_a_missing_pinentry(box, scratch):
    box.configure(ASK_MKDIR, pinentry="supplied")
    box.will_answer("OK")
    box.shell(f"cd {scratch}/bin; cp pinentry supplied; cp pinentry.answers supplied.answers; "
              "mkdir made", status=1)


def test_nothing_is_acted_on_before_it_is_verified(box):
    box.config.write_text(box.config.read_text().replace('"allow"', '"perhaps"'))
    box.will_answer(*[typed(KEY)] * 9)
    assert rejection(box)[:2] == ("config.sig", "signature")
    assert box.pinentry.verbs().count("GETPIN") == 5


def test_the_key_is_in_locked_memory(box):
    if SANITIZED:
        pytest.skip("AddressSanitizer makes mlock do nothing")
    box.will_answer(typed(KEY))
    process = box.weir.start(box.path, "sh", "-c", "echo up; read line")
    assert read_line(process) == "up"
    assert process_status(process.pid)["VmLck"] != "0 kB"


def test_a_short_signature_is_blamed_for_its_length(box):
    box.signature.write_bytes(bytes(63))
    assert rejection(box) == (
        "config.sig", "signature", "config.sig: the signature's length is 63 bytes, and must be 64")


@pytest.mark.parametrize("settings, place, told", [
    ({"signature": None}, "line 1", '"signature" is missing'),
    ({"default_action": None}, "line 1", '"default-action" is missing'),
    ({"default_action": "permit"}, "line 5, column 20", 'unknown action "permit"'),
    ({"action_groups": None}, "line 1", '"action-groups" is missing'),
    ({"action_groups": {}}, "line 6", "an array of action groups"),
    ({"action_groups": [group("deny", "ok", "open(")]}, "line 11, column 5", "is not valid"),
    ({"action_groups": [group("deny", errno="EWHAT")]}, "line 10", "expected an errno"),
    ({"action_group": []}, "line 7", "keep one"),
    ({"password": "abc"}, "line 7", "128"),
    ({"max_string_length": -1}, "line 7", "whole number"),
], ids=lambda value: "+".join(value) if isinstance(value, dict) else "")
def test_a_bad_config_is_named_with_its_place(box, settings, place, told):
    box.configure(**settings)
    box.will_answer(typed(KEY))
    path, kind, detail = rejection(box)
    assert (path, kind) == (CONFIG, "configuration")
    assert detail.startswith(f"{CONFIG}: {place}") and told in detail


@pytest.mark.parametrize("name, kind", [
    (CONFIG, "configuration"), ("calls.json", "system call definition")])
def test_the_file_at_fault_is_the_one_that_is_blamed(box, workspace, name, kind):
    (workspace / name).write_text("not JSON")
    assert rejection(box, "-n")[:2] == (name, kind)
    (workspace / name).unlink()
    assert rejection(box, "-n")[:2] == (name, kind)


def test_the_config_can_pin_its_definitions(box, workspace):
    definitions = workspace / "calls.json"
    box.configure(syscall_definition_sha256=hashlib.sha256(definitions.read_bytes()).hexdigest())
    box.run("-n", "true")
    definitions.write_text("[]")
    assert hashlib.sha256(b"[]").hexdigest() in rejection(box, "-n")[2]


def test_a_config_as_people_save_it(box):
    box.write('\ufeff// mine\r\n{"signature": "config.sig", /* later */ "note": [1,],\r\n'
              '"Default-Action": "Allow", "action-groups": [\r\n'
              ' {"ACTION": "DENY", "errno": "erofs", "Patterns": ["mkdir\\\\(.*",],},],}\r\n')
    box.will_answer(typed(KEY))
    assert "Read-only file system" in only(box.run("mkdir", "a", status=1).stderr.splitlines())


def test_what_is_ignored_but_looks_meant_is_mentioned(box):
    box.configure(pasword=OPEN_SESAME)
    box.write(box.config.read_text() + "\nleft over")
    typo, rest = box.run("-n", "true").stderr.splitlines()
    assert 'did you mean "password"' in typo and "after the object" in rest


def test_relative_paths_start_at_the_working_directory_and_then_at_the_config(box, workspace):
    box.configure(group("deny", r"folder\(.*"))
    below = workspace / "below"
    below.mkdir()
    box.will_answer(typed(KEY), typed(KEY))
    box.run("-c", f"../{CONFIG}", "mkdir", "a", cwd=below)
    (below / "calls.json").write_text('[{"number": 83, "name": "folder", "params": []}]')
    box.run("-c", f"../{CONFIG}", "mkdir", "b", cwd=below, status=1)


def test_the_shipped_example_through_the_real_pinentry_tty(box, workspace):
    require("pinentry-tty")
    for name in CONFIG, "gravelbox_config.sig", "syscalldef.json":
        shutil.copy(ROOT / "data" / name, workspace)
    assert (workspace / "gravelbox_config.sig").read_bytes() == mac("key", box.config.read_bytes())
    (workspace / "one").write_text("ONE\n")

    with on_terminal(box.weir, box.path, "-p", "pinentry-tty", "cat", "one", "two") as terminal:
        type_secret(terminal, "key:", "key")
        terminal.expect_exact('openat(-100, "one", 0, 0)')
        terminal.expect_exact("[ad]?")
        terminal.sendline("a")
        type_secret(terminal, "password:", "password")
        terminal.expect_exact("ONE")
        terminal.expect_exact("[ad]?")
        terminal.sendline("d")
        status, shown = ending(terminal)
    assert status == 1 and "two: Operation not permitted" in shown
