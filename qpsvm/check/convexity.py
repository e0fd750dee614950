"""Whether a QP's objective curves upward wherever its equalities let x move.

There are three answers. `require_convex` refutes it with a direction, `proven_convex` proves it,
and if neither does, P is positive semidefinite to within the rounding of its entries.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from qpsvm.arrays import DENSE_LIMIT, EPS, Array, dense, entry_noise
from qpsvm.check.intervals import INTERVALS, exactly
from qpsvm.check.rational import Rationals, has_values, rationals, solve_linear
from qpsvm.check.tolerances import (
    MOST_BOUNDED_CONVEXITY,
    MOST_EXACT_CONVEXITY,
    SUPPLIED_KERNEL_NOISE,
)
from qpsvm.errors import NotConvex, TooLarge
from qpsvm.kernels import Function, Precomputed
from qpsvm.kernels.arithmetic import Arithmetic
from qpsvm.qp import QP, Diagonal, Gram

UNDECIDED = (
    "Convexity is undecided: P is positive semidefinite only to within the rounding of its "
    "entries, which “optimal” takes on trust."
)


@dataclass(frozen=True, eq=False)
class NegativeCurvature:
    """A unit vector d with Ad = 0 and dᵀPd = curvature < 0."""

    direction: Array
    curvature: float

    def to_dict(self) -> dict[str, object]:
        return vars(self)


def negative_curvature(qp: QP) -> NegativeCurvature | None:
    """A checked direction along which P curves down beyond rounding on Ax = b, if there is one."""
    if _convex_by_construction(qp):
        return None
    movable = np.flatnonzero(qp.lb < qp.ub)
    # Negative curvature among a few variables is negative curvature, and far cheaper to find.
    witness = _search(qp, movable[:: len(movable) // 500]) if len(movable) > 1000 else None
    witness = witness or _search(qp, movable)
    if not witness and _has_fractions(qp):
        P = qp.P.block(movable, movable)
        if (P % 1 == 0).all() and abs(P).max(initial=0) < 2**53:  # whole numbers were not rounded
            witness = _exact_search(qp, movable)
    return witness


def require_convex(qp: QP) -> None:
    if witness := negative_curvature(qp):
        slight = -witness.curvature < 1e-4 * abs(qp.P.diagonal()).max()
        step = "Make P positive semidefinite"
        if isinstance(qp.P, Gram):
            step = "Use a valid kernel, such as RBF or the polynomial"
        raise NotConvex(
            f"The problem is {'slightly ' if slight else ''}non-convex: along a feasible direction "
            f"its curvature is {witness.curvature:.3g}, so a KKT point proves nothing. {step}.",
            witness,
        )


def proven_convex(qp: QP) -> bool:
    """Whether convexity is certain: by construction, by an error bound, or in fractions."""
    if _convex_by_construction(qp):
        return True
    rows = np.flatnonzero(qp.lb < qp.ub)
    if len(rows) > MOST_BOUNDED_CONVEXITY:
        return False
    return _definite(qp, rows) or (_has_fractions(qp) and not _exact_search(qp, rows))


def _convex_by_construction(qp: QP) -> bool:
    if isinstance(qp.P, Gram):
        return qp.P.kernel.valid and bool((qp.P.extra >= 0).all())
    return isinstance(qp.P, Diagonal) and bool((qp.P.diagonal() >= 0).all())


def _has_fractions(qp: QP) -> bool:
    if qp.n > MOST_EXACT_CONVEXITY:
        return False
    return not isinstance(qp.P, Gram) or has_values(qp.P.kernel, qp.P.X, Rationals())


def _entries(qp: QP, rows: Array, arithmetic: Arithmetic) -> Any:
    P, read = qp.P, arithmetic.read
    if not isinstance(P, Gram):
        return read(P.block(rows, rows))
    K = P.kernel.evaluate(P.X, P.index[rows], P.index[rows], arithmetic)
    return K * read(np.outer(P.sign[rows], P.sign[rows])) + read(np.diag(P.extra[rows]))


def equilibrium(P: Array, magnify: bool = True) -> Array:
    """s such that each row of diag(s)·P·diag(s) peaks near 1 (Ruiz), in powers of two.

    Rounding is then judged row by row, and one large entry cannot hide the others' curvature.
    Without `magnify`, rows below the median are scaled no more than it is.
    """
    size, s = abs(P), np.ones(len(P))
    for _ in range(8):
        peak = s * (size * s).max(axis=1)
        if (peak == 1).all():
            break
        s /= np.sqrt(np.where(peak > 0, peak, 1))
    if not magnify:
        s = np.minimum(s, np.median(s))
    return np.asarray(2.0 ** np.round(np.log2(s)))


def relative_noise(P: object, block: Array) -> float:
    """The share of its largest entry by which rounding may have moved a block's eigenvalues."""
    noise = len(block) * entry_noise(block)
    if isinstance(P, Gram) and isinstance(P.kernel, Function | Precomputed):
        return max(noise, SUPPLIED_KERNEL_NOISE)
    return noise


