"""The plain question: solve this SVM by hand."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction
from random import Random
from typing import ClassVar, Self

import numpy as np

from qpsvm.arrays import dense
from qpsvm.check.rational import fraction, typed
from qpsvm.derivations.inventing import (
    DENOMINATOR,
    candidate,
    in_small_fractions,
    numbers_of,
    suits,
    whole,
)
from qpsvm.derivations.notation import sub, vector
from qpsvm.derivations.questions.base import Answer, Numbers, Pages, Route
from qpsvm.derivations.questions.points import OnPoints, solved
from qpsvm.derivations.questions.routes import dot, root
from qpsvm.derivations.worked import Work
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel
from qpsvm.problem import Problem
from qpsvm.text import joined
from qpsvm.text.convention import Notation

EXTRA_PARTS = "support", "objective", "width", "f"  # in the answer table only on request
_MOST_ON_A_LINE = 400


@dataclass(frozen=True, eq=False)
class Hard(OnPoints):
    """From the primal to the class of a new point z."""

    z: tuple[int, ...]

    kind = "hard"
    size: ClassVar[int] = 6  # points in an invented problem
    primal: ClassVar[bool] = True  # whether the primal is to be written out

    @classmethod
    def draw(cls, random: Random, C: float, kernel: Kernel, denominator: int) -> Self | None:
        slack = cls.kind == "soft"
        found = candidate(random, cls.size, kernel, C, slack)
        return cls.on(found[0], random) if found and suits(*found, denominator, slack) else None

    @classmethod
    def on(cls, problem: Problem, random: Random) -> Self:
        """With a whole-number z near the data, if possible off them and off the boundary."""
        solution, X = solved(problem), dense(problem.X)
        for _ in range(50):
            z = [whole(random, math.floor(c.min()) - 1, math.ceil(c.max()) + 1) for c in X.T]
            if z not in X.tolist() and abs(solution.decision_function([z])[0]) > 1e-6:
                break
        return cls(problem, tuple(z))

    def answers(self, notation: Notation) -> dict[str, Answer]:
        formulas = self.formulas(notation)
        answers, z = formulas.answers(), list(map(Fraction, self.z))
        kernel = self.problem.kernel
        column = [kernel.of_dot(dot(x, z), lambda v: fraction(typed(v))) for x in formulas.X]

        def width(squared: Fraction) -> Numbers | None:
            return [2 / root(squared)] if squared else None

        def f(score: Fraction, b: Numbers) -> Numbers:
            return [score + notation.intercept(b[0])]

        # The first route of each part also gives its right answer.
        routes = {
            "support": [
                Route(("alpha",), lambda a: [Fraction(k) for k, v in enumerate(a, 1) if v])
            ],
            "objective": [Route(("alpha",), lambda a: [formulas.dual(a)])],
            "width": [Route(("alpha",), lambda a: width(formulas.squared_norm(a)))],
            "f": [Route(("alpha", "b"), lambda a, b: f(dot(formulas.weights(a), column), b))],
        }
        if "w" in answers:
            routes["objective"].append(Route(("w", "b"), lambda w, b: [formulas.primal(w, b)]))
            routes["width"].append(Route(("w",), lambda w: width(dot(w, w))))
            routes["f"].append(Route(("w", "b"), lambda w, b: f(dot(w, z), b)))
        names = "the set of support vectors", "the objective", "the width $2/‖w‖$", "$f(z)$"
        for part, name in zip(EXTRA_PARTS, names, strict=True):
            inputs, formula, _ = routes[part][0]
            if values := formula(*(answers[earlier].values for earlier in inputs)):
                among = len(formulas.y) if part == "support" else 0
                answers[part] = Answer(name, values, routes[part], among)
        return answers

    def write(self, pages: Pages) -> None:
        self.introduce(pages)
        work = Work(self.solution, pages.notation)
        answer = work.board.blocks
        if self.primal and work.linear:
            work.primal()
            pages.ask("Write out the primal problem, with every constraint.", answer)
        if work.features:
            work.feature_map()
            pages.ask("Find features $φ$ with $K(u, v) = φ(u)·φ(v)$.", answer)
        work.dual()
        pages.ask(f"Compute the matrix ${work.gram}$, and write down the dual problem.", answer)
        work.multipliers()
        hint = self._hint(pages.notation)
        pages.ask(f"Find the multipliers $α$ and the intercept $b$. Hint: {hint}.", answer)
        work.classifier()
        pages.ask("Find $w$ and $f$." if work.linear else "Write $f$ as a polynomial.", answer)
        work.conditions()
        pages.ask("Check the KKT conditions, and say where each point lies.", answer)
        work.objectives()
        pages.ask("Evaluate both objectives, and give the width of the margin.", answer)
        work.classify(list(self.z))
        pages.ask(f"Classify the new point $z = {vector(self.z)}$.", answer)

    def _hint(self, notation: Notation) -> str:
        """Which multipliers are at a bound, unless a sketch shows it."""
        problem, solution = self.problem, self.solution
        if problem.hard and problem.X.shape[1] <= 2 and problem.kernel.is_linear:
            return "a sketch shows which points are the support vectors"
        known = (np.flatnonzero(solution.alpha == 0), "0"), (solution.bounded, notation.cap)
        facts = [
            "$" + " = ".join([*(f"α{sub(i + 1)}" for i in rows.tolist()), level]) + "$"
            for rows, level in known
            if len(rows)
        ]
        return f"try {joined(facts)}" if facts else "none is at a bound"


class Soft(Hard):
    kind = "soft"


class Dual(Hard):
    kind, size, primal = "dual", 4, False


class Kernelised(Hard):
    kind, size, primal = "kernel", 5, False

    @classmethod
    def denominator_for(cls, wanted: int) -> int:
        """A line has some 40 problems in twelfths, 250 with denominators to 96, and 480 to 960."""
        if wanted > _MOST_ON_A_LINE:
            raise InputError(
                f"That takes {wanted} different kernel problems, and the limit is "
                f"{_MOST_ON_A_LINE}. Split the class into groups, or ask for another kind."
            )
        return 96 if wanted <= 150 else 960

    @property
    def difficulty(self) -> Hashable:
        """Those in twelfths are much easier than the rest."""
        return super().difficulty, in_small_fractions(numbers_of(self.proof), DENOMINATOR)
