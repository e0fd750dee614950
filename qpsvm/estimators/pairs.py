"""One-vs-one: the two-class problem of every pair of classes, and how best to solve them all."""

import logging
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, dense
from qpsvm.estimators.base import subset
from qpsvm.estimators.fitting import Fit, Route
from qpsvm.files.model import held_sparse, pairwise
from qpsvm.kernels import Kernel, Linear, Precomputed
from qpsvm.kernels.threads import share
from qpsvm.kernels.vector import VectorKernel
from qpsvm.solution import Problem, classification

# Up to this many points the whole solver's set-up costs more than it saves; twice as many if pairs
# share the Gram matrix.
_SMALL_PAIR = 300


class Pairs:
    """A point has a variable against each of the k − 1 other classes. They are listed pair by pair.

    As in scikit-learn, f > 0 means the later of two classes, but with more the earlier of a pair.
    """

    def __init__(self, X: Points, codes: Array, weights: Array, kernel: Kernel, C: float) -> None:
        self.X, self.codes, self.weights, self.kernel, self.C = X, codes, weights, kernel, C
        self.k = k = int(codes.max()) + 1
        self.rows = np.flatnonzero(codes >= 0)
        own, place = codes[self.rows, None], np.arange(k - 1)
        rival = place + (place >= own)
        i, j = np.minimum(own, rival), np.maximum(own, rival)
        # (0, 1), (0, 2), …, (k − 2, k − 1) are numbered from 0.
        self.pair = i * (2 * k - i - 3) // 2 + j - 1
        self.order = self.pair.argsort(axis=None, kind="stable")
        self.points = self.rows[self.order // (k - 1)]
        self.sign = np.where((own < rival) == (k > 2), 1.0, -1.0).ravel()[self.order]
        self.ends = self.pair.ravel()[self.order].searchsorted(np.arange(k * (k - 1) // 2 + 1))
        self._only: Problem | None = None

    def problem(self, p: int) -> Problem:
        if self._only:
            return self._only
        span = slice(self.ends[p], self.ends[p + 1])
        X, weights = subset(self.X, self.kernel, self.points[span]), self.weights[self.points[span]]
        return classification(X, self.sign[span], self.kernel, self.C, weights)

    def fit(self, route: Route, start: Array | None) -> Fit:
        """Solve every pair. From then on `problem` no longer depends on the caller's array."""
        count, largest = len(self.ends) - 1, (self.ends[1:] - self.ends[:-1]).max()
        kernel, aim = self.kernel, route.aim(len(self.rows))
        room = 8 * self.X.shape[0] ** 2 <= route.cache_size * 2**20  # for the whole Gram matrix
        small = room and largest <= _SMALL_PAIR * min(count, 2) and route.max_iterations is None
        if count > 1 or small:
            self.X = self.X.copy()
        if small and route.smo and isinstance(kernel, VectorKernel) and np.isfinite(self.C):
            fit = self._at_once(kernel, aim)
            if fit and not fit.shortfall:
                return fit
            start = fit.alpha if fit else start
        if count == 1:
            self._only, self.X = self.problem(0), None
            return route.fit(self._only, start, aim)
        if room and not isinstance(kernel, VectorKernel | Precomputed):
            self.X, self.kernel = kernel(self.X), Precomputed()  # the pairs share every value

        def fit_pair(p: int) -> Fit:
            logging.getLogger("qpsvm").info("Fitting pair %d of %d", p + 1, count)
            own = None if start is None else start[self.ends[p] : self.ends[p + 1]]
            return route.fit(self.problem(p), own, aim)

        # A large pair shares the cores within its own fit, and users' code may not be thread-safe.
        if largest < 3000 and route.smo and isinstance(kernel, VectorKernel):
            return Fit.joined(share(fit_pair, range(count)))
        return Fit.joined([fit_pair(p) for p in range(count)])

    def _at_once(self, kernel: VectorKernel, tol: float) -> Fit | None:
        """All pairs from one Gram matrix, in one compiled call; None if its values overflow."""
        from qpsvm.backends.smo.batch import solve_batch

        X, (n, d) = self.X, self.X.shape
        with np.errstate(all="ignore"):
            tiny = n * n * (d + 16) < 10**5 and not sparse.issparse(X)
            K = kernel.matrix(X, X) if tiny else kernel.fused(X).gram(np.arange(n), float)
        if not abs(K.diagonal()).max() < 1e100:
            return None
        bound = self.sign * self.C * self.weights[self.points]
        box = np.minimum(bound, 0), np.maximum(bound, 0)
        beta, b, steps, met = solve_batch(K, self.points, self.ends, self.sign, box, tol)
        alpha, w = abs(beta), None
        if isinstance(kernel, Linear):
            support, dual_coef = self.dual_coef(alpha)
            w = self.by_pair(support, dual_coef).T @ X[support]
            w = sparse.csr_array(w) if sparse.issparse(X) else dense(w)
        return Fit(alpha, self.ends, b, w, steps, "" if met else "it needs the whole solver")

    def dual_coef(self, alpha: Array) -> tuple[Array, Array]:
        """scikit-learn's `support_`, grouped by class, and its k − 1 rows of `dual_coef_`."""
        table = np.empty(self.pair.shape)
        table.ravel()[self.order] = self.sign * alpha + 0.0
        used = np.flatnonzero(table.any(axis=1))
        used = used[self.codes[self.rows[used]].argsort(kind="stable")]
        return self.rows[used], np.ascontiguousarray(table[used].T)

    def by_pair(self, support: Array, dual_coef: Array) -> Any:
        """The same coefficients with a column per pair; sparse where that is worth its set-up."""
        shape = len(support), len(self.ends) - 1
        if held_sparse(self.kernel, shape):
            return pairwise(dual_coef, np.bincount(self.codes[support], minlength=self.k))
        coef = np.zeros(shape)
        coef[np.arange(shape[0])[:, None], self.pair[self.rows.searchsorted(support)]] = dual_coef.T
        return coef
