"""New rows for a saved model: its features, found among a file's columns by name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points
from qpsvm.datasets import Dataset, Numbered, listed
from qpsvm.errors import InputError
from qpsvm.files import columns
from qpsvm.files.cells import quantity
from qpsvm.files.labels import as_labels, of_classes
from qpsvm.files.names import Names, find_columns, folded, lines_named, terms, tidy
from qpsvm.files.parsing import parse
from qpsvm.files.tables import Table
from qpsvm.files.writing import PathLike
from qpsvm.kernels import Precomputed
from qpsvm.model import Model
from qpsvm.text import count


@dataclass(frozen=True, eq=False)
class Rows:
    X: Points  # may be wider than the model, if a LIBSVM file has features that training lacked
    complete: Array  # the rows that have every feature
    labels: Array | None
    labelled: Array  # the rows that have a label
    lines: Array | None
    notes: list[str]


def read_for(
    model: Model,
    source: PathLike,
    *,
    label: str | None = None,
    features: Names | None = None,
    classes: Names | None = None,
    **form: Any,
) -> Rows:
    """Every row of the source. `features` names the columns to use, in the model's order."""
    parsed = parse(source, label, **form)
    notes, lines = list(parsed.notes), None
    if isinstance(parsed, Table):
        names, lines = _names(model, parsed, notes), parsed.lines
        if label is not None:
            among = parsed.names if label in parsed.names else names
            at = find_columns([label], among, "`label`")[0]
        else:
            at = _by_name([model.label_name], names)[0] if model.label_name else -1
        chosen = _features(model, names, at, features, notes)
        X = columns.matrix(replace(parsed, names=names), chosen, np.ones(len(lines), bool), notes)
        complete: Array = ~np.isnan(X.max(axis=1))
        if not complete.all():
            notes.append(f"No prediction for {lines_named(lines[~complete])}: a missing value.")
        _check_units(model, parsed, chosen)
        truth = parsed.labels(at) if at >= 0 and at not in chosen else None
        decimal = parsed.decimal
    else:
        X, decimal = _aligned(model, parsed, features, notes), None
        complete, truth = np.ones(X.shape[0], bool), parsed.y if len(parsed.y) else None
    if truth is None:
        if classes is not None:
            raise InputError("`classes` needs the label column. Name it with `label`.")
        return Rows(X, complete, None, np.zeros_like(complete), lines, notes)
    y, present, _ = as_labels(truth, decimal)
    if y.dtype.kind == "f" and model.classes is not None and model.classes.dtype.kind == "U":
        y = np.array([tidy(cell) for cell in truth])  # as spelled: 1.10 is not the class 1.1
    keep, others = of_classes(y, present, classes)
    lines = None if lines is None else lines[keep]
    return Rows(
        X[keep] if others else X, complete[keep], y[keep], present[keep], lines, notes + others
    )


def unit_of(table: Table, j: int, rows: Array | slice) -> str:
    """The unit in these rows of a column. `columns.numbers` checks that they have but one."""
    cells = table.columns[j][rows] if table.columns[j].dtype.kind == "O" else ()
    found = filter(None, (quantity(cell, table.decimal) for cell in cells))
    return next((unit for value, unit in found if not np.isnan(value)), "")


def _check_units(model: Model, table: Table, chosen: list[int]) -> None:
    """A bare number is in the model's unit, except that 12 could be 12 % or 1200 %."""
    for j, trained in zip(chosen, model.units, strict=False):
        unit = unit_of(table, j, np.s_[:])
        if unit != trained and ((unit and trained) or "%" in (unit, trained)):
            raise InputError(
                f"Column {table.names[j]} is in {unit or 'bare numbers'}, but the model was "
                f"trained on {trained or 'bare numbers'}. Convert the column."
            )


