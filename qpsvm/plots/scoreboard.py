"""Graded solvers side by side: how accurate their answers are, and how long they take."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from qpsvm.arrays import EPS
from qpsvm.errors import InputError
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import DASHED, GREY, MARKERS, colour, distinct, plain_ticks, tint
from qpsvm.verify.grade.scoreboard import Scoreboard

_MOST_NAMED = 30  # a longer legend would leave no room for the marks
_LEAST = 1e-6, EPS  # seconds and error: a logarithmic axis has no 0
_MOST = np.inf, 1e4  # one diverged answer must not flatten the rest


def plot_scoreboard(board: Scoreboard, ax: Axes | None = None) -> Axes:
    """Error against time for the result of `grade` on a list: a mark a case, and each median."""
    measured = {name: board.measurements(name) for name in board.cards}
    silent = [name for name, points in measured.items() if not points]
    if len(silent) == len(measured):
        raise InputError("No solver gave an answer that could be measured.")
    sketch, card = Sketch(ax), board.first
    named = len(measured) - len(silent) <= _MOST_NAMED
    labels = distinct(measured, sketch.name_width)
    for k, (name, points) in enumerate(measured.items()):
        if not points:
            continue
        xy, label = np.clip(points, _LEAST, _MOST), labels[k]
        middle = np.median(xy, axis=0)
        style: dict[str, Any] = {"ls": "", "marker": MARKERS[k % len(MARKERS)]}
        sketch.line(xy, color=tint(colour(k), 0.55), ms=0.4 * sketch.em, mew=0, **style)
        # Hollow, since solvers of one kind have almost the same median.
        style |= {"color": colour(k), "ms": 1.2 * sketch.em, "mfc": "none", "zorder": 4}
        sketch.line([middle], label if named else "", name, mew=1.8 * sketch.pen, **style)
    mark = card.gap or card.tol
    dashes: dict[str, Any] = {"color": GREY, "ls": DASHED, "lw": sketch.pen}
    sketch.ax.axhline(mark, gid="pass mark", **dashes)
    sketch.key(f"pass mark, {mark:g}", **dashes)
    sketch.ax.set(xscale="log", yscale="log")
    low, high = sketch.ax.get_xlim()
    sketch.ax.set_xlim(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
    sketch.ax.minorticks_off()
    sketch.ax.grid(color=tint(GREY, 0.15), lw=0.6 * sketch.pen)
    plain_ticks(sketch.ax.xaxis)
    words = (
        "Each small mark is one answer, and each large one a solver's median time and error. Lower "
        f"left is better. Errors are drawn within {_LEAST[1]:.0e} and {_MOST[1]:.0e}. A case "
        "without an answer has no mark."
    )
    words += f" No answer came from {', '.join(silent)}." if silent else ""
    words += "" if named else " The solvers are too many to name: see the table."
    error = "objective gap" if card.gap else "largest KKT violation"
    return sketch.finish(["seconds a case", error], caption=words)
