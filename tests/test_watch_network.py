"""Connections: connect, bind, listen and addressed sends, on loopback and Unix sockets."""
import errno
import socket
import struct
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM

import pytest

from harness import PATIENCE
from raw_calls import BAD_POINTER, BUFFER, FIRST, I386, X86_64, Edge, results
from sample_tree import plant

SOCKETCALL = {"socket": 1, "bind": 2, "connect": 3, "listen": 4, "sendto": 11, "sendmsg": 16,
              "sendmmsg": 20}


class Server:
    """A bound socket, with its address as the kernel takes it and as weir spells it."""

    def __init__(self, place, kind, workspace, name="socket"):
        self.domain = {"ipv4": AF_INET, "ipv6": AF_INET6}.get(place, AF_UNIX)
        self.family = "unix" if self.domain == AF_UNIX else place
        self.raw = struct.pack("H", self.domain)
        try:
            self.socket = socket.socket(self.domain, kind)
            if self.domain == AF_UNIX:
                self._bind_name(f"{workspace}/{name}", place == "abstract")
            else:
                self._bind_port()
        except OSError as error:
            if place != "ipv6":
                raise
            pytest.skip(f"no IPv6 loopback: {error}")
        self.socket.settimeout(PATIENCE)
        if kind == SOCK_STREAM:
            self.socket.listen()

    def _bind_name(self, path, abstract):
        self.socket.bind("\0" * abstract + path)
        self.raw += b"\0" * abstract + path.encode()
        self.address = "@" * abstract + path

    def _bind_port(self):
        host = "127.0.0.1" if self.domain == AF_INET else "::1"
        self.socket.bind((host, 0))
        port = self.socket.getsockname()[1]
        packed = socket.inet_pton(self.domain, host)
        self.raw += struct.pack(">H", port) + (
            packed + bytes(8) if self.domain == AF_INET else bytes(4) + packed + bytes(4))
        self.address = f"{host}:{port}" if self.domain == AF_INET else f"[{host}]:{port}"

    @property
    def argument(self):
        return Edge(self.raw), len(self.raw)

    @property
    def message(self):
        """A struct msghdr that carries "hi"."""
        return [*self.argument, ["hi", 2], 1, 0, 0, 0]


@pytest.fixture
def serve(workspace):
    servers = []

    def start(place, kind, **keywords):
        servers.append(Server(place, kind, workspace, **keywords))
        return servers[-1]

    yield start
    for server in servers:
        server.socket.close()


def direct(*call):
    return call


def multiplexed(name, *arguments):
    return "socketcall", SOCKETCALL[name], list(arguments)


def seen(watched):
    return [(each["kind"], each["family"], each["address"], each["count"])
            for each in watched.report.connections(process=1, allowed=True)]


each_place = pytest.mark.parametrize("place", ["ipv4", "ipv6", "path", "abstract"])
each_route = pytest.mark.parametrize("abi, route", [
    (X86_64, direct), (I386, direct), (I386, multiplexed)], ids=["x86_64", "i386", "socketcall"])


@each_place
@each_route
def test_connect(caller, serve, place, route):
    server = serve(place, SOCK_STREAM)
    watched = caller.watch(route("socket", server.domain, SOCK_STREAM, 0),
                           route("connect", FIRST, *server.argument),
                           route("sendto", FIRST, "hi", 2, 0, 0, 0))
    assert results(watched)[1:] == [0, 2]
    assert seen(watched) == [("connect", server.family, server.address, 1)]


@each_place
@each_route
def test_addressed_sends(caller, serve, place, route):
    one, two = (serve(place, SOCK_DGRAM, name=name) for name in ("one", "two"))
    watched = caller.watch(route("socket", one.domain, SOCK_DGRAM, 0),
                           route("sendto", FIRST, "hi", 2, 0, *one.argument),
                           route("sendmsg", FIRST, one.message, 0),
                           route("sendmmsg", FIRST, [*one.message, 0, *two.message, 0], 2, 0))
    assert results(watched)[1:] == [2, 2, 2]
    assert two.socket.recv(9) == b"hi"
    assert seen(watched) == [("send", one.family, one.address, 3),
                             ("send", two.family, two.address, 1)]


