"""The tables of points and of weights, as `solve` prints and writes them."""

import csv
import re

import numpy as np
import pytest
from sklearn import svm

import qpsvm
from qpsvm import datasets
from qpsvm.cli import main
from qpsvm.plots.style import class_names
from qpsvm.text import shortened

IRIS = datasets.load("iris")
X = np.linspace(0, 6, 30)[:, None]
Y = np.sin(X[:, 0]) + 0.2 * np.random.default_rng(0).normal(size=30)


@pytest.mark.parametrize(
    ("form", "peer", "options"),
    [
        (qpsvm.RegressionDual, svm.SVR, {"epsilon": 0.1}),
        (qpsvm.RegressionDual, svm.SVR, {"epsilon": 0}),
        (qpsvm.NuRegressionDual, svm.NuSVR, {"nu": 0.5}),
    ],
)
def test_regression_agrees_with_libsvm_point_by_point(form, peer, options):
    solution = qpsvm.solve(form(X, Y, kernel=qpsvm.RBF(1), **options))
    points, fitted = solution.points(), peer(gamma=1, tol=1e-9, **options).fit(X, Y)
    assert points.index.tolist() == list(range(30))
    assert points.prediction.to_numpy() == pytest.approx(fitted.predict(X), abs=1e-4)
    assert points.residual.to_numpy() == pytest.approx(Y - fitted.predict(X), abs=1e-4)
    assert np.flatnonzero(points.alpha).tolist() == sorted(fitted.support_)
    assert points.coefficient.iloc[fitted.support_].to_numpy() == pytest.approx(
        fitted.dual_coef_[0], abs=1e-2
    )
    beyond = (abs(Y - fitted.predict(X)) - solution.epsilon).round(4)
    places = np.select([beyond < 0, beyond == 0], ["inside", "on"], "outside")
    assert points.role.tolist() == [f"{place} the tube" for place in places]
    assert len(solution.alpha) == len(solution.slack) == len(solution.roles) == 60


def test_the_command_writes_each_point_once(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("x,y\n0,0\n1,1\n2,9\n2,-9\n4,3\n")
    options = f"--model svr -C 10 --epsilon 0.5 --label y --exact --points {tmp_path / 'p.csv'}"
    assert main(["solve", str(tmp_path / "a.csv"), *options.split()]) == 0
    assert re.search(r"2 +9 +1.5 +7.5 +10 +7 +outside the tube", capsys.readouterr().out)
    lines = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    assert {"row", "label", "alpha", "slack", "margin", "role"} < set(lines[0])
    assert [float(line["prediction"]) for line in lines] == [0.5, 1, 1.5, 1.5, 2.5]


def test_one_class_has_inliers_and_outliers():
    points = datasets.load("blobs").X
    solution = qpsvm.solve(qpsvm.OneClassDual(points, nu=0.3, kernel=qpsvm.RBF(0.5)))
    f = svm.OneClassSVM(nu=0.3, gamma=0.5, tol=1e-9).fit(points).decision_function(points).round(5)
    roles = np.select([f > 0, f == 0], ["inlier", "inlier, on the boundary"], "outlier")
    assert solution.points().role.tolist() == roles.tolist()
    assert ((roles == "outlier") == (solution.predict(points) < 0)).all()


def test_ranking_speaks_of_pairs():
    pairs = [(2, 0), (1, 0), (2, 1), (0, 1), (3, 1)]
    solution = qpsvm.solve(qpsvm.RankingDual([0, 1, 2, 1], pairs=pairs, C=10))
    points = solution.points()  # w = 1
    assert list(zip(points.above, points.below, strict=True)) == pairs
    on = "in order, on the margin"
    assert points.role.tolist() == ["in order", on, on, "reversed", "tied"]
    assert re.search("worst pair.*pair +row above +row below", str(solution), re.S)


def test_many_classes_have_each_point_once_with_its_rival():
    solution = qpsvm.solve(qpsvm.WestonWatkinsDual(IRIS, C=0.1))
    points, scores = solution.points(), solution.decision_function(IRIS.X)
    own = IRIS.y[:, None] == IRIS.classes
    others = np.where(own, -np.inf, scores)
    assert points.rival.tolist() == IRIS.classes[others.argmax(axis=1)].tolist()
    assert points.margin.to_numpy() == pytest.approx(scores[own] - others.max(axis=1))
    assert points.prediction.tolist() == solution.predict(IRIS.X).tolist()
    assert ((points.role == "misclassified") == (points.prediction != IRIS.y)).all()


TWO = IRIS.rows(np.arange(50, 150))


@pytest.mark.parametrize(
    "form",
    [
        qpsvm.Dual(TWO.standardized()),
        qpsvm.Dual(TWO.standardized(), intercept=False),
        qpsvm.WestonWatkinsDual(IRIS.standardized()),
    ],
    ids=["usual", "through the origin", "many classes"],
)
def test_the_printed_weights_give_f_on_the_original_features(form):
    solution = qpsvm.solve(form)
    table, data = solution.weight_parts()[-1], form.problem.data
    assert [row[0] for row in table.rows[1:-1]] == list(IRIS.feature_names)
    f = solution.decision_function(data.X).reshape(len(data.y), -1)
    *w, b = np.array([row[-f.shape[1] :] for row in table.rows[1:]], float)
    assert IRIS.X[data.numbers()] @ w + b == pytest.approx(f, abs=1e-3)
    assert "were standardised" in str(solution)


def test_of_many_features_the_heaviest_are_named():
    data = datasets.load("breast-cancer").standardized()
    heaviest = abs(svm.SVC(kernel="linear", tol=1e-8).fit(data.X, data.y).coef_[0]).argsort()[::-1]
    text = str(qpsvm.solve(qpsvm.Dual(data)))
    named = re.findall(r"^([a-z ]+?) +-?\d\S* +-?\d\S*$", text, re.M)
    assert named == [data.feature_names[k] for k in heaviest[:12]]


@pytest.mark.parametrize(
    "names",
    [
        [f"Streptococcus pneumoniae {letter}" for letter in "ABC"],
        [f"{'long ' * 30}{letter}{' tail' * 30}" for letter in "ABC"],
        [20240101.0, 20240102.0, 20240103.0],
    ],
    ids=["at the end", "in the middle", "in the eighth digit"],
)
def test_classes_that_are_nearly_alike_are_told_apart(names):
    comparison = qpsvm.compare([0, 4, 8], names, backends=["smo"])
    assert len({tuple(row[:2]) for row in comparison.table().rows[1:]}) == 3
    pair = next(iter(comparison.pairs.values())).solution
    assert len({row[1] for row in pair.support_parts()[1].rows[1:]}) == 2
    audit = qpsvm.audit([0, 4], names[:2], alpha=[1, 1], b=5)
    table = next(part for part in audit.parts() if "label" in getattr(part, "rows", [[]])[0])
    assert len({row[1] for row in table.rows[1:]}) == 2
    assert len(set(class_names(np.array(names), 20))) == 3
    assert len(set(datasets.listed(names).split(", "))) == 3


def test_a_long_name_is_cut_in_the_middle_and_a_number_never():
    assert shortened(["abcdefghijkl", 0.1234567890123], 8) == ["abcd…jkl", "0.1234567890123"]
