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
from collections.abc import Callable

import numpy as np

from qpsvm.arrays import Array
from qpsvm.backends.dcd.rows import combine, inner, products, vectorised
from qpsvm.backends.dcd.state import State
from qpsvm.backends.dcd.systems import Systems

_MOST_STEPS = 60  # of Newton's method for one σ
_FIELDS = "beta", "low", "high", "lean"
_INNER = 1e-4  # of tol: the error at which Newton's method has converged
_QUICK = 12  # so few steps show that σ can grow fast


class Newton:
    """Moves a state by proximal steps."""

    def __init__(
        self, state: State, row_entries: float, tol: float, late: Callable[[], bool]
    ) -> None:
        self.state, self.systems, self.late = state, Systems(state, row_entries), late
        self.tol, self.moved = tol, 0.0  # the largest change of β in the last proximal step
        self.steps = 0  # visits to a row, in the last proximal step
        # At first a variable of typical size is free over a quarter of the gradient's unit.
        sizes, s = abs(state.beta[state.beta != 0]), state.scalars
        typical = sizes.mean() if len(sizes) else 0.0
        self.sigma = max(4 * typical / s["unit"], 10 / (s["curvature"] or 1))

    def run(self) -> bool:
        """One proximal step on the variables nearest to moving. False if too large, or too late."""
        pressure, self.steps = self.state.pressure, 0
        moving = int(np.count_nonzero(pressure >= 0))
        count = 2 * moving + 4 * min(moving, len(self.state.w)) + 200
        active = np.arange(len(pressure))
        if count < len(active):
            active = np.flatnonzero(pressure >= np.partition(pressure, -count)[-count])
        steps = self._proximal_step(active)
        if steps is None:
            return False
        if steps == _MOST_STEPS:
            self.sigma /= 10
        elif self.moved / self.sigma > self.tol / 100:  # or a larger σ would only add rounding
            self.sigma *= 10 if steps <= _QUICK else 3
        return True

    def _proximal_step(self, active: Array) -> int | None:
        """Returns the number of Newton steps. The state moves only if they have converged."""
        state, sigma, s = self.state, self.sigma, self.state.scalars
        rows = state.F, state.variables, active
        beta, low, high, lean = (state.variables[name][active] for name in _FIELDS)
        unclipped = beta - sigma * (state.gradient[active] + lean * s["miss"])
        # In these vectors the offset, and its equation Σβ = total, follow w.
        point = np.append(state.w, s["offset"])
        residual = np.append(np.zeros(len(state.w)), s["miss"])
        slopes, error = np.empty(len(active)), math.inf
        was_free = np.zeros(len(active), bool)
        for steps in range(_MOST_STEPS):
            clipped = np.minimum(np.maximum(unclipped, low), high)
            change, beta, free = clipped - beta, clipped, (unclipped > low) & (unclipped < high)
            combine(*rows, change, residual)
            residual[-1] += s["tied"] * change.sum()
            same_piece = np.array_equal(free, was_free) and not change[~free].any()
            # How far the gradient would move if w were computed from β. Within one linear piece a
            # step removes all of that but its own rounding, which further steps may refine away.
            last, error = error, math.sqrt(s["curvature"] * inner(residual, residual, len(state.w)))
            error += s["curvature"] * abs(residual[-1])
            if error <= _INNER * self.tol or (same_piece and not error < last / 2):
                self.moved = abs(beta - state.beta[active]).max()
                state.beta[active], state.w[:] = beta, point[:-1]
                s["offset"], s["miss"] = point[-1], 0.0
                return steps
            step = self.systems.step(active[free], sigma, residual)
            if step is None or self.late():
                return None
            products(*rows, step, slopes)
            slopes += step[-1]
            length = _line_search(unclipped, low, high, beta, slopes, sigma, step, residual)
            unclipped -= sigma * length * slopes
            point += length * step
            residual[:-1] -= length * step[:-1]
            was_free = free
            self.steps += len(active)
        return _MOST_STEPS


@vectorised
def _line_search(unclipped, low, high, beta, slopes, sigma, step, residual):
    """The length at which the convex function stops falling, by Newton's method in a bracket."""
    fall, squared = inner(step, residual, len(step)), inner(step, step, len(step) - 1)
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
