"""From the cells of a label column to classes, and the user's choice among them."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arrays import Array, numbered
from qpsvm.datasets import Dataset, listed
from qpsvm.errors import InputError
from qpsvm.files.cells import MISSING, QUOTED, quantity
from qpsvm.files.names import Names, find, folded, split, tidy
from qpsvm.text import count


def as_labels(column: Array, decimal: str | None = None) -> tuple[Array, Array, list[str]]:
    """(labels, present, notes). Numbers if every cell is one, else one spelling per class."""
    if column.dtype.kind in "iuf":
        present = column == column
        return _whole(np.where(present, column, 0)), present, []
    if column.dtype.kind == "O":
        codes, cells = _factorized(column)
    else:
        cells, codes = np.unique(column, return_inverse=True)
    texts = [QUOTED.sub(r"\1", tidy(cell)) for cell in cells]
    known = np.array([text not in MISSING for text in texts])
    numbers = [quantity(cell, decimal) for cell in cells.tolist()]
    values = np.array([n[0] if n and not n[1] else np.nan for n in numbers])
    fractions = values[values > np.floor(values)]  # 1 and 1.0 are one class, 1.1 and 1.10 two
    are_numbers = np.isfinite(values[known]).all() and len(set(fractions)) == len(fractions)
    if are_numbers and not {"true", "false"} & set(map(folded, texts)):
        return _whole(np.where(known, values, 0))[codes], known[codes], []
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, times in zip(texts, np.bincount(codes), strict=True):
        spellings[folded(text)][text] += times
    usual = {key: counts.most_common(1)[0][0] for key, counts in spellings.items()}
    merged = [f"{text} as {usual[folded(text)]}" for text in texts if text != usual[folded(text)]]
    notes = [f"Read the label {listed(merged)}."] if merged else []
    lone = [key for key, counts in spellings.items() if counts.total() == 1]
    if len(codes) >= 20 and (lone := [usual[key] for key in lone if usual[key] not in MISSING]):
        notes.append(f"Only one row has the label {listed(lone, 3)}. Check its spelling.")
    return np.array([usual[folded(text)] for text in texts]).take(codes), known.take(codes), notes


def _factorized(column: Any) -> tuple[Array, Array]:
    """(codes, distinct cells) in order of appearance. A missing cell is ""."""
    if isinstance(column, np.ndarray):
        filled = np.where(column == column, column, "")
        return numbered(filled), np.fromiter(dict.fromkeys(filled), object)
    codes, cells = column.factorize()  # a pandas Categorical
    cells = np.asarray(cells, dtype=object)
    return (codes + 1, np.insert(cells, 0, "")) if codes.min() < 0 else (codes, cells)


def _whole(values: Array) -> Array:
    exact = abs(values).max() < 2**53 and (values == np.round(values)).all()
    return values.astype(np.int64) if exact else values


def find_class(wanted: object, classes: Array, option: str) -> Any:
    """The class that the user means: `adelie` is `Adelie Penguin`, and `+1` is 1."""
    wanted = QUOTED.sub(r"\1", tidy(wanted))
    if classes.dtype.kind in "iuf":
        with suppress(ValueError):
            wanted = float(str(wanted).replace("−", "-"))
    return classes[find(wanted, [tidy(c) for c in classes.tolist()], "class", option)].item()


def with_positive(data: Dataset, wanted: object) -> Dataset:
    """Data of classes, with the one that is +1. Among many, the others become one: `not 3`."""
    most = min(30, max(2, len(data.y) / 2))
    if data.y.dtype.kind == "f" and (np.isinf(data.y).any() or len(data.classes) > most):
        raise InputError(
            f"The label {data.label_name} holds measurements ({listed(data.y[:3])}, …), not "
            "classes. Choose another `label`, or a regression with --model svr."
        )
    positive = None if wanted is None else find_class(wanted, data.classes, "`positive`")
    if positive is None or len(data.classes) <= 2:
        return replace(data, positive=positive)
    name = tidy(positive)
    return replace(data, y=np.where(data.y == positive, name, f"not {name}"), positive=name)


def as_levels(data: Dataset, order: Names | None) -> Dataset:
    """Data with a numeric y. Words count up in the given order."""
    if data.y.dtype.kind != "U":
        return replace(data, y=data.y.astype(float))
    classes, codes = np.unique(data.y, return_inverse=True)
    if order is None:
        raise InputError(
            f"The label {data.label_name} holds text ({listed(classes, 4)}), and this model needs "
            "numbers. Choose another `label`, or list the levels from low to high in `classes`."
        )
    levels = [find_class(name, classes, "`classes`") for name in split(order)]
    y = np.array([levels.index(name) for name in classes], dtype=float)[codes]
    return replace(data, y=y, notes=(*data.notes, f"Counted {listed(levels)} as 0, 1, …"))


def of_classes(y: Array, present: Array, wanted: Names | None) -> tuple[Array, list[str]]:
    """The rows that `classes` does not rule out, and a note on the others."""
    if wanted is None:
        return np.ones(len(y), bool), []
    classes = np.unique(y[present])
    chosen = [find_class(name, classes, "`classes`") for name in split(wanted)]
    if not chosen:
        raise InputError(f"`classes` is empty. Choose from {listed(classes)}.")
    keep = np.isin(y, chosen) | ~present
    others = listed(np.setdiff1d(classes, chosen))
    note = f"Left out {count(np.count_nonzero(~keep), 'row')} of other classes: {others}."
    return keep, [note] if others else []
