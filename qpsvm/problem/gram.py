"""A problem's Gram matrix and its factor, computed once for all the runs that need them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from qpsvm.arrays import Array, check_dense, entry_noise
from qpsvm.kernels import Linear
from qpsvm.problem.base import Problem
from qpsvm.qp import Gram
from qpsvm.qp.pivoted import pivoted_cholesky, thin_cholesky

# A thin factor is sought up to this size. The primal holds it several times over.
_HIGHEST_RANK, _MOST_ENTRIES = 1000, 2**24


class SharedGram:
    """It depends on the points and the kernel alone, so it serves the problem at any C."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._thin: Array | None = None
        self._rank_exceeds = 0  # the highest rank for which a thin factor has been sought

    @cached_property
    def _centred(self) -> tuple[Array, float]:
        X, kernel, n = self.problem.X, self.problem.kernel, self.problem.X.shape[0]
        check_dense(n, n, "The Gram matrix")
        K = kernel.matrix(X, kernel.centres(X, np.arange(n)))
        noise = entry_noise(K) * max(K.max(), -K.min())
        if self.problem.shiftable:
            K = K - K.mean(axis=0)
            K -= K.mean(axis=1, keepdims=True)
        # Solvers read one triangle, and what is left after centring may be little more than noise.
        K = K + K.T
        K /= 2
        return K, noise

    @property
    def matrix(self) -> Array:
        """The Gram matrix, about the mean of φ(x) if b can absorb that shift."""
        return self._centred[0]

    @cached_property
    def factor(self) -> Array:
        """L with LLᵀ = `matrix`: its rows serve as φ(xᵢ) for the training points."""
        if self._thin is not None:
            return self._thin
        order, R = pivoted_cholesky(*self._centred)
        L = np.zeros((len(order), max(1, len(R))))
        L[order, : len(R)] = R.T
        return L

    def thin_factor(self, entries: float = _MOST_ENTRIES) -> Array | None:
        """`factor`, found without the matrix, if its rank is so low that it has so few entries."""
        X, n = self.problem.X, self.problem.X.shape[0]
        most = int(min(entries / n, _HIGHEST_RANK, n / 2))
        if self._thin is None and most > self._rank_exceeds:
            self._rank_exceeds = most
            L = thin_cholesky(Gram(self.problem.kernel, X), most)
            self._thin = L - L.mean(axis=0) if L is not None and self.problem.shiftable else L
        return self._thin if self._thin is not None and self._thin.shape[1] <= most else None


def lifted(problem: Problem) -> Problem:
    """The same problem with φ(x) for x and the linear kernel, in the data's own units."""
    X = problem.kernel.features(problem.X) if problem.explicit else SharedGram(problem).factor
    return replace(problem, kernel=Linear(), X=X)
