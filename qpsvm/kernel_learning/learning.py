"""`learn_kernel`, and its result."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpsvm import clock
from qpsvm.arrays import Array, frozen, positive
from qpsvm.check.convexity import UNDECIDED, proven_convex
from qpsvm.check.kernel_bounds import lower_bound, upper_bound
from qpsvm.check.tolerances import LEARNT_GAP
from qpsvm.datasets import Data, Labels
from qpsvm.errors import UncertifiedWarning
from qpsvm.formulations import KernelDual
from qpsvm.kernel_learning.mixture import Kernels, Mixture
from qpsvm.kernel_learning.search import BACKEND, Search, seconds_left
from qpsvm.kernels import Kernel
from qpsvm.kernels.threads import one_blas_thread
from qpsvm.solution import Solution
from qpsvm.solving import Options, attempt
from qpsvm.solving.separability import require_separable
from qpsvm.text import Printable, Table, count, figure, json_ready

_AIM = 1e-2  # of tol: the search goes on to this, which leaves room to set weights to 0


@dataclass(frozen=True, eq=False, repr=False)
class LearntKernel(Printable):
    """The best weights found for some kernels, with bounds on the best that there are."""

    kernels: tuple[Kernel, ...]
    weights: Array
    solution: Solution  # the SVM under their sum
    # The multipliers that prove `lower`. Where the SVM's α is not unique, its own may not.
    alpha: Array
    lower: float  # no weights give a smaller objective
    upper: float  # and these give no larger one
    tol: float

    @property
    def kernel(self) -> Kernel:
        """Σ weightsₘ Kₘ, without the terms of weight 0."""
        return self.solution.problem.kernel

    @property
    def objective(self) -> float:
        return self.solution.objective

    @property
    def gap(self) -> float:
        """(upper − lower) / upper."""
        return 1 - self.lower / self.upper

    @property
    def optimal(self) -> bool:
        """Whether the weights are certified, and the SVM under them too."""
        return self.gap <= self.tol and self.solution.optimal

    def sentence(self) -> str:
        gap = f"the duality gap of the weights is {figure(self.gap, '.1e')}"
        if self.optimal:
            return f"Certified optimal: {gap}."
        if self.gap <= self.tol:
            return f"{self.solution.run.sentence()} Even so, {gap}."
        return (
            f"NOT certified: {gap}, which is over {self.tol:g}. Scale the data or normalise the "
            "kernels, lower C, or raise `time_limit` if it ran out."
        )

    def parts(self) -> list[str | Table]:
        used = f"{np.count_nonzero(self.weights):,} of {count(len(self.kernels), 'kernel')}"
        support = count(len(self.solution.support), "support vector")
        head = f"A sum of {used}. Objective {figure(self.objective)}; {support}."
        pairs = zip(self.weights, self.kernels, strict=True)
        rows = [[figure(weight, ".6g"), str(kernel)] for weight, kernel in pairs]
        lines = [head, self.sentence(), *([] if self.solution.proven_convex else [UNDECIDED])]
        return ["\n".join(lines), Table([["weight", "K(x, z)"], *rows], left=(1,))]

    def to_dict(self) -> Any:
        names = "weights", "objective", "gap", "lower", "upper", "optimal", "alpha"
        facts = {name: getattr(self, name) for name in names}
        kernels = [str(kernel) for kernel in self.kernels]
        return json_ready({"kernels": kernels, **facts, "solution": self.solution.to_dict()})


@one_blas_thread()  # the kernel loop has the cores, and BLAS's own threads would fight it for them
def learn_kernel(
    X: Data | None,
    y: Labels = None,
    kernels: Kernels = (),
    C: float = 1.0,
    *,
    sample_weight: ArrayLike | None = None,
    tol: float = LEARNT_GAP,
    time_limit: float = Options.time_limit,
) -> LearntKernel:
    """Find the weighted sum of kernels under which the two-class SVM has the least objective.

        minimise over d ≥ 0, Σdₘ = 1:  the optimum of KernelDual under K = Σ dₘKₘ

    kernels: each is a kernel, or a Gram matrix. If all are matrices, X may be None.
    C: `math.inf` is the hard margin. `sample_weight` multiplies it row by row.
    tol: the largest relative duality gap that is certified. A larger one brings a warning.
    time_limit: seconds, after which the best weights so far are taken.

    Raises NotConvex if a kernel is indefinite, and NotSeparable if no sum has a hard margin.
    """
    tol = positive(tol, "tol")
    deadline = clock.now() + positive(time_limit, "time_limit", infinite=True)
    mixture = Mixture(X, y, kernels, C, sample_weight)
    # A large kernel starts with a small weight, or it would drown the digits of the others.
    sizes = np.array([abs(part.Q.diagonal()).mean() for part in mixture.parts])
    start = np.maximum(sizes, np.median(sizes) or 1.0) ** -0.5
    start /= start.sum()
    require_separable(mixture.problem(start))
    search = Search(mixture, start, deadline)
    search.run(_AIM * tol)
    alpha = frozen(search.best.alpha)
    lower = lower_bound(mixture.parts, alpha)
    convex = all(proven_convex(part.dual) for part in mixture.parts)
    given = tuple(part.kernel for part in mixture.parts)

    def result(weights: Array) -> LearntKernel:
        options = Options(time_limit=seconds_left(deadline), start=search.at.alpha)
        solution = attempt(KernelDual.of(mixture.problem(weights)), BACKEND, options)
        solution, upper = replace(solution, proven_convex=convex), upper_bound(solution.answer)
        return LearntKernel(given, frozen(weights), solution, alpha, lower, upper, tol)

    shortfalls = []
    for learnt in map(result, search.guesses()):
        if learnt.optimal:
            return learnt
        shortfalls.append(learnt)
    learnt = min(shortfalls, key=lambda shortfall: shortfall.gap)
    warnings.warn(learnt.sentence(), UncertifiedWarning, stacklevel=2)
    return learnt
