"""Makes recordings, and reads them without weir."""
import gzip
import json
import struct
import subprocess
from collections import Counter

from harness import only

BUFFER, XPAGE = 0, 4


def symbols(program):
    lines = subprocess.run(["nm", "--defined-only", program], capture_output=True, text=True,
                           check=True).stdout.splitlines()
    return {name: int(address, 16) for address, _, name in map(str.split, lines)}


def is_pie(program):
    return program.read_bytes()[16] == 3


class Recorded:
    """A run of weir record, and its directory."""

    def __init__(self, result, directory, programs):
        self.result = result
        self.stderr = result.stderr
        self.directory = directory
        self._programs = programs
        self.manifest = self.json("weir.json")
        assert self.manifest["complete"], result
        self.images = {image["name"]: image for image in self.manifest["images"]}
        self.inputs = {entry["path"]: entry for entry in self.json("inputs.json")["paths"]}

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

    def items(self, kind, image="1"):
        log, offset = self.log(image), 8
        while offset < len(log):
            found, size = struct.unpack_from("<II", log, offset)
            if found == kind:
                yield log[offset + 8:offset + size]
            offset += size

    def instructions(self, image="1"):
        """(thread, address) for each, by libipt alone."""
        decoder = self._programs("pt_instructions", "-Wl,--no-as-needed", "-lipt")
        run = subprocess.run([decoder], input=self.log(image), capture_output=True)
        assert run.returncode == 0, run.stderr
        words = run.stdout.split()
        return [(int(thread), int(address, 16)) for thread, address in zip(words[::2], words[1::2])]

    def bias(self, program):
        return int(self.json("misc.json")["main"].partition("-")[0], 16) if is_pie(program) else 0

    def calls(self, program, function, image="1"):
        """How often each thread entered the function."""
        start = symbols(program)[function] + self.bias(program)
        return Counter(thread for thread, address in self.instructions(image) if address == start)

    def memory(self, address, size, snapshot="."):
        starts = {int(path.name.partition("-")[0], 16): path
                  for path in (self.directory / snapshot / "mem").iterdir()}
        start = max(start for start in starts if start <= address)
        return starts[start].read_bytes()[address - start:][:size]

    def mapping(self, name):
        return only(path for path in (self.directory / "mem").iterdir()
                    if path.name.endswith(f"-{name}.bin"))


class Recorder:
    def __init__(self, weir, programs):
        self.weir = weir
        self.programs = programs
        self.directory = weir.scratch / "recording"

    def start(self, *command, options=(), **keywords):
        return self.weir.start(self.weir.path, "record", *options, self.directory, *command,
                               **keywords)

    def finish(self, process, status=0, input=None):
        result = self.weir.finish(process, input)
        assert result.status == status, result
        return Recorded(result, self.directory, self.programs)

    def __call__(self, *command, status=0, input=None, **keywords):
        return self.finish(self.start(*command, **keywords), status, input)
