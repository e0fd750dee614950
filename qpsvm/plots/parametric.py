"""How the solution moves: α along the path in C, and each margin when its row is left out."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from qpsvm.arrays import Array, positive
from qpsvm.datasets import Data, Labels
from qpsvm.errors import InputError
from qpsvm.formulations import KernelDual
from qpsvm.kernels import KernelLike
from qpsvm.parametric.leave_one_out import LeaveOneOut, leave_one_out
from qpsvm.parametric.path import Path, path
from qpsvm.plots.sketch import MOST_MARKS, Sketch
from qpsvm.plots.style import COLOURS, DASHED, DOTTED, GREY, plain_ticks
from qpsvm.solving import solve
from qpsvm.text import count
from qpsvm.text.convention import NotationLike

_BETWEEN = 400  # further values of C, since a straight piece is curved on logarithmic axes
_MOST_VERTICES = 4_000_000


def plot_alpha_path(
    X: Data | Path,
    y: Labels = None,
    ax: Axes | None = None,
    *,
    kernel: KernelLike = None,
    C: ArrayLike | None = None,
    notation: NotationLike = None,
) -> Axes:
    """Every αᵢ as C grows: it follows the bound α = C, leaves it, and settles or falls to 0.

    X: the data, or the result of `path`.
    C: values whose range is drawn; by default one that holds every breakpoint.
    """
    given = [] if C is None else sorted({positive(value, "C") for value in np.ravel(C)})
    if C is not None and len(given) < 2:
        raise InputError("A path needs several values of C. Pass a list, or leave C out.")
    found = X if isinstance(X, Path) else path(X, y, kernel, max_C=max(given, default=np.inf))
    problem, bends = found.problem, found.breakpoints
    around = bends if len(bends) else [min(1, found.limit)]
    low, high = (given[0], given[-1]) if given else (around[0] / 3, around[-1] * 3)
    high = min(high, found.limit)
    bends = bends[(low <= bends) & (bends <= high)]
    every = len(bends) * len(problem.sign) // _MOST_VERTICES + 1
    Cs = np.union1d(np.geomspace(low, high, _BETWEEN), bends[::every])
    alphas = np.array([found.alpha(C) for C in Cs], float)

    sketch = Sketch(ax, notation=notation)
    floor = alphas[0].max() / 4
    sketch.ax.set(xscale="log", yscale="log", xlim=Cs[[0, -1]], ylim=(floor, 2 * alphas.max()))
    labels = sketch.class_labels(problem.data)
    for k, dashes in enumerate(("-", DASHED)):
        # Rows that follow the same path, as most do along the bound, are drawn once.
        paths = {line.tobytes(): line for line in alphas.T[(problem.sign > 0) == k] if line.any()}
        curves = [_curve(Cs, line, floor / 2) for line in paths.values()]
        style: Any = {"color": COLOURS[k], "lw": sketch.pen, "linestyle": dashes}
        lines = LineCollection(curves, gid=f"class-{k}", **style)
        lines.set_rasterized(len(curves) > MOST_MARKS)
        sketch.ax.add_collection(lines)
        sketch.key(labels[k], **style)
    names = [sketch.notation.usual_C, sketch.say(sketch.notation.usual_alpha)]
    bound = sketch.say('"the bound" ') + " = ".join(names[::-1])
    sketch.line(np.c_[Cs, Cs], bound, "bound", lw=1.5, ls=DOTTED)
    if len(bends):
        ticks = np.c_[bends, np.full(len(bends), floor)]
        sketch.line(ticks, "breakpoint", "breakpoints", ls="", marker="|", ms=1.2 * sketch.em)
    plain_ticks(sketch.ax.xaxis)
    plain_ticks(sketch.ax.yaxis)
    first, last = (alphas[[0, -1]] > 0).sum(axis=1)
    words = (
        f"{problem.data.name}; K(x, z) = {problem.kernel}. One line per point, through "
        f"{count(len(bends), 'breakpoint')}; a line that leaves at the bottom goes to α = 0. There "
        f"are {first:,} support vectors at C = {low:.3g}, and {last:,} at C = {high:.3g}."
    )
    return sketch.finish(names, caption=words)


def _curve(Cs: Array, alpha: Array, floor: float) -> Array:
    """One α over C, without the vertices amid a stretch on its bound or on a level."""
    level, share = np.maximum(alpha, floor), (alpha / Cs).round(12)
    idle = np.zeros(len(Cs), bool)
    for values in level, share:
        idle[1:-1] |= (values[:-2] == values[1:-1]) & (values[1:-1] == values[2:])
    return np.asarray(np.c_[Cs, level][~idle])


def plot_leave_one_out(
    X: Data | LeaveOneOut,
    y: Labels = None,
    ax: Axes | None = None,
    *,
    kernel: KernelLike = None,
    C: float = 1.0,
    notation: NotationLike = None,
) -> Axes:
    """Each row's margin when it is left out, against its margin when it is not.

    X: the data, or the result of `leave_one_out`.
    """
    found = X if isinstance(X, LeaveOneOut) else leave_one_out(solve(KernelDual(X, y, kernel, C)))
    problem, rows = found.solution.problem, found.rows
    xy = np.c_[found.solution.margins[rows], found.margins]
    sketch = Sketch(ax, len(rows), notation=notation)
    box = sketch.frame(np.vstack([xy, [[0, 0], [1, 1]]]))
    sketch.points(xy, (problem.sign[rows] > 0) * 1, sketch.class_labels(problem.data))
    sketch.rings(xy[np.isin(rows, found.certain_errors)], "misclassified when left out", "errors")
    sketch.rings(xy[np.isin(rows, found.open)], "open", "open", marker="s")
    sketch.line(box[:, [0, 0]], "no effect", "diagonal", ls=DOTTED)
    sketch.line(box * [1, 0], name="boundary", color=GREY)
    words = (
        f"{problem.describe()}. A support vector falls below the diagonal when it is left out, and "
        f"is misclassified if it falls below 0, as {len(found.errors):,} of {len(rows):,} rows do."
    )
    return sketch.finish(["margin y f(x)", "margin when left out"], caption=words)
