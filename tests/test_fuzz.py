"""Seeded damage to each kind of file and word that weir parses, and input past each limit.

The journal, the observer's buffer, traces, recordings, a solver's answers and HTTP requests are
damaged beside their other tests.
"""
import dataclasses
import json
import os
import re
import resource
import shutil
from random import Random

import pytest

from cve import alert, write_json
from harness import ROOT, SANITIZED
from signing import front
from test_report_findings import finding, hunted

ROUNDS = (15 if SANITIZED else 40) * int(os.environ.get("WEIR_BATCHES", 1))
SEED = int(os.environ.get("WEIR_SEED", 0))
ODD_VALUES = [None, True, -1, 0, 1, 2**31, 2**63, -2**63, 10**30, 0.5, 1e308, "", " ", "..", "/",
              "\0", "\x1b[2J", "%s%n", "(", "*", "$", "~", "é" * 3000, [], {}, [[]], [None], [{}]]
ODD_BYTES = [b"", b"\0", b"\xff", b'"', b"\\", b"/*", b"//", b"[", b"}", b",", b"\\ud800", b"\r"]


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from places_in(value[key])


def damage_values(random, text):
    document = json.loads(re.sub(rb"(?m)^ *//.*", b"", text))
    places = list(places_in(document))
    others = [json.dumps(holder[key]) for holder, key in random.choices(places, k=3)]
    for holder, key in random.sample(places, random.randint(1, 2)):
        holder[key] = random.choice(ODD_VALUES if random.random() < 0.7
                                    else [json.loads(other) for other in others])
        if isinstance(holder, dict) and random.random() < 0.2:
            del holder[key]
    return json.dumps(document).encode()


def damage_bytes(random, text, pieces=ODD_BYTES):
    start = random.randrange(len(text))
    end = random.choice([start, start + 1, start + random.randrange(20), len(text)])
    return text[:start] + random.choice([*pieces, text[random.randrange(len(text)):]]) + text[end:]


@dataclasses.dataclass
class Reader:
    file: os.PathLike
    command: list


def saved(weir):
    return Reader(weir.workspace / "run.json",
                  [weir.path, "report", "run.json",
                   *(f"--output=o.{end}" for end in ("json", "txt", "html", "dot", "sarif"))])


def report(weir, *arguments):
    (weir.workspace / "in").write_text("b\na\n")
    weir.run(*arguments, "-o", "run.json", "--", "sh", "-c", "tac in >out; : <.env")
    return saved(weir)


def compared(weir):
    reader = report(weir, "run", "--write", ".", "--deny", ".env")
    shutil.copy(reader.file, weir.workspace / "old.json")
    return Reader(reader.file, [weir.path, "diff", "old.json", "run.json"])


def findings(weir):
    write_json(weir.workspace / "run.json", hunted(finding()))
    return saved(weir)


def policy(weir):
    document = {"format": 1, "read": ["~/a"], "write": ["."], "deny": [".env"], "ask": ["b"],
                "secret": ["c"], "connect": ["127.0.0.0/8:80-90"], "listen": [8080],
                "limits": {"timeout": 5, "memory": "1G"}, "environment": {"drop": ["A*"]}}
    return Reader(write_json(weir.workspace / "p.json", document),
                  [weir.path, "policy", "explain", "p.json", ".env"])


def gravelbox(weir, programs, name):
    for each in "gravelbox_config.json", "syscalldef.json":
        shutil.copy(ROOT / "data" / each, weir.workspace)
    return Reader(weir.workspace / name, [front(programs, "gravelbox"), "-n", "/absent"])


def benchmark(lab, name):
    entry = lab.entry()
    lab.built_in("cppcheck")
    lab.logs(entry, [alert(2)], [alert(3, "other")])
    lab.cve("export", "--export", "export.json", "*")
    return Reader(lab.root / name, [lab.weir.path, "cve", "report", "--kind", "html",
                                    *["--import", name] * (name == "export.json"), "*"])


READERS = {
    "refusals": lambda weir, programs, lab: report(weir, "run", "--write", ".", "--deny", ".env"),
    "flows": lambda weir, programs, lab: report(weir, "taint", "--file", "in"),
    "findings": lambda weir, programs, lab: findings(weir),
    "diff": lambda weir, programs, lab: compared(weir),
    "policy": lambda weir, programs, lab: policy(weir),
    "gravelbox": lambda weir, programs, lab: gravelbox(weir, programs, "gravelbox_config.json"),
    "definitions": lambda weir, programs, lab: gravelbox(weir, programs, "syscalldef.json"),
    "config": lambda weir, programs, lab: benchmark(lab, "config.json"),
    "entry": lambda weir, programs, lab: benchmark(lab, "CVEs/CVE-2099-0001.json"),
    "log": lambda weir, programs, lab: benchmark(lab, "work/results/t_CVE-2099-0001_prePatch.json"),
    "export": lambda weir, programs, lab: benchmark(lab, "export.json"),
}


