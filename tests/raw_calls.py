"""Describes system calls for programs/call.c, which makes them without libc's help."""
import dataclasses
import functools
import os
import re
import subprocess

import pytest

CWD = -100
AT_SYMLINK_NOFOLLOW = 0x100
AT_REMOVEDIR = 0x200
AT_SYMLINK_FOLLOW = 0x400
AT_EMPTY_PATH = 0x1000
BUFFER = b""
BAD_POINTER = 8

# The same on both ABIs, and newer than some of the headers that the tests are built with.
RECENT_CALLS = {"fchmodat2": 452, "setxattrat": 463, "getxattrat": 464, "listxattrat": 465,
                "removexattrat": 466, "open_tree_attr": 467, "file_getattr": 468,
                "file_setattr": 469}


class Edge(bytes):
    """Bytes that are followed by unreadable memory."""


@dataclasses.dataclass(frozen=True)
class ResultOf:
    index: int


FIRST, SECOND = ResultOf(0), ResultOf(1)


def _encode(argument):
    """Strings and bytes are pointers, and a list is a pointer to an array of words."""
    if isinstance(argument, int):
        return f"i{argument:d}"
    if isinstance(argument, ResultOf):
        return f"r{argument.index}"
    if isinstance(argument, list):
        return " ".join(["[", *map(_encode, argument), "]"])
    return ("e" if isinstance(argument, Edge) else "x") + os.fsencode(argument).hex()


@functools.cache
def call_numbers(bits):
    macros = subprocess.run(["gcc", "-E", "-dM", "-"], input=f"#include <asm/unistd_{bits}.h>",
                            capture_output=True, text=True, check=True).stdout
    return RECENT_CALLS | {name: int(number)
                           for name, number in re.findall(r"__NR_(\w+) (\d+)", macros)}


@dataclasses.dataclass(frozen=True)
class Abi:
    name: str
    bits: int
    flags: tuple

    def __str__(self):
        return self.name

    def has(self, calls):
        return all(call[0] in call_numbers(self.bits) for call in calls)

    def program(self, programs):
        path = programs("call", *self.flags)
        if not self._runs(path):
            pytest.skip("this kernel does not take 32-bit calls")
        return path

    @functools.cache
    def _runs(self, path):
        try:
            return subprocess.run([path], input=self.script([("getpid",)]), text=True,
                                  capture_output=True).returncode == 0
        except OSError:
            return False

    def script(self, calls):
        """Each call is a tuple of its name or number, and its arguments."""
        numbers = call_numbers(self.bits)
        return "".join(" ".join(map(_encode, [numbers.get(name, name), *arguments])) + "\n"
                       for name, *arguments in calls)


X86_64 = Abi("x86_64", 64, ("-static",))
# Dynamically linked, so that its calls go by way of the observer.
OBSERVED = Abi("observed", 64, ("-DOBSERVED",))
I386 = Abi("i386", 32, ("-static", "-m32"))
INT80 = Abi("int80", 32, ("-static", "-DINT80"))


def results(outcome):
    """What each call returned, with -errno for a failure."""
    return [int(line) for line in outcome.stdout.split()]


class Caller:
    def __init__(self, weir, programs, abi):
        self.weir = weir
        self.abi = abi
        self.program = abi.program(programs)

    def bare(self, *calls, **keywords):
        return self.weir.bare(self.program, input=self.abi.script(calls), **keywords)

    def watch(self, *calls, **keywords):
        return self.weir.watch(self.program, input=self.abi.script(calls), **keywords)
