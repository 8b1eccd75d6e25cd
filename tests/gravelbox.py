"""Runs gravelbox with a config, a definition file and a scripted pinentry."""
import json
from urllib.parse import unquote

import pytest

from signing import MockPinentry, front, mac

CONFIG = "gravelbox_config.json"
KEY = "weir-test"
TYPES = {"i": "int32_t", "u": "uint32_t", "l": "int64_t", "U": "uint64_t", "f": "flags",
         "p": "void*", "s": "char*", "?": "unknown"}
# Typed as GravelBox's users have them, its name for munmap included.
CALLS = {0: "read ipU", 1: "write isU", 8: "lseek ilf", 9: "mmap pUffiU", 11: "munprotect pU",
         21: "access sf", 59: "execve spp", 83: "mkdir sf", 100: "times u??", 231: "exit_group i",
         257: "openat isff"}


def group(action, *patterns, **more):
    return {"action": action, "patterns": patterns, **more}


class Gravelbox:
    def __init__(self, weir, programs):
        self.weir = weir
        self.path = front(programs, "gravelbox")
        self.config = weir.workspace / CONFIG
        self.signature = weir.workspace / "config.sig"
        (weir.workspace / "calls.json").write_text(json.dumps([
            {"number": number, "name": text.split()[0],
             "params": [TYPES[letter] for letter in text.split()[1]]}
            for number, text in CALLS.items()]))
        (weir.scratch / "bin").mkdir()
        weir.environment["PATH"] = f"{weir.scratch}/bin:/usr/bin:/bin"
        self.configure()
        self.will_answer()

    def configure(self, *groups, **settings):
        """Writes and signs the config. An underscore in a key is a dash, and None omits it."""
        settings = {"signature": "config.sig", "syscall_definition": "calls.json",
                    "pinentry": "pinentry", "default_action": "allow", "action_groups": groups,
                    **settings}
        self.write(json.dumps({key.replace("_", "-"): value for key, value in settings.items()
                               if value is not None}, indent=1))

    def write(self, text):
        self.config.write_bytes(text.encode())
        self.signature.write_bytes(mac(KEY, text))

    def will_answer(self, *answers):
        self.pinentry = MockPinentry(self.weir.scratch / "bin/pinentry", *answers)

    def run(self, *arguments, status=0, **keywords):
        result = self.weir.bare(self.path, *arguments, **keywords)
        assert result.status == status, result
        return result

    def shell(self, script, **keywords):
        return self.run("-n", "sh", "-c", script, **keywords)

    def questions(self):
        """Each question's words, and the line that it showed."""
        texts = [unquote(command.removeprefix("SETDESC ")) for command in self.pinentry.commands()]
        return [tuple(text.split("\n\n")) for text in texts if "\n\n" in text]

    def lines(self):
        return [line for _, line in self.questions()]


@pytest.fixture(name="box")
def box_fixture(weir, programs):
    return Gravelbox(weir, programs)
