"""The MPS format with a quadratic objective, also called QPS."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import repeat
from sys import intern
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array
from qpsvm.errors import InputError
from qpsvm.files.names import tidy
from qpsvm.qp import QP

_NUMBER = r"([-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eED][-+]?\d++)?|(?i:inf|infinity)))"
_PAIRS = rf"(\S+) {_NUMBER}(?: (\S+) {_NUMBER})?"
_SET = r"(\S+ |)"  # the name of a set of sides or bounds, which may be left out
_MATRICES = "COLUMNS", "QUADOBJ", "QMATRIX"
# The fields of a line in each section of an MPS file.
_SECTIONS = {
    "OBJSENSE": r"(?i)(MIN|MAX)(?:IMI[SZ]E)?",
    "ROWS": r"([NLGE]) (\S+)",
    "BOUNDS": rf"(LO|UP|FX) {_SET}(\S+) {_NUMBER}|(FR|MI|PL) {_SET}(\S+)(?: \S+)?",
    **dict.fromkeys(_MATRICES, rf"(\S+) {_PAIRS}"),
    **dict.fromkeys(["RHS", "RANGES"], _SET + _PAIRS),
}
_FIELDS = {section: re.compile(pattern) for section, pattern in _SECTIONS.items()}
_HEADINGS = {*_SECTIONS, "ENDATA"}
# Most of a large file is lines of `name name number`. They are split many at a time.
_PLAIN_LINES = re.compile(
    r"(?: ++(?!\*)[!-~]++ ++[!-~]++ ++-?[0-9]++\.?[0-9]*+(?:[eE][-+]?[0-9]++)? *+\r?\n){1,9999}"
)
_FIXED_FIELDS = (0, 4), (4, 14), (14, 24), (24, 39), (39, 49), (49, None)


def _names(blocks: Mapping[str, slice], prefix: str) -> list[str]:
    """alpha_1, alpha_2, …; or x_1, x_2, … if MPS cannot spell some block's name."""
    if not all(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) for name in blocks):
        blocks = {prefix: slice(0, max(block.stop for block in blocks.values()))}
    return [f"{name}_{k + 1}" for name, at in blocks.items() for k in range(at.stop - at.start)]


def to_mps(qp: QP, P: Any) -> Iterator[str]:
    """Free-format MPS with a QUADOBJ section, and every digit of each number."""
    variables = _names(qp.variables, "x")
    below, equal = _names(qp.inequalities, "G"), _names(qp.equalities, "A")
    equal = [f"{name}_eq" for name in equal] if set(equal) & set(below) else equal
    rows = ["objective", *below, *equal]
    yield "NAME qpsvm\nROWS\n N  objective\n"
    yield from (f" L  {name}\n" for name in below)
    yield from (f" E  {name}\n" for name in equal)

    def entries(column: str, names: list[str], at: Array, values: Array) -> str:
        pairs = zip(at.tolist(), values.tolist(), strict=True)
        return "".join([f"    {column}  {names[i]}  {value!r}\n" for i, value in pairs])

    yield "COLUMNS\n"
    matrix = sparse.vstack([sparse.csr_array(part) for part in (qp.G, qp.A)], format="csc")
    for j, name in enumerate(variables):
        span = slice(*matrix.indptr[j : j + 2])
        yield f"    {name}  objective  {float(qp.q[j])!r}\n"
        yield entries(name, rows, matrix.indices[span] + 1, matrix.data[span])
    sides = np.clip(np.r_[-qp.r, qp.h, qp.b], -1e30, 1e30)  # MPS holds the constant as −r
    yield "RHS\n" + entries("rhs", rows, np.flatnonzero(sides), sides[sides != 0])
    yield "BOUNDS\n"
    for name, low, high in zip(variables, qp.lb.tolist(), qp.ub.tolist(), strict=True):
        if low == -np.inf:
            yield f" {'FR' if high == np.inf else 'MI'} bound  {name}\n"
        else:
            yield f" LO bound  {name}  {low!r}\n"
        if high < np.inf:
            yield f" UP bound  {name}  {high!r}\n"
    yield "QUADOBJ\n"
    P = sparse.triu(P, format="csr") if sparse.issparse(P) else P
    for j, name in enumerate(variables):
        if sparse.issparse(P):
            span = slice(*P.indptr[j : j + 2])
            yield entries(name, variables, P.indices[span], P.data[span])
        else:
            at = j + np.flatnonzero(P[j, j:])
            yield entries(name, variables, at, P[j, at])
    yield "ENDATA\n"


