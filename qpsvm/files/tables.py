"""Delimited text and workbooks as named columns that remember their lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from typing import Any

import numpy as np

from qpsvm.arrays import Array
from qpsvm.datasets import listed
from qpsvm.errors import InputError
from qpsvm.files import cells
from qpsvm.files.layout import Layout, find_layout, first_rows
from qpsvm.files.names import find, folded, lines_named, tidy

_TOTAL = re.compile(r"((grand |sub)?total[es]?|summe|sum|gesamt|mean|average):?")


@dataclass(frozen=True)
class Table:
    """Each column is numbers, with NaN where one is missing, or else cells of any kind."""

    names: list[str]  # x1, x2, … by position where the file gives none
    columns: list[Any]  # NumPy arrays or pandas Categoricals
    lines: Array
    unnamed: set[int]
    decimal: str | None
    notes: tuple[str, ...]

    @property
    def has_header(self) -> bool:
        return len(self.unnamed) < len(self.names)


def spread(values: Array, count: int = 200) -> Array:
    """A sample from all parts of a column."""
    return values[:: max(1, len(values) // count)]


def from_workbook(
    raw: bytes, header: int | None, skip: Sequence[range], sheet: str | None, decimal: str | None
) -> Table:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(BytesIO(raw))
    sheets, notes = book.sheet_names, []

    @cache
    def rows_of(name: str) -> list[list[Any]]:
        # The empty area stays, so that line numbers are the sheet's row numbers.
        return book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )

    if sheet is not None:
        sheet = sheets[find(sheet, sheets, "sheet", "--sheet")]
    else:
        # The first sheet that is more than a page of notes.
        sizes = [sum(cells.kind(c) == "number" for r in rows_of(s)[:50] for c in r) for s in sheets]
        sheet = next(s for s, size in zip(sheets, sizes, strict=True) if 5 * size >= max(sizes))
        if len(sheets) > 1:
            notes = [f"Read the sheet {tidy(sheet)} of {tidy(listed(sheets))} (see --sheet)."]
    rows = [(n, row) for n, row in enumerate(rows_of(sheet), 1) if not any(n in s for s in skip)]
    layout = find_layout(first_rows(iter(rows), header), header)
    rows = [(line, row) for line, row in rows if line >= layout.start]
    grid = np.array([row for _, row in rows], dtype=object)
    decimal = decimal or cells.decimal_mark(spread(grid).flat, points_are_plain=True)
    layout.notes[:0] = notes
    if beside := np.flatnonzero((grid[:, layout.width :] != "").any(axis=0)).tolist():
        layout.notes.append(f"Left out column {layout.width + beside[0] + 1} on: beside the table.")
    grid[grid == ""] = np.nan
    columns = [c.astype(float) if set(map(type, c)) <= {float, int} else c for c in grid.T]
    return as_table(layout, columns[: layout.width], np.array([n for n, _ in rows]), decimal)


def as_table(layout: Layout, columns: list[Array], lines: Array, decimal: str | None) -> Table:
    """Name the columns, and drop the rows that are no data: blanks, remarks, totals."""
    notes = list(layout.notes)
    header = layout.header or [""] * len(columns)
    keep = np.ones(len(lines), bool)
    bare, filled = np.arange(len(lines)), np.zeros(len(lines), np.int8)
    for k, column in enumerate(sorted(columns, key=lambda column: column.dtype.kind == "O")):
        part = column if k < 2 else column[bare]
        filled += part == part
        if k:  # only the rows with at most one cell so far are looked at again
            bare, filled = bare[filled < 2], filled[filled < 2]
    keep[bare[filled == 0]] = False
    lone = bare[filled == 1] if layout.usual > 1 else []
    remarks: set[Any] = {
        i for c in columns if c.dtype.kind == "O" for i in lone if _is_remark(c[i])
    }
    if layout.header and all(
        c.dtype.kind == "O" for c, n in zip(columns, header, strict=True) if n
    ):
        j = next(j for j, name in enumerate(header) if name)
        repeats = [i for i, cell in enumerate(columns[j]) if str(cell).strip() == header[j]]
        remarks |= {i for i in repeats if tidy(columns[-1][i]) == header[-1]}
    last = [i for i in range(max(0, len(lines) - 100), len(lines)) if keep[i]][-3:]
    for column in (column for column in columns if column.dtype.kind == "O"):
        totals = (i for i in last if _TOTAL.fullmatch(folded(column[i])))
        remarks |= {i for i in totals if np.count_nonzero(column == column[i]) == 1}
    if remarks:
        keep[list(remarks)] = False
        notes.append(f"Left out {lines_named(lines[sorted(remarks)])}: a remark, header or total.")
    if not keep.all():
        columns, lines = [column[keep] for column in columns], lines[keep]
    if not len(lines):
        raise InputError("There are no rows of data. Pass a table with one row per point.")
    while len(columns) > 1 and not header[-1] and (columns[-1] != columns[-1]).all():
        columns, header = columns[:-1], header[:-1]  # rows that end in a separator
    if decimal == ",":
        notes.append("Read numbers with a decimal comma.")
    names, seen = [], Counter[str]()
    for j, name in enumerate(header):
        name = name or f"x{j + 1}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    unnamed = {j for j, name in enumerate(header) if not name}
    return Table(names, columns, lines, unnamed, decimal, tuple(notes))


def _is_remark(cell: Any) -> bool:
    return cells.kind(cell) in ("text", "blank")
