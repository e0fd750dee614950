"""The intercepts that suit an answer best, where a solver gave none or only some."""

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.check.certificate import Candidate
from qpsvm.imports import ONE_IMPORT_AT_A_TIME


def best_offset(answer: Candidate, moving: slice = slice(None)) -> Array:
    """The offsets at which the largest violation in the margins is least, if only some may move.

    Every row's violation is a line in the offset. With one intercept, the best is where the highest
    rising line meets the highest falling one.
    """
    E, (off_zero, off_C) = answer.problem.E[:, moving], answer.off_bounds(exact_zeros=False)
    offset = np.array(answer.offset)
    if not np.isfinite(answer.gradient).all():  # the margins overflowed
        return np.full(len(offset), np.nan)
    if E.shape[1] != 1:
        offset[moving] += _best_move(E, answer.gradient, off_zero, off_C)
        return offset
    e, gradient, off_zero, off_C = (
        values[E[:, 0] != 0] for values in (E[:, 0], answer.gradient, off_zero, off_C)
    )
    roots = offset[moving] - gradient / e
    rising = abs(e) * np.where(e > 0, off_zero, off_C)
    falling = abs(e) * np.where(e > 0, off_C, off_zero)
    up, down = rising > 0, falling > 0
    if up.any() and down.any():
        offset[moving] = _lowest_crossing(rising[up], roots[up], falling[down], roots[down])
    else:
        offset[moving] = roots.min() if up.any() else roots.max()
    return offset


def _lowest_crossing(rise: Array, rise_root: Array, fall: Array, fall_root: Array) -> float:
    """The b that minimises the largest of all riseᵢ·(b − rise_rootᵢ) and fallⱼ·(fall_rootⱼ − b).

    There the highest crossing of a rising and a falling line lies. Each line in turn picks the
    partner that crosses it highest. Heights only grow, so this ends, with no line above the pair.
    """

    def heights(i: int | slice, j: int | slice) -> Array:
        return np.asarray(rise[i] / (rise[i] + fall[j]) * fall[j] * (fall_root[j] - rise_root[i]))

    i, j, last = int(rise_root.argmin()), int(fall_root.argmax()), -np.inf
    while (height := float(heights(i, j))) > last:
        last = height
        i = int(heights(slice(None), j).argmax())
        j = int(heights(i, slice(None)).argmax())
    return float((rise[i] * rise_root[i] + fall[j] * fall_root[j]) / (rise[i] + fall[j]))


def _best_move(E: Array, gradient: Array, off_zero: Array, off_C: Array) -> Array:
    """The same for any number of intercepts: a linear program in their move and the violation."""
    k = E.shape[1]
    if not k:
        return np.zeros(0)
    with ONE_IMPORT_AT_A_TIME:
        from scipy.optimize import linprog

    weight = np.r_[off_zero, -off_C]
    rows = np.column_stack([weight[:, None] * np.vstack([E, E]), -np.ones(len(weight))])
    found = linprog(
        np.r_[np.zeros(k), 1],
        rows,
        -weight * np.tile(gradient, 2),
        bounds=[(None, None)] * k + [(0, None)],
        options={"primal_feasibility_tolerance": 1e-10},
    )
    return np.asarray(found.x[:k]) if found.success else np.zeros(k)


def placed(answer: Candidate, b: Array | None) -> Candidate:
    """The answer with the intercepts b, or with the best ones."""
    if answer.problem.seeks_margin:  # the weights of the rows depend on ρ, so begin near it
        answer = answer.with_offset([0, -answer.squared_norm / answer.problem.c[1]])
    best, w = best_offset(answer), answer.w
    if b is None:
        return answer.with_offset(best)
    # Far from the origin, the last digit of b or w moves every margin. Forgive that much.
    leeway = 2 * EPS * (abs(b) + (0 if w is None else abs(w) @ abs(answer.problem.origin)))
    offset = b + answer.shift
    return answer.with_offset(np.clip(best, offset - leeway, offset + leeway))
