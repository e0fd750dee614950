"""The ν-SVMs against CVXPY statements written afresh, LIBSVM, and answers found by hand."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial import ConvexHull
from sklearn import svm

import qpsvm
from qpsvm.check.certificate import Candidate, certify
from qpsvm.cli import main
from qpsvm.plots.shapes import reduced_hull_corners

OVERLAP = qpsvm.datasets.load("overlap")
X, y = OVERLAP.X, OVERLAP.y
WAVE = np.sin(X[:, 0]) + X[:, 1] / 3
KERNELS = {"linear": qpsvm.Linear(), "rbf": qpsvm.RBF(0.7)}


def both(kind, *data, **options):
    return [getattr(qpsvm, kind + form)(*data, **options) for form in ("Primal", "Dual")]


def test_four_points_on_a_line_by_hand():
    # A class has Σα = 3/2: 1 on its inner point and 1/2 on its outer one, which is on the margin.
    solution = qpsvm.solve(qpsvm.NuDual([0, 1, 3, 4], [0, 0, 1, 1], nu=0.75), exact=True)
    assert solution.proof.alpha == (Fraction(1, 2), 1, 1, Fraction(1, 2))
    assert (solution.w, solution.b, solution.rho) == ([4], -8, 8)
    assert (solution.equivalent_C, solution.margin_width) == (1 / 8, 4)
    assert solution.roles.tolist() == ["on the margin", "inside", "inside", "on the margin"]
    assert solution.decision_function([0, 4]).tolist() == [-1, 1]
    assert "ρ = 8, so the equivalent C is 1/8" in str(solution)


@pytest.mark.parametrize("shift", [0, 1e6])
def test_the_linear_optimum_is_cvxpys(shift):
    w, b, rho = cp.Variable(2), cp.Variable(), cp.Variable()
    loss = cp.sum(cp.pos(rho - cp.multiply(y, X @ w + b)))
    best = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - 0.45 * len(y) * rho + loss)).solve()
    report = qpsvm.compare(both("Nu", X + shift, y, nu=0.45))
    assert (report.verdict, len(report.solvers), report.optima.unique) == ("agree", 4, True)
    assert report.solution.objective == pytest.approx(best, rel=1e-6)
    assert report.to_dict()["rho"] == pytest.approx(rho.value, rel=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("nu", [0.37, 0.61, 1])
def test_classification_is_libsvms_and_the_soft_margins(kernel, nu):
    report = qpsvm.compare(
        both("Nu", X, y, nu=nu, kernel=KERNELS[kernel]), backends=["smo", "cvxopt"]
    )
    solution = report.solution
    assert report.verdict == "agree"
    assert (solution.slack > 0).sum() <= nu * len(y) <= len(solution.support)
    assert solution.equivalent.certificate.optimal
    usual = qpsvm.solve(qpsvm.KernelDual(X, y, KERNELS[kernel], solution.equivalent_C))
    assert usual.alpha == pytest.approx(solution.alpha / solution.rho, abs=1e-7)
    if nu < 1:  # where LIBSVM's ρ is infinite
        theirs = svm.NuSVC(nu=nu, kernel=kernel, gamma=0.7, tol=1e-9).fit(X, y)
        assert solution.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("nu", [0.25, 1])
def test_regression_is_libsvms(kernel, nu):
    forms = both("NuRegression", X, WAVE, C=2, nu=nu, kernel=KERNELS[kernel])
    report = qpsvm.compare(forms, backends=["smo", "cvxopt"])
    assert report.verdict in ("agree", "equivalent")
    solution, theirs = report.solution, svm.NuSVR(nu=nu, C=2, kernel=kernel, gamma=0.7, tol=1e-9)
    assert solution.predict(X) == pytest.approx(theirs.fit(X, WAVE).predict(X), abs=1e-4)
    outside = abs(solution.predict(X) - WAVE) > solution.epsilon + 1e-9
    assert outside.sum() <= nu * len(y)
    assert solution.equivalent.certificate.optimal


def test_where_no_alpha_is_free_every_route_takes_the_middle():
    form = qpsvm.NuDual(X, y, nu=0.6)
    report = qpsvm.compare([form], backends=["smo", "cvxopt"])
    assert (report.verdict, report.optima.basis) == ("agree", "an error bound")
    assert "other b and ρ may be optimal" in " ".join(str(report).split())
    f = report.solution.decision_function(X)
    assert qpsvm.solve(form, exact=True).decision_function(X) == pytest.approx(f)
    assert qpsvm.NuSVC(nu=0.6, kernel="linear").fit(X, y).decision_function(X) == pytest.approx(f)


def test_an_infeasible_nu_is_refused_with_the_largest_feasible_one():
    labels = np.arange(len(y)) < 10
    with pytest.raises(qpsvm.InputError, match=r"largest feasible ν is 0\.3333\."):
        qpsvm.NuDual(X, labels, nu=0.34)
    for nu in 0.3333, 1 / 3, np.nextafter(1 / 3, 1):
        assert qpsvm.solve(qpsvm.NuDual(X, labels, nu=nu)).optimal


@pytest.mark.parametrize("nu", [0, -1, 1.5, np.nan, "half"])
def test_nu_is_a_share(nu):
    with pytest.raises(qpsvm.InputError, match="share"):
        qpsvm.NuDual(X, y, nu=nu)


def test_reduced_hulls_that_meet_give_no_margin_and_blame_no_solver():
    report = qpsvm.compare(both("Nu", X, y, nu=0.03))
    assert report.verdict in ("agree", "equivalent")
    assert (report.solution.rho, report.solution.equivalent_C) == (0, None)
    assert "Raise ν" in str(report.solution)
    assert not report.solution.decision_function(X).any()


def test_tol_is_relative_to_a_thin_margin():
    thin = np.c_[y * (1e-3 + abs(X[:, 0]) * 1e-3), X[:, 1]]
    best = qpsvm.solve(qpsvm.NuDual(thin, y, nu=0.3))
    assert 0 < best.rho < 1e-4
    assert np.mean(qpsvm.NuSVC(nu=0.3, kernel="linear").fit(thin, y).predict(thin) == y) == 1
    moved = best.answer.with_offset(best.answer.offset + np.array([best.rho / 10, 0]))
    assert not certify(moved, 1e-3).optimal
    no_margin = Candidate.of(best.problem, best.alpha, [0, 0], np.zeros(2))
    assert not certify(no_margin, 1e-3).optimal


@pytest.mark.parametrize("backend", ["cvxopt", "osqp"])
def test_chunks_reach_the_same_optimum(backend):
    form = qpsvm.NuDual(X, y, nu=0.45, kernel=KERNELS["rbf"])
    chunked = qpsvm.solve(form, backend, chunk_size=30)
    assert (chunked.status, chunked.run.chunks > 1) == ("optimal", True)
    assert chunked.rho == pytest.approx(qpsvm.solve(form).rho)


def test_reduced_hulls_hold_all_capped_means_and_no_more():
    points = X[:7]
    means = [(2 * a + 2 * b + c) / 5 for a in points for b in points for c in points]
    distinct = [len({i, j, k}) == 3 for i, j, k in np.ndindex(7, 7, 7)]
    area = ConvexHull(np.array(means)[distinct]).volume
    assert ConvexHull(reduced_hull_corners(points, 0.4)).volume == pytest.approx(area)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("compare overlap --model nu-svc --nu 0.45 --backends smo,cvxopt", "equivalent C"),
        ("solve overlap --model nu-svr --nu 0.3 --plot tube.svg", "The tube has ε"),
        ("plot overlap --model nu-svc --kind hulls -o hulls.svg", "reduced hulls"),
        ("plot iris --model nu-svc -o regions.svg", "3 pairwise machines"),
        ("train iris --model nu-svc --kernel rbf -o iris.qpsvm", "3 of 3 pairs"),
    ],
)
def test_commands(line, said, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(line.split()) == 0
    assert said in capsys.readouterr().out


def test_train_saves_no_model_without_a_margin(tmp_path, capsys):
    path = tmp_path / "m.qpsvm"
    assert main(f"train overlap --model nu-svc --nu 0.03 -o {path}".split()) == 2
    assert "Raise ν" in capsys.readouterr().err
    assert not path.exists()
