"""Timing, peak memory, and a check of accuracy that shares no code with qpsvm."""

import multiprocessing
import resource
import sys
import time

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_kernels


def best_of(work, runs=3, seconds=2.0):
    """(the least time of a few runs, the result). A long run is not repeated."""
    times = []
    while len(times) < runs and sum(times) < seconds:
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def peak_megabytes():
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def isolated(work, limit=None):
    """work() in a process of its own, so that its memory is its own; None if it takes too long."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(limit) else None
    finally:
        child.kill()
        child.join()


def coefficients(model, n):
    """βᵢ for every training row. Of many classes, those of the first two against each other."""
    coef, beta = sparse.csr_array(model.dual_coef_)[[0]].toarray()[0], np.zeros(n)
    if len(getattr(model, "classes_", ())) > 2:
        coef = -coef[: model.n_support_[:2].sum()]
    beta[model.support_[: len(coef)]] = coef
    return beta


def _by_sides(beta, pull, y):
    """The violation of a ν-SVM, whose pairs lie within a class, or on one side of the tube."""
    C, each = abs(beta).max(), []
    for side in 1, -1:
        rows = slice(None) if y is None else y == side
        alpha, gain = side * beta[rows], side * pull[rows]
        each.append(gain[alpha < C * (1 - 1e-12)].max() - gain[alpha > 1e-12 * C].min())
    return max(each)


def violations(task, X, y, options, betas):
    """LIBSVM's largest violating pair for each of several answers, from scikit-learn's kernels."""
    C, betas, epsilon = options.get("C", 1.0), np.column_stack(betas), 0.0
    if task.endswith("SVC"):
        rows = np.flatnonzero(y <= np.unique(y)[1])
        X, betas, y = X[rows], betas[rows], np.where(y[rows] == y.min(), -1.0, 1.0)
        low, high = np.minimum(C * y, 0), np.maximum(C * y, 0)
    elif task.endswith("SVR"):
        low, high, epsilon = -C, C, options.get("epsilon")
    else:
        y, low, high = np.zeros(len(betas)), 0, 1
    used = np.flatnonzero(betas.any(axis=1))
    kernel = {"metric": options.get("kernel", "rbf"), "filter_params": True, "coef0": 0} | options
    parts = (X[at : at + 500] for at in range(0, len(y), 500))
    Z = X[used]
    pulls = y[:, None] - np.vstack([pairwise_kernels(A, Z, **kernel) @ betas[used] for A in parts])
    if task.startswith("Nu"):
        answers = zip(betas.T, pulls.T, strict=True)
        return [_by_sides(*answer, y if task == "NuSVC" else None) for answer in answers]
    near = 1e-12 * C  # a peer may leave a bounded multiplier a rounding error from its bound
    return [
        (pull - np.where(beta >= -near, epsilon, -epsilon))[beta < high - near].max()
        - (pull - np.where(beta > near, epsilon, -epsilon))[beta > low + near].min()
        for beta, pull in zip(betas.T, pulls.T, strict=True)
    ]
