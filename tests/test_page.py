"""A run's page, worked with the mouse and the keyboard in Chromium."""
import base64
import os
import random
import re
import shutil
import socket
import struct

import pytest

from harness import ROOT, require
from test_report_findings import finding, hunted, place
from test_report_flows import flow, line, output, ranges
from test_report_samples import (AWKWARD_NAMES, connection, convert, process, read, refusal, report,
                                 spelled, typical)

pytestmark = pytest.mark.xdist_group("browser")
INPUT, CODE, OUTPUT = (f"[role=group][aria-label={name}]" for name in ("Input", "Code", "Output"))
MARKUP = "</script><!--<img src=x onerror=alert(1)>"


def load(weir, browser, document, *arguments):
    convert(weir, document, "run.html", *arguments)
    browser.open(weir.workspace / "run.html")


def lit_bytes(browser, pane):
    return browser.evaluate(f"""[...document.querySelectorAll("{pane} .digits :is(.lit, .picked)")]
                                .map((cell) => cell.position)""")


def lit_lines(browser):
    return [int(number) for number in browser.texts(f"{CODE} .lit .offset")]


def shown_bytes(browser, pane):
    return bytes.fromhex("".join(browser.texts(f"{pane} .digits")))


def test_a_confined_run(weir, browser):
    for name in "a.txt", ".env":
        (weir.workspace / name).write_text("text")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = "%s:%d" % server.getsockname()
        weir.run("run", "--write=.", "--deny=.env", "-o", "run.html", "bash", "-c",
                 f"cp a.txt b.txt; cat .env; : >/dev/tcp/{address.replace(':', '/')}; exit 3")
    browser.open(weir.workspace / "run.html")
    assert browser.text(".run .badge").startswith("exited with 3")
    assert browser.texts("#refused td:first-child") == [
        "cat: read .env", f"bash: connect {address}"]
    assert browser.texts("#connections .row")[0] == f"connect{address}refusedbash×1"
    assert browser.texts("#processes .row strong") == ["bash", "cp", "cat"]
    edges = browser.evaluate("""[...document.querySelectorAll(".track > .idle")]
        .map((bar) => bar.getBoundingClientRect()).map(({left, right}) => [left, right])""")
    assert edges[0][0] < edges[1][0] < edges[1][1] <= edges[2][0] + 2 < edges[0][1]
    assert browser.texts("#files .row")[1:4] == [".envrefused", "a.txtread", "b.txtwrite"]

    browser.click("#files .chip", "refused")
    assert browser.texts("#files .row")[1:] == [".envrefused"]
    browser.click("#files .row", ".env")
    assert browser.text("#files aside .note").startswith("--deny .env; allow with --read ")
    browser.click("#files aside button", "cat")
    assert browser.text("#processes aside h3") == "cat exited with 1"

    browser.press("ArrowUp", "Enter", "/", *"TXT")
    assert browser.text("#files [aria-pressed=true]").startswith("only cp ")
    assert browser.texts("#files .row")[1:] == ["a.txtread", "b.txtwrite"]
    browser.press("Enter", "End")
    assert browser.texts("#files .access .tag")[-1] == "write"
    browser.press("ArrowLeft", "ArrowLeft")
    assert len(browser.texts("#files .row")) == 1


