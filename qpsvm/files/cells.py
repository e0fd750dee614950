"""What one cell of a table means: a number, a missing value, or text."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from statistics import mode

from qpsvm.errors import InputError

# These are missing in every column. The others can be classes, and are missing only among numbers.
MISSING = frozenset({
    "", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "<null>", "\\N",
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
})  # fmt: skip
LABEL = re.compile(r"(class |target |true )?(label|class|classe|target|klasse|clase)s?")
QUOTED = re.compile(r"^b?'(.*)'$")  # as Weka, OpenML and Python write a word
_NO_NUMBER = {marker.lower() for marker in MISSING} | {"none", "n.a.", "-", "--", "–", "—", "."}
_WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf, "infinity": math.inf}
_WORDS |= {"+inf": math.inf, "-inf": -math.inf, "-infinity": -math.inf}


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+|\d+"
    digits = rf"(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+"
    unit = r"(?:[%$€£¥°]|[^\W\d])[^\s\d]{0,5}[23]?"
    return re.compile(rf"([+-]?)([$€£¥]?) ?((?:{digits})(?:e[+-]?\d+)?) ?({unit})?", re.IGNORECASE)


# By decimal mark. Where the file showed none, a comma cannot be taken to group thousands.
_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", "."), None: _pattern(".", "")}

_OWED = re.compile(r"\(([$€£¥]?\d.*)\)|(\d.*)-")  # negative numbers as accountants write them
_PLAIN = re.compile(r"-?\d+([.,]\d+)?")
_PLAIN_CELLS = re.compile(r"\A(?:-?\d++(?:[.,]\d++)?\0)*")  # NUL is in no cell: see as_utf8


def quantity(cell: object, decimal: str | None) -> tuple[float, str] | None:
    """The number and its unit, as in `1.234,5 kg`. NaN if it is missing, and None for text."""
    if not isinstance(cell, str):
        return (float(cell), "") if isinstance(cell, int | float) else None
    text = QUOTED.sub(r"\1", unicodedata.normalize("NFKC", cell).strip()).replace("−", "-")
    if owed := _OWED.fullmatch(text):
        text = "-" + (owed[1] or owed[2])
    if match := _NUMBER[decimal].fullmatch(text):
        sign, currency, digits, unit = match.groups("")
        digits = re.sub("[. '’]" if decimal == "," else "[, '’]", "", digits).replace(",", ".")
        return float(sign + digits) / (100 if unit == "%" else 1), currency + unit
    if text.lower() in _NO_NUMBER:
        return math.nan, ""
    return (_WORDS[text.lower()], "") if text.lower() in _WORDS else None


def kind(cell: object) -> str:
    """One of blank, missing, number (under either decimal mark) and text."""
    if isinstance(cell, str) and not cell.strip():
        return "blank"
    if isinstance(cell, str) and _PLAIN.fullmatch(cell):
        return "number"
    found = quantity(cell, ".") or quantity(cell, ",")
    return "text" if found is None else "missing" if math.isnan(found[0]) else "number"


def row_kinds(cells: Sequence[str]) -> tuple[str, ...]:
    """The kind of each cell. The plain numbers that open a row are passed in one match."""
    plain: int = _PLAIN_CELLS.findall("\0".join(cells) + "\0")[0].count("\0")
    return ("number",) * plain + tuple(map(kind, cells[plain:]))


def decimal_mark(rows: Iterable[Sequence[object]], points_are_plain: bool) -> str | None:
    """The mark that these rows show. 12,5 and 0.125 settle it; 1,234 and 1.234 do not.

    A column with only commas like 1,234 may count in thousands whatever the others do.
    """
    shown: dict[int, str] = {}  # by column
    doubtful: dict[int, str] = {}
    for row in rows:
        for j, cell in enumerate(row):
            if isinstance(cell, str) and ("." in cell or "," in cell) and j not in shown:
                marks = [mark for mark in ".," if quantity(cell, mark)]
                if len(marks) == 1:
                    shown[j] = marks[0]
                elif marks and kind(cell) == "number" and ("," in cell or not points_are_plain):
                    doubtful.setdefault(j, cell.strip())
    mark = mode(shown.values()) if shown else None
    for j, cell in doubtful.items():
        if mark is None or (mark == "," and mark in cell and j not in shown):
            raise InputError(
                f"{cell!r} in column {j + 1} could hold a decimal mark or a thousands separator. "
                "Pass `decimal=.` or `decimal=,` for the whole file, or ungroup the thousands."
            )
    return mark