def _names(model: Model, table: Table, notes: list[str]) -> list[str]:
    """The table's names. If it or the training file has none, its width must tell the columns."""
    trained = list(model.columns or (*model.feature_names, model.label_name))
    nameless = all(name == f"x{j + 1}" for j, name in enumerate(trained))
    found = set(model.feature_names) <= set(table.names)
    if not model.feature_names or (table.has_header and (found or not nameless)):
        return table.names
    features = [name for name in trained if name in model.feature_names]
    layouts = {
        tuple(name for name in trained if name in kept and (labelled or name != model.label_name))
        for kept in (trained, (*features, model.label_name))
        for labelled in (True, False)
    }
    fitting = [layout for layout in layouts if len(layout) == len(table.names)]
    # One column, `weight` above `110 lb`, also looks like a title above a feature and a label.
    if len(fitting) != 1 or (len(features) == 1 and not table.has_header and table.lines[0] > 1):
        return [f"column {j + 1}" for j in range(len(table.names))]
    notes.append(f"Took the columns by position, as {listed(fitting[0])}.")
    return list(fitting[0])


def _by_name(wanted: Sequence[str], names: list[str]) -> list[int]:
    """Where each wanted name stands, or −1. Case and spacing may differ if that is unique."""
    found = [-1] * len(wanted)
    for key in str, folded, terms:
        if -1 not in found:
            break
        places: dict[str, int] = {}
        for j in set(range(len(names))) - set(found):
            places[key(names[j])] = -1 if key(names[j]) in places else j
        found = [
            j if j >= 0 else places.pop(key(n), -1) for j, n in zip(found, wanted, strict=True)
        ]
    return found


def _features(
    model: Model, names: list[str], label: int, given: Names | None, notes: list[str]
) -> list[int]:
    if given is not None:
        chosen = find_columns(given, names, "`features`")
        if sorted(same := _by_name(model.feature_names, names)) == sorted(chosen):
            chosen = same  # the model's own names in another order
    elif model.feature_names:
        others = set(model.columns).difference(model.feature_names)  # if T was one, it is not t
        chosen = _by_name(model.feature_names, ["" if name in others else name for name in names])
        if absent := [name for name, j in zip(model.feature_names, chosen, strict=True) if j < 0]:
            raise InputError(
                f"The model needs the column {listed(absent)}, but the file has {listed(names)}. "
                "Rename them, or list the columns in the model's order with `features`."
            )
    else:
        chosen = [j for j in range(len(names)) if j != label]
        notes.append("The model has no feature names, so the columns were taken in order.")
    if len(chosen) != model.n_features:
        raise InputError(
            f"The model takes {count(model.n_features, 'feature')}, not {len(chosen)}. List the "
            "columns with `features`, or name the `label`."
        )
    if unused := sorted(set(range(len(names))) - {label, *chosen}):
        notes.append(f"Left out {listed([names[j] for j in unused])}: not in the model.")
    return chosen


def _aligned(model: Model, data: Dataset, given: Names | None, notes: list[str]) -> Points:
    """Arrays with the model's columns, and then any that were all zero in its training data."""
    X, names, numbers, d = data.X, model.feature_names, model.feature_numbers, model.n_features
    first = 0 if isinstance(data.feature_names, Numbered) else 1  # the file's first feature
    numbered = not names or (not model.columns and names[0] == f"x{numbers[0]}")
    # To a model of dense arrays, feature 0 is the first column and not one more.
    same_start = first in (1, numbers[0]) or sparse.issparse(model.support_vectors)
    if given is not None or not (numbered and same_start and sparse.issparse(X)):
        if not data.feature_names and X.shape[1] == d:
            model = replace(model, feature_names=())
        header = [data.feature_name(j) for j in range(X.shape[1])]
        return X[:, _features(model, header, -1, given, notes if names else [])]
    if isinstance(model.kernel, Precomputed):
        if min(numbers) < first or max(numbers) >= first + X.shape[1]:
            raise InputError(f"The kernel is precomputed. Give each row {max(numbers)} values.")
        return X[:, np.subtract(numbers, first)]
    known, order = np.asarray(numbers), np.argsort(numbers)
    place = order[np.searchsorted(known, X.indices + first, sorter=order).clip(max=d - 1)]
    place[known[place] != X.indices + first] = -1
    unseen, rank = np.unique(X.indices[place < 0] + first, return_inverse=True)
    place[place < 0] = d + rank
    X = sparse.csr_array((X.data, place, X.indptr), (X.shape[0], d + len(unseen))).sorted_indices()
    if len(unseen):
        notes.append(f"The model has no feature {listed(unseen)}.")
    whole_file = model.scale is None and (not names or isinstance(names, Numbered))
    return X if whole_file else X[:, :d]
