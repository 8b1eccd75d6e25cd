"""Exports, the text forms, and the page in a real browser."""
import contextlib
import csv
import http.client
import io
import json
import socket
import urllib.parse
from random import Random

import pytest

from cve import SCORING, alert, cve_id
from harness import PATIENCE, read_line
from test_fuzz import damage_bytes

CASES = "--bcves", SCORING / "cves", "--results", SCORING / "results"
HOSTILE = '=1|</script><img src=x onerror="document.title=1">,"\x1b[2J\u202e\n'


def test_a_report_from_an_export_is_the_same(lab):
    path = lab.cve("export", *CASES, "*").stdout.strip()
    assert path == f"{lab.root}/work/export/export.json"
    lab.cve("validate", "--schema", "Export", path)
    exported = json.loads((lab.root / path).read_text())
    assert exported[12]["prePatch"].keys() == {"commit", "weaknesses", "localSourceDirectory"}
    assert exported[0]["prePatch"]["runs"][0] == {
        "toolID": "alpha", "status": "SUCCESS", "alerts": [alert(10, "r1", "src/a.c")]}
    again = lab.cve("export", "--import", path, "--no-export-file", "*")
    assert json.loads(again.stdout) == exported

    lab.cve("report", "--kind", "txt", "--reports", "direct", *CASES, "*")
    lab.cve("report", "--kind", "txt", "--reports", "imported", "--import", path, "*")
    assert lab.contents(lab.root / "direct") == lab.contents(lab.root / "imported")
    assert lab.report("--import", path, "--tool", "beta") == lab.report(*CASES, "--tool", "beta")


def test_anonymize_leaves_no_name(lab):
    entry = lab.entry()
    lab.log(entry, "postPatch", [alert(5, "secret-b")], "secret-z", reproduction="secret")
    lab.log(entry, "prePatch", [{**alert(2, "secret-a"), "url": "secret"}, alert(3, "secret-b")],
            "secret-y")
    text = lab.cve("export", "--anonymize", "--no_sources", "--no-export-file", "*").stdout
    (exported,) = json.loads(text)
    assert exported["postPatch"] == {"commit": "b" * 40, "runs": [
        {"toolID": "tool-0", "status": "SUCCESS", "alerts": [alert(5, "rule-0")]}]}
    assert exported["prePatch"]["runs"] == [{"toolID": "tool-1", "status": "SUCCESS",
                                             "alerts": [alert(2, "rule-1"), alert(3, "rule-0")]}]
    lab.cve("report", "--anonymize", "-o", "page.html", "*")
    assert "secret" not in (lab.root / "page.html").read_text()


def test_an_input_is_never_written_over(lab):
    lab.logs(lab.entry(), [], [])
    lab.cve("export", "--export", "e.json", "*")
    for arguments in (["export", "--import", "e.json", "--export", "./e.json"],
                      ["export", "--export", f"CVEs/{cve_id(1)}.json"],
                      ["report", "-o", "config.json"], ["report", "-o", "work/results/r.json"]):
        assert "reads from there" in lab.cve(*arguments, "*", status=125).complaint()


def test_names_stay_text(lab):
    lab.log(lab.entry(), "prePatch", [alert(2, HOSTILE)], HOSTILE, name="log")
    outputs = {kind: lab.cve("report", "--kind", kind, "*").stdout
               for kind in ("summary", "json", "csv", "markdown")}
    lab.cve("report", "--kind", "txt", "*")
    tables = b"".join(lab.contents(lab.root / "work/reports").values()).decode()
    for text in *outputs.values(), tables:
        assert "script" in text and "\x1b" not in text and "\u202e" not in text
    assert json.loads(outputs["json"])["verdicts"][0]["hit_rules"][0]["rule"] == HOSTILE
    (row,) = csv.DictReader(io.StringIO(outputs["csv"]))
    assert row["tool"] == row["hit_rules"] and row["tool"].startswith("'=1|</script>")
    assert row["verdict"] == "missing"
    assert "<" not in outputs["markdown"] and "=1\\|" in outputs["markdown"]