def test_a_real_program_is_followed_both_ways(weir, browser):
    require("cc")
    source = shutil.copy(ROOT / "examples/bmp2ppm.c", weir.workspace)
    with open(source) as lines:
        numbers = {word: number for number, text in enumerate(lines, 1)
                   for word in ("!= 24", "fwrite") if word in text}
    image = struct.pack("<2s8xI4xIIHH24x", b"BM", 54, 4, 2, 1, 24) + bytes(range(100, 124))
    (weir.workspace / "in").write_bytes(image)
    weir.bare("cc", "-g", source, "-o", "convert")
    assert weir.run("taint", "--file=in", "-o", "run.html", "./convert", "in", "out").status == 0
    made = (weir.workspace / "out").read_bytes()
    browser.open(weir.workspace / "run.html")
    assert (shown_bytes(browser, INPUT), shown_bytes(browser, OUTPUT)) == (image, made)

    browser.click(f"{INPUT} .digits span", index=60)
    assert (lit_bytes(browser, OUTPUT), lit_lines(browser)) == (
        [made.index(image[60])], [numbers["fwrite"]])
    assert browser.text("#flows .status") == (
        f"Byte 60 of in reaches bmp2ppm.c:{numbers['fwrite']}, and byte 31 of out.")
    browser.press("ArrowDown", "ArrowLeft", shift=True)
    assert lit_bytes(browser, OUTPUT) == sorted(map(made.index, image[60:68]))
    browser.click(f"{OUTPUT} .letters span", index=12)
    assert lit_bytes(browser, INPUT) == [image.index(made[12])]
    browser.click(f"{CODE} .row", "!= 24")
    assert (lit_bytes(browser, INPUT), lit_bytes(browser, OUTPUT)) == ([18, 19, 20, 21, 28], [])
    browser.press("Escape")
    assert lit_bytes(browser, INPUT) == lit_lines(browser) == []


def test_stdin_is_shown_if_it_is_a_file(weir, browser):
    (weir.workspace / "in").write_bytes(b"abc")
    with open(weir.workspace / "in") as stream:
        weir.run("taint", "--stdin", "-o", "run.json", "cat", stdin=stream)
    load(weir, browser, (weir.workspace / "run.json").read_bytes())
    assert shown_bytes(browser, INPUT) == b"abc"
    assert browser.texts(f"{OUTPUT} .digits span") == ["··"] * 3

    (weir.workspace / "in").write_bytes(b"other")
    load(weir, browser, (weir.workspace / "run.json").read_bytes())
    assert browser.text(f"{INPUT} footer") == "3 bytes; the file has changed since the run"
    assert browser.texts(f"{INPUT} .digits span") == ["··"] * 3


def test_input_is_followed_between_processes_to_a_renamed_output(weir, browser):
    (weir.workspace / "in").write_bytes(b"abc")
    weir.run("taint", "--file=in", "-o", "run.html", "sh", "-c",
             "cat in | tee > draft; mv draft out")
    browser.open(weir.workspace / "run.html")
    assert shown_bytes(browser, OUTPUT) == b"abc"
    assert re.fullmatch(r"cat \d+ → pipe pipe:\d+ → tee \d+3 bytes", browser.text("#hops .row"))
    browser.click(f"{INPUT} .digits *", "62")
    assert "byte 1 of out and byte 1 of pipe:" in browser.text("#flows .status")
    browser.click("#hops .row")
    assert browser.text("#processes .chosen strong") == "tee"


def tainted(name, size, *flows):
    return report(taint={"origins": True, "pointers": False}, flows=list(flows), sources=[
        {**spelled(name=name), "size": size, "read": ranges((0, size)), "unused": []}])


def test_random_flows_light_what_their_bytes_say(weir, browser):
    chance = random.Random(1)
    flows, ties = [], set()  # each tie is an input byte, a line, and an output byte or None
    for start in range(0, 48, 4):
        number, first, other = chance.randint(1, 6), chance.randrange(12), chance.randrange(16, 22)
        origins = [(first, first + 4)] + [(other, other + 2)] * chance.randrange(2)
        sources = [byte for pair in origins for byte in range(*pair)]
        if chance.random() < 0.3:
            flows.append(flow("branch", line(number), *origins, source="stdin"))
            ties |= {(byte, number, None) for byte in sources}
            continue
        is_copy = len(origins) == 1
        flows.append(output(start, start + 4, *origins, location=line(number), source="stdin",
                            copy=is_copy))
        ties |= {(byte, number, end) for byte in sources for end in range(start, start + 4)
                 if not is_copy or end - start == byte - first}
    load(weir, browser, tainted("stdin", 24, *flows))

    def check(field, chosen):
        wanted = [sorted({tie[each] for tie in ties if tie[field] in chosen} - {None})
                  for each in range(3)]
        wanted[field] = list(chosen)
        lines = [int(text.split(":")[1].split()[0]) for text in browser.texts(f"{CODE} .lit .text")]
        assert [lit_bytes(browser, INPUT), lines, lit_bytes(browser, OUTPUT)] == wanted

    for field, pane in (0, INPUT), (2, OUTPUT):
        for start in chance.sample(range(16), 3):
            browser.click(f"{pane} .digits span", index=start)
            check(field, [start])
            browser.click(f"{pane} .digits span", index=start + 6, shift=True)
            check(field, range(start, start + 7))
    browser.press("Tab", "Tab", shift=True)
    for number in sorted({tie[1] for tie in ties}):
        browser.press("ArrowDown")
        check(1, [number])


