"""What every kernel can do, and the sums, products and multiples of kernels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, as_matrix, dense, numbered, positive
from qpsvm.kernels.arithmetic import Arithmetic

_BLOCK_ENTRIES = 2**19


class Kernel(ABC):
    """A kernel needs only `matrix`. The other methods have defaults that it may improve on."""

    @abstractmethod
    def matrix(self, X: Points, Z: Points) -> Array:
        """K(xᵢ, zⱼ) in float64, for X from `points` and Z from `centres`."""

    def __call__(self, X: Any, Z: Any = None) -> Array:
        """The matrix K(xᵢ, zⱼ), or the Gram matrix of X."""
        X = self.points(X)
        Z = X if Z is None else self.points(Z)
        return self.matrix(X, self.centres(Z, np.arange(Z.shape[0])))

    @property
    def valid(self) -> bool:
        """Whether every Gram matrix is positive semidefinite by construction."""
        return False

    @property
    def is_linear(self) -> bool:
        """Whether φ(x) = x, so that w is a vector in the space of the data."""
        return False

    @property
    def strictly_definite(self) -> bool:
        """Whether the Gram matrix of distinct points is never singular."""
        return False

    def points(self, X: Any) -> Points:
        """The caller's X, checked, as an array with one point per row."""
        return as_matrix(X)

    def centres(self, X: Points, rows: Array) -> Points:
        """These rows of the training data, in the form that `matrix` takes on its right."""
        return X[rows]

    def restricted(self, X: Points, rows: Array) -> Points:
        """The points X, for a machine that is trained on these rows of the training data alone."""
        return X

    def diagonal(self, X: Points) -> Array:
        """K(xᵢ, xᵢ)."""
        blocks = np.array_split(np.arange(X.shape[0]), X.shape[0] // 64 + 1)
        return np.concatenate([self.matrix(X[b], self.centres(X, b)).diagonal() for b in blocks])

    def apply(self, X: Points, Z: Points, coef: Array) -> Array:
        """K(X, Z) @ coef, for a vector or matrix coef, without ever holding K(X, Z)."""
        step = max(16, _BLOCK_ENTRIES // max(1, coef.shape[0]))
        starts = range(0, X.shape[0], step)
        return np.concatenate([self.matrix(X[s : s + step], Z) @ coef for s in starts])

    def feature_count(self, d: int) -> int | None:
        """The length of φ(x) for x in ℝᵈ; None where there is no explicit map."""
        return None

    def has_short_map(self, X: Points) -> bool:
        """Whether φ(X) is small enough to work on. A longer map costs more than the kernel."""
        size = self.feature_count(X.shape[-1])
        return size is not None and size <= 600 and size * X.shape[0] <= 10**7

    def features(self, X: Points) -> Points:
        """φ(xᵢ) as rows, where `feature_count` gives a number."""
        raise NotImplementedError(f"{self} has no explicit feature map.")

    def of_dot(self, dot: Any, number: Any = float) -> Any:
        """K as a polynomial in x·z, with its constants read by `number`; None if it is none.

        With rationals for both, this is the kernel in exact arithmetic.
        """
        return None

    def evaluate(self, X: Points, rows: Array, columns: Array, arithmetic: Arithmetic) -> Any:
        """K(X[rows], X[columns]) from the kernel's formula, for the checker: no compiled code."""
        return arithmetic.computed(self.matrix(X[rows], self.centres(X, columns)))

    def point_numbers(self, X: Points) -> Array:
        """A number per point, the same for points that are equal."""
        if sparse.issparse(X):
            X = sparse.csr_array(X, copy=True)
            X.eliminate_zeros()
            X.sort_indices()
            spans = map(slice, X.indptr[:-1], X.indptr[1:])
            return numbered(X.indices[s].tobytes() + X.data[s].tobytes() for s in spans)
        if X.dtype == object:
            return numbered(item if isinstance(item, str) else id(item) for item in X)
        return numbered(row.tobytes() for row in X + 0)  # which makes −0.0 into 0.0

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return Product(self, other) if isinstance(other, Kernel) else Scaled(other, self)

    __rmul__ = __mul__


@dataclass(frozen=True)
class _Pair(Kernel):
    left: Kernel
    right: Kernel

    @abstractmethod
    def _join(self, left: Any, right: Any) -> Any: ...

    @property
    def valid(self) -> bool:
        return self.left.valid and self.right.valid

    def points(self, X: Any) -> Points:
        return self.right.points(self.left.points(X))

    def centres(self, X: Points, rows: Array) -> Points:
        return self.left.centres(X, rows), self.right.centres(X, rows)

    def matrix(self, X: Points, Z: Points) -> Array:
        return np.asarray(self._join(self.left.matrix(X, Z[0]), self.right.matrix(X, Z[1])))

    def diagonal(self, X: Points) -> Array:
        return np.asarray(self._join(self.left.diagonal(X), self.right.diagonal(X)))

    def feature_count(self, d: int) -> int | None:
        left, right = self.left.feature_count(d), self.right.feature_count(d)
        return None if left is None or right is None else int(self._join(left, right))

    def of_dot(self, dot: Any, number: Any = float) -> Any:
        left, right = self.left.of_dot(dot, number), self.right.of_dot(dot, number)
        return None if left is None or right is None else self._join(left, right)

    def evaluate(self, X: Points, rows: Array, columns: Array, arithmetic: Arithmetic) -> Any:
        left = self.left.evaluate(X, rows, columns, arithmetic)
        return self._join(left, self.right.evaluate(X, rows, columns, arithmetic))


class Sum(_Pair):
    """K₁ + K₂: the two feature vectors side by side."""

    def _join(self, left: Any, right: Any) -> Any:
        return left + right

    def apply(self, X: Points, Z: Points, coef: Array) -> Array:
        return np.asarray(self.left.apply(X, Z[0], coef) + self.right.apply(X, Z[1], coef))

    @property
    def strictly_definite(self) -> bool:
        return self.valid and (self.left.strictly_definite or self.right.strictly_definite)

    def features(self, X: Points) -> Points:
        return np.hstack([dense(self.left.features(X)), dense(self.right.features(X))])

    def __str__(self) -> str:
        return f"{self.left} + {self.right}"


class Product(_Pair):
    """K₁ · K₂: every product of a feature of one with a feature of the other."""

    def _join(self, left: Any, right: Any) -> Any:
        return left * right

    @property
    def strictly_definite(self) -> bool:
        # Schur's theorem: one factor strictly definite, the other valid with K(x, x) > 0.
        def positive_diagonal(kernel: Kernel) -> bool:
            return kernel.strictly_definite or bool(kernel.of_dot(0.0))

        either = self.left.strictly_definite or self.right.strictly_definite
        return (
            self.valid and either and positive_diagonal(self.left) and positive_diagonal(self.right)
        )

    def features(self, X: Points) -> Points:
        left, right = dense(self.left.features(X)), dense(self.right.features(X))
        return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)

    def __str__(self) -> str:
        return f"[{self.left}] · [{self.right}]"


@dataclass(frozen=True)
class Scaled(Kernel):
    """c · K for c > 0."""

    factor: float
    kernel: Kernel

    def __post_init__(self) -> None:
        positive(self.factor, "A kernel's multiplier")

    @property
    def valid(self) -> bool:
        return self.kernel.valid

    @property
    def strictly_definite(self) -> bool:
        return self.kernel.strictly_definite

    def points(self, X: Any) -> Points:
        return self.kernel.points(X)

    def centres(self, X: Points, rows: Array) -> Points:
        return self.kernel.centres(X, rows)

    def matrix(self, X: Points, Z: Points) -> Array:
        return self.factor * self.kernel.matrix(X, Z)

    def apply(self, X: Points, Z: Points, coef: Array) -> Array:
        return self.factor * self.kernel.apply(X, Z, coef)

    def diagonal(self, X: Points) -> Array:
        return self.factor * self.kernel.diagonal(X)

    def feature_count(self, d: int) -> int | None:
        return self.kernel.feature_count(d)

    def features(self, X: Points) -> Points:
        return self.factor**0.5 * self.kernel.features(X)

    def of_dot(self, dot: Any, number: Any = float) -> Any:
        value = self.kernel.of_dot(dot, number)
        return None if value is None else number(self.factor) * value

    def evaluate(self, X: Points, rows: Array, columns: Array, arithmetic: Arithmetic) -> Any:
        return self.kernel.evaluate(X, rows, columns, arithmetic) * arithmetic.read(self.factor)

    def __str__(self) -> str:
        return f"{self.factor:g} · [{self.kernel}]"
