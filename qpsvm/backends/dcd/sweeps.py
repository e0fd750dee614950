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

from qpsvm import cost
from qpsvm.backends.dcd.rows import add, dot, fetch, vectorised
from qpsvm.backends.dcd.state import State
from qpsvm.kernels.simd import compiled, prefetch

_PENALTY = 0.02  # ρ, as a share of a row's curvature: more would tie the variables to each other
_SHRINKING = 0.7  # a variable is set aside if held at its bound by this share of a typical violation
_PLAIN_SWEEPS = 3  # before momentum begins; an easy problem is solved by then
_MOST_MOMENTUM = 0.98

# What the sweeps remember. `far` is the gradient that sets a variable aside, `streak` counts the
# sweeps since a restart, and `rise` is what the last extrapolation added to the objective.
_NUMBERS = "offset", "miss", "last_miss", "rho", "least_rho", "far", "streak", "rise"
_MEMORY = np.dtype([(name, float) for name in _NUMBERS] + [("steps", "i8"), ("seed", "u8")])


class Sweeps:
    """Moves a state by coordinate steps, and counts what they have cost."""

    def __init__(self, state: State, step_seconds: float, unit: float) -> None:
        self.state, self.step_seconds = state, step_seconds
        self.work = 0.0  # in forecast seconds: the clock must not decide what is computed
        self._memory = np.zeros(1, _MEMORY)
        self._memory["far"] = np.inf
        if state.total is not None:
            # In a small box, a miss of a tenth of it must still move the offset by a whole unit.
            rho = max(_PENALTY * state.mean_curvature, 10 * unit / (state.high - state.low).sum())
            self._memory["rho"] = self._memory["least_rho"] = rho or 1.0
        self._previous_w = np.empty_like(state.w)
        self.restart()

    @property
    def steps(self) -> int:
        return int(self._memory["steps"][0])

    def restart(self) -> None:
        """Forget the momentum, as is due when something else has moved the state."""
        self.state.variables["previous"] = self.state.beta
        self._previous_w[:] = self.state.w
        self._memory["streak"] = self._memory["rise"] = 0

    def run(self, goal: float, seconds: float) -> bool:
        """Sweep until the active variables meet the goal, or so much work is done. Says which."""
        state, memory = self.state, self._memory[0]
        moving = state.beta != state.variables["previous"]
        active = np.flatnonzero((state.pressure >= -memory["far"]) | moving)
        memory["offset"], memory["miss"] = state.offset, state.miss
        point = state.F, state.variables, active, state.w, self._previous_w, self._memory
        rates = self.step_seconds, cost.MATRIX_ENTRY * (len(state.w) + 100)
        reached, work = _sweeps(*point, state.total is not None, goal, seconds, *rates)
        state.offset, state.miss = float(memory["offset"]), float(memory["miss"])
        self.work += work
        return bool(reached)


@compiled
def _sweeps(F, variables, active, w, previous_w, memory, tied, goal, budget, per_step, per_sweep):
    m, count, work = memory[0], len(active), 0.0
    while True:
        work += count * per_step + per_sweep
        m.steps += count
        for k in range(count - 1, 0, -1):  # Fisher–Yates, from a linear congruential generator
            m.seed = m.seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            j = ((m.seed >> np.uint64(32)) * np.uint64(k + 1)) >> np.uint64(32)
            active[k], active[j] = active[j], active[k]
        count, moved, violation, gain = _sweep(F, variables, active, count, w, m, tied)
        reached = not violation + abs(m.rho * m.miss) > goal

        m.offset += m.rho * m.miss / 2
        # With next to nothing moving, only the offset can close the miss, so it speeds up.
        stuck = moved < 3 and m.miss * m.last_miss > 0.9 * m.last_miss**2
        m.rho, m.last_miss = 2 * m.rho if stuck else max(m.least_rho, m.rho / 2), m.miss

        m.streak = 0 if reached or gain < m.rise else m.streak + 1
        k = max(m.streak + 1 - _PLAIN_SWEEPS, 0)
        momentum = min(k / (k + 3), _MOST_MOMENTUM)
        _extrapolate(F, variables, active, count, w, previous_w, m, tied, momentum)
        if reached or work > budget:
            return reached, work


@vectorised
def _sweep(F, variables, active, count, w, m, tied):
    """Minimise along each of active[:count] in turn, and drop those that are far from moving.

    Returns how many stay and how many moved, the violation seen, and the objective's fall.
    """
    offset, miss, rho, far = m.offset, m.miss, m.rho, m.far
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
    m.offset, m.miss = offset, miss
    if moved:
        m.far = _SHRINKING * math.sqrt(squares / moved)
    return kept, moved, up + down, gain


@vectorised
def _extrapolate(F, variables, active, count, w, previous_w, m, tied, momentum):
    """β += momentum · (β − previous), within the box. Only a row that is cut short is read."""
    change_of_w = previous_w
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
        total += change * tied
        lean += change * v.lean
        target += change * v.target
    rise = m.offset * total - target + (m.miss + total / 2) * m.rho * total
    rise -= (m.miss + total) * lean
    for j in range(len(w)):
        change = change_of_w[j]
        rise += change * (w[j] + change / 2)
        previous_w[j] = w[j]
        w[j] += change
    m.rise = rise
    m.miss += total
    m.offset -= lean
