"""The four classic kernels on vectors."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from qpsvm.arrays import Array, Points, dense, median_row, positive, shifted, squared_norms
from qpsvm.errors import InputError
from qpsvm.kernels.base import Kernel


class _OfDot(Kernel):
    """A polynomial in x·z."""

    def matrix(self, X: Points, Z: Points) -> Array:
        return np.asarray(self.of_dot(dense(X @ Z.T)))

    def diagonal(self, X: Points) -> Array:
        return np.asarray(self.of_dot(squared_norms(X)))


@dataclass(frozen=True)
class Linear(_OfDot):
    """K(x, z) = x·z."""

    @property
    def valid(self) -> bool:
        return True

    def of_dot(self, dot: Any, number: Any = float) -> Any:
        return dot

    def apply(self, X: Points, Z: Points, coef: Array) -> Array:
        return np.asarray(X @ (Z.T @ coef))

    def feature_count(self, d: int) -> int:
        return d

    def features(self, X: Points) -> Points:
        return X

    def __str__(self) -> str:
        return "x·z"


@dataclass(frozen=True)
class Polynomial(_OfDot):
    """K(x, z) = (γ x·z + r)ᵖ, with p = degree and r = coef0."""

    degree: int = 2
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        if positive(self.degree, "The degree") % 1:
            raise InputError(f"The degree is {self.degree}. Pass a whole number.")
        object.__setattr__(self, "degree", int(self.degree))
        _check(self.gamma, self.coef0)

    @property
    def valid(self) -> bool:
        return self.coef0 >= 0

    def of_dot(self, dot: Any, number: Any = float) -> Any:
        return (number(self.gamma) * dot + number(self.coef0)) ** self.degree

    def feature_count(self, d: int) -> int | None:
        return math.comb(d + self.degree - (self.coef0 == 0), self.degree) if self.valid else None

    def monomials(self, d: int) -> list[tuple[int, ...]]:
        """The columns that each feature multiplies, from the constant up."""
        degrees = range(0 if self.coef0 else self.degree, self.degree + 1)
        return [m for k in degrees for m in combinations_with_replacement(range(d), k)]

    def features(self, X: Points) -> Array:
        """One feature per monomial: √(multinomial · γᵏ · rᵖ⁻ᵏ) · x_{j₁} ⋯ x_{jₖ}."""
        if not self.valid:
            raise InputError(f"{self} has no real feature map. Pass coef0 ≥ 0.")
        X, p = dense(self.points(X)), self.degree
        columns = []
        for monomial in self.monomials(X.shape[1]):
            k = len(monomial)
            ways = math.perm(p, k) / math.prod(map(math.factorial, Counter(monomial).values()))
            weight = math.sqrt(ways * self.gamma**k * self.coef0 ** (p - k))
            columns.append(weight * X[:, list(monomial)].prod(axis=1))
        return np.column_stack(columns)

    def __str__(self) -> str:
        power = str(self.degree).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
        return f"({_affine(self.gamma, self.coef0)}){power}"


@dataclass(frozen=True)
class RBF(Kernel):
    """K(x, z) = exp(−γ‖x − z‖²)."""

    gamma: float = 1.0

    def __post_init__(self) -> None:
        _check(self.gamma)

    @property
    def valid(self) -> bool:
        return True

    @property
    def strictly_definite(self) -> bool:
        return True

    def matrix(self, X: Points, Z: Points) -> Array:
        # ‖x‖² − 2x·z + ‖z‖² cancels far from the origin, so move the origin into the data.
        origin = median_row(Z)
        X, Z = shifted(X, origin), shifted(Z, origin)
        squared = squared_norms(X)[:, None] - 2 * dense(X @ Z.T) + squared_norms(Z)
        return np.asarray(np.exp(-self.gamma * np.maximum(squared, 0)))

    def diagonal(self, X: Points) -> Array:
        return np.ones(X.shape[0])

    def __str__(self) -> str:
        return f"exp(−{self.gamma:g} ‖x − z‖²)"


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """K(x, z) = tanh(γ x·z + r). Often indefinite, so convexity is tested on the data."""

    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        _check(self.gamma, self.coef0)

    def matrix(self, X: Points, Z: Points) -> Array:
        return np.asarray(np.tanh(self.gamma * dense(X @ Z.T) + self.coef0))

    def diagonal(self, X: Points) -> Array:
        return np.asarray(np.tanh(self.gamma * squared_norms(X) + self.coef0))

    def __str__(self) -> str:
        return f"tanh({_affine(self.gamma, self.coef0)})"


def _check(gamma: float, coef0: float = 0.0) -> None:
    positive(gamma, "gamma")
    if not math.isfinite(coef0):
        raise InputError(f"coef0 is {coef0}. Pass a finite number.")


def _affine(gamma: float, coef0: float) -> str:
    slope = "" if gamma == 1 else f"{gamma:g} "
    return f"{slope}x·z" + (f" {'+' if coef0 > 0 else '−'} {abs(coef0):g}" if coef0 else "")
