"""The right picture for each kind of result, with its caption."""

import os
from collections.abc import Sequence
from fractions import Fraction
from typing import IO, Any, Literal

import numpy as np
from matplotlib.axes import Axes

from qpsvm.check.witnesses import HullWitness
from qpsvm.errors import InputError
from qpsvm.plots.hulls import Witness
from qpsvm.plots.labels import label_points
from qpsvm.plots.margin import Margin
from qpsvm.plots.output import Size, new_figure, write
from qpsvm.plots.regions import Regions
from qpsvm.plots.sketch import MOST_MARKS, Sketch
from qpsvm.plots.style import number
from qpsvm.plots.tube import Constraints, Tube
from qpsvm.plots.views import Show
from qpsvm.solution import Solution
from qpsvm.solution.clusters import clusters
from qpsvm.text import count
from qpsvm.text.convention import Notation, NotationLike
from qpsvm.verify.compare.result import Comparison, PairwiseComparison

Result = Solution | HullWitness | Sequence[Solution] | Comparison | PairwiseComparison
Picture = Margin | Witness | Tube | Regions | Constraints
_MOST_LABELS = 40


def plot_margin(
    result: Result,
    ax: Axes | None = None,
    *,
    show: Show = None,
    annotate: Literal["alpha", "slack", "row"] | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str = "",
    legend: bool = True,
    notation: NotationLike = None,
) -> Axes:
    """Draw a solution: boundary, margins, support vectors, slack and width.

    result: a Solution of any model, one Solution per pair of classes, the result of `compare`, or
        the witness of NotSeparable.
    ax: where to draw; by default in a new pyplot figure.
    show: two features for the axes, by name or by column from 0. By default, more than two
        features give a view with f as an axis, in which the margins are still true.
    annotate: write α, ξ or the row beside the support vectors, the 40 largest at most.
    notation: the lecturer's letters and words. {"formulas": True} reads $…$ in the labels.

    The label of the returned Axes is its caption.
    """
    picture, parts = _picture(result, show)
    if annotate and not isinstance(picture, Margin | Tube | Witness):
        raise InputError(
            "Only two classes, one class and regression are annotated. Leave out `annotate`."
        )
    if annotate not in (None, "alpha", "slack", "row"):
        raise InputError(f"annotate is {annotate!r}. Pass alpha, slack or row.")
    data = picture.data if isinstance(picture, Regions) else parts[0].problem.data
    n = len(parts[0].alpha if isinstance(picture, Constraints) else data.y)
    sketch = Sketch(ax, n, notation=notation)
    if legend and isinstance(picture, Margin):  # its legend takes two to four rows
        letters = sketch.room[0] / sketch.em
        sketch.trim[1] += 1.35 * (1 + (letters < 45) + (letters < 36))
    layout = picture.draw(sketch)
    if any(isinstance(part, Solution) and not part.optimal for part in parts):
        title = f"{title}\n{sketch.notation.word('Not certified optimal')}".strip()
    across, up = layout.names
    names = across if xlabel is None else xlabel, up if ylabel is None else ylabel
    ax = sketch.finish(names, title, legend, _caption(picture, parts))
    if annotate and isinstance(picture, Margin | Tube):
        label_points(sketch, layout.xy, _annotations(parts[0], annotate, sketch.notation))
    return ax


def plot_clusters(
    solution: Solution, ax: Axes | None = None, *, notation: NotationLike = None
) -> Axes:
    """A one-class RBF solution, its points coloured by the piece of {f ≥ 0} that they lie in."""
    parts = _parts(solution)
    picture = Margin(parts[0], clusters=clusters(parts[0]))
    sketch = Sketch(ax, len(picture.f), notation=notation)
    return sketch.finish(picture.draw(sketch).names, caption=_caption(picture, parts))


def caption(result: Result, *, show: Show = None) -> str:
    """What `plot_margin` shows: the data, the kernel, C, the support count and any projection."""
    return _caption(*_picture(result, show))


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
    return str(ax.get_label())


