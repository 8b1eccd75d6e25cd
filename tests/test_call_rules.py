"""Rules on calls under `weir run`: what lines they see, what they decide, and what they trap."""
import errno
import hashlib
import json
import os
import re
import socket
import struct

import pytest

from confinement import each_mode, each_way, sandbox_fixture  # noqa: F401
from harness import ROOT, only
from raw_calls import BAD_POINTER, BUFFER, CWD, I386, INT80, X86_64, results

each_abi = pytest.mark.parametrize("abi", [X86_64, I386, INT80], ids=str)
DEFINITIONS = ROOT / "data/syscalldef.json"
# Every call is trapped, rendered and allowed.
TRAP_ALL = r".*never in a line.*"


def group(action, *patterns, **more):
    return {"action": action, "patterns": patterns, **more}


def deny(*patterns, **more):
    return group("deny", *patterns, **more)


@pytest.fixture
def rules(scratch):
    """Writes a policy file, and gives the flags that use it."""
    def write(*groups, flags="--write .", **settings):
        path = scratch / "rules.json"
        path.write_text(json.dumps({"calls": {"groups": groups, **settings}}))
        return f"--policy {path} {flags}"
    return write


def refusals(result):
    return [each for each in result.report["refusals"] if each["action"] == "call"]


def lines(result):
    return [each["target"] for each in refusals(result)]


def make_calls(sandbox, flags, caller, *calls):
    return sandbox.run(flags, caller.program, input=caller.abi.script(calls), report=True)


def ipv4(port):
    return struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", port, 127, 0, 0, 1)


@each_way
def test_a_denial_has_the_rules_errno_and_is_reported(sandbox, rules, caller, workspace):
    flags = rules(deny(r'mkdir\("a", \d+\)'), deny(r'mkdir\("b".*', errno="EROFS"))
    result = make_calls(sandbox, flags, caller, *[("mkdir", name, 0o700) for name in "abc"])
    assert results(result) == [-errno.EPERM, -errno.EROFS, 0]
    assert os.listdir(workspace) == ["c"]
    assert lines(result) == ['mkdir("a", 448)', 'mkdir("b", 448)']
    assert all("rules.json:1" in each["rule"] for each in refusals(result))


def test_the_first_pattern_that_covers_the_whole_line_decides(sandbox, rules, caller):
    flags = rules(deny("kept", r"mkdir\("), group("allow", r'mkdir\("kept".*'), deny(r"mkdir\(.*"))
    calls = [("mkdir", "kept", 0o700), ("mkdir", "other", 0o700)]
    assert sandbox.calls(flags, caller, calls) == [0, -errno.EPERM]


@each_mode
def test_a_call_must_pass_the_scopes_too(sandbox, rules, caller):
    flags = rules(group("allow", r'mkdir\("secret".*'), deny(r"mkdir\(.*"),
                  flags="--write . --deny secret")
    assert sandbox.calls(flags, caller, [("mkdir", "secret", 0o700)]) == [-errno.EACCES]


@each_mode
@each_abi
def test_calls_that_scopes_never_trap_are_ruled(sandbox, rules, caller):
    flags = rules(deny(r"umask\(63\)", r'write\(2, "no", 2\)', r"fcntl\(1, 1, 0\)",
                       r"syscall(32)?\(600, .*"))
    result = make_calls(sandbox, flags, caller, ("umask", 0o77), ("umask", 0o27),
                        ("write", 2, "not", 2), ("write", 2, "not", 3), ("fcntl", 1, 1, 0),
                        (600,), (601,))
    refused = -errno.EPERM
    assert results(result) == [refused, 0o22, refused, 3, refused, refused, -errno.ENOSYS]
    assert result.stderr.startswith("not")


@each_mode
def test_a_call_without_a_name_is_its_number_and_six_registers(sandbox, rules, caller):
    flags = rules(deny(r"syscall\(185, .*"))
    result = make_calls(sandbox, flags, caller, (185, 1, 255, 0, -1, 0, 0))
    assert lines(result) == ["syscall(185, 0x1, 0xff, 0x0, 0xffffffffffffffff, 0x0, 0x0)"]


