"""The students' names: read from a roster, found again in a table, and made into file names."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from qpsvm.errors import InputError
from qpsvm.files.layout import Row
from qpsvm.files.names import folded, tidy, words
from qpsvm.files.texts import read_texts
from qpsvm.files.writing import PathLike

MOST_STUDENTS = 1000
# A cell made only of these words heads the column of students.
_HEADING = re.compile(
    r"((students?|names?|full|first|fore|last|family|given|sur|user|id|no|nr|number|(e ?)?mail|"
    r"address|login|net|sis|participants?|candidates?|pupils?|learners?|matrikel|nummer|nach|vor|"
    r"studierender?|teilnehmer|nom|prénom|étudiante?|nombre|alumno|estudiante|nome|naam) ?)+"
)
_PART_OF_NAME = re.compile(r"(first|given|last|family|sur|fore|vor|nach) ?names?|nom|prénom")
_SUMMARY = re.compile(r"(grand )?total|sum|summe|gesamt|mean|average|median|points possible")


def is_heading(cell: str) -> bool:
    return bool(_HEADING.fullmatch(words(cell)))


def read_roster(
    source: PathLike, header: int | None = None, **form: str | None
) -> tuple[list[str], list[str]]:
    """The names in the first column, or in a first and a last name, and notes on the reading.

    header: the line of the column names, or 0. By default the first whose first cell is a word
        such as "student" or "name".
    """

    def is_header(row: Row) -> bool:
        line, cells = row
        return line == header if header is not None else line <= 10 and is_heading(cells[0])

    table = read_texts(source, is_header, **form)
    if header and not table.names:
        raise InputError(f"Line {header} of {source} holds no column names. Check `header`.")
    split = sum(bool(_PART_OF_NAME.fullmatch(words(name))) for name in table.names[:2]) == 2
    names = {line: " ".join(cells[: 1 + split]).strip() for line, cells in table.rows}
    if nameless := [line for line, name in names.items() if not name]:
        raise InputError(f"Line {nameless[0]} of {source} has no name in its first column. Add it.")
    notes = list(table.notes)
    for line in [line for line, name in names.items() if _SUMMARY.fullmatch(words(name))]:
        notes.append(f"Left out line {line}: {names.pop(line)!r} is no student.")
    if table.rows and not table.names and header is None:
        line, cells = table.rows[0]
        notes.append(f"Took {cells[0]!r} as a student. If it is a heading, pass `header={line}`.")
    return list(names.values()), notes


def checked_names(students: Iterable[object]) -> list[str]:
    """The names as text. Two that a table could not tell apart are refused."""
    names = [tidy(student) for student in students]
    if not 0 < len(names) <= MOST_STUDENTS:
        raise InputError(f"The roster has {len(names)} students. Name 1 to {MOST_STUDENTS:,}.")
    seen = set()
    for name in names:
        if not name or folded(name) in seen:
            raise InputError(
                f"The roster has {f'the name {name!r} twice' if name else 'an empty name'}. Put "
                "what tells students apart, such as the full name or an ID, in the first column."
            )
        seen.add(folded(name))
    return names


def _as_saved(name: str) -> str:
    """Without case, the ' that keeps a cell text, and the zeros that a spreadsheet drops."""
    return re.sub(r"(^|(?<=;))'|^0+(?=\d+$)", "", folded(name))


def _loosely(name: str) -> str:
    """The words in any order and without accents."""
    letters = (
        c for c in unicodedata.normalize("NFKD", folded(name)) if not unicodedata.combining(c)
    )
    return " ".join(sorted(re.findall(r"[^\s,.'’-]+", "".join(letters))))


class Register:
    """Finds a student by a name that was typed again. It never guesses at a misspelt one."""

    def __init__(self, students: Sequence[str]) -> None:
        self.students = students
        self.spellings: dict[Callable[[str], str], dict[str, set[str]]] = {}
        for spell in folded, _as_saved, _loosely:
            self.spellings[spell] = defaultdict(set)
            for name in students:
                # Excel opens a UTF-8 file in its own code page, and may save the names so.
                for form in name, name.encode().decode("cp1252", "ignore"):
                    self.spellings[spell][spell(form)].add(name)

    def find(self, typed: str) -> str | None:
        for spell, known in self.spellings.items():
            if len(found := known.get(spell(typed), set())) == 1 and typed:
                return min(found)
        return None


def closest(typed: str, students: Iterable[str]) -> str | None:
    """The name that a misspelt one may mean."""
    by_spelling = {_loosely(name): name for name in students}
    near = difflib.get_close_matches(_loosely(typed), by_spelling, 1, 0.75)
    return by_spelling[near[0]] if near else None


def file_names(students: Sequence[str]) -> list[str]:
    """Names such as 07-Student-7. The number keeps them apart, whatever is left of the name."""
    digits = len(str(len(students)))
    plain = ["-".join(re.findall(r"[^\W_]+", name))[:50] for name in students]
    return [f"{k:0{digits}}-{name}".rstrip("-") for k, name in enumerate(plain, 1)]
