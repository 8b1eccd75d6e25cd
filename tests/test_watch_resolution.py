"""weir and the kernel resolve random paths in random trees alike."""
import errno
import os
import random

import pytest

NAMES = "abc"
LOOKUPS = 150


def random_path(chance, root, longest):
    words = chance.choices([*NAMES, ".", "..", ""], [4, 4, 4, 1, 2, 1],
                           k=chance.randint(1, longest))
    start = chance.choice(["", "", "./", f"{root}/"]) if words[0] else "./"
    return start + "/".join(words) + chance.choice(["", "", "", "/"])


def grow(chance, root, directory, depth):
    """Fills a directory at random, and yields the links that it makes."""
    shapes = ["directory", "link", chance.choice(["directory", "link", "file", "absent"])]
    for name, shape in zip(NAMES, chance.sample(shapes, len(shapes))):
        path = directory / name
        if shape == "directory":
            path.mkdir()
            if depth:
                yield from grow(chance, root, path, depth - 1)
        elif shape == "link":
            path.symlink_to(random_path(chance, root, 2))
            yield path
        elif shape == "file":
            path.touch()


def kernel_lookup(root, path, flags):
    """The path at which the kernel arrives, or an errno."""
    try:
        descriptor = os.open(os.path.join(root, path), flags)
    except OSError as error:
        return error.errno
    found = os.readlink(f"/proc/self/fd/{descriptor}")
    os.close(descriptor)
    return found


def is_crossed(link, root, path, flags):
    """A lookup crosses a link if it fails once that link is made into a loop."""
    target = os.readlink(link)
    link.unlink()
    link.symlink_to(link.name)
    outcome = kernel_lookup(root, path, flags)
    link.unlink()
    link.symlink_to(target)
    return outcome == errno.ELOOP


def place_of_absent(root, path, flags):
    """Where the kernel would create the path, if it can and that is within the tree."""
    if not os.path.realpath(os.path.join(root, path)).startswith(f"{root}/"):
        return None
    place = kernel_lookup(root, path, flags & ~os.O_PATH | os.O_CREAT)
    if isinstance(place, int):
        return None
    os.unlink(place)
    return place


@pytest.mark.parametrize("seed", range(10))
def test_resolution_agrees_with_the_kernel(weir, caller, workspace, seed):
    chance = random.Random(seed)
    # Deep enough that ".." seldom leaves the workspace.
    root = workspace / "1/2/3/4"
    root.mkdir(parents=True)
    links = list(grow(chance, root, root, 2))
    lookups = [(random_path(chance, root, 5), os.O_PATH | chance.choice([0, os.O_NOFOLLOW]))
               for _ in range(LOOKUPS)]
    script = caller.abi.script([("open", *lookup) for lookup in lookups])
    report = weir.watch(caller.program, "--fork", input=script, cwd=root).report

    for process, lookup in enumerate(lookups, start=2):
        outcome = kernel_lookup(root, *lookup)
        found = report.paths(process=process, kind="probe", exists=True)
        absent = report.paths(process=process, kind="probe", exists=False)
        if isinstance(outcome, str):
            assert (found, absent) == ({outcome}, set()), lookup
        elif outcome == errno.ENOENT:
            assert (len(found), len(absent)) == (0, 1), lookup
            assert place_of_absent(root, *lookup) in {None, *absent}, lookup
        if outcome != errno.ELOOP:
            assert report.paths(process=process, kind="read") == {
                str(link) for link in links if is_crossed(link, root, *lookup)}, lookup
        assert all(path == os.path.normpath(path) for path in found | absent), lookup