@pytest.fixture(params=READERS)
def reader(request, weir, programs, lab):
    made = READERS[request.param](weir, programs, lab)
    whole = weir.bare(*made.command)
    assert whole.status == 0 or "System error 2" in whole.stderr, whole
    return made


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if not SANITIZED:  # which reserves terabytes
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))


def check_ends_tidily(result, cause):
    assert result.status in (0, 1, 125), (cause, result)
    assert result.status == 0 or result.stderr or result.stdout, (cause, result)
    assert not any(word in result.stdout + result.stderr
                   for word in ("\x1b", "\0", "CRITICAL", "GLib")), (cause, result)


# A damaged config may name any folder for its output, so root does not run these.
@pytest.mark.ordinary_user
def test_damaged_files(weir, reader):
    random, whole = Random(SEED), reader.file.read_bytes()
    for _ in range(ROUNDS):
        damaged = (damage_values if random.random() < 0.75 else damage_bytes)(random, whole)
        reader.file.write_bytes(damaged)
        check_ends_tidily(weir.bare(*reader.command, preexec_fn=cap), damaged)


def test_damaged_sarif(lab):
    place = {"artifactLocation": {"uri": "a.c", "uriBaseId": "TOP", "index": 0},
             "region": {"startLine": 2}}
    rule = {"id": "r", "properties": {"tags": ["external/cwe/cwe-787"]}}
    whole = json.dumps({"runs": [{
        "tool": {"driver": {"name": "x", "version": "1", "rules": [rule]}},
        "originalUriBaseIds": {"TOP": {"uri": "./"}}, "artifacts": [{"location": {"uri": "a.c"}}],
        "invocations": [{"executionSuccessful": True}],
        "results": [{"ruleId": "r", "ruleIndex": 0, "locations": [{"physicalLocation": place}],
                     "suppressions": [{"status": "rejected"}], "taxa": [{"id": "787"}]}]}]})
    random, entries = Random(SEED), lab.several(ROUNDS // 2)
    for entry in entries:
        (lab.root / f"{entry['CVE']}.sarif").write_bytes(damage_values(random, whole.encode()))
    lab.built_in("sarif", "t", command=["cat", "{here}/{cve}.sarif"], rules="cwe",
                 weir={"read": [str(lab.root)]})
    check_ends_tidily(lab.weir.run("cve", "run", "--tool", "t", "*"), "SARIF")
    numbers = range(1, len(entries) + 1)
    statuses = {status for number in numbers for status in lab.statuses("t", number)}
    assert "SUCCESS" in statuses and statuses <= {"SUCCESS", "CRASH"}
    assert not any("signal" in lab.output("t", number) for number in numbers)


def test_files_past_the_limits_are_refused_within_a_cap(weir, reader):
    def refusal():
        result = weir.bare(*reader.command, preexec_fn=cap)
        check_ends_tidily(result, "past a limit")
        assert reader.file.name in result.stderr
        return result.stderr

    opening = "[" * reader.file.read_text().startswith("[")
    reader.file.write_text(opening + '{"a": ' + "[" * 1_000_000)
    assert "32" in refusal()
    os.truncate(reader.file, 5 << 30)
    assert "iB" in refusal()


# The host of an address is left whole, since anything else would be a name to look up.
WORDS = [
    ("run --connect=[::1]:", "80-90"), ("run --listen=[::1]:", "8080"), ("run --memory=", "512M"),
    ("run --timeout=", "1.5"), ("taint --file=", "in:0x1:2"), ("watch --spare=", "a:b"),
    ("cve list mitre-cwe-top:", "3:2020"), ("cve list CWE", "-79"),
]


@pytest.mark.parametrize("flag, word", WORDS)
def test_damaged_words(weir, workspace, flag, word):
    """The command is absent, so a word that is taken runs nothing."""
    (workspace / "in").write_text("some text")
    random, pieces = Random(SEED), [b"", b":", b"-", b"/", b"9" * 30, b"\xff", b"\x1b", b"]", b"0x"]
    for _ in range(ROUNDS // 3):
        damaged = flag.encode() + damage_bytes(random, word.encode(), pieces)
        result = weir.run(*damaged.split(), *["--", "/absent"] * ("cve" not in flag))
        # A tiny limit can end the run before its command is missed.
        status = 0 if result.status in (124, 127, 137) else result.status
        check_ends_tidily(dataclasses.replace(result, status=status), damaged)