@each_mode
def test_the_default_applies_to_all_but_leaving(sandbox, rules, caller):
    flags = rules(group("allow", r"(?!getppid|exit|rt_sigreturn).*"), default="deny", errno="EIO")
    result = sandbox.python(flags, """if True:
        import os, signal
        signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
        signal.raise_signal(signal.SIGUSR1)
        print(os.getppid(), flush=True)
        os._exit(7)""", status=7, report=True)
    assert result.stdout.split() == ["handled", str(-errno.EIO)]
    assert lines(result) == ["getppid()"]
    assert only(refusals(result))["rule"] == "the default for calls"


@each_mode
def test_denying_everything_refuses_the_exec_and_does_not_hang(sandbox, rules):
    result = sandbox.run(rules(default="deny"), "/bin/true", status=126)
    assert "Operation not permitted" in result.stderr


@each_mode
def test_the_launchers_own_calls_are_exempt(sandbox, rules):
    flags = rules(deny(r"(sendto|recvfrom|prctl|rt_sigprocmask|rt_sigaction)\(.*"))
    assert lines(sandbox.run(flags, "/bin/true", report=True)) == []
    assert "command not found" in sandbox.run(flags, "no-such-command", status=127).stderr


def test_an_audit_only_reports(sandbox, rules, caller, workspace):
    flags = rules(deny(r'mkdir\("a".*'), group("ask", r'mkdir\("b".*'), flags="--audit --write .")
    result = make_calls(sandbox, flags, caller, ("mkdir", "a", 0o700), ("mkdir", "b", 0o700))
    assert results(result) == [0, 0]
    assert sorted(os.listdir(workspace)) == ["a", "b"]
    assert lines(result) == ['mkdir("a", 448)', 'mkdir("b", 448)']


def test_a_question_with_nobody_to_ask_denies(sandbox, rules, caller):
    flags = rules(group("ask", r"umask\(.*", errno="EACCES"))
    result = make_calls(sandbox, flags, caller, ("umask", 0))
    assert (results(result), lines(result)) == ([-errno.EACCES], ["umask(0)"])


@each_mode
def test_exec_arguments_are_spelled_out(sandbox, rules):
    flags = rules(deny(r'execve\("[^"]*/echo", \[.*"--force".*'))
    result = sandbox.shell(flags, "/bin/echo 'a\"b' --force || /bin/echo mild", report=True)
    assert result.stdout == "mild\n"
    assert only(lines(result)).startswith(
        r'execve("/bin/echo", ["/bin/echo", "a\"b", "--force"], 0x')


@each_mode
@each_abi
def test_addresses_are_spelled_out(sandbox, rules, caller):
    with socket.create_server(("127.0.0.1", 0)) as closed, \
            socket.create_server(("127.0.0.1", 0)) as opened:
        refused, allowed = closed.getsockname()[1], opened.getsockname()[1]
        flags = rules(deny(rf'connect\(\d+, "127\.0\.0\.1:{refused}", 16\)'), flags="--allow-all")
        calls = [("socket", socket.AF_INET, socket.SOCK_STREAM, 0),
                 ("connect", 3, ipv4(refused), 16)]
        if caller.abi.bits == 32:
            calls.append(("socketcall", 3, [3, ipv4(refused), 16]))
        outcomes = sandbox.calls(flags, caller, [*calls, ("connect", 3, ipv4(allowed), 16)])
    assert outcomes == [3, *[-errno.EPERM] * (len(calls) - 1), 0]


@pytest.mark.parametrize("abi", [I386], ids=str)
def test_32_bit_variants_have_the_64_bit_name(sandbox, rules, caller):
    result = make_calls(sandbox, rules(deny(r'(stat|truncate)\("x", .*')), caller,
                        ("stat64", "x", 0), ("truncate64", "x", 1, 1))
    assert lines(result) == ['stat("x", NULL)', 'truncate("x", 4294967297)']


