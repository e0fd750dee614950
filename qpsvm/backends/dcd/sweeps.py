"""Coordinate descent: sweeps over the active variables in random order, with momentum.

The step and the shrinking are from Hsieh, Chang, Lin, Keerthi and Sundararajan (2008), "A dual
coordinate descent method for large-scale linear SVM". They have no equality. Here it enters as an
augmented Lagrangian, offset · miss + ½ρ · miss², whose multiplier moves after each sweep. Between
sweeps β goes on in its last direction, until that raises the objective: the restart is from
O'Donoghue and Candès (2015), "Adaptive restart for accelerated gradient schemes".
"""

# mypy: allow-untyped-defs

import math

import numpy as np
from numba.extending import register_jitable

from qpsvm import cost
from qpsvm.backends.dcd.rows import add, dot, fetch, vectorised
from qpsvm.backends.dcd.state import State, record, survey
from qpsvm.kernels.simd import compiled, prefetch

_PENALTY = 0.02  # ρ, as a share of a row's curvature: more would tie the variables to each other
_SHRINKING = (
    0.7  # a variable is set aside if held at its bound by this share of a typical violation
)
_DRIFT = 2  # and by so many of the offset's next step
_PLAIN_SWEEPS = 3  # before momentum begins; an easy problem is solved by then
_QUICK = 0.3  # nor does it begin while each sweep gains less than this share of the one before
_MOST_MOMENTUM = 0.98
_ROUND_GAIN = 15  # a round cuts the violation by this; more is wasted while the rest may upset it
_ROUND_PASSES = 5  # or it ends after as much work as so many passes over all rows
# A violation of tol can leave the primal objective far too high where the box is wide. So a run
# goes on towards a relative gap of _GAP · tol, though never past a violation of _FINEST · tol.
_GAP, _FINEST = 0.02, 0.03

_MEMORY = record(
    "step_seconds work "  # the forecast for one step, and for all so far: the clock decides nothing
    "rho least_rho last_miss moved "
    "far "  # the gradient that sets a variable aside
    "streak "  # the sweeps since momentum was last dropped
    "last_gain rise ",  # the objective's fall in the last sweep, and its rise in the extrapolation
    "steps seed",
)


class Sweeps:
    """Moves a state by coordinate steps, and counts what they have cost."""

    def __init__(self, state: State, step_seconds: float) -> None:
        self.state = state
        memory = np.zeros(1, _MEMORY)
        self.memory = memory[0]
        self.memory["far"], self.memory["step_seconds"] = np.inf, step_seconds
        s = state.scalars
        if s["tied"]:
            # In a small box, a miss of a tenth of it must still move the offset by a unit.
            rho = max(_PENALTY * s["curvature"], 10 * s["unit"] / s["box"])
            self.memory["rho"] = self.memory["least_rho"] = rho or 1.0
        self._arrays = np.empty(len(state.beta), int), np.empty(len(state.w)), memory

    def run(self, tol: float, ceiling: float, seconds: float) -> bool:
        """Sweep until the active variables are within both `aim` and the ceiling, and say so.

        After so many forecast seconds it returns False instead, with a fresh survey.
        """
        return bool(_rounds(*self.state.arrays, *self._arrays, tol, ceiling, seconds))


@register_jitable
def aim(s, tol):
    """The violation at which, by the last survey, the gap is expected to be small enough."""
    wanted = _GAP * tol / s["unit"] * abs(s["objective"])
    if s["gap"] <= wanted:
        return tol
    return min(tol, max(_FINEST * tol, s["violation"] * wanted / s["gap"]))


@compiled
def _rounds(
    F, variables, w, gradient, pressure, scalars, active, previous_w, memory, tol, ceiling, seconds
):
    """Rounds of sweeps on the variables near to moving, each followed by a survey of all."""
    s, m, n = scalars[0], memory[0], len(variables)
    if not m.streak:  # there is no momentum, and something else may have moved the state
        m.rise = 0
        for i in range(n):
            variables[i].previous = variables[i].beta
    end = m.work + seconds
    while m.work < end:
        count = _activate(variables, gradient, active, s, m)
        fine, rough = min(aim(s, tol), ceiling), s.violation / _ROUND_GAIN
        until = min(end, m.work + max(_ROUND_PASSES * n * m.step_seconds, m.work / 3))
        reached, moved = False, 1
        while m.work < until and moved and not reached:
            m.work += count * m.step_seconds + cost.MATRIX_ENTRY * (len(w) + 100)
            m.steps += count
            count, moved, violation, gain = _sweep(F, variables, active, count, w, s, m)
            reached = not violation + abs(m.rho * s.miss) > max(fine, rough)
            _update_multiplier(s, m, moved)
            if reached or gain < m.rise:
                m.streak = 0
            elif m.streak + 1 != _PLAIN_SWEEPS or gain > _QUICK * m.last_gain:
                m.streak += 1
            m.last_gain = gain
            _extrapolate(F, variables, active, count, w, previous_w, s, m)
        if reached and not rough > fine:
            return True
        survey(F, variables, w, gradient, pressure, scalars)
        m.work += n * m.step_seconds / 2
    return False


