"""Evaluates each argument, and prints a line for it: "ok", "false", or the name of its errno."""
import ctypes
import errno
import fcntl  # noqa: F401 (for the expressions)
import os
import socket
import sys

PTRACE_CONT = 7
FIRST_ERRNO_STATUS = 128
libc = ctypes.CDLL(None, use_errno=True)


def checked(result):
    if result == -1:
        raise OSError(ctypes.get_errno(), "")
    return result


def call(number, *arguments):
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return checked(libc.syscall(number, *words))


def read(path):
    with open(path, errors="replace") as file:
        return file.read(4096)


def reopen(path, flags=os.O_RDONLY):
    os.close(os.open(path, flags | os.O_NOCTTY))


def write(path, text="written"):
    with open(path, "w") as file:
        file.write(text)


def start(action):
    """Forks a child that exits with the errno of action(), and returns its pid."""
    if child := os.fork():
        return child
    try:
        os._exit(action() is False)
    except OSError as error:
        os._exit(FIRST_ERRNO_STATUS + error.errno)
    finally:
        os._exit(2)


def finish(child):
    """Lets a traced child go on whenever it stops."""
    while os.WIFSTOPPED(status := os.waitpid(child, 0)[1]):
        libc.ptrace(PTRACE_CONT, child, 0, 0)
    code = os.waitstatus_to_exitcode(status)
    if code > FIRST_ERRNO_STATUS:
        raise OSError(code - FIRST_ERRNO_STATUS, "")
    return code == 0


def in_child(action):
    return finish(start(action))


def run(program, *arguments):
    return in_child(lambda: os.execve(program, ["program", *arguments], os.environ))


def socket_for(address, kind=socket.SOCK_STREAM):
    if isinstance(address, str):
        return socket.socket(socket.AF_UNIX, kind)
    return socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET, kind)


def connect(address, kind=socket.SOCK_STREAM):
    client = socket_for(address, kind)
    client.connect(address)
    return client


def datagram(address):
    return socket_for(address, socket.SOCK_DGRAM)


def bind(address, kind=socket.SOCK_STREAM):
    server = socket_for(address, kind)
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind(address)
    return server


def listen(address):
    server = bind(address)
    server.listen()
    return server


for expression in sys.argv[1:]:
    try:
        print("false" if eval(expression) is False else "ok", flush=True)
    except OSError as failure:
        print(errno.errorcode.get(failure.errno, failure), flush=True)
