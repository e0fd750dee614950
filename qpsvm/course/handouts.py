"""The files of a homework: the sheets, the answer table and the keys."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from qpsvm.course.homework import Homework
from qpsvm.course.roster import file_names
from qpsvm.derivations.document import Document
from qpsvm.derivations.exercises import pages_of, sheet_title
from qpsvm.derivations.notation import in_decimals, number, vector
from qpsvm.derivations.questions.base import Answer
from qpsvm.errors import InputError
from qpsvm.files.documents import check_path
from qpsvm.files.writing import PathLike, atomic, write_csv
from qpsvm.solving.options import log
from qpsvm.text.blocks import Block, Heading, Prose, Table
from qpsvm.text.paper import NewPage

_ROWS_A_PAGE = 32  # of the short key
_LETTERS = {"alpha": Prose("$α$"), "w": Prose("$w$"), "b": Prose("$b$")}
_HOW = (
    "Copy your results below. Write a list in order and with its zeros, as in 2/3 4/3 0. A decimal "
    "is right if its digits are, so 0.67 will do for 2/3."
)


def write_homework(
    homework: Homework, folder: PathLike, suffix: str = ".tex", decimals: bool = False
) -> list[Path]:
    """Write all files into this folder, and return their paths.

    suffix: of the sheets and the keys: .tex, .pdf, .html, .md or .txt.
    decimals: round the fractions of the keys.
    """
    folder = Path(folder).expanduser()
    check_folder(folder)
    record = folder / "homework.json"
    again = record.is_file() and record.read_bytes() == homework.to_json().encode()
    if not again and folder.is_dir() and (taken := sorted(_ours(folder))):
        raise InputError(
            f"{folder} already holds {taken[0]}, which may have been handed out or filled in. "
            "Write to another folder."
        )
    # All is made first, so that a failure or Ctrl-C leaves no half of a homework behind.
    with TemporaryDirectory() as name:
        scratch = Path(name)
        check_path(scratch / f"sheets{suffix}")
        (scratch / "sheets").mkdir()
        (scratch / record.name).write_bytes(homework.to_json().encode())
        _write_tables(homework, scratch)
        for stem, document in _documents(homework, decimals):
            document.save(scratch / f"{stem}{suffix}")
        made = sorted(path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file())
        # The same homework may be written again in another format, but its answers stay.
        made = [p for p in made if p.name != "answers.csv" or not (folder / p).exists()]
        (folder / "sheets").mkdir(parents=True, exist_ok=True)
        for path in made:
            with atomic(folder / path) as target:
                target.write_bytes((scratch / path).read_bytes())
    return [folder / path for path in made]


def check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the homework.")


def _ours(folder: Path) -> Iterator[str]:
    """What the folder holds that has the name of one of our files."""
    stems = "homework", "answers", "sheets", "key", "worked-key"
    return (path.name for path in folder.iterdir() if path.stem in stems)


def _write_tables(homework: Homework, folder: Path) -> None:
    header = ["student", "problem", *homework.columns]
    blank = [[*where, *[""] * len(homework.columns)] for where in homework.answers]
    write_csv(folder / "answers.csv", header, blank)
    # Behind its name, no spreadsheet takes 2/3 for a date.
    filled = [
        [*where, *(f"{c} = {_typed(parts[c])}" if c in parts else "" for c in homework.columns)]
        for where, parts in homework.answers.items()
    ]
    write_csv(folder / "key.csv", header, filled)


def _typed(answer: Answer) -> str:
    """As it is typed into the table. Only a width has a fraction that is not exact."""
    values = (str(v) if v.denominator < 10**9 else f"{float(v):.4f}" for v in answer.values)
    return " ".join(values)


def _shown(answer: Answer) -> str:
    if answer.among:
        return ", ".join(map(number, answer.values))
    return vector(answer.values) if len(answer.values) > 1 else _typed(answer).replace("-", "−")


def _documents(homework: Homework, decimals: bool) -> Iterator[tuple[str, Document]]:
    """Each with the name of its file."""
    title, notation, students = (
        sheet_title(homework.seed),
        homework.notation,
        list(homework.questions),
    )
    sheets: list[Block] = []
    keys: list[Block] = []
    for k, (student, stem) in enumerate(zip(students, file_names(students), strict=True), 1):
        log.info("Writing the sheet and the key of student %d of %d", k, len(students))
        sheet: list[Block] = []
        keys.append(NewPage())
        for n, question in enumerate(homework.questions[student], 1):
            # Each page has the name, since printed pages come apart.
            heading = f"{student}: sheet {homework.seed}, problem {n}"
            pages = pages_of(heading, question, notation, decimals)
            sheet += [NewPage(), *pages.sheet, *_box(homework.answers[student, n])]
            keys += pages.key
        yield f"sheets/{stem}", Document("", sheet[1:], notation)
        sheets += sheet
    yield "sheets", Document("", sheets[1:], notation)
    yield "worked-key", Document(f"{title}, worked key", keys[1:], notation)
    yield "key", Document(f"{title}, key", _short_key(homework, decimals), notation)


def _box(parts: dict[str, Answer]) -> list[Block]:
    """Where the student writes what goes into the answer table."""
    rows = [["column", "what", "your answer"]]
    for column, answer in parts.items():
        size = f", {len(answer.values)} numbers" if len(answer.values) > 1 else ""
        what = Prose(answer.name + (", by their numbers" if answer.among else size))
        rows.append([column, what, "_" * 30])
    return [_HOW, Table(rows, left=range(3))]


def _short_key(homework: Homework, decimals: bool) -> list[Block]:
    """For each problem, a line a student."""
    blocks: list[Block] = []
    for problem in sorted({n for _, n in homework.answers}):
        own = {name: parts for (name, n), parts in homework.answers.items() if n == problem}
        columns = list(dict.fromkeys(column for parts in own.values() for column in parts))
        head = ["student", *(_LETTERS.get(column, column) for column in columns)]
        rows = []
        for student, parts in own.items():
            cells = [_shown(parts[column]) if column in parts else "" for column in columns]
            rows.append([student, *map(in_decimals if decimals else str, cells)])
        blocks.append(Heading(f"Problem {problem}"))
        for start in range(0, len(rows), _ROWS_A_PAGE):  # a table does not break across pages
            blocks.append(Table([head, *rows[start : start + _ROWS_A_PAGE]], left=range(len(head))))
    return blocks
