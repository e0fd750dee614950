"""The KKT residuals of any QP at a point, computed from the QP alone."""

from dataclasses import dataclass

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.qp.program import QP, Point


@dataclass(frozen=True)
class Residual:
    """How far one condition is from holding, and how far rounding could have moved that figure."""

    name: str
    value: float
    limit: float
    rounding: float = 0.0
    row: int | None = None  # where it is worst

    @property
    def holds(self) -> bool:
        return self.value + self.rounding <= self.limit

    @property
    def fails(self) -> bool:
        """Violated beyond rounding. A condition that neither holds nor fails is undecided."""
        return not self.value - self.rounding <= self.limit

    @property
    def state(self) -> str:
        return "holds" if self.holds else "fails" if self.fails else "undecided"

    @property
    def key(self) -> str:
        return self.name.replace(" ", "_")

    def to_dict(self) -> dict[str, object]:
        return vars(self) | {"state": self.state}

    def __float__(self) -> float:
        return self.value


def worst(name: str, misses: Array, limit: float, rounding: Array | float = 0.0) -> Residual:
    """The largest of one condition's misses; a negative miss is room to spare."""
    value = float(misses.max(initial=0.0))
    ceiling = float((misses + rounding).max(initial=0.0))
    return Residual(name, value, limit, ceiling - value, int(misses.argmax()) if value else None)


def residuals(qp: QP, point: Point, tol: float, *, normwise: bool = False) -> tuple[Residual, ...]:
    """Primal and dual feasibility, stationarity, complementary slackness and the gap.

    Each equation is measured against the size of its own terms, or 1 if that is larger. With
    `normwise` it is measured against the largest term anywhere, which is the weaker promise that
    solvers make. Primal rows count through G, then A, then the bounds.
    """
    x, z, nu, z_box = point.x, point.z, point.nu, point.z_box
    Px, size_G, size_A = qp.P @ x, abs(qp.G), abs(qp.A)

    def relative(miss: Array, terms: Array) -> Array:
        if normwise:
            terms = np.concatenate([terms, x, z, nu, z_box, qp.q])
        return np.asarray(miss / np.maximum(1, abs(terms).max() if normwise else terms))

    excess = np.concatenate([qp.G @ x - qp.h, abs(qp.A @ x - qp.b), np.fmax(qp.lb - x, x - qp.ub)])
    row_terms = np.concatenate([size_G @ abs(x) + abs(qp.h), size_A @ abs(x) + abs(qp.b), abs(x)])
    gradient = Px + qp.q + qp.G.T @ z + qp.A.T @ nu + z_box
    terms = qp.P.magnitude(x) + abs(qp.q) + size_G.T @ abs(z) + size_A.T @ abs(nu) + abs(z_box)

    bound = np.where(z_box > 0, qp.ub, qp.lb)
    absent = np.isinf(bound)
    wrong_sign = np.concatenate([-z, abs(z_box) * absent])
    multipliers = abs(np.concatenate([z, nu, z_box]))
    products = multipliers * abs(np.concatenate([excess[: -qp.n], np.where(absent, x, bound) - x]))
    # To first order, the objective is off by no more than these products.
    total = products.sum() + abs(gradient) @ abs(x)
    noise = 4 * EPS * (multipliers @ row_terms + terms @ abs(x))
    size = max(1.0, abs(x @ (Px / 2 + qp.q) + qp.r))
    if normwise:
        total = products.sum()
        size = max(size, terms @ abs(x), multipliers.sum() * row_terms.max())
    return (
        worst("primal feasibility", relative(excess, row_terms), tol),
        worst("dual feasibility", relative(wrong_sign, multipliers.max(keepdims=True)), tol),
        worst("stationarity", relative(abs(gradient), terms), tol),
        worst("complementary slackness", products / size, tol, 0.0),
        Residual("duality gap", float(total / size), tol, 0.0 if normwise else float(noise / size)),
    )
