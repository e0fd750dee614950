"""The real command as a server, and what the tests of its page share."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="browser tests need playwright").expect

# The widest margin is between the first two points: w = (1, 0), b = 0.
DATA = "<b>,50%,kind\n-1,0,$x_1$\n1,0,<i>\n-2,1.5,$x_1$\n2.5,-1.5,<i>\n"


@contextmanager
def serving(*arguments):
    """The address of `qpsvm explore`, which must end quietly on Ctrl-C."""
    command = [sys.executable, "-m", "qpsvm", "explore", "--no-browser", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
            server.send_signal(signal.SIGINT)
            said = server.communicate(timeout=30)[1]
            assert "Traceback" not in said, said
            assert server.returncode == 0
        finally:
            server.kill()


def shows(page, name, text):
    expect(page.locator(f"#{name}")).to_contain_text(text)


def pixel(page, x, y):
    """Where (x, y) is on the screen, from the discs at (−1, 0) and (−2, 1.5). Scales are equal."""
    near, far = (disc.bounding_box() for disc in page.locator("circle.point").all()[:2])
    unit = near["x"] - far["x"]
    return near["x"] + near["width"] / 2 + (x + 1) * unit, near["y"] + near["height"] / 2 - y * unit
