"""The regions into which a classifier divides the plane, for any number of classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

from qpsvm.arrays import Array, as_matrix
from qpsvm.datasets import Dataset, as_dataset
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel
from qpsvm.plots.sketch import GREY, Sketch, colour, short, tint
from qpsvm.plots.views import Plane, Show, frame, grid
from qpsvm.solution import Solution


@dataclass(frozen=True, eq=False)
class Regions:
    data: Dataset
    predict: Callable[[Any], Array]
    kernel: Kernel | None = None
    show: Show = None

    @classmethod
    def by_vote(cls, pairs: Sequence[Solution], show: Show = None) -> "Regions":
        """From one solution per pair of classes. A tie goes to the earlier class, as in LIBSVM."""
        members = {}
        for data in (pair.problem.data for pair in pairs):
            members |= {name: data.rows(data.y == name) for name in data.classes.tolist()}
        stack = sparse.vstack if sparse.issparse(data.X) else np.concatenate
        X, y = stack([m.X for m in members.values()]), np.hstack([m.y for m in members.values()])
        classes = np.unique(y)

        def predict(Z: Any) -> Array:
            votes = sum(pair.predict(Z)[:, None] == classes for pair in pairs)
            return np.asarray(classes[np.argmax(votes, axis=1)])

        return cls(replace(data, X=X, y=y, positive=None), predict, pairs[0].problem.kernel, show)

    @cached_property
    def plane(self) -> Plane:
        plane = Plane.of(self.data, self.kernel, self.show)
        return plane or Plane(self.data, [0, 1])

    @property
    def note(self) -> str:
        return f"Tints are the predicted classes; rings mark the errors. {self.plane.note}"

    def draw(self, sketch: Sketch) -> list[str]:
        plane, (classes, groups) = self.plane, np.unique(self.data.y, return_inverse=True)
        xy, names, d = plane.xy, plane.names, len(plane.columns)
        if d == 1:
            xy, names = np.c_[xy, groups], [names[0], "class"]
            sketch.ax.set_yticks([])
        nodes = grid(plane.frame(sketch) if d == 2 else frame(sketch, xy), 300)
        x, y = nodes[..., 0], nodes[..., 1]
        found = plane.evaluate(self.predict, nodes.reshape(-1, 2)[:, :d]).reshape(x.shape)
        for k, name in enumerate(classes):
            inside = (found == name).astype(float)
            sketch.ax.contourf(x, y, inside, [0.5, 2], colors=[tint(colour(k), 0.16)], zorder=0)
            if 0 < inside.mean() < 1:
                sketch.ax.contour(x, y, inside, [0.5], colors=GREY, linewidths=0.7 * sketch.pen)
        sketch.points(xy, groups, [short(name) for name in classes.tolist()])
        sketch.rings(xy[self.predict(self.data.X) != self.data.y], "misclassified", "errors")
        return names


def plot_regions(
    model: Any, X: Any, y: Any = None, ax: Axes | None = None, *, show: Show = None
) -> Axes:
    """The regions of anything with a `predict`, such as a fitted SVC, behind the points X."""
    if not hasattr(model, "predict"):
        raise InputError("The model has no predict method. Pass a fitted classifier.")
    data = as_dataset(X, y, as_matrix)
    sketch = Sketch(ax, len(data.y))
    return sketch.finish(Regions(data, model.predict, show=show).draw(sketch))
