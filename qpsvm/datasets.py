"""Labelled data with their names, and the built-in sets."""

import gzip
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from qpsvm.arrays import EPS, Array, Points, dense
from qpsvm.errors import InputError
from qpsvm.text import as_name


@dataclass(frozen=True, eq=False)
class Numbered(Sequence[str]):
    """The names x0, x1, … of a LIBSVM file's features, made on demand: there may be millions.

    Any other feature is zero in these data, whereas a plain list of names may be a selection.
    """

    numbers: Sequence[int]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, at: Any) -> Any:
        return Numbered(self.numbers[at]) if isinstance(at, slice) else f"x{self.numbers[at]}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Points X with labels or targets y. It can stand for (X, y) in every call."""

    X: Points
    y: Array
    feature_names: Sequence[str] = ()
    label_name: str = "y"
    name: str = "data"
    positive: Any = None  # the class that is +1; None means the later in sorted order
    mean: Array | None = None  # X = (original − mean) / scale, once standardised
    scale: Array | None = None
    notes: tuple[str, ...] = ()  # what the reader chose or left out, and why
    # For each row, its number from 0 in the user's data, if rows of those were left out.
    source_rows: Array | None = None
    precomputed: bool = False  # whether X is a Gram matrix, by its file's word

    @property
    def classes(self) -> Array:
        """The distinct labels: sorted, but with the positive class last."""
        try:
            classes = np.unique(self.y)
        except TypeError:
            raise InputError("y mixes text and numbers. Use one kind of label.") from None
        if self.positive is None:
            return classes
        if self.positive not in classes.tolist():
            raise InputError(
                f"The positive class {self.positive!r} is not a label. Choose from "
                f"{listed(classes)}."
            )
        return classes[np.argsort(classes == self.positive, kind="stable")]

    @property
    def signs(self) -> Array:
        """The labels of a two-class set as −1 and +1."""
        classes = self.classes
        if len(classes) == 1:
            raise InputError(
                f"There is only one class, {listed(classes)}. Add points of a second class, or "
                "check the label column."
            )
        if len(classes) > 2:
            raise InputError(
                f"There are {len(classes)} classes ({listed(classes)}), but this problem takes "
                "two. Keep two `classes`, or use qpsvm.SVC or `qpsvm train` for all."
            )
        return np.where(self.y == classes[1], 1.0, -1.0)

    def feature_name(self, column: int) -> str:
        return self.feature_names[column] if self.feature_names else f"x{column + 1}"

    def rows(self, rows: Array) -> Self:
        return replace(self, X=self.X[rows], y=self.y[rows], source_rows=self.numbers(rows))

    def numbers(self, rows: Any = slice(None)) -> Array:
        """These rows as they are numbered in the user's data."""
        every = np.arange(len(self.y)) if self.source_rows is None else self.source_rows
        return np.asarray(every[rows])

    def compact(self) -> "Dataset":
        """The data as a dense array, if that is no larger. It is quicker to cut into parts."""
        if sparse.issparse(self.X) and 2 * self.X.nnz > self.X.shape[0] * self.X.shape[1]:
            return replace(self, X=self.X.toarray())
        return self

    def standardized(self) -> "Dataset":
        """Every feature with mean 0 and variance 1, as by scikit-learn's StandardScaler.

        This is the corrected two-pass variance, with its error bound to tell a constant feature,
        which keeps the scale 1 (Chan, Golub and LeVeque, 1983).
        """
        X = np.asarray(dense(self.X), float)
        n, mean = len(X), X.mean(axis=0)
        X = X - mean
        variance = ((X**2).sum(axis=0) - X.sum(axis=0) ** 2 / n) / n
        constant = variance <= n * EPS * variance + (n * mean * EPS) ** 2
        scale = np.sqrt(np.where(constant, 1, variance))
        X /= scale
        return replace(self, X=X, mean=mean, scale=scale)


