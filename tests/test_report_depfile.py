"""The .d form, in real Make and real Ninja."""
import os
import shlex

import pytest

from harness import require
from test_report_samples import access, convert, missed, read, report, wrote

LONG_AGO = 1_000_000_000
EXACT = ["plain.h", "two words", " first", "hash#", "do$llar", "$(shell x)y", "co:lon", "a(b)c",
         "{a,b}", "a[1].h", "back\\slash", "~", "include", ".PHONY", "-lm", "@!+", "caf\u00e9",
         os.fsdecode(b"bad\xff")]
EXACT_IN_MAKE = ["it's", 'a"b', "a&b", "a<b>", "a^`b", "50%", "a=b", "a;b", "a|b", "a*", "a?",
                 "new\nline", "tab\tbed", "\x1b[2J", "last ", "last:", "last\\", "a\\ b", "a\\#b",
                 " "]
NEVER_EXACT = ["copy (1)"]


class Build:
    """A build of one step, which leaves a mark when it runs."""

    def __init__(self, weir, tool):
        require(tool.partition("-")[0])
        self.weir, self.tool = weir, tool

    def describe(self, command, target="out"):
        command = f"{command} && echo >> ../runs"
        if self.tool == "make":
            escaped = target.replace(" ", "\\ ")
            name, text = "Makefile", f"{escaped}:\n\t{command}\n-include out.d\n"
        else:
            deps = "  deps = gcc\n" if self.tool == "ninja-deps" else ""
            name, text = "build.ninja", (f"rule step\n  command = {command}\n  depfile = out.d\n"
                                         f"{deps}build {target.replace(' ', '$ ')}: step\n")
        (self.weir.workspace / name).write_text(text)

    def replay(self, *accesses, target="out"):
        """The step's depfile is that of a run with these accesses."""
        workspace = self.weir.workspace
        convert(self.weir, report(*accesses, wrote(workspace / target), cwd=workspace), "out.d")
        (workspace / "out.d").rename(self.weir.scratch / "saved.d")
        self.describe(f"cp ../saved.d out.d && touch '{target}'", target)

    def runs(self):
        counter = self.weir.scratch / "runs"
        counter.unlink(missing_ok=True)
        result = self.weir.bare(self.tool.partition("-")[0])
        assert (result.status, result.stderr) == (0, ""), result
        return counter.exists()


@pytest.fixture(params=["make", "ninja", "ninja-deps"])
def build(request, weir):
    return Build(weir, request.param)


def age(path):
    os.utime(path, (LONG_AGO, LONG_AGO))


def old_file(path):
    path.touch()
    age(path)
    return path


def change(path, output):
    """Just later than the output, which need not wait for the clock's next tick."""
    later = output.stat().st_mtime_ns + 1
    os.utime(path, ns=(later, later))


def depfile(weir, *accesses, name="out.d", options=()):
    """The first rule, on one line."""
    text = convert(weir, report(*accesses, cwd=weir.workspace), name, *options).decode()
    return text.replace(" \\\n ", "").partition("\n")[0]


@pytest.mark.parametrize("name", EXACT + EXACT_IN_MAKE + NEVER_EXACT, ids=ascii)
def test_name(build, workspace, name):
    exact = name in EXACT or (name in EXACT_IN_MAKE and build.tool == "make")
    subject, last = old_file(workspace / name), old_file(workspace / "last.h")
    build.replay(read(subject), read(last))
    assert build.runs()
    assert not (exact and build.runs())
    for changed in subject, last:
        change(changed, workspace / "out")
        assert build.runs()
        age(changed)
    subject.unlink()
    assert build.runs()


@pytest.mark.parametrize("name", ["a[1]", "a?", "a*", "a=", "a\n", "a%;"], ids=ascii)
def test_a_name_is_not_taken_for_a_like_one(weir, workspace, name):
    build = Build(weir, "make")
    others = [old_file(workspace / other) for other in ("a1", "a%1")]
    build.replay(read(old_file(workspace / name)))
    assert build.runs()
    for other in others:
        change(other, workspace / "out")
    assert not build.runs()
    (workspace / name).unlink()
    assert build.runs()


def test_target_with_a_space(build, workspace):
    build.replay(read(old_file(workspace / "in")), target="my out")
    assert [build.runs(), build.runs()] == [True, False]
    change(workspace / "in", workspace / "my out")
    assert build.runs()


def test_a_watched_compiler(build, weir, workspace):
    require("cc")
    (workspace / "a.c").write_text('#include "my header.h"\n#include <stddef.h>\n')
    age(workspace / "a.c")
    header = old_file(workspace / "my header.h")
    build.describe(f"{shlex.quote(str(weir.path))} watch -o out.d -- cc -c a.c -o out")
    assert [build.runs(), build.runs()] == [True, False]
    change(header, workspace / "out")
    assert [build.runs(), build.runs()] == [True, False]
    header.unlink()
    (workspace / "a.c").write_text("int a;\n")
    assert [build.runs(), build.runs()] == [True, False]


def test_only_steady_inputs_are_prerequisites(weir, workspace):
    (workspace / "src").mkdir()
    (workspace / "folder-link").symlink_to("src")
    (workspace / "file-link").symlink_to(old_file(workspace / "in"))
    assert depfile(
        weir, read(workspace / "in"), access("execute", "/usr/bin/cc"), read("/proc/self/maps"),
        missed(workspace / "absent"), access("probe", workspace / "seen"),
        access("enumerate", workspace / "src", type="directory"),
        access("enumerate", workspace, type="directory"),
        read(workspace / "folder-link", type="link"), read(workspace / "file-link", type="link"),
        wrote("/tmp/cc.s", exists_after=False), read("/tmp/cc.s"), read(workspace / "out.d"),
        wrote(workspace / "out"), read(workspace / "out")) == "out: in /usr/bin/cc src file-link"


@pytest.mark.parametrize("written, name, options, targets", [
    (["log", "a.o"], "a.o.d", [], "a.o"),
    (["log", "a.o"], "a.d", [], "a.o"),
    (["log", "a.o"], "step.d", [], "log a.o"),
    ([], "stamp.d", [], "stamp"),
    (["a.o"], "a.d", ["--target", "x y", "--target", "z"], "x\\ y z"),
])
def test_targets(weir, workspace, written, name, options, targets):
    accesses = [wrote(workspace / path) for path in written]
    assert depfile(weir, *accesses, name=name, options=options) == f"{targets}:"
