"""Answers to every model of the family, from raw CVXOPT on duals that are written out here."""

import cvxopt
import numpy as np
import pytest

import qpsvm

rng = np.random.default_rng(1)
N = 24
X = rng.normal(size=(N, 3)) + np.array([2, 0, -1])
t = X @ [1, -1, 0.5] + rng.normal(size=N)
y = np.where(t > np.median(t), 1.0, -1.0)
three = np.argsort(np.argsort(t)) // 8
PAIRS = np.array([(i, i + 1) if t[i] > t[i + 1] else (i + 1, i) for i in range(N - 1)])


def qp(P, q, upper, A=None, b=0.0):
    n = len(P)
    G, h = -np.eye(n), np.zeros(n)
    if upper is not None:
        G, h = np.vstack([G, -G]), np.r_[h, np.full(n, upper)]
    equality = () if A is None else (np.atleast_2d(A), np.full(len(np.atleast_2d(A)), b))
    parts = map(cvxopt.matrix, (P, np.full(n, q, dtype=float), G, h, *equality))
    found = cvxopt.solvers.qp(
        *parts, options={"show_progress": False, "abstol": 1e-11, "reltol": 1e-11}
    )
    return np.ravel(found["x"]), np.ravel(found["y"])


def family(name, kernel):
    """The problem, and its α, b and the rows Z with w = Zᵀα under the linear kernel."""
    K, yy, side = kernel(X), np.outer(y, y), np.repeat([1.0, -1.0], N)
    if name == "no intercept":
        problem = qpsvm.KernelDual(X, y, kernel, 2).problem.without_intercept()
        return problem, *qp(K * yy, -1, 2.0), y[:, None] * X
    if name == "squared slack":
        answer = qp(K * yy + np.eye(N) / 4, -1, None, y)
        return qpsvm.SquaredSlackDual(X, y, 2, kernel=kernel), *answer, y[:, None] * X
    if name == "regression":
        answer = qp(np.block([[K, -K], [-K, K]]), 0.3 - np.r_[t, -t], 2.0, side)
        return qpsvm.RegressionDual(X, t, 2, epsilon=0.3, kernel=kernel), *answer, np.r_[X, -X]
    if name == "one class":
        answer = qp(K, 0, 1.0, np.ones(N), 0.3 * N)
        return qpsvm.OneClassPrimal(X, nu=0.3, kernel=kernel), *answer, X
    if name == "ranking":
        D = np.eye(N)[PAIRS[:, 0]] - np.eye(N)[PAIRS[:, 1]]
        return (
            qpsvm.RankingDual(X, C=2, pairs=PAIRS, kernel=kernel),
            *qp(D @ K @ D.T, -1, 2.0),
            D @ X,
        )
    row, rival = np.nonzero(three[:, None] != np.arange(3))
    E = np.eye(3)[three[row]] - np.eye(3)[rival]
    alpha, b = qp((E @ E.T) * K[np.ix_(row, row)], -1, 2.0, E.T[1:])
    Z = (E[:, :, None] * X[row][:, None]).reshape(len(row), -1)
    return qpsvm.WestonWatkinsDual(X, three, 2, kernel=kernel), alpha, np.r_[0, b] + 5, Z


NAMES = "no intercept", "squared slack", "regression", "one class", "ranking", "weston-watkins"


