"""`weir cve run --slurm`, on a real one-node Slurm that listens only on loopback."""
import contextlib
import getpass
import os
import select
import shutil
import signal
import socket
import subprocess

import pytest

from conftest import public_directory, remove_tree
from cve import write_program
from harness import PATIENCE, wait_until

pytestmark = pytest.mark.xdist_group("slurm")

PATH = f"{os.environ['PATH']}:/usr/sbin"
CONFIG = """ClusterName=weir
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 State=UNKNOWN
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


def free_ports():
    anywhere = "127.0.0.1", 0
    with socket.create_server(anywhere) as one, socket.create_server(anywhere) as two:
        return one.getsockname()[1], two.getsockname()[1]


@pytest.fixture(scope="module")
def slurm():
    """Runs one of Slurm's commands, and gives its output."""
    for program in "slurmctld", "slurmd", "munged", "sbatch":
        if not shutil.which(program, path=PATH):
            pytest.skip(f"{program} is not installed")
    if socket.gethostbyname(socket.gethostname()) != "127.0.0.1":
        pytest.skip("Slurm would listen on this host's address, which is not 127.0.0.1")

    folder = public_directory()
    environment = {"PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}
    (folder / "spool").mkdir()
    (folder / "slurm.conf").write_text(CONFIG.format(
        host=socket.gethostname().partition(".")[0], ports=free_ports(), folder=folder,
        user=getpass.getuser()))

    def command(*words):
        return subprocess.run(words, env=environment, capture_output=True, text=True).stdout

    def start(*words):
        daemon = stack.enter_context(subprocess.Popen(words, env=environment, cwd=folder))
        stack.callback(daemon.terminate)

    with contextlib.ExitStack() as stack:
        stack.callback(remove_tree, folder)
        command("mungekey", "-c", "-k", folder / "munge.key")
        start("munged", "-F", f"--key-file={folder}/munge.key", f"--socket={folder}/munge.sock",
              f"--pid-file={folder}/munged.pid", f"--seed-file={folder}/munge.seed")
        wait_until((folder / "munge.sock").exists, "munged")
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: command("sinfo", "-ho", "%T") == "idle\n", "the node")
        command.environment = environment
        yield command
        command("scancel", "--name=weir-cve")
        wait_until(lambda: not command("squeue", "-h"), "the queue to empty")


def wait_for_words(process, words):
    said = b""
    while words not in said:
        assert select.select([process.stderr], [], [], PATIENCE)[0], said
        more = os.read(process.stderr.fileno(), 4096)
        assert more, said
        said += more


def test_the_results_equal_a_local_runs_though_a_task_is_lost(lab, slurm):
    lab.several(3)
    lab.outside("assert entry['CVE'][-1] != '3', 'no three'\nwait_while('gate')")
    tools = "t", "--tool", "ideal-analysis"
    lab.run(*tools, "--results", "local", status=1)

    (lab.root / "gate").touch()
    process = lab.start(*tools, "--slurm", "--slurm-tasks", 2, env=slurm.environment)
    wait_until(lambda: len(lab.waiting()) == 2, "both tasks")
    slurm("scancel", "--name=weir-cve")
    wait_for_words(process, b"for what was lost")
    (lab.root / "gate").unlink()
    result = lab.weir.finish(process)
    assert result.status == 1 and "AssertionError: no three" in result.stderr
    assert "5 succeeded, 1 failed" in result.stderr
    assert lab.contents() == lab.contents(lab.root / "local") and lab.leftovers() == []


def test_an_interrupt_cancels_the_array(lab, slurm):
    lab.several(1)
    lab.outside()
    process = lab.start("t", "--slurm", "--slurm-option=--hold", env=slurm.environment)
    wait_for_words(process, b"has 1 task")
    assert "JobHeld" in slurm("squeue", "-h")
    process.send_signal(signal.SIGINT)
    assert lab.weir.finish(process).status == -signal.SIGINT
    assert slurm("squeue", "-h") == ""


def test_sbatchs_refusal_is_passed_on(lab, slurm):
    lab.entry()
    result = lab.run("ideal-analysis", "--slurm", "--slurm-option=--partition=none",
                     env=slurm.environment, status=125)
    assert "invalid partition" in result.complaint()


def test_tasks_that_are_always_lost_end_in_a_failure(lab):
    lab.entry()
    write_program(lab.root / "bin/sbatch", "#!/bin/sh\necho '7;cluster'")
    write_program(lab.root / "bin/squeue", "#!/bin/sh\necho 'Invalid job id' >&2; exit 1")
    result = lab.run("ideal-analysis", "--slurm", env={"PATH": str(lab.root / "bin")}, status=1)
    assert "lost 3 times" in result.stderr and lab.contents() == {}
