"""Blocks and products of a vector kernel's matrix, from the compiled loop and on every core."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from qpsvm import cost
from qpsvm.arrays import Array, Points, dense, frozen, median_row, shifted
from qpsvm.kernels import loops, simd
from qpsvm.kernels.threads import cores, share

Table = tuple[Array, Array, Array, Array]  # points in CSR form: starts, features, values; and ‖x‖²

_NONE = np.empty(0, int)
_SHORTEST, _LONGEST = 1.5e-4, 0.03  # seconds: a task must repay a thread, and let Ctrl-C in


def _aligned(count: int, dtype: DTypeLike, make: Callable[..., Array] = np.empty) -> Array:
    """A flat array that starts on a cache line. Vectors load from it twice as fast."""
    memory = make(count + 16, dtype)
    start = -memory.__array_interface__["data"][0] % 64 // memory.itemsize
    return np.asarray(memory[start : start + count])


def blank(height: int, length: int, dtype: DTypeLike) -> Array:
    """A matrix whose rows are padded to whole vectors."""
    padded = length + -length % (simd.BYTES // np.dtype(dtype).itemsize)
    return _aligned(height * padded, dtype).reshape(height, padded)


class Panels:
    """Room to keep some rows laid out between calls, with a place for every feature.

    For a few centres at a time, laying out dense rows takes as long as their dot products.
    """

    def __init__(self, rows: int, d: int, dtype: DTypeLike) -> None:
        size = np.dtype(dtype).itemsize
        self.slots = np.arange(d, dtype=np.uint32) + np.uint32(loops.RESERVED)
        self.apart = (d + loops.RESERVED) * simd.ROW_BYTES // size
        self.memory = _aligned(-(-rows * size // simd.BYTES) * self.apart, dtype, np.zeros)
        self.laid = False


class Fused:
    """A kernel with its centres Z laid out for the loop."""

    def __init__(self, kind: str, gamma: float, coef0: float, degree: int, Z: Points) -> None:
        self.formula = loops.KINDS.index(kind), float(gamma), float(coef0), int(degree)
        self.d = Z.shape[1]
        self.origin = _origin(gamma, Z) if kind == "rbf" else np.zeros(self.d)
        self.Z = self.table(Z)
        self.nonzeros = self.Z[0][-1] / Z.shape[0]
        self.entry_seconds = cost.kernel_entry(self.nonzeros)
        self.batch = max(1024, int(2**17 / (self.nonzeros + 1)))  # centres that stay in the cache

    def table(self, X: Points) -> Table:
        """X − origin as the loop takes it."""
        if sparse.issparse(X):
            X = shifted(X, self.origin).tocsr()
            X = X if X.has_sorted_indices else X.sorted_indices()
            starts, features = X.indptr.astype(int), X.indices.astype(np.uint32)
            values = np.require(X.data, float, ["C", "W"])
        else:
            X = frozen(np.ascontiguousarray(X))
            size = np.count_nonzero(self.origin != X) + 1
            starts = np.empty(len(X) + 1, int)
            features, values = np.empty(size, np.uint32), np.empty(size)
            loops.compress(X, self.origin, starts, features, values)
        norms = np.empty(X.shape[0])
        loops.square(starts, values, norms)
        return starts, features, values, norms

    def product(
        self, X: Table, rows: Array, columns: Array, coef: Points, dtype: DTypeLike
    ) -> Array:
        """K(X[rows], Z[columns]) @ coef. K is rounded to dtype, and summed in float64."""
        outputs = math.prod(coef.shape[1:])
        if outputs == 1:
            starts, targets, weights = np.arange(len(columns) + 1), _NONE, dense(coef).ravel()
        else:
            coef = sparse.csr_array(coef)
            starts, targets, weights = coef.indptr, coef.indices, coef.data
        starts, targets, weights = (
            np.asarray(starts, int),
            np.asarray(targets, int),
            weights.astype(float),
        )
        sums, no_block = np.zeros((len(rows), outputs)), np.empty((0, 0), dtype)
        for at in range(0, len(columns), self.batch):
            part = columns[at : at + self.batch]
            self._run(X, rows, part, (starts[at:], targets, weights), sums, no_block)
        return sums.reshape(len(rows), *coef.shape[1:])

    def symmetric_product(self, rows: Array, coef: Array, dtype: DTypeLike) -> Array:
        """K(Z[rows], Z[rows]) @ coef, from one triangle of that block."""
        total = np.zeros(len(rows))
        for at in range(0, len(rows), 512):
            strip, later = slice(at, at + 512), rows[at:]
            height = len(rows[strip])
            K = self.write(self.Z, later, rows[strip], blank(height, len(later), dtype))
            # Not by BLAS, whose bits depend on its threads.
            total[at:] += np.einsum("i,ij->j", coef[strip], K[:, : len(later)])
            total[strip] += np.einsum("ij,j->i", K[:, height : len(later)], coef[at + height :])
        return total

    def write(
        self, X: Table, rows: Array, columns: Array, out: Array, kept: Panels | None = None
    ) -> Array:
        """K(X[rows], Z[columns])ᵀ, written into a matrix from `blank`, in its precision."""
        no_coef, no_sums = (_NONE, _NONE, np.empty(0)), np.empty((0, 0))
        for at in range(0, len(columns), self.batch):
            part = slice(at, at + self.batch)
            self._run(X, rows, columns[part], no_coef, no_sums, out[part], kept)
        return out

    def gram(self, rows: Array, dtype: DTypeLike) -> Array:
        """K(Z[rows], Z[rows]), padded as by `blank`."""
        return self.write(self.Z, rows, rows, blank(len(rows), len(rows), dtype))

    def rounding(self, dtype: type[np.floating]) -> tuple[float, Array]:
        """A bound on |K|, and for each centre a bound on the error of its column in dtype.

        The roundings within one dot product are taken to add up as √count, not as count.
        """
        kind, gamma, coef0, degree = self.formula
        starts, _, _, norms = self.Z
        unit = np.finfo(dtype).eps / 2 * (np.sqrt(np.diff(starts)) + 8)
        if not max(norms.max(), gamma, 1 / gamma) < np.finfo(dtype).max ** 0.5:
            return np.inf, np.full(len(norms), np.inf)
        if kind == loops.RBF:
            return 1.0, unit * (1 + 4 * np.minimum(gamma * norms, 2 * loops.FAR))
        reach = gamma * np.sqrt(norms * norms.max()) + abs(coef0)
        with np.errstate(over="ignore"):
            size = reach ** max(degree, 1)
        return float(size.max()), unit * max(degree, 1) * size

    def workspace(self, centres: int) -> tuple[Any, ...]:
        """(cursors, packed, scratch) for compiled code that writes rows of K(Z, Z) in float64."""
        dtype, most = np.dtype(float), centres * int(np.diff(self.Z[0]).max())
        height = self._panel_height(self.Z, simd.BYTES // dtype.itemsize)
        return *self._room_to_pack(centres, most, dtype), self._scratch(height, 0, dtype)

    def _room_to_pack(self, centres: int, entries: int, dtype: DTypeLike) -> tuple[Array, Any]:
        ends, union = np.zeros((centres + 7) // 4, int), np.empty(entries, np.uint32)
        return np.empty((4, 3), int), (ends, union, np.empty((entries, 4), dtype))

    def _panel_height(self, X: Table, width: int) -> int:
        """A panel needs a row for each feature that any of its points has."""
        height = self.d if self.d < 4096 else min(self.d, width * np.diff(X[0]).max())
        return int(height + loops.RESERVED)

    def _scratch(self, height: int, outputs: int, dtype: np.dtype[Any]) -> tuple[Any, ...]:
        return (
            np.zeros(self.d, np.uint32),
            np.empty(height, np.uint32),
            _aligned(height * simd.ROW_BYTES // dtype.itemsize, dtype),
            _aligned(outputs * simd.BYTES // dtype.itemsize, float, np.zeros),
            0,
            False,
        )

    def _run(
        self,
        X: Table,
        rows: Array,
        columns: Array,
        coef: tuple[Array, ...],
        sums: Array,
        block: Array,
        kept: Panels | None = None,
    ) -> None:
        """Pack the centres, and share the rows of `loops.evaluate` among the cores."""
        starts, dtype, width = self.Z[0], block.dtype, simd.BYTES // block.itemsize
        most = (starts[columns + 1] - starts[columns]).sum()
        cursors, packed = self._room_to_pack(len(columns), most, dtype)
        loops.pack(self.Z, columns, cursors, *packed)
        height = self._panel_height(X, width)

        panels = -(-len(rows) // width)
        seconds = panels * (len(columns) + 64) * self.entry_seconds * simd.BYTES / 4
        tasks = seconds // _SHORTEST
        tasks = min(tasks, max(4 * cores(), seconds // _LONGEST)) if tasks > 1 else 1
        step = width * max(1, math.ceil(panels / tasks))

        def run(at: int) -> None:
            part = slice(at, at + step)
            scratch = self._scratch(height, sums.shape[1], dtype)
            if kept:
                slots, memory = kept.slots, kept.memory[at // width * kept.apart :]
                scratch = slots, scratch[1], memory, scratch[3], kept.apart, kept.laid
            points = X, rows[part], self.Z, columns
            loops.evaluate(self.formula, *points, packed, scratch, coef, sums[part], block, at)

        share(run, range(0, len(rows), step))
        if kept:
            kept.laid = True


def _origin(gamma: float, Z: Points) -> Array:
    """Where to put the origin. Only RBF may move it: to cancel less, and to make more zeros."""
    if sparse.issparse(Z):
        far = gamma * abs(Z.data).max(initial=0) ** 2 > loops.FAR
        return median_row(Z) if far else np.zeros(Z.shape[1])
    origin, sample = median_row(Z), Z[:: max(1, len(Z) // 128)]
    return np.where((sample == 0).sum(axis=0) > (sample == origin).sum(axis=0), 0, origin)
