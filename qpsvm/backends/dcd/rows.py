"""The rows of the factor F, dense or sparse, as the compiled loops read them.

One layout serves both, so that each loop is compiled once: a row is values[start:stop], and its
columns are columns[start:stop], or 0, 1, 2, … if there are no `columns`. Positions are unsigned,
which spares numba's test for negative indices.
"""

# mypy: allow-untyped-defs

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, frozen
from qpsvm.kernels.simd import compiled, prefetch

_DENSEST_PACKED = 0.25  # below this share of non-zeros, skipping the zeros beats vector arithmetic

# Sums may be reordered, so that they vectorise. The order is fixed when they are compiled.
vectorised = partial(compiled, fastmath={"reassoc", "contract"})
inlined = partial(vectorised, forceinline=True)


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a matrix with `width` columns. The loops take `arrays` as their F."""

    starts: Array
    stops: Array
    arrays: tuple[Array, Array]  # columns and values
    width: int

    @classmethod
    def of(cls, F: Points) -> "Rows":
        """All rows of F. It is copied only if it is dense and mostly zero."""
        n, width = F.shape
        if sparse.issparse(F):
            F = F.tocsr()
            if not F.nnz:  # a spare entry, since having no `columns` means dense
                return cls._of_parts(F.indptr, np.zeros(1), np.zeros(1), width)
            return cls._of_parts(F.indptr, F.indices, F.data, width)
        F = frozen(np.ascontiguousarray(F))
        sample = F[:: n // 64 + 1]
        if np.count_nonzero(sample) >= _DENSEST_PACKED * sample.size:
            return cls._of_parts(width * np.arange(n + 1), np.zeros(0), F.ravel(), width)
        starts, room = np.zeros(n + 1, np.int64), _count(F.ravel()) + 1
        columns, values = np.zeros(room, np.int32), np.empty(room)
        _pack(F, starts, columns, values)
        return cls._of_parts(starts, columns, values, width)

    @classmethod
    def _of_parts(cls, ends: Array, columns: Array, values: Array, width: int) -> "Rows":
        ends = ends.astype(np.int64)
        columns = frozen(np.ascontiguousarray(columns, np.int32).view(np.uint32), np.uint32)
        return cls(ends[:-1], ends[1:], (columns, frozen(np.ascontiguousarray(values))), width)

    @property
    def dense(self) -> bool:
        return not len(self.arrays[0])

    @cached_property
    def entries(self) -> int:
        return int((self.stops - self.starts).sum())

    @property
    def row_entries(self) -> float:
        """The mean number of entries stored for a row."""
        return self.entries / len(self.starts)

    def __getitem__(self, rows: Array) -> "Rows":
        return Rows(self.starts[rows], self.stops[rows], self.arrays, self.width)

    def narrowed(self) -> tuple["Rows", Array]:
        """A copy of sparse rows without their empty columns, and the columns that it keeps."""
        ends = np.zeros(len(self.starts) + 1, np.int64)
        columns, kept = np.empty((2, self.entries), np.int32)
        values, places = np.empty(self.entries), np.zeros(self.width, np.int32)
        width = _renumber(self.arrays, self.starts, self.stops, places, kept, ends, columns, values)
        return self._of_parts(ends, columns, values, width), kept[:width]


@compiled
def _count(values):
    count = 0
    for k in range(len(values)):
        count += values[k] != 0
    return count


@compiled
def _pack(F, starts, columns, values):
    at = np.uint64(0)
    for i in range(F.shape[0]):
        for j in range(F.shape[1]):  # a zero is written too, and overwritten: there is no branch
            columns[at], values[at] = j, F[i, j]
            at += np.uint64(F[i, j] != 0)
        starts[i + 1] = at


@compiled
def _renumber(F, starts, stops, places, kept, ends, columns, values):
    """Copy the rows, and number their columns as they first occur. `places` count from 1."""
    at = width = 0
    for i in range(len(starts)):
        for k in range(np.uint64(starts[i]), np.uint64(stops[i])):
            column = F[0][k]
            new = places[column] == 0
            kept[width] = column
            width += new
            places[column] += new * width
            columns[at], values[at] = places[column] - 1, F[1][k]
            at += 1
        ends[i + 1] = at
    return width


@inlined
def dot(F, row, w):
    """The row's product with w."""
    columns, values = F
    start, total = row.start, 0.0
    if len(columns):
        for k in range(start, row.stop):
            total += values[k] * w[columns[k]]
    else:
        for k in range(row.stop - start):
            total += values[start + k] * w[k]
    return total


@inlined
def add(F, row, factor, w):
    """w += factor · the row."""
    columns, values = F
    start = row.start
    if len(columns):
        for k in range(start, row.stop):
            w[columns[k]] += factor * values[k]
    else:
        for k in range(row.stop - start):
            w[k] += factor * values[start + k]


@inlined
def fetch(F, row):
    """Ask the memory for the head of a row that is needed soon. The processor sees to the rest."""
    columns, values = F
    start = np.int64(row.start)
    for k in range(start, min(np.int64(row.stop) + 7, start + 64), 8):
        prefetch(values, k)
        if len(columns):
            prefetch(columns, k)


@inlined
def inner(a, b, length):
    """a[:length]·b[:length]. BLAS would give other bits with other numbers of threads."""
    total = 0.0
    for k in range(length):
        total += a[k] * b[k]
    return total


@inlined
def squared_norm(F, row):
    values, total = F[1], 0.0
    for k in range(row.start, row.stop):
        total += values[k] * values[k]
    return total


@vectorised
def products(F, rows, which, w, out):
    """out = F[which] @ w."""
    for k in range(len(which)):
        out[k] = dot(F, rows[which[k]], w)


@vectorised
def combine(F, rows, which, coef, w):
    """w += coef @ F[which]."""
    for k in range(len(which)):
        if coef[k] != 0:
            add(F, rows[which[k]], coef[k], w)
