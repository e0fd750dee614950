"""The dual: one multiplier per point, and the data only through inner products."""

from qpsvm.arrays import scale_rows
from qpsvm.formulations.base import DualForm
from qpsvm.problem import Problem
from qpsvm.qp import QP, Factored


class Dual(DualForm):
    """maximise Σαᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼ xᵢ·xⱼ  subject to  0 ≤ αᵢ ≤ C,  Σαᵢyᵢ = 0.

    Then w = Σαᵢyᵢxᵢ, and b is the multiplier of Σαᵢyᵢ = 0. The points with αᵢ > 0 are the support
    vectors. C = inf gives the dual of the hard margin.
    """

    def state(self, problem: Problem) -> QP:
        X, y, C = problem.X, problem.sign, problem.C
        return QP(
            variables={"alpha": len(y)},
            # A QP minimises, so the signs turn: ½αᵀPα − Σαᵢ with Pᵢⱼ = (yᵢxᵢ)·(yⱼxⱼ).
            P=Factored(scale_rows(y, X)),
            q=-1,
            # Σαᵢyᵢ = 0. E is the column y, or has none if there is no intercept.
            equalities={"balance": len(problem.c)},
            A=problem.E.T,
            b=0,
            # 0 ≤ αᵢ ≤ C
            lb=0,
            ub=C,
        )
