"""One step of SMO by hand, on the multipliers of points 1 and 2."""

from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from random import Random
from typing import Self

from qpsvm.derivations.inventing import candidate, in_small_fractions, whole
from qpsvm.derivations.notation import number, sub, vector
from qpsvm.derivations.numbers import data_table
from qpsvm.derivations.questions.base import Answer, Numbers, Pages, Route
from qpsvm.derivations.questions.points import OnPoints
from qpsvm.derivations.questions.routes import Formulas
from qpsvm.derivations.questions.sketch import board_for
from qpsvm.derivations.statement import HINGE, Statement
from qpsvm.kernels import Kernel
from qpsvm.text.blocks import Prose
from qpsvm.text.convention import USUAL, Notation

_POINTS = 4


class _Step:
    """Platt's step from α and b, in the lecturer's numbers."""

    def __init__(self, formulas: Formulas, alpha: Numbers, b: int) -> None:
        self.y, self.alpha, cap = formulas.y, alpha, Fraction(formulas.cap)
        scores, K = formulas.scores(alpha), formulas.K
        self.errors = [scores[i] + b - self.y[i] for i in (0, 1)]
        self.eta = (K[0, 0] + K[1, 1] - 2 * K[0, 1]) / formulas.scale
        low = alpha[1] - alpha[0] if self.y[0] != self.y[1] else alpha[0] + alpha[1] - cap
        self.unclipped_ends = low, low + cap
        self.ends = [max(low, Fraction(0)), min(low + cap, cap)]
        self.top = alpha[1] + self.y[1] * (self.errors[0] - self.errors[1]) / self.eta
        self.new = self.moved(self.errors, [self.eta], self.ends) or alpha
        self.free = [i for i in (0, 1) if 0 < self.new[i] < cap]

    def moved(self, errors: Numbers, eta: Numbers, ends: Numbers) -> Numbers | None:
        if not eta[0]:
            return None
        (first, second, *rest), y = self.alpha, self.y
        clipped = min(max(second + y[1] * (errors[0] - errors[1]) / eta[0], ends[0]), ends[1])
        return [first + y[0] * y[1] * (second - clipped), clipped, *rest]


