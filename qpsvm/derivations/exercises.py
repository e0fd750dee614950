"""`exercise`: questions to solve by hand, as a sheet and its key."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from qpsvm.arrays import positive
from qpsvm.derivations.document import Document
from qpsvm.derivations.inventing import DENOMINATOR, denominators, whole
from qpsvm.derivations.notation import in_decimals
from qpsvm.derivations.questions import KINDS
from qpsvm.derivations.questions.base import Pages, Question
from qpsvm.derivations.questions.points import OnPoints
from qpsvm.derivations.questions.solving import Dual, Hard
from qpsvm.errors import InputError
from qpsvm.formulations import Formulation, PrimalForm
from qpsvm.kernels import Kernel, KernelLike, Linear, Polynomial, as_kernel
from qpsvm.solution import Solution
from qpsvm.text.blocks import Heading, rewritten
from qpsvm.text.convention import Notation, NotationLike, as_notation

_MOST_PROBLEMS = 50
_NEED_C, _TAKE_C = {"soft", "smo"}, {"soft", "smo", "dual", "kernel"}


@dataclass(frozen=True, repr=False)
class Exercise:
    """A question sheet and its key. It prints as the sheet."""

    sheet: Document
    key: Document
    questions: tuple[Question, ...]

    @property
    def solutions(self) -> tuple[Solution, ...]:
        """One for each problem that has points, with its exact proof."""
        return tuple(q.solution for q in self.questions if isinstance(q, OnPoints))

    def __repr__(self) -> str:
        return self.sheet.text()

    def _repr_html_(self) -> str:
        return self.sheet.html()


def exercise(
    formulation: str | Formulation | Sequence[str | Formulation] = "hard",
    *,
    seed: int = 0,
    C: float | None = None,
    kernel: KernelLike = None,
    notation: NotationLike = None,
    decimals: bool = False,
) -> Exercise:
    """Problems to solve by hand in small fractions, and their key.

    formulation: the kind of problem to make up, a formulation to set its own small data, or a list
        of these for a sheet with several problems. "hard", "soft", "dual" and "kernel" ask for the
        optimum. Exams also ask "remove", "add", "move", "leave-one-out", "path", "smo",
        "is-kernel" and "many-optima".
    seed: the same seed gives the same sheet.
    C: for "soft" and "smo", which otherwise draw one, and for "dual" and "kernel".
    kernel: a polynomial for the "kernel" problems. By default (x·z + 1)².
    notation: the letters and signs of your course.
    decimals: round the fractions of the key.
    """
    wanted = [formulation] if isinstance(formulation, str | Formulation) else list(formulation)
    check_request(wanted, C, kernel)
    notation, random = as_notation(notation), Random(str(seed))
    questions: list[Question] = []
    for item in wanted:
        if isinstance(item, Formulation):
            kind = Hard if isinstance(item, PrimalForm) else Dual
            questions.append(kind.on(item.problem, random))
        else:
            questions.append(Recipe.of(item, random, C, kernel).invent(random)[0])
    written = [pages_of(f"Problem {k}", q, notation, decimals) for k, q in enumerate(questions, 1)]
    title = sheet_title(seed)
    sheet = Document(title, [block for pages in written for block in pages.sheet], notation)
    key = Document(f"{title}, key", [block for pages in written for block in pages.key], notation)
    return Exercise(sheet, key, tuple(questions))


def sheet_title(seed: int) -> str:
    return f"Support vector machines: sheet {seed}"


def pages_of(heading: str, question: Question, notation: Notation, decimals: bool) -> Pages:
    """One problem under its heading."""
    pages = Pages(notation)
    pages.state(Heading(heading))
    question.write(pages)
    if decimals:
        stated = pages.sheet  # the data stay exact
        pages.key = [b if b in stated else rewritten(b, in_decimals) for b in pages.key]
    return pages


def check_request(wanted: Sequence[str | Formulation], C: float | None, kernel: KernelLike) -> None:
    names = [item for item in wanted if not isinstance(item, Formulation)]
    if unknown := [name for name in names if name not in KINDS]:
        raise InputError(f"There is no exercise on {unknown[0]!r}. Choose from {', '.join(KINDS)}.")
    if not 0 < len(wanted) <= _MOST_PROBLEMS:
        raise InputError(f"That is {len(wanted)} problems. Ask for 1 to {_MOST_PROBLEMS} a sheet.")
    hard = C is not None and positive(C, "C", infinite=True) == math.inf
    if hard and _NEED_C.intersection(names):
        raise InputError("The soft margin needs a finite C. Pass one, or ask for hard.")
    if C is not None and not hard and _TAKE_C.isdisjoint(names):
        raise InputError("No problem here takes a C. Leave it out, or ask for soft.")
    if kernel is not None and "kernel" not in names:
        raise InputError("No problem here takes a kernel. Leave it out, or ask for kernel.")


class Recipe(NamedTuple):
    """A kind of question with its C and its kernel."""

    kind: type[Question]
    C: float
    kernel: Kernel

    @classmethod
    def of(cls, name: str, random: Random, C: float | None, kernel: KernelLike) -> "Recipe":
        kernel = Linear() if name != "kernel" else as_kernel(kernel or Polynomial())
        if kernel.of_dot(0.0) is None or not kernel.valid:
            raise InputError(f"{kernel} cannot be worked by hand. Use a polynomial with coef0 ≥ 0.")
        if name not in _TAKE_C or C is None:
            C = [0.5, 1.0, 2.0][whole(random, 0, 2)] if name in _NEED_C else math.inf
        return cls(KINDS[name], C, kernel)

    def draw(self, random: Random, denominator: int) -> Question | None:
        return self.kind.draw(random, self.C, self.kernel, denominator)

    def invent(self, random: Random, first: int = DENOMINATOR) -> tuple[Question, int]:
        """A question, and the limit on its denominators, which rises until one is found."""
        for denominator in denominators(first):
            if question := self.draw(random, denominator):
                return question, denominator
        raise InputError(
            f"No problem with C = {self.C:g} and K(x, z) = {self.kernel} has an optimum in small "
            "fractions. Use rounder numbers, or leave them out."
        )
