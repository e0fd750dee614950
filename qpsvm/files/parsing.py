"""All that a source holds, whatever its format, before any choice of label, features or rows."""

import csv
import os
import re
from dataclasses import replace
from io import BytesIO, StringIO
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm import datasets
from qpsvm.arrays import dense
from qpsvm.datasets import Dataset, listed
from qpsvm.errors import InputError
from qpsvm.files import cells, columns, declared, delimited, matrices, sources
from qpsvm.files.layout import Header
from qpsvm.files.names import Names, find, split, tidy
from qpsvm.files.tables import Table
from qpsvm.files.writing import PathLike

_HAS_NUMBER = re.compile(rb'(^([^#%\s]+ +)?|[,;|\t\x1f] *)["{]?[-+.]?\d')


def parse(source: PathLike, label: PathLike | int | None = None, **form: Any) -> Table | Dataset:
    """`label` is a column's name or a file of labels; `form` has the options of `_parse`."""
    if form.get("header") is None:
        form["header"] = str(label or "")
    return _with_labels(_parse(source, **form), label)


def _parse(
    source: PathLike,
    *,
    header: Header,
    sheet: str | None = None,
    skip_lines: Names | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Table | Dataset:
    if source != "-" and not os.path.isfile(os.path.expanduser(source)):
        if source in datasets.BUILT_IN:
            return datasets.load(str(source))
        if re.fullmatch(r"[\w-]+", str(source)) and not os.path.exists(source):
            raise InputError(
                f"There is no file or built-in data set {source}. Check the path, or use "
                f"{', '.join(datasets.BUILT_IN)}."
            )
    if Path(source).suffix.lower() in (".qps", ".mps"):
        raise InputError(f"{source} is a QP, not data. Pass it to `qpsvm solve`.")
    if decimal not in (None, ".", ","):
        raise InputError(f"`decimal` is {decimal!r}. Pass . or ,")
    skip = [_span(text) for text in split(skip_lines)]
    notes = [f"Left out line {', '.join(split(skip_lines))}: `skip_lines`."] if skip else []
    raw = sources.read_bytes(source)
    with sources.damaged(source):
        if arrays := matrices.named_arrays(raw, source):
            return matrices.from_arrays(arrays, sheet)
        inside = sources.members(raw)
        if inside and not is_workbook(raw):
            raw, sheet = sources.unzip(raw, sheet), None
        workbook = is_workbook(raw)
    if workbook:
        text, decimal, said = sheet_as_text(raw, source, sheet, decimal)
        separator = delimited.SHEET
    else:
        text, said = sources.as_utf8(raw, encoding)
    lines = dict(enumerate(text.split(b"\n"), 1)) if skip else {}
    gone = {n for n in lines if any(n in span for span in skip)}
    text = b"\n".join(b"" if n in gone else lines[n] for n in lines) if gone else text
    parsed: Table | Dataset
    if as_csv := declared.from_arff(text):
        parsed = delimited.from_text(as_csv, None, "", ",", ".")
    elif matrices.is_libsvm(text):
        parsed = matrices.from_libsvm(text)
    else:
        path = Path(source).expanduser().absolute()
        same = text is raw and not inside and path.is_file() and path.stat().st_size == len(raw)
        parsed = delimited.from_text(text, path if same else None, header, separator, decimal)
    if gone:  # skipped rows keep their numbers, but a title has none
        top = getattr(parsed, "top", 0)
        rows = sorted(n for n in gone if n > top and _HAS_NUMBER.search(lines[n]))
        filled = [n for n in lines if n not in gone and lines[n].split(b"#")[0].strip()]
        kept = parsed.lines if isinstance(parsed, Table) else filled
        parsed = replace(parsed, source_rows=np.arange(len(kept)) + np.searchsorted(rows, kept))
    return replace(parsed, notes=(*notes, *said, *parsed.notes))


def sheet_as_text(
    raw: bytes, source: PathLike, sheet: str | None, decimal: str | None
) -> tuple[bytes, str, list[str]]:
    """A line for each row, the decimal mark and notes. By default, the first visible table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with sources.damaged(source, CalamineError):
        book = CalamineWorkbook.from_filelike(BytesIO(raw))
        names = book.sheet_names
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        shown = shown if sheet is None else [names[find(sheet, names, "sheet", "`sheet`")]]
        sheets = {s: book.get_sheet_by_name(s, load_merged_cells=False) for s in shown}
        tops = {s: chain.from_iterable(sheets[s].to_python(nrows=50)) for s in shown}
        sizes = {s: sum(cells.kind(cell) == "number" for cell in tops[s]) for s in shown}
        sheet = next(s for s in shown if 5 * sizes[s] >= max(sizes.values()))  # not a page of notes
        rows = sheets[sheet].to_python(skip_empty_area=False)
    mark = decimal or cells.decimal_mark(rows[:: len(rows) // 200 + 1], True) or "."
    csv.writer(text := StringIO(), delimiter=delimited.SHEET).writerows(
        [tidy(c).replace(".", mark) if isinstance(c, float) else tidy(c) for c in r] for r in rows
    )
    notes = [tidy(f"Read the sheet {sheet} of {listed(names)} (see `sheet`).")] if names[1:] else []
    return text.getvalue().encode(), mark, notes


def _with_labels(parsed: Table | Dataset, label: PathLike | int | None) -> Table | Dataset:
    """If `label` is a file and no column, the data with its labels in a column of that name."""
    name, names = str(label), getattr(parsed, "names", [])
    if label is None or name in names or not os.path.isfile(os.path.expanduser(name)):
        return parsed
    size = len(parsed.lines) if isinstance(parsed, Table) else parsed.X.shape[0]
    rows = np.arange(size) if parsed.source_rows is None else parsed.source_rows
    found = parse(name)
    if isinstance(found, Dataset):
        labels = found.y if len(found.y) else dense(found.X).squeeze()
    else:
        free = [j for j in range(len(found.names)) if not columns.is_identifier(found, j)]
        if len(free) != 1:
            raise InputError(f"{name} has the columns {listed(found.names)}. Keep only the label.")
        labels, key = found.labels(free[0]), found.names[0]
        if isinstance(parsed, Table) and free[0] and key in names and 0 not in found.unnamed:
            ours, theirs = parsed.columns[names.index(key)], found.columns[0]
            if len(theirs) > rows[-1] and list(ours) != list(theirs[rows]):
                raise InputError(f"{name} has another {key} in some row. Sort both files alike.")
        if not columns.is_numeric(found, free[0]) and list(labels).count(labels[0]) == 1:
            labels = labels[1:] if len(labels) > rows[-1] + 1 else labels  # a word as header
    if labels.shape != (rows[-1] + 1,):
        raise InputError(
            f"{name} has {labels.size:,} labels, but the data have {rows[-1] + 1:,} rows. Give "
            "one label a row, in the same order."
        )
    if isinstance(parsed, Dataset):
        return replace(parsed, y=labels[rows], label_name=name)
    unnamed = parsed.unnamed if parsed.has_header else {*parsed.unnamed, len(names)}
    more = [*parsed.columns, labels[rows]]
    return replace(parsed, names=[*names, name], columns=more, unnamed=unnamed, as_text=None)


def is_workbook(raw: bytes) -> bool:
    marks = {"[Content_Types].xml", "content.xml"}
    return raw.startswith(b"\xd0\xcf\x11\xe0") or bool(marks & set(sources.members(raw)))


def _span(text: str) -> range:
    if not (span := re.fullmatch(r"(\d+)(?:-(\d+))?", text)):
        raise InputError(f"`skip_lines` has {text!r}. Pass line numbers, as in 168,200-210.")
    return range(int(span[1]), int(span[2] or span[1]) + 1)
