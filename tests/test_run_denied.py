"""A deny holds against running, racing, debuggers and absent paths. See also test_run_routes."""
import os
import shutil

import pytest

from confinement import (EACCES, NESTED, NOT_MOVED, NOT_PERMITTED, NUMBER, OK, PLAIN, all_give,
                         each_way, each_way_and_landlock, fingerprint)
from confinement import sandbox_fixture  # noqa: F401
from harness import require
from raw_calls import results
from sample_tree import plant

LOADER = "/lib64/ld-linux-x86-64.so.2"
TRACE_ME = "checked(libc.ptrace(0, 0, 0, 0))"
# Each hides ../place/b, and leaves the rest of ../place open.
HIDING = {"nested": "--write .. --deny ../place/b",
          "unlisted": "--write . --write ../place/a"}
each_hiding = pytest.mark.parametrize("hiding", HIDING)


def runs(folder):
    program = f"{folder}/program"
    return [f"run('{program}')", f"run('{folder}/script')",
            f"os.symlink('{program}', 'link-{folder[-1]}') or run('./link-{folder[-1]}')",
            f"run('/proc/self/cwd/{program}')", f"run(os.open('{program}', os.O_PATH))",
            f"run('./interpreted-by-{folder[-1]}')"]


@each_way_and_landlock
@each_hiding
def test_denied_program_does_not_run(sandbox, scratch, workspace, hiding):
    for name in "ab":
        plant(scratch, {f"place/{name}/script": "#!/bin/true\n",
                        f"work/interpreted-by-{name}": f"#!{scratch}/place/{name}/program\n"})
        shutil.copy("/bin/true", scratch / f"place/{name}/program")
    sandbox.expect(HIDING[hiding], {
        **all_give(OK, *runs("../place/a")), **all_give(EACCES, *runs("../place/b")),
        f"run('{LOADER}', '../place/a/program')": OK,
        f"run('{LOADER}', '../place/b/program')": "false"})


@each_way
def test_denied_command_cannot_be_executed(sandbox, workspace):
    plant(workspace, {"secret": "#!/bin/sh\necho ran\n"})
    assert sandbox.run(PLAIN, "./secret").stdout == "ran\n"
    assert sandbox.run(NESTED, "./secret", status=126).stdout == ""


def race(sandbox, programs, scratch, flags, way, actions):
    """Returns how often each action worked on a/file, and how often it reached b/file."""
    shutil.rmtree(scratch / "place", ignore_errors=True)
    for name, program in ("a", "/bin/true"), ("b", "/bin/false"):
        (scratch / "place" / name).mkdir(parents=True)
        shutil.copy(program, scratch / "place" / name / "file")
    sandbox.hand_over()
    before = fingerprint(scratch / "place/b")
    counts = results(sandbox.shell(
        f"{flags} --read {programs('race')}",
        'race=$1 way=$2; shift 2; for action; do "$race" $way $action; done',
        programs("race"), way, *actions))
    changed = fingerprint(scratch / "place/b") != before
    return dict(zip(actions, counts[::2])), dict(zip(actions, counts[1::2])), changed


def plant_doors(workspace):
    plant(workspace, {"a": "->../place/a", "b": "->../place/b",
                      "door": "->../place/a", "other": "->../place/b"})


@each_way_and_landlock
@each_hiding
@pytest.mark.parametrize("way", ["rewrite", "swap"])
def test_racing_thread_never_reaches_the_file(sandbox, programs, scratch, workspace, hiding, way):
    plant_doors(workspace)
    actions = ["read", "write", "exec", "chmod", "truncate"] + ["stat"] * (hiding == "nested")
    worked, reached, changed = race(sandbox, programs, scratch, HIDING[hiding], way, actions)
    assert (reached, changed) == (dict.fromkeys(actions, 0), False)
    assert any(worked.values())


@each_way
@pytest.mark.parametrize("way", ["rewrite", "swap"])
def test_racing_thread_reaches_a_file_that_is_allowed(sandbox, programs, scratch, workspace, way):
    plant_doors(workspace)
    _, reached, changed = race(sandbox, programs, scratch, "--write .. --deny ../place/c", way,
                               ["read", "write", "stat", "chmod", "truncate"])
    assert changed and reached["read"] and reached["write"] and reached["stat"]


