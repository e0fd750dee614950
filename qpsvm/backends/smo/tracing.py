"""The solver's own pair steps, one at a time, for figures and lessons."""

from dataclasses import dataclass

import numpy as np

from qpsvm.arrays import Array
from qpsvm.backends.smo.backend import SMO
from qpsvm.errors import InputError, TooLarge
from qpsvm.qp import QP

_MOST_VARIABLES = 4000  # one block, whose positions `simd.ranked` must have room for


@dataclass(frozen=True, eq=False)
class Step:
    """One pair step, along a line on which the objective is a parabola."""

    i: int  # without an equality a variable may move alone, and then j == i
    j: int
    x: Array  # all the variables after the step
    ends: Array  # 2 × 2: (xᵢ, xⱼ) at each end of the feasible segment; may be infinite
    unclipped: Array  # (xᵢ, xⱼ) at the parabola's minimum; infinite if it has none
    clipped: bool
    objective: float  # the QP's, after the step
    violation: float  # of the largest violating pair, after the step


def trace(qp: QP, max_steps: int = 200, tol: float = 1e-8) -> list[Step]:
    """The first pair steps from the usual start, with all the variables in one block."""
    from qpsvm.backends.smo.iterate import Iterate  # and with it numba
    from qpsvm.backends.smo.pairs import pair_steps
    from qpsvm.backends.smo.sources import Source

    if not SMO().accepts(qp):
        raise InputError("SMO cannot take a QP of this shape. Trace the dual, such as KernelDual.")
    if qp.n > _MOST_VARIABLES:
        raise TooLarge(f"A trace takes {_MOST_VARIABLES:,} points, not {qp.n:,}. Use a sample.")
    state, n = Iterate(qp), qp.n
    state.refresh()
    Q = np.pad(Source(qp.P, state.s).block(np.arange(n)), (0, int(state.has_slack)))
    work = np.empty((state.work_rows, len(Q)))
    steps: list[Step] = []
    while len(steps) < max_steps:
        before = state.beta.copy()
        taken, i, j, unclipped = pair_steps(Q, work, state.every, *state.arrays, 0.0, tol, 1)
        if not taken:
            break
        state.gradient += (state.beta - before)[[i, j]] @ Q[[i, j]]
        # βᵢ rises by the step and βⱼ falls. The slack, variable n, is not shown.
        ahead = min(state.high[i] - before[i], before[j] - state.low[j])
        behind = min(before[i] - state.low[i], state.high[j] - before[j])
        pair = (j if i == n else i), (i if j == n else j)
        moves = np.outer([-behind, ahead, unclipped], np.where(np.equal(pair, i), 1, -1))
        line = state.s.take(pair) * (before.take(pair) + moves) + 0.0
        objective = float(state.x @ (qp.q + state.s * state.gradient[:n]) / 2 + qp.r)
        clipped, violation = bool(unclipped > ahead), state.violation()
        steps.append(Step(*pair, state.x, line[:2], line[2], clipped, objective, violation))
    return steps
