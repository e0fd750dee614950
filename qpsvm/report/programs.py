"""Each formulation's QP, with its entries named after the user's rows and features."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from qpsvm.formulations import Formulation
from qpsvm.problem import Problem
from qpsvm.problem.weston_watkins import WestonWatkins
from qpsvm.qp import QP
from qpsvm.qp.display import Index, constraints, tables
from qpsvm.solution import Status
from qpsvm.text import Table, as_name, figure, shortened
from qpsvm.text.blocks import Block, Formula
from qpsvm.verify.compare.result import Comparison

WHOLE = 25  # rows or columns shown in full: enough for the primal of 12 points under any kernel
_MOST_ROWS_TO_FACTOR = 1000  # a larger Gram matrix is not factorised just to be shown
_PER_CONSTRAINT = {"alpha": "α", "alpha_star": "α*", "xi": "ξ", "xi_star": "ξ*", "margin": "margin"}


@dataclass(frozen=True)
class Program:
    """One formulation's QP, or why it is not shown."""

    name: str
    blocks: list[Block]


def programs(comparison: Comparison) -> list[Program]:
    return [Program(form.name, _blocks(form, comparison)) for form in comparison.formulations]


def _blocks(formulation: Formulation, comparison: Comparison) -> list[Block]:
    problem = comparison.problem
    runs = [run for run in comparison.runs if run.formulation == formulation.name]
    if all(run.status is Status.DIFFERENT for run in runs):
        return [f"It states a different problem: {runs[0].note}."]
    if all(run.blame == "formulation" and run.own_kkt is None for run in runs):
        return [runs[0].sentence()]
    if formulation.hard is False and problem.hard:
        return ["It joins a hard margin by raising C until its slacks vanish."]
    notes = []
    if formulation.needs_features and not problem.explicit:
        solved = any(run.seconds is not None for run in runs)  # then the factor is at hand
        if comparison.status == "nonconvex":
            return ["It needs features φ(x), and this kernel has no real ones."]
        if not solved and problem.X.shape[0] > _MOST_ROWS_TO_FACTOR:
            return ["It needs a factor of the Gram matrix, which was not built."]
        notes = ["Its features are the rows of a factor of the centred Gram matrix."]
    qp = formulation.qp
    constant = f" {'+' if qp.r > 0 else '−'} {figure(abs(qp.r))}" if qp.r else ""
    lines = [['"minimise"', f"½xᵀPx + qᵀx{constant}"]]
    if present := constraints(qp):
        lines.append(
            ['"subject to"', ",  ".join(present).replace("lb", '"lb"').replace("ub", '"ub"')]
        )
    return [*notes, Formula(lines), *_joined(tables(qp, WHOLE, _names(problem, qp)))]


def _joined(parts: Iterable[Table]) -> list[Table]:
    """The matrices, and then the vectors as columns, side by side where they share their rows."""
    matrices, vectors = [], defaultdict(list)
    for part in parts:
        head, first, *_ = rows = [[_in_greek(cell) for cell in row] for row in part.rows]
        if first[0]:
            matrices.append(Table(rows))
        else:
            vectors["", *head[1:]].append([head[0], *first[1:]])
    return matrices + [Table(list(zip(k, *v, strict=True))) for k, v in vectors.items()]


def _in_greek(label: str) -> str:
    """Short labels let more columns fit on a line."""
    block, bracket, index = label.partition("[")
    return _PER_CONSTRAINT.get(block, block) + bracket + index


def _names(problem: Problem, qp: QP) -> Index:
    """What entry k of a block is called: by its row in the data, its feature or its class."""
    data, m = problem.data, len(problem.sign)
    blocks = {**qp.variables, **qp.inequalities, **qp.equalities}
    joint = isinstance(problem, WestonWatkins)  # with a score for each class
    classes = shortened(data.classes.tolist(), 16) if joint else [""]
    d = data.X.shape[1] if problem.kernel.is_linear and problem.columns is None else 0
    features = [data.feature_name(k) for k in range(d)] if d <= _MOST_ROWS_TO_FACTOR else []
    features = shortened(features, 20)

    def name(block: str, k: int) -> str:
        size = blocks[block].stop - blocks[block].start
        if block in _PER_CONSTRAINT and size in (m, len(data.y)) and k < m:
            row = as_name(problem.numbers(problem.rows[k]))
            if isinstance(problem, WestonWatkins):
                return f"{row}, {classes[problem.pairs[k, 1] // len(data.y)]}"
            return f"{row}*" if problem.task == "regression" and k >= len(data.y) else row
        if block == "w" and size == len(classes) * len(features):
            return f"{classes[k // d]}, {features[k % d]}" if joint else features[k]
        return classes[k + 1] if joint and block in ("b", "balance") else str(k)

    return name
