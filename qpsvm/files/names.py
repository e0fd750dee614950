"""Matching the names that people type to those in their files."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, TypeAlias

from qpsvm.arrays import Array
from qpsvm.datasets import listed
from qpsvm.errors import InputError

Names: TypeAlias = str | Sequence[Any]  # "A,B" or ["A", "B"]

# Colour codes, controls and marks of no width must not reach a terminal or split a class.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0-\b\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\ufeff]")
# The apostrophe that keeps a spreadsheet from running a cell, as `write_csv` adds it. Not '-1'.
_GUARD = re.compile(r"^'(?=[=+\-@])(?!.*'$)")
_TERM = re.compile(r"""[^\W_]+|[^\w\s.,:;()\[\]"]""")


def tidy(cell: Any) -> str:
    """A cell as one line of text, with single spaces. The number 1.0 reads 1."""
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell) + 0.0).removesuffix(".0")
    text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", str(cell))).split())
    return _GUARD.sub("", text)


def folded(cell: Any) -> str:
    """What two spellings of one name share."""
    text = unicodedata.normalize("NFKC", tidy(cell)).casefold()
    return text.removesuffix(".") or text


def words(name: str) -> str:
    """Only the words of a name: `Bill_length (mm)` and `billLengthMm` read `bill length mm`."""
    return " ".join(filter(str.isalnum, terms(name).split()))


def terms(name: str) -> str:
    """The words of a name and its signs, since `CD4+` is not `CD4-`, nor `a/b` `a*b`."""
    joints = r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])-(?=[^\W\d])"
    return " ".join(_TERM.findall(folded(re.sub(joints, " ", name))))


def split(names: Names | None) -> list[str]:
    """The names in "A,B". One that holds a comma stands in double quotes."""
    if isinstance(names, str):
        names = next(csv.reader([tidy(names)], skipinitialspace=True))
    return [name for name in map(tidy, () if names is None else names) if name]


def find(wanted: Any, names: Sequence[str], kind: str, option: str) -> int:
    """The one name that is `wanted`: as spelled, or loosely, or by some whole words of it."""
    wanted = tidy(wanted)
    if wanted in names:
        return names.index(wanted)
    exact, some = folded(wanted), terms(wanted)
    found = [i for i, name in enumerate(names) if folded(name) == exact]
    if not found and re.search(r"[^\W\d]", some):  # by its words alone, 1 would be −1
        spelled = [terms(name) for name in names]
        found = [i for i, name in enumerate(spelled) if name == some]
        found = found or [i for i, name in enumerate(spelled) if f" {some} " in f" {name} "]
    if len(found) == 1:
        return found[0]
    cause = f"More than one {kind} matches" if found else f"There is no {kind}"
    choices = listed([names[i] for i in found] or names, 20)
    raise InputError(f"{cause} {wanted!r}. For {option}, choose from {choices}.")


def find_columns(wanted: Names | None, names: Sequence[str], option: str) -> list[int]:
    """Columns by name, by number from 1, or by a range of numbers such as 3-7."""
    position = {name: j for j, name in enumerate(names)} if wanted is not None else {}
    found: list[int] = []
    for name in [wanted] if isinstance(wanted, str) and wanted in position else split(wanted):
        if name in position:
            found.append(position[name])
        elif span := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", name):
            first, last = int(span[1]), int(span[2] or span[1])
            if not 1 <= first <= last <= len(names):
                raise InputError(
                    f"There is no column {name}. For {option}, count from 1 to {len(names)}."
                )
            found += range(first - 1, last)
        else:
            found.append(find(name, names, "column", option))
    return list(dict.fromkeys(found))


def lines_named(lines: Sequence[int] | Array) -> str:
    return f"line{'' if len(lines) == 1 else 's'} {listed(lines)}"
