"""An outside driver that flags each line with BAD in it, after running its option "code"."""
import json
import os
import sys
import time

with open(sys.argv[-1]) as stream:
    inputs = json.load(stream)
tool, results = inputs["toolID"], inputs["config"]["results"]
options = inputs["config"]["tools"][tool].get("options", {})
(entry,) = inputs["bcves"]


def log(side, name=None, **changes):
    folder = entry[side]["localSourceDirectory"]
    with open(f"{folder}/a.c") as source:
        alerts = [{"ruleID": "bad", "location": {"file": "a.c", "line": number}}
                  for number, line in enumerate(source, 1) if "BAD" in line]
    run = {"CVE": entry["CVE"], "commit": entry[side]["commit"], "toolID": tool,
           "status": "SUCCESS", "alerts": alerts, **changes}
    with open(f"{results}/{name or side}", "w") as output:
        json.dump({"runs": [run]}, output)


def wait_while(gate):
    """Leaves a sign that the test can see, and goes on once the test removes the gate."""
    with open(f"{results}/../waiting", "w") as sign:
        sign.write(str(os.getpid()))
    while os.path.exists(gate):
        time.sleep(0.02)


exec(options.get("code", ""))
log("prePatch")
log("postPatch")
