"""The page follows one state: through Undo, Redo, typing, a reload and a restart."""

import random
import re
from contextlib import suppress

from tests.explorer.driving import expect, pixel, serving, shows


def holds(page, name, value):
    expect(page.locator(f"#{name}")).to_have_value(value)


def test_undo_returns_to_a_typed_place_and_redo_leaves_it_again(page):
    page.mouse.click(*pixel(page, 2, 1))
    page.fill("#x-0", "1.234")
    page.select_option("[name=backend]", "cvxopt")
    for _ in range(3):
        page.press("#plot", "ArrowRight")
    moved = page.input_value("#x-0")
    assert 1.234 < float(moved) < 1.5
    page.click("#undo")
    holds(page, "x-0", "1.234")
    page.press("#plot", "Control+Shift+z")
    holds(page, "x-0", moved)
    expect(page.locator("#redo")).to_be_disabled()


def test_undo_takes_back_a_change_of_the_model(page):
    page.mouse.click(*pixel(page, 1, 0))
    page.fill("#x-0", "-3")
    page.fill("#x-1", "2")
    shows(page, "status", "infeasible")
    page.uncheck("[name=hard]")
    shows(page, "status", "optimal")
    page.click("#undo")
    shows(page, "status", "infeasible")
    expect(page.locator("[name=hard]")).to_be_checked()
    holds(page, "x-1", "2")


def test_a_field_shows_the_point_that_is_selected(page):
    first, second = pixel(page, 2.5, -1.5), pixel(page, -2, 1.5)
    page.mouse.click(*first)
    page.fill("#x-1", "0")
    page.mouse.click(*second)
    holds(page, "x-1", "1.5")
    page.keyboard.press("ArrowUp")
    holds(page, "x-1", re.compile(r"^1\.5\d+$"))


def test_numbers_are_typed_as_people_type_them(page):
    page.mouse.click(*pixel(page, 2.5, -1.5))
    unclear = dict.fromkeys(["1,500", "1 2", "1/0", "1½", "2..5", "0x10", ""], "2")
    typed = {"1,5": "1.5", "1/2": "0.5", "−1": "-1", "¾": "0.75", " +2e0 ": "2"}
    for text, value in (typed | unclear).items():
        page.fill("#x-1", "")
        page.keyboard.type(text)
        page.keyboard.press("Tab")
        holds(page, "x-1", value)
        assert ("is not clear" in page.inner_text("#notice")) == (bool(text) and text in unclear)
        page.evaluate("document.getElementById('notice').click()")


def test_an_arrow_moves_a_point_that_is_out_of_sight_by_a_small_step(page):
    page.mouse.click(*pixel(page, 2.5, -1.5))
    for _ in range(8):
        page.click("#zoom-in")
    page.press("#plot", "ArrowLeft")
    holds(page, "x-0", re.compile(r"^2\.49\d*$"))


def test_an_opened_file_shows_its_notes_its_rows_and_the_commands_gamma(page, tmp_path):
    rows = [
        f"{k + 1},{'' if k == 0 else k % 2 * 4 - 2},{k // 2 % 2 * 4 - 2},c{k % 2}"
        for k in range(25)
    ]
    (tmp_path / "gap.csv").write_text("\n".join(["id,u,v,class", *rows]))
    page.set_input_files("#file", tmp_path / "gap.csv")
    shows(page, "note", "Left out 1 row with a missing value")
    shows(page, "note", "id")
    page.press("#plot", "n")
    shows(page, "about", "Row 1, class c1")
    page.select_option("[name=kernel]", "rbf")
    holds(page, "gamma", "0.125")  # 1 / (2 features × a variance of 4)


def test_the_replay_skips_to_a_change_of_role_and_says_when_it_has_no_steps(page):
    page.select_option("#example", "five-points")
    page.select_option("[name=kernel]", "poly")
    page.check("#stepping")
    shows(page, "step-text", "Step 0 of")
    for _ in range(10):
        before = page.inner_text("#step-text")
        page.click("#skip")
        expect(page.locator("#step-text")).not_to_have_text(before)
        if "final answer" in page.inner_text("#step-text"):
            break
        assert re.search(r": 0 →|→ 0\b(?!\.\d)", page.inner_text("#step-text"))
    shows(page, "status", "optimal")
    page.click("#play")
    page.select_option("[name=kernel]", "linear")
    shows(page, "step-text", "nothing to step through. The classes are not separable")
    expect(page.locator("#play")).to_have_text("Play")
    expect(page.locator("#forward")).to_be_disabled()


