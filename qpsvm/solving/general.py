"""Solving and certifying a convex QP that is no SVM."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array
from qpsvm.backends import Backend, Claim, Settings
from qpsvm.errors import InputError, NoSolution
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


def solve_qp(qp: QP, backend: Backend, limits: Limits) -> QPSolution | Run:
    """The backend's answer to a convex QP, judged by the QP's own KKT conditions."""
    if not backend.accepts(qp):
        raise InputError(f"{backend.name} cannot take a QP of this shape. Use cvxopt or cvxpy.")
    limits.admit(backend.cost(qp), backend)
    began, found = time.monotonic(), list[QPSolution]()
    # A solver's tolerance is in its own norms. If that is not enough here, ask for more.
    for tol in limits.tol, limits.tol / 1e2, limits.tol / 1e4:
        left = limits.time_limit - (time.monotonic() - began)
        answer = ask(backend, qp, Settings(tol, max(left, 1e-3)))
        run = Run("QP", backend.name, Status.INACCURATE, answer.message, backend.solver)
        run = replace(run, iterations=answer.iterations, seconds=time.monotonic() - began)
        if (fault := malformed(qp, answer)) or answer.point is None:
            run = replace(run, status=Status.FAULTY, note=fault) if fault else run
            break
        solution = QPSolution(qp, answer.point, residuals(qp, answer.point, limits.tol), run)
        if all(condition.holds for condition in solution.conditions):
            return replace(solution, run=replace(run, status=Status.OPTIMAL, note=""))
        run = replace(run, note=f"its residuals reach {_miss(solution):.1e}, above {limits.tol:g}")
        if fault := false_claim(qp, answer):
            run = replace(run, status=Status.FAULTY, note=fault)
        found.append(replace(solution, run=run))
        if fault or answer.claim != Claim.OPTIMAL:
            break
    _require_optimum(qp)
    return min(found, key=_miss) if found else run


def _miss(solution: QPSolution) -> float:
    return max(condition.value + condition.rounding for condition in solution.conditions)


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
