"""What weir record saves of a run's inputs, what it keeps private, and where it writes."""
import os
import resource
import signal
import stat

import pytest

from harness import read_line, require, wait_until
from recordings import engine_only


@engine_only
@pytest.mark.each_user
def test_files_are_saved_before_they_change(record, programs, workspace):
    names = "read", "opened", "truncated", "moved", "replaced", "removed", "linked", "folder/inner"
    (workspace / "folder").mkdir()
    for name in *names, "probed", "untouched":
        (workspace / name).write_text(f"first {name}")
    (workspace / "link").symlink_to("read")
    recorded = record(programs("changer", "-static"), "untouched")

    assert {name: recorded.content(workspace / name) for name in names} == {
        name: f"first {name}".encode() for name in names}
    assert (workspace / "opened").read_text() == (workspace / "linked").read_text() == "new"
    assert recorded.content(workspace / "link") == b"first read"
    local = {os.path.relpath(path, workspace): entry for path, entry in recorded.inputs.items()}
    for name in "made", "renamed", "alias", "absent", "elsewhere":
        assert local[name]["type"] == "absent" and recorded.content(workspace / name) is None
    assert local["link"]["target"] == "read"
    assert "untouched" not in local and "data" not in local["probed"]
    status = (workspace / "probed").stat()
    assert (local["probed"]["status"]["mode"], local["probed"]["status"]["mtime"]) == (
        status.st_mode, status.st_mtime_ns)
    assert {entry["name"] for entry in local["folder"]["entries"]} == {".", "..", "inner"}


@engine_only
def test_stdin_is_kept_as_it_was_read(record):
    recorded = record("dd", "bs=3", "count=2", "status=none", input="abcdefgh")
    assert recorded.stdin() == b"abcdef"
    assert recorded.manifest["streams"][0]["reads"] == [[3, 2]]


@engine_only
def test_names_that_are_not_text(record, weir, workspace):
    name = b'a "b"\n\xff'
    (workspace / os.fsdecode(name)).write_text("odd")
    recorded = record("cat", name, options=["--concrete-argv"])
    assert recorded.manifest["argv_hex"][1] == name.hex()
    assert weir.run("replay", recorded.directory).stdout == "odd"


@pytest.mark.ordinary_user
def test_a_recording_is_private_and_can_leave_things_out(record, workspace):
    (workspace / "keys").mkdir()
    (workspace / "keys/id").write_text("hidden-file")
    (workspace / "large").write_bytes(b"hidden-large".ljust(5 << 20))
    (workspace / "plain").write_text("shown-file")
    (workspace / "link").symlink_to("keys/id")
    options = ["--exclude", "keys", "--exclude", "/dev/stdin", "--drop-env", "*_TOKEN",
               "--max-file-size", "4M"]
    recorded = record("head", "-c20", "link", "-", "large", "plain", options=options, umask=0,
                      input="hidden-stdin", env={"MY_TOKEN": "hidden-value", "A": "shown-value"})

    assert recorded.result.stdout.count("hidden-") == 3
    paths = [recorded.directory, *recorded.directory.rglob("*")]
    assert not [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]
    everything = recorded.log() + b"".join(path.read_bytes() for path in paths if path.is_file())
    assert b"shown-file" in everything and b"shown-value" in everything
    assert b"hidden-" not in everything
    assert "private to you" in recorded.stderr and "--max-file-size" in recorded.stderr


def test_only_an_earlier_recording_is_replaced(record, weir, programs, workspace):
    program = programs("eventful", "-static")
    (workspace / "trace.griffin.gz").write_text("someone's")
    assert "new or empty directory" in weir.run("record", ".", program, "work").complaint()
    assert "Not a directory" in weir.run("record", "trace.griffin.gz", program, "work").complaint()
    assert [path.read_text() for path in workspace.iterdir()] == ["someone's"]

    record(program, "family")
    assert weir.run("record", record.directory, "./absent").status == 127
    assert (record.directory / "traces").exists()
    assert list(record(program, "work").images) == ["1"]
    assert not (record.directory / "traces").exists()
    (record.directory / "files/notes").write_text("mine")
    assert "holds files/notes" in weir.run("record", record.directory, program, "work").complaint()

    assert weir.run("record", "new", "./absent").status == 127
    assert not (workspace / "new").exists()


@pytest.mark.parametrize("kilobytes", [64, 1200, 2200])
def test_a_full_disk_is_reported(weir, programs, workspace, kilobytes):
    require("unshare")
    (workspace / "disk").mkdir()
    script = f"""mount -t tmpfs -o size={kilobytes}k none disk || exit 77
                 "$0" record disk/out "$1" work; echo $?; "$0" replay disk/out; echo $?"""
    result = weir.bare("unshare", "-rm", "sh", "-c", script, weir.path,
                       programs("eventful", "-static"))
    if result.status:
        pytest.skip("a small file system cannot be mounted here")
    assert result.stdout == "125\n125\n"
    assert "No space left on device; the recording is not complete" in result.stderr


def test_a_file_that_cannot_be_written_is_reported(record, weir, workspace):
    limit = 64 << 20
    with open(workspace / "large", "w") as large:
        large.truncate(limit + 1)
    result = weir.run("record", record.directory, "head", "-c1", "large",
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert result.status == 125 and "the recording is not complete" in result.complaint()
    decoded = weir.run("decode", "--count", record.directory)
    assert decoded.status == 1 and "not finished" in decoded.complaint() and int(decoded.stdout)


@engine_only
def test_a_second_weir_is_refused_and_a_signal_ends_the_first(record, weir, programs):
    process = record.start(programs("eventful"), "spin")
    read_line(process)
    assert "another weir" in weir.run("record", record.directory, "true").complaint()
    process.terminate()
    assert record.finish(process, status=128 + signal.SIGTERM).images["1"]["end"] == "signal"


@engine_only
def test_a_kill_of_weir_leaves_a_beginning(record, weir, programs):
    process = record.start(programs("eventful"), "spin")
    read_line(process)

    def calls():
        return weir.run("decode", "--calls", record.directory)

    wait_until(lambda: "mark" in calls().stdout, "the trace to reach the disk")
    process.kill()
    process.wait()
    assert calls().status == 1 and "mark" in calls().stdout and "not finished" in calls().stderr
