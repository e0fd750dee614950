"""`mark`: a mark for each part of each student's answers."""

from dataclasses import dataclass, field
from fractions import Fraction

from qpsvm.course.answers import AnswerTable, Entry, read_answers
from qpsvm.course.feedback import fault
from qpsvm.course.homework import Homework, load_homework
from qpsvm.course.judging import Given, follows, is_right
from qpsvm.course.marks import Mark, Marks
from qpsvm.course.written import Unreadable, Written, interval, numbers, points
from qpsvm.derivations.questions.base import Answer
from qpsvm.files.names import lines_named
from qpsvm.files.writing import PathLike
from qpsvm.text import joined
from qpsvm.text.blocks import Prose, rewritten

# What became of a part, and its mark. None waits for the lecturer.
_MARKS = {"right": 1, "follows": 1, "wrong": 0, "blank": 0, "unread": None}
_MOST_CLAUSES = 3  # problems that a long sentence of feedback goes into


@dataclass
class _Script:
    """One student's answers to one problem, as they are being marked."""

    given: dict[str, Given] = field(default_factory=dict)
    outcomes: dict[str, str] = field(default_factory=dict)
    to_check: list[str] = field(default_factory=list)

    def having(self, *outcomes: str) -> list[str]:
        return [column for column, outcome in self.outcomes.items() if outcome in outcomes]


def mark(
    homework: Homework | PathLike,
    answers: PathLike,
    *,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> Marks:
    """Mark a table of answers, with one mark a part. Look at `to_check` before the marks go out.

    A part earns its mark if it is right to the digits written, or follows from the student's own
    earlier parts. One that cannot be read gets no mark yet, and is listed.

    homework: from `set_homework`, or its file homework.json.
    answers: a CSV file or a workbook, with the columns of answers.csv.
    """
    homework = homework if isinstance(homework, Homework) else load_homework(homework)
    table = read_answers(answers, homework, sheet=sheet, separator=separator, encoding=encoding)
    rows = [_row(homework, table, student) for student in homework.questions]
    return Marks(rows, table.strays, table.notes)


def _row(homework: Homework, table: AnswerTable, student: str) -> Mark:
    parts: dict[str, int | None] = {}
    clauses, to_check = {}, []
    problems = range(1, len(homework.questions[student]) + 1)
    scripts = [_marked(homework, table, student, number) for number in problems]
    for number, script in enumerate(scripts, 1):
        parts |= {f"{column} ({number})": _MARKS[to] for column, to in script.outcomes.items()}
        to_check += script.to_check
        if clause := _clause(homework, student, number, script):
            clauses[str(number)] = f"in problem {number}, {clause}"
    if student in table.absent:
        return Mark(
            student, len(parts), "No answers were found.", parts, ["The table has no answers."]
        )
    # An empty cell is the student's own, but a row that is not there may have been lost.
    lost = [str(number) for number in problems if (student, number) not in table.entries]
    to_check += [f"The table has no row for problem {joined(lost)}."] if lost else []
    said = list(clauses.values())
    if len(said) > _MOST_CLAUSES + 1:
        said[_MOST_CLAUSES:] = [
            f"look again at problems {joined(list(clauses)[_MOST_CLAUSES:])} too"
        ]
    sentence = Prose("; ".join(said) or "all answers are right")
    shown = str(rewritten(sentence, homework.notation.write)).replace("$", "")
    return Mark(student, len(parts), f"{shown[0].upper()}{shown[1:]}.", parts, to_check)


def _marked(homework: Homework, table: AnswerTable, student: str, number: int) -> _Script:
    question, answers = homework.questions[student][number - 1], homework.answers[student, number]
    entry, script = table.entries.get((student, number), Entry()), _Script()
    where = f"Problem {number}, {lines_named(entry.lines)}"
    if entry.shifted:
        script.outcomes = dict.fromkeys(answers, "unread")
        script.to_check.append(
            f"{where}: the row has more cells than the header, so they may have shifted."
        )
        return script
    for column, answer in answers.items():
        if not (cells := entry.cells.get(column)):
            script.outcomes[column] = "blank" if column in table.columns else "unread"
            continue
        try:
            given = _read(cells, answer)
        except Unreadable as error:
            script.outcomes[column] = "unread"
            quoted = joined([repr(cell[:60]) for cell in cells])
            script.to_check.append(f"{where}, {column}: {quoted} {error}.")
            continue
        unread = set(script.having("unread"))
        if is_right(question, column, answer, given, homework.notation):
            outcome = "right"
        elif any(follows(route, given, script.given, answers) for route in answer.routes):
            outcome = "follows"
        elif any(unread & set(route.inputs) for route in answer.routes):
            outcome = "unread"  # it may follow from what could not be read
        else:
            outcome = "wrong"
        script.given[column], script.outcomes[column] = given, outcome
    for column, cells in entry.cells.items():
        if cells and column not in answers:
            script.to_check.append(
                f"{where}, {column}: {cells[0][:60]!r} answers nothing that this problem asks."
            )
    return script


def _read(cells: list[str], answer: Answer) -> Given:
    if len(cells) > 1:
        raise Unreadable("are different answers to one part")
    if answer.among:
        return [Written.exactly(Fraction(k)) for k in sorted(points(cells[0], answer.among))]
    if answer.interval:
        return interval(cells[0])
    return numbers(cells[0], len(answer.values), answer.unnamed)


def _clause(homework: Homework, student: str, number: int, script: _Script) -> str:
    """The first fault in full, and what became of the other parts that are not right."""
    question, answers = homework.questions[student][number - 1], homework.answers[student, number]
    wrong, said = script.having("wrong"), []
    if wrong:
        first = wrong[0]
        said.append(fault(question, first, answers[first], script.given[first], homework.notation))
    source = "slip" if wrong else "rounding"
    for columns, one, several in (
        (wrong[1:], "is wrong too", "are wrong too"),
        (
            script.having("follows"),
            f"follows from your {source} and counts",
            f"follow from your {source} and count",
        ),
        (script.having("blank"), "is missing", "are missing"),
        (
            script.having("unread"),
            "is still to be marked by hand",
            "are still to be marked by hand",
        ),
    ):
        if names := [answers[column].name for column in columns]:
            said.append(f"{joined(names)} {several if names[1:] else one}")
    return ", and ".join(said)
