"""A QP as labelled matrices, in text and in LaTeX. Large ones show only their corners."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, dense
from qpsvm.qp.hessians import Hessian
from qpsvm.text.blocks import Table, latex_array
from qpsvm.text.notation import latex, latex_text
from qpsvm.text.styles import Terminal

Matrix: TypeAlias = Hessian | Array | sparse.csr_array
Blocks: TypeAlias = Mapping[str, slice]
Index: TypeAlias = Callable[[str, int], object]  # what to call entry k of a block

_MOST = 10  # rows or columns shown in full
_GAP = -1  # stands for the positions left out; as an index it reads an entry that is not shown


@dataclass(frozen=True)
class Program(Protocol):
    """The fields of a `QP`, which imports this module to print itself."""

    P: Hessian
    q: Array
    r: float
    G: Matrix
    h: Array
    A: Matrix
    b: Array
    lb: Array
    ub: Array
    variables: Blocks
    inequalities: Blocks
    equalities: Blocks


def submatrix(matrix: Matrix, rows: Sequence[int], columns: Sequence[int]) -> Array:
    """These entries, without building the whole of a large matrix."""
    if isinstance(matrix, Hessian):
        return matrix.block(np.array(rows) % matrix.n, np.array(columns) % matrix.n)
    return dense(matrix[list(rows)][:, list(columns)])


def _shown(blocks: Blocks, most: int, index: Index) -> tuple[list[int], list[str]]:
    """The positions to show and their labels. Every block keeps at least its ends."""
    total = sum(block.stop - block.start for block in blocks.values())
    positions, labels = [], []
    for name, block in blocks.items():
        size, head = block.stop - block.start, max(1, 3 // len(blocks))
        whole = total <= most or size <= head + 2
        for k in range(size) if whole else [*range(head), _GAP, size - 1]:
            if k == _GAP:
                positions.append(_GAP)
                labels.append("…")
            else:
                positions.append(block.start + k)
                labels.append(name if size == 1 else f"{name}[{index(name, k)}]")
    return positions, labels


def _table(
    name: str, matrix: Matrix, row_blocks: Blocks, column_blocks: Blocks, most: int, index: Index
) -> Table:
    rows, labels = _shown(row_blocks, most, index)
    columns, header = _shown(column_blocks, most, index)
    lines = [[name, *header]]
    for i, label, values in zip(rows, labels, submatrix(matrix, rows, columns), strict=True):
        entries = zip(columns, values, strict=True)
        lines.append([label, *("…" if _GAP in (i, j) else f"{v + 0.0:.5g}" for j, v in entries)])
    return Table(lines)


def tables(qp: Program, most: int = _MOST, index: Index = lambda _, k: k) -> Iterator[Table]:
    """Each part of the QP that is present, with its name in the corner."""
    one_row, table = {"": slice(0, 1)}, partial(_table, most=most, index=index)
    yield table("P", qp.P, qp.variables, qp.variables)
    yield table("q", qp.q[None], one_row, qp.variables)
    if len(qp.h):
        yield table("G", qp.G, qp.inequalities, qp.variables)
        yield table("h", qp.h[None], one_row, qp.inequalities)
    if len(qp.b):
        yield table("A", qp.A, qp.equalities, qp.variables)
        yield table("b", qp.b[None], one_row, qp.equalities)
    for name, bound in ("lb", qp.lb), ("ub", qp.ub):
        if np.isfinite(bound).any():
            yield table(name, bound[None], one_row, qp.variables)


def constraints(qp: Program) -> list[str]:
    lower = "lb ≤ " if np.isfinite(qp.lb).any() else ""
    upper = " ≤ ub" if np.isfinite(qp.ub).any() else ""
    present = {"Gx ≤ h": len(qp.h), "Ax = b": len(qp.b), f"{lower}x{upper}": lower or upper}
    return [constraint for constraint in present if present[constraint]]


def as_text(qp: Program) -> str:
    sizes = ", ".join(
        f"{name} ({b.stop - b.start:,})" for name, b in qp.variables.items() if b.stop > b.start
    )
    head = "minimise ½xᵀPx + qᵀx" + (f" {qp.r:+g}" if qp.r else "")
    if present := constraints(qp):
        head += "  subject to  " + ",  ".join(present)
    return Terminal(flush=True).render([f"{head}\nx = {sizes}", *tables(qp)])


def _latex_matrix(table: Table) -> str:
    """The table as one formula, with rules between the labels and the numbers."""

    def label(text: str) -> str:
        if text == "…":
            return r"\cdots"
        return rf"\text{{{latex_text(text)}}}" if text else ""

    def number(cell: str) -> str:
        return latex(cell.replace("inf", "∞").replace("…", "⋯"))

    (name, *columns), *rows = table.rows
    body = [[label(row[0]), *map(number, row[1:])] for row in rows]
    body[0][0] = rf"\hline {body[0][0]}"
    return latex_array([[name, *map(label, columns)], *body], "l|" + "r" * len(columns))


def latex_parts(qp: Program) -> list[str]:
    """The statement and then each matrix, one formula each."""
    head = r"\min_x\ \tfrac12 x^\top P x + q^\top x" + (latex(f" {qp.r:+g}") if qp.r else "")
    if present := constraints(qp):
        head += r"\quad\text{subject to}\quad " + r",\ ".join(map(latex, present))
    return [head, *map(_latex_matrix, tables(qp))]


def as_latex(qp: Program) -> str:
    return r"\begin{array}{l} " + r" \\ \\ ".join(latex_parts(qp)) + r" \end{array}"
