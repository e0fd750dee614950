"""One reader for every command."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from qpsvm.datasets import Dataset, listed
from qpsvm.errors import InputError
from qpsvm.files import columns
from qpsvm.files.labels import as_labels, find_class, of_classes
from qpsvm.files.matrices import FileData
from qpsvm.files.names import Names, find_columns, split, tidy
from qpsvm.files.parsing import parse
from qpsvm.files.tables import Table
from qpsvm.files.writing import PathLike
from qpsvm.text import count

Target: TypeAlias = Literal["classes", "number", "none"]


@dataclass(frozen=True)
class _Choice:
    label: str | int | None
    features: Names | None
    ignore: Names | None
    classes: Names | None
    group: str | int | None
    drop_missing: bool
    target: Target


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
    group: str | int | None = None,
    target: Target = "classes",
    **form: Any,
) -> Dataset:
    """A local file, "-" for standard input, or a built-in name. `notes` says what was chosen.

    `target` says what y holds: two or more classes, a number to predict, or nothing (y = 1).
    `form` takes the options of `parse`: sheet, header, skip_lines, separator, decimal, encoding.
    """
    choice = _Choice(label, features, ignore, classes, group, drop_missing, target)
    parsed = parse(source, **form)
    data = (
        _from_table(parsed, choice) if isinstance(parsed, Table) else _from_arrays(parsed, choice)
    )
    data = replace(data, name="standard input" if source == "-" else tidy(Path(source).name))
    if target == "none":
        data = replace(data, y=np.ones(len(data.y)), label_name="")
    elif target == "number":
        data = _with_levels(data, classes)
    elif data.y.dtype.kind == "f" and not _are_classes(data.y):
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


def _from_table(table: Table, choice: _Choice) -> Dataset:
    names, notes = table.names, list(table.notes)
    at, group, chosen = _roles(table, choice, notes)
    rows = present = np.ones(len(table.lines), bool)
    if at is None or (choice.target == "none" and choice.classes is None):
        y = np.ones(len(rows))
    elif choice.target == "number" and choice.classes is None and columns.is_numeric(table, at):
        y = columns.matrix(table, [at], rows, notes)[:, 0]
        present = ~np.isnan(y)
    else:
        y, present, merged = as_labels(table.columns[at], table.decimal)
        notes += merged
    rows, others = of_classes(y, present, choice.classes)
    notes += others
    X, kept = columns.matrix(table, chosen, rows, notes), rows if others else np.s_[:]
    gaps = {names[chosen[j]]: np.isnan(X[:, j]) for j in np.flatnonzero(np.isnan(X.max(axis=0)))}
    label_name, groups = "" if at is None else names[at], None
    gaps[label_name] = ~present[kept]
    if group is not None:
        groups, grouped, _ = as_labels(table.columns[group][kept], table.decimal)
        gaps[names[group]] = ~grouped
    complete = columns.complete_rows(gaps, table.lines[kept], choice.drop_missing, notes)
    used = tuple(names[j] for j in chosen)
    data = FileData(
        X, y[kept], used, label_name, notes=tuple(notes), columns=tuple(names), groups=groups
    )
    return data if complete.all() else data.rows(complete)


def _roles(
    table: Table, choice: _Choice, notes: list[str]
) -> tuple[int | None, int | None, list[int]]:
    """The columns of the label, the group and the features."""
    names = table.names
    at, group = (
        None if name is None else find_columns([str(name).strip() or "?"], names, option)[0]
        for name, option in ((choice.label, "--label"), (choice.group, "--group"))
    )
    ignored = find_columns(choice.ignore, names, "--ignore")
    chosen = [j for j in find_columns(choice.features, names, "--features") if j not in ignored]
    free = sorted(set(range(len(names))).difference(ignored, chosen, [group]))
    if not table.has_header:
        notes.append(f"There is no header, so the columns are x1 to x{len(names)}.")
    if ignored:
        notes.append(f"Left out {listed([names[j] for j in ignored])}: --ignore.")
    if at is None and (choice.target != "none" or choice.classes is not None):
        target = choice.target if choice.classes is None else "classes"
        at, why = columns.find_label(table, free, target)
        notes.append(f"Took {names[at]} as the label: {why} (see --label).")
    if at in chosen:
        raise InputError(f"{names[at]} is the label, so it cannot be a feature. Check --features.")
    if choice.features is None:
        chosen = columns.default_features(table, [j for j in free if j != at], notes)
    if not chosen:
        raise InputError(
            f"No numeric column is left as a feature among {listed(names)}. Name some with "
            "--features, or if these are not the columns, name the --separator."
        )
    return at, group, chosen


def _from_arrays(data: Dataset, choice: _Choice) -> Dataset:
    for option, name, own in (
        ("label", choice.label, data.label_name),
        ("group", choice.group, "qid"),
    ):
        if name is not None and str(name).lower() != own:
            raise InputError(f"These data have no column {name!r}. Leave out --{option}.")
    if choice.features is not None or choice.ignore is not None:
        names = [data.feature_name(j) for j in range(data.X.shape[1])]
        ignored = set(find_columns(choice.ignore, names, "--ignore"))
        chosen = find_columns(choice.features or names, names, "--features")
        if not (chosen := [j for j in chosen if j not in ignored]):
            raise InputError("No feature is left. Check --features and --ignore.")
        data = replace(data, X=data.X[:, chosen], feature_names=tuple(names[j] for j in chosen))
    if not len(data.y):
        if choice.target != "none":
            raise InputError("The archive has no labels. Save it with numpy.savez(file, X=X, y=y).")
        return replace(data, y=np.ones(data.X.shape[0]))
    y, present, merged = as_labels(data.y)
    if not present.all():
        raise InputError(f"y is NaN or missing in row {present.argmin()}. Drop or label that row.")
    rows, others = of_classes(y, present, choice.classes)
    data = replace(data, y=y, notes=(*data.notes, *merged, *others))
    return data.rows(rows) if others else data


def _with_levels(data: Dataset, order: Names | None) -> Dataset:
    """A numeric y. Words count up in the order of --classes."""
    if data.y.dtype.kind != "U":
        return replace(data, y=data.y.astype(float))
    classes, codes = np.unique(data.y, return_inverse=True)
    if order is None:
        raise InputError(
            f"The label {data.label_name} holds text ({listed(classes, 4)}), and this model needs "
            "numbers. Choose another --label, or list the levels from low to high in --classes."
        )
    levels = [find_class(name, classes, "--classes") for name in split(order)]
    y = np.array([levels.index(name) for name in classes], dtype=float)[codes]
    return replace(data, y=y, notes=(*data.notes, f"Counted {listed(levels)} as 0, 1, …"))


def describe(data: Dataset, target: Target = "classes") -> str:
    """What was read, in a few lines."""
    n, d = data.X.shape
    shown = f" ({listed(data.feature_names, 6)})" if data.feature_names else ""
    form = ", sparse" * sparse.issparse(data.X) + ", standardised" * (data.scale is not None)
    lines = [f"Read {data.name}: {count(n, 'row')}, {count(d, 'feature')}{shown}{form}."]
    if target == "number":
        lines.append(f"Label {data.label_name}: from {data.y.min():g} to {data.y.max():g}.")
    elif target == "classes":
        sizes = dict(zip(*np.unique(data.y, return_counts=True), strict=True))
        signs = (" = −1", " = +1") if len(sizes) == 2 else ("",) * len(sizes)
        named = zip(data.classes, signs, strict=True)
        parts = [f"{tidy(c)[:60]} ({count(sizes[c], 'row')}){sign}" for c, sign in named]
        lines.append(f"Label {data.label_name}: {listed(parts, 10)}.")
    return "\n  ".join([*lines, *data.notes])
