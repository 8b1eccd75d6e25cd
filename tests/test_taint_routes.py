"""Every route by which bytes enter and leave a program."""
import os
import pty
import socket
import subprocess
import tty

import pytest

from copies import check_copy, copies, make_source, marked_bytes
from harness import only, python_command, require_x86_engine
from taint import flows, start_taint, taint, taint_to_file, written


@pytest.fixture(params=["-m64", "-m32"])
def width(request):
    if request.param == "-m32":
        require_x86_engine()
    return request.param


@pytest.fixture
def source(workspace):
    (workspace / "out").mkdir()
    sources = make_source(workspace / "in", 100_000)
    os.link(workspace / "in", workspace / "hard")
    os.symlink("in", workspace / "soft")
    return sources


def check_files(report, workspace, names, sources):
    for name in names:
        check_copy(report, f"out/{name}", (workspace / "out" / name).read_bytes(), sources)


def test_routes_through_files_and_pipes(weir, programs, workspace, source, width):
    result = taint(weir, programs("file_routes", width), options=["--file", "in"])
    assert len(result.stdout.split()) == 19
    check_files(result.report, workspace, result.stdout.split(), source)
    assert result.report["incomplete"] == []
    for name in "stored_and_unmapped", "stored_until_exit":
        found = flows(result.report, "write", f"out/{name}")
        assert sum(flow["end"] - flow["start"] for flow in found) \
            == len(written(result.report, f"out/{name}")), "recorded twice"


def test_without_origins_the_same_bytes_are_tainted(weir, programs, workspace, source):
    result = taint(weir, programs("file_routes", "-m64"), options=["--file", "in", "--no-origins"])
    for name in result.stdout.split():
        content = (workspace / "out" / name).read_bytes()
        assert written(result.report, f"out/{name}") \
            == {at: set() for at, byte in enumerate(content) if byte & 0x80}, name


def socket_routes(weir, program, *options):
    result = taint(weir, program, options=options)
    routes = {route: [str(weir.workspace / name) if name == "socket" else name for name in names]
              for route, *names in map(str.split, result.stdout.splitlines())}
    assert {"tcp", "unix", "abstract", "reset", "udp_second", "truncated_udp"} <= set(routes)
    return result.report, routes


def test_sockets_are_sources_named_by_their_peer(weir, programs, workspace, source, width):
    report, routes = socket_routes(weir, programs("socket_routes", width), "--network")
    for route, (sender, _) in routes.items():
        check_files(report, workspace, [route], {sender: only(source.values())})


def test_sends_have_the_address_of_the_connection(weir, programs, workspace, source, width):
    report, routes = socket_routes(weir, programs("socket_routes", width), "--file", "in")
    sizes = {"reset": 30, "udp_first": 40, "udp_second": 40, "truncated_tcp": 60,
             "truncated_udp": 60}
    for route, (_, receiver) in routes.items():
        check_copy(report, receiver, only(source.values())[:sizes.get(route, 100)], source, "send")
        assert report.connections(address=receiver), route


@pytest.mark.parametrize("command, start, end", [
    ("cp in copy", 0, 100_000),
    ("cat soft", 0, 100_000),
    ("dd if=in bs=7 skip=3 count=100 status=none", 21, 721),
    ("head -c 9000 in", 0, 9000),
    ("tail -c 9000 hard", 91_000, 100_000),
])
def test_real_programs_make_one_copy(weir, workspace, source, command, start, end):
    result = taint_to_file(weir, *command.split(), output="copy", options=["--file", "in"])
    assert copies(result.report, "copy") == [(0, str(workspace / "in"), start, end)]


def test_a_cloned_file_is_a_copy(weir, workspace, source):
    if weir.bare("cp", "--reflink=always", "in", "trial").status:
        pytest.skip("this file system cannot clone files")
    script = """
import fcntl, os, struct
FICLONE, FICLONERANGE = 0x40049409, 0x4020940d
source = os.open("in", os.O_RDONLY)
fcntl.ioctl(open("out/whole", "wb"), FICLONE, source)
fcntl.ioctl(open("out/part", "wb"), FICLONERANGE, struct.pack("qQQQ", source, 4096, 8192, 16384))
fcntl.ioctl(open("out/rest", "wb"), FICLONERANGE, struct.pack("qQQQ", source, 8192, 0, 0))
"""
    result = taint(weir, *python_command(script), options=["--file", "in"])
    check_files(result.report, workspace, ["whole", "part", "rest"], source)


