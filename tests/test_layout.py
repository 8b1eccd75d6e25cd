"""Holds the includes to the direction in docs/architecture.md, and the manual to the table."""
import os
import re

import pytest

from harness import ROOT

# A layer may include itself, the public headers and the layers on later lines.
LAYERS = [["cli"], ["cve"], ["flow", "record"], ["instrument"], ["sandbox"], ["policy"], ["report"]]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
# These run without libc, and share one header of record layouts each with the host.
GUESTS = {"engine", "observer"}
STANDARD_HEADERS = {"stdarg.h", "stdbool.h", "stddef.h", "stdint.h", "sys/syscall.h"}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def part_of(path):
    top, _, rest = path.partition("/")
    return rest.partition("/")[0] if top == "src" else top


def resolve(source, name, files):
    """The project's file that an include names, or None for a system header."""
    places = os.path.dirname(source), "src", "include", "."
    candidates = (os.path.normpath(os.path.join(place, name)) for place in places)
    return next((path for path in candidates if path in files), None)


def may_include(user, used):
    if used in (user, "include"):
        return True
    return user in DEPTH and used in DEPTH and DEPTH[used] > DEPTH[user]


def faults(files):
    """files maps each path to its text."""
    shared = {guest: set() for guest in GUESTS}
    for source, text in files.items():
        user = part_of(source)
        if source.startswith("src/") and user not in DEPTH:
            yield f"{source} is in no layer"
        for name in INCLUDE.findall(text):
            header = resolve(source, name, files)
            used = header and part_of(header)
            if not header:
                if user == "include" and name not in STANDARD_HEADERS and "valgrind" not in name:
                    yield f"{source} exposes {name}"
            elif may_include(user, used):
                continue
            elif user in DEPTH and used in GUESTS:
                shared[used].add(header)
            elif user in GUESTS and used in DEPTH:
                shared[user].add(header)
            else:
                yield f"{source} includes {header}"
    for guest, headers in shared.items():
        if len(headers) > 1:
            yield f"{guest} shares {sorted(headers)} with the host"


def test_includes_point_down():
    files = {str(path.relative_to(ROOT)): path.read_text()
             for top in ("include", "src", "examples", *GUESTS)
             for path in (ROOT / top).rglob("*.[ch]")}
    assert "src/cli/main.c" in files
    assert list(faults(files)) == []


@pytest.mark.parametrize("source, names", [
    ("src/report/a.c", ["policy/a.h"]),
    ("src/report/a.c", ["../policy/a.h"]),
    ("src/flow/a.c", ["record/a.h"]),
    ("src/misc/a.c", []),
    ("include/weir/a.h", ["glib.h"]),
    ("include/weir/a.h", ["policy/a.h"]),
    ("examples/a.c", ["policy/a.h"]),
    ("src/flow/a.c", ["engine/a.h", "engine/b.h"]),
    ("observer/a.c", ["engine/a.h"]),
])
def test_a_wrong_include_is_noticed(source, names):
    files = dict.fromkeys(["src/policy/a.h", "src/record/a.h", "engine/a.h", "engine/b.h"], "")
    files[source] = "".join(f'#include "{name}"\n' for name in names)
    assert len(list(faults(files))) == 1


def test_manual_lists_the_calls_of_the_table():
    table = re.findall(r"^ +CALL\((\w+),", (ROOT / "src/sandbox/calls.c").read_text(), re.MULTILINE)
    manual = (ROOT / "docs/watch.md").read_text().partition("\n## Calls\n")[2]
    assert "openat" in table
    assert set(re.findall(r"`([a-z_0-9]+)`", manual)) == set(table)
