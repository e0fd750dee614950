"""The real command, driven through Chromium."""

import re

from tests.explorer.driving import expect, pixel, shows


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
    assert "e+0" not in page.inner_text("#runs")  # a residual of 0


def test_keys_alone_edit_the_points_and_a_reload_keeps_them(page):
    plot = page.locator("#plot")
    plot.press("n")
    shows(page, "about", "Row 0, class $x_1$; α = 0.5")
    plot.press("Shift+ArrowLeft")
    expect(page.locator("#x-0")).to_have_value(re.compile(r"^-1\.\d"))
    plot.press("Control+z")
    shows(page, "summary", "w = (1, 0)")
    plot.press("Escape")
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
    shows(page, "step-text", "Step 0 of")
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
