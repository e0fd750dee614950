"""From an approximate answer to the optimum, with zeros that are exact.

This is our own work, and never counts for the backend that gave the answer.
"""

import math
from dataclasses import replace

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.certificate import Candidate, certify
from qpsvm.check.error_bound import alpha_error
from qpsvm.check.proofs import Proof, from_proof
from qpsvm.check.proving import prove, why_unprovable
from qpsvm.check.tolerances import (
    CERTIFIED,
    CROSSOVER_MOVES,
    LOOSE_TOL,
    MOST_CROSSED_FREE,
    MOST_CROSSED_LOOSELY,
    MOST_SHARPENED,
    ON_REQUEST,
    UNASKED,
    W_CANCELLATION,
    Budget,
)
from qpsvm.errors import InputError
from qpsvm.problem import Problem
from qpsvm.qp.active_set import descend
from qpsvm.solution import Solution, Status
from qpsvm.solving.options import log


def finish(raw: Solution, deadline: float) -> Solution:
    """The solution after crossover, and after a proof if floating point cannot decide."""
    solution = _crossed_over(raw, deadline)
    problem, certificate = solution.problem, solution.certificate
    # Where α is so large that w is what remains of a cancellation, the gap still proves the
    # objective, but only exact arithmetic can vouch for every digit of w.
    answer = solution.answer
    cancels = answer.w_rounding.max() > W_CANCELLATION * certificate.tol * answer.unit
    if cancels or not certificate.optimal:
        # Where the crossover failed, the backend's α has no exact zeros yet.
        guess = _partition_guess(raw.answer) if solution is raw else solution.alpha
        if proof := prove(problem, guess, UNASKED, deadline):
            solution = proven_by(solution, proof)
    if solution is raw:
        return raw
    moved = _sides(problem, _partition_guess(raw.answer)) != _sides(problem, solution.alpha)
    return replace(solution, run=replace(solution.run, pivots=int(moved.sum())))


def _sides(problem: Problem, alpha: Array) -> Array:
    """0, 1 or 2 for an α that is zero, free or at C."""
    return np.asarray((alpha > 0) * 1 + (alpha >= problem.C))


def _crossed_over(raw: Solution, deadline: float) -> Solution:
    """The solution after crossover, unless that makes it worse."""
    answer, before = raw.answer, raw.certificate
    # A certified answer has exact zeros already, so it is not worth the larger cost.
    loose = before.tol > LOOSE_TOL and len(answer.alpha) > MOST_CROSSED_LOOSELY
    costly = loose or answer.free.sum() > MOST_CROSSED_FREE
    if (before.optimal and costly) or not np.isfinite(answer.gradient).all():
        return raw
    refined = crossover(answer, before.tol, deadline)
    after = certify(refined, before.tol)
    worse = before.optimal or before.gap < after.gap or not np.isfinite(refined.gradient).all()
    if worse and not after.optimal:
        return raw
    return replace(raw, answer=refined, checked=after)


def crossover(raw: Candidate, tol: float, deadline: float) -> Candidate:
    """Guess which α are at a bound, and let the active-set method correct the guess."""
    problem = raw.problem
    most = CROSSOVER_MOVES + len(problem.C) // 4
    accuracy = min(tol, CERTIFIED) * 1e-4 * min(problem.unit, raw.unit)
    dual, known = problem.dual, (raw.alpha, raw.scores + problem.softness * raw.alpha)
    result = descend(dual, _partition_guess(raw), accuracy, most, deadline, raw.offset, known)

    # A multiplier that should be zero can land a rounding error away from it. Try such ones at
    # the bound: the KKT conditions, not the threshold, decide whether they stay there.
    near = 1e-9 * result.x.max()
    guess = _snapped(result.x, problem.C, near, near)
    if result.converged and (result.pivots or (guess != result.x).any()):
        known = result.x, result.gradient + problem.target - problem.E @ result.nu
        again = descend(dual, guess, accuracy, most, deadline, result.nu, known)
        result = again if again.converged else result
    answer = Candidate.of(problem, result.x, result.nu, result.image).centred_offset()
    if problem.seeks_margin and answer.flat:  # beside an objective of 0, any noise is a large gap
        w = None if answer.w is None else 0 * answer.w
        return Candidate(problem, answer.alpha, 0 * answer.offset, w, 0 * answer.scores)
    return answer


def _partition_guess(raw: Candidate) -> Array:
    """Of a multiplier and its gradient one must vanish. Guess the smaller."""
    C = raw.problem.C
    gradient = abs(raw.alpha).max() * raw.gradient / raw.unit  # in the units of α
    return _snapped(np.clip(raw.alpha, 0, C), C, gradient, -gradient)


def _snapped(alpha: Array, C: Array, down: Array | float, up: Array | float) -> Array:
    """Each α at its nearer bound, if it is within `down` of 0 or `up` of C."""
    at_zero = np.where(alpha <= down, 0, alpha)
    return np.where(alpha <= C / 2, at_zero, np.where(C - alpha <= up, C, alpha))


def proven_by(solution: Solution, proof: Proof) -> Solution:
    answer, certificate = from_proof(solution.problem, proof, solution.certificate.tol)
    return replace(solution, answer=answer, checked=certificate, proof=proof)


def with_proof(solution: Solution, budget: Budget, deadline: float = math.inf) -> Solution | None:
    """The proven optimum next to this solution, or None if none is found within the budget."""
    proof = prove(solution.problem, solution.alpha, budget, deadline)
    return proven_by(solution, proof) if proof else None


def sharpened(solution: Solution) -> Solution:
    """A small problem's optimum with its true support set, which a near tie can hide from tol."""
    if (
        solution.proof
        or len(solution.alpha) > MOST_SHARPENED
        or alpha_error(solution.answer) is not None
    ):
        return solution
    exact = with_proof(solution, UNASKED)
    return exact if exact and not np.array_equal(exact.support, solution.support) else solution


def require_provable(problem: Problem, alpha: Array | None = None) -> None:
    """Refuse a request for a proof that is past the limits of exact arithmetic."""
    if reason := why_unprovable(problem, 0 * problem.sign if alpha is None else alpha, ON_REQUEST):
        raise InputError(f"No proof is possible here: {reason}. Leave out `exact`.")


def proven(solution: Solution, deadline: float) -> Solution:
    """The solution with its proof. One that fell short is finished exactly, if it is small."""
    if solution.proof:
        return solution
    log.info("Proving the optimum")
    if solution.optimal:
        require_provable(solution.problem, solution.alpha)
        if not (result := with_proof(solution, ON_REQUEST, deadline)):
            raise InputError(
                "No proof was found: time ran out, or a point is exactly on the margin with α at a "
                "bound, which balls cannot show. Raise `time_limit`, or leave out `exact`."
            )
        return result
    problem, budget = solution.problem, replace(ON_REQUEST, free=UNASKED.free)
    if solution.status is not Status.INACCURATE or why_unprovable(problem, solution.alpha, UNASKED):
        return solution
    if not (proof := prove(problem, 0 * solution.alpha, budget, deadline)):
        return solution
    return proven_by(replace(solution, run=solution.run.finished()), proof)
