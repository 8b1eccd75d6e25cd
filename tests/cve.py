"""Builds a small benchmark in the workspace, and runs `weir cve` on it."""
import json
import os
import shutil
import subprocess

from harness import PYTHON, ROOT, require

SIDES = "prePatch", "postPatch"
SCORING = ROOT / "tests/data/cve-scoring"
FAULTY, MENDED = "one\nBAD\nthree\n", "one\nfine\nthree\n"


def cve_id(number):
    return f"CVE-2099-{number:04}"


def alert(line, rule="r", file="a.c"):
    return {"ruleID": rule, "location": {"file": file, "line": line}}


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


class Lab:
    def __init__(self, weir):
        self.weir = weir
        self.root = weir.workspace
        self.results = self.root / "work/results"
        self.sources = self.root / "work/sources"
        self.archive = weir.scratch / "archive"
        self.config = {"canonical-repositories-root": str(self.archive), "tools": {}}
        # Nothing here may reach the network, whatever an entry names.
        weir.environment["GIT_ALLOW_PROTOCOL"] = "file"
        (self.root / "CVEs").mkdir()
        self.save_config()

    def save_config(self):
        write_json(self.root / "config.json", self.config)

    def cve(self, *arguments, status=0, **keywords):
        result = self.weir.run("cve", *arguments, **keywords)
        assert result.status == status, result
        return result

    def run(self, tool, *arguments, **keywords):
        return self.cve("run", "--tool", tool, *arguments, "*", **keywords)

    def start(self, tool, *arguments, **keywords):
        return self.weir.start(self.weir.path, "cve", "run", "--tool", tool, *arguments, "*",
                               **keywords)

    def repository(self, name, *versions):
        """Each version maps every file to its text, or is the text of a.c. Returns the commits."""
        require("git")
        path = self.weir.scratch / "repositories" / name
        stream = b""
        for number, files in enumerate(versions):
            stream += b"commit refs/heads/main\ncommitter t <> %d +0000\ndata 0\n" % number
            stream += b"deleteall\n"
            for file, text in ({"a.c": files} if isinstance(files, str) else files).items():
                mode, text = (b"120000", text[3:]) if text[:3] == "-> " else (b"100644", text)
                content = os.fsencode(text)
                stream += b"M %s inline %s\ndata %d\n%s\n" % (mode, file.encode(), len(content),
                                                              content)
        script = ('git init -q --bare --template= -b main "$1"; cd "$1"; '
                  "git fast-import --quiet --force; git rev-list --reverse main")
        made = subprocess.run(["sh", "-ec", script, "sh", path], input=stream, check=True,
                              stdout=subprocess.PIPE, env=self.weir.environment)
        return [(str(path), commit) for commit in made.stdout.decode().split()]

    def entry(self, number=1, commits=None, weak=(("a.c", 2),), cwes=("CWE-787",), **changes):
        """Without commits, its repository is not there."""
        absent = str(self.weir.scratch / "absent")
        (repository, before), (_, after) = commits or ((absent, "a" * 40), (absent, "b" * 40))
        weaknesses = [{"location": {"file": file, "line": line}, "explanation": "why"}
                      for file, line in weak]
        entry = {"CVE": cve_id(number), "state": "PUBLISHED", "repository": repository,
                 "prePatch": {"commit": before, "weaknesses": weaknesses},
                 "postPatch": {"commit": after}, "CWEs": list(cwes), **changes}
        write_json(self.root / f"CVEs/{cve_id(number)}.json", entry)
        return entry

    def patched(self, before=FAULTY, after=MENDED, number=1, **keywords):
        return self.entry(number, self.repository(f"r{number}", before, after), **keywords)

    def several(self, count):
        commits = self.repository("shared", FAULTY, MENDED)
        return [self.entry(number, commits) for number in range(1, count + 1)]

    def tool(self, name, program, *arguments, timeout=None, **options):
        limit = {"timeout": timeout} if timeout else {}
        self.config["tools"][name] = {"bin": str(program), "args": [*map(str, arguments)],
                                      "options": options, **limit}
        self.save_config()

    def built_in(self, driver, name=None, **options):
        self.tool(name or driver, "weir", "cve", "driver", driver, **options)

    def outside(self, code="", name="t", **options):
        script = self.weir.scratch / "installed/driver.py"
        script.parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / "tests/programs/cve_driver.py", script)
        self.tool(name, PYTHON, "-S", script, code=code, **options)

    def log(self, entry, side, alerts=(), tool="t", status="SUCCESS", name=None, **more):
        run = {"CVE": entry["CVE"], "commit": entry[side]["commit"], "toolID": tool,
               "status": status, "alerts": list(alerts), **more}
        return write_json(self.results / (name or f"{tool}_{entry['CVE']}_{side}.json"),
                          {"runs": [run]})

    def logs(self, entry, before, after, tool="t"):
        for side, alerts in zip(SIDES, (before, after)):
            self.log(entry, side, alerts, tool)

    def runs(self, tool="t", number=1):
        """The one run of each side."""
        files = (self.results / f"{tool}_{cve_id(number)}_{side}.json" for side in SIDES)
        found = [run for file in files for run in json.loads(file.read_text())["runs"]]
        assert len(found) == 2
        return found

    def statuses(self, tool="t", number=1):
        return [run["status"] for run in self.runs(tool, number)]

    def alerts(self, tool="t", number=1):
        return [[(each["ruleID"], each["location"]["file"], each["location"]["line"])
                 for each in run["alerts"]] for run in self.runs(tool, number)]

    def output(self, tool="t", number=1):
        return (self.root / f"work/results.weir/jobs/{tool}_{cve_id(number)}.txt").read_text()

    def report(self, *arguments):
        return json.loads(self.cve("report", "--kind", "json", *arguments, "*").stdout)

    def verdicts(self, *arguments):
        return [each["verdict"] for each in self.report(*arguments)["verdicts"]]

    def contents(self, folder=None):
        return {path.name: path.read_bytes() for path in (folder or self.results).iterdir()}

    def waiting(self):
        """The signs of the outside drivers that are in wait_while."""
        return list(self.root.glob("work/results.weir/scratch-*/job-*/waiting"))

    def leftovers(self):
        names = "scratch-*", "*lock", "unfinished-*", ".unfinished-*", "weir-??????", ".weir-*"
        return [path for name in names for path in self.weir.scratch.rglob(name)]
