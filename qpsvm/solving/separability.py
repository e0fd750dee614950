"""Evidence that no hard margin exists: a point in the convex hulls of both classes."""

import time
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from qpsvm.arrays import EPS, Array, Points, dense, frozen, scale_rows
from qpsvm.errors import NotSeparable, TooLarge
from qpsvm.formulations.frames import gram_factor, shared
from qpsvm.kernels import Linear
from qpsvm.qp.active_set import pivoted_cholesky
from qpsvm.solution import Problem
from qpsvm.solving.exact import UNASKED, ExactProblem, obstacle
from qpsvm.solving.rational import rationals
from qpsvm.text import row_list

# Past these sizes the test would cost more than the solve, which then ends at its own limit.
_MOST_FEATURES = 2000
_MOST_GRAM_ROWS = 3000
_SAMPLE = 400


@dataclass(frozen=True, eq=False)
class HullWitness:
    """λ ≥ 0, summing to 1 in each class, with Σ λᵢyᵢφ(xᵢ) = 0.

    The two weighted means are then the same point, and no plane can have it on both sides.
    """

    problem: Problem
    weights: Array  # λ, one per row
    exact: bool  # checked in rational arithmetic; otherwise to within rounding

    @property
    def rows(self) -> Array:
        return np.unique(self.problem.rows[self.weights > 0])

    @property
    def point(self) -> Array | None:
        """The common point, in feature space; None if that space has no coordinates."""
        p = self.problem
        if not p.explicit:
            return None
        return np.asarray(p.kernel.features(p.X).T @ p.Q.coefficients(self.weights * (p.sign > 0)))

    def to_dict(self) -> dict[str, object]:
        used = self.weights[self.weights > 0]
        return {"rows": self.rows, "weights": used, "point": self.point, "exact": self.exact}


def require_separable(problem: Problem) -> None:
    """Raise NotSeparable if a hard margin is asked for and a checked witness rules it out."""
    if problem.hard and (witness := _duplicates(problem) or _common_point(problem)):
        space = "" if isinstance(problem.kernel, Linear) else " in feature space"
        raise NotSeparable(
            f"The classes are not separable: their convex hulls meet{space} "
            f"({row_list(witness.rows)}; {'exact' if witness.exact else 'to within rounding'}). "
            "Use the soft margin, with a finite C such as 1.",
            witness,
        )


@shared
def _hull_distance(problem: Problem) -> float:
    """The distance between the hulls of a sample, which are no closer than the whole hulls."""
    from scipy.optimize import nnls

    rows = np.random.default_rng(0).permutation(len(problem.sign))[:_SAMPLE]
    Q = problem.Q.block(rows, rows)
    order, R = pivoted_cholesky(Q / Q.max(), 8 * EPS)
    B = np.vstack([R, problem.E[rows[order]].T, problem.target[rows[order]]])
    return float(nnls(B, np.r_[np.zeros(len(B) - 1), 2], maxiter=30 * len(rows))[1])


def require_resolvable(problem: Problem) -> None:
    """Refuse a hard margin that exists, as under RBF, but is too thin for float64 to find.

    At a distance δ, Σα = 4/δ². Below δ = 1e-6, rounding moves every margin by over 1e-3.
    """
    if problem.hard and problem.kernel.strictly_definite and _hull_distance(problem) < 1e-6:
        raise TooLarge(
            "The classes overlap so far that this kernel separates them only by a margin too thin "
            "for float64. Use the soft margin, with a finite C such as 1, or a larger gamma."
        )


def equal_rows(X: Points) -> Array:
    """A number per row, the same for rows that are equal."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.eliminate_zeros()
        X.sort_indices()
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        keys = [X.indices[s].tobytes() + X.data[s].tobytes() for s in spans]
    elif X.dtype == object:
        keys = [item if isinstance(item, str) else id(item) for item in X]
    else:
        keys = [row.tobytes() for row in X + 0.0]
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def _duplicates(problem: Problem) -> HullWitness | None:
    """One point with both labels, which no kernel separates."""
    if not problem.shiftable or (problem.target <= 0).any():
        return None
    group, positive = equal_rows(problem.X)[problem.index], problem.sign > 0
    both = np.intersect1d(group[positive], group[~positive])
    if not len(both):
        return None
    weights = np.zeros(len(group))
    weights[[np.argmax((group == both[0]) & side) for side in (positive, ~positive)]] = 1
    return HullWitness(problem, frozen(weights), exact=True)


def _common_point(problem: Problem) -> HullWitness | None:
    if problem.kernel.strictly_definite:
        return None  # distinct points have independent features, so any labelling is separable
    if problem.explicit and problem.features.shape[1] <= _MOST_FEATURES:
        F = problem.Q.factor
    elif len(problem.sign) <= _MOST_GRAM_ROWS:
        F = scale_rows(problem.sign, gram_factor(problem)[problem.index])
    else:
        return None
    weights, miss = _nearest_to_zero(F, problem.E, problem.target)
    if miss > 1e-7:
        return None
    used = np.flatnonzero(weights)
    if not obstacle(problem, weights, UNASKED):
        return _exactly(ExactProblem(problem), weights)
    within_rounding = miss <= 64 * EPS * np.sqrt(len(used))
    return HullWitness(problem, frozen(weights), exact=False) if within_rounding else None


def _nearest_to_zero(F: Array, E: Array, target: Array) -> tuple[Array, float]:
    """λ ≥ 0 that comes closest to Fᵀλ = 0, Eᵀλ = 0, target·λ = 2, and its relative miss.

    Non-negative least squares on a growing subset: overlap shows in a few rows already.
    """
    from scipy.optimize import nnls

    m = len(target)
    rows = np.arange(0, m, m // (1000 + 4 * F.shape[1]) + 1)
    while True:
        B = np.column_stack([dense(F[rows]), E[rows], target[rows]])
        size = abs(B).max(axis=0)
        size[size == 0] = 1
        goal = np.zeros(B.shape[1])
        goal[-1] = 2 / size[-1]
        weights = nnls((B / size).T, goal, maxiter=30 * len(rows))[0]
        residual = goal - weights @ (B / size)
        u, d = residual / size, F.shape[1]
        gain = F @ u[:d] + E @ u[d:-1] + target * u[-1]
        gain[rows] = 0
        miss = float(abs(residual).max() / max(1, weights.sum()))
        if miss < 1e-13 or gain.max() <= 1e-14:
            return np.bincount(rows, weights, m), miss
        best = np.argsort(-gain)[:1000]
        rows = np.union1d(rows, best[gain[best] > 0])


def _exactly(exact: ExactProblem, weights: Array) -> HullWitness | None:
    """Minimise ‖Σ λᵢyᵢφ(xᵢ)‖² exactly, from these weights. The hulls meet if that gives 0."""
    dual = exact.dual
    hulls = replace(
        dual, q=0 * dual.q, A=np.vstack([dual.A, -dual.q]), b=rationals([*0 * exact.problem.c, 2])
    )
    found = hulls.minimise(rationals(weights), 200, time.monotonic() + 5)
    if found is None or found[0] @ exact.scores(found[0]):
        return None
    return HullWitness(exact.problem, frozen([float(v) for v in found[0]]), exact=True)
