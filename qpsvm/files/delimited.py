"""CSV and its relatives. Pandas parses them; we find the table and check the shape of each row."""

import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.arrays import Array
from qpsvm.errors import InputError
from qpsvm.files import cells
from qpsvm.files.layout import Layout, Row, find_layout, first_rows, reach
from qpsvm.files.sources import check_size
from qpsvm.files.tables import Table, as_table


def from_text(
    text: bytes, path: Path | None, header: int | None, separator: str | None, decimal: str | None
) -> Table:
    """`path` is a file that holds the same text, which pandas can read on several cores."""
    if told := re.match(rb'"?sep=([ -~\t])"?\r?\n', text):  # a first line for Excel
        separator = separator or told[1].decode()
    sample = _sample(text)
    sep = _separator(sample, separator)
    head = first_rows(_records(text, sep), header)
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
    lines = np.arange(layout.start, layout.start + count, dtype=np.uint32)
    if len(columns[0]) != count:  # some cells hold line breaks
        lines = np.array([line for line, _ in one_by_one()])
        if len(columns[0]) != len(lines):
            raise InputError("The quotes in the file do not pair up. Save it again as CSV.")
    else:
        _check_widths(text, sep, layout, columns)
    return as_table(layout, columns[: layout.width], lines, decimal)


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
