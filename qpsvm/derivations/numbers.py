"""A problem's data, its matrices and a solver's result, as blocks of a document."""

from dataclasses import replace

import numpy as np

from qpsvm.arrays import Array, dense
from qpsvm.derivations.notation import number, rounded, vector
from qpsvm.derivations.polynomials import rational
from qpsvm.derivations.statement import NU, Statement, costs
from qpsvm.formulations import Formulation, PrimalForm
from qpsvm.problem import Problem
from qpsvm.qp import Hessian
from qpsvm.qp.display import Matrix, submatrix
from qpsvm.solution import Solution
from qpsvm.text import count
from qpsvm.text.blocks import Block, Matrices, Prose, Table, aligned
from qpsvm.text.convention import USUAL

_LINE = 90  # characters, up to which the points stand side by side
_WHOLE = 12  # rows or columns of a matrix that is shown in full
_CORNER = 4  # and those shown of a larger one


def data_table(problem: Problem) -> Table:
    """The points, numbered from 1, with the classes' names if those say more than ±1."""
    formulas = [["i", "xᵢ", "yᵢ"]]
    for i, (x, y) in enumerate(zip(dense(problem.X).tolist(), problem.sign, strict=True), 1):
        formulas.append([str(i), vector(x), "+1" if y > 0 else "−1"])
    rows: list[list[str]] = [[Prose(f"${formula}$") for formula in row] for row in formulas]
    if problem.data.y.tolist() != problem.sign.tolist():
        for row, label in zip(rows, [problem.data.label_name, *problem.data.y], strict=True):
            row.append(str(label))
    across = list(zip(*rows, strict=True))
    width = max(map(len, aligned(across)))
    return Table(across) if width <= _LINE else Table(rows, left=(3,))


def description(problem: Problem, svm: Statement) -> list[Block]:
    """The problem in a line, with the lecturer's C or λ."""
    if not svm.priced or svm.notation.penalty == "C":
        return [problem.describe() + "."]
    n = len(problem.sign)
    given = number(svm.notation.from_C(rational(costs(problem)[0]), n))
    setting = f"${svm.objective}$, with $n = {n}$ and ${svm.notation.parameter} = {given}$"
    return [
        replace(problem, model=svm.loss.value).describe() + ".",
        Prose(f"The objective is {setting}."),
    ]


def _scale(problem: Problem, svm: Statement) -> float:
    return float(svm.scale(costs(problem)[0], len(problem.sign)))


def _entries(part: Matrix, factors: Array | float = 1.0) -> list[list[str]]:
    m, n = (part.n, part.n) if isinstance(part, Hessian) else part.shape
    rows, columns = (range(k if k <= _WHOLE else _CORNER) for k in (m, n))
    corner = submatrix(part, rows, columns) * np.broadcast_to(factors, n)[: len(columns)]
    lines = [[rounded(v) for v in row] for row in corner]
    if m > len(rows):
        lines.append(["⋮"] * len(columns))
    if n > len(columns):
        lines = [[*line, "⋯" if k < len(rows) else "⋱"] for k, line in enumerate(lines)]
    return lines


def qp_matrices(formulation: Formulation, svm: Statement, remark: str) -> list[Block]:
    """The matrices of a real QP in the lecturer's convention; of large ones, the corner."""
    qp, scale = formulation.qp, _scale(formulation.problem, svm)
    # The objective grows by `scale`, and each variable by its entry of `units`.
    units = np.ones(qp.n)
    if not isinstance(formulation, PrimalForm):
        units[:] = scale
    elif svm.intercept:
        units[qp.variables["b"]] = svm.notation.intercept(1)
        if svm.loss is NU:
            units[qp.variables["minus_rho"]] = -1
    q = scale * qp.q / units
    groups = [{"P": _entries(qp.P, scale / units**2), "q": _entries(q[:, None])}]
    if len(qp.h):
        groups.append({"G": _entries(qp.G, 1 / units), "h": _entries(qp.h[:, None])})
    if len(qp.b):
        groups.append({"A": _entries(qp.A), "b′": _entries(qp.b[:, None])})
    size = count(qp.n, "variable")
    bounds = {'"lb"ᵀ': qp.lb * abs(units), '"ub"ᵀ': qp.ub * abs(units)}
    if finite := {name: _entries(v[None]) for name, v in bounds.items() if np.isfinite(v).any()}:
        groups.append(finite)
        size += " with the bounds lb and ub" if len(finite) == 2 else " with the lower bounds lb"
    stated = "that qpsvm states" if scale == 1 and (units == 1).all() else "in this notation"
    introduction = Prose(f"The QP {stated} has {size}.{remark} To six digits:")
    return [introduction, *map(Matrices, groups)]


def from_solver(solution: Solution, svm: Statement) -> list[Block]:
    """The solver's result, with what the certificate says of it."""
    if replace(svm.notation, words={}, formulas=False) == USUAL:
        summary = f"{solution.run.sentence()} {solution.summary()}"
        return [summary, *solution.support_parts(), *solution.certificate.parts()]
    problem, scale = solution.problem, _scale(solution.problem, svm)
    facts = [f"The objective is ${rounded(scale * solution.objective)}$"]
    if svm.intercept:
        facts.append(f"$b = {rounded(svm.notation.intercept(solution.b))}$")
    if svm.loss is NU:
        facts.append(f"$ρ = {rounded(solution.rho)}$")
    if problem.kernel.is_linear and solution.w is not None and len(solution.w) <= _WHOLE:
        facts.append(f"$w = ({', '.join(map(rounded, solution.w))})$")
    rows = [["row", "$yᵢ$", "$αᵢ$", "$yᵢf(xᵢ)$", "$ξᵢ$"]]
    for i in solution.support[:_WHOLE]:
        numbers = problem.sign[i], scale * solution.alpha[i], solution.margins[i], solution.slack[i]
        rows.append([str(problem.numbers(i)), *(f"${rounded(v)}$" for v in numbers)])
    shown = f"The first {_WHOLE} of the" if len(solution.support) > _WHOLE else "The"
    support = f"{shown} {count(len(solution.support), 'support vector')} (rows count from 0):"
    return [
        solution.run.sentence(),
        Prose(f"{', '.join(facts)}. {support}"),
        Table([list(map(Prose, row)) for row in rows], left=()),
        *solution.certificate.parts(),
    ]
