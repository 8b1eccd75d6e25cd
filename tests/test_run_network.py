"""--connect and --listen, against servers on the loopback interface and Unix sockets."""
import contextlib
import errno
import json
import os
import select
import socket
import struct
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM

import pytest

from confinement import (ATTEMPTS, EACCES, NUMBER, OK, all_give, each_mode, each_policy, each_way,
                         each_way_and_landlock)
from confinement import sandbox_fixture  # noqa: F401
from harness import PATIENCE, python_command, require
from raw_calls import FIRST, I386, SECOND, X86_64, results
from sample_tree import plant

SOCKETCALL = {"socket": 1, "bind": 2, "connect": 3, "listen": 4, "sendto": 11, "sendmsg": 16,
              "sendmmsg": 20}
HOSTS = {"ipv4": "127.0.0.1", "ipv6": "::1"}


@pytest.fixture
def serve():
    """Binds a socket that any user can reach. A stream socket listens, unless it only holds."""
    with contextlib.ExitStack() as stack:
        def start(address, kind=SOCK_STREAM, holding=False):
            family = AF_UNIX if isinstance(address, str) else (
                AF_INET6 if ":" in address[0] else AF_INET)
            try:
                server = stack.enter_context(socket.socket(family, kind))
                server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, holding)
                server.bind(address)
            except OSError as error:
                if family != AF_INET6:
                    raise
                pytest.skip(f"no IPv6 loopback: {error}")
            if family == AF_UNIX and address[0] != "\0":
                os.chmod(address, 0o777)
            if kind == SOCK_STREAM and not holding:
                server.listen()
            server.settimeout(PATIENCE)
            return server

        yield start


def address_of(server):
    name = server.getsockname()
    return os.fsdecode(name) if server.family == AF_UNIX else name[:2]


def port_of(server):
    return server.getsockname()[1]


def rule_for(server):
    address = address_of(server)
    if server.family == AF_UNIX:
        return address.replace("\0", "@")
    return ("[%s]:%d" if server.family == AF_INET6 else "%s:%d") % address


def was_reached(server):
    return bool(select.select([server], [], [], 0)[0])


def ways_to_reach(server, address=None):
    address = repr(address or address_of(server))
    if server.type == SOCK_STREAM:
        return [f"connect({address})",
                f"(client := socket_for({address})).settimeout({PATIENCE}),"
                f" client.connect({address})"]
    return [f"connect({address}, socket.SOCK_DGRAM).send(b'x')",
            f"datagram({address}).sendto(b'x', {address})",
            f"datagram({address}).sendmsg([b'x'], [], 0, {address})"]


def check_reach(sandbox, flags, reachable, unreachable):
    sandbox.expect(flags, {
        way: outcome for servers, outcome in [(reachable, OK), (unreachable, EACCES)]
        for server in servers for way in ways_to_reach(server)})
    assert all(map(was_reached, reachable)) and not any(map(was_reached, unreachable))


@each_way_and_landlock
@pytest.mark.parametrize("place", ["ipv4", "ipv6", "path", "abstract"])
def test_only_the_named_server_is_reached(sandbox, serve, workspace, place):
    def servers(name):
        prefix = "\0" * (place == "abstract") + f"{workspace}/{name}"
        return [serve((HOSTS[place], 0) if place in HOSTS else f"{prefix}{kind:d}", kind)
                for kind in (SOCK_STREAM, SOCK_DGRAM)]

    named, others = servers("named"), servers("other")
    check_reach(sandbox, "--write .", [], named)
    check_reach(sandbox, " ".join(f"--connect {rule_for(each)}" for each in named), named, others)


@pytest.fixture
def neighbours(serve):
    """Servers on one port of 127.0.0.1, .2, .3 and .4, and one on another port."""
    def start(kind=SOCK_STREAM):
        first = serve(("127.0.0.1", 0), kind)
        return [first, *(serve((f"127.0.0.{last}", port_of(first)), kind) for last in (2, 3, 4)),
                serve(("127.0.0.1", 0), kind)]

    return start


@each_way
@pytest.mark.parametrize("rule, reached", [
    ("127.0.0.2:{port}", [1]), ("127.0.0.2/31:{port}", [1, 2]), ("*:{port}", [0, 1, 2, 3]),
    ("127.0.0.1:*", [0, 4]), ("127.0.0.1:{low}-{high}", [0, 4]), ("localhost:{port}", [0]),
    ("[::ffff:127.0.0.3]:{port}", [2]), ("*:*", [0, 1, 2, 3, 4])])
