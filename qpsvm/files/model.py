"""A trained machine of any kind, reduced to what prediction needs."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, TypeAlias

import numpy as np

from qpsvm.arrays import Array, Points, dense
from qpsvm.datasets import listed
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel

Task: TypeAlias = Literal["binary", "vote", "dag", "argmax", "regression", "one-class", "ranking"]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """f(x) = K((x − mean) / scale, support_vectors) @ coef + intercept, and what f then means.

    binary      one f; classes[1] where f > 0, else classes[0]
    vote, dag   one f per pair of classes i < j, positive for i; by majority, or by elimination
    argmax      one f per class; the largest wins
    one-class   one f; +1 where f > 0, else −1 for an outlier
    regression, ranking   one f, which is the prediction
    """

    task: Task
    kernel: Kernel
    support_vectors: Points  # already scaled
    coef: Array  # signed; a vector where there is one f, else a column per f
    intercept: Array  # a number, or one per f
    classes: Array | None = None
    feature_names: tuple[str, ...] = ()
    label_name: str = "y"
    columns: tuple[str, ...] = ()  # all columns of the training file, to read one without a header
    mean: Array | None = None
    scale: Array | None = None

    def __post_init__(self) -> None:
        k = 0 if self.classes is None else len(self.classes)
        pairs = (k * (k - 1) // 2,)
        outputs = {"vote": pairs, "dag": pairs, "argmax": (k,)}.get(self.task, ())
        n, d = self.support_vectors.shape
        classes = {"binary": k == 2, "regression": True, "one-class": True, "ranking": True}
        if not (
            classes.get(self.task, k >= 2 and outputs)
            and (self.coef.shape, self.intercept.shape) == ((n, *outputs), outputs)
            and len(self.feature_names) in (0, d)
            and {getattr(part, "shape", None) for part in (self.mean, self.scale)}
            in ({None}, {(d,)})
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
        if self.scale is not None:
            X = (dense(X) - self.mean) / self.scale
        if not len(self.coef):
            return np.zeros((X.shape[0], *self.intercept.shape)) + self.intercept
        centres = self.kernel.centres(self.support_vectors, np.arange(len(self.coef)))
        return np.asarray(self.kernel.apply(X, centres, self.coef) + self.intercept)

    def predict(self, X: Any) -> Array:
        return self.decide(self.decision_function(X))

    def decide(self, f: Array) -> Array:
        """The predictions that these decision values give. Ties go to the earlier class."""
        if self.classes is None:
            return np.where(f > 0, 1, -1) if self.task == "one-class" else f
        k = len(self.classes)
        first, second = np.triu_indices(k, 1)
        if self.task == "binary":
            winner = (f > 0).astype(int)
        elif self.task == "argmax":
            winner = f.argmax(axis=1)
        elif self.task == "vote":
            winner = ((f > 0) @ np.eye(k)[first] + (f <= 0) @ np.eye(k)[second]).argmax(axis=1)
        else:  # the first and the last class that are left meet, and the loser goes
            pair = np.zeros((k, k), int)
            pair[first, second] = np.arange(len(first))
            winner, last = np.zeros(len(f), int), np.full(len(f), k - 1)
            for _ in range(k - 1):
                holds = f[np.arange(len(f)), pair[winner, last]] > 0
                winner, last = winner + ~holds, last - holds
        return np.asarray(self.classes[winner])

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f", classes {listed(self.classes)}"
        return (
            f"<Model: {self.task}{classes}, K = {self.kernel}, {len(self.coef):,} support vectors "
            f"of {self.n_features:,} features{', standardised' * (self.scale is not None)}>"
        )


def pairwise(dual_coef: Array, counts: Array) -> Array:
    """A column per pair of classes, from the k − 1 rows that LIBSVM and scikit-learn keep.

    Their support vectors are grouped by class, `counts` of each. A vector of class i holds its
    coefficient against class j in row j, or in row j − 1 if j > i.
    """
    k = len(counts)
    owner = np.repeat(np.arange(k), counts)
    coef = np.zeros((len(owner), k * (k - 1) // 2))
    for column, (i, j) in enumerate(combinations(range(k), 2)):
        coef[owner == i, column] = dual_coef[j - 1, owner == i]
        coef[owner == j, column] = dual_coef[i, owner == j]
    return coef
