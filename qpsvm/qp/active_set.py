"""An active-set method for min ½xᵀPx + qᵀx subject to Ax = b and lb ≤ x ≤ ub.

Every variable is at its lower bound, at its upper bound, or free. On the free set the optimum
solves a linear system, so each step is exact: go there, or as far as the first bound; then free
the variable that most violates the KKT conditions. This is the crossover that turns an approximate
answer into one with exact zeros, and the step that SMO takes where pair steps crawl.
See Scheinberg (2006), "An efficient implementation of an active set method for SVMs".
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm import clock
from qpsvm.arrays import EPS, Array, dense
from qpsvm.qp.face import Face
from qpsvm.qp.program import QP


@dataclass(frozen=True, eq=False)
class Descent:
    """Where `descend` ended, and why."""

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
    qp: QP,
    x: Array,
    tol: float,
    max_pivots: int,
    deadline: float = np.inf,
    nu: Array | None = None,
    known: tuple[Array, Array] | None = None,
) -> Descent:
    """Step from x until no gradient entry violates the KKT conditions by more than tol.

    Entries of x that equal a bound start there; the rest start free. Violations within rounding
    are left alone. The objective never rises. `deadline` is by `clock.now`. `known` is some
    point with P times it, which spares a pass over P if it differs from x in few entries.
    """
    A, F = dense(qp.A), qp.P.factor
    x = _balanced(qp, A, np.clip(x, qp.lb, qp.ub))
    nu = np.zeros(len(A)) if nu is None else nu
    image: Any = None if F is None else F.T @ x
    if F is not None:
        product = F @ image + qp.P.extra * x
    elif known and 2 * np.count_nonzero(x - known[0]) < np.count_nonzero(x):
        product = known[1] + qp.P @ (x - known[0])
    else:
        product = qp.P @ x
    size = None if F is None else abs(F)
    face = Face(qp, np.flatnonzero((x > qp.lb) & (x < qp.ub)))
    pivots = steps_on_face = 0
    converged = unbounded = False
    while True:
        rows = face.free
        nu = nu + face.multipliers(product + qp.q + nu @ A)
        gradient = product + qp.q + nu @ A
        terms = qp.P.magnitude(x) if size is None else size @ abs(image) + qp.P.extra * abs(x)
        allowed = np.maximum(tol, 2 * EPS * (terms + abs(qp.q) + abs(nu) @ abs(A)))
        # One Newton step is always taken, so that a point already within tol ends exact.
        stationary = steps_on_face > 0 and (abs(gradient[rows]) <= allowed[rows]).all()
        if stationary or steps_on_face > 3 or not len(rows):
            violation = np.where(x <= qp.lb, -gradient, gradient) * (qp.lb < qp.ub)
            violation[rows] = 0
            if (violation <= allowed).all():
                converged = bool((abs(gradient[rows]) <= 8 * allowed[rows]).all())
                break
            face.release(int(np.argmax(violation - allowed)))
            pivots += 1
            steps_on_face = 0
            continue
        if pivots > max_pivots or clock.now() > deadline:
            break

        direction, length = face.direction(gradient, allowed)
        step = direction[rows]
        bound = np.where(step > 0, qp.ub[rows], qp.lb[rows])
        room = np.divide(bound - x[rows], step, out=np.full(len(rows), np.inf), where=step != 0)
        length = min(length, room.min())
        if length == np.inf:
            unbounded = True
            break
        move = length * direction
        x = np.clip(x + move, qp.lb, qp.ub)
        steps_on_face += 1
        blocking = room == length
        if blocking.any():
            x[rows[blocking]] = bound[blocking]
            face.fix(*rows[blocking])
            pivots += 1
            steps_on_face = 0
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
