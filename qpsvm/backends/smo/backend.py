"""SMO as a backend."""

from dataclasses import dataclass

import numpy as np

from qpsvm import cost
from qpsvm.arrays import dense
from qpsvm.backends.protocol import Answer, Backend, Claim, Cost, Settings
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.qp import QP, Gram


@dataclass(frozen=True)
class SMO(Backend):
    """Sequential minimal optimisation, which moves two variables at a time.

    As LIBSVM does, it stops when no pair violates the KKT conditions by more than tol.
    `cache_size` is the megabytes for rows of P. The vector kernels need none.
    """

    cache_size: float = 500
    name = "smo"
    matrix_free = True
    exact_zeros = True

    def accepts(self, qp: QP) -> bool:
        boxed = not len(qp.h) and np.isfinite(qp.lb).all() and (qp.lb <= qp.ub).all()
        if not boxed or len(qp.b) > 2:
            return False
        A = dense(qp.A)
        # A second equality must fix Σx, as in a ν-SVM. Pairs are then drawn from one side.
        by_sides = len(A) < 2 or ((A[1] == 1).all() and not qp.lb.any())
        return bool(by_sides and (abs(A) == 1).all())

    def cost(self, qp: QP) -> Cost:
        # Optimistic, as for few support vectors: the time limit itself ends a slower run.
        entries = qp.P.X.size if isinstance(qp.P, Gram) and qp.P.X.ndim == 2 else 0
        return Cost(seconds=cost.smo(qp.n), bytes=200.0 * qp.n + 12.0 * min(entries, 1000 * qp.n))

    def solve(self, qp: QP, settings: Settings) -> Answer:
        with ONE_IMPORT_AT_A_TIME:
            from qpsvm.backends.smo.solver import Solver  # and with it numba

        solver = Solver(qp, settings, self.cache_size * 2**20)
        if not solver.state.feasible:
            return Answer(None, Claim.STOPPED, message="no point of the box meets the equality")
        shortfall = solver.solve()
        claim = Claim.STOPPED if shortfall else Claim.OPTIMAL
        return Answer(solver.state.point(), claim, solver.accuracy, solver.stages.steps, shortfall)
