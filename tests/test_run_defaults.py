"""What a command gets with no flags: files, devices, TMPDIR and the environment."""
import os
import shutil
from pathlib import Path

import pytest

from confinement import (EACCES, OK, all_give, each_mode, each_policy, each_way,
                         each_way_and_landlock)
from confinement import sandbox_fixture  # noqa: F401
from harness import require
from sample_tree import plant

GIT_FILES = [".gitconfig", ".config/git/config", ".config/git/ignore", ".config/git/attributes"]
PRIVATE_FILES = [".ssh/key", ".git-credentials", ".config/git/credentials", ".config/other"]


@each_way_and_landlock
def test_files_with_no_flags(sandbox, scratch):
    plant(scratch, dict.fromkeys([*GIT_FILES, *PRIVATE_FILES, "work/file"], ""))
    closed = [*(f"read('../{name}')" for name in PRIVATE_FILES), "os.listdir('..')",
              "os.listdir('../.config/git')", "write('../.gitconfig')", "write('../new')",
              "write('file')", "write('new')", "os.chmod('file', 0o600)", "os.utime('file')"]
    sandbox.expect("", {
        **all_give(OK, "read('/etc/passwd')", "os.listdir('/usr/lib')", "run('/bin/true')",
                   "read('/proc/version')", "read('/proc/self/status')", "os.listdir('/sys')",
                   "in_child(lambda: read('/proc/self/status'))", "read('file')", "os.listdir()",
                   *(f"read('../{name}')" for name in GIT_FILES)),
        **all_give(EACCES, *closed)})
    sandbox.expect("--write ..", all_give(OK, *closed))


@each_way_and_landlock
def test_probing_is_open_except_under_a_deny(sandbox, scratch):
    plant(scratch, {".ssh/key": "", ".ssh/link": "->key"})
    probes = ["os.stat('../.ssh/key')", "os.readlink('../.ssh/link')",
              "checked(libc.access(b'../.ssh/key', 0))", "in_child(lambda: os.chdir('../.ssh'))"]
    for flags in "", "--deny ../elsewhere":
        sandbox.expect(flags, {**all_give(OK, *probes), "os.stat('../.ssh/absent')": "ENOENT"})
    sandbox.expect("--deny ../.ssh", all_give(EACCES, *probes, "os.stat('../.ssh/absent')"))


@each_way
@pytest.mark.parametrize("home, outcome", [("", EACCES), ("user", EACCES), ("..", OK)],
                         ids=["home", "above-home", "below-home"])
def test_working_directory_is_open_unless_it_holds_home(sandbox, workspace, home, outcome):
    plant(workspace, {"file": "", "user/file": ""})
    sandbox.expect("", all_give(outcome, "read('file')", "read('user/file')", "os.listdir()"),
                   env={"HOME": os.path.normpath(workspace / home)})


@each_way_and_landlock
def test_own_program_runs_but_not_its_neighbours(sandbox, scratch):
    plant(scratch, {"bin/tool": '#!/bin/sh\necho ran; "${0%/*}/neighbour"\n',
                    "bin/neighbour": "#!/bin/sh\necho too\n"})
    environment = {"PATH": f"{scratch}/bin:{os.environ['PATH']}"}
    assert sandbox.run("", "tool", env=environment, status=126).stdout == "ran\n"
    assert sandbox.run("--read ../bin", "tool", env=environment).stdout == "ran\ntoo\n"


@each_way
def test_git_starts_with_the_users_configuration(sandbox, scratch):
    require("git")
    plant(scratch, {".gitconfig": "[user]\nname = Classic\n",
                    "chosen/git/config": "[user]\nemail = chosen@example.org\n"})
    result = sandbox.shell("", "git config user.name; git config user.email",
                           env={"XDG_CONFIG_HOME": str(scratch / "chosen")})
    assert result.stdout == "Classic\nchosen@example.org\n"


@each_way_and_landlock
def test_deny_overrides_the_defaults_below_it(sandbox, scratch):
    plant(scratch, {".config/git/config": "", "work/file": ""})
    uses = "read('../.config/git/config')", "read('/etc/passwd')", "reopen('/dev/zero')"
    sandbox.expect("", all_give(OK, *uses))
    sandbox.expect("--deny ../.config --deny /etc/passwd --deny /dev/zero",
                   {**all_give(EACCES, *uses), "read('file')": OK})


