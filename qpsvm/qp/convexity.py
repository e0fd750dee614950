"""Whether a QP's objective curves upward wherever its equalities let x move."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from qpsvm.arrays import DENSE_LIMIT, EPS, Array, dense
from qpsvm.errors import NotConvex, TooLarge
from qpsvm.kernels import Function, Precomputed
from qpsvm.qp.hessians import Diagonal, Gram
from qpsvm.qp.program import QP

# Other people's kernel code loses digits, as in ‖x‖² + ‖z‖² − 2x·z on data far from the origin.
_OTHERS_NOISE = 1e-10


@dataclass(frozen=True, eq=False)
class NegativeCurvature:
    """A unit vector d with Ad = 0 and dᵀPd = curvature < 0."""

    direction: Array
    curvature: float

    def to_dict(self) -> dict[str, object]:
        return vars(self)


def entry_noise(K: Array) -> float:
    """How far rounding can have moved an entry of K. Its digits tell if it was made in float32."""
    largest, sample = max(K.max(), -K.min()), K.flat[:: K.size // 9973 + 1]
    single = largest < 2**127 and (sample == sample.astype(np.float32)).all()
    # Short numbers such as 3/8 fit float32 too, but are exact.
    rounded = single and (np.frexp(sample)[0] * 2**16 % 1).any()
    return float(largest * (2.0**-22 if rounded else 8 * EPS))


def require_convex(qp: QP) -> None:
    """Raise NotConvex with a checked direction, if P curves down beyond rounding on Ax = b."""
    P = qp.P
    if (isinstance(P, Gram) and P.kernel.valid) or (
        isinstance(P, Diagonal) and (P.diagonal() >= 0).all()
    ):
        return
    movable = np.flatnonzero(qp.lb < qp.ub)
    # Negative curvature among a few variables is negative curvature, and far cheaper to find.
    for rows in [movable[:: len(movable) // 500], movable] if len(movable) > 1000 else [movable]:
        if witness := _search(qp, rows):
            slightly = "slightly " if -witness.curvature < 1e-4 * abs(P.diagonal()).max() else ""
            step = "Use a valid kernel, such as RBF or the polynomial"
            raise NotConvex(
                f"The problem is {slightly}non-convex: along a feasible direction its curvature "
                f"is {witness.curvature:.3g}, so a KKT point proves nothing. "
                f"{step if isinstance(P, Gram) else 'Make P positive semidefinite'}.",
                witness,
            )


def _search(qp: QP, rows: Array) -> NegativeCurvature | None:
    if not len(rows):
        return None
    if 8 * len(rows) ** 2 > DENSE_LIMIT:
        raise TooLarge(
            f"Testing convexity takes a {len(rows):,} × {len(rows):,} matrix, which is over "
            f"{DENSE_LIMIT / 2**30:g} GB. Use fewer rows, or a kernel that is valid by "
            "construction: a built-in one, or a subclass of qpsvm.Kernel with valid = True."
        )
    P, U = qp.P.block(rows, rows), linalg.orth(dense(qp.A)[:, rows].T)
    noise = len(rows) * entry_noise(P)
    if isinstance(qp.P, Gram) and isinstance(qp.P.kernel, Function | Precomputed):
        noise = max(noise, _OTHERS_NOISE * abs(P).max())
    projected = P - U @ (U.T @ P)
    projected -= (projected @ U) @ U.T
    projected[np.diag_indices_from(P)] += noise
    if not noise or linalg.lapack.dpotrf(projected)[1] == 0:
        return None
    d = linalg.eigh(projected, subset_by_index=(0, 0))[1][:, 0]
    d -= U @ (U.T @ d)
    direction = np.zeros(qp.n)
    direction[rows] = d
    curvature = float(d @ P @ d)
    return NegativeCurvature(direction, curvature) if curvature < -noise else None
