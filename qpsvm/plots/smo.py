"""SMO one pair at a time, traced from the real solver."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from qpsvm import files
from qpsvm.backends.smo import Step, trace
from qpsvm.errors import InputError, TooLarge
from qpsvm.plots.margin import Margin
from qpsvm.plots.output import Size, embedded_fonts, new_figure, resolution
from qpsvm.plots.sketch import Sketch, panels
from qpsvm.plots.solvers import small_problem
from qpsvm.plots.style import COLOURS, DOTTED, GREY, INK, RED, number, tint
from qpsvm.plots.views import grid
from qpsvm.solution import Candidate, Problem, Run, Solution, Status, certify
from qpsvm.text import count

_MOST_FRAMES = 200


def plot_smo_step(
    X: Any, y: Any = None, ax: Any = None, *, kernel: Any = None, C: float = 1.0, step: int = 1
) -> list[Axes]:
    """One step of SMO, counted from 1: the model after it, and the segment that its pair moved on.

    ax: two Axes, or one to split.
    """
    problem = small_problem(X, y, kernel, C)
    steps = trace(problem.dual, max(step, 1))
    if not 1 <= step <= len(steps):
        ending = f"ends after {len(steps)}" if step > 0 else "counts from 1"
        raise InputError(f"There is no step {step}: SMO {ending}. Pass a step in that range.")
    return _draw(problem, steps, step, ax)


def animate_smo(
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    kernel: Any = None,
    C: float = 1.0,
    steps: int = 30,
    size: Size = (8, 4.2),
    font_size: float | None = None,
    dpi: float | None = 100,
) -> str:
    """Write SMO's first steps as a GIF, or as a PDF with a page for each. Returns the caption."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".pdf"):
        raise InputError(f"{path} cannot hold an animation. End it in .gif or .pdf.")
    if not 1 <= steps <= _MOST_FRAMES:
        raise TooLarge(f"An animation has 1 to {_MOST_FRAMES} steps, not {steps}. Pass that many.")
    problem = small_problem(X, y, kernel, C)
    taken = trace(problem.dual, steps + 1)
    shown = min(steps, len(taken))

    def frames() -> Iterator[Figure]:
        for step in range(1, shown + 1):
            figure, axes = new_figure(size, font_size, 1, 2)
            figure.set_dpi(resolution(figure, dpi, shown))
            # Each frame's own layout would make the film jitter.
            _draw(problem, taken, step, axes)
            if step == 1:
                figure.draw_without_rendering()
                places = [one.get_position(original=True) for one in axes]
            figure.set_layout_engine("none")
            for one, place in zip(axes, places, strict=True):
                one.set_position(place)
            yield figure

    with files.atomic(path) as scratch:
        if suffix == ".pdf":
            with embedded_fonts(), PdfPages(scratch, metadata={"CreationDate": None}) as pages:
                for figure in frames():
                    pages.savefig(figure)
        else:
            first, *rest = map(_image, frames())
            times = [1200] * len(rest) + [4000]
            first.save(scratch, save_all=True, append_images=rest, duration=times, loop=0)
    span = "All" if len(taken) <= steps else "The first"
    return f"{problem.describe()}. {span} {count(shown, 'step')} of SMO. {_NOTE}"


_NOTE = (
    "Left: the model after the step, and the chosen pair. Right: level lines of the dual in that "
    "pair, which moves along Σαᵢyᵢ = 0 to the highest point within the box."
)


def _image(figure: Any) -> Image.Image:
    figure.canvas.draw()
    image = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    return image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)


