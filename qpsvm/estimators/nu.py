"""The ν-SVMs, which take the share of margin errors in place of C or of ε."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arrays import Array, Points
from qpsvm.backends import Backend
from qpsvm.datasets import Dataset
from qpsvm.estimators.svc import SVC
from qpsvm.estimators.svr import SVR
from qpsvm.formulations.family import FAMILY
from qpsvm.kernels import Kernel, KernelLike
from qpsvm.model import Model
from qpsvm.problem import Problem
from qpsvm.problem.nu import NO_MARGIN, nu_classification, nu_regression, require_feasible
from qpsvm.solution import Solution
from qpsvm.solving.pairs import Machines, Pairs


class NuSVC(SVC):
    """scikit-learn's NuSVC, with the additions that `SVC` has to its own.

    `equivalent_C_` is, for each pair of classes, the C at which `SVC` gives the same machine.
    """

    _member = FAMILY["nu-svc"]

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        backend: str | Backend = "auto",
        multi_class: str = "vote",
        warm_start: bool = False,
    ) -> None:
        self._remember(locals())

    def _class_factors(self, classes: Array, labels: Array, weights: Array) -> Array:
        if self.class_weight is not None:
            advice = "Pass sample_weight to fit instead."
            warnings.warn(
                f"NuSVC ignores class_weight, as scikit-learn's does. {advice}", stacklevel=3
            )
        return np.ones(len(classes))

    def _pairs(self, data: Dataset, kernel: Kernel, weights: Array, classes: Array) -> Pairs:
        counted = data.y >= 0
        nu = require_feasible(self.nu, np.bincount(data.y[counted], weights[counted]), classes)
        return Pairs(data, kernel, nu, weights, data.y, nu_classification)

    def _model(self) -> Model:
        return replace(super()._model(), by_nu=len(self.classes_) > 2)

    def _note(self, machines: Machines) -> None:
        with np.errstate(divide="ignore"):
            self.equivalent_C_ = 1 / machines.rho
        if not machines.rho.all():
            warnings.warn(f"{NO_MARGIN} The machine predicts one class.", stacklevel=4)


class NuSVR(SVR):
    """scikit-learn's NuSVR. `epsilon_` is the ε at which `SVR` gives the same machine."""

    _member = FAMILY["nu-svr"]

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        backend: str | Backend = "auto",
        warm_start: bool = False,
    ) -> None:
        self._remember(locals())

    def _problem(self, X: Points, y: Array, kernel: Kernel, weights: Array) -> Problem:
        return nu_regression(X, y, kernel, self.C, self.nu, weights)

    def _note(self, solution: Solution) -> None:
        self.epsilon_ = solution.epsilon
