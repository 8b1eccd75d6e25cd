"""The cost of `weir watch`."""

import contextlib
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Bench, Command, Row, case, ratio

STRACE = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%file,%process,%network,getdents64",
          "-o", "/dev/null"]
HEADERS = """
    assert.h ctype.h dirent.h errno.h fcntl.h inttypes.h limits.h locale.h math.h netdb.h poll.h
    pthread.h signal.h stdio.h stdlib.h string.h time.h unistd.h sys/mman.h sys/socket.h
    sys/stat.h sys/wait.h
""".split()
# Ten times the work should cost about ten times as much.
TENFOLD_LIMIT = 13


def watched(bench: Bench, *command: str | Path) -> Command:
    return [bench.weir, "watch", "-o", "report.json", "--", *command]


def beside_strace(bench: Bench, command: Command, rounds: int, at_most: float) -> Iterator[Row]:
    weir, strace, bare = bench.medians(
        [watched(bench, *command), [*STRACE, *command], command], rounds)
    yield ratio("weir / strace", weir, strace, at_most)
    yield ratio("weir / bare", weir, bare)
    yield ratio("strace / bare", strace, bare)


def write_build(bench: Bench) -> Command:
    names = [f"unit{number}" for number in range(30)]
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    for name in names:
        (bench.directory / f"{name}.c").write_text(
            f'{includes}int {name}(void) {{ return puts("{name}"); }}\n')
    (bench.directory / "Makefile").write_text(f"all: {' '.join(f'{n}.o' for n in names)}\n")
    return ["make", "-j2", "--always-make"]


@case
def make(bench: Bench) -> Iterator[Row]:
    """make -j2 over 30 small header-heavy C files, with the JSON report written"""
    yield from beside_strace(bench, write_build(bench), rounds=9, at_most=0.65)


@case
def startup(bench: Bench) -> Iterator[Row]:
    """/bin/true, with the JSON report written"""
    yield from beside_strace(bench, ["/bin/true"], rounds=300, at_most=1.5)


def status_field(pid: int, name: str) -> int | None:
    """None once the process has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if match := re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M):
            return int(match[1])
    return None


def peak_bytes(bench: Bench, *command: str | Path) -> int:
    """The peak resident size of weir plus that of its supervisor, sampled until they end."""
    with subprocess.Popen(watched(bench, *command), cwd=bench.directory,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as weir:
        assert weir.stdin and weir.stdout
        supervisor = status_field(int(weir.stdout.readline()), "TracerPid")
        assert supervisor, "the workload is not supervised"
        peak_kb = {weir.pid: 0, supervisor: 0}
        while weir.poll() is None:
            for pid in peak_kb:
                peak_kb[pid] = status_field(pid, "VmHWM") or peak_kb[pid]
            weir.stdin.close()  # the workload begins only after the first sample
            time.sleep(0.002)
    if weir.returncode != 0:
        raise subprocess.CalledProcessError(weir.returncode, weir.args)
    return 1024 * sum(peak_kb.values())


@case
def memory(bench: Bench) -> Iterator[Row]:
    """peak memory of weir and its supervisor, less that of a small run"""
    workload = bench.compile("workload")
    million, few = 1_000_000, 1000
    small = peak_bytes(bench, workload, "files", str(few))
    for label, mode, at_most in (("bytes per distinct access", "files", 300),
                                 ("bytes per repeated call", "repeats", 1)):
        large = peak_bytes(bench, workload, mode, str(million + few))
        yield Row(label, (large - small) / million,
                  f"{large / 1e6:.1f} MB at a million, {small / 1e6:.1f} MB at {few}", at_most)


def tenfold(bench: Bench, mode: str, count: int) -> Iterator[Row]:
    workload = bench.compile("workload")
    few, many = ([str(workload), mode, str(size)] for size in (count, 10 * count))
    times = bench.medians([watched(bench, *many), watched(bench, *few), many, few], rounds=5)
    yield ratio(f"weir: {10 * count} / {count}", times[0], times[1], TENFOLD_LIMIT)
    yield ratio(f"bare: {10 * count} / {count}", times[2], times[3])


@case
def files(bench: Bench) -> Iterator[Row]:
    """ten times the distinct paths"""
    yield from tenfold(bench, "files", 20_000)


@case
def processes(bench: Bench) -> Iterator[Row]:
    """ten times the processes, one after another"""
    yield from tenfold(bench, "sequence", 500)


@case
def crowd(bench: Bench) -> Iterator[Row]:
    """ten times the processes, all alive at once"""
    yield from tenfold(bench, "crowd", 300)
