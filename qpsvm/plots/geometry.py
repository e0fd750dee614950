"""The figures of a first lecture: which separator, why the widest."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from scipy.optimize import brentq

from qpsvm.arrays import Array, as_matrix, dense
from qpsvm.datasets import Data, Dataset, Labels, as_dataset
from qpsvm.errors import InputError, NotSeparable
from qpsvm.formulations import KernelDual
from qpsvm.formulations.nu import NuDual
from qpsvm.plots.hulls import draw_hulls
from qpsvm.plots.labels import clearest, label_points
from qpsvm.plots.margin import Margin
from qpsvm.plots.pictures import caption, plot_margin
from qpsvm.plots.shapes import spaced
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import COLOURS, DASH_DOT, DASHED, DOTTED, GREY, RED, number
from qpsvm.plots.views import Plane
from qpsvm.problem.nu import NO_MARGIN
from qpsvm.solution import Solution
from qpsvm.solving import solve
from qpsvm.text.convention import NotationLike

_MOST_UPDATES = 20_000
_MOST_DISCS = 16


def two_features(X: Data, y: Labels) -> Plane:
    data = as_dataset(X, y, as_matrix)
    if data.X.shape[1] != 2:
        raise InputError(
            f"This figure takes two features, not {data.X.shape[1]}. Keep two `features`."
        )
    return Plane(data, [0, 1])


def linear_svm(data: Dataset, C: float = np.inf) -> tuple[Solution, Array]:
    """The linear SVM, and its unit normal."""
    solution = solve(KernelDual(data, C=C))
    if solution.w is None or np.isinf(solution.margin_width):
        raise InputError("Here w = 0, so there is no margin to measure. Use the margin plot.")
    return solution, solution.w / np.linalg.norm(solution.w)


def plot_separators(
    X: Data,
    y: Labels = None,
    ax: Axes | None = None,
    *,
    discs: bool = True,
    notation: NotationLike = None,
) -> Axes:
    """Four lines that separate the data, the perceptron's and the SVM's among them.

    A line's margin is a width, as 2/‖w‖ is. The nearest 16 points get noise discs of that diameter,
    and every other line cuts one.
    """
    plane = two_features(X, y)
    solution, normal = linear_svm(plane.data)
    sign, radius = plane.data.signs, solution.margin_width / 2
    centre = dense(plane.data.X).mean(axis=0)
    Z = dense(plane.data.X) - centre

    def turned(angle: float) -> tuple[Array, float]:
        """(w, b) of the best line whose normal is turned by this angle."""
        w = np.cos(angle) * normal + np.sin(angle) * np.array([-normal[1], normal[0]])
        return w, -((Z @ w)[sign > 0].min() + (Z @ w)[sign < 0].max()) / 2

    def margin(w: Array, b: float) -> float:
        return float(2 * (sign * (Z @ w + b)).min() / np.linalg.norm(w))

    sketch = Sketch(ax, len(Z), notation=notation)
    reach = radius * plane.scale  # of a disc, along each axis
    scale = plane.scale if plane.equal_scales else None
    box = sketch.frame(np.r_[plane.xy - reach, plane.xy + reach], scale, pad=0.03)
    sketch.points(plane.xy, sign > 0, sketch.class_labels(plane.data))

    def draw_line(name: str, w: Array, b: float, **style: Any) -> None:
        through = plane.place((centre - b * w / (w @ w))[None])[0]
        result = f'"margin" {number(margin(w, b))}' if margin(w, b) > 0 else '"unfinished"'
        label = sketch.say(f'"{name}", {result}')
        sketch.line(plane.along(w, through, box)[[0, -1]], label, name, **style)

    draw_line("SVM", *turned(0), lw=1.8)
    draw_line("perceptron", *_perceptron(Z, sign), lw=1.3, color=RED, ls=DASHED)
    # Two more, turned either way until a third of the margin is left.
    for end, dashes in (np.pi, DOTTED), (-np.pi, DASH_DOT):
        angle = brentq(lambda angle: margin(*turned(angle)) - 2 * radius / 3, 0, end, xtol=1e-300)
        draw_line("another", *turned(angle), color=GREY, ls=dashes)
    words = (
        f"{solution.problem.describe()}. A line's margin is the width of the empty band around it: "
        "twice its distance to the nearest point, and 2/‖w‖ for the SVM."
    )
    if discs:
        near = np.argsort(solution.margins)[:_MOST_DISCS]
        edges = [COLOURS[int(s > 0)] for s in sign[near]]
        place: Any = {"offsets": plane.xy[near], "offset_transform": sketch.ax.transData}
        width, height = 2 * reach
        noise = EllipseCollection(width, height, 0, units="xy", gid="discs", zorder=0, **place)
        noise.set(lw=0.5 * sketch.pen, edgecolor=edges, facecolor=[(edge, 0.1) for edge in edges])
        sketch.ax.add_collection(noise, autolim=False)
        words += f" Only the SVM's clears every noise disc of diameter {number(2 * radius)}."
    return sketch.finish(plane.names, caption=f"{words} {plane.note}".strip())


def _perceptron(Z: Array, sign: Array) -> tuple[Array, float]:
    """(w, b) of the perceptron (Rosenblatt, 1958), which may be unfinished.

    From w = 0 it adds yᵢxᵢ of the first row that is still wrong. A constant feature as large
    as the data gives b.
    """
    reach = np.linalg.norm(Z, axis=1).max()
    rows = sign[:, None] * np.c_[Z, np.full(len(Z), reach)]
    weights = np.zeros(3)
    for _ in range(_MOST_UPDATES):
        wrong = rows @ weights <= 0
        if not wrong.any():
            break
        weights += rows[wrong.argmax()]
    return weights[:2], weights[2] * reach


def plot_geometry(
    X: Data,
    y: Labels = None,
    ax: Axes | None = None,
    *,
    C: float = np.inf,
    notation: NotationLike = None,
) -> Axes:
    """The normal w, the three planes w·x + b = −1, 0, +1, and the width 2/‖w‖ between them."""
    plane = two_features(X, y)
    solution, normal = linear_svm(plane.data, C)
    if not plane.equal_scales:
        raise InputError("The features differ too much in scale to show angles. Standardise them.")
    sketch, margin = Sketch(ax, len(plane.xy), notation=notation), Margin(solution)
    sketch.pad = 0.22
    layout = margin.draw_background(sketch)
    sketch.entries.clear()  # the lines are named where they stand
    margin.draw_points(sketch, layout)
    assert layout.crossings is not None
    letter = np.ptp(sketch.ax.get_xlim()) / plane.scale[0] / sketch.room[0] * sketch.em
    way = np.array([normal[1], -normal[0]]) * np.copysign(1, normal[1])  # from left to right
    turn = {"rotation": np.degrees(np.arctan2(way[1], way[0])), "rotation_mode": "anchor"}
    # Steps of one letter along the lines and across them, and half the margin in letters.
    along, up = letter * plane.scale * np.array([way, normal])
    half = solution.margin_width / 2 / letter
    middles, taken = layout.crossings.mean(axis=1), layout.xy

    def claim(start: Array, end: Array) -> Array | None:
        """Take the clearest place for a segment with these offsets from the boundary."""
        nonlocal taken
        if (best := clearest(sketch, middles[:, None] + [start, end], taken)) is not None:
            taken = np.r_[taken, *(spaced(best, 9) + k * along for k in (-2, 0, 2))]
        return best

    # What the label of the width must stay clear of: first the points, and their rings.
    ringed = layout.xy[solution.support[:_MOST_DISCS]]
    marks = [layout.xy, *(ringed + k * step for k in (-0.7, 0.7) for step in (along, up))]
    for level, value in (1, "+1"), (-1, "−1"), (0, "0"):
        text = sketch.say(f"w·x {sketch.notation.plus} b = {value}")
        aside = (level * half + (0.8 if level > 0 else -0.8)) * up
        if (place := claim(aside - 4 * along, aside + 4 * along)) is not None:
            sketch.text(place.mean(axis=0), text, **turn)
            marks += [spaced(place, 25) + k * up for k in (-0.3, 0.3)]
    if (across := claim(-half * up, (half + 3) * up)) is not None:
        sketch.arrow([across[0], across[1] - 3 * up], "width")
        marks.append(spaced(np.array([across[0], across[1] - 3 * up]), 25))
    if (arrow := claim(0 * up, max(2.5, 0.65 * half) * up)) is not None:
        sketch.arrow(arrow, "w", "-|>")
        sketch.text(arrow.mean(axis=0) + along, sketch.notation.w, size=sketch.em, weight="bold")
        marks += [spaced(arrow, 9) + k * along for k in (0, 1)]
    words = f"{caption(solution)} The arrow gives the direction of w."
    ax = sketch.finish(layout.names, caption=words)
    if across is not None:
        xy = np.vstack([across[0] + 1.5 * half * up, *marks])
        label_points(sketch, xy, [(0, sketch.say("2/‖w‖"))])
    return ax


def plot_hulls(
    X: Data | Solution,
    y: Labels = None,
    ax: Axes | None = None,
    *,
    nu: float | None = None,
    notation: NotationLike = None,
) -> Axes:
    """The closest points of the two convex hulls, which the hard margin bisects.

    They are Σαᵢxᵢ / Σαᵢ over each class. If the hulls meet, it shows a point in both.
    With `nu`, or the solution of a ν-SVM, the hulls are reduced: no weight exceeds 2/(νn).
    See Bennett and Bredensteiner, "Duality and geometry in SVM classifiers" (2000).
    """
    if isinstance(X, Solution):
        return _reduced_hulls(X, ax, notation)
    plane = two_features(X, y)
    if nu is not None:
        return _reduced_hulls(solve(NuDual(plane.data, nu=nu)), ax, notation)
    try:
        solution, _ = linear_svm(plane.data)
    except NotSeparable as error:
        return plot_margin(error.witness, ax, notation=notation)
    words = f"{caption(solution)} The boundary bisects the shortest segment between the hulls."
    return _hulls(plane, solution, 1, words, ax, notation)


def _reduced_hulls(solution: Solution, ax: Axes | None, notation: NotationLike) -> Axes:
    problem = solution.problem
    if not (problem.seeks_margin and problem.kernel.is_linear) or np.ptp(problem.C):
        raise InputError("Reduced hulls are those of a linear NuDual without weights. Pass that.")
    plane, cap = two_features(problem.data, None), 2 * problem.C[0] / problem.c[1]
    if not solution.equivalent:
        raise InputError(NO_MARGIN)
    words = (
        f"{caption(solution)} The reduced hulls hold the means in which no point weighs more than "
        f"{number(min(cap, 1))}. w is parallel to the shortest segment between them."
    )
    return _hulls(plane, solution.equivalent, cap, words, ax, notation)


def _hulls(
    plane: Plane,
    solution: Solution,
    cap: float,
    words: str,
    ax: Axes | None,
    notation: NotationLike,
) -> Axes:
    sketch, margin = Sketch(ax, len(plane.xy), notation=notation), Margin(solution)
    margin.tinted = False
    layout = margin.draw_background(sketch)
    margin.draw_points(sketch, layout._replace(feet=None))  # slack would bury the reduced hulls
    ends = draw_hulls(sketch, plane.xy, plane.data.signs > 0, solution.alpha, cap)
    apart = 2 * solution.answer.squared_norm**0.5 / solution.alpha.sum()
    diamonds: Any = {"marker": "D", "ms": 0.45 * sketch.em, "zorder": 5}
    label = sketch.say(f'"closest points", {number(apart)} "apart"')
    sketch.line(ends, label, "closest", lw=1.6, color=RED, **diamonds)
    return sketch.finish(plane.names, caption=words)
