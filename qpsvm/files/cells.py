"""What one cell of a table means: a number, a missing value, or text."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

from qpsvm.errors import InputError

# These are missing in every column. The others can be classes, and are missing only among numbers.
MISSING = frozenset({
    "", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N",
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
})  # fmt: skip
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


def quantity(cell: Any, decimal: str | None) -> tuple[float, str] | None:
    """The number and its unit, as in `1.234,5 kg`. NaN if it is missing, and None for text."""
    if not isinstance(cell, str):
        return (float(cell), "") if isinstance(cell, int | float) else None
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    if owed := _OWED.fullmatch(text):
        text = "-" + (owed[1] or owed[2])
    if match := _NUMBER[decimal].fullmatch(text):
        sign, currency, digits, unit = match.groups("")
        digits = re.sub("[. '’]" if decimal == "," else "[, '’]", "", digits).replace(",", ".")
        return float(sign + digits) / (100 if unit == "%" else 1), currency + unit
    if text.lower() in _NO_NUMBER:
        return math.nan, ""
    return (_WORDS[text.lower()], "") if text.lower() in _WORDS else None


def kind(cell: Any) -> str:
    """One of blank, missing, number (under either decimal mark) and text."""
    if isinstance(cell, str) and not cell.strip():
        return "blank"
    if isinstance(cell, str) and _PLAIN.fullmatch(cell):
        return "number"
    found = quantity(cell, ".") or quantity(cell, ",")
    return "text" if found is None else "missing" if math.isnan(found[0]) else "number"


def decimal_mark(cells: Iterable[Any], points_are_plain: bool) -> str | None:
    """The mark that these cells show. 12,5 and 0.125 settle it; 1,234 and 1.234 do not.

    With nothing else to go by, 1.234 is taken at face value only if `points_are_plain`.
    """
    votes: Counter[str] = Counter()
    doubtful = None
    for cell in cells:
        if not isinstance(cell, str) or not ("," in cell or "." in cell):
            continue
        marks = [mark for mark in ".," if quantity(cell, mark)]
        if len(marks) == 1:
            votes[marks[0]] += 1
            if votes[marks[0]] > 100:
                break
        elif marks and re.search(r"\d", cell) and ("," in cell or not points_are_plain):
            doubtful = doubtful or cell.strip()
    if doubtful and not votes:
        raise InputError(
            f"{doubtful!r} could hold a decimal mark or a thousands separator. Name the file's "
            "decimal mark: --decimal . or --decimal ,"
        )
    return votes.most_common(1)[0][0] if votes else None
