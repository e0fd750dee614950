"""The tube of ε-regression, and the constraints of a model that has no picture of its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpsvm.formulations.ranking import Ranking
from qpsvm.plots.margin import Layout, mark_support
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import COLOURS, DASHED, short, tint
from qpsvm.plots.views import Plane, frame, limits, spaced
from qpsvm.solution import Solution


@dataclass(frozen=True, eq=False)
class Tube:
    """y against the one feature, or else against f, where the tube is a straight band."""

    solution: Solution

    @cached_property
    def plane(self) -> Plane | None:
        plane = Plane.of(self.solution.problem.data, self.solution.problem.kernel)
        return plane if plane and len(plane.columns) == 1 else None

    @property
    def note(self) -> str:
        where = self.plane.note if self.plane else "Each point stands at its own value of f."
        return f"The solid line is f, the dashed lines are f ± ε. {where}"

    def draw(self, sketch: Sketch) -> Layout:
        solution, plane, problem = self.solution, self.plane, self.solution.problem
        n = len(problem.data.y)
        y, f = problem.data.y.astype(float), solution.margins[:n]
        epsilon = -problem.target.mean()
        xy = np.column_stack([plane.xy if plane else f, y])
        x = spaced(limits(xy[:, 0], 0.04), 400)
        curve = plane.evaluate(solution.decision_function, x[:, None]) if plane else x
        low, high = curve - epsilon, curve + epsilon
        frame(sketch, np.column_stack([x[[0, -1]], limits(np.r_[y, low, high], 0.05)]), pad=0)
        sketch.ax.fill_between(x, low, high, color=tint(COLOURS[1], 0.2), lw=0, zorder=0)
        sketch.points(xy, np.zeros(n), [""])
        mark_support(sketch, solution, xy)
        sketch.line(np.c_[x, curve], "f(x)", "f", lw=1.5)
        sketch.line(np.c_[x, low], f"tube, ε = {epsilon:.3g}", "low", lw=0.9, ls=DASHED)
        sketch.line(np.c_[x, high], "", "high", lw=0.9, ls=DASHED)
        outside = problem.index[solution.slack > 0]
        feet = np.c_[xy[:, 0], np.clip(y, f - epsilon, f + epsilon)]
        sketch.segments(xy[outside], feet[outside], "slack ξ", "slack")
        across = plane.names[0] if plane else "prediction f(x)"
        return Layout(xy, [across, short(problem.data.label_name, 60)])


@dataclass(frozen=True, eq=False)
class Constraints:
    """Every margin beside its target. This is true for any problem, ranking among them."""

    solution: Solution

    @property
    def noun(self) -> str:
        return "pair" if isinstance(self.solution.problem, Ranking) else "constraint"

    @property
    def note(self) -> str:
        return f"Each point is one {self.noun}; the dashed line is the margin that it should reach."

    def draw(self, sketch: Sketch) -> Layout:
        solution, problem = self.solution, self.solution.problem
        order = np.argsort(solution.margins - problem.target, kind="stable")
        xy = np.c_[solution.margins, np.argsort(order) + 1]
        feet = np.c_[problem.target, xy[:, 1]]
        sketch.points(xy, np.zeros(len(xy)), [self.noun])
        sketch.rings(xy[solution.answer.free], "free SV", "free")
        sketch.rings(xy[solution.alpha >= problem.C], "bounded SV", "bounded", marker="s")
        sketch.line(feet[order], "target", "margins", lw=0.9, ls=DASHED)
        sketch.segments(xy[solution.slack > 0], feet[solution.slack > 0], "slack ξ", "slack")
        across = "f(above) − f(below)" if self.noun == "pair" else "margin"
        return Layout(xy, [across, f"{self.noun}s, in order of margin"])