@dataclass(frozen=True, eq=False)
class SmoStep(OnPoints):
    quarters: tuple[int, ...]  # each multiplier before the step, in quarters of C
    b: int

    kind = "smo"

    @classmethod
    def draw(cls, random: Random, C: float, kernel: Kernel, denominator: int) -> Self | None:
        if not (found := candidate(random, _POINTS, kernel, C)):
            return None
        problem, proof = found
        quarters = [0] * _POINTS
        while not any(quarters) or problem.sign @ quarters:
            quarters = [whole(random, 0, 3) for _ in quarters]
        b = whole(random, -1, 1)
        formulas = Formulas(problem, proof, USUAL)
        step = _Step(formulas, [formulas.cap * Fraction(k, 4) for k in quarters], b)
        small = in_small_fractions([*step.errors, step.top, *step.new], 2 * denominator)
        moves = step.new != step.alpha and step.free
        return cls(problem, tuple(quarters), b) if small and moves else None

    def _step(self, notation: Notation) -> _Step:
        formulas = self.formulas(notation)
        return _Step(formulas, [formulas.cap * Fraction(k, 4) for k in self.quarters], self.b)

    @property
    def difficulty(self) -> Hashable:
        """Whether the step is clipped."""
        step = self._step(USUAL)
        return bool(step.top != step.new[1])

    def answers(self, notation: Notation) -> dict[str, Answer]:
        formulas, step = self.formulas(notation), self._step(notation)
        formulas.alpha = list(step.new)  # the right multipliers here, and not the optimum's
        moved = Route(("errors", "eta", "ends"), step.moved)
        to_b = [Route(("new_alpha",), partial(formulas.b, row)) for row in (0, 1)]
        return {
            "errors": Answer("$(E₁, E₂)$", step.errors),
            "eta": Answer("$η$", [step.eta]),
            "ends": Answer("$(L, H)$", step.ends, interval=True),
            "new_alpha": Answer("the new $α$", step.new, [moved], unnamed=step.alpha),
            "new_b": Answer("the new $b$", formulas.b(step.free[0], step.new) or (), to_b),
        }

    def write(self, pages: Pages) -> None:
        notation, step = pages.notation, self._step(pages.notation)
        svm, formulas = Statement(HINGE, notation), self.formulas(notation)
        board = board_for(self.problem, notation)
        parameter = notation.from_C(formulas.cap / formulas.scale, _POINTS)
        board.define(f"{notation.parameter} = {number(parameter)}")
        alpha = board.define(f"α = {vector(step.alpha)}")
        b = board.define(f"b = {number(notation.intercept(self.b))}")
        board.define(f"f(z) = w·z {notation.plus} b")
        dual = board.define(f"D(α) = {svm.dual_with(svm.half_per_weight + '‖Σᵢ αᵢyᵢxᵢ‖²')}")
        pages.state(
            Prose(
                f"SMO is training {self.setting(notation)} It has reached ${alpha}$ and ${b}$, and "
                "takes points 1 and 2 next."
            ),
            data_table(self.problem),
        )

        w = board.claim(f"{board.define(svm.weights())} = {vector(formulas.w(step.alpha))}")
        error = board.define("Eᵢ = f(xᵢ) − yᵢ")
        errors = board.claim(f"(E₁, E₂) = {vector(step.errors)}")
        board.say(f"With ${w}$ we get ${errors}$.")
        pages.ask(f"Compute the errors ${error}$ of the two points.", board.blocks)

        eta = board.define("η = " + svm.per_weight("‖x₁ − x₂‖²"))
        board.say(f"It is ${board.claim(f'{eta} = {number(step.eta)}')}$.")
        pages.ask(f"Compute the curvature ${eta}$.", board.blocks)

        same = step.y[0] == step.y[1]
        low = f"α₁ + α₂ − {svm.cap}" if same else "α₂ − α₁"
        high = "α₁ + α₂" if same else f"{svm.cap} + α₂ − α₁"
        board.claim(f"({low}, {high}) = {vector(step.unclipped_ends)}")
        kept = "agree, so $α₁ + α₂$" if same else "differ, so $α₂ − α₁$"
        board.say(f"The labels {kept} stays fixed. Both must lie between $0$ and ${svm.cap}$:")
        L, H = map(number, step.ends)
        board.show(f"L = max(0, {low}) = {L},  H = min({svm.cap}, {high}) = {H}")
        pages.ask("Find the ends $L$ and $H$ between which $α₂$ can move.", board.blocks)

        top = board.claim(f"α₂ + y₂(E₁ − E₂)/η = {number(step.top)}")
        clipping = "needs no clipping" if step.top == step.new[1] else "is clipped"
        board.define(f"α′ = {vector(step.new)}")
        board.claim(f"{L} ≤ α′₂ ≤ {H}")
        board.say(f"The best $α₂$ on the line is ${top}$, which {clipping}. Then")
        board.step(f"α′₁ = α₁ + y₁y₂(α₂ − α′₂) = {number(step.new[0])}")
        before, after = (number(formulas.dual(a)) for a in (step.alpha, step.new))
        rise = board.claim(f"D(α) = {before} < {after} = D(α′)")
        board.say(f"So $α′ = {vector(step.new)}$. The dual ${dual}$ rises: ${rise}$.")
        pages.ask("Find the new multipliers $α′$, and show that the dual rises.", board.blocks)

        k = sub(step.free[0] + 1)
        new_b = board.define(f"b = {vector(self.answers(notation)['new_b'].values)}")
        w = board.define(f"w = {vector(formulas.w(step.new))}")
        board.claim("w = " + svm.per_weight("Σᵢ α′ᵢyᵢxᵢ"))
        on_margin = board.claim(f"w·x{k} {notation.plus} b = y{k}")
        board.say(f"Now ${w}$. As $α′{k}$ is free, ${on_margin}$, which gives ${new_b}$.")
        pages.ask("Find the new $b$, from one of the two whose multiplier is free.", board.blocks)
