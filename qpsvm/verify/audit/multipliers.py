"""What an α looks like under a problem, be that the stated one or a mistaken one."""

from dataclasses import replace

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.certificate import Candidate, certify
from qpsvm.problem import Problem
from qpsvm.qp import Gram
from qpsvm.solving.offsets import best_offset
from qpsvm.verify.audit.hypotheses import AT_BOUND, STATED, Hypothesis, distinct

LEVEL_ROWS = 6  # this many α at their upper bound are as much evidence as one free α


def alpha_under(problem: Problem, alpha: Array) -> Candidate:
    """α as an answer to this problem."""
    return Candidate.of(problem, alpha, 0 * problem.c)


def moved(answer: Candidate, problem: Problem, factor: float = 1.0) -> Candidate:
    """The answer under a problem whose kernel is `factor` times as large, without a new pass."""
    w = None if answer.w is None else factor * answer.w
    return Candidate(problem, answer.alpha, 0 * problem.c, w, factor * answer.scores)


def misfit(answer: Candidate) -> float:
    """The largest KKT violation of α and its scores, with the best intercepts."""
    if not np.isfinite(answer.scores).all():
        return np.inf
    answer = replace(answer, w=None, known_scores=answer.scores)
    return certify(answer.with_offset(best_offset(answer)), 1.0, exact_zeros=False).violation


def optimum_of(
    name: str, answer: Candidate, sentence: str, demand: float = STATED, fitted: int = 0
) -> Hypothesis:
    """The hypothesis that α is the optimum of `answer.problem`, in which numbers were `fitted`."""
    # Each free row is an equation that α meets, and each intercept uses one up.
    free, capped = free_rows(answer), answer.off_bounds(exact_zeros=False)[1] < AT_BOUND
    numbers = min(distinct(answer.alpha[free]), free.sum() - len(answer.offset))
    if answer.w is not None and not answer.problem.softness.any():
        numbers = min(numbers, len(answer.w))  # the margins depend on α only through w
    if numbers > 0:  # rows at a bound meet only inequalities, which alone prove nothing
        numbers += capped.sum() >= LEVEL_ROWS
    numbers = max(numbers, 0) - fitted
    placed = answer.with_offset(best_offset(answer))
    spread = float(np.std(answer.problem.sign * answer.scores)) / answer.problem.unit
    return Hypothesis(name, misfit(answer), sentence, numbers, demand, bool(fitted), placed, spread)


def free_rows(answer: Candidate) -> Array:
    """Whether each α stands clear of both its bounds."""
    return np.asarray(np.minimum(*answer.off_bounds(exact_zeros=False)) > AT_BOUND)


def up_and_low(answer: Candidate, at_bound: float = AT_BOUND) -> tuple[Array, Array]:
    """The rows where yᵢαᵢ can rise, and those where it can fall: SMO's sets I_up and I_low."""
    y, (off_zero, off_C) = answer.problem.sign, answer.off_bounds(exact_zeros=False)
    return np.where(y > 0, off_C, off_zero) > at_bound, np.where(y > 0, off_zero, off_C) > at_bound


def intercepts_asked(answer: Candidate) -> Array:
    """For each row, the b that would put it on its margin: yᵢ − w·φ(xᵢ) for two classes."""
    return np.asarray(answer.offset[0] - answer.shift - answer.problem.sign * answer.gradient)


def demands_on_b(answer: Candidate, at_bound: float = AT_BOUND) -> tuple[float, float]:
    """b should be above the first and below the second. Unless α is optimal, they cross."""
    asked, (up, low) = intercepts_asked(answer), up_and_low(answer, at_bound)
    return float(asked[up].max(initial=-np.inf)), float(asked[low].min(initial=np.inf))


def single_precision_error(p: Problem, alpha: Array) -> Array:
    """What LIBSVM's habit of storing kernel values as float32 adds to each margin."""
    used, error = np.flatnonzero(alpha), np.zeros(len(alpha))
    Q = Gram(p.kernel, p.X, p.sign, p.index)
    for rows in np.array_split(np.arange(len(alpha)), len(alpha) * len(used) // 2**20 + 1):
        block = Q.block(rows, used)
        error[rows] = (block.astype(np.float32) - block) @ alpha[used]
    return error