@each_mode
@pytest.mark.parametrize("abi", [INT80], ids=str)
def test_32_bit_calls_that_definitions_cannot_name_are_admitted(sandbox, rules, caller):
    def run(*patterns):
        flags = rules(deny(*patterns), definitions=str(DEFINITIONS))
        result = make_calls(sandbox, flags, caller, ("umask", 0, 1, 2, 3, 4))
        admitted = any("32-bit" in each for each in result.report["incomplete"])
        # The program does not set the sixth register.
        return [line.rpartition(",")[0] for line in lines(result)], admitted

    assert run(r"umask\(.*") == ([], True)
    assert run(r"syscall32\(.*") == (["syscall32(60, 0x0, 0x1, 0x2, 0x3, 0x4"], False)


def test_definitions_are_used_as_written(sandbox, rules, caller, scratch):
    text = ('\ufeff[ // mine\r\n'
            '{"number": 83.0, "Name": "folder ", "params": ["char *", "UNKNOWN"]},]')
    (scratch / "calls.json").write_bytes(text.encode())
    flags = rules(deny(r"folder\(.*", r"syscall\(84, .*", r"umask\(.*"), string_length=4,
                  definitions=str(scratch / "calls.json"),
                  definitions_sha256=hashlib.sha256(text.encode()).hexdigest())
    result = make_calls(sandbox, flags, caller, ("mkdir", "abcdef", 0o700),
                        ("rmdir", 0, 0, 0, 0, 0, 0), ("umask", 0))
    assert lines(result) == ['folder("abcd"..., [0x1c0])', "syscall(84" + ", 0x0" * 6 + ")"]


@pytest.mark.parametrize("text, complaint", [
    ("{}", "line 1, column 1: expected a JSON list"),
    ("[\n 7]", "line 2, column 2: expected an object"),
    ('[{"number": 1, "name": "a", "params": "char*"}]', '"params" must be a list'),
    ('[{"number": 1, "name": "a", "params": ["long"]}]', 'unknown type "long"'),
    ('[{"number": -1, "name": "a", "params": []}]', '"number" must be a whole number'),
    ("[" + '{"number": 1, "name": "a", "params": []},\n' * 2 + "]",
     "line 2, column 1: call 1 is defined twice"),
])
def test_bad_definitions_are_named_with_their_place(sandbox, rules, scratch, text, complaint):
    (scratch / "calls.json").write_text(text)
    flags = rules(definitions=str(scratch / "calls.json"))
    said = sandbox.run(flags, "true", status=125).complaint()
    assert "calls.json" in said and complaint in said


def test_definitions_with_another_hash_are_refused(sandbox, rules):
    flags = rules(definitions=str(DEFINITIONS), definitions_sha256="0" * 64)
    said = sandbox.run(flags, "true", status=125).complaint()
    assert hashlib.sha256(DEFINITIONS.read_bytes()).hexdigest() in said


def test_the_definition_file_is_protected(sandbox, rules, workspace):
    (workspace / "calls.json").write_text("[]")
    sandbox.shell(rules(definitions=str(workspace / "calls.json")), "echo >calls.json", status=2)
    assert (workspace / "calls.json").read_text() == "[]"


@pytest.mark.ordinary_user
def test_memory_that_weir_cannot_see_denies(sandbox, rules, caller):
    set_dumpable = 4
    result = make_calls(sandbox, rules(deny(r'memfd_create\("x".*')), caller,
                        ("prctl", set_dumpable, 0), ("memfd_create", "x", 0))
    assert results(result) == [0, -errno.EACCES]
    assert "cannot see" in only(refusals(result))["rule"]