# What callers may pass as X and y. A kernel on strings or graphs takes a list of those.
Data: TypeAlias = Dataset | ArrayLike | sparse.sparray | Sequence[object]
Labels: TypeAlias = ArrayLike | None  # None where a Dataset has them


def listed(values: Any, most: int = 8) -> str:
    """Values for a message, cut short where there are many."""
    shown = list(map(as_name, values[:most]))
    return ", ".join(shown) + (f", … ({len(values):,} in all)" if len(values) > most else "")


def as_dataset(X: Any, y: Any, points: Callable[[Any], Points]) -> Dataset:
    """A checked, private copy of the caller's data; `points` is the kernel's check on X."""
    if isinstance(X, Dataset):
        data = X if y is None else replace(X, y=y)
    elif y is None:
        raise InputError("y is missing. Pass one label per row of X.")
    else:
        names = tuple(map(str, getattr(X, "columns", ())))
        data = Dataset(X, y, names, str(getattr(y, "name", None) or "y"))
    X, y = points(data.X).copy(), np.array(data.y)
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.shape != (X.shape[0],):
        raise InputError(
            f"X has {X.shape[0]} rows, but y has shape {y.shape}. Pass one label per row."
        )
    if y.dtype.kind in "fO":
        if y.dtype.kind == "f":
            missing = ~np.isfinite(y)
        else:
            from pandas import isna

            missing = isna(y)
        if missing.any():
            raise InputError(
                f"y is NaN, infinite or missing in row {missing.argmax()}. Drop or label that row."
            )
    y.flags.writeable = False
    if not sparse.issparse(X):
        X.flags.writeable = False
    return replace(data, X=X, y=y)


def _five_points() -> tuple[Array, Array]:
    return np.array([[1.0], [2], [4], [5], [6]]), np.array([1, 1, -1, -1, 1])


def _clouds(centres: list[tuple[float, float]], spread: float, n: int) -> tuple[Array, Array]:
    """Gaussian clouds whose labels alternate. RandomState's stream is fixed across versions."""
    cloud = np.arange(n) % len(centres)
    X = np.array(centres)[cloud] + spread * np.random.RandomState(3).standard_normal((n, 2))
    return X, 2 * (cloud % 2) - 1


def _stored(name: str) -> tuple[Array, Array, tuple[str, ...]]:
    """X, y and the features' names from the folder `data`, whose README gives the credits."""
    path = Path(__file__).parent / "data" / f"{name}.csv.gz"
    header, *rows = gzip.decompress(path.read_bytes()).decode().splitlines()
    names = tuple(header.split(",")[:-1])
    X = np.loadtxt(rows, delimiter=",", usecols=range(len(names)))
    y = np.array([row.rpartition(",")[2] for row in rows])
    return X, y if y[0][0].isalpha() else y.astype(int), names


_TOYS: dict[str, Callable[[], tuple[Array, Array]]] = {
    "five-points": _five_points,
    "blobs": lambda: _clouds([(-1.5, -1), (1.5, 1)], 0.6, 40),
    "overlap": lambda: _clouds([(-1, -0.6), (1, 0.6)], 0.9, 60),
    "xor": lambda: _clouds([(1, -1), (1, 1), (-1, 1), (-1, -1)], 0.35, 80),
    "moons": lambda: _stored("moons")[:2],
    "circles": lambda: _stored("circles")[:2],
}
BUILT_IN = (*_TOYS, "iris", "wine", "breast-cancer", "digits")


def load(name: str) -> Dataset:
    """A built-in data set. The toy sets are synthetic; the others equal scikit-learn's."""
    if name in _TOYS:
        X, y = _TOYS[name]()
        names = ("x",) if X.shape[1] == 1 else ("x1", "x2")
        return Dataset(X.round(3), y, names, name=name)
    if name not in BUILT_IN:
        raise InputError(f"There is no built-in data set {name!r}. Use {', '.join(BUILT_IN)}.")
    return Dataset(*_stored(name), "class", name)