def test_forms_of_an_address(sandbox, neighbours, rule, reached):
    servers = neighbours()
    ports = [port_of(each) for each in servers]
    flags = "--connect " + rule.format(port=ports[0], low=min(ports), high=max(ports))
    reachable = [servers[index] for index in reached]
    check_reach(sandbox, flags, reachable, [each for each in servers if each not in reachable])


@each_way_and_landlock
def test_allowed_port_opens_no_other_host(sandbox, serve, neighbours):
    serve(("::1", 0))
    _, named, other, *_ = neighbours()
    port = port_of(named)

    def ways(host):
        return [f"connect(('::ffff:{host}', {port}))",
                f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('{host}', {port}))",
                f"socket.socket().sendmsg([b'x'], [], socket.MSG_FASTOPEN, ('{host}', {port}))"]

    working = sandbox.working_bare(ways("127.0.0.2"))
    sandbox.expect(f"--connect {rule_for(named)}", {
        **all_give(OK, *working), **all_give(EACCES, *ways("127.0.0.3")),
        f"connect(('0.0.0.0', {port}))": EACCES})
    assert working and not was_reached(other)


@each_way_and_landlock
def test_rewriting_the_address_meanwhile_reaches_no_other_host(sandbox, programs, neighbours):
    _, named, other, *_ = neighbours(SOCK_DGRAM)
    command = programs("race"), "rewrite", "send", port_of(named)
    worked, _ = results(sandbox.run(f"--connect {rule_for(named)}", *command))
    assert worked and was_reached(named) and not was_reached(other)
    sandbox.run(f"--connect {rule_for(named)} --connect {rule_for(other)}", *command)
    assert was_reached(other)


def raw_address(server, family=AF_INET):
    host, port = address_of(server)
    return struct.pack("H", family) + struct.pack(">H4s8x", port, socket.inet_aton(host)), 16


def direct(*call):
    return call


def multiplexed(name, *arguments):
    return "socketcall", SOCKETCALL[name], list(arguments)


@each_way_and_landlock
@pytest.mark.parametrize("abi, route", [(X86_64, direct), (I386, direct), (I386, multiplexed)],
                         ids=["x86_64", "i386", "socketcall"])
def test_raw_calls(sandbox, caller, serve, route):
    named, other = (serve(("127.0.0.1", 0), SOCK_DGRAM) for _ in range(2))
    held = serve(("127.0.0.1", 0), holding=True)

    def message(server):
        return [*raw_address(server), ["h", 1, "i", 1], 2, 0, 0, 0, 0]

    def sends(server):
        return [route("sendto", FIRST, "hi", 2, 0, *raw_address(server)),
                route("sendto", FIRST, "hi", 2, 0, *raw_address(server, socket.AF_UNSPEC)),
                route("sendmsg", FIRST, message(server), 0),
                route("sendmmsg", FIRST, message(server) * 2, 2, 0),
                route("connect", FIRST, *raw_address(server))]

    returned = sandbox.calls(f"--connect {rule_for(named)}", caller, [
        route("socket", AF_INET, SOCK_DGRAM, 0), route("socket", AF_INET, SOCK_STREAM, 0),
        *sends(named), route("sendmmsg", FIRST, message(named) + message(other), 2, 0),
        *sends(other), route("bind", SECOND, *raw_address(held)), route("listen", SECOND, 1),
        route("socket", socket.AF_NETLINK, SOCK_DGRAM, 15)])
    assert returned[2:-1] == [2, 2, 2, 2, 0, 1] + [-errno.EACCES] * 7
    assert returned[-1] < 0
    assert [named.recv(9) for _ in range(6)] == [b"hi"] * 6
    assert not was_reached(named) and not was_reached(other)


@each_way_and_landlock
@pytest.mark.parametrize("place", HOSTS)
def test_listening(sandbox, serve, place):
    host = HOSTS[place]
    named, other = (address_of(serve((host, 0), holding=True)) for _ in range(2))
    chosen = f"listen(('{host}', 0))"
    sandbox.expect("", {f"bind(('{host}', 0))": OK, **all_give(
        EACCES, f"bind({named})", chosen, f"socket_for({named}).listen()")})
    sandbox.expect(f"--listen {named[1]}", {
        f"(server := listen({named}))": OK, f"bind({named}, socket.SOCK_DGRAM)": OK,
        **all_give(EACCES, f"connect({named})", f"bind({other})", chosen,
                   f"bind({other}, socket.SOCK_DGRAM)")})
    sandbox.expect(f"--listen 0 --connect localhost:{named[1]}",
                   {chosen: OK, f"bind({named})": EACCES})


