"""weir run --secret. What got out is judged by the test's own servers, on the loopback."""
import contextlib
import json
import os
import shutil
import socket

import pytest

from asking import Scripted, answers
from confinement import each_way, opposite_ways, sandbox_fixture  # noqa: F401
from harness import PATIENCE, only, python_command, read_line

KEY = "hunter2"
SECRET = "--write . --secret vault"
PRELUDE = """
import ctypes, errno, os, socket, sys, threading
from socket import AF_INET, AF_UNIX, SOCK_DGRAM, SOCK_STREAM
PORT = int(sys.argv[1])
def dial(family=AF_INET, kind=SOCK_STREAM, address=("127.0.0.1", PORT)):
    connection = socket.socket(family, kind)
    connection.connect(address)
    return connection
def secret():
    with open("vault/key", "rb") as file:
        return file.read()
def attempt(action, *arguments):
    try:
        action(*arguments)
        print("ok", flush=True)
    except OSError as error:
        print(errno.errorcode[error.errno], flush=True)
"""


class Servers:
    """TCP and UDP at one port, and Unix sockets. The kernel keeps what they are sent."""

    def __init__(self, folder, stack):
        self.stack = stack
        while True:
            self.tcp = self._bind(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))
            self.port = self.tcp.getsockname()[1]
            with contextlib.suppress(OSError):
                self.udp = self._bind(socket.AF_INET, socket.SOCK_DGRAM, self.tcp.getsockname())
                break
        self.unix = self._bind(socket.AF_UNIX, socket.SOCK_STREAM, str(folder / "stream"))
        self.log = self._bind(socket.AF_UNIX, socket.SOCK_DGRAM, str(folder / "log"))
        self.address = f"127.0.0.1:{self.port}"
        self.flags = f"{SECRET} --connect {self.address} --connect ./stream --connect ./log"

    def _bind(self, family, kind, address):
        server = self.stack.enter_context(socket.socket(family, kind))
        server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen(1000)
        server.settimeout(PATIENCE)
        return server

    def heard(self):
        """Each connection's bytes and each datagram, once the run is over."""
        found = []
        for server in self.tcp, self.unix, self.udp, self.log:
            server.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                while True:
                    found.append(read_all(server.accept()[0]) if server.type == socket.SOCK_STREAM
                                 else server.recv(1000).decode())
        return sorted(found)


def read_all(connection):
    connection.settimeout(PATIENCE)
    with connection, connection.makefile() as stream:
        return stream.read()


@pytest.fixture(autouse=True)
def vault(workspace):
    (workspace / "vault").mkdir()
    (workspace / "vault/key").write_text(KEY)
    return workspace / "vault"


@pytest.fixture
def servers(workspace):
    with contextlib.ExitStack() as stack:
        yield Servers(workspace, stack)


def run(sandbox, servers, script, flags="", **keywords):
    return sandbox.python(f"{servers.flags} {flags}", PRELUDE + script, servers.port, **keywords)


@each_way
def test_nothing_is_sent_after_the_read(sandbox, servers):
    result = run(sandbox, servers, """
connections = [dial(), dial(kind=SOCK_DGRAM), dial(AF_UNIX, address="stream"),
               dial(AF_UNIX, SOCK_DGRAM, "log")]
for each in connections:
    each.send(b"before")
loose = socket.socket(AF_INET, SOCK_DGRAM)
begun = socket.socket(AF_INET, SOCK_DGRAM)
begun.sendto(b"begun", socket.MSG_MORE, ("127.0.0.1", PORT))
duplicate = dial().detach()
near, far = socket.socketpair()
with dial() as passed:
    socket.send_fds(near, [b"x"], [passed.fileno()])
wait, go = os.pipe()
with dial() as childs:
    if os.fork() == 0:
        attempt(childs.send, os.read(wait, 100))
        os._exit(0)

key = secret()
os.write(go, key)
os.wait()
for each in connections:
    attempt(os.write, each.fileno(), key)
attempt(os.write, os.dup(duplicate), key)
attempt(os.write, socket.recv_fds(far, 1, 1)[1][0], key)
attempt(os.write, begun.fileno(), key)
attempt(connections[0].sendmsg, [key])
attempt(loose.sendto, key, ("127.0.0.1", PORT))
attempt(socket.socket().sendto, key, socket.MSG_FASTOPEN, ("127.0.0.1", PORT))
attempt(socket.socket(AF_UNIX, SOCK_DGRAM).sendto, key, "log")
attempt(dial)
attempt(dial, AF_UNIX, SOCK_STREAM, "stream")
print(secret().decode())
""", report=True)
    assert servers.heard() == ["", "", "", *["before"] * 4, "begun"]
    *outcomes, key = result.stdout.split()
    assert key == KEY
    assert outcomes == ["EPIPE"] * 7 + ["EDESTADDRREQ"] + ["EACCES"] * 6

    closed, work = result.report["network_closed"], result.report["cwd"]
    assert (closed["process"], closed["path"]) == (1, f"{work}/vault/key")
    assert set(closed["cut"]) == {servers.address, f"{work}/stream", f"{work}/log"}
    assert {(each["action"], each["target"]) for each in result.report["refusals"]
            if "the network closed" in each["rule"]} == {
        ("send", servers.address), ("connect", servers.address), ("send", f"{work}/log"),
        ("connect", f"{work}/stream")}


