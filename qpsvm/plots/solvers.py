"""The solvers at work: whether they agree, and how fast they get there."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from qpsvm import backends
from qpsvm.arrays import EPS, Array
from qpsvm.backends import Settings
from qpsvm.check.certificate import certify
from qpsvm.datasets import Data, Labels
from qpsvm.errors import InputError, TooLarge
from qpsvm.formulations import KernelDual
from qpsvm.kernels import KernelLike
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import COLOURS, DASH_DOT, DASHED, GREY, RED, number, plain_ticks, short, tint
from qpsvm.problem import Problem
from qpsvm.problem.gram import SharedGram
from qpsvm.solution import Status
from qpsvm.solving import require_solvable
from qpsvm.solving.reductions import CentredFeatures, Chain, StoredGram
from qpsvm.text import figure
from qpsvm.text.convention import NotationLike
from qpsvm.verify.compare import compare
from qpsvm.verify.compare.result import Comparison

_MOST_ROWS = 1000
_SHADES = {
    Status.OPTIMAL: tint(COLOURS[2], 0.2),
    Status.REPAIRED: tint(COLOURS[1], 0.3),
    Status.INACCURATE: tint(RED, 0.35),
    Status.FAULTY: tint(RED, 0.35),
}
_METHODS = {
    "cvxopt": ("interior point", " (CVXOPT)"),
    "osqp": ("ADMM", " (OSQP)"),
    "smo": ("SMO", ""),
}


def small_problem(X: Data, y: Labels, kernel: KernelLike, C: float) -> Problem:
    """A two-class problem that has an optimum, and is small enough to follow step by step."""
    problem = KernelDual(X, y, kernel=kernel, C=C).problem
    if len(problem.sign) > _MOST_ROWS:
        raise TooLarge(f"This figure follows at most {_MOST_ROWS:,} points. Pass a sample.")
    require_solvable(problem)
    return problem


def plot_agreement(
    X: Data,
    y: Labels = None,
    ax: Axes | None = None,
    *,
    notation: NotationLike = None,
    **options: Any,
) -> Axes:
    """Formulations × backends: each run's objective, support count and own KKT residual.

    X is the result of `compare`, or data to compare with these options (kernel, C, ...).
    """
    report = X if isinstance(X, Comparison) else compare(X, y, **options)
    if not isinstance(report, Comparison):
        raise InputError("This figure shows one problem. Keep two `classes`.")
    rows = list(dict.fromkeys(run.formulation for run in report.runs))
    columns = list(dict.fromkeys(run.backend for run in report.runs))
    sketch = Sketch(ax, notation=notation)
    cell = (sketch.room - sketch.em * np.array([11, 5])) / [len(columns), len(rows)]
    size = float(np.clip(min(cell[0] / 8.5, cell[1] / 7), 2, 0.9 * sketch.em))
    for run, solution in zip(report.runs, report.solutions, strict=True):
        at, lines = np.array([columns.index(run.backend), rows.index(run.formulation)]), []
        good = run.status is Status.OPTIMAL
        if solution:
            lines = [
                number(solution.objective, 8),
                sketch.say(f'{len(solution.support):,} "SVs"') + " ✓" * good,
            ]
            lines.append(sketch.say('"own KKT" ') + figure(run.own_kkt, ".0e"))
            lines.append(sketch.say(f'"rows moved": {run.pivots:,}'))
        lines += [] if good else [run.status.replace("different", "a different\nproblem")]
        shade = _SHADES.get(run.status, tint(GREY, 0.08))
        sketch.ax.add_patch(Rectangle(at - 0.48, 0.96, 0.96, color=shade, lw=0))
        sketch.text(at, "\n".join(lines), size=size, linespacing=1.3)
    sketch.ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5), frame_on=False)
    sketch.ax.set_xticks(range(len(columns)), map(short, columns), parse_math=False)
    sketch.ax.set_yticks(range(len(rows)), map(short, rows), parse_math=False)
    sketch.ax.tick_params(left=False, bottom=False)
    words = (
        f"{report.problem.describe()}. Each cell gives the objective, the number of support "
        f"vectors, the largest KKT residual of the backend's own answer, and the rows that the "
        f"finish moved to or from a bound. {report.sentence}"
    )
    return sketch.finish(
        ["", ""], f"{sketch.notation.word('Verdict')}: {report.verdict}", caption=words
    )


def plot_convergence(
    X: Data,
    y: Labels = None,
    ax: Axes | None = None,
    *,
    kernel: KernelLike = None,
    C: float = 1.0,
    notation: NotationLike = None,
) -> Axes:
    """The KKT residual of the interior-point method, ADMM and SMO on the dual, by iteration."""
    problem = small_problem(X, y, kernel, C)
    stored = StoredGram(SharedGram(problem), factored=False)
    chain = Chain(problem, CentredFeatures() if problem.explicit else stored)
    sketch = Sketch(ax, notation=notation)
    for k, (name, dashes) in enumerate(zip(_METHODS, ("-", DASHED, DASH_DOT), strict=True)):
        style: Any = {"color": COLOURS[k], "ls": dashes, "marker": "o^s"[k], "ms": 0.35 * sketch.em}
        method, program = _METHODS[name]
        sketch.line(
            _history(chain, name), sketch.notation.word(method) + program, name, lw=1.3, **style
        )
    sketch.ax.set(xscale="log", yscale="log")
    sketch.ax.grid(color=tint(GREY, 0.15), lw=0.6 * sketch.pen)
    plain_ticks(sketch.ax.xaxis)
    words = (
        f"{problem.describe()}. Each mark is the real solver, stopped after that many iterations "
        "and checked from the data. Iterations differ in cost: the interior-point method "
        "factorises a matrix in each, ADMM reuses a factor, and SMO changes two multipliers."
    )
    return sketch.finish(
        list(map(sketch.notation.word, ("iterations", "largest KKT residual"))), caption=words
    )


def _history(chain: Chain, name: str) -> Array:
    """Rows (iterations, residual). The solvers report no iterates, so each is run once a mark."""
    backend, qp, history = backends.get(name), chain.reduced.stated_dual(), []
    total = backend.solve(qp, Settings(time_limit=10)).iterations or 1
    for limit in np.unique(np.geomspace(1, total, 30).round().astype(int)).tolist():
        settings = Settings(time_limit=10, max_iterations=limit if limit < total else None)
        if (point := backend.solve(qp, settings).point) is not None:
            answer = chain.invert((point.x, point.nu, None))
            history.append((limit, max(certify(answer, 1e-8, exact_zeros=False).violation, EPS)))
    return np.reshape(history, (-1, 2))
