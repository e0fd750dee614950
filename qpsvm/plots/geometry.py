"""The figures of a first lecture: which separator, why the widest."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from scipy.optimize import brentq

from qpsvm.arrays import Array, as_matrix, dense
from qpsvm.datasets import Dataset, as_dataset
from qpsvm.errors import InputError, NotSeparable
from qpsvm.formulations import KernelDual
from qpsvm.plots.hulls import draw_hulls
from qpsvm.plots.margin import Margin, class_labels, clearest
from qpsvm.plots.pictures import caption, plot_margin
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import COLOURS, DASH_DOT, DASHED, DOTTED, GREY, RED, number
from qpsvm.plots.views import Plane, frame, spaced
from qpsvm.solution import Solution
from qpsvm.solving import solve

_MOST_UPDATES = 20_000
_MOST_DISCS = 16


def two_features(X: Any, y: Any) -> Plane:
    data = as_dataset(X, y, as_matrix)
    if data.X.shape[1] != 2:
        raise InputError(
            f"This figure takes two features, not {data.X.shape[1]}. Pick two (--features A,B)."
        )
    return Plane(data, [0, 1])


def linear_svm(data: Dataset, C: float = np.inf) -> tuple[Solution, Array]:
    """The linear SVM, and its unit normal."""
    solution = solve(KernelDual(data, C=C))
    if solution.w is None or np.isinf(solution.margin_width):
        raise InputError("Here w = 0, so there is no margin to measure. Use the margin plot.")
    return solution, solution.w / np.linalg.norm(solution.w)


def plot_separators(X: Any, y: Any = None, ax: Axes | None = None, *, discs: bool = True) -> Axes:
    """Four lines that separate the data, the perceptron's and the SVM's among them.

    The nearest 16 points get noise discs as wide as the margin. Every other line cuts one.
    """
    plane = two_features(X, y)
    solution, normal = linear_svm(plane.data)
    centre, sign = dense(plane.data.X).mean(axis=0), plane.data.signs
    Z, radius = dense(plane.data.X) - centre, solution.margin_width / 2

    def turned(angle: float) -> tuple[Array, float]:
        """The best line whose normal is turned by this angle."""
        w = np.cos(angle) * normal + np.sin(angle) * np.array([-normal[1], normal[0]])
        return w, -((Z @ w)[sign > 0].min() + (Z @ w)[sign < 0].max()) / 2

    def margin(w: Array, b: float) -> float:
        return float((sign * (Z @ w + b)).min() / np.linalg.norm(w))

    sketch = Sketch(ax, len(Z))
    box = frame(
        sketch,
        np.r_[plane.xy - radius * plane.scale, plane.xy + radius * plane.scale],
        plane.scale if plane.equal else None,
        0.03,
    )
    sketch.points(plane.xy, sign > 0, class_labels(solution.problem, sketch.name_width))
    lines: list[tuple[str, Any, dict[str, Any]]] = [("SVM", turned(0), {"lw": 1.8})]
    lines.append(("perceptron", _perceptron(Z, sign), {"lw": 1.3, "color": RED, "ls": DASHED}))
    for end, dashes in (np.pi, DOTTED), (-np.pi, DASH_DOT):
        angle = brentq(lambda angle: margin(*turned(angle)) - radius / 3, 0, end, xtol=1e-300)
        lines.append(("another", turned(angle), {"color": GREY, "ls": dashes}))
    for name, (w, b), style in lines:
        through = plane.place((centre - b * w / (w @ w))[None])[0]
        result = f"margin {number(margin(w, b), 2)}" if margin(w, b) > 0 else "unfinished"
        sketch.line(plane.along(w, through, box)[[0, -1]], f"{name}, {result}", name, **style)
    if discs:
        near = np.argsort(solution.margins)[:_MOST_DISCS]
        style = {"units": "xy", "offset_transform": sketch.ax.transData, "gid": "discs"}
        style |= {"lw": 0.5 * sketch.pen, "edgecolors": [COLOURS[int(s > 0)] for s in sign[near]]}
        style["facecolors"] = [(COLOURS[int(s > 0)], 0.1) for s in sign[near]]
        width, height = 2 * radius * plane.scale
        noise = EllipseCollection(width, height, 0, offsets=plane.xy[near], zorder=0, **style)
        sketch.ax.add_collection(noise, autolim=False)
    words = f"{solution.problem.describe()}. A line's margin is its distance to the nearest point."
    words += f" Only the SVM's clears every noise disc of radius {number(radius)}." * discs
    return sketch.finish(plane.names, caption=f"{words} {plane.note}".strip())


def _perceptron(Z: Array, sign: Array) -> tuple[Array, float]:
    """Rosenblatt's rule from w = 0, always on the first row that is still wrong."""
    reach = np.linalg.norm(Z, axis=1).max()
    rows, v = sign[:, None] * np.c_[Z, np.full(len(Z), reach)], np.zeros(3)
    for _ in range(_MOST_UPDATES):
        if not (wrong := rows @ v <= 0).any():
            break
        v += rows[wrong.argmax()]
    return v[:2], v[2] * reach


