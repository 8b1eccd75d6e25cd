"""What befalls a recording between its making and its use."""
import json
import os
import resource
import subprocess

import pytest

from recordings import engine_only


@pytest.fixture
def work(programs):
    return programs("eventful", "-static"), "work", 3


def change_argv(record, *words):
    path = record.directory / "weir.json"
    manifest = json.loads(path.read_bytes())
    manifest["argv"][1:] = words
    path.write_text(json.dumps(manifest))


def test_half_of_a_short_trace_gives_its_beginning(record, weir, programs):
    record(programs("eventful"), "work", 3)
    whole = weir.run("decode", "--blocks", record.directory).stdout
    trace = record.directory / "trace.griffin.gz"
    os.truncate(trace, trace.stat().st_size // 2)
    half = weir.run("decode", "--blocks", record.directory)
    assert half.status == 1 and "cut short" in half.stderr
    assert half.stdout and whole.startswith(half.stdout)


def test_the_trace_may_be_unpacked(record, weir, work):
    record(*work)
    count = weir.run("decode", "--count", record.directory).stdout
    subprocess.run(["gunzip", record.directory / "trace.griffin.gz"], check=True)
    assert weir.run("decode", "--count", record.directory).stdout == count
    assert f"matched: {int(count)} blocks" in weir.run("replay", record.directory).stderr


def test_a_limit_on_file_size_is_reported(record, weir, work, workspace):
    record(*work)
    for command in ["replay"], ["decode", "--perfetto", "timeline.json"]:
        result = weir.run(*command, record.directory,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)))
        assert result.status == 125 and "File too large" in result.stderr, result
    assert not list(workspace.iterdir())


def test_an_altered_copy_explains_a_difference(record, weir, workspace):
    (workspace / "words").write_text("one\n")
    recorded = record("cat", "words")
    (record.directory / recorded.inputs[f"{workspace}/words"]["data"]).write_text("")
    result = weir.run("replay", record.directory)
    assert result.status == 1 and result.stderr.count("edited or damaged") == 1
    assert f"the copy of {workspace}/words," in result.stderr


@engine_only
def test_a_replay_that_hangs_is_still_compared(record, weir, work):
    record(*work)
    change_argv(record, "spin")
    result = weir.run("replay", "--timeout", 1, record.directory)
    assert result.status == 124
    # On a busy machine, the time may run out before the runs part.
    assert "differed at block" in result.stderr or "as far as both runs went" in result.stderr


def test_reports_of_both_runs(record, weir, work):
    reports = weir.scratch / "recorded.json", weir.scratch / "replayed.json"
    record(*work, options=["-o", reports[0]])
    assert weir.run("replay", "-o", reports[1], record.directory).status == 0
    for path in reports:
        assert json.loads(path.read_bytes())["processes"][0]["argv"][1:] == ["work", "3"]


@engine_only
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
def test_the_recorded_groups_are_shown(record, weir):
    recorded = record("id", "-G", options=["-g", 4000], extra_groups=[4001, 4002])
    assert recorded.result.stdout == "4000 4001 4002\n"
    assert weir.run("replay", record.directory).stdout == recorded.result.stdout


@engine_only
def test_output_that_is_appended_to_an_input(record, weir, workspace):
    (workspace / "log").write_text("old\n")
    with open(os.open(workspace / "log", os.O_WRONLY | os.O_APPEND), "wb", buffering=0) as log:
        record("sh", "-c", "echo new; read first <log; test $first = old", stdout=log)
    result = weir.run("replay", record.directory)
    assert (result.status, result.stdout) == (0, "new\n")
