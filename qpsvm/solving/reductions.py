"""Restatements of a problem that are kind to solvers. Each one undoes itself.

They are symmetries of the problem, so they do none of a solver's work: a shift of the feature
space is absorbed by b, and a scaling leaves every margin alone.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from qpsvm.arrays import Array, frozen, squared_norms
from qpsvm.check.certificate import Candidate
from qpsvm.kernels import Linear, Precomputed
from qpsvm.problem import Problem
from qpsvm.problem.gram import SharedGram, lifted

# (α, b, w), as a formulation reads them off its QP. w is None where it is not a variable.
Readout = tuple[Array, Array, Array | None]


class Representation(ABC):
    """The first reduction: the form in which the points are handed over."""

    @abstractmethod
    def apply(self, problem: Problem) -> Problem: ...

    @abstractmethod
    def invert(self, problem: Problem, readout: Readout) -> Candidate:
        """The answer to `problem`, from an answer to `apply(problem)`."""


@dataclass(frozen=True)
class AsGiven(Representation):
    """The points and the kernel themselves, for a backend that needs no stored matrix."""

    def apply(self, problem: Problem) -> Problem:
        return problem

    def invert(self, problem: Problem, readout: Readout) -> Candidate:
        alpha, b, _ = readout
        answer = Candidate.unscored(problem, alpha, b)
        return replace(answer, offset=frozen(b + answer.shift))


@dataclass(frozen=True)
class Features(Representation):
    """φ(x) under the linear kernel, in the data's own units."""

    def apply(self, problem: Problem) -> Problem:
        return lifted(problem)

    def invert(self, problem: Problem, readout: Readout) -> Candidate:
        answer = Candidate.of(problem, *readout)
        return answer.with_offset(answer.offset + answer.shift)


@dataclass(frozen=True)
class CentredFeatures(Representation):
    """φ(x) − origin under the linear kernel. Answers keep their b from that origin too."""

    def apply(self, problem: Problem) -> Problem:
        return replace(problem, kernel=Linear(), X=problem.features)

    def invert(self, problem: Problem, readout: Readout) -> Candidate:
        return Candidate.unscored(problem, *readout)


@dataclass(frozen=True)
class StoredGram(Representation):
    """The centred Gram matrix, or if `factored` the rows of its factor as features."""

    gram: SharedGram
    factored: bool

    def apply(self, problem: Problem) -> Problem:
        if self.factored:
            return replace(problem, kernel=Linear(), X=self.gram.factor)
        return replace(problem, kernel=Precomputed(), X=self.gram.matrix)

    def invert(self, problem: Problem, readout: Readout) -> Candidate:
        alpha, b, _ = readout
        answer = Candidate.of(problem, alpha, b)
        if not problem.shiftable:
            return answer.with_offset(b + answer.shift)
        # The matrix was centred on the mean, so the mean score was zero.
        return answer.with_offset(b - problem.in_b(float(np.mean(answer.scores * problem.sign))))


@dataclass(frozen=True)
class Rescaling:
    """K → s²K and C → C/s², which turns α into α/s² and w into w/s.

    A ν-SVM's margins have no scale of their own. They, α and w are first divided by `unit`.
    Both numbers are powers of two, so the way back is exact.
    """

    s: float = 1.0
    unit: float = 1.0

    @classmethod
    def towards(cls, typical: float) -> "Rescaling":
        """The rescaling that brings an α of this size near 1."""
        return cls(float(2.0 ** np.round(np.log2(typical) / 2)) if 0 < typical < 1e300 else 1.0)

    @classmethod
    def suiting(cls, problem: Problem) -> "Rescaling":
        linear = problem.kernel.is_linear
        diagonal = squared_norms(problem.X) if linear else problem.X.diagonal()
        curvature = diagonal.mean() + problem.softness.mean()
        unit = cls.towards(problem.unit).s ** 2 if problem.seeks_margin else 1.0
        found = cls.for_sizes(curvature, problem.C.max() / unit, problem.unit / unit)
        return replace(found, unit=unit)

    @classmethod
    def for_sizes(cls, curvature: float, C: float, unit: float) -> "Rescaling":
        """For an α of 1 / K(x, x), but at most C, and drawn towards a very large C."""
        typical = min(C, unit / curvature if curvature > 0 else np.inf)
        if 1e3 * typical < C < np.inf:
            typical = typical**0.75 * (C / 1e3) ** 0.25
        return cls.towards(typical)

    def others(self, C: float) -> list["Rescaling"]:
        """What to try where a solver has fallen short: this scale again, and then others."""
        sizes = C / self.unit, 1e4 * self.s**2, 1e-4 * self.s**2, 1e8 * self.s**2
        found = (self.towards(size) for size in sizes if np.isfinite(size))
        return [self, *(replace(other, unit=self.unit) for other in found)]

    @property
    def alpha(self) -> float:
        """The α of the problem for an α of 1 in the rescaled one."""
        return self.s**2 * self.unit

    def apply(self, problem: Problem) -> Problem:
        if (s := self.s) == 1 == self.unit:
            return problem
        X = problem.X * (s if problem.kernel.is_linear else s**2)
        C, c, softness = problem.C / self.alpha, problem.c / self.alpha, problem.softness * s**2
        return replace(problem, X=X, C=C, c=c, softness=softness, unit=problem.unit / self.unit)

    def invert(self, readout: Readout) -> Readout:
        alpha, b, w = readout
        w = None if w is None else w * self.s * self.unit
        return alpha * self.alpha, np.multiply(b, self.unit), w


class Chain:
    """A representation and then a rescaling, by default the one that suits the problem."""

    def __init__(
        self,
        problem: Problem,
        representation: Representation,
        rescaling: Rescaling | None = None,
        *,
        scalable: bool = True,
    ) -> None:
        self.original, self.representation = problem, representation
        represented = representation.apply(problem)
        self.scalable = scalable and not isinstance(representation, AsGiven)
        if not self.scalable:
            rescaling = Rescaling()
        self.rescaling = rescaling or Rescaling.suiting(represented)
        self.reduced = self.rescaling.apply(represented)

    def invert(self, readout: Readout) -> Candidate:
        return self.representation.invert(self.original, self.rescaling.invert(readout))