def plot_geometry(X: Any, y: Any = None, ax: Axes | None = None, *, C: float = np.inf) -> Axes:
    """The normal w, the three planes w·x + b = −1, 0, +1, and the width 2/‖w‖ between them."""
    plane = two_features(X, y)
    solution, normal = linear_svm(plane.data, C)
    if not plane.equal:
        raise InputError("The features differ too much in scale to show angles. Standardise them.")
    sketch, margin = Sketch(ax, len(plane.xy)), Margin(solution)
    sketch.pad = 0.22
    at = margin.view(sketch)
    sketch.entries.clear()  # the lines are named where they stand
    margin.marks(sketch, at)
    assert at.crossings is not None
    letter = np.ptp(sketch.ax.get_xlim()) / plane.scale[0] / sketch.room[0] * sketch.em
    way = np.array([normal[1], -normal[0]]) * np.copysign(1, normal[1])  # from left to right
    turn = {"rotation": np.degrees(np.arctan2(way[1], way[0])), "rotation_mode": "anchor"}
    # Steps of one letter along the lines and across them, and half the margin in letters.
    along, up = letter * plane.scale * np.array([way, normal])
    middles, half, taken = at.crossings.mean(axis=1), solution.margin_width / 2 / letter, at.xy

    def claim(start: Array, end: Array) -> Array | None:
        """The clearest place for a segment that stands so to the boundary."""
        nonlocal taken
        if (best := clearest(sketch, middles[:, None] + [start, end], taken)) is not None:
            taken = np.r_[taken, *(spaced(best, 9) + k * along for k in (-2, 0, 2))]
        return best

    if (across := claim(-half * up, (half + 3) * up)) is not None:
        sketch.arrow([across[0], across[1] - 3 * up], "width")
        sketch.text(across[1] - 0.9 * up, "2/‖w‖", size=sketch.em)
    for level, text in (1, "w·x + b = +1"), (-1, "w·x + b = −1"), (0, "w·x + b = 0"):
        aside = (level * half + 0.8 * (level or -1)) * up
        if (place := claim(aside - 4 * along, aside + 4 * along)) is not None:
            sketch.text(place.mean(axis=0), text, **turn)
    if (arrow := claim(0 * up, max(2.5, 0.65 * half) * up)) is not None:
        sketch.arrow(arrow, "w", "-|>")
        sketch.text(arrow.mean(axis=0) + along, "w", size=sketch.em, weight="bold")
    words = f"{caption(solution)} The arrow gives the direction of w."
    return sketch.finish(at.names, caption=words)


def plot_hulls(X: Any, y: Any = None, ax: Axes | None = None) -> Axes:
    """The closest points of the two convex hulls, which the hard margin bisects.

    They are Σαᵢxᵢ / Σαᵢ over each class. If the hulls meet, it shows a point in both.
    """
    plane = two_features(X, y)
    try:
        solution, _ = linear_svm(plane.data)
    except NotSeparable as error:
        return plot_margin(error.witness, ax)
    sketch, xy, positive = Sketch(ax, len(plane.xy)), plane.xy, plane.data.signs > 0
    margin = Margin(solution, tinted=False)
    margin.marks(sketch, margin.view(sketch))
    draw_hulls(sketch, xy, positive)
    ends = [np.average(xy, axis=0, weights=solution.alpha * (positive == k)) for k in (0, 1)]
    label = f"closest points, {number(solution.margin_width)} apart"
    style: Any = {"color": RED, "marker": "D", "ms": 0.45 * sketch.em, "zorder": 5}
    sketch.line(ends, label, "closest", lw=1.6, **style)
    words = f"{caption(solution)} The boundary bisects the shortest segment between the hulls."
    return sketch.finish(plane.names, caption=words)
