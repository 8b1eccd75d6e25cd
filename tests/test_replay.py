"""weir replay: the same run on a copy of the recorded files, and nothing else."""
import base64
import json
import os
import pty
import random
import signal
import socket

import pytest

from harness import Report, only, read_line, require_x86_engine, wait_until
from recordings import engine_only


@pytest.fixture
def replay(weir, record):
    def run(*options, status=0, **keywords):
        result = weir.run("replay", *options, record.directory, **keywords)
        assert status in (None, result.status), result
        assert not list(weir.scratch.glob("weir-*")), "the scratch copy is still there"
        return result
    return run


@pytest.fixture
def edit(record):
    """Changes one of the recording's JSON files, as a stranger might."""
    def change(name, how):
        path = record.directory / name
        document = json.loads(path.read_bytes())
        how(document)
        path.write_text(json.dumps(document))
    return change


def set_argument(index, text):
    def change(manifest):
        manifest["argv"][index] = text
    return change


@pytest.fixture
def quick(programs):
    """The cheapest program to record."""
    return programs("eventful", "-static"), "work", 1


@pytest.mark.ordinary_user
def test_the_originals_may_be_gone_and_the_recording_moved(weir, record, replay, workspace):
    (workspace / "data/sub").mkdir(parents=True)
    (workspace / "data/words").write_text("pear\napple\n")
    (workspace / "data/link").symlink_to("words")
    os.utime(workspace / "data/words", (0, 86400 * 365))
    script = workspace / "data/script"
    script.write_text('#!/bin/sh -e\necho "$0 $1 $COLOUR"; cd data; pwd -P\n'
                      'read line; echo "$line"\n'
                      'read line <link; echo $line; test ! -e absent; echo changed >words\n'
                      'exec ls -li link script sub\n')
    script.chmod(0o755)
    recorded = record("data/script", "a b", input="typed\n", env={"COLOUR": "red"})
    assert recorded.result.stdout.splitlines()[:4] == [
        "data/script a b red", f"{workspace}/data", "typed", "pear"]

    weir.bare("rm", "-r", "data")
    record.directory = record.directory.rename(weir.scratch / "moved")
    replayed = replay(input="other\n")
    assert replayed.stdout == recorded.result.stdout
    assert "control flow matched" in replayed.stderr and "2 images" in replayed.stderr
    assert not list(workspace.iterdir())


@engine_only
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
@pytest.mark.parametrize("recorder, replayer", [(0, 65534), (65534, 0)])
def test_another_user_replays(weir, record, replay, programs, workspace, recorder, replayer):
    weir.scratch.chmod(0o777)
    workspace.chmod(0o777)
    recorded = record(programs("eventful"), "ids", options=["-u", recorder, "-g", recorder])
    assert recorded.result.stdout.split()[:4] == ["0", *[str(recorder)] * 3]
    weir.bare("chown", "-R", replayer, record.directory)
    assert replay(user=replayer, group=replayer).stdout == recorded.result.stdout


def test_listings_modes_and_times(record, replay, workspace):
    for number in range(40):
        (workspace / f"file{number}").write_text("x" * number)
        os.utime(workspace / f"file{number}", (0, number * 10**7))
    (workspace / "file7").chmod(0o4711)
    os.mkfifo(workspace / "fifo")
    recorded = record("find", ".", "-printf", "%p %y %m %s %T@ %i %U\n")
    for path in workspace.iterdir():
        path.unlink()
    assert replay().stdout == recorded.result.stdout


@engine_only
def test_the_first_difference_is_placed(record, replay, edit, programs):
    recorded = record(programs("eventful"), "work", 3)
    blocks = recorded.blocks[1]
    last_return = len(blocks) - blocks[::-1].index(recorded.entry(programs("eventful"), "mark"))
    edit("weir.json", set_argument(2, "4"))
    lines = replay(status=1).stderr.splitlines()
    assert f"differed at block {last_return + 2} of thread 1 in image 1" in lines[1]
    assert lines[3].split()[:2] == ["recorded", f"{blocks[last_return + 1]:x}"]
    assert all("work+" in line for line in lines[2:]) and len(lines) == 5


@engine_only
def test_a_crash_happens_again(record, replay, programs):
    record(programs("eventful"), "segv", status=128 + signal.SIGSEGV)
    replayed = replay()
    assert "SIGSEGV" in replayed.stderr and "as when it was recorded" in replayed.stderr
    assert "control flow matched" in replayed.stderr


@engine_only
def test_a_32_bit_family(record, replay, programs):
    require_x86_engine()
    record(programs("eventful", "-m32"), "family", limits=["32-bit code"])
    assert "4 threads of 4 images" in replay().stderr


@engine_only
def test_streams_keep_their_kinds(record, replay, edit, workspace):
    (workspace / "in").write_text("skipped\nread\n")
    master, terminal = pty.openpty()
    script = "read x; echo $x >/dev/stdout; test -t 1 -a -f /dev/stdin 2>/dev/null && echo kinds"
    with open(workspace / "in") as source:
        source.seek(8)
        record("sh", "-c", script, stdin=source, stdout=terminal)
    os.close(master)
    os.close(terminal)
    (workspace / "in").unlink()
    assert replay().stdout == "read\nkinds\n"
    script = ("read _ _ _ _ group _ _ front _ </proc/$$/stat\n"
              "[ $group = $front ] && echo own >/dev/tty")
    edit("weir.json", set_argument(2, script))
    assert replay(status=1).stdout == "own\n"


