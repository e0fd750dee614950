"""Which column of a table is the label, which are features, and which rows can be used."""

import re
from collections import Counter, defaultdict
from functools import cache, reduce

import numpy as np

from qpsvm.arrays import Array
from qpsvm.datasets import listed
from qpsvm.errors import InputError
from qpsvm.files.cells import kind, quantity
from qpsvm.files.labels import as_labels
from qpsvm.files.names import lines_named, tidy, words
from qpsvm.files.tables import Table, spread
from qpsvm.kernels.threads import share
from qpsvm.text import count

MISSING_SHARE = 0.05  # of the rows: more than this is no longer a few stray gaps

_LABEL = re.compile(r"(class |target |true )?(label|class|classe|target|klasse|clase)s?")
_OUTCOME = re.compile(r"y|species|variety|diagnosis|outcome|response|survived|churn|purchased")
_ID = re.compile(
    r"(.* )?(id|uid)|id .*|#|index|idx|unnamed 0|row ?names?|"
    r"(row|no|nr)|(row|sample|sample code|record|case|patient|serial|s|sl|sr) (number|num|no|nr)"
)


def is_numeric(table: Table, j: int) -> bool:
    """Whether a column is meant to hold numbers, whatever a few of its cells hold."""
    column = table.columns[j]
    if column.dtype.kind != "O":
        return True
    kinds = Counter(map(kind, spread(column)))
    if not (kinds["number"] or kinds["text"]):  # a column that is mostly empty
        kinds = Counter(map(kind, spread(column[column == column])))
    return kinds["number"] >= max(1, kinds["text"])


def numbers(table: Table, j: int, rows: Array | slice, notes: list[str]) -> Array:
    """These rows of a column as finite numbers, or NaN where one is missing."""
    column = table.columns[j][rows]
    values: Array = column
    if column.dtype.kind == "O":
        parsed = list(map(cache(lambda cell: quantity(cell, table.decimal)), column))
        units = Counter(p[1] for p in parsed if p and p[0] == p[0])
        unit = max(units, key=units.__getitem__, default="")
        values = np.array(
            [p[0] if p and (p[1] == unit or p[0] != p[0]) else np.inf for p in parsed]
        )
        if unit:
            how = "as fractions of 1" if unit == "%" else "without that unit"
            notes.append(f"Read {table.names[j]}, which is in {unit}, {how}.")
    if (bad := np.isinf(values)).any():
        lines, cell = table.lines[rows][bad], tidy(column[bad][0])
        marks = "name the --decimal mark, " if re.fullmatch(r"[-+\d.,]+", cell) else ""
        more = f" ({count(len(lines), 'such cell')}: {lines_named(lines)})" * (len(lines) > 1)
        raise InputError(
            f"Line {lines[0]} has {cell[:40]!r} in column {table.names[j]}, which is not a finite "
            f"number like the others{more}. Repair it, {marks}or pass --skip-lines {lines[0]} or "
            f"--ignore {_typed(table.names[j])}."
        )
    return values


def matrix(table: Table, features: list[int], rows: Array, notes: list[str]) -> Array:
    if text := [j for j in features if not is_numeric(table, j)]:
        raise InputError(
            f"Column {table.names[text[0]]} holds text, and a feature must be a number. Leave it "
            "out, or encode it as columns of 0 and 1."
        )
    chosen = np.s_[:] if rows.all() else rows
    values = [numbers(table, j, chosen, notes) for j in features]
    X = np.empty((len(features), np.count_nonzero(rows)))
    share(lambda at: np.copyto(X[at], values[at]), range(len(X)))  # fresh memory is slow to touch
    return X.T


def _is_empty(column: Array) -> bool:
    return not any((part == part).any() for part in (spread(column), column))


def _typed(name: str) -> str:
    return name if re.fullmatch(r"[\w.]+", name) else f'"{name}"'


