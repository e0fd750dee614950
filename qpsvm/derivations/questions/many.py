"""A problem with many optima: four points on the margin, where three would fix it."""

from dataclasses import dataclass
from fractions import Fraction
from random import Random
from typing import Self

import numpy as np

from qpsvm.check.proofs import Proof
from qpsvm.check.rational import fraction, rationals, solve_linear
from qpsvm.derivations.inventing import candidate, in_small_fractions, numbers_of
from qpsvm.derivations.notation import combination, number, sub, vector
from qpsvm.derivations.polynomials import unknown
from qpsvm.derivations.questions.base import Answer, Numbers, Pages
from qpsvm.derivations.questions.points import OnPoints
from qpsvm.kernels import Kernel
from qpsvm.problem import Problem
from qpsvm.text.convention import Notation


def _segment(problem: Problem, proof: Proof) -> tuple[Numbers, Numbers]:
    """The two ends of the optimal α, which move along the d with Σ dᵢyᵢxᵢ = 0 and Σ dᵢyᵢ = 0."""
    tied = np.flatnonzero([margin == 1 for margin in proof.margins])
    columns = rationals(np.vstack([problem.X.T, np.ones(len(proof.alpha))]) * problem.sign)
    d = np.full(len(proof.alpha), Fraction(0))
    d[tied] = list(map(fraction, solve_linear(columns[:, tied], rationals(np.zeros(3)))[1][0]))
    alpha = np.array(proof.alpha)
    low, high = max(-alpha[d > 0] / d[d > 0]), min(-alpha[d < 0] / d[d < 0])
    first, second = sorted([list(alpha + low * d), list(alpha + high * d)])
    return first, second


@dataclass(frozen=True, eq=False)
class ManyOptima(OnPoints):
    kind = "many-optima"

    @classmethod
    def draw(cls, random: Random, C: float, kernel: Kernel, denominator: int) -> Self | None:
        found = candidate(random, 5, kernel, C)
        if not found or found[1].margins.count(Fraction(1)) != 4:
            return None
        first, second = _segment(*found)
        small = in_small_fractions([*numbers_of(found[1]), *first, *second], denominator)
        return cls(found[0]) if small and first != second else None

    @property
    def difficulty(self) -> int:
        """How many multipliers vary."""
        return sum(a != b for a, b in zip(*_segment(self.problem, self.proof), strict=True))

    def _range(self) -> tuple[int, Numbers]:
        """The first point whose multiplier varies, and its least and largest value."""
        pairs = enumerate(zip(*_segment(self.problem, self.proof), strict=True), 1)
        return next((k, [low, high]) for k, (low, high) in pairs if low != high)

    def answers(self, notation: Notation) -> dict[str, Answer]:
        point, ends = self._range()
        name = f"the range of $α{sub(point)}$"
        return super().answers(notation) | {"range": Answer(name, ends, interval=True)}

    def write(self, pages: Pages) -> None:
        board = self.ask_from_the_sketch(pages, unique=False).board
        first, second = _segment(self.problem, self.proof)
        point, (low, high) = self._range()
        slopes = [(b - a) / (high - low) for a, b in zip(first, second, strict=True)]
        entries = [
            combination([(a - low * s, ""), (s, "t")]) for a, s in zip(first, slopes, strict=True)
        ]
        name = f"α{sub(point)}"
        board.scope["t"] = unknown("t", 1)
        board.say(f"Three equations leave one of four unknowns free. With ${name} = t$ they give")
        board.show(board.define(f"α = ({', '.join(entries)})"))
        board.claim("w = Σᵢ αᵢyᵢxᵢ")
        board.claim("Σᵢ αᵢyᵢ = 0")
        total = board.claim(f"Σᵢ αᵢ = {number(sum(first))}")
        for end, alpha in (low, first), (high, second):
            board.define(f"t = {number(end)}")
            board.claim(f"({', '.join(entries)}) = {vector(alpha)} ≥ 0")
        board.say(
            f"No entry is negative exactly when ${number(low)} ≤ {name} ≤ {number(high)}$. Each "
            f"such $α$ has ${total}$ and the same $w$, so all are optimal and give one classifier. "
            f"The two ends are ${vector(first)}$ and ${vector(second)}$."
        )
        question = f"Find all optimal $α$. What are the least and the largest value of ${name}$?"
        pages.ask(question, board.blocks)
