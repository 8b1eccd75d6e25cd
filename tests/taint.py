"""Runs `weir taint`, and answers questions about the flows in its report.

An origin is one input byte: (source, offset). A file's source is its resolved path, as a str.
"""
import itertools
import os

from harness import ROOT, Report

_numbers = itertools.count()


def start_taint(weir, *command, options=(), prefix=(), **keywords):
    """Like Weir.start_watch. End it with weir.finish, which loads the report."""
    report_path = weir.scratch / f"taint-{next(_numbers)}.json"
    process = weir.start(*prefix, weir.path, "taint", "-o", report_path, *options, "--", *command,
                         **keywords)
    process.report_path = report_path
    return process


def taint(weir, *command, options=(), status=0, input=None, **keywords):
    """weir taint OPTIONS -- COMMAND, to its end. Checks the status unless that is None."""
    result = weir.finish(start_taint(weir, *command, options=options, **keywords), input)
    assert status in (None, result.status), result
    return result


def taint_to_file(weir, *command, output="out", **keywords):
    """Like taint, with stdout redirected to a file in the workspace."""
    with open(weir.workspace / output, "wb") as stream:
        return taint(weir, *command, stdout=stream, **keywords)


def span(source, start, end=None):
    """The origins from start to before end, or the one at start."""
    return {(str(source), offset) for offset in range(start, start + 1 if end is None else end)}


def copy_of(source, start, end, at=0):
    """What `written` gives for a straight copy of these bytes to the offset `at`."""
    return {at + offset - start: span(source, offset) for offset in range(start, end)}


def origins(*some_flows):
    """Every origin of these flows."""
    return set().union(*(span(origin["source"], origin["start"], origin["end"])
                         for flow in some_flows for origin in flow["origins"]))


def flows(report: Report, sink=None, target=None, **fields):
    """The flows with these fields. A target may be a path from the report's cwd."""
    found = [flow for flow in report["flows"] if sink in (None, flow["sink"])
             and all(flow.get(name) == value for name, value in fields.items())]
    if target is None:
        return found
    names = str(target), os.path.join(report["cwd"], target)
    return [flow for flow in found if flow.get("target") in names]


def flows_at(report: Report, sink, function=None, line=None):
    """The flows whose location has this function, this line, or both."""
    return [flow for flow in flows(report, sink)
            if function in (None, flow["location"].get("function"))
            and line in (None, flow["location"].get("line"))]


def written(report: Report, target=None, sink="write", **fields):
    """Maps the offset of each tainted output byte to its origins. Clean bytes are absent."""
    found = {}
    for flow in flows(report, sink, target, **fields):
        if flow.get("copy"):
            (origin,) = flow["origins"]
            assert origin["end"] - origin["start"] == flow["end"] - flow["start"], flow
            each = copy_of(origin["source"], origin["start"], origin["end"], at=flow["start"])
        else:
            each = dict.fromkeys(range(flow["start"], flow["end"]), origins(flow))
        for offset, behind in each.items():
            found[offset] = found[offset] | behind if offset in found else behind
    return found


def line_of(program, marker):
    """The number of the one line of tests/programs/PROGRAM.c that holds the marker."""
    lines = (ROOT / "tests/programs" / f"{program}.c").read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if marker in line)
    return number
