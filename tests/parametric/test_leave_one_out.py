"""Leave-one-out against refits: by scikit-learn, and in exact arithmetic."""

import json
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC

import qpsvm
from qpsvm.cli import main
from qpsvm.datasets import load
from qpsvm.parametric.refits import Refits


def solved(X, y, kernel=None, C=1, weights=None, intercept=True, **options):
    return qpsvm.solve(
        qpsvm.KernelDual(X, y, kernel, C, weights=weights, intercept=intercept), **options
    )


@pytest.mark.parametrize("seed", range(30))
def test_on_a_grid_it_equals_exact_refits(grid, seed):
    X, y, kernel, weights, intercept = grid(seed)
    C, K = [0.01, 0.25, 1, 10, 1000][seed // 6], kernel(X).astype(int)
    found = qpsvm.leave_one_out(solved(X, y, kernel, C, weights, intercept))
    for row in range(len(y)):
        rest = np.arange(len(y)) != row
        if len(set(y[rest])) == 1:
            assert row in found.certain_errors or not intercept
            continue
        kept = None if weights is None else weights[rest]
        refit = solved(X[rest], y[rest], kernel, C, kept, intercept, exact=True)
        score = np.array(refit.proof.alpha) @ (y * K[row])[rest]
        low, high = sorted(y[row] * (score + b) for b in refit.proof.b_interval or [Fraction()] * 2)
        assert (row in found.errors, row in found.open) == (low + high < 0, low <= 0 <= high)
        assert found.margin_intervals[row] == pytest.approx([float(low), float(high)], abs=1e-7)
        assert found.widths[row] == pytest.approx(refit.margin_width)
    for name in "support vectors", "radius over margin", "xi-alpha":
        assert found.bounds[name] is None or found.bounds[name] >= len(found.certain_errors)


@pytest.mark.parametrize(("form", "C"), [("dense", 0.3), ("sparse", 1), ("precomputed", 30)])
def test_it_equals_refits_by_scikit_learn(form, C):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(70, 4))
    y, kernel = X[:, 0] + rng.normal(size=70) > 0.3, qpsvm.RBF(0.4)
    peer = SVC(C=C, gamma=0.4, tol=1e-9)
    f = cross_val_predict(peer, X, y, cv=LeaveOneOut(), method="decision_function")
    margins = np.where(y, f, -f)
    given = {"dense": X, "sparse": sparse.csr_array(X), "precomputed": kernel(X)}[form]
    solution = solved(given, y, "precomputed" if form == "precomputed" else kernel, C)
    found = qpsvm.leave_one_out(solution)
    assert found.errors.tolist() == np.flatnonzero(margins < 0).tolist()
    assert found.margins == pytest.approx(margins, abs=1e-4)
    row = solution.support[0]
    assert found.without(row).margin_width == pytest.approx(found.widths[row])

    # The bounds decide many rows, and none wrongly even if their guess is spoiled.
    refits = Refits(solution)
    assert np.count_nonzero(refits._by_bounds(solution.support)) > 10
    moves, shifts, spans = refits.directions(solution.support)
    for factor in -1, 0, 0.5, 1, 3:
        guess = factor * moves, shifts * factor, spans
        refits.directions = lambda rows, guess=guess: guess
        assert (refits._by_bounds(solution.support) * margins[solution.support] >= 0).all()


def test_a_wrong_walk_is_not_believed(monkeypatch):
    solution = solved(load("overlap").rows(np.arange(20)), None)
    right, walk = qpsvm.leave_one_out(solution).margins, Refits._walk
    monkeypatch.setattr(Refits, "_walk", lambda *a: (walk(*a)[0], walk(*a)[1] + 0.01))
    assert qpsvm.leave_one_out(solution).margins == pytest.approx(right)


def test_an_interval_of_b_and_a_tie_are_left_open():
    # Without row 2, C is too small for the other two to fix b: any from −1 to 0.99 is optimal.
    found = qpsvm.leave_one_out(solved([[0], [1], [3]], [0, 1, 1], C=0.01))
    assert found.margin_intervals[2] == pytest.approx([-0.97, 1.02])
    assert (found.errors.tolist(), found.open.tolist()) == ([0, 1], [1, 2])
    assert found.certain_errors.tolist() == [0]
    assert "interval of optimal b" in str(found)
    tie = qpsvm.leave_one_out(solved([[0], [1], [2], [-1]], [0, 1, 1, 0], C=np.inf), rows=[1])
    assert (tie.errors.tolist(), tie.open.tolist(), tie.margins.tolist()) == ([], [1], [0])


def test_the_bounds_by_hand():
    # The hard margin has w = 1 and α = ½ on the points at ±1. The data span 6, and K −9 to 9.
    found = qpsvm.leave_one_out(solved([[-3], [-1], [1], [3], [3]], [0, 0, 1, 1, 1], C=np.inf))
    expected = {"support vectors": 2, "radius over margin": 36, "xi-alpha": 2, "span": 2}
    assert found.bounds == pytest.approx(expected)
    copies = qpsvm.leave_one_out(solved([[-1], [-1], [1], [1]], [0, 0, 1, 1]))
    assert not len(copies.errors)
    assert "α is not unique" in " ".join(copies.notes())


def test_a_loose_solution_is_finished_first():
    data = load("moons")
    loose, fine = (solved(data, None, "rbf", repair=r, backend="smo") for r in (False, True))
    assert qpsvm.leave_one_out(loose).margins == pytest.approx(qpsvm.leave_one_out(fine).margins)


def test_refusals():
    data = load("five-points")
    for other in (
        qpsvm.RegressionDual,
        qpsvm.SquaredSlackDual,
        qpsvm.OneClassDual,
        qpsvm.RankingDual,
        qpsvm.NuDual,
    ):
        with pytest.raises(qpsvm.InputError, match="covers two classes"):
            qpsvm.leave_one_out(qpsvm.solve(other(data)))
    for rows in [5], [-1], [0.5], []:
        with pytest.raises(qpsvm.InputError, match="from 0 to 4"):
            qpsvm.leave_one_out(solved(data, None), rows)
    with pytest.raises(qpsvm.InputError, match="class by itself"):
        qpsvm.leave_one_out(solved([[0], [1], [2]], [0, 1, 1])).without(0)
    with pytest.raises(qpsvm.InputError, match="for classes"):
        qpsvm.tune(data, model="svr", leave_one_out=True)


def test_tune_scores_three_classes_as_refits_do():
    data, Cs = load("iris").rows(np.arange(0, 150, 4)), [0.7, 20]
    search = qpsvm.tune(data, kernel="rbf", gamma=2, C=Cs, leave_one_out=True, jobs=1)
    peers = (SVC(C=C, gamma=2, tol=1e-9) for C in Cs)
    right = [cross_val_predict(peer, data.X, data.y, cv=LeaveOneOut()) == data.y for peer in peers]
    assert search.scores[0] == pytest.approx(np.mean(right, axis=1))
    assert "by leave-one-out" in str(search)


def test_the_commands(tmp_path, capsys):
    model = ["five-points", "--kernel", "poly", "-C", "100", "--leave-one-out", "--json"]
    assert main(["solve", *model, "--points", str(tmp_path / "points.csv")]) == 0
    assert json.loads(capsys.readouterr().out)["leave_one_out"]["errors"] == [1, 4]
    assert (tmp_path / "points.csv").read_text().splitlines()[2].endswith("misclassified")
    assert main(["tune", *model, "--gamma", "1"]) == 0
    assert json.loads(capsys.readouterr().out)["score"] == pytest.approx(0.6)
    assert main(["solve", *model, "--model", "svr"]) == 2
