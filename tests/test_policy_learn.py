"""weir policy learn: what it writes, and that the job passes under it."""
import json
import os
import re
import socket

import jsonschema
import pytest

from harness import PYTHON, python_command, require
from test_policy_file import FULL, SCHEMA, explain, rights, save
from test_report_samples import stays_text


def shell(script):
    return "sh", "-ec", script


def parse(path):
    text = path.read_text()
    policy = json.loads(re.sub(r"(?m)^ *//.*", "", text))
    jsonschema.validate(policy, SCHEMA)
    assert stays_text(text) and policy.pop("format") == 1
    return policy


def learn(weir, command, *flags, output="p.json"):
    result = weir.run("policy", "learn", "-o", output, *flags, "--", *command)
    assert result.status == 0, result
    return parse(weir.workspace / output)


def learn_and_repeat(weir, command, *flags, clean=":"):
    """The job must pass straight after learning, and twice from a clean tree."""
    policy = learn(weir, command, *flags)
    for preparation in ":", clean, ":":
        assert weir.bare(*shell(preparation)).status == 0
        result = weir.run("run", "--policy", "p.json", "--", *command)
        assert result.status == 0, (policy, result.stderr)
    return policy


def fill(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n")


def test_the_defaults_need_no_rules(weir):
    assert learn_and_repeat(weir, shell("ls . /usr >/dev/null; mktemp; rm -f absent")) == {}


@pytest.mark.each_user
def test_a_c_build(weir, workspace, scratch):
    require("make", "cc")
    fill(scratch, "lib/z.h", "lib/unused.h")
    fill(workspace, *(f"src/{number}.c" for number in range(6)))
    (workspace / "src/main.c").write_text('#include "z.h"\nint main(void) { return 0; }\n')
    (workspace / "Makefile").write_text(
        "app: $(patsubst src/%.c,obj/%.o,$(wildcard src/*.c)); cc -o $@ $^\n"
        "obj/%.o: src/%.c; mkdir -p obj; cc -I$(HOME)/lib -c -o $@ $<\n")
    assert learn_and_repeat(weir, ["make", "-B"], clean="rm -r obj app") == {
        "read": ["~/lib/z.h"], "write": ["app", "obj"]}


def test_git_commit(weir, workspace):
    require("git")
    fill(workspace, "a")
    weir.bare("git", "init", "-q")
    job = shell("git add a; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a")
    assert learn_and_repeat(weir, job, clean="rm -rf .git; git init -q") == {"write": [".git"]}


def test_a_venv(weir):
    job = PYTHON, "-m", "venv", "--without-pip", "--clear", "env"
    assert learn_and_repeat(weir, job, clean="rm -r env") == {"write": ["env"]}


@pytest.mark.parametrize("script, expected", [
    ("echo >out/a", ["out/a"]),
    ("for n in a b c d e; do echo >out/$n; done", ["out"]),
    ("echo >out/log.$$", ["out"]),
    ("t=$(mktemp -p out); echo >$t; mv $t result", ["out", "result"]),
    ("mkdir -p out; echo >out/a", ["out"]),
    ("rm -rf new; mkdir -p new/a/b; echo >new/a/b/c", ["new"]),
    ("echo >'out/$HOME'; echo >'~'; echo >'a\n\"b '", ['a\n"b /', "out/$$HOME", "./~"]),
    ("echo >out/$(printf '\\377')", ["out"]),
    ("ln -sf a out/link", ["out"]),
    ("ln -f source out/link", ["out", "source"]),
    ("echo >$TMPDIR/a; ln -f $TMPDIR/a out/link", ["out"]),
    ("echo >~/x.lock; mv ~/x.lock ~/x", ["~/x", "~/x.lock"]),
])
def test_writes(weir, workspace, script, expected):
    (workspace / "out").mkdir()
    fill(workspace, "source")
    policy = learn_and_repeat(weir, shell(script), clean="rm -rf out new result ~/x; mkdir out")
    assert policy == {"write": expected}


@pytest.mark.parametrize("first, more", [(":", {}), ("rm -rf ~/other/out", {"read": ["~/other"]})])
def test_a_folder_outside(weir, scratch, first, more):
    fill(scratch, "other/a")
    job = shell(f"{first}; mkdir -p ~/other/out; echo >~/other/out/a")
    assert learn_and_repeat(weir, job, clean="rm -r ~/other/out") == {
        "write": ["~/other/out"], **more}


def test_many_files_become_their_folder(weir, scratch):
    fill(scratch, *(f"data/{number % 20}/{number}" for number in range(300)))
    assert learn_and_repeat(weir, shell("cat ~/data/*/*")) == {"read": ["~/data"]}


@pytest.mark.parametrize("folder", ["", ".ssh/", ".config/", ".local/share/"])
def test_private_folders_are_never_opened(weir, scratch, folder):
    names = sorted(f"{folder}n{number}" for number in range(40))
    fill(scratch, *names)
    policy = learn_and_repeat(weir, shell(f"cat ~/{folder}n*"))
    assert policy["read"] == [f"~/{name}" for name in names]
    assert "read" not in rights(weir, "p.json", scratch / folder / "secret")


def test_a_cache_that_the_job_made_is_not_opened_to_it_whole(weir):
    job = shell("mkdir -p ~/.cache/tool; echo >~/.cache/tool/a")
    assert learn_and_repeat(weir, job, clean="rm -r ~/.cache")["write"] == ["~/.cache/tool"]


def test_a_temporary_name_in_home_is_told_and_not_allowed(weir, workspace):
    result = weir.run("policy", "learn", "-o", "p.json", *shell("echo >~/t.$$; rm ~/t.$$"))
    assert "cannot be foreseen" in result.stderr
    assert "write" not in parse(workspace / "p.json")


def test_a_listing_opens_no_files(weir, scratch):
    fill(scratch, "data/a/b/c", "data/d/e")
    assert learn_and_repeat(weir, shell("find ~/data")) == {
        "scopes": [{"path": "~/data", "allow": ["list"]}]}


def test_a_loopback_client(weir):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        job = python_command(f"import socket; socket.socket().connect(('127.0.0.1', {port}))")
        assert learn_and_repeat(weir, job) == {"connect": [f"127.0.0.1:{port}"]}


def test_a_server_on_a_port_of_the_kernels_choice(weir):
    job = python_command("import socket; server = socket.create_server(('127.0.0.1', 0)); "
                         "socket.socket().connect(server.getsockname())")
    with open("/proc/sys/net/ipv4/ip_local_port_range") as ports:
        assert learn_and_repeat(weir, job) == {
            "listen": ["0"], "connect": ["127.0.0.1:" + "-".join(ports.read().split())]}


def test_the_jobs_own_unix_socket(weir):
    job = python_command("import os, socket; os.makedirs('run', exist_ok=True); "
                         "server = socket.socket(socket.AF_UNIX); server.bind('run/s'); "
                         "server.listen(); socket.socket(socket.AF_UNIX).connect('run/s'); "
                         "os.unlink('run/s')")
    assert learn_and_repeat(weir, job, clean="rmdir run") == {"write": ["run"]}


def test_without_the_defaults(weir):
    policy = learn_and_repeat(weir, shell("cat /etc/passwd >/dev/null"), "--no-defaults")
    assert policy["defaults"] is False and "/etc/passwd" in policy["read"]


def test_a_deny_is_kept_and_a_read_only_folder_is_respected(weir, workspace):
    fill(workspace, ".env", "src/a")
    job = shell("cat .env || :; for n in a b c d e src/gen; do echo >$n; done")
    assert learn_and_repeat(weir, job, "--deny", ".env", "--read", "src") == {
        "read": ["src"], "write": [".", "src/gen"], "deny": [".env"]}
    assert "kept closed by --deny .env" in (workspace / "p.json").read_text()


def test_what_was_given_is_kept(weir):
    save(weir, FULL, "full.json")
    policy = learn(weir, ["true"], "--policy", "full.json")
    assert policy["connect"] == FULL["connect"] and policy["listen"] == ["8080", "0"]
    assert policy["environment"] == {"drop": ["AWS_*"], "keep": ["CC"]}
    for path in "a", ".env", "gen/a", "../lib":
        assert rights(weir, "p.json", path) == rights(weir, "full.json", path)
    assert learn(weir, ["true"], "--policy", "p.json") == policy


def test_a_flags_limit_wins_and_else_the_tighter(weir):
    save(weir, {"limits": {"timeout": 50, "memory": "2G", "processes": 9}}, "a.json")
    save(weir, {"limits": {"timeout": 70, "memory": "1.5G"}}, "b.json")
    policy = learn(weir, ["true"], "--processes", "30", "--policy", "a.json", "--policy", "b.json")
    assert policy["limits"] == {"timeout": 50, "memory": "1536M", "processes": 30}


def test_paths_are_relative_to_the_policy(weir, workspace):
    (workspace / "ci").mkdir()
    assert learn(weir, ["touch", "a", "ci/b"], output="ci/p.json") == {"write": ["../a", "b"]}
    assert explain(weir, "ci/p.json", "a")["write"][0] == "allowed"


@pytest.mark.parametrize("before", [True, False])
def test_only_a_policy_is_replaced(weir, workspace, before):
    if before:
        save(weir, {"name": "app"})
    result = weir.run("policy", "learn", "-o", "p.json",
                      *shell("""touch ran; echo '{"name": "app"}' >p.json"""))
    assert result.status == 125 and "will not replace" in result.complaint()
    assert json.loads((workspace / "p.json").read_text()) == {"name": "app"}
    assert (workspace / "ran").exists() != before


def test_a_failed_job_is_told_and_one_that_never_ran_writes_nothing(weir, workspace):
    assert weir.run("policy", "learn", "-o", "p.json", "no-such-command").status == 127
    assert os.listdir(workspace) == []
    result = weir.run("policy", "learn", "-o", "p.json", *shell("exit 3"))
    assert result.status == 3 and "exited with 3" in result.stderr
    assert parse(workspace / "p.json") == {}
