"""The current point of

    minimise ½‖Fᵀβ‖² − target·β  subject to  Σβ = total,  low ≤ β ≤ high,

with w = Fᵀβ carried along, so that a gradient entry costs one row of F.

Σβ may miss its total on the way. While it does, the rows count from their mean μ. That changes
nothing where the equality holds, but it removes the one direction that all rows share, in which
coordinate steps undo each other. Sparse rows stay sparse: with leanᵢ = μ·(Fᵢ − μ/2),

    gradientᵢ = Fᵢ·w − targetᵢ + offset − leanᵢ · miss,

and a step δ on βᵢ takes leanᵢ · δ from the offset. At miss = 0 that is the equality's multiplier.
"""

# mypy: allow-untyped-defs

import math
from typing import NamedTuple

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.backends.dcd.rows import Rows, combine, dot, inner, vectorised

_MEAN_SAMPLE = 256  # rows; a rough mean serves as well as the true one

# One record a variable, since they are visited in random order. `previous` is β a sweep earlier.
_NUMBERS = "beta", "previous", "low", "high", "target", "curvature", "lean"
VARIABLE = np.dtype([(name, float) for name in _NUMBERS] + [("start", "u8"), ("stop", "u8")])


class Survey(NamedTuple):
    """How far a point is from optimal. `up` and `down` are as in smo/optimality.py."""

    up: float
    down: float
    gap: float  # between the primal and the dual objective, if the equality holds
    objective: float

    @property
    def violation(self) -> float:
        return max(self.up + self.down, 0.0)


class State:
    """β with w, the offset and the miss. `total` is None if there is no equality."""

    def __init__(
        self, rows: Rows, target: Array, box: tuple[Array, Array], total: float | None
    ) -> None:
        self.F, self.total, n = rows.arrays, total, len(target)
        self.low, self.high = box
        self.every, self.variables = np.arange(n), np.zeros(n, VARIABLE)
        mean = np.zeros(rows.width)
        _fill(self.variables, rows.starts, rows.stops, target, *box)
        if total is not None:
            sample = np.arange(0, n, n // _MEAN_SAMPLE + 1)
            combine(self.F, self.variables, sample, np.full(len(sample), 1 / len(sample)), mean)
        self.mean_curvature = _centre(self.F, self.variables, mean)
        self.beta = self.variables["beta"]
        self.w, self.offset, self.miss = np.zeros(rows.width), 0.0, -(total or 0.0)
        self.gradient = self.offset - target
        # How far each gradient entry is from moving its variable: above 0 if it would.
        self.pressure = np.zeros(n)

    def move_to(self, beta: Array) -> None:
        """Take over a point, and compute w afresh."""
        self.beta[:] = beta
        self.w[:] = 0
        combine(self.F, self.variables, self.every, beta, self.w)
        self.miss = 0.0 if self.total is None else float(beta.sum() - self.total)

    def survey(self) -> Survey:
        """Compute the whole gradient."""
        point = self.F, self.variables, self.w, self.offset, self.miss
        return Survey(*_survey(*point, self.gradient, self.pressure))

    def settle(self) -> None:
        """Meet the equality, and clear w of the rounding that its updates have gathered."""
        beta = self.beta.copy()
        miss = 0.0 if self.total is None else beta.sum() - self.total
        noise = 4 * EPS * abs(beta).sum()
        if abs(miss) > noise:
            bound = self.low if miss > 0 else self.high
            moved, shares = self._shares(beta, abs(bound - beta), miss)
            change = -np.sign(miss) * shares
            arrives = abs(bound[moved] - beta[moved]) - shares <= noise / len(moved)
            beta[moved] = np.where(arrives, bound[moved], beta[moved] + change)
            self.offset -= float((self.variables["lean"][moved] * change).sum())
        self.move_to(beta)
        self.miss = 0.0

    def _shares(self, beta: Array, room: Array, miss: float) -> tuple[Array, Array]:
        """Which variables make up for the miss, and by how much each.

        The free ones share it. If they lack the room, those that cost least follow, one by one.
        """
        free = (beta > self.low) & (beta < self.high)
        moved, need = np.flatnonzero(free), abs(miss)
        shares = np.minimum(room[moved], need)
        if shares.sum() >= need:
            return moved, shares * (need / shares.sum())
        order = np.argsort(np.where(free, -np.inf, -np.sign(miss) * self.gradient), kind="stable")
        room = np.minimum(room[order], need)
        shares = np.clip(need - (np.cumsum(room) - room), 0, room)
        return order[shares > 0], shares[shares > 0]


@vectorised
def _fill(variables, starts, stops, target, low, high):
    for i in range(len(variables)):
        v = variables[i]
        v.start, v.stop, v.target, v.low, v.high = starts[i], stops[i], target[i], low[i], high[i]


@vectorised
def _centre(F, variables, mean):
    """Set each row's lean, and its curvature ‖Fᵢ − μ‖². Returns the mean curvature."""
    values, half, total = F[1], inner(mean, mean) / 2, 0.0
    for i in range(len(variables)):
        v, squared = variables[i], 0.0
        for k in range(v.start, v.stop):
            squared += values[k] * values[k]
        v.lean = dot(F, v, mean) - half
        v.curvature = max(squared - 2 * v.lean, EPS * squared)
        total += v.curvature
    return total / len(variables)


@vectorised
def _survey(F, variables, w, offset, miss, gradient, pressure):
    up = down = -math.inf
    gap, objective = 0.0, inner(w, w) / 2
    for i in range(len(variables)):
        v = variables[i]
        g = dot(F, v, w) - v.target + offset - v.lean * miss
        rise = -g if v.beta < v.high else -math.inf
        fall = g if v.beta > v.low else -math.inf
        up, down = max(up, rise), max(down, fall)
        gradient[i], pressure[i] = g, max(rise, fall)
        if pressure[i] > 0:
            gap += abs(g) * (v.high - v.beta if g < 0 else v.beta - v.low)
        objective -= v.target * v.beta
    return up, down, gap, objective
