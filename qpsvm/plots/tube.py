"""The tube of ε-regression, and the constraints of a model that has no picture of its own."""

import numpy as np

from qpsvm.plots.shapes import limits, spaced
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import COLOURS, DASHED, short, tint
from qpsvm.plots.views import Layout, Plane
from qpsvm.solution import Solution


class Tube:
    """y against the one feature, or else against f, where the tube is a straight band."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        plane = Plane.of(solution.problem.data, solution.problem.kernel)
        self.plane = plane if plane and len(plane.columns) == 1 else None
        where = self.plane.note if self.plane else "Each point stands at its own value of f."
        # Each point has two constraints, f ≥ y − ε and −f ≥ −y − ε. Other models have no ε.
        self.epsilon: float = getattr(solution.problem, "epsilon", 0.0)
        tube = ", the dashed lines are f ± ε" if self.epsilon else ""
        self.note = f"The solid line is f{tube}. {where}"

    def draw(self, sketch: Sketch) -> Layout:
        solution, plane, problem = self.solution, self.plane, self.solution.problem
        y = problem.data.y.astype(float)
        f, epsilon = solution.decision_function(problem.data.X), self.epsilon
        xy = np.column_stack([plane.xy if plane else f, y])
        x = spaced(limits(xy[:, 0], 0.04), 400)
        curve = plane.evaluate(solution.decision_function, x[:, None]) if plane else x
        low, high = curve - epsilon, curve + epsilon
        sketch.frame(np.column_stack([x[[0, -1]], limits(np.r_[y, low, high], 0.05)]), pad=0)
        sketch.ax.fill_between(x, low, high, color=tint(COLOURS[1], 0.2), lw=0, zorder=0)
        sketch.points(xy, np.zeros(len(y)), [""])
        sketch.support(xy, solution)
        sketch.line(np.c_[x, curve], "f(x)", "f", lw=1.5)
        if epsilon:
            sketch.line(
                np.c_[x, low],
                sketch.say('"tube"') + f", ε = {epsilon:.3g}",
                "low",
                lw=0.9,
                ls=DASHED,
            )
            sketch.line(np.c_[x, high], "", "high", lw=0.9, ls=DASHED)
        feet = np.c_[xy[:, 0], np.clip(y, f - epsilon, f + epsilon)]
        sketch.slack(xy, feet, problem.index[solution.slack > 0])
        across = plane.names[0] if plane else sketch.say('"prediction" f(x)')
        return Layout(xy, [across, short(problem.data.label_name, 60)])


class Constraints:
    """Every margin beside its target. This is true for any problem, ranking among them."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        self.noun = "pair" if solution.problem.task == "ranking" else "constraint"
        self.note = (
            f"Each point is one {self.noun}; the dashed line is the margin that it should reach."
        )

    def draw(self, sketch: Sketch) -> Layout:
        solution, problem = self.solution, self.solution.problem
        order = np.argsort(solution.margins - problem.target, kind="stable")
        xy = np.c_[solution.margins, np.argsort(order) + 1]
        feet = np.c_[problem.target, xy[:, 1]]
        sketch.points(xy, np.zeros(len(xy)), [sketch.notation.word(self.noun)])
        sketch.rings(xy[solution.answer.free], sketch.say('"free SV"'), "free")
        sketch.rings(
            xy[solution.alpha >= problem.C], sketch.say('"bounded SV"'), "bounded", marker="s"
        )
        sketch.line(feet[order], sketch.say('"target"'), "margins", lw=0.9, ls=DASHED)
        sketch.slack(xy, feet, solution.slack > 0)
        across = 'f("above") − f("below")' if self.noun == "pair" else '"margin"'
        return Layout(xy, [sketch.say(across), sketch.say(f'"{self.noun}s", "in order of margin"')])
