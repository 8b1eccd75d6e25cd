"""Runs weir and the programs under test, and answers questions about reports."""
import contextlib
import dataclasses
import fcntl
import functools
import itertools
import json
import os
import pwd
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WEIR_BUILD_DIR", ROOT / "build")).resolve()
SANITIZED = os.environ.get("WEIR_SANITIZED") == "1"
PYTHON = "/usr/bin/python3"
# Seconds. Only a failing test ever waits this long.
PATIENCE = 60


def wait_until(condition, what):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return value


def read_line(process):
    """The next line from a process made by Weir.start, without reading ahead."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([process.stdout], [], [], PATIENCE)[0], f"silence after {line!r}"
        byte = os.read(process.stdout.fileno(), 1)
        assert byte, f"the output ended after {line!r}"
        line += byte
    return os.fsdecode(line[:-1])


def process_status(pid):
    """The fields of /proc/PID/status; none if the process has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def is_alive(pid):
    return process_status(pid).get("State", "X")[0] not in "XZ"


def require(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def require_x86_engine():
    if not (BUILD / "engine/weir-x86-linux").exists():
        pytest.skip("this Valgrind has no x86 libraries")


def only(items):
    (item,) = items
    return item


@functools.cache
def _validator():
    schema = json.loads((ROOT / "data/report.schema.json").read_text())
    return jsonschema.validators.validator_for(schema)(schema)


def _sample(document, limit=200):
    """Validation takes far longer than the run, so long lists are thinned."""
    return {name: value[::len(value) // limit + 1] if isinstance(value, list) else value
            for name, value in document.items()}


def _matching(records, fields):
    wanted = {name: str(value) if isinstance(value, Path) else value
              for name, value in fields.items()}
    return [record for record in records
            if all(record.get(name) == value for name, value in wanted.items())]


def exact_path(record):
    """The path of a record as os.fsdecode spells it, even if it is not UTF-8."""
    if "path_hex" in record:
        return os.fsdecode(bytes.fromhex(record["path_hex"]))
    return record["path"]


class Report(dict):
    """A JSON report that agrees with the schema. Relative paths in queries start at its cwd."""

    def __init__(self, path):
        super().__init__(json.loads(Path(path).read_bytes()))
        _validator().validate(_sample(self))

    def accesses(self, path=None, **fields):
        found = _matching(self["accesses"], fields)
        if path is None:
            return found
        wanted = os.path.join(self["cwd"], path) if path != "." else self["cwd"]
        return [access for access in found if exact_path(access) == wanted]

    def kinds(self, path, **fields):
        return {access["kind"] for access in self.accesses(path, **fields)}

    def paths(self, **fields):
        return {exact_path(access) for access in self.accesses(**fields)}

    def local(self, **fields):
        """The set of (kind, relative path) for everything below the working directory."""
        prefix = self["cwd"] + "/"
        return {(access["kind"], exact_path(access).removeprefix(prefix))
                for access in self.accesses(**fields) if exact_path(access).startswith(prefix)}

    def processes(self, name=None, **fields):
        """name is the last component of argv[0]."""
        return [process for process in _matching(self["processes"], fields)
                if name is None or name in map(os.path.basename, process["argv"][:1])]

    def process(self, name=None, **fields):
        return only(self.processes(name, **fields))

    def connections(self, **fields):
        return _matching(self["connections"], fields)


@dataclasses.dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    report: Report = dataclasses.field(default=None, repr=False)

    def complaint(self):
        """The one line in which weir refused, which must be all of stderr."""
        assert self.stderr.startswith("weir: ") and self.stderr.count("\n") == 1, self.stderr
        return self.stderr.rstrip("\n")


class Programs:
    """Builds what is in tests/programs on demand, in a directory that any user can reach.

    Test workers share the directory, so each file is made under a lock.
    """

    def __init__(self, directory):
        self.directory = directory

    def __call__(self, name, *flags):
        """The program made from NAME.c with extra compiler flags, or from NAME.go."""
        return self._once(Path("build" + "".join(flags), name),
                          lambda target: self._compile(name, flags, target))

    @functools.cached_property
    def weir(self):
        self._once(Path("bin/engine"), lambda target: shutil.copytree(
            BUILD / "engine", target, symlinks=True, ignore=shutil.ignore_patterns("*.p")))
        for name in "weir-supervisor", "weir":
            copy = self._once(Path("bin", name), functools.partial(shutil.copy, BUILD / name))
        return copy

    def _once(self, name, make):
        target = self.directory / name
        target.parent.mkdir(exist_ok=True)
        with open(f"{target}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.exists():
                make(target)
        return target

    def _compile(self, name, flags, target):
        source = ROOT / "tests/programs" / f"{name}.go"
        if source.exists():
            require("go")
            environment = dict(os.environ, GOCACHE=str(self.directory / "go-cache"))
            subprocess.run(["go", "build", "-o", target, source], env=environment, check=True)
            return
        trial = subprocess.run(["gcc", *flags, "-xc", "-", "-o", f"{target}.trial"],
                               input=b"#include <errno.h>\nint main(void) { return errno; }",
                               capture_output=True)
        if trial.returncode != 0:
            pytest.skip(f"gcc cannot build with {' '.join(flags)}")
        subprocess.run(["gcc", "-std=gnu11", "-D_GNU_SOURCE", "-O1", "-g", "-Wall", "-Wextra",
                        "-Werror", "-pthread", *flags, source.with_suffix(".c"), "-o", target],
                       check=True)


class Weir:
    """Runs commands in a workspace, as one user, with or without weir.

    Keyword arguments go to subprocess.Popen, except that env adds to the environment.
    """

    def __init__(self, path, workspace, scratch, user=None, watch_options=()):
        self.path = path
        self.watch_options = watch_options
        self.workspace = workspace
        self.scratch = scratch
        self.account = pwd.getpwnam(user) if user else None
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(scratch), "LC_ALL": "C.UTF-8",
                            "TMPDIR": str(scratch), "PYTHONDONTWRITEBYTECODE": "1"}
        self.environment.update((name, value) for name, value in os.environ.items()
                                if name.endswith("SAN_OPTIONS"))
        self._report_names = (scratch / f"report-{number}.json" for number in itertools.count())
        self._started = []

    def run(self, *arguments, **keywords):
        """weir ARGUMENTS, to its end."""
        return self.bare(self.path, *arguments, **keywords)

    def watch(self, *command, options=(), status=0, input=None, **keywords):
        """weir watch COMMAND, to its end, with a report. Checks the status unless that is None."""
        result = self.finish(self.start_watch(*command, options=options, **keywords), input)
        assert status in (None, result.status), result
        return result

    def shell(self, script, *arguments, **keywords):
        return self.watch("sh", "-ec", script, "sh", *arguments, **keywords)

    def python(self, script, *arguments, **keywords):
        return self.watch(*python_command(script), *arguments, **keywords)

    def bare(self, *command, input=None, **keywords):
        return self.finish(self.start(*command, **keywords), input)

    def start_watch(self, *command, options=(), prefix=(), **keywords):
        """prefix is a command that runs weir."""
        report_path = next(self._report_names)
        process = self.start(*prefix, self.path, "watch", "-o", report_path, *self.watch_options,
                             *options, "--", *command, **keywords)
        process.report_path = report_path
        return process

    def start(self, *command, env=(), **keywords):
        """A process in a session of its own, with pipes for streams. It ends with the test."""
        settings = dict(cwd=self.workspace, env={**self.environment, **dict(env)},
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        start_new_session=True)
        if self.account:
            user, group = self.account.pw_uid, self.account.pw_gid
            subprocess.run(["chown", "-hR", f"{user}:{group}", self.workspace, self.scratch],
                           check=True)
            settings.update(user=user, group=group, extra_groups=[])
        process = subprocess.Popen([word if isinstance(word, bytes) else str(word)
                                    for word in command], **{**settings, **keywords})
        process.report_path = None
        self._started.append(process)
        return process

    def finish(self, process, input=None):
        streams = process.communicate(input and os.fsencode(input), timeout=PATIENCE)
        stdout, stderr = (os.fsdecode(stream or b"") for stream in streams)
        written = process.report_path and process.report_path.exists()
        return Result(process.returncode, stdout, stderr,
                      Report(process.report_path) if written else None)

    def close(self):
        for process in self._started:
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
            with contextlib.suppress(BrokenPipeError), process:
                pass


def python_command(script):
    """Without site packages, which only slow the start."""
    return PYTHON, "-S", "-c", script
