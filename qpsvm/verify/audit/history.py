"""The first step of an ascent on the dual that no correct solver would have taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.errors import InputError
from qpsvm.problem import Problem
from qpsvm.solving.submission import numbers
from qpsvm.text import figure, row_list

# A step is exact arithmetic on two numbers, whatever the solver's tolerance. This leaves room for
# Platt's rule, which snaps an α within 1e-8 of a bound onto it.
_SLACK = 1e-7
# A step has the wrong length if it leaves a slope that an SMO would follow, and ends 1 % off.
_SLOPE_LEFT = 1e-3
_LENGTH_ERROR = 0.01


@dataclass(frozen=True)
class BadStep:
    step: int  # its result is history[step]
    fault: str  # not-finite, box, equality, dual or length
    rows: tuple[int, ...]  # those that it moved
    sentence: str


def as_history(history: Any, n: int) -> list[Array]:
    if history is None:
        return []
    try:
        steps = list(history.to_numpy() if hasattr(history, "to_numpy") else history)
    except TypeError:
        steps = []
    if not steps:
        raise InputError("history holds no steps. Pass a list with α after each step.")
    if len(steps) > 1 and all(step is steps[0] for step in steps):
        raise InputError("Every entry of history is the same array. Append alpha.copy().")
    hint = "the whole of α after each step"
    return [numbers(step, f"history[{k}]", n, hint) for k, step in enumerate(steps)]


def first_bad_step(p: Problem, history: Sequence[Array], *, check_lengths: bool) -> BadStep | None:
    """The first α that leaves the box, breaks Σαᵢyᵢ = 0 or lowers the dual objective.

    Failing that, with `check_lengths`, the first step on a pair that misses the best on its line.
    """
    before, inexact = np.zeros(len(p.sign)), None
    gradient = p.target  # of the dual objective, 1 − Qα

    def bad_step(fault: str, words: str) -> BadStep:
        """The step at which the loop below stands."""
        sentence = f"Step {k} (history[{k}]) {words}. It moves {row_list(p.numbers(p.rows[rows]))}"
        if k and len(rows) <= 2 and p.has_one_intercept:
            labels = " and ".join(f"{y:+g}" for y in p.sign[rows])
            sentence += f", labelled {labels}, from {_shown(before[rows])} to {_shown(alpha[rows])}"
            if len(rows) == 2 and np.isfinite(best := _exact_step(p, before, gradient, rows)).all():
                sentence += f"; the exact step goes to {_shown(best)}"
        return BadStep(k, fault, tuple(rows.tolist()), sentence + ".")

    for k, alpha in enumerate(history):
        if not len(rows := np.flatnonzero(alpha != before)):
            continue
        if fault := _infeasible(p, before, alpha, first=not k):
            return bad_step(*fault)
        move = alpha - before
        change = p.Q @ move
        rounding = abs(move) @ (16 * EPS * p.Q.magnitude(abs(alpha) + abs(before)))
        gain = move @ (gradient - change / 2)
        # The first entry may be a start of the solver's choosing, and no step at all.
        if k and gain < -_SLACK * (abs(move).sum() + alpha.max()) - rounding:
            return bad_step("dual", f"lowers the dual objective by {-gain:.3g}")
        if check_lengths and p.has_one_intercept and k and len(rows) == 2 and not inexact:
            sloped = abs(move @ (gradient - change)) > _SLOPE_LEFT * abs(move).sum() + rounding
            miss = _exact_step(p, before, gradient, rows) - alpha[rows]
            if sloped and abs(miss).max() > _LENGTH_ERROR * abs(move).max():
                words = "has the wrong length, as with a wrong η, stale errors or another problem"
                inexact = bad_step("length", words)
        before, gradient = alpha, gradient - change
    return inexact


def in_pairs(history: Sequence[Array]) -> bool:
    """Whether there are steps, and each moves at most two rows, as those of SMO do."""
    moves = [np.count_nonzero(after != before) for before, after in pairwise(history)]
    return bool(0 < max(moves, default=0) <= 2)


def _infeasible(
    problem: Problem, before: Array, alpha: Array, first: bool
) -> tuple[str, str] | None:
    if not (abs(alpha) < 1e100).all():
        return "not-finite", "gives NaN or infinity"
    leeway = _SLACK * max(abs(alpha).max(), before.max())
    excess = np.maximum(-alpha, alpha - problem.C)
    if excess[row := excess.argmax()] > leeway:
        number = problem.numbers(problem.rows[row])
        side = "below 0" if alpha[row] < 0 else f"above C = {problem.C[row]:g}"
        return "box", f"leaves the box: at row {number}, α = {alpha[row]:.8g} is {side}"
    miss = problem.E.T @ alpha - problem.c
    if abs(miss if first else problem.E.T @ (alpha - before)).max(initial=0) > leeway:
        name = "Σαᵢyᵢ" if problem.shiftable and len(problem.c) == 1 else "Eᵀα − c"
        return "equality", f"breaks the equality: {name} = {max(miss, key=abs):.3g}"
    return None


def _exact_step(problem: Problem, before: Array, gradient: Array, pair: Array) -> Array:
    """The pair's best α on the line that keeps Σαᵢyᵢ; not finite if the dual has no maximum."""
    start, line = before[pair], problem.sign[pair] * [1, -1]
    ends = np.sort(np.array([-start, problem.C[pair] - start]) * line, axis=0)
    slope, curvature = line @ gradient[pair], line @ problem.Q.block(pair, pair) @ line
    length = slope / curvature if curvature > 0 else np.copysign(np.inf, slope)
    return np.asarray(start + np.clip(length, ends[0].max(), ends[1].min()) * line)


def _shown(values: Array) -> str:
    return f"({', '.join(map(figure, values))})"
