"""Solving and certifying a convex QP that is no SVM."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array
from qpsvm.backends import Backend, Claim, Settings
from qpsvm.errors import InputError, NoSolution, SolverFailed
from qpsvm.qp import QP, Point
from qpsvm.qp.residuals import Residual, residuals
from qpsvm.solution import Run, Status
from qpsvm.solution.certificate import condition_table
from qpsvm.solving.claims import Limits, ask, false_claim, malformed
from qpsvm.text import Printable, Table, count, figure, json_ready


@dataclass(frozen=True, eq=False, repr=False)
class QPSolution(Printable):
    qp: QP
    point: Point
    conditions: tuple[Residual, ...]
    run: Run

    @property
    def x(self) -> Array:
        return self.point.x

    @property
    def objective(self) -> float:
        return self.qp.objective(self.x)

    @property
    def status(self) -> Status:
        return self.run.status

    @property
    def optimal(self) -> bool:
        return self.status is Status.OPTIMAL

    def parts(self) -> list[str | Table]:
        qp = self.qp
        size = f"{count(qp.n, 'variable')} and {count(len(qp.h) + len(qp.b), 'constraint')}"
        x = ", ".join(figure(v, ".6g") for v in self.x[:8]) + ", …" * (qp.n > 8)
        head = f"A QP in {size}.\n{self.run.sentence()}\nObjective {figure(self.objective, '.10g')}"
        return [f"{head}; x = ({x}).", condition_table(self.conditions)]

    def to_dict(self) -> Any:
        conditions = {c.key: c.to_dict() for c in self.conditions}
        found = {"objective": self.objective, "certificate": conditions}
        return json_ready(vars(self.run) | found | vars(self.point))


def solve_qp(qp: QP, backend: Backend, limits: Limits) -> QPSolution:
    """The backend's answer to a convex QP, judged by the QP's own KKT conditions."""
    if not backend.accepts(qp):
        raise InputError(f"{backend.name} cannot take a QP of this shape. Use cvxopt or cvxpy.")
    limits.admit(backend.cost(qp), backend)
    start, tries = time.monotonic(), []
    # A solver's tolerance is in its own norms. If that is not enough here, ask for more.
    for tol in limits.tol, limits.tol / 1e2, limits.tol / 1e4:
        left = limits.time_limit - (time.monotonic() - start)
        answer = ask(backend, qp, Settings(tol, max(left, 1e-3)))
        if not (fault := malformed(qp, answer)) and answer.point is not None:
            fault = false_claim(qp, answer)
            conditions = residuals(qp, answer.point, limits.tol)
            tries.append((max(c.value + c.rounding for c in conditions), answer, conditions, fault))
            if tries[-1][0] <= limits.tol:
                break
        if fault or answer.claim != Claim.OPTIMAL:
            break
    if not tries or min(miss for miss, *_ in tries) > limits.tol:
        _require_optimum(qp)
    if not tries:
        raise SolverFailed(
            f"{backend.name} failed: {fault or answer.message}. Try another backend."
        )
    miss, answer, conditions, fault = min(tries, key=lambda attempt: attempt[0])
    status, note = Status.OPTIMAL, ""
    if miss > limits.tol:
        status = Status.FAULTY if fault else Status.INACCURATE
        note = fault or f"its residuals reach {miss:.1e}, above tol = {limits.tol:g}"
    seconds = time.monotonic() - start
    run = Run(
        "QP", backend.name, status, note, backend.solver, None, None, answer.iterations, 0, seconds
    )
    assert answer.point is not None
    return QPSolution(qp, answer.point, conditions, run)


def _require_optimum(qp: QP) -> None:
    """Raise NoSolution if a linear program shows the QP to be infeasible or unbounded."""
    from scipy.optimize import linprog

    G, A = sparse.csr_array(qp.G), sparse.csr_array(qp.A)
    if linprog(0 * qp.q, G, qp.h, A, qp.b, np.c_[qp.lb, qp.ub]).status == 2:
        raise NoSolution("The QP is infeasible: no x meets all its constraints. Check their signs.")
    flat = sparse.vstack([A, sparse.csr_array(qp.P.stored())])
    cone = np.c_[np.isfinite(qp.lb) - 1.0, 1.0 - np.isfinite(qp.ub)]
    ray = linprog(qp.q, G, 0 * qp.h, flat, np.zeros(flat.shape[0]), cone)
    if ray.status == 0 and ray.fun < -1e-6 * abs(qp.q).max():
        d = ray.x
        if (abs(flat @ d) <= 1e-12 * (abs(flat) @ abs(d))).all():
            raise NoSolution("The QP is unbounded below. Check q and the bounds.", d)
