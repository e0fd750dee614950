"""An active-set method for min ½xᵀPx + qᵀx subject to Ax = b and lb ≤ x ≤ ub.

Every variable is at its lower bound, at its upper bound, or free. On the free set the optimum
solves a linear system, so each step is exact: go there, or as far as the first bound; then free
the variable that most wants to leave its bound. This is the crossover that turns an approximate
answer into one with exact zeros, and the step that SMO takes where pair steps crawl.
"""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from qpsvm.arrays import EPS, Array, dense
from qpsvm.qp.program import QP

_WIDEST_FACTOR = 1000


@dataclass(frozen=True, eq=False)
class Descent:
    x: Array
    nu: Array  # the multipliers of Ax = b
    # Fᵀx where P = FFᵀ + diag, carried along with x. When x is large and Fᵀx small, rebuilding
    # it from x would lose the digits that the gradient needs.
    image: Array | None
    gradient: Array  # Px + q + Aᵀν
    pivots: int
    converged: bool
    unbounded: bool = False


def descend(
    qp: QP, x: Array, tol: float, max_pivots: int, deadline: float = np.inf, nu: Array | None = None
) -> Descent:
    """Step from x until no gradient entry violates the KKT conditions by more than tol.

    Entries of x that equal a bound start there; the rest start free. Violations within rounding
    are left alone. The objective never rises. `deadline` is on the clock of `time.monotonic`.
    """
    A, F = dense(qp.A), qp.P.factor
    x = _balanced(qp, A, np.clip(x, qp.lb, qp.ub))
    nu = np.zeros(len(A)) if nu is None else nu
    image: Any = None if F is None else F.T @ x
    product = qp.P @ x if F is None else F @ image + qp.P.extra * x
    size = None if F is None else abs(F)
    free = (x > qp.lb) & (x < qp.ub)
    face, polished, pivots, converged, unbounded = None, 0, 0, False, False
    while True:
        rows = np.flatnonzero(free)
        face = face or _Face(qp, A, rows)
        nu = nu + face.multipliers(product[rows] + qp.q[rows] + nu @ A[:, rows])
        gradient = product + qp.q + nu @ A
        terms = qp.P.magnitude(x) if size is None else size @ abs(image) + qp.P.extra * abs(x)
        slack = np.maximum(tol, 2 * EPS * (terms + abs(qp.q) + abs(nu) @ abs(A)))
        # One Newton step is always taken, so that a point already within tol ends exact.
        settled = polished > 3 or (polished and (abs(gradient[rows]) <= slack[rows]).all())
        if settled or not len(rows):
            pull = np.where(x <= qp.lb, -gradient, gradient) * (~free & (qp.lb < qp.ub))
            if (pull <= slack).all():
                converged = bool((abs(gradient[rows]) <= 8 * slack[rows]).all())
                break
            free[np.argmax(pull - slack)], face, polished, pivots = True, None, 0, pivots + 1
            continue
        if pivots > max_pivots or time.monotonic() > deadline:
            break
        step, length = face.step(gradient[rows], slack[rows])
        bound = np.where(step > 0, qp.ub[rows], qp.lb[rows])
        room = np.divide(bound - x[rows], step, out=np.full(len(rows), np.inf), where=step != 0)
        if unbounded := bool(min(length, room.min()) == np.inf):
            break
        move = np.zeros(qp.n)
        move[rows] = min(length, room.min()) * step
        x = np.clip(x + move, qp.lb, qp.ub)
        polished += 1
        if room.min() <= length:
            hit = room == room.min()
            x[rows[hit]], free[rows[hit]] = bound[hit], False
            face, polished, pivots = None, 0, pivots + 1
        if F is None:
            product = product + qp.P @ move
        else:
            image = image + F.T @ move
            product = F @ image + qp.P.extra * x
    return Descent(x, nu, image, gradient, pivots, converged, unbounded)


def _balanced(qp: QP, A: Array, x: Array) -> Array:
    """A nearby point of the box with Ax = b. Variables leave their bounds only if they must."""
    for attempt in range(50):
        miss = qp.b - A @ x
        if (abs(miss) <= 4 * EPS * (abs(A) @ abs(x))).all():
            break
        room = np.minimum(x - qp.lb, qp.ub - x)
        if attempt > 2 or not room.any():
            room = np.where(miss @ A > 0, qp.ub - x, x - qp.lb)
        weight = np.minimum(room, abs(x).max() + abs(miss).max())
        shift = np.linalg.lstsq((A * weight) @ A.T, miss)[0]
        x = np.clip(x + weight * (shift @ A), qp.lb, qp.ub)
    return x


class _Face:
    """The QP on one free set, factorised.

    A few `basic` variables are spent on Ax = b: a step u of the others moves them by −Tu. What
    is left has the Hessian RᵀR, of which the first `rank` pivots are independent.
    """

    def __init__(self, qp: QP, A: Array, rows: Array) -> None:
        A = A[:, rows]
        order, R = pivoted_qr(A)
        self.basic, self.others = order[: len(R)], order[len(R) :]
        self.inverse = np.linalg.pinv(A[:, self.basic])
        self.T = T = self.inverse @ A[:, self.others]
        F = qp.P.factor
        if F is not None and F.shape[1] <= _WIDEST_FACTOR and not qp.P.extra.any():
            F = dense(F[rows])
            # Working on the factor keeps twice the digits that its Gram matrix would.
            self.order, self.R = pivoted_qr((F[self.others] - T.T @ F[self.basic]).T)
        else:
            P = qp.P.block(rows, rows)
            noise = 4 * EPS * abs(P).max(initial=0)
            P = P[self.others] - T.T @ P[self.basic]
            self.order, self.R = pivoted_cholesky(P[:, self.others] - P[:, self.basic] @ T, noise)

    def multipliers(self, gradient: Array) -> Array:
        """The least change of ν that makes the gradient vanish on the basic variables."""
        return np.asarray(-gradient[self.basic] @ self.inverse)

    def step(self, gradient: Array, slack: Array) -> tuple[Array, float]:
        """A direction and how far to follow it: Newton's step, or a flat ray that descends."""
        rank = len(self.R)
        head, tail = self.order[:rank], self.order[rank:]
        R, S, g = self.R[:, :rank], self.R[:, rank:], gradient[self.others]
        half = _triangular(R, g[head], transposed=True)
        slope = g[tail] - half @ S
        noise = slack[self.others][tail] + 16 * EPS * (abs(half) @ abs(S))
        u, step = np.zeros(len(g)), np.zeros(len(gradient))
        if flat := bool((abs(slope) > noise).any()):
            u[tail] = np.where(abs(slope) > noise, -slope, 0)
            u[head] = -_triangular(R, S @ u[tail])
        else:
            u[head] = -_triangular(R, half)
        step[self.others] = u
        step[self.basic] = -self.T @ u
        return step, np.inf if flat else 1.0


def _triangular(R: Array, right: Array, transposed: bool = False) -> Array:
    return np.asarray(lapack.dtrtrs(R, right, trans=transposed)[0]) if len(R) else right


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
