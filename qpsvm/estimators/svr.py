"""ε-regression."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from qpsvm.arrays import Array, Points
from qpsvm.backends import Backend
from qpsvm.datasets import Data, Labels
from qpsvm.estimators.base import Machine, subset, targets
from qpsvm.formulations.family import FAMILY
from qpsvm.kernels import Kernel, KernelLike
from qpsvm.model import Task
from qpsvm.problem import Problem
from qpsvm.problem.regression import regression
from qpsvm.solution import Solution


class SVR(RegressorMixin, Machine):  # type: ignore[misc]
    """scikit-learn's SVR. `kernel`, `backend`, `warm_start` and `certificate_` are as in `SVC`."""

    _member = FAMILY["svr"]

    def __init__(
        self,
        *,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        backend: str | Backend = "auto",
        warm_start: bool = False,
    ) -> None:
        self._remember(locals())

    def fit(self, X: Data, y: Labels, sample_weight: ArrayLike | None = None) -> Self:
        X, weights, kernel = self._prepare(X, sample_weight)
        y, rows = targets(y, X.shape[0]), np.flatnonzero(weights)
        problem = self._problem(subset(X, kernel, rows), y[rows], kernel, weights[rows])
        self._note(self._fit_one(X, kernel, rows, problem))
        return self

    def _problem(self, X: Points, y: Array, kernel: Kernel, weights: Array) -> Problem:
        return regression(X, y, kernel, self.C, self.epsilon, weights)

    def _note(self, solution: Solution) -> None:
        """Keep what a subclass tells beside the machine."""

    def _meaning(self, dual_coef: Array) -> tuple[Task, None, Array]:
        return "regression", None, dual_coef[0]

    def predict(self, X: Data) -> Array:
        return self._by_blocks(X)
