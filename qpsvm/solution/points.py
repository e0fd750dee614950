"""The table of points, in each model's own terms.

A solution's arrays have an entry for each constraint. Regression has two constraints a point and
Weston-Watkins one for each rival class, and here those are joined into one line a point.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qpsvm.arrays import Array
from qpsvm.problem.nu import NuRegression
from qpsvm.problem.ranking import Ranking
from qpsvm.problem.regression import Regression
from qpsvm.problem.weston_watkins import WestonWatkins
from qpsvm.text import Table, figure, shortened


@dataclass(frozen=True)
class Points:
    """Columns with a line for each point, or for each pair of a ranking."""

    columns: dict[str, Array]
    printed: dict[str, str]  # the columns that a table shows, with their headings
    legend: str  # what those mean
    constraints: Array  # per line, the constraint that decides its role
    words: tuple[str, ...] = ("role",)  # the columns of names, which may look like numbers

    def with_column(self, name: str, values: Array, words: bool = False) -> "Points":
        columns, printed = self.columns | {name: values}, self.printed | {name: name}
        more = (name,) if words else ()
        return replace(self, columns=columns, printed=printed, words=self.words + more)

    def table(self, lines: Array) -> Table:
        def cells(name: str) -> list[str]:
            values = self.columns[name][lines].tolist()
            if name in self.words:
                return shortened(values, among=set(self.columns[name].tolist()))
            return [figure(v, ".6g") if isinstance(v, float) else str(v) for v in values]

        left = [k for k, name in enumerate(self.printed) if name in self.words]
        return Table(
            [list(self.printed.values()), *zip(*map(cells, self.printed), strict=True)], left
        )


def points_of(solution: Any, shortfall: Array) -> Points:
    """The table for a `Solution`, whose constraints miss their targets by `shortfall`."""
    p = solution.problem
    columns = {"row": p.numbers(p.rows), "label": p.labels, "alpha": solution.alpha}
    columns |= {"slack": solution.slack, "margin": solution.margins}
    if p.has_width:
        columns["distance"] = solution.distances
    columns["role"] = solution.roles
    level = "ρ" if p.seeks_margin else "1"
    legend = "Each line is one constraint, and slack is how far its margin falls short."
    if p.task == "binary" and p.has_width:
        legend = (
            f"The margin is y·f(x), and slack is how far it falls short of {level}. The distance "
            "is from the boundary, and the role says where the point lies beside the margin."
        )
    words = ("role",) if p.task == "regression" else ("label", "role")
    plain = Points(columns, {name: name for name in columns}, legend, np.arange(len(p.sign)), words)
    if isinstance(p, Regression | NuRegression):
        return _tube(solution, shortfall)
    if p.task == "one-class":
        return _one_class(plain, shortfall)
    if isinstance(p, Ranking):
        return _ranking(plain, solution)
    if isinstance(p, WestonWatkins):
        return _rivals(plain, solution)
    return plain


def _tube(solution: Any, shortfall: Array) -> Points:
    """Regression: of a point's two constraints, that of the nearer edge of the tube."""
    p = solution.problem
    y, n = p.data.y.astype(float), len(p.data.y)
    (above, below), (over, under) = solution.alpha.reshape(2, n), shortfall.reshape(2, n)
    lower = np.where(above == below, under > over, below > above)
    nearer = np.arange(n) + n * lower
    miss = shortfall[nearer]
    residual = p.sign[nearer] * (miss + solution.epsilon) + 0.0
    f = np.subtract(*solution.margins.reshape(2, n)) / 2
    columns = {
        "row": p.data.numbers(),
        "label": p.data.y,
        "prediction": np.where(miss == 0, y - residual, f),
        "residual": residual,
        "alpha": solution.alpha[nearer],
        "slack": solution.slack[nearer],
        "margin": 0.0 - miss,
        "role": np.select(
            [miss < 0, miss == 0], ["inside the tube", "on the tube"], "outside the tube"
        ),
        "coefficient": above - below,
    }
    names = "row", "label", "prediction", "residual", "alpha", "slack", "role"
    legend = (
        "The residual is y − f(x), and slack is how far it passes ε. alpha belongs to the nearer "
        "edge of the tube: it is α above f, and α* below."
    )
    return Points(columns, {name: name for name in names} | {"label": "y"}, legend, nearer)


def _one_class(plain: Points, shortfall: Array) -> Points:
    cases = [shortfall < 0, shortfall == 0]
    role = np.select(cases, ["inlier", "inlier, on the boundary"], "outlier")
    return Points(
        plain.columns | {"margin": 0.0 - shortfall, "role": role},
        {"row": "row", "alpha": "alpha", "slack": "slack", "margin": "f(x)", "role": "role"},
        "An outlier has f(x) < 0, and its slack is −f(x).",
        plain.constraints,
    )


def _ranking(plain: Points, solution: Any) -> Points:
    p, roles = solution.problem, solution.roles
    above, below = p.data.numbers(p.pairs).T
    tied = abs(solution.margins) <= solution.answer.rounding
    role = np.select(
        [tied, roles == "outside", roles == "on the margin", roles == "inside"],
        ["tied", "in order", "in order, on the margin", "in order, inside the margin"],
        "reversed",
    )
    margin = np.where(tied, 0.0, solution.margins)
    printed = {"row": "pair", "above": "row above", "below": "row below"}
    return Points(
        plain.columns | {"margin": margin, "role": role, "above": above, "below": below},
        printed | {name: name for name in ("alpha", "slack", "margin", "role")},
        "The margin is the score of the row that belongs above, less that of the row below. Slack "
        "is how far it falls short of 1.",
        plain.constraints,
    )


def _rivals(plain: Points, solution: Any) -> Points:
    """Weston-Watkins: of a point's constraints, that of the class that comes closest to its own."""
    data = solution.problem.data
    n, rivals = len(data.y), len(data.classes) - 1
    closest = rivals * np.arange(n) + solution.margins.reshape(n, rivals).argmin(axis=1)
    columns = {name: values[closest] for name, values in plain.columns.items()}
    for name in "alpha", "slack":
        columns[name] = plain.columns[name].reshape(n, rivals).sum(axis=1)
    rival = data.classes[solution.problem.pairs[closest, 1] // n]
    wrong = columns["role"] == "misclassified"
    columns |= {"class": data.y, "rival": rival, "prediction": np.where(wrong, rival, data.y)}
    names = "row", "class", "rival", "alpha", "slack", "margin", "role"
    legend = (
        "The rival is the other class with the highest score, and the margin is the lead of the "
        "point's own class over it. alpha and slack are summed over all other classes."
    )
    return Points(
        columns, {name: name for name in names}, legend, closest, ("class", "rival", "role")
    )
