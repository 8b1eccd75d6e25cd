"""Runs the shell examples of the README and the manual, as typed, in a small project."""
import re
import shutil
import struct

import pexpect
import pytest

from harness import ROOT, SANITIZED, require
from signing import front, on_terminal, script

pytestmark = pytest.mark.skipif(SANITIZED, reason="each command has its own tests under them")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LEFT_OUT = {
    r"^#|\[OPTION": "a comment or a synopsis",
    r"\./dev|meson |WEIR_BUILD_DIR": "test_install.py runs these",
    r"git clone|install eslint|--tool eslint": "they need the network",
    r"afl-fuzz|sync/weir": "they run until Ctrl-C",
    r"--tool weir-hunt": "test_cve_drivers.py runs this driver",
}
# What a page takes for granted.
BEFORE = {
    "cve.md": "weir cve init; weir cve run --tool ideal-analysis '*'",
    "signing.md": "weir policy learn -o weir.json -- make; echo key >key.txt",
    "gravelbox.md": f"cp {ROOT}/data/gravelbox_config.json {ROOT}/data/syscalldef.json .",
    "taint.md": "weir taint --file photo.png -o run.json -- ./convert photo.png out.bmp",
    "solve.md": f"cp samples/seed sample.bin; cc -I{ROOT}/include -I{ROOT}/include/weir "
                f"{ROOT}/tests/programs/sign.c -o sign32",
    "page.md": f"ln -s {ROOT}/examples .; weir watch -o run.json -- make",
    "README.md": "cp samples/seed sample; weir watch -o old.json -o new.json -- true",
}
# A hunt would take its whole minute. A finding or a difference is an answer, and not a failure.
WEIR = """#!/bin/sh
case $1 in
hunt) shift; {weir} hunt --first "$@"; [ $? = 1 ] ;;
diff) {weir} "$@" || [ $? = 1 ] ;;
*) exec {weir} "$@" ;;
esac
"""
PINENTRY = """#!/bin/sh
echo OK
while read -r line; do
    case $line in
    SETDESC*password*) secret=password ;;
    GETPIN) echo "D ${secret-key}" ;;
    esac
    echo OK
done
"""


def commands_of(page):
    text = page.read_text()
    lines = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)).splitlines()
    if page.name == "README.md":
        lines += re.findall(r"(?:^|\| |then )`(weir [^`[]*)`", text, re.M)
    kept = [line for line in lines if not any(re.search(pattern, line) for pattern in LEFT_OUT)]
    commands = "\n".join(kept).replace(" && ", "; ")  # so that each failure counts
    return commands.replace(" CMD", " make").replace("/usr/share/weir", f"{ROOT}/data")


@pytest.fixture
def project(weir, programs, workspace, scratch):
    require("make", "npm", "jq", "dot", "z3", "cppcheck", "flawfinder")
    shutil.copytree(ROOT / "tests/data/project", workspace, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples/parsers/seeds/echo", workspace / "samples")
    for name, source in ("convert", "convert.c"), ("parser", ROOT / "examples/parsers/echo.c"):
        assert weir.bare("cc", "-g", source, "-o", name).status == 0
    (workspace / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0\0\0\1\0")
    (workspace / "photo.bmp").write_bytes(
        struct.pack("<2s8x4i2h24x4s", b"BM", 54, 40, 1, 1, 1, 24, b"rgb"))
    for name in "in.txt", "notes.txt", "key", ".env", "../.aws/credentials":
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_text("some words of text\n")
    for name in "program", "deploy":
        (workspace / name).symlink_to("/bin/true")

    tools = scratch / "bin"
    tools.mkdir()
    script(tools / "weir", WEIR.format(weir=weir.path))
    for name in "gravelbox", "gravelbox_sign", "taintgrind":
        (tools / name).symlink_to(front(programs, name))
    script(tools / "pinentry", PINENTRY)
    weir.environment["PATH"] = f"{tools}:{weir.environment['PATH']}"
    weir.environment.update(npm_config_offline="true", npm_config_update_notifier="false")


@pytest.mark.parametrize("page", filter(commands_of, PAGES), ids=lambda page: page.name)
def test_page(weir, project, page):
    commands = f"{BEFORE.get(page.name, '')}\n{commands_of(page)}"
    terminal = on_terminal(weir, "bash", "-exc", commands)
    shown = ""
    while not terminal.expect([r"[Kk]ey[^\n]*: $", pexpect.EOF]):
        shown += terminal.before
        assert terminal.waitnoecho()
        terminal.sendline("key")
    assert terminal.wait() == 0, shown + terminal.before


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {"", *(re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings)}


def test_every_link_leads_somewhere():
    links = [(page, page.parent / (name or page.name), anchor) for page in PAGES
             for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())]
    assert [(page.name, target.name, anchor) for page, target, anchor in links
            if not target.exists() or anchor and anchor not in anchors_of(target)] == []
    assert {target for page, target, _ in links if page == PAGES[0]} >= set(PAGES[1:])
