"""Where the entries of Q = (ssᵀ)·P come from. `source_of` picks the cheapest way."""

from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array
from qpsvm.kernels import Kernel, Linear, Precomputed
from qpsvm.kernels.vector import VectorKernel
from qpsvm.qp import Gram, Hessian

_TINY = 100  # up to this size, P is simply stored


class Source:
    """Q through the Hessian's own blocks and products."""

    entry_seconds = 1e-9  # a rough cost, which only balances one kind of work against another
    block_size = 512
    dtype: Any = np.float64  # the precision of the entries; sums are always in float64

    def __init__(self, P: Hessian, s: Array) -> None:
        self.P, self.s = P, s

    def block(self, rows: Array) -> Array:
        """Q[rows][:, rows], contiguous. Its rows may be padded with finite numbers."""
        return np.ascontiguousarray(self.P.block(rows, rows) * self.s[rows] * self.s[rows, None])

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        """Q[rows][:, columns] @ coef."""
        return np.asarray(self.s * (self.P @ (self.s * np.bincount(columns, coef, self.P.n))))[rows]

    def column_errors(self) -> Array:
        """For each column of Q in float32, a bound on the error of its entries."""
        raise NotImplementedError


class Stored(Source):
    """Q[i, j] = tᵢtⱼ K[slotᵢ, placeⱼ], for a matrix K in memory."""

    def __init__(self, K: Array, place: Array, t: Array) -> None:
        self.K, self.place, self.t = K, place, t

    def _slots(self, rows: Array) -> Array:
        return np.asarray(self.place[rows])

    def block(self, rows: Array) -> Array:
        block = self.K[self._slots(rows)[:, None], self.place[rows]]
        block *= self.t[rows]
        block *= self.t[rows, None]
        return np.ascontiguousarray(block)

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        slots, coef = self._slots(columns), coef * self.t[columns]
        if len(slots) * self.K.shape[1] < 2**16:
            total = coef @ self.K[slots]
        else:  # a sparse row reads K where it lies
            total = (sparse.csr_array((coef, slots, [0, len(slots)]), (1, len(self.K))) @ self.K)[0]
        return np.asarray(total[self.place[rows]] * self.t[rows])


class Cached(Stored):
    """Rows of P that are dear to compute. The least recently used make way for new ones."""

    def __init__(self, P: Hessian, s: Array, capacity: int) -> None:
        super().__init__(np.empty((capacity, P.n)), np.arange(P.n), s)
        self.P, self.block_size = P, min(capacity, 256)
        self.slot, self.owner = np.full(P.n + 1, -1), np.full(capacity, P.n)
        self.last_used, self.clock = np.zeros(capacity, int), 0

    def _slots(self, rows: Array) -> Array:
        self.clock += 1
        held = self.slot[rows] >= 0
        self.last_used[self.slot[rows[held]]] = self.clock
        if len(new := rows[~held]):
            slots = np.argsort(self.last_used, kind="stable")[: len(new)]
            self.K[slots] = self.P.block(new, self.place)
            self.slot[self.owner[slots]] = -1
            self.slot[new], self.owner[slots], self.last_used[slots] = slots, new, self.clock
        return np.asarray(self.slot[rows])

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        total = np.zeros(len(rows))
        order = np.argsort(self.slot[columns] < 0, kind="stable")  # use rows before they are lost
        for part in np.array_split(order, len(order) // self.block_size + 1):
            total += super().product(rows, columns[part], coef[part])
        return total


class Recomputed(Source):
    """A kernel on vectors, whose entries cost less to compute again than to fetch from memory."""

    def __init__(self, P: Gram, kernel: VectorKernel, widest: float) -> None:
        self.index, self.extra = np.array(P.index, int), P.extra if P.extra.any() else None
        self.kernel, self.points = kernel.fused(P.X), P.X.shape[0]
        self.entry_seconds = self.kernel.entry_seconds
        self.block_size = 768 if self.kernel.nonzeros < 50 else 384
        largest, self.errors = self.kernel.rounding(np.float32)
        # One step of the widest range must leave an error well below a margin's size.
        if largest > 1e-15 and largest * widest <= 4e3:
            self.dtype = np.float32

    def block(self, rows: Array) -> Array:
        block = self.kernel.block(self.index[rows], self.index[rows], self.dtype)
        if self.extra is not None:
            block[np.diag_indices(len(rows))] += self.extra[rows]
        return block

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        points, centres = self.index[rows], self.index[columns]
        if len(self.index) > self.points:  # regression has two variables on each point
            total, weights = np.zeros(self.points), np.bincount(centres, coef)
            once, used = np.flatnonzero(np.bincount(points)), np.flatnonzero(weights)
            total[once] = self.kernel.product(once, used, weights[used], self.dtype)
            total = total[points]
        else:
            total = self.kernel.product(points, centres, coef, self.dtype)
        if self.extra is not None:
            total += (self.extra * np.bincount(columns, coef, len(self.index)))[rows]
        return total

    def column_errors(self) -> Array:
        return np.asarray(self.errors[self.index])


class WithSpare(Source):
    """Another source, and after its variables one whose row of Q is zero."""

    def __init__(self, source: Source, n: int) -> None:
        self.source, self.n = source, n
        self.entry_seconds, self.block_size = source.entry_seconds, source.block_size

    def block(self, rows: Array) -> Array:
        real, block = np.flatnonzero(rows < self.n), np.zeros((len(rows), len(rows)))
        block[np.ix_(real, real)] = self.source.block(rows[real])[:, : len(real)]
        return block

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        total, real, used = np.zeros(len(rows)), rows < self.n, columns < self.n
        total[real] = self.source.product(rows[real], columns[used], coef[used])
        return total


def source_of(P: Hessian, s: Array, widest: float, cache_bytes: float) -> Source:
    """`widest` is the largest range of a variable, relative to the size of the gradient."""
    if P.n <= _TINY:
        every = np.arange(P.n)
        return Stored(P.block(every, every), every, s)
    if isinstance(P, Gram):
        kernel, t = P.kernel, s * P.sign
        if isinstance(kernel, Precomputed) and P.X.flags.c_contiguous and not P.extra.any():
            return Stored(P.X, P.index, t)
        if (
            isinstance(kernel, VectorKernel)
            and not isinstance(kernel, Linear)
            and (t == t[0]).all()
        ):
            return Recomputed(P, kernel, widest)
        if type(kernel).apply is not Kernel.apply:  # it has a short cut, as w is for x·z
            return Source(P, s)
    return Cached(P, s, int(min(P.n, max(16, cache_bytes / (8 * P.n)))))
