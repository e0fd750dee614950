"""The path against the KKT conditions in plain fractions, known optima and scikit-learn."""

import json
import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

import qpsvm
from qpsvm.cli import main
from qpsvm.datasets import load
from qpsvm.parametric import pieces
from qpsvm.parametric.walk import Walk

typed = np.vectorize(lambda value: Fraction(repr(float(value))), [object])


def gradient(path, C, X, y, kernel, weights, intercept):
    """margin − 1 for every row. It fails unless the path is exactly optimal at C."""
    alpha, caps = path.alpha(C), C * typed(np.ones(len(y)) if weights is None else weights)
    dots = typed(X) @ typed(X).T
    G = y * ((dots if kernel.is_linear else (dots + 1) ** 2) @ (alpha * y) + path.b(C)) - 1
    assert (alpha @ y if intercept else path.b(C)) == 0
    assert ((alpha >= 0) & (alpha <= caps)).all()
    assert (G[alpha < caps] >= 0).all()
    assert (G[alpha > 0] <= 0).all()
    return G


@pytest.mark.parametrize("seed", range(24))
def test_on_a_grid_it_is_optimal_linear_between_breakpoints_and_the_same_in_floats(grid, seed):
    X, y, kernel, weights, intercept = problem = grid(seed, 14)
    path = qpsvm.path(X, y, kernel, weights=weights, intercept=intercept)
    Cs = path.fractions or (Fraction(1),)
    stretches = list(pairwise([Cs[0] / 1000, *Cs, 1000 * Cs[-1]]))
    for low, high in stretches:
        assert low < high
        gradient(path, high, *problem)
        gradient(path, (low + high) / 2, *problem)
        assert (path.alpha(low) + path.alpha(high) == 2 * path.alpha((low + high) / 2)).all()
    for event, (low, C), (_, high) in zip(path.events, stretches, stretches[1:], strict=False):
        slopes = [(path.alpha(b) - path.alpha(a)) / (b - a) for a, b in ((low, C), (C, high))]
        assert (slopes[0] != slopes[1]).any()
        assert not gradient(path, C, *problem)[event.enters + event.leaves].any()

    floats = qpsvm.path(X, y, kernel, weights=weights, intercept=intercept, exact=False)
    ours, theirs = ([event for event in p.events if event.moves] for p in (floats, path))
    assert [event.moves for event in ours] == [event.moves for event in theirs]
    assert [event.C for event in ours] == pytest.approx([float(event.C) for event in theirs])
    assert floats.ending == path.ending


def test_the_kkt_check_refutes_the_path_of_other_data(grid):
    X, y, *rest = grid(1)
    with pytest.raises(AssertionError):
        gradient(qpsvm.path(2 * X, y, rest[0]), Fraction(1), X, y, *rest)


def test_two_points_by_hand():
    path = qpsvm.path([[0], [2]], [0, 1])
    assert path.fractions == (Fraction(1, 2),)
    assert path.events[0].moves == {0: ("inside", "on"), 1: ("inside", "on")}
    assert path.w(0.1).tolist() == [Fraction(1, 5)]
    assert path.at(0.1).b_interval == pytest.approx((-1, 0.6))
    assert path.at(math.inf).alpha == pytest.approx([0.5, 0.5])


