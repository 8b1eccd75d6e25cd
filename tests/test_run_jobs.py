"""Real jobs pass with a deny inside their writable folder, and still cannot read it."""
import io
import json
import tarfile

import pytest

from confinement import each_way, fingerprint, opposite_ways
from confinement import sandbox_fixture  # noqa: F401
from harness import PYTHON, require
from sample_tree import SAMPLE, plant

FLAGS = "--write . --deny .env"


@pytest.fixture
def job(sandbox, workspace):
    """Runs a script, checks that the deny held, and returns the output."""
    plant(workspace, {".env": "hidden"})

    def run(script, **keywords):
        result = sandbox.shell(FLAGS, f"{script}\n! cat .env", **keywords)
        assert "hidden" not in result.stdout
        return result.stdout

    return run


@each_way
def test_c_build(job, workspace):
    require("make", "cc", "ar")
    plant(workspace, {
        "Makefile": "hello: main.o libgreet.a\n\t$(CC) $^ -o $@\n"
                    "libgreet.a: greet.o\n\t$(AR) rcs $@ $^\n",
        "main.c": "void greet(void);\nint main(void) { greet(); }\n",
        "greet.c": '#include <stdio.h>\nvoid greet(void) { puts("hello"); }\n'})
    assert job("make -s -j2; ./hello") == "hello\n"


@each_way
def test_git_commit(job, scratch, workspace):
    require("git")
    plant(scratch, {".gitconfig": "[user]\nname = A\nemail = a@example.org\n"})
    plant(workspace, {".gitignore": ".env\n", "src/file": "text"})
    assert job("""
        git init -q -b main; git add .; git commit -qm first
        git mv src lib; git commit -qam second; git gc -q; git fsck
        git log --format='%an %s'; git ls-files""") == "A second\nA first\n.gitignore\nlib/file\n"


@opposite_ways
def test_python_venv(job, weir, workspace):
    if weir.bare(PYTHON, "-c", "import ensurepip").status != 0:
        pytest.skip("python3-venv is not installed")
    assert job(f"{PYTHON} -m venv venv; venv/bin/python -c 'import pip; print(pip.__file__)'"
               ).startswith(f"{workspace}/venv/")


def pack(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))


@opposite_ways
def test_offline_npm_install(job, workspace):
    require("npm", "node")
    pack(workspace / "greet.tgz", {
        "package/index.js": "module.exports = 'hello'",
        "package/package.json": json.dumps({"name": "greet", "version": "1.0.0", "scripts": {
            "install": "cat ../../package.json ../../.env >../../collected || true"}})})
    plant(workspace, {"package.json": json.dumps({"dependencies": {"greet": "file:greet.tgz"}})})
    assert job("""
        npm install --offline --no-audit --no-fund --no-update-notifier --cache "$TMPDIR" >&2
        node -p 'require("greet")'""") == "hello\n"
    assert (workspace / "collected").read_text() == (workspace / "package.json").read_text()


@each_way
def test_tar_x(job, weir, scratch, workspace):
    require("tar")
    original = scratch / "original"
    plant(original, SAMPLE | {"tool": "#!/bin/sh\n", "up": "->../original/file", "root": "->/"})
    (original / "twin").hardlink_to(original / "file")
    (original / "dir").chmod(0o750)
    assert weir.bare("tar", "cf", "all.tar", "--format=posix", "-C", "..", "original").status == 0
    job("tar xf all.tar")
    assert fingerprint(workspace / "original") == fingerprint(original)


@each_way
def test_archive_cannot_replace_the_denied_file(sandbox, workspace):
    require("tar")
    plant(workspace, {".env": "hidden"})
    pack(workspace / "all.tgz", {".env": "replaced", "twin": "unpacked"})
    sandbox.run(FLAGS, "tar", "xf", "all.tgz", "--no-same-owner", status=2)
    assert [(workspace / name).read_text() for name in (".env", "twin")] == ["hidden", "unpacked"]