@each_route
def test_bind_and_listen_on_a_path(caller, workspace, route):
    plant(workspace)
    address = struct.pack("H", AF_UNIX) + b"dirlink/../dirlink/socket"
    watched = caller.watch(route("socket", AF_UNIX, SOCK_STREAM, 0),
                           route("bind", FIRST, address, 110), route("listen", FIRST, 1))
    assert seen(watched) == [(kind, "unix", f"{workspace}/dir/socket", 1)
                             for kind in ("bind", "listen")]
    assert watched.report.kinds("dir/socket") == {"write"}


@pytest.mark.each_user
@pytest.mark.parametrize("family, host", [("ipv4", "127.0.0.1"), ("ipv6", "[::1]")])
def test_listen_shows_the_port_that_the_kernel_chose(weir, serve, family, host):
    watched = weir.python(f"""
import socket
server = socket.socket({serve(family, SOCK_DGRAM).domain:d})
server.bind(({host.strip("[]")!r}, 0))
server.listen()
print(server.getsockname()[1])
""")
    assert seen(watched) == [("bind", family, f"{host}:0", 1),
                             ("listen", family, f"{host}:{int(watched.stdout)}", 1)]


def test_socket_is_named_by_its_canonical_path(caller, serve, workspace):
    server = serve("path", SOCK_STREAM)
    plant(workspace, {"link": "->socket"})
    watched = caller.watch(("socket", AF_UNIX, SOCK_STREAM, 0),
                           ("connect", FIRST, struct.pack("H", AF_UNIX) + b"./link", 110))
    assert seen(watched) == [("connect", "unix", server.address, 1)]


def test_failed_connect_is_reported(caller, workspace):
    name = "n" * 108
    watched = caller.watch(("socket", AF_UNIX, SOCK_STREAM, 0),
                           ("connect", FIRST, Edge(struct.pack("H", AF_UNIX) + name.encode()), 110))
    assert results(watched)[1] == -errno.ENOENT
    assert seen(watched) == [("connect", "unix", f"{workspace}/{name}", 1)]


def test_fast_open_is_reported(caller, serve):
    server = serve("ipv4", SOCK_STREAM)
    watched = caller.watch(("socket", AF_INET, SOCK_STREAM, 0),
                           ("sendto", FIRST, "hi", 2, socket.MSG_FASTOPEN, *server.argument))
    assert [each["address"] for each in watched.report.connections()] == [server.address]


def test_peer_sees_the_caller_and_not_the_supervisor(caller, serve):
    server = serve("path", SOCK_STREAM)
    watched = caller.watch(("socket", AF_UNIX, SOCK_STREAM, 0),
                           ("connect", FIRST, *server.argument))
    with server.socket.accept()[0] as peer:
        assert peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED) == (
            watched.report.process()["pid"])


@pytest.mark.parametrize("abi", [X86_64, I386], ids=str)
def test_unlikely_addresses_get_the_kernels_answers(caller, serve):
    address = serve("ipv4", SOCK_DGRAM).raw
    calls = [("socket", AF_INET, SOCK_DGRAM, 0), ("connect", FIRST, BAD_POINTER, 16),
             ("connect", FIRST, address, 0), ("connect", FIRST, address, 3),
             ("connect", FIRST, address, -1), ("connect", FIRST, address, 4000),
             ("connect", FIRST, Edge(address[:6]), 16), ("connect", FIRST, BUFFER, 16),
             ("bind", FIRST, 0, 16), ("sendto", FIRST, "hi", 2, 0, BAD_POINTER, 16),
             ("sendmsg", FIRST, BAD_POINTER, 0), ("sendmsg", FIRST, [BAD_POINTER, 16], 0),
             ("sendmmsg", FIRST, BAD_POINTER, -1, 0), ("sendmmsg", FIRST, BUFFER, 0, 0)]
    watched = caller.watch(*calls)
    assert results(watched) == results(caller.bare(*calls))
    assert seen(watched) == []


def test_listen_after_chdir_names_the_bound_path(caller, workspace):
    watched = caller.watch(("socket", AF_UNIX, SOCK_STREAM, 0),
                           ("bind", FIRST, struct.pack("H", AF_UNIX) + b"socket", 110),
                           ("chdir", "/"), ("listen", FIRST, 1))
    assert {address for _, _, address, _ in seen(watched)} == {f"{workspace}/socket"}
