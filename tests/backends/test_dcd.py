"""Dual coordinate descent, against LIBSVM, CVXOPT and the KKT conditions in plain numpy."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm

import qpsvm
from qpsvm.backends import Claim, Settings, get
from qpsvm.backends.dcd import solver, systems
from qpsvm.backends.dcd.rows import Rows
from qpsvm.backends.dcd.state import State
from qpsvm.qp import QP, Factored

KINDS = "plain", "scales", "correlated", "binary", "copies", "shifted", "far row", "sparse"


def points(kind, n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    if kind == "correlated":
        X = X[:, :3] @ rng.normal(size=(3, d)) + 0.05 * X
    elif kind == "binary":
        X = (X > 1.0).astype(float)
    elif kind == "copies":
        X = X[rng.integers(n // 4, size=n)]
    elif kind == "sparse":
        X = abs(X) * (rng.random((n, d)) < 2 / d)
    f = X @ rng.normal(size=d)
    f = f / f.std() + 0.5 * rng.normal(size=n)
    y = np.where(f > np.quantile(f, 0.7), 1.0, -1.0)
    if kind == "scales":
        X = X * 10 ** rng.uniform(-2, 2, d)
    elif kind == "shifted":
        X = X + 500
    elif kind == "far row":
        X[0] *= 1e4
    return sparse.csr_array(X) if kind == "sparse" else X, y


def violation(X, y, C, alpha):
    """LIBSVM's largest violating pair, of a feasible α."""
    assert ((alpha >= 0) & (alpha <= C)).all()
    assert abs(alpha @ y) <= 1e-12 * alpha.sum()
    X = X.toarray() if sparse.issparse(X) else X
    X = X - np.median(X, axis=0)
    pull = y - X @ (X.T @ (alpha * y))
    rises, falls = np.where(y > 0, alpha < C, alpha > 0), np.where(y > 0, alpha > 0, alpha < C)
    return pull[rises].max() - pull[falls].min()


def alpha_of(model, n):
    alpha = np.zeros(n)
    alpha[model.support_] = abs(sparse.csr_array(model.dual_coef_).toarray()[0])
    return alpha


@pytest.fixture
def no_other_solver(monkeypatch):
    """Any fallback would hide a fault of DCD."""

    def refuse(*_):
        pytest.fail("another solver was called")

    for name in "smo", "cvxopt":
        monkeypatch.setattr(type(get(name)), "solve", refuse)
    monkeypatch.setattr("qpsvm.backends.smo.batch.solve_batch", refuse)


@pytest.mark.usefixtures("no_other_solver")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "d"), [(900, 12), (320, 600)])
@pytest.mark.parametrize("C", [1e-5, 0.1, 30])
def test_svc_meets_tol_on_every_kind_of_data(kind, n, d, C):
    X, y = points(kind, n, d)
    weights = np.random.default_rng(1).choice([0.5, 1, 4], n)
    model = qpsvm.SVC(kernel="linear", C=C, class_weight={1: 2}).fit(X, y, weights)
    alpha, caps = alpha_of(model, n), C * (weights * np.where(y > 0, 2, 1))
    assert violation(X, y, caps, alpha) <= 1e-3
    assert violation(X, y, caps, alpha / 2) > 1e-3
    assert model.certificate_.optimal


@pytest.mark.parametrize("kind", ["plain", "binary", "sparse"])
@pytest.mark.usefixtures("no_other_solver")
def test_many_classes_are_libsvms(kind):
    X, y = points(kind, 700, 30)
    y = y + (X[:, [0]] > 0.5).sum(axis=1)
    X = sparse.csr_matrix(X.toarray()) if kind == "sparse" else X
    options = {"kernel": "linear", "C": 0.3, "tol": 1e-5, "decision_function_shape": "ovo"}
    ours, theirs = qpsvm.SVC(**options).fit(X, y), svm.SVC(**options).fit(X, y)
    assert abs(ours.coef_ - theirs.coef_).max() < 1e-3
    assert np.allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.usefixtures("no_other_solver")
