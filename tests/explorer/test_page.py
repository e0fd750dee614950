"""The real command, driven through Chromium."""

import re
import signal
import subprocess
import sys

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="browser tests need playwright").expect

# The widest margin is between the first two points: w = (1, 0), b = 0.
DATA = "<b>,50%,kind\n-1,0,$x_1$\n1,0,<i>\n-2,1.5,$x_1$\n2.5,-1.5,<i>\n"


@pytest.fixture(scope="module")
def address(chromium, tmp_path_factory):
    path = tmp_path_factory.mktemp("explorer") / "four.csv"
    path.write_text(DATA)
    options = "--label kind --hard --no-browser"
    command = [sys.executable, "-m", "qpsvm", "explore", path, *options.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=30)[1]
            assert server.returncode == 0
        finally:
            server.kill()


@pytest.fixture
def page(visit, address):
    page = visit(address)
    shows(page, "summary", "w = (1, 0)")
    return page


def shows(page, name, text):
    expect(page.locator(f"#{name}")).to_contain_text(text)


def pixel(page, x, y):
    """Where (x, y) is on the screen, from the discs at (−1, 0) and (−2, 1.5). Scales are equal."""
    near, far = (disc.bounding_box() for disc in page.locator("circle.point").all()[:2])
    unit = near["x"] - far["x"]
    return near["x"] + near["width"] / 2 + (x + 1) * unit, near["y"] + near["height"] / 2 - y * unit


def test_the_margin_follows_a_drag_and_the_witness_takes_over(page):
    shows(page, "verdict", "agree")
    start, closer, within = pixel(page, 1, 0), pixel(page, 0, 0), pixel(page, -1.8, 0.4)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*closer, steps=3)
    shows(page, "summary", re.compile(r"margin width (1|1\.0[01]\d*|0\.9[89]\d*)$"))
    page.mouse.move(*within)
    page.mouse.up()
    page.fill("#x-0", "-3")  # from here, the segment to (2.5, −1.5) crosses the other class
    page.fill("#x-1", "2")
    shows(page, "status", "infeasible")
    expect(page.locator(".common")).to_be_visible()
    shows(page, "reason", "not separable")
    page.uncheck("[name=hard]")
    shows(page, "sentence", "SoftMarginPrimal through smo")


def test_a_verdict_on_earlier_points_is_never_shown(page):
    shows(page, "verdict", "agree")
    held = []
    page.route("**/verdict", lambda route: held.append(route))
    for _ in range(2):
        with page.expect_request("**/verdict"):
            page.mouse.click(*pixel(page, 2 - 0.5 * len(held), 1))
            assert page.inner_text("#verdict") == "checking…"
            assert "✓" not in page.inner_text("#runs")
            if held:  # the answer to the first question comes after the second change
                held[0].fulfill(json={"verdict": "disagree"})
        page.wait_for_timeout(50)
        assert page.inner_text("#verdict") == "checking…"
    held[1].continue_()
    shows(page, "reason", "Verdict: agree")


def test_keys_alone_edit_the_points_and_a_reload_keeps_them(page):
    plot = page.locator("#plot")
    plot.press("n")
    shows(page, "about", "Row 0, class $x_1$; α = 0.5")
    plot.press("Shift+ArrowLeft")
    expect(page.locator("#x-0")).to_have_value(re.compile(r"^-1\.\d"))
    plot.press("Control+z")
    shows(page, "summary", "w = (1, 0)")
    for key in "p", "Enter", "s":
        plot.press(key)
    shows(page, "about", "Row 4, class $x_1$")
    page.reload()
    shows(page, "title", "n = 5")
    for key in "p", "Delete":
        plot.press(key)
    shows(page, "title", "n = 4")
    page.click("#clear")
    shows(page, "sentence", "Add a point of class $x_1$ and one of class <i>")


def test_smo_steps_and_other_data(page):
    page.select_option("#example", "five-points")
    page.select_option("[name=kernel]", "poly")
    shows(page, "summary", "b = 9")
    page.check("#stepping")
    page.click("#forward")
    shows(page, "step-text", "Step 1 of")
    shows(page, "status", "inaccurate")
    expect(page.locator(".pair")).to_have_count(2)
    page.press("#step", "End")
    shows(page, "status", "optimal")


def test_labels_stay_text_and_files_go_out_and_in(page, tmp_path):
    shows(page, "axes", "<b> →")
    shows(page, "axes", "↑ 50%")
    page.click("#support")
    shows(page, "vectors", "<i>")
    assert page.locator("b, #vectors i").count() == 0
    for kind in "csv", "pdf":
        with page.expect_download(timeout=60_000) as download:
            page.click(f"#export [value={kind}]")
        download.value.save_as(tmp_path / f"out.{kind}")
    assert (tmp_path / "out.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "out.csv").read_text().startswith("<b>,50%,kind\n-1.0,0.0,$x_1$\n")
    page.set_input_files("#file", tmp_path / "out.csv")
    shows(page, "title", "out.csv, n = 4")


def test_a_phone_taps_and_drags(visit, address):
    page = visit(address, 360, 740, has_touch=True, is_mobile=True)
    shows(page, "summary", "w = (1, 0)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.touchscreen.tap(*pixel(page, 2, 1))
    shows(page, "title", "n = 5")
    finger = page.context.new_cdp_session(page)
    path = [dict(zip("xy", pixel(page, 1, y), strict=True)) for y in (0, 0.5, 1)]
    for kind, points in ("Start", path[:1]), ("Move", path[1:2]), ("Move", path[2:]), ("End", []):
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(page.locator("#x-1")).to_have_value(re.compile(r"^(1|1\.0\d*|0\.9\d*)$"))
    shows(page, "about", "Row 1")
