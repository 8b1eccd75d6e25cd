"""A command under the engine is the command that would run bare, and so is its report."""
import json
import os
import re
import resource
import shutil
import signal
from pathlib import Path

import pytest

from harness import PATIENCE, only, read_line, require_x86_engine, wait_until
from taint import copy_of, start_taint, taint, written


@pytest.fixture
def view(programs):
    return programs("self_view")


def check_as_bare(weir, *command, options=(), **keywords):
    """Each "engine" step must have run under the engine. Returns the result."""
    bare = weir.bare(*command, **keywords)
    result = taint(weir, *command, options=options, status=bare.status, **keywords)
    assert "engine 0\n" in bare.stdout
    assert result.stdout == bare.stdout.replace("engine 0\n", "engine 1\n")
    assert re.sub(r"(?m)^weir: .*\n", "", result.stderr) == bare.stderr
    return result


def script(path, text, mode=0o755):
    path.write_text(text)
    path.chmod(mode)


@pytest.mark.each_user
def test_program_sees_nothing_of_valgrind(weir, view, scratch):
    (scratch / ".valgrindrc").write_text("--no-such-option\n")
    variables = {"VALGRIND_OPTS": "--no-such-option", "VALGRIND_LIB": "/nowhere", "LD_PRELOAD": "",
                 "VALGRIND_LAUNCHER": "mine", "TMPDIR": "/nowhere"}
    result = check_as_bare(weir, view, "-d", "--redzone-size=x", "engine", "show", "signals",
                           "close", "exec", view, "another name", "", "engine", "show",
                           env=variables)
    assert result.report["incomplete"] == []


def test_exec_keeps_the_engine_however_it_is_made(weir, view):
    check_as_bare(weir, "env", "-i", view, "engine", "show", "fexec", view, "by descriptor",
                  "engine", "show", "exec", "/proc/self/exe", "again", "engine")


@pytest.mark.parametrize("how", ["fork", "vfork", "posix_spawn", "thread-exec", "thread-fork",
                                 "thread-exec-after-leader"])
def test_children_have_the_engine(weir, programs, view, how):
    check_as_bare(weir, programs("spawn"), how, view, "engine")


def test_scripts_and_static_programs(weir, programs, workspace):
    script(workspace / "inner", f"#!{programs('self_view', '-static')} engine\n")
    script(workspace / "outer", "#!./inner show\n")
    script(workspace / "plain", "./outer 'two words'\n")
    report = check_as_bare(weir, "sh", "-c", "exec ./plain").report
    assert {"./outer", "two words"} < set(report["processes"][-1]["argv"])


@pytest.mark.each_user
def test_exec_between_widths(weir, programs, view):
    require_x86_engine()
    narrow = programs("self_view", "-m32")
    check_as_bare(weir, narrow, "engine", "show", "exec", view, "wide", "engine", "signals",
                  "exec", narrow, "narrow", "engine", "show", "fail")


@pytest.mark.each_user
def test_failed_exec_gives_its_errno(weir, view, workspace):
    script(workspace / "not-executable", "#!/bin/sh\n", 0o644)
    script(workspace / "no-format", "text\n")
    script(workspace / "no-interpreter", "#!/nowhere\n")
    (workspace / "dangling").symlink_to("nowhere")
    (workspace / "loop").symlink_to("loop")
    output = check_as_bare(weir, view, "fail", "engine").stdout
    assert {"EACCES", "ENOEXEC", "ENOENT", "ELOOP", "E2BIG", "EFAULT"} < set(output.split())


def test_limits_are_as_large_as_bare(weir, view):
    def lower_limits():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 2048))
    commands = f"""ulimit -Sn; ulimit -Sn 1500; sh -c 'ulimit -Sn'; ulimit -n 99; ulimit -Hn
        ulimit -s 50000; exec {view} engine deep threads"""
    check_as_bare(weir, "sh", "-c", commands, preexec_fn=lower_limits)


@pytest.mark.ordinary_user
def test_setuid_program_runs_without_gaining(weir, view, programs):
    if not weir.account:
        pytest.skip("making another user's setuid file needs root")
    program = shutil.copy(view, programs.directory / "setuid-view")
    os.chmod(program, 0o4755)
    report = check_as_bare(weir, program, "engine").report
    assert "setuid" in only(report["incomplete"])


@pytest.mark.ordinary_user
def test_unreadable_program_is_admitted(weir, view, workspace):
    os.chmod(shutil.copy(view, workspace / "closed"), 0o111)
    result = taint(weir, "sh", "-c", f"./closed engine exec {view} view")
    assert result.stdout == "engine 0\n"
    assert any("without the engine" in sentence for sentence in result.report["incomplete"])
    assert "has to read it" in taint(weir, "./closed", "engine", status=125).complaint()


def test_program_under_a_debugger_is_admitted(weir, programs, view):
    result = taint(weir, programs("spawn"), "traceme", view, "engine")
    assert result.stdout == "engine 0\n"
    assert "under a debugger" in only(result.report["incomplete"])


def essentials(report):
    """Without what differs from one run to the next."""
    processes = [(each["parent"], each["path"], each["argv"], each["exit"])
                 for each in report["processes"]]
    accesses = {(each["process"], each["kind"], each["operation"], each["path"], each["allowed"])
                for each in report["accesses"]}
    return processes, accesses


