"""Turns the log of strace into the accesses that it implies, without any of weir's code."""
import dataclasses
import os
import re

STRACE = ("strace", "-ff", "-qq", "-y", "-xx", "-s", "4096", "-e", "signal=none", "-e",
          "trace=%file,%process,getdents64,fchdir,fchmod,fchown,ftruncate,copy_file_range,"
          "sendfile,connect")

_CALL = re.compile(r"(\w+)\((.*)\) += (-?\d+|\?)(?:<(.*?)>)?")
_HEX = r"((?:\\x..)*)"
_NAME = re.compile(rf'(?:<{_HEX}>, )?"{_HEX}"')
_DESCRIPTOR = re.compile(rf"<{_HEX}>")
_FORKS = {"fork", "vfork", "clone", "clone3"}
_ON_DESCRIPTOR = {"getdents64", "fchdir", "fchmod", "fchown", "ftruncate", "copy_file_range"}
_TWO_PATHS = {"rename", "renameat", "renameat2", "link", "linkat"}
_LEAVE_LAST_LINK = _TWO_PATHS | {"lstat", "readlink", "readlinkat", "unlink", "unlinkat", "mkdir",
                                 "mkdirat", "rmdir", "symlink", "symlinkat", "lchown"}


@dataclasses.dataclass
class Trace:
    """accesses holds (operation, path); opened holds (kind, path) for files really opened."""
    accesses: set = dataclasses.field(default_factory=set)
    opened: set = dataclasses.field(default_factory=set)
    processes: int = 1


def _decode(text):
    return os.fsdecode(bytes.fromhex(text.replace("\\x", "")))


def _is_special(path):
    return not path.startswith("/") or (
        os.path.exists(path) and not any(is_a(path) for is_a in
                                         (os.path.isfile, os.path.isdir, os.path.islink)))


class _Task:
    def __init__(self, trace, logs, cwd):
        self.trace = trace
        self.logs = logs
        self.cwd = cwd
        self.descriptors = {}

    def read(self, pid):
        for match in filter(None, map(_CALL.match, self.logs[pid])):
            name, arguments, result, opened = match.groups()
            if name in _FORKS and result in self.logs:
                self.trace.processes += "CLONE_THREAD" not in arguments
                _Task(self.trace, self.logs, self.cwd).read(result)
                continue
            if name == "connect":
                for path in re.findall(rf'sun_path="{_HEX}"', arguments):
                    self._resolve(self.cwd, _decode(path), True)  # for the links that it crosses
                continue
            paths = list(self._paths(name, arguments))
            if name in ("chdir", "fchdir") and result == "0":
                self.cwd = paths[0]
            if name != "fchdir":
                self.trace.accesses.update((name, path) for path in paths if not _is_special(path))
            if opened:
                self._note_open(result, _decode(opened), arguments)

    def _note_open(self, descriptor, path, arguments):
        self.descriptors[descriptor] = path
        if "O_PATH" not in arguments and not os.path.isdir(path) and not _is_special(path):
            self.trace.opened.add(("read" if "O_RDONLY" in arguments else "write", path))

    def _paths(self, name, arguments):
        if name == "sendfile":
            yield _decode(_DESCRIPTOR.findall(arguments)[0])
            return
        if name in _ON_DESCRIPTOR or (name == "utimensat" and '"' not in arguments):
            yield _decode(_DESCRIPTOR.findall(arguments)[-1])
            return
        names = [] if name == "getcwd" else _NAME.findall(arguments)
        follow = name not in _LEAVE_LAST_LINK and not re.search("NOFOLLOW|O_EXCL", arguments)
        first = name.startswith("symlink")
        for base, path in names[first:first + 1 + (name in _TWO_PATHS)]:
            if path:
                yield self._resolve(_decode(base) or self.cwd, _decode(path), follow)

    def _resolve(self, place, path, follow):
        """Links are read after the run, so a job must not change those that it crosses."""
        place = "/" if path.startswith("/") else place
        words = path.split("/")
        for index, word in enumerate(words, start=1):
            step = os.path.normpath(os.path.join(place, word))
            target = self._link_target(step) if follow or index < len(words) else None
            if target:
                self.trace.accesses.add(("readlink", step))
            place = self._resolve(place, target, True) if target else step
        return place

    def _link_target(self, path):
        if match := re.fullmatch(r"/proc/\d+/fd/(\d+)", path):
            return self.descriptors.get(match[1])
        return os.readlink(path) if os.path.islink(path) else None


def read_trace(directory, cwd):
    """directory holds the files that STRACE wrote, one for each thread."""
    logs = {path.suffix[1:]: path.read_text().splitlines() for path in directory.iterdir()}
    children = {match[3] for lines in logs.values() for match in map(_CALL.match, lines)
                if match and match[1] in _FORKS}
    (root,) = logs.keys() - children
    trace = Trace()
    _Task(trace, logs, str(cwd)).read(root)
    # A directory that is gone by now passed for a file.
    trace.opened -= {("read", path) for name, path in trace.accesses if name == "getdents64"}
    return trace
