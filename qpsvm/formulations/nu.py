"""The primals and the duals of the ν-SVM, for two classes and for regression."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import eye_array

from qpsvm.arrays import Array, scale_rows
from qpsvm.datasets import Data, Labels
from qpsvm.formulations.base import DualForm, Formulation, PrimalForm, side_by_side
from qpsvm.kernels import KernelLike
from qpsvm.problem import Problem
from qpsvm.problem.nu import nu_classification, nu_regression
from qpsvm.qp import QP, Diagonal, Gram, Point


class _Nu(Formulation):
    def __init__(
        self,
        X: Data,
        y: Labels = None,
        nu: float = 0.5,
        *,
        kernel: KernelLike = None,
        weights: ArrayLike | None = None,
    ) -> None:
        self.problem = nu_classification(X, y, kernel, nu, weights)


class _NuRegression(Formulation):
    def __init__(
        self,
        X: Data,
        y: Labels = None,
        C: float = 1.0,
        *,
        nu: float = 0.5,
        kernel: KernelLike = None,
        weights: ArrayLike | None = None,
    ) -> None:
        self.problem = nu_regression(X, y, kernel, C, nu, weights)


class _TwoIntercepts(PrimalForm):
    def read(self, qp: QP, point: Point) -> tuple[Array, Array, Array | None]:
        b = qp.variables["b"].start  # −ρ or ε comes next
        return point.z, point.x[b : b + 2], point.x[qp.variables["w"]]


class NuPrimal(_Nu, _TwoIntercepts):
    """minimise ½‖w‖² − νn·ρ + Σξᵢ  subject to  yᵢ(w·xᵢ + b) ≥ ρ − ξᵢ,  ξᵢ ≥ 0.

    At most νn points fall short of the margin ρ, and at least νn are support vectors. Dividing w
    and b by ρ gives the soft margin's optimum at C = 1/ρ.
    """

    def state(self, problem: Problem) -> QP:
        X, y = problem.X, problem.sign
        n, d = X.shape
        return QP(
            variables={"w": d, "b": 1, "minus_rho": 1, "xi": n},
            P=Diagonal(np.r_[np.ones(d), 0, 0, np.zeros(n)]),
            q=np.r_[np.zeros(d), problem.c, problem.C],  # c = (0, νn), C = 1
            # −yᵢxᵢ·w − yᵢb + ρ − ξᵢ ≤ 0
            inequalities={"margin": n},
            G=-side_by_side(scale_rows(y, X), y, np.ones(n), eye_array(n)),
            h=0,
            lb=np.r_[np.full(d + 2, -np.inf), np.zeros(n)],
        )


class NuDual(_Nu, DualForm):
    """maximise −½ ΣΣ αᵢαⱼyᵢyⱼ K(xᵢ, xⱼ)  subject to  0 ≤ αᵢ ≤ 1,  Σαᵢyᵢ = 0,  Σαᵢ = νn.

    Each class has Σαᵢ = νn/2, so this finds the closest points of the two reduced hulls: the
    weighted means of a class in which no weight exceeds 2/(νn).
    """

    needs_features = False

    def state(self, problem: Problem) -> QP:
        y = problem.sign
        return QP(
            variables={"alpha": len(y)},
            P=Gram(problem.kernel, problem.X, sign=y),
            q=0,
            equalities={"balance": 1, "total": 1},
            A=[y, np.ones(len(y))],  # Σαᵢyᵢ = 0 and Σαᵢ = νn
            b=problem.c,
            lb=0,
            ub=problem.C,
        )


class NuRegressionPrimal(_NuRegression, _TwoIntercepts):
    """minimise ½‖w‖² + C(νn·ε + Σ(ξᵢ + ξᵢ*))  subject to  −ε − ξᵢ* ≤ yᵢ − f(xᵢ) ≤ ε + ξᵢ.

    ε is a variable, and ξ, ξ* ≥ 0. At most νn points lie outside the tube.
    """

    def state(self, problem: Problem) -> QP:
        (n, d), side = problem.X.shape, problem.sign
        features = scale_rows(side, problem.X[problem.index])
        return QP(
            variables={"w": d, "b": 1, "epsilon": 1, "xi": n, "xi_star": n},
            P=Diagonal(np.r_[np.ones(d), 0, 0, np.zeros(2 * n)]),
            q=np.r_[np.zeros(d), problem.c, problem.C],  # c = (0, Cνn)
            # −xᵢ·w − b − ε − ξᵢ ≤ −yᵢ, and then xᵢ·w + b − ε − ξᵢ* ≤ yᵢ
            inequalities={"margin": 2 * n},
            G=-side_by_side(features, side, np.ones(2 * n), eye_array(2 * n)),
            h=-problem.target,
            lb=np.r_[np.full(d + 2, -np.inf), np.zeros(2 * n)],
        )


class NuRegressionDual(_NuRegression, DualForm):
    """maximise Σyᵢβᵢ − ½ ΣΣ βᵢβⱼK(xᵢ, xⱼ)  over  0 ≤ α, α* ≤ C,  Σβᵢ = 0,  Σ(αᵢ + αᵢ*) = Cνn.

    Here β = α − α*, and ε is the multiplier of the second equality.
    """

    needs_features = False

    def state(self, problem: Problem) -> QP:
        n, side = problem.X.shape[0], problem.sign
        return QP(
            variables={"alpha": n, "alpha_star": n},
            P=Gram(problem.kernel, problem.X, side, problem.index),  # [K −K; −K K]
            q=-problem.target,  # −yᵢ, and then yᵢ
            equalities={"balance": 1, "total": 1},
            A=[side, np.ones(2 * n)],
            b=problem.c,
            lb=0,
            ub=problem.C,
        )
