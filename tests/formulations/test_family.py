"""Every model of the family against the same model written afresh in CVXPY."""

import itertools
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm

import qpsvm
from qpsvm.check.certificate import Candidate, certify
from qpsvm.formulations import DualForm
from qpsvm.problem import prepare
from qpsvm.problem.ranking import ordered_pairs

C, EPSILON, NU = 2.0, 0.3, 0.35


def squared_slack(F, y):
    w, b = cp.Variable(F.shape[1]), cp.Variable()
    loss = cp.sum_squares(cp.pos(1 - cp.multiply(np.where(y > 0, 1, -1), F @ w + b)))
    return cp.sum_squares(w) / 2 + C * loss, F @ w + b


def regression(F, y):
    w, b = cp.Variable(F.shape[1]), cp.Variable()
    return cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(cp.abs(y - F @ w - b) - EPSILON)), F @ w + b


def one_class(F, y):
    w, rho = cp.Variable(F.shape[1]), cp.Variable()
    return cp.sum_squares(w) / 2 - NU * len(F) * rho + cp.sum(cp.pos(rho - F @ w)), F @ w - rho


def ranking(F, y):
    f = F @ (w := cp.Variable(F.shape[1]))
    above, below = np.nonzero(y[:, None] > y)
    return cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - f[above] + f[below])), f


def weston_watkins(F, y):
    own = 1.0 * (y[:, None] == np.unique(y))
    W, b = cp.Variable((F.shape[1], own.shape[1])), cp.Variable((1, own.shape[1]))
    f = F @ W + np.ones((len(F), 1)) @ b
    lead = cp.multiply(own, f) @ np.ones((own.shape[1],) * 2) - f
    return cp.sum_squares(W) / 2 + C * cp.sum(cp.multiply(1 - own, cp.pos(1 - lead))), f


MODELS = {
    "SquaredSlack": (squared_slack, lambda y: {"y": y > 0, "C": C}),
    "Regression": (regression, lambda y: {"y": y, "C": C, "epsilon": EPSILON}),
    "OneClass": (one_class, lambda y: {"nu": NU}),
    "Ranking": (ranking, lambda y: {"y": y, "C": C}),
    "WestonWatkins": (weston_watkins, lambda y: {"y": y, "C": C}),
}
KERNELS = {
    "linear": (qpsvm.Linear(), lambda X: X @ X.T),
    "poly": (qpsvm.Polynomial(), lambda X: (X @ X.T + 1) ** 2),
    "rbf": (qpsvm.RBF(0.5), lambda X: np.exp(-0.5 * ((X[:, None] - X) ** 2).sum(axis=2))),
}


