"""What the three estimators share: their input, their kernel, and f(x) = Σ βᵢK(xᵢ, x) + b."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from qpsvm.arrays import Array, Points, dense, positive, scale_gamma
from qpsvm.errors import InputError
from qpsvm.estimators.fitting import Fit, Route
from qpsvm.formulations import Formulation
from qpsvm.kernels import RBF, Kernel, Linear, Polynomial, Precomputed, Sigmoid, as_kernel
from qpsvm.kernels.vector import VectorKernel
from qpsvm.solution import Certificate, Problem


@dataclass(frozen=True, eq=False)
class Training:
    """What a certificate or a warm start needs. It holds the data, so it is never pickled."""

    problem: Callable[[int], Problem]  # by its number
    fit: Fit
    tol: float
    C: float

    @cached_property
    def certificates(self) -> tuple[Certificate, ...]:
        return tuple(
            self.fit.certificate(p, self.problem(p), self.tol) for p in range(len(self.fit.b))
        )


class Machine(BaseEstimator):  # type: ignore[misc]
    _forms: ClassVar[tuple[type[Formulation], type[Formulation]]]  # the primal and the dual
    n_iter_: Any  # a number, or one for each pair of classes

    def _remember(self, parameters: dict[str, Any]) -> None:
        """Keep each argument of `__init__` under its own name, as scikit-learn requires."""
        self.__dict__.update((key, value) for key, value in parameters.items() if key != "self")

    def _pairwise(self) -> bool:
        return self.kernel in ("precomputed", Precomputed())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._pairwise()
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def __getstate__(self) -> Any:
        return {key: value for key, value in super().__getstate__().items() if key != "_training"}

    @property
    def certificate_(self) -> Certificate | tuple[Certificate, ...]:
        """The KKT conditions at tol, checked on first use; one for each pair of classes."""
        if "_training" not in vars(self):
            raise NotFittedError(
                "A certificate needs the training data, which an unfitted or unpickled model does "
                "not hold. Fit it, or use qpsvm.audit."
            )
        certificates = self._training.certificates
        return certificates[0] if len(certificates) == 1 else certificates

    def _points(self, X: Any, reset: bool) -> Points:
        """X checked by scikit-learn if it is a table of numbers, else by the kernel."""
        if isinstance(self.kernel, str | VectorKernel | Precomputed):
            formats = not self._pairwise() and "csr"
            with input_errors():
                return validate_data(
                    self, X, reset=reset, accept_sparse=formats, dtype=float, order="C"
                )
        points = as_kernel(self.kernel).points(X)
        if points.ndim == 2:
            with input_errors():
                named = X if np.ndim(X) == 2 else points
                validate_data(self, named, reset=reset, skip_check_array=True)
        return points

    def _prepare(self, X: Any, sample_weight: Any) -> tuple[Points, Array, Kernel]:
        """The checked points and weights, and the kernel with its γ worked out."""
        X = self._points(X, reset=True)
        weights = np.ones(n := X.shape[0])
        if sample_weight is not None:
            with input_errors():
                given = np.full(n, sample_weight) if np.isscalar(sample_weight) else sample_weight
                weights = check_array(
                    given, ensure_2d=False, dtype=float, input_name="sample_weight"
                )
            if weights.shape != (n,) or weights.min() < 0 or not weights.any():
                raise InputError(
                    f"sample_weight must be {n} numbers, none negative and not all zero. Pass one "
                    "weight per row."
                )
        if self.kernel in ("rbf", "poly", "sigmoid"):
            gamma = _gamma(self.gamma, X, weights)
            if self.kernel == "poly":
                kernel: Kernel = Polynomial(self.degree, gamma, self.coef0)
            else:
                kernel = RBF(gamma) if self.kernel == "rbf" else Sigmoid(gamma, self.coef0)
        else:
            kernel = as_kernel(self.kernel)
        if sparse.issparse(X) or isinstance(kernel, Precomputed):
            X = kernel.points(X)
            kernel.centres(X, np.arange(0))  # a precomputed kernel must be square
        return X, weights, kernel

    def _route(self) -> Route:
        if not isinstance(self.max_iter, Integral) or self.max_iter < -1:
            raise InputError(f"max_iter is {self.max_iter!r}. Pass a whole number, or -1 for none.")
        limit = None if self.max_iter == -1 else int(self.max_iter)
        tol, cache_size = positive(self.tol, "tol"), positive(self.cache_size, "cache_size")
        return Route(*self._forms, self.backend, tol, limit, cache_size)

    def _start(self, size: int, C: float) -> Array | None:
        """The last fit's α for a warm start, scaled so that what was at its bound stays there."""
        last = vars(self).get("_training") if self.warm_start else None
        if last is None or len(last.fit.alpha) != size:
            return None
        return np.asarray(last.fit.alpha * (C / last.C if np.isfinite(C + last.C) else 1))

    def _fit_one(self, X: Points, kernel: Kernel, rows: Array, problem: Problem) -> None:
        """Fit a machine that has one problem, stated on these rows of X."""
        route, C = self._route(), problem.C.max()
        fit = route.fit(problem, self._start(len(problem.C), C), route.aim(len(rows), problem.unit))
        coef = np.bincount(problem.index, problem.sign * fit.alpha)
        used = np.flatnonzero(coef)
        self._keep(
            X, kernel, Training(lambda _: problem, fit, route.tol, C), rows[used], coef[None, used]
        )
        self.n_iter_, self.n_support_ = int(fit.iterations[0]), np.array([len(used)], np.int32)

    def _keep(
        self, X: Points, kernel: Kernel, training: Training, support: Array, dual_coef: Array
    ) -> None:
        """Set the fitted attributes as scikit-learn has them, sparse if X is."""
        fit, like_X = training.fit, sparse.csr_matrix if sparse.issparse(X) else np.asarray
        self.kernel_, self.shape_fit_, self._training = kernel, X.shape, training
        self.support_ = support.astype(np.int32)
        self.support_vectors_ = (
            np.empty((0, 0)) if isinstance(kernel, Precomputed) else like_X(X[support])
        )
        self.dual_coef_, self.intercept_ = like_X(dual_coef), fit.b.copy()
        on_vectors = isinstance(kernel, VectorKernel)
        self._centres = self.support_vectors_ if on_vectors else kernel.centres(X, support)
        self._coef = dual_coef[0]
        self.__dict__.pop("coef_", None)
        if fit.w is not None:
            self.coef_ = like_X(fit.w)
        self.fit_status_ = int(bool(fit.shortfall))
        if fit.shortfall:
            advice = "Scale the features, lower C, or raise tol or max_iter."
            message = f"The fit does not meet tol: {fit.shortfall}. {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _decisions(self, X: Any) -> Array:
        """f(x): a vector, or a column per pair of classes."""
        if "kernel_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._values(self._points(X, reset=False))

    def _values(self, X: Points) -> Array:
        if sparse.issparse(X) and not X.has_canonical_format:
            X = self.kernel_.points(X)
        if isinstance(self.kernel_, Linear):
            values = dense(X @ self.coef_.T)
        elif len(self.support_):
            values = self.kernel_.apply(X, self._centres, self._coef)
        else:
            values = np.zeros((X.shape[0], len(self.intercept_)))
        values = values.reshape(X.shape[0], -1) + self.intercept_
        return np.asarray(values[:, 0] if len(self.intercept_) == 1 else values)


