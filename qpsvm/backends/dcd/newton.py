"""Proximal steps, each solved by a semismooth Newton method in w and the offset.

A proximal step adds ‖β − β⁰‖² / 2σ to the objective. Its optimum is

    β = clip(β⁰ − σ · gradient(w, offset))  where  w = Fᵀβ  and  Σβ = total.

These equations are piecewise linear, and the gradient of a convex function: for an SVM, the primal
with a smoothed hinge. Their Jacobian is I + σ Σ FᵢFᵢᵀ over the free rows, so neither the scale of a
column nor the size of the box slows Newton's method much. The steps converge faster as σ grows.
See Li, Sun and Toh (2018), "A highly efficient semismooth Newton augmented Lagrangian method for
solving Lasso problems".
"""

# mypy: allow-untyped-defs

import math

import numpy as np

from qpsvm import clock
from qpsvm.arrays import EPS, Array
from qpsvm.backends.dcd.rows import add, dot, inner, vectorised
from qpsvm.backends.dcd.state import State

_MOST_STEPS = 60  # of Newton's method for one σ
_QUICK = 12  # so few steps show that σ can grow fast
T=dict(s0=1,g1=10,g2=3,q=12,k=2,kd=4,v=0,sw=.7)


class Newton:
    """Moves a state by proximal steps."""

    def __init__(self, state: State, deadline: float) -> None:
        self.state, self.deadline, self.steps = state, deadline, 0
        # At first a variable of typical size is free over a unit of its gradient.
        sizes = abs(state.beta[state.beta != 0])
        unit, curvature = state.scalars["unit"], state.scalars["curvature"]
        self.sigma = T['s0']*float(sizes.mean() / unit if len(sizes) else 1 / (curvature or 1))

    def run(self) -> bool:
        """One proximal step on the variables nearest to moving. Says whether it was completed."""
        state = self.state
        count = T['k'] * np.count_nonzero(state.pressure >= 0) + T['kd'] * len(state.w) + 200
        active = np.arange(len(state.beta))
        if count < len(active):
            active = np.flatnonzero(state.pressure >= np.partition(state.pressure, -count)[-count])
        steps = self._proximal_step(active)
        if T['v']: print('   newton',len(active),steps,self.sigma)
        self.steps += (steps or _MOST_STEPS) * len(active)
        if steps is None:
            self.sigma /= 10
        else:
            self.sigma *= T['g1'] if steps <= T['q'] else T['g2']
        return steps is not None

    def _proximal_step(self, active: Array) -> int | None:
        """Returns the number of Newton steps, or None if the state is left as it was."""
        state, sigma, d = self.state, self.sigma, len(self.state.w)
        F, rows, s = state.F, state.variables[active], state.scalars
        beta, low, high = (rows[name].copy() for name in ("beta", "low", "high"))
        unclipped = beta - sigma * (state.gradient[active] + rows["lean"] * s["miss"])
        # The offset is one more entry of w, for a column of ones: of zeros, without an equality.
        one = s["tied"]
        point, residual = np.append(state.w, s["offset"]), np.append(np.zeros(d), s["miss"])
        outer, factor = np.zeros((2, d + 1, d + 1))
        sides, slopes = np.full(len(active), 2, np.int8), np.empty(len(active))
        length = 0.0
        for steps in range(_MOST_STEPS):
            moved = _follow(F, rows, one, unclipped, beta, sides, residual, outer)
            if not moved and abs(length - 1) < 1e-3:  # a whole step within one linear piece
                break
            if clock.now() > self.deadline:
                return None
            direction = residual.copy()
            _solve(outer, sigma, factor, direction)
            _products(F, rows, direction, slopes)
            length = _line_search(unclipped, low, high, beta, slopes, sigma, direction, residual)
            unclipped -= sigma * length * slopes
            point += length * direction
            residual[:d] -= length * direction[:d]
        else:
            return None
        state.beta[active], state.w[:] = beta, point[:d]
        s["offset"], s["miss"] = point[d], 0.0
        return steps


@vectorised
def _follow(F, rows, one, unclipped, beta, sides, residual, outer):
    """Clip β anew, and update residual = (Fᵀβ − w, miss) and the free rows' outer = Σ FᵢFᵢᵀ.

    `sides` are −1 or 1 at a bound and 0 between. Returns how many of them changed.
    """
    columns, values = F
    d, moved = len(residual) - 1, 0
    for i in range(len(rows)):
        v = rows[i]
        new = min(max(unclipped[i], v.low), v.high)
        if new != beta[i]:
            add(F, v, new - beta[i], residual)
            residual[d] += one * (new - beta[i])
            beta[i] = new
        side = -1 if new == v.low else int(new == v.high)
        sign = (side == 0) - (sides[i] == 0)
        moved += side != sides[i]
        sides[i] = side
        if sign:
            for k in range(v.start, v.stop):
                if len(columns):
                    add(F, v, sign * values[k], outer[columns[k]])
                else:  # only the lower triangle is read
                    line, factor = outer[k - v.start], sign * values[k]
                    for j in range(k - v.start + np.uint64(1)):
                        line[j] += factor * values[v.start + j]
            add(F, v, sign * one, outer[d])
            outer[d, d] += sign * one
    return moved


@vectorised
def _solve(outer, sigma, L, x):
    """Overwrite x with (I + σ·outer)⁻¹x by Cholesky's method. The offset has no share in I."""
    d = len(x) - 1
    for i in range(d + 1):
        row = L[i]
        for j in range(i):
            row[j] = (sigma * outer[i, j] - inner(row[:j], L[j])) / L[j, j]
        diagonal = sigma * outer[i, i] + 1 if i < d else sigma * max(outer[d, d], 1.0)
        row[i] = math.sqrt(max(diagonal - inner(row[:i], row), 16 * EPS * abs(diagonal)))
        x[i] = (x[i] - inner(row[:i], x)) / row[i]
    for i in range(d, -1, -1):
        x[i] /= L[i, i]
        for j in range(i):
            x[j] -= x[i] * L[i, j]


@vectorised
def _products(F, rows, direction, slopes):
    """How fast each gradient entry changes along a direction of w and the offset."""
    for i in range(len(rows)):
        slopes[i] = dot(F, rows[i], direction) + direction[-1]


@vectorised
def _line_search(unclipped, low, high, beta, slopes, sigma, direction, residual):
    """The length at which the convex function stops falling, by Newton's method in a bracket."""
    fall, squared = inner(direction, residual), inner(direction[:-1], direction)
    length, short, long = 1.0, 0.0, math.inf
    for _ in range(60):
        derivative, curvature = length * squared - fall, squared
        for i in range(len(slopes)):
            z = unclipped[i] - sigma * length * slopes[i]
            new = min(max(z, low[i]), high[i])
            derivative -= slopes[i] * (new - beta[i])
            curvature += sigma * slopes[i] ** 2 if new == z else 0.0
        if not abs(derivative) > 1e-3 * fall:
            break
        if derivative < 0:
            short = length
        else:
            long = length
        length -= derivative / curvature
        if not short < length < long:
            length = min((short + long) / 2, 4 * short) if short else long / 4
    return length
