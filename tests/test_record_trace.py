"""The trace that weir record writes, against the processor and libipt."""
import gzip
import os
import signal
import subprocess

import pytest

from griffin import VECTOR_BLOCKS, VECTOR_CODE, VECTOR_PACKETS
from harness import only, read_line, require_x86_engine, wait_until
from recordings import engine_only, symbols


@pytest.fixture
def eventful(programs):
    return programs("eventful")


@pytest.fixture
def vector(workspace):
    source = ".globl _start\n_start: .byte " + ",".join(map(str, VECTOR_CODE)) + "\n"
    subprocess.run(["gcc", "-nostdlib", "-static", "-Wl,-Ttext=0x401000", "-xassembler", "-", "-o",
                    workspace / "vector"], input=source, text=True, check=True)
    return workspace / "vector"


def test_the_known_vector(record, weir, vector):
    recorded = record(vector)
    assert only(recorded.buffers()) == VECTOR_PACKETS
    assert len(recorded.instructions()) == 17
    assert weir.run("decode", "--blocks", recorded.directory).stdout.split() == VECTOR_BLOCKS


def test_the_perf_format_also_lists_what_follows_a_system_call(record, vector):
    recorded = record(vector, options=["--format", "perf"])
    lines = gzip.decompress((recorded.directory / "trace.perf.gz").read_bytes()).decode()
    assert lines == "\n".join(["[pid: 1]", *VECTOR_BLOCKS[:-1], "40101f", VECTOR_BLOCKS[-1], ""])
    assert not (recorded.directory / "trace.griffin.gz").exists()


@engine_only
@pytest.mark.parametrize("flags", [["-O2"], ["-O0", "-no-pie"], ["-O2", "-static"]], ids=" ".join)
def test_instructions_are_those_that_the_processor_runs(record, weir, programs, flags):
    program = programs("control_flow", *flags)
    names = symbols(program)
    start, end = 0, names["_end"]
    if "-static" in flags:
        start, end = names["__start_own"], names["__stop_own"]
    stepped = weir.bare(programs("single_step"), names["_start"], program, env={"LD_BIND_NOW": "1"})
    assert stepped.status == 42
    steps = [int(line, 16) for line in stepped.stdout.split()]
    expected = [address for address in steps if start <= address < end]

    recorded = record(program, status=42)
    bias = recorded.bias(program)
    decoded = [address - bias for _, address in recorded.instructions()]
    assert len(expected) > 3000
    assert [address for address in decoded if start <= address < end] == expected


@engine_only
def test_each_thread_has_its_own_packets(record, eventful):
    recorded = record(eventful, "threads", 3000)
    assert recorded.calls(eventful, "mark") == {1: 3000, 2: 3001, 3: 3002, 4: 3003}
    assert len(set(recorded.images["1"]["threads"])) == 4
    assert "--pid 1" in recorded.stderr


def test_each_image_has_its_own_trace(record, eventful):
    recorded = record(eventful, "family")
    seen = {name: (image["end"], recorded.calls(eventful, "mark", name)[1])
            for name, image in recorded.images.items()}
    assert seen == {"1": ("exit", 3), "1.1": ("exit", 10), "1.2": ("exec", 20), "1.2x": ("exit", 7)}
    assert recorded.images["1"]["trace"] == "trace.griffin.gz"


@engine_only
def test_timers_interrupt_loops_and_calls(record, eventful):
    recorded = record(eventful, "timer", 1)
    assert recorded.calls(eventful, "mark") == {1: int(recorded.result.stdout)}


@engine_only
@pytest.mark.parametrize("place", ["writable", "flipped", "twin"])
def test_generated_code(record, eventful, place):
    recorded = record(eventful, "generate", place, limits=["replaced code"])
    assert recorded.calls(eventful, "mark") == {1: 8}
    assert "code was replaced" in recorded.stderr and "--format perf" in recorded.stderr


@engine_only
def test_libraries_that_take_turns_at_one_address(record, eventful, workspace):
    libraries = []
    for count in 2, 5:
        libraries.append(workspace / f"lib{count}.so")
        source = "void run(void (*mark)(long)) {" + "mark(0);" * count + "}"
        subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", libraries[-1]], input=source,
                       text=True, check=True)
    recorded = record(eventful, "load", *libraries, libraries[0], limits=["replaced code"])
    assert recorded.calls(eventful, "mark") == {1: 9}
    assert all(recorded.content(path) == path.read_bytes() for path in libraries)


@engine_only
def test_a_32_bit_program(record, programs):
    require_x86_engine()
    program = programs("eventful", "-m32")
    recorded = record(program, "threads", 1000, limits=["32-bit code"])
    assert recorded.calls(program, "mark") == {1: 1000, 2: 1001, 3: 1002, 4: 1003}
    assert "only the traces of 64-bit programs" in recorded.stderr


@engine_only
@pytest.mark.parametrize("depth, warns", [(400, False), (600, True)])
def test_a_depth_that_arcus_cannot_decode_is_warned_of(record, eventful, depth, warns):
    recorded = record(eventful, "descend", depth, limits=["depth"] * warns)
    assert recorded.calls(eventful, "descend") == {1: depth + 1}
    assert ("--format perf" in recorded.stderr) == warns


@engine_only
@pytest.mark.parametrize("how, number", [("segv", signal.SIGSEGV), ("wild", signal.SIGSEGV),
                                         ("abort", signal.SIGABRT), ("kill", signal.SIGKILL)])
def test_a_crash_decodes_to_its_end(record, eventful, how, number):
    recorded = record(eventful, how, status=128 + number)
    assert recorded.calls(eventful, "mark") == {1: 1}
    assert recorded.manifest["exit"] == {"signal": number} and not recorded.manifest["incomplete"]
    last_calls = recorded.stderr.partition("the last calls before")[2]
    assert {"segv": "fail", "wild": "41414141", "kill": "raise"}.get(how, how) in last_calls


@engine_only
def test_a_kill_from_outside_in_a_loop_without_packets(record, eventful):
    process = record.start(eventful, "spin")
    pid = int(read_line(process))

    def ticks():
        with open(f"/proc/{pid}/stat") as figures:
            return int(figures.read().split()[13])

    before = ticks()
    wait_until(lambda: ticks() > before + 10, "the loop")
    os.kill(pid, signal.SIGKILL)
    recorded = record.finish(process, status=137)
    assert recorded.images["1"]["end"] == "killed"
    assert "ended at fail" in recorded.stderr
    assert recorded.calls(eventful, "mark") == {1: 1}


@engine_only
def test_a_long_trace_is_cut_into_large_buffers(record, weir, eventful):
    recorded = record(eventful, "leap", 300_000)
    sizes = list(map(len, recorded.buffers()))
    assert len(sizes) <= 6 and 1 << 20 < max(sizes) <= 2 << 20 < sum(sizes)
    assert int(weir.run("decode", "--count", recorded.directory).stdout) == len(recorded.blocks[1])
