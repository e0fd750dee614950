"""One problem: whether it has a solution, what its runs found, and the set of its optima."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qpsvm import clock
from qpsvm.arrays import Array, frozen
from qpsvm.backends import Backend
from qpsvm.check.certificate import certify
from qpsvm.check.convexity import proven_convex
from qpsvm.check.copies import copy_groups
from qpsvm.check.optimal_set import OptimalSet, optimal_set
from qpsvm.check.tolerances import SAME_POINT
from qpsvm.errors import NoSolution, TooLarge
from qpsvm.formulations import Formulation
from qpsvm.solution import Solution
from qpsvm.solving import Options, require_solvable
from qpsvm.solving.finish import proven, proven_by, require_provable
from qpsvm.verify.compare.result import Comparison
from qpsvm.verify.compare.runner import Runner, best_of, unsolved


def run_all(
    formulations: Sequence[Formulation],
    backends: Sequence[Backend],
    options: Options,
    exact: bool,
    textbook: bool = False,
) -> Comparison:
    """`textbook` says that the formulations are the usual four, and not the caller's choice."""
    problem, forms = formulations[0].problem, tuple(formulations)
    grid = [(formulation, backend) for formulation in formulations for backend in backends]
    try:
        require_solvable(problem)
    except (NoSolution, TooLarge) as error:
        runs = tuple(unsolved(formulation, backend, error) for formulation, backend in grid)
        refusal = error if isinstance(error, NoSolution) else None
        return Comparison(problem, forms, runs, (None,) * len(runs), refusal=refusal)
    if exact:
        require_provable(problem)

    solutions, runs_by_place = {}, {}
    for k, outcome in enumerate(Runner(problem, options, textbook).outcomes(grid)):
        if isinstance(outcome, Solution):
            solutions[k] = outcome
        else:
            runs_by_place[k] = outcome

    optima = None
    if best := best_of(solutions.values()):
        if exact:
            best = proven(best, clock.now() + options.time_limit)
        optima = optimal_set(best.answer, best.proof)
        if optima.proof and not best.proof:
            best = proven_by(best, optima.proof)
        if any(solution.run.chunks for solution in solutions.values()):
            groups = copy_groups(problem)
            solutions = {k: _shared_alike(s, best, groups) for k, s in solutions.items()}
        solutions = {k: _settled(solution, best, optima) for k, solution in solutions.items()}
    runs_by_place |= {k: solution.run for k, solution in solutions.items()}
    return Comparison(
        problem,
        forms,
        runs=tuple(runs_by_place[k] for k in range(len(grid))),
        solutions=tuple(solutions.get(k) for k in range(len(grid))),
        solution=best,
        optima=optima,
        proven_convex=proven_convex(problem.dual),
    )


def _settled(solution: Solution, best: Solution, optima: OptimalSet) -> Solution:
    """Where a tie too close for tol left a finished run on the wrong side, move it across."""
    if not solution.optimal or optima.admits(solution.support):
        return solution
    moved = len(np.setxor1d(solution.support, best.support))
    return replace(best, run=replace(solution.run, pivots=solution.run.pivots + moved))


def _shared_alike(solution: Solution, best: Solution, groups: Array) -> Solution:
    """The run with each group of duplicates sharing its total α as it does in `best`.

    In chunks our own draw decides which copy is served first, so that says nothing of a solver.
    """
    sign, copied = best.problem.sign, np.bincount(groups)[groups] > 1
    apart = np.bincount(groups, sign * (solution.alpha - best.alpha))
    if not (solution.optimal and copied.any()) or abs(apart).max() > SAME_POINT * best.alpha.max():
        return solution
    alpha = np.where(copied, best.alpha, solution.alpha)
    if (movable := np.flatnonzero(copied & best.answer.free)).size:  # they keep the run's totals
        movable = movable[np.unique(groups[movable], return_index=True)[1]]
        alpha[movable] += sign[movable] * apart[groups[movable]]
    answer = replace(solution.answer, alpha=frozen(alpha))  # with the same totals and scores
    certificate = certify(answer, solution.certificate.tol)
    return Solution(answer, certificate, solution.run) if certificate.optimal else solution
