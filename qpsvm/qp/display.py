"""A QP as labelled matrices, in text and in LaTeX. Large ones show only their corners."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from qpsvm.arrays import Array, dense
from qpsvm.qp.program import QP
from qpsvm.text import latex_text, plain_table

_MOST = 10  # rows or columns shown in full
_GAP = -1  # stands for the positions left out


def _shown(blocks: Mapping[str, slice]) -> tuple[list[int], list[str]]:
    """The positions to show and their labels. Every block keeps at least its ends."""
    total = sum(block.stop - block.start for block in blocks.values())
    positions, labels = [], []
    for name, block in blocks.items():
        size, head = block.stop - block.start, max(1, 3 // len(blocks))
        whole = total <= _MOST or size <= head + 2
        for k in range(size) if whole else [*range(head), _GAP, size - 1]:
            positions.append(_GAP if k == _GAP else block.start + k)
            labels.append("…" if k == _GAP else name if size == 1 else f"{name}[{k}]")
    return positions, labels


def _cells(values: Array, rows: list[int], columns: list[int]) -> list[list[str]]:
    return [
        ["…" if _GAP in (i, j) else f"{v + 0.0:.5g}" for j, v in zip(columns, line, strict=True)]
        for i, line in zip(rows, values, strict=True)
    ]


def _tables(qp: QP) -> Iterator[tuple[str, list[str], list[str], list[list[str]]]]:
    """Each part of the QP that is present: name, row labels, column labels, entries."""
    x, names = _shown(qp.variables)
    yield "P", names, names, _cells(qp.P.block(np.array(x) % qp.n, np.array(x) % qp.n), x, x)
    yield "q", [""], names, _cells(qp.q[None, x], [0], x)
    pairs: Any = ("G", qp.G, "h", qp.h, qp.inequalities), ("A", qp.A, "b", qp.b, qp.equalities)
    for name, matrix, right_name, right, blocks in pairs:
        if len(right):
            rows, labels = _shown(blocks)
            yield name, labels, names, _cells(dense(matrix[rows][:, x]), rows, x)
            yield right_name, [""], labels, _cells(right[None, rows], [0], rows)
    for name, bound in ("lb", qp.lb), ("ub", qp.ub):
        if np.isfinite(bound).any():
            yield name, [""], names, _cells(bound[None, x], [0], x)


def _constraints(qp: QP) -> list[str]:
    box = "lb ≤ " * bool(np.isfinite(qp.lb).any()) + "x" + " ≤ ub" * bool(np.isfinite(qp.ub).any())
    return ["Gx ≤ h"] * bool(len(qp.h)) + ["Ax = b"] * bool(len(qp.b)) + [box] * (box != "x")


def as_text(qp: QP) -> str:
    sizes = ", ".join(f"{name} ({b.stop - b.start:,})" for name, b in qp.variables.items())
    head = "minimise ½xᵀPx + qᵀx" + (f" {qp.r:+g}" if qp.r else "")
    if constraints := _constraints(qp):
        head += "  subject to  " + ",  ".join(constraints)
    tables = (
        plain_table([[name, *columns], *([r, *line] for r, line in zip(rows, cells, strict=True))])
        for name, rows, columns, cells in _tables(qp)
    )
    return "\n\n".join([f"{head}\nx = {sizes}", *tables])


def latex_parts(qp: QP) -> list[str]:
    """The statement and then each matrix, one formula each."""

    def number(cell: str) -> str:
        mantissa, _, power = cell.replace("inf", r"\infty").replace("…", r"\cdots").partition("e")
        return mantissa + (rf"{{\times}}10^{{{int(power)}}}" if power else "")

    def label(text: str) -> str:
        return r"\cdots" if text == "…" else rf"\text{{{latex_text(text)}}}" if text else ""

    head = r"\min_x\ \tfrac12 x^\top P x + q^\top x" + (f" {qp.r:+g}" if qp.r else "")
    if constraints := _constraints(qp):
        head += r"\quad\text{subject to}\quad " + r",\ ".join(constraints).replace("≤", r"\le")
    parts = [head]
    for name, rows, columns, cells in _tables(qp):
        top = " & ".join([name, *map(label, columns)])
        body = r" \\ ".join(
            " & ".join([label(r), *map(number, line)]) for r, line in zip(rows, cells, strict=True)
        )
        shape = "l|" + "r" * len(columns)
        parts.append(rf"\begin{{array}}{{{shape}}} {top} \\ \hline {body} \end{{array}}")
    return parts


def as_latex(qp: QP) -> str:
    return r"\begin{array}{l} " + r" \\ \\ ".join(latex_parts(qp)) + r" \end{array}"
