"""What becomes of a row that is left out, and the slow but sure way to find that: a refit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.proofs import ExactProblem
from qpsvm.check.proving import prove
from qpsvm.check.rational import fraction, from_fractions
from qpsvm.check.tolerances import MOST_SHARPENED, UNASKED
from qpsvm.errors import InputError, SolverFailed
from qpsvm.parametric.classifier import certified
from qpsvm.problem import Problem
from qpsvm.solution import Solution
from qpsvm.solving.finish import proven_by


@dataclass(frozen=True)
class Outcome:
    """The range of a left-out row's margin over the optimal b, and 2/‖w‖ without that row."""

    low: float
    high: float
    width: float
    error: float  # of the margins; 0 if they are proven

    @property
    def margin(self) -> float:
        """With b at its midpoint, or at its one finite end."""
        return self.high if self.low == -np.inf else (self.low + self.high) / 2

    @property
    def sign(self) -> int:
        """That of `margin`, or 0 if it is too close to call."""
        return int(np.sign(self.margin)) * (abs(self.margin) > self.error)

    @property
    def open(self) -> bool:
        return self.low <= self.error and self.high >= -self.error

    @property
    def close(self) -> bool:
        return min(abs(self.low), abs(self.margin), abs(self.high)) <= self.error


def refit(problem: Problem, row: int, guess: Array) -> Solution:
    """The certified solution without this row, from a guess at every row's α."""
    p, others = problem, np.delete(np.arange(len(guess)), row)
    if _is_a_class(p, row):
        raise InputError(
            f"Row {p.numbers(row)} is a class by itself, so no margin is left without it. "
            "Leave out another row."
        )
    data = p.data.rows(others)
    data = replace(data, X=p.kernel.restricted(data.X, others))
    rest = Problem.of(data, p.kernel, p.sign[others], p.C[others], task=p.task)
    return certified(rest if p.E.size else rest.without_intercept(), guess[others], "a refit")


def outcome_by_refit(problem: Problem, row: int, guess: Array, error: float) -> Outcome:
    """It is proven where that is cheap or needed. `error` is that of a margin without a proof."""
    if _is_a_class(problem, row):  # w = 0, and b puts the other class on its margin or beyond
        return Outcome(-np.inf, -1, np.inf, 0)
    solution = refit(problem, row, guess)
    if not solution.optimal:
        raise SolverFailed(
            f"The refit without row {problem.numbers(row)} could not be certified. Standardise "
            "the data, or lower C."
        )
    outcome = _read(problem, row, solution, error)
    if solution.proof or not (outcome.close or len(guess) <= MOST_SHARPENED):
        return outcome
    proof = prove(solution.problem, solution.alpha, UNASKED)
    if not proof and len(guess) <= UNASKED.pivots:  # α may be too far off to start from
        proof = prove(solution.problem, 0 * solution.alpha, UNASKED)
    return _read(problem, row, proven_by(solution, proof), error) if proof else outcome


def _is_a_class(problem: Problem, row: int) -> bool:
    return bool(problem.E.size and np.count_nonzero(problem.sign == problem.sign[row]) == 1)


def _read(problem: Problem, row: int, solution: Solution, error: float) -> Outcome:
    """The row's outcome under the solution that was found without it."""
    p, proof, y = problem, solution.proof, int(problem.sign[row])
    score: Any
    ends: Any
    if proof and proof.arithmetic == "rational":
        alpha = np.insert(from_fractions(proof.alpha), row, 0)
        score, ends, error = fraction(ExactProblem(p).scores(alpha)[row]), proof.b_interval, 0
    else:
        point = p.kernel.restricted(p.data.X[[row]], np.delete(np.arange(len(p.sign)), row))
        score, ends = y * (solution.decision_function(point)[0] - solution.b), solution.b_interval
    low, high = sorted(score + y * b for b in ends or (0, 0))
    return Outcome(low, high, solution.margin_width, error)
