"""Adding an answer of "always" to the policy file."""
import json
import socket

import pytest

from asking import KEY, Scripted, answers, digest, private_fixture  # noqa: F401
from harness import python_command, wait_until

pytestmark = pytest.mark.usefixtures("private")
ALWAYS = "other", "other"
ENTRY = '{"path": "private/one", "allow": ["read", "list"], "only_this_path": true}'
CAT = "--policy", "p.json", "--ask", "private", "cat", "private/one"


@pytest.fixture
def policy(workspace):
    return workspace / "p.json"


@pytest.mark.parametrize("before, after", [
    ("{}", '{"scopes": [@]}'),
    ('{"format": 1}', '{"format": 1, "scopes": [@]}'),
    ('// a\n{\n  "format": 1 // b ]\n  /* c */\n}\n',
     '// a\n{\n  "format": 1, // b ]\n  "scopes": [\n    @\n  ]\n  /* c */\n}\n'),
    ('\ufeff{\r\n\t"Scopes": [\r\n\t\t{"path": "a\\"]"}, // b\r\n\t],\r\n}',
     '\ufeff{\r\n\t"Scopes": [\r\n\t\t{"path": "a\\"]"}, // b\r\n\t\t@,\r\n\t],\r\n}'),
    ('{\n "format": 1, "read": []\n}', '{\n "format": 1, "read": [],\n "scopes": [\n   @\n ]\n}'),
    ('{"scopes": {"path": "a"} /* b */}', '{"scopes": [{"path": "a"}, @] /* b */}'),
    ('{"scopes": [ // none\n]}', '{"scopes": [@ // none\n]}'),
])
def test_layout_and_comments_stay(weir, policy, before, after):
    policy.write_bytes(before.encode())
    result = Scripted(weir, *ALWAYS, "ok").run(*CAT)
    assert answers(result.report) == [("read", "one", "allow-always")]
    assert policy.read_bytes().decode() == after.replace("@", ENTRY)
    assert weir.run("run", *CAT).stdout == "ONE\n"


@pytest.mark.each_user
def test_folder_is_saved_and_writing_is_still_asked(weir, policy):
    policy.write_text('{"ask": "private"}')
    Scripted(weir, *ALWAYS, "other").run(*CAT)
    result = Scripted(weir, "cancel").run("--policy", "p.json", "sh", "-c",
                                          "cat private/two; echo > private/two")
    assert result.stdout == "TWO\n"
    assert answers(result.report) == [("write", "two", "deny-once")]


@pytest.mark.each_user
def test_signed_file_is_signed_again(weir, policy):
    signature = weir.workspace / "p.json.sig"
    policy.write_text("{}")
    signature.write_bytes(digest(b"{}").digest())
    result = Scripted(weir, *ALWAYS, "ok", *ALWAYS, "ok").run("--key-fd", "0", *CAT, "private/two",
                                                              input=KEY + "\n")
    assert result.stderr.count("signed it again") == 2
    assert len(json.loads(policy.read_text())["scopes"]) == 2
    assert signature.read_bytes() == digest(policy.read_bytes()).digest()


def test_signed_file_is_left_if_it_cannot_be_signed(weir, policy):
    signature = weir.workspace / "p.json.sig"
    policy.write_text("{}")
    signature.write_bytes(digest(b"{}").digest())
    signature.chmod(0o444)
    result = Scripted(weir, *ALWAYS, "ok").run("--key-fd", "0", *CAT, input=KEY + "\n")
    assert (result.stdout, policy.read_text()) == ("ONE\n", "{}")
    assert "left as it was: p.json.sig: cannot write" in result.stderr


def test_file_that_changed_meanwhile_is_left(weir, policy):
    policy.write_text("{}")
    pinentry = Scripted(weir, *ALWAYS, f"await {weir.scratch}/edited")
    process = pinentry.start(*CAT)
    wait_until(lambda: pinentry.heard("CONFIRM"), "the question")
    policy.write_text("{ }")
    (weir.scratch / "edited").touch()
    result = weir.finish(process)
    assert "it has changed since it was loaded" in result.stderr and policy.read_text() == "{ }"
    assert answers(result.report) == [("read", "one", "allow-for-run")]


def test_dollar_in_a_name_stays_a_dollar(weir, policy, private):
    policy.write_text('{"ask": "private"}')
    (private / '$HOME"').write_text("odd")
    command = "--policy", "p.json", "cat", 'private/$HOME"'
    Scripted(weir, *ALWAYS, "ok").run(*command)
    assert weir.run("run", *command).stdout == "odd"


def test_address_is_saved(weir, policy):
    policy.write_text('{"ask_connect": "127.0.0.1:*", "connect": "[::1]:9"}')
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        script = f"import socket; socket.socket().connect(('127.0.0.1', {port}))"
        assert Scripted(weir, *ALWAYS).run("--policy", policy, *python_command(script)).status == 0
    assert json.loads(policy.read_text())["connect"] == ["[::1]:9", f"127.0.0.1:{port}"]


def test_port_is_saved(weir, policy):
    policy.write_text('{"ask_listen": "*"}')
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as holder:
        port = holder.getsockname()[1]
        command = "--policy", policy, *python_command(
            f"import socket; socket.create_server(('127.0.0.1', {port}), reuse_port=True)")
        assert Scripted(weir, *ALWAYS).run(*command).status == 0
        assert json.loads(policy.read_text())["listen"] == [f"127.0.0.1:{port}"]
        assert weir.run("run", *command).status == 0


def test_calls_are_saved_in_a_first_allow_group(weir, policy):
    asking = {"action": "ask", "patterns": [r"umask\(.*"]}
    policy.write_text(json.dumps({"calls": {"groups": [asking]}}, indent=2))
    command = "--policy", policy, *python_command("import os; os.umask(1); os.umask(2)")
    result = Scripted(weir, *ALWAYS, *ALWAYS).run(*command)
    lines = [question["target"] for question in result.report["questions"]]
    escaped = [line.replace("(", r"\(").replace(")", r"\)") for line in lines]
    assert len(lines) == 2
    assert json.loads(policy.read_text())["calls"]["groups"] == [
        {"action": "allow", "patterns": escaped}, asking]
    assert Scripted(weir).run(*command).report["questions"] == []


def test_a_lasting_answer_about_a_call_holds_wherever_its_pointers_point(weir, policy):
    policy.write_text(json.dumps({"calls": {"groups": [
        {"action": "ask", "patterns": [r'execve\("/bin/echo", .*']}]}}))
    command = "--policy", policy, "sh", "-c", '/bin/echo "$0"; env /bin/echo "$0"'
    assert Scripted(weir, *ALWAYS).run(*command, 'a" 0x1').stdout == 'a" 0x1\n' * 2
    assert Scripted(weir).run(*command, 'a" 0x1').report["questions"] == []
    assert Scripted(weir, "cancel", "cancel").run(*command, 'a" 0x2').stdout == ""
