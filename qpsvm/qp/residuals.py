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


class _Equations:
    """The two sides of a QP's KKT conditions at a point. Primal rows are G, A, then the bounds."""

    def __init__(self, qp: QP, point: Point) -> None:
        x, z, nu, z_box = point.x, point.z, point.nu, point.z_box
        Px, G, A = qp.P @ x, abs(qp.G), abs(qp.A)
        self.objective = float(x @ (Px / 2 + qp.q) + qp.r)
        rows = np.r_[qp.G @ x - qp.h, abs(qp.A @ x - qp.b)]
        self.excess = np.r_[rows, np.fmax(qp.lb - x, x - qp.ub)]
        self.row_terms = np.r_[G @ abs(x) + abs(qp.h), A @ abs(x) + abs(qp.b), abs(x)]
        self.forces = np.array([Px, qp.q, qp.G.T @ z, qp.A.T @ nu, z_box])
        self.gradient = abs(self.forces.sum(axis=0))
        self.terms = qp.P.magnitude(x) + abs(qp.q) + G.T @ abs(z) + A.T @ abs(nu) + abs(z_box)
        bound = np.where(z_box > 0, qp.ub, qp.lb)
        absent = np.isinf(bound)
        self.wrong_sign = np.r_[-z, abs(z_box) * absent]
        self.multipliers = abs(np.r_[z, nu, z_box])
        self.distances = abs(np.r_[rows, np.where(absent, x, bound) - x])


def residuals(qp: QP, point: Point, tol: float) -> tuple[Residual, ...]:
    """Primal and dual feasibility, stationarity, complementary slackness and the gap.

    Each equation is measured against the size of its own terms, or 1 if that is larger.
    """
    at, x = _Equations(qp, point), abs(point.x)
    products, size = at.multipliers * at.distances, max(1.0, abs(at.objective))
    gap = products.sum() + at.gradient @ x  # to first order, the objective is off by no more
    noise = 4 * EPS * (at.multipliers @ at.row_terms + at.terms @ x)
    return (
        worst("primal feasibility", at.excess / np.maximum(1, at.row_terms), tol),
        worst("dual feasibility", at.wrong_sign / at.multipliers.max(initial=1), tol),
        worst("stationarity", at.gradient / np.maximum(1, at.terms), tol),
        worst("complementary slackness", products / size, tol),
        Residual("duality gap", float(gap / size), tol, float(noise / size)),
    )


def normwise_misses(qp: QP, point: Point, *, lifted: bool = False) -> dict[str, float]:
    """The residuals beyond rounding, against the largest term anywhere: what solvers promise.

    A solver that is `lifted` has variables of its own, so its errors are relative to x as well, and
    reach Px before its terms cancel.
    """
    at, x = _Equations(qp, point), abs(point.x)
    primal_size, dual_size = at.row_terms.max(initial=1), abs(at.forces).max(initial=1)
    if lifted:
        dual_size = max(dual_size, primal_size, at.terms.max(), at.multipliers.max())
    # A multiplier that is only noise must not be multiplied by a bound that is far away.
    gap = at.multipliers @ np.minimum(at.distances, primal_size)
    gap_size = max(1, abs(at.objective), at.multipliers.sum() * primal_size, dual_size * x.sum())
    return {
        "primal feasibility": at.excess.max() / primal_size,
        "dual feasibility": at.wrong_sign.max() / at.multipliers.max(initial=dual_size),
        "stationarity": (at.gradient.max() - 1e3 * EPS * at.terms.max()) / dual_size,
        "complementary slackness": gap / gap_size,
    }
