"""Each mistake is made with raw CVXOPT or LIBSVM, and must be named, with no other beside it."""

from dataclasses import replace

import cvxopt
import numpy as np
import pytest
from sklearn.svm import SVC

import qpsvm
from qpsvm.verify.grade.cases import exact_cases

KERNELS = {"linear": qpsvm.Linear(), "rbf": qpsvm.RBF(0.3), "poly": qpsvm.Polynomial(2, 0.5)}
C = 2.0
rng = np.random.default_rng(4)
y = np.where(np.arange(30) % 3, -1.0, 1.0)
X = rng.normal(size=(30, 2)) + 0.6 * y[:, None] + [1, 0.5]
N = len(y)


def dual(K, y=y, C=C, equality=True, **options):
    """(α, b) as an interior-point solver leaves them: no α is exactly 0 or C."""
    n = len(y)
    G, h = -np.eye(n), np.zeros(n)
    if np.isfinite(C):
        G, h = np.vstack([G, -G]), np.r_[h, np.full(n, C)]
    parts = K * np.outer(y, y), -np.ones(n), G, h, *((y[None], 0.0) if equality else ())
    options = {"show_progress": False, "abstol": 1e-10, "reltol": 1e-10} | options
    found = cvxopt.solvers.qp(*map(cvxopt.matrix, parts), options=options)
    return np.ravel(found["x"]), found["y"][0] if equality else 0.0


def libsvm(K, **options):
    model, alpha = SVC(kernel="precomputed", C=C, **options).fit(K, y), np.zeros(N)
    alpha[model.support_] = abs(model.dual_coef_[0])
    return alpha, model.intercept_[0]


def with_b(formula):
    def answer(K):
        alpha, b = dual(K)
        return alpha, formula(y - K @ (alpha * y), alpha, b)

    return answer


def penalised(K, C=C):
    alpha = dual(K + 1, C=C, equality=False)[0]
    return alpha, alpha @ y


MISTAKES = {
    "b-sign": with_b(lambda each, alpha, b: -b),
    "b-bounded": with_b(lambda each, alpha, b: each[alpha > 1e-5].mean()),
    "b-all-rows": with_b(lambda each, alpha, b: each.mean()),
    "b-hard-margin": with_b(lambda each, alpha, b: (each[y > 0].max() + each[y < 0].min()) / 2),
    "b-missing": with_b(lambda each, alpha, b: 0),
    "b-wrong": with_b(lambda each, alpha, b: b + 0.123),
    "no-equality": lambda K: dual(K, equality=False),
    "half-dropped": lambda K: dual(2 * K),
    "other-C": lambda K: dual(K, C=0.37),
    "penalised-intercept": penalised,
    "squared-hinge": lambda K: dual(K + np.eye(N) / (2 * C), C=np.inf),
    "liblinear": lambda K: penalised(K + np.eye(N) / (2 * C), np.inf),
}


def causes(kernel="linear", **answer):
    result = qpsvm.audit(X, y, kernel=KERNELS[kernel], C=C, **answer)
    assert result.wrong
    return [cause.name for cause in result.causes]


@pytest.mark.parametrize("kernel", KERNELS)
def test_raw_interior_points_and_libsvm_pass(kernel):
    K = KERNELS[kernel](X)
    for (alpha, b), tol in (dual(K), None), (libsvm(K), 1e-3):
        assert qpsvm.audit(X, y, alpha=alpha, b=b, kernel=KERNELS[kernel], C=C, tol=tol).optimal


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_from_alpha(name, kernel):
    alpha, b = MISTAKES[name](KERNELS[kernel](X))
    assert causes(kernel, alpha=alpha, b=b) == [name]


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_from_w(name):
    alpha, b = MISTAKES[name](X @ X.T)
    # Halving α changes w only through C here, so take the other way of dropping the ½.
    alpha, b = dual(X @ X.T, C=C / 2) if name == "half-dropped" else (alpha, b)
    assert causes(w=X.T @ (alpha * y), b=b) == [name]


def test_signs_in_alpha_and_w():
    alpha, b = dual(X @ X.T)
    assert causes(alpha=alpha * y, b=b) == ["signed-alpha"]
    assert causes(alpha=-alpha, b=b) == ["negated-alpha"]
    assert causes(alpha=alpha * y, b=-b) == ["signed-alpha", "b-sign"]
    assert causes(w=-X.T @ (alpha * y), b=-b) == ["classes-swapped"]
    assert causes(alpha=alpha, w=X.T @ alpha, b=b) == ["w-mismatch"]
    assert causes(alpha=1.3 * alpha) == ["scaled"]


