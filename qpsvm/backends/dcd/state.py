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

import numpy as np
from numba.extending import register_jitable

from qpsvm.arrays import EPS, Array, frozen
from qpsvm.backends.dcd.rows import Rows, add, dot, inner, squared_norm, vectorised
from qpsvm.backends.smo.optimality import threshold
from qpsvm.kernels.simd import compiled

_MEAN_SAMPLE = 256  # rows; a rough mean serves as well as the true one
_NEGLIGIBLE = 1e-10  # of the unit: what a move onto a bound may do to the gradient
_FAR = 100  # times the typical squared length: such a row is left out of the mean


def record(numbers: str, counts: str = "") -> np.dtype:
    """A record type with these fields of float64, and these of unsigned integers."""
    fields = [(name, "f8") for name in numbers.split()] + [(name, "u8") for name in counts.split()]
    return np.dtype(fields)


# One record a variable, since they are visited in random order. `previous` is β a sweep earlier.
_VARIABLE = record("beta previous low high target curvature lean", "start stop")
_SCALARS = record(
    "tied total "  # 1 if there is an equality, else 0; its right-hand side
    "unit curvature box "  # the size of the gradient; the mean curvature; Σ(high − low)
    "longest "  # the largest ‖Fᵢ‖²
    "offset miss "
    # From the last survey. `up` and `down` are as in smo/optimality.py, the gap is between the
    # primal and the dual objective, and `free_sum` is the free variables' gradient.
    "up down violation gap objective free_sum free_count"
)


class State:
    """β with w, the offset and the miss. `total` is None if there is no equality."""

    def __init__(
        self, rows: Rows, target: Array, box: tuple[Array, Array], total: float | None
    ) -> None:
        self.F, n = rows.arrays, len(target)
        self.variables, self.w = np.zeros(n, _VARIABLE), np.zeros(rows.width)
        self.beta = self.variables["beta"]
        # `pressure` is how far a gradient entry is from moving its variable: above 0 if it would.
        self.gradient, self.pressure = np.zeros(n), np.zeros(n)
        scalars = np.zeros(1, _SCALARS)
        self.scalars = scalars[0]
        self.scalars["tied"], self.scalars["total"] = total is not None, total or 0.0
        self.arrays = self.F, self.variables, self.w, self.gradient, self.pressure, scalars
        given = map(frozen, (target, *box))
        _begin(self.F, self.variables, self.w, scalars, rows.starts, rows.stops, *given)

    def start_at(self, beta: Array) -> None:
        """Take over a point, with the offset that suits it."""
        self.beta[:] = np.clip(beta, self.variables["low"], self.variables["high"])
        self.settle()
        self.scalars["offset"] = self.multiplier()
        self.survey()

    def multiplier(self) -> float:
        """The equality's multiplier at a settled point, by the same rule as SMO's."""
        s = self.scalars
        shift = threshold(s["free_sum"], s["free_count"], s["up"], s["down"])
        return float(s["offset"] + shift) if s["tied"] else 0.0

    @property
    def finite(self) -> bool:
        """Whether nothing has overflowed. A survey would not notice a NaN in the gradient."""
        s = self.scalars
        return bool(s["longest"] < 1e150 and math.isfinite(s["objective"] + s["offset"]))

    def survey(self) -> None:
        """Compute the whole gradient, and how far the point is from optimal."""
        survey(*self.arrays)

    def settle(self) -> None:
        """Meet the equality, clear w of the rounding that its updates have gathered, and survey."""
        if not _settle(*self.arrays, False):
            self.survey()
            _settle(*self.arrays, True)
        self.survey()


