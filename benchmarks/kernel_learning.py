"""`learn_kernel`, beside its statement in CVXPY."""

from functools import partial

import numpy as np

import qpsvm
from benchmarks.data import load
from benchmarks.measure import best_of, isolated, peak_megabytes
from benchmarks.page import ratio, seconds, table

PROBLEMS = [
    ("magic04", 500, 1),
    ("splice", 500, 10),
    ("cod-rna_std", 500, 100),
    ("magic04", 10_000, 1),
    ("cod-rna_std", 10_000, 10),
]
_MOST_FOR_CVXPY = 500


def _ours(X, y, kernels, C):
    qpsvm.learn_kernel(X[:500], y[:500], kernels, C)  # compiled code is loaded
    before = peak_megabytes()
    time, mix = best_of(lambda: qpsvm.learn_kernel(X, y, kernels, C))
    return time, mix.objective, mix.gap, np.count_nonzero(mix.weights), peak_megabytes() - before


def _theirs(X, y, kernels, C):
    qpsvm.kernel_qcqp(X[:20], y[:20], kernels, C).solve("CLARABEL")
    return best_of(lambda: qpsvm.kernel_qcqp(X, y, kernels, C).solve("CLARABEL"))


def kernel_learning(folder):
    """Five kernels: the linear, a normalised quadratic, and RBF at three widths."""
    rows = []
    for name, n, C in PROBLEMS:
        X, y = load(folder, name)
        some = np.random.default_rng(0).permutation(len(y))[:n]
        X, y = X[some] / np.sqrt(X.var(axis=0).sum()), y[some]
        kernels = [qpsvm.Linear(), qpsvm.Normalized(qpsvm.Polynomial(2))]
        kernels += [qpsvm.RBF(gamma) for gamma in (0.25, 1, 4)]
        time, objective, gap, used, megabytes = isolated(partial(_ours, X, y, kernels, C))
        row = {"data": f"{name}, C {C}", "points": f"{n:,}", "qpsvm": seconds(time)}
        row |= {"kernels used": str(used), "gap": f"{gap:.0e}", "MB": f"{megabytes:,.0f}"}
        row |= dict.fromkeys(("CVXPY", "× CVXPY", "objectives differ by"), "–")
        if n <= _MOST_FOR_CVXPY:
            peer_time, value = isolated(partial(_theirs, X, y, kernels, C))
            row |= {"CVXPY": seconds(peer_time), "× CVXPY": ratio(peer_time / time)}
            row["objectives differ by"] = f"{abs(value / objective - 1):.0e}"
        rows.append(row)
        print(*row.values(), sep=" | ", flush=True)
    return table(rows)
