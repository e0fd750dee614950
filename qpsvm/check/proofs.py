"""Proofs of an optimum, with every number read as the decimal that was typed.

An approximate α only suggests where to start. A proof in rational arithmetic is an α at which every
KKT condition holds exactly. Where kernel values are irrational, `balls` takes over.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from qpsvm.arrays import Array, dense, frozen
from qpsvm.check.certificate import Candidate, Certificate, certify
from qpsvm.check.rational import RationalQP, Rationals, as_flint, fraction, rationals, times
from qpsvm.check.tolerances import Budget
from qpsvm.kernels.arithmetic import Arithmetic
from qpsvm.problem import Problem
from qpsvm.problem.nu import Nu
from qpsvm.qp.residuals import Residual


@dataclass(frozen=True)
class Proof:
    """An optimum at which every KKT condition was checked without rounding.

    In ball arithmetic the numbers are the centres of balls that hold the optimum's.
    """

    alpha: tuple[Fraction, ...]
    intercepts: tuple[Fraction, ...]
    b_interval: tuple[Fraction | None, Fraction | None] | None  # a None end is unbounded
    w: tuple[Fraction, ...] | None  # for the linear kernel
    margins: tuple[Fraction, ...]
    objective: Fraction
    arithmetic: str = "rational"  # or "ball"
    radius: Fraction = Fraction(0)  # of each α

    @property
    def b(self) -> Fraction:
        return self.intercepts[0]

    def spell(self, value: Fraction, longest: int | None = None) -> str:
        """One of the proof's numbers: a fraction, or the first digits of a ball."""
        return spell(value, longest) if self.arithmetic == "rational" else f"{float(value):.12g}"

    def sentence(self) -> str:
        return f"Proven in {self.arithmetic.replace('rational', 'exact')} arithmetic."

    def to_dict(self) -> dict[str, Any]:
        def spelled(value: Any) -> Any:
            if isinstance(value, tuple):
                return [spelled(item) for item in value]
            return None if value is None else self.spell(value)

        names = "objective", "alpha", "b_interval", "w"
        return {name: spelled(getattr(self, name)) for name in names} | {
            "arithmetic": self.arithmetic
        }


def spell(value: Fraction, longest: int | None = None) -> str:
    """'22/3', or a decimal where the fraction would be longer than `longest` characters."""
    text = str(fmpq(value.numerator, value.denominator))  # Python prints at most 4,300 digits
    return text if longest is None or len(text) <= longest else f"≈{float(value):.8g}"


class ExactProblem:
    """A problem's dual in fractions, or with another arithmetic for its kernel values."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic | None = None) -> None:
        self.problem, self.arithmetic = problem, arithmetic or Rationals()
        self.sign, self.softness = rationals(problem.sign), problem.typed("softness", rationals)
        self.linear = problem.kernel.is_linear
        if self.linear:
            self.X = problem.typed("X", rationals)[problem.index]
            self._X = as_flint(self.X)
        self._columns: dict[int, Array] = {}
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

    def kernel(self, rows: Array, columns: Array) -> Array:
        """K(xᵢ, xⱼ) between the points of these constraints."""
        kernel, X = self.problem.source
        index = self.problem.index
        return np.asarray(kernel.evaluate(X, index[rows], index[columns], self.arithmetic))

    def columns(self, used: Array) -> Array:
        """K(xᵢ, xⱼ) for every i, and j among `used`. Each column is computed once."""
        if new := [j for j in used if j not in self._columns]:
            K = self.kernel(np.arange(len(self.sign)), np.array(new))
            self._columns.update(zip(new, K.T, strict=True))
        return np.array([self._columns[j] for j in used]).reshape(len(used), len(self.sign)).T

    def w(self, alpha: Array) -> Array:
        used = np.flatnonzero(alpha)
        return times(self.X[used].T, (self.sign * alpha)[used])

    def scores(self, alpha: Array) -> Array:
        """Qα without the softness."""
        if self.linear:
            return np.asarray(self.sign * times(self._X, self.w(alpha)))
        used = np.flatnonzero(alpha)
        return np.asarray(self.sign * times(self.columns(used), (self.sign * alpha)[used]))

    def block(self, rows: Array) -> Array:
        """Q[rows][:, rows], with the softness."""
        K = self.kernel(rows, rows) if self.linear else self.columns(rows)[rows]
        sign = self.sign[rows]
        return np.asarray(K * np.outer(sign, sign) + np.diag(self.softness[rows]))

    def _room(self, alpha: Array) -> tuple[Array, Array]:
        """Which α can rise, and which can fall."""
        return ~self.dual.capped | (alpha < self.dual.ub), alpha > 0

    def intercept_bounds(self, alpha: Array, gradient: Array) -> tuple[Array, Array]:
        """The lower and the upper bounds that the rows put on a change of the one intercept."""
        E, (can_rise, can_fall) = self.dual.A[0], self._room(alpha)
        on_margin = -gradient / E
        lows = on_margin[np.where(E > 0, can_rise, can_fall)]
        return lows, on_margin[np.where(E > 0, can_fall, can_rise)]

    def objective(self, alpha: Array, b: Array, gradient: Array) -> Any:
        """target·α − ½αᵀQα, in which αᵀQα = α·gradient + target·α − c·b."""
        return (-self.dual.q @ alpha + self.dual.b @ b - gradient @ alpha) / 2

    def prove(self, alpha: Array, budget: Budget, deadline: float = math.inf) -> Proof | None:
        """The exact optimum, if it is within reach of this α."""
        if not (found := self.dual.minimise(rationals(alpha), budget, deadline)):
            return None
        alpha, b, gradient = found
        interval = None
        if len(b) == 1:
            lows, highs = self.intercept_bounds(alpha, gradient)
            ends = max(lows, default=None), min(highs, default=None)
            low, high = (None if end is None else fraction(b[0] + end) for end in ends)
            interval = low, high
            middle = np.mean([end for end in ends if end is not None])
            b, gradient = b + middle, gradient + self.dual.A[0] * middle
        elif isinstance(self.problem, Nu):  # its centring needs no rounding
            move = self.problem.centring(*self._room(alpha), gradient)
            b, gradient = b + move, gradient + times(self.dual.A.T, move)
        shown = self.linear and self.problem.columns is None
        return Proof(
            alpha=tuple(map(fraction, alpha)),
            intercepts=tuple(map(fraction, b)),
            b_interval=interval,
            w=tuple(map(fraction, self.w(alpha))) if shown else None,
            margins=tuple(map(fraction, gradient - self.dual.q - self.softness * alpha)),
            objective=fraction(self.objective(alpha, b, gradient)),
        )


def from_proof(problem: Problem, proof: Proof, tol: float) -> tuple[Candidate, Certificate]:
    """The proven optimum rounded to float64, and its certificate."""
    alpha, margins = frozen(proof.alpha), frozen(proof.margins)
    w, offset = None, frozen(proof.intercepts)
    if problem.explicit:
        w = _weights(problem, proof)
        if problem.shiftable and problem.has_one_intercept:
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
    lift = F + problem.sign[:, None] * problem.origin if problem.shiftable else F
    return frozen(w + np.linalg.lstsq(lift, miss)[0])
