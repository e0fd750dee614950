"""Delimited text and workbooks as named columns that remember their lines."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import chain, islice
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
    columns: list[Array]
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


def from_text(text: bytes, header: int | None, separator: str | None, decimal: str | None) -> Table:
    import pandas as pd

    if told := re.match(rb'"?sep=([ -~\t])"?\n', text):  # a first line for Excel
        separator, text = separator or told[1].decode(), text[told.end() - 1 :]
    sample = _sample(text)
    dialect = _dialect(sample, separator)
    head = _head(_records(text, dialect), header)
    layout = find_layout(head, header)
    rows = [row for _, row in _records(b"\n".join(sample), dialect)]
    rows += [row for line, row in head[:30] if line >= layout.start]
    sep = dialect["delimiter"]
    decimal = decimal or cells.decimal_mark(chain(*rows), points_are_plain=sep != ";")

    stream = BytesIO(text)
    body = text[sum(map(len, islice(stream, layout.start - 1))) :]
    check_size(8 * layout.width * body.count(b"\n"))
    # A first row of our own fixes the number of columns, however short the file's first row is.
    names = sep.join(map(str, range(layout.width))).encode() + b"\n"
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                BytesIO(names + body),
                **dialect | {"delimiter": r"\s+" if sep == " " else sep},
                usecols=range(layout.width),
                index_col=False,
                decimal=decimal or ".",
                na_values=cells.MISSING,
                keep_default_na=False,
                skip_blank_lines=False,
            )
    except pd.errors.ParserError:
        raise _open_quote(max(line for line, _ in _records(text, dialect))) from None
    lines = _checked_lines(body, dialect, layout, len(frame))
    return _table(layout, [np.asarray(frame[name]) for name in frame], lines, decimal)


def _sample(text: bytes) -> list[bytes]:
    """Whole lines from all parts of the file, or all of a short one."""
    if len(text) < 2**12:
        lines = text.split(b"\n")
    else:
        starts = {text.rfind(b"\n", 0, at) + 1 for at in range(0, len(text), len(text) // 60)}
        stream = BytesIO(text)
        lines = [stream.readline().rstrip(b"\n") for at in sorted(starts) if stream.seek(at) >= 0]
    return [line for line in lines if line[:1] not in b"#%@" and line.count(b'"') % 2 == 0]


def _dialect(sample: list[bytes], separator: str | None) -> dict[str, Any]:
    if separator is None:
        import clevercsv

        # Only the shape of the lines matters, and digits in one form make numbers plain to see.
        shapes = [re.sub(r"\d+", "1", line.decode().strip(" ")) for line in sample[-40:]]
        shapes = [shape for shape in shapes if "1" in shape]
        common = [s for s in ",;\t|" if 2 * sum(s in shape for shape in shapes) > len(shapes)]
        shown = "\n".join(shapes)[-20_000:]
        found = len(common) > 1 and clevercsv.Sniffer().sniff(shown, delimiters=common)
        separator = (found and found.delimiter) or (common[-1] if common else " ")
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator.encode()) != 1 or separator in '"\n\r':
        raise InputError(f"--separator is {separator!r}. Pass one character, tab or space.")
    return {"delimiter": separator, "skipinitialspace": True}


def _records(text: bytes, dialect: dict[str, Any]) -> Iterator[Row]:
    """The cells of each row, with the line on which it starts."""
    lines: Iterator[str] = map(bytes.decode, BytesIO(text))
    if dialect["delimiter"] == " ":
        lines = (re.sub("^# ", "#", line.replace("\t", " ").strip(" \n")) for line in lines)
    reader, line = csv.reader(lines, **dialect), 1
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
        if plain == _HEAD or (plain > 40 and plain * len(row) > 10_000):
            break
    return head


def _open_quote(line: int) -> InputError:
    return InputError(f"Line {line} opens a quote that is never closed. Close or remove it.")


def _checked_lines(body: bytes, dialect: dict[str, Any], layout: Layout, count: int) -> Array:
    """Each row's line. Pandas pads short rows and cuts long ones, so those are found here."""
    sep = dialect["delimiter"].encode()
    if sep == b" ":
        widths = np.array([len(line.split()) for line in BytesIO(body)])
    else:
        marks = body.translate(None, bytes(set(range(256)) - set(sep + b'"\n')))
        marks = re.sub(rb'"[^"\n]*"', b"", marks.replace(b'""', b""))
        marks += b"" if body.endswith(b"\n") else b"\n"
        widths = np.diff(np.flatnonzero(np.frombuffer(marks, np.uint8) == ord("\n")), prepend=-1)
    if len(widths) == count:
        lines = np.arange(count)
        doubtful = np.flatnonzero((widths < layout.usual) | (widths > layout.width))
        split = body.split(b"\n") if len(doubtful) else []
        again = _records(b"\n".join(split[at] for at in doubtful), dialect)
        for at, (_, row) in zip(doubtful, again, strict=False):
            _check_width(layout.start + at, row, layout)
    else:  # some cells hold line breaks
        rows = _records(body, dialect)
        lines = np.array([_check_width(layout.start + n - 1, row, layout) for n, row in rows])
        lines -= layout.start
    if len(lines) != count:
        raise InputError("The quotes in the file do not pair up. Save it again as CSV.")
    return lines + layout.start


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
    rows_of = cache(lambda name: book.get_sheet_by_name(name).to_python(skip_empty_area=False))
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
    filled = sum((column == column for column in columns), np.zeros(len(lines), np.int32))
    keep = filled > 0
    remarks = set()
    if layout.usual > 1:
        lone = np.flatnonzero(filled == 1)
        remarks = {i for c in columns if c.dtype == object for i in lone if _is_remark(c[i])}
    if layout.header and all(c.dtype == object for c, n in zip(columns, header, strict=True) if n):
        j = next(j for j, name in enumerate(header) if name)
        repeats = [i for i, cell in enumerate(columns[j]) if str(cell).strip() == header[j]]
        remarks |= {i for i in repeats if tidy(columns[-1][i]) == header[-1]}
    last = np.flatnonzero(keep)[-3:]
    for column in (column for column in columns if column.dtype == object):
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
