"""Whether a kernel is an inner product on given data: its Gram matrix must be symmetric and PSD."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from qpsvm.arrays import EPS, Array, check_dense
from qpsvm.errors import InputError
from qpsvm.kernels.counts import whole
from qpsvm.kernels.supplied import as_kernel
from qpsvm.text import Printable, count


@dataclass(frozen=True, eq=False, repr=False)
class KernelCheck(Printable):
    kernel: str
    n: int
    rows: Array  # the points that were looked at
    rounding: float  # how far rounding alone can move an eigenvalue
    asymmetry: float  # the largest |K(x, z) − K(z, x)|
    smallest: float  # the least eigenvalue of the Gram matrix
    smallest_balanced: float  # a lower bound on it where Σcᵢ = 0, exact if negative
    witness: Array  # a unit c, with an entry per point, for which cᵀKc = smallest

    def _passes(self, eigenvalue: float) -> bool | None:
        if max(self.asymmetry, -eigenvalue) > self.rounding:
            return False
        return True if len(self.rows) == self.n else None

    @property
    def valid(self) -> bool | None:
        """None if a sample passed, which proves nothing about the rest."""
        return self._passes(self.smallest)

    @property
    def conditionally_valid(self) -> bool | None:
        """Valid where Σcᵢ = 0, which makes classification and regression convex."""
        return self._passes(self.smallest_balanced)

    def __bool__(self) -> bool:
        return bool(self.valid)

    def parts(self) -> list[str]:
        sample = f"{len(self.rows):,} of " * (len(self.rows) < self.n)
        head = f"K(x, z) = {self.kernel} on {sample}{count(self.n, 'point')}"
        least = f"The least eigenvalue is {self.smallest:.3g} (rounding: {self.rounding:.1g})."
        if self.asymmetry > self.rounding:
            return [f"{head}: not valid. K(x, z) and K(z, x) differ by up to {self.asymmetry:.3g}."]
        if self.valid is None:
            return [f"{head}: no fault in this sample. {least} Raise `most` to check them all."]
        if self.valid:
            return [f"{head}: valid. {least}"]
        if self.conditionally_valid is False:
            return [f"{head}: not valid. {least} An SVM on these points is not convex."]
        return [
            f"{head}: not valid. {least} It is valid where Σcᵢ = 0, so classification and "
            "regression on the checked points are still convex."
        ]


def check_kernel(kernel: Any, X: Any, *, most: int = 4000) -> KernelCheck:
    """Test a Kernel, a function or "precomputed" on X, or on `most` of its points."""
    whole(most, "most", 2)
    kernel = as_kernel(kernel)
    X = kernel.points(X)
    n = X.shape[0]
    rows = np.sort(np.random.default_rng(0).permutation(n)[:most])
    check_dense(len(rows), len(rows), "The Gram matrix")
    K = kernel.matrix(X[rows], kernel.centres(X, rows))
    if not np.isfinite(K).all():
        raise InputError(f"K(x, z) = {kernel} is not finite here. Rescale the data.")
    rounding, asymmetry = 8 * EPS * len(K) * abs(K).max(), abs(K - K.T).max()
    K = (K + K.T) / 2
    (smallest,), vector = linalg.eigh(K, subset_by_index=(0, 0))
    balanced = smallest  # a bound, and enough if it passes
    if smallest < -rounding:
        K -= K.mean(axis=0)
        (balanced,) = linalg.eigvalsh(K - K.mean(axis=1)[:, None], subset_by_index=(0, 0))
    figures = map(float, (rounding, asymmetry, smallest, balanced))
    witness = np.bincount(rows, vector[:, 0], n)
    return KernelCheck(str(kernel), n, rows, *figures, witness=witness)  # type: ignore[misc, arg-type]
