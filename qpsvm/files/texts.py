"""A table whose cells stay text, such as a roster: 007 is not 7, and 2/3 is not missing."""

import re
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from qpsvm.errors import InputError
from qpsvm.files import delimited, sources
from qpsvm.files.layout import Row, reach
from qpsvm.files.names import tidy
from qpsvm.files.parsing import is_workbook, sheet_as_text
from qpsvm.files.writing import PathLike

_SEPARATORS = "\t;,"
_ERROR = re.compile(rb'<c r="([A-Z])(\d+)"[^>]* t="e"')


class Texts(NamedTuple):
    names: list[str]  # the header; empty if there is none
    rows: list[Row]  # those below it that hold anything
    notes: list[str]


def read_texts(
    source: PathLike,
    is_header: Callable[[Row], bool],
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> Texts:
    """The rows of a CSV file or a workbook, below the first that `is_header`.

    Cells may be full of commas and semicolons, so the separator is the one that splits the header
    most. Without a header it is the first that splits most rows.
    """
    raw = sources.read_bytes(source)
    with sources.damaged(source):
        workbook = is_workbook(raw)
    if workbook:
        text, _, notes = sheet_as_text(raw, source, sheet, ".")
        separators = delimited.SHEET
    else:
        text, notes = sources.as_utf8(raw, encoding)
        # No text holds the last one, which leaves a single column.
        separators = delimited.named_separator(separator) or delimited.SHEET + _SEPARATORS
    readings = []
    for mark in separators:
        with suppress(InputError):
            readings.append(_split(text, mark, is_header, notes))
    if not readings:
        raise InputError(f"{source} opens a quote that is never closed. Close or remove it.")
    texts = max(readings, key=_columns)
    if workbook:
        _restore_errors(texts.rows, raw)
    return texts


def _restore_errors(rows: list[Row], workbook: bytes) -> None:
    """The library gives a cell such as #NAME? as empty, so look for those in an .xlsx file."""
    cells = dict(rows)
    for name in sources.members(workbook):
        if name.startswith("xl/worksheets/sheet"):
            for letter, line in _ERROR.findall(sources.unzip(workbook, name)):
                row, j = cells.get(int(line), []), ord(letter) - ord("A")
                if j < len(row) and not row[j]:
                    row[j] = "#ERROR"


def _split(text: bytes, mark: str, is_header: Callable[[Row], bool], notes: list[str]) -> Texts:
    rows = [(line, list(map(tidy, row))) for line, row in delimited.records(BytesIO(text), mark)]
    rows = [row for row in rows if reach(row[1]) and not row[1][0].startswith("```")]
    for k, row in enumerate(rows):
        if is_header(row):
            return Texts(row[1], rows[k + 1 :], notes)
    return Texts([], rows, notes)


def _columns(texts: Texts) -> int:
    if texts.names:
        return len(texts.names) + 1
    return 2 * sum(len(cells) > 1 for _, cells in texts.rows) > len(texts.rows)