@dataclass
class _Entries:
    """The entries `row column value` of one section."""

    rows: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    values: list[float] = field(default_factory=list)

    def add(self, row: str, *pairs: str) -> None:
        for column, value in zip(pairs[::2], pairs[1::2], strict=True):
            self.extend([row, column, value.replace("D", "E")])  # Fortran writes 1D3

    def extend(self, words: list[str]) -> None:
        """Add entries of three words each."""
        self.values += map(float, words[2::3])
        self.rows += map(intern, words[::3])
        self.columns += map(intern, words[1::3])

    def matrix(
        self, rows: dict[str, int], columns: dict[str, int], triangle: bool = False
    ) -> sparse.coo_array:
        """The matrix in which the names have these places. A `triangle` is the upper one."""
        i = np.fromiter(map(rows.get, self.rows, repeat(-1)), int)
        j = np.fromiter(map(columns.get, self.columns, repeat(-1)), int)
        if triangle:
            i, j = np.minimum(i, j), np.maximum(i, j)
        unknown, again = (i < 0) | (j < 0), np.ones(len(i), bool)
        again[np.unique(i * len(columns) + j, return_index=True)[1]] = False
        for wrong, cause in (unknown, "has an unknown name or set"), (again, "is given twice"):
            if wrong.any():
                entry = tidy(f"{self.rows[wrong.argmax()]} {self.columns[wrong.argmax()]}")
                raise InputError(f"The entry {entry!r} {cause}. Repair it.")
        return sparse.coo_array((self.values, (i, j)), (len(rows), len(columns)), float)


def from_mps(text: str) -> dict[str, Any]:
    """P, q, r, l ≤ Ax ≤ u and the bounds. Solvers' own readers skip what they cannot place."""
    lines, entries = _sections(text)
    rows = {name: i for i, (_, name) in enumerate(lines["ROWS"])}
    kinds = np.array([kind for kind, _ in lines["ROWS"]])
    columns = {name: j for j, name in enumerate(dict.fromkeys(entries["COLUMNS"].rows))}
    if len(rows) < len(kinds) or "N" not in kinds or not columns:
        raise InputError("An MPS file needs COLUMNS, and ROWS of distinct names with an N row.")
    A = entries["COLUMNS"].matrix(columns, rows).T.tocsr()
    half = entries["QUADOBJ"].matrix(columns, columns, triangle=True)
    P = entries["QMATRIX"].matrix(columns, columns) + half + sparse.triu(half, 1).T
    for kind, name, column, *value in lines["BOUNDS"]:
        if kind in ("LO", "FX", "MI", "FR"):
            entries["lb"].add(name, column, *(value or ["-inf"]))
        if kind in ("UP", "FX", "PL", "FR"):
            entries["ub"].add(name, column, *(value or ["inf"]))

    def vector(section: str, names: dict[str, int], default: Any) -> Array:
        first_set = dict.fromkeys(entries[section].rows[:1], 0)
        found = entries[section].matrix(first_set, names)
        values = np.full(len(names), default, float)
        values[found.col] = found.data
        return values

    side, span = vector("RHS", rows, 0), vector("RANGES", rows, np.where(kinds == "E", 0, np.inf))
    span = np.select([kinds == "L", kinds == "G"], [-abs(span), abs(span)], span)
    sign = -1 if any(sense.upper() == "MAX" for [sense] in lines["OBJSENSE"]) else 1
    if sign < 0:
        warnings.warn("The file maximises; this QP minimises minus its objective.", stacklevel=3)
    cost, kept = np.argmax(kinds == "N"), kinds != "N"
    parts = {"P": sign * P, "q": sign * A[[cost]], "r": -sign * side[cost], "A": A[kept]}
    parts |= {"l": (side + span.clip(max=0))[kept], "u": (side + span.clip(min=0))[kept]}
    ub = vector("ub", columns, np.inf)
    return parts | {"lb": vector("lb", columns, np.where(ub < 0, -np.inf, 0)), "ub": ub}


def _sections(text: str) -> tuple[dict[str, list[list[str]]], dict[str, _Entries]]:
    """By section, the fields of each line, or the entries where it has `row column value`."""
    lines: dict[str, list[list[str]]] = defaultdict(list)
    entries: dict[str, _Entries] = defaultdict(_Entries)
    section, fixed, at = "NAME", False, 0
    # PuLP says only in a comment that it maximises.
    text = text.replace("*SENSE:", "OBJSENSE ") + "\n"
    while at < len(text):
        if section in _MATRICES and not fixed and (plain := _PLAIN_LINES.match(text, at)):
            entries[section].extend(plain[0].split())
            at = plain.end()
            continue
        start, at = at, text.index("\n", at) + 1
        line = text[start:at]
        words = line.split()
        if not words or words[0][0] == "*" or (words[0] == "NAME" and not lines["ROWS"]):
            continue
        if words[0].upper() == "OBJSENSE" or " ".join(words).upper() in _HEADINGS:
            section, words = words[0].upper(), words[1:]
        elif words[0] == "QSECTION" and ["N", *words[1:]] in lines["ROWS"]:
            section, words = "QUADOBJ", []
        elif fixed := fixed or (section == "ROWS" and len(words) > 2):  # a name holds a space
            words = ["_".join(line[a:z].split()) for a, z in _FIXED_FIELDS if line[a:z].strip()]
        if section in _FIELDS and (found := _FIELDS[section].fullmatch(" ".join(words))):
            fields = [f for f in found.groups() if f is not None]
            if section in ("OBJSENSE", "ROWS", "BOUNDS"):
                lines[section].append(fields)
            else:
                entries[section].add(*fields)
        elif words:
            number = text.count("\n", 0, at)
            raise InputError(
                f"Line {number}, {tidy(line)[:60]!r}, is neither an entry of {section} nor a known "
                "section. Repair it. A QP has no integer variables, cones or quadratic rows."
            )
    if section != "ENDATA":
        raise InputError("The file is cut short: it does not end in ENDATA. Copy it again.")
    return lines, entries