def test_regression_and_one_class_are_libsvms():
    X, y = points("plain", 500, 6)
    for name, options in ("SVR", {"C": 0.5}), ("OneClassSVM", {"nu": 0.123}):
        ours, theirs = (
            getattr(library, name)(kernel="linear", tol=1e-5, **options).fit(X + 2, y + X[:, 0])
            for library in (qpsvm, svm)
        )
        assert np.allclose(ours.coef_, theirs.coef_, rtol=1e-3, atol=1e-3)
        assert np.allclose(ours.intercept_, theirs.intercept_, rtol=1e-3, atol=1e-3)


def test_the_primal_objective_is_close_where_the_box_is_far_too_wide():
    X, y = points("plain", 320, 1500)
    model = qpsvm.SVC(kernel="linear").fit(X, y)
    w = model.coef_[0]
    primal = w @ w / 2 + np.maximum(0, 1 - y * model.decision_function(X)).sum()
    dual = abs(model.dual_coef_).sum() - w @ w / 2
    assert primal < 1.1 * dual  # margins that are short by tol would double it


@pytest.mark.parametrize("formulation", [qpsvm.Dual, qpsvm.SoftMarginPrimal, qpsvm.KernelDual])
def test_its_own_answer_is_cvxopts_optimum(formulation):
    problem = formulation(*points("scales", 400, 8), C=2)
    ours = qpsvm.solve(problem, "dcd", repair=False, tol=1e-7)
    assert (ours.status, ours.run.solver) == ("optimal", "dcd")
    assert ours.objective == pytest.approx(qpsvm.solve(problem, "cvxopt").objective, rel=1e-8)
    assert qpsvm.solve(problem).run.backend == "dcd"


def test_with_no_free_multiplier_b_is_the_middle_of_its_interval():
    X, y = np.repeat([[0.0], [1.0], [4.0], [6.0]], 100, axis=0), np.repeat([-1, 1], 200)
    model = qpsvm.SVC(kernel="linear", C=1e-5).fit(X, y)
    assert (abs(model.dual_coef_) == 1e-5).all()
    assert model.intercept_[0] == pytest.approx(-3 * 9e-3)  # w = 0.009, between x = 0 and 6


@pytest.mark.parametrize("zeros", [np.zeros, sparse.csr_array])
def test_rows_of_zeros(zeros):
    model = qpsvm.SVC(kernel="linear").fit(zeros((400, 3)), np.arange(400) % 4 == 0)
    assert model.intercept_[0] == pytest.approx(-1)


@pytest.mark.parametrize("seed", range(6))
def test_bare_qps_with_and_without_the_equality(seed):
    rng = np.random.default_rng(seed)
    equality = {"A": rng.choice([-1.0, 1.0], 40), "b": 2.5} if seed % 2 else {}
    F = rng.normal(size=(40, 5 + 10 * seed))
    qp = QP(Factored(F), 3 * rng.normal(size=40), lb=-rng.random(40), ub=2.0, **equality)
    ours = qpsvm.solve(qp, "dcd")
    assert ours.optimal
    assert qp.objective(ours.x) == pytest.approx(qp.objective(qpsvm.solve(qp, "cvxopt").x))


@pytest.mark.parametrize("kind", ["plain", "sparse"])
@pytest.mark.parametrize("total", [0.0, None])
def test_both_forms_of_newtons_system_solve_it_as_rows_come_and_go(kind, total):
    X, y = points(kind, 60, 13)
    state, rng = State(Rows.of(X), y, (-abs(y), abs(y)), total), np.random.default_rng(0)
    system, tied = systems.Systems(state, 13), float(total is not None)
    A = np.c_[sparse.csr_array(X).toarray(), np.full(60, tied)]
    for free in np.arange(5, 40), np.arange(8, 49), np.arange(51, 57):
        residual = np.append(rng.normal(size=13), tied)
        matrix = np.diag([1.0] * 13 + [1 - tied]) + 7 * A[free].T @ A[free]
        for form in system._in_rows, system._in_columns:
            assert np.allclose(matrix @ form(free, 7.0, residual), residual)


