"""The regions into which a classifier divides the plane, for any number of classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

from qpsvm.arrays import Array, as_matrix, median_row, shifted
from qpsvm.datasets import Dataset, as_dataset
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel, Linear
from qpsvm.plots.margin import Layout
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import GREY, class_names, colour, tint
from qpsvm.plots.views import Plane, Show, frame, grid, has_features, leading
from qpsvm.solution import Solution


@dataclass(frozen=True, eq=False)
class Regions:
    """Predictions over the plane. In a projection, each place takes its nearest point's."""

    data: Dataset
    predict: Callable[[Any], Array]
    kernel: Kernel
    show: Show = None

    @classmethod
    def by_vote(cls, pairs: Sequence[Solution], show: Show = None) -> "Regions":
        """From one solution per pair of classes. A tie goes to the earlier class, as in LIBSVM."""
        kernel, members = pairs[0].problem.kernel, dict[Any, Dataset]()
        for data in (pair.problem.data for pair in pairs):
            members |= {name: data.rows(data.y == name) for name in data.classes.tolist()}
        found = {frozenset(pair.problem.data.classes.tolist()) for pair in pairs}
        complete = len(pairs) == len(found) == len(members) * (len(members) - 1) // 2
        if not complete or any(len(classes) != 2 for classes in found):
            raise InputError(
                "A list must hold one solution for each pair of classes. Pass just one."
            )
        if data.X.ndim == 2 and not has_features(data, kernel):
            raise InputError(
                "A precomputed kernel shows two classes at most. Pick two (--classes)."
            )
        stack = sparse.vstack if sparse.issparse(data.X) else np.concatenate
        X, y = stack([m.X for m in members.values()]), np.hstack([m.y for m in members.values()])
        classes = np.unique(y)

        def predict(Z: Any) -> Array:
            votes = sum(pair.predict(Z)[:, None] == classes for pair in pairs)
            return np.asarray(classes[np.argmax(votes, axis=1)])

        return cls(replace(data, X=X, y=y, positive=None), predict, kernel, show)

    @cached_property
    def plane(self) -> Plane | None:
        return Plane.of(self.data, self.kernel, self.show)

    @property
    def note(self) -> str:
        if self.plane and self.plane.whole:
            return f"Tints are the predicted classes; rings mark the errors. {self.plane.note}"
        axes = " and ".join(self.plane.names) if self.plane else "two leading principal directions"
        return (
            f"The points are projected on {axes}. Each place is tinted with the class that the "
            "whole model predicts for the nearest point; rings mark the errors."
        )

    def draw(self, sketch: Sketch) -> Layout:
        from scipy.ndimage import gaussian_filter
        from scipy.spatial import KDTree

        plane, X = self.plane, self.data.X
        classes, groups = np.unique(self.data.y, return_inverse=True)
        if plane:
            xy, names = plane.xy, plane.names
        else:
            vectors = has_features(self.data, self.kernel)
            xy = leading(
                *((Linear(), shifted(X, median_row(X))) if vectors else (self.kernel, X)), 2
            )
            names = [f"principal direction {k}" for k in (1, 2)]
        if (d := len(names)) == 1:
            xy, names = np.c_[xy, groups], [names[0], "class"]
            sketch.ax.set_yticks([])
        box = plane.frame(sketch) if plane and d == 2 else frame(sketch, xy)
        nodes, predicted = grid(box, 300), np.asarray(self.predict(X))
        places, (x, y) = nodes.reshape(-1, 2), nodes.transpose(2, 0, 1)
        if plane and plane.whole:
            found = plane.evaluate(self.predict, places[:, :d])
        else:
            size = box[1] - box[0]
            found = predicted[KDTree(xy / size).query(places / size)[1]]
        for k in np.flatnonzero(np.isin(classes, found)).tolist():
            # A blur of one cell rounds off the grid's steps without moving the border.
            inside = gaussian_filter((found == classes[k]).reshape(x.shape).astype(float), 1)
            sketch.ax.contourf(x, y, inside, [0.4, 2], colors=[tint(colour(k), 0.14)], zorder=0)
            if inside.min() < 0.5 < inside.max():
                lines = {
                    "colors": [tint(GREY, 1 if plane and plane.whole else 0.4)],
                    "linewidths": 0.6 * sketch.pen,
                    "zorder": 1,
                }
                sketch.ax.contour(x, y, inside, [0.5], **lines).set_gid(f"region-{k}")
        sketch.points(xy, groups, class_names(classes, sketch.name_width + 6))
        sketch.rings(xy[predicted != self.data.y], "misclassified", "errors")
        return Layout(xy, names)


def plot_regions(
    model: Any, X: Any, y: Any = None, ax: Axes | None = None, *, show: Show = None
) -> Axes:
    """The regions of anything with a `predict`, such as a fitted SVC, behind the points X."""
    if not hasattr(model, "predict"):
        raise InputError("The model has no predict method. Pass a fitted classifier.")

    def predict(Z: Any) -> Array:
        # A model that was fitted on a data frame wants its column names back.
        return np.asarray(model.predict(type(X)(Z, columns=X.columns) if framed else Z))

    framed = hasattr(X, "iloc") and hasattr(X, "columns")
    picture = Regions(as_dataset(X, y, as_matrix), predict, Linear(), show)
    sketch = Sketch(ax, len(picture.data.y))
    return sketch.finish(picture.draw(sketch).names, caption=picture.note.strip())