@each_way_and_landlock
@each_hiding
def test_process_let_go_for_a_debugger_stays_confined(sandbox, scratch, hiding):
    for name in "ab":
        plant(scratch, {f"place/{name}/file": "text"})
        shutil.copy("/bin/true", scratch / f"place/{name}/program")

    def traced(expression):
        return f"in_child(lambda: ({TRACE_ME}, {expression})[1])"

    def uses(name):
        path = f"'../place/{name}/file'"
        return map(traced, [f"read({path})", f"write({path})", f"os.chmod({path}, 0o600)",
                            f"in_child(lambda: read({path}))", f"os.unlink({path})"])

    sandbox.expect(HIDING[hiding], {
        **all_give(OK, *uses("a")), **all_give(EACCES, *uses("b")),
        traced("os.execl('../place/b/program', 'b')"): NOT_PERMITTED,
        traced("os.execl('../place/a/program', 'a')"): NOT_PERMITTED if hiding == "nested" else OK,
    })


@each_way
def test_strace_works_inside_and_its_target_is_confined(sandbox, scratch, workspace):
    require("strace")
    plant(scratch, {"private": "hidden", "work/public": "shown"})
    result = sandbox.run(PLAIN, "strace", "-o", "log", "cat", "public", "../private", status=1)
    assert result.stdout == "shown"
    assert '"../private", O_RDONLY) = -1 EACCES' in (workspace / "log").read_text()


@each_way_and_landlock
def test_process_that_weir_cannot_look_into_gains_nothing(sandbox, scratch, workspace):
    plant(scratch, {"work/secret": "hidden", "work/public": "shown", "private": ""})
    sandbox.expect(NESTED, {
        "read('public'), os.chmod('public', 0o600)": OK,
        "checked(libc.prctl(4, 0, 0, 0, 0))": OK,  # PR_SET_DUMPABLE
        **all_give(NOT_PERMITTED, "read('secret')", "write('secret')", "os.unlink('secret')",
                   "os.chmod('secret', 0o600)", "os.stat('secret')", "read('../private')",
                   "os.chmod('../private', 0o600)")})
    assert (workspace / "secret").read_text() == "hidden"


def ways_to_make(path):
    """Each leaves nothing behind if it works."""
    return [f"{make} and None or os.{remove}('{path}')" for make, remove in [
        (f"write('{path}')", "unlink"), (f"os.mkdir('{path}')", "rmdir"),
        (f"os.mkfifo('{path}')", "unlink"), (f"os.symlink('mine', '{path}')", "unlink"),
        (f"bind('{path}')", "unlink"), (f"reopen('{path}', os.O_CREAT)", "unlink"),
        (f"write('to-{os.path.basename(path)}')", "unlink")]]


@each_way_and_landlock
def test_denied_absent_path_cannot_be_made_and_nothing_is_left(sandbox, workspace):
    plant(workspace, {"mine": "", "to-secret": "->secret", "to-twin": "->twin"})
    sandbox.hand_over()
    before = fingerprint(workspace)
    sandbox.expect(NESTED, {
        "sorted(os.listdir()) == ['mine', 'to-secret', 'to-twin']": OK,
        **all_give(OK, *ways_to_make("twin")), **all_give(EACCES, *ways_to_make("secret")),
        "os.link('mine', 'secret')": NOT_MOVED, "os.rename('mine', 'secret')": NOT_MOVED,
        "os.link('mine', 'twin'), os.unlink('twin')": OK,
        "os.rename('mine', 'twin'), os.rename('twin', 'mine')": OK,
        "os.stat('secret')": EACCES, "os.stat('twin')": "ENOENT",
        "read('secret/below')": EACCES, "read('twin/below')": "ENOENT"})
    assert fingerprint(workspace) == before


