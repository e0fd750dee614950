"""One chunk: a few variables of a large dual, stated as a small QP while the others stay fixed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qpsvm.arrays import Array, dense
from qpsvm.check.textbook import textbook_primal
from qpsvm.kernels import Linear
from qpsvm.problem import Problem
from qpsvm.qp import QP, Factored, Point


class Step(NamedTuple):
    """What a backend's answer to a chunk adds to the variables, the multipliers ν, and w."""

    x: Array
    nu: Array
    w: Array | None = None  # from a primal alone


@dataclass(frozen=True, eq=False)
class DualChunk:
    """minimise ½δᵀPδ + gᵀδ  subject to  Aδ = miss,  lb ≤ x + δ ≤ ub, on some rows of a dual.

    g is the gradient at x. The unknown is the step δ and not x + δ, because solvers measure their
    errors against the size of their data, and g and δ shrink as the optimum nears. The backend
    gets δ in units of s², as under `Rescaling`.
    """

    dual: QP
    rows: Array
    x: Array
    gradient: Array
    miss: Array
    s: float

    def state(self) -> QP:
        dual, rows, scale, F = self.dual, self.rows, self.s**2, self.dual.P.factor
        P: Factored | Array
        if F is not None and 2 * F.shape[1] < len(rows):
            P = Factored(self.s * F[rows], scale * dual.P.extra[rows])
        else:
            P = dual.P.block(rows, rows)
            P = (P + P.T) * (scale / 2)  # solvers read one triangle
        return QP(
            P,
            self.gradient,
            A=dense(dual.A[:, rows]),
            b=self.miss / scale,
            lb=(dual.lb[rows] - self.x) / scale,
            ub=(dual.ub[rows] - self.x) / scale,
        )

    def read(self, qp: QP, point: Point) -> Step:
        return Step(point.x * self.s**2, point.nu)


@dataclass(frozen=True, eq=False)
class PrimalChunk(DualChunk):
    """The primal of the same chunk, in the steps u of w and v of b.

        minimise  ½‖u‖² + u·Fᵀx + v·(Ax + miss) + Σ lossᵢ(ξᵢ)  subject to  Fu + Aᵀv + ξ ≥ shortfall

    F holds the rows signᵢφ(xᵢ), and the shortfall is their targets less their margins so far. The
    multipliers of these constraints are x + δ.
    """

    problem: Problem

    def _features(self) -> tuple[Array, Array | None]:
        """F; or, if it is wide, its coordinates in a basis of its rows' span, and that basis."""
        F = self.dual.P.factor[self.rows]
        if F.shape[1] <= F.shape[0]:
            return F, None
        basis, R = np.linalg.qr(dense(F).T)
        return R.T, basis

    def state(self) -> QP:
        p, rows, scale = self.problem, self.rows, self.s**2
        F, x = self.s * self._features()[0], self.x / scale
        part = replace(
            p,
            kernel=Linear(),
            X=F,
            index=np.arange(len(rows)),
            sign=np.ones(len(rows)),
            C=p.C[rows] / scale,
            target=p.softness[rows] * self.x - self.gradient,
            E=p.E[rows],
            c=x @ p.E[rows] + self.miss / scale,
            softness=p.softness[rows] * scale,
        )
        qp = textbook_primal(part)
        q = np.array(qp.q)
        q[qp.variables["w"]] = F.T @ x
        sizes = {name: at.stop - at.start for name, at in qp.variables.items()}
        return QP(qp.P, q, qp.G, qp.h, lb=qp.lb, variables=sizes, inequalities={"margin": len(x)})

    def read(self, qp: QP, point: Point) -> Step:
        u, basis = self.s * point.x[qp.variables["w"]], self._features()[1]
        x = point.z * self.s**2 - self.x
        return Step(x, point.x[qp.variables["b"]], u if basis is None else basis @ u)
