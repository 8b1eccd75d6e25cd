"""Small file trees: making them, and recording what a run left of them."""
import os
import shutil
import stat

# A name that ends in "/" is a directory, and text that starts with "->" is a link's target.
SAMPLE = {
    "file": "text", "other": "more text", "empty/": "", "dir/inner": "inner", "dir/sub/deep": "",
    "link": "->file", "chain": "->link", "dirlink": "->dir", "sublink": "->dir/sub",
    "dangling": "->missing", "loop": "->loop",
}


def plant(directory, entries=SAMPLE):
    for name, text in entries.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            path.mkdir()
        elif text.startswith("->"):
            path.symlink_to(text[2:])
        else:
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)


def replant(directory, entries=SAMPLE):
    shutil.rmtree(directory)
    directory.mkdir()
    plant(directory, entries)


def snapshot(directory):
    def describe(path):
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return os.readlink(path)
        return status.st_mode, status.st_nlink, path.is_file() and path.read_bytes()

    return {path: describe(path) for path in directory.rglob("*")}