def _parts(result: Result) -> list[Any]:
    """The solutions in a result, or its one witness."""
    if isinstance(result, PairwiseComparison):
        parts = [_parts(pair)[0] for pair in result.pairs.values()]
        witnesses = [part for part in parts if isinstance(part, HullWitness)]
        return witnesses[:1] or parts
    if isinstance(result, Comparison):
        found = [result.solution, *result.solutions, result.witness]
        parts = [part for part in found if isinstance(part, Solution | HullWitness)]
        if not parts:
            raise InputError(f"There is no solution to draw. {result.sentence}")
        return parts[:1]
    parts = list(result) if isinstance(result, Sequence) else [result]
    kinds = Solution if len(parts) > 1 else (Solution, HullWitness)
    if not parts or not all(isinstance(part, kinds) for part in parts):
        raise InputError(
            f"There is no margin to draw in this {type(result).__name__}. Pass the result of "
            "qpsvm.solve or qpsvm.compare. For a fitted classifier, use plots.plot_regions."
        )
    return parts


def _picture(result: Result, show: Show) -> tuple[Picture, list[Any]]:
    first, *others = parts = _parts(result)
    problem = first.problem
    if others:
        return Regions.by_vote(parts, show), parts
    if isinstance(first, HullWitness):
        return Witness(first, show), parts
    if first.equivalent:  # a ν-SVM has the picture of the C or the ε that it found
        first = first.equivalent
        problem = first.problem
    if problem.task == "argmax":
        return Regions(problem.data, first.predict, first.model.kernel, show), parts
    # The margin plot needs one constraint for each point, as a model of one's own may not have.
    one_a_point = np.array_equal(problem.index, np.arange(len(problem.data.y)))
    if one_a_point and (
        (problem.task == "binary" and problem.separates) or problem.task == "one-class"
    ):
        return Margin(first, show), parts
    if show is not None:
        raise InputError("This model's picture has no axes of features. Leave out `show`.")
    if problem.task == "regression" and problem.data.y.dtype.kind in "iuf":
        return Tube(first), parts
    return Constraints(first), parts


def _caption(picture: Picture, parts: list[Any]) -> str:
    first = parts[0]
    facts = [first.problem.describe(picture.data if isinstance(picture, Regions) else None) + "."]
    if isinstance(first, Solution):
        support = count(sum(len(part.support) for part in parts), "support vector")
        if len(parts) > 1:
            support = f"{len(parts)} pairwise machines vote, with {support} among them"
        elif len(first.bounded) and not isinstance(picture, Regions):
            bounded = len(first.bounded)
            free = len(first.support) - bounded
            rings = " (rings)" if 0 < free <= MOST_MARKS else ""
            squares = " (squares)" if bounded <= MOST_MARKS else ""
            support += f": {free:,} free{rings}, {bounded:,} bounded{squares}"
        failures = [part.run.sentence() for part in parts if not part.optimal]
        facts += [f"{support}.", *failures[:1]]
        if first.equivalent_C and len(parts) == 1:
            facts.append(
                f"f is divided by ρ, as for the equivalent C = {number(first.equivalent_C)}."
            )
    return " ".join(" ".join([*facts, picture.note]).split())


def _annotations(solution: Solution, annotate: str, notation: Notation) -> list[tuple[int, str]]:
    """The rows with the largest α or ξ, each with its text."""
    problem = solution.problem
    scale = Fraction(1)
    if problem.task == "binary" and problem.separates and not problem.hard:
        C = Fraction(repr(float(getattr(problem, "price", problem.C).max())))
        scale *= notation.scale(C, len(problem.C))
    values = solution.slack if annotate == "slack" else float(scale) * solution.alpha
    largest = np.argsort(-values, kind="stable")[:_MOST_LABELS]
    labels = []
    for k in largest[values[largest] > 0]:
        row, value = solution.problem.index[k], number(values[k])
        if annotate == "alpha" and solution.proof:
            fraction = solution.proof.spell(scale * solution.proof.alpha[k])
            value = fraction if len(fraction) < 10 else value
        texts = {
            "alpha": f"{notation.alpha} = {value}",
            "slack": f"{notation.xi} = {value}",
            "row": str(solution.problem.data.numbers(row)),
        }
        labels.append((row, texts[annotate]))
    return labels
