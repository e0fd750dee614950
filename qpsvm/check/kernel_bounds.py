"""Bounds on the least objective that any weighted sum of some kernels gives, from the data.

They hold whatever found α and the weights, and allow for rounding as the certificate does.
"""

import math
from collections.abc import Sequence

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.check.certificate import Candidate
from qpsvm.problem import Problem


def lower_bound(problems: Sequence[Problem], alpha: Array) -> float:
    """Σαᵢ − ½ maxₘ αᵀQₘα, for convex two-class problems that differ only in their kernels.

    A feasible α bounds each weighted sum's optimum by Σαᵢ − ½ Σ dₘαᵀQₘα, which is no less.
    """
    alpha = np.clip(alpha, 0, problems[0].C)
    # Lowering the α of one class by this much in all would meet Σαᵢyᵢ = 0 exactly.
    miss = abs(math.fsum(problems[0].sign * alpha))

    def penalty(problem: Problem) -> float:
        answer = Candidate.of(problem, alpha, 0.0)
        squared = answer.squared_norm + alpha @ answer.rounding
        if answer.w is not None:  # w itself is a rounded sum
            error = 2 * EPS * np.linalg.norm(abs(problem.Q.factor).T @ alpha)
            squared = (math.sqrt(squared) + error) ** 2
        reach = problem.Q.magnitude(alpha).max() / (alpha.sum() or 1)
        return float(squared / 2 + miss * (abs(answer.scores).max() + miss * reach))

    return math.fsum(alpha) - miss - max(map(penalty, problems))


def upper_bound(answer: Candidate) -> float:
    """The primal objective of a two-class model, with each margin as low as rounding allows.

    It is also tried at (tw, tb), with the t that meets every margin whose α is below C.
    """
    C, margins = answer.problem.C, answer.margins - answer.rounding
    squared = answer.squared_norm + abs(answer.alpha) @ answer.rounding
    least = margins[answer.alpha < C].min(initial=1)

    def primal(t: float) -> float:
        short = t * margins < 1
        return float(t * t * squared / 2 + C[short] @ (1 - t * margins[short]))

    return min(primal(1), primal((1 + 4 * EPS) / least)) if least > 0 else primal(1)