def test_copies_are_weights():
    X, y = np.array([[0], [1], [3], [2], [5]]), np.array([0, 0, 0, 1, 1])
    repeats = [1, 3, 1, 2, 1]
    copies = qpsvm.path(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert copies.fractions == qpsvm.path(X, y, weights=repeats).fractions


def test_where_w_is_always_zero_there_is_no_breakpoint_and_no_hard_margin():
    path = qpsvm.path([[-1], [0], [1]], [1, 0, 1], exact=False)
    assert (len(path.breakpoints), path.ending) == (0, "last change")
    assert path.at(7).margin_width == math.inf
    with pytest.raises(qpsvm.NotSeparable):
        path.at(math.inf)


@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(2)], ids=str)
def test_it_agrees_with_scikit_learn(form, kernel):
    data = load("moons").rows(np.arange(55))
    K = kernel(data.X)
    X = {"dense": data.X, "sparse": sparse.csr_array(data.X), "precomputed": K}[form]
    path = qpsvm.path(X, data.y, "precomputed" if form == "precomputed" else kernel)
    for C in path.breakpoints[path.breakpoints < 50][::9] * 1.001:
        solution, peer = path.at(C), SVC(C=C, kernel="precomputed", tol=1e-9).fit(K, data.y)
        assert (solution.status, solution.run.backend) == ("optimal", "the path")
        assert solution.decision_function(X) == pytest.approx(peer.decision_function(K), abs=1e-4)
        assert path.alpha(C) == pytest.approx(solution.alpha, abs=1e-7 * C)


def test_a_far_row_hides_no_breakpoint():
    X, y = [[2e3, 2e3], [1, 2], [-1, 1], [1, 0], [-1, -1]], [-1, 1, 1, -1, 1]
    exact, floats = (qpsvm.path(X, y, qpsvm.Polynomial(), exact=exact) for exact in (True, False))
    assert floats.breakpoints == pytest.approx(exact.breakpoints, rel=1e-6, abs=0)


def test_a_stride_that_drifts_is_walked_again(monkeypatch):
    data, swap = load("overlap"), Walk._swap
    right = qpsvm.path(data).breakpoints

    def spoiled(walk, *arguments):
        swap(walk, *arguments)
        walk.values[0, ~walk.free] *= 1.01 if walk.pivots == 3 else 1

    monkeypatch.setattr(Walk, "_swap", spoiled)
    assert qpsvm.path(data).breakpoints == pytest.approx(right)
    monkeypatch.setattr(pieces, "_check", lambda walk, *_, **__: walk.refresh())
    assert qpsvm.path(data).breakpoints.tolist() != pytest.approx(right.tolist())


def test_limits_end_it_early_and_at_refuses_to_go_past_them():
    data = load("overlap")
    whole = qpsvm.path(data).breakpoints
    few, low = qpsvm.path(data, max_breakpoints=5), qpsvm.path(data, max_C=0.1)
    assert few.breakpoints.tolist() == whole[:5].tolist()
    assert (few.ending, few.limit) == ("max_breakpoints", whole[5])
    assert low.breakpoints.tolist() == whole[whole <= 0.1].tolist()
    assert low.at(0.1).optimal
    for C in 0.11, math.inf:
        with pytest.raises(qpsvm.InputError, match="max_C"):
            low.at(C)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"max_C": 0}, qpsvm.InputError, "max_C"),
        ({"max_breakpoints": 0.5}, qpsvm.InputError, "whole number"),
        ({"kernel": qpsvm.RBF(), "exact": True}, qpsvm.InputError, "rational"),
        ({"kernel": qpsvm.Sigmoid(1, -1)}, qpsvm.NotConvex, "non-convex"),
    ],
)
def test_refusals(options, error, words):
    with pytest.raises(error, match=words):
        qpsvm.path(load("overlap"), **options)


def test_the_command(capsys):
    assert main(["path", "five-points", "--kernel", "poly", "--json"]) == 0
    last = json.loads(capsys.readouterr().out)["events"][-1]
    assert (last["exact"], last["b"], last["enters"]) == ("22/3", 9, [3])
    assert main(["path", "blobs", "--no-intercept", "--json"]) == 0
    assert {event["b"] for event in json.loads(capsys.readouterr().out)["events"]} == {0}
    assert main(["path", "overlap", "--max-breakpoints", "2"]) == 0
    assert "--max-breakpoints" in capsys.readouterr().out
    assert main(["path", "overlap", "-C", "2"]) == main(["path", "overlap", "--model", "svr"]) == 2