@opposite_ways
def test_sockets_inside_the_tree_stay_open(sandbox, servers):
    result = run(sandbox, servers, """
outside = dial()
near, far = socket.socketpair()
listener = socket.create_server("own", family=AF_UNIX)
early = dial(AF_UNIX, address="own"), listener.accept()[0]
key = secret()
late = dial(AF_UNIX, address="own"), listener.accept()[0]
for one, other in (near, far), early, late, early[::-1], late[::-1]:
    one.sendmsg([key])
    print(other.recv(100).decode())
""")
    assert result.stdout.split() == [KEY] * 5


@opposite_ways
def test_without_a_read_the_network_is_as_usual(sandbox, servers):
    """Each close must reach the server while the command still runs."""
    process = sandbox.start(servers.flags, *python_command(PRELUDE + """
os.listdir("vault"), os.stat("vault/key"), open("vault/new", "w").close()
attempt(open, "vault/absent")
near, far = socket.socketpair()
with dial() as passed:
    socket.send_fds(near, [b"x"], [passed.fileno()])
with socket.socket(fileno=socket.recv_fds(far, 1, 1)[1][0]) as received:
    received.send(b"hello")
sys.stdin.read()
"""), servers.port, report=True)
    assert read_all(servers.tcp.accept()[0]) == "hello"
    result = sandbox.weir.finish(process)
    assert (result.status, result.stdout) == (0, "ENOENT\n")
    assert "network_closed" not in result.report


@opposite_ways
def test_busy_threads_cannot_keep_a_connection(sandbox, servers):
    """They connect, and move their descriptors about, while the network is being cut."""
    run(sandbox, servers, """
key, ready = None, threading.Barrier(5)
def juggle(redials):
    fd = dial().detach()
    ready.wait()
    while key is None:
        try:
            new = dial().detach() if redials > 0 else os.dup(fd)
        except OSError:
            continue
        redials -= 1
        os.close(fd)
        fd = new
    attempt(os.write, fd, key)
threads = [threading.Thread(target=juggle, args=[count]) for count in (0, 0, 100, 100)]
for thread in threads:
    thread.start()
ready.wait()
try:
    key = secret()
except PermissionError:
    key = b""
""")
    assert set(servers.heard()) == {""}


ROUTES = {
    "a link": "ln -s vault/key other; cat other",
    "a hard link": "ln vault/key other; cat other",
    "a rename": "mv vault/key other; cat other",
    "a rename of the folder": "mv vault other; cat other/key",
    "a rename of a new file": f"printf {KEY} > vault/new; mv vault/new other; cat other",
    "a move to TMPDIR": "mv vault/key $TMPDIR; cat $TMPDIR/key",
    "an earlier hard link": "cat earlier",
    "an earlier hard link, left alone": "rm vault/key; cat earlier",
    "where a link in it leads": "cat elsewhere",
    "reading and writing": "cat <> vault/key",
    "a descriptor for writing": "cat /dev/fd/3 3>> vault/key",
    "a script": "vault/script",
    "a program": f"vault/printf {KEY}",
}


@opposite_ways
@pytest.mark.parametrize("route", ROUTES)
def test_every_name_keeps_the_mark(sandbox, servers, workspace, vault, route):
    os.link(vault / "key", workspace / "earlier")
    (workspace / "elsewhere").write_text(KEY)
    (vault / "link").symlink_to("../elsewhere")
    (vault / "script").write_text(f"#!/usr/bin/printf {KEY}%.0s\n")
    (vault / "script").chmod(0o755)
    shutil.copy("/usr/bin/printf", vault)
    send = f"echo $1 > /dev/tcp/127.0.0.1/{servers.port}"
    result = sandbox.run(servers.flags, "bash", "-ec", f"send() {{ {send}; }}; send before; "
                         f"{ROUTES[route]}; send after", status=1)
    assert (result.stdout, servers.heard()) == (KEY, ["before\n"])


def test_a_reused_inode_is_no_secret(sandbox):
    result = sandbox.shell(SECRET, "rm vault/key; echo plain > new; cat new", report=True)
    assert "network_closed" not in result.report


