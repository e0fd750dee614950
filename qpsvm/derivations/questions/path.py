"""For which C does the solution change? From the hard margin down to the next breakpoint."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from random import Random
from typing import Any, Self

import numpy as np

from qpsvm.derivations.board import Board
from qpsvm.derivations.inventing import candidate, in_small_fractions, suits
from qpsvm.derivations.notation import combination, number, sub
from qpsvm.derivations.polynomials import unknown
from qpsvm.derivations.questions.base import Answer, Pages, Route
from qpsvm.derivations.questions.points import OnPoints
from qpsvm.derivations.questions.sketch import board_for, points
from qpsvm.derivations.statement import BALANCE, HINGE, Statement
from qpsvm.kernels import Kernel
from qpsvm.parametric.path import Path, path
from qpsvm.text.convention import Notation

_POINTS = 5


@dataclass(frozen=True, eq=False)
class Breakpoints(OnPoints):
    kind = "path"

    @classmethod
    def draw(cls, random: Random, C: float, kernel: Kernel, denominator: int) -> Self | None:
        found = candidate(random, _POINTS, kernel, C)
        if not (found and suits(*found, denominator, slack=False)):
            return None
        question = cls(found[0])
        events = question.path.events
        # As C falls, one point goes inside the margin, and then one comes onto it from outside.
        moves = [list(event.moves.values()) for event in events[-2:]]
        if moves != [[("on", "outside")], [("inside", "on")]]:
            return None
        numbers = [events[-2].C, *question.path.alpha(events[-2].C)]
        return question if in_small_fractions(numbers, 2 * denominator) else None

    @cached_property
    def path(self) -> Path:
        return path(self.problem.X, self.problem.sign, exact=True)

    def answers(self, notation: Notation) -> dict[str, Answer]:
        n, name = len(self.proof.alpha), f"${notation.parameter}$"
        low, high = (notation.from_C(event.C, n) for event in self.path.events[-2:])
        largest = Route(("alpha",), lambda a: [notation.from_C(max(a), n)] if max(a) > 0 else None)
        return super().answers(notation) | {
            "first_change": Answer(f"the {name} of the first change", [high], [largest]),
            "second_change": Answer(f"the {name} of the second change", [low]),
        }

    def write(self, pages: Pages) -> None:
        self.ask_from_the_sketch(pages)
        notation, n = pages.notation, len(self.proof.alpha)
        svm, name = Statement(HINGE, notation), notation.parameter
        second, first = self.path.events[-2:]
        board = board_for(self.problem, notation)
        start = number(notation.from_C(first.C, n))
        capped = sub(first.enters[0] + 1)
        price = "1/(nλ)" if svm.weight else svm.cap
        board.define(f"{name} = {start}")
        board.claim(f"{price} = {number(max(self.proof.alpha))}")
        scaled = "Here the multipliers are $λ$ times those above. " if svm.weight else ""
        board.say(
            f"{scaled}The hard margin stays optimal for as long as they fit under their bound. The "
            f"largest is $α{capped}$, so that takes ${price} ≥ {number(first.C)}$"
            + ("." if price == name else f", or ${name} {'≤' if svm.weight else '≥'} {start}$.")
        )
        pages.ask(
            f"Now allow slack, with the objective ${svm.objective}$. For which ${name}$ does the "
            "solution stay the same? Call the end of that range the first change.",
            board.blocks,
        )

        on_margin = [k for k in self.support if sub(k) != capped]
        board.say(
            f"Past it, $α{capped} = {svm.cap}$, and {points(on_margin)} stay on the margin. With "
            f"${BALANCE}$ that is a linear system, whose solution is"
        )
        self._between(board, svm, on_margin)
        (row,) = second.moves
        x, y = list(map(Fraction, self.problem.X[row])), int(self.problem.sign[row])
        margin, end = svm.margin(sub(row + 1)), number(notation.from_C(second.C, n))
        linear = self._linear(svm, lambda C: y * (x @ np.asarray(self.path.w(C)) + self.path.b(C)))
        linear = svm.per_weight(f"({linear})") if svm.weight else linear
        falling = board.claim(f"{margin} = {linear}")
        # The KKT conditions are linear in C, so they hold between two values at which they do.
        excess = f"({svm.margin()} − 1)"
        for at in start, end:
            board.define(f"{name} = {at}")
            self._solution_on(board, svm)
            for condition in svm.box, f"αᵢ{excess} ≤ 0", f"({svm.cap} − αᵢ){excess} ≥ 0":
                board.claim(condition)
        board.claim(f"{margin} = 1")
        board.say(
            f"The KKT conditions hold until the widening margin meets point {row + 1}: ${falling}$ "
            f"is $1$ at ${name} = {end}$."
        )
        pages.ask(
            f"Make slack cheaper still. Find $α$, $w$ and $b$ as functions of ${name}$, and the "
            f"${name}$ of the second change, at which another point reaches the margin.",
            board.blocks,
        )

    def _linear(self, svm: Statement, of_C: Callable[[Fraction], Any]) -> str:
        """What is linear in C between the two changes, in the lecturer's C. Under λ, λ times it."""
        notation, n = svm.notation, len(self.proof.alpha)
        ends = [event.C for event in self.path.events[-2:]]
        (p, u), (q, v) = ((notation.from_C(C, n), notation.scale(C, n) * of_C(C)) for C in ends)
        slope = (v - u) / (q - p)
        return combination([(u - slope * p, ""), (slope, notation.parameter)])

    def _solution_on(self, board: Board, svm: Statement) -> list[str]:
        """Define α, w and b, for the C or λ that the board has."""

        def entries(of_C: Callable[[Fraction], Any]) -> str:
            size = np.size(of_C(self.path.events[-1].C))
            linear = [self._linear(svm, lambda C, k=k: np.ravel(of_C(C))[k]) for k in range(size)]  # type: ignore[misc]
            return f"({', '.join(linear)})" if size > 1 or svm.weight else linear[0]

        b = entries(lambda C: svm.notation.intercept(self.path.b(C)))
        w = entries(self.path.w)
        found = (
            f"α = {entries(self.path.alpha)}",
            f"w = {svm.per_weight(w)}",
            f"b = {svm.per_weight(b)}",
        )
        return list(map(board.define, found))

    def _between(self, board: Board, svm: Statement, on_margin: list[int]) -> None:
        name = svm.notation.parameter
        board.scope[name] = unknown(name, 1)
        board.show(*self._solution_on(board, svm))
        for condition in svm.weights(), BALANCE, *(f"{svm.margin(sub(k))} = 1" for k in on_margin):
            board.claim(condition)
