"""SMO's current point, in the signed variables β = s·x, where s holds the equality's coefficients.

    minimise ½βᵀQβ + (s·q)ᵀβ  subject to  Σβ = b,  low ≤ β ≤ high

A QP without an equality gets a slack variable, free and without cost, to take up Σβ: a pair step
with it moves the other variable alone.
"""

import numpy as np

from qpsvm.arrays import EPS, Array, dense
from qpsvm.backends.smo.optimality import descent_rates, threshold
from qpsvm.qp import QP, Gram, Point


class Iterate:
    """β, its bounds and its gradient. The gradient starts as that of β = 0: see `refresh`."""

    def __init__(self, qp: QP, start: Array | None = None) -> None:
        self.qp = qp
        self.has_slack = not len(qp.b)
        if self.has_slack:
            self.s = qp.P.sign if isinstance(qp.P, Gram) else np.ones(qp.n)
        else:
            self.s = dense(qp.A)[0]
        ends = self.s * qp.lb, self.s * qp.ub
        self.low = self._extended(np.minimum(*ends), -np.inf)
        self.high = self._extended(np.maximum(*ends), np.inf)
        self.move_to(np.zeros(qp.n) if start is None else start, qp.q)
        self.beta.clip(self.low, self.high, out=self.beta)
        self.every = np.arange(len(self.beta))
        # The size of the gradient: that of q, or for one class (q = 0) a share of Σβ.
        self.unit = max(abs(qp.q).max(), abs(qp.b).sum() / 16) or 1.0
        if not self.has_slack:
            self._balance()

    def _extended(self, values: Array, slack: float = 0.0) -> Array:
        return np.append(values, slack) if self.has_slack else values

    def _balance(self) -> None:
        """Meet Σβ = b as far as the box allows, by moving the first few variables to a bound."""
        beta, b = self.beta, self.qp.b[0]
        miss = b - beta.sum()
        if abs(miss) > 8 * EPS * abs(beta).sum():
            bound = self.high if miss > 0 else self.low
            order = np.argsort(~self.free(), kind="stable")  # a warm start keeps its zeros
            room = np.cumsum(abs(bound - beta)[order])
            last = min(int(room.searchsorted(abs(miss))), len(beta) - 1)
            beta[order[:last]] = bound[order[:last]]
            k = order[last]
            beta[k] = np.clip(beta[k] + (b - beta.sum()), self.low[k], self.high[k])

    @property
    def feasible(self) -> bool:
        return not abs(self.beta.sum() - self.qp.b).sum() > 1e-9 * abs(self.beta).sum()

    @property
    def x(self) -> Array:
        return np.asarray(self.s * self.beta[: self.qp.n] + 0.0)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """The point as the compiled loops take it."""
        return self.beta, self.gradient, self.low, self.high

    def move_to(self, x: Array, gradient: Array) -> None:
        """Take over a point and its gradient, both in the QP's own variables."""
        self.beta, self.gradient = self._extended(self.s * x), self._extended(self.s * gradient)

    def refresh(self) -> None:
        """Recompute the gradient from the QP itself."""
        x = self.x
        self.move_to(x, self.qp.P @ x + self.qp.q)

    def free(self, rows: Array | slice = slice(None)) -> Array:
        return np.asarray((self.beta[rows] > self.low[rows]) & (self.beta[rows] < self.high[rows]))

    def rates(self, rows: Array) -> tuple[Array, float, float]:
        """(rates, up, down) of `descent_rates`. The violation among these rows is up + down."""
        rates = np.empty((2, len(rows)))
        up, down = descent_rates(rows, *self.arrays, rates)
        return rates, up, down

    def violation(self) -> float:
        _, up, down = self.rates(self.every)
        return max(up + down, 0.0)

    def threshold(self) -> float:
        """The multiplier of Σβ = b."""
        if self.has_slack:
            return 0.0
        free = self.gradient[self.free()]
        _, up, down = self.rates(self.every)
        return float(threshold(free.sum(), len(free), up, down))

    def point(self) -> Point:
        """The primal-dual point of the QP."""
        nu = self.threshold()
        z = -self.gradient - nu
        # A bound that is not met has no multiplier.
        z[np.where(z > 0, self.beta < self.high, self.beta > self.low)] = 0
        return Point(self.x, np.zeros(0), np.full(len(self.qp.b), nu), self.s * z[: self.qp.n])