def test_breakpoints_stand_on_the_control_for_c_and_a_point_shows_its_effect(page):
    page.click("#lower")  # from the hard margin, where α = ½
    holds(page, "C", "0.5")
    shows(page, "path", "At C = 1/2: rows 0 and 1: inside → margin")
    assert page.get_attribute("#breakpoints path", "d").count("M") > 1
    page.press("#plot", "n")
    shows(page, "left-out", "Without it (dotted line)")
    assert page.get_attribute("#without", "d")
    page.press("#plot", "Escape")
    expect(page.locator("#without")).to_have_attribute("d", "")


def test_a_restart_of_the_server_loses_nothing(visit):
    with serving("five-points") as address:
        page = visit(address)
        page.press("#plot", "Enter")
        shows(page, "title", "five-points, n = 6")
    page.press("#plot", "Enter")
    shows(page, "reason", "run qpsvm explore --port")
    with serving(*re.search(r"--port \d+", page.inner_text("#reason"))[0].split()):
        shows(page, "reason", "Verdict: ")
        page.reload()
        shows(page, "title", "five-points, n = 7")
        page.click("#undo")
        shows(page, "title", "n = 6")


SNAPSHOT = """() => new Promise((done) => setTimeout(() => {
  dispatchEvent(new Event("pagehide"));
  const { kernel, hard, formulation, backend, C } = document.getElementById("model").elements;
  const form = [kernel.value, hard.checked, formulation.value, backend.value, C.value];
  const { state, past } = JSON.parse(sessionStorage.explorer);
  const marks = [...document.querySelectorAll(".point")].map((mark) => mark.tagName);
  done([past.length, JSON.stringify([state, form, marks])]);
}, 90))"""


def test_a_random_run_is_undone_and_redone_through_the_same_states(page):
    draw, box = random.Random(1), page.locator("#plot").bounding_box()

    def anywhere():
        return [
            box[at] + box[size] * draw.uniform(0.1, 0.9)
            for at, size in (("x", "width"), ("y", "height"))
        ]

    def drag():
        page.locator(".point").first.hover(force=True)
        page.mouse.down()
        page.mouse.move(*anywhere(), steps=3)
        page.mouse.up()

    def keys(*names):
        for name in ("Escape", "p", *names):
            page.press("#plot", name)

    def typed():
        keys()
        page.fill("#x-0", "")
        page.keyboard.type(f"{draw.randint(-20, 20)}/7\t")

    def example():
        page.select_option("#example", "xor")
        shows(page, "title", "xor, n = 80")

    actions = [drag, typed, example, lambda: page.mouse.click(*anywhere())]
    actions += [lambda name=name: keys(name) for name in ("s", "Delete")]
    actions += [lambda: keys("ArrowUp", "ArrowLeft"), lambda: page.click("[name=hard]")]
    actions += [
        lambda name=name: page.select_option(f"[name={name}]", index=draw.randint(1, 3))
        for name in ("kernel", "formulation", "backend")
    ]
    page.route(re.compile("/(verdict|path|left-out)"), lambda route: route.fulfill(json={}))
    states = dict([page.evaluate(SNAPSHOT)])
    for action in draw.sample(actions * 2, 2 * len(actions)):
        action()
        depth, state = page.evaluate(SNAPSHOT)
        assert states.setdefault(depth, state) == state, "a change left no step to undo"
    assert list(states) == list(range(len(states))), "one action left several steps"
    assert len(states) > 15
    for button, depths in ("#undo", list(states)[-2::-1]), ("#redo", list(states)[1:]):
        for depth in depths:
            page.click(button)
            assert page.evaluate(SNAPSHOT) == [depth, states[depth]]
        expect(page.locator(button)).to_be_disabled()


def test_firefox_drags_undoes_and_reaches_a_verdict(firefox, address):
    from marionette_driver import Wait, errors

    def find(selector):
        return firefox.find_element("css selector", selector)

    def waits_for(name, text):
        with suppress(errors.TimeoutException):
            Wait(firefox, timeout=20).until(lambda _: text in find(f"#{name}").text)
        assert text in find(f"#{name}").text

    firefox.navigate(address)
    waits_for("summary", "w = (1, 0)")
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    disc = find("circle.point")
    mouse.pointer_move(0, 0, origin=disc).pointer_down()
    mouse.pointer_move(-30, 0, origin="pointer").pointer_up().perform()
    waits_for("about", "Row 0")
    assert float(find("#x-0").get_property("value")) < -1
    firefox.execute_script("arguments[0].focus(); arguments[0].select()", [find("#x-0")])
    find("#x-0").send_keys("−1/2\t")
    waits_for("summary", "margin width 1.5")
    waits_for("reason", "Verdict: agree")
    for _ in range(2):
        find("#undo").click()
    waits_for("summary", "w = (1, 0)")
