"""All of `compare`, beside one textbook CVXOPT solve and beside scikit-learn's fit."""

from functools import partial

import numpy as np
import sklearn.svm
from cvxopt import matrix, solvers
from sklearn.metrics.pairwise import rbf_kernel

import qpsvm
from benchmarks.data import load
from benchmarks.measure import best_of, isolated, peak_megabytes
from benchmarks.page import ratio, seconds, table

# Up to 3,000 points the peer is CVXOPT, and then scikit-learn.
PROBLEMS = [
    ("magic04", 1000, 10, 0.1),
    ("magic04", 3000, 10, 0.1),
    ("splice", 3000, 10, 0.01),
    ("magic04", 19_020, 10, 0.1),
    ("a9a", 22_000, 1, 0.05),
    ("ijcnn1_partial", 25_000, 32, 2),
    ("cod-rna_std", 59_535, 8, 0.125),
]


def _textbook(X, y, C, gamma):
    """The dual as the textbooks hand it to CVXOPT, with a dense G for the box."""
    n = len(y)
    P, G = rbf_kernel(X, gamma=gamma) * np.outer(y, y), np.vstack([-np.eye(n), np.eye(n)])
    parts = P, -np.ones(n), G, np.r_[np.zeros(n), np.full(n, C)], y[None], np.zeros(1)
    return solvers.qp(*map(matrix, parts), options={"show_progress": False})


def _compare(X, y, C, gamma):
    qpsvm.compare(X[:20], y[:20], kernel=qpsvm.RBF(gamma))  # the backends' imports
    time, report = best_of(lambda: qpsvm.compare(X, y, kernel=qpsvm.RBF(gamma), C=C), runs=1)
    return time, str(report.verdict), report.solvers, peak_megabytes()


def agreement(folder):
    """`compare` under RBF, at its default limits."""
    rows = []
    for name, n, C, gamma in PROBLEMS:
        X, y = load(folder, name)
        some = np.random.default_rng(0).permutation(len(y))[:n]
        X, y = X[some], np.where(y[some] == y.max(), 1.0, -1.0)
        time, verdict, own, megabytes = isolated(partial(_compare, X, y, C, gamma))
        if n <= 3000:
            peer, theirs = "CVXOPT", partial(_textbook, X, y, C, gamma)
        else:
            peer, theirs = "sklearn", partial(sklearn.svm.SVC(C=C, gamma=gamma).fit, X, y)
        peer_time = isolated(lambda work=theirs: best_of(work, runs=1)[0])
        rows.append(
            {
                "data": f"{name}, C {C}, gamma {gamma}",
                "points": f"{n:,}",
                "compare": seconds(time),
                "peer": f"{peer}, {seconds(peer_time)}",
                "in the peer's times": f"{time / peer_time:.2f}"
                if n <= 3000
                else ratio(time / peer_time),
                "verdict": verdict,
                "on their own": ", ".join(own),
                "MB": f"{megabytes:,.0f}",
            }
        )
        print(*rows[-1].values(), sep=" | ", flush=True)
    return table(rows)
