#!/usr/bin/env python3
"""Loads each kind's report in headless Chromium, at desktop and phone width, and checks it.

usage: scripts/check_reports.py MH [DIRECTORY_FOR_PICTURES]

The browser is `chromium` on PATH, or the one that CHROMIUM names.
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

CONFIGS = Path(__file__).resolve().parent.parent / "configs"
WIDTHS = {"desktop": 1200, "phone": 390}

# For each page: the command, some text that it must show, and the fewest pictures.
PAGES: dict[str, tuple[list[str], list[str], int]] = {
    "sample": (["run", "bimodal.toml"], ["Trace", "Histogram", "Autocorrelation", "Joint"], 7),
    "discrete": (["run", "components.toml"], ["P4"], 1),
    "integrate": (["run", "integral.toml"], ["0.138"], 1),
    "optimise": (["run", "rastrigin.toml"], ["Best value so far"], 1),
    "tsp": (["run", "tsp.toml"], ["length"], 2),
    "knapsack": (["run", "knapsack.toml"], ["34"], 1),
    "maxcut": (["run", "maxcut.toml"], ["12", "side 0"], 0),
    "chain": (["run", "three-states.toml"], ["1/6"], 1),
    "audit": (["audit", "knapsack-value.toml"], ["Passed"], 1),
    "sweep": (["run", "bimodal.toml", "--sweep", "sampler.scale=1,2,4"], ["3 runs"], 2),
}

INSPECT = """({
    text: document.body.innerText,
    verdictBottom: document.querySelector('.verdict').getBoundingClientRect().bottom,
    width: document.documentElement.scrollWidth,
    pictures: [...document.querySelectorAll('figure svg')]
        .filter(svg => svg.getBoundingClientRect().width > 200 && svg.getBBox().height > 0).length,
    brokenPaths: [...document.querySelectorAll('path')]
        .filter(path => /NaN|inf/.test(path.getAttribute('d'))).length,
    dependencies: document.scripts.length + performance.getEntriesByType('resource').length,
    height: document.documentElement.scrollHeight,
})"""


class Browser:
    """One tab, driven by the DevTools protocol over a pair of pipes."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.commands, self.replies = process.stdin, process.stdout
        self.unread = b""
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")

    def call(self, method: str, until: str | None = None, **params: Any) -> Any:
        """Returns the method's result, or waits for the event `until`."""
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(message).encode() + b"\0")
        self.commands.flush()
        while True:
            reply = self.receive()
            if "error" in reply:
                raise RuntimeError(f"{method}: {reply['error']}")
            if reply.get("method") == until:
                return reply.get("result")

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            more = os.read(self.replies.fileno(), 1 << 20)
            if not more:
                raise RuntimeError("the browser has gone")
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def inspect(self, page: Path, width: int, picture: Path | None) -> Any:
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600}
        self.call("Emulation.setDeviceMetricsOverride", None, **screen)
        self.call("Page.navigate", until="Page.loadEventFired", url=page.as_uri())
        found = self.call("Runtime.evaluate", expression=INSPECT, returnByValue=True)
        found = found["result"]["value"]
        if picture:
            clip = {
                "x": 0,
                "y": 0,
                "width": width,
                "height": min(found["height"], 2400),
                "scale": 1,
            }
            shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
            picture.write_bytes(base64.b64decode(shot["data"]))
        return found


@contextmanager
def browser(profile: Path) -> Iterator[Browser]:
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--hide-scrollbars"]
    flags += ["--remote-debugging-pipe", f"--user-data-dir={profile}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    # Chromium wants the pipes as descriptors 3 and 4.
    launch = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
    command = [*launch, os.environ.get("CHROMIUM", "chromium"), *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()


def faults(found: Any, width: int, phrases: list[str], pictures: int) -> Iterator[str]:
    for phrase in ["Trusted", *phrases]:
        if phrase not in found["text"]:
            yield f"does not show {phrase!r}"
    if found["verdictBottom"] > 400:
        yield "does not begin with the answer and the verdict"
    if found["width"] > width:
        yield f"is {found['width']} pixels wide"
    if found["pictures"] < pictures:
        yield f"draws {found['pictures']} pictures, not {pictures}"
    if found["brokenPaths"]:
        yield "has a path with no coordinates"
    if found["dependencies"]:
        yield "needs a script or another file"


def main(mh: Path, pictures: Path | None) -> int:
    failures = 0
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        browser(Path(scratch, "profile")) as tab,
    ):
        for name, (args, phrases, fewest_pictures) in PAGES.items():
            out = Path(scratch, name)
            subprocess.run([mh, *args, "--quiet", "--out", out], cwd=CONFIGS, check=True)
            for screen, width in WIDTHS.items():
                picture = pictures and pictures / f"{name}-{screen}.png"
                found = tab.inspect(out / "report.html", width, picture)
                wrong = list(faults(found, width, phrases, fewest_pictures))
                print(f"{name} on a {screen}: {'; '.join(wrong) or 'fine'}")
                failures += len(wrong)
    return 1 if failures else 0


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]) if sys.argv[2:] else None))