@contextmanager
def input_errors() -> Iterator[None]:
    """scikit-learn's complaints about input, in this package's family of errors."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def targets(y: Any, n: int) -> Array:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    with input_errors():
        y = column_or_1d(y, warn=True)
    if len(y) != n:
        raise InputError(f"X has {n} rows, but y has {len(y)}. Pass one label per row.")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        row = np.argmin(np.isfinite(y))
        raise InputError(f"Input y contains NaN or infinity in row {row}. Drop or label that row.")
    if y.dtype == object and len({isinstance(label, str) for label in y}) > 1:
        raise InputError("y mixes text with numbers or missing values. Use one kind of label.")
    return np.asarray(y)


def subset(X: Points, kernel: Kernel, rows: Array) -> Points:
    """The training data of these ascending rows alone."""
    if len(rows) == X.shape[0]:
        return X
    return X[np.ix_(rows, rows)] if isinstance(kernel, Precomputed) else X[rows]


def _gamma(gamma: Any, X: Points, weights: Array) -> float:
    if not isinstance(gamma, str):
        return positive(gamma, "gamma")
    if gamma not in ("scale", "auto"):
        raise InputError(f"gamma is {gamma!r}. Pass 'scale', 'auto' or a positive number.")
    return float(1 / X.shape[1]) if gamma == "auto" else scale_gamma(X, weights)