def _draw(problem: Problem, steps: list[Step], k: int, ax: Any) -> list[Axes]:
    step, axes = steps[k - 1], panels(ax, 2)
    answer = Candidate.of(problem, step.x, 0.0)
    if answer.free.any():  # before the end the free vectors disagree about b
        answer = answer.with_offset(-(answer.surplus * problem.sign)[answer.free].mean())
    answer = answer.centred_offset()
    solution = Solution(answer, certify(answer, 1e-8), Run("KernelDual", "smo", Status.INACCURATE))
    left, margin, pair = Sketch(axes[0], len(step.x)), Margin(solution), [step.i, step.j]
    left.trim = np.array([4, 7])
    at = margin.view(left)
    margin.marks(left, at._replace(feet=None))
    ring: Any = {
        "marker": "o",
        "mfc": "none",
        "mew": 2 * left.pen,
        "ms": 2.6 * left.dot,
        "zorder": 5,
    }
    left.line(at.xy[pair], name="pair", color=RED, ls="", **ring)
    for row, place in zip(pair, at.xy[pair], strict=True):
        side = 1 if (row == step.i) == (at.xy[step.i, 1] > at.xy[step.j, 1]) else -1
        left.text(place, str(row), (0, side * (1.3 * left.dot + 0.8 * left.em)), True, color=RED)
    title = f"Step {k}: rows {step.i} and {step.j}\n"
    title += f"dual {number(-step.objective, 6)}, violation {number(step.violation, 2)}"
    left.finish(
        at.names, title, legend=False, caption=f"{problem.describe()}. Step {k} of SMO. {_NOTE}"
    )
    _segment(Sketch(axes[1]), problem, step, steps[k - 2].x if k > 1 else 0 * step.x)
    return axes


def _segment(sketch: Sketch, problem: Problem, step: Step, before: Any) -> None:
    """The pair's box, the line through it on which Σαᵢyᵢ stays 0, and the move along that."""
    pair, qp, C = np.array([step.i, step.j]), problem.dual, problem.C[0]
    start, end = before[pair], step.x[pair]
    top = min(C, 4 * max(start.max(), end.max()))  # a huge C would make the move a dot
    box = top * np.array([[-0.3, -0.3], [1.3, 1.3]])
    nodes = grid(box, 60)
    move = nodes - start
    rise = -move @ (qp.P @ before + qp.q)[pair] - (move @ qp.P.block(pair, pair) * move).sum(-1) / 2
    side = min(C, 2 * top)
    sketch.ax.add_patch(Rectangle((0, 0), side, side, fc=tint(COLOURS[0], 0.08), ec=GREY, zorder=0))
    lines = {"colors": [tint(GREY, 0.45)], "linewidths": 0.6 * sketch.pen, "linestyles": "-"}
    sketch.ax.contour(nodes[..., 0], nodes[..., 1], rise, 14, zorder=1, **lines)
    way = np.array([1, -problem.sign[pair].prod()]) * 3 * top
    sketch.line([start - way, start + way], color=GREY, ls=DOTTED)
    reach = np.clip((step.ends[:, 0] - start[0]) / way[0], -1, 1)
    sketch.line(
        start + np.outer(reach, way),
        "feasible segment",
        "segment",
        lw=3.5,
        color=tint(COLOURS[0], 0.6),
    )
    dot: Any = {
        "ls": "",
        "marker": "o",
        "ms": 0.7 * sketch.em,
        "mew": 1.3 * sketch.pen,
        "zorder": 6,
    }
    sketch.line(
        [step.unclipped],
        "unclipped optimum"
        + " (far off)" * bool(((step.unclipped < box[0]) | (step.unclipped > box[1])).any()),
        "unclipped",
        **dot | {"marker": "x", "ms": sketch.em},
    )
    sketch.line([start], "before", "before", mfc="white", color=INK, **dot)
    sketch.line([end], "after", "after", color=RED, **dot)
    sketch.arrow([start, end], heads="-|>")
    sketch.ax.set(xlim=box[:, 0], ylim=box[:, 1], aspect="equal")
    ticks = [0, top / 2, top]
    for axis in sketch.ax.xaxis, sketch.ax.yaxis:
        axis.set_ticks(ticks, ["C" if tick == C else number(tick, 2) for tick in ticks])
    names = [f"α of row {row}" for row in pair]
    sketch.finish(names, "Clipped to the box" if step.clipped else "Not clipped")
