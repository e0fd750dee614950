"""CSV and its relatives. A library parses them; we find the table and check each row's shape."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from itertools import islice
from pathlib import Path

import numpy as np

from qpsvm.arrays import Array
from qpsvm.errors import InputError
from qpsvm.files.cells import MISSING, decimal_mark
from qpsvm.files.layout import Header, Layout, Row, find_layout
from qpsvm.files.plain import plain_columns
from qpsvm.files.sources import check_size
from qpsvm.files.tables import EARLIER_IS_POSITIVE, Table, as_table

SHEET = "\x1f"  # between the cells of a workbook, which cannot shift as those of a CSV file can
_OPEN_QUOTE = "Line {} opens a quote that is never closed. Close or remove it."
_QUOTE_IN_COMMENT = re.compile(rb'(?m)^([#%](?:[^"\n]|"[^"\n]*")*[ \t,;|])"(?!.*")')
_SPACED_NUMBERS = re.compile(rb"(^|\t) *[-+.\d]+ +(?!\d{3}\b)[-+.\d]+\s")  # but not 1 250


def from_text(
    text: bytes, path: Path | None, header: Header, separator: str | None, decimal: str | None
) -> Table:
    """`path` is a file that holds the same text, which pandas can read on several cores."""
    if told := re.match(rb'"?sep=([ -~\t])"?(?=\r?\n)', text):  # a first line for Excel
        text, path, separator = text[told.end() :], None, separator or told[1].decode()
    if _QUOTE_IN_COMMENT.search(text, 0, 2**16):
        text, path = _QUOTE_IN_COMMENT.sub(rb"\1", text), None
    sep = named_separator(separator) or _separator(_sample(text))
    try:
        return _read(text, path, header, sep, decimal)
    except InputError:
        if sep == "\t":  # two tabs enclose no cell if the rows line up only without it
            with suppress(InputError):
                return _read(re.sub(rb"\t+", b"\t", text), None, header, sep, decimal)
        raise


def _read(text: bytes, path: Path | None, header: Header, sep: str, mark: str | None) -> Table:
    count = _count_lines(text)
    comments = re.findall(rb"\A(?:\s*+[#%].*+)*+\s*+", text)[0].count(b"\n")
    above = comments if isinstance(header, str) else max(comments, header)
    enough = 300 if len(text) < 300 * count else 40
    head = list(islice(records(BytesIO(text), sep), above + enough))
    layout = find_layout(head, header)
    first = [row for line, row in head if line >= layout.start]
    sample = first[:30] + [row for _, row in records(_sample(text), sep)]
    decimal = mark or decimal_mark(sample, points_are_plain=sep != ";")
    lines = np.arange(layout.start, count + 1, dtype=np.uint32)
    width = max([len(layout.names), *map(len, first)])

    def parse(dtypes: dict[int, str]) -> list[Array]:
        """The columns by pandas; none if it cannot make out the rows."""
        import pandas as pd

        check_size(8 * width * len(lines))
        # Pandas warns of mixed columns, and from 3.1 on that it is exact without being asked.
        with warnings.catch_warnings(action="ignore"), suppress(pd.errors.ParserError):
            frame = pd.read_csv(
                path or BytesIO(text),
                compression=None,
                sep=r"\s+" if sep == " " else sep,
                skipinitialspace=True,
                skiprows=len(head) - len(first),
                skip_blank_lines=False,
                names=range(width),
                index_col=False,
                dtype=dtypes or None,
                decimal=decimal or ".",
                float_precision="round_trip",
                na_values=MISSING,
                keep_default_na=False,
            )
            return [c.array if c.dtype == "category" else np.asarray(c) for _, c in frame.items()]
        return []

    # Words that repeat are kept as codes, which spares a Python string a cell.
    words = layout.text - set(layout.roles)  # declared categories may be numbers
    distinct = {j: len({tuple(row[j : j + 1]) for row in first}) for j in words}
    coded = {j: "object" if 2 * n > len(first) else "category" for j, n in distinct.items()}
    plain = None if decimal == "," else plain_columns(text, sep, layout, len(lines))
    columns = plain or parse(coded)
    if not columns or len(columns[0]) != len(lines):  # a longer row, or line breaks within quotes
        sizes = {n: len(row) for n, row in records(BytesIO(text), sep) if n >= layout.start}
        lines, width = np.array(list(sizes)), max([width, *sizes.values()]) + 1
        columns = columns or parse(coded)
        if not columns or len(columns[0]) != len(lines):
            raise InputError(_OPEN_QUOTE.format(max(sizes, default=layout.start)))
    if sep == SHEET and any((extra == extra).any() for extra in columns[len(layout.names) :]):
        layout.notes.append(f"Left out column {len(layout.names) + 1} on: beside the table.")
    odd = np.flatnonzero(_is_odd(text, sep, layout, columns, lines)).tolist()
    texts = text.split(b"\n") if odd else []
    onward = {i: (texts[n] for n in range(lines[i] - 1, len(texts))) for i in odd}
    last = len(layout.names) if sep == SHEET else None
    cells = {i: next(records(onward[i], sep))[1][:last] for i in odd}
    table = as_table(layout, columns, lines, decimal, cells)
    table = replace(table, earlier_is_positive=EARLIER_IS_POSITIVE.encode() in text[:200])
    return replace(table, as_text=lambda j: parse({j: "object"})[j][np.isin(lines, table.lines)])


def _count_lines(text: bytes) -> int:
    codes = np.frombuffer(text, np.uint8)  # in pieces, numpy is several times as fast as count()
    ends = (np.count_nonzero(codes[at : at + 2**18] == 10) for at in range(0, len(text), 2**18))
    return int(sum(ends)) + (not text.endswith(b"\n"))


def _sample(text: bytes) -> list[bytes]:
    """Whole lines from all parts of the file, or all of a short one."""
    step = 1 if len(text) < 2**12 else len(text) // 60
    starts = sorted({text.rfind(b"\n", 0, at) + 1 for at in range(0, len(text), step)})
    lines = [text[at : text.find(b"\n", at) + 1 or None] for at in starts]
    return [line for line in lines if line[:1] not in b"#%" and line.count(b'"') % 2 == 0]


def named_separator(given: str | None) -> str | None:
    """The character that the option `separator` names."""
    if given is not None:
        given = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        if not (len(given) == 1 and given.isascii()) or given in '"\n\r':
            raise InputError(f"`separator` is {given!r}. Pass one character, tab or space.")
    return given


def _separator(sample: list[bytes]) -> str:
    # Only the shape of the lines matters, and numbers in one form are plain to see.
    sample = [line[:2000] for line in sample if re.search(rb"\d", line)][-40:]
    shapes = [re.sub(r"\d+", "1", line.decode(errors="ignore").strip(" \r\n")) for line in sample]
    common = [mark for mark in ",|\t;" if 2 * sum(mark in shape for shape in shapes) > len(shapes)]
    if len(common) > 1:
        import clevercsv

        dialect = clevercsv.Sniffer().sniff("\n".join(shapes), delimiters=common)
        common = [(dialect and dialect.delimiter) or common[-1]]
    if common == ["\t"] and 2 * sum(bool(_SPACED_NUMBERS.search(s)) for s in sample) > len(sample):
        return " "
    return common[0] if common else " " if shapes else ","


def records(lines: Iterable[bytes], sep: str) -> Iterator[Row]:
    """The cells of each row, with the line on which it starts."""
    texts: Iterator[str] = map(bytes.decode, lines)
    if sep == " ":
        texts = (re.sub("^# ", "#", line.replace("\t", " ").strip(" \r\n")) for line in texts)
    reader, line = csv.reader(texts, delimiter=sep, skipinitialspace=True), 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(_OPEN_QUOTE.format(line)) from None


def _is_odd(text: bytes, sep: str, layout: Layout, columns: list[Array], lines: Array) -> Array:
    """The rows that may be short, long or no data. Pandas pads a short row without a word."""
    odd: Array = columns[layout.usual - 1] != columns[layout.usual - 1]
    if np.count_nonzero(odd) > 1000 and sep != " ":  # clear most by counting their separators
        shapes = text.translate(None, bytes(set(range(256)) - {ord(sep), *b'"\n'})).split(b"\n")
        shapes = shapes[layout.start - 1 : lines[-1]]
        bare = {shape: re.sub(rb'"[^"]*"?', b"", shape) for shape in set(shapes)}
        short = {shape for shape in bare if len(bare[shape]) + 1 < layout.usual}
        odd[odd] = [shapes[n] in short for n in lines[odd] - layout.start] if short else False
    for extra in columns[len(layout.names) :]:
        odd |= extra == extra
    numeric = [columns[j] for j in range(layout.usual) if j not in layout.text] or columns
    odd |= (numeric[0] != numeric[0]) & (numeric[-1] != numeric[-1])
    if numeric[0].dtype.kind == "O":
        odd[[i for i, c in enumerate(numeric[0]) if str(c)[:1] not in "-0123456789"]] = True
    return odd
