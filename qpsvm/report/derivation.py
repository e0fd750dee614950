"""The derivation at the end of a report, in the report's own numbering of rows."""

import math

from qpsvm.arrays import dense
from qpsvm.derivations import derive
from qpsvm.derivations.derivation import ROUTES
from qpsvm.derivations.notation import number
from qpsvm.derivations.worked import by_hand, exact
from qpsvm.problem import Problem
from qpsvm.solution import Solution
from qpsvm.text import shortened
from qpsvm.text.blocks import Block, Heading, Matrices, Prose, Table
from qpsvm.verify.compare.result import Comparison


def _route(comparison: Comparison) -> str | None:
    """The dual that `derive` has for this model. It has none for regression, say."""
    problem = comparison.problem
    if not {route.formulation for route in ROUTES.values()} & set(
        map(type, comparison.formulations)
    ):
        return None
    if problem.softness.any():
        return "squared-dual"
    if problem.seeks_margin:
        return "nu-dual"
    return "dual" if problem.kernel.is_linear else "kernel"


def worked_solution(comparison: Comparison) -> Solution | None:
    """The optimum in short fractions, if the problem is one to work by hand."""
    route = _route(comparison)
    if not (route and comparison.solution):
        return None
    return exact(ROUTES[route].formulation.of(comparison.problem))


def derivation(comparison: Comparison, worked: Solution | None) -> tuple[str, list[Block]] | None:
    """The title and the way to the dual, and then to the `worked` solution if there is one."""
    if not (route := _route(comparison)):
        return None
    problem = comparison.problem
    C = math.inf if problem.hard else None
    general = derive(route, C=C, kernel=problem.kernel, intercept=bool(len(problem.c)))
    blocks = list(general.blocks)
    if worked:
        rows = problem.numbers(problem.rows).tolist()
        numbering = Prose("A subscript is the point's row, as in the tables above.")
        blocks += [Heading("Worked on these data"), numbering, _data(problem)]
        blocks += [_by_row(block, rows) for block in by_hand(worked, primal=False, rows=rows)]
    return general.title, blocks


def _data(problem: Problem) -> Table:
    data = problem.data
    X, labels = dense(data.X).tolist(), shortened(data.y.tolist())
    lines = [["row", *map(data.feature_name, range(len(X[0]))), "y", "label"]]
    for row, x, sign, label in zip(data.numbers(), X, problem.sign, labels, strict=True):
        lines.append([str(row), *map(number, x), "+1" if sign > 0 else "−1", label])
    return Table(lines, left=(len(lines[0]) - 1,))


def _by_row(block: Block, rows: list[int]) -> Block:
    """The matrix Q as a table, which unlike a formula can be split to fit the page."""
    if not isinstance(block, Matrices):
        return block
    ((name, cells),) = block.named.items()
    lines = ([str(row), *line] for row, line in zip(rows, cells, strict=True))
    return Table([[name, *map(str, rows)], *lines])
