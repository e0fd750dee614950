"""Where the points of a data set go on the page, and what the page then stands for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from qpsvm.arrays import Array, Points, dense
from qpsvm.datasets import Dataset, listed
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import distinct

Show = Sequence[int | str] | str | None
# Past this ratio between the spreads of two features, equal scales would flatten the picture.
_MOST_STRETCH = 12


class Layout(NamedTuple):
    """Where a picture has put things."""

    xy: Array
    names: list[str]  # of the axes
    feet: Array | None = None  # where each point's slack ends, on its margin
    crossings: Array | None = None  # [k, end, (x, y)]: segments straight across the margin


class Plane:
    """One or two features in their original units, the others held at their means."""

    def __init__(self, data: Dataset, columns: list[int]) -> None:
        self.data, self.columns = data, columns
        self.names = distinct(map(data.feature_name, columns), 60)
        self.whole = len(columns) == data.X.shape[1]
        # A place on the page is scale · x + mean, for x in the space that was solved.
        self.scale = np.ones(len(columns)) if data.scale is None else data.scale[columns]
        self.mean = np.zeros(len(columns)) if data.mean is None else data.mean[columns]
        self.xy = self.place(data.X)
        spread = np.ptp(self.xy, axis=0) / self.scale
        self.equal_scales = spread.max() <= _MOST_STRETCH * spread.min() or not spread.all()

    @classmethod
    def of(cls, data: Dataset, kernel: Kernel | None = None, show: Show = None) -> "Plane | None":
        """The plane of the features to show; by default of all, if there are at most two."""
        d = data.X.shape[1] if has_features(data, kernel) else 0
        if d and kernel and not _defined_around(data, kernel):
            d = 0
        if show is None:
            return cls(data, list(range(d))) if d in (1, 2) else None
        names = [data.feature_name(k) for k in range(d)]
        wanted = [name.strip() for name in show.split(",")] if isinstance(show, str) else show
        columns = [names.index(k) if k in names else k for k in wanted]
        if len(set(columns)) != 2 or len(columns) != 2 or not set(columns) <= set(range(d)):
            advice = "These data have no two features. Leave out `show`."
            if d > 1:
                advice = f"Name two of {listed(names)}, or leave out `show`."
            raise InputError(f"Cannot show {listed(wanted)}. {advice}")
        return cls(data, [int(k) for k in columns])

    @property
    def note(self) -> str:
        notes = []
        if not self.whole:
            notes.append(
                f"Points are projected on {' and '.join(self.names)}. The background is a slice "
                "with the other features at their means, so a point may seem to be on another "
                "side than it is."
            )
        if self.data.scale is not None:
            notes.append("Ticks are in the original units.")
        if not self.equal_scales:
            notes.append("The axes have different scales, so right angles do not look right.")
        return " ".join(notes)

    def place(self, X: Points) -> Array:
        """Rows of the solved space on the page."""
        return np.asarray(dense(X[:, self.columns]) * self.scale + self.mean)

    def evaluate(self, f: Callable[[Array], Array], xy: Array) -> Array:
        """A function of the solved space at these places of the page."""
        centre, values = np.ravel(self.data.X.mean(axis=0)), []
        batches = len(xy) * len(centre) // 2**22 + 1  # of about 32 MB
        for part in np.array_split(xy, min(len(xy), batches)):
            Z = np.tile(centre, (len(part), 1))
            Z[:, self.columns] = (part - self.mean) / self.scale
            values.append(f(Z))
        return np.concatenate(values)

    def frame(self, sketch: Sketch) -> Array:
        pad = 0.25 if len(self.xy) < 10 else sketch.pad
        return sketch.frame(self.xy, self.scale if self.equal_scales else None, pad)

    def along(self, w: Array, through: Array, box: Array) -> Array:
        """Places on the line through a place of the page, with the normal w in the solved space."""
        reach = np.linalg.norm((box - through) / self.scale, axis=1).sum()
        way = np.array([-w[1], w[0]]) / np.linalg.norm(w) * self.scale
        return np.asarray(through + np.outer(np.linspace(-reach, reach, 241), way))


def has_features(data: Dataset, kernel: Kernel | None) -> bool:
    """Whether the rows of X are coordinates, between which the kernel is defined too."""
    if data.X.ndim != 2 or data.X.dtype.kind != "f" or isinstance(kernel, Precomputed):
        return False
    parts = getattr(kernel, "__dict__", {}).values()
    return all(has_features(data, part) for part in parts if isinstance(part, Kernel))


def _defined_around(data: Dataset, kernel: Kernel) -> bool:
    """A user's kernel may fail off the data: at negative numbers, say, or between codes."""
    first = dense(data.X[[0]])
    reach = np.pi * (data.X.max() - data.X.min())
    try:
        with np.errstate(all="ignore"):
            probes = kernel.points(np.r_[first - reach, first + reach])
            K = kernel.matrix(probes, kernel.centres(data.X, np.arange(1)))
            return bool(np.isfinite(K).all())
    except Exception:
        return False


def principal_components(kernel: Kernel, X: Points, k: int, without: Array | None = None) -> Array:
    """Each point's coordinates on the k directions of feature space along which the data vary most.

    This is kernel PCA (Schölkopf, Smola and Müller, 1998). The directions come from a sample of
    the points, but the projection on them is exact. `without` gives the coordinates on one more
    direction, to which these are then orthogonal.
    """
    n = X.shape[0]
    rows = np.sort(np.random.default_rng(0).permutation(n)[:256])
    along = np.zeros(n) if without is None else without - without[rows].mean()
    centres = kernel.centres(X, rows)
    K = kernel.matrix(X[rows], centres)
    noise = 1e-12 * abs(K).max() * len(rows)
    K = K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean() - np.outer(along[rows], along[rows])
    values, vectors = np.linalg.eigh(K)
    values, vectors = values[::-1][:k], vectors[:, ::-1][:, :k]
    coef = vectors[:, values > noise] / np.sqrt(values[values > noise])
    coef -= coef.mean(axis=0)
    xy = np.zeros((n, k))
    for j, c in enumerate(coef.T):
        xy[:, j] = kernel.apply(X, centres, c) - along * (along[rows] @ c)
    xy -= xy.mean(axis=0)
    return np.asarray(xy * np.where((xy**3).sum(axis=0) < 0, -1, 1))  # eigenvectors have no sign
