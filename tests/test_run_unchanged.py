"""What is allowed behaves as it does bare: random calls, probes, signals and blocking calls."""
import os
import random
import stat
import struct

import pytest

from confinement import (NESTED, OK, all_give, each_mode, each_policy, each_way,
                         each_way_and_landlock, fingerprint, kernel_has, libc, outcome_name,
                         set_attribute)
from confinement import sandbox_fixture  # noqa: F401
from raw_calls import (AT_EMPTY_PATH, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW,
                       BAD_POINTER, BUFFER, CWD, FIRST, I386, X86_64, Edge, ResultOf, results)
from sample_tree import SAMPLE, plant

PR_CAPBSET_DROP = 24
O_LARGEFILE = 0x8000  # the broker's opens always have it, as the manual says
SEEDS = int(os.environ.get("WEIR_TEST_SEEDS", 1))
ATTRIBUTE = "user.weir"
SLOTS = range(10, 14)
START = {"a/a": "one", "a/b/c": "two", "a/c": "->b", "b": "three", "c": "->a", "d": "->e"}
each_abi = pytest.mark.parametrize("abi", [X86_64, I386], ids=str)


class RandomCalls:
    """File operations that cannot leave the top folder, since ".." only follows a name."""

    def __init__(self, seed, top):
        self.random = random.Random(seed)
        self.top = top

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, *flags, chance=0.2):
        return sum({flag for flag in flags if self.random.random() < chance})

    def target(self):
        names = self.random.choices("abcde", [4, 3, 3, 1, 1], k=self.pick(1, 1, 1, 2, 2, 3))
        return (self.pick(*[""] * 8, f"{self.top}/", "./", "a/../")
                + self.pick("/", "/", "/", "//").join(names))

    def path(self):
        if self.random.random() < 0.02:
            return self.pick("", "n" * 256, "a/" * 2100, BAD_POINTER, Edge(b"a"))
        path = self.target()
        if not path.startswith("/"):
            path = self.pick(*[""] * 12, "/proc/self/cwd/", f"/proc/self/fd/{self.slot()}/") + path
        return path + self.pick(*[""] * 20, "/", "/", "/.", "/..")

    def slot(self):
        return self.pick(*SLOTS)

    def at(self):
        return self.pick(CWD, CWD, self.slot()), self.path()

    def at_with_flags(self):
        if self.random.random() < 0.2:
            return (self.slot(), ""), AT_EMPTY_PATH
        return self.at(), self.pick(0, 0, 0, AT_SYMLINK_NOFOLLOW, AT_SYMLINK_NOFOLLOW, 0x40000)

    def mode(self):
        return self.pick(0o777, 0o755, 0o755, 0o700, 0o700, 0o2775, 0o1777, 0o644, 0o500, 0o300)

    def opening(self):
        flags = os.O_NONBLOCK | self.pick(os.O_RDONLY, os.O_RDONLY, os.O_WRONLY, os.O_RDWR)
        flags |= self.some(os.O_CREAT, chance=0.4) | self.some(
            os.O_EXCL, os.O_TRUNC, os.O_APPEND, os.O_NOFOLLOW, os.O_CLOEXEC, os.O_DIRECTORY,
            os.O_NOATIME, os.O_PATH, chance=0.12)
        # Without O_PATH, for which the broker has only a stand-in.
        how = struct.pack("QQQ", flags & ~os.O_PATH, self.mode() * bool(flags & os.O_CREAT),
                          self.some(1, 2, 4, 8, 16, chance=0.15))
        return self.pick(
            ("open", self.path(), flags, self.mode()), ("openat", *self.at(), flags, self.mode()),
            ("openat", *self.at(), flags, self.mode()), ("openat2", *self.at(), how, len(how)),
            ("open", self.path(), os.O_DIRECTORY), ("open", self.path(), os.O_TMPFILE | 2, 0o600),
            ("open", f"/proc/self/fd/{self.slot()}", flags & (3 | os.O_NONBLOCK | os.O_TRUNC)))

    def other(self):
        path, slot, at, mode = self.path(), self.slot(), self.at(), self.mode()
        where, flags = self.at_with_flags()
        size = self.pick(0, 2, 99)
        return self.pick(
            ("mkdir", path, mode), ("mkdirat", *at, mode), ("rmdir", path), ("unlink", path),
            ("unlinkat", *at, self.pick(0, AT_REMOVEDIR)), ("rename", path, self.path()),
            ("renameat2", *at, *self.at(), self.pick(0, 1, 2, 2, 3)), ("link", path, self.path()),
            ("linkat", *at, *self.at(), self.pick(0, AT_SYMLINK_FOLLOW)),
            ("linkat", CWD, f"/proc/self/fd/{slot}", *at, AT_SYMLINK_FOLLOW),
            ("symlink", self.target(), path), ("symlinkat", self.target(), *at),
            ("mknodat", *at, self.pick(stat.S_IFREG, stat.S_IFIFO, stat.S_IFDIR) | mode, 0),
            ("chmod", path, mode), ("fchmod", slot, mode), ("fchmodat2", *where, mode, flags),
            ("fchownat", *where, self.pick(-1, -1, 1), -1, flags), ("lchown", path, -1, -1),
            ("truncate", path, self.pick(0, 2, 9, -1)), ("ftruncate", slot, size),
            ("utimensat", *where, self.pick(0, BUFFER, [0, -5, 0, 0]), flags), ("utimes", path, 0),
            ("utimensat", slot, 0, 0, 0), ("pwrite64", slot, "text", 4, 0, 0),
            ("pread64", slot, BUFFER, 99, 0, 0), ("getdents64", slot, BUFFER, 4000),
            ("setxattr", path, ATTRIBUTE, "value", 5, self.pick(0, 1, 2)),
            ("fsetxattr", slot, ATTRIBUTE, "v", 1, 0), ("lremovexattr", path, ATTRIBUTE),
            ("getxattr", path, ATTRIBUTE, BUFFER, size), ("llistxattr", path, BUFFER, size),
            ("stat", path, self.pick(BUFFER, BUFFER, BAD_POINTER)), ("lstat", path, BUFFER),
            ("statx", *where, flags, 0x7ff, BUFFER), ("statfs", path, BUFFER),
            ("access", path, self.pick(0, 1, 2, 4, 8)), ("faccessat2", *where, 6, flags),
            ("readlink", path, BUFFER, size), ("readlinkat", *where, BUFFER, 999),
            ("chdir", path), ("fchdir", slot), ("umask", self.pick(0, 0o22, 0o77)))

    def make(self, count):
        calls = [("chdir", str(self.top))]
        while len(calls) < count:
            if self.random.random() < 0.15:
                calls += [("chmod", str(self.top), 0o755), ("chdir", str(self.top))]
            if self.random.random() < 0.25:
                opened = ResultOf(len(calls))
                calls += [self.opening(), ("fcntl", opened, 1), ("fcntl", opened, 3),
                          ("dup2", opened, self.slot()), ("close", opened)]
            elif kernel_has((call := self.other())[0]):
                calls.append(call)
        return calls


