"""What a user gets from a clone, from `meson install` and from the package.

Each is built by an ordinary user from a copy of the checkout, and the copy is then deleted.
"""
import json
import os
import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from conftest import ORDINARY_USER, public_directory, remove_tree
from harness import ROOT, Weir, only, require

pytestmark = [pytest.mark.xdist_group("install"), pytest.mark.ordinary_user,
              pytest.mark.timeout(900)]

LIBDIR = "lib/x86_64-linux-gnu"
CONTENTS = {
    "bin/weir",
    "bin/gravelbox",
    "bin/gravelbox_sign",
    "bin/taintgrind",
    "include/weir/taintgrind.h",
    "include/weir/weir.h",
    "include/weir/taint.h",
    *(f"{LIBDIR}/{name}" for name in (
        "weir-supervisor", "libweir.so", "libweir.so.0", "libweir.a", "pkgconfig/weir.pc",
        "weir-engine/weir-amd64-linux", "weir-engine/taintgrind-amd64-linux",
        "weir-engine/vgpreload_core-amd64-linux.so")),
    "share/doc/weir/engine.COPYING",
    "share/doc/weir/README.md",
    "share/doc/weir/docs/guides.md",
    "share/bash-completion/completions/weir",
    "share/bash-completion/completions/gravelbox",
    *(f"share/weir/{name}" for name in (
        "gravelbox_config.json", "gravelbox_config.sig", "syscalldef.json")),
    *(f"share/man/man1/{name}.1" for name in ("gravelbox", "gravelbox_sign")),
    "share/weir/policy.schema.json",
    "share/weir/report.schema.json",
    *(f"share/man/man1/{name}.1" for name in (
        "weir", "weir-watch", "weir-run", "weir-taint", "weir-policy", "weir-report")),
    "share/man/man1/weir-decode.1",
    "share/man/man1/weir-replay.1",
    "share/man/man3/libweir.3",
}
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def output_of(runner, *command, **keywords):
    """Builds take longer than the harness's patience, so only pytest's time-out applies."""
    process = runner.start(*command, **keywords)
    stdout, stderr = process.communicate()
    assert process.returncode == 0, os.fsdecode(stdout + stderr)
    return os.fsdecode(stdout)


@pytest.fixture(scope="module")
def builder():
    """Runs commands in a directory that holds "origin", a repository of the checkout's files."""
    require("git", "meson", "scdoc")
    directory = public_directory()
    runner = Weir(None, directory, directory, ORDINARY_USER)
    shutil.copytree(ROOT, directory / "origin",
                    ignore=lambda parent, names: [name for name in names if parent == str(ROOT)
                                                  and name.startswith(("build", ".git"))])
    shutil.copy(ROOT / ".gitignore", directory / "origin")
    output_of(runner, "sh", "-ec", "git init -q; git add .; "
              "git -c user.name=test -c user.email= commit -qm snapshot", cwd=directory / "origin")
    yield runner
    runner.close()
    remove_tree(directory)


def clone(builder, name):
    output_of(builder, "git", "clone", "-q", f"file://{builder.workspace}/origin", name)
    return builder.workspace / name


@pytest.fixture(scope="module")
def package(builder):
    """The same build is also installed under another prefix, since a build takes a minute."""
    require("dpkg-deb", "dpkg-shlibdeps")
    source = clone(builder, "to package")
    made = output_of(builder, source / "dev", "package").rstrip("\n")
    kept = shutil.move(made, builder.workspace)
    output_of(builder, "meson", "configure", "build-package",
              f"--prefix={builder.workspace}/prefix", cwd=source)
    output_of(builder, "meson", "install", "-C", "build-package", cwd=source)
    remove_tree(source)
    return kept


@pytest.fixture(scope="module")
def installed(builder, package):
    return builder.workspace / "prefix"


@pytest.fixture(scope="module")
def unpacked(builder, package):
    output_of(builder, "dpkg-deb", "-x", package, "unpacked")
    return builder.workspace / "unpacked/usr"


