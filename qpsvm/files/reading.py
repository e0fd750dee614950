"""One reader for every command."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from qpsvm import datasets
from qpsvm.datasets import Dataset, listed
from qpsvm.errors import InputError
from qpsvm.files import columns, matrices, sources, tables
from qpsvm.files.labels import as_labels, find_class, of_classes
from qpsvm.files.names import Names, counted, find_columns, split, tidy
from qpsvm.files.tables import Table
from qpsvm.files.writing import PathLike

Target: TypeAlias = Literal["classes", "number", "none"]


@dataclass(frozen=True, eq=False)
class FileData(Dataset):
    """Data with the names of all of their file's columns, by which a model reads the next file."""

    columns: tuple[str, ...] = ()


def read(
    source: PathLike,
    *,
    label: str | int | None = None,
    features: Names | None = None,
    ignore: Names | None = None,
    classes: Names | None = None,
    positive: Any = None,
    standardize: bool = False,
    drop_missing: bool = False,
    target: Target = "classes",
    **form: Any,
) -> Dataset:
    """A local file, "-" for standard input, or a built-in name. `notes` says what was chosen.

    `target` says what y holds: two or more classes, a number to predict, or nothing (y = 1).
    `form` takes the options of `parse`: sheet, header, skip_lines, separator, decimal, encoding.
    """
    parsed = parse(source, **form)
    if isinstance(parsed, Table):
        data = _from_table(parsed, label, features, ignore, classes, drop_missing, target)
    else:
        data = _from_arrays(parsed, label, features, ignore, classes, target)
    data = replace(data, name="standard input" if source == "-" else tidy(Path(source).name))
    if target == "none":
        data = replace(data, y=np.ones(len(data.y)), label_name="")
    elif target == "classes" and data.y.dtype.kind == "f" and not _are_classes(data.y):
        raise InputError(
            f"The label {data.label_name} holds measurements ({listed(data.y[:3])}, …), not "
            "classes. Choose another with --label, or a regression with --model svr."
        )
    if positive is not None:
        if target != "classes":
            raise InputError("This model has no classes. Leave out --positive.")
        data = replace(data, positive=find_class(positive, data.classes, "--positive"))
    return data.standardized() if standardize else data


def _are_classes(y: Any) -> bool:
    return bool(np.isfinite(y).all()) and len(np.unique(y)) <= min(30, max(2, len(y) / 2))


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
            same = (
                source != "-" and text is raw and path.is_file() and path.stat().st_size == len(raw)
            )
            parsed = tables.from_text(
                text, path if same and not inside else None, header, separator, decimal
            )
    return replace(parsed, notes=(*notes, *parsed.notes))


def _is_workbook(raw: bytes) -> bool:
    marks = {"[Content_Types].xml", "content.xml"}
    return raw.startswith(b"\xd0\xcf\x11\xe0") or bool(marks & set(sources.members(raw)))


def _span(text: str) -> range:
    if not (span := re.fullmatch(r"(\d+)(?:-(\d+))?", text)):
        raise InputError(f"--skip-lines has {text!r}. Pass line numbers, as in 168,200-210.")
    return range(int(span[1]), int(span[2] or span[1]) + 1)