def _search(qp: QP, rows: Array) -> NegativeCurvature | None:
    if not len(rows):
        return None
    if 8 * len(rows) ** 2 > DENSE_LIMIT:
        raise TooLarge(
            f"Testing convexity takes a {len(rows):,} × {len(rows):,} matrix, which is over "
            f"{DENSE_LIMIT / 2**30:g} GB. Use fewer rows, or a kernel that is valid by "
            "construction: a built-in one, or a subclass of qpsvm.Kernel with valid = True."
        )
    P = qp.P.block(rows, rows)
    noise = relative_noise(qp.P, P)
    # A kernel's small values are differences of larger ones, and carry their rounding.
    s = equilibrium(P, magnify=not isinstance(qp.P, Gram))
    P = P * s * s[:, None]
    noise *= abs(P).max()
    U = linalg.orth((dense(qp.A)[:, rows] * s).T)
    projected = P - U @ (U.T @ P)
    projected -= (projected @ U) @ U.T
    projected[np.diag_indices_from(P)] += noise
    if not noise or linalg.lapack.dpotrf(projected)[1] == 0:
        return None
    d = linalg.eigh(projected, subset_by_index=(0, 0))[1][:, 0]
    d -= U @ (U.T @ d)
    return _witness(qp, rows, s * d, d @ P @ d) if d @ P @ d < -noise else None


def _witness(qp: QP, rows: Array, d: Array, curvature: float) -> NegativeCurvature:
    length = np.linalg.norm(d)
    return NegativeCurvature(np.bincount(rows, d / length, qp.n), float(curvature / length**2))


def _exact_search(qp: QP, rows: Array) -> NegativeCurvature | None:
    """Symmetric elimination on a basis V of Ad = 0. Throughout, H = VPVᵀ."""
    A, P = rationals(dense(qp.A)[:, rows]), _entries(qp, rows, Rationals())
    V = solve_linear(A, rationals(np.zeros(len(A))))[1]
    H = V @ P @ V.T
    while len(H):
        if H[0, 0] > 0:
            ratios = H[1:, :1] / H[0, 0]
            V, H = V[1:] - ratios * V[0], H[1:, 1:] - ratios * H[0, 1:]
        elif not np.count_nonzero(H[0]):
            V, H = V[1:], H[1:, 1:]
        else:
            j = np.flatnonzero(H[0])[0]
            d = V[0] if j == 0 else V[j] - V[0] * ((H[j, j] + 1) / (2 * H[0, j]))
            d = d / abs(d).max()
            return _witness(qp, rows, d.astype(float), float(d @ P @ d))
    return None


def _definite(qp: QP, rows: Array) -> bool:
    """Whether P + AᵀA is positive definite beyond all rounding, in some scaling of A.

    A Cholesky factorisation that runs to its end on H − shift·I proves it (Rump, Verification of
    positive definiteness, 2006).
    """
    if not len(rows):
        return True
    with np.errstate(all="ignore"):
        P = _entries(qp, rows, INTERVALS)
        s = equilibrium(P.mid)
        A = dense(qp.A)[:, rows] * s
        A = INTERVALS.read(A) * (4 / np.maximum(abs(A).max(axis=1, keepdims=True), 1e-300))
        H = P * exactly(np.outer(s, s)) + A.T @ A
        shift = (len(rows) + 2) * EPS * abs(H.mid.diagonal()).sum() + H.radius.sum(axis=1).max()
        shifted = H.mid - 2 * shift * np.eye(len(rows))
    return bool(np.isfinite(shifted).all() and linalg.lapack.dpotrf(shifted)[1] == 0)
