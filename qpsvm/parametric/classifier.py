"""The model that the path and leave-one-out cover, and a certified solution of it near a guess."""

from dataclasses import replace

import numpy as np

from qpsvm import clock
from qpsvm.arrays import Array
from qpsvm.check.certificate import Candidate, certify
from qpsvm.check.convexity import proven_convex
from qpsvm.check.tolerances import CERTIFIED, OWN
from qpsvm.errors import InputError
from qpsvm.formulations.base import DualForm
from qpsvm.problem import Problem
from qpsvm.qp import QP
from qpsvm.solution import Run, Solution, Status
from qpsvm.solving import Options, solve
from qpsvm.solving.finish import finish, sharpened


class KernelDual(DualForm):
    """The dual of the usual classifier, with or without its intercept."""

    needs_features = False

    def state(self, problem: Problem) -> QP:
        return problem.stated_dual()


def require_classifier(problem: Problem, what: str) -> None:
    """Refuse every model but two classes under the hinge loss, with one constraint a row."""
    by_row = problem.task == "binary" and np.array_equal(problem.index, range(len(problem.data.y)))
    hinge = problem.separates and not problem.softness.any()
    if not (by_row and hinge and (problem.shiftable or not problem.E.size)):
        raise InputError(
            f"{what} covers two classes with a hard or soft margin, and not this model "
            f"({problem.model or problem.task}). Use the usual classifier, or refit in a loop."
        )


def certified(problem: Problem, alpha: Array, source: str) -> Solution:
    """The optimum at or next to α, which `source` gave. If it is not there, it is solved for."""
    answer = Candidate.of(problem, alpha, np.zeros(len(problem.c)))
    if problem.E.size and answer.free.any():
        answer = answer.with_offset(np.median(-(answer.gradient * problem.sign)[answer.free]))
    answer = answer.centred_offset()
    raw = certify(answer, CERTIFIED)
    own = certify(answer, OWN).optimal
    run = Run(KernelDual.__name__, source, Status.INACCURATE, own=own, raw_gap=raw.gap)
    solution = finish(Solution(answer, raw, run), clock.now() + Options.time_limit)
    if not solution.certificate.optimal:
        return solve(KernelDual.of(problem))
    convex = proven_convex(problem.dual)
    return sharpened(replace(solution, run=solution.run.finished(), proven_convex=convex))
