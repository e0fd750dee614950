"""`set_homework`: for each student, problems of their own that take the same work."""

import os
from collections.abc import Hashable, Iterable, Sequence
from random import Random
from statistics import median_high, mode

from qpsvm.course.homework import Homework
from qpsvm.course.roster import checked_names, read_roster
from qpsvm.derivations.exercises import Recipe, check_request
from qpsvm.derivations.questions.base import Question
from qpsvm.errors import InputError
from qpsvm.files.names import Names, split
from qpsvm.files.writing import PathLike
from qpsvm.kernels import KernelLike
from qpsvm.solving.options import log
from qpsvm.text.convention import NotationLike, as_notation

_PILOTS = 7  # questions that are drawn first, to see what is typical of a kind
_ATTEMPTS = 5000  # for one student's question


def set_homework(
    roster: PathLike | Iterable[object],
    formulation: str | Sequence[str] = "hard",
    *,
    seed: int = 0,
    C: float | None = None,
    kernel: KernelLike = None,
    parts: Names | None = None,
    notation: NotationLike = None,
) -> Homework:
    """Homework in which no two students have the same points or the same answers.

    roster: the names, or a table whose first column has them. A name that is added at the end
        changes nobody else's problems, unless it brings the kernel problems past 150.
    formulation, seed, C, kernel, notation: as for `exercise`.
    parts: the columns to mark, or "all". By default all but support, objective, width and f.
    """
    kinds = [formulation] if isinstance(formulation, str) else list(formulation)
    if not all(isinstance(kind, str) for kind in kinds):
        raise InputError("Each student gets points of their own. Name kinds of problem, not data.")
    check_request(kinds, C, kernel)
    notation = as_notation(notation)
    names = read_roster(roster)[0] if isinstance(roster, str | os.PathLike) else roster
    questions: dict[str, list[Question]] = {student: [] for student in checked_names(names)}
    taken: set[Hashable] = set()
    pilots = []
    for number, kind in enumerate(kinds, 1):
        random = Random(f"{seed}/{number}")
        recipe = Recipe.of(kind, random, C, kernel)
        first = recipe.kind.denominator_for(len(questions) * kinds.count(kind))
        pilots.append((recipe, [recipe.invent(random, first) for _ in range(_PILOTS)]))
    columns = _columns(parts, [list(drawn[0][0].answers(notation)) for _, drawn in pilots])
    for k, student in enumerate(questions):
        log.info("Setting the problems of student %d of %d", k + 1, len(questions))
        for number, (recipe, drawn) in enumerate(pilots, 1):
            question = _like(drawn, recipe, Random(f"{seed}/{number}/{student}"), taken)
            if question is None:
                raise InputError(
                    f"The {recipe.kind.kind} problems in small fractions ran out after {k} "
                    "students. Split the class into groups, or ask for another kind."
                )
            taken |= question.fingerprints
            questions[student].append(question)
    return Homework(questions, notation, seed, columns)


def _like(
    pilots: list[tuple[Question, int]], recipe: Recipe, random: Random, taken: set[Hashable]
) -> Question | None:
    """A new question with the commonest difficulty of the pilots, and fractions like theirs."""
    difficulty = mode(question.difficulty for question, _ in pilots)
    denominator = median_high(limit for q, limit in pilots if q.difficulty == difficulty)
    for _ in range(_ATTEMPTS):
        question = recipe.draw(random, denominator)
        if question and question.difficulty == difficulty and not taken & question.fingerprints:
            return question
    return None


def _columns(parts: Names | None, offered: list[list[str]]) -> list[str]:
    """The columns that were asked for, given those that each problem has."""
    known = list(dict.fromkeys(column for columns in offered for column in columns))
    wanted = known if parts == "all" else split(parts)
    if unknown := [column for column in wanted if column not in known]:
        raise InputError(f"No problem here has a part {unknown[0]!r}. Use {', '.join(known)}.")
    for number, columns in enumerate(offered, 1):
        if wanted and set(wanted).isdisjoint(columns):
            raise InputError(
                f"Problem {number} has none of these parts. Add one of {', '.join(columns)}."
            )
    return wanted
