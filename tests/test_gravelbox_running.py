"""gravelbox's command line, streams, exit statuses and processes."""
import os
import shutil
import signal
import subprocess

import pytest

from gravelbox import CONFIG, KEY, box_fixture, group  # noqa: F401
from harness import python_command, read_line, require
from signing import typed


@pytest.mark.parametrize("flag", ["-h", "--help"])
def test_help_is_on_stderr(box, flag):
    result = box.run(flag)
    assert result.stdout == "" and result.stderr.startswith("Usage: gravelbox")


@pytest.mark.parametrize("arguments, reason", [
    ("", "no target"), ("-n --", "no target"), ("-x true", "-x"), ("--std f true", "ambiguous"),
    ("-n -c", "a value must follow -c"), ("-n --no-signature true", "more than one"),
    ("--key-fd x true", "descriptor's number"), ("-n --key-fd 0 true", "no use for")])
def test_misuse(box, arguments, reason):
    complaint, usage = box.run(*arguments.split(), status=1).stderr.split("\n", 1)
    assert complaint.startswith("Error: ") and reason in complaint and usage.startswith("Usage")


@pytest.mark.each_user
def test_everyday_commands(box, workspace):
    def run(*arguments, **keywords):
        box.will_answer(typed(KEY))
        result = box.run(*arguments, **keywords)
        assert result.stderr == ""
        return result.stdout

    assert run("echo", "hello", "world") == "hello world\n"
    assert run("--", "echo", "-e", r"hello\nworld") == "hello\nworld\n"
    assert run("--stdout", "test.txt", "echo", "hello", "world") == ""
    assert run("--stdout", "test.txt", "--append-stdout", "cat", input="more\n") == ""
    assert run("--stdin", "test.txt", "cat") == "hello world\nmore\n"
    box.config.rename(workspace / "other.json")
    assert run("--config", "other.json", "echo", "hello", "world") == "hello world\n"


def test_options_may_be_shortened_and_end_at_the_target(box):
    assert box.run("--no-sig", f"--conf={CONFIG}", "echo", "-n", "-h").stdout == "-h"


@pytest.mark.parametrize("flags, printed, files", [
    ("-o a", ("", "err\n"), {"a": "out\n"}),
    ("-Oo a", ("", "err\n"), {"a": "old and long\nout\n"}),
    ("-e a", ("out\n", ""), {"a": "err\n"}),
    ("-E -e a -o b", ("", ""), {"a": "old and long\nerr\n", "b": "out\n"}),
    ("--stderr a --append-stderr", ("out\n", ""), {"a": "old and long\nerr\n"}),
    ("-o a -e ./a", ("", ""), {"a": "out\nerr\n"}),
    ("-i - -o - -e -", ("out\n", "err\n"), {"a": "old and long\n"}),
])
def test_redirections(box, workspace, flags, printed, files):
    (workspace / "a").write_text("old and long\n")
    result = box.run("-n", *flags.split(), "sh", "-c", "echo out; echo err >&2")
    assert (result.stdout, result.stderr) == printed
    assert {name: (workspace / name).read_text() for name in files} == files


def test_a_new_output_has_the_umasks_mode(box, workspace):
    box.run("-n", "-o", "new", "true", umask=0o027)
    assert (workspace / "new").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("flags", [f"-o {CONFIG}", "-e calls.json", "-o config.sig", "-i a -o ./a"])
def test_no_output_goes_over_an_input(box, workspace, flags):
    (workspace / "a").write_text("input")
    before = {path: path.read_bytes() for path in workspace.iterdir()}
    assert box.run("-n", *flags.split(), "cat", status=1).stderr.startswith("System error")
    assert {path: path.read_bytes() for path in workspace.iterdir()} == before


@pytest.mark.parametrize("arguments", ["absent", "-i absent cat", "-o absent/file true"])
def test_what_is_missing_is_a_system_error(box, arguments):
    first, detail = box.run("-n", *arguments.split(), status=1).stderr.splitlines()
    assert first == "System error 2: No such file or directory"
    assert detail.startswith("absent") and detail.endswith("No such file or directory")


