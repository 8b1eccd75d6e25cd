"""Drives Chromium through its debugging pipe, with real clicks and keys."""
import base64
import fcntl
import itertools
import json
import os
import select
import signal
import subprocess

from harness import PATIENCE

KEYS = {"Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
        "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
SHIFT = 8
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
         "--remote-debugging-pipe", *["--no-sandbox"] * (os.geteuid() == 0)]


class Browser:
    """One tab. An error in a page's script, or anything that it tries to load, fails the test."""

    def __init__(self, profile):
        theirs_in, self._out = os.pipe()
        self._in, theirs_out = os.pipe()
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (theirs_in, theirs_out)]
        self._process = subprocess.Popen(
            ["bash", "-c", f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}', "bash", "chromium", *FLAGS,
             f"--user-data-dir={profile}", "about:blank"],
            env={"PATH": os.environ["PATH"], "HOME": str(profile), "TMPDIR": str(profile)},
            pass_fds=ends, start_new_session=True, stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for end in theirs_in, theirs_out, *ends:
            os.close(end)
        self._numbers, self._unread, self._events, self._session = itertools.count(1), b"", [], {}
        self._call("Target.setDiscoverTargets", discover=True)
        tab = self._event("Target.targetCreated", lambda made: made["targetInfo"]["type"] == "page")
        self._session = self._call("Target.attachToTarget", flatten=True,
                                   targetId=tab["targetInfo"]["targetId"])
        for domain in "Page", "Runtime", "Log":
            self._call(f"{domain}.enable")
        self._call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._in)
        os.close(self._out)

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._in], [], [], PATIENCE)[0], "Chromium is silent"
            more = os.read(self._in, 1 << 20)
            assert more, "Chromium has gone"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        assert message.get("method") not in ("Runtime.exceptionThrown", "Log.entryAdded"), message
        if "method" in message:
            self._events.append(message)
        return message

    def _event(self, method, accepts=lambda _: True):
        while True:
            while self._events:
                event = self._events.pop(0)
                if event["method"] == method and accepts(event["params"]):
                    return event["params"]
            self._receive()

    def _call(self, method, **params):
        number = next(self._numbers)
        request = {"id": number, "method": method, "params": params, **self._session}
        os.write(self._out, json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != number:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, address, scheme="light", size=(1280, 800), scale=1):
        self._call("Emulation.setDeviceMetricsOverride", width=size[0], height=size[1],
                   deviceScaleFactor=scale, mobile=False)
        self.prefer(scheme)
        self._events.clear()
        address = address if "://" in str(address) else f"file://{address}"
        if "loaderId" in self._call("Page.navigate", url=address):
            self._event("Page.loadEventFired")
        return self

    def prefer(self, scheme):
        self._call("Emulation.setEmulatedMedia",
                   features=[{"name": "prefers-color-scheme", "value": scheme}])

    def evaluate(self, expression):
        result = self._call("Runtime.evaluate", expression=expression, returnByValue=True,
                            awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def settle(self):
        """Lets the page handle the scrolling and the changes of address that are under way."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    @staticmethod
    def _shown(selector):
        return (f"[...document.querySelectorAll({json.dumps(selector)})]"
                ".filter((node) => node.checkVisibility())")

    def texts(self, selector):
        """Of each element that is displayed."""
        return self.evaluate(f"{self._shown(selector)}.map((node) => node.textContent)")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def click(self, selector, holding="", index=0, shift=False):
        """With the mouse, in the middle of a match whose text has holding in it."""
        x, y = self.evaluate(f"""{{
            const node = {self._shown(selector)}
                .filter((each) => each.textContent.includes({json.dumps(holding)})).at({index});
            node.scrollIntoView({{block: "nearest"}});
            const box = node.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2]}}""")
        for kind in "mousePressed", "mouseReleased":
            self._call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left",
                       clickCount=1, modifiers=SHIFT * shift)
        self.settle()

    def press(self, *keys, shift=False):
        """Each is one of KEYS, or a character."""
        for key in keys:
            text = {"Enter": "\r"}.get(key, "" if key in KEYS else key)
            for kind in "keyDown", "keyUp":
                self._call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=SHIFT * shift,
                           windowsVirtualKeyCode=KEYS.get(key, 0), text=text * (kind == "keyDown"))
        self.settle()

    def screenshot(self, path):
        self.settle()
        with open(path, "wb") as file:
            file.write(base64.b64decode(self._call("Page.captureScreenshot")["data"]))
