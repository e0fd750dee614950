"""Evidence that no hard margin exists: a point in the convex hulls of both classes."""

from dataclasses import dataclass, replace

import numpy as np

from qpsvm.arrays import Array, dense, frozen
from qpsvm.check.intervals import INTERVALS, exactly, solve
from qpsvm.check.proofs import ExactProblem
from qpsvm.check.proving import is_rational, why_unprovable
from qpsvm.check.rational import Rationals, rationals, solve_linear, times
from qpsvm.check.tolerances import FOR_WITNESS, MOST_WITNESS_ROWS
from qpsvm.problem import Problem
from qpsvm.text import row_list


@dataclass(frozen=True, eq=False)
class HullWitness:
    """λ ≥ 0, summing to 1 in each class, with Σ λᵢyᵢφ(xᵢ) = 0.

    The two weighted means are then the same point, and no plane can have it on both sides.
    Without an intercept λ sums to 2 over both classes, and the origin is a mean of the yᵢφ(xᵢ).
    """

    problem: Problem
    weights: Array  # λ, one per row, rounded to float64
    exact: bool  # proven in rational arithmetic; otherwise by an error bound

    @property
    def rows(self) -> Array:
        return np.unique(self.problem.rows[self.weights > 0])

    @property
    def named_rows(self) -> str:
        return row_list(self.problem.numbers(self.rows))

    @property
    def point(self) -> Array | None:
        """The common point, in feature space; None if that space has no coordinates."""
        p = self.problem
        if not p.explicit:
            return None
        coef = p.Q.coefficients(self.weights * (p.sign > 0) * bool(len(p.c)))
        return p.in_all_columns(p.kernel.features(p.X).T @ coef)

    def to_dict(self) -> dict[str, object]:
        used = self.weights[self.weights > 0]
        rows = {"rows": self.rows, "source_rows": self.problem.numbers(self.rows)}
        return rows | {"weights": used, "point": self.point, "exact": self.exact}


def point_in_both_classes(problem: Problem) -> HullWitness | None:
    """One point with both labels, which no kernel separates."""
    cancels = (problem.sign[:, None] == problem.E).all() and not problem.c.any()
    if not cancels or (problem.target <= 0).any():
        return None
    point, positive = problem.kernel.point_numbers(problem.X)[problem.index], problem.sign > 0
    both = np.intersect1d(point[positive], point[~positive])
    if not len(both):
        return None
    weights = np.zeros(len(point))
    weights[[np.argmax((point == both[0]) & side) for side in (positive, ~positive)]] = 1
    return HullWitness(problem, frozen(weights), exact=True)


def hulls_meet(problem: Problem, guess: Array) -> HullWitness | bool | None:
    """The witness near these weights; False if the hulls are proven apart; None if undecided."""
    if not is_rational(problem):
        return None
    if not why_unprovable(problem, guess, FOR_WITNESS):
        # Minimise ‖Σ λᵢyᵢφ(xᵢ)‖² exactly. The hulls meet if and only if that gives 0.
        exact = ExactProblem(problem)
        dual, totals = exact.dual, rationals([*0 * problem.c, 2])
        hulls = replace(dual, q=0 * dual.q, A=np.vstack([dual.A, -dual.q]), b=totals)
        if found := hulls.minimise(rationals(guess), FOR_WITNESS):
            apart = found[0] @ exact.scores(found[0]) > 0
            return False if apart else HullWitness(problem, frozen(found[0]), exact=True)
    rows = np.flatnonzero(guess)
    if len(rows) > FOR_WITNESS.free and _enclosed(problem, rows, guess[rows]):
        return HullWitness(problem, frozen(guess), exact=False)
    if (
        len(rows) > MOST_WITNESS_ROWS
        or (weights := exact_weights(problem, rows, guess[rows])) is None
    ):
        return None
    return HullWitness(problem, frozen(np.bincount(rows, frozen(weights), len(guess))), exact=True)


def _equations(problem: Problem, rows: Array) -> tuple[Array, Array]:
    """(B, right) with Bλ = right for a witness on these rows, under the linear kernel."""
    X = dense(problem.X[problem.index[rows]]) * problem.sign[rows, None]
    B = np.vstack([X.T[X.any(axis=0)], problem.E[rows].T, problem.target[rows]])
    return B, np.r_[np.zeros(len(B) - 1), 2]


def _enclosed(problem: Problem, rows: Array, weights: Array) -> bool:
    """Whether the equations are square, and an error bound keeps their solution positive."""
    if not problem.source[0].is_linear:
        return False
    B, right = _equations(problem, rows)
    if len(B) != len(rows):
        return False
    M = INTERVALS.read(B)
    miss = exactly(right) - M @ weights
    if not (found := solve(M, miss, np.ones(len(B)))):
        return False
    return bool((weights > (exactly(found[0]) @ miss + found[1]).largest).all())


def exact_weights(problem: Problem, rows: Array, weights: Array) -> Array | None:
    """The exact weights next to these, if they are not negative."""
    kernel, X = problem.source
    if kernel.is_linear:
        B, right = map(rationals, _equations(problem, rows))
    else:  # Qλ = 0 gives ‖w‖² = λᵀQλ = 0
        Q = kernel.evaluate(X, problem.index[rows], problem.index[rows], Rationals())
        totals = rationals(np.vstack([problem.E[rows].T, problem.target[rows]]))
        B = np.vstack([Q * rationals(problem.sign[rows]), totals])
        right = rationals(np.r_[np.zeros(len(B) - 1), 2])
    guess = rationals(weights)
    change = solve_linear(B, right - times(B, guess))[0]
    return guess + change if change is not None and (guess + change >= 0).all() else None
