"""What goes on the page. report.html lays it out."""

import base64
import io
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qpsvm import files
from qpsvm.check.witnesses import HullWitness
from qpsvm.errors import InputError
from qpsvm.files.writing import PathLike
from qpsvm.formulations import Formulation
from qpsvm.qp.display import latex_parts
from qpsvm.solution import Solution, Status
from qpsvm.text import Table, figure
from qpsvm.text.notation import mathml
from qpsvm.text.styles import HTML
from qpsvm.verify.compare.result import Comparison, PairwiseComparison

MOST_ROWS = 500  # of a table with one row a point
MOST_PAIRS_IN_FULL = 6
_MOST_VECTOR_POINTS = 1000  # past this a PNG is smaller than an SVG
_MOST_ROWS_TO_FACTOR = 1000  # a larger Gram matrix is not factorised just to be shown
_PHONE = 3.6, 3.9  # a figure's width and height, in inches


@dataclass(frozen=True)
class Picture:
    wide: str  # a data: address
    narrow: str  # the same, drawn for a phone
    caption: str


@dataclass(frozen=True)
class Program:
    """One formulation's QP in LaTeX, or why it is not shown."""

    name: str
    formulas: list[str]
    note: str = ""


def write_report(
    comparison: Comparison | PairwiseComparison,
    path: PathLike,
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Write the result of `compare` as one HTML file. It refuses to replace any of `inputs`."""
    with files.atomic(path, inputs) as scratch:
        scratch.write_text(report_html(comparison), encoding="utf-8", errors="replace")


def report_html(comparison: Comparison | PairwiseComparison) -> str:
    """The verdict, the plot, the runs, the KKT table, the points, the QPs and the derivation."""
    import jinja2

    if not isinstance(comparison, Comparison | PairwiseComparison):
        raise InputError(
            f"A report cannot show a {type(comparison).__name__}. Pass the result of qpsvm.compare."
        )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qpsvm.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["mathml"] = mathml
    environment.filters["html"] = HTML(flush=True).block
    environment.tests["table"] = lambda part: isinstance(part, Table)
    return environment.get_template("report.html").render(
        result=comparison,
        pairwise=isinstance(comparison, PairwiseComparison),
        most_pairs=MOST_PAIRS_IN_FULL,
        picture=picture,
        shown_solution=shown_solution,
        point_parts=point_parts,
        witness_parts=witness_parts,
        programs=programs,
        derivation=derivation(comparison),
    )


def shown_solution(comparison: Comparison) -> Solution | None:
    """The certified optimum, or failing that the run that came closest."""
    finite = [s for s in comparison.solutions if s and np.isfinite(s.margins).all()]
    return comparison.solution or min(finite, key=lambda s: s.certificate.violation, default=None)


def picture(result: Comparison | PairwiseComparison) -> Picture | None:
    """The margin, the witness, or the regions of the pairs' vote, where there is one."""
    from qpsvm.plots import save

    drawn: Solution | HullWitness | list[Solution] | None
    if isinstance(result, PairwiseComparison):
        data = result.data
        drawn = [pair.solution for pair in result.pairs.values() if pair.solution]
        if len(drawn) < len(result.pairs) or data.X.shape[1:] not in ((1,), (2,)):
            return None
    else:
        data, witness = result.problem.data, result.witness
        drawn = witness if isinstance(witness, HullWitness) else shown_solution(result)
    if drawn is None:
        return None
    kind, media = ("svg", "svg+xml") if len(data.y) <= _MOST_VECTOR_POINTS else ("png", "png")
    addresses = []
    for size in "screen", _PHONE:
        stream = io.BytesIO()
        caption = save(drawn, stream, size=size, format=kind)
        encoded = base64.b64encode(stream.getvalue()).decode()
        addresses.append(f"data:image/{media};base64,{encoded}")
    return Picture(addresses[0], addresses[1], caption)


def point_parts(solution: Solution) -> list[str | Table]:
    """The table of points. A long one keeps the support vectors, then those nearest the margin."""
    n = len(solution.alpha)
    rows = np.sort(np.lexsort((abs(solution.answer.gradient), solution.alpha <= 0))[:MOST_ROWS])
    note = "Rows count from 0."
    if n != len(solution.problem.data.y):
        note += " This model has one line per constraint, so a row can appear more than once."
    if n > MOST_ROWS:
        note += (
            f" Shown are {MOST_ROWS} of {n:,}: support vectors first, and those nearest the margin"
            " among equals. In Python, solution.points() has them all."
        )
    return [note, solution.point_table(rows)]


def witness_parts(comparison: Comparison) -> list[str | Table]:
    """The evidence that there is no optimum, in numbers that a reader can check."""
    witness, problem = comparison.witness, comparison.problem
    if isinstance(witness, HullWitness):
        symbol, weights = "λ", witness.weights
        text = (
            "The weights λ are non-negative, sum to 1 in each class, and give Σλᵢyᵢφ(xᵢ) = 0. So "
            "one point is a weighted mean of both classes, and no plane has it on both sides."
        )
        if witness.point is not None and len(witness.point) <= 10:
            text += f" That point is ({', '.join(map(figure, witness.point))})."
    else:
        symbol, weights = "d", witness.direction
        text = (
            "Moving α along the unit vector d keeps the equality constraint, and the curvature "
            f"there is dᵀPd = {figure(witness.curvature)}. A convex problem has none below 0."
        )
    used = np.count_nonzero(weights)
    if used > MOST_ROWS:
        text += f" Shown are the {MOST_ROWS} largest of {used:,} entries."
    largest = np.sort(np.argsort(-abs(weights))[: min(used, MOST_ROWS)])
    lines = [
        [
            str(problem.numbers(problem.rows[k])),
            f"{problem.sign[k]:+.0f}",
            figure(weights[k], ".12g"),
        ]
        for k in largest
    ]
    return [text, Table([["row", "y", symbol], *lines], left=())]


def programs(comparison: Comparison) -> list[Program]:
    return [_program(formulation, comparison) for formulation in comparison.formulations]


def _program(formulation: Formulation, comparison: Comparison) -> Program:
    name, problem = formulation.name, comparison.problem
    runs = [run for run in comparison.runs if run.formulation == name]
    if all(run.status is Status.DIFFERENT for run in runs):
        return Program(name, [], f"It states a different problem: {runs[0].note}.")
    if all(run.blame == "formulation" and run.own_kkt is None for run in runs):
        return Program(name, [], runs[0].sentence())
    if formulation.hard is False and problem.hard:
        return Program(name, [], "It joins a hard margin by raising C until its slacks vanish.")
    note = ""
    if formulation.needs_features and not problem.explicit:
        solved = any(run.seconds is not None for run in runs)  # then the factor is at hand
        if comparison.status == "nonconvex":
            return Program(name, [], "It needs features φ(x), and this kernel has no real ones.")
        if not solved and problem.X.shape[0] > _MOST_ROWS_TO_FACTOR:
            return Program(name, [], "It needs a factor of the Gram matrix, which was not built.")
        note = "Its features are the rows of a factor of the centred Gram matrix."
    return Program(name, latex_parts(formulation.qp), note)


def derivation(result: Comparison | PairwiseComparison) -> str | None:
    """The way to the dual as HTML, worked on these data if they have an optimum.

    None for a model that `derive` does not cover, such as regression.
    """
    from qpsvm.derivations import derive
    from qpsvm.derivations.derivation import ROUTES

    first = next(iter(result.pairs.values())) if isinstance(result, PairwiseComparison) else result
    if not {route.formulation for route in ROUTES.values()} & set(map(type, first.formulations)):
        return None
    problem = first.problem
    if problem.softness.any():
        name = "squared-dual"
    elif problem.seeks_margin:
        name = "nu-dual"
    else:
        name = "dual" if problem.kernel.is_linear else "kernel"
    if first is result and first.solution:
        return derive(name, first.solution).html()
    return derive(name, C=float(problem.C.max()), intercept=bool(len(problem.c))).html()