@engine_only
def test_nothing_outside_is_read_changed_or_reached(record, replay, edit, workspace):
    record("bash", "--norc", "-c", ":")
    (workspace / "mine").write_text("private\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"""for root in "" /../../../.. /proc/self/root /proc/..; do
                         read x <$root{workspace}/mine && echo $x
                     done
                     for root in "" /../../../.. /proc/self/root /proc/..; do
                         echo changed >$root{workspace}/mine
                     done
                     echo >/dev/tcp/127.0.0.1/{server.getsockname()[1]} || echo offline
                     read x <mine; echo $x"""
        edit("weir.json", set_argument(3, script))
        replayed = replay(status=1)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert replayed.stdout == "offline\nchanged\n"
    assert only(workspace.iterdir()).read_text() == "private\n"


@engine_only
def test_limits_and_a_kill_leave_nothing_behind(weir, record, replay, edit, quick):
    record(*quick)
    edit("weir.json", set_argument(1, "spin"))
    replay("--timeout", "0.2", status=124)
    process = weir.start(weir.path, "replay", record.directory)
    read_line(process)
    assert list(weir.scratch.glob("weir-*"))
    process.kill()
    wait_until(lambda: not list(weir.scratch.glob("weir-*")), "the copy's removal")


@engine_only
def test_what_was_left_out_is_mentioned(record, replay, workspace):
    (workspace / "key").write_text("private")
    record("cat", "key", options=["--exclude", "key"])
    replayed = replay(status=1)
    assert f"left out {workspace}/key" in replayed.stderr and replayed.stdout == ""


def test_a_recording_cannot_lead_out(record, replay, quick, workspace):
    record(*quick)
    (workspace / "mine").write_text("private")
    inputs = record.directory / "inputs.json"
    paths = json.loads(inputs.read_bytes())["paths"]
    (record.directory / "files/link").symlink_to(workspace / "mine")
    os.mkfifo(record.directory / "files/fifo")
    with open(record.directory / "files/huge", "w") as huge:
        space = os.statvfs(workspace)
        huge.truncate(space.f_blocks * space.f_frsize)

    def file(path, data="weir.json"):
        return {"path": str(path), "type": "file", "data": str(data)}

    for added, cause in [
        ([file(f"/../../..{workspace}/mine")], "without '.' or '..'"),
        ([file("mine")], "absolute path"),
        ([{"path": "/a", "type": "link", "target": str(workspace)}, file("/a/new")], "on the way"),
        ([{"path": "/a", "type": "link", "target": f"{workspace}/mine"}, file("/a")], "exists"),
        ([file(f"/proc/self/root{workspace}/mine")], "on the way"),
        ([{"path": "/a", "type": "directory", "entries": [{"name": "../b"}]}], "name of a file"),
        ([file("/a", workspace / "mine")], "leads out"),
        ([file("/a", "../work/mine")], "leads out"),
        ([file("/a", "files/link")], "leads out"),
        ([file("/a", "files/fifo")], "not a regular file"),
        ([file("/a", "files/huge")], "free space"),
        ([file("/a", "files/missing")], "No such file"),
    ]:
        inputs.write_text(json.dumps({"paths": paths + added}))
        assert cause in replay(status=125).complaint()
    assert only(workspace.iterdir()).read_text() == "private"


def test_unfinished_newer_and_damaged_recordings(record, replay, edit, quick):
    record(*quick)
    trace = record.directory / "trace.griffin.gz"
    trace.write_bytes(trace.read_bytes()[:-30])
    assert "cut short" in replay(status=125).stderr
    edit("weir.json", lambda manifest: manifest.update(complete=False))
    assert "not finished" in replay(status=125).complaint()
    edit("weir.json", lambda manifest: manifest.update(format=2))
    assert "needs a newer weir" in replay(status=125).complaint()


def members(value):
    """(container, key) for every value in a document."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from members(value[key])


def test_fuzzed_manifests(record, replay, edit, quick, workspace):
    record(*quick, input="typed")
    generator = random.Random(int(os.environ.get("WEIR_SEED", "1")))
    strange = [None, True, -1, 0, 2**31, 2**63, 2**64, 1e99, "", "..", "/", "/proc", "x" * 5000,
               "a\0b", "file", "terminal", "link", [], [[2**62, 2**62]], [None], {}]

    def mutate(document):
        container, key = generator.choice(list(members(document)))
        container[key] = generator.choice(strange)

    for _ in range(int(os.environ.get("WEIR_FUZZ_ROUNDS", "8"))):
        path = record.directory / generator.choice(["weir.json", "inputs.json"])
        original = path.read_bytes()
        edit(path.name, mutate)
        result = replay(status=None)
        assert result.status in (0, 1, 125) and result.stderr.startswith("weir: "), result
        path.write_bytes(original)
    assert not list(workspace.iterdir())


@pytest.mark.parametrize("through_weir", [False, pytest.param(True, marks=engine_only)])
def test_under_taint(weir, record, workspace, through_weir):
    (workspace / "in").write_text("0123456789")
    record("dd", "if=in", "of=out", "bs=2", "skip=1", "count=2", "status=none")
    (workspace / "out").unlink()
    (workspace / "in").write_text("abcdefghij")
    way = ["--", weir.path, "replay"] if through_weir else ["--replay"]
    result = weir.run("taint", "--file", "in", "-o", "run.json", "-o", "run.html", *way,
                      record.directory)
    assert result.status == 0, result
    flow = only(flow for flow in Report(workspace / "run.json")["flows"] if flow["sink"] == "write")
    assert (flow["target"], flow["start"], flow["end"]) == (f"{workspace}/out", 0, 4)
    assert flow["origins"] == [{"source": f"{workspace}/in", "start": 2, "end": 6}]
    assert not (workspace / "out").exists()
    page = (workspace / "run.html").read_bytes()
    assert base64.b64encode(b"2345") in page and base64.b64encode(b"cdef") not in page
