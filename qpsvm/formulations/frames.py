"""Copies of a problem that are kind to solvers: centred, and scaled so that K(x, x) is near 1.

Both changes are symmetries of the problem. A shift of the feature space is absorbed by b. The
scaling K → s²K, C → C/s² turns α into α/s² and w into w/s, and leaves every margin alone; s is a
power of two, so the way back is exact.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TypeVar

import numpy as np

from qpsvm.arrays import Array, Points, check_dense, squared_norms
from qpsvm.kernels import Kernel, Linear, Precomputed
from qpsvm.qp.active_set import pivoted_cholesky
from qpsvm.qp.convexity import entry_noise
from qpsvm.solution import Candidate, Problem

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Frame:
    problem: Problem
    s: float = 1.0
    # Whether its features and its intercept are the original problem's own `features` and offset.
    native: bool = False

    def restore(self, original: Problem, alpha: Array, b: Array, w: Array | None) -> Candidate:
        """The answer to the original problem."""
        w = w * self.s if w is not None and self.native else None
        answer = Candidate.of(original, alpha * self.s**2, b, w)
        if self.native or not original.shiftable:
            return answer
        if self.problem is original:
            return answer.with_offset(b + answer.shift)
        # The Gram matrix was centred on the mean, so the mean score was zero.
        return answer.with_offset(b - np.mean(answer.scores * original.sign))


def shared(build: Callable[[Problem], T]) -> Callable[[Problem], T]:
    """Keep the result on the problem, so that all runs share one Gram matrix and one factor."""

    @wraps(build)
    def cached(problem: Problem) -> T:
        if build.__name__ not in vars(problem):
            vars(problem)[build.__name__] = build(problem)
        result: T = vars(problem)[build.__name__]
        return result

    return cached


@shared
def _centred_gram(problem: Problem) -> tuple[Array, float]:
    """The Gram matrix about the mean of φ(x) if b allows that, and the noise in its entries."""
    n = problem.X.shape[0]
    check_dense(n, n, "The Gram matrix")
    K = problem.kernel.matrix(problem.X, problem.kernel.centres(problem.X, np.arange(n)))
    noise = entry_noise(K)
    if problem.shiftable:
        K = K - K.mean(axis=0)
        K -= K.mean(axis=1, keepdims=True)
    # Solvers read one triangle, and what is left after centring may be little more than noise.
    K = K + K.T
    K /= 2
    return K, noise


@shared
def gram_factor(problem: Problem) -> Array:
    """L with LLᵀ = the centred Gram matrix: its rows serve as φ(xᵢ) for the training points."""
    order, R = pivoted_cholesky(*_centred_gram(problem))
    L = np.zeros((len(order), max(1, len(R))))
    L[order, : len(R)] = R.T
    return L


def repriced(problem: Problem, C: float) -> Problem:
    """The problem at another C, with whatever Gram matrix and factor it already has."""
    other = problem.with_C(C)
    kept = _centred_gram.__name__, gram_factor.__name__
    vars(other).update({name: vars(problem)[name] for name in kept if name in vars(problem)})
    return other


def lifted(problem: Problem) -> Problem:
    """The same problem with φ(x) for x and the linear kernel, in the data's own units."""
    X = problem.kernel.features(problem.X) if problem.explicit else gram_factor(problem)
    return replace(problem, kernel=Linear(), X=X)


def _scale(problem: Problem, diagonal: Array) -> float:
    """s with s² a typical α: 1 / K(x, x), but at most C, and drawn towards a very large C."""
    curvature, C = float(diagonal.mean() + problem.softness.mean()), float(problem.C.max())
    typical = min(C, problem.unit / curvature if curvature > 0 else np.inf)
    if np.isinf(typical):
        return 1.0
    if 1e3 * typical < C < np.inf:
        typical *= (C / typical / 1e3) ** 0.25
    return float(2.0 ** np.round(np.log2(typical) / 2))


def _scaled(problem: Problem, kernel: Kernel, X: Points, s: float) -> Problem:
    C, c, softness = problem.C / s**2, problem.c / s**2, problem.softness * s**2
    return replace(problem, kernel=kernel, X=X, C=C, c=c, softness=softness)


@shared
def feature_frame(problem: Problem) -> Frame:
    """The problem on explicit features, with the linear kernel."""
    X = problem.features if problem.explicit else gram_factor(problem)
    s = _scale(problem, squared_norms(X))
    return Frame(_scaled(problem, Linear(), X * s, s), s, native=problem.explicit)


@shared
def gram_frame(problem: Problem) -> Frame:
    """The problem on its stored Gram matrix."""
    K = _centred_gram(problem)[0]
    s = _scale(problem, K.diagonal())
    return Frame(_scaled(problem, Precomputed(), K * s**2, s), s)
