"""Pinentries for tests, and signatures made without weir."""
import hmac
import os
import shutil

import pexpect

from harness import BUILD, PATIENCE

CANCELLED = "ERR 83886179 Operation cancelled <Pinentry>"

# Each line of NAME.answers is the reply to one GETPIN or CONFIRM; "|" stands for a line break.
SCRIPTED = f"""#!/bin/sh
exec 3<"$0.answers"
echo OK
while IFS= read -r line; do
    printf '%s\\n' "$line" >>"$0.log"
    case $line in
    GETPIN | CONFIRM)
        read -r answer <&3 || answer='{CANCELLED}'
        sed -i 1d "$0.answers"
        printf '%s\\n' "$answer" | tr '|' '\\n' ;;
    *) echo OK ;;
    esac
done
"""


def mac(key, message):
    return hmac.digest(os.fsencode(key), os.fsencode(message), "sha512")


def typed(text):
    """The reply of a pinentry into which a secret was typed."""
    return f"D {text}|OK"


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


class MockPinentry:
    """Gives the answers in order, across its processes, and then cancels."""

    def __init__(self, path, *answers):
        self.path = script(path, SCRIPTED)
        self._log = path.with_name(path.name + ".log")
        self._log.write_text("")
        path.with_name(path.name + ".answers").write_text("".join(f"{line}\n" for line in answers))

    def commands(self):
        return self._log.read_text().splitlines()

    def verbs(self):
        return [command.split()[0] for command in self.commands()]


def on_terminal(weir, *command):
    return pexpect.spawn(str(command[0]), [str(word) for word in command[1:]], timeout=PATIENCE,
                         cwd=weir.workspace, env=weir.environment, encoding="utf-8")


def type_secret(terminal, prompt, text):
    terminal.expect_exact(prompt)
    assert terminal.waitnoecho(PATIENCE)
    terminal.sendline(text)


def ending(terminal):
    """The exit status, and all that was shown since the last match."""
    terminal.expect(pexpect.EOF)
    terminal.wait()
    return terminal.exitstatus, terminal.before


def front(programs, name):
    """A copy of gravelbox or gravelbox_sign, beside the copy of the supervisor."""
    directory = programs.weir.parent.name
    return programs._once(f"{directory}/{name}", lambda target: shutil.copy(BUILD / name, target))