@each_mode
def test_only_calls_that_a_pattern_could_refuse_are_trapped(sandbox, rules):
    """A trapped call gives up the processor, which the kernel counts."""
    script = """if True:
        import os, resource
        for call in os.getppid, os.getuid:
            before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
            for _ in range(1000):
                call()
            print(resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before > 100)"""
    flags = rules(group("allow", r"getuid\(.*"), deny(r"getppid\(never.*"))
    assert sandbox.python(flags, script).stdout.split() == ["True", "False"]


@pytest.mark.parametrize("start, ends", [
    (r'mkdir\("[^"]*/', ['a".*', 'b".*']),
    (r'mkdir\("x/', ['?a".*', '{2}b".*']),
    (r'mkdir\("x/', [r'a".*|mkdir\("xa".*', 'b".*']),
    (r'mkdir\("xa".*|mkdir\("x/', ['a".*', 'b".*']),
    (r'mkdir\("(x/', ['a)?".*', 'b)".*']),
    (r'mkdir\("x[/', ['a]+".*', 'b]".*']),
    (r'mkdir\("(x)/', [r'(a)?\1".*', r'(b)\2".*']),
])
def test_patterns_that_begin_alike_keep_their_meaning(sandbox, rules, caller, start, ends):
    names = ["", "xa", "xb", "x/a", "x/b", "x//b", "x/x", "x/bb", "x/c", "y/a"]
    patterns = [start + end for end in ends]
    result = make_calls(sandbox, rules(deny(*patterns)), caller,
                        *[("mkdir", name, 0) for name in names])
    assert lines(result) == [line for line in (f'mkdir("{name}", 0)' for name in names)
                             if any(re.fullmatch(pattern, line) for pattern in patterns)] != []


def test_passing_the_match_limit_denies_and_says_so(sandbox, rules, caller):
    flags = rules(group("allow", r'mkdir\("(a+)+", 0\)'), deny(r'mkdir\("z.*'))
    result = make_calls(sandbox, flags, caller, ("mkdir", "a" * 60 + "b", 0))
    assert results(result) == [-errno.EPERM]
    assert "passed the match limit" in only(refusals(result))["rule"]


@each_mode
def test_calls_that_the_broker_makes_for_the_rules_give_the_bare_results(sandbox, rules, caller):
    calls = [("mkdir", "d", 0o755), ("mkdir", "d", 0o755), ("creat", "d/f", 0o644),
             ("symlink", "f", "d/l"), ("readlink", "d/l", BUFFER, 10), ("stat", "d/l", BUFFER),
             ("openat", CWD, "d/l", os.O_RDWR), ("openat", CWD, "d/f", os.O_PATH),
             ("openat", CWD, "absent", 0), ("openat", CWD, BAD_POINTER, 0), ("access", "", 0),
             ("chmod", "d/f", 0o600), ("link", "d/f", "d/g"), ("rename", "d/g", "d/f"),
             ("rmdir", "d"), *[("unlink", f"d/{name}") for name in "fgl"], ("rmdir", "d")]
    assert sandbox.calls(rules(deny(TRAP_ALL)), caller, calls) == results(caller.bare(*calls))


@each_mode
def test_the_file_that_is_opened_is_the_one_that_was_judged(sandbox, rules, workspace, programs):
    (workspace / "a").write_text("a")
    (workspace / "b").write_text("b")
    flags = rules(deny(r'openat\(-100, "b", .*'), flags="--allow-all")
    assert sandbox.run(flags, programs("changing_name")).stdout == "opened a, refused b\n"


@each_mode
def test_trapped_reads_writes_and_locks_get_no_spurious_eintr(sandbox, rules, programs):
    assert sandbox.run(rules(deny(TRAP_ALL)), programs("signalled_transfers")).stdout.split() == [
        "undisturbed", "interrupted", "restarted"]


@each_mode
def test_a_pipeline_runs_with_every_call_trapped(sandbox, rules):
    result = sandbox.shell(rules(deny(TRAP_ALL)), "seq 500 | sort -rn | head -1; sleep 0.01 & wait")
    assert result.stdout == "500\n"
