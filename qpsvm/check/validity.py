"""Whether a kernel is an inner product on given data: its Gram matrix must be symmetric and PSD."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from qpsvm.arrays import EPS, Array, check_dense
from qpsvm.check.convexity import equilibrium, negative_curvature, proven_convex, relative_noise
from qpsvm.check.tolerances import MOST_EXACT_CONVEXITY
from qpsvm.datasets import Data
from qpsvm.errors import InputError
from qpsvm.kernels import Function, KernelLike, Precomputed, as_kernel
from qpsvm.kernels.counts import whole
from qpsvm.qp import QP, Gram
from qpsvm.text import Printable, count

_MOST_DENSE = 800  # rows; with more, reducing K to tridiagonal form is most of the work
_RESIDUAL = 1e-3  # of an eigenpair, relative to the eigenvalue, whose error is usually far less


@dataclass(frozen=True, eq=False, repr=False)
class KernelCheck(Printable):
    valid: bool | None  # None if a sample passed, which proves nothing about the rest
    conditionally_valid: bool | None  # the same where Σcᵢ = 0, which is enough for an SVM
    smallest: float  # the least eigenvalue of the Gram matrix
    witness: Array  # a unit c, with an entry per point, for which cᵀKc = smallest
    sentence: str

    def __bool__(self) -> bool:
        return bool(self.valid)

    def parts(self) -> list[str]:
        return [self.sentence]


def check_kernel(kernel: KernelLike, X: Data, *, most: int = 4000) -> KernelCheck:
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
    # A kernel's word that it is valid is what is being tested, and a function is slow to ask again.
    by_values = kernel.valid or isinstance(kernel, Function)
    P = Gram(Precomputed(), K) if by_values else Gram(kernel, X, index=rows)
    everywhere, balanced = QP(P, 0), QP(P, 0, A=np.ones(len(rows)))

    mirrored = np.array_equal(K, K.T)
    symmetric = mirrored or _nearly_symmetric(P, K)
    smallest, c = _least_eigenpair(K if mirrored else (K + K.T) / 2)
    # Without a positive eigenvalue to bound, only fractions could give a proof.
    provable = mirrored and (smallest > 0 or len(rows) <= MOST_EXACT_CONVEXITY)
    proven = provable and proven_convex(everywhere)
    fault = None if proven else negative_curvature(everywhere)
    passed = True if len(rows) == n else None

    def basis(by_proof: bool) -> str:
        return "by proof" if by_proof else "to within rounding"

    least = f"The least eigenvalue is {smallest:.3g}."
    conditionally = passed if symmetric and not (fault and negative_curvature(balanced)) else False
    valid = False if fault else conditionally
    if not symmetric:
        words = f"not valid. K(x, z) and K(z, x) differ by up to {abs(K - K.T).max():.3g}."
    elif valid is None:
        words = f"no fault in this sample. {least} Raise `most` to check them all."
    elif valid:
        words = f"valid {basis(proven)}. {least}"
    elif conditionally is False:
        words = f"not valid. {least} An SVM on these points is not convex."
    else:
        how = basis(mirrored and proven_convex(balanced))
        words = (
            f"not valid. {least} Where Σcᵢ = 0 it is valid {how}, so classification "
            "and regression on the checked points are still convex."
        )
    points = count(n, "point") if passed else f"{len(rows):,} of {n:,} points"
    sentence = f"K(x, z) = {kernel} on {points}: {words}"
    return KernelCheck(valid, conditionally, smallest, np.bincount(rows, c, n), sentence)


def _nearly_symmetric(P: Gram, K: Array) -> bool:
    s = equilibrium(K, magnify=False)
    scaled = K * s * s[:, None]
    return bool(abs(scaled - scaled.T).max() <= relative_noise(P, K) * abs(scaled).max())


def _least_eigenpair(K: Array) -> tuple[float, Array]:
    return (_by_lanczos(K) if len(K) > _MOST_DENSE else None) or _by_reduction(K)


def _by_lanczos(K: Array) -> tuple[float, Array] | None:
    """From products with K⁻¹ if K is semidefinite, else with K. None if they converge slowly."""
    n, shifted = len(K), K.copy().T  # in LAPACK's order
    shifted[np.diag_indices(n)] *= 1 + n * EPS  # lets a singular K be factorised
    factor, indefinite = linalg.lapack.dpotrf(shifted, overwrite_a=True, clean=False)

    def inverse_times(v: Array) -> Array:
        return np.asarray(linalg.blas.dtrsv(factor, linalg.blas.dtrsv(factor, v, trans=1)))

    operator = K if indefinite else LinearOperator(K.shape, inverse_times, dtype=float)
    start, end = np.random.default_rng(0).standard_normal(n), "SA" if indefinite else "LA"
    restarts = n // 120  # of 20 products each: together, less than the reduction would take
    try:
        _, vectors = eigsh(
            operator, 1, which=end, v0=start, ncv=40, maxiter=restarts, tol=_RESIDUAL / 10
        )
    except ArpackError:
        return None
    c = vectors[:, 0]
    image = K @ c
    value = float(c @ image)
    # Rounding in a few huge rows can hide a small negative eigenvalue from the products.
    if indefinite and not np.linalg.norm(image - value * c) < -value * _RESIDUAL:
        return None
    return value, c


def _by_reduction(K: Array) -> tuple[float, Array]:
    """Unlike eigh, with the large rows first and no absolute tolerance: they then blur no other."""
    order = np.argsort(-abs(K).max(axis=1), kind="stable")
    values, vectors, *_ = linalg.lapack.dsyevr(
        K[np.ix_(order, order)], range="I", il=1, iu=1, lower=1, abstol=np.finfo(float).tiny
    )
    return float(values[0]), vectors[np.argsort(order), 0]
