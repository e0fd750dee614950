"""All that a source holds, whatever its format, before any choice of label, features or rows."""

import os
import re
from dataclasses import replace
from pathlib import Path

from qpsvm import datasets
from qpsvm.datasets import Dataset
from qpsvm.errors import InputError
from qpsvm.files import delimited, matrices, sources, tables
from qpsvm.files.names import Names, split
from qpsvm.files.tables import Table
from qpsvm.files.writing import PathLike


def parse(
    source: PathLike,
    *,
    sheet: str | None = None,
    header: int | None = None,
    skip_lines: Names | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Table | Dataset:
    """All that a source holds, before any choice of label, features or rows."""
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
        raise InputError(f"--decimal is {decimal!r}. Pass . or ,")
    skip = [_span(text) for text in split(skip_lines)]
    notes = [f"Left out line {', '.join(split(skip_lines))}: --skip-lines."] if skip else []
    raw = sources.read_bytes(source)
    with sources.damaged(source):
        inside = sources.members(raw)
        if inside and all(name.endswith(".npy") for name in inside):
            return matrices.from_npz(raw, sheet)
        if inside and not _is_workbook(raw):
            raw, sheet = sources.unzip(raw, sheet), None
        workbook = _is_workbook(raw)
    parsed: Table | Dataset
    if workbook:
        from python_calamine import CalamineError

        with sources.damaged(source, CalamineError):
            parsed = tables.from_workbook(raw, header, skip, sheet, decimal)
    else:
        text, guessed = sources.as_utf8(raw, encoding)
        notes += guessed
        if skip:
            lines = enumerate(text.split(b"\n"), 1)
            text = b"\n".join(b"" if any(n in s for s in skip) else line for n, line in lines)
        if matrices.is_libsvm(text):
            parsed = matrices.from_libsvm(text)
        else:
            path = Path(source).expanduser().absolute()
            unchanged = text is raw and source != "-" and not inside and _has_size(path, len(raw))
            parsed = delimited.from_text(
                text, path if unchanged else None, header, separator, decimal
            )
    return replace(parsed, notes=(*notes, *parsed.notes))


def _has_size(path: Path, size: int) -> bool:
    return path.is_file() and path.stat().st_size == size


def _is_workbook(raw: bytes) -> bool:
    marks = {"[Content_Types].xml", "content.xml"}
    return raw.startswith(b"\xd0\xcf\x11\xe0") or bool(marks & set(sources.members(raw)))


def _span(text: str) -> range:
    if not (span := re.fullmatch(r"(\d+)(?:-(\d+))?", text)):
        raise InputError(f"--skip-lines has {text!r}. Pass line numbers, as in 168,200-210.")
    return range(int(span[1]), int(span[2] or span[1]) + 1)
