"""The soft-margin primal: points may enter the margin, at a price."""

import numpy as np
from scipy.sparse import eye_array

from qpsvm.arrays import scale_rows
from qpsvm.errors import InputError
from qpsvm.formulations.base import PrimalForm, side_by_side
from qpsvm.problem import Problem
from qpsvm.qp import QP, Diagonal


class SoftMarginPrimal(PrimalForm):
    """minimise ½‖w‖² + C Σξᵢ  subject to  yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ,  ξᵢ ≥ 0.

    The slack ξᵢ is how far point i falls short of its margin, and above 1 it is misclassified.
    A solution always exists. A large C buys few violations with a narrow margin.
    """

    hard = False

    def state(self, problem: Problem) -> QP:
        if problem.hard:
            raise InputError("C = inf allows no slack. Use HardMarginPrimal, or a finite C.")
        X, y, C = problem.X, problem.sign, problem.C
        n, d = X.shape
        k = len(problem.c)  # 1, or 0 without an intercept; E is k copies of the column y
        return QP(
            variables={"w": d, "b": k, "xi": n},
            # ½‖w‖² + C Σξᵢ
            P=Diagonal(np.r_[np.ones(d), np.zeros(k + n)]),
            q=np.r_[np.zeros(d + k), C],
            # −yᵢxᵢ·w − yᵢb − ξᵢ ≤ −1
            inequalities={"margin": n},
            G=-side_by_side(scale_rows(y, X), problem.E, eye_array(n)),
            h=-1,
            # ξᵢ ≥ 0
            lb=np.r_[np.full(d + k, -np.inf), np.zeros(n)],
        )
