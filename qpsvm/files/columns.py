"""Which column of a table is the label, which are features, and their numbers."""

import re
import shlex
from collections import Counter, defaultdict
from functools import cache
from math import inf

import numpy as np

from qpsvm.arrays import Array
from qpsvm.datasets import listed
from qpsvm.errors import InputError
from qpsvm.files.cells import LABEL, kind, quantity
from qpsvm.files.labels import as_labels
from qpsvm.files.names import lines_named, tidy, words
from qpsvm.files.tables import Table
from qpsvm.kernels.threads import share

_LEAST_SHARED = 2**20  # cells; fewer are copied before the cores could be counted
_OUTCOME = re.compile(r"y|species|variety|diagnosis|outcome|response|survived|churn|purchased")
_ID = re.compile(
    r"(.* )?(id|uid)|id .*|#|index|idx|unnamed 0|row ?names?|"
    r"(row|no|nr)|(row|sample|sample code|record|case|patient|serial|s|sl|sr) (number|num|no|nr)"
)


def _sample(column: Array, size: int = 200) -> Array:
    """Cells that are not missing, from all parts of a column."""
    some = column[:: max(1, len(column) // size)]
    known: Array = some[some == some]
    return known if len(known) else column[column == column][:size]


def is_numeric(table: Table, j: int) -> bool:
    """Whether a column is meant to hold numbers, whatever a few of its cells hold."""
    if table.columns[j].dtype.kind != "O":
        return True
    kinds = Counter(map(kind, _sample(table.columns[j])))
    return kinds["number"] >= max(1, kinds["text"])


def numbers(table: Table, j: int, rows: Array | slice, notes: list[str]) -> Array:
    """These rows of a column as finite numbers, or NaN where one is missing."""
    name, column = table.names[j], table.columns[j][rows]
    if not is_numeric(table, j):
        raise InputError(f"Column {name} holds text. Leave it out, or encode it as 0 and 1.")
    values = column
    if column.dtype.kind == "O":
        parsed = list(map(cache(lambda cell: quantity(cell, table.decimal)), column))
        units = Counter(p[1] for p in parsed if p and p[0] == p[0])
        unit = max(units, key=units.__getitem__, default="")
        values = np.array([p[0] if p and (p[1] == unit or p[0] != p[0]) else inf for p in parsed])
        if unit:
            how = "as fractions of 1" if unit == "%" else "without that unit"
            notes.append(f"Read {name}, which is in {unit}, {how}.")
    if (bad := np.isinf(values)).any():
        lines, cell = table.lines[rows][bad], tidy(column[bad][0])
        raise InputError(
            f"Line {lines[0]} has {cell[:40]!r} in column {name}, which is not a finite number "
            f"like the others. Repair {lines_named(lines)}, name the `decimal` mark, or pass "
            f"`skip_lines={lines[0]}` or `ignore={shlex.quote(name)}`."
        )
    return values


def matrix(table: Table, features: list[int], rows: Array, notes: list[str]) -> Array:
    """X, with NaN where a value is missing. `rows` is a mask."""
    chosen = np.s_[:] if rows.all() else rows
    values = [numbers(table, j, chosen, notes) for j in features]
    shape = len(features), np.count_nonzero(rows)
    if shape[0] * shape[1] < _LEAST_SHARED:
        return np.array(values, float).reshape(shape).T
    X = np.empty(shape)
    share(lambda at: np.copyto(X[at], values[at]), range(len(X)))  # fresh memory is slow to touch
    return X.T


def _class_count(table: Table, j: int) -> int:
    """How many classes a column would give; 0 if its values are no few, repeated names."""
    labels = as_labels(_sample(table.columns[j], 20_000), table.decimal)[0]
    classes, most = np.unique(labels), {"U": 200, "f": 2, "i": 8}[labels.dtype.kind]
    if labels.dtype.kind == "i" and classes[0] in (0, 1) and np.ptp(classes) < len(classes):
        most = 100  # many numbered classes count up without a gap, as measurements rarely do
    filled = 2 * len(labels) > min(20_000, len(table.lines))
    return len(classes) if filled and 2 <= len(classes) <= min(most, max(2, len(labels) / 2)) else 0


def find_label(table: Table, free: list[int], target: str) -> tuple[int, str]:
    """The label among the `free` columns, and why. Where two are as likely, the user decides."""
    names = {j: words(table.names[j]) for j in free}
    free = [j for j in free if len(_sample(table.columns[j])) and table.roles.get(j) != "meta"]
    if not free:
        raise InputError("No column is left to be the label. Name the `label`.")
    last, nominal = free[-1], [j for j in free if table.roles.get(j) == "nominal"]
    if "x" in names.values():  # y beside x is a coordinate, unless it comes last
        names = {j: "" if name == "y" and j != last else name for j, name in names.items()}
    fits = cache(lambda j: (is_numeric if target == "number" else _class_count)(table, j))
    why, likely = "as the file declares", [j for j in free if table.roles.get(j) == "label"]
    if not likely:
        named = [j for j in free if LABEL.fullmatch(names[j]) and (target != "number" or fits(j))]
        outcomes = [j for j in free if _OUTCOME.fullmatch(names[j]) and fits(j)]
        why, likely = "by its name", named or outcomes
    if not likely:
        constant = len(set(map(tidy, _sample(table.columns[last])))) == 1
        if target == "number":
            why, likely = "the only numeric column", [j for j in free if fits(j)]
            is_last = fits(last) and not constant
        else:
            why, likely = "the only column of classes", nominal or [j for j in free if fits(j)]
            is_last = last in nominal or (last in likely and not _has_rival(table, free[0], likely))
            is_last |= not likely and (constant or not is_numeric(table, last))
        if is_last:
            return last, "the last column"
    if len(likely) == 1:
        return likely[0], why
    cause = "More than one column could be" if likely else "No column looks like"
    choices = listed([table.names[j] for j in likely or free], 12)
    raise InputError(f"{cause} the label. Name it with `label`: {choices}.")


def _has_rival(table: Table, first: int, likely: list[int]) -> bool:
    """Whether the first column or one of words is as likely a label as the last of `likely`."""
    *others, last = likely
    if set(_sample(table.columns[last]).tolist()) == {-1, 1}:
        return first in others and set(_sample(table.columns[first]).tolist()) == {-1, 1}
    rivals = [j for j in others if not is_numeric(table, j)]
    if first in others and is_numeric(table, last):
        rivals.append(first)
    size = _class_count(table, last)
    return any(size > 2 or _class_count(table, j) == 2 for j in rivals)


def is_identifier(table: Table, j: int) -> bool:
    """Whether a column only names the rows, going by its name and its whole values."""
    bare = j == 0 and table.has_header and 0 in table.unnamed
    if not (bare or _ID.fullmatch(words(table.names[j]) or table.names[j])):
        return False
    values = [quantity(cell, table.decimal) for cell in _sample(table.columns[j]).tolist()]
    return not any(value and value[0] % 1 > 0 for value in values)


def default_features(table: Table, free: list[int], notes: list[str]) -> list[int]:
    """Every numeric column but identifiers, with a note on each that is left out."""
    why: defaultdict[str, list[int]] = defaultdict(list)
    for j in free:
        role, sample = table.roles.get(j), _sample(table.columns[j])
        if not len(sample):
            why["empty"].append(j)
        elif is_identifier(table, j):
            why["an identifier (to use it, name it in `features`)"].append(j)
        elif not is_numeric(table, j):
            why["text"].append(j)
        elif role and (role != "nominal" or len(set(sample)) > 2):
            why[f"declared as {role} (to use it, name it in `features`)"].append(j)
        elif LABEL.fullmatch(words(table.names[j])):
            why["named like a label (to use it, name it in `features`)"].append(j)
        else:
            why["feature"].append(j)
    features = why.pop("feature", [])
    notes += [f"Left out {listed([table.names[j] for j in js], 30)}: {r}." for r, js in why.items()]
    if len(features) > 1 and _may_number_rows(table, features[0]):
        name = shlex.quote(table.names[features[0]])
        doubt = f"{name} may only number the rows. If so, pass `ignore={name}`"
        if not table.has_header:
            raise InputError(f"{doubt}; if not, list the `features`.")
        notes.append(f"{doubt}.")
    return features


def _may_number_rows(table: Table, j: int) -> bool:
    """Whether a column has whole numbers that rise, or are long and seldom repeat."""
    head = table.columns[j][:1000]
    if head.dtype.kind == "O" or (head > np.floor(head)).any():
        return False
    head = head[head == head]
    rising = len(head) >= 10 and (np.diff(head) > 0).all()
    codes = not table.has_header and (head >= 10**4).all() and (head % 10).any()
    return bool(rising or (codes and 3 * len(np.unique(head)) > 2 * len(head)))