def sample(n=12, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(n) % 3 * 1.0
    return (random.normal(size=(n, 2)) + np.c_[y + 1, y**2 / 2]).round(2), y


X0, Y0 = sample()
DATA = {
    "plain": (X0, Y0),
    "duplicates with other labels": (np.r_[X0[:5], X0[:5]], np.r_[Y0[:5], Y0[3:7], 0]),
    "one point repeated": (np.ones((6, 2)), Y0[:6]),
    "a class of one": (X0[:7], np.array([0.0, 1, 1, 1, 1, 1, 2])),
    "two points": (X0[:2], Y0[:2]),
}
CASES = [("plain", "poly"), *itertools.product(DATA, ["linear", "rbf"])]


def forms(model, X, **options):
    return [getattr(qpsvm, model + side)(X, **options) for side in ("Primal", "Dual")]


@pytest.mark.parametrize(("data", "kernel"), CASES)
@pytest.mark.parametrize("model", MODELS)
def test_backends_agree_with_each_other_and_with_cvxpy(model, data, kernel):
    (X, y), (kernel, gram), (written, options) = DATA[data], KERNELS[kernel], MODELS[model]
    values, vectors = np.linalg.eigh(gram(X))
    objective, f = written(vectors * np.sqrt(np.where(values > 1e-11, values, 0)), y)
    optimum = cp.Problem(cp.Minimize(objective)).solve("CLARABEL")

    report = qpsvm.compare(forms(model, X, kernel=kernel, **options(y)))
    assert report.verdict in ("agree", "equivalent"), report
    assert len({run.solver for run in report.runs if run.status == "optimal"}) >= 3
    for solution in filter(None, report.solutions):
        assert solution.objective == pytest.approx(optimum, rel=1e-6, abs=1e-7)
    # f is unique up to its intercepts, and ours must attain the optimum with its own.
    ours = report.solution.decision_function(X)
    assert ours - ours[0] == pytest.approx(f.value - f.value[0], abs=2e-3)
    if model != "Ranking":
        attained = cp.Problem(cp.Minimize(objective + 1e4 * cp.sum(cp.abs(f - ours))))
        assert attained.solve("CLARABEL") == pytest.approx(optimum, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_the_printed_qps_have_the_optimum_of_the_model(model):
    primal, dual = forms(model, X0, kernel=qpsvm.RBF(0.5), **MODELS[model][1](Y0))
    optimum = qpsvm.solve(dual).objective
    assert qpsvm.solve(primal.qp).objective == pytest.approx(optimum)
    assert qpsvm.solve(dual.qp).objective == pytest.approx(-optimum)
    assert "margin" in repr(primal)


@pytest.mark.parametrize("model", MODELS)
def test_sparse_and_precomputed_input_give_the_same_machine(model):
    dual, options = getattr(qpsvm, model + "Dual"), MODELS[model][1](Y0)
    Z = sample(4, seed=1)[0]
    expected = qpsvm.solve(dual(X0, **options)).decision_function(Z)
    found = qpsvm.solve(dual(sparse.csr_array(X0), **options)).decision_function(Z)
    assert found == pytest.approx(expected, abs=1e-7)
    found = qpsvm.solve(dual(X0 @ X0.T, kernel="precomputed", **options))
    assert found.decision_function(Z @ X0.T) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("model", sorted(MODELS.keys() - {"OneClass"}))
def test_a_far_shift_changes_only_the_intercepts(model):
    near = qpsvm.solve(forms(model, X0, **MODELS[model][1](Y0))[0])
    report = qpsvm.compare(forms(model, X0 + 1e6, **MODELS[model][1](Y0)))
    assert report.verdict in ("agree", "equivalent"), report
    assert report.solution.w == pytest.approx(near.w, abs=1e-7)


def test_squared_slack_on_the_five_points():
    data = qpsvm.datasets.load("five-points")
    solution = qpsvm.solve(qpsvm.SquaredSlackDual(data, C=100, kernel=qpsvm.Polynomial()))
    assert (solution.b, solution.objective) == pytest.approx((8.768, 7.131), abs=5e-4)
    assert solution.slack == pytest.approx(solution.alpha / 200)


def test_regression_and_one_class_match_libsvm():
    X, y = sample(60)
    ours = qpsvm.solve(qpsvm.RegressionDual(X, y, 3, epsilon=0.2, kernel=qpsvm.RBF(0.5)))
    peer = svm.SVR(C=3, epsilon=0.2, gamma=0.5, tol=1e-9).fit(X, y)
    assert ours.predict(X) == pytest.approx(peer.predict(X), abs=1e-5)
    ours = qpsvm.solve(qpsvm.OneClassDual(X, nu=0.2, kernel=qpsvm.RBF(0.5)))
    peer = svm.OneClassSVM(nu=0.2, gamma=0.5, tol=1e-9).fit(X)
    assert ours.decision_function(X) == pytest.approx(peer.decision_function(X), abs=1e-5)
    assert (ours.predict(X) == -1).sum() <= 0.2 * 60 <= len(ours.support)
    assert (ours.predict(X)[ours.free] == 1).all()


def test_exact_proofs_are_of_the_decimals_as_typed():
    tube = qpsvm.RegressionDual([[0], [1]], [0.1, 0.7], 10, epsilon=0.2)
    assert qpsvm.solve(tube, exact=True).proof.w == (Fraction(1, 5),)
    wide = qpsvm.RegressionDual([[0], [1]], [0, 1e9], 1e10, epsilon=1e-12)
    assert qpsvm.solve(wide, exact=True).proof.w == (10**9 - Fraction(2, 10**12),)
    squared = qpsvm.SquaredSlackDual([[-1], [1]], [-1, 1], C=3)
    assert qpsvm.solve(squared, exact=True).proof.alpha == (Fraction(6, 13),) * 2
    weighted = qpsvm.OneClassDual([[1], [2]], nu=0.5, weights=[0.1, 0.2])
    assert qpsvm.solve(weighted, exact=True).proof.alpha == (Fraction(1, 10), Fraction(1, 20))
    order = qpsvm.RankingDual([[0.3], [0.1]], C=100, pairs=[(0, 1)])
    assert qpsvm.solve(order, exact=True).proof.w == (5,)
    share = qpsvm.OneClassDual(np.arange(1.0, 101), nu=0.07)
    assert len(qpsvm.solve(share, exact=True).support) == 7


@pytest.mark.parametrize("nu", [1e-6, 1])
def test_nu_at_its_ends(nu):
    report = qpsvm.compare(forms("OneClass", X0, nu=nu, kernel=qpsvm.RBF(0.5)))
    assert report.verdict == "agree", report
    assert report.solution.alpha.sum() == pytest.approx(nu * len(X0))


@pytest.mark.parametrize(("y", "epsilon"), [(Y0, 5), (Y0, 0), (0 * Y0 + 7, 0.1), (0 * Y0, 0)])
def test_degenerate_tubes(y, epsilon):
    report = qpsvm.compare(forms("Regression", X0, y=y, epsilon=epsilon))
    assert report.verdict in ("agree", "equivalent"), report
    assert (report.solution.objective > 1e-12) == (np.ptp(y) > 2 * epsilon)


def test_weston_watkins_for_two_classes_is_the_soft_margin_with_twice_c():
    joint = qpsvm.solve(qpsvm.WestonWatkinsPrimal(X0, Y0 > 0, C=1))
    binary = qpsvm.solve(qpsvm.SoftMarginPrimal(X0, Y0 > 0, C=2))
    assert joint.w[2:] - joint.w[:2] == pytest.approx(binary.w)
    assert joint.intercepts == pytest.approx([binary.b])


@pytest.mark.parametrize("exact", [False, True])
def test_weston_watkins_reports_points_and_classes(exact):
    names = np.array(["c", "a", "b"])[Y0.astype(int)]
    X = X0 + 5 * Y0[:, None]
    solution = qpsvm.solve(qpsvm.WestonWatkinsDual(X, names, C=100), exact=exact)
    scores = X @ solution.w.reshape(3, 2).T + np.r_[0, solution.intercepts]
    assert solution.decision_function(X) == pytest.approx(scores)
    assert (solution.predict(X) == names).all()
    lead = np.diff(np.sort(scores)[:, 1:])[:, 0]
    assert " over " in solution.points().label.iloc[0]
    assert solution.support.tolist() == np.flatnonzero(lead < 1 + 1e-9).tolist()


def test_pairs_come_from_levels_within_groups():
    random = np.random.default_rng(0)
    y, groups = random.integers(4, size=30), random.choice(list("abc"), 30)
    expected = np.argwhere((y[:, None] > y) & (groups[:, None] == groups))
    assert ordered_pairs(y, groups).tolist() == expected.tolist()
    grades = pd.Series(pd.Categorical(["mid", "low", "high"], ["low", "mid", "high"], True))
    assert qpsvm.RankingDual(X0[:3], grades).problem.pairs.tolist() == [[0, 1], [2, 0], [2, 1]]


def test_the_rounding_bound_of_a_ranking_covers_the_cancellation_in_its_kernel():
    problem = qpsvm.RankingDual(X0, Y0, kernel=qpsvm.RBF(1e-7)).problem
    answer = Candidate.of(problem, np.full(len(problem.pairs), 1e8), [])
    K, (i, j) = np.expm1(-1e-7 * ((X0[:, None] - X0) ** 2).sum(axis=2)), problem.pairs.T
    f = (K[:, i] - K[:, j]) @ answer.alpha  # the same sum, without the 1s that cancel
    assert (abs(answer.margins - (f[i] - f[j])) <= answer.rounding).all()


def test_a_cycle_of_pairs_has_no_ranking():
    solution = qpsvm.solve(qpsvm.RankingDual(X0[:3], pairs=[(0, 1), (1, 2), (2, 0)]))
    assert solution.w == pytest.approx([0, 0])
    assert solution.objective == pytest.approx(3)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        *[("OneClass", {"nu": nu}, r"\(0, 1\]") for nu in (0, -1, 1.5, np.nan, "half")],
        ("Regression", {"y": Y0, "epsilon": -1}, "0 or more"),
        ("Regression", {"y": ["a"] * 12}, "real numbers"),
        ("SquaredSlack", {"y": Y0 > 0, "C": np.inf}, "C is inf"),
        ("WestonWatkins", {"y": 0 * Y0}, "only one class"),
        ("Ranking", {"y": 0 * Y0}, "no pair"),
        ("Ranking", {"y": Y0, "groups": Y0}, "within a group"),
        ("Ranking", {"y": list("ab") * 6}, "no order"),
        ("Ranking", {"pairs": [(0, 12)]}, "from 0 to 11"),
        ("Ranking", {"pairs": [(0, 1), (3, 3)]}, "Pair 1"),
    ],
)
def test_bad_input(model, options, message):
    with pytest.raises(qpsvm.InputError, match=message):
        forms(model, X0, **options)


