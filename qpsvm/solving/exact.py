"""Proofs: a problem's optimum in rational arithmetic, starting from a solver's partition."""

import time
from dataclasses import replace

import numpy as np

from qpsvm.arrays import Array, dense, frozen
from qpsvm.errors import InputError
from qpsvm.kernels import Linear
from qpsvm.qp.residuals import Residual
from qpsvm.solution import Candidate, Certificate, Problem, Solution, Status, certify
from qpsvm.solution.solution import Proof
from qpsvm.solving.claims import log
from qpsvm.solving.rational import (
    RationalQP,
    as_array,
    as_flint,
    fraction,
    rationals,
    times,
    typed,
)

# The limits, as (kernel values or entries of X to convert, free support vectors).
ON_REQUEST = 2_000_000, 200
UNASKED = 60_000, 60


def obstacle(problem: Problem, alpha: Array, limits: tuple[int, int]) -> str | None:
    """Why this answer cannot be proven exactly within the limits, or None."""
    if problem.kernel.of_dot(0.0) is None:
        return f"the kernel {problem.kernel} is not a polynomial, so its values are not rational"
    if not np.isfinite(alpha).all():
        return "α is beyond the range of float64"
    n, d = problem.X.shape
    entries = n * d if isinstance(problem.kernel, Linear) else n * (d + int((alpha > 0).sum()))
    if entries > limits[0]:
        return f"it needs {entries:,} rational numbers, and the limit is {limits[0]:,}"
    if (free := int(((alpha > 0) & (alpha < problem.C)).sum())) > limits[1]:
        return f"it has {free:,} free support vectors, and the limit is {limits[1]}"
    return None