@pytest.fixture
def scored(lab):
    source = "one\n</script><b>BAD</b>\udcff\nthree\n"
    entry = lab.patched(source, "zero\none\nmended\nthree\n")
    lab.logs(entry, [alert(2, HOSTILE)], [alert(1)], "quiet")
    lab.logs(entry, [alert(2)], [alert(3)], "<i>loud")
    lab.cve("download-commits", "*")
    lab.logs(lab.entry(2, cwes=[], repository="javascript:alert(1)"), [], [], "quiet")
    return lab


def serve(lab):
    server = lab.weir.start(lab.weir.path, "cve", "report", "--kind", "server", "--port", 0, "*")
    return urllib.parse.urlsplit(read_line(server))


@pytest.mark.xdist_group("browser")
def test_the_page_ranks_tools_offline(scored, browser):
    browser.open(scored.cve("report", "--kind=html", "*").stdout.strip(), size=(1000, 300))
    assert browser.texts(".scrolls")[0].endswith(
        "1quiet1150% (9–91)50% (9–91)333.3––2<i>loud110% (0–66)50% (9–91)333.3––")
    assert browser.texts(".cwe") == ["CWE-787 (1)11", "no CWE (1)11"]
    assert browser.texts("td .badge") == ["recognised", "detected", "undetected", "missing"]

    browser.click("summary", "no CWE")
    browser.click(".cwe a")
    assert browser.text("h1") == cve_id(2)
    assert not any("javascript" in text for text in browser.texts("a"))
    browser.click("a", "All entries")
    assert browser.texts(".cwe[open] a") == [cve_id(2)] and browser.evaluate("scrollY") > 0


@pytest.mark.xdist_group("browser")
def test_the_served_page_marks_an_entrys_source(scored, browser):
    browser.open(f"{serve(scored).geturl()}?CVE={cve_id(1)}")
    assert browser.text(".weak") == "2</script><b>BAD</b>\ufffd"
    assert browser.text(".patched") == "3mended"
    shown = HOSTILE.translate({code: f"\\u{{{code:x}}}" for code in (0x1b, 0x202e, 0xa)})
    assert browser.texts(".alert") == ["▲<i>loud r", f"▲quiet {shown}", "▲quiet r", "▲<i>loud r"]
    assert browser.evaluate("document.querySelector('main :is(img, b, i, script)')") is None


def test_the_server_gives_only_the_page_and_only_here(scored):
    address = serve(scored)

    def fetch(path, method="GET", **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()

    scored.cve("report", "-o", "page.html", "*")
    with socket.create_connection((address.hostname, address.port)):
        assert fetch("/", Host="localhost:1") == (200, (scored.root / "page.html").read_bytes())
    assert [fetch("/../config.json")[0], fetch("/", Host="localhost.invalid")[0],
            fetch("/", "POST")[0]] == [404, 403, 405]
    with open("/proc/net/tcp") as sockets:
        assert f"0100007F:{address.port:04X} 00000000:0000 0A" in sockets.read()
    taken = scored.cve("report", "--kind=server", "--port", address.port, "*", status=125)
    assert "--port" in taken.complaint()


def test_the_server_outlives_damaged_requests(scored):
    address, random = serve(scored), Random(0)
    whole = b"GET /?a HTTP/1.1\r\nHost: localhost\r\n\r\n"
    pieces = [b"", b"\0", b" ", b"\n", b":", b"\xff", b"a" * 20000]
    for request in [damage_bytes(random, whole, pieces) for _ in range(60)] + [whole]:
        reply = b""
        with (contextlib.suppress(OSError),
              socket.create_connection((address.hostname, address.port), PATIENCE) as client):
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            reply = client.makefile("rb").read()
        assert reply[:7] in (b"", b"HTTP/1.")
    assert b" 200 " in reply[:16]


def test_the_page_shows_nothing_from_outside_a_checkout(lab):
    private = lab.root / "private.c"
    private.write_text("one\nnot for the page\n")
    weak = [("link.c", 2), ("../../../../private.c", 2), (str(private), 2), ("a.c", 2)]
    entry = lab.patched({"link.c": f"-> {private}", "a.c": "one\nfor the page\n"}, weak=weak)
    lab.logs(entry, [], [])
    lab.cve("download-commits", "*")
    lab.cve("report", "-o", "page.html", "*")
    text = (lab.root / "page.html").read_text()
    assert "for the page" in text and "not for the page" not in text
