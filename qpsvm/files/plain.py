"""Small tables with nothing to repair, which numpy reads before pandas could be imported."""

import numpy as np

from qpsvm.arrays import Array
from qpsvm.files.cells import MISSING
from qpsvm.files.layout import Layout

_LARGEST = 2**22  # bytes; numpy reads this much in half the time that importing pandas takes


def plain_columns(text: bytes, sep: str, layout: Layout, rows: int) -> list[Array] | None:
    """The columns as pandas would read them, with a point as the decimal mark.

    None unless each of the `rows` lines is full, has no quotes, and has numbers where they belong.
    """
    if len(text) > _LARGEST or layout.roles:
        return None
    body = text.split(b"\n", layout.start - 1)[-1]
    if b'"' in body or not body.isascii() or not body.strip():
        return None
    fields = [("", object if j in layout.text else float) for j in range(len(layout.names))]
    lines, delimiter = body.decode().split("\n"), None if sep == " " else sep
    try:
        table = np.loadtxt(lines, fields, comments=None, delimiter=delimiter, ndmin=1)
    except ValueError:
        return None
    if len(table) != rows:  # numpy drops blank lines
        return None
    columns = [table[name] for name in table.dtype.names or ()]
    for j, column in enumerate(columns):
        if j in layout.text:
            words = (cell.lstrip(" ") for cell in column)
            column[:] = [np.nan if word in MISSING else word for word in words]
        elif not abs(column).max() < 2**53:  # a word for NaN, or a whole number that floats round
            return None
    return columns
