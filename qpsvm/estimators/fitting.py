"""One problem of an estimator, solved by the fastest route or by the backend that was named."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm import backends
from qpsvm.arrays import Array
from qpsvm.backends import SMO, Backend, Claim, Settings
from qpsvm.errors import SolverFailed
from qpsvm.formulations import Formulation
from qpsvm.kernels import Linear
from qpsvm.qp.convexity import require_convex
from qpsvm.solution import Candidate, Certificate, Problem, certify
from qpsvm.solving import solve
from qpsvm.solving.separability import require_separable

# Up to this many points the optimum costs next to nothing more, so tol is not what ends the fit.
_EXACT_POINTS, _EXACT_TOL = 100, 1e-10


@dataclass(frozen=True, eq=False)
class Fit:
    alpha: Array
    b: float
    w: Array | None  # for the linear kernel
    iterations: int
    shortfall: str  # why it does not meet tol, if it does not
    largest_C: float

    def start_for(self, problem: Problem) -> Array | None:
        """This α as a start, scaled with C so that what was at its bound stays there."""
        if len(self.alpha) != len(problem.C):
            return None
        return self.alpha * (
            problem.C.max() / self.largest_C if np.isfinite(self.largest_C + problem.C.max()) else 1
        )

    def certificate(self, problem: Problem, tol: float) -> Certificate:
        require_convex(problem.dual)  # or the KKT conditions would prove nothing
        answer = Candidate.of(problem, self.alpha, self.b, self.w)
        return certify(answer.with_offset(self.b + answer.shift), tol / problem.unit)


@dataclass(frozen=True)
class Route:
    primal: type[Formulation]
    dual: type[Formulation]
    backend: str | Backend
    tol: float  # LIBSVM's, which is not relative to the size of a margin
    max_iterations: int | None
    cache_size: float

    def uses_smo(self, problem: Problem) -> bool:
        if self.backend != "auto":
            return isinstance(backends.get(self.backend), SMO)
        # An interior point on the primal costs O(nd²), whatever C is.
        n, d = len(problem.sign), problem.X.shape[-1]
        tall = isinstance(problem.kernel, Linear) and n > 3000 + 30 * d and d <= 1000
        return not tall or self.max_iterations is not None

    def fit(self, problem: Problem, earlier: Fit | None = None) -> Fit:
        if self.uses_smo(problem):
            return self._by_smo(problem, earlier.start_for(problem) if earlier else None)
        linear = isinstance(problem.kernel, Linear)
        tall = linear and not problem.hard and problem.X.shape[0] > problem.X.shape[1]
        formulation = (self.primal if tall else self.dual).of(problem)
        backend = "cvxopt" if self.backend == "auto" else self.backend
        s = solve(formulation, backend, tol=self.tol / problem.unit, time_limit=np.inf)
        shortfall = "" if s.optimal else s.run.note
        w = s.w if linear else None
        return Fit(s.alpha, s.b, w, s.run.iterations or 0, shortfall, problem.C.max())

    def _by_smo(self, problem: Problem, start: Array | None) -> Fit:
        """Straight to the backend: its own test is the estimators' meaning of tol."""
        require_separable(problem)
        linear = isinstance(problem.kernel, Linear)
        qp = problem.dual if linear else problem.stated_dual()
        smo: Any = self.backend if isinstance(self.backend, SMO) else SMO(self.cache_size)
        tolerances, steps = [self.tol], 0
        if problem.X.shape[0] <= _EXACT_POINTS and self.max_iterations is None:
            tolerances.insert(0, min(self.tol, _EXACT_TOL * problem.unit))
        for tol in tolerances:
            answer = smo.solve(qp, Settings(tol, max_iterations=self.max_iterations, start=start))
            if answer.point is None or not answer.point.finite:
                raise SolverFailed(f"smo failed: {answer.message}. Rescale the data.")
            start, steps = answer.point.x, steps + answer.iterations
            if answer.claim == Claim.OPTIMAL:
                break
        alpha, b, w = answer.point.x, float(answer.point.nu[0]), None
        if linear:
            w = problem.features.T @ problem.Q.coefficients(alpha)
            b -= float(w @ problem.origin)
        return Fit(alpha, b, w, max(steps, 1), answer.message, problem.C.max())
