"""A table whose cells stay text, such as a roster: 007 is not 7, and 2/3 is not missing."""

import re
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple
from xml.etree import ElementTree

from qpsvm.errors import InputError
from qpsvm.files import delimited, sources
from qpsvm.files.layout import Row, reach
from qpsvm.files.names import find, tidy
from qpsvm.files.parsing import is_workbook, sheet_as_text
from qpsvm.files.writing import PathLike

_SEPARATORS = "\t;,"
# An error, or a formula that no spreadsheet has worked out yet. One that gave "" has t="str".
_NO_VALUE = re.compile(rb'<c r="([A-Z])(\d+)"(?:[^>]* t="e"|(?: s="\d+")?><f)')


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
        return _read_workbook(raw, source, is_header, sheet)
    text, notes = sources.as_utf8(raw, encoding)
    # No text holds the last one, which leaves a single column.
    separators = delimited.named_separator(separator) or delimited.SHEET + _SEPARATORS
    readings = []
    for mark in separators:
        with suppress(InputError):
            readings.append(_split(text, mark, is_header, notes))
    if not readings:
        raise InputError(f"{source} opens a quote that is never closed. Close or remove it.")
    return max(readings, key=_columns)


def _read_workbook(
    raw: bytes, source: PathLike, is_header: Callable[[Row], bool], sheet: str | None
) -> Texts:
    """By default the first visible sheet with a header, or else the first that holds anything."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with sources.damaged(source, CalamineError):
        sheets = CalamineWorkbook.from_filelike(BytesIO(raw)).sheets_metadata
    shown = [k for k, s in enumerate(sheets) if s.visible == SheetVisibleEnum.Visible]
    if sheet is not None:
        shown = [find(sheet, [s.name for s in sheets], "sheet", "`sheet`")]
    readings = {}
    for k in shown or [0]:
        text, _, notes = sheet_as_text(raw, source, sheets[k].name, ".")
        readings[k] = _split(text, delimited.SHEET, is_header, notes)
    best = max(readings, key=lambda k: (bool(readings[k].names), bool(readings[k].rows)))
    with sources.damaged(source, ElementTree.ParseError, LookupError):
        _restore_errors(readings[best].rows, raw, best)
    return readings[best]


def _restore_errors(rows: list[Row], workbook: bytes, sheet: int) -> None:
    """The library gives a cell such as #NAME? as empty, so look for those in an .xlsx file."""
    if "xl/workbook.xml" not in sources.members(workbook):
        return
    book, links = (
        ElementTree.fromstring(sources.unzip(workbook, name))
        for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    attributes = book.findall("{*}sheets/{*}sheet")[sheet].attrib
    (link,) = (value for key, value in attributes.items() if key.endswith("}id"))
    target = {found.attrib["Id"]: found.attrib["Target"] for found in links}[link]
    cells = dict(rows)
    xml = sources.unzip(workbook, "xl/" + target.removeprefix("/xl/"))
    for letter, line in _NO_VALUE.findall(xml):
        row, j = cells.get(int(line), []), ord(letter) - ord("A")
        if j < len(row):
            row[j] = row[j] or "#ERROR"
        elif row:  # the library leaves out a last column that has no values
            row += [""] * (j - len(row)) + ["#ERROR"]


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