@compiled
def _activate(variables, gradient, active, s, m):
    """List the variables that move or are near to it, by the last survey. Returns their number."""
    # If no variable would close the miss, the offset goes straight to where the first one does.
    jump = max(-s.down, 0.0) if s.miss > 0 else min(s.up, 0.0) if s.miss < 0 else 0.0
    if jump and math.isfinite(jump) and not m.moved:
        s.offset += jump
        m.far = _DRIFT * abs(m.rho * s.miss)
    else:
        jump = 0.0
    count = 0
    for i in range(len(variables)):
        v, g = variables[i], gradient[i] + jump
        near = ((v.beta < v.high) & (g <= m.far)) | ((v.beta > v.low) & (g >= -m.far))
        active[count] = i
        count += near | (v.beta != v.previous)
    return count


@register_jitable
def _update_multiplier(s, m, moved):
    """Move the offset against the miss, and suit ρ to the number of variables that moved."""
    persists = s.miss * m.last_miss > 0
    s.offset += m.rho * s.miss * (1.0 if persists else 0.5)
    if moved < 3 and persists and abs(s.miss) > 0.9 * abs(m.last_miss):
        m.rho *= 2  # only the offset can close this miss, so it speeds up
    else:
        m.rho = max(m.least_rho, s.tied * s.curvature / (moved + 2), m.rho / 2)
    m.last_miss, m.moved = s.miss, moved


@vectorised
def _sweep(F, variables, active, count, w, s, m):
    """Minimise along each of active[:count] in turn, and drop those that are far from moving.

    Returns how many stay and how many moved, the violation seen, and the objective's fall.
    """
    for k in range(count - 1, 0, -1):  # Fisher–Yates, from a linear congruential generator
        m.seed = m.seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((m.seed >> np.uint64(32)) * np.uint64(k + 1)) >> np.uint64(32)
        active[k], active[j] = active[j], active[k]
    offset, miss, tied, rho, far = s.offset, s.miss, s.tied, m.rho, m.far
    up = down = gain = squares = 0.0
    kept = moved = 0
    for k in range(count):
        if k + 12 < count:  # first a record, and later the row that it points to
            prefetch(variables, active[k + 12])
            prefetch(variables, active[k + 12] + 1)
            fetch(F, variables[active[k + 4]])
        v = variables[active[k]]
        g, beta = dot(F, v, w) - v.target + offset + (rho - v.lean) * miss, v.beta
        room = v.high - beta if g < 0 else beta - v.low
        if room > 0 and g != 0:
            curvature = v.curvature + rho
            v.beta = min(max(beta - g / curvature, v.low), v.high)
            step = v.beta - beta
            add(F, v, step, w)
            miss += step * tied
            offset -= step * v.lean
            gain -= step * (g + curvature * step / 2)
            up, down = max(up, -g), max(down, g)
            squares += g * g
            moved += 1
        elif abs(g) > far and v.previous == beta:
            continue
        active[kept] = active[k]
        kept += 1
    s.offset, s.miss = offset, miss
    if moved:
        m.far = _SHRINKING * math.sqrt(squares / moved) + _DRIFT * abs(rho * miss)
    return kept, moved, up + down, gain


@vectorised
def _extrapolate(F, variables, active, count, w, previous_w, s, m):
    """β += momentum · (β − previous), within the box. Only a row that is cut short is read."""
    if m.streak < _PLAIN_SWEEPS:
        m.rise = 0
        for k in range(count):
            variables[active[k]].previous = variables[active[k]].beta
        for j in range(len(w) if m.streak == _PLAIN_SWEEPS - 1 else 0):
            previous_w[j] = w[j]
        return
    age = m.streak + 1 - _PLAIN_SWEEPS
    momentum, change_of_w = min(age / (age + 3), _MOST_MOMENTUM), previous_w
    for j in range(len(w)):
        change_of_w[j] = momentum * (w[j] - previous_w[j])
    total = lean = target = 0.0
    for k in range(count):
        v = variables[active[k]]
        change = momentum * (v.beta - v.previous)
        wanted = v.beta + change
        v.previous, v.beta = v.beta, min(max(wanted, v.low), v.high)
        if v.beta != wanted:
            add(F, v, v.beta - wanted, change_of_w)
            change = v.beta - v.previous
        total += change * s.tied
        lean += change * v.lean
        target += change * v.target
    rise = s.offset * total - target + (s.miss + total / 2) * m.rho * total
    rise -= (s.miss + total) * lean
    for j in range(len(w)):
        change = change_of_w[j]
        rise += change * (w[j] + change / 2)
        previous_w[j] = w[j]
        w[j] += change
    m.rise = rise
    s.miss += total
    s.offset -= lean
