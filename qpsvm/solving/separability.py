"""The search for a point in the convex hulls of both classes. `check.witnesses` proves it."""

import numpy as np

from qpsvm.arrays import EPS, Array, dense, scale_rows, squared_norms
from qpsvm.check.tolerances import HULLS_APART, THINNEST_MARGIN
from qpsvm.check.witnesses import HullWitness, hulls_meet, point_in_both_classes
from qpsvm.errors import NotSeparable, TooLarge
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.problem import Problem
from qpsvm.problem.gram import SharedGram
from qpsvm.qp.pivoted import pivoted_cholesky

# Past these sizes the test would cost more than the solve, which then ends at its own limit.
_MOST_FEATURES = 2000
_MOST_GRAM_ROWS = 3000
_SAMPLE = 400


def require_separable(problem: Problem) -> None:
    """Refuse a hard margin that a witness rules out, or that float64 could not find."""
    if not problem.hard:
        return
    if witness := point_in_both_classes(problem) or _common_point(problem):
        space = "" if problem.kernel.is_linear else " in feature space"
        basis = "exact" if witness.exact else "by an error bound"
        why = ": their convex hulls meet"
        if not len(problem.c):
            why = " through the origin, which is a weighted mean of the points yᵢxᵢ"
        raise NotSeparable(
            f"The classes are not separable{why}{space} "
            f"({witness.named_rows}; {basis}). Use the soft margin, with a finite C such as 1.",
            witness,
        )
    if problem.kernel.strictly_definite and _hull_distance(problem) < THINNEST_MARGIN:
        raise TooLarge(
            "The classes overlap so far that this kernel separates them only by a margin too thin "
            "for float64. Use the soft margin, with a finite C such as 1, or a larger gamma."
        )


def _hull_distance(problem: Problem) -> float:
    """The distance between the hulls of a sample, which are no closer than the whole hulls."""
    with ONE_IMPORT_AT_A_TIME:
        from scipy.optimize import nnls

    rows = np.random.default_rng(0).permutation(len(problem.sign))[:_SAMPLE]
    Q = problem.Q.block(rows, rows)
    order, R = pivoted_cholesky(Q / Q.max(), 8 * EPS)
    B = np.vstack([R, problem.E[rows[order]].T, problem.target[rows[order]]])
    return float(nnls(B, np.r_[np.zeros(len(B) - 1), 2], maxiter=30 * len(rows))[1])


def _common_point(problem: Problem) -> HullWitness | None:
    if problem.kernel.strictly_definite:
        return None  # distinct points have independent features, so any labelling is separable
    if problem.explicit and problem.features.shape[1] <= _MOST_FEATURES:
        F = problem.Q.factor
    elif len(problem.sign) <= _MOST_GRAM_ROWS:
        F = scale_rows(problem.sign, SharedGram(problem).factor[problem.index])
    else:
        return None
    weights, miss = _nearest_to_zero(F, problem.E, problem.target)
    if miss > HULLS_APART:
        return None
    found = hulls_meet(problem, weights)
    if found is None and miss <= 64 * EPS * np.sqrt(np.count_nonzero(weights)):
        raise TooLarge(
            "Whether the classes are separable is undecided: their convex hulls are within "
            "rounding of each other, so float64 can find no hard margin. Use the soft margin, with "
            "a finite C such as 1."
        )
    return found if isinstance(found, HullWitness) else None


def _nearest_to_zero(F: Array, E: Array, target: Array) -> tuple[Array, float]:
    """λ ≥ 0 that comes closest to Fᵀλ = 0, Eᵀλ = 0, target·λ = 2, and its relative miss.

    Non-negative least squares on a growing subset: overlap shows in a few rows already.
    """
    with ONE_IMPORT_AT_A_TIME:
        from scipy.optimize import nnls

    # A far row is shortened, or it would set the scale of every column.
    m, lengths = len(target), np.sqrt(squared_norms(F))
    shrink = 1 / np.maximum(1, lengths / (100 * np.median(lengths) or np.inf))
    F, E, target = scale_rows(shrink, F), scale_rows(shrink, E), shrink * target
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
            return np.bincount(rows, weights, m) * shrink, miss
        best = np.argsort(-gain)[:1000]
        rows = np.union1d(rows, best[gain[best] > 0])
