#!/usr/bin/python3 -S
"""A pinentry that claims a window, logs to SELF.log, and replies with the lines of SELF.replies."""
import os
import sys
import time

REPLIES = {"ok": "OK", "other": "ERR 83886194 Not confirmed", "cancel": "ERR 83886179 Cancelled",
           "nonsense": "I am a teapot"}

with open(sys.argv[0] + ".replies") as script:
    replies = iter(script.read().splitlines())
print("OK", flush=True)
for line in sys.stdin:
    with open(sys.argv[0] + ".log", "a") as log:
        log.write(line)
    answer = "D gnome3\nOK" if line.startswith("GETINFO") else "OK"
    if line.startswith(("CONFIRM", "GETPIN")):
        reply = next(replies)
        if reply.startswith("await "):
            while not os.path.exists(reply.removeprefix("await ")):
                time.sleep(0.005)
            reply = "ok"
        if reply == "crash":
            os._exit(1)
        answer = REPLIES.get(reply, f"D {reply}\nOK")
    print(answer, flush=True)
