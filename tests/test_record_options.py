"""The options and the snapshot that weir record shares with ARCUS's tracer."""
import os
import pwd
import re
import shutil
import struct

import pytest

from harness import only
from recordings import engine_only, symbols


def test_the_tracers_own_example(record, weir, workspace):
    (workspace / "a").touch()
    recorded = record("/bin/ls", "-lht", workspace / "a", "", env={"K": "é"}, status=2)
    assert recorded.result.stdout == weir.bare("/bin/ls", "-lht", workspace / "a", "").stdout
    assert {path.name for path in recorded.directory.iterdir()} == {
        "bin", "files", "mem", "files.json", "misc.json", "regs.json", "state.json",
        "settings.json", "trace.griffin.gz", "weir.json", "inputs.json"}

    state = recorded.json("state.json")
    assert state["argv"][:2] == [{"type": "BVS", "value": 56}, {"type": "BVS", "value": 32}]
    assert state["argv"][3] == {"type": "str", "value": ""}
    assert {"key_type": "BVS", "key_val": "env", "key_size": 8, "val_type": "BVS", "val_val": "env",
            "val_size": 16} in state["env"]
    assert recorded.json("files.json")["files"]["/etc/passwd"]["symbolic"] is True
    assert recorded.json("settings.json") == {
        "version": "3.2.0", "traced-cmd": ["/bin/ls", "-lht", f"{workspace}/a", ""], "settings": {
            **dict.fromkeys(["uid", "gid", "wait_exec"]),
            **dict.fromkeys(["concrete_argv", "concrete_env", "concrete_fs", "snapshot_api", "time",
                             "no_trace", "no_state", "keep_perf"], False),
            "snapshot_rva": recorded.json("regs.json")["rip"]}}
    assert weir.run("decode", "--blocks", recorded.directory).stdout.split() == [
        f"{block:x}" for block in recorded.blocks[1]]


@engine_only
@pytest.mark.parametrize("flags", [[], ["-no-pie"]], ids=" ".join)
def test_the_snapshot_is_at_the_entry(record, programs, workspace, flags):
    program = workspace / "a program"
    shutil.copy(programs("eventful", *flags), program)
    options = ["--concrete-argv", "--concrete-env", "--concrete-fs"]
    recorded = record(program, "work", options=options)

    registers = recorded.json("regs.json")
    assert registers["rip"] == recorded.entry(program, "_start")
    count, _, first = struct.unpack("<3Q", recorded.memory(registers["rsp"], 24))
    assert (count, recorded.memory(first, 5)) == (2, b"work\0")
    main = recorded.json("misc.json")["main"]
    assert main.endswith("-a program")
    assert (recorded.directory / "bin" / main).read_bytes() == program.read_bytes()
    assert list((recorded.directory / "bin").glob("*-libc.so.6"))

    state = recorded.json("state.json")
    assert state["argv"][1] == {"type": "str", "value": "work"}
    assert {each["key_val"]: each["val_val"] for each in state["env"]} == {
        **record.weir.environment, "LD_BIND_NOW": "1"}
    assert not any(entry["symbolic"] for entry in recorded.json("files.json")["files"].values())


@engine_only
@pytest.mark.parametrize("flags", [[], ["-no-pie"]], ids=" ".join)
def test_a_snapshot_at_a_function(record, weir, programs, flags):
    program = programs("eventful", *flags)
    address = symbols(program)["descend"]
    recorded = record(program, "descend", 9, options=["--snapshot-rva", hex(address)])
    registers = recorded.json("regs.json")
    assert (registers["rip"], registers["rdi"]) == (recorded.entry(program, "descend"), 9)
    assert weir.run("replay", recorded.directory).status == 0


@engine_only
def test_a_snapshot_that_is_never_reached(weir, programs):
    result = weir.run("record", "--snapshot-rva", "1", "out", programs("eventful"), "work")
    assert "never reached --snapshot-rva" in result.stderr


@engine_only
@pytest.mark.parametrize("flags", [[], ["-fcf-protection", "-Wl,-z,ibtplt"]], ids=" ".join)
def test_snapshots_at_plt_stubs(record, programs, flags):
    recorded = record(programs("eventful", *flags), "work", 123, options=["--snapshot-api"])
    arguments = {}
    for snapshot in recorded.directory.glob("api/*-0"):
        registers = recorded.json(snapshot / "regs.json")
        arguments[recorded.memory(registers["rdi"], 4, snapshot)] = registers["rdx"]
    assert arguments[b"123\0"] == 10, "strtol"
    assert b"work" in arguments, "strcmp"


@engine_only
def test_waiting_for_an_exec(record, weir, programs, workspace):
    (workspace / "sub").mkdir()
    (workspace / "sub/alias").symlink_to(programs("eventful"))
    script = "cd sub; /bin/true; INNER=1 ./alias work 5; exit 3"
    recorded = record("sh", "-c", script, options=["--wait-exec", "eventful"], status=3)
    assert recorded.calls(programs("eventful"), "mark") == {1: 5} and len(recorded.images) == 1
    assert recorded.json("files.json")["cwd"] == f"{workspace}/sub"
    assert "INNER=1" in recorded.manifest["environment"]
    assert weir.run("replay", recorded.directory).status == 0

    missed = weir.run("record", "--wait-exec", "other", "out", "true")
    assert missed.status == 125 and "no program called other" in missed.complaint()


def test_options_that_leave_out_or_only_speak(record, weir, programs):
    options = ["--no-trace", "--no-state", "--keep-perf", "--time"]
    recorded = record(programs("eventful", "-static"), "work", options=options)
    assert not [*recorded.directory.glob("trace*"), *recorded.directory.glob("state.json")]
    assert re.search(r"^Time: \d+\.\d{6} sec$", recorded.stderr, re.MULTILINE)
    assert "no perf.data" in recorded.stderr
    assert "has no trace" in weir.run("decode", recorded.directory).complaint()


@engine_only
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
@pytest.mark.parametrize("by_sudo", [True, False])
def test_the_program_runs_as_the_calling_user(record, by_sudo):
    account = pwd.getpwnam("nobody")
    user, group = str(account.pw_uid), str(account.pw_gid)
    keywords = ({"env": {"SUDO_UID": user, "SUDO_GID": group}} if by_sudo else
                {"options": ["-u", hex(account.pw_uid), "-g", group]})
    recorded = record("id", **keywords)
    assert re.findall(r"\d+", recorded.result.stdout) == [user, group, group]
    owners = {path.stat().st_uid for path in (recorded.directory, *recorded.directory.rglob("*"))}
    assert only(owners) == account.pw_uid


@pytest.mark.parametrize("arguments, cause", [
    (["out"], "then a command"), (["-u", "x", "out", "true"], "--uid takes a number"),
    (["--snapshot-rva", "-1", "out", "true"], "takes a number"),
    (["--format", "pt", "out", "true"], "griffin or perf"),
    (["--wait-exec", "/bin/true", "out", "true"], "without its folder"),
    (["a/b", "true"], "cannot make the directory"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_misuse(weir, workspace, arguments, cause):
    result = weir.run("record", *arguments)
    assert result.status == 125 and cause in result.stderr
    assert not list(workspace.iterdir())
