"""The primal and the dual with squared slack."""

import numpy as np
from scipy.sparse import eye_array

from qpsvm.arrays import scale_rows
from qpsvm.formulations.base import DualForm, Formulation, PrimalForm, side_by_side
from qpsvm.problem import Problem
from qpsvm.problem.squared_slack import squared_slack
from qpsvm.qp import QP, Diagonal, Gram


class _SquaredSlack(Formulation):
    _problem_of = staticmethod(squared_slack)


class SquaredSlackPrimal(_SquaredSlack, PrimalForm):
    """minimise ½‖w‖² + C Σξᵢ²  subject to  yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ.

    ξᵢ ≥ 0 needs no constraint: a negative slack would cost more and allow less.
    """

    def state(self, problem: Problem) -> QP:
        X, y, C = problem.X, problem.sign, 1 / (2 * problem.softness)
        n, d = X.shape
        k = len(problem.c)  # 1, or 0 without an intercept; E is k copies of the column y
        return QP(
            variables={"w": d, "b": k, "xi": n},
            # ½‖w‖² + C Σξᵢ²
            P=Diagonal(np.r_[np.ones(d), np.zeros(k), 2 * C]),
            q=0,
            # −yᵢxᵢ·w − yᵢb − ξᵢ ≤ −1
            inequalities={"margin": n},
            G=-side_by_side(scale_rows(y, X), problem.E, eye_array(n)),
            h=-1,
        )


class SquaredSlackDual(_SquaredSlack, DualForm):
    """maximise Σαᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼ (K(xᵢ, xⱼ) + δᵢⱼ/(2C))  subject to  αᵢ ≥ 0,  Σαᵢyᵢ = 0.

    This is the hard margin's dual with 1/(2C) on the diagonal. So α is unique, and ξᵢ = αᵢ/(2C).
    """

    needs_features = False

    def state(self, problem: Problem) -> QP:
        X, y = problem.X, problem.sign
        return QP(
            variables={"alpha": len(y)},
            P=Gram(problem.kernel, X, sign=y, extra=problem.softness),
            q=-1,
            equalities={"balance": len(problem.c)},
            A=problem.E.T,  # Σαᵢyᵢ = 0, if there is an intercept
            b=0,
            lb=0,
        )
