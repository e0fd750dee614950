"""ε-regression: a tube of half-width ε around f, with a price for the points outside it."""

from typing import Any

import numpy as np

from qpsvm.arrays import Array, as_matrix
from qpsvm.errors import InputError
from qpsvm.formulations.base import DualForm
from qpsvm.qp import QP
from qpsvm.solution import Problem
from qpsvm.solution.problem import prepare, prices


class Regression(Problem):
    """Two constraints a point: f(xᵢ) ≥ yᵢ − ε − ξᵢ, and then −f(xᵢ) ≥ −yᵢ − ε − ξᵢ*."""

    def predict(self, decisions: Array) -> Array:
        return decisions


def regression(
    X: Any, y: Any, kernel: Any, C: float, epsilon: float, weights: Any = None
) -> Regression:
    data, kernel = prepare(X, y, kernel)
    y, n = as_matrix(data.y, "y")[:, 0], len(data.y)
    if not (0 <= epsilon < np.inf) or np.inf == C:
        raise InputError(f"Regression got ε = {epsilon}, C = {C}. Pass ε ≥ 0 and a finite C.")
    return Regression.of(
        data,
        kernel,
        sign=np.repeat([1.0, -1.0], n),
        C=np.tile(prices(C, weights, n), 2),
        target=np.r_[y, -y] - epsilon,
        index=np.tile(np.arange(n), 2),
        unit=float(y.std() or abs(y).max() or 1),
        model=f"regression, C = {C:g}, ε = {epsilon:g}",
    )


class RegressionDual(DualForm):
    """maximise Σyᵢβᵢ − ε Σ(αᵢ + αᵢ*) − ½ ΣΣ βᵢβⱼK(xᵢ, xⱼ) with β = α − α*, 0 ≤ α, α* ≤ C, Σβᵢ = 0."""

    needs_features = False

    def __init__(
        self,
        X: Any,
        y: Any = None,
        C: float = 1.0,
        *,
        epsilon: float = 0.1,
        kernel: Any = None,
        weights: Any = None,
    ) -> None:
        self.problem = regression(X, y, kernel, C, epsilon, weights)

    def state(self, problem: Problem) -> QP:
        return problem.stated_dual()
