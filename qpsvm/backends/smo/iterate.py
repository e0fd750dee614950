"""The QP in the signed variables β = s·x, where s holds the equality's coefficients.

    minimise ½βᵀQβ + (s·q)ᵀβ  subject to  Σβ = b,  low ≤ β ≤ high

`pull` is minus the gradient. β is optimal when no variable that can rise is pulled harder than one
that can fall; the largest such excess is the violation. A QP without an equality gets one more
variable, free and without cost, to take up Σβ: a pair step with it moves the other alone.
"""

import numpy as np

from qpsvm.arrays import EPS, Array, dense
from qpsvm.qp import QP, Gram, Point


class Iterate:
    def __init__(self, qp: QP, start: Array | None = None) -> None:
        self.qp, self.spare = qp, not len(qp.b)
        if self.spare:
            self.s = qp.P.sign if isinstance(qp.P, Gram) else np.ones(qp.n)
        else:
            self.s = dense(qp.A)[0]
        ends = self.s * qp.lb, self.s * qp.ub
        self.low = self._extended(np.minimum(*ends), -np.inf)
        self.high = self._extended(np.maximum(*ends), np.inf)
        self.beta = self._extended(self.s * (0.0 if start is None else start))
        self.beta.clip(self.low, self.high, out=self.beta)
        if not self.spare:
            self._balance()
        self.pull = self._extended(-self.s * qp.q)  # right for β = 0; see `refresh`

    def _extended(self, values: Array, spare: float = 0.0) -> Array:
        return np.append(values, spare) if self.spare else values

    def _balance(self) -> None:
        """Meet Σβ = b as far as the box allows, by moving the first few variables to a bound."""
        beta, b = self.beta, self.qp.b[0]
        if abs(miss := b - beta.sum()) > 8 * EPS * abs(beta).sum():
            bound = self.high if miss > 0 else self.low
            order = np.argsort(~self.free(), kind="stable")  # a warm start keeps its zeros
            last = min(
                int(np.cumsum(abs(bound - beta)[order]).searchsorted(abs(miss))), len(beta) - 1
            )
            beta[order[:last]], k = bound[order[:last]], order[last]
            beta[k] = np.clip(beta[k] + (b - beta.sum()), self.low[k], self.high[k])

    @property
    def x(self) -> Array:
        return np.asarray(self.s * self.beta[: self.qp.n] + 0.0)

    def move_to(self, x: Array, gradient: Array) -> None:
        self.beta, self.pull = self._extended(self.s * x), self._extended(-self.s * gradient)

    def refresh(self) -> None:
        """Recompute the pull from the QP itself."""
        self.move_to(x := self.x, self.qp.P @ x + self.qp.q)

    def free(self, rows: Array | slice = slice(None)) -> Array:
        return np.asarray((self.beta[rows] > self.low[rows]) & (self.beta[rows] < self.high[rows]))

    def sides(self, rows: Array) -> tuple[Array, float, float]:
        """Two rows, +pull where β can rise and −pull where it can fall (else −∞), and their tops.

        The two tops add up to the violation among these variables.
        """
        from qpsvm.backends.smo.pairs import survey

        sides = np.empty((2, len(rows)))
        up, down = survey(rows, self.beta, self.pull, self.low, self.high, sides)
        return sides, up, down

    def violation(self) -> float:
        _, up, down = self.sides(np.arange(len(self.beta)))
        return max(up + down, 0.0)

    def level(self) -> float:
        """The multiplier of Σβ = b: the pull on the free variables, or the middle of its range."""
        if self.spare:
            return 0.0
        if count := np.count_nonzero(free := self.free()):
            return float(self.pull[free].sum() / count)
        _, up, down = self.sides(np.arange(len(self.beta)))
        return float(np.mean([end for end in (up, -down) if np.isfinite(end)] or [0]))

    def point(self) -> Point:
        n, level = self.qp.n, self.level()
        excess = self.pull - level
        # A bound pushes only one way.
        excess[np.where(excess > 0, self.beta < self.high, self.beta > self.low)] = 0
        return Point(self.x, np.zeros(0), np.full(len(self.qp.b), level), self.s * excess[:n])
