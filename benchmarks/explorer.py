"""Milliseconds from a move of the pointer to the painted margin, in the explorer on 100 points.

python benchmarks/explorer.py
"""

import math
import re
import shutil
import signal
import statistics
import subprocess
import sys

from playwright.sync_api import sync_playwright

MOVES = 40
MODELS = [("linear", "SoftMarginPrimal"), ("poly", "KernelDual"), ("rbf", "KernelDual")]
# The timer fires after the paint that follows the animation frame.
STOPWATCH = """() => {
  const plot = document.getElementById("plot");
  plot.addEventListener("pointermove", ({ timeStamp }) => {
    window.painted = new Promise((done) => plot.addEventListener("frame", () =>
      requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp))),
      { once: true }));
  });
}"""


def drag(page):
    """Move one point once around the middle of the plot, through both classes."""
    page.locator("#verdict:not([data-state^=checking])").wait_for()
    plot, times = page.locator("#plot").bounding_box(), []
    page.locator(".point").last.hover(force=True)
    page.mouse.down()
    for k in range(MOVES):
        x, y = (0.5 + 0.2 * turn(2 * math.pi * k / MOVES) for turn in (math.cos, math.sin))
        page.mouse.move(plot["x"] + x * plot["width"], plot["y"] + y * plot["height"])
        times.append(page.evaluate("window.painted"))
    page.mouse.up()
    return times


def measure(page):
    page.evaluate(STOPWATCH)
    print("median / 95th percentile")
    for kernel, formulation in MODELS:
        page.select_option("[name=kernel]", kernel)
        page.select_option("[name=formulation]", formulation)
        for backend in "smo", "cvxopt", "osqp", "cvxpy":
            page.select_option("[name=backend]", backend)
            times = drag(page)
            middle, high = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            print(f"{kernel:7}{formulation:17}{backend:7}{middle:4.0f} /{high:4.0f}", flush=True)


def main():
    command = [sys.executable, "-m", "qpsvm", "explore", "moons", "-C", "10", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=["--disable-gpu"]
                )
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                page.goto(re.search(r"http\S+", server.stdout.readline())[0])
                page.locator("#status[data-state=optimal]").wait_for()
                measure(page)
        finally:
            server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
