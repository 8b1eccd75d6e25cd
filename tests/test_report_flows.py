"""Flows in each form of a report, from made-up runs."""
import json
import subprocess
import unicodedata
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import require
from test_report_samples import (AWKWARD_NAMES, SCHEMA, VALIDATOR, access, convert, names, paths,
                                 process, quick, read, report, show, spelled)

APP = "/home/me/app/"
PHOTO, BITMAP = APP + "photo.png", APP + "out.bmp"
LIBC = {"function": "write", "module": "/usr/lib/libc.so.6", "offset": 4096}


def ranges(*pairs):
    return [{"start": start, "end": end} for start, end in pairs]


def line(number, file=APP + "png.c"):
    return {"function": "parse", **spelled(file=file), "line": number}


def flow(sink, location, *pairs, source=PHOTO, **fields):
    return {"process": 1, "sink": sink, **fields, "location": location,
            "origins": [{**spelled(source=source), **pair} for pair in ranges(*pairs)]}


def output(start, end, *pairs, sink="write", target=BITMAP, location=line(300), **fields):
    return flow(sink, location, *pairs, **spelled(target=target), start=start, end=end, **fields)


def run(*flows, accesses=(), origins=True, pointers=False, **fields):
    source = {"name": PHOTO, "size": 2000, "read": ranges((0, 2000))}
    fields = {"sources": [{**source, "unused": []} if origins else source],
              "processes": [process(path=APP + "convert")], **fields}
    return report(*accesses, command=["./convert"], flows=list(flows),
                  taint={"origins": origins, "pointers": pointers}, **fields)


def summary(weir, document):
    result = show(weir, document)
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def prose(weir, document):
    return " ".join(summary(weir, document).split())


def drawn_text(weir, document):
    """Each line of text that Graphviz draws."""
    require("dot")
    drawing = subprocess.run(["dot", "-Tsvg"], input=convert(weir, document, "run.dot"),
                             capture_output=True, check=True)
    assert drawing.stderr == b""
    return [text.text for text in ElementTree.fromstring(drawing.stdout).findall(".//{*}text")]


CONVERSION = run(
    output(18, 22, (16, 20), copy=True, inside=LIBC), output(54, 60, (40, 2000), inside=LIBC),
    flow("branch", {"module": "/usr/lib/libz.so.1", "offset": 0x4f20}, (40, 41)),
    flow("address", line(250), (40, 42), (50, 52), (60, 62), (70, 72)),
    flow("branch", line(212), (16, 20)), flow("branch", line(90), (0, 8)),
    flow("jump", line(120), (12, 13)),
    sources=[{"name": PHOTO, "size": 2000, "read": ranges((0, 2000)),
              "unused": ranges((8, 12), (13, 16), (20, 40))}])


def test_summary(weir):
    assert summary(weir, CONVERSION) == """\
weir: ./convert exited with 0 after 41ms
  Input       all of photo.png (2,000 bytes)
  Output      bytes 16 to 19 of photo.png decide the branch at png.c:212, and
                become bytes 18 to 21 of out.bmp
              bytes 40 to 1999 of photo.png go into bytes 54 to 59 of out.bmp
  Steers      byte 12 of photo.png aims the jump at png.c:120
              bytes 0 to 7 of photo.png decide the branch at png.c:90
              8 bytes between 40 and 71 of photo.png choose the address at
                png.c:250
              byte 40 of photo.png decides the branch at libz.so.1+0x4f20
  Never used  bytes 8 to 11, 13 to 15 and 20 to 39 of photo.png
"""


def test_text(weir):
    lines = convert(weir, CONVERSION, "run.txt").decode().splitlines()
    assert f"Source: {PHOTO}; size 2000; read [0,2000); never used [8,12) [13,16) [20,40)" in lines
    assert (f"Flow: write {BITMAP} [18,22) <- copy of {PHOTO} [16,20); at {APP}png.c:300 in parse; "
            "inside /usr/lib/libc.so.6+0x1000 in write; process 1") in lines
    assert sum(text.startswith("Flow: ") for text in lines) == len(CONVERSION["flows"])


def test_drawing(weir):
    assert {"photo.png", "out.bmp", "branch at png.c:212", "bytes 16 to 19",
            "bytes 18 to 21 and 54 to 59"} <= set(drawn_text(weir, CONVERSION))


def test_names_are_drawn_as_they_are_spelled(weir):
    spellings = {'a"b\\N': 'a"b\\\\N', "&lt;<b>": "&lt;<b>", "new\nline": "new\\nline"}
    document = run(*(output(0, 1, (0, 1), target=APP + name) for name in spellings))
    assert set(spellings.values()) <= set(drawn_text(weir, document))


