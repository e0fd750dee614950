"""The margin of a two-class or a one-class SVM, in whichever view keeps it true."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator

from qpsvm.arrays import Array
from qpsvm.formulations.one_class import OneClass
from qpsvm.kernels import Linear
from qpsvm.kernels.supplied import Function
from qpsvm.plots.sketch import COLOURS, DASHED, INK, Sketch, short, tint
from qpsvm.plots.views import Plane, Show, frame, grid, leading, limits
from qpsvm.solution import Problem, Solution

_WIDEST = 30  # past this |f|, a linear axis would squeeze the margin into a line


def class_labels(problem: Problem) -> list[str]:
    """The names of the classes −1 and +1."""
    names = [short(name) for name in problem.data.classes.tolist()]
    if names == ["-1", "1"]:
        return ["class −1", "class +1"]
    return [f"{names[0]} (y = −1)", f"{names[1]} (y = +1)"]


def mark_support(sketch: Sketch, solution: Solution, xy: Array) -> None:
    """Rings on the free support vectors, squares on those at the bound."""
    bounded = solution.bounded
    free = np.setdiff1d(solution.free, bounded)
    capped = np.isfinite(solution.problem.C).any()
    sketch.rings(xy[free], "free SV" if capped else "support vector", "free")
    sketch.rings(xy[bounded], "bounded SV", "bounded", marker="s")


@dataclass(frozen=True, eq=False)
class Margin:
    """One feature gives the curve of f, two its level lines, and more have f as an axis."""

    solution: Solution
    show: Show = None
    clusters: Array | None = None  # for one class: a number per point, negative for outliers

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
    def note(self) -> str:
        lines = "The solid line is f = 0" + ", the dashed lines are f = ±1" * (not self.single)
        if self.flat:
            lines = "Here w = 0, so f is constant and there is no boundary"
        if self.plane:
            return f"{lines}. {self.plane.note}"
        return (
            f"{lines}. Each point stands at its own value of f, so the margins are true; upward "
            "is the leading principal direction orthogonal to w"
            + ("." if self.linear else " in feature space.")
            + " The scale of f is logarithmic beyond ±1." * self._squeezed
        )

    @property
    def _squeezed(self) -> bool:
        return not self.single and bool(abs(self.f).max() > _WIDEST)

    def draw(self, sketch: Sketch) -> list[str]:
        """Draw it, and return the names of the axes."""
        plane, solution = self.plane, self.solution
        view = self._scores if not plane else self._field if plane.columns[1:] else self._curve
        xy, feet, across, names = view(sketch)
        lines, sketch.entries = sketch.entries, []
        sketch.points(xy, *self._groups())
        mark_support(sketch, solution, xy)
        sketch.entries += lines
        if feet is not None:
            short_of = solution.slack > 0
            sketch.segments(xy[short_of], feet[short_of], "slack ξ", "slack")
        if not self.single:
            self._width(sketch, xy, across)
        return names

    def _groups(self) -> tuple[Array, list[str]]:
        problem = self.solution.problem
        if not self.single:
            return problem.sign > 0, class_labels(problem)
        if self.clusters is None:
            outside = self.solution.slack > 0
            return outside, [f"inlier ({(~outside).sum():,})", f"outlier ({outside.sum():,})"]
        names, groups = np.unique(self.clusters, return_inverse=True)
        labels = ["outlier" if name < 0 else f"cluster {name}" for name in names]
        return groups, labels if len(labels) <= 12 else [""] * len(labels)

    def _width(self, sketch: Sketch, xy: Array, across: Array | None) -> None:
        """The width in the legend, and an arrow on whichever crossing is farthest from the points."""
        label = f"width {self.solution.margin_width:.3g}"
        if self.flat:
            return sketch.key("w = 0: no boundary", ls="")
        if across is not None:
            page = (sketch.ax.transScale + sketch.ax.transLimits).transform
            ends = page(across.reshape(-1, 2)).reshape(-1, 2, 2)
            stops = ends[:, :1] + np.linspace(0, 1, 5)[:, None] * np.diff(ends, axis=1)
            near = page(xy[:: len(xy) // 2000 + 1])
            clear = np.linalg.norm(stops[:, :, None] - near, axis=-1).min(axis=(1, 2))
            clear[(abs(ends - 0.5) > 0.47).any(axis=(1, 2))] = -1
            length = np.linalg.norm(np.diff(ends[0], axis=0) * sketch.room)
            if clear.max() > 0 and length > 1.5 * sketch.em:
                sketch.arrow(*across[clear.argmax()], name="width")
                return sketch.key(label, marker="$↔$", ls="", color=INK, ms=1.2 * sketch.em, mew=0)
        return sketch.key(label, ls="")

    def _background(self, sketch: Sketch, nodes: Array, f: Array) -> None:
        """Tint each side, more lightly within the margin, and draw the level lines of f."""
        low, high = COLOURS[:2]
        tints = [tint(low, 0.13), tint(low, 0.04), tint(high, 0.05), tint(high, 0.16)]
        tints = [tint(high, 0), tints[0]] if self.single else tints
        x, y, reach = nodes[..., 0], nodes[..., 1], abs(f).max() + 2
        if self.flat and self.plane and self.plane.columns[1:]:
            return
        sketch.ax.contourf(x, y, f, [-reach, *self.levels, reach], colors=tints, zorder=0)
        sliced = " (slice)" * bool(self.plane and not self.plane.whole)
        for name, levels, width, dashes, label in (
            ("boundary", [0.0], 1.5, "-", "boundary f = 0"),
            ("margins", self.levels[::2] * (not self.single), 0.9, DASHED, "margins f = ±1"),
        ):
            if levels := [level for level in levels if f.min() < level < f.max()]:
                style: Any = {"colors": INK, "linewidths": width * sketch.pen, "zorder": 3}
                sketch.ax.contour(x, y, f, levels, linestyles=[dashes], **style).set_gid(name)
                sketch.key(label + sliced, color=INK, lw=width * sketch.pen, ls=dashes)

    def _field(self, sketch: Sketch) -> tuple[Array, Array | None, Array | None, list[str]]:
        plane, solution = self.plane, self.solution
        assert plane is not None
        xy = plane.xy
        box = plane.frame(sketch, 0.08 if len(xy) > 15 else 0.25)
        # Interpolation is exact for a linear f. Otherwise the nodes include the free vectors.
        nodes = grid(box, 2) if self.linear else grid(box, resolution(solution), xy[solution.free])
        f = plane.evaluate(solution.decision_function, nodes.reshape(-1, 2))
        self._background(sketch, nodes, f.reshape(nodes.shape[:2]))
        if not (self.linear and plane.whole) or self.flat or solution.w is None:
            return xy, None, None, plane.names
        w = solution.w[plane.columns]
        step = w / (w @ w) * plane.scale  # the shortest move that raises f by 1
        feet = xy + np.outer(solution.problem.sign * solution.slack, step)
        diagonal = np.linspace(-0.5, 0.5, 61) * np.linalg.norm(np.diff(box, axis=0) / plane.scale)
        along = np.array([-w[1], w[0]]) / np.linalg.norm(w) * plane.scale
        middles = box.mean(axis=0) - f.mean() * step + np.outer(diagonal, along)
        across = middles[:, None] + np.array([-step, step]) if plane.equal else None
        return xy, feet, across, plane.names

    def _curve(self, sketch: Sketch) -> tuple[Array, Array, None, list[str]]:
        plane, problem = self.plane, self.solution.problem
        assert plane is not None
        xy = np.column_stack([plane.xy, self.f])
        x = np.union1d(np.linspace(*limits(xy[:, 0]), 400), xy[self.solution.free[:400], 0])
        curve = np.column_stack([x, plane.evaluate(self.solution.decision_function, x[:, None])])
        heights = limits(np.r_[curve[:, 1], self.levels])
        sketch.ax.set(xlim=x[[0, -1]], ylim=heights)
        nodes = grid(np.column_stack([x[[0, -1]], heights]), 2)
        self._background(sketch, nodes, nodes[..., 1])
        sketch.line(curve, "f(x)", "f", lw=1.8, color=COLOURS[2], zorder=2.6)
        if self._squeezed:
            _squeeze(sketch.ax, "y", curve[:, 1])
        feet = np.column_stack([xy[:, 0], problem.sign * problem.target])
        return xy, feet, None, [plane.names[0], "f(x)"]

    def _scores(self, sketch: Sketch) -> tuple[Array, Array, Array, list[str]]:
        problem, f = self.solution.problem, self.f
        up = leading(problem, 1, None if self.flat else f * self.solution.margin_width / 2)[:, 0]
        xy = np.column_stack([f, up])
        box = np.column_stack([limits(np.r_[f, self.levels], 0.04), limits(up, 0.06)])
        frame(sketch, box, pad=0)
        nodes = grid(box, 2)
        self._background(sketch, nodes, nodes[..., 0])
        if self._squeezed:
            _squeeze(sketch.ax, "x", f)
        elif not self.single:
            ticks = MaxNLocator(6, steps=[1, 2, 5, 10], integer=True).tick_values(*box[:, 0])
            roomy = sketch.room[0] / np.ptp(box[:, 0]) > 1.8 * sketch.em
            ticks = np.union1d(ticks, self.levels if roomy else [0])
            sketch.ax.set_xticks(ticks[(ticks >= box[0, 0]) & (ticks <= box[1, 0])])
        feet = np.column_stack([problem.sign * problem.target, up])
        across = np.array([[[-1, y], [1, y]] for y in np.linspace(*box[:, 1], 61)])
        name = f"f(x) = w·{'x' if self.linear else 'φ(x)'} + b"
        return xy, feet, across, [name, "leading direction orthogonal to w"]


def resolution(solution: Solution) -> int:
    """How many nodes a side of the grid can afford."""
    budget = 3e5 if isinstance(solution.problem.kernel, Function) else 1e8
    return int(np.clip((budget / max(1, len(solution.support))) ** 0.5, 60, 200))


def _squeeze(ax: Any, axis: str, f: Array) -> None:
    """Linear within the margin, logarithmic beyond it."""
    decades = np.log10(abs(f).max())
    getattr(ax, f"set_{axis}scale")("symlog", linthresh=1, linscale=decades / 4)
    ax.set(**{f"{axis}lim": (1.5 * min(f.min(), -1), 1.5 * max(f.max(), 1))})
    spelled = FuncFormatter(lambda value, _: f"{value:g}".replace("-", "−"))
    getattr(ax, f"{axis}axis").set_major_formatter(spelled)
