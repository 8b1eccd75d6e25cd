"""Made-up reports for the tests of the forms, and the schema that they follow."""
import json
import os

import jsonschema
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from harness import ROOT

SCHEMA = json.loads((ROOT / "data/report.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
AWKWARD_NAMES = [b"new\nline", b"\x1b[31mred", b"bad\xff\xfe", b"cut\xe2\x82", b"back\\nslash",
                 b'quo"te', "c1\x9b2J".encode(), "turn\u202eed".encode(), "tag\U000e0041".encode(),
                 "\u65e5\u672c\U0001f600".encode()]


def quick(examples):
    return settings(max_examples=examples, derandomize=True, database=None, deadline=None,
                    suppress_health_check=list(HealthCheck))


def readable(raw):
    """With one U+FFFD for each invalid byte."""
    return "".join("\ufffd" if "\udc80" <= character <= "\udcff" else character
                   for character in raw.decode(errors="surrogateescape"))


def spelled(**fields):
    """Each field, a path or a list of them, with its _hex twin where it needs one."""
    result = {}
    for name, value in fields.items():
        is_list = isinstance(value, list)
        raw = [os.fsencode(word) for word in (value if is_list else [value])]
        texts, digits = [readable(word) for word in raw], [word.hex() for word in raw]
        result[name] = texts if is_list else texts[0]
        if [text.encode() for text in texts] != raw:
            result[f"{name}_hex"] = digits if is_list else digits[0]
    return result


def process(id=1, parent=None, path="/usr/bin/make", argv=None, **fields):
    return {"id": id, "parent": parent, "pid": 100 + id,
            **spelled(path=path, argv=argv or [os.path.basename(path)]),
            "start_ms": 0, "wall_ms": 1.2, "user_ms": 0.5, "system_ms": 0.25, "max_rss_kb": 900,
            "read_bytes": 10, "write_bytes": 20, "read_calls": 1, "write_calls": 2,
            "exit": {"code": 0}, **fields}


def access(kind, path, **fields):
    return {"process": 1, "kind": kind, "operation": "openat", **spelled(path=path),
            "type": "file", "exists": True, "allowed": True, "count": 1, **fields}


def read(path, **fields):
    return access("read", path, **fields)


def wrote(path, **fields):
    return access("write", path,
                  **{"exists": False, "exists_after": True, "changed": True, **fields})


def removed(path):
    return wrote(path, operation="unlink", exists=True, exists_after=False)


def missed(path, **fields):
    record = read(path, exists=False, **fields)
    del record["type"]
    return record


def connection(kind, address, family="ipv4", **fields):
    return {"process": 1, "kind": kind, "family": family, **spelled(address=address),
            "allowed": True, "count": 1, **fields}


def refusal(action, target, rule="no rule allows it", **fields):
    return {"process": 1, "action": action, **spelled(target=target), "rule": rule, "count": 1,
            **fields}


def report(*accesses, cwd="/home/me/app", command=("make",), **fields):
    return {"format": 1, **spelled(command=list(command), cwd=cwd), "exit": {"code": 0},
            "wall_ms": 41.2, "audited": False, "incomplete": [], "processes": [process()],
            "accesses": list(accesses), "connections": [], "refusals": [], "questions": [],
            "selectors": [], "sources": [], "hops": [], "flows": [], "findings": [],
            **fields}


def typical():
    return report(read("/home/me/app/a.c"), wrote("/home/me/app/a.o", process=2),
                  processes=[process(), process(2, 1, "/usr/bin/cc")],
                  connections=[connection("connect", "127.0.0.1:80")],
                  incomplete=["A program used io_uring."])


def show(weir, document, *arguments, **keywords):
    """weir report on a document, given as bytes or as data."""
    saved = weir.scratch / "run.json"
    if not isinstance(document, bytes):
        document = json.dumps(document, ensure_ascii=False).encode()
    saved.write_bytes(document)
    return weir.run("report", saved, *arguments, **keywords)


def convert(weir, document, name, *arguments):
    result = show(weir, document, "-o", name, *arguments)
    assert (result.status, result.stdout, result.stderr) == (0, "", "")
    return (weir.workspace / name).read_bytes()


def stays_text(output):
    return all(character.isprintable() or character == "\n" for character in output)


names = st.one_of(st.sampled_from([*AWKWARD_NAMES, b"a.c", b"b.c", b"c.c", b"src", b"x" * 90]),
                  st.binary(min_size=1, max_size=6),
                  st.text(min_size=1, max_size=6).map(str.encode)
                  ).map(lambda name: name.replace(b"\0", b"0"))
paths = st.builds(lambda top, parts: top + b"/".join(parts),
                  st.sampled_from([b"/", b"/usr/", b"/home/me/", b"/home/me/app/"]),
                  st.lists(names, min_size=1, max_size=3))
counts = st.integers(0, 2**64 - 1)
times = st.integers(0, 10**12).map(lambda microseconds: microseconds / 1000)
exits = st.one_of(st.none(), st.fixed_dictionaries({"code": st.integers(0, 255)}),
                  st.fixed_dictionaries({"signal": st.integers(1, 64)}))


@st.composite
def accesses(draw):
    kind = draw(st.sampled_from(["read", "write", "probe", "enumerate", "execute"]))
    flags = ["exists", "allowed"] + (["exists_after", "changed"] if kind == "write" else [])
    return access(kind, draw(paths), count=draw(counts),
                  type=draw(st.sampled_from(["file", "directory", "link", "special"])),
                  **{flag: draw(st.booleans()) for flag in flags},
                  **(spelled(other_path=draw(paths)) if draw(st.booleans()) else {}))


@st.composite
def reports(draw):
    words = st.lists(names, min_size=1, max_size=3)
    extras = st.one_of(st.sampled_from([{}, {"survivor": "killed"}, {"survivor": "spared"}]),
                       paths.map(lambda path: spelled(script=path)))
    processes = [process(id, draw(st.integers(1, id - 1)) if id > 1 else None, draw(paths),
                         draw(words), start_ms=draw(times), wall_ms=draw(times),
                         read_bytes=draw(counts), exit=draw(exits), **draw(extras))
                 for id in range(1, draw(st.integers(1, 5)))]
    endings = exits | st.sampled_from([{"signal": 9, "limit": "time"}, {"cancelled": True}])
    return report(
        *draw(st.lists(accesses(), max_size=12, unique_by=lambda record: record["path"])),
        cwd=draw(st.sampled_from(["/", "/home/me/app"]) | paths), command=draw(words),
        exit=draw(endings), wall_ms=draw(times), processes=processes,
        connections=[connection("connect", address, "unix")
                     for address in draw(st.lists(paths, max_size=3, unique=True))],
        incomplete=draw(st.lists(st.text("ab ", max_size=200), max_size=3, unique=True)))


def test_schema_is_valid_and_accepts_a_report():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert VALIDATOR.is_valid(typical())


def test_schema_accepts_fields_that_it_does_not_name():
    assert VALIDATOR.is_valid(report(read("/a", later=1), later=1))


@pytest.mark.parametrize("document", [
    report(format=2),
    report(exit={"code": 0, "signal": 9}),
    report(access("write", "/a")),
    report(access("peek", "/a")),
    report(read("/a", path_hex="2f6")),
])
def test_schema_refuses(document):
    assert not VALIDATOR.is_valid(document)