@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.4)], ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_the_optimum_passes_and_its_neighbours_fail(name, kernel):
    problem, alpha, b, Z = family(name, kernel)
    right = [{"alpha": alpha}, {"alpha": alpha, "b": b}]
    wrong = [{"alpha": 0.9 * alpha}, {"alpha": alpha[::-1], "b": b}]
    if len(b):
        wrong.append({"alpha": alpha, "b": b + 0.1 * np.arange(1, len(b) + 1)})
    if kernel.is_linear:
        right += [{"w": Z.T @ alpha}, {"w": Z.T @ alpha, "b": b, "alpha": alpha}]
        wrong += [{"w": 1.1 * Z.T @ alpha}]
    for mark in {}, {"gap": 1e-6}:
        for answer in right:
            assert qpsvm.audit(problem, **answer, **mark).optimal
        for answer in wrong:
            result = qpsvm.audit(problem, **answer, **mark)
            assert result.wrong
    assert "NOT optimal" in str(result)
    result = qpsvm.audit(problem, **wrong[0])
    assert len(result.points()) == len(alpha)
    assert result.to_dict()["verdict"] == "disagree"
    assert "NOT optimal" in str(result)


def test_support_rows_with_coefficients():
    problem, alpha, b, _ = family("regression", qpsvm.RBF(0.4))
    beta = alpha[:N] - alpha[N:]
    rows = np.flatnonzero(abs(beta) > 1e-7)[::-1]
    assert len(rows) < N
    assert qpsvm.audit(problem, support=rows, coef=beta[rows], b=b).optimal
    assert qpsvm.audit(problem, alpha=beta, b=b).optimal
    assert qpsvm.audit(problem, support=rows, coef=-beta[rows], b=b).wrong

    five = qpsvm.KernelDual(qpsvm.datasets.load("five-points"), kernel=qpsvm.Polynomial(), C=100)
    assert qpsvm.audit(five, support=[3, 1, 4], coef=[-22 / 3, 5 / 2, 29 / 6], b=9).optimal
    assert qpsvm.audit(five, support=[3, 1, 4], alpha=[22 / 3, 5 / 2, 29 / 6], b=9).optimal
    with pytest.raises(qpsvm.InputError, match="subtract 1"):
        qpsvm.audit(five, support=[4, 2, 5], alpha=[22 / 3, 5 / 2, 29 / 6], b=9)


def test_the_gap_is_that_of_the_objective_written_out():
    alpha, b = qp(X @ X.T * np.outer(y, y), -1, 2.0, y)
    best = X.T @ (alpha * y)

    def objective(w, b):
        return w @ w / 2 + 2 * np.maximum(0, 1 - y * (X @ w + b)).sum()

    w = best + np.array([1e-3, -2e-3, 0])
    gap = objective(w, b) / objective(best, b) - 1
    assert qpsvm.audit(X, y, w=w, b=b, C=2).wrong
    assert qpsvm.audit(X, y, w=w, b=b, C=2, gap=1.001 * gap).optimal
    assert qpsvm.audit(X, y, w=w, b=b, C=2, gap=0.999 * gap).exit_code == 1
    least = min(objective(w, b) for b in y - X @ w) / objective(best, b) - 1
    assert qpsvm.audit(X, y, w=w, C=2, gap=0.5).objective_gap.value == pytest.approx(least, 1e-5)


def test_a_short_w_does_not_pass_a_hard_margin_by_its_low_objective():
    points, labels = [[-1.0], [1]], [-1, 1]
    assert qpsvm.audit(points, labels, w=[0.9999], b=0, C=np.inf, gap=1e-3).optimal
    assert qpsvm.audit(points, labels, w=[0.5], b=0, C=np.inf, gap=1e-3).wrong
    assert qpsvm.audit(points, labels, w=[1], b=0.1, C=np.inf, gap=1e-3).wrong


def test_other_conventions_in_the_family_are_named():
    problem, alpha, b, _ = family("one class", qpsvm.RBF(0.4))
    result = qpsvm.audit(problem, alpha=alpha / alpha.sum(), b=b / alpha.sum())
    assert [cause.name for cause in result.causes] == ["scaled"]
    _, alpha, b, _ = family("squared slack", qpsvm.Linear())
    (cause,) = qpsvm.audit(qpsvm.SquaredSlackDual(X, y, 4), alpha=alpha, b=b).causes
    assert (cause.name, "0.5 times the stated C" in cause.sentence) == ("other-C", True)
