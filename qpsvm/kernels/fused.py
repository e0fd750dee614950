"""Blocks and products of a vector kernel's matrix, from the compiled loop and on every core."""

import math
import threading
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, frozen, median_row, shifted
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


class Fused:
    """A kernel with its centres Z laid out for the loop. Rows are of Z, unless X is given."""

    def __init__(self, kind: str, gamma: float, coef0: float, degree: int, Z: Points) -> None:
        self.formula = loops.KINDS.index(kind), float(gamma), float(coef0), int(degree)
        self.d = Z.shape[1]
        self.origin = _origin(gamma, Z) if kind == "rbf" else np.zeros(self.d)
        self.Z = self.table(Z)
        self.nonzeros = self.Z[0][-1] / Z.shape[0]
        self.entry_seconds = 2.5e-11 * (self.nonzeros + 12)  # on one core in float32, roughly
        # Taking the features in spans pays if a centre has several non-zeros in each.
        self.span = 64 if 12 * self.nonzeros > self.d > 128 else self.d
        self._local = threading.local()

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
        if coef.ndim == 1:
            weights = np.arange(len(coef) + 1), np.zeros(len(coef), int), np.array(coef, float)
        else:
            coef = sparse.csr_array(coef)
            weights = coef.indptr.astype(int), coef.indices.astype(int), coef.data.astype(float)
        sums = np.empty((len(rows), math.prod(coef.shape[1:])))
        self._run(X or self.Z, rows, columns, weights, sums, np.empty((0, 0), dtype))
        return sums.reshape(len(rows), *coef.shape[1:])

    def block(self, columns: Array, rows: Array, dtype: Any, X: Table | None = None) -> Array:
        """K[rows][:, columns]ᵀ, with each of its rows padded to whole vectors."""
        padded = len(rows) + -len(rows) % (simd.BYTES // np.dtype(dtype).itemsize)
        block = aligned(len(columns) * padded, dtype).reshape(len(columns), padded)
        self._run(X or self.Z, rows, columns, _NO_COEF, _NO_SUMS, block)
        return block

    def rounding(self, dtype: Any) -> tuple[float, Array]:
        """A bound on |K|, and for each centre a bound on the error of its column in dtype."""
        kind, gamma, coef0, degree = self.formula
        norms, unit = self.Z[3], np.finfo(dtype).eps / 2 * (np.diff(self.Z[0]) + 8)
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
        width = simd.BYTES // block.itemsize
        panels = -(-len(rows) // width)
        work = panels * (len(columns) + 64) * self.entry_seconds * simd.BYTES / 4
        tasks = max(1, min(work // _SHORTEST, 4 * cores()), work // _LONGEST)
        step = width * max(1, math.ceil(panels / tasks))

        def run(at: int) -> None:
            part, scratch = slice(at, at + step), self._scratch(X, block.dtype, sums.shape[1])
            loops.evaluate(
                self.formula,
                X,
                rows[part],
                self.Z,
                columns,
                self.span,
                scratch,
                coef,
                sums[part],
                block,
                at,
            )

        share(run, range(0, len(rows), step))

    def _scratch(self, X: Table, dtype: Any, outputs: int) -> tuple[Array, ...]:
        """This thread's working memory, which the loop leaves ready for the next call."""
        kept, key = vars(self._local), (X is self.Z, dtype, outputs)
        if key not in kept or X is not self.Z:
            width = simd.BYTES // dtype.itemsize
            most = self.d if self.d < 1024 else min(self.d, width * int(np.diff(X[0]).max()))
            kept[key] = (
                np.zeros(self.d, np.uint32),
                np.empty(most, np.uint32),
                np.empty(loops.TILE, np.uint64),
                aligned((most + 1) * (width + width // 8), dtype),
                aligned((loops.TILE + 2) * width, dtype),
                aligned(outputs * width, float, np.zeros),
            )
        return kept[key]


def _origin(gamma: float, Z: Points) -> Array:
    """Where to put the origin. Only RBF may move it: to cancel less, and to make more zeros."""
    if sparse.issparse(Z):
        far = gamma * abs(Z.data).max(initial=0) ** 2 > loops.FAR
        return median_row(Z) if far else np.zeros(Z.shape[1])
    origin, sample = median_row(Z), Z[:: max(1, len(Z) // 128)]
    return np.where((sample == 0).sum(axis=0) > (sample == origin).sum(axis=0), 0, origin)
