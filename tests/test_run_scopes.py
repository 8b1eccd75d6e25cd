"""Scopes nest, the most specific wins, and their order never matters."""
import os
import random

import pytest

from confinement import (EACCES, NOT_MOVED, OK, all_give, each_policy, each_way,
                         each_way_and_landlock)
from confinement import sandbox_fixture  # noqa: F401
from sample_tree import plant

# Each folder, the flag on it, and whether it can then be read and written.
LADDER = [("a", "--write", OK, OK), ("a/b", "--deny", EACCES, EACCES),
          ("a/b/c", "--read", OK, EACCES), ("a/b/c/d", "--write", OK, OK),
          ("a/b/c/d/e", "--read", OK, EACCES), ("a/b/c/d/e/f", "--deny", EACCES, EACCES),
          ("a/bc", None, OK, OK), ("ab", None, OK, EACCES)]


@each_way_and_landlock
def test_most_specific_scope_wins_in_any_order(sandbox, workspace):
    plant(workspace, {f"{folder}/{name}": "" for folder, *_ in LADDER
                      for name in ("file", "below/file")})
    expected = {}
    for folder, _, reading, writing in LADDER:
        for place in folder, f"{folder}/below":
            expected |= all_give(reading, f"read('{place}/file')", f"os.listdir('{place}')")
            expected |= all_give(writing, f"write('{place}/file')", f"write('{place}/new')",
                                 f"os.mkdir('{place}/folder'), os.rmdir('{place}/folder')")
    rules = [f"{flag} {folder}" for folder, flag, *_ in LADDER if flag]
    for order in rules, rules[::-1], random.Random(1).sample(rules, len(rules)):
        sandbox.expect(" ".join(order), expected)


@each_way
@pytest.mark.parametrize("flags, reading, writing", [
    ("--write file --deny file", EACCES, EACCES), ("--deny file --write file", EACCES, EACCES),
    ("--deny ./file --read ../work/file", EACCES, EACCES),
    ("--write file --read file", OK, OK), ("--read file --write file", OK, OK)])
def test_rules_at_one_path(sandbox, workspace, flags, reading, writing):
    plant(workspace, {"file": "", "twin": ""})
    sandbox.expect(f"{flags} --write twin", {
        "read('file')": reading, "write('file')": writing, "read('twin'), write('twin')": OK})


@each_way_and_landlock
def test_scope_may_be_a_single_file(sandbox, scratch):
    plant(scratch, {"place/readable": "", "place/writable": "", "place/neighbour": ""})
    sandbox.expect("--read ../place/readable --write ../place/writable", {
        "os.chdir('../place')": OK,
        **all_give(OK, "read('readable')", "read('writable')", "write('writable')",
                   "os.chmod('writable', 0o600)", "os.truncate('writable', 1)"),
        **all_give(EACCES, "write('readable')", "read('neighbour')", "write('neighbour')",
                   "write('new')", "os.listdir()", "os.unlink('neighbour')")})


@each_way_and_landlock
def test_scope_may_be_absent(sandbox, scratch, workspace):
    plant(scratch, {"private": ""})
    sandbox.expect("--write out --write log --write ../cache --write named", {
        **all_give(OK, "os.makedirs('out/deep')", "write('out/deep/file', '#!/bin/true')",
                   "os.chmod('out/deep/file', 0o755)", "run('out/deep/file')", "write('log')",
                   "os.rename('out/deep/file', 'out/file')", "os.unlink('log')",
                   "os.mkdir('../cache')", "write('../cache/file')", "read('../cache/file')",
                   "os.listdir('../cache')", "os.symlink('../../private', 'out/link')"),
        **all_give(EACCES, "os.mkdir('outer')", "write('log2')", "os.mkdir('../other')",
                   "read('../private')", "read('out/link')", "os.symlink('../private', 'named')")})
    assert os.listdir(workspace) == ["out"]


@each_way_and_landlock
def test_moves_work_unless_they_would_give_a_file_more_rights(sandbox, workspace):
    plant(workspace, {"one/file": "", "one/folder/file": "", "two/": "", "fixed/file": ""})
    sandbox.expect("--write one --write two", {
        **all_give(OK, "os.link('one/file', 'two/link')", "os.rename('one/file', 'two/file')",
                   "os.rename('one/folder', 'two/folder')"),
        **all_give(NOT_MOVED, "os.link('fixed/file', 'one/link')",
                   "os.rename('fixed/file', 'one/moved')", "os.rename('two/file', 'fixed/new')")})


@each_way_and_landlock
def test_top_of_a_writable_scope_goes_only_if_its_parent_is_readable(sandbox, scratch):
    plant(scratch, {"work/build/file": "", "cache/": ""})
    sandbox.expect("--write build --write ../cache", {
        "os.unlink('build/file'), os.rmdir('build')": OK,
        "os.mkdir('build'), write('build/file'), read('build/file')": OK,
        "os.rmdir('../cache')": EACCES, "write('../cache/file')": OK})


