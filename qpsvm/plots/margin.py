"""The margin of a two-class or a one-class SVM, in whichever view keeps it true."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from qpsvm.arrays import Array
from qpsvm.formulations.one_class import OneClass
from qpsvm.kernels import Linear
from qpsvm.kernels.supplied import Function
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import COLOURS, DASHED, INK, class_names, number, plain_ticks, tint
from qpsvm.plots.views import Plane, Show, frame, grid, leading, limits, spaced
from qpsvm.solution import Problem, Solution

_WIDEST = 15  # past this |f|, a linear axis would leave the margin too narrow to look into


class Layout(NamedTuple):
    """Where a view has put things."""

    xy: Array
    names: list[str]
    feet: Array | None = None  # where each point's slack ends, on its margin
    crossings: Array | None = None  # [k, end, (x, y)]: segments straight across the margin


def class_labels(problem: Problem, width: int = 200) -> list[str]:
    """The names of the classes −1 and +1."""
    names = class_names(classes := problem.data.classes, width)
    if names == ["-1", "1"]:
        return ["class −1", "class +1"]
    noun = "class " * (classes.dtype.kind in "iuf")
    return [f"{noun}{names[0]} (y = −1)", f"{noun}{names[1]} (y = +1)"]


def mark_support(sketch: Sketch, solution: Solution, xy: Array) -> None:
    """Rings on the free support vectors, squares on those at the bound."""
    bounded = solution.bounded
    free = np.setdiff1d(solution.free, bounded)
    capped = np.isfinite(solution.problem.C).any()
    sketch.rings(xy[free], "free SV" if capped else "support vector", "free")
    sketch.rings(xy[bounded], "bounded SV", "bounded", marker="s")


def clearest(sketch: Sketch, segments: Array, xy: Array) -> Array | None:
    """Of some segments, the one in view that is farthest from the points."""
    page = (sketch.ax.transScale + sketch.ax.transLimits).transform
    ends = page(segments.reshape(-1, 2)).reshape(-1, 2, 2)
    stops = ends[:, :1] + np.linspace(0, 1, 5)[:, None] * np.diff(ends, axis=1)
    apart = np.linalg.norm(stops[:, :, None] - page(xy[:: len(xy) // 2000 + 1]), axis=-1)
    clear = np.minimum(apart.min(axis=(1, 2)), (0.5 - abs(ends - 0.5)).min(axis=(1, 2)) * 1.3)
    long = np.linalg.norm(np.diff(ends[0], axis=0) * sketch.room) > 1.5 * sketch.em
    return segments[clear.argmax()] if long and clear.max() > 0 else None


@dataclass(frozen=True, eq=False)
class Margin:
    """One feature gives the curve of f, two its level lines, and more have f as an axis."""

    solution: Solution
    show: Show = None
    clusters: Array | None = None  # for one class: a number per point, negative for outliers
    tinted: bool = True

    @cached_property
    def plane(self) -> Plane | None:
        return Plane.of(self.solution.problem.data, self.solution.problem.kernel, self.show)

    @property
    def single(self) -> bool:
        return isinstance(self.solution.problem, OneClass)

    @property
    def flat(self) -> bool:
        """Whether w = 0."""
        return bool(np.isinf(self.solution.margin_width))

    @property
    def linear(self) -> bool:
        return isinstance(self.solution.problem.kernel, Linear)

    @property
    def f(self) -> Array:
        return np.asarray(self.solution.problem.sign * self.solution.margins)

    @property
    def levels(self) -> list[float]:
        return [0.0] if self.single else [-1.0, 0.0, 1.0]

    @property
    def squeezed(self) -> bool:
        """Whether f is an axis, and logarithmic beyond ±1."""
        on_axis = not (self.plane and self.plane.columns[1:])
        return on_axis and not self.single and bool(abs(self.f).max() > _WIDEST)

    @property
    def note(self) -> str:
        space, solution = "" if self.linear else " in feature space", self.solution
        shapes = "Circles are {}, triangles {}."
        notes = [] if self.single else [shapes.format(*class_labels(solution.problem))]
        if self.flat:
            notes.append(f"Here w = 0, so f = {number(self.f[0])} everywhere.")
        elif self.single:
            notes.append("The solid line is f = 0.")
        else:
            notes.append(
                "The solid line is f = 0 and the dashed lines are f = ±1; the margin's width"
                f"{space} is 2/‖w‖ = {number(solution.margin_width, 4)}."
            )
        if self.plane:
            notes.append(self.plane.note)
        else:
            on_w = "on w, so the margins are true, and " * (not self.flat)
            notes.append(
                f"The points are projected{space} {on_w}on their leading principal direction "
                "orthogonal to w."
            )
        return " ".join([*notes, "The scale of f is logarithmic beyond ±1." * self.squeezed])

    def view(self, sketch: Sketch) -> Layout:
        """Draw all that lies behind the points."""
        if not self.plane:
            return self._scores(sketch)
        return (self._field if self.plane.columns[1:] else self._curve)(sketch, self.plane)

    def marks(self, sketch: Sketch, at: Layout) -> None:
        """Draw the points, the support vectors and the slack."""
        lines, sketch.entries = sketch.entries, []
        sketch.points(at.xy, *self._groups(sketch))
        mark_support(sketch, self.solution, at.xy)
        sketch.entries += lines
        if at.feet is not None:
            inside = self.solution.slack > 0
            sketch.segments(at.xy[inside], at.feet[inside], "slack ξ", "slack")

    def draw(self, sketch: Sketch) -> Layout:
        self.marks(sketch, at := self.view(sketch))
        if self.flat:
            sketch.key("w = 0: no boundary", ls="")
        elif not self.single:
            across = None if at.crossings is None else clearest(sketch, at.crossings, at.xy)
            if across is not None:
                sketch.arrow(across, "width")
            label = f"width 2/‖w‖ = {number(self.solution.margin_width)}"
            sketch.key(label, marker="$↔$", ls="", color=INK, ms=1.1 * sketch.em, mew=0)
        return at

    def _groups(self, sketch: Sketch) -> tuple[Array, list[str]]:
        problem = self.solution.problem
        if not self.single:
            return problem.sign > 0, class_labels(problem, sketch.name_width)
        if self.clusters is None:
            outside = self.solution.slack > 0
            return outside, [f"inlier ({(~outside).sum():,})", f"outlier ({outside.sum():,})"]
        names = sorted(np.unique(self.clusters), key=lambda name: name < 0)
        groups = np.argsort(names)[np.unique(self.clusters, return_inverse=True)[1]]
        return groups, ["outlier" if name < 0 else f"cluster {name}" for name in names]

    def _background(self, sketch: Sketch, nodes: Array, f: Array) -> None:
        """Tint each side, more lightly within the margin, and draw the level lines of f."""
        if self.flat and not np.ptp(f) > 1e-6:
            return
        low, high = COLOURS[:2]
        tints = [tint(low, 0.11), tint(low, 0.035), tint(high, 0.04), tint(high, 0.13)]
        tints = [tint(high, 0), tints[0]] if self.single else tints
        x, y, reach = nodes[..., 0], nodes[..., 1], 2 * abs(f).max() + 2
        if self.tinted:
            sketch.ax.contourf(x, y, f, [-reach, *self.levels, reach], colors=tints, zorder=0)
        sliced = " (slice)" * bool(self.plane and not self.plane.whole)
        for name, levels, width, dashes, label in (
            ("boundary", [0.0], 1.5, "-", "boundary " * (not self.flat) + "f = 0"),
            ("margins", self.levels[::2] * (not self.single), 0.9, DASHED, "margins f = ±1"),
        ):
            if levels := [level for level in levels if f.min() < level < f.max()]:
                style: Any = {"colors": INK, "linewidths": width * sketch.pen, "zorder": 3}
                sketch.ax.contour(x, y, f, levels, linestyles=[dashes], **style).set_gid(name)
                sketch.key(label + sliced, color=INK, lw=width * sketch.pen, ls=dashes)

    def _field(self, sketch: Sketch, plane: Plane) -> Layout:
        solution, xy = self.solution, plane.xy
        box = plane.frame(sketch)
        # Interpolation is exact for a linear f. Otherwise the nodes include the free vectors.
        nodes = grid(box, 2) if self.linear else grid(box, self._resolution, xy[solution.free])
        f = plane.evaluate(solution.decision_function, nodes.reshape(-1, 2))
        self._background(sketch, nodes, f.reshape(nodes.shape[:2]))
        if not (self.linear and plane.whole) or self.flat or solution.w is None:
            return Layout(xy, plane.names)
        w = solution.w[plane.columns]
        step = w / (w @ w) * plane.scale  # the shortest move that raises f by 1
        feet = xy + np.outer(solution.problem.sign * solution.slack, step)
        middles = plane.along(w, box.mean(axis=0) - f.mean() * step, box)
        crossings = middles[:, None] + np.array([-step, step]) if plane.equal else None
        return Layout(xy, plane.names, feet, crossings)

    @property
    def _resolution(self) -> int:
        """How many nodes a side of the grid can afford."""
        budget = 3e5 if isinstance(self.solution.problem.kernel, Function) else 1e8
        cost = (30 + len(self.solution.support)) * (1 + self.solution.problem.X.shape[1] / 50)
        return int(np.clip((budget / cost) ** 0.5, 60, 200))

    def _curve(self, sketch: Sketch, plane: Plane) -> Layout:
        problem, xy = self.solution.problem, np.c_[plane.xy, self.f]
        x = np.union1d(spaced(limits(xy[:, 0]), 400), xy[self.solution.support[:400], 0])
        f = plane.evaluate(self.solution.decision_function, x[:, None])
        box = frame(sketch, np.c_[x[[0, -1]], self._axis_of_f(sketch, "y", f)], pad=0)
        self._background(sketch, nodes := grid(box, 2), nodes[..., 1])
        sketch.line(np.c_[x, f], "f(x)", "f", lw=1.8, color=COLOURS[2], zorder=2.6)
        names = [plane.names[0], "f(x)" + " (logarithmic beyond ±1)" * self.squeezed]
        return Layout(xy, names, np.c_[xy[:, 0], problem.sign * problem.target])

    def _scores(self, sketch: Sketch) -> Layout:
        problem, f = self.solution.problem, self.f
        on_w = None if self.flat else f * self.solution.margin_width / 2
        up = leading(problem.Q.kernel, problem.Q.X, 1, on_w)[:, 0]
        box = frame(sketch, np.c_[self._axis_of_f(sketch, "x", f), limits(up, 0.05)], pad=0)
        self._background(sketch, nodes := grid(box, 2), nodes[..., 0])
        name = f"f(x) = w·{'x' if self.linear else 'φ(x)'} + b"
        return Layout(
            np.c_[f, up],
            [
                name + "  (logarithmic beyond ±1)" * self.squeezed,
                "leading direction orthogonal to w",
            ],
            np.c_[problem.sign * problem.target, up],
            np.array([[[-1, y], [1, y]] for y in spaced(box[:, 1], 61)]),
        )

    def _axis_of_f(self, sketch: Sketch, name: str, f: Array) -> Array:
        """Scale and tick an axis for these values of f, and return its ends."""
        axis, ends = getattr(sketch.ax, f"{name}axis"), limits(np.r_[f, self.levels], 0.05)
        if self.single:
            return ends
        length = sketch.room["xy".index(name)] / sketch.em
        if self.squeezed:
            ends = 1.25 * np.array([min(f.min(), -1.5), max(f.max(), 1.5)])
            decades = np.log10(abs(ends)).sum()
            scale = {"linthresh": 1, "linscale": decades / 5, "subs": range(2, 10)}
            getattr(sketch.ax, f"set_{name}scale")("symlog", **scale)
            far = 10.0 ** np.arange(0, decades, np.ceil(6 * decades / length))
            far = np.outer(far, [1, 3] if length > 12 * decades else [1]).ravel()
            ticks = np.r_[-far, 0, far]
            plain_ticks(axis)
        else:
            ticks = MaxNLocator(6, steps=[1, 2, 5, 10], integer=True).tick_values(*ends)
            ticks = np.r_[ticks, self.levels if length > 2.2 * np.ptp(ends) else [0]]
        axis.set_ticks(np.unique(ticks[(ticks >= ends[0]) & (ticks <= ends[1])]))
        return ends