def test_every_byte_of_a_huge_input_can_be_reached(weir, browser):
    size, middle = 3 << 30, 0x7654_3210
    load(weir, browser, tainted("stdin", size, output(0, 1, (middle, middle + 1), (size - 1, size),
                                                      source="stdin")))
    browser.click(f"{OUTPUT} .digits span")
    assert lit_bytes(browser, INPUT) == [middle]
    browser.press("1", "n", "n")
    assert lit_bytes(browser, INPUT) == [size - 1]
    browser.click(f"{INPUT} input")
    browser.press(*hex(middle + 1), "Enter", "ArrowLeft")
    assert (lit_bytes(browser, INPUT), lit_bytes(browser, OUTPUT)) == ([middle], [0])


def test_a_finding_has_its_lines_and_bytes(weir, browser):
    source, sample = weir.workspace / "parse.c", weir.workspace / "1.bin"
    source.write_text("".join(f"line {number} {MARKUP}\r\n" for number in range(1, 100)))
    sample.write_bytes(bytes(range(16)))
    found = finding(place(88, source), sample, check=place(85, source), freed=[place(84, source)],
                    allocated=[])
    load(weir, browser, hunted(found, *[finding()] * 3))
    browser.settle()
    first = ".finding:first-of-type"
    assert browser.text(f"{first} summary") == "use-after-freeparse.c:88read of 4 bytesCWE-416"
    assert browser.texts(f"{first} .place") == [
        f"{number}line {number} {MARKUP}{label}"
        for number, label in ((84, "freed"), (85, "last check"), (88, "fault"))]
    assert lit_bytes(browser, f"{first} {INPUT}") == [8, 9, 10, 11]
    browser.click(f"{first} .digits span", "09")
    assert browser.texts(f"{first} .code .lit .offset") == ["85", "88"]
    browser.click(f"{first} .stacks button", "parse.c:84")
    assert browser.texts(f"{first} .code .lit .offset") == ["84"]

    assert len(browser.texts(".explorer")) == 3
    browser.click(".finding summary .badge", index=3)
    assert len(browser.texts(".explorer")) == 4


def test_solved_inputs_show_what_changed(weir, browser):
    alternatives = []
    for number in 1, 2:
        made = weir.workspace / f"{number}.bin"
        made.write_bytes(bytes([number] * 4))
        alternatives.append({"input": str(made), "aim": "branch", "fit": "path", "result": "turned",
                             "ending": "exited with 0", "location": place(number), "changed": [
                                 {"source": str(made), "start": number, "end": 3}]})
    counts = "questions", "impossible", "unanswered", "thinned", "solver_questions"
    load(weir, browser, report(solving={"input": "/seed", "folder": "/", "concrete": [],
                                        "alternatives": alternatives, **dict.fromkeys(counts, 0)}))
    browser.press("1", "End")
    assert (shown_bytes(browser, INPUT), lit_bytes(browser, INPUT)) == (b"\2" * 4, [2])
    assert browser.text(f"{CODE} .lit .text") == "parse.c:2 parse"


