"""The linear pieces of α as a function of C, from C → 0 upwards.

With a = α/C and t = 1/C the dual is  min ½aᵀQa − t Σaᵢ  over a fixed box, so the path is one walk
down to t = 0. Where that gives a = end + t·rate, α = C·end + rate. This is the path of Hastie,
Rosset, Tibshirani and Zhu (2004), with the pivoting rules that ties and singular faces need.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.tolerances import (
    ALPHA_DRIFT,
    DRIFT_ROUNDINGS,
    PATH_DRIFT,
    PATH_ROUNDING,
    PIVOT_NOISE,
)
from qpsvm.parametric.tableau import FloatDual
from qpsvm.parametric.walk import Lost, Walk

_LONGEST_STRIDE = 96  # pivots between two factorisations
_MOST_TABULATED = 300  # rows, up to which all columns at once cost less than those that are needed

# A walk between two pivots: its last t, the values, which rows are free, and α of the rest.
Step = tuple[Any, Array, Array, Array]


@dataclass(frozen=True, eq=False)
class Piece:
    """From C = `start` to `stop`, α and b are affine in C."""

    start: Any
    stop: Any
    capped: Array  # a bit per row: whether α = C
    between: Array  # the rows that are held at neither bound
    line: Array  # for their α, and last for b if there is one: the slopes, and the constants
    resolved: float  # the C up to which rounding cannot hide a change

    def at(self, C: Any, caps: Array) -> tuple[Array, Any]:
        """Each α as a share of its bound C · cap, and b."""
        values, k = C * self.line[0] + self.line[1], len(self.between)
        shares = np.unpackbits(self.capped, count=len(caps)).astype(int).astype(caps.dtype)
        shares[self.between] = np.clip(values[:k] / (C * caps[self.between]), 0, 1)
        return shares, values[k:].sum() + 0 * C


def pieces(dual: FloatDual, caps: Array) -> Iterator[tuple[Piece, Array, bool]]:
    """Each piece, every row's side of the margin on it, and whether α bends at its start.

    Raises Lost where float64 can follow no further.
    """
    n, start, slope = dual.n, dual.number(0), None
    for walk, steps in _strides(_at_the_start(dual, caps)):
        if not steps:
            continue
        ends, values, free, held = map(np.array, zip(*steps, strict=True))
        lines = np.where(free[:, None], values[:, :, :n], held)
        sides = _sides(walk, values[:, :, :n], lines, free)
        slopes = np.vstack([lines[0, 0] if slope is None else slope, lines[:, 0]])
        bends = (abs(np.diff(slopes, axis=0)) > dual.eps**0.5 * caps).any(axis=1)
        between = free | (held[:, 0] > 0) & (held[:, 0] < caps)
        slope, capped = slopes[-1], np.packbits(held[:, 0] > 0, axis=1)
        # Rounding moves a margin by about C times this much, at the end of each step.
        sizes = abs(lines[:, 0] + ends[:, None] * lines[:, 1]) @ dual.lengths
        roundings = PIVOT_NOISE * dual.eps * dual.lengths.min() * sizes
        for k, (t, rounding) in enumerate(zip(ends.tolist(), roundings.tolist(), strict=True)):
            rows, stop = between[k].nonzero()[0], 1 / t if t else np.inf
            resolved = PATH_ROUNDING / rounding if rounding else np.inf
            if lost := resolved < stop < np.inf:
                stop = resolved
            line = np.concatenate([lines[k][:, rows], values[k, :, n:]], axis=1)
            if start < stop:
                yield Piece(start, stop, capped[k], rows, line, resolved), sides[k], bool(bends[k])
            if lost:
                raise Lost
            start = stop


def _sides(walk: Walk, values: Array, lines: Array, free: Array) -> Array:
    """For each step and row: −1 inside the margin, 0 on it and 1 outside."""
    dual, caps = walk.dual, walk.caps

    def vanishes(line: Array, unit: Any) -> Array:
        doubt = (DRIFT_ROUNDINGS * walk.rounding + PATH_DRIFT * walk.t * bool(dual.eps)) / unit
        return np.asarray((abs(line[:, 0]) <= doubt) & (abs(line[:, 1]) * walk.t <= doubt))

    # The side that each α implies. A row whose α is at a bound can be on the margin all the same.
    side = np.where(lines[:, 0] > caps / 2, -1, 1)
    off_bound = lines - (side < 0)[:, None] * np.array([caps, 0 * caps])
    implied = side * vanishes(off_bound, dual.lengths**2)
    tied = free | vanishes(values, 1)
    if dual.E.size:
        # If one move of b would free all tied rows from the margin, b is an interval.
        moves = implied * dual.E[:, 0].astype(int)
        tied &= ((tied & (moves <= 0)).any(axis=1) & (tied & (moves >= 0)).any(axis=1))[:, None]
    return np.where(tied, 0, implied).astype(np.int8)


def _at_the_start(dual: FloatDual, caps: Array) -> Walk:
    """The walk at a t so large that a is as large as the box and the balance of classes allow."""
    a, free = _balanced(dual, caps) if dual.E.size else (caps, np.arange(0))
    linear = dual.zeros(2, dual.n) - [[0], [1]]
    # Neither b nor any entry of Qa is above this size, and t outweighs them all.
    size = max(dual.lengths.max() * (dual.lengths @ a), abs(dual.times(a)).max())
    return Walk(dual, caps, a, free, linear, dual.number(4 * size))


def _balanced(dual: FloatDual, caps: Array) -> tuple[Array, Array]:
    """a as C → 0, and its free rows.

    The lighter class is at its caps. The heavier one spreads the same weight so that ‖w‖ is least.
    That QP is solved by a walk too, from a linear term under which a guess is optimal.
    """
    n, sign = dual.n, dual.E[:, 0]
    light = sign < 0 if sign @ caps >= 0 else sign > 0
    weight, heavy = caps[light].sum(), np.flatnonzero(~light)
    margins = dual.times(np.where(light, caps, caps * weight / caps[heavy].sum()))
    heavy = heavy[np.argsort(margins[heavy], kind="stable")]
    before = np.cumsum(caps[heavy]) - caps[heavy]
    k = np.count_nonzero(before < weight)
    a, last = caps.copy(), heavy[k - 1]
    a[heavy[k:]] *= 0
    a[last] = min(weight - before[k - 1], caps[last])

    walk = Walk(dual, caps, a, np.array([last]), dual.zeros(2, n), dual.number(1))
    gradient = walk.values[0, :n]
    size = abs(gradient[heavy[heavy != last]]).max(initial=dual.number(0))
    walk.linear[1] = np.where(a > 0, -size, size) - gradient
    walk.linear[1, last] *= 0
    walk.low[:n][light], walk.high[:n][light] = -np.inf, np.inf
    walk.refresh()
    for ahead, _ in _strides(walk, size):
        walk = ahead
    walk.t *= 0
    return np.clip(walk.alpha, 0 * caps, caps), walk.free.nonzero()[0]


def _strides(walk: Walk, unit: Any = None) -> Iterator[tuple[Walk, list[Step]]]:
    """The walk to its end, a few steps at a time. Each stride is checked against the data.

    `unit` is the size of a margin; by default t.
    """
    dual, length = walk.dual, _LONGEST_STRIDE
    while True:
        if dual.eps and dual.n <= _MOST_TABULATED and length > 8:
            walk.tableau.keep(np.arange(dual.n))
        ahead = walk.fork()
        try:
            steps = _stride(ahead, length)
            if steps and not steps[-1][0]:
                yield ahead, steps
                return
            _check(ahead, unit or ahead.t, may_drift=length == 1)
        except Lost:
            if length == 1:
                raise
            length = max(1, length // 4)
            continue
        yield ahead, steps
        walk, length = ahead, min(2 * length, _LONGEST_STRIDE)


def _stride(walk: Walk, length: int) -> list[Step]:
    """Take up to so many pivots. Only a fresh walk decides a doubtful one, or that it has ended."""
    steps: list[Step] = []
    tableau, taken = walk.tableau, 0
    while max(taken, walk.pivots) < length:
        row, t, doubtful = walk.blocking() or (None, 0 * walk.t, True)
        if taken and doubtful:
            break
        if t < walk.t:
            steps.append((t, walk.values.copy(), walk.free[: walk.dual.n].copy(), walk.held.copy()))
        if row is None:
            break
        walk.pivot(row, t)
        if taken and walk.tableau is not tableau and walk.dual.eps:
            raise Lost  # it has been refreshed, which would hide its drift
        taken += 1
    return steps


def _check(walk: Walk, unit: Any, may_drift: bool) -> None:
    """Refresh the walk. Raise Lost if it had drifted, or if it is not at an optimum."""
    before, largest = walk.now, abs(walk.alpha).max()
    walk.refresh()
    now, held, rounding = walk.now, ~walk.free, DRIFT_ROUNDINGS * walk.rounding.max()
    violation = abs(np.clip(now, walk.low, walk.high) - now)
    if (violation > PATH_ROUNDING * np.where(held, 10 * unit, largest) + rounding * held).any():
        raise Lost
    # A row far from the margin may be less accurate, since it is far from mattering.
    allowed = PATH_DRIFT * unit + rounding + PATH_ROUNDING * abs(before)
    share = ALPHA_DRIFT + rounding / unit if rounding else ALPHA_DRIFT
    drifted = abs(now - before) > np.where(held, allowed, share * largest)
    if drifted.any() and not may_drift:
        raise Lost
