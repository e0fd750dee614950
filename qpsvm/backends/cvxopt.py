"""CVXOPT's interior-point method, with Newton systems solved through the QP's structure."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm import clock, cost
from qpsvm.arrays import Array
from qpsvm.backends.newton import NewtonSystem
from qpsvm.backends.protocol import Answer, Backend, Claim, Cost, Settings
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.qp import QP, Point


class CVXOPT(Backend):
    name = "cvxopt"
    warm_starts = False

    def cost(self, qp: QP) -> Cost:
        flops, entries = NewtonSystem.size(qp)
        return Cost(seconds=cost.interior_point(flops, qp.n + len(qp.h)), bytes=32 * entries)

    def solve(self, qp: QP, settings: Settings) -> Answer:
        deadline, system = clock.now() + settings.time_limit, NewtonSystem(qp)
        accuracy, most = settings.tol / 10, settings.max_iterations or (80 if qp.n < 5000 else 300)
        answer = _attempt(qp, system, accuracy, most, deadline, refine=qp.n < 5000 or not len(qp.h))
        # Asked for more than float64 can give, the iterates pass the optimum and fall apart.
        # CVXOPT returns only the last one, so the remedy is to ask again for less.
        if answer.claim is Claim.STOPPED and not settings.max_iterations:
            for less in (accuracy * 1e4, most), (accuracy * 1e4, 25):
                if clock.now() > deadline:
                    break
                if (retry := _attempt(qp, system, *less, deadline)).point:
                    return retry
        return answer


def _attempt(
    qp: QP, system: NewtonSystem, accuracy: float, most: int, deadline: float, refine: bool = True
) -> Answer:
    with ONE_IMPORT_AT_A_TIME:
        from cvxopt import matrix, solvers

    # CVXOPT takes no infinite bounds, so the finite ones become rows of G.
    lower, upper = np.flatnonzero(np.isfinite(qp.lb)), np.flatnonzero(np.isfinite(qp.ub))
    identity, m = sparse.eye_array(qp.n, format="csr"), len(qp.h)
    box = sparse.vstack([-identity[lower], identity[upper]], format="csr")
    G = sparse.vstack([sparse.csr_array(qp.G), box], format="csr")
    G_T, bounded, factorisations = G.T, np.r_[lower, upper], 0

    def kktsolver(W: Any) -> Callable[[Any, Any, Any], None]:
        nonlocal factorisations
        factorisations += 1
        if factorisations > 2 and clock.now() > deadline:
            raise ArithmeticError  # CVXOPT then returns its current iterate
        root = _view(W["di"]).copy()
        weights = root**2
        solve = system.factorise(weights[:m], np.bincount(bounded, weights[m:], qp.n))

        def step(x: Any, y: Any, z: Any) -> None:
            x, y, z = _view(x), _view(y), _view(z)
            x[:], y[:] = solve(x + G_T @ (weights * z), y)
            z[:] = root * (G @ x - z)

        return step

    options: dict[str, float] = {"show_progress": False, "maxiters": most}
    options |= {
        "abstol": accuracy / 1e3,
        "reltol": accuracy,
        "feastol": accuracy,
        "refinement": int(refine),
    }
    q, h, b = (matrix(np.array(v)) for v in (qp.q, np.r_[qp.h, -qp.lb[lower], qp.ub[upper]], qp.b))
    operators = _operator(system.P, system.P), _operator(G, G_T), _operator(qp.A, qp.A.T)
    try:
        with np.errstate(all="ignore"):
            result = solvers.qp(
                operators[0],
                q,
                operators[1],
                h,
                operators[2],
                b,
                kktsolver=kktsolver,
                options=options,
            )
    except (ArithmeticError, ValueError) as error:
        return Answer(None, Claim.STOPPED, message=f"CVXOPT broke down ({error})")
    x, nu, z = (_view(result[key]).copy() for key in "xyz")
    point = Point(x, z[:m], nu, box.T @ z[m:])
    if result["status"] == "optimal":
        return Answer(point, Claim.OPTIMAL, accuracy, result["iterations"])
    why = "reached the time limit" if clock.now() > deadline else "stopped making progress"
    return Answer(
        point if point.finite else None, Claim.STOPPED, accuracy, result["iterations"], why
    )


def _view(vector: Any) -> Array:
    """A CVXOPT column as a numpy vector on the same memory."""
    return np.asarray(vector).reshape(-1)


def _operator(matrix: Any, transposed: Any) -> Callable[..., None]:
    """y ← alpha · matrix · x + beta · y, the form in which CVXOPT takes a matrix-free operand."""

    def multiply(x: Any, y: Any, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
        product, y = (matrix if trans == "N" else transposed) @ _view(x), _view(y)
        y *= beta
        y += alpha * product

    return multiply
