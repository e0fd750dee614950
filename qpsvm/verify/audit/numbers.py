"""α, w or a history from a file or from the command line."""

import csv
import io
import os
import re
from fractions import Fraction

import numpy as np

from qpsvm.arrays import Array
from qpsvm.errors import InputError
from qpsvm.files import sources

_INLINE = re.compile(r"[-+\d\s.,/eE\[\]]*\d[\s.\]]*|[-+]?(nan|inf)", re.IGNORECASE)


def read_numbers(source: str, name: str, size: int) -> Array:
    """A .npy file, a text file, or the numbers themselves, as 0,5/2,1e-3.

    Of a table with a header, the column called `name` is taken if there is one. A history has a
    row per line. `size` is how many numbers an answer has.
    """
    inline = not os.path.exists(source) and _INLINE.fullmatch(source)
    raw = source.encode() if inline else sources.read_bytes(source)
    try:
        if raw.startswith(b"\x93NUMPY"):
            return np.asarray(np.load(io.BytesIO(raw), allow_pickle=False))
        rows = _without_names(_cells(sources.as_utf8(raw)[0].decode()), name, size)
        if name == "history":
            return np.array([[_number(cell) for cell in row if cell] for row in rows])
        return np.array([_number(cell) for row in rows for cell in row if cell])
    except (ValueError, ZeroDivisionError, EOFError, LookupError, csv.Error) as error:
        raise InputError(
            f"{source} holds no {name} ({str(error)[:80]}). Write only numbers, as numpy.savetxt "
            f"does, or call their column {name}."
        ) from None


def _cells(text: str) -> list[list[str]]:
    """Lines of cells, which commas or else spaces divide. An inner JSON list counts as a line."""
    if text.lstrip().startswith("["):
        text = re.sub(r"\]\s*,?", "\n", " ".join(text.split())).replace("[", "")
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    rows = csv.reader(lines) if any("," in line for line in lines) else map(str.split, lines)
    return [[cell.strip(' "') for cell in row] for row in rows]


def _without_names(rows: list[list[str]], name: str, size: int) -> list[list[str]]:
    header = [cell.lower().replace("α", "alpha") for cell in rows[0]]
    if name in header:
        return [[row[header.index(name)]] for row in rows[1:]]
    if not header[0]:  # pandas and R leave the column of row numbers unnamed
        return [row[1:] for row in rows[1:]]
    # pandas calls unnamed columns 0, 1, 2 …
    counted = header == [str(k) for k in range(len(header))]
    counted &= len(header) > 1 if name == "history" else len(rows) == size + 1
    named = len(rows) > 1 and any(re.match(r"(?!nan|inf)[a-z_]", cell) for cell in header)
    return rows[1:] if counted or named else rows


def _number(text: str) -> float:
    return float(Fraction(text)) if "/" in text else float(text)
