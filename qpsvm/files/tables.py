"""Delimited text and workbooks as named columns that remember their lines."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.arrays import Array
from qpsvm.datasets import listed
from qpsvm.errors import InputError
from qpsvm.files import cells
from qpsvm.files.layout import Layout, Row, find_layout, is_comment, reach
from qpsvm.files.names import find, folded, lines_named, tidy
from qpsvm.files.sources import check_size

_HEAD = 300  # rows that are searched for the header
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


def from_text(
    text: bytes, path: Path | None, header: int | None, separator: str | None, decimal: str | None
) -> Table:
    """`path` is a file that holds the same text, which pandas can read on several cores."""
    if told := re.match(rb'"?sep=([ -~\t])"?\r?\n', text):  # a first line for Excel
        separator = separator or told[1].decode()
    sample = _sample(text)
    sep = _separator(sample, separator)
    head = _head(_records(text, sep), header)
    layout = find_layout(head[bool(told) :], header)
    first = [row for line, row in head if line >= layout.start]
    above = len(head) - len(first)
    rows = chain(first[:30], (row for _, row in _records(b"\n".join(sample), sep)))
    decimal = decimal or cells.decimal_mark(chain.from_iterable(rows), points_are_plain=sep != ";")
    count = _count_lines(text) - layout.start + 1
    # Words that repeat are kept as codes, which spares a Python string a cell.
    varied = {
        j: 2 * len({tuple(row[j : j + 1]) for row in first}) > len(first) for j in layout.text
    }
    dtypes = {j: object if varied[j] else "category" for j in layout.text}

    def parse(width: int) -> list[Array]:
        import pandas as pd

        check_size(8 * width * count)
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                path or BytesIO(text),
                compression=None,
                sep=r"\s+" if sep == " " else sep,
                skipinitialspace=True,
                skiprows=above,
                skip_blank_lines=False,
                header=None,
                names=range(width),
                index_col=False,
                dtype=dtypes or None,
                decimal=decimal or ".",
                na_values=cells.MISSING,
                keep_default_na=False,
            )
        return [c.array if c.dtype == "category" else np.asarray(c) for _, c in frame.items()]

    def one_by_one() -> list[tuple[int, int]]:
        rows = islice(_records(text, sep), above, None)
        return [(_check_width(line, row, layout), len(row)) for line, row in rows]

    try:
        columns = parse(max(layout.width, *map(len, first)))
    except InputError:
        raise
    except ValueError:  # a longer row further down, or a quote that runs to the end
        shapes = one_by_one()
        try:
            columns = parse(max(layout.width, *(width for _, width in shapes)))
        except ValueError:
            raise _open_quote(shapes[-1][0]) from None
    lines = np.arange(layout.start, layout.start + count)
    if len(columns[0]) != count:  # some cells hold line breaks
        lines = np.array([line for line, _ in one_by_one()])
        if len(columns[0]) != len(lines):
            raise InputError("The quotes in the file do not pair up. Save it again as CSV.")
    else:
        _check_widths(text, sep, layout, columns)
    return _table(layout, columns[: layout.width], lines, decimal)


def _count_lines(text: bytes) -> int:
    codes = np.frombuffer(text, np.uint8)  # in pieces, numpy is several times as fast as count()
    ends = (np.count_nonzero(codes[at : at + 2**18] == 10) for at in range(0, len(text), 2**18))
    return int(sum(ends)) + (not text.endswith(b"\n"))


def _sample(text: bytes) -> list[bytes]:
    """Whole lines from all parts of the file, or all of a short one."""
    if len(text) < 2**12:
        lines = text.split(b"\n")
    else:
        starts = {text.rfind(b"\n", 0, at) + 1 for at in range(0, len(text), len(text) // 60)}
        stream = BytesIO(text)
        lines = [stream.readline().rstrip(b"\n") for at in sorted(starts) if stream.seek(at) >= 0]
    return [line for line in lines if line[:1] not in b"#%@\r" and line.count(b'"') % 2 == 0]


def _separator(sample: list[bytes], given: str | None) -> str:
    if given is not None:
        given = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        if not (len(given) == 1 and given.isascii()) or given in '"\n\r':
            raise InputError(f"--separator is {given!r}. Pass one character, tab or space.")
        return given
    # Only the shape of the lines matters, and numbers in one form are plain to see.
    shapes = [
        re.sub(r"\d+", "1", line[:2000].decode(errors="ignore").strip(" \r")) for line in sample
    ]
    shapes = [shape for shape in shapes if "1" in shape][-40:]
    common = [mark for mark in ",|\t;" if 2 * sum(mark in shape for shape in shapes) > len(shapes)]
    if len(common) > 1:
        import clevercsv

        dialect = clevercsv.Sniffer().sniff("\n".join(shapes), delimiters=common)
        return str((dialect and dialect.delimiter) or common[-1])
    return common[0] if common else " "


def _records(text: bytes, sep: str) -> Iterator[Row]:
    """The cells of each row, with the line on which it starts."""
    lines: Iterator[str] = map(bytes.decode, BytesIO(text))
    if sep == " ":
        lines = (re.sub("^# ", "#", line.replace("\t", " ").strip(" \r\n")) for line in lines)
    reader, line = csv.reader(lines, delimiter=sep, skipinitialspace=True), 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise _open_quote(line) from None


def _head(rows: Iterator[Row], header: int | None) -> list[Row]:
    """Enough rows to see the header and what follows it."""
    head, plain = [], 0
    for line, row in rows:
        head.append((line, row))
        plain += bool(reach(row)) and not is_comment(row) and line > (header or 0)
        if plain == _HEAD or (plain > 40 and plain * len(row) > 3000):
            break
    return head


def _open_quote(line: int) -> InputError:
    return InputError(f"Line {line} opens a quote that is never closed. Close or remove it.")


def _check_widths(text: bytes, sep: str, layout: Layout, columns: list[Array]) -> None:
    """Pandas pads a short row without a word, though its cells may have shifted."""
    last = columns[layout.usual - 1]
    doubtful = last != last
    if np.count_nonzero(doubtful) > 1000 and sep != " ":  # clear most by their separators
        marks = text.translate(None, bytes(set(range(256)) - {ord(sep), *b'"\n'}))
        shapes = marks.split(b"\n")[layout.start - 1 :][: len(last)]
        bare = {shape: re.sub(rb'"[^"]*"?', b"", shape) for shape in set(shapes)}
        short = {shape for shape in bare if len(bare[shape]) + 1 < layout.usual}
        doubtful &= [shape in short for shape in shapes] if short else False
    for extra in columns[layout.width :]:
        doubtful |= extra == extra
    lines = BytesIO(text)
    for before, line in pairwise([0, *(layout.start + np.flatnonzero(doubtful))]):
        for _, row in _records(next(islice(lines, line - before - 1, None)), sep):
            _check_width(line, row, layout)


def _check_width(line: int, row: Sequence[Any], layout: Layout) -> int:
    wrong = len(row) < layout.usual or reach(row) > layout.width
    if wrong and any(cells.kind(cell) == "number" for cell in row):
        raise InputError(
            f"Line {line} has {len(row)} cells, but the table has {layout.width} columns. Repair "
            f"it, or pass --skip-lines {line}."
        )
    return line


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
    layout = find_layout(_head(iter(rows), header), header)
    rows = [(line, row) for line, row in rows if line >= layout.start]
    grid = np.array([row for _, row in rows], dtype=object)
    decimal = decimal or cells.decimal_mark(spread(grid).flat, points_are_plain=True)
    layout.notes[:0] = notes
    if beside := np.flatnonzero((grid[:, layout.width :] != "").any(axis=0)).tolist():
        layout.notes.append(f"Left out column {layout.width + beside[0] + 1} on: beside the table.")
    grid[grid == ""] = np.nan
    columns = [c.astype(float) if set(map(type, c)) <= {float, int} else c for c in grid.T]
    return _table(layout, columns[: layout.width], np.array([n for n, _ in rows]), decimal)


def _table(layout: Layout, columns: list[Array], lines: Array, decimal: str | None) -> Table:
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