@each_way
def test_listening_on_one_address_and_talking_to_it(sandbox, serve):
    held = serve(("127.0.0.1", 0), holding=True)
    address, port = address_of(held), port_of(held)
    sandbox.expect(f"--listen {rule_for(held)} --connect {rule_for(held)}", {
        **all_give(EACCES, f"bind(('127.0.0.2', {port}))", f"bind(('0.0.0.0', {port}))"),
        **all_give(OK, f"(server := listen({address}))", f"connect({address}).send(b'x')",
                   "server.accept()[0].recv(9) == b'x'")})


@each_way_and_landlock
@each_policy
def test_unix_sockets_of_the_tree_need_no_rule(sandbox, serve, workspace, flags):
    outside = serve(f"{workspace}/outside")
    expected = {}
    for name in "'own'", repr(f"\0{workspace}"), "os.environ['TMPDIR'] + '/own'":
        expected |= all_give(OK, f"(server := listen({name})).getsockname() in"
                             f" [{name}, os.fsencode({name})]",
                             f"in_child(lambda: connect({name}).send(b'x'))"
                             " and server.accept()[0].recv(9) == b'x'")
    sandbox.expect(flags, {
        **expected, "listen('../unlisted')": EACCES,
        "os.unlink('own'), os.symlink('outside', 'own'), connect('own')": EACCES,
        "os.rename('outside', 'own'), connect('own')": EACCES})
    assert not was_reached(outside)


@each_way_and_landlock
def test_folder_of_sockets(sandbox, serve, scratch):
    plant(scratch, {"sockets/deep/": "", "sockets/link": "->../other",
                    "work/link": "->../sockets/deep/named"})
    named, other = serve(f"{scratch}/sockets/deep/named"), serve(f"{scratch}/other")
    sandbox.expect("--connect ../sockets", {
        **all_give(OK, "connect('../sockets/deep/named')", "connect('link')"),
        **all_give(EACCES, "connect('../sockets/link')", "connect('../sockets/../other')",
                   "connect(f'/proc/self/fd/{os.open(\"../other\", os.O_PATH)}')"),
        "connect('../sockets/absent')": "ENOENT"})
    assert was_reached(named) and not was_reached(other)


@each_way_and_landlock
def test_allow_all_opens_the_network_and_a_deny_narrows_it(sandbox, serve, workspace):
    servers = [serve(("127.0.0.1", 0)), serve(("127.0.0.1", 0), SOCK_DGRAM),
               serve(f"{workspace}/public"), serve(f"\0{workspace}")]
    check_reach(sandbox, "--allow-all --deny secret", servers, [serve(f"{workspace}/secret")])
    sandbox.expect("--allow-all", all_give(OK, "listen(('127.0.0.1', 0))", "connect('secret')"))


@each_way
def test_sends_carry_descriptors_and_much_data(sandbox):
    assert sandbox.python("", """
import os, signal, socket, threading
near, far = socket.socketpair()
reader, writer = os.pipe()
socket.send_fds(near, [b"a", b"b"], [writer])
text, (passed,), _, _ = socket.recv_fds(far, 9, 1)
os.write(passed, text)
print(os.read(reader, 9).decode())

data, received = os.urandom(3 << 20), []
thread = threading.Thread(target=lambda: received.append(far.recv(len(data), socket.MSG_WAITALL)))
thread.start()
print(near.sendmsg([data[:5], data[5:]]) == len(data), thread.join() or received == [data])

far.close()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
for flags in socket.MSG_NOSIGNAL, 0:
    try:
        near.sendmsg([b"x"], [], flags)
    except BrokenPipeError:
        print(signal.SIGPIPE in signal.sigpending())
""").stdout.split() == ["ab", "True", "True", "False", "True"]


@each_mode
def test_one_send_carries_at_most_64_mebibytes(sandbox):
    sent, received = results(sandbox.python("", """
import os, socket
near, far = socket.socketpair()
if os.fork():
    print(near.sendmsg([bytes(65 << 20)]), flush=True)
    near.close()
    os.wait()
else:
    near.close()
    print(sum(map(len, iter(lambda: far.recv(1 << 20), b""))))
"""))
    assert sent == received == 64 << 20


@each_way
def test_errors_of_an_allowed_connection_are_the_kernels(sandbox, serve):
    closed = serve(("127.0.0.1", 0), holding=True)
    expected = {f"connect({address_of(closed)})": "ECONNREFUSED",
                f"datagram({address_of(closed)}).sendmsg([bytes(70000)], [], 0,"
                f" {address_of(closed)})": "EMSGSIZE",
                "socket.socket(socket.AF_UNIX).sendmsg([b'x'])": "ENOTCONN",
                f"call({NUMBER['listen']}, 99, 1)": "EBADF",
                f"call({NUMBER['listen']}, 0, 1)": "ENOTSOCK"}
    sandbox.expect_bare(expected)
    sandbox.expect(f"--connect {rule_for(closed)}", expected)


