"""A proof in floating point that an answer has the optimum's support set.

Fix each α that is at a bound. The free α and the intercepts then solve a linear system. Enclose
its exact solution in intervals. If every free α stays strictly inside its bounds, and every other
margin strictly on its side, then that solution is the optimum, and the only one but for copies.
"""

from collections.abc import Callable

import numpy as np

from qpsvm.arrays import EPS, Array, dense
from qpsvm.check.certificate import Candidate
from qpsvm.check.copies import Copies, finite_caps
from qpsvm.check.intervals import INTERVALS, Interval, exactly, solve, stacked
from qpsvm.check.rational import echelon, rationals, solve_linear
from qpsvm.check.tolerances import MOST_BOUNDED_FREE, MOST_BOUNDED_VALUES
from qpsvm.kernels.threads import one_blas_thread, share
from qpsvm.problem import Problem

_CHUNK = 256  # a long sum is taken in pieces, since the bound on a sum grows with its length
_MOST_UNSHARED = 600  # rows


def alpha_error(answer: Candidate) -> Array | None:
    """A bound on each α's distance from an optimum with the same partition, or None if unproven."""
    problem, alpha = answer.problem, answer.alpha
    C = finite_caps(problem, alpha)
    copies = Copies.of(problem, alpha, C)
    free = copies.leaders
    values = len(alpha) * (len(free) if _linear(problem) else np.count_nonzero(alpha))
    if len(free) > MOST_BOUNDED_FREE or values > MOST_BOUNDED_VALUES:
        return None
    with np.errstate(all="ignore"):  # an overflow proves nothing, and fails every comparison
        Q, gradient = _in_intervals(answer)
        error = np.zeros(len(alpha))
        if (moving := _moving_intercepts(problem, alpha, free)) is None:
            return None
        if len(free):
            E = problem.E[:, moving]
            balance = _sum(lambda part: exactly(E[part].T) @ INTERVALS.read(alpha[part]), alpha)
            c = INTERVALS.read(problem.c[moving]) * INTERVALS.read(1)  # it may be a rounded product
            balance -= c
            right = -stacked([[gradient[free][None], balance[None]]])[0]
            M = stacked([[Q(free, free), E[free]], [E[free].T, np.zeros((E.shape[1],) * 2)]])
            size = max(M.largest.diagonal().max(), 1 / alpha.max())
            scale = np.r_[np.full(len(free), 1 / size), np.ones(E.shape[1])]
            if not (found := solve(M, right, scale)):
                return None
            R, rest = found
            error[free] = (exactly(R) @ right + rest).largest[: len(free)] + EPS * C[free]

            def effect(rows: Array) -> Interval:
                N = stacked([[Q(rows, free), E[rows]]])
                return N @ R @ right + N @ rest

            gradient += _by_rows(effect, len(alpha))
        inside = np.minimum(alpha, C - alpha)[free] > error[free]
        on_its_side = np.where(alpha > 0, -gradient.mid, gradient.mid) > gradient.radius
    if not (inside.all() and (on_its_side | copies.free).all()):
        return None
    return np.bincount(copies.group, error)[copies.group]


def _moving_intercepts(problem: Problem, alpha: Array, free: Array) -> Array | None:
    """The intercepts that the free rows determine. The others stay as they are.

    No free α can mend the part of Eᵀα = c that belongs to those. None unless it holds exactly.
    """
    k = len(problem.c)
    if not k or (k == 1 and problem.E[free].any()):
        return np.arange(k)
    rows = rationals(np.unique(np.vstack([problem.E[free], np.zeros(k)]), axis=0))
    null = solve_linear(rows, 0 * rows[:, 0])[1]
    if len(null):
        miss = rationals(problem.E.T) @ rationals(alpha) - problem.typed("c", rationals)
        if (null @ miss != 0).any():
            return None
    return echelon(rows)[1]


def _linear(problem: Problem) -> bool:
    return problem.source[0].is_linear


def _sum(term: Callable[[Array], Interval], alpha: Array) -> Interval:
    """The sum of term(part) over the support vectors, a few at a time."""
    support = np.flatnonzero(alpha)
    first, *others = np.array_split(support, len(support) // _CHUNK + 1)
    return sum(map(term, others), term(first))


def _by_rows(vector: Callable[[Array], Interval], n: int) -> Interval:
    """vector(0 … n − 1), in pieces whose temporaries stay in the cache, and on every core."""

    @np.errstate(all="ignore")
    def piece(rows: Array) -> Interval:
        return vector(rows)[None]

    if n <= _MOST_UNSHARED:
        return piece(np.arange(n))[0]
    with one_blas_thread():
        return stacked([share(piece, np.array_split(np.arange(n), n // 128 + 1))])[0]


def _in_intervals(answer: Candidate) -> tuple[Callable[[Array, Array], Interval], Interval]:
    """The blocks of the dual's Hessian, and the dual's gradient at the answer."""
    problem, (kernel, X) = answer.problem, answer.problem.source
    sign, index = problem.sign, problem.index
    alpha = INTERVALS.read(answer.alpha)
    coef, softness = sign * alpha, INTERVALS.read(problem.softness) * INTERVALS.read(1)
    if _linear(problem):  # centred, since far from the origin the margins would cancel
        F = Interval(problem.features, EPS * (abs(problem.features) + abs(X)))[index]

        def K(rows: Array, columns: Array) -> Interval:
            return F[rows] @ Interval(dense(F.mid[columns]), dense(F.radius[columns])).T

        f, b = F @ _sum(lambda part: F[part].T @ coef[part], answer.alpha), answer.offset
    else:

        def K(rows: Array, columns: Array) -> Interval:
            values: Interval = kernel.evaluate(X, index[columns], index[rows], INTERVALS)
            return values.T

        def scores(rows: Array) -> Interval:
            return _sum(lambda part: K(rows, part) @ coef[part], answer.alpha)

        f = _by_rows(scores, len(sign))
        b = answer.offset - answer.shift

    def Q(rows: Array, columns: Array) -> Interval:
        diagonal: Interval = softness[columns] * (rows[:, None] == columns)
        return diagonal + K(rows, columns) * np.outer(sign[rows], sign[columns])

    margins = sign * f + exactly(problem.E) @ b
    return Q, margins + softness * alpha - problem.typed("target", INTERVALS.read)
