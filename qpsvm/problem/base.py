"""The one statement that every model of the family fits, and that the checker reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.arrays import (
    Array,
    Points,
    dense,
    entry_noise,
    frozen,
    median_row,
    mostly_unused,
    positive,
    shifted,
    used_columns,
)
from qpsvm.datasets import Data, Dataset, Labels, as_dataset
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel, KernelLike, Linear, as_kernel
from qpsvm.kernels.vector import VectorKernel
from qpsvm.model import Model, Task
from qpsvm.model.tasks import CLASSIFYING, decide
from qpsvm.qp import QP, Gram
from qpsvm.text import count


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """Margin constraints mᵢ ≥ targetᵢ − ξᵢ on the data, with a price for their slack ξ.

        margins   mᵢ = signᵢ w·φ(X[indexᵢ]) + Eᵢ·b
        primal    minimise  ½‖w‖² + c·b + Σ lossᵢ(targetᵢ − mᵢ)
        dual      maximise  target·α − ½αᵀQα − ½ Σ softnessᵢ αᵢ²  over  0 ≤ α ≤ C,  Eᵀα = c

    Here Qᵢⱼ = signᵢ signⱼ K(X[indexᵢ], X[indexⱼ]), and lossᵢ(ξ) is the largest αξ − ½ softnessᵢ α²
    for 0 ≤ α ≤ Cᵢ: the hinge without softness, the hard margin if C is infinite too, and a
    squared slack with softness alone. For two classes sign = E = y, target = 1 and c = 0.
    """

    data: Dataset
    kernel: Kernel
    X: Points
    sign: Array
    C: Array
    target: Array
    E: Array  # one column per intercept; there may be none
    c: Array
    index: Array
    softness: Array
    unit: float = 1.0  # the size of a margin, to which `tol` is relative
    model: str = ""  # in words; empty for the two-class hinge, which `describe` spells out
    task: Task = "binary"  # what f means
    # Whether a short feature map is used in place of the kernel. It keeps more digits.
    uses_features: bool = True
    # For very wide sparse data: the columns that X keeps. It has one more, which is empty.
    columns: Array | None = None
    loosest_tol: ClassVar[float] = np.inf  # a backend is asked for this much, whatever tol is
    # Whether the last intercept is −ρ, the size of the margin. `tol` is then relative to that.
    seeks_margin: ClassVar[bool] = False
    noun: ClassVar[str] = "row"  # what `rows` counts

    @classmethod
    def of(cls, data: Dataset, kernel: Kernel, sign: Array, C: Any, **given: Any) -> Self:
        """A problem in which whatever is not given is as for two classes.

        Unless `task` is given, f predicts a class if each sign is that of its point's class, and
        otherwise f itself is the prediction.
        """
        m = len(sign)
        parts = {"X": data.X, "E": sign[:, None], "index": np.arange(m), "C": C} | given
        for name, default in ("C", C), ("target", 1.0), ("softness", 0.0):
            parts[name] = frozen(np.full(m, parts.get(name, default), dtype=float))
        parts["c"] = frozen(np.full(parts["E"].shape[1], parts.get("c", 0.0), dtype=float))
        if "X" not in given and isinstance(kernel, VectorKernel) and mostly_unused(data.X):
            columns, X = used_columns(data.X, spare=1)
            parts |= {"X": X, "columns": columns, "uses_features": False}
        if "task" not in parts:
            by_class = len(data.classes) == 2 and np.array_equal(sign, data.signs[parts["index"]])
            parts["task"] = "binary" if by_class else "regression"
        return cls(data=data, kernel=kernel, sign=frozen(sign), **parts)

    def with_C(self, C: Any) -> "Problem":
        return replace(self, C=frozen(np.full(len(self.C), C, dtype=float)))

    def without_intercept(self) -> Self:
        """The same model with b fixed at 0. Its dual has no equality."""
        return replace(self, E=np.zeros((len(self.C), 0)), c=np.zeros(0))

    @property
    def rows(self) -> Array:
        """The row of the data that each constraint is reported as."""
        return self.index

    @property
    def source_rows(self) -> Array | None:
        """What each of `rows` is called in the user's data, if rows of those were left out."""
        return self.data.source_rows

    def numbers(self, rows: Any) -> Array:
        """Some of `rows`, as they are shown."""
        return np.asarray(rows if self.source_rows is None else self.source_rows[rows])

    @property
    def labels(self) -> Array:
        """What to print beside each constraint's row."""
        return np.asarray(self.data.y[self.rows])

    @property
    def source(self) -> tuple[Kernel, Points]:
        """The kernel and the points as they were given, where `X` was computed from them."""
        return self.kernel, self.X

    def typed(self, name: str, read: Callable[[Any], Any]) -> Any:
        """`X`, `target`, `softness` or `c` in exact numbers; `read` gives floats as typed.

        A model that computes one of them from the user's numbers redoes that here, unrounded.
        """
        return read(dense(getattr(self, name)))

    def in_all_columns(self, vector: Array) -> Array:
        """A vector such as w, with an entry for every column of the data."""
        if self.columns is None:
            return vector
        return np.bincount(self.columns, vector[:-1], self.data.X.shape[1])

    def shift(self, w: Array | None) -> Array | float:
        """How much larger the intercepts are when seen from `origin`."""
        return 0.0 if w is None else self.in_b(float(w @ self.origin))

    def in_b(self, amount: float) -> Array | float:
        """The change of the intercepts that adds this to f."""
        if len(self.c) < 2:
            return amount
        return np.where(np.arange(len(self.c)) == self.intercept_column, amount, 0.0)

    def centring(self, can_rise: Array, can_fall: Array, gradient: Array) -> Array:
        """The move of several intercepts to the middle of their optimal set.

        The masks tell which α are below C, and which above 0.
        """
        return np.zeros(len(self.c))

    @cached_property
    def separates(self) -> bool:
        """Whether every margin aims at 1, so that 2/‖w‖ is a width and a negative one an error."""
        return bool((self.target == 1).all())

    @property
    def has_width(self) -> bool:
        """Whether all margins aim at one level, 1 or ρ, and a negative one is an error."""
        return self.separates or self.seeks_margin

    @cached_property
    def hard(self) -> bool:
        """Whether no slack is allowed."""
        return bool(np.isinf(self.C).all() and not self.softness.any())

    @cached_property
    def has_one_intercept(self) -> bool:
        """Whether the only intercept is the b of f, so that SMO's steps on two rows apply."""
        return np.array_equal(self.E, self.sign[:, None])

    @cached_property
    def shiftable(self) -> bool:
        """Whether b can absorb a shift of the feature space (for one class it cannot)."""
        return self.intercept_column is not None and not self.c[self.intercept_column]

    @cached_property
    def two_class_hinge(self) -> bool:
        """Whether this is the usual classifier, with a hard or a soft margin."""
        one_free_b = self.has_one_intercept and self.shiftable
        return one_free_b and self.separates and not self.softness.any()

    @cached_property
    def explicit(self) -> bool:
        """Whether w is kept as a vector, rather than as Σ αᵢ signᵢ φ(xᵢ)."""
        return self.kernel.is_linear or (self.uses_features and self.kernel.has_short_map(self.X))

    @cached_property
    def _centred(self) -> tuple[Points, Array]:
        features = self.kernel.features(self.X)
        origin = median_row(features) if self.shiftable else np.zeros(features.shape[1])
        return shifted(features, origin), origin

    @property
    def features(self) -> Points:
        """φ(xᵢ) − origin, for an explicit problem. Far from the origin, margins would cancel."""
        return self._centred[0]

    @property
    def origin(self) -> Array:
        return self._centred[1]

    @cached_property
    def Q(self) -> Gram:
        """The dual's Hessian, softness included, on the centred features where there are any."""
        kernel, X = (Linear(), self.features) if self.explicit else (self.kernel, self.X)
        return Gram(kernel, X, self.sign, self.index, self.softness)

    @cached_property
    def dual(self) -> QP:
        return self.stated_dual(self.Q)

    def stated_dual(self, Q: Gram | None = None) -> QP:
        """The dual as a minimisation; by default on the data as they stand, uncentred."""
        return QP(
            P=Q or Gram(self.kernel, self.X, self.sign, self.index, self.softness),
            q=-self.target,
            A=self.E.T,
            b=self.c,
            lb=0,
            ub=self.C,
            variables={"alpha": len(self.sign)},
            equalities={"balance": len(self.c)} if len(self.c) else None,
        )

    @cached_property
    def intercept_column(self) -> int | None:
        """Which intercept is the b of f: the one that enters each margin as f does."""
        matches = np.flatnonzero((self.sign[:, None] == self.E).all(axis=0))
        return int(matches[0]) if len(matches) else None

    def machine(self, alpha: Array, offset: Array, w: Array | None, error: float) -> Model:
        """f(z) = w·φ(z) + b as a Model. A margin that should be met may miss by `error`."""
        if len(offset) and self.intercept_column is None:
            raise InputError(
                "No column of E equals sign, so no intercept is the b of f. Override `machine` in "
                "a subclass of Problem to say what f is."
            )
        b, offset = (
            np.array(values[self.intercept_column] if len(values) else 0.0)
            for values in (offset - self.shift(w), offset)
        )
        more: dict[str, Any] = {"classes": self.data.classes} if self.task == "binary" else {}
        if w is not None:
            more |= {"w": self.in_all_columns(w), "origin": self.in_all_columns(self.origin)}
            more["offset"] = offset
        coef = self.Q.coefficients(alpha)
        X = self.X if self.columns is None else self.data.X
        return Model.of(self.task, self.kernel, X, coef, b, **more)

    def predict(self, decisions: Array) -> Array:
        """The prediction for each value of f."""
        return decide(self.task, decisions, self.data.classes if self.task in CLASSIFYING else None)

    @property
    def _model_in_words(self) -> str:
        low, high = self.C.min(), self.C.max()
        C = f"C = {low:g}" if low == high else f"C from {low:g} to {high:g}"
        words = self.model or ("hard margin" if self.hard else f"soft margin, {C}")
        return words if len(self.c) or self.task == "ranking" else f"{words}, no intercept"

    def describe(self, data: Dataset | None = None) -> str:
        """The data, the model and the kernel in one line."""
        data = data or self.data
        X = data.X
        size = count(X.shape[0], "point")
        size += f", {count(X.shape[1], 'feature')}" if X.ndim == 2 else ""
        size += "" if data.scale is None else " (standardised)"
        return f"{data.name}: {size}; {self._model_in_words}; K(x, z) = {self.kernel}"


