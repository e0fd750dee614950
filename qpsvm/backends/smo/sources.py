"""Where the entries of Q = (ssᵀ)·P come from. `source_of` picks the cheapest way."""

import numpy as np
from scipy import sparse

from qpsvm import cost
from qpsvm.arrays import Array, frozen
from qpsvm.backends.smo.pairs import combine, gather
from qpsvm.kernels import Kernel, Linear, Precomputed, Scaled, Sum, simd
from qpsvm.kernels.fused import Panels, blank
from qpsvm.kernels.threads import share
from qpsvm.kernels.vector import VectorKernel
from qpsvm.qp import Gram, Hessian

_TINY = 100  # up to this size, P is simply stored
# With fewer non-zeros to a point, an entry is cheaper to compute than to keep. Wide vectors help.
_LEAST_KEPT = 50 if simd.BYTES > 64 else 40
_LEAST_MIRRORED = 100  # non-zeros, from which an entry is worth writing down to use it twice


class Source:
    """Q through the Hessian's own blocks and products."""

    entry_seconds = cost.MATRIX_ENTRY  # the forecast for one entry in a product
    block_size = 512  # of a working set
    dtype: type[np.floating] = np.float64  # of the entries; sums are always in float64
    column_errors: Array  # in float32, a bound on the error of each column's entries

    def __init__(self, P: Hessian, s: Array) -> None:
        self.P, self.s = P, s

    def block(self, rows: Array) -> Array:
        """Q[rows][:, rows], contiguous. Its rows may be padded with finite numbers."""
        return np.ascontiguousarray(self.P.block(rows, rows) * self.s[rows] * self.s[rows, None])

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        """Q[rows][:, columns] @ coef."""
        return np.asarray(self.s * (self.P @ (self.s * np.bincount(columns, coef, self.P.n))))[rows]

    def write(self, rows: Array, out: Array) -> None:
        """Put whole rows of Q in `out`."""
        every = np.arange(self.P.n)
        out[:, : self.P.n] = self.P.block(rows, every) * self.s * self.s[rows, None]

    def in_float64(self) -> "Source":
        """The source to go on with once float32 has done what it can."""
        return self


