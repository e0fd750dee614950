"""Dual coordinate descent as a backend."""

from dataclasses import dataclass, replace

import numpy as np

from qpsvm import cost
from qpsvm.arrays import scale_rows
from qpsvm.backends.protocol import Answer, Backend, Claim, Cost, Settings
from qpsvm.backends.smo import SMO
from qpsvm.errors import InputError
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.qp import QP, Gram


@dataclass(frozen=True)
class DCD(Backend):
    """Dual coordinate descent on P = FFᵀ, with Newton steps where that crawls and F is narrow.

    A step costs one row of F, and P is never formed. It stops as SMO does, when no pair violates
    the KKT conditions by more than tol. The two share that rule's bookkeeping, but no step.
    """

    name = "dcd"
    matrix_free = True
    exact_zeros = True

    def accepts(self, qp: QP) -> bool:
        factored = isinstance(qp.P, Gram) and qp.P.kernel.is_linear and not qp.P.extra.any()
        return factored and len(qp.b) <= 1 and SMO().accepts(qp)

    def cost(self, qp: QP) -> Cost:
        entries = qp.P.X.size if isinstance(qp.P, Gram) else 0
        return Cost(seconds=10 * cost.MATRIX_ENTRY * entries, bytes=200.0 * qp.n + 12.0 * entries)

    def solve(self, qp: QP, settings: Settings) -> Answer:
        with ONE_IMPORT_AT_A_TIME:
            from qpsvm.backends.dcd.rows import Rows  # and with it numba
            from qpsvm.backends.dcd.solver import minimise
            from qpsvm.backends.smo.iterate import Iterate

        P, n = qp.P, qp.n
        if not (isinstance(P, Gram) and self.accepts(qp)):
            raise InputError("dcd takes only the dual of a linear kernel. Use smo or auto.")
        signed = Iterate(qp, settings.start)
        if not signed.feasible:
            return Answer(None, Claim.STOPPED, message="no point of the box meets the equality")
        s = signed.s
        if np.array_equal(s, P.sign):
            rows = Rows.of(P.X)[P.index]
        else:
            rows = Rows.of(scale_rows(s * P.sign, P.X[P.index]))
        box, total = (signed.low[:n], signed.high[:n]), qp.b[0] if len(qp.b) else None
        end = minimise(rows, -s * qp.q, box, total, replace(settings, start=signed.beta[:n]))
        signed.move_to(s * end.beta, s * end.gradient)
        claim = Claim.STOPPED if end.shortfall else Claim.OPTIMAL
        accuracy = settings.tol / min(signed.unit, 1)
        return Answer(signed.point(), claim, accuracy, end.steps, end.shortfall)