@pytest.mark.parametrize("script, status", [
    ("exit 42", 42), ("kill -KILL $$", 137), ("kill -TERM $$; exit 0", 143),
    ("timeout 0.05 sleep 600", 124)])
def test_exit_status_and_signals(box, script, status):
    box.configure(group("deny", ".*never in a line.*"))
    box.shell(script, status=status)


def test_a_segmentation_fault_ends_the_target(box):
    box.run("-n", *python_command("import ctypes; ctypes.string_at(8)"),
            status=128 + signal.SIGSEGV)


def test_the_status_is_the_commands_and_the_run_waits_for_all(box, workspace):
    box.shell("(sleep 1.2; : >late; exit 9) >&- 2>&- & exit 3", status=3)
    assert (workspace / "late").exists()


def test_exec_from_a_thread(box):
    script = """if True:
        import os, threading
        threading.Thread(target=os.execv, args=("/bin/echo", ["echo", "done"])).start()
        threading.Event().wait()"""
    box.configure(group("deny", ".*never in a line.*"))
    assert box.run("-n", *python_command(script)).stdout == "done\n"


def test_denying_everything_does_not_hang(box):
    box.configure(default_action="deny")
    assert "the default for calls" in box.run("-n", "/bin/true", status=1).stderr
    box.configure(group("allow", r"execve\(.*"), default_action="deny")
    assert box.weir.bare(box.path, "-n", "/bin/true").status in (127, 128 + signal.SIGSEGV)


@pytest.mark.each_user
def test_threads_and_children_share_the_rules(box):
    script = """if True:
        import os, threading
        def attempt():
            try:
                os.mkdir("made")
            except OSError as error:
                print(error.errno, flush=True)
        thread = threading.Thread(target=attempt)
        thread.start(), thread.join()
        os.wait() if os.fork() else attempt()"""
    box.configure(group("deny", r'mkdir\("made".*'))
    assert box.run("-n", *python_command(script)).stdout == "1\n1\n"


def test_the_target_dies_with_gravelbox(box):
    process = box.weir.start(box.path, "-n", "sh", "-c", "echo up; exec sleep 600")
    assert read_line(process) == "up"
    process.kill()
    assert box.weir.finish(process).stdout == ""


def test_the_target_gets_the_environment_and_descriptors_of_a_bare_run(box):
    command = "sh", "-c", "mkdir -p made; env; ls /proc/$$/fd"
    box.configure(group("ask", r"mkdir\(.*"))
    box.will_answer(typed(KEY), "OK")
    assert box.run(*command) == box.weir.bare(*command)


@pytest.mark.each_user
def test_the_target_can_change_all_but_the_configuration(box, workspace):
    names = CONFIG, "config.sig", "calls.json", box.pinentry.path
    before = [(workspace / name).read_bytes() for name in names]
    box.shell("".join(f"echo >>{name}; rm -f {name}; " for name in names)
              + "mkdir d && echo new >d/f && mv d/f g && rmdir d")
    assert [(workspace / name).read_bytes() for name in names] == before
    assert (workspace / "g").read_text() == "new\n"


@pytest.mark.each_user
@pytest.mark.parametrize("privilege", ["cap_net_raw+ep", "cap_net_raw+p", "setuid"])
def test_privilege_that_is_not_passed_on_is_told(box, programs, scratch, privilege):
    require("setcap")
    if os.geteuid() != 0:
        pytest.skip("only root can make a privileged program")
    # Outside what the harness hands to the user.
    ping = programs.directory / f"ping-{scratch.name}"
    shutil.copy("/bin/true", ping)
    if privilege == "setuid":
        ping.chmod(0o4755)
    elif subprocess.run(["setcap", privilege, ping]).returncode != 0:
        pytest.skip("this file system has no capabilities")

    for launcher in (box.path, "-n"), (box.path, "-n", "env"), (box.weir.path, "run"):
        told = " ".join(box.weir.bare(*launcher, ping).stderr.split())
        assert ping.name in told and "file capabilities" in told
