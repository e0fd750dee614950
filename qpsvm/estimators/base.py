"""What the estimators share: their input, their kernel, and their fitted attributes."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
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

from qpsvm.arrays import Array, Points, dense, nonzeros, positive, scale_gamma, stacked
from qpsvm.check.certificate import Candidate, Certificate, certify
from qpsvm.check.convexity import require_convex
from qpsvm.errors import InputError
from qpsvm.formulations.family import Member
from qpsvm.kernels import RBF, Kernel, Polynomial, Precomputed, Sigmoid, as_kernel
from qpsvm.kernels.vector import VectorKernel
from qpsvm.model import Model, Task
from qpsvm.model.model import kept_points
from qpsvm.problem import Problem
from qpsvm.solution import Run, Solution
from qpsvm.solving import Options, optimum

# Up to this many points the optimum costs next to nothing more, so tol is not what ends the fit.
_EXACT_POINTS, _EXACT_TOL = 100, 1e-10


@dataclass(frozen=True, eq=False)
class Training:
    """What a certificate or a warm start needs. It holds the data, so it is never pickled."""

    answers: Callable[[], Iterable[Candidate]]
    alpha: Array
    tol: float
    C: float

    @cached_property
    def certificates(self) -> tuple[Certificate, ...]:
        certificates = []
        for answer in self.answers():
            require_convex(answer.problem.dual)  # or the KKT conditions would prove nothing
            certificates.append(certify(answer, self.tol))
        return tuple(certificates)


class Machine(BaseEstimator):  # type: ignore[misc]
    _member: ClassVar[Member]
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

    def __dir__(self) -> list[str]:
        """A notebook's display reads all that is listed, and a certificate is too much work."""
        return [
            name for name in object.__dir__(self) if name != "certificate_" and hasattr(self, name)
        ]

    def __getstate__(self) -> Any:
        state = super().__getstate__()
        return {key: value for key, value in state.items() if key not in ("_training", "model_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "kernel_" in state:
            self.model_ = self._model()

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

    def _options(self, points: int, variables: int, C: float) -> Options:
        """The options for a fit of this size."""
        if not isinstance(self.max_iter, Integral) or self.max_iter < -1:
            raise InputError(f"max_iter is {self.max_iter!r}. Pass a whole number, or -1 for none.")
        limit, tol = None if self.max_iter == -1 else int(self.max_iter), positive(self.tol, "tol")
        start, last = None, vars(self).get("_training")
        if self.warm_start and last and len(last.alpha) == variables:
            # Scaled, so that what was at its bound stays there.
            start = last.alpha * (C / last.C if np.isfinite(C + last.C) else 1)
        return Options(
            tol,
            time_limit=np.inf,
            start=start,
            check=False,
            aim=min(tol, _EXACT_TOL) if points <= _EXACT_POINTS and limit is None else None,
            max_iterations=limit,
            cache_size=positive(self.cache_size, "cache_size"),
        )

    def _fit_one(self, X: Points, kernel: Kernel, rows: Array, problem: Problem) -> Solution:
        """Fit a machine that has one problem, stated on these rows of X."""
        C = problem.C.max()
        options = self._options(len(rows), len(problem.C), C)
        solution = optimum([form.of(problem) for form in self._member.forms], self.backend, options)
        coef = np.bincount(problem.index, problem.sign * solution.alpha)
        used = np.flatnonzero(coef)
        # scikit-learn's outliers have f < 0, so the threshold moves into the intercept.
        b = np.array([solution.b - solution.model.threshold])
        w = solution.w[None] if kernel.is_linear and solution.w is not None else None
        self.n_iter_, self.n_support_ = (
            solution.run.iterations or 0,
            np.array([len(used)], np.int32),
        )
        self._training = Training(lambda: [solution.answer], solution.alpha, options.tol, C)
        self._keep(X, kernel, rows[used], coef[None, used], b, w, [solution.run])
        return solution

    def _keep(
        self,
        X: Points,
        kernel: Kernel,
        support: Array,
        dual_coef: Array,
        b: Array,
        w: Any,
        runs: Sequence[Run],
    ) -> None:
        """Set the fitted attributes as scikit-learn has them, sparse if X is."""
        like_X = sparse.csr_matrix if sparse.issparse(X) else np.asarray
        self.kernel_, self.shape_fit_, self.support_ = kernel, X.shape, support.astype(np.int32)
        vectors, self._centres = kept_points(kernel, X, support)
        self.support_vectors_ = np.empty((0, 0)) if self._pairwise() else like_X(vectors)
        self.dual_coef_, self.intercept_ = dual_coef, b
        if sparse.issparse(X):
            self.dual_coef_ = stacked(map(nonzeros, dual_coef), len(support))
        self.__dict__.pop("coef_", None)
        if w is not None:
            self.coef_ = like_X(w)
        self.model_ = self._model()
        shortfalls = [run.note for run in runs if not run.succeeded]
        self.fit_status_ = int(bool(shortfalls))
        if shortfalls:
            advice = "Scale the features, lower C, or raise tol or max_iter."
            message = f"The fit does not meet tol: {shortfalls[0]}. {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _model(self) -> Model:
        """The fitted attributes as a Model."""
        task, classes, coef = self._meaning(dense(self.dual_coef_))
        vectors, b = self.support_vectors_, self.intercept_.reshape(coef.shape[1:])
        if isinstance(self.kernel_, Precomputed):
            vectors = sparse.csr_array((len(self.support_), self.shape_fit_[1]))
        w = self.coef_.T if self.kernel_.is_linear else None
        return Model(task, self.kernel_, vectors, coef, b, classes, w=w, centres=self._centres)

    def _meaning(self, dual_coef: Array) -> tuple[Task, Array | None, Any]:
        """The task, the classes, and the coefficients with a column per f."""
        raise NotImplementedError

    def _by_blocks(self, X: Any, result: Callable[[Array], Array] = np.asarray) -> Array:
        """result(f(x)) for the caller's X. f is a vector, or has a column per pair of classes."""
        if "kernel_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        X = self._points(X, reset=False)
        if sparse.issparse(X) and not X.has_canonical_format:
            X = self.kernel_.points(X)
        return np.concatenate(self.model_.in_blocks(X, result))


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
    return kernel.restricted(X[rows], rows)


def _gamma(gamma: Any, X: Points, weights: Array) -> float:
    if not isinstance(gamma, str):
        return positive(gamma, "gamma")
    if gamma not in ("scale", "auto"):
        raise InputError(f"gamma is {gamma!r}. Pass 'scale', 'auto' or a positive number.")
    return float(1 / X.shape[1]) if gamma == "auto" else scale_gamma(X, weights)
