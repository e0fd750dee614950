"""The hard-margin primal: the widest slab that separates the two classes."""

import math

import numpy as np

from qpsvm.arrays import scale_rows
from qpsvm.datasets import Data, Labels
from qpsvm.formulations.base import PrimalForm, side_by_side
from qpsvm.kernels import KernelLike
from qpsvm.problem import Problem
from qpsvm.qp import QP, Diagonal


class HardMarginPrimal(PrimalForm):
    """minimise ½‖w‖²  subject to  yᵢ(w·xᵢ + b) ≥ 1.

    The planes w·x + b = ±1 are 2/‖w‖ apart, so the shortest w gives the widest margin. If the
    convex hulls of the classes meet, no (w, b) is feasible.
    """

    hard = True

    def __init__(
        self, X: Data, y: Labels = None, *, kernel: KernelLike = None, intercept: bool = True
    ) -> None:
        super().__init__(X, y, math.inf, kernel=kernel, intercept=intercept)

    def state(self, problem: Problem) -> QP:
        X, y = problem.X, problem.sign
        n, d = X.shape
        k = len(problem.c)  # 1, or 0 without an intercept; E is k copies of the column y
        return QP(
            variables={"w": d, "b": k},
            # ½‖w‖². The intercept is free of charge.
            P=Diagonal(np.r_[np.ones(d), np.zeros(k)]),
            q=0,
            # −yᵢxᵢ·w − yᵢb ≤ −1
            inequalities={"margin": n},
            G=-side_by_side(scale_rows(y, X), problem.E),
            h=-1,
        )
