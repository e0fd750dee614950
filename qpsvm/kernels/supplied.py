"""Kernels whose values the user supplies: as a matrix, or as a function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, as_matrix, dense, scale_gamma
from qpsvm.errors import InputError
from qpsvm.kernels.arithmetic import Arithmetic
from qpsvm.kernels.base import Kernel
from qpsvm.kernels.vector import RBF, Linear, Polynomial, Sigmoid


@dataclass(frozen=True)
class Precomputed(Kernel):
    """X is itself the kernel: a row holds one point's K(x, xⱼ) for every training point xⱼ."""

    def points(self, X: Any) -> Points:
        return dense(as_matrix(X, "The precomputed kernel"))

    def centres(self, X: Points, rows: Array) -> Points:
        if X.shape[0] != X.shape[1]:
            raise InputError(
                f"The precomputed kernel is {X.shape[0]} × {X.shape[1]}. Pass the square Gram "
                "matrix of the training points."
            )
        return rows

    def restricted(self, X: Points, rows: Array) -> Points:
        return X[:, rows]

    def matrix(self, X: Points, Z: Points) -> Array:
        return np.asarray(X[:, Z])

    def diagonal(self, X: Points) -> Array:
        return np.asarray(X.diagonal())

    def evaluate(self, X: Points, rows: Array, columns: Array, arithmetic: Arithmetic) -> Any:
        return arithmetic.read(X[np.ix_(rows, columns)])

    def __str__(self) -> str:
        return "precomputed"


@dataclass(frozen=True)
class Function(Kernel):
    """Any callable: k(X, Z) giving a matrix, as in scikit-learn, or k(x, z) giving a number."""

    function: Callable[[Any, Any], Any]

    def points(self, X: Any) -> Points:
        """Rows of floats if the function takes those, and otherwise X as the caller has it."""
        is_frame = hasattr(X, "iloc") and hasattr(X, "columns")
        if sparse.issparse(X):
            return as_matrix(X)
        try:
            table = np.asarray(X)
        except ValueError:  # rows of different lengths
            return objects(X)
        if table.dtype.kind in "biuf" and table.size and table.ndim <= 2:
            table = table.reshape(len(table), -1)
            for rows in table.astype(float), table:
                if self._takes_matrices(rows) or self._takes_points(rows):
                    return rows
        if is_frame:
            frame = X.copy()
            return objects([_FrameRow(frame, i) for i in range(len(X))])
        return as_matrix(X) if table.dtype.kind in "biuf" else objects(X)

    def matrix(self, X: Points, Z: Points) -> Array:
        if self._takes_matrices(X):
            K = dense(self.function(_as_given(X), _as_given(Z))).astype(float)
        else:
            K = np.array([[self.function(x, z) for z in _each(Z)] for x in _each(X)], dtype=float)
        if K.size != X.shape[0] * Z.shape[0] or not np.isfinite(K).all():
            raise InputError(
                f"The kernel function {self} must give one finite number per pair of points. "
                "Check it on two rows of X."
            )
        return K.reshape(X.shape[0], Z.shape[0])

    def _takes_matrices(self, X: Points) -> bool:
        # The two heights differ from each other and from the width, so a function of two single
        # points cannot return this shape by accident.
        height = 4 if X.shape[-1] == 3 else 3
        try:
            return bool(
                self.function(*map(_as_given, (X[[0, 0]], X[[0] * height]))).shape == (2, height)
            )
        except Exception:
            return False

    def _takes_points(self, X: Points) -> bool:
        try:
            return np.size(self.function(X[0], X[0])) == 1
        except Exception:
            return False

    def __str__(self) -> str:
        return f"{getattr(self.function, '__name__', 'k')}(x, z)"


@dataclass(frozen=True, eq=False)
class _FrameRow:
    frame: Any
    position: int


def _as_given(X: Points) -> Any:
    """The rows of a data frame as a data frame again."""
    if X.ndim == 1 and isinstance(X[0], _FrameRow):
        return X[0].frame.iloc[[row.position for row in X]]
    return X


def _each(X: Points) -> Any:
    return [x.frame.iloc[x.position] if isinstance(x, _FrameRow) else x for x in dense(X)]


def objects(items: Any) -> Array:
    """One array cell per item, whatever the items are."""
    return np.fromiter(items, dtype=object, count=len(items))


# None is the linear kernel.
KernelLike: TypeAlias = Kernel | str | Callable[[Any, Any], Any] | None

NAMED: dict[str, type[Kernel]] = {
    "linear": Linear,
    "poly": Polynomial,
    "rbf": RBF,
    "sigmoid": Sigmoid,
    "precomputed": Precomputed,
}


def as_kernel(kernel: KernelLike) -> Kernel:
    """A Kernel from a Kernel, a callable, a name, or None for the linear kernel."""
    if kernel is None:
        return Linear()
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, str) and kernel in NAMED:
        return NAMED[kernel]()
    if callable(kernel) and not isinstance(kernel, type):
        return Function(kernel)
    raise InputError(
        f"{kernel!r} is not a kernel. Pass one such as qpsvm.RBF(gamma=0.5), a function, or one "
        f"of {', '.join(NAMED)}."
    )


def for_data(name: str, X: Points, **given: Any) -> Kernel:
    """The kernel of this name, with the defaults of the commands: γ follows the data's spread."""
    if name in ("rbf", "sigmoid"):
        given.setdefault("gamma", scale_gamma(X))
    kernel: Kernel = NAMED[name](**given)
    return kernel
