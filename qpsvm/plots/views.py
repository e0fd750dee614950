"""Where the points of a data set go on the page, and what the page then stands for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from qpsvm.arrays import Array, Points, dense
from qpsvm.datasets import Dataset, listed
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import short

Show = Sequence[int | str] | str | None
# Past this ratio between the spreads of two features, equal scales would flatten the picture.
_MOST_STRETCH = 12


@dataclass(frozen=True, eq=False)
class Plane:
    """One or two features in their original units, the others held at their means."""

    data: Dataset
    columns: list[int]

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
            choice = f"Name two of {listed(names)}" if d > 1 else "These data have no two features"
            raise InputError(f"Cannot show {listed(wanted)}. {choice}, or leave out show (--show).")
        return cls(data, [int(k) for k in columns])

    @property
    def whole(self) -> bool:
        return bool(len(self.columns) == self.data.X.shape[1])

    @property
    def scale(self) -> Array:
        """Original units per unit of the space that was solved."""
        scale = self.data.scale
        return np.ones(len(self.columns)) if scale is None else scale[self.columns]

    @property
    def mean(self) -> Array:
        mean = self.data.mean
        return np.zeros(len(self.columns)) if mean is None else mean[self.columns]

    @property
    def xy(self) -> Array:
        return self.place(self.data.X)

    @property
    def names(self) -> list[str]:
        return [short(self.data.feature_name(k), 60) for k in self.columns]

    @property
    def equal(self) -> bool:
        """Whether both axes can have the same scale in the space that was solved."""
        spread = np.ptp(self.xy, axis=0) / self.scale
        return bool(spread.max() <= _MOST_STRETCH * spread.min() or not spread.all())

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
        if not self.equal:
            notes.append("The axes have different scales, so right angles do not look right.")
        return " ".join(notes)

    def place(self, X: Points) -> Array:
        """Rows of the solved space on the page."""
        return np.asarray(dense(X[:, self.columns]) * self.scale + self.mean)

    def evaluate(self, f: Callable[[Array], Array], xy: Array) -> Array:
        """A function of the solved space at these places of the page."""
        centre, values = np.ravel(self.data.X.mean(axis=0)), []
        for part in np.array_split(xy, min(len(xy), len(xy) * len(centre) // 2**22 + 1)):
            Z = np.tile(centre, (len(part), 1))
            Z[:, self.columns] = (part - self.mean) / self.scale
            values.append(f(Z))
        return np.concatenate(values)

    def frame(self, sketch: Sketch) -> Array:
        pad = max(sketch.pad, 0.25 * (len(self.data.y) < 10))
        return frame(sketch, self.xy, self.scale if self.equal else None, pad)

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
            return bool(
                np.isfinite(kernel.matrix(probes, kernel.centres(data.X, np.arange(1)))).all()
            )
    except Exception:
        return False


def limits(values: Array, pad: float = 0.08) -> Array:
    """Low and high ends around each column, with room to spare."""
    low, high = values.min(axis=0), values.max(axis=0)
    spread = np.where(high > low, high - low, np.max(high - low) or 1)
    spare = np.maximum(np.where(high > low, pad, 0.25) * spread, 1e-13 * abs(high))
    return np.array([low - spare, high + spare])


def frame(sketch: Sketch, xy: Array, scale: Array | None = None, pad: float = 0.08) -> Array:
    """Set limits around xy and return the corners. With `scale`, xy / scale keeps its shape."""
    box = limits(xy, pad)
    if scale is not None:
        room = np.maximum(sketch.room - sketch.em * sketch.trim, sketch.room / 2)
        half = room * ((box[1] - box[0]) / scale / room).max() * scale / 2
        box = box.mean(axis=0) + np.array([-half, half])
        sketch.ax.set_aspect(scale[0] / scale[1], adjustable="box")
    sketch.ax.set(xlim=box[:, 0], ylim=box[:, 1])
    return box


def spaced(ends: Array, n: int) -> Array:
    return np.asarray(np.linspace(ends[0], ends[1], n))


def grid(box: Array, side: int, through: Array | None = None) -> Array:
    """Nodes [row, column, (x, y)] over the box, with extra lines through some points."""
    extra = np.zeros((0, 2)) if through is None or len(through) > side else through
    ticks = (np.union1d(spaced(box[:, k], side), extra[:, k]) for k in range(2))
    return np.stack(np.meshgrid(*ticks), axis=-1)


def leading(kernel: Kernel, X: Points, k: int, without: Array | None = None) -> Array:
    """Each point's coordinates on the k directions of feature space along which the data vary most.

    `without` gives the coordinates on one more direction, to which these are then orthogonal.
    The directions come from a sample of the points, but the projection on them is exact.
    """
    n = X.shape[0]
    rows = np.sort(np.random.default_rng(0).permutation(n)[:256])
    along = np.zeros(n) if without is None else without - without[rows].mean()
    centres = kernel.centres(X, rows)
    K = kernel.matrix(X[rows], centres)
    noise = 1e-12 * abs(K).max() * len(rows)
    K = K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean() - np.outer(along[rows], along[rows])
    values, vectors = (part[..., ::-1][..., :k] for part in np.linalg.eigh(K))
    coef = vectors[:, values > noise] / np.sqrt(values[values > noise])
    coef -= coef.mean(axis=0)
    xy = np.zeros((n, k))
    for j, c in enumerate(coef.T):
        xy[:, j] = kernel.apply(X, centres, c) - along * (along[rows] @ c)
    xy -= xy.mean(axis=0)
    return np.asarray(xy * np.where((xy**3).sum(axis=0) < 0, -1, 1))  # eigenvectors have no sign
