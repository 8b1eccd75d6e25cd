"""What the person is told: refusals and their remedies, --audit, and mistakes in the flags."""
import pytest

from confinement import NESTED, OK, PLAIN, all_give, each_way, fingerprint
from confinement import sandbox_fixture  # noqa: F401
from harness import only
from sample_tree import plant, replant

PLACE = {"file": "text", "folder/inner": "", "tool": "#!/bin/sh\n"}


def refusals_below(report, directory):
    return [each for each in report["refusals"] if each["target"].startswith(f"{directory}/")]


@pytest.mark.each_user
def test_refusal_says_who_what_why_and_how_often(sandbox, workspace):
    plant(workspace, {"secret": "", "public": "", "link": "->secret"})
    report = sandbox.shell(NESTED, "cat public secret link || cat secret || true",
                           report=True).report
    refusal = only(report["refusals"])
    assert refusal | {"remedy": None} == {
        "process": report.processes("cat")[0]["id"], "action": "read", "count": 3,
        "target": f"{workspace}/secret", "rule": "--deny secret", "remedy": None}
    assert refusal["remedy"].startswith(f"--read {workspace}/secret")
    assert report.paths(allowed=False) == {f"{workspace}/secret"}
    assert report.kinds("public", allowed=True) == {"read"}


def test_summary_lists_each_refusal_once(sandbox, scratch, workspace):
    plant(scratch, {"private": "", "work/secret": ""})
    stderr = sandbox.shell(NESTED, "for n in 1 2; do cat secret ../private 2>&- || :; done").stderr
    assert stderr.count("--deny secret") == 1
    assert "cat" in stderr and "private" in stderr and "--read" in stderr


def test_summary_cannot_be_made_to_control_the_terminal(sandbox, scratch):
    plant(scratch, {"\x1b[2Jname": ""})
    stderr = sandbox.shell("", 'cat "$1" 2>&- || :', "../\x1b[2Jname").stderr
    assert "2Jname" in stderr.partition("Refused")[2] and "\x1b" not in stderr


def test_quiet_has_no_summary(sandbox, workspace):
    plant(workspace, {"secret": ""})
    assert sandbox.shell(f"--quiet {NESTED}", "cat secret 2>&-", status=1).stderr == ""


@pytest.mark.parametrize("command, action, target", [
    ("cat file", "read", "file"), ("tee file", "write", "file"), ("ls folder", "list", "folder"),
    ("env ./tool", "execute", "tool"), ("mkdir new", "make", "new"),
    ("unlink file", "remove", "file"), ("chmod 600 file", "write", "file")])
def test_remedy_lets_the_command_through(sandbox, scratch, command, action, target):
    place = scratch / "a place"
    plant(place, PLACE)
    script = f"cd '../a place'; {command}"
    refused = sandbox.shell("", script, status=None, report=True)
    refusal = only(refusals_below(refused.report, place))
    assert refused.status != 0
    assert (refusal["action"], refusal["target"]) == (action, f"{place}/{target}")
    assert refusal["rule"] == "no rule allows it"
    replant(place, PLACE)
    assert refusals_below(sandbox.shell(refusal["remedy"], script, report=True).report, place) == []


def test_no_flag_is_offered_for_what_weir_protects(sandbox, scratch):
    report = sandbox.shell("--allow-all -o ../kept.txt", ": >../kept.txt", status=2,
                           report=True).report
    assert only(refusals_below(report, scratch)).get("remedy") is None


def test_exclude_hides_accesses_and_allows_nothing(sandbox, scratch):
    plant(scratch, {"place/file": "hidden", "work/file": "shown"})
    result = sandbox.run("--exclude . --exclude ../place", "cat", "file", "../place/file", status=1,
                         report=True)
    assert result.stdout == "shown" and result.report.local() == set()


@pytest.mark.each_user
def test_audit_reports_the_same_and_blocks_nothing(sandbox, scratch, workspace):
    plant(scratch, {"place/file": "", "work/secret": ""})
    uses = ["read('secret')", "read('../place/file')", "write('../place/file')",
            "os.chmod('../place/file', 0o600)", "listen(('127.0.0.1', 0))"]
    enforced = sandbox.expect(NESTED, all_give("EACCES", *uses), report=True).report
    audited = sandbox.expect(f"--audit {NESTED}", all_give(OK, *uses), report=True).report

    def listed(report):
        return {(each["action"], each["target"], each["rule"], each["remedy"])
                for each in refusals_below(report, scratch)}

    assert listed(audited) == listed(enforced) != set()
    assert audited.kinds("secret", allowed=False) == {"read"}
    assert audited.connections(kind="listen", allowed=False)
    assert (scratch / "place/file").read_text() == "written"


@each_way
@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -TERM $$"], 143), (["./absent"], 127),
    (["./data"], 126)])
def test_exit_status(sandbox, workspace, command, status):
    plant(workspace, {"data": ""})
    assert sandbox.run(NESTED, *command, status=None).status == status


@pytest.mark.parametrize("flags, words", [
    ("--wirte .", ["--wirte", "--write"]), ("--connect 127.0.0.1", ["127.0.0.1", "port"]),
    ("--connect 127.0.0.1:65536", ["65536"]), ("--connect 127.0.0.0/33:80", ["33"]),
    ("--connect ::1:80", ["::1"]), ("--connect 127.0.0.1:90-80", ["90-80"]),
    ("--listen eighty", ["eighty"]), ("--memory lots", ["--memory"]),
    ("--processes -1", ["--processes"]), ("--timeout soon", ["--timeout"]),
    ("--deny ''", ["empty"]), ("--policy absent.json", ["absent.json"]),
    ("--audit --quiet", ["--audit", "--quiet"])])
def test_mistake_is_named_and_the_command_does_not_start(sandbox, workspace, flags, words):
    result = sandbox.run(f"{PLAIN} {flags}", "mkdir", "ran", status=125)
    assert [word for word in words if word.lower() not in result.stderr.lower()] == []
    assert fingerprint(workspace) == {}
