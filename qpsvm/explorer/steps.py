"""SMO one pair at a time, replayed from the real solver's trace."""

from functools import lru_cache
from typing import Any

import numpy as np

from qpsvm.backends import Settings
from qpsvm.backends.smo import SMO, Step, trace
from qpsvm.explorer.scene import Task
from qpsvm.solution import Candidate, Problem, Run, Solution, Status, certify
from qpsvm.solving import Limits, require_solvable
from qpsvm.text import count, figure

MOST_STEPS = 1000


@lru_cache(maxsize=2)
def _traced(task: Task) -> tuple[Problem, list[Step]]:
    problem = task.problem()
    require_solvable(problem)
    # Half the certificate's tolerance, so that the last step passes it with rounding to spare.
    return problem, trace(problem.dual, MOST_STEPS, Limits.tol / 2)


def solution_after(task: Task, k: int) -> Solution:
    """The iterate after k steps, or the last one, with its certificate."""
    problem, steps = _traced(task)
    k = min(k, len(steps))
    alpha = steps[k - 1].x if k else np.zeros(len(task.points))
    # Stopped at once, the solver reports the intercept that it would give for this α.
    point = SMO().solve(problem.dual, Settings(start=alpha, max_iterations=0)).point
    assert point is not None
    answer = Candidate.of(problem, alpha, point.nu)
    certificate = certify(answer, Limits.tol)
    status = Status.OPTIMAL if certificate.optimal else Status.INACCURATE
    run = Run("KernelDual", "smo", status, f"stopped after {count(k, 'step')}", iterations=k)
    return Solution(answer, certificate, run)


def describe_step(task: Task, k: int) -> dict[str, Any]:
    """The pair that step k moved, its segment in the box, and the dual objective at every step."""
    problem, steps = _traced(task)
    k = min(k, len(steps))
    told = {"k": k, "objectives": [0.0, *(-step.objective for step in steps)]}
    if not k:
        return told | {"text": "SMO starts at α = 0, which is feasible: Σαᵢyᵢ = 0."}
    step = steps[k - 1]
    pair = [step.i, step.j]
    before, after = steps[k - 2].x[pair] if k > 1 else np.zeros(2), step.x[pair]
    moves = ", ".join(
        f"α[{row}]: {figure(old, '.4g')} → {figure(new, '.4g')}"
        for row, old, new in zip(pair, before, after, strict=True)
    )
    how = (
        "The box clipped the step."
        if step.clipped
        else "The step reached the best point on its line."
    )
    text = (
        f"{moves}. {how} The dual objective is {figure(-step.objective)}; the worst pair now "
        f"violates the KKT conditions by {figure(step.violation, '.2g')}."
    )
    if k == MOST_STEPS:
        text += f" The replay ends at {MOST_STEPS:,} steps."
    # A hard margin's box has no far side, so the drawing stops a little beyond the step.
    size = 1.5 * max(*before, *after) if problem.hard else task.C
    way = np.sign(step.ends[1] - step.ends[0])
    reach = np.minimum(abs(np.vstack([step.ends, step.unclipped])[:, :1] - before[0]), 3 * size)
    start, end, unclipped = (before + reach * [[-1], [1], [1]] * way) / size
    box = {"before": before / size, "after": after / size, "unclipped": unclipped}
    return (
        told
        | box
        | {"text": text, "pair": pair, "boxed": not problem.hard, "segment": np.array([start, end])}
    )