def drop_capabilities():
    """As weir does for root. It changes nothing for anyone else."""
    for capability in range(64):
        libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)


def differences(calls, bare, confined):
    """Ends at a call that worked only one way, since the rest may just follow from it."""
    for call, wanted, got in zip(calls, bare, confined):
        if call[0] == "fcntl" and min(got, wanted) >= 0:
            got, wanted = got | O_LARGEFILE, wanted | O_LARGEFILE
        if got != wanted:
            yield f"{call!r:.200}: {outcome_name(got)} {got}, but {outcome_name(wanted)} {wanted}"
            if (got < 0) != (wanted < 0):
                return


@each_way_and_landlock
@each_abi
@each_policy
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_calls_end_the_same(request, sandbox, caller, workspace, flags, seed):
    top = workspace / "top"
    calls = RandomCalls(request.node.name, top).make(1500)
    plant(top, START)
    bare = results(caller.bare(*calls, preexec_fn=drop_capabilities))
    top.chmod(0o755)
    expected_tree = fingerprint(top, times=False)
    top.rename(workspace / "bare")
    plant(top, START)
    confined = sandbox.calls(flags.replace("secret", "top/secret"), caller, calls)

    assert len(confined) == len(bare) == len(calls)
    assert len(set(map(outcome_name, bare))) > 8
    assert not (wrong := list(differences(calls, bare, confined))), "\n".join(wrong)
    top.chmod(0o755)
    assert fingerprint(top, times=False) == expected_tree