def test_a_mistake_shows_through_an_inaccurate_solver():
    alpha, b = libsvm(KERNELS["rbf"](X))
    assert causes("rbf", alpha=alpha, b=-b) == ["stopped-early", "b-sign"]
    assert causes("rbf", alpha=libsvm(2 * KERNELS["rbf"](X))[0]) == ["half-dropped"]


def test_labels_0_and_1():
    assert causes(alpha=dual(X @ X.T, y=(y > 0) * 1.0)[0]) == ["labels-0-1"]


def test_no_upper_bound_with_and_without_a_hard_margin():
    assert causes("rbf", alpha=dual(KERNELS["rbf"](X), C=np.inf)[0]) == ["no-upper-bound"]
    assert causes(alpha=dual(X @ X.T, C=np.inf, maxiters=8)[0]) == ["no-upper-bound"]


@pytest.mark.parametrize(("kernel", "gamma"), [("rbf", 0.83), ("rbf", 1 / 0.18), ("poly", 1.7)])
def test_another_gamma_is_found(kernel, gamma):
    alpha = libsvm(replace(KERNELS[kernel], gamma=gamma)(X), tol=1e-6)[0]
    (cause,) = qpsvm.audit(X, y, alpha=alpha, kernel=KERNELS[kernel], C=C).causes
    assert cause.name == "other-gamma"
    assert f"γ = {gamma:.4g}" in cause.sentence


def test_another_kernel():
    assert causes("poly", alpha=dual(qpsvm.Polynomial(2, 0.5, 0)(X))[0]) == ["other-kernel"]


@pytest.mark.parametrize("name", ["just_inside_tiny_alpha", "scale_1e6_hard", "tiny_C"])
def test_a_cut_off(name):
    case = next(case for case in exact_cases() if case.name == name)
    alpha = np.array(case.expect["alpha"])
    answer = {"alpha": alpha * (alpha > 1e-5), "kernel": case.kernel, "C": case.C, "tol": 1e-8}
    result = qpsvm.audit(case.X, case.y, **answer)
    # Where nothing is left, the solver may as well have taken no step.
    found = result.causes if answer["alpha"].any() else result.suspects
    assert [cause.name for cause in found] == ["cut-off"]


def test_a_cut_off_in_alpha_and_in_w_on_large_features():
    alpha = dual(X @ X.T)[0] / 1e4
    kept = alpha * (alpha > 1e-4)
    assert ((alpha > 1e-8) & (kept == 0)).any()
    for answer in {"alpha": kept}, {"w": 100 * X.T @ (kept * y)}:
        assert [c.name for c in qpsvm.audit(100 * X, y, C=C / 1e4, **answer).causes] == ["cut-off"]


@pytest.mark.filterwarnings("ignore:Solver terminated early")
@pytest.mark.parametrize("kernel", KERNELS)
def test_stopping_early_is_given_no_other_name(kernel):
    K = KERNELS[kernel](X)
    answers = [libsvm(K, max_iter=steps, tol=1e-9) for steps in (1, 2, 5, 12, 14, 16, 18)]
    found = [causes(kernel, alpha=alpha, b=b) for alpha, b in (*answers, dual(K, maxiters=6))]
    # Only a step that no bound cut short leaves its mark on α. A model says so itself.
    assert {name for names in found for name in names} == {"stopped-early"}
    model = SVC(kernel="precomputed", max_iter=1).fit(K, y)
    assert [cause.name for cause in qpsvm.audit(K, y, model=model).causes] == ["stopped-early"]


@pytest.mark.parametrize("kernel", KERNELS)
def test_noise_is_given_no_cause(kernel):
    rng, alpha = np.random.default_rng(0), dual(KERNELS[kernel](X))[0]
    assert causes(kernel, alpha=rng.uniform(0, C, N)) == []
    assert causes(kernel, alpha=alpha * rng.uniform(0.5, 1.5, N)) == []


def test_a_dual_objective_above_the_optimum_is_no_early_stop():
    # A negative α, tiny beside the others, all but cancels their w.
    alpha = [2.615206e19, -2.615206e14 + 2.46e5, 2.615206e19 - 2.615206e14 + 2.46e5]
    result = qpsvm.audit([[1e-5], [1], [0]], [1, 1, -1], alpha=alpha, C=np.inf, tol=1e-3)
    assert not result.optimal
    assert "stopped early" not in str(result)
