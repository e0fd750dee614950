from fractions import Fraction

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import qpsvm
from qpsvm import files
from qpsvm.check.tolerances import Budget
from qpsvm.datasets import load
from qpsvm.solving import finish
from qpsvm.verify.grade.cases import exact_cases


def cases(status):
    chosen = [case for case in exact_cases() if case.expect["status"] == status]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case.name)


@pytest.mark.parametrize("backend", ["cvxopt", "osqp", "cvxpy", "smo"])
def test_heart_scale_as_libsvm_reports_it(data_dir, backend):
    data = files.read(data_dir / "libsvm/heart_scale")
    s = qpsvm.solve(qpsvm.KernelDual(data, kernel=qpsvm.RBF(1 / 13)), backend)
    assert s.optimal
    assert (round(s.objective, 4), len(s.support), len(s.bounded)) == (100.8773, 132, 107)


@pytest.mark.parametrize(
    ("source", "options", "objective"),
    [
        ("tables/Social_Network_Ads.csv", {"features": "Age,EstimatedSalary"}, 151.81204),
        ("libsvm/australian", {}, None),
        ("libsvm/german.numer", {}, None),
    ],
)
def test_unscaled_data(data_dir, source, options, objective):
    data = files.read(data_dir / source, **options)
    smo, cvxopt = (qpsvm.solve(qpsvm.KernelDual(data), name) for name in ("smo", "cvxopt"))
    assert smo.optimal
    assert cvxopt.optimal
    hinge = np.maximum(0, 1 - data.signs * (data.X @ smo.w + smo.b)).sum()
    assert smo.w @ smo.w / 2 + hinge == pytest.approx(objective or cvxopt.objective, rel=1e-7)


@pytest.mark.parametrize("backend", ["cvxopt", "osqp", "cvxpy", "smo"])
@pytest.mark.parametrize("form", [qpsvm.SoftMarginPrimal, qpsvm.Dual, qpsvm.KernelDual])
def test_each_backend_matches_libsvm_before_refinement(form, backend):
    data = load("moons")
    libsvm = SVC(gamma=2, C=3, tol=1e-9).fit(data.X, data.y)
    s = qpsvm.solve(form(data, kernel=qpsvm.RBF(2), C=3), backend)
    assert s.support.tolist() == sorted(libsvm.support_)
    assert s.decision_function(data.X) == pytest.approx(libsvm.decision_function(data.X), abs=1e-5)
    assert (s.raw_gap < 1e-6, s.run.pivots) == (True, 0)


@cases("infeasible")
def test_the_witness_is_in_both_hulls(case):
    with pytest.raises(qpsvm.NotSeparable, match="soft margin") as caught:
        qpsvm.solve(qpsvm.HardMarginPrimal(case.X, case.y, kernel=case.kernel))
    witness = caught.value.witness
    weights = witness.weights
    assert witness.exact
    assert weights.min() >= 0
    assert (weights[case.y > 0].sum(), weights[case.y < 0].sum()) == pytest.approx((1, 1))
    assert weights * case.y @ case.kernel(case.X) @ (weights * case.y) == pytest.approx(
        0, abs=1e-12
    )
    if witness.point is not None:
        assert witness.point == pytest.approx((weights * (case.y < 0)) @ case.X)


@pytest.mark.parametrize("n", [2000, 30_000])
def test_one_stray_point_among_many_is_found(n):
    X = np.random.default_rng(0).normal(size=(n, 4))
    y = X[:, 0] > 0
    X[1], y[1] = [1, 0, 0, 0], False
    with pytest.raises(qpsvm.NotSeparable) as caught:
        qpsvm.solve(qpsvm.HardMarginPrimal(X, y))
    assert 1 in caught.value.witness.rows


@pytest.mark.parametrize("far", [1, 1e9])
def test_a_far_row_does_not_make_a_thin_margin_overlap(far):
    X = np.random.default_rng(0).normal(size=(300, 60))
    y = np.sign(X[:, 0])
    X[:150, 0] = y[:150] * 1e-6
    X[-1] *= far
    report = qpsvm.compare(qpsvm.HardMarginPrimal(X, y), backends="cvxopt")
    assert report.status in ("optimal", "unknown")


