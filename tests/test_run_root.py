"""Root is confined like anyone, and the broker has no more privilege than its caller."""
import os
import socket
import struct

import pytest

from confinement import (EACCES, NOT_PERMITTED, OK, all_give, each_mode, each_policy)
from confinement import sandbox_fixture  # noqa: F401
from sample_tree import plant

pytestmark = [pytest.mark.skipif(os.geteuid() != 0, reason="these are about root"), each_mode]

USER, GROUP, OTHER_GROUP = 54321, 54322, 54323
BECOME_USER = f"os.setgroups([{OTHER_GROUP}]), os.setgid({GROUP}), os.setuid({USER})"


def make_file(path, owner, group, mode):
    path.write_text("text")
    os.chown(path, owner, group)
    path.chmod(mode)


def test_only_changing_the_user_and_group_is_left(sandbox):
    lines = sandbox.shell("--allow-all", "grep -E '^(Cap|NoNewPrivs)' /proc/self/status").stdout
    fields = {name: int(value, 16) for name, value in map(str.split, lines.splitlines())}
    setuid_and_setgid = 0xc0
    assert fields["CapEff:"] == fields["CapPrm:"] == setuid_and_setgid
    assert (fields["CapInh:"] | fields["CapAmb:"]) & ~setuid_and_setgid == 0
    assert fields["NoNewPrivs:"] == 1


@each_policy
def test_root_does_not_override_permissions(sandbox, workspace, flags):
    plant(workspace, {"closed/file": ""})
    os.chown(workspace / "closed", USER, GROUP)
    (workspace / "closed").chmod(0o700)
    make_file(workspace / "theirs", USER, GROUP, 0o600)
    make_file(workspace / "mine", 0, 0, 0o600)
    privileged = ["read('theirs')", "write('theirs')", "os.stat('closed/file')",
                  "write('closed/new')", "os.chmod('theirs', 0o600)", "os.utime('theirs', (1, 1))",
                  "os.setxattr('mine', 'trusted.weir', b'')", f"os.chown('mine', {USER}, -1)",
                  "os.mknod('null', 0o20600, os.makedev(1, 3))"]
    sandbox.expect(flags, {"read('mine'), os.chmod('mine', 0o600)": OK,
                           **all_give(NOT_PERMITTED, *privileged)})
    assert sandbox.working_bare(privileged)[:6] == privileged[:6]


@each_policy
def test_broker_acts_as_the_new_user(sandbox, workspace, flags):
    workspace.chmod(0o1777)
    make_file(workspace / "roots", 0, 0, 0o660)
    make_file(workspace / "users", USER, 0, 0o600)
    make_file(workspace / "groups", 0, OTHER_GROUP, 0o060)
    uses = ["read('roots')", "write('roots')", "os.chmod('roots', 0o660)", "os.utime('roots')",
            "os.rename('roots', 'moved'), os.rename('moved', 'roots')"]
    as_user = [*uses, "read('users')", "read('groups')", "write('made'), os.mkdir('folder')"]
    outcomes = [NOT_PERMITTED] * len(uses) + [OK] * 3
    sandbox.expect(flags, {
        **{f"in_child(lambda: ({BECOME_USER}, {use}))": outcome
           for use, outcome in zip(as_user, outcomes)},
        **all_give(OK, *uses), "read('users')": EACCES})
    for name in "made", "folder":
        status = (workspace / name).stat()
        assert (status.st_uid, status.st_gid) == (USER, GROUP)


@each_policy
def test_broker_follows_each_change_of_the_effective_user(sandbox, workspace, flags):
    make_file(workspace / "roots", 0, 0, 0o600)
    sandbox.expect(flags, {
        "read('roots')": OK,
        f"os.seteuid({USER}), read('roots')": EACCES,
        "os.access('roots', os.R_OK)": OK,
        "os.access('roots', os.R_OK, effective_ids=True)": "false",
        "os.seteuid(0), read('roots')": OK,
        f"libc.setfsuid({USER}), read('roots')": EACCES,
        "libc.setfsuid(0), read('roots')": OK})


def test_unix_peer_sees_the_new_user(sandbox, workspace):
    with socket.socket(socket.AF_UNIX) as public, socket.socket(socket.AF_UNIX) as private:
        for server, name, mode in (public, "public", 0o777), (private, "private", 0o700):
            server.bind(str(workspace / name))
            server.listen()
            (workspace / name).chmod(mode)
        sandbox.expect("--connect ./public --connect ./private", {
            "connect('private').close()": OK, BECOME_USER: OK, "connect('public')": OK,
            "connect('private')": EACCES})
        with public.accept()[0] as peer:
            credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    assert struct.unpack("iII", credentials)[1:] == (USER, GROUP)


def test_process_that_gives_up_root_keeps_its_own_proc_entries(sandbox):
    sandbox.expect("--write . --deny secret", dict.fromkeys([
        "os.setgid(65534), os.setuid(65534)", "os.listdir('/proc/self/fd')",
        "read('/proc/self/maps')", "os.readlink('/proc/self/exe')", "os.stat('/dev/fd/1')"], OK))
