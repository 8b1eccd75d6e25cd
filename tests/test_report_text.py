"""The .txt form."""
import codecs

from hypothesis import example, given
from hypothesis import strategies as st

from test_report_samples import (AWKWARD_NAMES, access, convert, paths, process, quick, read,
                                 report, stays_text, typical)


def lines(weir, document):
    return convert(weir, document, "out.txt").decode().split("\n")


def test_whole_report(weir):
    figures = "user 0.5ms, system 0.2ms, peak 900 KiB, read 10 B, wrote 20 B"
    assert lines(weir, typical()) == [
        "weir report: make exited with 0 after 41ms: 2 accesses, 1 connection, 2 processes",
        "Directory: /home/me/app",
        "Incomplete: A program used io_uring.",
        "",
        "Accesses:",
        "Allowed -> [Read] /home/me/app/a.c",
        "Allowed -> [Write] /home/me/app/a.o",
        "",
        "Connections:",
        "Allowed -> [Connect] 127.0.0.1:80",
        "",
        "Processes:",
        "/usr/bin/make [ran 1.2ms]",
        "| make",
        f"| pid 101 exited with 0; {figures}",
        "  /usr/bin/cc [ran 1.2ms]",
        "  | cc",
        f"  | pid 102 exited with 0; {figures}",
        "",
    ]


def test_each_distinct_line_appears_once(weir):
    document = report(read("/a"), read("/a", process=2), access("probe", "/a"),
                      read("/a", allowed=False))
    assert [line for line in lines(weir, document) if " -> " in line] == [
        "Allowed -> [Read] /a", "Allowed -> [Probe] /a", "Denied -> [Read] /a"]


def test_children_follow_their_parent(weir):
    processes = [process(1, None, "/a"), process(2, 1, "/b"), process(3, 1, "/c"),
                 process(4, 2, "/d"), process(6, 5, "/orphan")]
    tree = [line.partition(" [ran")[0] for line in lines(weir, report(processes=processes))
            if "[ran" in line]
    assert tree == ["/a", "  /b", "    /d", "  /c", "/orphan"]


def test_deep_chain_stays_linear_in_size(weir):
    chain = [process(id, id - 1 or None) for id in range(1, 10001)]
    text = lines(weir, report(processes=chain))
    assert text[-4].strip() == "(depth 9999) /usr/bin/make [ran 1.2ms]"
    assert max(map(len, text)) < 140


@quick(25)
@given(wanted=st.lists(paths, unique=True))
@example(wanted=[b"/" + name for name in AWKWARD_NAMES])
def test_paths_can_be_recovered(weir, wanted):
    opening = "Allowed -> [Read] "
    shown = [line.removeprefix(opening) for line in lines(weir, report(*map(read, wanted)))
             if line.startswith(opening)]
    assert [codecs.escape_decode(text.encode())[0] for text in shown] == wanted


def test_every_field_stays_text(weir):
    name = b"/" + b"".join(AWKWARD_NAMES)
    document = report(read(name), cwd=name, command=[name], processes=[process(path=name)],
                      incomplete=["two\nlines \x1b[2J"])
    text = lines(weir, document)
    assert len(text) == 12 and stays_text("".join(text))