def test_names_stay_text(weir, browser):
    names = [MARKUP.replace("/", "").encode(), b"bad\xfe\xff", *AWKWARD_NAMES]
    document = tainted(MARKUP, 1, output(0, 1, (0, 1), source=MARKUP, target=MARKUP,
                                         location=line(1, MARKUP)))
    document.update(
        spelled(command=[MARKUP]), incomplete=[MARKUP], processes=[process(argv=[MARKUP])],
        accesses=[read(b"/home/me/app/" + name) for name in names],
        connections=[connection("connect", "@" + MARKUP, "unix")],
        refusals=[refusal("read", MARKUP, MARKUP, remedy=MARKUP)],
        findings=[finding(place(1, MARKUP, MARKUP), MARKUP, message=MARKUP)])
    load(weir, browser, document)
    browser.click(f"#flows {INPUT} .digits span")
    browser.click("#files .row", "img")
    assert MARKUP in browser.text("#flows .status") and MARKUP in browser.text("h1")
    assert browser.evaluate("document.querySelectorAll('img, script').length") == 2
    assert not set(browser.text("main")) & set("\n\x1b\x9b\u202e\U000e0041")
    labels = browser.texts("#files .row .label")[1:]
    assert len(set(labels)) == len(names) and {"bad\\xff\\xfe", "new\\u{a}line"} < set(labels)


def test_the_read_that_closed_the_network_is_told(weir, browser):
    closure = {"process": 2, "path": "/home/me/app/key", "at_ms": 0.6, "cut": ["127.0.0.1:80"]}
    load(weir, browser, {**typical(), "network_closed": closure})
    assert browser.text(".run .note.bad") == (
        "cc opened key after 0.6ms, which closed the network and cut 127.0.0.1:80.")
    track = "document.querySelector('.row .track')"
    assert "50%" in browser.evaluate(f"getComputedStyle({track}).backgroundImage")


def test_light_and_dark(weir, browser):
    def is_dark():
        colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour[4:].split(",")[0]) < 128

    load(weir, browser, typical())
    assert not is_dark()
    browser.prefer("dark")
    assert is_dark()
    browser.press("t")
    assert not is_dark()


def test_a_large_run_draws_only_what_is_in_view(weir, browser):
    count = 20_000
    load(weir, browser, report(
        *(read(f"/srv/{number:05}") for number in range(count)),
        processes=[process(number + 1, number or None) for number in range(count)]))
    browser.press("1", "End")
    assert browser.evaluate("document.querySelector('#processes .chosen').ariaLevel") == str(count)
    browser.press("/", *"rv", "Enter", "End")
    assert browser.text("#files aside h3") == "/srv/19999"
    assert browser.evaluate("document.querySelectorAll('*').length") < 1000
    browser.evaluate("document.querySelector('#files .list').scrollTop = 22 * 5002")
    browser.settle()
    assert "05000read" in browser.texts("#files .row")


def test_only_plain_files_and_code_are_read(weir):
    secret = b"0123456789 not for the page"
    for name in "key", "in":
        (weir.workspace / name).write_bytes(secret)
    (weir.workspace / "link.c").symlink_to("key")
    (weir.workspace / "real.c").write_text("for the page\n")
    os.mkfifo(weir.workspace / "fifo.c")
    source = str(weir.workspace / "in")
    document = tainted(source, len(secret), *(
        output(0, 9, (0, 9), source=source, target=target, location=line(1, weir.workspace / name))
        for name, target in [("key", "/dev/zero"), ("link.c", "/proc/self/environ"),
                             ("fifo.c", weir.workspace / "fifo.c"), ("real.c", "/")]))

    page = convert(weir, document, "run.html")
    assert b'"for the page"' in page and secret not in page
    assert base64.b64encode(secret) in page and page.count(b'"chunks": [') == 2
    assert b'"chunks": [' not in convert(weir, document, "run.html", "--no-contents")
    document["network_closed"] = {"process": 1, "path": source, "at_ms": 1, "cut": []}
    assert base64.b64encode(secret) not in convert(weir, document, "run.html")


def test_an_earlier_page_is_replaced_and_the_commands_own_is_kept(weir):
    command = "watch", "-o", "run.html", "sh", "-c", "cat *.html"
    weir.run(*command)
    assert weir.run(*command).status == 0
    (weir.workspace / "run.html").write_text("<!DOCTYPE html>\n")
    assert "the report goes to run.1.html" in weir.run(*command).stderr