class ExactProblem:
    """A problem with every number read as the decimal that was typed."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.linear = problem, isinstance(problem.kernel, Linear)
        self.X = rationals(dense(problem.X))[problem.index]
        self._X, self._columns = as_flint(self.X), dict[int, Array]()
        self.sign, self.softness = rationals(problem.sign), problem.typed("softness", rationals)
        capped = np.isfinite(problem.C)
        self.dual = RationalQP(
            product=lambda alpha: self.scores(alpha) + self.softness * alpha,
            block=self.block,
            q=-problem.typed("target", rationals),
            A=rationals(problem.E.T),
            b=problem.typed("c", rationals),
            ub=rationals(np.where(capped, problem.C, 0)),
            capped=capped,
        )

    def w(self, alpha: Array) -> Array:
        used = np.flatnonzero(alpha)
        return times(self.X[used].T, (self.sign * alpha)[used])

    def scores(self, alpha: Array) -> Array:
        """Qα without the softness."""
        used = np.flatnonzero(alpha).tolist()
        if self.linear or not used:
            return np.asarray(self.sign * times(self._X, self.w(alpha)))
        for j in set(used) - self._columns.keys():
            self._columns[j] = self.problem.kernel.of_dot(times(self._X, self.X[j]), typed)
        K = np.column_stack([self._columns[j] for j in used])
        return np.asarray(self.sign * times(K, (self.sign * alpha)[used]))

    def block(self, rows: Array) -> Array:
        X, sign = as_flint(self.X[rows]), self.sign[rows]
        K = self.problem.kernel.of_dot(as_array(X * X.transpose()), typed)
        return np.asarray(K * np.outer(sign, sign) + np.diag(self.softness[rows]))

    def prove(self, alpha: Array, max_pivots: int, deadline: float) -> Proof | None:
        """The exact optimum, if it is within so many pivots of this α."""
        dual = self.dual
        if not (found := dual.minimise(rationals(alpha), max_pivots, deadline)):
            return None
        x, b, surplus = found
        interval = None
        if len(b) == 1:
            E, at_C = dual.A[0], dual.capped & (x == dual.ub)
            on_margin = b[0] - surplus / E
            # Rows that must not fall below their margin, or rise above it, bound b on one side.
            lows = on_margin[np.where(E > 0, ~at_C, x > 0)]
            highs = on_margin[np.where(E > 0, x > 0, ~at_C)]
            ends = max(lows, default=None), min(highs, default=None)
            finite = [end for end in ends if end is not None]
            middle = np.array([sum(finite) / len(finite)])
            b, surplus = middle, surplus + E * (middle - b)
            low, high = (None if end is None else fraction(end) for end in ends)
            interval = low, high
        # target·α − ½αᵀQα, where αᵀQα = α·surplus + target·α − c·b
        objective = (-dual.q @ x + dual.b @ b - surplus @ x) / 2
        return Proof(
            alpha=tuple(map(fraction, x)),
            intercepts=tuple(map(fraction, b)),
            b_interval=interval,
            w=tuple(map(fraction, self.w(x))) if self.linear else None,
            margins=tuple(map(fraction, surplus - dual.q - self.softness * x)),
            objective=fraction(objective),
        )


def with_proof(solution: Solution, max_pivots: int, deadline: float) -> Solution | None:
    """The exact optimum next to this solution, or None if none is found within the limits."""
    proof = ExactProblem(solution.problem).prove(solution.alpha, max_pivots, deadline)
    if proof is None or max(proof.alpha) > 10**300:  # float64 could not hold it
        return None
    answer, certificate = from_proof(solution.problem, proof, solution.certificate.tol)
    return Solution(answer, certificate, solution.run, proof)


def require_rational(problem: Problem, alpha: Array | None = None) -> None:
    """Refuse a request for a proof that is past the limits of exact arithmetic."""
    if reason := obstacle(problem, 0 * problem.sign if alpha is None else alpha, ON_REQUEST):
        raise InputError(f"No exact proof is possible here: {reason}. Leave out exact (--exact).")


def proven(solution: Solution, time_limit: float) -> Solution:
    """The solution with its exact proof. One that fell short is finished exactly, if it can be."""
    if solution.proof:
        return solution
    problem, deadline = solution.problem, time.monotonic() + time_limit
    log.info("Proving the optimum in rational arithmetic")
    if solution.optimal:
        require_rational(problem, solution.alpha)
        if not (result := with_proof(solution, 500, deadline)):
            raise InputError("No exact proof was found in time. Raise time_limit (--time-limit).")
        return result
    if solution.status is not Status.INACCURATE or obstacle(problem, solution.alpha, UNASKED):
        return solution
    run = replace(solution.run, status=Status.OPTIMAL, note="")
    afresh = replace(solution, answer=replace(solution.answer, alpha=0 * solution.alpha), run=run)
    return with_proof(afresh, 500, deadline) or solution


def from_proof(problem: Problem, proof: Proof, tol: float) -> tuple[Candidate, Certificate]:
    """The proven optimum rounded to float64, and its certificate."""
    alpha, margins = frozen(proof.alpha), frozen(proof.margins)
    w, offset = None, frozen(proof.intercepts)
    if problem.explicit:
        w = _weights(problem, proof)
        if problem.shiftable:
            offset = frozen([np.median(problem.sign * (margins - problem.Q.factor @ w))])
        else:
            offset = frozen(offset + problem.shift(w))
    answer = Candidate(problem, alpha, offset, w, frozen(margins - problem.E @ offset))
    vars(answer)["margins"] = margins  # keeps a margin of exactly 1 from being rounded twice
    rounded, value = certify(answer, tol), float(proof.objective)
    zeros = {c.key: Residual(c.name, 0.0, tol) for c in rounded.conditions}
    return answer, replace(rounded, **zeros, primal=value, dual=value, objective=value, exact=True)  # type: ignore[arg-type]


def _weights(problem: Problem, proof: Proof) -> Array:
    if proof.w is not None:
        return frozen(proof.w)
    # A feature map has square roots. Σ αᵢ signᵢ φ(xᵢ) may cancel in float64, so correct it until
    # it reproduces the exact margins.
    F, E = dense(problem.Q.factor), problem.E
    w = F.T @ frozen(proof.alpha)
    miss = frozen(proof.margins) - F @ w
    miss -= E @ (frozen(proof.intercepts) + problem.shift(w))
    lift = F + E[:, :1] * problem.origin if problem.shiftable else F
    return frozen(w + np.linalg.lstsq(lift, miss)[0])
