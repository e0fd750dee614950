"""A row's margin once it is left out, by three means of rising cost: a bound, a walk, a refit."""

from functools import cached_property

import numpy as np

from qpsvm.arrays import EPS, Array, numbered
from qpsvm.check.copies import finite_caps
from qpsvm.check.tolerances import (
    CERTIFIED,
    CLOSE_CALL,
    DRIFT_ROUNDINGS,
    PIVOT_DOUBT,
    PIVOT_NOISE,
)
from qpsvm.kernels.threads import one_blas_thread, share
from qpsvm.parametric.outcome import Outcome, outcome_by_refit, refit
from qpsvm.parametric.tableau import FloatDual, batches
from qpsvm.parametric.walk import Lost, Walk
from qpsvm.solution import Solution

_CLEARLY_WRONG = -1e-3  # the margin at which a walk that seeks only its sign may stop


class Refits:
    """All that the rows of one certified solution share: its face, factorised once."""

    def __init__(self, solution: Solution) -> None:
        self.solution, self.problem, self.alpha = solution, solution.problem, solution.alpha
        self.dual = FloatDual(self.problem)
        # No refit has Σα above twice this one's, so that a higher cap changes nothing.
        self.caps = np.minimum(self.problem.C, finite_caps(self.problem.with_C(np.inf), self.alpha))
        self.margins = self.dual.times(self.alpha) + self.dual.E @ solution.answer.offset
        self.b_is_pinned = self._pins_b(self.alpha)
        # Leaving out either of two copies is the same. The one with the least α stands for all.
        points, order = self.problem.kernel.point_numbers(self.problem.X), self.alpha.argsort()
        copies = numbered(zip(points, self.problem.sign, self.problem.C, strict=True))
        self._stand_in = order[np.unique(copies[order], return_index=True)[1]][copies]
        self._outcomes: dict[int, Outcome] = {}

    @cached_property
    def start(self) -> Walk:
        free = np.flatnonzero(self.solution.answer.free)
        if self.dual.E.size and not len(free):  # b goes to an end of its interval
            free = abs(self.margins - 1).argmin(keepdims=True)
        linear = np.zeros((2, self.dual.n)) - [[1], [0]]
        return Walk(self.dual, self.caps, self.alpha, free, linear, 0.0)

    @one_blas_thread()
    def signs(self, rows: Array) -> tuple[Array, Array]:
        """For each row left out: the sign of its margin, and whether that is left open."""
        rows, back = np.unique(self._stand_in[rows], return_inverse=True)
        # Leaving a row out never raises its margin. With α = 0 it changes at most the range of b.
        signs, is_open = np.zeros(len(rows), int), np.zeros(len(rows), bool)
        signs[self.margins[rows] < -self._error(self.alpha)[rows]] = -1
        signs[(self.alpha[rows] == 0) & self.b_is_pinned] = 1
        if len(unknown := np.flatnonzero((signs == 0) & self.b_is_pinned)):
            _ = self.start  # once, and not in every thread
            parts = batches(rows[unknown], self.dual.n)
            signs[unknown] = np.concatenate(share(self._by_bounds, parts))
        left = np.flatnonzero(signs == 0)
        for at, outcome in zip(left, self.outcomes(rows[left], _CLEARLY_WRONG), strict=True):
            signs[at], is_open[at] = outcome.sign, outcome.open
        return signs[back], is_open[back]

    @one_blas_thread()
    def outcomes(self, rows: Array, floor: float = -np.inf) -> list[Outcome]:
        """Each row's outcome. Once a margin is below `floor`, only that much is found out."""
        found, rows = dict(self._outcomes), self._stand_in[rows]
        new = np.setdiff1d(rows, np.array(list(found), int))
        if self.b_is_pinned:
            width, errors = self._width(self.alpha, self.margins), self._error(self.alpha)
            for row in new[self.alpha[new] == 0].tolist():
                margin = self.solution.margins[row]
                found[row] = Outcome(margin, margin, width, min(errors[row], 0.5))
            new = new[self.alpha[new] > 0]
        if len(new) > 10:  # the rows nearest to the margin are the likeliest pivots
            nearest = np.argsort(abs(self.margins - 1))
            self.start.tableau.keep(nearest[: len(self.start.tableau.free) + 2 * len(new)])
        for part in batches(new, self.dual.n):
            alphas, offsets = map(np.array, zip(*(self._walk(r, floor) for r in part), strict=True))
            margins = self._margins(alphas, offsets)
            for row, alpha, margin in zip(part.tolist(), alphas, margins, strict=True):
                found[row] = self._checked(row, alpha, margin) or self._by_refit(row, alpha)
        if floor == -np.inf:
            self._outcomes = found
        return [found[row] for row in rows.tolist()]

    def without(self, row: int) -> Solution:
        """The certified solution on all the other rows."""
        return refit(self.problem, row, self._walk(row, -np.inf)[0])

    def _pins_b(self, alpha: Array) -> bool:
        """Whether b is unique: there is none, or some α is clearly between its bounds."""
        room = np.minimum(alpha, self.caps - alpha)
        return bool(not self.dual.E.size or room.max() > CLOSE_CALL * alpha.max())

    def _rounding(self, alpha: Array) -> Array:
        """How far rounding can move each margin of this α, or of each of several."""
        lengths = self.dual.lengths
        return np.asarray(
            PIVOT_NOISE * EPS * (1 + np.multiply.outer(abs(alpha) @ lengths, lengths))
        )

    def _error(self, alpha: Array) -> Array:
        """How far from each margin the optimum's could be. A far row magnifies an error in w."""
        lengths = self.dual.lengths
        ratios = lengths / lengths.min()
        return np.asarray(CLOSE_CALL * ratios + PIVOT_DOUBT * self._rounding(alpha))

    def _margins(self, alphas: Array, offsets: Array) -> Array:
        """The margins of several models, from the data."""
        moves = (offsets - self.solution.answer.offset) @ self.dual.E.T
        return np.asarray(self.margins + self.dual.times(alphas - self.alpha) + moves)

    def directions(self, rows: Array) -> tuple[Array, Array, Array]:
        """Per unit of each row's α, with the other free rows kept on the margin: the change of α,
        of b, and of its own margin. The last is its squared span; ∞ if no other row is free."""
        n, walk, each = self.dual.n, self.start, np.arange(len(rows))
        columns, free = walk.tableau.columns(rows), walk.free[rows]
        spans = columns[each, rows]
        if self.dual.E.size and len(walk.tableau.free) == 1:
            spans[free], columns[free] = np.inf, 0
            free = free & False
        columns[free] /= spans[free, None]
        spans[free] = -1 / spans[free]
        moves = columns[:, :n] * walk.free[:n]
        moves[each, rows] = 1
        return moves, columns[:, n:], spans

    @np.errstate(all="ignore")  # a span of 0 or ∞ decides nothing
    def _by_bounds(self, rows: Array) -> Array:
        """The sign of each margin where two bounds show it for every optimal b, and otherwise 0.

        Any model f bounds the objective without row i from above. Any balanced β, within the box
        but for βᵢ, bounds it from below among the models whose boundary passes through row i. If
        the first bound is the lower, then by convexity every optimum has row i on the side that f
        has. For f with coefficients α, margins m and G = m − 1, the first less the second is

            βᵢmᵢ + ½(β − α)ᵀQ(β − α) + Σ over j ≠ i of  βⱼ max(0, Gⱼ) + (Cⱼ − βⱼ) max(0, −Gⱼ).

        f and β are guessed as if no other row changed its side of the margin.
        """
        own, sign, taken = (np.arange(len(rows)), rows), self.problem.sign, self.alpha[rows, None]
        moves, shifts, spans = self.directions(rows)
        alphas, offsets = self.alpha - taken * moves, self.solution.answer.offset - taken * shifts
        margins, rounding = self._margins(alphas, offsets), self._rounding(abs(alphas) + self.alpha)
        outside, inside = (
            np.maximum(margins - 1 + rounding, 0),
            np.maximum(1 - margins + rounding, 0),
        )
        outside[own] = inside[own] = 0

        margin = margins[own]
        further = np.clip(
            np.nan_to_num(margin / spans), -2 * self.alpha.max(), 2 * self.alpha.max()
        )
        betas = np.clip(alphas - further[:, None] * moves, 0, self.caps)
        betas[own] = 0
        betas[own] = -sign[rows] * (betas @ sign) if self.dual.E.size else -further
        apart = betas - alphas
        excess = betas[own] * margin + abs(betas[own]) * rounding[own]
        excess += (apart * self.dual.times(apart) + abs(apart) * self._rounding(apart)).sum(1) / 2
        excess += (betas * outside + (self.caps - betas) * inside).sum(axis=1)
        excess += PIVOT_NOISE * EPS * abs(betas).sum(axis=1) * abs(offsets).sum(axis=1)
        return np.where((excess < 0) & (abs(margin) > rounding[own]), np.sign(margin), 0)

    def _walk(self, row: int, floor: float) -> tuple[Array, Array]:
        """α and b once the row's α has fallen to 0, or its margin below `floor`. Unchecked."""
        walk = self.start.fork()
        try:
            walk.withdraw(row)
            while walk.t and (found := walk.blocking()):
                if walk.values[0, row] + walk.t * walk.values[1, row] + 1 < floor:
                    break
                walk.pivot(*found[:2])
            else:
                walk.t = 0.0
        except Lost:
            return self.alpha, np.full(self.dual.E.shape[1], np.nan)
        alpha, near = walk.alpha, 100 * walk.noise[: self.dual.n] * walk.free[: self.dual.n]
        alpha = np.where(alpha <= near, 0, np.where(alpha >= self.caps - near, self.caps, alpha))
        return alpha, walk.now[self.dual.n :]

    def _checked(self, row: int, alpha: Array, margins: Array) -> Outcome | None:
        """The outcome, if α meets the KKT conditions on the other rows. None if it is close."""
        gradient, sign, margin = margins - 1, self.problem.sign, float(margins[row])
        can_rise, can_fall = alpha < self.caps, alpha > 0
        can_rise[row] = can_fall[row] = False
        violation = np.maximum(-gradient * can_rise, gradient * can_fall).max()
        imbalance = abs(alpha @ self.dual.E).sum()
        if not (violation <= CERTIFIED and imbalance <= PIVOT_DOUBT * EPS * alpha.sum()):
            return None
        low = high = margin
        if not alpha[row] and not self._pins_b(alpha):
            if (can_rise & can_fall).any():
                return None
            alike = sign == sign[row]  # these margins move with the row's own, the rest against it
            meets = margin - np.where(alike, gradient, -gradient)
            low = meets[np.where(alike, can_rise, can_fall)].max(initial=-np.inf)
            high = meets[np.where(alike, can_fall, can_rise)].min(initial=np.inf)
        outcome = Outcome(
            low, high, self._width(alpha, margins), self._error(alpha + self.alpha)[row]
        )
        return None if outcome.close else outcome

    def _width(self, alpha: Array, margins: Array) -> float:
        """2/‖w‖, infinite when w is zero to within rounding."""
        terms = alpha + self.alpha
        if (F := self.dual.Q.factor) is None:
            squared, noise = alpha @ margins, terms @ self._rounding(terms)
        else:
            squared = np.sum((F.T @ alpha) ** 2)
            noise = (DRIFT_ROUNDINGS * PIVOT_NOISE * EPS * terms @ self.dual.lengths) ** 2
        return float(2 / squared**0.5) if squared > noise else np.inf

    def _by_refit(self, row: int, guess: Array) -> Outcome:
        guess = self._walk(row, -np.inf)[0] if guess[row] else guess
        return outcome_by_refit(self.problem, row, guess, self._error(guess)[row])
