"""The one-class SVM: the plane in feature space that keeps most points farthest from the origin."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.arrays import Array
from qpsvm.datasets import Data
from qpsvm.kernels import KernelLike
from qpsvm.model import Model
from qpsvm.problem.base import Problem, checked_share, prices, typed_sum, unlabelled


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OneClass(Problem):
    """f(xᵢ) ≥ −ξᵢ for every point. This is LIBSVM's scaling, and its ρ is −b."""

    nu: float
    # The free support vectors lie on the boundary itself, so any error in f moves points across it.
    loosest_tol = 1e-6

    def typed(self, name: str, read: Callable[[Any], Any]) -> Any:
        return read([self.nu]) * read(self.C).sum() if name == "c" else super().typed(name, read)

    def machine(self, alpha: Array, offset: Array, w: Array | None, error: float) -> Model:
        """Points on the boundary are inside, on whichever side the solver's error leaves them."""
        model = super().machine(alpha, offset, w, error)
        return replace(model, threshold=-error - 1e-12 * abs(float(model.intercept)))


def one_class(X: Data, kernel: KernelLike, nu: float, weights: ArrayLike | None = None) -> OneClass:
    nu = checked_share(nu)
    data, kernel = unlabelled(X, kernel)
    C = prices(1.0, weights, len(data.y))
    return OneClass.of(
        data,
        kernel,
        sign=np.ones(len(C)),
        C=C,
        target=0,
        nu=nu,
        task="one-class",
        c=float(Fraction(repr(nu)) * typed_sum(C)),  # any excess would be one more support vector
        unit=_unit(abs(kernel.diagonal(data.X)), nu, C),
        model=f"one class, ν = {nu:g}",
    )


def _unit(diagonal: Array, nu: float, C: Array) -> float:
    """One support vector's share of its own f: its α times K(x, x).

    Support vectors lie nearest the origin, so their K(x, x) is among the least. No far row counts.
    """
    lengths = diagonal[diagonal > 0]
    length = np.quantile(lengths, max(nu / 2, 0.01), method="lower") if len(lengths) else 1
    return float(min(np.median(C), nu * C.sum()) * length)
