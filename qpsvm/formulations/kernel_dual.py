"""The kernel dual: the dual with K(xᵢ, xⱼ) in place of xᵢ·xⱼ."""

from numpy.typing import ArrayLike

from qpsvm.datasets import Data, Labels
from qpsvm.formulations.base import DualForm
from qpsvm.kernels import KernelLike
from qpsvm.problem import Problem
from qpsvm.qp import QP, Gram


class KernelDual(DualForm):
    """maximise Σαᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼ K(xᵢ, xⱼ)  subject to  0 ≤ αᵢ ≤ C,  Σαᵢyᵢ = 0.

    This is the dual in the feature space where K(x, z) = φ(x)·φ(z). Nothing needs φ or w:
    f(z) = Σαᵢyᵢ K(xᵢ, z) + b.
    """

    needs_features = False

    def __init__(
        self,
        X: Data,
        y: Labels = None,
        kernel: KernelLike = None,
        C: float = 1.0,
        *,
        weights: ArrayLike | None = None,
        intercept: bool = True,
    ) -> None:
        super().__init__(X, y, C, kernel=kernel, weights=weights, intercept=intercept)

    def state(self, problem: Problem) -> QP:
        X, y, C = problem.X, problem.sign, problem.C
        return QP(
            variables={"alpha": len(y)},
            # ½αᵀPα − Σαᵢ with Pᵢⱼ = yᵢyⱼ K(xᵢ, xⱼ), computed only where it is read.
            P=Gram(problem.kernel, X, sign=y),
            q=-1,
            equalities={"balance": len(problem.c)},
            A=problem.E.T,  # Σαᵢyᵢ = 0, if there is an intercept
            b=0,
            lb=0,  # 0 ≤ αᵢ ≤ C
            ub=C,
        )
