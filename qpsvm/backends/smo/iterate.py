"""SMO's current point, in the signed variables β = s·x, where s holds the equality's coefficients.

    minimise ½βᵀQβ + (s·q)ᵀβ  subject to  Σβ = b,  low ≤ β ≤ high

A QP without an equality gets a slack variable, free and without cost, to take up Σβ: a pair step
with it moves the other variable alone.

A second equality on Σx fixes Σβ on each side, s = +1 and s = −1, as in a ν-SVM. Each side then has
its own threshold. Rates and gradients are handed out with it added, so that they compare as if
there were one side. See Chang and Lin (2001), "Training ν-support vector classifiers".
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
        self.two_sided = len(qp.b) == 2
        self.sides, self.sums = [self.every][: len(qp.b)], qp.b
        if self.two_sided:
            self.sides = [np.flatnonzero(self.s > 0), np.flatnonzero(self.s < 0)]
            self.sums = np.array([qp.b[0] + qp.b[1], qp.b[0] - qp.b[1]]) / 2
            own_effect = np.median(abs(qp.P.diagonal()) * np.minimum(qp.ub, qp.b[1] / 2))
            self.unit = abs(qp.q).max() or own_effect or 1.0
        self.levels = np.zeros(2)  # the sides' thresholds, as of the last call of `rates`
        for side, total in zip(self.sides, self.sums, strict=True):
            self._balance(side, total)

    def _extended(self, values: Array, slack: float = 0.0) -> Array:
        return np.append(values, slack) if self.has_slack else values

    def _balance(self, side: Array, total: float) -> None:
        """Meet Σβ = total as far as the box allows, by moving the first variables to a bound."""
        beta = self.beta
        miss = total - beta[side].sum()
        if len(side) and abs(miss) > 8 * EPS * abs(beta[side]).sum():
            bound = self.high if miss > 0 else self.low
            order = side[np.argsort(~self.free(side), kind="stable")]  # a warm start keeps zeros
            room = np.cumsum(abs(bound - beta)[order])
            last = min(int(room.searchsorted(abs(miss))), len(side) - 1)
            beta[order[:last]] = bound[order[:last]]
            k = order[last]
            beta[k] = np.clip(beta[k] + (total - beta[side].sum()), self.low[k], self.high[k])

    @property
    def feasible(self) -> bool:
        miss = [self.beta[side].sum() for side in self.sides] - self.sums
        return not abs(miss).sum() > 1e-9 * abs(self.beta).sum()

    @property
    def work_rows(self) -> int:
        """How many spare rows `pair_steps` needs, which also tells it of two sides."""
        return 6 if self.two_sided else 4

    @property
    def x(self) -> Array:
        return np.asarray(self.s * self.beta[: self.qp.n] + 0.0)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """The point as the compiled loops take it."""
        return self.beta, self.gradient, self.low, self.high

    def levelled(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        """`arrays`, with each side's threshold added to the gradient of these rows."""
        if not self.two_sided:
            return self.arrays
        gradient = np.empty(len(self.beta))
        gradient[rows] = self.gradient[rows] + np.where(self.s[rows] > 0, *self.levels)
        return self.beta, gradient, self.low, self.high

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
        if self.two_sided:
            plus = self.s[rows] > 0
            for k, side in enumerate((plus, ~plus)):
                self.levels[k] = threshold(0, 0, *np.where(side, rates, -np.inf).max(axis=1))
            level = np.where(plus, *self.levels)
            rates[0] -= level
            rates[1] += level
            up, down = rates.max(axis=1)
        return rates, up, down

    def violation(self) -> float:
        _, up, down = self.rates(self.every)
        return max(up + down, 0.0)

    def _threshold(self, side: Array) -> float:
        """The multiplier of one side's sum."""
        free = self.gradient[side[self.free(side)]]
        up, down = descent_rates(side, *self.arrays, np.empty((2, len(side))))
        return float(threshold(free.sum(), len(free), up, down))

    def threshold(self) -> float:
        """What the `rates` still lack of the multiplier of Σβ = b."""
        return self._threshold(self.every) if len(self.sides) == 1 else 0.0

    def point(self) -> Point:
        """The primal-dual point of the QP."""
        if self.two_sided:  # a variable that rounding left beside its bound would fix b and ρ
            near = 16 * EPS * np.sqrt(len(self.beta)) * abs(self.beta).max()
            for bound in self.low, self.high:
                self.beta = np.where(abs(self.beta - bound) <= near, bound, self.beta)
        nu, z = np.array([self._threshold(side) for side in self.sides]), -self.gradient
        for side, level in zip(self.sides, nu, strict=True):
            z[side] -= level
        # A bound that is not met has no multiplier.
        z[np.where(z > 0, self.beta < self.high, self.beta > self.low)] = 0
        if self.two_sided:
            nu = np.array([nu[0] + nu[1], nu[0] - nu[1]]) / 2
        return Point(self.x, np.zeros(0), nu, self.s * z[: self.qp.n])