def _class_count(table: Table, j: int) -> int:
    """How many classes a column would give; 0 if its values are no few, repeated names."""
    column = table.columns[j]
    first = column[:100]
    if column.dtype.kind == "f" and len(np.unique(first[first > np.floor(first)])) > 2:
        return 0
    labels, present, _ = as_labels(column[:: max(1, len(column) // 20_000)], table.decimal)
    classes, rows = np.unique(labels[present]), np.count_nonzero(present)
    k, most = len(classes), {"U": 200, "f": 2, "i": 8}[labels.dtype.kind]
    if labels.dtype.kind == "i" and k and classes[0] in (0, 1) and np.ptp(classes) < k:
        most = 100  # many numbered classes count up without a gap, as measurements rarely do
    return k if 2 <= k <= min(most, max(2, rows / 2)) and 2 * rows > len(labels) else 0


def _holds_signs(table: Table, j: int) -> bool:
    return set(spread(table.columns[j]).tolist()) == {-1, 1}


def find_label(table: Table, free: list[int], target: str) -> tuple[int, str]:
    """The label among the `free` columns, and why. Where two are as likely, the user decides."""
    free = [j for j in free if not _is_empty(table.columns[j])]
    if not free:
        raise InputError("No column is left to be the label. Name one with --label.")
    spelled = {j: words(table.names[j]) for j in free}
    classes = cache(lambda j: _class_count(table, j))
    fits = classes if target == "classes" else lambda j: is_numeric(table, j)
    first, last = free[0], free[-1]
    named = [j for j in free if _LABEL.fullmatch(spelled[j])]
    if target == "number":
        named = [j for j in named if fits(j)]
    elif "x" in spelled.values():  # y beside x is a coordinate, unless it comes last
        spelled = {j: name for j, name in spelled.items() if name != "y" or j == last}
    named = named or [j for j, name in spelled.items() if _OUTCOME.fullmatch(name) and fits(j)]
    if len(named) == 1:
        return named[0], "by its name"
    single = len(set(map(tidy, spread(table.columns[last])))) == 1
    if target == "number":
        likely = named or [j for j in free if fits(j)]
        if not named and fits(last) and not single:
            return last, "the last column"
    else:
        likely = named or [j for j in free if classes(j)]
        text = [j for j in likely if not is_numeric(table, j)]
        if not named and last in likely:
            rivals = [j for j in {first, *text} - {last} if j in likely]
            if last in text:
                rivals = [
                    j for j in text if j != last and (j == first or classes(j) <= classes(last))
                ]
            elif classes(last) == 2:
                rivals = [j for j in rivals if j == first and classes(j) == 2]
            if not rivals or [j for j in (*rivals, last) if _holds_signs(table, j)] == [last]:
                return last, "the last column"
        if len(likely) == 1:
            return likely[0], "the only column with a few repeated values"
        if not likely and (single or not is_numeric(table, last)):
            return last, "the last column"
    names = listed([table.names[j] for j in likely or free], 12)
    cause = "More than one column could be" if len(likely) > 1 else "No column looks like"
    raise InputError(f"{cause} the label. Name it with --label: {names}.")


def is_identifier(table: Table, j: int) -> bool:
    """Whether a column only numbers the rows, going by its name and its whole values."""
    name = words(table.names[j]) or table.names[j]
    bare = j == 0 and j in table.unnamed and table.has_header
    if not (bare or _ID.fullmatch(name)):
        return False
    values = [quantity(cell, table.decimal) for cell in spread(table.columns[j]).tolist()]
    return not any(value and value[0] % 1 > 0 for value in values)


def default_features(table: Table, free: list[int], notes: list[str]) -> list[int]:
    """Every numeric column but identifiers, with a note on each that is left out."""
    why: defaultdict[str, list[int]] = defaultdict(list)
    for j in free:
        if _is_empty(table.columns[j]):
            why["" if j in table.unnamed else "empty"].append(j)
        elif is_identifier(table, j):
            why["an identifier (to use it, name it in --features)"].append(j)
        elif not is_numeric(table, j):
            why["text"].append(j)
        elif _LABEL.fullmatch(words(table.names[j])):
            why["named like a label (to use it, name it in --features)"].append(j)
        else:
            why["feature"].append(j)
    features = why.pop("feature", [])
    why.pop("", None)
    notes += [f"Left out {listed([table.names[j] for j in js], 30)}: {r}." for r, js in why.items()]
    if len(features) > 1 and _may_number_rows(table, features[0]):
        name = table.names[features[0]]
        notes.append(
            f"Used {name}, though it has another whole number in each row. If it is an "
            f"identifier, pass --ignore {_typed(name)}."
        )
    return features


def _may_number_rows(table: Table, j: int) -> bool:
    head = table.columns[j][:1000]
    if head.dtype.kind == "O" or len(head) < 10 or (head != np.floor(head)).any():
        return False
    distinct = len(np.unique(head)) == len(head)
    return distinct and (j in table.unnamed or bool((head[1:] > head[:-1]).all()))


def complete_rows(gaps: dict[str, Array], lines: Array, drop: bool, notes: list[str]) -> Array:
    """The rows without a gap in any column. A few gaps are noted; many need the user's word."""
    gaps = {name: gap for name, gap in gaps.items() if gap.any()}
    if not gaps:
        return np.ones(len(lines), bool)
    lost: Array = reduce(np.logical_or, gaps.values())
    names = sorted(gaps, key=lambda name: -np.count_nonzero(gaps[name]))
    which = f"a missing value (empty or NaN) in {listed(names, 4)}: {lines_named(lines[lost])}"
    if lost.all() or (lost.mean() > MISSING_SHARE and not drop):
        raise InputError(
            f"{np.count_nonzero(lost):,} of {count(len(lines), 'row')} with {which}. Fill them "
            f"in, or leave out the rows (--drop-missing) or the column (--ignore "
            f"{_typed(names[0])})."
        )
    notes.append(f"Left out {count(np.count_nonzero(lost), 'row')} with {which}.")
    return ~lost
