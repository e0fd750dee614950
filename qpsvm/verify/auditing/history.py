"""The first step of an ascent on the dual that no correct solver would have taken."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.errors import InputError
from qpsvm.solution import Problem
from qpsvm.text import figure, row_list
from qpsvm.verify.auditing.submission import numbers

# A step is exact arithmetic on two numbers, whatever the solver's tolerance. This leaves room for
# Platt's rule, which snaps an α within 1e-8 of a bound onto it.
_SLACK = 1e-7


@dataclass(frozen=True)
class BadStep:
    step: int  # its result is history[step]
    fault: str  # not-finite, box, equality or dual
    rows: tuple[int, ...]  # those that it moved
    sentence: str


def as_history(history: Any, n: int) -> list[Array]:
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


def first_bad_step(problem: Problem, history: list[Array]) -> BadStep | None:
    """The first α that leaves the box, breaks Σαᵢyᵢ = 0 or lowers the dual objective."""
    before = np.zeros(len(problem.sign))
    pull = problem.target.copy()  # the dual's gradient, 1 − Qα
    for k, alpha in enumerate(history):
        if not len(rows := np.flatnonzero(alpha != before)):
            continue
        fault, move = _infeasible(problem, before, alpha), alpha - before
        if not fault:
            change = problem.Q @ move
            gain = move @ (pull - change / 2)
            noise = 16 * EPS * abs(move) @ problem.Q.magnitude(abs(alpha) + abs(before))
            leeway = _SLACK * (abs(move).sum() + alpha.max()) + noise
            if k and gain < -leeway:  # the first entry may be a start of the solver's choosing
                fault = "dual", f"lowers the dual objective by {-gain:.3g}"
        if fault:
            sentence = f"Step {k} (history[{k}]) {fault[1]}. It moves {row_list(rows)}"
            sentence += _correction(problem, before, alpha, pull, rows) if k else "."
            return BadStep(k, fault[0], tuple(rows.tolist()), sentence)
        before, pull = alpha, pull - change
    return None


def _infeasible(problem: Problem, before: Array, alpha: Array) -> tuple[str, str] | None:
    if not (abs(alpha) < 1e100).all():
        return "not-finite", "gives NaN or infinity"
    leeway = _SLACK * max(abs(alpha).max(), before.max())
    excess = np.maximum(-alpha, alpha - problem.C)
    if excess[row := excess.argmax()] > leeway:
        side = "below 0" if alpha[row] < 0 else f"above C = {problem.C[row]:g}"
        return "box", f"leaves the box: α[{row}] = {alpha[row]:.8g} is {side}"
    if abs(problem.sign @ (alpha - before)) > leeway:
        return "equality", f"breaks the equality: Σαᵢyᵢ = {problem.sign @ alpha:.3g}"
    return None


def _correction(problem: Problem, before: Array, alpha: Array, pull: Array, rows: Array) -> str:
    """What the step did and, for a pair, where the best point on its line is."""

    def shown(values: Array) -> str:
        return f"({', '.join(figure(v, '.6g') for v in values[rows])})"

    if len(rows) > 2:
        return "."
    moved = f" from {shown(before)} to {shown(alpha)}"
    if len(rows) == 1:
        return f"{moved}, and no other."
    line = np.zeros(len(alpha))
    line[rows] = problem.sign[rows] * [1, -1]
    ends = np.sort([-before[rows], (problem.C - before)[rows]] * line[rows], axis=0)
    slope, curvature = line @ pull, line @ (problem.Q @ line)
    length = slope / curvature if curvature > 0 else np.copysign(np.inf, slope)
    if not np.isfinite(length := np.clip(length, ends[0].max(), ends[1].min())):
        return f"{moved}."
    labels = " and ".join(f"{y:+g}" for y in problem.sign[rows])
    return f", labelled {labels},{moved}; the exact step goes to {shown(before + length * line)}."