@vectorised
def _begin(F, variables, mean, scalars, starts, stops, target, low, high):
    """Fill in the records for β = 0. `mean` is zero before and after."""
    s, n = scalars[0], len(variables)
    stride = n // _MEAN_SAMPLE + 1
    for i in range(n):
        v = variables[i]
        v.start, v.stop, v.target, v.low, v.high = starts[i], stops[i], target[i], low[i], high[i]
        s.unit, s.box = max(s.unit, abs(v.target)), s.box + v.high - v.low
    logs = count = 0.0
    for i in range(0, n, stride):
        v = variables[i]
        v.curvature = squared_norm(F, v)
        if v.curvature > 0:
            logs, count = logs + math.log(v.curvature), count + 1
    # One far row must not draw the mean away from all the others.
    far = _FAR * math.exp(logs / max(count, 1.0))
    for i in range(0, n, stride):
        if variables[i].curvature < far:
            add(F, variables[i], s.tied / ((n - 1) // stride + 1), mean)
    half, leaning = inner(mean, mean, len(mean)) / 2, 0.0
    for i in range(n):
        v = variables[i]
        squared = squared_norm(F, v)
        s.longest = max(s.longest, squared)
        v.lean = dot(F, v, mean) - half
        v.curvature = max(squared - 2 * v.lean, EPS * squared)  # ‖Fᵢ − μ‖²
        s.curvature += min(v.curvature, far) / n
        leaning += min(abs(v.lean - half), far) / n
    for j in range(len(mean)):
        mean[j] = 0
    # One class has no target. Its w is about total · μ, or less where the rows surround 0.
    s.unit = s.unit + abs(s.total) * leaning or 1.0
    s.miss, s.violation, s.gap = -s.total, 2 * s.unit, math.inf


@vectorised
def survey(F, variables, w, gradient, pressure, scalars):
    s = scalars[0]
    offset, miss, objective = s.offset, s.miss, inner(w, w, len(w)) / 2
    up = down = -math.inf
    gap = free_sum = free_count = 0.0
    for i in range(len(variables)):
        v = variables[i]
        g = dot(F, v, w) - v.target + offset - v.lean * miss
        rise = -g if v.beta < v.high else -math.inf
        fall = g if v.beta > v.low else -math.inf
        up, down = max(up, rise), max(down, fall)
        gradient[i], pressure[i] = g, max(rise, fall)
        if pressure[i] >= 0:
            # Without a cap there is no slack to pay for, and the point is rescaled instead.
            room = v.high - v.beta if g < 0 else v.beta - v.low
            gap += abs(g) * (room if room < math.inf else abs(v.beta))
            if v.low < v.beta < v.high:
                free_sum += g
                free_count += 1
        objective -= v.target * v.beta
    if not s.tied:  # then the offset is 0, and no shift of the gradient is forgiven
        up, down = max(up, 0.0), max(down, 0.0)
    # An offset that has run away rounds all entries to one value, which would pass for optimal.
    s.up, s.down, s.violation = up, down, max(up + down + 2 * EPS * abs(offset), 0.0)
    s.gap, s.objective, s.free_sum, s.free_count = gap, objective, free_sum, free_count


@register_jitable
def _gentleness(v, s):
    """Up to 1, and less for a long row, whose move would upset the gradient more."""
    return s.curvature / v.curvature if v.curvature > s.curvature else 1.0


@compiled
def _settle(F, variables, w, gradient, costs, scalars, surveyed):
    """The free variables share the miss. If they lack the room, the cheapest others join them.

    That takes a fresh gradient: if it is not `surveyed`, nothing is done, and False is returned.
    """
    s, n = scalars[0], len(variables)
    miss, lost, size = -s.total, 0.0, 0.0
    for i in range(n):  # Kahan's sum
        term = variables[i].beta - lost
        lost = (miss + term - miss) - term
        miss += term
        size += abs(term)
    need, noise, sign = abs(miss), 2 * EPS * size, math.copysign(1.0, -miss)
    if s.tied and need > noise:
        for i in range(n):
            v = variables[i]
            costs[i] = -math.inf if v.low < v.beta < v.high else sign * gradient[i]
        level, least = -math.inf, math.inf
        while True:
            room, gentle, cheapest = 0.0, 0.0, math.inf
            for i in range(n):
                v = variables[i]
                own = min(v.high - v.beta if sign > 0 else v.beta - v.low, need)
                if costs[i] <= level:
                    room, gentle = room + own, gentle + own * _gentleness(v, s)
                elif own > 0:
                    cheapest = min(cheapest, costs[i])
            if room >= need - noise or level == math.inf:
                break
            if not surveyed:
                return False
            least = min(least, cheapest)
            level = 2 * cheapest - least if cheapest < math.inf else math.inf
        for i in range(n):
            if costs[i] <= level:
                v = variables[i]
                bound = v.high if sign > 0 else v.low
                own = abs(bound - v.beta)
                part = _gentleness(v, s) / gentle if gentle > need + noise else 1 / room
                share = min(own, need) * need * part
                v.beta = bound if share >= own else v.beta + sign * share
                s.offset -= v.lean * sign * share
    s.miss = 0.0
    for j in range(len(w)):
        w[j] = 0
    for i in range(n):
        v = variables[i]
        # Left a rounding error off its bound, a variable would count as free, and fix the offset.
        bound = v.low if v.beta - v.low < v.high - v.beta else v.high
        off = abs(bound - v.beta)
        if off <= noise and off * v.curvature <= _NEGLIGIBLE * s.unit:
            v.beta = bound
        if v.beta != 0:
            add(F, v, v.beta, w)
    return True
