"""Fixtures for the end-to-end tests: weir, workspace, scratch, programs and caller."""
import math
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("browser", "cve", "harness", "recording_checker", "recordings",
                               "taint")

from browser import Browser  # noqa: E402
from cve import Lab  # noqa: E402
from harness import SANITIZED, Programs, Weir, require  # noqa: E402
from raw_calls import OBSERVED, X86_64, Caller  # noqa: E402
from recordings import Recorder  # noqa: E402

SESSION_DIRECTORY = pytest.StashKey[Path]()
ORDINARY_USER = "nobody" if os.geteuid() == 0 else None
SANITIZED_CASES = 3


def public_directory(parent=None):
    """Unlike pytest's own temporary directories, other users can reach this one."""
    directory = Path(tempfile.mkdtemp(prefix="weir-test-", dir=parent)).resolve()
    directory.chmod(0o755)
    return directory


def remove_tree(directory):
    # shutil.rmtree gives up on unreadable directories and very deep ones.
    subprocess.run(["chmod", "-fR", "u+rwx", directory], check=False)
    subprocess.run(["rm", "-rf", directory], check=True)


def pytest_configure(config):
    os.umask(0o022)
    # A shell ignores these in a background job, and every command would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    if hasattr(config, "workerinput"):
        config.stash[SESSION_DIRECTORY] = Path(config.workerinput["session_directory"])
    else:
        config.stash[SESSION_DIRECTORY] = directory = public_directory()
        config.add_cleanup(lambda: remove_tree(directory))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["session_directory"] = str(node.config.stash[SESSION_DIRECTORY])


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("each_user") and ORDINARY_USER:
        metafunc.parametrize("user", [None, ORDINARY_USER], ids=["root", ORDINARY_USER])
    if (metafunc.module.__name__.startswith("test_watch_") and "seeing" in metafunc.fixturenames
            and not SANITIZED):
        metafunc.parametrize("seeing", ["observing", "trapping"])


@pytest.fixture
def seeing():
    """How weir watch sees calls. Its own tests are run both ways."""
    return None


def pytest_collection_modifyitems(config, items):
    """The sanitized programs are slow, so they get a few of each test's cases, evenly spread."""
    if not SANITIZED or config.option.keyword:
        return
    cases = {}
    for item in items:
        cases.setdefault((item.path, item.originalname), []).append(item)
    items[:] = [item for each in cases.values()
                for item in each[::-math.ceil(len(each) / SANITIZED_CASES)]]


@pytest.fixture
def user(request):
    """The name of the account that runs commands, or None for the caller's."""
    return ORDINARY_USER if request.node.get_closest_marker("ordinary_user") else None


@pytest.fixture(scope="session")
def programs(pytestconfig):
    return Programs(pytestconfig.stash[SESSION_DIRECTORY])


@pytest.fixture
def scratch(pytestconfig):
    """For reports, HOME and TMPDIR: what should not be seen in the workspace."""
    directory = public_directory(pytestconfig.stash[SESSION_DIRECTORY])
    yield directory
    remove_tree(directory)


@pytest.fixture
def workspace(scratch):
    """The empty directory in which commands run. Its path is canonical."""
    directory = scratch / "work"
    directory.mkdir()
    return directory


@pytest.fixture
def weir(programs, workspace, scratch, user, seeing):
    runner = Weir(programs.weir, workspace, scratch, user,
                  ["--no-observer"] if seeing == "trapping" else [])
    yield runner
    runner.close()


@pytest.fixture
def lab(weir):
    """An empty benchmark for `weir cve`."""
    return Lab(weir)


@pytest.fixture(scope="module")
def browser(pytestconfig):
    """Chromium. Its tests are in the group "browser", so that few copies are started."""
    require("chromium")
    if SANITIZED:
        pytest.skip("the browser has seen this page in the first pass")
    chromium = Browser(public_directory(pytestconfig.stash[SESSION_DIRECTORY]))
    yield chromium
    chromium.close()


@pytest.fixture
def record(weir, programs):
    """Runs `weir record`, and checks what it wrote."""
    return Recorder(weir, programs)


@pytest.fixture
def abi():
    return X86_64


@pytest.fixture
def caller(weir, programs, abi, seeing):
    """Makes raw system calls. A test chooses another ABI with a parameter named abi."""
    is_observed = (abi, seeing) == (X86_64, "observing")
    return Caller(weir, programs, OBSERVED if is_observed else abi)