def prices(C: Any, weights: ArrayLike | None, n: int) -> Array:
    """Cᵢ = C · weightᵢ."""
    C = positive(C, "C", infinite=True)
    if weights is None:
        return np.full(n, C)
    weights = np.asarray(weights, dtype=float)
    if weights.shape != (n,) or not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError(f"weights must be {n} positive numbers. Drop the rows of weight 0.")
    distinct, where = np.unique(weights, return_inverse=True)
    if len(distinct) > 1000:
        return np.asarray(C * weights)
    # As typed, so that a weight of 3 at C = 0.1 balances three rows exactly.
    return np.array([float(Decimal(repr(C)) * Decimal(repr(w))) for w in distinct.tolist()])[where]


def checked_share(nu: Any) -> float:
    if not (isinstance(nu, Real) and 0 < float(nu) <= 1):
        raise InputError(f"ν (nu) is {nu}. It is a share of the points: pass a number in (0, 1].")
    return float(nu)


def typed_sum(values: Array) -> Fraction:
    """The sum of the decimals as typed. In floats 0.07 · 100 is more than 7."""
    distinct, counts = np.unique(values, return_counts=True)
    terms = zip(distinct.tolist(), counts.tolist(), strict=True)
    return sum((Fraction(repr(value)) * times for value, times in terms), Fraction())


