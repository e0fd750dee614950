"""The solver's own pair steps, one at a time, for figures and lessons."""

from dataclasses import dataclass

import numpy as np

from qpsvm.arrays import Array
from qpsvm.backends.smo.backend import SMO
from qpsvm.backends.smo.iterate import Iterate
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
    from qpsvm.backends.smo.pairs import pair_steps  # and with it numba
    from qpsvm.backends.smo.sources import Source

    if not SMO().accepts(qp):
        raise InputError("SMO cannot take a QP of this shape. Trace the dual, such as KernelDual.")
    if qp.n > _MOST_VARIABLES:
        raise TooLarge(f"A trace takes {_MOST_VARIABLES:,} points, not {qp.n:,}. Use a sample.")
    at, n, steps = Iterate(qp), qp.n, list[Step]()
    at.refresh()
    Q = np.pad(Source(qp.P, at.s).block(np.arange(n)), (0, int(at.spare)))
    while len(steps) < max_steps:
        before, rows = at.beta.copy(), np.arange(len(Q))
        work, state = np.empty((4, len(Q))), (at.beta, at.pull, at.low, at.high)
        taken, i, j, wanted = pair_steps(Q, work, rows, *state, 0.0, tol, 1)
        if not taken:
            break
        at.pull -= (at.beta - before)[[i, j]] @ Q[[i, j]]
        ahead = min(at.high[i] - before[i], before[j] - at.low[j])
        behind = min(before[i] - at.low[i], at.high[j] - before[j])
        first, second = pair = [j if i == n else i, i if j == n else j]
        moves = np.outer([-behind, ahead, wanted], np.where(np.equal(pair, i), 1, -1))
        line, x = at.s[pair] * (before[pair] + moves) + 0.0, at.x
        objective = float(x @ (qp.q - at.s * at.pull[:n]) / 2 + qp.r)
        steps.append(
            Step(
                first, second, x, line[:2], line[2], bool(wanted > ahead), objective, at.violation()
            )
        )
    return steps
