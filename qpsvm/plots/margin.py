"""The margin of a two-class or a one-class SVM, in whichever view keeps it true."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from qpsvm.arrays import Array
from qpsvm.kernels.supplied import Function
from qpsvm.plots.labels import clearest
from qpsvm.plots.shapes import grid, limits, spaced
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import COLOURS, DASHED, INK, class_labels, number, plain_ticks, tint
from qpsvm.plots.views import Layout, Plane, Show, principal_components
from qpsvm.solution import Solution

_WIDEST = 15  # past this |f|, a linear axis would leave the margin too narrow to look into
# The outline of ↔. As a letter it would cost the start of matplotlib's formula parser.
_HALF_ARROW = np.array([[0.5, 0.07], [0.5, 0.33], [1, 0], [0.5, -0.33], [0.5, -0.07]])
_BOTH_WAYS = np.r_[_HALF_ARROW, -_HALF_ARROW, _HALF_ARROW[:1]]


class Margin:
    """One feature gives the curve of f, two its level lines, and more have f as an axis.

    clusters: for one class, a number per point, negative for outliers.
    """

    def __init__(self, solution: Solution, show: Show = None, clusters: Array | None = None):
        problem = solution.problem
        self.solution, self.clusters = solution, clusters
        self.plane = Plane.of(problem.data, problem.kernel, show)
        self.f = problem.sign * solution.margins
        self.linear = problem.kernel.is_linear
        self.one_class = problem.task == "one-class"
        self.zero_w = np.isinf(solution.margin_width)
        self.levels = [0.0] if self.one_class else [-1.0, 0.0, 1.0]
        self.tinted = True
        f_is_axis = self.plane is None or len(self.plane.columns) == 1
        self.logarithmic = f_is_axis and not self.one_class and abs(self.f).max() > _WIDEST

    @property
    def note(self) -> str:
        space = "" if self.linear else " in feature space"
        notes = []
        if not self.one_class:
            negative, positive = class_labels(self.solution.problem.data.classes)
            notes.append(f"Circles are {negative}, triangles {positive}.")
        if self.zero_w:
            notes.append(f"Here w = 0, so f = {number(self.f[0])} everywhere.")
        elif self.one_class:
            notes.append("The solid line is f = 0.")
        else:
            notes.append(
                "The solid line is f = 0 and the dashed lines are f = ±1; the margin's width"
                f"{space} is 2/‖w‖ = {number(self.solution.margin_width, 4)}."
            )
        if self.plane:
            notes.append(self.plane.note)
        else:
            on_w = "" if self.zero_w else "on w, so the margins are true, and "
            notes.append(
                f"The points are projected{space} {on_w}on their leading principal direction "
                "orthogonal to w."
            )
        if self.logarithmic:
            notes.append("The scale of f is logarithmic beyond ±1.")
        return " ".join(notes)

    def draw(self, sketch: Sketch) -> Layout:
        layout = self.draw_background(sketch)
        self.draw_points(sketch, layout)
        if self.zero_w:
            sketch.key(sketch.say('w = 0: "no boundary"'), ls="")
        elif not self.one_class:
            if layout.crossings is not None:
                across = clearest(sketch, layout.crossings, layout.xy)
                if across is not None:
                    sketch.arrow(across, "width")
            label = sketch.say('"width" 2/‖w‖ = ') + number(self.solution.margin_width)
            sketch.key(label, marker=_BOTH_WAYS, ls="", color=INK, ms=1.1 * sketch.em, mew=0)
        return layout

    def draw_background(self, sketch: Sketch) -> Layout:
        """Draw all that lies behind the points."""
        if not self.plane:
            return self._projection(sketch)
        if len(self.plane.columns) == 1:
            return self._curve(sketch, self.plane)
        return self._field(sketch, self.plane)

    def draw_points(self, sketch: Sketch, layout: Layout) -> None:
        """Draw the points, the support vectors and the slack."""
        lines, sketch.entries = sketch.entries, []  # in the legend, the points come first
        sketch.points(layout.xy, *self._groups(sketch))
        sketch.support(layout.xy, self.solution)
        sketch.entries += lines
        if layout.feet is not None:
            sketch.slack(layout.xy, layout.feet, self.solution.slack > 0)

    def _groups(self, sketch: Sketch) -> tuple[Array, list[str]]:
        """The group of each point, and the name of each group."""
        problem = self.solution.problem
        if not self.one_class:
            return problem.sign > 0, sketch.class_labels(problem.data)
        if self.clusters is None:
            outside = self.solution.slack > 0
            labels = f'"inlier" ({(~outside).sum():,})', f'"outlier" ({outside.sum():,})'
            return outside, list(map(sketch.say, labels))
        names = sorted(np.unique(self.clusters), key=lambda name: name < 0)
        groups = np.argsort(names)[np.unique(self.clusters, return_inverse=True)[1]]
        return groups, [sketch.say('"outlier"' if k < 0 else f'"cluster" {k}') for k in names]

    def _contours(self, sketch: Sketch, nodes: Array, f: Array) -> None:
        """Tint each side, more lightly within the margin, and draw the level lines of f."""
        if self.zero_w and not np.ptp(f) > 1e-6:  # they would trace rounding noise
            return
        x, y = nodes[..., 0], nodes[..., 1]
        if self.tinted:
            low, high = COLOURS[:2]
            tints = [tint(low, 0.11), tint(low, 0.035), tint(high, 0.04), tint(high, 0.13)]
            if self.one_class:
                tints = [tint(high, 0), tint(low, 0.11)]
            reach = 2 * abs(f).max() + 2
            sketch.ax.contourf(x, y, f, [-reach, *self.levels, reach], colors=tints, zorder=0)
        sliced = ' ("slice")' if self.plane and not self.plane.whole else ""
        for name, levels, width, dashes, label in (
            ("boundary", [0.0], 1.5, "-", "f = 0" if self.zero_w else '"boundary" f = 0'),
            ("margins", [] if self.one_class else [-1.0, 1.0], 0.9, DASHED, '"margins" f = ±1'),
        ):
            if in_view := [level for level in levels if f.min() < level < f.max()]:
                style = {"colors": INK, "linewidths": width * sketch.pen, "zorder": 3}
                sketch.ax.contour(x, y, f, in_view, linestyles=[dashes], **style).set_gid(name)
                sketch.key(sketch.say(label + sliced), color=INK, lw=width * sketch.pen, ls=dashes)

    def _field(self, sketch: Sketch, plane: Plane) -> Layout:
        """Two features on the axes, and f as level lines."""
        solution, xy = self.solution, plane.xy
        box = plane.frame(sketch)
        # Interpolation is exact for a linear f. Otherwise the nodes include the free vectors.
        nodes = grid(box, 2) if self.linear else grid(box, self._resolution, xy[solution.free])
        f = plane.evaluate(solution.decision_function, nodes.reshape(-1, 2))
        self._contours(sketch, nodes, f.reshape(nodes.shape[:2]))
        if not (self.linear and plane.whole) or self.zero_w or solution.w is None:
            return Layout(xy, plane.names)
        w = solution.w[plane.columns]
        step = w / (w @ w) * plane.scale  # the shortest move that raises f by 1
        feet = xy + np.outer(solution.problem.sign * solution.slack, step)
        middles = plane.along(w, box.mean(axis=0) - f.mean() * step, box)
        crossings = middles[:, None] + np.array([-step, step]) if plane.equal_scales else None
        return Layout(xy, plane.names, feet, crossings)

    @property
    def _resolution(self) -> int:
        """How many nodes a side of the grid can afford."""
        # A user's kernel function is far slower than the built-in kernels.
        budget = 3e5 if isinstance(self.solution.problem.kernel, Function) else 1e8
        cost = (30 + len(self.solution.support)) * (1 + self.solution.problem.X.shape[1] / 50)
        return int(np.clip((budget / cost) ** 0.5, 60, 200))

    def _curve(self, sketch: Sketch, plane: Plane) -> Layout:
        """The one feature across, and f upward."""
        problem, xy = self.solution.problem, np.c_[plane.xy, self.f]
        x = np.union1d(spaced(limits(xy[:, 0]), 400), xy[self.solution.support[:400], 0])
        f = plane.evaluate(self.solution.decision_function, x[:, None])
        box = sketch.frame(np.c_[x[[0, -1]], self._axis_of_f(sketch, "y", f)], pad=0)
        nodes = grid(box, 2)
        self._contours(sketch, nodes, nodes[..., 1])
        sketch.line(np.c_[x, f], "f(x)", "f", lw=1.8, color=COLOURS[2], zorder=2.6)
        name = sketch.say('f(x) ("logarithmic beyond" ±1)') if self.logarithmic else "f(x)"
        return Layout(xy, [plane.names[0], name], np.c_[xy[:, 0], problem.sign * problem.target])

    def _projection(self, sketch: Sketch) -> Layout:
        """f across, and the leading principal direction orthogonal to w upward."""
        problem, f = self.solution.problem, self.f
        on_w = None if self.zero_w else f * self.solution.margin_width / 2
        up = principal_components(problem.Q.kernel, problem.Q.X, 1, on_w)[:, 0]
        box = sketch.frame(np.c_[self._axis_of_f(sketch, "x", f), limits(up, 0.05)], pad=0)
        nodes = grid(box, 2)
        self._contours(sketch, nodes, nodes[..., 0])
        name = f"f(x) = w·{'x' if self.linear else 'φ(x)'}"
        if len(problem.c):
            name += f" {sketch.notation.plus} b"
        if self.logarithmic:
            name += '  ("logarithmic beyond" ±1)'
        feet = np.c_[problem.sign * problem.target, up]
        crossings = np.array([[[-1, y], [1, y]] for y in spaced(box[:, 1], 61)])
        names = [sketch.say(name), sketch.say('"leading direction orthogonal to" w')]
        return Layout(np.c_[f, up], names, feet, crossings)

    def _axis_of_f(self, sketch: Sketch, name: str, f: Array) -> Array:
        """Scale and tick the axis "x" or "y" for these values of f, and return its ends."""
        ends = limits(np.r_[f, self.levels], 0.05)
        if self.one_class:
            return ends
        axis = getattr(sketch.ax, f"{name}axis")
        length = sketch.room["xy".index(name)] / sketch.em  # in letters
        if self.logarithmic:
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