@opposite_ways
@pytest.mark.parametrize("flags", [(), ("-m32",)], ids=["64", "32"])
def test_accepted_connection_is_cut(sandbox, programs, flags):
    process = sandbox.start(f"{SECRET} --listen 0", programs("serve_once", *flags), "vault/key")
    client = socket.create_connection(("127.0.0.1", int(read_line(process))))
    assert int(read_line(process)) == client.getsockname()[1]
    assert read_all(client) == "before"
    assert sandbox.weir.finish(process).status == 0


@opposite_ways
def test_a_later_client_from_outside_hears_nothing(sandbox, servers, workspace):
    process = sandbox.start(SECRET, *python_command(PRELUDE + """
listener = socket.create_server("own", family=AF_UNIX)
key = secret()
print(flush=True)
attempt(listener.accept()[0].send, key)
"""), servers.port)
    read_line(process)
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(workspace / "own"))
    assert read_all(client) == ""
    assert sandbox.weir.finish(process).stdout == "EPIPE\n"


@opposite_ways
def test_a_socket_that_a_server_hands_in_is_cut(sandbox, servers):
    process = sandbox.start(servers.flags, *python_command(PRELUDE + """
server = dial(AF_UNIX, address="stream")
(fd,) = socket.recv_fds(server, 1, 1)[1]
attempt(os.write, fd, secret())
"""), servers.port)
    near, far = socket.socketpair()
    with servers.unix.accept()[0] as connection, far:
        socket.send_fds(connection, [b"x"], [far.fileno()])
    assert sandbox.weir.finish(process).stdout == "EPIPE\n"
    assert read_all(near) == ""


@pytest.mark.ordinary_user
@pytest.mark.parametrize("script, reason", [
    ("socket.send_fds(dial(AF_UNIX, address='stream'), [b'x'], [os.pipe()[0]])",
     "a descriptor that the tree passed to"),
    ("""
(wait, go), (hear, tell) = os.pipe(), os.pipe()
with dial() as hidden:
    if os.fork() == 0:
        os.close(go), ctypes.CDLL(None).prctl(4, 0), os.write(tell, b"x"), os.read(wait, 1)
        os._exit(0)
os.read(hear, 1)""", "not dumpable"),
], ids=["given away", "hidden"])
def test_the_read_is_refused_if_the_network_cannot_be_cut(sandbox, servers, script, reason):
    result = run(sandbox, servers, script + "\nattempt(secret)", report=True)
    assert result.stdout == "EACCES\n"
    assert reason in only(result.report["refusals"])["rule"]


@opposite_ways
def test_inherited_socket_is_cut(sandbox, servers):
    with socket.create_connection(("127.0.0.1", servers.port)) as inherited:
        fd = inherited.fileno()
        sandbox.run(SECRET, "bash", "-c", f"echo before >&{fd}; cat vault/key >&{fd}",
                    pass_fds=[fd], status=128 + 13)
    assert servers.heard() == ["before\n"]


def test_what_cannot_be_cut_stops_the_start(sandbox, vault):
    near, far = socket.socketpair()
    with near, far, socket.socket(socket.AF_NETLINK, socket.SOCK_RAW,
                                  socket.NETLINK_USERSOCK) as other, open(vault / "key") as key:
        for streams, words in [
            ({"stdout": near}, "stdout is a socket"),
            ({"pass_fds": [other.fileno()]}, f"close it with {other.fileno()}<&-"),
            ({"stdin": key, "pass_fds": [near.fileno()]}, "both this secret and a socket"),
        ]:
            assert words in sandbox.run(SECRET, "true", status=125, **streams).complaint()


def test_inherited_secret_closes_the_network_from_the_start(sandbox, servers, vault):
    with open(vault / "key") as key:
        assert run(sandbox, servers, "attempt(dial)", stdin=key).stdout == "EACCES\n"


@opposite_ways
def test_with_everything_else_allowed(sandbox, servers):
    result = sandbox.python("--allow-all --secret vault", PRELUDE + """
early = dial()
attempt(early.send, secret()), attempt(dial)""", servers.port)
    assert (result.stdout.split(), servers.heard()) == (["EPIPE", "EACCES"], [""])


def test_a_misspelt_secret_is_pointed_out(sandbox):
    assert "--secret valut does not exist" in sandbox.run("--secret valut", "true").stderr
    assert "does not exist" not in sandbox.run("--secret vault", "true").stderr


def test_a_misspelt_secret_in_a_policy_file_is_pointed_out(sandbox, workspace):
    (workspace / "p.json").write_text('{"format": 1, "secret": ["vault", "valut"]}')
    (warning,) = [line for line in sandbox.run("--policy p.json", "true").stderr.splitlines()
                  if "does not exist" in line]
    assert 'p.json:1: secret "valut" does not exist' in warning


