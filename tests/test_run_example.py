"""examples/block-accesses.c, built against the shared library."""
import subprocess

import pytest

from harness import BUILD, ROOT, SANITIZED
from sample_tree import plant

pytestmark = pytest.mark.xdist_group("block-accesses")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    program = tmp_path_factory.mktemp("example") / "block-accesses"
    subprocess.run(["cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
                    *["-fsanitize=address,undefined"] * SANITIZED, f"-I{ROOT}/include",
                    ROOT / "examples/block-accesses.c", "-o", program, f"-L{BUILD}", "-lweir",
                    f"-Wl,-rpath,{BUILD}"], check=True)
    return program


@pytest.mark.parametrize("blocked", [[], ["bin", "obj"]], ids=str)
def test_blocked_folders_are_listed_and_their_files_refused(weir, example, workspace, blocked):
    files = ["bin/tool", "obj/deep/tool.o", "source/tool.c"]
    project = workspace / "project"
    plant(project, dict.fromkeys(files, "text"))
    result = weir.bare(example, "project", *(f"project/{name}" for name in blocked))
    lines = result.stdout.splitlines()
    assert (result.status, result.stderr, len(lines)) == (0, "", len(set(lines)))

    refused = [name for name in files if name.partition("/")[0] in blocked]
    assert [line for line in lines if line.startswith("Denied")] == [
        f"Denied -> [Read] {project}/{name}" for name in refused]
    for name in files:
        assert f"Allowed -> [Enumerate] {(project / name).parent}" in lines
        assert (f"Allowed -> [Read] {project}/{name}" in lines) == (name not in refused)


def test_absent_directory_is_an_error(weir, example):
    result = weir.bare(example, "absent")
    assert result.status == 1 and "absent" in result.stderr
