"""One reader for every command."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array
from qpsvm.datasets import Dataset, listed
from qpsvm.errors import InputError
from qpsvm.files import columns
from qpsvm.files.labels import as_labels, as_levels, of_classes, with_positive
from qpsvm.files.matching import unit_of
from qpsvm.files.matrices import FileData, as_gram
from qpsvm.files.names import Names, find_columns, lines_named, tidy
from qpsvm.files.parsing import parse
from qpsvm.files.tables import Table
from qpsvm.files.writing import PathLike
from qpsvm.text import count, shortened

Target: TypeAlias = Literal["classes", "number", "none"]
MISSING_SHARE = 0.05  # of the rows: more than this is no longer a few stray gaps


@dataclass(frozen=True)
class _Choice:
    label: PathLike | int | None
    features: Names | None
    ignore: Names | None
    classes: Names | None
    group: str | int | None
    drop_missing: bool
    target: Target  # what the label's cells hold: classes, if some are chosen


def read(
    source: PathLike,
    *,
    label: PathLike | int | None = None,
    features: Names | None = None,
    ignore: Names | None = None,
    classes: Names | None = None,
    positive: object = None,
    standardize: bool = False,
    drop_missing: bool = False,
    group: str | int | None = None,
    target: Target = "classes",
    **form: Any,
) -> Dataset:
    """A local file, "-" for standard input, or a built-in name. `notes` says what was chosen.

    `label` is a column, or a second file with a label for each row.
    `target` says what y holds: two or more classes, a number to predict, or nothing (y = 1).
    `form` takes sheet, header, skip_lines, separator, decimal, encoding.
    """
    holds = target if classes is None else "classes"
    choice = _Choice(label, features, ignore, classes, group, drop_missing, holds)
    parsed = parse(source, label, **form)
    if isinstance(parsed, Table):
        data = _from_table(parsed, choice)
        if parsed.earlier_is_positive and positive is None and target == "classes":
            positive = data.classes[0] if len(data.classes) == 2 else None
    else:
        data = _from_arrays(parsed, choice)
    data = as_gram(data)
    data = replace(data, name="standard input" if source == "-" else tidy(Path(source).name))
    if target != "classes" and positive is not None:
        raise InputError("This model has no classes. Leave out `positive`.")
    if target == "none":
        data = replace(data, y=np.ones(len(data.y)), label_name="")
    else:
        data = as_levels(data, classes) if target == "number" else with_positive(data, positive)
    return data.standardized() if standardize else data


def _from_table(table: Table, choice: _Choice) -> Dataset:
    names, notes = table.names, list(table.notes)
    at, group, chosen = _roles(table, choice, notes)
    present = np.ones(len(table.lines), bool)
    if at is None or choice.target == "none":
        y = np.ones(len(present))
    elif choice.target == "number" and columns.is_numeric(table, at):
        y = columns.matrix(table, [at], present, notes)[:, 0]
        present = ~np.isnan(y)
    else:
        y, present, merged = as_labels(table.labels(at), table.decimal)
        notes += merged
    rows, others = of_classes(y, present, choice.classes)
    notes += others
    if table.empty:
        rows &= ~np.isin(table.lines, table.empty)
        notes.append(f"Left out {lines_named(table.empty)}: every cell is empty.")
    X, kept = columns.matrix(table, chosen, rows, notes), np.s_[:] if rows.all() else rows
    gaps = {names[chosen[j]]: np.isnan(X[:, j]) for j in np.flatnonzero(np.isnan(X.max(axis=0)))}
    label_name, groups = "" if at is None else names[at], None
    gaps[label_name] = ~present[kept]
    if group is not None:
        groups, grouped, _ = as_labels(table.labels(group)[kept], table.decimal)
        gaps[names[group]] = ~grouped
    complete = _complete_rows(gaps, table.lines[kept], choice.drop_missing, notes)
    data = FileData(X, y[kept], tuple(names[j] for j in chosen), label_name, groups=groups)
    numbers = table.source_rows
    if not rows.all():
        numbers = np.flatnonzero(rows) if numbers is None else numbers[rows]
    data = replace(data, notes=tuple(notes), columns=tuple(names), source_rows=numbers)
    data = replace(data, units=tuple(unit_of(table, j, rows) for j in chosen))
    return data if complete.all() else data.rows(complete)


def _complete_rows(gaps: dict[str, Array], lines: Array, drop: bool, notes: list[str]) -> Array:
    """The rows without a gap in any column. A few gaps are noted; many need the user's word."""
    lost: Array = np.any(list(gaps.values()), axis=0)
    if lost.any():
        names = sorted((n for n in gaps if gaps[n].any()), key=lambda name: -gaps[name].sum())
        what = f"a missing value (empty or NaN) in {listed(names, 4)}: {lines_named(lines[lost])}"
        if lost.all() or (lost.mean() > MISSING_SHARE and not drop):
            raise InputError(
                f"{lost.sum():,} of {count(len(lines), 'row')} with {what}. Fill them in, or pass "
                f"`drop_missing=True` for the rows or `ignore={shlex.quote(names[0])}`."
            )
        notes.append(f"Left out {count(lost.sum(), 'row')} with {what}.")
    return ~lost


