"""Is this a kernel? The key gives a feature map, or two numbers at which the function fails."""

from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from random import Random
from typing import Self

from qpsvm.derivations.board import Board
from qpsvm.derivations.checking import WrongStep, value
from qpsvm.derivations.inventing import whole
from qpsvm.derivations.notation import number
from qpsvm.derivations.polynomials import unknown
from qpsvm.derivations.questions.base import Answer, Pages, Question
from qpsvm.kernels import Kernel
from qpsvm.text.blocks import Formula, Prose
from qpsvm.text.convention import Notation

# Each function, with its features if it is a kernel. # stands for one of the constants.
_FUNCTIONS = {
    "uv + #": "(u, √#)",
    "(uv + #)²": "(u², √2 √# u, #)",
    "uv + #u²v²": "(u, √# u²)",
    "(u − #)(v − #)": "u − #",
    "(u + #)(v + #) + 1": "(u + #, 1)",
    "(u² − #)(v² − #) + uv": "(u² − #, u)",
    "uv − #": None,
    "# − uv": None,
    "(uv − #)²": None,
    "u²v² − #uv": None,
    "(u − v)² + #": None,
    "u² + v² + #": None,
    "(u + #)(v − #)": None,
}
_CONSTANTS = 2, 3, 5, 6, 7
_ASKED = 4
_TEST_POINTS = 0, 1, -1, 2, -2, 3, -3


@dataclass(frozen=True, eq=False)
class IsKernel(Question):
    functions: tuple[tuple[str, int], ...]  # each a pattern and its constant

    kind = "is-kernel"

    @classmethod
    def draw(cls, random: Random, C: float, kernel: Kernel, denominator: int) -> Self | None:
        patterns = sorted(_FUNCTIONS, key=lambda _: random.random())[:_ASKED]
        question = cls(tuple((p, _CONSTANTS[whole(random, 0, 4)]) for p in patterns))
        return question if 0 < len(question.kernels) < _ASKED else None

    @property
    def kernels(self) -> list[int]:
        return [k for k, (pattern, _) in enumerate(self.functions, 1) if _FUNCTIONS[pattern]]

    @property
    def difficulty(self) -> None:
        """Any will do: if all had the same number of kernels, word of it would get around."""

    @property
    def fingerprints(self) -> set[Hashable]:
        return {frozenset(self.functions)}

    def answers(self, notation: Notation) -> dict[str, Answer]:
        kernels = list(map(Fraction, self.kernels))
        return {"kernels": Answer("the set of kernels", kernels, among=len(self.functions))}

    def write(self, pages: Pages) -> None:
        formulas = [pattern.replace("#", str(a)) for pattern, a in self.functions]
        pages.state(
            Prose("Here $u$ and $v$ are real numbers. Which of these functions are kernels?"),
            Formula([[f'"{k}."', f"K(u, v) = {f}"] for k, f in enumerate(formulas, 1)]),
        )
        for k, ((pattern, a), formula) in enumerate(zip(self.functions, formulas, strict=True), 1):
            board = Board(pages.notation, n=1, u=unknown("u", 1), v=unknown("v", 1))
            board.define(f"K(u, v) = {formula}")
            if features := _FUNCTIONS[pattern]:
                phi = board.define(f"φ(u) = {features.replace('#', str(a))}")
                product = board.claim(f"φ(u)·φ(v) = {formula}")
                board.say(f"Function {k} is a kernel: ${phi}$ gives ${product}$.")
            else:
                board.say(f"Function {k} is no kernel. {_counterexample(board)}")
            question = f"For function {k}, give features $φ$, or numbers that show there are none."
            pages.ask(question, board.blocks)


def _counterexample(board: Board) -> str:
    def K(u: int, v: int) -> str:
        return f"K({number(u)}, {number(v)})"

    def at(formula: str) -> str:
        return number(value(formula, board.scope))

    pairs = list(combinations(_TEST_POINTS, 2))
    for u, v in pairs:
        if at(K(u, v)) != at(K(v, u)):
            one, other = (board.claim(f"{f} = {at(f)}") for f in (K(u, v), K(v, u)))
            return f"An inner product is symmetric, but ${one}$ and ${other}$."
    for u in _TEST_POINTS:
        if value(K(u, u), board.scope) < 0:
            negative = board.claim(f"{K(u, u)} = {at(K(u, u))} < 0")
            return f"A squared length $‖φ(u)‖²$ cannot be negative, but ${negative}$."
    for u, v in pairs:
        determinant = f"{K(u, u)} {K(v, v)} − {K(u, v)}²"
        if value(determinant, board.scope) < 0:
            entries = f"({at(K(u, u))})({at(K(v, v))}) − ({at(K(u, v))})²"
            negative = board.claim(f"{determinant} = {entries} = {at(determinant)} < 0")
            return f"A Gram matrix has no negative determinant, but ${negative}$."
    raise WrongStep("No two test points show that this function is no kernel.")
