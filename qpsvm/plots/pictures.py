"""The right picture for each kind of result, with its caption."""

import os
from collections.abc import Sequence
from typing import IO, Any, Protocol

import numpy as np
from matplotlib.axes import Axes

from qpsvm.errors import InputError
from qpsvm.formulations.one_class import OneClass
from qpsvm.formulations.regression import Regression
from qpsvm.plots.hulls import Witness
from qpsvm.plots.margin import Margin
from qpsvm.plots.output import Size, new_figure, write
from qpsvm.plots.regions import Regions
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.tube import Constraints, Tube
from qpsvm.plots.views import Show
from qpsvm.solution import Solution
from qpsvm.solving.separability import HullWitness
from qpsvm.text import count

Result = Solution | HullWitness | Sequence[Solution]


class Picture(Protocol):
    @property
    def note(self) -> str:
        """How to read it, and any projection."""

    def draw(self, sketch: Sketch) -> list[str]:
        """Draw it, and return the names of the axes."""


def plot_margin(
    result: Result,
    ax: Axes | None = None,
    *,
    show: Show = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str = "",
    legend: bool = True,
) -> Axes:
    """Draw a solution: boundary, margins, support vectors, slack and width.

    result: a Solution of any model, the witness of NotSeparable, or one Solution per pair of
        classes.
    ax: where to draw; by default in a new pyplot figure.
    show: two features for the axes, by name or by column from 0. By default, more than two
        features give a view with f as an axis, in which the margins are still true.
    """
    picture, parts = _picture(result, show), _parts(result)
    sketch = Sketch(ax, sum(len(part.problem.data.y) for part in parts[:3]))
    x, y = picture.draw(sketch)
    if any(isinstance(part, Solution) and not part.optimal for part in parts):
        title = f"{title}\nNot certified optimal".strip()
    names = x if xlabel is None else xlabel, y if ylabel is None else ylabel
    return sketch.finish(names, title, legend)


def caption(result: Result, *, show: Show = None) -> str:
    """What `plot_margin` shows: the data, the kernel, C, the support count and any projection."""
    picture, parts = _picture(result, show), _parts(result)
    first, facts = parts[0], [parts[0].problem.describe() + "."]
    if len(parts) > 1 and isinstance(picture, Regions):
        from dataclasses import replace

        facts = [replace(first.problem, data=picture.data).describe() + "."]
        support = count(sum(len(part.support) for part in parts), "support vector")
        facts.append(f"{len(parts)} pairwise machines vote, with {support} among them.")
    elif isinstance(first, Solution):
        support = count(len(first.support), "support vector")
        kinds = f": {len(first.free):,} free (rings), {len(first.bounded):,} bounded (squares)"
        facts.append(f"{support}{kinds if len(first.bounded) else ' (rings)'}.")
        if isinstance(picture, Margin) and not (picture.single or picture.flat):
            facts.append(f"Margin width 2/‖w‖ = {first.margin_width:.4g}.")
    facts += [p.run.sentence() for p in parts if isinstance(p, Solution) and not p.optimal][:1]
    return " ".join([*facts, picture.note]).strip()


def save(
    result: Result,
    path: str | os.PathLike[str] | IO[bytes],
    *,
    size: Size = "screen",
    font_size: float | None = None,
    dpi: float | None = None,
    format: str = "png",
    **options: Any,
) -> str:
    """Write `plot_margin(result, **options)` as PNG, SVG or PDF, and return its caption.

    path: its ending gives the format. A binary stream gets `format`.
    size: screen, column, page, slide, or (width, height) in inches.
    """
    figure, ax = new_figure(size, font_size)
    plot_margin(result, ax, **options)
    write(figure, path, dpi=dpi, format=format)
    return caption(result, show=options.get("show"))


def _parts(result: Any) -> list[Any]:
    parts = list(result) if isinstance(result, Sequence) else [result]
    kinds = Solution if len(parts) > 1 else (Solution, HullWitness)
    if not parts or not all(isinstance(part, kinds) for part in parts):
        raise InputError(
            f"There is no margin to draw in a {type(result).__name__}. Pass a Solution from "
            "qpsvm.solve, a report's .solution, or the .witness of NotSeparable."
        )
    return parts


def _picture(result: Result, show: Show) -> Picture:
    first, *others = parts = _parts(result)
    problem = first.problem
    if others:
        return Regions.by_vote(parts, show)
    if isinstance(first, HullWitness):
        return Witness(first, show)
    if isinstance(problem, Regression):
        return Tube(first)
    if len(first.intercepts) > 1:
        return Regions(problem.data, first.predict, problem.kernel, show)
    one_a_point = problem.X is problem.data.X and len(problem.sign) == len(problem.data.y)
    two_classes = len(np.unique(problem.data.y)) == 2 and (problem.target == 1).all()
    if one_a_point and (two_classes or isinstance(problem, OneClass)):
        return Margin(first, show)
    return Constraints(first)
