"""The table of marks, for homework and for programs alike."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any

from qpsvm.errors import InputError
from qpsvm.files.writing import PathLike, check_output, write_csv
from qpsvm.text import Printable, Table, count

_ANSWERS = re.compile(rb"\W*student\W+problem\W", re.IGNORECASE)


@dataclass(frozen=True)
class Mark:
    """One student's row."""

    student: str
    out_of: int
    feedback: str
    parts: Mapping[str, int | None]  # None waits for the lecturer
    to_check: Sequence[str] = ()  # why it does

    @property
    def marks(self) -> int:
        return sum(filter(None, self.parts.values()))

    def record(self) -> dict[str, Any]:
        head = {"student": self.student, "marks": self.marks, "out_of": self.out_of}
        return head | {"feedback": self.feedback, **self.parts, "to_check": " ".join(self.to_check)}


@dataclass(frozen=True, repr=False)
class Marks(Printable):
    """The marks of a class. `marks["name"]` is one student's."""

    rows: Sequence[Mark]
    strays: Sequence[str] = ()  # what could be given to no student
    notes: Sequence[str] = ()  # on how the file was read

    def __getitem__(self, student: str) -> Mark:
        return {row.student: row for row in self.rows}[student]

    @property
    def to_check(self) -> list[str]:
        """All that the lecturer must look at before the marks go out."""
        own = [f"{row.student}: {query}" for row in self.rows for query in row.to_check]
        return [*self.strays, *own]

    def records(self) -> list[dict[str, Any]]:
        """A row of plain values for each student, as in the file."""
        return [row.record() for row in self.rows]

    def write(self, path: PathLike) -> None:
        """Save the table as .csv."""
        check_marks_path(path)
        records = self.records()
        header = list(dict.fromkeys(column for record in records for column in record))
        write_csv(path, header, [[record.get(column) for column in header] for record in records])

    def parts(self) -> list[str | Table]:
        rows = [["student", "marks", "feedback"]]
        for row in self.rows:
            waits = "?" if row.to_check else ""
            rows.append([row.student, f"{waits}{row.marks}/{row.out_of}", row.feedback])
        full = sum(row.marks == row.out_of for row in self.rows)
        middle = median(row.marks for row in self.rows)
        summary = f"{count(len(rows) - 1, 'student')}: median {middle:g}, {full} with full marks."
        parts: list[str | Table] = [Table(rows, left=(0, 2)), summary]
        if queries := self.to_check:
            parts.append("\n".join([f"For you to check ({len(queries)}):", *queries]))
        return parts

    def to_dict(self) -> dict[str, Any]:
        students = [asdict(row) | {"marks": row.marks} for row in self.rows]
        return {"students": students, "to_check": self.to_check}


def check_marks_path(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse a path that cannot or must not be written."""
    check_output(path, inputs)
    if Path(path).suffix.lower() != ".csv":
        raise InputError(f"The marks are a CSV file. End {path} in .csv.")
    if (old := Path(path).expanduser()).is_file() and _ANSWERS.match(old.read_bytes()):
        raise InputError(f"{path} is an answer table. Write the marks to another file.")