@each_way_and_landlock
def test_denied_path_cannot_arrive_with_its_parent(sandbox, workspace):
    plant(workspace, {"prepared/hooks/run": "", "empty/": "", "spare/hooks/run": ""})
    exchange = f"call({NUMBER['renameat2']}, -100, b'spare', -100, b'%s', 2)"
    sandbox.expect("--write . --deny absent/hooks --deny empty/hooks", {
        "os.rename('prepared', 'absent')": NOT_MOVED, "os.symlink('prepared', 'absent')": EACCES,
        "os.rename('prepared', 'empty')": NOT_MOVED, exchange % "empty": NOT_MOVED,
        "os.rmdir('empty')": EACCES,
        "os.symlink('prepared', 'link')": OK, "os.rename('link', 'absent')": NOT_MOVED,
        "os.link('link', 'absent', follow_symlinks=False)": NOT_MOVED,
        "os.mkdir('absent'), write('absent/file')": OK, "os.mkdir('absent/hooks')": EACCES,
        "os.rename('prepared/hooks', 'absent/hooks')": NOT_MOVED,
        "os.mkdir('twin'), os.rmdir('twin'), os.rename('prepared', 'twin')": OK,
        exchange % "twin": OK})
    assert not list(workspace.glob("[ae]*/hooks"))


@each_way_and_landlock
def test_deny_covers_a_file_that_appears_during_the_run(sandbox, weir, workspace):
    plant(workspace, {"secret": "old"})
    process = sandbox.start(f"{NESTED} --deny later", "sh", "-c",
                            "echo; read go; cat secret later/file twin")
    assert os.read(process.stdout.fileno(), 1) == b"\n"
    (workspace / "secret").unlink()
    plant(workspace, {"secret": "hidden", "later/file": "hidden", "twin": "shown"})
    assert weir.finish(process, "\n").stdout == "shown"


@each_way_and_landlock
def test_deny_of_a_link_covers_the_link_and_its_target(sandbox, workspace):
    plant(workspace, {"real/key": "hidden", "real/twin": "", "secret": "->real/key",
                      "twin": "->real/twin"})
    sandbox.expect(NESTED, {
        **all_give(EACCES, "read('secret')", "read('real/key')", "os.readlink('secret')",
                   "os.unlink('secret')"),
        "os.rename('twin', 'secret')": NOT_MOVED,
        **all_give(OK, "read('twin')", "os.readlink('twin')", "os.unlink('twin')")})


@each_way_and_landlock
def test_inherited_descriptor_keeps_its_access_and_gains_none(sandbox, workspace):
    plant(workspace, {"secret": "hidden", "twin": "shown"})
    with open(workspace / "secret") as secret, open(workspace / "twin") as twin:
        denied, allowed = secret.fileno(), twin.fileno()
        sandbox.expect(NESTED, {
            f"os.read({denied}, 9) == b'hidden'": OK, f"os.fstat({denied}).st_size == 6": OK,
            f"write('/proc/self/fd/{denied}')": EACCES, f"write('/proc/self/fd/{allowed}')": OK,
            f"os.fchmod({denied}, 0o600)": EACCES, f"os.fchmod({allowed}, 0o600)": OK,
        }, pass_fds=[denied, allowed])


@each_way_and_landlock
@pytest.mark.parametrize("flags", ["--write twin", "--write . --read file"])
def test_read_only_file_keeps_its_inode_flags(sandbox, workspace, flags):
    def set_no_dump(name):
        old = "fcntl.ioctl(file, 0x80086601, bytes(8))"  # FS_IOC_GETFLAGS
        return (f"(file := open('{name}'), old := {old},"
                " fcntl.ioctl(file, 0x40086602, bytes([old[0] | 0x40]) + old[1:]))")

    def rewrite_attributes(name):  # FS_IOC_FSGETXATTR, then FS_IOC_FSSETXATTR
        return (f"fcntl.ioctl(file := open('{name}'), 0x401c5820,"
                " fcntl.ioctl(file, 0x801c581f, bytes(28)))")

    plant(workspace, {"file": "", "twin": "", "trial": ""})
    ways = [set_no_dump, rewrite_attributes]
    if len(sandbox.working_bare([way("trial") for way in ways])) < len(ways):
        pytest.skip("this file system has no inode flags")
    sandbox.expect(flags, {way(name): outcome for way in ways
                           for name, outcome in [("twin", OK), ("file", NOT_PERMITTED)]})
