"""OSQP: operator splitting (ADMM)."""

from typing import Any

import numpy as np
from scipy import sparse

from qpsvm import clock, cost
from qpsvm.backends.exclusive import exclusive
from qpsvm.backends.protocol import Answer, Backend, Claim, Cost, Settings
from qpsvm.backends.sparse_form import factorisation_size, thin_factor
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.qp import QP, Point

_LEAST_PATIENCE = 4000  # iterations
_OPTIONS: dict[str, Any] = {
    "verbose": False,
    # Its infeasibility test also fires on solvable duals with large α, so it is all but off.
    "eps_prim_inf": 1e-15,
    "eps_dual_inf": 1e-15,
    "alpha": 1.8,
    # With a large C it can swap a solved point for a wrong one and still say "solved".
    "polishing": False,
    # A fixed count of iterations, so that runs repeat.
    "adaptive_rho_interval": 100,
}


class OSQP(Backend):
    name = "osqp"

    def cost(self, qp: QP) -> Cost:
        flops, entries = factorisation_size(qp)
        # With little curvature, as in a primal or a thin P, ADMM uses all of its patience.
        iterations = _LEAST_PATIENCE if len(qp.h) or thin_factor(qp) is not None else 1000
        seconds = 4 * flops * cost.SPARSE_FLOP + iterations * _iteration_seconds(qp)
        return Cost(seconds=seconds, bytes=80 * entries)

    def solve(self, qp: QP, settings: Settings) -> Answer:
        with ONE_IMPORT_AT_A_TIME:
            import osqp

        accuracy, (P, q, A, low, high) = settings.tol / 10, _standard_form(qp)
        # ADMM finds the active set long before the last digits, which crossover gets faster.
        patience = int(np.clip(0.1 / _iteration_seconds(qp), _LEAST_PATIENCE, 50_000))
        options = _OPTIONS | {
            "eps_abs": accuracy,
            "eps_rel": accuracy,
            "max_iter": settings.max_iterations or patience * 4**settings.effort,
            "time_limit": min(settings.time_limit, 1e9),
            # Beside u = Fᵀx, sigma is all the curvature that x has, and the pivot that it gets.
            "sigma": 1e-6 if len(q) > qp.n else 1e-10,
            # A box and one balance row arrive well scaled, and equilibration makes them worse.
            "scaling": 10 if len(qp.h) or len(qp.b) > 1 else 0,
        }
        with exclusive():
            solver = osqp.OSQP()
            try:
                solver.setup(P, q, A, low, high, **options)
            except osqp.OSQPException as error:
                return Answer(None, Claim.STOPPED, message=f"OSQP could not start (error {error})")
            if (x := settings.start) is not None:
                solver.warm_start(x=np.r_[x, qp.P.factor.T @ x] if len(q) > qp.n else np.array(x))
            clock.now()  # the last chance to hear of a Ctrl-C that another thread caught
            result = solver.solve(raise_error=False)
        status, info = osqp.SolverStatus, result.info
        if info.status_val == status.OSQP_SIGINT:
            raise KeyboardInterrupt
        z, nu, z_box, _ = np.split(result.y, np.cumsum([len(qp.h), len(qp.b), qp.n]))
        point = Point(result.x[: qp.n], z, nu, z_box)
        if info.status_val == status.OSQP_SOLVED:
            return Answer(point, Claim.OPTIMAL, accuracy, info.iter, lifted=len(q) > qp.n)
        usable = point.finite and "infeasible" not in info.status and "convex" not in info.status
        return Answer(point if usable else None, Claim.STOPPED, accuracy, info.iter, info.status)


def _iteration_seconds(qp: QP) -> float:
    return cost.MATRIX_ENTRY * factorisation_size(qp)[1] + cost.VECTOR_ENTRY * (qp.n + len(qp.h))


def _standard_form(qp: QP) -> tuple[Any, ...]:
    """(P, q, A, low, high) for min ½xᵀPx + qᵀx with low ≤ Ax ≤ high. P is its upper half."""
    A = sparse.vstack([sparse.csr_array(qp.G), sparse.csr_array(qp.A), sparse.eye_array(qp.n)])
    low, high = np.r_[np.full(len(qp.h), -np.inf), qp.b, qp.lb], np.r_[qp.h, qp.b, qp.ub]
    if (F := thin_factor(qp)) is None:
        P, q = sparse.triu(sparse.coo_array(qp.P.stored())), np.array(qp.q)
    else:  # u = Fᵀx joins the variables, and ½xᵀFFᵀx becomes ½‖u‖²
        zeros = np.zeros(F.shape[1])
        P, q = sparse.diags_array(np.r_[qp.P.extra, zeros + 1]), np.r_[qp.q, zeros]
        A = sparse.block_array([[A, None], [sparse.csr_array(F.T), -sparse.eye_array(len(zeros))]])
        low, high = np.r_[low, zeros], np.r_[high, zeros]
    return sparse.csc_matrix(P), q, sparse.csc_matrix(A), low, high