@pytest.mark.parametrize(("digits", "exact"), [(None, False), (0, True)])
def test_a_large_witness_is_proven_too(digits, exact):
    X = np.random.default_rng(0).normal(size=(1000, 90))
    X = X if digits is None else np.c_[X, X[:, 0]].round(digits)  # the last column is redundant
    with pytest.raises(qpsvm.NotSeparable) as caught:
        qpsvm.solve(qpsvm.HardMarginPrimal(X, np.arange(1000) % 2))
    assert caught.value.witness.exact == exact


def test_hulls_that_meet_only_to_within_rounding_are_undecided():
    data = load("overlap")
    with pytest.raises(qpsvm.TooLarge, match="undecided"):
        qpsvm.solve(qpsvm.KernelDual(data, kernel=lambda X, Z: X @ Z.T, C=np.inf))


def test_a_hair_of_separation_is_not_called_overlap():
    X, y = [[0, 1e-13], [1, 1e-13], [0.5, 1], [0.5, 0], [0, -1]], [1, 1, 1, -1, -1]
    assert qpsvm.compare(X, y, C=np.inf, backends="smo", time_limit=1).status != "infeasible"


@cases("nonconvex")
def test_the_direction_of_negative_curvature(case):
    problem = qpsvm.KernelDual(case.X, case.y, case.kernel, case.C)
    with pytest.raises(qpsvm.NotConvex) as caught:
        qpsvm.solve(problem)
    signed = caught.value.witness.direction * case.y
    assert signed.sum() == pytest.approx(0, abs=1e-14)
    assert signed @ case.kernel(case.X) @ signed < -1e-3
    assert qpsvm.solve(problem, "smo", stationary=True).status == "nonconvex"


@cases("optimal")
def test_exact_proofs(case):
    problem = qpsvm.KernelDual(case.X, case.y, case.kernel, case.C)
    s = qpsvm.solve(problem, "smo", exact=True)
    ends = [float(end) for end in s.proof.b_interval]
    if "objective_exact" in case.expect:
        assert s.proof.objective == Fraction(case.expect["objective_exact"])
        assert ends == case.expect["b_interval"]
    else:
        assert s.proof.arithmetic == "ball"
        assert float(s.proof.objective) == pytest.approx(case.expect["objective"], rel=1e-14)
        assert ends == pytest.approx(case.expect["b_interval"], rel=1e-14, abs=1e-30)
    assert s.b_interval == pytest.approx(case.expect["b_interval"], abs=1e-12)
    assert s.decision_function(case.X) * case.y == pytest.approx(s.margins, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("backend", ["cvxopt", "osqp", "cvxpy", "smo"])
def test_out_of_time_is_visibly_uncertified(backend):
    X = np.random.default_rng(0).normal(size=(400, 5))
    problem = qpsvm.KernelDual(X, np.arange(400) % 2, qpsvm.RBF(0.1), C=1000)
    with pytest.warns(qpsvm.UncertifiedWarning, match="time"):
        s = qpsvm.solve(problem, backend, time_limit=1e-5)
    assert s.status == "inaccurate"
    assert not s.certificate.optimal
    assert "NOT certified" in str(s)


def test_a_hopeless_run_is_refused_before_it_starts():
    X = np.random.default_rng(0).normal(size=(60_000, 2))
    for form, size in (qpsvm.KernelDual, np.inf), (qpsvm.SoftMarginPrimal, None):
        with pytest.raises(qpsvm.TooLarge, match=r"GB.*smo"):
            qpsvm.solve(form(X, X[:, 0] > 0, kernel=qpsvm.RBF()), "cvxopt", chunk_size=size)


def test_exact_finishes_a_run_that_fell_short(monkeypatch):
    monkeypatch.setattr(finish, "UNASKED", Budget(99, 9, -1))  # not even a first step
    problem = qpsvm.KernelDual(load("five-points"), kernel=qpsvm.Polynomial(), C=100)
    s = qpsvm.solve(problem, "smo", tol=1e-17, exact=True)
    assert (s.status, s.proof.alpha[3]) == ("optimal", Fraction(22, 3))


def test_a_weight_times_C_is_the_product_of_the_decimals():
    # 3 × 0.1 is not 0.3 in float64. Every α is at its bound, w = 0.09, and b is an interval.
    problem = qpsvm.Dual([0.1, -0.1, -0.2, -0.3], [1, -1, -1, -1], 0.1, weights=[3, 1, 1, 1])
    proof = qpsvm.solve(problem, exact=True).proof
    assert proof.b_interval == (Fraction("-0.973"), Fraction("0.991"))


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 0), (float, 100)])
def test_the_rounding_of_a_supplied_kernel_is_no_negative_curvature(dtype, offset):
    data = load("overlap")
    K = rbf_kernel(data.X.astype(dtype) + offset, gamma=0.1)
    s = qpsvm.solve(qpsvm.KernelDual(K, data.y, "precomputed"), "cvxopt")
    true = qpsvm.solve(qpsvm.KernelDual(data, kernel=qpsvm.RBF(0.1)))
    assert s.objective == pytest.approx(true.objective, rel=1e-6)
    with pytest.raises(qpsvm.NotConvex, match="slightly"):
        qpsvm.solve(qpsvm.KernelDual(K - 1e-8 * np.eye(len(K)), data.y, "precomputed"))


