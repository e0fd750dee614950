"""Which arithmetic can prove an answer, and whether its budget allows that."""

import math

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.balls import Balls, prove_in_balls
from qpsvm.check.convexity import proven_convex
from qpsvm.check.proofs import ExactProblem, Proof
from qpsvm.check.rational import Rationals, has_values
from qpsvm.check.tolerances import Budget
from qpsvm.problem import Problem


def is_rational(problem: Problem) -> bool:
    """Whether the kernel's values are fractions."""
    return has_values(*problem.source, Rationals())


def why_unprovable(problem: Problem, alpha: Array, budget: Budget) -> str | None:
    """Why no proof from this α can be tried within the budget, or None."""
    if not np.isfinite(alpha).all():
        return "α is beyond the range of float64"
    numbers = math.prod(problem.X.shape)
    if not problem.kernel.is_linear:
        numbers += len(alpha) * int(np.count_nonzero(alpha))
    if numbers > budget.numbers:
        return f"it needs {numbers:,} exact numbers, and the limit is {budget.numbers:,}"
    if (free := np.count_nonzero((alpha > 0) & (alpha < problem.C))) > budget.free:
        return f"it has {free:,} free support vectors, and the limit is {budget.free}"
    if ((problem.C > 1e300) & np.isfinite(problem.C)).any():
        return "its C is so large that sums of α can overflow"
    if not has_values(*problem.source, Balls()):
        return f"the kernel {problem.kernel} is known only by its rounded values"
    if not proven_convex(problem.dual):
        return "the problem is convex only to within rounding"
    return None


def prove(
    problem: Problem, alpha: Array, budget: Budget, deadline: float = math.inf
) -> Proof | None:
    """The optimum near this α, proven; None if the budget or an exact tie prevents that."""
    if why_unprovable(problem, alpha, budget):
        return None
    alpha = np.clip(alpha, 0, problem.C)
    if is_rational(problem):
        proof = ExactProblem(problem).prove(alpha, budget, deadline)
    else:
        proof = prove_in_balls(problem, alpha, budget, deadline)
    # The result is handed out in float64, where an α must neither overflow nor vanish.
    if proof and all(not a or 1e-300 < a < 1e300 for a in proof.alpha):
        return proof
    return None
