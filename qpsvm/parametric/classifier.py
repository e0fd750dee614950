"""The model that the path and leave-one-out cover, and a certified solution of it near a guess."""

import warnings
from dataclasses import replace

import numpy as np

from qpsvm import clock
from qpsvm.arrays import Array
from qpsvm.check.certificate import Candidate, certify
from qpsvm.check.convexity import proven_convex
from qpsvm.check.tolerances import CERTIFIED, FOR_SUPPORT, OWN, SAME_POINT
from qpsvm.errors import InputError, UncertifiedWarning
from qpsvm.formulations import KernelDual
from qpsvm.problem import Problem
from qpsvm.solution import Run, Solution, Status
from qpsvm.solving import Options, solve
from qpsvm.solving.finish import finish, sharpened, with_proof


def require_classifier(problem: Problem, what: str) -> None:
    """Refuse every model but two classes under the hinge loss, with one constraint a row."""
    by_row = problem.task == "binary" and np.array_equal(problem.index, range(len(problem.data.y)))
    through_origin = not problem.E.size and problem.separates and not problem.softness.any()
    if not (by_row and (problem.two_class_hinge or through_origin)):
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
    if not solution.certificate.optimal:  # at a huge C, only a proof sees through the rounding
        solution = with_proof(solution, FOR_SUPPORT) or solution
    solution = replace(solution, proven_convex=proven_convex(problem.dual))
    if solution.certificate.optimal:
        # At a huge C, rounding α to floats is enough to fail an answer that is right.
        same = abs(solution.alpha - alpha).max() <= SAME_POINT * alpha.max()
        run = replace(solution.run, own=own or bool(solution.proof and same))
        return sharpened(replace(solution, run=run.finished()))
    if solution.certificate.refuted:
        return solve(KernelDual.of(problem))
    run = run.inaccurate(None, "rounding hides whether it is optimal; lower C or rescale the data")
    warnings.warn(run.sentence(), UncertifiedWarning, stacklevel=3)
    return replace(solution, run=run)
