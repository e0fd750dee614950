"""SMO one pair at a time, replayed from the real solver's trace."""

from functools import lru_cache
from typing import Any

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.backends.smo import Step
from qpsvm.explorer.scene import Task, run
from qpsvm.formulations import KernelDual
from qpsvm.plots.iterates import Iterates
from qpsvm.problem import Problem
from qpsvm.solution import Solution
from qpsvm.solving import Options, require_solvable
from qpsvm.text import figure

MOST_STEPS = 1000
_WINDOW = 4  # the diagram of a step is this many times as wide as the step


class Replay(Iterates):
    """Step 0 is the start. If the trace is cut off, one more step shows where the solver ends."""

    def __init__(self, problem: Problem) -> None:
        require_solvable(problem)
        # Half the certificate's tolerance, so that the last step passes it with rounding to spare.
        super().__init__(problem, MOST_STEPS, Options.tol / 2)
        self.end = run(KernelDual.of(problem), "smo") if len(self.steps) == MOST_STEPS else None
        roles = np.array([np.select([a <= 0, a >= problem.C], [0, 2], 1) for a in self.alphas])
        # The steps at which an α reaches or leaves a bound.
        self.role_changes = 1 + np.flatnonzero(np.diff(roles, axis=0).any(axis=1))

    def solution(self, k: int) -> Solution:
        """The iterate after k steps, or the last one."""
        if self.end and k > len(self.steps):
            return self.end
        return super().solution(min(k, len(self.steps)))

    def describe(self, k: int) -> dict[str, Any]:
        """What step k did, and the dual objective after every step."""
        objectives = [0.0, *(-step.objective for step in self.steps)]
        if self.end:
            objectives.append(self.end.certificate.dual)
        k = min(k, len(objectives) - 1)
        told = {"k": k, "objectives": objectives, "role_changes": self.role_changes}
        if k == 0:
            return told | {"text": "SMO starts at α = 0, which is feasible: Σαᵢyᵢ = 0."}
        if k > len(self.steps):
            text = "Pair steps are slow here, so the replay skips to the solver's final answer."
            return told | {"text": text}
        step = self.steps[k - 1]
        pair = [step.i, step.j]
        before, after = self.alphas[k - 1][pair], step.x[pair]
        names = [f"α[{row}]" for row in self.problem.numbers(pair)]
        # Enough digits to tell before from after.
        digits = int(np.clip(3 + np.log10(max(*before, *after) / _length(before, after)), 4, 15))
        moves = ", ".join(
            f"{name}: {figure(old, f'.{digits}g')} → {figure(new, f'.{digits}g')}"
            for name, old, new in zip(names, before, after, strict=True)
        )
        how = "The box clipped the step" if step.clipped else "That is the best point on their line"
        text = f"{moves}. {how}. The worst pair now violates KKT by {step.violation:.2g}."
        return told | {"text": text, "pair": pair, "names": names} | self._box(step, before, after)

    def _box(self, step: Step, before: Array, after: Array) -> dict[str, Any]:
        """The step on its segment, in a window on the pair's box that is the unit square."""
        C = self.problem.C[step.i]
        size = min(C, _WINDOW * _length(before, after))
        corner = np.clip((before + after - size) / 2, 0, C - size)
        # Every segment is a diagonal, so to shorten both coordinates alike keeps its direction.
        offsets = np.vstack([step.ends, step.unclipped, after, before]) - before
        places = before - corner + offsets.clip(-3 * size, 3 * size)
        start, end, unclipped, after, before = places / size
        return {
            "box": ((np.array([[0], [C]]) - corner) / size).clip(-3, 3),
            "segment": [start, end],
            "unclipped": unclipped,
            "before": before,
            "after": after,
            "zoom": "the whole box" if size == C else f"{size:.2g} across",
        }


def _length(before: Array, after: Array) -> float:
    return float(max(abs(after - before).max(), EPS * before.max()))


@lru_cache(maxsize=2)
def replay(task: Task) -> Replay:
    return Replay(task.problem())
