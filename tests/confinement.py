"""Runs commands under `weir run`: as each user, in each mode, and with each older Landlock."""
import contextlib
import ctypes
import dataclasses
import errno
import os
import shlex
import stat

import pytest

from harness import ROOT, python_command, require
from raw_calls import RECENT_CALLS, call_numbers, results

ATTEMPTS = (ROOT / "tests/programs/attempts.py").read_text()
ORDINARY_USER = "nobody" if os.geteuid() == 0 else None
NUMBER = call_numbers(64)
# Landlock alone can decide the first. The second needs the broker.
PLAIN = "--write ."
NESTED = "--write . --deny secret"

libc = ctypes.CDLL(None, use_errno=True)


class OneOf:
    def __init__(self, *choices):
        self.choices = choices

    def __eq__(self, other):
        return other in self.choices

    def __repr__(self):
        return " or ".join(map(str, self.choices))


OK = "ok"
EACCES = "EACCES"
NOT_MOVED = OneOf("EACCES", "EXDEV")
NOT_PERMITTED = OneOf("EACCES", "EPERM")


@dataclasses.dataclass(frozen=True)
class Mode:
    quiet: bool = False
    landlock: int | None = None


def _ways(ways):
    named = {"-".join([user or "caller", "quiet" if mode.quiet else "reported"]
                      + [f"landlock{mode.landlock}"] * bool(mode.landlock)): (user, mode)
             for user, mode in ways}
    return pytest.mark.parametrize("user, sandbox", named.values(), ids=list(named),
                                   indirect=["sandbox"])


_CURRENT = [(user, Mode(quiet)) for user in (None, ORDINARY_USER) for quiet in (False, True)]
# Quiet, because that is where weir leans on Landlock most.
_OLDER = [(ORDINARY_USER if version % 2 else None, Mode(True, version)) for version in range(2, 8)]

each_way = _ways(_CURRENT)
each_way_and_landlock = _ways(_CURRENT + _OLDER)
each_mode = _ways(_CURRENT[:2])
opposite_ways = _ways([_CURRENT[0], _CURRENT[-1]])
each_policy = pytest.mark.parametrize("flags", [PLAIN, NESTED], ids=["plain", "nested"])


class Sandbox:
    """flags is weir's part of the command line, as a shell would read it."""

    def __init__(self, weir, mode):
        self.weir = weir
        self.mode = mode
        self._reports = 0

    def command(self, flags, *command):
        cap = ["env", f"WEIR_LANDLOCK_ABI={self.mode.landlock}"] if self.mode.landlock else []
        return [*cap, self.weir.path, "run", *["--quiet"] * self.mode.quiet, *shlex.split(flags),
                "--", *command]

    def start(self, flags, *command, report=False, prefix=(), **keywords):
        self._reports += 1
        path = self.weir.scratch / f"confined-{self._reports}.json" if report else None
        output = f"-o {shlex.quote(str(path))} " if report else ""
        process = self.weir.start(*prefix, *self.command(output + flags, *command), **keywords)
        process.report_path = path
        return process

    def run(self, flags, *command, status=0, input=None, **keywords):
        result = self.weir.finish(self.start(flags, *command, **keywords), input)
        assert status in (None, result.status), result
        return result

    def shell(self, flags, script, *arguments, **keywords):
        return self.run(flags, "sh", "-ec", script, "sh", *arguments, **keywords)

    def python(self, flags, script, *arguments, **keywords):
        return self.run(flags, *python_command(script), *arguments, **keywords)

    def calls(self, flags, caller, calls, **keywords):
        """What each raw call returned."""
        return results(self.run(flags, caller.program, input=caller.abi.script(calls), **keywords))

    def expect(self, flags, expected, **keywords):
        """expected maps expressions for programs/attempts.py, in order, to their outcomes."""
        return _compare(self.python(flags, ATTEMPTS, *expected, **keywords), expected)

    def expect_bare(self, expected, prefix=(), **keywords):
        result = self.weir.bare(*prefix, *python_command(ATTEMPTS), *expected, **keywords)
        return _compare(result, expected)

    def working_bare(self, expressions, prefix=()):
        """Those that this machine lets the user do at all."""
        result = self.weir.bare(*prefix, *python_command(ATTEMPTS), *expressions)
        assert result.status == 0, result
        return [each for each, outcome in zip(expressions, result.stdout.split()) if outcome == OK]

    def hand_over(self):
        """Gives the user what the test has made, which starting any command does."""
        if self.weir.account:
            self.weir.bare("true")

    def namespaces(self, *flags):
        """A prefix that runs a command as root of new namespaces."""
        require("unshare")
        prefix = ["unshare", "--map-root-user", *flags]
        if self.weir.bare(*prefix, "true").status != 0:
            pytest.skip("namespaces are not available")
        return prefix


def _compare(result, expected):
    outcomes = result.stdout.splitlines()
    assert len(outcomes) == len(expected), result
    wrong = [f"{expression}: {outcome}, not {wanted}"
             for (expression, wanted), outcome in zip(expected.items(), outcomes)
             if wanted != outcome]
    assert not wrong, "\n".join(wrong)
    return result


@pytest.fixture(name="sandbox")
def sandbox_fixture(request, weir):
    return Sandbox(weir, getattr(request, "param", Mode()))


def all_give(outcome, *expressions):
    return dict.fromkeys(expressions, outcome)


def outcome_name(result):
    return OK if result >= 0 else errno.errorcode[-result]


def kernel_has(name):
    if name not in RECENT_CALLS:
        return True
    libc.syscall(RECENT_CALLS[name], *[ctypes.c_long(-1)] * 6)
    return ctypes.get_errno() != errno.ENOSYS


def set_attribute(path):
    try:
        os.setxattr(path, "user.weir", b"value")
    except OSError as error:
        pytest.skip(f"this file system has no extended attributes: {error}")


def fingerprint(directory, times=True):
    """Everything about a tree that a command could change."""
    def describe(path):
        status = path.lstat()
        facts = [oct(status.st_mode), status.st_nlink, status.st_uid, status.st_gid]
        if stat.S_ISLNK(status.st_mode):
            return [*facts, os.readlink(path)]
        with contextlib.suppress(PermissionError):
            facts.append({name: os.getxattr(path, name) for name in os.listxattr(path)})
            if stat.S_ISREG(status.st_mode):
                facts += [path.read_bytes(), times and status.st_mtime_ns]
        return facts

    found = {}
    for parent, folders, files in os.walk(directory):
        for path in (directory / parent / name for name in folders + files):
            with contextlib.suppress(PermissionError):
                found[str(path.relative_to(directory))] = describe(path)
    return found
