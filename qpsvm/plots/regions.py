"""The regions into which a classifier divides the plane, for any number of classes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import sparse

from qpsvm.arrays import Array, Points, as_matrix, median_row, shifted
from qpsvm.datasets import Data, Dataset, Labels, as_dataset
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel, Linear
from qpsvm.model.tasks import decide, pair_number
from qpsvm.plots.shapes import grid
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import GREY, class_names, colour, tint
from qpsvm.plots.views import Layout, Plane, Show, has_features, principal_components
from qpsvm.solution import Solution
from qpsvm.text.convention import NotationLike


class Classifier(Protocol):
    def predict(self, X: Points, /) -> ArrayLike: ...


class Regions:
    """Predictions over the plane. In a projection, each place takes its nearest point's."""

    def __init__(
        self, data: Dataset, predict: Callable[[Points], Array], kernel: Kernel, show: Show
    ) -> None:
        self.data, self.predict, self.kernel = data, predict, kernel
        self.plane = Plane.of(data, kernel, show)

    @classmethod
    def by_vote(cls, pairs: Sequence[Solution], show: Show = None) -> "Regions":
        """From one solution per pair of classes. A tie goes to the earlier class, as in LIBSVM."""
        kernel = pairs[0].problem.kernel
        members: dict[Any, Dataset] = {}  # the rows of each class
        for data in (pair.problem.data for pair in pairs):
            members |= {name: data.rows(data.y == name) for name in data.classes.tolist()}
        found = {frozenset(pair.problem.data.classes.tolist()) for pair in pairs}
        complete = len(pairs) == len(found) == len(members) * (len(members) - 1) // 2
        if not complete or any(len(classes) != 2 for classes in found):
            raise InputError(
                "A list must hold one solution for each pair of classes. Pass just one."
            )
        if data.X.ndim == 2 and not has_features(data, kernel):
            raise InputError("A precomputed kernel shows two classes at most. Pass one solution.")
        stack = sparse.vstack if sparse.issparse(data.X) else np.concatenate
        X = stack([rows.X for rows in members.values()])
        y = np.hstack([rows.y for rows in members.values()])
        classes = np.unique(y)

        def predict(Z: Points) -> Array:
            earlier_wins = np.empty((Z.shape[0], len(pairs)), bool)
            for pair in pairs:
                i, j = np.searchsorted(classes, np.unique(pair.problem.data.y))
                earlier_wins[:, pair_number(len(classes), i, j)] = pair.predict(Z) == classes[i]
            return decide("vote", earlier_wins, classes)

        return cls(replace(data, X=X, y=y, positive=None), predict, kernel, show)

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

        plane = self.plane
        classes, groups = np.unique(self.data.y, return_inverse=True)
        if not plane:
            xy, names = (
                self._projection(),
                [sketch.say(f'"principal direction" {k}') for k in (1, 2)],
            )
        elif len(plane.columns) == 1:  # give each class its own level
            xy, names = np.c_[plane.xy, groups], [*plane.names, sketch.notation.word("class")]
            sketch.ax.set_yticks([])
        else:
            xy, names = plane.xy, plane.names
        box = plane.frame(sketch) if plane and len(plane.columns) == 2 else sketch.frame(xy)
        nodes = grid(box, 300)
        x, y, places = nodes[..., 0], nodes[..., 1], nodes.reshape(-1, 2)
        predicted = self.predict(self.data.X)
        if plane and plane.whole:
            found = plane.evaluate(self.predict, places[:, : len(plane.columns)])
            border = tint(GREY, 1)
        else:
            size = box[1] - box[0]
            found = predicted[KDTree(xy / size).query(places / size)[1]]
            border = tint(GREY, 0.4)
        for k in np.flatnonzero(np.isin(classes, found)).tolist():
            # A blur of one cell rounds off the grid's steps without moving the border.
            inside = gaussian_filter((found == classes[k]).reshape(x.shape).astype(float), 1)
            sketch.ax.contourf(x, y, inside, [0.4, 2], colors=[tint(colour(k), 0.14)], zorder=0)
            if inside.min() < 0.5 < inside.max():
                style = {"colors": [border], "linewidths": 0.6 * sketch.pen, "zorder": 1}
                sketch.ax.contour(x, y, inside, [0.5], **style).set_gid(f"region-{k}")
        sketch.points(xy, groups, class_names(classes, sketch.name_width + 6))
        sketch.rings(xy[predicted != self.data.y], sketch.say('"misclassified"'), "errors")
        return Layout(xy, names)

    def _projection(self) -> Array:
        """Principal components of the features, or in feature space if there are none."""
        X = self.data.X
        if has_features(self.data, self.kernel):
            return principal_components(Linear(), shifted(X, median_row(X)), 2)
        return principal_components(self.kernel, X, 2)


def plot_regions(
    model: Classifier,
    X: Data,
    y: Labels = None,
    ax: Axes | None = None,
    *,
    show: Show = None,
    notation: NotationLike = None,
) -> Axes:
    """The regions of anything with a `predict`, such as a fitted SVC, behind the points X."""
    if not hasattr(model, "predict"):
        raise InputError("The model has no predict method. Pass a fitted classifier.")

    def predict(Z: Points) -> Array:
        if hasattr(X, "iloc") and hasattr(X, "columns"):
            table: Any = type(X)
            Z = table(Z, columns=X.columns)  # a model fitted on a data frame wants its names back
        return np.asarray(model.predict(Z))

    picture = Regions(as_dataset(X, y, as_matrix), predict, Linear(), show)
    sketch = Sketch(ax, len(picture.data.y), notation=notation)
    return sketch.finish(picture.draw(sketch).names, caption=picture.note.strip())
