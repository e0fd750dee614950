"""The lift into a feature space of one more dimension."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations, product

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from qpsvm.arrays import Array, as_matrix, dense
from qpsvm.datasets import Data, Labels, as_dataset
from qpsvm.plots.geometry import linear_svm, two_features
from qpsvm.plots.shapes import grid, limits, spaced
from qpsvm.plots.sketch import MOST_MARKS, Sketch
from qpsvm.plots.style import COLOURS, DASHED, DOTTED, GREY, INK, MARKERS, lettering, tint
from qpsvm.plots.views import Plane
from qpsvm.solution import Solution
from qpsvm.text.convention import NotationLike


def plot_lift(
    X: Data,
    y: Labels = None,
    ax: Axes | None = None,
    *,
    C: float = 1.0,
    height: Callable[[Array], Array] | None = None,
    notation: NotationLike = None,
) -> Axes:
    """Two features lifted to φ(x) = (x₁, x₂, height(x)), where a plane separates them.

    `height` maps the rows of X to numbers; by default it is ‖x − mean‖². The floor shows the
    original points, and the curve into which the plane falls back. One feature is lifted from its
    line into the plane in the same way.
    """
    data = as_dataset(X, y, as_matrix)
    plane = Plane(data, [0]) if data.X.shape[1] == 1 else two_features(data, None)
    points = dense(plane.data.X)
    rise = height or (lambda Z: ((Z - points.mean(axis=0)) ** 2).sum(axis=1))
    z = rise(points)
    solution, normal = linear_svm(replace(plane.data, X=np.c_[points, z]), C)
    up_name = '"height"' if height else '‖x − "mean"‖²'
    if len(plane.columns) == 1:
        return _from_line(Sketch(ax, len(z), notation=notation), plane, solution, rise, up_name)
    nodes = grid(limits(plane.xy), 81)
    x1, x2, places = nodes[..., 0], nodes[..., 1], nodes.reshape(-1, 2)
    f = plane.evaluate(lambda Z: solution.decision_function(np.c_[Z, rise(Z)]), places)
    low, high = limits(z)
    floor = low - 0.55 * (high - low)

    sketch = Sketch(ax, len(z), projection="3d", notation=notation)
    axes, positive = sketch.ax, plane.data.signs > 0
    axes.computed_zorder = False
    lifted = np.c_[plane.xy, z]
    for k in 0, 1:
        shadow = np.c_[plane.xy, np.full(len(z), floor)][positive == k]
        shade = tint(COLOURS[k], 0.55)
        axes.plot(*shadow.T, MARKERS[k], ms=0.6 * sketch.dot, mew=0, color=shade, zorder=1)
    for curve in contour_generator(x1, x2, f.reshape(x1.shape)).lines(0):
        sketch.line(np.c_[curve, np.full(len(curve), floor)], name="boundary", zorder=1)
        up = plane.evaluate(rise, np.asarray(curve))
        sketch.line(np.c_[curve, np.where((low < up) & (up < high), up, np.nan)], ls=DASHED, lw=0.8)
    corners = _section(solution, plane, np.c_[limits(plane.xy), [low, high]])
    if len(corners) > 2:
        sheet = Poly3DCollection([corners], color=GREY, alpha=0.18, zorder=2, gid="plane")
        axes.add_collection3d(sheet)
    # The points below the plane are drawn behind it.
    above = solution.problem.sign * solution.margins * normal[2] > 0
    sketch.points(lifted[~above], positive[~above], ["", ""], z=1.5)
    sketch.points(lifted[above], positive[above], sketch.class_labels(plane.data))
    sketch.support(lifted, solution)
    sketch.key(
        sketch.say('"separating plane"'),
        color=tint(GREY, 0.4),
        lw=0.7 * sketch.em,
        solid_capstyle="butt",
    )
    sketch.key(sketch.say('"boundary"'), color=INK, lw=sketch.pen)
    axes.set(xlim=x1[0, [0, -1]], ylim=x2[[0, -1], 0], zlim=(floor, high))
    axes.view_init(10, -60)
    axes.set_box_aspect((1, 1, 0.95), zoom=min(1.08, 0.026 * sketch.room[0] / sketch.em + 0.03))
    axes.set_anchor("N")  # keeps the legend on the page
    axes.tick_params(pad=0)
    axes.grid(False)
    axes.locator_params(nbins=4)
    axes.set_zticks([tick for tick in axes.get_zticks() if low <= tick <= high])
    axes.set_zlabel(sketch.say(up_name), **lettering(sketch.say(up_name)), size=sketch.em)
    words = (
        f"{plane.data.name}, lifted into three dimensions; linear SVM with C = {C:g} and "
        f"{len(solution.support):,} support vectors. On the floor its plane becomes a curve."
    )
    return sketch.finish(plane.names, caption=words)


def _from_line(
    sketch: Sketch, plane: Plane, solution: Solution, rise: Callable[[Array], Array], up_name: str
) -> Axes:
    """The points on their line and on the curve above it, where a straight line parts them."""
    assert solution.w is not None
    z = dense(solution.problem.data.X)[:, 1]
    x = spaced(limits(plane.xy[:, 0], 0.12), 400)
    low, high = limits(z, 0.12)
    floor = low - 0.15 * (high - low)
    curve = plane.evaluate(rise, x[:, None])
    sketch.line(np.c_[x, curve], name="curve", color=GREY, lw=0.8, zorder=1)
    sketch.line([[x[0], floor], [x[-1], floor]], name="floor", color=GREY, lw=0.8, zorder=1)
    lifted, positive = np.c_[plane.xy, z], plane.data.signs > 0
    sketch.ax.vlines(plane.xy[:MOST_MARKS], floor, z[:MOST_MARKS], GREY, [DOTTED], lw=0.6)
    sketch.points(np.c_[plane.xy, np.full(len(z), floor)], positive, ["", ""])
    sketch.points(lifted, positive, sketch.class_labels(plane.data))
    sketch.support(lifted, solution)
    nodes = grid(np.array([[x[0], low], [x[-1], high]]), 2)
    across = (nodes[..., 0] - plane.mean) / plane.scale
    f = solution.w[0] * across + solution.w[1] * nodes[..., 1] + solution.b
    for name, levels, width, dashes, label in (
        ("boundary", [0], 1.5, "-", '"boundary" f = 0'),
        ("margins", [-1, 1], 0.9, DASHED, '"margins" f = ±1'),
    ):
        style = {"colors": INK, "linewidths": width * sketch.pen, "linestyles": [dashes]}
        sketch.ax.contour(nodes[..., 0], nodes[..., 1], f, levels, **style).set_gid(name)
        sketch.key(sketch.say(label), color=INK, lw=width * sketch.pen, ls=dashes)
    sketch.ax.set(xlim=x[[0, -1]], ylim=(floor - 0.06 * (high - low), high))
    sketch.ax.set_yticks([tick for tick in sketch.ax.get_yticks() if low <= tick <= high])
    words = (
        f"{plane.data.name}, lifted from the line at the bottom onto a curve; linear SVM with "
        f"C = {solution.problem.C[0]:g}. The class changes where its boundary cuts the curve."
    )
    return sketch.finish([plane.names[0], sketch.say(up_name)], caption=words)


def _section(solution: Solution, plane: Plane, box: Array) -> Array:
    """The corners, in order, of the polygon in which f = 0 cuts the box."""
    # Work in the unit cube, whose corners are the triples of bits.
    bits = np.array(list(product((0, 1), repeat=3)))
    corners = box[bits, range(3)]
    solved = np.c_[(corners[:, :2] - plane.mean) / plane.scale, corners[:, 2]]
    f = solution.decision_function(solved)
    edges = [(i, j) for i, j in combinations(range(8), 2) if (bits[i] != bits[j]).sum() == 1]
    cuts = [
        bits[i] + (bits[j] - bits[i]) * f[i] / (f[i] - f[j]) for i, j in edges if f[i] * f[j] < 0
    ]
    if not cuts:
        return np.zeros((0, 3))
    in_plane = np.linalg.svd(cuts - np.mean(cuts, axis=0))[0]
    by_angle = np.argsort(np.arctan2(in_plane[:, 0], in_plane[:, 1]))
    return np.asarray(box[0] + np.array(cuts)[by_angle] * (box[1] - box[0]))