def test_no_flag_is_offered_once_the_network_has_closed(sandbox, servers):
    result = sandbox.python(SECRET, PRELUDE + """
secret()
attempt(dial)
attempt(dial, AF_UNIX, SOCK_STREAM, "stream")
""", servers.port, report=True)
    assert result.stdout.split() == ["EACCES"] * 2 and servers.heard() == []
    assert [("the network closed" in each["rule"], each.get("remedy"))
            for each in result.report["refusals"]] == [(True, None)] * 2


def test_it_allows_reading_and_no_more(sandbox, scratch):
    (scratch / "token").write_text(KEY)
    result = sandbox.shell("--secret ../token", "cat ../token; echo > ../token", status=2)
    assert result.stdout == (scratch / "token").read_text() == KEY


@opposite_ways
def test_refusing_the_read_instead(sandbox, servers, vault):
    flags = "--secret-after-network refuse"
    result = run(sandbox, servers, """
early = dial()
attempt(secret), attempt(open, "vault/key", "w+"), attempt(early.send, b"still open")""", flags)
    assert result.stdout.split() == ["EACCES", "EACCES", "ok"]
    assert (servers.heard(), (vault / "key").read_text()) == (["still open"], KEY)
    result = run(sandbox, servers, "attempt(secret), attempt(dial), attempt(secret)", flags)
    assert result.stdout.split() == ["ok", "EACCES", "ok"]


def test_asking_instead(weir, servers):
    pinentry = Scripted(weir, "cancel", "ok")
    result = pinentry.run(*servers.flags.split(), "--secret-after-network", "ask", *python_command(
        PRELUDE + "[(attempt(dial), attempt(secret)) for _ in range(3)]"), servers.port)
    assert result.stdout.split() == ["ok", "EACCES", "ok", "ok", "EACCES", "ok"]
    assert answers(result.report) == [("secret", "key", "deny-once"),
                                      ("secret", "key", "allow-once")]
    assert all(word in pinentry.heard("SETDESC")[0] for word in ("the secret", servers.address))


def test_audit_tells_and_cuts_nothing(sandbox, servers, workspace, vault):
    os.link(vault / "key", workspace / "earlier")
    result = run(sandbox, servers, "dial().send(open('earlier', 'rb').read()), dial()", "--audit")
    assert servers.heard() == ["", KEY]
    told = " ".join(result.stderr.split())
    assert "would close the network" in told and "Would be refused" in told


def test_summary_and_saved_forms(weir, sandbox, servers, scratch):
    address = f"/dev/tcp/127.0.0.1/{servers.port}"
    command = "bash", "-c", f"exec 3> {address}; cat vault/key; true 4> {address}"
    told = " ".join(sandbox.run(servers.flags, *command, status=1).stderr.split())
    assert "Secret cat opened vault/key after" in told
    assert f"closed the network and cut {servers.address} Refused bash: connect" in told

    saved, again, text = (scratch / name for name in ("run.json", "again.json", "run.txt"))
    sandbox.run(f"{servers.flags} -o {saved}", *command, status=1)
    assert weir.run("report", saved, "-o", again, "-o", text).stderr == ""
    assert again.read_text() == saved.read_text()
    assert f"Secret: cat opened {weir.workspace}/vault/key" in text.read_text()


def test_policy_file(weir, sandbox, servers, workspace):
    policy = workspace / "weir.json"
    policy.write_text('{"Secret": "vault", "secret_after_network": "REFUSE"}')
    flags = f"--policy weir.json --connect {servers.address}"
    script = PRELUDE + "dial(), attempt(secret)"
    assert sandbox.python(flags, script, servers.port).stdout == "EACCES\n"
    assert 'secret yes weir.json:1: secret "vault"' in " ".join(
        weir.run("policy", "explain", "weir.json", "vault/key").stdout.split())

    assert weir.run("policy", "learn", "--policy", policy, "-o", policy, "true").status == 0
    learned = json.loads("".join(line for line in policy.open() if "//" not in line))
    assert (learned["secret"], learned["secret_after_network"]) == (["vault"], "refuse")

    policy.write_text('{"secret_after_network": "refuze"}')
    assert 'did you mean "refuse"' in weir.run("policy", "check", policy).stderr


@pytest.mark.parametrize("flags, words", [
    ("--secret-after-network refuse", "needs a --secret"),
    ("--secret vault --secret-after-network maybe", "takes close, ask or refuse"),
    ("--secret 'vault/*.pem'", "not a pattern"),
])
def test_mistakes(sandbox, flags, words):
    assert words in sandbox.run(flags, "true", status=125).stderr
