"""The convex hulls of two classes: where they meet, and where they come closest."""

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.witnesses import HullWitness
from qpsvm.errors import InputError
from qpsvm.plots.shapes import hull_corners, reduced_hull_corners
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import COLOURS, DASHED, DOTTED, RED
from qpsvm.plots.views import Layout, Plane, Show, principal_components


def draw_hulls(sketch: Sketch, xy: Array, positive: Array, weights: Array, cap: float = 1) -> Array:
    """Draw the hull of each class, and return the weighted mean of each, which lies in it.

    With a `cap` on each weight below 1, the reduced hull is drawn within the whole one.
    """
    means = []
    for k, dashes in enumerate(("-", DASHED)):
        corners = hull_corners(xy[positive == k])
        if cap < 1:
            whole = np.vstack([corners, corners[:1]])
            sketch.line(whole, name=f"whole-{k}", color=COLOURS[k], lw=0.6, ls=DOTTED, zorder=1)
            corners = reduced_hull_corners(xy[positive == k], cap)
        sketch.ax.fill(*corners.T, color=COLOURS[k], alpha=0.13, lw=0, zorder=0)
        outline = np.vstack([corners, corners[:1]])
        sketch.line(outline, name=f"hull-{k}", color=COLOURS[k], ls=dashes, zorder=1)
        means.append(np.average(xy, axis=0, weights=weights * (positive == k)))
    return np.array(means)


class Witness:
    """A point in both hulls. Projection keeps weighted means, so every view shows it truly."""

    def __init__(self, witness: HullWitness, show: Show = None) -> None:
        if not len(witness.problem.c):
            raise InputError(
                "No plane through the origin separates the classes, and that has no picture. Use a "
                "finite C."
            )
        self.witness = witness
        plane = Plane.of(witness.problem.data, witness.problem.kernel, show)  # checks `show`
        self.plane = plane if witness.problem.kernel.is_linear else None

    @property
    def note(self) -> str:
        note = (
            "Not separable: the star is a weighted mean of the ringed points of either class "
            f"({self.witness.named_rows}), so it lies in both convex hulls, and no boundary "
            "can have it on both sides."
        )
        if not self.plane:
            onto = "its two leading principal directions"
            return f"{note} The picture is a projection of feature space on {onto}."
        return note if self.plane.whole else f"{note} The picture is a projection."

    def draw(self, sketch: Sketch) -> Layout:
        problem, plane, rows = self.witness.problem, self.plane, self.witness.rows
        if not plane:
            xy = principal_components(problem.Q.kernel, problem.Q.X, 2)
            names = [sketch.say(f'"feature space, direction" {k}') for k in (1, 2)]
            sketch.frame(xy)
        elif len(plane.columns) == 1:  # the hulls are intervals: give each class its own level
            xy, names = np.c_[plane.xy, problem.sign], [*plane.names, "y"]
            sketch.frame(np.r_[xy, xy * [1, 2]])
            sketch.ax.set_yticks([-1, 1])
        else:
            xy, names = plane.xy, plane.names
            plane.frame(sketch)
        positive = problem.sign > 0
        means = draw_hulls(sketch, xy, positive, self.witness.weights)
        sketch.points(xy, positive, sketch.class_labels(problem.data))
        sketch.rings(xy[rows], sketch.say('"witness rows"'), "witness")
        sketch.segments(xy[rows], means[positive[rows].astype(int)], name="spokes")
        star = {"marker": "*", "ms": 1.7 * sketch.em, "mec": "white", "mew": 0.6 * sketch.pen}
        label = sketch.say('"in both hulls": "not separable"')
        sketch.line(means, label, "common", lw=0.9, color=RED, zorder=5, **star)
        return Layout(xy, names)