WORK = "cat in > out; ./job; cat secret/key; secret/tool; ./absent; exit 3"


@pytest.fixture
def job(workspace):
    (workspace / "in").write_text("input")
    (workspace / "out").touch()
    (workspace / "secret").mkdir()
    (workspace / "secret/key").write_text("key")
    shutil.copy("/bin/true", workspace / "secret/tool")
    script(workspace / "job", "#!/bin/sh\necho job\n")


@pytest.mark.parametrize("user, command, flags", [
    (None, "watch", ""),
    (None, "run", "--write . --deny secret"),
    ("nobody" if os.geteuid() == 0 else None, "run",
     "--no-defaults --read /usr --read /bin --read /lib --read /lib64 --read /etc --read in "
     "--read job --write out"),
], ids=["unconfined", "nested", "no-defaults"])
def test_report_is_that_of_a_run_without_the_engine(weir, job, workspace, scratch, command, flags):
    keywords = dict(env={"LC_ALL": "C", "PATH": "/usr/bin"})
    process = weir.start(weir.path, command, "-o", scratch / "plain.json", *flags.split(),
                         "sh", "-c", WORK, **keywords)
    process.report_path = scratch / "plain.json"
    plain = weir.finish(process)
    result = taint(weir, "sh", "-c", WORK, options=["--file", "in", *flags.split()], status=3,
                   **keywords)

    assert result.stdout == plain.stdout == "job\n" + "key" * (not flags)
    assert essentials(result.report) == essentials(plain.report)
    assert bool(result.report.accesses("secret/tool", allowed=False)) == bool(flags)
    assert result.report["incomplete"] == []
    assert written(result.report, "out") == copy_of(workspace / "in", 0, 5)


def test_engine_is_not_granted_to_the_program(weir):
    engine = weir.path.parent / "engine/weir-amd64-linux"
    result = taint(weir, "sh", "-c", f"cat {engine} || {engine}", options=["--write", "."],
                   status=126)
    assert result.report.kinds(engine, allowed=False) == {"read", "execute"}


def test_call_rules_judge_the_program_and_not_valgrind(weir, scratch):
    policy = scratch / "policy.json"
    group = {"action": "deny", "patterns": [r"(memfd_create|rt_sigprocmask|mkdir)\(.*"]}
    policy.write_text(json.dumps({"format": 1, "calls": {"groups": [group]}}))
    result = taint(weir, "mkdir", "made", options=["--policy", policy, "--write", "."], status=1)
    assert "Operation not permitted" in result.stderr
    assert [each["target"].partition("(")[0] for each in result.report["refusals"]] == ["mkdir"]


def test_unknown_call_is_admitted(weir, view):
    result = taint(weir, view, "unknown-call", "unknown-call")
    assert result.stdout == "unknown -1\n" * 2
    assert "system call 400, which Valgrind" in only(result.report["incomplete"])


def test_failure_of_valgrind_is_explained(weir, view):
    result = taint(weir, view, "odd-clone", status=125)
    assert "Valgrind failed: \"Unsupported clone() flags" in only(result.report["incomplete"])
    assert all(line.startswith("weir: ") for line in result.stderr.splitlines())
    shown = taint(weir, view, "odd-clone", status=125, env={"WEIR_ENGINE_LOG": "1"})
    assert re.search(r"(?m)^==\d+== Unsupported clone", shown.stderr)


def test_lack_of_memory_is_explained(weir):
    result = taint(weir, "sh", "-c", "ulimit -v 100000; exec /bin/true", status=125)
    assert "Valgrind failed" in only(result.report["incomplete"])
    assert all(line.startswith("weir: ") for line in result.stderr.splitlines())


@pytest.mark.parametrize("ending, status", [
    ("SIGSEGV", 139), ("SIGKILL", 137), ("SIGINT", 130), ("SIGTERM to weir", 143),
    ("timeout", 124)])
def test_any_ending_leaves_the_flows(weir, workspace, ending, status):
    (workspace / "in").write_text("abc\n")
    options = ["--file", "in"] + ["--timeout", "5"] * (ending == "timeout")
    process = start_taint(weir, "sh", "-c", 'ulimit -c unlimited; read word <in; echo "$word" >out;'
                          "echo $$; read never", options=options)
    pid = int(read_line(process))
    if ending != "timeout":
        # Valgrind puts off a SIGSEGV that is sent just before a call, until that call returns.
        wait_until(lambda: Path(f"/proc/{pid}/syscall").read_text().startswith("0 0x0 "), "read")
        name, _, to_weir = ending.partition(" ")
        os.kill(process.pid if to_weir else pid, signal.Signals[name])
    process.wait(PATIENCE)
    result = weir.finish(process)

    assert result.status == status
    assert result.stderr.count("\n") == (ending in ("timeout", "SIGSEGV"))
    assert written(result.report, "out") == copy_of(workspace / "in", 0, 3)
    assert sorted(os.listdir(workspace)) == ["in", "out"]


def test_closed_streams_stay_closed(weir, view):
    command = f"{weir.path} taint --quiet {view} engine show <&- 2>&-"
    inside = weir.bare("sh", "-c", command).stdout
    bare = weir.bare("sh", "-c", f"{view} engine show <&- 2>&-").stdout
    assert inside == bare.replace("engine 0", "engine 1") != bare
