"""A table as named columns that remember their lines, without the rows that are no data."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from qpsvm.arrays import Array
from qpsvm.errors import InputError
from qpsvm.files.cells import kind
from qpsvm.files.layout import Layout, is_comment, reach
from qpsvm.files.names import folded, lines_named

# A first line that declares what `positive` would. It names no class, so it needs no quoting.
EARLIER_IS_POSITIVE = "# qpsvm: the earlier class in sorted order is +1"
_TOTAL = re.compile(r"((grand |sub)?total[es]?|summe|sum|gesamt|mean|average):?")


@dataclass(frozen=True)
class Table:
    """Each column is numbers, with NaN where one is missing, or else cells of any kind."""

    names: list[str]  # x1, x2, … by position where the file gives none
    columns: list[Array]  # NumPy arrays or pandas Categoricals
    lines: Array
    unnamed: set[int]
    decimal: str | None
    notes: tuple[str, ...]
    top: int = 0  # the line of the names
    roles: dict[int, str] = field(default_factory=dict)  # as declared: label, nominal or meta
    empty: Sequence[int] = ()  # the lines of bare separators, which may only space the table
    source_rows: Array | None = None  # as in a Dataset
    as_text: Callable[[int], Array] | None = None  # reads a column again, as it is spelled
    earlier_is_positive: bool = False

    @property
    def has_header(self) -> bool:
        return len(self.unnamed) < len(self.names)

    def labels(self, j: int) -> Array:
        """A column of classes. Fractions come as text, since 1.1 and 1.10 may be two."""
        column = self.columns[j]
        fractions = set(column[column > np.floor(column)]) if column.dtype.kind == "f" else ()
        return self.as_text(j) if self.as_text and 0 < len(fractions) <= 30 else column


def as_table(
    layout: Layout, columns: list[Array], lines: Array, mark: str | None, odd: dict[int, list[str]]
) -> Table:
    """`odd` has the cells of each row that may be broken or no data, and `mark` is the decimal."""
    keep, empty = np.ones(len(lines), bool), np.zeros(len(lines), bool)
    header, notes, remarks = layout.names, list(layout.notes), set()
    for i, cells in odd.items():
        if not reach(cells):  # a blank line, or bare separators
            keep[i] = empty[i] = len(cells) >= layout.usual
        elif _is_remark(i, cells, layout, columns):
            remarks.add(i)
        elif len(cells) < layout.usual or reach(cells) > len(header):
            raise InputError(
                f"Line {lines[i]} has {len(cells)} cells, but the table has {len(header)} columns. "
                f"Repair it, or pass `skip_lines={lines[i]}`."
            )
    for i, column in product(np.flatnonzero(keep & ~empty)[-3:], columns):
        if column.dtype.kind == "O" and _TOTAL.fullmatch(folded(column[i])) and _once(column, i):
            remarks.add(i)
    if remarks:
        keep[list(remarks)] = False
        notes.append(f"Left out {lines_named(lines[sorted(remarks)])}: a remark, header or total.")
    if not (keep & ~empty).any():
        raise InputError("There are no rows of data. Pass a table with one row per point.")
    keep[len(keep) - (keep & ~empty)[::-1].argmax() :] = False  # empty rows below the table
    columns, spacers = columns[: len(header)], lines[keep & empty].tolist()
    if not keep.all():
        columns, lines = [column[keep] for column in columns], lines[keep]
    while len(columns) > 1 and not header[-1] and (columns[-1] != columns[-1]).all():
        columns, header = columns[:-1], header[:-1]  # rows that end in a separator
    if mark == ",":
        notes.append("Read numbers with a decimal comma.")
    names, seen = [], Counter[str]()
    for j, name in enumerate(header):
        name = name or f"x{j + 1}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    unnamed = {j for j, name in enumerate(header) if not name}
    more = tuple(notes), layout.top, layout.roles, spacers
    return Table(names, columns, lines, unnamed, mark, *more)


def _is_remark(i: int, cells: list[str], layout: Layout, columns: list[Array]) -> bool:
    """Whether row i is a comment, the header again, or a line of prose."""
    kinds, short = [kind(cell) for cell in cells], len(cells) < layout.usual
    if is_comment(cells):  # but among names, #12 is another
        return short or 0 not in layout.text or not cells[0][1:2].isalnum()
    if [folded(c) for c in cells[: len(layout.names)]] == [folded(n) for n in layout.names]:
        return True
    if "number" in kinds or "missing" in kinds:
        return False
    words = [j for j, k in enumerate(kinds) if k == "text"]
    lone = len(words) == 1 < layout.usual
    return short or (lone and (words[0] not in layout.text or _once(columns[words[0]], i)))


def _once(column: Array, i: int) -> bool:
    """Whether no other row has this cell. A word that comes again is a class, even `average`."""
    return bool(np.count_nonzero(column == column[i]) == 1)