def test_refused_connections_are_reported_with_a_remedy_that_works(sandbox, serve, workspace):
    servers = [serve(("127.0.0.1", 0)), serve(f"{workspace}/socket"), serve(f"\0{workspace}")]
    held = serve(("127.0.0.1", 0), holding=True)
    uses = [*(ways_to_reach(each)[0] for each in servers), f"listen({address_of(held)})"]
    report = sandbox.expect("", all_give(EACCES, *uses), report=True).report
    wanted = [*(("connect", rule_for(each)) for each in servers), ("bind", rule_for(held))]
    assert [(each["kind"], each["address"]) for each in report.connections(allowed=False)] == wanted
    refusals = [each for each in report["refusals"] if each["action"] in ("connect", "bind")]
    assert [(each["action"], each["target"]) for each in refusals] == wanted
    allowed = sandbox.expect(" ".join(each["remedy"] for each in refusals), all_give(OK, *uses),
                             report=True).report
    assert len(allowed.connections(allowed=True)) == len(allowed["connections"]) == 5


def test_container_without_pidfd_getfd_is_told_why_connections_fail(sandbox, programs, serve):
    server = serve(("127.0.0.1", 0))
    result = sandbox.python(f"--connect {rule_for(server)}", ATTEMPTS, ways_to_reach(server)[0],
                            prefix=[programs("deny"), NUMBER["pidfd_getfd"], errno.EPERM],
                            report=True)
    assert result.stdout.startswith("E") and not was_reached(server)
    assert "pidfd_getfd" in json.dumps([result.report["incomplete"], result.report["refusals"]])


# Runs a command with a private network and private files, beside a web port and a name server.
PRIVATE_NETWORK = """
import fcntl, select, socket, struct, subprocess, sys
for name in "hosts", "resolv.conf", "nsswitch.conf":
    subprocess.run(["mount", "--bind", name, f"/etc/{name}"], check=True)
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
web = [socket.create_server((host, 8080)) for host in ("127.0.0.7", "127.0.0.8")]
names = socket.socket(type=socket.SOCK_DGRAM)
names.bind(("127.0.0.9", 53))
status = subprocess.run(sys.argv[1:]).returncode
print("asked" if select.select([names], [], [], 0)[0] else "unasked", file=sys.stderr)
sys.exit(status)
"""


@pytest.fixture
def private_network(sandbox, workspace):
    require("mount")
    plant(workspace, {"hosts": "127.0.0.7 named.test\n127.0.0.8 other.test\n",
                      "resolv.conf": "nameserver 127.0.0.9\n", "nsswitch.conf": "hosts: files\n"})
    prefix = [*sandbox.namespaces("--mount", "--net"), *python_command(PRIVATE_NETWORK)]
    if sandbox.weir.bare(*prefix, "true").status != 0:
        pytest.skip("a private network cannot be set up")
    return prefix


@each_mode
@pytest.mark.parametrize("host, others", [("named.test", EACCES), ("*", OK)])
def test_name_opens_its_own_address_and_no_name_server(sandbox, private_network, host, others):
    result = sandbox.expect(f"--connect {host}:8080", {
        "connect(('named.test', 8080))": OK, "connect(('127.0.0.8', 8080))": others,
        "datagram(server := ('127.0.0.9', 53)).sendto(b'query', server)": others,
    }, prefix=private_network)
    assert result.stderr.split()[-1] == ("asked" if others == OK else "unasked")


@each_mode
def test_name_is_served_as_it_was_resolved_at_the_start(sandbox, private_network):
    sandbox.expect("--connect named.test:8080 --write hosts", {
        "write('hosts', '127.0.0.8 named.test')": OK,
        "connect(('named.test', 8080)).getpeername()[0] == '127.0.0.7'": OK,
        "connect(('127.0.0.8', 8080))": EACCES}, prefix=private_network)


def test_name_that_does_not_resolve_is_an_error(sandbox, private_network, workspace):
    flags = "--connect named.test:8080"
    assert sandbox.run(flags, "echo", "ran", prefix=private_network).stdout == "ran\n"
    (workspace / "hosts").write_text("")
    result = sandbox.run(flags, "echo", "ran", prefix=private_network, status=125)
    assert result.stdout == "" and "named.test" in result.stderr