@pytest.mark.parametrize("flows, sentence", [
    ([output(0, 4, (8, 12), copy=True), output(4, 6, (12, 14), copy=True, location=line(1))],
     "bytes 8 to 13 of photo.png become bytes 0 to 5 of out.bmp"),
    ([output(at, at + 1, (at ^ 1, (at ^ 1) + 1), copy=True) for at in range(100)],
     "bytes 0 to 99 of photo.png go into bytes 0 to 99 of out.bmp"),
    ([*(output(18 + at, 19 + at, (19 - at, 20 - at), copy=True) for at in range(4)),
      output(22, 30, (20, 28), copy=True), output(30, 31, (19, 20), copy=True)],
     "bytes 16 to 19 of photo.png become bytes 18 to 21 of out.bmp, in reverse order "
     "bytes 20 to 27 of photo.png become bytes 22 to 29 of out.bmp "
     "byte 19 of photo.png becomes byte 30 of out.bmp"),
    ([output(0, 1, (3, 4), copy=True, sink="send", target="127.0.0.1:80")],
     "byte 3 of photo.png becomes byte 0 sent to 127.0.0.1:80"),
    ([output(5, 7, (0, 2), copy=True, sink="path", target="/tmp/ab")],
     'become bytes 5 to 6 of the path "/tmp/ab", used at png.c:300'),
    ([output(0, 2, (0, 2), copy=True, sink="exec", target="ls")],
     'of the argument "ls", executed at png.c:300'),
    ([flow("branch", line(number), (0, 2)) for number in range(1, 9)],
     "decide the branches at png.c:1, png.c:2, png.c:3 and 5 more"),
    ([output(0, 2, (0, 2), copy=True), *(flow("branch", line(n), (0, 2)) for n in range(1, 9))],
     "Output bytes 0 to 1 of photo.png become bytes 0 to 1 of out.bmp Steers"),
    ([output(0, 1, (0, 1), copy=True, target="pipe:7"), output(0, 1, (1, 2), copy=True)],
     "Output byte 1 of photo.png becomes byte 0 of out.bmp byte 0"),
    ([flow("branch", line(1), (0, 2)), flow("branch", line(1), (2, 4), process=2)],
     "bytes 0 to 3 of photo.png decide the branch at png.c:1 "),
])
def test_sentences(weir, flows, sentence):
    assert sentence in prose(weir, run(*flows))


def test_summary_without_origins(weir):
    told = prose(weir, run(output(0, 9), flow("branch", line(7)), origins=False))
    assert "input goes into bytes 0 to 8 of out.bmp" in told
    assert "input decides the branch at png.c:7" in told
    assert "Never used" not in told


def test_a_large_run_has_a_short_summary_and_a_small_drawing(weir):
    document = run(*(output(0, 1, (n, n + 1), target=f"{APP}{n}.out") for n in range(300)),
                   *(flow("branch", line(n), (n, n + 2)) for n in range(1, 301)))
    told = summary(weir, document)
    assert told.count("\n") <= 27
    assert "and 294 more outputs" in told and "and 290 more places" in told
    assert {"and 280 more outputs", "and 260 more steered places"} <= set(
        drawn_text(weir, document))


def test_pointers_are_suggested_only_if_they_could_help(weir):
    steered = flow("address", line(1), (0, 9))
    assert "add --pointers" in prose(weir, run(steered))
    assert "--pointers" not in prose(weir, run(steered, pointers=True))
    assert "--pointers" not in prose(weir, run(steered, output(0, 1, (0, 1))))


FILE = {"kind": "file", "name": PHOTO}


@pytest.mark.parametrize("selectors, accesses, cause", [
    ([], [], "No source was given"),
    ([FILE], [read("/etc/ld.so.cache"), read(APP + "convert")],
     "photo.png was never opened for reading. If the program read standard input instead, add "
     "--stdin."),
    ([FILE], [read(APP + "notes"), read(APP + "old/photo.png")], "try --file old/photo.png"),
    ([FILE], [read(PHOTO)], "photo.png was opened but not read"),
    ([FILE], [read(PHOTO, allowed=False)], "the policy refused it"),
    ([{**FILE, "start": 900}], [read(PHOTO)], "from byte 900, is past what was read"),
    ([{"kind": "glob", "name": APP + "*.png"}], [], "No file that matches *.png was read"),
    ([{"kind": "stdin"}], [read(PHOTO)], "Standard input was never read, or was empty. The "
                                         "program did open another file: try --file photo.png"),
    ([{"kind": "network"}, {"kind": "env", "name": "KEY"}], [],
     "Nothing was received from a socket. The variable KEY is not set"),
    ([{"kind": "argv"}], [], "The command has no arguments"),
])
def test_nothing_tainted_has_a_cause(weir, selectors, accesses, cause):
    told = prose(weir, run(selectors=selectors, accesses=accesses, sources=[]))
    assert "Nothing was tainted" in told and cause in told


