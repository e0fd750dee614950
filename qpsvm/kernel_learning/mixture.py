"""The given kernels, each as an SVM problem of its own, and the problem under a weighted sum."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.arrays import Array, Points
from qpsvm.check.convexity import require_convex
from qpsvm.datasets import Data, Dataset, Labels
from qpsvm.errors import InputError, NotConvex
from qpsvm.kernels import Kernel, KernelLike, Precomputed
from qpsvm.problem import Problem, classification
from qpsvm.qp import Gram

# Each is a kernel, or its Gram matrix on the training points.
Kernels: TypeAlias = Iterable[KernelLike | ArrayLike]

_MOST_STORED = 2**25  # entries of all the Gram matrices together: 256 MB


@dataclass(frozen=True)
class _Stored(Precomputed):
    """A Gram matrix that is known to be convex, so that no solve tests it again."""

    valid = True

    def apply(self, X: Points, Z: Points, coef: Array) -> Array:
        return np.asarray(X @ np.bincount(Z, coef, X.shape[1]))


class Mixture:
    """`parts` has one problem for each kernel. They share their labels and their C."""

    def __init__(
        self, X: Data | None, y: Labels, kernels: Kernels, C: float, weights: ArrayLike | None
    ) -> None:
        several = isinstance(kernels, Iterable) and not isinstance(kernels, str | dict)
        if not (given := list(kernels) if several else []):
            raise InputError("`kernels` must be a list, such as [qpsvm.RBF(1), qpsvm.Linear()].")
        self.has_matrices = any(map(_is_matrix, given))
        self.parts: list[Problem] = []
        for number, kernel in enumerate(given):
            try:
                part = _problem(X, y, kernel, C, weights)
                # A sum may be convex where a term is not, but the learning problem is not then.
                require_convex(part.dual)
            except (InputError, NotConvex) as error:
                error.args = (f"With kernels[{number}]: {error}",)
                raise
            if not _is_matrix(kernel):
                X, y = part.data, None  # strings and graphs keep what was counted of them
            self.parts.append(part)

    def problem(self, weights: Array) -> Problem:
        """The SVM under Σ weightsₘ Kₘ, as the caller gets it."""
        first = self.parts[0]
        if self.has_matrices:
            K = self._summed(weights)
            return replace(first, data=_on_matrix(first.data, K), kernel=Precomputed(), X=K)
        pairs = zip(weights.tolist(), self.parts, strict=True)
        kernel = _sum([part.kernel if d == 1 else d * part.kernel for d, part in pairs if d])
        data = self.parts[-1].data
        return Problem.of(data, kernel, first.sign, first.C, task="binary")

    def quick_problem(self, weights: Array) -> Problem:
        """A problem with the same α, on a stored matrix where those fit."""
        if not self._stores:
            return self.problem(weights)
        return replace(self.parts[0], kernel=_Stored(), X=self._summed(weights))

    def products(self, alpha: Array) -> Array:
        """Qₘα, with a column for each kernel. Features keep more digits than their matrix."""
        columns = [
            p.sign * (self._matrices[m] @ (p.sign * alpha))
            if self._stores and not p.explicit
            else p.Q @ alpha
            for m, p in enumerate(self.parts)
        ]
        return np.column_stack(columns)

    @property
    def _stores(self) -> bool:
        return self.has_matrices or len(self.parts) * len(self.parts[0].sign) ** 2 <= _MOST_STORED

    @cached_property
    def _matrices(self) -> list[Array]:
        return [p.X if isinstance(p.kernel, Precomputed) else _gram(p) for p in self.parts]

    def _summed(self, weights: Array) -> Array:
        K = np.zeros(self._matrices[0].shape)
        for weight, matrix in zip(weights, self._matrices, strict=True):
            K += weight * matrix
        return K


def _gram(problem: Problem) -> Array:
    return np.ascontiguousarray(Gram(problem.kernel, problem.X))


def _is_matrix(kernel: object) -> bool:
    return isinstance(kernel, list) or hasattr(kernel, "shape")


def _on_matrix(data: Dataset, K: Any) -> Dataset:
    """The labels of these data, with a Gram matrix in place of their features."""
    return Dataset(K, data.y, (), data.label_name, data.name, data.positive)


def _problem(X: Data | None, y: Labels, kernel: Any, C: float, weights: Any) -> Problem:
    if _is_matrix(kernel):
        points = _on_matrix(X, kernel) if isinstance(X, Dataset) else kernel
        return classification(points, y, Precomputed(), C, weights)
    if X is None:
        raise InputError("X is None, but this kernel needs the points. Pass X, or a Gram matrix.")
    return classification(X, y, kernel, C, weights)


def _sum(terms: Sequence[Kernel]) -> Kernel:
    """The sum by halves, so that a thousand terms do not nest a thousand deep."""
    half = len(terms) // 2
    return _sum(terms[:half]) + _sum(terms[half:]) if half else terms[0]
