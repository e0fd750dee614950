"""A trained machine of any kind, reduced to what prediction needs."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, dense, shifted
from qpsvm.datasets import listed
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel, Linear
from qpsvm.kernels.vector import VectorKernel
from qpsvm.text import count

Task: TypeAlias = Literal["binary", "vote", "dag", "argmax", "regression", "one-class", "ranking"]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """f(x) = K((x − mean) / scale, support_vectors) @ coef + intercept, and what f then means.

    binary      one f; classes[1] where f > 0, else classes[0]
    vote, dag   one f per pair of classes i < j, positive for i; by majority, or by elimination
    argmax      one f per class; the largest wins
    one-class   one f; +1 where f ≥ threshold, else −1 for an outlier
    regression, ranking   one f, which is the prediction
    """

    task: Task
    kernel: Kernel
    support_vectors: Points  # already scaled
    coef: Any  # signed; a vector where there is one f, else a dense or sparse column per f
    intercept: Array  # a number, or one per f
    classes: Array | None = None
    feature_names: tuple[str, ...] = ()
    label_name: str = "y"
    columns: tuple[str, ...] = ()  # all columns of the training file, to read one without a header
    mean: Array | None = None
    scale: Array | None = None
    # Where φ is explicit, f = (φ(x) − origin) @ w + offset, which loses fewer digits than the sum.
    w: Any = None
    origin: Array | None = None  # by default 0
    offset: Array | None = None  # by default the intercept
    threshold: float = 0.0

    def __post_init__(self) -> None:
        k = 0 if self.classes is None else len(self.classes)
        pairs = (k * (k - 1) // 2,)
        outputs = {"vote": pairs, "dag": pairs, "argmax": (k,)}.get(self.task, ())
        n, d = self.support_vectors.shape
        fits = {"binary": k == 2} | dict.fromkeys(("regression", "one-class", "ranking"), k == 0)
        size = None if self.w is None else self.kernel.feature_count(d)
        shapes = {"coef": (n, *outputs), "intercept": outputs, "offset": outputs}
        shapes |= {"mean": (d,), "scale": (d,), "origin": (size or 0,)}
        if not (
            fits.get(self.task, k >= 2 and outputs)
            and all(getattr(getattr(self, key), "shape", to) == to for key, to in shapes.items())
            and (self.w is None or self.w.shape in ((size, *outputs), (size, *(outputs or (1,)))))
            and len(self.feature_names) in (0, d)
            and (self.mean is None) == (self.scale is None)
        ):
            raise InputError("The model's parts do not fit together. Train and save it again.")

    @property
    def n_features(self) -> int:
        return int(self.support_vectors.shape[1])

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
        if self.feature_names and any(isinstance(c, str) for c in getattr(X, "columns", ())):
            if absent := [name for name in self.feature_names if name not in X.columns]:
                raise InputError(f"X has no column {listed(absent)}. Add or rename it.")
            X = X[list(self.feature_names)]
        X = self.kernel.points(X)
        if X.shape[1] != self.n_features:
            raise InputError(
                f"X has {X.shape[1]} features, but the model takes {self.n_features}. Pass one "
                "row per point, with the columns that it was trained on."
            )
        if self.scale is None:
            return self._values(X)
        step = max(1, 2**24 // X.shape[1])  # centring fills a sparse matrix
        parts = (dense(X[at : at + step]) for at in range(0, X.shape[0], step))
        return np.concatenate([self._values((part - self.mean) / self.scale) for part in parts])

    def _values(self, X: Points) -> Array:
        X = X if sparse.issparse(X) else np.ascontiguousarray(X)
        shape, n = (X.shape[0], *self.intercept.shape), self.coef.shape[0]
        if self.w is not None:
            features = self.kernel.features(X)
            features = features if self.origin is None else shifted(features, self.origin)
            offset = self.intercept if self.offset is None else self.offset
            return np.asarray(dense(features @ self.w).reshape(shape) + offset)
        if not n:
            return np.zeros(shape) + self.intercept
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
        if self.w is not None and isinstance(self.kernel, Linear):
            w = padded(self.w.reshape(self.n_features, -1).T).T
        vectors = padded(self.support_vectors)
        return replace(self, support_vectors=vectors, w=w, origin=None, offset=None)

    def predict(self, X: Any) -> Array:
        return self.decide(self.decision_function(X))

    def decide(self, f: Array) -> Array:
        """The predictions that these decision values give. Ties go to the earlier class."""
        if self.classes is None:
            return np.where(f >= self.threshold, 1, -1) if self.task == "one-class" else f
        return np.asarray(self.classes[winners(self.task, len(self.classes), f)])

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f" among {listed(self.classes)}"
        vectors = count(self.coef.shape[0], "support vector")
        features = count(self.n_features, "standardised " * (self.scale is not None) + "feature")
        return f"Model: {self.task}{classes}; K(x, z) = {self.kernel}; {vectors} of {features}"


def winners(task: Task, k: int, f: Array) -> Array:
    """The number of the class, of k, that each row of decision values gives."""
    if task == "binary":
        return (f > 0).astype(int)
    if task == "argmax":
        return np.asarray(f.argmax(axis=1))
    if task == "vote":
        first, second = (np.eye(k)[side] for side in np.triu_indices(k, 1))
        return np.asarray(((f > 0) @ (first - second) + second.sum(axis=0)).argmax(axis=1))
    # The first and the last of the classes that are left meet, and the loser goes.
    pair, low, high = pair_numbers(k), np.zeros(len(f), int), np.full(len(f), k - 1)
    for _ in range(k - 1):
        holds = f[np.arange(len(f)), pair[low, high]] > 0
        low, high = low + ~holds, high - holds
    return low


def held_sparse(kernel: Kernel, shape: tuple[int, ...]) -> bool:
    """Whether pairwise coefficients repay a sparse matrix's set-up.

    An estimator and its saved model must agree on this, or their sums differ in the last bit.
    """
    return shape[0] * shape[1] > 2**16 and isinstance(kernel, VectorKernel)


def pairwise(dual_coef: Array, counts: Array) -> Any:
    """A sparse column per pair of classes, from the k − 1 rows that LIBSVM and scikit-learn keep.

    Their support vectors are grouped by class, `counts` of each. A vector of class i holds its
    coefficient against class j in row j, or in row j − 1 if j > i.
    """
    k = len(counts)
    vector, row = np.nonzero(dual_coef.T)
    own = np.repeat(np.arange(k), counts)[vector]
    entries = dual_coef[row, vector], (vector, pair_numbers(k)[own, row + (row >= own)])
    return sparse.csr_array(entries, shape=(dual_coef.shape[1], k * (k - 1) // 2))


def pair_numbers(k: int) -> Array:
    """At [i, j] and [j, i], the place of that pair in (0, 1), (0, 2), …, (k − 2, k − 1)."""
    number = np.zeros((k, k), int)
    number[np.triu_indices(k, 1)] = np.arange(k * (k - 1) // 2)
    return number + number.T