def test_an_alpha_beyond_float64_is_a_shortfall():
    with pytest.warns(qpsvm.UncertifiedWarning):
        qpsvm.solve(qpsvm.Dual([1e-200, 4e-200], [1, -1], np.inf), "smo", time_limit=0.1)


def test_a_margin_too_thin_for_float64_is_refused_but_not_called_overlap():
    X = np.random.default_rng(0).normal(size=(600, 2))
    y, kernel = np.arange(600) % 2, qpsvm.RBF(0.1)
    with pytest.raises(qpsvm.TooLarge, match="soft margin"):
        qpsvm.solve(qpsvm.KernelDual(X, y, kernel, np.inf))
    report = qpsvm.compare(X, y, kernel=kernel, C=np.inf)
    assert (report.status, {run.status for run in report.runs}) == ("unknown", {"skipped"})


def test_solve_finds_the_true_support_behind_a_near_tie():
    for backend in "cvxopt", "osqp", "cvxpy", "smo":
        s = qpsvm.solve(qpsvm.Dual([[0, -2], [0, 1], [1e-4, 1]], [-1, 1, 1]), backend)
        assert s.support.tolist() == [0, 1]


def test_start_is_honoured_or_refused():
    problem = qpsvm.Dual(load("overlap"))
    best = qpsvm.solve(problem)
    assert qpsvm.solve(problem, start=best.alpha.tolist()).run.iterations == 0
    assert qpsvm.solve(problem.qp, "smo", start=best.alpha.tolist()).run.iterations == 0
    assert qpsvm.solve(problem, "osqp", start=best.alpha).optimal
    for form, backend, start, words in [
        (problem, "smo", [1, 2], "start has shape"),
        (problem, "smo", "abc", "real numbers"),
        (problem, "smo", best.alpha * np.nan, "NaN"),
        (problem, "cvxopt", best.alpha, "cannot begin"),
        (qpsvm.SoftMarginPrimal(load("overlap")), "osqp", best.alpha, "Use a dual"),
    ]:
        with pytest.raises(qpsvm.InputError, match=words):
            qpsvm.solve(form, backend, start=start)


def test_options_that_cannot_be_honoured_are_refused():
    problem = qpsvm.Dual(load("overlap"))
    with pytest.raises(qpsvm.InputError, match="bare QP"):
        qpsvm.solve(problem.qp, exact=True)
    with pytest.raises(qpsvm.InputError, match="repair"):
        qpsvm.solve(problem, exact=True, repair=False)
    with pytest.raises(qpsvm.InputError, match="their own"):
        qpsvm.compare([problem], C=5)


@pytest.mark.parametrize("backend", ["cvxopt", "osqp", "cvxpy"])
def test_a_tiny_objective_does_not_pass_any_point(backend):
    qp = qpsvm.QP(1e-14 * np.eye(2), [-2e-14, 0], G=[[1, 1]], h=1, lb=0)
    s = qpsvm.solve(qp, backend)
    assert (s.optimal, s.objective) == (True, pytest.approx(-1.5e-14, rel=1e-6, abs=0))
    assert s.x == pytest.approx([1, 0], abs=1e-6)
    assert s.point.z == pytest.approx([1e-14], rel=1e-4, abs=0)
