"""The general backends beside CVXPY; memory at scale; start-up."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import cvxpy as cp
import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import qpsvm
from benchmarks.data import generated, load
from benchmarks.measure import best_of, isolated, peak_megabytes
from benchmarks.page import ratio, seconds, table


def _hinge_objective(X, y, w, b):
    return w @ w / 2 + np.maximum(0, 1 - y * (X @ w + b)).sum()


def _cvxpy_primal(X, y, solver):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    loss = cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)).solve(solver)
    return _hinge_objective(X, y, w.value, b.value)


def _cvxpy_dual(X, y, gamma, solver):
    alpha = cp.Variable(len(y))
    if gamma:
        norm = cp.quad_form(alpha, cp.psd_wrap(rbf_kernel(X, gamma=gamma) * np.outer(y, y)))
    else:
        norm = cp.sum_squares((X.T * y) @ alpha)
    box = [alpha >= 0, alpha <= 1, y @ alpha == 0]
    return cp.Problem(cp.Maximize(cp.sum(alpha) - norm / 2), box).solve(solver)


def _solve(formulation, X, y, backend, **options):
    solution = qpsvm.solve(formulation(X, y, **options), backend)
    assert solution.optimal
    return solution


def _versus(name, ours, theirs):
    (time, solution), (peer_time, objective) = best_of(ours), best_of(theirs)
    return {
        "problem": name,
        "qpsvm": seconds(time),
        "CVXPY": seconds(peer_time),
        "×": ratio(peer_time / time),
        "certified objective": f"{solution.objective:.6f}",
        "CVXPY's, relative to it": f"{objective / solution.objective - 1:+.0e}",
    }


def linear(folder):
    """a9a, certified to 1e-8, beside Clarabel through CVXPY."""
    X, y = load(folder, "a9a")
    X = sparse.csr_array(X)
    ours = partial(_solve, qpsvm.SoftMarginPrimal, X, y, "cvxopt")
    return table([_versus("a9a, linear, C = 1", ours, partial(_cvxpy_primal, X, y, "CLARABEL"))])


def compare(folder):
    """The solves that `compare` makes, beside the same solver called through CVXPY."""
    X, y = load(folder, "breast-cancer")
    y, rbf, rows = 2.0 * y - 1, qpsvm.RBF(1 / 30), []
    problems = {
        "primal": (qpsvm.SoftMarginPrimal, None, partial(_cvxpy_primal, X, y)),
        "dual": (qpsvm.Dual, None, partial(_cvxpy_dual, X, y, None)),
        "RBF dual": (qpsvm.KernelDual, rbf, partial(_cvxpy_dual, X, y, rbf.gamma)),
    }
    for backend in "cvxopt", "osqp":
        for name, (formulation, kernel, theirs) in problems.items():
            ours = partial(_solve, formulation, X, y, backend, kernel=kernel)
            rows.append(_versus(f"{name}, {backend}", ours, partial(theirs, backend.upper())))
    return table(rows)


def memory(folder):
    """Generated data at scale."""

    def measure(name, n, d, curved, fit):
        X, y = generated(n, d, curved)
        before = peak_megabytes()
        time, (support, certificate) = best_of(lambda: fit(X, y), runs=1)
        return {
            "problem": f"{name}, {n:,} × {d}",
            "time": seconds(time),
            "support vectors": f"{len(support):,}",
            "MB of data": f"{X.nbytes / 2**20:.0f}",
            "MB more at the peak": f"{peak_megabytes() - before:,.0f}",
            "certified": "yes" if certificate().optimal else "NO",
        }

    def kernel_fit(X, y):
        model = qpsvm.SVC(C=10).fit(X, y)
        return model.support_, lambda: model.certificate_

    def linear_fit(X, y):
        solution = qpsvm.solve(qpsvm.SoftMarginPrimal(X, y), "cvxopt")
        return solution.support, lambda: solution.certificate

    jobs = [
        ("`SVC(C=10)`", 500_000, 4, True, kernel_fit),
        ("linear primal to 1e-8", 1_000_000, 20, False, linear_fit),
    ]
    return table([isolated(partial(measure, *job)) for job in jobs])


def startup(folder):
    """Whole commands, with numba's cache empty and then warm."""
    fit = (
        "import numpy, qpsvm; X = numpy.random.default_rng(0).normal(size=(3000, 9)); "
        "qpsvm.SVC().fit(X, X[:, 0] > 0).predict(X)"
    )
    commands = {
        "`qpsvm --help`": ["-m", "qpsvm", "--help"],
        "`qpsvm compare five-points --kernel poly -C 100`": (
            ["-m", "qpsvm", "compare", "five-points", "--kernel", "poly", "-C", "100"]
        ),
        "`qpsvm compare breast-cancer --standardize`": (
            ["-m", "qpsvm", "compare", "breast-cancer", "--standardize"]
        ),
        "Python: import, `SVC.fit` and `predict` on 3,000 points": ["-c", fit],
    }
    rows = []
    for name, arguments in commands.items():
        with tempfile.TemporaryDirectory() as cache:
            options = {"env": os.environ | {"NUMBA_CACHE_DIR": cache}, "capture_output": True}
            run = partial(subprocess.run, [sys.executable, *arguments], check=True, **options)
            first, later = best_of(run, runs=1)[0], best_of(run, seconds=3)[0]
        rows.append({"command": name, "first run": seconds(first), "later runs": seconds(later)})
    return table(rows)