@each_way_and_landlock
def test_without_the_defaults_only_the_flags_count(sandbox, caller, workspace):
    plant(workspace, {"file": "", "listed": ""})
    calls = [("open", name, 0) for name in ["listed", "file", "/etc/passwd", "/dev/null"]]
    assert min(sandbox.calls("", caller, calls)) >= 0
    listed, *others = sandbox.calls(f"--no-defaults --read {caller.program} --read listed", caller,
                                    calls)
    assert listed >= 0 and others == [-13] * 3


@each_way_and_landlock
@each_policy
def test_usual_devices_and_new_terminals_work(sandbox, flags):
    sandbox.expect(flags, all_give(
        OK, *(f"reopen('/dev/{name}', os.O_RDWR)" for name in ["null", "zero", "full", "urandom"]),
        "write('/dev/null')", "read('/dev/random')", "os.isatty((pair := os.openpty())[1])",
        "os.write(pair[1], b'x') and os.read(pair[0], 1) == b'x'"))


@each_way_and_landlock
def test_other_terminals_and_shared_memory_files_are_closed(sandbox, weir):
    master, slave = os.openpty()
    shared = Path("/dev/shm", weir.scratch.name)
    try:
        os.fchmod(slave, 0o666)
        uses = f"reopen('{os.ttyname(slave)}', os.O_RDWR)", f"write('{shared}')"
        sandbox.expect("", all_give(EACCES, *uses))
        sandbox.expect(f"--write {os.ttyname(slave)} --write {shared}", all_give(OK, *uses))
    finally:
        os.close(master)
        os.close(slave)
        shared.unlink(missing_ok=True)


@each_way_and_landlock
@each_policy
def test_standard_streams_can_be_opened_again(sandbox, scratch, flags):
    plant(scratch, {"in": "text\n", "out": ""})
    with open(scratch / "in") as source, open(scratch / "out", "a") as target:
        sandbox.shell(flags, "cat /dev/stdin >/dev/stdout; echo piped | cat /dev/stdin >>/dev/fd/1;"
                      "! (: >/dev/stdin)", stdin=source, stdout=target)
    assert (scratch / "out").read_text() == "text\npiped\n"
    assert (scratch / "in").read_text() == "text\n"


@each_way_and_landlock
@each_policy
def test_tmpdir_is_private_and_removed(sandbox, scratch, flags):
    plant(scratch, {"kept/file": ""})
    result = sandbox.shell(flags, """
        echo "$TMPDIR"; cd "$TMPDIR"; stat -c %a .; ls -A
        mkdir -p locked/deep; cp /bin/true locked/deep; locked/deep/true; ln -s "$1" link
        chmod 0 locked/deep locked
        ! touch ../beside""", scratch / "kept")
    directory, mode = result.stdout.split()
    assert mode == "700" and Path(directory) != scratch
    assert not os.path.lexists(directory)
    assert (scratch / "kept/file").exists()


@each_mode
@pytest.mark.parametrize("ending", ["kill $$", "sleep 999 & sleep 999"], ids=["signal", "limit"])
def test_tmpdir_is_removed_when_the_run_is_cut_short(sandbox, ending):
    result = sandbox.shell("--processes 2", f': >"$TMPDIR/file"; echo "$TMPDIR"; {ending}; :',
                           status=None)
    assert result.status in (137, 143)
    assert result.stdout.startswith("/") and not os.path.lexists(result.stdout.strip())


@each_mode
@pytest.mark.parametrize("flags, kept", [
    ("", "API_TOKEN CC TOKEN_RING"), ("--drop-env '*_TOKEN'", "CC TOKEN_RING"),
    ("--drop-env CC --drop-env '*TOKEN*'", ""), ("--keep-env C?", "CC"),
    ("--keep-env '*TOKEN*' --drop-env API_TOKEN", "TOKEN_RING")])
def test_environment_is_filtered(sandbox, flags, kept):
    chosen = {"API_TOKEN", "CC", "TOKEN_RING"}
    basic = {"TERM": "dumb", "LANG": "C", "LC_TIME": "C"}
    output = sandbox.run(flags, shutil.which("env"), env=dict.fromkeys(chosen, "x") | basic).stdout
    names = {line.partition("=")[0] for line in output.splitlines()}
    assert names & chosen == set(kept.split())
    assert names >= {"PATH", "HOME", "TMPDIR", *basic}