def prepare(X: Data, y: Labels, kernel: KernelLike) -> tuple[Dataset, Kernel]:
    """The caller's data and kernel, checked against each other."""
    if isinstance(X, Dataset) and X.precomputed:
        kernel = kernel or "precomputed"
        if isinstance(as_kernel(kernel), VectorKernel):
            raise InputError("These data are a kernel's values. Pass `kernel=precomputed`.")
    kernel = as_kernel(kernel)
    data = as_dataset(X, y, kernel.points)
    with np.errstate(over="ignore", invalid="ignore"):
        largest = abs(kernel.diagonal(data.X)).max()
    if not largest < 1e150:
        raise InputError(f"K(x, x) = {kernel} is too large for float64 here. Rescale the data.")
    if not kernel.valid:
        rows = np.arange(0, len(data.y), len(data.y) // 200 + 1)
        K = kernel.matrix(data.X[rows], kernel.centres(data.X, rows))
        if abs(K - K.T).max() > max(1e-10, 4 * entry_noise(K)) * abs(K).max():
            raise InputError("The kernel is not symmetric: K(x, z) ≠ K(z, x). Use (K + Kᵀ) / 2.")
    return data, kernel


def unlabelled(X: Data, kernel: KernelLike) -> tuple[Dataset, Kernel]:
    """As `prepare`, with the label 1 on every point."""
    n = as_kernel(kernel).points(X.X if isinstance(X, Dataset) else X).shape[0]
    return prepare(X, np.ones(n, int), kernel)


def classification(
    X: Data,
    y: Labels = None,
    kernel: KernelLike = None,
    C: float = 1.0,
    weights: ArrayLike | None = None,
    intercept: bool = True,
) -> Problem:
    """Two classes under the hinge loss; C = inf is the hard margin."""
    data, kernel = prepare(X, y, kernel)
    problem = Problem.of(data, kernel, data.signs, prices(C, weights, len(data.y)), task="binary")
    return problem if intercept else problem.without_intercept()