def _from_table(
    table: Table,
    label: str | int | None,
    features: Names | None,
    ignore: Names | None,
    classes: Names | None,
    drop_missing: bool,
    target: Target,
) -> Dataset:
    names, notes = table.names, list(table.notes)
    ignored = find_columns(ignore, names, "--ignore")
    chosen = [j for j in find_columns(features, names, "--features") if j not in ignored]
    free = sorted(set(range(len(names))) - {*ignored, *chosen})
    if not table.has_header:
        notes.append(f"There is no header, so the columns are x1 to x{len(names)}.")
    if ignored:
        notes.append(f"Left out {listed([names[j] for j in ignored])}: --ignore.")

    at = None
    if label is not None:
        at = find_columns([str(label).strip() or "?"], names, "--label")[0]
    elif target != "none" or classes is not None:
        at, why = columns.find_label(table, free, "number" if target == "number" else "classes")
        notes.append(f"Took {names[at]} as the label: {why} (see --label).")
    if at in chosen:
        raise InputError(f"{names[at]} is the label, so it cannot be a feature. Check --features.")
    if features is None:
        chosen = columns.default_features(table, [j for j in free if j != at], notes)
    if not chosen:
        raise InputError(
            f"No numeric column is left as a feature among {listed(names)}. Name some with "
            "--features, or if these are not the columns, name the --separator."
        )

    rows = present = np.ones(len(table.lines), bool)
    y = np.ones(len(rows))
    if at is not None and target == "number":
        y = columns.matrix(table, [at], rows, notes)[:, 0]
        present = ~np.isnan(y)
    elif at is not None and (target == "classes" or classes is not None):
        y, present, merged = as_labels(table.columns[at], table.decimal)
        notes += merged
    rows, others = of_classes(y, present, classes)
    notes += others
    X, y = columns.matrix(table, chosen, rows, notes), y[rows] if others else y
    gaps = {names[chosen[j]]: np.isnan(X[:, j]) for j in np.flatnonzero(np.isnan(X.max(axis=0)))}
    label_name = "" if at is None else names[at]
    gaps[label_name] = ~present[rows]
    complete = columns.complete_rows(
        gaps, table.lines[rows] if others else table.lines, drop_missing, notes
    )
    if not complete.all():
        X, y = X[complete], y[complete]
    used = tuple(names[j] for j in chosen)
    return FileData(X, y, used, label_name, notes=tuple(notes), columns=tuple(names))


def _from_arrays(
    data: Dataset,
    label: str | int | None,
    features: Names | None,
    ignore: Names | None,
    classes: Names | None,
    target: Target,
) -> Dataset:
    if label is not None and str(label).lower() != data.label_name.lower():
        raise InputError(f"There is no column {label!r}: the label is fixed. Leave out --label.")
    if features is not None or ignore is not None:
        names = [data.feature_name(j) for j in range(data.X.shape[1])]
        ignored = set(find_columns(ignore, names, "--ignore"))
        chosen = find_columns(names if features is None else features, names, "--features")
        if not (chosen := [j for j in chosen if j not in ignored]):
            raise InputError("No feature is left. Check --features and --ignore.")
        data = replace(data, X=data.X[:, chosen], feature_names=tuple(names[j] for j in chosen))
    if not len(data.y):
        if target != "none":
            raise InputError("The archive has no labels. Save it with numpy.savez(file, X=X, y=y).")
        return replace(data, y=np.ones(data.X.shape[0]))
    y, present, merged = as_labels(data.y)
    if not present.all():
        raise InputError(f"y is NaN or missing in row {present.argmin()}. Drop or label that row.")
    if target == "number" and y.dtype.kind not in "iuf":
        raise InputError(f"The label holds text ({y[0]}, …). A regression needs numbers.")
    rows, others = of_classes(y, present, classes)
    y = y.astype(float) if target == "number" else y
    data = replace(data, y=y, notes=(*data.notes, *merged, *others))
    return data.rows(rows) if others else data


def describe(data: Dataset, target: Target = "classes") -> str:
    """What was read, in a few lines."""
    n, d = data.X.shape
    shown = f" ({listed(data.feature_names, 6)})" if data.feature_names else ""
    form = ", sparse" * sparse.issparse(data.X) + ", standardised" * (data.scale is not None)
    lines = [f"Read {data.name}: {counted(n, 'row')}, {counted(d, 'feature')}{shown}{form}."]
    if target == "number":
        lines.append(f"Label {data.label_name}: from {data.y.min():g} to {data.y.max():g}.")
    elif target == "classes":
        sizes = dict(zip(*np.unique(data.y, return_counts=True), strict=True))
        signs = (" = −1", " = +1") if len(sizes) == 2 else ("",) * len(sizes)
        named = zip(data.classes, signs, strict=True)
        parts = [f"{tidy(c)} ({counted(sizes[c], 'row')}){sign}" for c, sign in named]
        lines.append(f"Label {data.label_name}: {listed(parts, 10)}.")
    return "\n  ".join([*lines, *data.notes])
