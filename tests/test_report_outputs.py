"""Where reports go, and what is never overwritten."""
import json
import os

import pytest

from test_report_samples import convert, read, report, show, typical


def test_several_forms_at_once(weir):
    assert show(weir, typical(), "-o", "a.json", "-o", "a.txt", "--output=a.d").status == 0
    assert sorted(os.listdir(weir.workspace)) == ["a.d", "a.json", "a.txt"]


@pytest.mark.ordinary_user
@pytest.mark.parametrize("name, cause", [
    ("a.pdf", "must end in .json, .html, .txt, .sarif, .d or .dot"),
    ("absent/a.txt", "No such file"),
    ("folder.txt", "Is a directory"), ("locked.txt", "Permission denied"),
    ("folder.txt/a.txt", "Permission denied"), ("loop.txt", "Too many levels")])
def test_a_bad_output_is_found_before_any_is_written(weir, workspace, name, cause):
    (workspace / "folder.txt").mkdir(0o555)
    (workspace / "locked.txt").touch(0o444)
    (workspace / "loop.txt").symlink_to("loop.txt")
    result = show(weir, typical(), "-o", "good.txt", "-o", name)
    assert result.status == 125
    assert result.complaint().startswith(f"weir: {name}: ") and cause in result.stderr
    assert len(os.listdir(workspace)) == 3


@pytest.mark.parametrize("arguments, message", [
    (["-o", ""], "not empty"), (["--target", "a"], "needs -o FILE.d"),
    (["-o", "a.d", "--target", ""], "not empty"), (["a.txt"], "put -o before it")])
def test_misuse(weir, arguments, message):
    result = show(weir, typical(), *arguments)
    assert result.status == 125 and message in result.complaint()


def test_a_failed_write_leaves_the_old_file(weir, workspace, scratch):
    old = convert(weir, typical(), "out.json")
    (scratch / "run.json").write_text(json.dumps(report(*(read(f"/{n}") for n in range(2000)))))
    result = weir.bare("sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "sh", weir.path,
                       "report", scratch / "run.json", "-o", "out.json")
    assert result.status == 125
    assert result.complaint() == "weir: out.json: cannot write: File too large"
    assert os.listdir(workspace) == ["out.json"] and (workspace / "out.json").read_bytes() == old


def test_a_full_stdout_is_an_error(weir):
    with open("/dev/full", "wb") as full:
        result = show(weir, typical(), stdout=full)
    assert result.status == 125 and "No space left" in result.complaint()


def test_links_and_modes_are_kept(weir, workspace):
    (workspace / "real.txt").touch(0o600)
    (workspace / "link.txt").symlink_to("real.txt")
    assert convert(weir, typical(), "link.txt").startswith(b"weir report: ")
    assert (workspace / "link.txt").is_symlink()
    assert (workspace / "real.txt").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_in_place(weir, workspace):
    (workspace / "out.json").symlink_to("/dev/stdout")
    assert json.loads(show(weir, typical(), "-o", "out.json").stdout) == typical()


@pytest.mark.parametrize("name", ["run.json", "soft.txt", "hard.d"])
def test_the_input_is_never_an_output(weir, workspace, name):
    before = convert(weir, typical(), "run.json")
    (workspace / "soft.txt").symlink_to("run.json")
    os.link(workspace / "run.json", workspace / "hard.d")
    result = weir.run("report", "run.json", "-o", name)
    assert result.status == 125 and "also an input" in result.complaint()
    assert (workspace / "run.json").read_bytes() == before


@pytest.mark.parametrize("ending", ["json", "txt", "d"])
def test_a_file_that_the_command_read_is_kept(weir, workspace, ending):
    (workspace / f"main.{ending}").write_text("precious\n")
    result = show(weir, report(read(workspace / f"main.{ending}")), "-o", f"main.{ending}")
    assert result.status == 125 and result.complaint().endswith(f"goes to main.1.{ending}")
    assert (workspace / f"main.{ending}").read_text() == "precious\n"
    assert (workspace / f"main.1.{ending}").exists()


@pytest.mark.parametrize("name", ["old.json", "old.txt", "old.d"])
def test_an_earlier_report_is_replaced_even_if_it_was_read(weir, workspace, name):
    earlier = convert(weir, typical(), name)
    assert convert(weir, report(read(workspace / name)), name) != earlier
