"""The answer table, read as a spreadsheet saves it and sorted by student and problem."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qpsvm.course.homework import Homework
from qpsvm.course.roster import Register, closest, is_heading
from qpsvm.course.written import is_blank
from qpsvm.errors import InputError
from qpsvm.files.cells import quantity
from qpsvm.files.layout import Row, reach
from qpsvm.files.names import words
from qpsvm.files.texts import read_texts
from qpsvm.files.writing import PathLike
from qpsvm.text import joined


@dataclass
class Entry:
    """What the table holds for one student's problem."""

    lines: list[int] = field(default_factory=list)
    cells: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # none blank
    shifted: bool = False  # whether a row has more cells than the header

    @property
    def has_answers(self) -> bool:
        return self.shifted or any(self.cells.values())


@dataclass(frozen=True)
class AnswerTable:
    entries: Mapping[tuple[str, int], Entry]  # by student and problem
    columns: Sequence[str]  # those of the homework that the table has
    absent: Sequence[str]  # the students without any answer
    strays: Sequence[str]  # what belongs to no entry
    notes: Sequence[str]


def read_answers(source: PathLike, homework: Homework, **form: str | None) -> AnswerTable:
    """`form` has the `sheet`, `separator` and `encoding` of the file."""
    meanings = {words(column): column for column in ("student", "problem", *homework.columns)}
    for usual, column in ("α", "alpha"), ("w", "w"), ("b", "b"):  # under the sheet's own letters
        meanings.setdefault(words(homework.notation.write(usual)), column)

    def named(cells: list[str]) -> list[str | None]:
        found = [meanings.get(words(cell)) for cell in cells]
        headings = [j for j, cell in enumerate(cells) if is_heading(cell)]
        if "student" not in found and headings:
            found[headings[0]] = "student"
        return found

    def is_header(row: Row) -> bool:
        found = named(row[1])
        return "student" in found and any(column in found for column in homework.columns)

    table = read_texts(source, is_header, **form)
    header = named(table.names)
    several = any(len(questions) > 1 for questions in homework.questions.values())
    if not header or (several and "problem" not in header):
        raise InputError(
            f"{source} has no line that names the columns. It should read: student, problem, "
            f"{', '.join(homework.columns)}."
        )
    if twice := [column for column in header if column and header.count(column) > 1]:
        raise InputError(f"{source} has the column {twice[0]} twice. Keep one.")

    register = Register(list(homework.questions))
    entries: dict[tuple[str, int], Entry] = defaultdict(Entry)
    unknown, strays, above = [], [], ""
    for line, cells in table.rows:
        row = dict(zip(header, cells, strict=False))
        problem = _problem_number(row.get("problem", ""), several)
        if named(cells) == header:  # two tables, one below the other
            continue
        # A name that is written once, or in merged cells, holds for the next problems.
        continues = problem and problem > 1 and not entries.get((above, problem))
        student = register.find(row.get("student") or (above if continues else ""))
        above = student or ""
        if not student:
            unknown.append((line, row.get("student", "")))
        elif not 1 <= problem <= len(homework.questions[student]):
            strays.append(f"Line {line}: {student} has no problem {row.get('problem', '')!r}.")
        else:
            entry = entries[student, problem]
            entry.lines.append(line)
            entry.shifted |= reach(cells) > reach(table.names)
            for column in homework.columns:
                if not is_blank(cell := row.get(column, "")) and cell not in entry.cells[column]:
                    entry.cells[column].append(cell)

    answered = {student for (student, _), entry in entries.items() if entry.has_answers}
    absent = [student for student in homework.questions if student not in answered]
    strays[:0] = [_not_on_the_roster(line, name, absent) for line, name in unknown]
    if missing := [column for column in homework.columns if column not in header]:
        strays.insert(0, f"The table has no column for {joined(missing)}, which is left unmarked.")
    present = [column for column in homework.columns if column in header]
    return AnswerTable(dict(entries), present, absent, strays, table.notes)


def _problem_number(cell: str, several: bool) -> int:
    """2 for "2", "2.0" or "Problem 2", and 0 if it has no number."""
    found = quantity(re.sub(r"^[^\W\d]*[ .#']*|\)$", "", cell).replace(",", "."), ".")
    if found and found[0].is_integer() and not found[1]:
        return int(found[0])
    return 0 if cell or several else 1


def _not_on_the_roster(line: int, name: str, absent: Sequence[str]) -> str:
    if not name:
        return f"Line {line} has no name, and was not marked."
    guess = closest(name, absent)
    hint = f" Is it {guess}?" if guess else ""
    return f"Line {line}: {name!r} is not on the roster, and was not marked.{hint}"
