"""shuffle.py SEED STEPS: random file operations by several processes and threads, taking turns.

Prints each outcome. A seed always gives the same calls, in the same order.
"""
import os
import random
import sys
import threading

PROCESSES, THREADS = 3, 2
NAMES = "abc"
seed, steps = map(int, sys.argv[1:])
root = os.getcwd()
# One process has a single thread, since that is observed in another way.
workers = [(0, 0), *((process, thread) for process in range(1, PROCESSES)
                     for thread in range(THREADS))]
turns = [os.pipe() for _ in workers]
order = random.Random(seed).choices(range(len(workers)), k=steps)
held = [None, None, None]


def path(chance, longest=3, odd=(".", "..", "")):
    words = chance.choices([*NAMES, *odd], [4] * len(NAMES) + [1] * len(odd),
                           k=chance.randint(1, longest))
    start = chance.choice(["", "", "./", f"{root}/"]) if words[0] else "./"
    return start + "/".join(words) + chance.choice(["", "", "", "", "/" if odd else ""])


def hold(chance):
    """Closes a descriptor, whose number the next one takes."""
    place = chance.randrange(1, len(held))
    if held[place] is not None:
        os.close(held[place])
        held[place] = None
    held[place] = os.open(path(chance, 2), chance.choice([os.O_RDONLY, os.O_PATH]))


def enter(chance):
    os.chdir(path(chance, 2))
    if not os.path.realpath("/proc/self/cwd").startswith(root):
        os.chdir(root)


def act(chance):
    def name():
        """For changes, which must stay in the tree: links lead nowhere else."""
        return os.path.join(root, path(chance, 2, ()))

    def target():
        return path(chance, 2, (".",))

    at = chance.choice(held)
    flags = chance.choice([0, 0, os.O_NOFOLLOW, os.O_DIRECTORY, os.O_PATH | os.O_NOFOLLOW])
    return chance.choice([
        *3 * [
            lambda: os.stat(path(chance), dir_fd=at).st_mode,
            lambda: os.lstat(path(chance), dir_fd=at).st_mode,
            lambda: os.access(path(chance), os.R_OK, dir_fd=at),
            lambda: os.readlink(path(chance), dir_fd=at),
            lambda: os.close(os.open(path(chance), flags, dir_fd=at)),
            lambda: sorted(os.listdir(path(chance) if at is None else at)),
            lambda: os.mkdir(name()),
        ],
        lambda: hold(chance),
        lambda: hold(chance),
        lambda: enter(chance),
        lambda: os.chdir(root),
        lambda: os.close(os.open(name(), os.O_CREAT | os.O_WRONLY)),
        lambda: os.symlink(target(), name()),
        lambda: os.link(name(), name(), follow_symlinks=False),
        lambda: os.rename(name(), name()),
        lambda: (os.symlink(target(), f"{root}/swap"), os.rename(f"{root}/swap", name())),
        lambda: os.unlink(f"{root}/swap"),
        *2 * [lambda: os.unlink(name()), lambda: os.rmdir(name())],
    ])()


def work(worker):
    chance = random.Random(f"{seed} {worker}")
    for step in (step for step in range(steps) if order[step] == worker):
        os.read(turns[worker][0], 1)
        try:
            outcome = act(chance)
        except OSError as error:
            outcome = -error.errno
        os.write(1, f"{outcome}\n".encode())
        if step + 1 < steps:
            os.write(turns[order[step + 1]][1], b".")


for process in range(PROCESSES):
    if os.fork() == 0:
        first, *others = [index for index, (owner, _) in enumerate(workers) if owner == process]
        threads = [threading.Thread(target=work, args=[index]) for index in others]
        for thread in threads:
            thread.start()
        work(first)
        for thread in threads:
            thread.join()
        os._exit(0)
os.write(turns[order[0]][1], b".")
for _ in range(PROCESSES):
    os.wait()