@each_way
@each_abi
def test_probes_fill_in_the_same_bytes(sandbox, caller, scratch, workspace):
    """The answers land in a mapped file, which is then compared."""
    start, size = 0x10000000, 512
    probes = [
        *(lambda path, out, name=name: (name, path, out)
          for name in ["stat", "lstat", "stat64", "lstat64"]),
        *(lambda path, out, name=name: (name, CWD, path, out, AT_SYMLINK_NOFOLLOW)
          for name in ["newfstatat", "fstatat64"]),
        lambda path, out: ("statx", CWD, path, 0, 0xfff, out),
        lambda path, out: ("readlink", path, out, 3),
        lambda path, out: ("getxattr", path, ATTRIBUTE, out, 99),
        lambda path, out: ("listxattr", path, out, 99)]
    pairs = [(probe, path) for probe in probes if caller.abi.has([probe("", 0)])
             for path in ["file", "dir", "link", "dangling", "/proc/self/cwd/other"]]
    calls = [("open", "../answers", os.O_RDWR),
             ("mmap" if caller.abi is X86_64 else "mmap2", start, size * len(pairs), 3, 0x11, FIRST,
              0), *(probe(path, start + size * index) for index, (probe, path) in enumerate(pairs))]
    plant(workspace, SAMPLE)
    set_attribute(workspace / "file")
    (scratch / "answers").touch()
    sandbox.hand_over()
    # Handing the files over again, as each start does, would change their times.
    account, sandbox.weir.account = sandbox.weir.account, None
    user = dict(user=account.pw_uid, group=account.pw_gid, extra_groups=[]) if account else {}

    def unanswered(call):
        """The kernel skips the padding in the first half of a stat64."""
        return bytes(48 if call[0].endswith("64") else 0).ljust(size, b"?")

    def answers(make_calls):
        (scratch / "answers").write_bytes(b"".join(map(unanswered, calls[2:])))
        returned, data = make_calls(), (scratch / "answers").read_bytes()
        return {f"{call[0]} {path}": (result, data[size * index:][:size].rstrip(b"?").hex(" ", -4))
                for index, (call, (_, path), result) in enumerate(zip(calls[2:], pairs,
                                                                      returned[2:]))}

    # The first pass settles the access times.
    _, bare = (answers(lambda: results(caller.bare(*calls, **user))) for _ in range(2))
    assert answers(lambda: sandbox.calls(f"{NESTED} --write ../answers", caller, calls,
                                         **user)) == bare
    assert len(bare) == len(pairs) and bare["readlink link"] == (3, b"fil".hex())


@each_mode
@pytest.mark.parametrize("call, where", [
    *((call, []) for call in ["open", "stat", "exec", "udp-send", "udp-connect", "unix-send",
                              "unix-connect", "ready-fifo"]),
    *((call, ["thread"]) for call in ["open", "unix-connect"])], ids=str)
def test_no_spurious_interruption_under_a_fast_timer(sandbox, programs, call, where):
    calls, interrupted = results(sandbox.run(f"{NESTED} --connect 127.0.0.1:*", programs("timer"),
                                             call, *where))
    assert calls and interrupted == 0


@each_mode
@pytest.mark.parametrize("where", [[], ["thread"]], ids=["main", "thread"])
@pytest.mark.parametrize("call", ["blocked-fifo", "blocked-connect"])
def test_real_interruption_still_arrives(sandbox, programs, call, where):
    calls, interrupted = results(sandbox.run(NESTED, programs("timer"), call, *where))
    assert interrupted == calls


@each_way
def test_signals_do_not_repeat_an_effect(sandbox):
    assert sandbox.python(NESTED, """
import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.0003, 0.0003)
for _ in range(300):
    os.mkdir("a")
    os.close(os.open("b", os.O_CREAT | os.O_EXCL))
    os.rename("b", "a/c")
    os.unlink("a/c")
    os.rmdir("a")
signal.setitimer(signal.ITIMER_REAL, 0)
print(len(os.listdir("/proc/self/fd")))
""").stdout == "4\n"


@each_way
def test_blocked_fifos_do_not_hold_up_the_others(sandbox):
    assert sandbox.shell(NESTED, """
        for n in $(seq 20); do mkfifo $n; cat $n >>out & done
        ls | grep -c '[0-9]'
        for n in $(seq 20); do echo through >$n; done
        wait; grep -c through out""").stdout == "20\n20\n"


@each_mode
def test_caller_that_dies_while_blocked_leaves_no_reader(sandbox):
    assert sandbox.python(NESTED, """
import os, time
os.mkfifo("fifo")
for _ in range(20):
    if not (child := os.fork()):
        os.open("fifo", os.O_RDONLY)
        os._exit(0)
    time.sleep(0.003)
    os.kill(child, 9)
    os.wait()
try:
    while True:
        os.close(os.open("fifo", os.O_WRONLY | os.O_NONBLOCK))
except OSError as error:
    print(error.strerror)
""").stdout == "No such device or address\n"


@each_mode
def test_sigchld_does_not_upset_pipelines(sandbox):
    assert sandbox.shell(NESTED, "for n in $(seq 30); do echo $n | cat | cat >>out; done;"
                         "wc -l <out").stdout == "30\n"


@each_way
def test_limits_of_the_caller_apply_to_what_the_broker_does(sandbox):
    def limited(resource, value, expression):
        return (f"in_child(lambda: (libc.setrlimit({resource}, (ctypes.c_long * 2)({value},"
                f" {value})), {expression}))")

    expected = {**all_give(OK, "write('file')", limited(7, 4, "reopen('file')")),
                limited(7, 3, "reopen('file')"): "EMFILE",
                limited(1, 9, "os.truncate('file', 99)"): "EFBIG",
                "os.path.getsize('file') == 7": OK}
    sandbox.expect_bare(expected)
    sandbox.expect(NESTED, expected)
