"""The report in real browsers: on a phone, on a wide screen and on paper."""

import math
import re
import shutil
import subprocess
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import qpsvm
from qpsvm import datasets
from qpsvm.report import page as assembly

QUICK = {"backends": ["cvxopt", "smo"]}
IRIS = datasets.load("iris")
TWELVE = datasets.load("overlap").rows(np.arange(12))
# Whatever sticks out of the page or out of its own box, or is a number broken over two lines.
CUT = """
const width = document.documentElement.clientWidth;
const boxes = [...document.querySelectorAll("td, th, p, math, h1, h2, a")];
const cut = boxes.filter(box => {
  const {left, right} = box.getBoundingClientRect();
  const spills = box.clientWidth && box.scrollWidth > box.clientWidth + 4;
  return left < -0.5 || right > width + 0.5 || spills;
});
for (const number of document.querySelectorAll(".number")) {
  if (number.getClientRects().length > 1) cut.push(number);
}
return cut.map(box => box.textContent);
"""
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")


def written(comparison, folder, derivation=False):
    """The address of a report, without the slow parts that a test does not read."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assembly, "picture", lambda shown: None)
        if not derivation:
            patch.setattr(assembly, "derivation", lambda *_: None)
        qpsvm.write_report(comparison, folder / "report.html")
    return (folder / "report.html").as_uri()


@pytest.fixture
def report(tmp_path):
    return partial(written, folder=tmp_path)


def printed(page, tmp_path):
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    command = ["pdftotext", "-layout", tmp_path / "report.pdf", "-"]
    return subprocess.check_output(command, encoding="utf-8")


def rows_of(page, heading):
    """The first table after a heading, as one dictionary a row."""
    table = page.locator(f"{heading} ~ .table table").first
    return table.evaluate(
        """table => [...table.tBodies[0].rows].map(row =>
            Object.fromEntries([...row.cells].map(cell => [cell.dataset.name, cell.innerText])))"""
    )


@pytest.fixture(scope="module")
def worked_on_twelve(tmp_path_factory):
    """Rows 100 to 111 of some data, with fractions and formulas as long as they get."""
    rng, y = np.random.default_rng(1), np.arange(12) % 2
    data = datasets.Dataset(rng.integers(0, 5, (12, 3)) + y[:, None], y)
    data = replace(data, source_rows=100 + np.arange(12))
    comparison = qpsvm.compare([qpsvm.KernelDual(data, None, qpsvm.Polynomial(), 100)], **QUICK)
    return written(comparison, tmp_path_factory.mktemp("worked"), derivation=True)


@needs_poppler
def test_paper_holds_every_pair_even_if_it_is_folded(visit, report, tmp_path):
    page = visit(report(qpsvm.compare(IRIS, **QUICK)))
    page.locator(".pair > summary").last.click()
    text = printed(page, tmp_path)
    pairs = re.split(r"(\w+) against (\w+): agree", text)[1:]
    assert len(pairs) == 3 * 3
    for first, second, section in zip(pairs[::3], pairs[1::3], pairs[2::3], strict=True):
        number = r" +-?[\d.e-]+"
        lines = re.findall(rf"^\s*(\d+) +(\w+)(?:{number}){{4}} +[a-z ]+? +\w+$", section, re.M)
        rows = np.flatnonzero(np.isin(IRIS.y, [first, second]))
        assert lines == [(str(row), IRIS.y[row]) for row in rows]
        assert len(re.findall(r"^\s*P +(w\[|α\[)", section, re.M)) >= 3
        assert re.search("formulation +backend +status .* SVs +seconds", section)


@needs_poppler
def test_paper_holds_every_column_of_a_matrix(visit, report, tmp_path):
    page = visit(report(qpsvm.compare(TWELVE, kernel=qpsvm.RBF(1), **QUICK)))
    program = re.split(r"\n\s*KernelDual\n", printed(page, tmp_path))[-1].split("balance")[0]
    found = [[] for _ in range(12)]
    for row, entries in re.findall(r"^\s*α\[(\d+)\]((?: +-?\d\S*)+)$", program, re.M):
        found[int(row)] += map(float, entries.split())
    squares = ((TWELVE.X[:, None] - TWELVE.X) ** 2).sum(axis=2)
    assert found == pytest.approx(np.outer(TWELVE.y, TWELVE.y) * np.exp(-squares), rel=1e-4)


def test_nothing_is_cut_at_any_width(visit, report, worked_on_twelve):
    names = [f"Streptococcus_pneumoniae_serotype_{letter}" * 2 for letter in "ABC"]
    far = qpsvm.compare([[0, 1e-7], [1e5, 3], [2e5, 7e-9]], names, backends=["smo"])
    for address in worked_on_twelve, report(far):
        page = visit(address, width=320)
        for width in 320, 390, 600, 1400:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(f"() => {{ {CUT} }}") == []
            header = page.locator("thead", has_text="own KKT").first
            assert header.is_visible() == (width == 1400)
    page.add_style_tag(content="td { white-space: pre; padding-left: 60em }")
    assert page.evaluate(f"() => {{ {CUT} }}"), "the check cannot fail"


def test_the_pair_that_fails_comes_first(visit, report):
    page = visit(report(qpsvm.compare(IRIS, C=math.inf, **QUICK)), width=390, height=700)
    lead = page.locator(".verdict").first
    assert re.match(r"Not separable\s+versicolor against virginica", lead.inner_text())
    assert lead.bounding_box()["y"] < 400
    assert page.locator(".pair > summary").all_inner_texts() == [
        "versicolor against virginica: not separable",
        "setosa against versicolor: agree",
        "setosa against virginica: agree",
    ]
    witness = rows_of(page, "h3:text('Witness')")
    assert [int(line["row"]) for line in witness] == [70, 83, 106, 131, 133, 141]
    assert page.locator(".pair").first.locator("table").first.is_visible()


def test_the_run_that_fails_comes_first(visit, report):
    class Wrong(qpsvm.Dual):
        def state(self, problem):
            return super().state(problem.with_C(7))

    page = visit(report(qpsvm.compare([qpsvm.Dual(TWELVE), Wrong(TWELVE)], **QUICK)))
    assert re.match(r"Disagree\s+Wrong does not state", page.locator(".verdict").inner_text())
    assert page.locator("h2").first.inner_text() == "Runs"
    assert page.locator(".failed td:first-child").all_inner_texts() == ["Wrong"] * 2


def test_regression_has_each_point_once_beside_its_tube(visit, report):
    # The outlier is priced too low to move the flattest line, f(x) = x/2 + 1/2.
    x, y = [0, 1, 2, 2, 2, 4], [0, 1, 1.5, 9, -9, 3]
    forms = [qpsvm.RegressionDual(x, y, C=10, epsilon=0.5)]
    lines = rows_of(visit(report(qpsvm.compare(forms, **QUICK))), "#points")
    assert [line["row"] for line in lines] == list("012345")
    assert [float(line["prediction"]) for line in lines] == [0.5, 1, 1.5, 1.5, 1.5, 2.5]
    places = ["on", "inside", "inside", "outside", "outside", "on"]
    assert [line["role"] for line in lines] == [f"{place} the tube" for place in places]


def test_duplicates_have_one_alpha_and_one_numbering(visit, report):
    data = datasets.Dataset(np.array([[9], [0], [0], [2], [2], [5]]), np.array([7, 0, 0, 1, 1, 1]))
    page = visit(report(qpsvm.compare(data.rows(np.arange(5, 0, -1)), **QUICK), derivation=True))
    above = {line["row"]: line["alpha"] for line in rows_of(page, "#points")}
    below = page.locator("#derivation table").last.evaluate(
        """table => [...table.tBodies[0].rows].map(row => [...row.cells].slice(0, 2).map(cell =>
            [...cell.querySelectorAll("mn")].map(number => number.textContent).join("/")))"""
    )
    assert list(above) == list("54321")
    assert dict(below) == above
    used = sorted(row for row, alpha in above.items() if alpha != "0")
    assert re.findall(r"(\d+) support vectors", page.inner_text("main")) == [str(len(used))] * 2
    worked = page.inner_text("#derivation").split("Worked on these data")[1]
    idle = re.search(r"points ([\d, and]+) are not needed", worked)[1]
    assert sorted([*re.findall(r"\d", idle), *used]) == list("12345")
    equations = page.locator(".formula msub").evaluate_all("all => all.map(s => s.textContent)")
    assert sorted({name[1:] for name in equations if re.fullmatch(r"x\d", name)}) == used


def test_firefox_sets_the_formulas(firefox, worked_on_twelve, tmp_path):
    firefox.navigate(address := worked_on_twelve)
    top, bottom, base, index, bracket, matrix = firefox.execute_script(
        """const fraction = document.querySelector("#derivation .formula mfrac");
        const sub = document.querySelector("#derivation msub");
        const matrix = document.querySelector(".matrices mtable");
        return [...fraction.children, ...sub.children, matrix.previousElementSibling, matrix]
            .map(part => part.getBoundingClientRect().toJSON());"""
    )
    assert top["bottom"] <= bottom["top"]
    assert index["bottom"] > base["bottom"]
    assert bracket["height"] > 0.8 * matrix["height"]
    text = firefox.execute_script("return document.querySelector('#derivation').textContent")
    assert "Worked on these data" in text
    assert "\\" not in text
    assert not firefox.find_elements("css selector", "merror")
    assert firefox.execute_script(CUT) == []
    # The window itself cannot get as narrow as a phone.
    phone = tmp_path / "phone.html"
    phone.write_text(f'<iframe src="{address}" width="320"></iframe>')
    firefox.navigate(phone.as_uri())
    firefox.switch_to_frame(0)
    assert firefox.execute_script("return innerWidth") == 320
    assert firefox.execute_script(CUT) == []