@pytest.fixture(params=["installed", "unpacked"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_everything_is_there(prefix):
    found = {str(path.relative_to(prefix)).removesuffix(".gz")
             for path in prefix.rglob("*") if path.is_file()}
    assert CONTENTS - found == set()


def check_watches(weir, *launcher):
    output_of(weir, *launcher, "watch", "-o", "run.json", "touch", "made")
    report = json.loads((weir.workspace / "run.json").read_text())
    assert any(access["path"] == str(weir.workspace / "made") for access in report["accesses"])


def test_weir_works_even_through_a_link(weir, prefix):
    (weir.scratch / "link").symlink_to(prefix / "bin/weir")
    check_watches(weir, weir.scratch / "link")


def test_taint_finds_the_engine(weir, prefix):
    (weir.workspace / "in").write_text("abc")
    output_of(weir, prefix / "bin/weir", "taint", "--file=in", "-o", "run.json", "cp", "in", "out")
    flows = json.loads((weir.workspace / "run.json").read_text())["flows"]
    assert [(flow["start"], flow["end"]) for flow in flows if flow["sink"] == "write"] == [(0, 3)]
    folder = output_of(weir, prefix / "bin/weir", "taint", "--engine-dir")
    assert folder == f"{prefix}/{LIBDIR}/weir-engine\n"


def test_cve_init_needs_no_checkout(weir, prefix):
    for command in "init", "run --tool gcc CVE-2099-0002", "report -o page.html *":
        output_of(weir, prefix / "bin/weir", "cve", *command.split())
    assert '"verdict":"recognised"' in (weir.workspace / "page.html").read_text()


def test_gravelbox_runs_with_the_installed_example(weir, prefix):
    result = weir.bare(prefix / "bin/gravelbox", "-c", prefix / "share/weir/gravelbox_config.json",
                       "--key-fd", 0, "echo", "hello", input="key\n")
    assert (result.status, result.stdout, result.stderr) == (0, "hello\n", "")


def test_package_is_roots_and_depends_on_what_it_links(builder, package):
    depends = output_of(builder, "dpkg-deb", "--field", package, "Depends")
    assert {entry.split()[0] for entry in depends.split(",")} == {
        "libc6", "libglib2.0-0", "libjson-c5", "libassuan0", "libdw1", "libipt2", "valgrind"}
    listing = output_of(builder, "dpkg-deb", "--contents", package)
    assert {line.split()[1] for line in listing.splitlines()} == {"root/root"}
    assert "./usr/share/doc/weir/copyright" in listing
    assert f"valgrind/taintgrind-amd64-linux -> ../../{LIBDIR}/weir-engine/weir-amd64" in listing


@pytest.fixture(params=["shared", "static", "packaged"])
def example(request, weir):
    """Builds an example with nothing but the flags from pkg-config."""
    prefix = request.getfixturevalue("unpacked" if request.param == "packaged" else "installed")
    query = ["pkg-config", "--cflags", "--libs", f"--define-variable=prefix={prefix}", "weir"]
    static = request.param == "static"
    flags = shlex.split(output_of(weir, *query, *["--static"] * static,
                                  env={"PKG_CONFIG_LIBDIR": f"{prefix}/{LIBDIR}/pkgconfig"}))
    flags.append("-static" if static else f"-Wl,-rpath,{prefix}/{LIBDIR}")

    def build(name):
        source = shutil.copy(ROOT / f"examples/{name}.c", weir.scratch)
        output_of(weir, "cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", source,
                  *flags, "-o", weir.scratch / name)
        return weir.scratch / name
    return build


def test_access_example(weir, example):
    program = example("report-accesses")
    heading, *paths = output_of(weir, program, "sh", "-c", "touch a; cat a; exit 3").splitlines()
    assert heading.startswith("sh ended with code 3")
    assert paths.count(str(weir.workspace / "a")) == 1

    result = weir.bare(program, "no-such-command")
    assert result.status == 1 and "no-such-command" in result.stderr


def test_process_example(weir, example):
    output = output_of(weir, example("report-processes"), "sh", "-c", "touch a; cat a; :")
    shell = Path(shutil.which("sh")).resolve().name
    assert re.findall(r"/(\w+) \[ran [\d.]+ms\]\n", output) == ["touch", "cat", shell]


@pytest.fixture
def helped(weir):
    """Maps each command, and "" for weir itself, to the flags that its --help lists."""
    def flags(*command):
        text = weir.run(*command, "--help").stdout
        lines = re.findall(r"^ +((?:-\w, )?--[\w-]+)", text, re.M)
        assert lines and "weir" in text.partition("\nExample")[2]
        return {flag for line in lines for flag in line.split(", ")}

    def commands(*command):
        sections = re.findall(r"Commands:\n(.*?)\n\n", weir.run(*command, "--help").stdout, re.S)
        yield command
        for line in "".join(sections).splitlines():
            yield from commands(*command, line.split()[0])

    return {" ".join(command): flags(*command) for command in commands()}


def manual(prefix, name):
    return only(prefix.glob(f"share/man/man?/{name}.?")).read_text().replace("\\-", "-")


def test_manuals_have_exactly_the_flags_of_help(installed, helped):
    for command in (name for name in helped if " " not in name):
        flags = set().union(*(helped[name] for name in helped if name.split(" ")[0] == command))
        page = manual(installed, f"weir-{command}".rstrip("-"))
        options = only(re.findall(r"\.SH OPTIONS\n(.*?)\.SH", page, re.DOTALL))
        assert set(re.findall(r"\\fB(--?\w[\w-]*)\\fR", options)) == flags, command


def test_manual_names_every_function(installed):
    header = (installed / "include/weir/weir.h").read_text()
    documented = re.findall(r"\\fB(weir_\w+)", manual(installed, "libweir"))
    assert set(documented) == set(re.findall(r"\b(weir_\w+)\(", header))


@pytest.fixture
def complete(weir, installed):
    if not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")

    def offers(*words, program="weir"):
        script = f"""source {BASH_COMPLETION}
            source {installed}/share/bash-completion/completions/{program}
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
            COMP_POINT=${{#COMP_LINE}}
            _{program}; echo "${{COMPREPLY[@]}}" """
        return set(output_of(weir, "bash", "-c", script, "bash", program, *words).split())
    return offers


def test_completion_has_exactly_the_flags_of_help(complete, helped):
    for command, flags in helped.items():
        *parents, name = command.split(" ")
        assert not name or name in complete(*parents, "")
        assert complete(*command.split(), "--") == {flag for flag in flags if flag[1] == "-"}


def test_completion_for_taintgrind(complete):
    assert complete("--taint-st", program="taintgrind") == {"--taint-start=", "--taint-stdin="}
    assert "touch" in complete("-q", "touc", program="taintgrind")


def test_completion_goes_on_to_the_watched_command(complete, workspace):
    (workspace / "run.json").touch()
    assert complete("watch", "-o", "ru") == complete("report", "ru") == {"run.json"}
    assert "touch" in complete("watch", "-o", "run.json", "touc")
    assert "touch" in complete("watch", "--spare", "a", ":", "b", "--", "touc")
    assert "touch" in complete("run", "--write", ".", "--connect", "a", ":", "80", "touc")
    assert "touch" in complete("taint", "--file", "a", ":", "1", "--env", "A", "touc")
    assert "touch" in complete("policy", "learn", "-o", "p.json", "touc")
    assert complete("run", "--policy", "ru") == complete("policy", "check", "ru") == {"run.json"}
    assert "--no-children" not in complete("watch", "touch", "--no-c")


def test_gravelbox_has_a_manual_and_completion_for_its_flags(weir, installed, complete):
    usage = weir.bare(installed / "bin/gravelbox", "--help").stderr
    flags = set(re.findall(r"(?:^  |, )(--?\w[\w-]*)", usage, re.MULTILINE))
    page = manual(installed, "gravelbox")
    options = only(re.findall(r"\.SH OPTIONS\n(.*?)\.SH", page, re.DOTALL))
    assert set(re.findall(r"\\fB(--?\w[\w-]*)\\fR", options)) == flags
    assert complete("--", program="gravelbox") == {flag for flag in flags if flag[1] == "-"}
    assert "touch" in complete("-n", "-c", "a.json", "touc", program="gravelbox")


@pytest.fixture(scope="module")
def cloned(builder):
    """A clone, made under a strict umask, whose first use is two `./dev run` at once."""
    directory = clone(builder, "a clone")
    output_of(builder, "git", "remote", "remove", "origin", cwd=directory)
    with ThreadPoolExecutor() as pool:
        versions = pool.map(lambda _: output_of(builder, directory / "dev", "run", "--version",
                                                umask=0o077), range(2))
    assert all(re.fullmatch(r"weir [\d.]+\n", version) for version in versions)
    return directory


def test_clone_works_from_anywhere_through_a_link(weir, cloned):
    (weir.scratch / "link").symlink_to(cloned / "dev")
    check_watches(weir, weir.scratch / "link", "run")


def test_dev_run_is_transparent(weir, cloned):
    script = 'pwd; umask; echo "$CC $PYTHON $OLDPWD"; ls /proc/$$/fd; cat; exit 7'
    settings = dict(input="typed\n", umask=0o027, env={"CC": "a", "PYTHON": "b", "OLDPWD": "/"})
    bare = weir.bare("sh", "-c", script, **settings)
    watched = weir.bare(cloned / "dev", "run", "watch", "-o", "r.json", "sh", "-c", script,
                        **settings)
    assert watched == bare and bare.status == 7


def test_build_is_usable_by_others_whatever_the_umask(cloned):
    for name in ".", "weir", "weir-supervisor", "engine", "engine/weir-amd64-linux":
        assert (cloned / "build" / name).stat().st_mode & 0o005 == 0o005


def test_dev_builds_the_example_targets_and_the_manuals(weir, builder, cloned):
    targets = Path(output_of(builder, cloned / "dev", "targets").rstrip("\n"))
    assert output_of(weir, targets / "show-file", cloned / "LICENSE") == (
        cloned / "LICENSE").read_text()
    manuals = Path(output_of(builder, cloned / "dev", "docs").rstrip("\n"))
    assert "GravelBox" in (manuals / "gravelbox.1").read_text()


def test_broken_build_is_told_on_stderr(weir, cloned):
    source = cloned / "src/cli/main.c"
    original = source.read_text()
    try:
        source.write_text(original + "#error broken on purpose\n")
        result = weir.bare(cloned / "dev", "run", "--version")
    finally:
        source.write_text(original)
    assert (result.status, result.stdout) == (125, "")
    assert "broken on purpose" in result.stderr
