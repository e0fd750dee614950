"""Leave-one-out by hand, and its bound by the number of support vectors."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from random import Random
from typing import Self

import numpy as np

from qpsvm.derivations.checking import value
from qpsvm.derivations.inventing import DENOMINATOR, candidate, suits
from qpsvm.derivations.notation import number, sub
from qpsvm.derivations.questions.base import Answer, Pages, Route
from qpsvm.derivations.questions.changes import is_plain, without
from qpsvm.derivations.questions.points import OnPoints, solved
from qpsvm.derivations.questions.routes import dot
from qpsvm.derivations.questions.sketch import Sketched, points
from qpsvm.derivations.worked import proof_from_zero
from qpsvm.kernels import Kernel
from qpsvm.parametric.leave_one_out import leave_one_out
from qpsvm.text.blocks import Block, Prose
from qpsvm.text.convention import Notation

_POINTS = 5


@dataclass(frozen=True, eq=False)
class LeaveOneOut(OnPoints):
    kind = "leave-one-out"

    @classmethod
    def denominator_for(cls, wanted: int) -> int:
        return 2 * DENOMINATOR

    @classmethod
    def draw(cls, random: Random, C: float, kernel: Kernel, denominator: int) -> Self | None:
        found = candidate(random, _POINTS, kernel, C)
        if not (found and suits(*found, denominator, slack=False)):
            return None
        problem, proof = found
        for i in np.flatnonzero(np.array(proof.alpha)).tolist():
            rest = proof_from_zero(without(problem, i + 1))
            # Each of the three problems is a sum of its own, so their denominators may differ.
            if not (rest and rest.w and is_plain(rest, 5 * denominator)):
                return None
            if dot(rest.w, map(Fraction, problem.X[i])) + rest.b == 0:  # neither right nor wrong
                return None
        question = cls(problem)
        return question if 0 < len(question.errors) < len(question.support) else None

    @cached_property
    def errors(self) -> list[int]:
        return [int(row) + 1 for row in leave_one_out(self.solution).errors]

    def answers(self, notation: Notation) -> dict[str, Answer]:
        n = len(self.proof.alpha)
        share = Route(("alpha",), lambda alpha: [Fraction(sum(map(bool, alpha)), n)])
        errors = list(map(Fraction, self.errors))
        return super().answers(notation) | {
            "bound": Answer("the bound", [Fraction(len(self.support), n)], [share]),
            "misclassified": Answer("the set of misclassified points", errors, among=n),
        }

    def write(self, pages: Pages) -> None:
        self.ask_from_the_sketch(pages)
        n = len(self.proof.alpha)
        bound = (
            "Without a point whose multiplier is $0$ the classifier stays the same, and it is "
            f"right on that point. Only the support vectors, {points(self.support)}, can be "
            f"errors, so the rate is at most ${len(self.support)}/{n}$."
        )
        pages.ask("Bound the leave-one-out error rate, without solving again.", [bound])
        answer: list[Block] = ["Solve again without each support vector."]
        for k in self.support:
            rest = solved(without(self.problem, k)).proof
            assert rest
            work = Sketched(self.problem, rest, pages.notation, omitted=k)
            work.line(f"Without point {k}")
            work.briefly_certified()
            margin = f"y{sub(k)}f(x{sub(k)})"
            side, verdict = ("<", "wrongly") if k in self.errors else (">", "rightly")
            found = work.board.claim(
                f"{margin} = {number(value(margin, work.board.scope))} {side} 0"
            )
            work.board.say(f"Now ${found}$, so point {k} is classified {verdict}.")
            answer += work.board.blocks
        answer.append(
            Prose(f"The errors are at {points(self.errors)}: a rate of ${len(self.errors)}/{n}$.")
        )
        pages.ask("Which points are misclassified when they are left out?", answer)