def test_a_system_too_large_leaves_the_work_to_the_sweeps(monkeypatch):
    monkeypatch.setattr(systems, "LARGEST_ORDER", 2)
    X, y = points("correlated", 300, 10)
    answer = get("dcd").solve(qpsvm.Dual(X, y, C=30).qp, Settings(1e-3))
    assert answer.claim == Claim.OPTIMAL
    assert violation(X, y, 30, answer.point.x) <= 1e-3


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (Settings(1e-30), "rounding"),
        (Settings(max_iterations=10), "iterations"),
        (Settings(time_limit=0), "time"),
    ],
)
def test_it_admits_falling_short_and_leaves_a_feasible_point(settings, reason):
    X, y = points("scales", 900, 12)
    answer = get("dcd").solve(qpsvm.Dual(X, y, C=30).qp, settings)
    assert answer.claim == Claim.STOPPED
    assert reason in answer.message
    assert violation(X, y, 30, answer.point.x) > settings.tol


def test_an_unbounded_qp_ends_without_a_claim():
    X, y = points("plain", 50, 2)
    assert get("dcd").solve(qpsvm.Dual(X, y, C=np.inf).qp, Settings()).claim == Claim.STOPPED


def test_a_row_that_overflows_is_refused():
    X, y = points("plain", 500, 3)
    X[77, 0] = 1e200
    with pytest.raises(qpsvm.InputError, match="too large for float64"):
        qpsvm.SVC(kernel="linear").fit(X, y)


def test_a_run_that_is_called_off_ends():
    X, y = points("scales", 900, 12)
    (called_off := threading.Event()).set()
    box = np.minimum(y, 0.0), np.maximum(y, 0.0)
    with qpsvm.clock.until(called_off), pytest.raises(KeyboardInterrupt):
        solver.minimise(Rows.of(X), y, box, 0.0, Settings())


def test_a_warm_start_at_the_optimum_saves_the_work():
    X, y = points("plain", 900, 12)
    model = qpsvm.SVC(kernel="linear", warm_start=True)
    cold = model.fit(X, y).n_iter_[0]
    assert model.fit(X, y).n_iter_[0] < cold / 3


def test_it_is_a_witness_of_its_own_but_not_a_default():
    data = qpsvm.datasets.load("overlap")
    report = qpsvm.compare(data, backends=["smo", "dcd"])
    assert (report.verdict, set(report.to_dict()["solvers"])) == ("agree", {"smo", "dcd"})
    assert "dcd" not in qpsvm.compare(data).to_dict()["solvers"]


def test_other_kernels_are_refused():
    X, y = points("plain", 40, 2)
    with pytest.raises(qpsvm.InputError, match="linear kernel"):
        qpsvm.SVC(backend="dcd").fit(X, y)
    with pytest.raises(qpsvm.InputError, match="cannot take"):
        qpsvm.solve(qpsvm.KernelDual(X, y, qpsvm.RBF(1)), "dcd")


def test_grade_skips_the_other_kernels():
    card = qpsvm.grade("dcd", groups="basic", time_limit=60)
    card.check()
    for trial in card.trials.values():
        assert (trial.outcome == "skipped") == (not trial.problem.kernel.is_linear)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
def test_the_certificate_is_of_the_data_as_they_were_when_most_rows_are_support_vectors(layout):
    X, y = points("plain", 3000, 200)
    X = layout(X)
    model = qpsvm.SVC(kernel="linear", C=1e-3, class_weight="balanced").fit(X, y)
    assert 1800 < len(model.support_) < 3000
    X *= -1
    assert model.certificate_.optimal


BITS = """
import hashlib, numpy as np, qpsvm
rng = np.random.default_rng(0)
X, y = rng.normal(size=(900, 150)) * np.geomspace(0.01, 30, 150), rng.integers(3, size=900)
model = qpsvm.SVC(kernel="linear").fit(X, y)
parts = model.dual_coef_, model.coef_, model.intercept_
print(hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest())
"""


def test_the_bits_do_not_depend_on_the_threads():
    def bits(threads):
        limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], threads)
        return subprocess.check_output([sys.executable, "-c", BITS], env=os.environ | limits)

    assert bits("1") == bits("4")


def test_an_offset_that_has_run_away_does_not_hide_the_violation():
    X, y = points("plain", 30, 3)
    state = State(Rows.of(X), y, (np.minimum(y, 0), np.maximum(y, 0)), 0.0)
    state.scalars["offset"] = 1e31
    state.survey()
    assert state.scalars["violation"] >= 2  # which it is at β = 0
