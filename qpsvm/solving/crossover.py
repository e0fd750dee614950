"""From an approximate answer to one whose zeros are exact."""

import numpy as np

from qpsvm.arrays import Array
from qpsvm.qp.active_set import descend
from qpsvm.solution import Candidate


def crossover(raw: Candidate, tol: float, deadline: float) -> tuple[Candidate, int]:
    """The refined answer, and how many rows had to change sides on the way.

    The number of such moves is limited, so that this corrects a solver and does not replace it.
    """
    problem, C = raw.problem, raw.problem.C
    most, accuracy = 50 + len(C) // 4, min(tol, 1e-8) * 1e-4 * problem.unit

    def snapped(alpha: Array, down: Array | float, up: Array | float) -> Array:
        nearer_zero = alpha <= C / 2
        return np.where(nearer_zero, alpha * (alpha > down), np.where(C - alpha <= up, C, alpha))

    # Of a multiplier and its constraint's surplus one must vanish. Guess the smaller.
    pull = abs(raw.alpha).max() * raw.surplus / problem.unit
    guess = snapped(np.clip(raw.alpha, 0, C), pull, -pull)
    result = descend(problem.dual, guess, accuracy, most, deadline, raw.offset)
    pivots = result.pivots

    # A multiplier that should be zero can land a rounding error away from it. Try such ones at
    # the bound: the KKT conditions, not the threshold, decide whether they stay there.
    near = 1e-9 * result.x.max()
    guess = snapped(result.x, near, near)
    if result.converged and (pivots or (guess != result.x).any()):
        again = descend(problem.dual, guess, accuracy, most, deadline, result.nu)
        if again.converged:
            result, pivots = again, pivots + again.pivots
    return Candidate.of(problem, result.x, result.nu, result.image).centred_offset(), pivots
