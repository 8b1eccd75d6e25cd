"""The command line: what options leave out, and what bad input is told."""
import pytest

from sample_tree import plant

MAKE_MARK = ["mkdir", "ran"]


def test_no_children_reports_only_the_command(weir, workspace):
    report = weir.shell(": >own; mkdir childs; (: >subshells); :", options=["--no-children"]).report
    assert (workspace / "childs").exists()
    assert [process["id"] for process in report.processes()] == [1]
    assert {access["process"] for access in report.accesses()} == {1}
    assert report.local() == {("write", "own")}


@pytest.mark.parametrize("spelling", ["dir", "./dir/", "{}/dir", "dirlink", "empty/../dir"])
def test_exclude_hides_a_folder_but_not_a_sibling_with_its_prefix(weir, workspace, spelling):
    plant(workspace)
    report = weir.shell("ls -R dir; cat dir/inner; : >dir/sub/new; : >dirt",
                        options=["--exclude", spelling.format(workspace)]).report
    assert report.local() == {("write", "dirt")}


def test_exclude_takes_several_paths_that_need_not_exist(caller):
    deep = "/".join(["d" * 200] * 15)
    report = caller.watch(*[("access", path, 0) for path in ["a/x", f"{deep}/x", f"{deep}x"]],
                          options=["--exclude", "a", "--exclude", deep]).report
    assert report.local() == {("probe", f"{deep}x")}


def test_excluding_the_root_leaves_the_processes(weir):
    report = weir.watch("ls", options=["--exclude", "/"]).report
    assert (report.accesses(), len(report.processes())) == ([], 1)


def test_rename_out_of_an_excluded_folder_shows_the_other_end(caller, workspace):
    plant(workspace)
    report = caller.watch(("rename", "dir/inner", "new"), options=["--exclude", "dir"]).report
    assert report.local() == {("write", "new")}


def test_options_end_at_the_commands_name(weir):
    result = weir.run("watch", "-o", "r.json", "echo", "-o", "--grace", "--", "--help")
    assert (result.status, result.stdout, result.stderr) == (0, "-o --grace -- --help\n", "")


def test_summary_goes_to_stderr(weir):
    result = weir.run("watch", "sh", "-c", "echo out; : >made-here")
    assert (result.status, result.stdout) == (0, "out\n")
    assert "made-here" in result.stderr


@pytest.mark.parametrize("options, named", [
    (["--bogus"], "--bogus"), (["-Z"], "-Z"), (["--grace", "soon"], "soon"),
    (["--grace", "-1"], "grace"), (["--grace", "nan"], "grace"), (["--timeout", "1x"], "1x"),
    (["--timeout", "-2"], "time"), (["--spare", ""], "spare"), (["--exclude", ""], "exclude"),
    (["-o", "report.xyz"], "report.xyz"), (["-o", "absent/report.json"], "absent/report.json"),
    (["-o", "folder.json"], "folder.json"), (["--odd\nflag"], "odd"),
], ids=str)
def test_bad_option_is_refused_before_the_run(weir, workspace, options, named):
    (workspace / "folder.json").mkdir()
    result = weir.run("watch", *options, "--", *MAKE_MARK)
    assert (result.status, result.stdout) == (125, "")
    assert named in result.complaint()
    assert [path.name for path in workspace.iterdir()] == ["folder.json"]


@pytest.mark.parametrize("arguments", [["watch"], ["watch", "--"], ["watch", "-o"], ["wotch"]],
                         ids=" ".join)
def test_incomplete_command_line(weir, arguments):
    result = weir.run(*arguments)
    assert result.status == 125 and result.complaint()


@pytest.mark.ordinary_user
def test_unwritable_report_is_found_before_the_run(weir, workspace):
    (workspace / "closed").mkdir(0o555)
    result = weir.run("watch", "-o", "closed/report.json", *MAKE_MARK)
    assert result.status == 125 and "Permission denied" in result.complaint()
    assert not (workspace / "ran").exists()


def test_report_that_cannot_be_written_afterwards_is_an_error(weir, workspace):
    (workspace / "out").mkdir()
    result = weir.run("watch", "-o", "out/report.json", "rm", "-r", "out")
    assert result.status == 125 and "out/report.json" in result.complaint()


def test_command_sees_no_trace_of_the_report(weir):
    assert weir.run("watch", "-o", "report.json", "ls", "-A").stdout == ""


@pytest.mark.each_user
@pytest.mark.parametrize("command, status", [
    ("no-such-command", 127), ("./missing", 127), ("", 127), ("./orphan", 127), ("./file", 126),
    ("./dir", 126), ("new\nline", 127)], ids=ascii)
def test_command_that_cannot_start(weir, workspace, command, status):
    plant(workspace)
    plant(workspace, {"orphan": "#!/no/such/interpreter\n"})
    watched = weir.watch(command, status=status, env={"PATH": "/usr/bin:/bin"})
    assert command.split("\n")[0] in watched.complaint()
    assert watched.report is None


def test_commands_own_127_is_not_weirs(weir):
    watched = weir.shell("exit 127", status=127)
    assert (watched.report["exit"], watched.stderr) == ({"code": 127}, "")
