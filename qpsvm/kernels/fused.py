"""Blocks and products of a vector kernel's matrix, from the compiled loop and on every core."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, dense, frozen, median_row, shifted
from qpsvm.kernels import loops, simd
from qpsvm.kernels.threads import cores, share

Table = tuple[Array, Array, Array, Array]

_NO_SUMS = np.empty((0, 0))
_NO_COEF = np.empty(0, int), np.empty(0, int), np.empty(0)
_SHORTEST, _LONGEST = 1.5e-4, 0.03  # seconds: a task must repay a thread, and let Ctrl-C in


def aligned(count: int, dtype: Any, make: Any = np.empty) -> Array:
    """A flat array that starts on a cache line. Vectors load from it twice as fast."""
    memory = make(count + 16, dtype)
    start = -memory.__array_interface__["data"][0] % 64 // memory.itemsize
    return np.asarray(memory[start : start + count])


def blank(height: int, length: int, dtype: Any) -> Array:
    """A matrix whose rows are padded to whole vectors."""
    padded = length + -length % (simd.BYTES // np.dtype(dtype).itemsize)
    return aligned(height * padded, dtype).reshape(height, padded)


class Fused:
    """A kernel with its centres Z laid out for the loop. Rows are of Z, unless X is given."""

    def __init__(self, kind: str, gamma: float, coef0: float, degree: int, Z: Points) -> None:
        self.formula = loops.KINDS.index(kind), float(gamma), float(coef0), int(degree)
        self.d = Z.shape[1]
        self.origin = _origin(gamma, Z) if kind == "rbf" else np.zeros(self.d)
        self.Z = self.table(Z)
        self.nonzeros = self.Z[0][-1] / Z.shape[0]
        self.entry_seconds = 1.5e-11 * (self.nonzeros + 16)  # on one core in float32, roughly

    def table(self, X: Points) -> Table:
        """X − origin as the loop takes it."""
        if sparse.issparse(X):
            X = sparse.csr_array(shifted(X, self.origin))
            X = X if X.has_sorted_indices else X.sorted_indices()
            starts, features = X.indptr.astype(int), X.indices.astype(np.uint32)
            values = np.require(X.data, float, "CW")
        else:
            size = np.count_nonzero(self.origin != X) + 1
            starts, features, values = (
                np.empty(len(X) + 1, int),
                np.empty(size, np.uint32),
                np.empty(size),
            )
            loops.compress(frozen(np.ascontiguousarray(X)), self.origin, starts, features, values)
        norms = np.empty(X.shape[0])
        loops.square(starts, values, norms)
        return starts, features, values, norms

    def product(
        self,
        rows: Array,
        columns: Array,
        coef: Any,
        dtype: Any = np.float64,
        X: Table | None = None,
    ) -> Array:
        """K[rows][:, columns] @ coef. K is rounded to dtype, and summed in float64."""
        if math.prod(coef.shape[1:]) == 1:
            weights = *_NO_COEF[:2], np.array(dense(coef), float).ravel()
        else:
            coef = sparse.csr_array(coef)
            weights = coef.indptr.astype(int), coef.indices.astype(int), coef.data.astype(float)
        sums = np.empty((len(rows), math.prod(coef.shape[1:])))
        self._run(X or self.Z, rows, columns, weights, sums, np.empty((0, 0), dtype))
        return sums.reshape(len(rows), *coef.shape[1:])

    def block(
        self,
        columns: Array,
        rows: Array,
        dtype: Any,
        X: Table | None = None,
        out: Array | None = None,
    ) -> Array:
        """K[rows][:, columns]ᵀ, in an array from `blank`."""
        out = blank(len(columns), len(rows), dtype) if out is None else out
        self._run(X or self.Z, rows, columns, _NO_COEF, _NO_SUMS, out)
        return out

    def rounding(self, dtype: Any) -> tuple[float, Array]:
        """A bound on |K|, and for each centre a bound on the error of its column in dtype.

        The roundings within one dot product are taken to add up as √count (Higham and Mary, 2019).
        """
        kind, gamma, coef0, degree = self.formula
        norms, unit = self.Z[3], np.finfo(dtype).eps / 2 * (np.sqrt(np.diff(self.Z[0])) + 8)
        if not max(norms.max(), gamma, 1 / gamma) < np.finfo(dtype).max ** 0.5:
            return np.inf, np.full(len(norms), np.inf)
        if kind == loops.RBF:
            return 1.0, unit * (1 + 4 * np.minimum(gamma * norms, 2 * loops.FAR))
        reach = gamma * np.sqrt(norms * norms.max()) + abs(coef0)
        with np.errstate(over="ignore"):
            size = reach ** max(degree, 1)
        return float(size.max()), unit * max(degree, 1) * size

    def _run(
        self, X: Table, rows: Array, columns: Array, coef: Any, sums: Array, block: Array
    ) -> None:
        starts, dtype, width = self.Z[0], block.dtype, simd.BYTES // block.itemsize
        most = (starts[columns + 1] - starts[columns]).sum()
        ends = np.zeros((len(columns) + 7) // 4, int)
        packed = ends, np.empty(most, np.uint32), np.empty((most, 4), dtype)
        loops.pack(self.Z, columns, *packed)
        height = self.d if self.d < 4096 else min(self.d, width * np.diff(X[0]).max())
        height += loops.RESERVED

        panels = -(-len(rows) // width)
        work = panels * (len(columns) + 64) * self.entry_seconds * simd.BYTES / 4
        tasks = max(1, min(work // _SHORTEST, 4 * cores()), work // _LONGEST)
        step = width * max(1, math.ceil(panels / tasks))

        def run(at: int) -> None:
            part = slice(at, at + step)
            scratch = (
                np.zeros(self.d, np.uint32),
                np.empty(height, np.uint32),
                aligned(height * (width + width // 4), dtype),
                aligned(sums.shape[1] * width, float, np.zeros),
            )
            points = X, rows[part], self.Z, columns
            loops.evaluate(self.formula, *points, packed, scratch, coef, sums[part], block, at)

        share(run, range(0, len(rows), step))


def _origin(gamma: float, Z: Points) -> Array:
    """Where to put the origin. Only RBF may move it: to cancel less, and to make more zeros."""
    if sparse.issparse(Z):
        far = gamma * abs(Z.data).max(initial=0) ** 2 > loops.FAR
        return median_row(Z) if far else np.zeros(Z.shape[1])
    origin, sample = median_row(Z), Z[:: max(1, len(Z) // 128)]
    return np.where((sample == 0).sum(axis=0) > (sample == origin).sum(axis=0), 0, origin)
