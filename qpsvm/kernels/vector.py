"""The four classic kernels on vectors."""

import math
from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, dense, positive, squared_norms
from qpsvm.errors import InputError
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.kernels.arithmetic import FLOATS, Arithmetic
from qpsvm.kernels.base import Kernel
from qpsvm.kernels.threads import cores, share

if TYPE_CHECKING:
    from qpsvm.kernels.fused import Fused

# Up to this many multiply-adds, numpy is done before numba could be imported.
_SMALL = 2**21


class VectorKernel(Kernel):
    """A kernel that the compiled loop knows. Small calls are left to numpy."""

    @property
    @abstractmethod
    def formula(self) -> tuple[str, float, float, int]:
        """The kernel as (kind, γ, r, p)."""

    @abstractmethod
    def between(self, X: Points, Z: Points, arithmetic: Arithmetic) -> Any:
        """K(xᵢ, zⱼ) by the formula."""

    def evaluate(self, X: Points, rows: Array, columns: Array, arithmetic: Arithmetic) -> Any:
        return self.between(X[rows], X[columns], arithmetic)

    def fused(self, Z: Points) -> "Fused":
        """The centres Z made ready for many blocks and products."""
        with ONE_IMPORT_AT_A_TIME:
            from qpsvm.kernels.fused import Fused

        return Fused(*self.formula, Z)

    def matrix(self, X: Points, Z: Points) -> Array:
        if _small(X, Z):
            return np.asarray(self.between(dense(X), dense(Z), FLOATS))
        with ONE_IMPORT_AT_A_TIME:
            from qpsvm.kernels.fused import blank

        fused, n, m = self.fused(X), X.shape[0], Z.shape[0]
        return fused.write(fused.table(Z), np.arange(m), np.arange(n), blank(n, m, float))[:, :m]

    def apply(self, X: Points, Z: Points, coef: Array) -> Array:
        if X.shape[0] <= 16 or _small(X, Z):  # a few rows are best taken as the centres
            return np.asarray(self.matrix(X, Z) @ coef)
        fused, columns = self.fused(Z), np.arange(Z.shape[0])

        def part(rows: Array) -> Array:  # the loop needs its own copy of the rows, so take a few
            table = fused.table(X[rows[0] : rows[-1] + 1])
            return fused.product(table, rows - rows[0], columns, coef, float)

        count = (
            1
            if X.shape[0] < max(4000, cores())
            else cores() * math.ceil(X.shape[0] / (4000 * cores()))
        )
        return np.concatenate(share(part, np.array_split(np.arange(X.shape[0]), count)))


def _small(X: Points, Z: Points) -> bool:
    """Whether the job is tiny, or so thin that laying out the points would cost more than it."""
    (n, d), m = X.shape, Z.shape[0]
    if sparse.issparse(X) or sparse.issparse(Z):
        return bool(n * m * (d + 16) <= _SMALL and (n + m) * d <= _SMALL // 64)
    return bool(n * m * (d + 16) <= _SMALL or min(n, m) <= 4)


class _OfDot(VectorKernel):
    """A polynomial in x·z."""

    def between(self, X: Points, Z: Points, arithmetic: Arithmetic) -> Any:
        return self.of_dot(arithmetic.dots(X, Z), arithmetic.read)

    def diagonal(self, X: Points) -> Array:
        return np.asarray(self.of_dot(squared_norms(X)))


@dataclass(frozen=True)
class Linear(_OfDot):
    """K(x, z) = x·z."""

    is_linear = True
    valid = True

    @property
    def formula(self) -> tuple[str, float, float, int]:
        return "poly", 1, 0, 1

    def of_dot(self, dot: Any, number: Any = float) -> Any:
        return dot

    def matrix(self, X: Points, Z: Points) -> Array:
        either_sparse = sparse.issparse(X) or sparse.issparse(Z)
        return super().matrix(X, Z) if either_sparse else np.asarray(X @ Z.T)

    def apply(self, X: Points, Z: Points, coef: Array) -> Array:
        return dense(X @ dense(Z.T @ coef))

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

    @property
    def formula(self) -> tuple[str, float, float, int]:
        return "poly", self.gamma, self.coef0, self.degree

    def of_dot(self, dot: Any, number: Any = float) -> Any:
        return (dot * number(self.gamma) + number(self.coef0)) ** self.degree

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
class RBF(VectorKernel):
    """K(x, z) = exp(−γ‖x − z‖²)."""

    gamma: float = 1.0

    def __post_init__(self) -> None:
        _check(self.gamma)

    valid = True
    strictly_definite = True

    @property
    def formula(self) -> tuple[str, float, float, int]:
        return "rbf", self.gamma, 0, 0

    def between(self, X: Points, Z: Points, arithmetic: Arithmetic) -> Any:
        return arithmetic.exp(arithmetic.distances(X, Z) * -arithmetic.read(self.gamma))

    def diagonal(self, X: Points) -> Array:
        return np.ones(X.shape[0])

    def __str__(self) -> str:
        return f"exp(−{self.gamma:g} ‖x − z‖²)"


@dataclass(frozen=True)
class Sigmoid(VectorKernel):
    """K(x, z) = tanh(γ x·z + r). Often indefinite, so convexity is tested on the data."""

    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        _check(self.gamma, self.coef0)

    @property
    def formula(self) -> tuple[str, float, float, int]:
        return "sigmoid", self.gamma, self.coef0, 0

    def between(self, X: Points, Z: Points, arithmetic: Arithmetic) -> Any:
        gamma, coef0 = arithmetic.read(self.gamma), arithmetic.read(self.coef0)
        return arithmetic.tanh(arithmetic.dots(X, Z) * gamma + coef0)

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