def _roles(
    table: Table, choice: _Choice, notes: list[str]
) -> tuple[int | None, int | None, list[int]]:
    """The columns of the label, the group and the features."""
    names = table.names
    at, group = (
        None if name is None else find_columns([str(name).strip() or "?"], names, option)[0]
        for name, option in ((choice.label, "`label`"), (choice.group, "`group`"))
    )
    ignored = find_columns(choice.ignore, names, "`ignore`")
    chosen = [j for j in find_columns(choice.features, names, "`features`") if j not in ignored]
    free = sorted(set(range(len(names))).difference(ignored, chosen, [group]))
    if not table.has_header:
        last = sum(name == f"x{j + 1}" for j, name in enumerate(names))  # not a file of labels
        notes.append(f"There is no header, so the columns are x1 to x{last}.")
    if ignored:
        notes.append(f"Left out {listed([names[j] for j in ignored])}: `ignore`.")
    if at is None and choice.target != "none":
        at, why = columns.find_label(table, free, choice.target)
        notes.append(f"Took {names[at]} as the label: {why} (see `label`).")
    if at in chosen:
        raise InputError(f"{names[at]} is the label, so it cannot be a feature. Check `features`.")
    if choice.features is None:
        chosen = columns.default_features(table, [j for j in free if j != at], notes)
    if not chosen:
        raise InputError(
            f"No numeric column is left as a feature among {listed(names)}. Name some with "
            "`features`, or if these are not the columns, name the `separator`."
        )
    return at, group, chosen


def _from_arrays(data: Dataset, choice: _Choice) -> Dataset:
    only = {"label": (choice.label, data.label_name), "group": (choice.group, "qid")}
    for option, (name, own) in only.items():
        if name is not None and str(name).lower() != own.lower():
            raise InputError(f"These data have no column {name!r}. Check `{option}`.")
    if choice.features is not None or choice.ignore is not None:
        names = [data.feature_name(j) for j in range(data.X.shape[1])]
        ignored = set(find_columns(choice.ignore, names, "`ignore`"))
        chosen = find_columns(choice.features or names, names, "`features`")
        if not (chosen := [j for j in chosen if j not in ignored]):
            raise InputError("No feature is left. Check `features` and `ignore`.")
        data = replace(data, X=data.X[:, chosen], feature_names=tuple(names[j] for j in chosen))
    if not len(data.y):
        if choice.target != "none":
            raise InputError("The file has no labels. Save a y with X, or pass a `label` file.")
        return replace(data, y=np.ones(data.X.shape[0]))
    y, present, merged = as_labels(data.y)
    if not present.all():
        raise InputError(f"y is NaN or missing in row {present.argmin()}. Drop or label that row.")
    rows, others = of_classes(y, present, choice.classes)
    data = replace(data, y=y, notes=(*data.notes, *merged, *others))
    return data.rows(rows) if others else data


def describe(data: Dataset, target: Target = "classes") -> str:
    """What was read, in a few lines."""
    n, d = data.X.shape
    shown = f" ({listed(data.feature_names, 6)})" if data.feature_names else ""
    form = ", sparse" if sparse.issparse(data.X) else ""
    form += "" if data.scale is None else ", standardised"
    lines = [f"Read {data.name}: {count(n, 'row')}, {count(d, 'feature')}{shown}{form}."]
    if target == "number":
        lines.append(f"Label {data.label_name}: from {data.y.min():g} to {data.y.max():g}.")
    elif target == "classes":
        sizes = dict(zip(*np.unique(data.y, return_counts=True), strict=True))
        signs = (" = −1", " = +1") if len(sizes) == 2 else ("",) * len(sizes)
        named = zip(data.classes, shortened(map(tidy, data.classes), 60), signs, strict=True)
        parts = [f"{name} ({count(sizes[c], 'row')}){sign}" for c, name, sign in named]
        lines.append(f"Label {data.label_name}: {listed(parts, 10)}.")
    return "\n  ".join([*lines, *data.notes])
