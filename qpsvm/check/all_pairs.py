"""The certificate's conditions for every pair of classes at once, from the data.

Stating and certifying one pair takes milliseconds, and a thousand classes have half a million. What
passes here would pass `certify`. What does not is only undecided, and must go through that.
"""

import numpy as np
from scipy import sparse

from qpsvm.arrays import EPS, Array, Points, dense
from qpsvm.check.tolerances import KERNEL_MISMATCH, LARGEST_GAP
from qpsvm.kernels import Kernel
from qpsvm.kernels.arithmetic import FLOATS
from qpsvm.kernels.threads import share
from qpsvm.model.tasks import pair_number, rivals


def certify_all(
    kernel: Kernel, X: Points, codes: Array, C: Array, alpha: Array, b: Array, tol: float
) -> tuple[Array, Array]:
    """For each pair of classes under the hinge loss: whether it is optimal, and its objective.

    `codes` number the rows' classes from 0. `alpha` has a row per point and a column per rival
    class. In each pair the later class is +1. The kernel must be valid.
    """
    k, others = alpha.shape[1] + 1, rivals(alpha.shape[1] + 1)
    pairs, largest = pair_number(k, np.arange(k)[:, None], others), kernel.diagonal(X).max()

    def half(c: int) -> Array:
        """What the rows of class c add to each of its pairs."""
        rows, sign = np.flatnonzero(codes == c), np.where(others[c] < c, 1.0, -1.0)
        own, cap = alpha[rows], C[rows, None]
        scores, trusted = _scores(kernel, X, codes, alpha, c, largest)
        gradient = scores + sign * b[pairs[c]] - 1
        misses = np.maximum(-gradient * (own < cap), gradient * (own > 0))
        inside = trusted & ((own >= 0) & (own <= cap)).all(axis=0)
        sums = own, own * sign, own * gradient, cap * np.maximum(-gradient, 0)
        return np.array([np.where(inside, misses.max(axis=0), np.inf), *(s.sum(0) for s in sums)])

    halves = np.concatenate(share(half, range(k)), axis=1)
    worst = np.zeros(len(b))
    np.maximum.at(worst, pairs.ravel(), halves[0])
    total, balance, slackness, loss = (np.bincount(pairs.ravel(), part) for part in halves[1:])
    rounding = 4 * EPS * (largest * total + abs(b) + 1)
    # With g the gradient, ‖w‖² = Σα(1 + g) − b·balance, and the gap is Σαg + loss − b·balance.
    squared_norm = total + slackness - b * balance
    gap = abs(slackness + loss - b * balance) + total * rounding
    optimal = (worst + rounding <= tol) & (abs(balance) <= 1e3 * EPS * total)
    optimal &= gap <= LARGEST_GAP / 2 * (squared_norm / 2 + loss)
    return optimal, squared_norm / 2 - slackness


def _scores(
    kernel: Kernel, X: Points, codes: Array, alpha: Array, c: int, largest: float
) -> tuple[Array, bool]:
    """The margins without b of class c against each rival, and whether plain numpy agrees."""
    rows, k = np.flatnonzero(codes == c), alpha.shape[1] + 1
    own = rows[alpha[rows].any(axis=1)]
    outside = np.flatnonzero(codes != c)
    against = alpha[outside, c - (c > codes[outside])]
    used, against = outside[against != 0], against[against != 0]
    at = np.arange(len(used)), codes[used] - (codes[used] > c)
    theirs = sparse.csr_array((-against, at), (len(used), k - 1))
    centres, coef = np.r_[own, used], sparse.vstack([sparse.csr_array(alpha[own]), theirs], "csr")
    if not len(centres):
        return np.zeros((len(rows), k - 1)), True
    scores = dense(kernel.apply(X[rows], kernel.centres(X, centres), coef))
    plain = kernel.evaluate(X, rows[:1], centres, FLOATS) @ coef
    allowed = KERNEL_MISMATCH * largest * abs(coef).sum(axis=0)
    return scores, bool((abs(plain - scores[:1]) <= allowed).all())
