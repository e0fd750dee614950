"""Solving and certifying a convex QP that is no SVM."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm import clock
from qpsvm.arrays import Array
from qpsvm.backends import Backend, Claim, Settings
from qpsvm.check.certificate import condition_table
from qpsvm.check.convexity import UNDECIDED
from qpsvm.check.tolerances import RAY_GAIN, RAY_SLACK
from qpsvm.errors import InputError, NoSolution, SolverFailed
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.qp import QP, Dense, Point
from qpsvm.qp.residuals import Residual, residuals
from qpsvm.solution import Run, Status
from qpsvm.solving.claims import ask, false_claim, malformed
from qpsvm.solving.options import Options
from qpsvm.text import Printable, Table, count, figure, json_ready


@dataclass(frozen=True, eq=False, repr=False)
class QPSolution(Printable):
    qp: QP
    point: Point
    conditions: tuple[Residual, ...]
    run: Run
    proven_convex: bool = True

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

    @property
    def residual(self) -> float:
        """The largest KKT residual, with its rounding."""
        return max(condition.value + condition.rounding for condition in self.conditions)

    def parts(self) -> list[str | Table]:
        qp = self.qp
        size = f"{count(qp.n, 'variable')} and {count(len(qp.h) + len(qp.b), 'constraint')}"
        x = ", ".join(figure(v, ".6g") for v in self.x[:8]) + (", …" if qp.n > 8 else "")
        head = f"A QP in {size}.\n{self.run.sentence()}\nObjective {figure(self.objective, '.10g')}"
        parts: list[str | Table] = [f"{head}; x = ({x}).", condition_table(self.conditions)]
        return parts if self.proven_convex else [*parts, UNDECIDED]

    def to_dict(self) -> Any:
        conditions = {c.key: c.to_dict() for c in self.conditions}
        found: dict[str, Any] = {"objective": self.objective, "certificate": conditions}
        found["convex"] = False if self.status is Status.NONCONVEX else self.proven_convex or None
        return json_ready(vars(self.run) | found | vars(self.point))


def require_well_formed(qp: QP) -> None:
    """Refuse what solvers would each read in their own way."""
    P = qp.P.matrix if isinstance(qp.P, Dense) else np.zeros((1, 1))
    for name, part in {"P": P, "q": qp.q, "G": qp.G, "h": qp.h, "A": qp.A, "b": qp.b}.items():
        if not np.isfinite(part.data if sparse.issparse(part) else part).all():
            raise InputError(f"{name} has NaN or infinity. Only lb and ub may be infinite.")
    if not ((qp.lb < np.inf) & (qp.ub > -np.inf)).all():
        raise InputError("A bound is NaN or infinite on the wrong side. Check lb and ub.")
    if abs(P - P.T).max() > 1e-10 * abs(P).max():
        raise InputError("P is not symmetric. Pass both triangles, or (P + Pᵀ) / 2.")


def solve_qp(qp: QP, backend: Backend, options: Options) -> QPSolution:
    """The backend's answer to a convex QP, judged by the QP's own KKT conditions."""
    # Residuals count against their terms or against 1, which a tiny objective would always meet.
    size = max(abs(qp.q).max(), abs(qp.P.diagonal()).max())
    if not 0 < size < 0.5:
        return _solve_as_stated(qp, backend, options)
    factor = 2.0 ** -np.floor(np.log2(size))
    P, q = factor * qp.P.stored(), factor * qp.q
    larger = QP(P, q, qp.G, qp.h, qp.A, qp.b, qp.lb, qp.ub, factor * qp.r)
    solution = _solve_as_stated(larger, backend, options)
    x, *multipliers = vars(solution.point).values()
    return replace(solution, qp=qp, point=Point(x, *(m / factor for m in multipliers)))


def _solve_as_stated(qp: QP, backend: Backend, options: Options) -> QPSolution:
    if not backend.accepts(qp):
        raise InputError(f"{backend.name} cannot take a QP of this shape. Use cvxopt or cvxpy.")
    options.admit(backend.cost(qp), backend)
    began, found = clock.now(), list[QPSolution]()
    # A solver's tolerance is in its own norms. If that is not enough here, ask for more.
    for tol in options.tol, options.tol / 1e2, options.tol / 1e4:
        left = options.time_limit - (clock.now() - began)
        answer = ask(backend, qp, Settings(tol, max(left, 1e-3), start=options.start))
        run = Run("QP", backend.name, Status.OPTIMAL, solver=backend.solver)
        run = replace(run, iterations=answer.iterations, seconds=clock.now() - began)
        if (fault := malformed(qp, answer)) or answer.point is None:
            run = (
                run.faulty("backend", fault) if fault else run.inaccurate("backend", answer.message)
            )
            break
        solution = QPSolution(qp, answer.point, residuals(qp, answer.point, options.tol), run)
        run = replace(run, own_kkt=solution.residual)
        if all(condition.holds for condition in solution.conditions):
            return replace(solution, run=replace(run, own=True))
        note = f"its residuals reach {solution.residual:.1e}, above {options.tol:g}"
        fault = false_claim(qp, answer)
        run = run.faulty("backend", fault) if fault else run.inaccurate("backend", note)
        found.append(replace(solution, run=run))
        if fault or answer.claim != Claim.OPTIMAL:
            break
    _require_optimum(qp, options.time_limit)
    if not found:
        raise SolverFailed.of(run)
    return min(found, key=lambda solution: solution.residual)


def _require_optimum(qp: QP, seconds: float) -> None:
    """Raise NoSolution on checked evidence that the QP is infeasible or unbounded."""
    G, A, identity = sparse.csr_array(qp.G), sparse.csr_array(qp.A), sparse.eye_array(qp.n)
    right = np.r_[qp.h, qp.b, -qp.b, -qp.lb, qp.ub]
    rows = sparse.vstack([G, A, -A, -identity, identity], format="csr")[np.isfinite(right)]
    right = right[np.isfinite(right)]
    # Farkas: a sum of the constraints, with weights ≥ 0, that reads 0 ≤ a negative number.
    if _ray(right, sparse.vstack([rows.T, -rows.T]), 0, seconds) is not None:
        raise NoSolution("The QP is infeasible: no x meets all its constraints. Check their signs.")
    P = sparse.csr_array(qp.P.stored())
    if (d := _ray(qp.q, sparse.vstack([rows, P, -P]), -1, seconds)) is not None:
        raise NoSolution("The QP is unbounded below. Check q and the bounds.", d)


def _ray(cost: Array, M: Any, lowest: float, seconds: float) -> Array | None:
    """d in [lowest, 1] with Md ≤ 0 and cost·d < 0. HiGHS drops tiny entries, so d is checked."""
    with ONE_IMPORT_AT_A_TIME:
        from scipy.optimize import linprog

    if not cost.any():
        return None
    zeros, options = np.zeros(M.shape[0]), {"time_limit": min(seconds, 1e9)}
    d = linprog(cost / abs(cost).max(), M, zeros, bounds=(lowest, 1), options=options).x
    if d is None:
        return None
    d[abs(d) < RAY_SLACK] = 0
    holds = (M @ d <= RAY_SLACK * (abs(M) @ abs(d))).all()
    return d if holds and cost @ d < -RAY_GAIN * (abs(cost) @ abs(d)) else None
