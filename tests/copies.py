"""Checks flows against the bytes themselves.

Sources hold random bytes from 0x80 up, and everything else is ASCII. So the content of a copy says
which of its bytes are tainted, and a wrong origin shows as a wrong value.
"""
import random

from harness import only
from taint import flows, written


def marked_bytes(size, seed=0):
    return bytes(byte | 0x80 for byte in random.Random(seed).randbytes(size))


def make_source(path, size, seed=0):
    """Writes a file, and returns it as check_copy's `sources`."""
    path.write_bytes(marked_bytes(size, seed))
    return {str(path): path.read_bytes()}


def check_copy(report, target, content, sources, sink="write"):
    """Just the marked bytes of a target's content come each from an equal byte of a source."""
    found = written(report, target, sink)
    assert found, f"nothing reached {target}"
    values = {at: sources[source][offset]
              for at, behind in found.items() for source, offset in [only(behind)]}
    expected = {at: byte for at, byte in enumerate(content) if byte & 0x80}
    wrong = sorted({at for at, _ in values.items() ^ expected.items()})
    assert not wrong, f"{len(wrong)} bytes of {target} are wrong, from offsets {wrong[:8]}"


def copies(report, target, sink="write"):
    """The flows to a target as (start, source, its start, its end). All must be copies.

    One that carries on from another is joined to it, and must have come from another place.
    """
    joined, last = [], None
    for flow in sorted(flows(report, sink, target), key=lambda flow: flow["start"]):
        assert flow.get("copy"), flow
        origin = only(flow["origins"])
        if last and (last["end"], joined[-1][1], joined[-1][3]) \
                == (flow["start"], origin["source"], origin["start"]):
            assert (last["process"], last["location"]) != (flow["process"], flow["location"])
            joined[-1] = *joined[-1][:3], origin["end"]
        else:
            joined.append((flow["start"], origin["source"], origin["start"], origin["end"]))
        last = flow
    return joined
