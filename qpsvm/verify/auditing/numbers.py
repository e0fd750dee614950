"""α, w or a history from a file or from the command line."""

import io
import os
import re
from fractions import Fraction

import numpy as np

from qpsvm.arrays import Array
from qpsvm.errors import InputError
from qpsvm.files import sources

_CELL = re.compile(r"[^\s,;\[\]\"]+")


def read_numbers(source: str, name: str) -> Array:
    """A .npy file; a text file, with a row per line; or the numbers themselves, as 0,5/2,1e-3.

    Of a text file with a header, the column called `name` is taken if there is one.
    """
    inline = not os.path.exists(source) and re.fullmatch(r"[-+\d\s.,/eE\[\]]*\d[\s.\]]*", source)
    raw = source.encode() if inline else sources.read_bytes(source)
    with sources.damaged(source, ZeroDivisionError):
        if raw.startswith(b"\x93NUMPY"):
            return np.asarray(np.load(io.BytesIO(raw), allow_pickle=False))
        text = sources.as_utf8(raw)[0].decode()
        lines = [line for line in re.sub(r"\],", "\n", text).splitlines() if _CELL.search(line)]
        rows = [_CELL.findall(line) for line in lines if not line.startswith("#")]
        if rows and (header := [cell.lower().replace("α", "alpha") for cell in rows[0]]):
            # pandas and R start the header with an empty name, above a column of row numbers.
            if lines[0].startswith((",", '"",')):
                rows = [row[1:] for row in rows[1:]]
            elif not all(map(_is_number, header)):
                rows = rows[1:]
            if name in header:  # counted from the right, as a label may hold spaces
                rows = [[row[header.index(name)]] for row in rows]
        if not rows or (len(set(map(len, rows))) > 1 and name == "history"):
            raise InputError(f"{source} holds no table of numbers. Write one α a line.")
        values = np.array([_number(cell) for row in rows for cell in row])
        return values.reshape(len(rows), -1) if name == "history" else values


def _number(text: str) -> float:
    return float(Fraction(text)) if "/" in text else float(text)


def _is_number(text: str) -> bool:
    try:
        _number(text)
    except ValueError:
        return False
    return True
