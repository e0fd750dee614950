"""A trained machine of any kind, reduced to what prediction needs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, dense, shifted
from qpsvm.datasets import Numbered, listed
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.kernels.threads import share
from qpsvm.kernels.vector import VectorKernel
from qpsvm.model.tasks import CLASSIFYING, Task, decide, pair_number, rivals
from qpsvm.text import count

_BLOCK_ENTRIES = 2**23  # of f or of X: a thousand classes have half a million values a row


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """f(x) = K((x − mean) / scale, support_vectors) @ coef + intercept.

    `task` says what f means.
    """

    task: Task
    kernel: Kernel
    support_vectors: Points  # already scaled
    coef: Any  # signed; a vector where there is one f, else a dense or sparse column per f
    intercept: Array  # a number, or one per f
    classes: Array | None = None
    feature_names: Sequence[str] = ()
    label_name: str = "y"
    columns: tuple[str, ...] = ()  # all columns of the training file, to read one without a header
    mean: Array | None = None
    scale: Array | None = None
    # Where φ is explicit, f = (φ(x) − origin) @ w + offset, which loses fewer digits than the sum.
    w: Any = None
    origin: Array | None = None  # by default 0
    offset: Array | None = None  # by default the intercept
    threshold: float = 0.0
    centres: Any = None  # the kernel's own form of the support vectors, if it needs the whole data
    units: tuple[str, ...] = ()  # for each feature, the unit that its cells carried in training
    by_nu: bool = False  # a ν-SVC of many classes, whose pairs each have a C of their own

    @classmethod
    def of(cls, task: Task, kernel: Kernel, X: Points, coef: Array, b: Any, **more: Any) -> Self:
        """The model with a coefficient for each training point. Those with none are left out."""
        used = np.flatnonzero(coef.reshape(len(coef), -1).any(axis=1))
        vectors, centres = kept_points(kernel, X, used)
        return cls(task, kernel, vectors, coef[used], np.asarray(b), centres=centres, **more)

    def require_consistent(self) -> None:
        """Refuse parts that do not fit together, as from a damaged file."""
        k = 0 if self.classes is None else len(self.classes)
        pairs = (k * (k - 1) // 2,)
        outputs = {"vote": pairs, "dag": pairs, "argmax": (k,)}.get(self.task, ())
        n, d = self.support_vectors.shape
        fits = {"binary": k == 2} | dict.fromkeys(("regression", "one-class", "ranking"), k == 0)
        size = None if self.w is None else self.kernel.feature_count(d)
        shapes = {"coef": (n, *outputs), "intercept": outputs, "offset": outputs}
        shapes |= {"mean": (d,), "scale": (d,), "origin": (size or 0,)}
        if not (
            fits.get(self.task, self.task in CLASSIFYING and k >= 2)
            and all(getattr(getattr(self, key), "shape", to) == to for key, to in shapes.items())
            and (self.w is None or self.w.shape in ((size, *outputs), (size, *(outputs or (1,)))))
            and {len(self.feature_names), len(self.units)} <= {0, d}
            and (self.mean is None) == (self.scale is None)
        ):
            raise InputError("The model's parts do not fit together. Train and save it again.")

    @property
    def n_features(self) -> int:
        return int(self.support_vectors.shape[1])

    @property
    def feature_numbers(self) -> Sequence[int]:
        """Each feature's index in a LIBSVM file: the k of its name xk, or else 1, 2, …."""
        names = self.feature_names
        if isinstance(names, Numbered):
            return names.numbers
        if names and not self.columns and all(re.fullmatch(r"x\d+", name) for name in names):
            return [int(name[1:]) for name in names]
        return range(1, self.n_features + 1)

    @property
    def outputs(self) -> list[str]:
        """A name for each f."""
        if self.coef.ndim == 1 or self.classes is None:
            return ["decision"]
        if self.task == "argmax":
            return [f"decision {name}" for name in self.classes]
        return [f"decision {one} vs {other}" for one, other in combinations(self.classes, 2)]

    def decision_function(self, X: Any) -> Array:
        """f(x) for rows in the original units. A data frame's columns are matched by name."""
        return np.concatenate(self.in_blocks(self.points(X)))

    def predict(self, X: Any) -> Array:
        return np.concatenate(self.in_blocks(self.points(X), self.decide))

    def decide(self, f: Array) -> Array:
        """The predictions that these decision values give."""
        return decide(self.task, f, self.classes, self.threshold)

    def points(self, X: Any) -> Points:
        """The caller's X, checked. Under several features, a flat list is one point."""
        if self.support_vectors.ndim == 1:
            return self.kernel.points(X)
        if self.feature_names and any(isinstance(c, str) for c in getattr(X, "columns", ())):
            if absent := [name for name in self.feature_names if name not in X.columns]:
                raise InputError(f"X has no column {listed(absent)}. Add or rename it.")
            X = X[list(self.feature_names)]
        X = self.kernel.points([X] if self.n_features > 1 and np.ndim(X) == 1 else X)
        if X.shape[-1] != self.n_features:
            raise InputError(
                f"X has {X.shape[-1]} features, but the model takes {self.n_features}. Pass one "
                "row per point, with the columns that it was trained on."
            )
        return X

    def in_blocks(self, X: Points, result: Callable[[Array], Any] = np.asarray) -> list[Any]:
        """result(f(x)) for checked points, in blocks of as many rows as fit in memory."""
        width = self.intercept.size if self.scale is None else self.intercept.size + X.shape[1]
        step = max(1, _BLOCK_ENTRIES // width)

        def block(start: int) -> Any:
            part = X if step >= X.shape[0] else X[start : start + step]
            if self.scale is not None:
                part = (dense(part) - self.mean) / self.scale
            return result(self._f(part))

        starts = range(0, X.shape[0], step)
        # A user's kernel may not be safe for threads.
        vectors = isinstance(self.kernel, VectorKernel)
        return share(block, starts) if vectors else [block(start) for start in starts]

    def _f(self, X: Points) -> Array:
        X = np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X
        shape, n = (X.shape[0], *self.intercept.shape), self.coef.shape[0]
        if self.w is not None:
            features = self.kernel.features(X)
            features = features if self.origin is None else shifted(features, self.origin)
            offset = self.intercept if self.offset is None else self.offset
            return np.asarray(dense(features @ self.w).reshape(shape) + offset)
        if not n:
            return np.zeros(shape) + self.intercept
        centres = self.centres
        if centres is None:
            centres = self.kernel.centres(self.support_vectors, np.arange(n))
        return np.asarray(self.kernel.apply(X, centres, self.coef) + self.intercept)

    def widened(self, d: int) -> "Model":
        """The model with more features, which were zero in all its training data."""
        if d == self.n_features:
            return self

        def padded(matrix: Any) -> Any:
            matrix = sparse.csr_array(matrix, copy=True)
            matrix.resize(matrix.shape[0], d)
            return matrix

        w = None
        if self.w is not None and self.kernel.is_linear:
            w = padded(self.w.reshape(self.n_features, -1).T).T
        vectors = padded(self.support_vectors)
        return replace(self, support_vectors=vectors, centres=None, w=w, origin=None, offset=None)

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f" among {listed(self.classes)}"
        vectors = count(self.coef.shape[0], "support vector")
        if self.support_vectors.ndim == 2:
            noun = "feature" if self.scale is None else "standardised feature"
            vectors += f" of {count(self.n_features, noun)}"
        return f"Model: {self.task}{classes}; K(x, z) = {self.kernel}; {vectors}"


def kept_points(kernel: Kernel, X: Points, rows: Array) -> tuple[Points, Any]:
    """A model's `support_vectors` and `centres`, for these rows of the training data."""
    if isinstance(kernel, VectorKernel):
        vectors = X[rows]
        return vectors, vectors
    if isinstance(kernel, Precomputed):  # the rows' numbers are all that it needs
        return sparse.csr_array((len(rows), X.shape[1])), rows
    return X[rows], kernel.centres(X, rows) if len(rows) else None


def pairwise(dual_coef: Array, counts: Array) -> Any:
    """A column of coefficients per pair of classes, from the k − 1 rows that LIBSVM keeps.

    Its support vectors are grouped by class, `counts` of each. A vector of class i holds its
    coefficient against class j in row j, or in row j − 1 if j > i. A large result is sparse.
    """
    k, table = len(counts), np.ascontiguousarray(dual_coef.T)
    pairs = pair_number(k, np.arange(k)[:, None], rivals(k)).astype(np.int32)
    used = table != 0  # along a row, the pairs' numbers ascend
    starts = np.r_[0, np.cumsum(used.sum(axis=1))]
    parts = table[used], np.repeat(pairs, counts, axis=0)[used], starts
    coef = sparse.csr_array(parts, shape=(len(table), k * (k - 1) // 2))
    return coef if coef.shape[0] * coef.shape[1] > 2**16 else coef.toarray()
