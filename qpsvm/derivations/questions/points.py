"""What the questions about a set of points share."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from qpsvm.arrays import dense
from qpsvm.check.proofs import Proof
from qpsvm.derivations.derivation import loss_of
from qpsvm.derivations.inventing import is_narrow
from qpsvm.derivations.notation import number, vector
from qpsvm.derivations.numbers import data_table
from qpsvm.derivations.polynomials import kernel_formula, rational
from qpsvm.derivations.questions.base import Answer, Pages, Question
from qpsvm.derivations.questions.routes import Formulas
from qpsvm.derivations.questions.sketch import Sketched, blank_grid, drawn_grid
from qpsvm.derivations.statement import HARD, Statement, costs
from qpsvm.derivations.worked import MOST_FEATURES, MOST_POINTS, exact
from qpsvm.errors import InputError
from qpsvm.formulations import KernelDual
from qpsvm.problem import Problem
from qpsvm.solution import Solution
from qpsvm.text.blocks import Prose
from qpsvm.text.convention import Notation


def solved(problem: Problem) -> Solution:
    """The optimum with its proof in fractions."""
    loss_of(problem)  # refuses a model that is not a classifier
    if not (solution := exact(KernelDual.of(problem))):
        raise InputError(
            f"This problem cannot be solved by hand. Use at most {MOST_POINTS} points and "
            f"{MOST_FEATURES} features, round numbers, and a linear or polynomial kernel."
        )
    return solution


@dataclass(frozen=True, eq=False)
class OnPoints(Question):
    """A question that starts from an SVM on a few points."""

    problem: Problem

    @cached_property
    def solution(self) -> Solution:
        return solved(self.problem)

    @property
    def proof(self) -> Proof:
        assert self.solution.proof
        return self.solution.proof

    @property
    def support(self) -> list[int]:
        """Numbered from 1, as on the sheet."""
        return [k for k, a in enumerate(self.proof.alpha, 1) if a]

    def formulas(self, notation: Notation) -> Formulas:
        return Formulas(self.problem, self.proof, notation)

    def answers(self, notation: Notation) -> dict[str, Answer]:
        return self.formulas(notation).answers()

    @property
    def difficulty(self) -> Hashable:
        return len(self.support), len(self.solution.bounded), is_narrow(self.proof)

    @property
    def fingerprints(self) -> set[Hashable]:
        X, proof = map(tuple, dense(self.problem.X).tolist()), self.proof
        return {frozenset(zip(X, self.problem.sign, strict=True)), (proof.alpha, proof.w, proof.b)}

    def setting(self, notation: Notation) -> str:
        """The model in words, as in "a hard-margin SVM on the points below. The classifier …"."""
        problem = self.problem
        loss = loss_of(problem)
        text = f"a {'hard' if loss is HARD else 'soft'}-margin SVM on the points below"
        if loss is not HARD:
            C = [notation.from_C(rational(cost), len(problem.sign)) for cost in costs(problem)]
            name = notation.parameter
            several = f"({name}₁, {name}₂, …) = {vector(C)}"
            given = f"{name} = {number(C[0])}" if len(set(C)) == 1 else several
            text += f", with the objective ${Statement(loss, notation).objective}$ and ${given}$"
        features = "z"
        if not problem.kernel.is_linear:
            text += f". Use the kernel $K(u, v) = {kernel_formula(problem.kernel)}$"
            features = "φ(z)"
        return f"{text}. The classifier is the sign of $f(z) = w·{features} {notation.plus} b$."

    def introduce(self, pages: Pages) -> None:
        """The statement and the data; a blank grid on the sheet, and the sketch in the key."""
        pages.state(Prose(f"Train {self.setting(pages.notation)}"), data_table(self.problem))
        pages.sheet += filter(None, [blank_grid(self.problem)])
        if sketch := drawn_grid(self.solution):
            lines = " The solid line is $f = 0$, and the dotted ones are $f = ±1$."
            if self.problem.X.shape[1] == 1:
                lines = " The curve is $f$, and the dotted lines are at $±1$."
            legend = "Filled points have $y = +1$." + (lines if sketch.strokes else "")
            pages.key += [sketch, Prose(legend)]

    def ask_from_the_sketch(self, pages: Pages, unique: bool = True) -> Sketched:
        """The first two parts of a question on the hard margin in the plane."""
        self.introduce(pages)
        work = Sketched(self.problem, self.proof, pages.notation)
        work.line()
        question = "Sketch the points and the widest band between the classes. Find $w$ and $b$."
        pages.ask(question, work.board.blocks)
        work.multipliers(unique)
        wanted = "the multipliers" if unique else "one optimal choice of the multipliers"
        pages.ask(f"Find {wanted} $α$, and evaluate both objectives.", work.board.blocks)
        return work
