"""The points of a problem that is not convex. It has no boundary to draw."""

import numpy as np
from matplotlib.axes import Axes

from qpsvm.check.convexity import NegativeCurvature
from qpsvm.datasets import Dataset
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.views import Plane


def plot_curvature(data: Dataset, witness: NegativeCurvature, ax: Axes, most: int) -> Axes:
    """Data of one or two features, with rings on the `most` largest entries of the direction d."""
    sketch, plane = Sketch(ax, len(data.y)), Plane(data, list(range(data.X.shape[1])))
    xy, names = plane.xy, plane.names
    if len(names) == 1:  # each class gets its own level
        xy, names = np.c_[xy, data.signs], [*names, "y"]
        sketch.frame(np.r_[xy, xy * [1, 2]])
        ax.set_yticks([-1, 1])
    else:
        plane.frame(sketch)
    sketch.points(xy, data.signs > 0, sketch.class_labels(data))
    size = abs(witness.direction)
    largest = np.argsort(-size, kind="stable")[: min(most, np.count_nonzero(size))]
    sketch.rings(xy[largest], "largest entries of d", "witness")
    return sketch.finish(names, f"Not convex: dᵀPd = {witness.curvature:.3g}")
