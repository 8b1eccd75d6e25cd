"""How real runs name their places, and what their summaries say."""
import json
import os
import signal
import subprocess

import pytest

from harness import ROOT, only, require, require_x86_engine
from taint import flows, flows_at, line_of, origins, span, taint

SOURCE = str(ROOT / "tests/programs/places.c")
FOLLOW = ["--file", "photo.png"]
COMMAND = ["./convert", "photo.png", "out.bmp"]


def line(marker):
    return line_of("places", f"/* {marker} */")


def make_photo(workspace, colour_type=2):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0\0\0\0\x80\x08"
    (workspace / "photo.png").write_bytes(header + bytes([colour_type]) + bytes(38))
    return workspace / "photo.png"


def build(workspace, *steps):
    for step in steps or ["gcc -g $SOURCE -o convert"]:
        require(step.split()[0])
        subprocess.run(step, shell=True, cwd=workspace, env={**os.environ, "SOURCE": SOURCE},
                       check=True)


def prose(text):
    return " ".join(text.split())


@pytest.mark.parametrize("steps", [
    ["gcc -g -O2 $SOURCE -o convert"],
    ["gcc -g -gdwarf-4 -gz -no-pie $SOURCE -o convert"],
    ["gcc -g -m32 $SOURCE -o convert"],
    ["gcc -g -O2 -static $SOURCE -o convert"],
    ["gcc -g -m32 -static-pie $SOURCE -o convert"],
    ["gcc -g -gsplit-dwarf $SOURCE -o convert"],
    ["clang -gdwarf-5 $SOURCE -o convert"],
    ["gcc -g $SOURCE -o convert", "objcopy --only-keep-debug convert convert.debug",
     "objcopy --strip-all --add-gnu-debuglink=convert.debug convert"],
], ids=["optimised", "compressed", "32-bit", "static", "static-32-bit", "split", "clang",
        "separate"])
def test_places_have_lines(weir, workspace, steps):
    if "-m32" in steps[0]:
        require_x86_engine()
    photo = make_photo(workspace)
    build(workspace, *steps)
    report = taint(weir, *COMMAND, options=FOLLOW).report

    wide = only(flows_at(report, "branch", line=line("too wide")))
    assert wide["location"] == {"function": "check_header", "file": SOURCE,
                                "line": line("too wide")}
    assert origins(wide) == span(photo, 16, 18)
    assert only(flows_at(report, "branch", "check_depth"))["location"]["line"] == line("inlined")

    saved = only(flows(report, "write"))
    assert saved["location"] == {"function": "main", "file": SOURCE, "line": line("save")}
    assert saved["inside"]["function"] == "write"
    assert saved["inside"]["module"].endswith("/convert" if "static" in steps[0] else "/libc.so.6")
    assert origins(only(flows_at(report, "branch", line=line("signature")))) == span(photo, 0, 8)
    assert report["incomplete"] == []


def test_cpp_names_are_demangled(weir, workspace):
    make_photo(workspace)
    build(workspace, "g++ -g -xc++ $SOURCE -o convert")
    report = taint(weir, *COMMAND, options=FOLLOW).report
    assert only(flows_at(report, "branch", line=line("too wide")))["location"]["function"] == (
        "picture::check_header(unsigned char const*, unsigned long)")


def test_a_stripped_program_has_offsets_and_ignores_another_builds_lines(weir, workspace):
    photo = make_photo(workspace)
    build(workspace, "gcc -g $SOURCE -o whole", "gcc -g -O2 $SOURCE -o other",
          "objcopy --strip-all --add-gnu-debuglink=other whole convert")
    report = taint(weir, *COMMAND, options=FOLLOW).report
    location = only(flow["location"] for flow in flows(report, "branch")
                    if origins(flow) == span(photo, 16, 18))
    assert location.keys() == {"module", "offset"}
    assert location["module"] == str(workspace / "convert")
    named = weir.bare("addr2line", "-e", "whole", hex(location["offset"])).stdout
    assert named.split()[0] == f"{SOURCE}:{line('too wide')}"


def test_the_summary_is_the_same_from_a_saved_report(weir, workspace):
    make_photo(workspace)
    build(workspace)
    told = weir.run("taint", *FOLLOW, *COMMAND).stderr
    assert "bytes 0 to 32 of photo.png (it has 64 bytes)" in prose(told)
    assert "bytes 16 to 23 of photo.png become bytes 18 to 25 of out.bmp" in prose(told)
    assert f"16 to 17 of photo.png decide the branch at places.c:{line('too wide')}" in prose(told)
    assert "Never used bytes 8 to 15 and 26 to 32 of photo.png" in prose(told)

    assert weir.run("taint", *FOLLOW, "-o", "run.json", *COMMAND).stderr == ""
    assert weir.run("report", "run.json").stdout.splitlines()[1:] == told.splitlines()[1:]
    assert only(json.loads((workspace / "run.json").read_text())["sources"])["size"] == 64


@pytest.mark.parametrize("options, command, cause", [
    ([], ["true"], "No source was given"),
    (FOLLOW, ["cat"], "never opened for reading. If the program read standard input instead"),
    (FOLLOW, ["head", "-c0", "photo.png"], "photo.png was opened but not read"),
    (["--file", "photo.png:40"], ["head", "-c9", "photo.png"], "is past what was read"),
    (["--stdin"], ["cat", "photo.png"], "try --file photo.png"),
])
def test_nothing_tainted_is_said_even_with_a_report_file(weir, workspace, options, command, cause):
    make_photo(workspace)
    complaint = taint(weir, *command, options=options).complaint()
    assert "nothing was tainted" in complaint and cause in complaint


def test_an_unsupported_instruction_has_a_place_and_a_way_out(weir, workspace):
    make_photo(workspace, colour_type=1)
    build(workspace)
    result = taint(weir, *COMMAND, options=FOLLOW, status=128 + signal.SIGILL)
    assert f"AVX-512 instruction at {SOURCE}:{line('AVX-512')} in main" in result.complaint()
    assert "without -march=native" in result.complaint()
    assert flows_at(result.report, "branch", line=line("too wide"))


def test_a_crash_has_a_place(weir, workspace):
    make_photo(workspace, colour_type=3)
    build(workspace)
    report = taint(weir, *COMMAND, options=FOLLOW, status=128 + signal.SIGSEGV).report
    assert f"SIGSEGV at {SOURCE}:{line('crash')} in main" in only(report["incomplete"])


def test_other_commands_do_not_load_libdw(weir, workspace):
    make_photo(workspace)

    def libraries(*arguments):
        return weir.run(*arguments, "cat", "photo.png", env={"LD_DEBUG": "files"}).stderr

    assert "libdw.so" in libraries("taint", *FOLLOW)
    assert "libdw.so" not in libraries("watch") + libraries("run", "--read", ".")


def test_output_flushed_at_exit_is_put_down_to_main(weir, workspace):
    (workspace / "late.c").write_text("#include <stdio.h>\n"
                                      "int main(int count, char **words) { puts(words[1]); }\n")
    build(workspace, "gcc -g late.c -o late")
    report = taint(weir, "./late", "word", options=["--argv"]).report
    assert only(flows(report, "write"))["location"] == {
        "function": "main", "file": str(workspace / "late.c"), "line": 2}
