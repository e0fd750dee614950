"""The one-class SVM: the plane in feature space that keeps most points farthest from the origin."""

from typing import Any

import numpy as np

from qpsvm.arrays import Array
from qpsvm.datasets import Dataset
from qpsvm.errors import InputError
from qpsvm.formulations.base import DualForm
from qpsvm.qp import QP
from qpsvm.solution import Problem
from qpsvm.solution.problem import prepare, prices


class OneClass(Problem):
    """minimise ½‖w‖² + νn·b + Σξᵢ subject to f(xᵢ) ≥ −ξᵢ. This is LIBSVM's scaling, with ρ = −b."""

    def predict(self, decisions: Array) -> Array:
        return np.where(decisions < 0, -1, 1)


def one_class(X: Any, kernel: Any, nu: float, weights: Any = None) -> OneClass:
    if not 0 < nu <= 1:
        raise InputError(f"ν (nu) is {nu}. It is a share of the points: pass a number in (0, 1].")
    points = X.X if isinstance(X, Dataset) else X
    n = points.shape[0] if hasattr(points, "shape") else len(points)
    data, kernel = prepare(X, np.ones(n), kernel)
    C = prices(1.0, weights, n)
    unit = float(abs(kernel.diagonal(data.X)).mean() or 1)
    model = f"one class, ν = {nu:g}"
    return OneClass.of(
        data, kernel, np.ones(n), C, target=0, c=nu * C.sum(), unit=unit, model=model
    )


class OneClassDual(DualForm):
    """maximise −½ ΣΣ αᵢαⱼK(xᵢ, xⱼ)  subject to  0 ≤ αᵢ ≤ 1,  Σαᵢ = νn."""

    needs_features = False

    def __init__(self, X: Any, *, nu: float = 0.5, kernel: Any = None, weights: Any = None) -> None:
        self.problem = one_class(X, kernel, nu, weights)

    def state(self, problem: Problem) -> QP:
        return problem.stated_dual()