@each_way_and_landlock
@each_policy
def test_call_that_would_fail_anyway_keeps_its_errno(sandbox, scratch, flags):
    plant(scratch, {"place/file": ""})
    sandbox.expect(flags, {
        "os.mkdir('../place')": "EEXIST", "os.mkdir('/usr')": "EEXIST",
        "os.makedirs(os.getcwd() + '/a/b', exist_ok=True)": OK,
        "reopen('../place/file', os.O_CREAT | os.O_EXCL | os.O_WRONLY)": "EEXIST",
        "read('../place/absent')": "ENOENT", "os.unlink('../place/absent')": "ENOENT",
        "os.chmod('../place/absent', 0)": "ENOENT", "run('../place/absent')": "ENOENT",
        "write('../place/absent/file')": "ENOENT", "read('../place/file/below')": "ENOTDIR",
        "read('../place/file')": EACCES})


@each_way
def test_rule_through_a_link_applies_to_its_target(sandbox, scratch):
    plant(scratch, {"real/file": "", "other/file": "", "work/link": "->../real"})
    sandbox.expect("--write link", {"write('link/file'), write('../real/new')": OK,
                                    "read('../other/file')": EACCES})


@each_way
def test_awkward_names_are_taken_literally(sandbox, workspace):
    plant(workspace, dict.fromkeys(["a b", "*", "line\nbreak", "\udcff", "a", "\udcfe"], ""))
    sandbox.expect("--deny 'a b' --deny '*' --deny 'line\nbreak' --deny \udcff", {
        **all_give(EACCES, "read('a b')", "read('*')", r"read('line\nbreak')", r"read(b'\xff')"),
        **all_give(OK, "read('a')", r"read(b'\xfe')")}, env={"PYTHONIOENCODING": "utf-8"})


@each_way_and_landlock
def test_allow_all_opens_every_file(sandbox, scratch):
    plant(scratch, {"private": ""})
    uses = "read('../private')", "write('../private')", "os.mkdir('../new')", "os.listdir('/')"
    sandbox.expect("", all_give(EACCES, *uses))
    sandbox.expect("--allow-all", all_give(OK, *uses))


@each_way
def test_reading_everything_leaves_the_devices_and_tmpdir_writable(sandbox, scratch):
    plant(scratch, {"private": ""})
    sandbox.expect("--read /", {
        **all_give(OK, "read('../private')", "write('/dev/null')",
                   "write(os.environ['TMPDIR'] + '/file')"),
        **all_give(EACCES, "write('../private')", "write('new')")})


@each_way
def test_thousands_of_rules(sandbox, workspace):
    plant(workspace, {"denied-1999": "", "denied-2000": ""})
    denies = " ".join(f"--deny denied-{number}" for number in range(2000))
    sandbox.expect(f"--write . {denies}", {"read('denied-1999')": EACCES,
                                           "write('denied-0')": EACCES, "read('denied-2000')": OK})


@pytest.mark.parametrize("flag", ["--read", "--write", "--connect"])
def test_grant_through_a_link_that_a_run_could_have_planted_is_refused(weir, workspace, flag):
    plant(workspace, {"../private/key": "text", "cache": "->../private"})
    result = weir.run("run", "--write", ".", flag, "./cache", "true")
    assert result.status == 125 and "planted" in result.complaint()
    assert weir.run("run", flag, "./cache", "true").status == 0


def test_rule_on_proc_self_is_refused(weir):
    result = weir.run("run", "--deny", "/proc/self/environ", "true")
    assert result.status == 125 and "/proc/self" in result.complaint()


def test_links_on_the_way_to_a_grant_may_be_crossed(weir):
    grants = [word for path in ["/usr", "/etc", "/lib", "/lib64"] for word in ("--read", path)]
    assert weir.run("run", "--no-defaults", *grants, "/usr/bin/true").status == 0


@each_way
def test_climbing_out_of_a_denied_folder_tells_nothing(sandbox, workspace):
    plant(workspace, {"secret/there/": "", "open/there/": "", "file": ""})
    sandbox.expect("--deny secret", {"os.stat('open/there/../../file')": OK,
                                     "os.stat('secret/there/../../file')": EACCES,
                                     "os.stat('secret/absent/../../file')": EACCES})


@each_way
def test_scope_stays_writable_when_its_parent_is_made_anew(sandbox, workspace):
    plant(workspace, {"a/b/": ""})
    sandbox.shell("--write . --deny secret --write a/b", "mv a z; mkdir -p a/b; echo text >a/b/new")
    assert (workspace / "a/b/new").read_text() == "text\n"


@each_way
def test_message_queues_are_refused(sandbox):
    sandbox.expect("", {"call(241, b'weir-absent')": EACCES})
    sandbox.expect("--allow-all", {"call(241, b'weir-absent')": "ENOENT"})


def test_open_for_reading_and_writing_suggests_the_flag_that_works(weir, scratch):
    assert f"--write {scratch / 'place'}" in weir.run(
        "run", "sh", "-c", ": <>../place/new", preexec_fn=(scratch / "place").mkdir).stderr


def test_broker_follows_no_link_that_the_kernel_would_not(sandbox, workspace):
    plant(workspace, {"mount/": ""})
    prefix = [*sandbox.namespaces("--mount"), "sh", "-ec",
              "mount -t tmpfs -o nosymfollow none mount; : >mount/file; ln -s file mount/link;"
              '"$@"', "sh"]
    sandbox.expect("--write . --deny secret",
                   {"read('mount/file')": OK, "read('mount/link')": "ELOOP"}, prefix=prefix)