def test_a_file_that_gave_nothing_is_named_beside_those_that_did(weir):
    document = run(selectors=[FILE, {"kind": "file", "name": APP + "other"}])
    assert "(2,000 bytes) other was never opened for reading. Hint" in prose(weir, document)


def stays_text(output):
    acting = {"Cc", "Cf", "Cs", "Zl", "Zp"}
    return not acting & set(map(unicodedata.category, output.replace("\n", "")))


@st.composite
def runs(draw):
    bounds = st.lists(st.integers(0, 2**32 - 1), unique=True, max_size=8).map(sorted)
    pairs = bounds.map(lambda numbers: list(zip(numbers[::2], numbers[1::2])))
    sources = draw(st.lists(paths, min_size=1, max_size=4, unique=True))
    flows = []
    for number in range(draw(st.integers(0, 8))):
        location = draw(st.sampled_from([
            {**line(number, draw(paths)), **spelled(function=draw(names))},
            {**spelled(module=draw(paths)), "offset": 2**64 - 1 - number}, {"offset": number}]))
        sink = draw(st.sampled_from(SCHEMA["$defs"]["flow"]["properties"]["sink"]["enum"]))
        fields = draw(st.sampled_from([{}, {"inside": LIBC}, {"coarse": True}]))
        if sink in ("write", "send", "exec", "path"):
            fields = {**fields, **spelled(target=draw(paths)), "start": number, "end": 2**63}
        flows.append(flow(sink, location, *draw(pairs), source=draw(st.sampled_from(sources)),
                          **fields))
    return run(*flows, selectors=[{"kind": "file", **spelled(name=draw(paths)), "length": 4}],
               sources=[{**spelled(name=name), "read": ranges(*draw(pairs)),
                         "unused": ranges(*draw(pairs))} for name in sources])


@quick(25)
@given(document=runs())
def test_nothing_is_lost_and_names_stay_text(weir, document):
    VALIDATOR.validate(document)
    assert json.loads(convert(weir, document, "out.json")) == document
    told = summary(weir, document)
    assert stays_text(told) and max(map(len, told.splitlines())) <= 80
    assert stays_text(convert(weir, document, "out.txt").decode())
    assert stays_text(convert(weir, document, "out.dot").decode())


def test_graphviz_takes_any_name(weir):
    document = run(*(output(0, 1, (0, 1), target=name, source=name, location=line(1, name))
                     for name in AWKWARD_NAMES))
    assert drawn_text(weir, document).count("\\x1b[31mred") == 2


def test_the_order_of_fields_does_not_matter(weir):
    backwards = json.loads(json.dumps(CONVERSION),
                           object_pairs_hook=lambda fields: dict(reversed(fields)))
    assert json.loads(convert(weir, backwards, "out.json")) == CONVERSION


def test_a_flow_may_be_larger_than_any_other_entry(weir):
    text = json.dumps(run(flow("branch", line(1), (0, 1), (2, 3)))).encode()
    padded = text.replace(b'"end": 1},', b'"end": 1},' + b" " * (65 << 20))
    assert len(padded) > len(text)
    assert "bytes 0 and 2 of photo.png decide" in prose(weir, padded)


@pytest.mark.parametrize("damaged, complaint", [
    (flow("leak", line(1)), "flows[0].sink: 'leak' is not one of"),
    (flow("write", line(1)), "flows[0].target: this field is missing"),
    (flow("branch", {"file": "a.c"}), "flows[0].location.line: this field is missing"),
    (flow("branch", line(1), (0, 1), (5, 5)), "flows[0].origins[1].end: expected a whole number"),
    (flow("branch", line(1), (0, 2**32)), "flows[0].origins[0].end: an origin must be shorter"),
    (output(0, 4, (0, 3), copy=True), "flows[0].copy: a copy must have one origin"),
    ({**flow("branch", line(1)), "origins": [7]}, "flows[0].origins[0]: expected an object"),
    ({**flow("branch", line(1)), "origins": 7}, "flows[0].origins: expected a list"),
    (7, "flows[0]: expected an object"),
])
def test_damage_is_named(weir, damaged, complaint):
    result = show(weir, run(damaged))
    assert result.status == 125 and complaint in result.complaint()


def test_the_result_is_told_before_a_renamed_file_that_led_to_it(weir):
    draft, middle = APP + "draft", APP + "middle"
    renamed = [access("write", path, operation="rename", other_path=other, exists_after=stays)
               for path, other, stays in ((draft, middle, False), (middle, draft, True))]
    text = prose(weir, run(output(0, 4, (0, 4), target=draft), output(0, 4, (0, 4)),
                           accesses=renamed,
                           hops=[{"from": 1, "to": 1, "via": "file", "name": middle}]))
    assert text.index("out.bmp") < text.index("middle (written as draft)")
