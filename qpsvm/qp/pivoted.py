"""Factorisations that reveal the numerical rank."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from qpsvm.arrays import EPS, Array, entry_noise
from qpsvm.qp.hessians import Hessian


def pivoted_qr(M: Array) -> tuple[Array, Array]:
    """(order, R) with M[:, order] = QR, and R cut to the numerical rank."""
    if not M.size:
        return np.arange(M.shape[1]), np.zeros((0, M.shape[1]))
    # Large rows first: Householder's method is then accurate for each row at its own scale.
    R, order = lapack.dgeqp3(M[np.argsort(-abs(M).max(axis=1))])[:2]
    rank = int((abs(R.diagonal()) > 64 * EPS * abs(R[0, 0])).sum())
    return order - 1, np.triu(R[:rank])


def pivoted_cholesky(P: Array, noise: float) -> tuple[Array, Array]:
    """(order, R) with P[order][:, order] = RᵀR, leaving out pivots no larger than the noise."""
    if not P.size or P.diagonal().max() <= noise:
        return np.arange(len(P)), np.zeros((0, len(P)))
    R, order, rank, _ = lapack.dpstrf(P, tol=noise)
    return order - 1, np.triu(R[:rank])


def thin_cholesky(P: Hessian, most: int) -> Array | None:
    """L with P = LLᵀ to rounding, from a few columns of P; None if it takes more than `most`.

    The pivots come a block at a time, so that the work is matrix products. See Fine and Scheinberg
    (2001), "Efficient SVM training using low-rank kernel representations".
    """
    every, random = np.arange(P.n), np.random.default_rng(0)
    left = np.array(P.diagonal())  # the diagonal of P − LLᵀ
    L, rank = np.zeros((P.n, most), order="F"), 0
    noise = entry_noise(P.block(every[:30], every[:30])) * left.max()
    while left.max() > noise:
        # The largest entries lie side by side, so candidates are drawn in proportion to theirs.
        rows = np.argsort(-left / random.exponential(size=P.n))[:128]
        rows = np.union1d(rows, left.argmax())
        block = P.block(rows, rows) - L[rows, :rank] @ L[rows, :rank].T
        left[rows] = block.diagonal()
        # A pivot far below the largest that is left would magnify the rounding of the other rows.
        order, R = pivoted_cholesky(block, max(noise, left.max() / 100))
        pivots = rows[order[: len(R)]]
        if rank + len(R) > most:
            return None
        columns = P.block(every, pivots) - L[:, :rank] @ L[pivots, :rank].T
        new = solve_triangular(R[:, : len(R)], columns.T, trans="T").T
        L[:, rank : rank + len(R)], rank = new, rank + len(R)
        left -= np.einsum("ij,ij->i", new, new)
        left[pivots] = 0
    return np.ascontiguousarray(L[:, : max(1, rank)])
