import math
import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

import qpsvm
from qpsvm import datasets
from qpsvm.cli import main
from qpsvm.report import findings, report_html, write_report
from qpsvm.report import page as layout

QUICK = {"backends": ["cvxopt", "smo"]}
OVERLAP = datasets.load("overlap")


def words(comparison):
    return " ".join(unescape(re.sub("<[^>]*>", " ", report_html(comparison))).split())


def test_the_command_writes_a_page_that_works_offline(visit, tmp_path):
    source, path = tmp_path / "a&b.csv", tmp_path / "report.html"
    source.write_text("50%,kind\n1,<b>\n2,<b>\n4,$x_1$\n5,$x_1$\n6,<b>\n")
    options = "--label kind --kernel poly -C 100 --exact --backends cvxopt,smo --report"
    assert main(["compare", str(source), *options.split(), str(path)]) == 0

    page = visit(path.as_uri(), offline=True)
    assert page.inner_text("h1") == "a&b.csv"
    assert page.inner_text(".verdict strong") == "Agree"
    assert page.locator("script, b").count() == 0
    rows = [row.split() for row in page.locator("#points ~ .table tbody tr").all_inner_texts()]
    assert [rows[k][1:3] for k in (1, 3, 4)] == [["<b>", "5/2"], ["$x_1$", "22/3"], ["<b>", "29/6"]]
    for link in page.locator("nav a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    assert page.locator(".program table").count() > 4 * 2
    assert page.locator("#derivation mfrac").first.bounding_box()["height"] > 0
    formulas = "".join(page.locator("math").all_text_contents())
    assert not re.search(r"\\|\dex\]", formulas), "LaTeX shows through"
    for width in 1280, 360:
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.wait_for_function("document.querySelector('img').naturalWidth > 0")


def test_inseparable_data_show_the_witness():
    X = [[0, 0], [2, 2], [0, 2], [2, 0]]
    text = words(comparison := qpsvm.compare(X, [1, 1, -1, -1], C=math.inf))
    assert "<strong>not separable" in report_html(comparison)
    assert "not separable: their convex hulls meet" in text
    assert "row label y λ 0 1 +1 0.5 1 1 +1 0.5 2 -1 -1 0.5 3 -1 -1 0.5" in text
    assert "feature value x1 1 x2 1" in text


def test_the_printed_direction_shows_that_tanh_is_not_convex():
    text = words(qpsvm.compare(OVERLAP, kernel=qpsvm.Sigmoid(1, 1)))
    table = re.search("row label y d (.*?) Runs", text)[1]
    *_, y, d = np.array(table.split(), float).reshape(-1, 4).T
    curvature = (y * d) @ np.tanh(OVERLAP.X @ OVERLAP.X.T + 1) @ (y * d)
    assert 0 > curvature == pytest.approx(float(re.search(r"dᵀPd = (\S+)\. ", text)[1]))
    assert "this kernel has no real ones" in text


def test_skipped_runs_say_why_and_no_optimum_is_claimed():
    text = words(qpsvm.compare(OVERLAP, memory_limit=1e-9))
    assert "inconclusive No backend could run" in text
    assert "memory_limit" in text
    assert "certified optimal" not in text


def test_a_run_that_fell_short_is_shown_as_such():
    comparison = qpsvm.compare(OVERLAP, **QUICK)
    runs = tuple(replace(run, status=type(run.status).INACCURATE) for run in comparison.runs)
    solutions = tuple(s and replace(s, run=runs[-1]) for s in comparison.solutions)
    text = words(replace(comparison, runs=runs, solutions=solutions, solution=None, optima=None))
    assert "NOT certified" in text
    assert "certified optimal" not in text


def test_a_long_table_keeps_the_support_vectors(monkeypatch):
    monkeypatch.setattr(findings, "MOST_ROWS", 20)
    comparison = qpsvm.compare(OVERLAP, **QUICK)
    solution, (note, table) = comparison.solution, findings.Findings(comparison).points()
    assert "20 of 60" in note
    assert {int(row[0]) for row in table.rows[1:]} == set(np.argsort(solution.margins)[:20])


def test_regression_has_its_own_programs_and_no_derivation():
    x = np.arange(6.0)
    forms = [form(x, x**2) for form in (qpsvm.RegressionPrimal, qpsvm.RegressionDual)]
    html = report_html(qpsvm.compare(forms, **QUICK))
    assert re.findall("<summary>(.*)</summary>", html) == ["RegressionPrimal", "RegressionDual"]
    assert "<img" in html
    assert "\\" not in html
    assert "α*[5]" in html
    assert 'id="derivation"' not in html


@pytest.mark.parametrize(("most", "programs"), [(3, 12), (2, 0)])
def test_every_pair_of_classes_has_a_section(monkeypatch, most, programs):
    monkeypatch.setattr(layout, "MOST_PAIRS_IN_FULL", most)
    monkeypatch.setattr(layout, "picture", lambda result: None)
    html = report_html(qpsvm.compare([0, 1, 4, 5, 8, 9], list("aabbcc"), **QUICK))
    assert re.findall(r"(\w) against (\w): agree", html) == [("a", "b"), ("a", "c"), ("b", "c")]
    assert html.count('class="program"') == programs


def test_a_failure_leaves_the_old_file(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(qpsvm.InputError, match="compare"):
        write_report(qpsvm.solve(qpsvm.Dual(OVERLAP)), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("compare blobs --report x.pdf", ".html. For a PDF, print"),
        ("solve blobs --points x.xlsx", ".csv"),
        ("solve blobs --certificate x.pdf", ".json"),
    ],
)
def test_a_name_that_promises_another_format_is_refused(
    command, ending, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    printed = capsys.readouterr()
    assert f"End it in {ending}" in " ".join(printed.err.split())
    assert not printed.out
    assert not list(tmp_path.iterdir())


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(layout, "picture", lambda shown: None)
    monkeypatch.setattr(layout, "derivation", lambda *_: None)


def test_standardised_data_are_called_so_and_a_witness_is_in_the_users_units(no_plots):
    data = datasets.Dataset(
        np.array([[0.0, 10], [2, 30], [0, 30], [2, 10]]), np.array(list("aabb")), ("age", "dose")
    )
    text = words(qpsvm.compare(data.standardized(), C=math.inf))
    assert "feature value age 1 dose 20" in text
    assert "stated on the standardised features" in text
    assert "w[age] w[dose]" in text


def test_no_plane_through_the_origin_has_a_report_without_a_plot():
    text = words(qpsvm.compare([1, 2], [-1, 1], C=math.inf, intercept=False))
    assert "sum to 2" in text
    assert "row label y λ 0 -1 -1 1.33333333333 1 1 +1 0.666666666667" in text


@pytest.mark.parametrize(
    ("C", "sentence"),
    [
        (0.1, "keeps its side of the margin for C between 0.0416667 and 0.166667"),
        (0.5, "C = 0.5 is a breakpoint"),
        (7, "For every C from 0.5 on, the solution is this one: the hard margin"),
        (math.inf, "this same solution for every C from 0.5 on"),
    ],
)
def test_the_breakpoints_near_C(no_plots, C, sentence):
    # w = 8C up to 1/3 at C = 1/24. It rests there until 2C passes it, and is 2C up to w = 1.
    text = words(qpsvm.compare([-3, -1, 1, 3], [-1, -1, 1, 1], C=C, **QUICK))
    assert sentence in text


def test_leaving_one_out_is_that_of_refits(no_plots):
    from sklearn.model_selection import LeaveOneOut, cross_val_predict
    from sklearn.svm import SVC

    data = OVERLAP.rows(np.arange(10, 40))
    refits = cross_val_predict(SVC(kernel="linear", tol=1e-9), data.X, data.y, cv=LeaveOneOut())
    *_, table = findings.Findings(qpsvm.compare(data, **QUICK)).points()
    wrong = [int(row[0]) for row in table.rows[1:] if row[-1] == "misclassified"]
    assert wrong == (10 + np.flatnonzero(refits != data.y)).tolist() != []


def test_a_large_problem_gets_neither_path_nor_refits(no_plots, monkeypatch):
    monkeypatch.setattr(findings.stability, "MOST_ROWS", 59)
    assert not re.search("breakpoint|left out", words(qpsvm.compare(OVERLAP, **QUICK)))