class Stored(Source):
    """Q[i, j] = K[slots[i], places[j]], for a matrix K in memory."""

    entry_seconds = cost.MATRIX_ENTRY / 2  # it is only read

    def __init__(self, K: Array, slots: Array, places: Array) -> None:
        self.K, self.slots, self.places = frozen(K, K.dtype), slots, places

    def block(self, rows: Array) -> Array:
        block = np.empty((len(rows), len(rows) + -len(rows) % 16), self.K.dtype)
        slots, places = self.slots[rows], self.places[rows]
        parts = [slice(at, at + 256) for at in range(0, len(rows), 256)]
        share(lambda part: gather(self.K, slots[part], places, block[part]), parts)
        return block

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        total, slots = np.zeros(self.places.max() + 1), self.slots[columns]
        step = max(2048, 2**20 // max(1, len(columns)))
        parts = range(0, len(total), step)
        share(lambda at: combine(self.K, slots, coef, at, total[at : at + step]), parts)
        return np.asarray(total[self.places[rows]])


class Cached(Stored):
    """Another source, whose rows are dear. Each is kept when first needed, while there is room."""

    def __init__(self, source: Source, n: int, capacity: int) -> None:
        self.memory = blank(capacity, n, source.dtype)
        self.count = 0  # of the rows held; one that is not has the slot −1
        super().__init__(self.memory, np.full(n, -1), np.arange(n))
        self.source, self.dtype, self.block_size = source, source.dtype, source.block_size

    def _keep(self, rows: Array) -> Array:
        """Fetch as many of these rows as fit. Returns which of them are now held."""
        new = rows[self.slots[rows] < 0][: len(self.K) - self.count]
        for at in range(0, len(new), 512):
            part, first = new[at : at + 512], self.count
            self.source.write(part, self.memory[first : first + len(part)])
            self.slots[part] = first + np.arange(len(part))
            self.count += len(part)
        return np.asarray(self.slots[rows] >= 0)

    def block(self, rows: Array) -> Array:
        missing = np.count_nonzero(self.slots[rows] < 0)
        if missing * len(self.slots) <= 2 * len(rows) ** 2 and self._keep(rows).all():
            return super().block(rows)
        return self.source.block(rows)

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        held = self._keep(columns)
        total = super().product(rows, columns[held], coef[held])
        if not held.all():
            total += self.source.product(rows, columns[~held], coef[~held])
        return total

    def in_float64(self) -> Source:
        return self if self.dtype == np.float64 else self.source.in_float64()


class Recomputed(Source):
    """A kernel on vectors, from the compiled loop."""

    def __init__(self, P: Gram, kernel: VectorKernel, widest: float) -> None:
        self.index, self.points = np.array(P.index, int), P.X.shape[0]
        self.extra = P.extra if P.extra.any() else None
        self.kernel = kernel.fused(P.X)
        self.entry_seconds = self.kernel.entry_seconds
        self._panels: Panels | None = None  # of all points, for the one cache that calls `write`
        self.block_size = 768 if self.kernel.nonzeros < 50 else 512
        largest, errors = self.kernel.rounding(np.float32)
        # One step across the widest range must leave an error well below a margin's size. A small
        # problem gains nothing from float32, and is spared compiling for it.
        if largest > 1e-15 and largest * widest <= 4e3 and self.extra is None and P.n > 600:
            self.dtype, self.column_errors = np.float32, errors[self.index]

    def block(self, rows: Array) -> Array:
        block = self.kernel.gram(self.index[rows], self.dtype)
        if self.extra is not None:
            block[np.diag_indices(len(rows))] += self.extra[rows]
        return block

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        points, centres = self.index[rows], self.index[columns]
        if len(self.index) > self.points:  # regression has two variables on each point
            total, weights = np.zeros(self.points), np.bincount(centres, coef)
            once, used = np.flatnonzero(np.bincount(points)), np.flatnonzero(weights)
            total[once] = self._between(once, used, weights[used])
            total = total[points]
        else:
            total = self._between(points, centres, coef)
        if self.extra is not None:
            total += (self.extra * np.bincount(columns, coef, len(self.index)))[rows]
        return total

    def _between(self, points: Array, centres: Array, coef: Array) -> Array:
        kernel = self.kernel
        if kernel.nonzeros < _LEAST_MIRRORED or len(self.index) > self.points:
            return kernel.product(kernel.Z, points, centres, coef, self.dtype)
        # The check in float64 is mostly of the support vectors against each other.
        shared, among_points = np.isin(centres, points), np.isin(points, centres)
        if shared.sum() < 1000:
            return kernel.product(kernel.Z, points, centres, coef, self.dtype)
        total, both, rest = np.zeros(self.points), centres[shared], points[~among_points]
        total[rest] = kernel.product(kernel.Z, rest, centres, coef, self.dtype)
        total[both] = kernel.product(kernel.Z, both, centres[~shared], coef[~shared], self.dtype)
        total[both] += kernel.symmetric_product(both, coef[shared], self.dtype)
        return np.asarray(total[points])

    def write(self, rows: Array, out: Array) -> None:
        kernel = self.kernel
        if self._panels is None and 8 * kernel.nonzeros > kernel.d:  # or they would be mostly zeros
            self._panels = Panels(len(self.index), kernel.d, out.dtype)
        kernel.write(kernel.Z, self.index, self.index[rows], out, self._panels)
        if self.extra is not None:
            out[np.arange(len(rows)), rows] += self.extra[rows]

    def in_float64(self) -> Source:
        self.dtype = np.float64
        return self


class ThroughW(Recomputed):
    """The linear kernel, whose products are one pass over the data: X(Xᵀ coef)."""

    def __init__(self, P: Gram, kernel: Linear, widest: float) -> None:
        super().__init__(P, kernel, widest)
        starts, features, values, _ = self.kernel.Z
        self.X = sparse.csr_array((values, features, starts), P.X.shape)
        self.entry_seconds /= 8

    def _between(self, points: Array, centres: Array, coef: Array) -> Array:
        return np.asarray(self.X @ (self.X[centres].T @ coef))[points]


class WithSlack(Source):
    """Another source, and after its variables the slack, whose row of Q is zero."""

    def __init__(self, source: Source, n: int) -> None:
        self.source, self.n = source, n
        self.entry_seconds, self.block_size = source.entry_seconds, source.block_size

    def block(self, rows: Array) -> Array:
        real = np.flatnonzero(rows < self.n)
        block = np.zeros((len(rows), len(rows)))
        block[np.ix_(real, real)] = self.source.block(rows[real])[:, : len(real)]
        return block

    def product(self, rows: Array, columns: Array, coef: Array) -> Array:
        total = np.zeros(len(rows))
        real, used = rows < self.n, columns < self.n
        total[real] = self.source.product(rows[real], columns[used], coef[used])
        return total


def source_of(P: Hessian, s: Array, widest: float, cache_bytes: float) -> Source:
    """The cheapest source for P.

    `widest` is the largest range of a variable, relative to the size of the gradient.
    """
    source, every = Source(P, s), np.arange(P.n)
    if P.n <= _TINY:
        return Stored(source.block(every), every, every)
    if isinstance(P, Gram):
        kernel = P.kernel
        signs_cancel = abs((s * P.sign).sum()) == P.n  # then Q is the kernel's own matrix
        in_memory = isinstance(kernel, Precomputed) and P.X.flags.c_contiguous
        if signs_cancel and in_memory and not P.extra.any():
            return Stored(P.X, P.index, P.index)
        if signs_cancel and isinstance(kernel, Linear) and P.n > 1500:
            return ThroughW(P, kernel, widest)
        if signs_cancel and isinstance(kernel, VectorKernel):
            source = Recomputed(P, kernel, widest)
            if source.kernel.nonzeros < _LEAST_KEPT:
                return source
        elif type(kernel).apply not in (Kernel.apply, Sum.apply, Scaled.apply):
            return source  # it has a short cut for products
    capacity = int(min(P.n, cache_bytes / (P.n * np.dtype(source.dtype).itemsize)))
    return Cached(source, P.n, capacity) if 16 * capacity >= P.n else source
