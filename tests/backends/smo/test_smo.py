"""SMO's claims, checked from the dense matrix and against known optima."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel

import qpsvm
from qpsvm.backends import SMO, Claim, Settings
from qpsvm.backends.smo import trace
from qpsvm.backends.smo.batch import solve_batch
from qpsvm.kernels import RBF, Function, Linear, Polynomial, Precomputed, Sigmoid
from qpsvm.qp import QP, Gram
from qpsvm.qp.active_set import descend
from qpsvm.verify.grade.cases import exact_cases


def sample(n, d=4, noise=0.5, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    return X, np.where(X[:, 0] * X[:, 1] + X[:, 0] + noise * random.normal(size=n) > 0, 1.0, -1.0)


def dual(kernel, X, y, C):
    return QP(Gram(kernel, X, y), -1, A=y, lb=0, ub=C)


def check(qp, tol, backend=None, P=None, **settings):
    """Solve, and test every promise of an optimal answer."""
    answer = (backend or SMO()).solve(qp, Settings(tol, **settings))
    assert answer.claim == Claim.OPTIMAL, answer.message
    x, point = answer.point.x, answer.point
    assert ((qp.lb <= x) & (x <= qp.ub)).all()
    np.testing.assert_allclose(qp.A @ x, qp.b, rtol=0, atol=1e-12 * abs(x).sum())
    gradient = (qp.P if P is None else P) @ x + qp.q
    s = qp.A[0] if len(qp.b) else np.ones(qp.n)
    rises, falls = np.where(s > 0, [x < qp.ub, x > qp.lb], [x > qp.lb, x < qp.ub])
    up, down = (-s * gradient)[rises].max(), (s * gradient)[falls].max()
    assert (up + down if len(qp.b) else max(up, down)) <= tol
    assert abs(gradient + point.nu @ qp.A + point.z_box).max() <= 10 * tol
    assert ((point.z_box >= 0) | (x == qp.lb)).all()
    assert ((point.z_box <= 0) | (x == qp.ub)).all()
    return answer


@pytest.mark.parametrize("case", exact_cases(), ids=lambda case: case.name)
def test_exact_cases(case):
    qp = qpsvm.KernelDual(case.X, case.y, case.kernel, case.C).problem.dual
    answer = SMO().solve(qp, Settings())
    assert answer.iterations < 100_000
    if case.expect["status"] == "infeasible":
        assert (answer.claim, "without bound" in answer.message) == (Claim.STOPPED, True)
    elif case.expect["status"] == "optimal":
        assert -qp.objective(answer.point.x) == pytest.approx(case.expect["objective"], rel=1e-6)


@pytest.mark.parametrize(("C", "tol"), [(0.01, 1e-3), (1, 1e-8), (1000, 1e-3), (3000, 1e-4)])
def test_tol_holds_in_float64_after_a_search_in_float32(C, tol):
    X, y = sample(2500)
    check(dual(RBF(0.2), X, y, C), tol, P=rbf_kernel(X, gamma=0.2) * np.outer(y, y))


@pytest.mark.parametrize("n", [60, 700, 2100])
@pytest.mark.parametrize("shape", ["regression", "one class", "no equality", "squared", "signs"])
def test_every_shape_of_qp(shape, n):
    (X, y), kernel, side = sample(n), RBF(0.3), np.repeat([1.0, -1.0], n)
    qp = {
        "regression": lambda: QP(
            Gram(kernel, X, side, np.tile(np.arange(n), 2)),
            0.2 - side * np.tile(np.sin(2 * X[:, 0]), 2),
            A=side,
            lb=0,
            ub=1,
        ),
        "one class": lambda: QP(Gram(kernel, X), 0, A=np.ones(n), b=0.213 * n, lb=0, ub=1),
        "no equality": lambda: QP(Gram(kernel, X, y), -1, lb=0, ub=1 + X[:, 2] ** 2),
        "squared": lambda: QP(Gram(kernel, X, y, extra=np.full(n, 0.5)), -1, A=y, lb=0),
        "signs": lambda: QP(Gram(kernel, X, y), -1, A=np.sign(X[:, 3]), b=-3, lb=-0.1, ub=1),
    }[shape]()
    check(qp, 1e-4)


@pytest.mark.parametrize("cache_size", [200, 2, 0.01])
@pytest.mark.parametrize("how", ["wide", "sparse", "function", "precomputed", "dense"])
def test_every_source_of_entries_under_every_budget(how, cache_size):
    X, y = sample(1300, d=70)
    K = rbf_kernel(X, gamma=0.01)
    P = {
        "wide": Gram(RBF(0.01), X, y),
        "sparse": Gram(RBF(0.01), sparse.csr_array(X), y),
        "function": Gram(Function(lambda A, B: rbf_kernel(A, B, gamma=0.01)), X, y),
        "precomputed": Gram(Precomputed(), K, y),
        "dense": K * np.outer(y, y),
    }[how]
    check(QP(P, -1, A=y, lb=0, ub=3), 1e-3, SMO(cache_size), P=K * np.outer(y, y))


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(3, 0.25, 1), Sigmoid(1, -1)], ids=str)
def test_singular_and_indefinite_matrices_end_at_a_stationary_point(kernel):
    check(dual(kernel, *sample(2100), 1), 1e-8)


def test_a_huge_c_on_overlapping_classes_takes_exact_steps():
    answer = check(dual(Linear(), *sample(300), 1e7), 1e-3)
    assert answer.iterations < 1e6  # pair steps alone need about C of them


def test_unscaled_breast_cancer_matches_the_interior_point():
    X, y = load_breast_cancer(return_X_y=True)
    qp = dual(Linear(), X, 2.0 * y - 1, 1)
    expected = qpsvm.solve(qpsvm.SoftMarginPrimal(X, y), "cvxopt").objective
    assert -qp.objective(check(qp, 1e-6).point.x) == pytest.approx(expected, rel=1e-8)


def test_published_optima(data_dir):
    X, y = load_svmlight_file(data_dir / "libsvm/heart_scale")
    qp = dual(RBF(1 / 13), sparse.csr_array(X), y, 1)
    x = check(qp, 1e-8).point.x
    assert (round(-qp.objective(x), 4), (x > 0).sum(), (x == 1).sum()) == (100.8773, 132, 107)
    ads = pd.read_csv(data_dir / "tables/Social_Network_Ads.csv")
    qp = dual(
        Linear(),
        ads[["Age", "EstimatedSalary"]].to_numpy(float),
        2.0 * ads.Purchased.to_numpy() - 1,
        1,
    )
    assert -qp.objective(check(qp, 1e-3).point.x) == pytest.approx(151.81204, abs=1e-4)


def test_limits_are_honoured_and_admitted():
    qp = dual(RBF(0.2), *sample(2000), 10)
    answer = SMO().solve(qp, Settings(max_iterations=37))
    assert (answer.claim, answer.iterations) == (Claim.STOPPED, 37)
    answer = SMO().solve(qp, Settings(time_limit=1e-9))
    assert (answer.claim, answer.message) == (Claim.STOPPED, "it ran out of time")
    assert answer.point.finite


def test_a_tolerance_below_rounding_ends_and_says_so():
    answer = SMO().solve(dual(RBF(1), *sample(400), 1), Settings(1e-18))
    assert (answer.claim, "rounding" in answer.message) == (Claim.STOPPED, True)


def test_a_start_at_the_optimum_needs_no_step():
    qp = dual(RBF(0.2), *sample(2000), 10)
    start = check(qp, 1e-6).point.x
    kept = start.copy()
    assert check(qp, 1e-3, start=start).iterations == 0
    np.testing.assert_array_equal(start, kept)


def test_the_bits_do_not_depend_on_the_threads(monkeypatch):
    qp = dual(RBF(0.2), *sample(6000), 10)
    first = SMO().solve(qp, Settings(1e-3)).point.x
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    np.testing.assert_array_equal(SMO().solve(qp, Settings(1e-3)).point.x, first)


def test_shapes_that_it_cannot_take():
    P = np.eye(2)
    assert SMO().accepts(QP(P, 0, A=[1, -1], b=3, lb=0))
    for extra in {"A": [1, 2]}, {"A": np.eye(2)}, {"G": [1, 1]}, {"lb": -np.inf}:
        assert not SMO().accepts(QP(P, 0, **{"lb": 0} | extra))
    assert SMO().solve(QP(P, 0, A=[1, 1], b=3, lb=0, ub=1), Settings()).point is None


def test_the_trace_of_two_points_by_hand():
    # On α₀ = α₁ = a the objective is 2a² − 2a, least at ½; C = 0.2 clips the step.
    (step,) = trace(dual(Linear(), np.array([[1.0], [-1.0]]), np.array([1.0, -1.0]), 0.2))
    assert (step.i, step.j, step.clipped, step.violation) == (0, 1, True, 0)
    np.testing.assert_allclose(
        [step.x, *step.ends, step.unclipped], np.outer([0.2, 0, 0.2, 0.5], [1, 1])
    )
    assert step.objective == pytest.approx(-0.32)


@pytest.mark.parametrize("equality", [True, False])
def test_a_trace_descends_to_the_solver_s_optimum_one_pair_at_a_time(equality):
    X, y = sample(30)
    qp = QP(Gram(RBF(0.5), X, y), -1, A=y if equality else None, lb=0, ub=1)
    steps, x = trace(qp, 5000), np.zeros(30)
    for step in steps:
        pair = [step.i, step.j]
        assert set(np.flatnonzero(step.x != x)) <= set(pair)
        np.testing.assert_allclose(
            step.x[pair], step.ends[1] if step.clipped else step.unclipped, atol=1e-12
        )
        assert step.objective == pytest.approx(qp.objective(step.x), abs=1e-10)
        assert step.objective <= qp.objective(x) + 1e-12
        x = step.x
    np.testing.assert_allclose(x, check(qp, 1e-8).point.x, atol=1e-5)


@pytest.mark.parametrize("C", [1e-3, 10], ids=["none free", "some free"])
def test_the_batch_sets_b_as_the_main_solver_does(C):
    X, y = sample(80)[0], np.resize([1.0, -1.0], 80)  # in balance, so that all can end at C
    K, box = rbf_kernel(X, gamma=0.5), (np.minimum(C * y, 0), np.maximum(C * y, 0))
    beta, b, _, met = solve_batch(K, np.arange(80), np.array([0, 80]), y, box, 0.01)
    assert met.all()
    assert ((box[0] < beta) & (beta < box[1])).any() == (C > 1)
    answer = check(dual(RBF(0.5), X, y, C), 0.01, start=abs(beta))
    assert answer.iterations == 0
    assert b == pytest.approx(answer.point.nu, abs=1e-12)


@pytest.mark.parametrize("zeros", [0, 0.3])
def test_many_dense_features_meet_tol_by_scikit_learns_kernel(zeros):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1703, 160)) * (rng.random((1703, 160)) >= zeros)
    y = np.where(X[:, :9].sum(axis=1) + 2 * rng.normal(size=len(X)) > 0, 1.0, -1.0)
    model = qpsvm.SVC(gamma=0.01, C=1.5).fit(X, y)
    beta = np.bincount(model.support_, model.dual_coef_[0], len(y))
    residual = y - rbf_kernel(X, gamma=0.01) @ beta
    assert len(model.support_) > 1200
    rises, falls = beta < np.maximum(1.5 * y, 0), beta > np.minimum(1.5 * y, 0)
    assert residual[rises].max() - residual[falls].min() <= 1e-3


def test_pivots_that_reach_the_optimum_as_their_budget_ends_are_no_stall(monkeypatch):
    def out_of_budget(qp, x, tol, pivots, deadline):
        return replace(descend(qp, x, tol, 10**4), converged=False)

    monkeypatch.setattr("qpsvm.backends.smo.solver.descend", out_of_budget)
    rng = np.random.default_rng(0)
    dual = qpsvm.KernelDual(rng.normal(size=(60, 2)), np.arange(60) % 2, RBF(0.1), C=1e5)
    assert SMO().solve(dual.qp, Settings(1e-7, 60)).claim == Claim.OPTIMAL
