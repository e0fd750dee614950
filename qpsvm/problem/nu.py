"""ν-SVMs, in which the margin ρ or the tube's ε is a variable, and ν sets the share of errors.

Either variable enters the margins as one more intercept, after b, so the dual has a second equality
that fixes Σα. See Schölkopf, Smola, Williamson and Bartlett (2000), "New support vector
algorithms"; the scaling is LIBSVM's, from Chang and Lin (2001).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.arrays import EPS, Array, frozen
from qpsvm.datasets import Data, Labels, listed
from qpsvm.errors import InputError
from qpsvm.kernels import KernelLike
from qpsvm.problem.base import Problem, checked_share, classification, typed_sum
from qpsvm.problem.regression import Regression, regression

NO_MARGIN = "Here ρ = 0: the reduced hulls of the classes meet, so w = 0. Raise ν."
_SAMPLE = 64  # rows, for the size of a margin


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Nu(Problem, ABC):
    """E has the columns sign and 1, so each side has its own threshold and its own Σα."""

    nu: float

    def typed(self, name: str, read: Callable[[Any], Any]) -> Any:
        if name != "c":
            return super().typed(name, read)
        return read([0, self.nu]) * read(self.C[: len(self.data.y)]).sum()

    def centring(self, can_rise: Array, can_fall: Array, gradient: Array) -> Array:
        def middle(side: Array) -> Any:
            lows, highs = -gradient[side & can_rise], -gradient[side & can_fall]
            return np.mean([*np.sort(lows)[-1:], *np.sort(highs)[:1]])

        plus, minus = middle(self.sign > 0), middle(self.sign < 0)
        return np.array([plus - minus, plus + minus]) / 2

    @abstractmethod
    def fixed(self, last: float) -> Problem:
        """The problem with C, or with ε, that has the same optimum as this last intercept."""

    def _usual_parts(self) -> dict[str, Any]:
        parts = {field.name: getattr(self, field.name) for field in fields(Problem)}
        return parts | {"E": self.E[:, :1], "c": self.c[:1]}


class NuClassification(Nu):
    """yᵢf(xᵢ) ≥ ρ − ξᵢ, where ρ earns νn. The intercepts are b and −ρ."""

    seeks_margin = True

    def fixed(self, last: float) -> Problem:
        parts = {"C": frozen(self.C / -last), "target": frozen(self.target + 1), "unit": 1.0}
        return Problem(**self._usual_parts() | parts | {"model": ""})


class NuRegression(Nu):
    """|yᵢ − f(xᵢ)| ≤ ε + ξᵢ, where ε costs Cνn. The intercepts are b and ε."""

    def fixed(self, last: float) -> Problem:
        epsilon = max(last, 0.0)
        model = f"regression, C = {self.C.min():g}, ε = {epsilon:g}"
        parts = {"target": frozen(self.target - epsilon), "model": model}
        return Regression(**self._usual_parts() | parts, epsilon=epsilon)


def _with_nu(usual: Problem, nu: float) -> dict[str, Any]:
    """The fields of a ν problem, from those of the problem without ν."""
    total = Fraction(repr(nu)) * typed_sum(usual.C[: len(usual.data.y)])
    return {field.name: getattr(usual, field.name) for field in fields(Problem)} | {
        "E": frozen(np.column_stack([usual.sign, np.ones(len(usual.sign))])),
        "c": frozen([0, float(total)]),
        "nu": nu,
    }


def nu_classification(
    X: Data, y: Labels, kernel: KernelLike, nu: float, weights: ArrayLike | None = None
) -> NuClassification:
    usual = classification(X, y, kernel, 1.0, weights)
    problem = NuClassification(**_with_nu(usual, nu := _feasible(usual, nu)))
    unit = min(np.median(problem.C), problem.c[1] / 2) * _spread(usual)
    return replace(problem, target=frozen(0 * usual.target), unit=unit, model=f"ν = {nu:g}")


def require_feasible(nu: Any, sizes: Array, names: Array) -> float:
    """ν, if in every pair of classes of these sizes each can hold half of Σα = νn."""
    nu, small, large = checked_share(nu), sizes.argmin(), sizes.argmax()
    if nu > (largest := 2 * sizes[small] / (sizes[small] + sizes[large])) * (1 + 4 * EPS):
        digits = 3 - math.floor(math.log10(largest))
        shown = math.floor(largest * (1 + 2 * EPS) * 10**digits) / 10**digits  # so that it works
        raise InputError(
            f"ν (nu) = {nu:g} is infeasible: each class must hold half of Σα = νn, and "
            f"{listed(names[[small]])} is too small beside {listed(names[[large]])}. The largest "
            f"feasible ν is {shown:g}."
        )
    return nu


def _feasible(usual: Problem, nu: Any) -> float:
    """ν, or the float below it where it is the largest feasible one, rounded up."""
    sizes = [typed_sum(usual.C[usual.sign == side]) for side in (-1, 1)]
    share = require_feasible(nu, np.array(sizes, float), usual.data.classes)
    while Fraction(repr(share)) > 2 * min(sizes) / sum(sizes):
        share = math.nextafter(share, 0)
    return share


def _spread(usual: Problem) -> float:
    """Half the typical squared distance in feature space: one α's effect on its own margin."""
    rows = np.arange(0, len(usual.sign), len(usual.sign) // _SAMPLE + 1)
    K = usual.Q.block(rows, rows) * np.outer(usual.sign[rows], usual.sign[rows])
    halves = abs((K.diagonal() + K.diagonal()[:, None]) / 2 - K)
    return float(np.median(halves[halves > 0])) if halves.any() else 1.0


def nu_regression(
    X: Data, y: Labels, kernel: KernelLike, C: float, nu: float, weights: ArrayLike | None = None
) -> NuRegression:
    parts = _with_nu(regression(X, y, kernel, C, 0, weights), nu := checked_share(nu))
    return NuRegression(**parts | {"model": f"regression, C = {C:g}, ν = {nu:g}"})
