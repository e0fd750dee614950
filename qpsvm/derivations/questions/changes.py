"""What becomes of the hard margin when a point is removed, added or moved."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from random import Random
from typing import Any, ClassVar, Self

import numpy as np

from qpsvm.check.proofs import Proof
from qpsvm.derivations.checking import value
from qpsvm.derivations.inventing import (
    candidate,
    in_small_fractions,
    is_narrow,
    numbers_of,
    problem_of,
    suits,
    whole,
)
from qpsvm.derivations.notation import number, sub, vector
from qpsvm.derivations.polynomials import expanded
from qpsvm.derivations.questions.base import Answer, Pages, Route
from qpsvm.derivations.questions.points import OnPoints, solved
from qpsvm.derivations.questions.routes import Formulas
from qpsvm.derivations.questions.sketch import Sketched, drawn_grid, points
from qpsvm.derivations.worked import proof_from_zero
from qpsvm.kernels import Kernel
from qpsvm.problem import Problem
from qpsvm.text.blocks import Block
from qpsvm.text.convention import Notation

_CHOICES = 6  # changes that are tried on one set of points


def without(problem: Problem, point: int) -> Problem:
    """The problem without this point, counted from 1."""
    return problem_of(np.delete(problem.X, point - 1, axis=0), np.delete(problem.sign, point - 1))


def is_plain(proof: Proof | None, denominator: int) -> bool:
    """Whether there is an optimum in small fractions, and a sketch shows it."""
    if not proof or not in_small_fractions(numbers_of(proof), denominator):
        return False
    support = sum(map(bool, proof.alpha))
    return proof.margins.count(Fraction(1)) == support <= 3 and not is_narrow(proof)


@dataclass(frozen=True, eq=False)
class Change(OnPoints):
    """Solve, change one point so that the classifier changes too, and solve again."""

    size: ClassVar[int] = 6

    @classmethod
    @abstractmethod
    def choose(cls, random: Random, support: list[int]) -> tuple[Any, ...]:
        """The fields of a random change."""

    @property
    @abstractmethod
    def changed(self) -> Problem: ...

    @abstractmethod
    def describe(self, pages: Pages, before: Sketched) -> str:
        """Ask what leaves the classifier alone. Returns the change that does not, in words."""

    @property
    def omitted(self) -> int | None:
        return None

    @cached_property
    def after(self) -> Proof | None:
        return proof_from_zero(self.changed)

    @classmethod
    def draw(cls, random: Random, C: float, kernel: Kernel, denominator: int) -> Self | None:
        found = candidate(random, cls.size, kernel, C)
        if not (found and suits(*found, denominator, slack=False)):
            return None
        problem, proof = found
        support = [k for k, a in enumerate(proof.alpha, 1) if a]
        for _ in range(_CHOICES):
            question = cls(problem, *cls.choose(random, support))
            X, after = question.changed.X, question.after
            distinct = len(np.unique(X, axis=0)) == len(X)
            if distinct and after and after.w != proof.w and is_plain(after, denominator):
                return question
        return None

    @property
    def difficulty(self) -> Hashable:
        assert self.after
        return super().difficulty, sum(map(bool, self.after.alpha))

    def answers(self, notation: Notation) -> dict[str, Answer]:
        assert self.after and self.after.w  # noqa: PT018
        routes = Formulas(self.changed, self.after, notation).b_from_w("new_w")
        return super().answers(notation) | {
            "new_w": Answer("the new $w$", self.after.w),
            "new_b": Answer("the new $b$", [notation.intercept(self.after.b)], routes),
        }

    def write(self, pages: Pages) -> None:
        assert self.after
        change = self.describe(pages, self.ask_from_the_sketch(pages))
        numbered = self.problem if self.omitted else self.changed
        work = Sketched(numbered, self.after, pages.notation, self.omitted)
        work.line()
        work.briefly_certified()
        old, new = 2 * self.proof.objective, 2 * self.after.objective
        norm = work.board.claim(f"‖w‖² = {number(new)}")
        fate = "keeps its width" if new == old else "widens" if new < old else "narrows"
        work.board.say(f"Now ${norm}$, and it was ${number(old)}$, so the margin {fate}.")
        work.board.blocks += filter(None, [drawn_grid(solved(self.changed), work.numbers)])
        question = f"{change} Find the new $w$ and $b$. Does the margin widen or narrow?"
        pages.ask(question, work.board.blocks)

    def _harmless(self, before: Sketched, label: int) -> list[Block]:
        """Where a point of this class, without a multiplier, leaves the optimum as it is."""
        board = before.board
        f = board.claim(f"f(z) = {expanded(value('f(z)', board.scope), board.scope['z'])}")
        return [
            f"Anywhere on its own side of the band, or on that edge: ${f} "
            f"{'≥ 1' if label > 0 else '≤ −1'}$. With a multiplier of $0$ it then meets its KKT "
            "condition, and those of the other points still hold."
        ]


def _position(random: Random) -> tuple[int, int]:
    return whole(random, -3, 3), whole(random, -3, 3)


@dataclass(frozen=True, eq=False)
class Remove(Change):
    point: int

    kind = "remove"

    @classmethod
    def choose(cls, random: Random, support: list[int]) -> tuple[Any, ...]:
        return (support[whole(random, 0, len(support) - 1)],)

    @property
    def changed(self) -> Problem:
        return without(self.problem, self.point)

    @property
    def omitted(self) -> int:
        return self.point

    def answers(self, notation: Notation) -> dict[str, Answer]:
        def idle(alpha: Any) -> list[Fraction]:
            return [Fraction(k) for k, a in enumerate(alpha, 1) if not a]

        name, n = "the set of points that can go", len(self.proof.alpha)
        removable = Answer(name, idle(self.proof.alpha), [Route(("alpha",), idle)], among=n)
        answers = super().answers(notation)
        return (
            {part: answers[part] for part in ("alpha", "w", "b")}
            | {"removable": removable}
            | answers
        )

    def describe(self, pages: Pages, before: Sketched) -> str:
        idle = [k for k in before.numbers if k not in self.support]
        answer = (
            f"Those with a multiplier of $0$, which are {points(idle)}: the same $α$ still meets "
            "the KKT conditions without them. It is the only optimal $α$, so each of the others "
            "is needed."
        )
        pages.ask("Which points can be removed without changing the classifier?", [answer])
        return f"Remove point {self.point} alone."


@dataclass(frozen=True, eq=False)
class Add(Change):
    x: tuple[int, int]
    label: int

    kind, size = "add", 5

    @classmethod
    def choose(cls, random: Random, support: list[int]) -> tuple[Any, ...]:
        return _position(random), 2 * whole(random, 0, 1) - 1

    @property
    def changed(self) -> Problem:
        return problem_of([*self.problem.X, self.x], [*self.problem.sign, self.label])

    def describe(self, pages: Pages, before: Sketched) -> str:
        label, k = "+1" if self.label > 0 else "−1", sub(len(before.numbers) + 1)
        question = (
            f"Where can a point of the class ${label}$ be added without changing the classifier?"
        )
        pages.ask(question, self._harmless(before, self.label))
        return f"Add the point $x{k} = {vector(self.x)}$ with $y{k} = {label}$."


@dataclass(frozen=True, eq=False)
class Move(Change):
    point: int
    to: tuple[int, int]

    kind = "move"

    @classmethod
    def choose(cls, random: Random, support: list[int]) -> tuple[Any, ...]:
        return *Remove.choose(random, support), _position(random)

    @property
    def changed(self) -> Problem:
        X = np.array(self.problem.X)
        X[self.point - 1] = self.to
        return problem_of(X, self.problem.sign)

    def describe(self, pages: Pages, before: Sketched) -> str:
        idle = next(k for k in before.numbers if k not in self.support)
        answer = self._harmless(before, int(self.problem.sign[idle - 1]))
        pages.ask(f"Where can point {idle} move without changing the classifier?", answer)
        return (
            f"Leave point {idle} where it was, and move point {self.point} to ${vector(self.to)}$."
        )
