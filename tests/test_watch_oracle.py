"""On real programs, weir reports what strace -f sees: nothing missed and nothing invented."""
import os
import re
import shutil

import pytest

from harness import PYTHON, require
from raw_calls import BUFFER, FIRST, I386, X86_64
from sample_tree import SAMPLE, replant
from strace_log import STRACE, read_trace

SOURCES = SAMPLE | {
    "input": "text\n",
    "greet.h": "#include <stdio.h>\nvoid greet(void);\n",
    "greet.c": '#include "greet.h"\nvoid greet(void) { puts("hello"); }\n',
    "main.c": '#include "greet.h"\nint main(void) { greet(); }\n',
    "module.py": "import json, shutil\nshutil.copytree('dir', 'copy')\nshutil.rmtree('copy')\n",
    "Makefile": "all: main.o greet.o\n\tar rc all.a $^\n\t$(MAKE) -C dir -f ../Makefile stamp\n"
                "stamp: inner\n\tcp $< $@\n",
}
GIT_ENVIRONMENT = {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER")
                   for field, value in [("NAME", "A"), ("EMAIL", "a@example.org"),
                                        ("DATE", "2020-01-01T00:00:00Z")]}
JOBS = {
    "gcc": ["gcc", "main.c", "greet.c", "-o", "hello"],
    "make": ["make", "-s", "-j2"],
    # git looks again at files that are as new as its index, so they are made older.
    "git": ["sh", "-ec", "touch -hd 2020-01-01 input link dir/inner dir/sub/deep;"
            "git init -q -b main; git add dir input link; git commit -qm first"],
    "python3": [PYTHON, "-c", "import module, subprocess; subprocess.run(['ls'], cwd='dirlink')"],
    "node": ["node", "-e", "fs.promises.readFile('chain').then(text => {"
             "fs.writeFileSync('out', text); fs.readdirSync('dirlink');"
             "child_process.execFileSync('cat', ['out']) })"],
    "tar": ["sh", "-ec", "tar czf all.tgz dir link input; tar xzf all.tgz -C empty"],
}
RANDOM_NAMES = re.compile(r"(?<=/proc/)\d+(/task/\d+)?|(?<=/cc)\w{6}\b|(?<=/tmp_obj_)\w{6}$"
                          r"|(?<=/\.git/t)\w{6}$|(?<=/st)\w{6}$|(?<=/G[mM])\w+$")


def steady(pairs):
    """Without the parts of names that differ from run to run."""
    return {(what, RANDOM_NAMES.sub("*", path)) for what, path in pairs}


def compare_with_strace(weir, command, **keywords):
    require("strace")
    # strace searches PATH by itself, out of its own sight.
    command = [shutil.which(command[0]), *command[1:]]
    logs = weir.scratch / "strace"
    logs.mkdir()
    replant(weir.workspace, SOURCES)
    traced = weir.bare(*STRACE, "-o", logs / "log", *command, **keywords)
    assert traced.status == 0, traced
    trace = read_trace(logs, weir.workspace)
    replant(weir.workspace, SOURCES)
    watched = weir.watch(*command, **keywords)
    accesses = watched.report.accesses()

    expected = steady(trace.accesses)
    reported = steady((access["operation"], access["path"]) for access in accesses)
    assert expected - reported == set(), "missed"
    assert trace.opened
    assert steady(trace.opened) <= steady((access["kind"], access["path"]) for access in accesses)
    # The kernel opens the loader and crosses the links to it by itself, out of strace's sight.
    invented = {(operation, path) for operation, path in reported - expected
                if operation != "fchdir" and not is_on_way_to_loader(path)}
    assert invented == set()
    assert len(watched.report["processes"]) == trace.processes
    assert watched.stdout == traced.stdout


def is_on_way_to_loader(path):
    return path in ("/lib", "/lib64") or os.path.basename(path).startswith("ld-linux")


@pytest.mark.each_user
@pytest.mark.parametrize("tool", JOBS)
def test_real_program(weir, tool):
    require(tool)
    compare_with_strace(weir, JOBS[tool], env=GIT_ENVIRONMENT)


def test_go_program(weir, programs):
    compare_with_strace(weir, [programs("files")])


@pytest.mark.parametrize("abi", [X86_64, I386], ids=str)
def test_static_program_making_raw_calls(weir, programs, abi):
    compare_with_strace(weir, [abi.program(programs)], input=abi.script([
        ("open", "dirlink", 0), ("getdents64", FIRST, BUFFER, 999), ("openat", FIRST, "inner", 0),
        ("chdir", "sublink"), ("creat", "new", 0o600), ("rename", "new", "../newer"),
        ("access", "../../dangling", 0)]))