def test_offsets_past_four_gibibytes(weir, workspace):
    far = 5 << 30
    with open(workspace / "in", "wb") as stream:
        stream.seek(far)
        stream.write(marked_bytes(100))
    result = taint(weir, "dd", "if=in", "of=copy", "bs=1", f"skip={far + 10}", f"seek={2 * far}",
                   "count=20", options=["--file", "in"])
    assert copies(result.report, "copy") == [(2 * far, str(workspace / "in"), far + 10, far + 30)]


def test_a_pipe_is_counted_across_its_writers(weir, source):
    result = taint(weir, "sh", "-c", "echo header; head -c 3000 in & tail -c 3000 in; wait",
                   options=["--file", "in"])
    target = only({flow["target"] for flow in flows(result.report, "write")})
    assert target.removeprefix("pipe:").isdigit()
    check_copy(result.report, target, os.fsencode(result.stdout), source)


@pytest.mark.parametrize("kind", ["file", "pipe", "socket", "terminal"])
def test_stdin_is_counted_across_its_readers(weir, workspace, kind):
    data = marked_bytes(60)
    if kind == "file":
        (workspace / "in").write_bytes(data)
        ends = [os.open(workspace / "in", os.O_RDONLY)]
    else:
        ends = {"pipe": os.pipe, "terminal": lambda: pty.openpty()[::-1],
                "socket": lambda: [end.detach() for end in socket.socketpair()]}[kind]()
        if kind == "terminal":
            tty.setraw(ends[0])
        os.write(ends[1], data)
    (workspace / "other").write_text("clean")
    script = "head -c 20; exec 7<&0 <other; head -c 5; head -c 20 <&7"
    try:
        result = taint_to_file(weir, "sh", "-c", script, stdin=ends[0], options=["--stdin"])
    finally:
        for end in ends:
            os.close(end)
    assert copies(result.report, "out") == [(0, "stdin", 0, 20), (25, "stdin", 20, 40)]


def test_stdin_by_its_path(weir):
    result = taint_to_file(weir, "cat", "/dev/stdin", input="hello", options=["--stdin"])
    assert copies(result.report, "out") == [(0, "stdin", 0, 5)]


def test_an_inherited_descriptor_keeps_its_offset(weir, workspace, source):
    with open(workspace / "in", "rb", buffering=0) as stream:
        stream.seek(99_990)
        process = start_taint(weir, "bash", "-c", f"exec cat <&{stream.fileno()} >copy",
                              options=["--file", "in"], pass_fds=[stream.fileno()],
                              stdout=subprocess.DEVNULL)
        assert copies(weir.finish(process).report, "copy") \
            == [(0, str(workspace / "in"), 99_990, 100_000)]


def test_routes_that_cannot_be_followed_are_noted(weir, programs, source):
    result = taint(weir, programs("unfollowed"), options=["--file", "in"])
    notes = result.report["incomplete"]
    assert [sum(call in note for note in notes) for call in ("io_submit", "process_vm_readv")] \
        == [1, 1], notes


@pytest.mark.each_user
def test_taint_passes_along_a_pipeline(weir, workspace, source):
    # sendfile relays the bytes, and the first dd's one write is more than a pipe holds.
    script = """{ echo header; "$@"; echo middle; dd if=in bs=100000 status=none; } |
        dd bs=777 status=none | tail -c +3 >out/piped"""
    relay = python_command("import os; os.sendfile(1, os.open('in', 0), 500, 9000)")
    result = taint(weir, "sh", "-c", script, "sh", *relay, options=["--file", "in"])
    assert (workspace / "out/piped").stat().st_size == 109_012
    check_files(result.report, workspace, ["piped"], source)


def test_mixed_origins_pass_along_a_pipeline(weir, source):
    options = ["--file", "in:0:9000", "--pointers"]
    direct = taint_to_file(weir, "base64", "in", output="direct", options=options).report
    piped = taint(weir, "sh", "-c", "base64 in | cat >piped", options=options).report
    assert written(piped, "piped") == written(direct, "direct") != {}
