"""Each student's questions, and the file homework.json that holds them. docs/course.md has it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from qpsvm.derivations.inventing import problem_of
from qpsvm.derivations.questions import KINDS
from qpsvm.derivations.questions.base import Answer, Question
from qpsvm.derivations.questions.points import OnPoints
from qpsvm.derivations.questions.solving import EXTRA_PARTS
from qpsvm.errors import InputError
from qpsvm.files import sources
from qpsvm.files.model_file import describe_kernel, kernel_from
from qpsvm.files.writing import PathLike
from qpsvm.text import count
from qpsvm.text.convention import Notation

# Raise this whenever an older release would mismark a new file, and keep reading the old ones.
VERSION = 1
_FORMAT = "qpsvm homework"


@dataclass(frozen=True, eq=False, repr=False)
class Homework:
    """The questions of a class."""

    questions: Mapping[str, Sequence[Question]]  # by student, in the order of the roster
    notation: Notation
    seed: int = 0
    parts: Sequence[str] = ()  # the columns to mark; if empty, all but the extra ones

    def __repr__(self) -> str:
        problems = count(len(next(iter(self.questions.values()))), "problem")
        return f"Homework for {count(len(self.questions), 'student')}, with {problems} each"

    @cached_property
    def answers(self) -> dict[tuple[str, int], dict[str, Answer]]:
        """The right answers to the parts that are marked, by student and problem, then column."""
        return {
            (student, number): {
                column: answer
                for column, answer in question.answers(self.notation).items()
                if (column in self.parts if self.parts else column not in EXTRA_PARTS)
            }
            for student, questions in self.questions.items()
            for number, question in enumerate(questions, 1)
        }

    @cached_property
    def columns(self) -> list[str]:
        """Those of the answer table, after student and problem."""
        asked = dict.fromkeys(column for parts in self.answers.values() for column in parts)
        first = [column for column in ("alpha", "w", "b") if column in asked]
        return list(dict.fromkeys([*first, *asked]))

    def to_json(self) -> str:
        """A line for each problem."""
        head = {"format": _FORMAT, "version": VERSION, "seed": self.seed, "parts": list(self.parts)}
        head["notation"] = self.notation.to_dict()
        lines = [
            json.dumps({"student": student, "problem": number} | _described(question))
            for student, questions in self.questions.items()
            for number, question in enumerate(questions, 1)
        ]
        return json.dumps(head)[:-1] + ', "problems": [\n' + ",\n".join(lines) + "\n]}\n"


def _described(question: Question) -> dict[str, Any]:
    entry = dict.fromkeys(("X", "y", "C", "kernel"))
    if isinstance(question, OnPoints):
        p = question.problem
        entry["X"], entry["y"] = p.X.astype(int).tolist(), p.sign.astype(int).tolist()
        entry["C"], entry["kernel"] = None if p.hard else float(p.C[0]), describe_kernel(p.kernel)
    given = {f.name: getattr(question, f.name) for f in fields(question) if f.name != "problem"}
    return {"kind": question.kind, **entry, "given": given}


def _question(entry: dict[str, Any]) -> Question:
    kind: Any = KINDS[entry.get("kind", "hard")]
    given = entry["given"] if "given" in entry else {"z": [0] * len(entry["X"][0])}
    if issubclass(kind, OnPoints):
        C = math.inf if entry["C"] is None else entry["C"]
        given["problem"] = problem_of(entry["X"], entry["y"], kernel_from(entry["kernel"]), C)
    question: Question = kind(**given)
    return question


def load_homework(source: PathLike) -> Homework:
    """The homework that `exercise --roster` wrote. Its answers are worked out anew."""
    raw = sources.read_bytes(source)
    with sources.damaged(source, LookupError, TypeError, AttributeError, AssertionError):
        head = json.loads(raw) if _FORMAT.encode() in raw else {}
        if head.get("format") != _FORMAT:
            raise InputError(f"{source} is no homework.json. Name that first, then the answers.")
        if head["version"] > VERSION:
            raise InputError(
                f"{source} has format version {head['version']}, and this qpsvm reads up to "
                f"{VERSION}. Upgrade qpsvm."
            )
        questions: dict[str, list[Question]] = {}
        for entry in head["problems"]:
            own = questions.setdefault(str(entry["student"]), [])
            own.append(_question(entry))
            if entry["problem"] != len(own):
                raise ValueError(f"the problems of {entry['student']} do not count from 1")
        notation = Notation.from_dict(head.get("notation", {}))
        homework = Homework(questions, notation, head.get("seed", 0), head.get("parts", ()))
        if not homework.columns:  # which also finds damage to any question
            raise ValueError("it asks nothing")
        return homework
