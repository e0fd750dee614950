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

NO_MARGIN = "ρ and w are 0 to within rounding: the reduced hulls are not apart. Raise ν."
_SAMPLE = 64  # rows, for the size of a margin


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Nu(Problem, ABC):
    """E has the columns sign and 1, so each side has its own threshold and its own Σα."""

    nu: float

    def typed(self, name: str, read: Callable[[Any], Any]) -> Any:
        if name != "c":
            return super().typed(name, read)
        sums = (read(self.C[rows]).sum() for rows in _counted(self))
        return read([0, 1]) * _total(read([self.nu])[0], *sums)

    def centring(self, can_rise: Array, can_fall: Array, gradient: Array) -> Array:
        def middle(side: Array) -> Any:
            lows, highs = -gradient[side & can_rise], -gradient[side & can_fall]
            return np.mean([*np.sort(lows)[-1:], *np.sort(highs)[:1]])

        plus, minus = middle(self.sign > 0), middle(self.sign < 0)
        return np.array([(plus - minus) / 2, (plus + minus) / 2])

    @abstractmethod
    def fixed(self, last: float) -> Problem:
        """The problem with C, or with ε, that has the same optimum as this last intercept."""

    def _usual_parts(self, **changes: Any) -> dict[str, Any]:
        return _parts(self, E=self.E[:, :1], c=self.c[:1], **changes)


class NuClassification(Nu):
    """yᵢf(xᵢ) ≥ ρ − ξᵢ, where ρ earns νn. The intercepts are b and −ρ."""

    seeks_margin = True

    def fixed(self, last: float) -> Problem:
        C, target = frozen(self.C / -last), frozen(self.target + 1)
        return Problem(**self._usual_parts(C=C, target=target, unit=1.0, model=""))


class NuRegression(Nu):
    """|yᵢ − f(xᵢ)| ≤ ε + ξᵢ, where ε costs Cνn. The intercepts are b and ε."""

    def fixed(self, last: float) -> Problem:
        epsilon = max(last, 0.0)
        model = f"regression, C = {self.C.min():g}, ε = {epsilon:g}"
        parts = self._usual_parts(target=frozen(self.target - epsilon), model=model)
        return Regression(**parts, epsilon=epsilon)


def _parts(problem: Problem, **changes: Any) -> dict[str, Any]:
    """The fields that every kind of problem has, to state one of another kind."""
    return {field.name: getattr(problem, field.name) for field in fields(Problem)} | changes


def _counted(problem: Problem) -> tuple[Any, ...]:
    """The constraints whose C sum to n, and those of each side."""
    return slice(len(problem.data.y)), problem.sign > 0, problem.sign < 0


def _total(nu: Any, n: Any, plus: Any, minus: Any) -> Any:
    """Σα = νn, in exact numbers. The largest feasible ν is seldom a decimal, so near is enough."""
    limit = 2 * min(plus, minus)
    return limit if float(nu * n / limit) >= 1 - 8 * EPS else nu * n


def _with_nu(usual: Problem, nu: float, **changes: Any) -> dict[str, Any]:
    """The fields of a ν problem, from those of the problem without ν."""
    total = _total(Fraction(repr(nu)), *(typed_sum(usual.C[rows]) for rows in _counted(usual)))
    E = frozen(np.column_stack([usual.sign, np.ones(len(usual.sign))]))
    return _parts(usual, E=E, c=frozen([0, float(total)]), nu=nu, **changes)


def nu_classification(
    X: Data, y: Labels, kernel: KernelLike, nu: float, weights: ArrayLike | None = None
) -> NuClassification:
    usual = classification(X, y, kernel, 1.0, weights)
    sizes = np.bincount(usual.sign > 0, usual.C)
    problem = NuClassification(**_with_nu(usual, require_feasible(nu, sizes, usual.data.classes)))
    unit = min(np.median(problem.C), problem.c[1] / 2) * _spread(usual)
    return replace(problem, target=frozen(0 * usual.target), unit=unit, model=f"ν = {nu:g}")


def require_feasible(nu: Any, sizes: Array, names: Array) -> float:
    """ν, if in every pair of classes of these sizes each can hold half of Σα = νn."""
    nu, small, large = checked_share(nu), sizes.argmin(), sizes.argmax()
    if nu > (largest := 2 * sizes[small] / (sizes[small] + sizes[large])) * (1 + 4 * EPS):
        digits = 3 - math.floor(math.log10(largest))
        shown = math.floor(largest * (1 + 2 * EPS) * 10**digits) / 10**digits  # so that it works
        raise InputError(
            f"ν (nu) = {nu:g} is infeasible: each class must hold half of Σα = νn, and the class "
            f"{listed(names[[small]])} has too few rows beside {listed(names[[large]])}. The "
            f"largest feasible ν is {shown:g}."
        )
    return float(nu)


def _spread(usual: Problem) -> float:
    """Half the typical squared distance in feature space: one α's effect on its own margin."""
    rows = np.arange(0, len(usual.sign), len(usual.sign) // _SAMPLE + 1)
    K = usual.Q.block(rows, rows) * np.outer(usual.sign[rows], usual.sign[rows])
    halves = abs((K.diagonal() + K.diagonal()[:, None]) / 2 - K)
    return float(np.median(halves[halves > 0])) if halves.any() else 1.0


def nu_regression(
    X: Data, y: Labels, kernel: KernelLike, C: float, nu: float, weights: ArrayLike | None = None
) -> NuRegression:
    usual, nu = regression(X, y, kernel, C, 0, weights), checked_share(nu)
    return NuRegression(**_with_nu(usual, nu, model=f"regression, C = {C:g}, ν = {nu:g}"))
