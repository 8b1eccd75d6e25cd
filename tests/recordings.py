"""Makes recordings, and reads them without weir."""
import functools
import gzip
import json
import re
import subprocess
from collections import Counter

import pytest

import griffin
from harness import SANITIZED
from recording_checker import check_recording

engine_only = pytest.mark.skipif(SANITIZED, reason="the engine is never sanitized")


def symbols(program):
    lines = subprocess.run(["nm", "--defined-only", program], capture_output=True, text=True,
                           check=True).stdout.splitlines()
    return {name: int(address, 16) for address, _, name in map(str.split, lines)}


def is_pie(program):
    return program.read_bytes()[16] == 3


class Recorded:
    """A run of weir record, and its directory, which must pass the checker."""

    def __init__(self, result, directory, programs, limits):
        self.result = result
        self.stderr = result.stderr
        self.directory = directory
        self._programs = programs
        self.manifest = self.json("weir.json")
        assert self.manifest["complete"], result
        self.images = {image["name"]: image for image in self.manifest["images"]}
        self.inputs = {entry["path"]: entry for entry in self.json("inputs.json")["paths"]}
        self._limits = limits
        if not SANITIZED:
            assert self.blocks or not self.images["1"].get("trace")

    @functools.cached_property
    def blocks(self):
        """Each thread's in the main trace, as the checker finds them."""
        return check_recording(self.directory, self._limits)

    def json(self, name):
        return json.loads((self.directory / name).read_bytes())

    def content(self, path):
        """What was saved of a file, by files.json; None if nothing."""
        entry = self.json("files.json")["files"].get(str(path))
        return entry and (self.directory / entry["data"]).read_bytes()

    def stdin(self):
        name = self.manifest["streams"][0].get("data")
        return name and (self.directory / name).read_bytes()

    def log(self, image="1"):
        return gzip.decompress((self.directory / self.images[image]["trace"]).read_bytes())

    def buffers(self):
        return [item.payload for item in griffin.items(self.log()) if item.kind == griffin.BUFFER]

    def _decode(self, image):
        decoder = self._programs("pt_instructions", "-Wl,--no-as-needed", "-lipt")
        run = subprocess.run([decoder], input=self.log(image), capture_output=True)
        assert run.returncode == 0, run.stderr
        return run.stdout

    def instructions(self):
        """(thread, address) for each, by libipt alone."""
        words = self._decode("1").split()
        return [(int(thread), int(address, 16)) for thread, address in zip(words[::2], words[1::2])]

    def bias(self, program):
        return int(self.json("misc.json")["main"].partition("-")[0], 16) if is_pie(program) else 0

    def entry(self, program, function):
        return symbols(program)[function] + self.bias(program)

    def calls(self, program, function, image="1"):
        """How often each thread entered the function."""
        line = rb"\n(\d+) %x$" % self.entry(program, function)
        return Counter(map(int, re.findall(line, self._decode(image), re.MULTILINE)))

    def memory(self, address, size, snapshot="."):
        starts = {int(path.name.partition("-")[0], 16): path
                  for path in (self.directory / snapshot / "mem").iterdir()}
        start = max((start for start in starts if start <= address), default=None)
        return start and starts[start].read_bytes()[address - start:][:size]


class Recorder:
    def __init__(self, weir, programs):
        self.weir = weir
        self.programs = programs
        self.directory = weir.scratch / "recording"

    def start(self, *command, options=(), **keywords):
        return self.weir.start(self.weir.path, "record", *options, self.directory, *command,
                               **keywords)

    def finish(self, process, status=0, input=None, limits=()):
        """limits are those of ARCUS's decoder that the run is meant to pass."""
        result = self.weir.finish(process, input)
        assert result.status == status, result
        return Recorded(result, self.directory, self.programs, limits)

    def __call__(self, *command, status=0, input=None, limits=(), **keywords):
        return self.finish(self.start(*command, **keywords), status, input, limits)
