"""The answers α, w and b, and the ways in which a student gets each from the ones before."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property, partial
from math import inf, isqrt
from statistics import mean
from typing import Any

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.proofs import ExactProblem, Proof
from qpsvm.check.rational import fraction, typed
from qpsvm.derivations.questions.base import Answer, Numbers, Route
from qpsvm.problem import Problem
from qpsvm.text.convention import Notation

_fractions = np.frompyfunc(fraction, 1, 1)


def root(square: Fraction) -> Fraction:
    """The square root: exact if it is rational, and else to 30 decimals."""
    p, q = square.as_integer_ratio()
    return Fraction(isqrt(p * q * 10**60), q * 10**30)


def dot(u: Iterable[Fraction], v: Iterable[Fraction]) -> Fraction:
    return sum((a * b for a, b in zip(u, v, strict=True)), Fraction(0))


class Formulas:
    """A problem's formulas in fractions. α and b are the lecturer's, going in and coming out."""

    def __init__(self, problem: Problem, proof: Proof, notation: Notation) -> None:
        self.problem, self.proof, self.notation = problem, proof, notation
        self.X = _fractions(np.frompyfunc(typed, 1, 1)(problem.X))
        self.y = [int(sign) for sign in problem.sign]
        C: Any = inf if problem.hard else fraction(typed(problem.C[0]))
        self.scale = Fraction(notation.scale(C, len(self.y)))
        self.cap: Fraction = C * self.scale  # or the float inf, for the hard margin
        self.alpha = [a * self.scale for a in proof.alpha]

    @cached_property
    def K(self) -> Array:
        rows = np.arange(len(self.y))
        return np.asarray(_fractions(ExactProblem(self.problem).kernel(rows, rows)))

    def weights(self, alpha: Numbers) -> list[Fraction]:
        """The coefficient of each φ(xᵢ) in w."""
        return [a * y / self.scale for a, y in zip(alpha, self.y, strict=True)]

    def w(self, alpha: Numbers) -> list[Fraction]:
        return [dot(self.weights(alpha), column) for column in self.X.T]

    def scores(self, alpha: Numbers) -> list[Fraction]:
        """w·φ(xᵢ) at each point."""
        return [dot(self.weights(alpha), row) for row in self.K]

    def squared_norm(self, alpha: Numbers) -> Fraction:
        return dot(self.weights(alpha), self.scores(alpha))

    def dual(self, alpha: Numbers) -> Fraction:
        return sum(alpha) - self.scale * self.squared_norm(alpha) / 2

    def primal(self, w: Numbers, b: Numbers) -> Fraction:
        offset = self.notation.intercept(b[0])
        slack = [max(1 - y * (dot(w, x) + offset), 0) for x, y in zip(self.X, self.y, strict=True)]
        return self.scale * dot(w, w) / 2 + (0 if self.problem.hard else self.cap * sum(slack))

    def b(self, row: int | None, alpha: Numbers, w: Numbers | None = None) -> Numbers | None:
        """The b that puts this free support vector on its margin; for None, the mean over all."""
        scores = self.scores(alpha) if w is None else [dot(w, x) for x in self.X]
        rows = [i for i, a in enumerate(alpha) if row in (i, None) and self._is_free(i, a)]
        if not rows:
            return None
        return [self.notation.intercept(mean(self.y[i] - scores[i] for i in rows))]

    def _is_free(self, row: int, a: Fraction) -> bool:
        """Whether a student has this multiplier inside its bounds. 0.17 for a bound 1/6 is not."""
        if a in (0, self.cap):
            return False
        units = (Fraction(1, 10**places) for places in range(1, 18))
        rounded = (a % unit == 0 and abs(a - self.cap) < unit for unit in units)
        return self.alpha[row] != self.cap or not any(rounded)

    def midway(self, w: Numbers) -> Numbers:
        """The b that puts the boundary halfway between the classes."""
        scores, y = np.array([dot(w, x) for x in self.X]), np.array(self.y)
        return [self.notation.intercept(-(scores[y > 0].min() + scores[y < 0].max()) / 2)]

    def b_from_w(self, column: str) -> list[Route]:
        """The routes from the w in this column, through the true support vectors."""
        rows = [*range(len(self.y)), None]
        routes = [Route((column,), partial(self.b, row, self.alpha)) for row in rows]
        return [*routes, Route((column,), self.midway)] if self.problem.hard else routes

    def answers(self) -> dict[str, Answer]:
        """α and b, and w for the linear kernel."""
        answers = {"alpha": Answer("$α$", self.alpha)}
        from_alpha = [partial(self.b, row) for row in [*range(len(self.y)), None]]
        routes = [Route(("alpha",), formula, unless="w") for formula in from_alpha]
        if self.proof.w is not None:
            answers["w"] = Answer("$w$", self.proof.w, [Route(("alpha",), self.w)])
            both = [Route(("alpha", "w"), formula) for formula in from_alpha]
            routes = [*self.b_from_w("w"), *both, *routes]
        return answers | {"b": Answer("$b$", [self.notation.intercept(self.proof.b)], routes)}