def test_too_many_pairs_are_refused_before_they_are_listed():
    with pytest.raises(qpsvm.TooLarge, match="4,999,950,000 pairs"):
        qpsvm.RankingDual(np.arange(1e5), np.arange(1e5))


def test_f_has_only_the_intercept_that_enters_as_it_does():
    # The ν-SVM: yᵢf(xᵢ) ≥ ρ − ξᵢ, with a reward for ρ. Here w = 1.5, and the boundary is at 2.5.
    data, kernel = prepare([0, 1, 4, 5], [0, 0, 1, 1], None)
    y = data.signs
    for E, c in (np.c_[y, -np.ones(4)], [0, -1]), (np.c_[-np.ones(4), y], [-1, 0]):
        problem = qpsvm.Problem.of(data, kernel, y, 0.6, E=E, c=c, target=0)
        solution = qpsvm.solve(AnyDual.of(problem))
        assert solution.decision_function([2.5, 3.5]) == pytest.approx([0, 1.5])
        assert solution.b == pytest.approx(-3.75)
        assert solution.predict([2, 3]).tolist() == [0, 1]
    by_group = qpsvm.Problem.of(data, kernel, y, 1, E=y[:, None] * np.eye(2)[[0, 1, 0, 1]])
    with pytest.raises(qpsvm.InputError, match="no intercept is the b of f"):
        qpsvm.solve(AnyDual.of(by_group)).predict([2])


class AnyDual(DualForm):
    def state(self, problem):
        return problem.stated_dual()


@pytest.mark.parametrize("seed", range(4))
def test_one_class_around_the_origin_is_certified_at_w_0(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 20)) * 10 ** rng.uniform(-2, 3, 20)
    solution = qpsvm.solve(qpsvm.OneClassDual(X, nu=0.3), "cvxopt")
    assert solution.optimal
    assert abs(X @ solution.w).max() < 1e-12
    # The same α leaves a small but true w on shifted points, and that is not excused.
    shifted = qpsvm.OneClassDual(X + 1e-9, nu=0.3).problem
    assert not certify(Candidate.of(shifted, solution.alpha, 0), 1e-8).optimal
