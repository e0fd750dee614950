"""SMO (Platt, 1998) one pair at a time, traced from the real solver."""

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
from qpsvm.arrays import Array
from qpsvm.backends.smo import Step
from qpsvm.datasets import Data, Labels
from qpsvm.errors import InputError, TooLarge
from qpsvm.kernels import KernelLike
from qpsvm.plots.iterates import Iterates
from qpsvm.plots.margin import Margin
from qpsvm.plots.output import Size, embedded_fonts, new_figure, resolution
from qpsvm.plots.shapes import grid
from qpsvm.plots.sketch import Panels, Sketch, panels
from qpsvm.plots.solvers import small_problem
from qpsvm.plots.style import COLOURS, DOTTED, GREY, RED, number, tint
from qpsvm.problem import Problem
from qpsvm.text import count
from qpsvm.text.convention import NotationLike

_MOST_FRAMES = 200
_NOTE = (
    "Left: the model after the step, and the chosen pair. Right: level lines of the dual in that "
    "pair, which moves along Σαᵢyᵢ = 0 to the highest point within the box."
)


def plot_smo_step(
    X: Data,
    y: Labels = None,
    ax: Panels = None,
    *,
    kernel: KernelLike = None,
    C: float = 1.0,
    step: int = 1,
    notation: NotationLike = None,
) -> list[Axes]:
    """One step of SMO, counted from 1: the model after it, and the segment that its pair moved on.

    ax: two Axes, or one to split.
    """
    iterates = Iterates(small_problem(X, y, kernel, C), max(step, 1))
    if not 1 <= step <= len(iterates.steps):
        ending = f"ends after {len(iterates.steps)}" if step > 0 else "counts from 1"
        raise InputError(f"There is no step {step}: SMO {ending}. Pass a step in that range.")
    return _draw(iterates, step, ax, notation)


def animate_smo(
    X: Data,
    y: Labels | str | os.PathLike[str] = None,
    path: str | os.PathLike[str] | None = None,
    *,
    kernel: KernelLike = None,
    C: float = 1.0,
    steps: int = 30,
    size: Size = (8, 4.2),
    font_size: float | None = None,
    dpi: float | None = 100,
    notation: NotationLike = None,
) -> str:
    """Write SMO's first steps as a GIF, or as a PDF with a page for each. Returns the caption.

    A Dataset needs no y, so the path may follow it directly.
    """
    if isinstance(y, str | os.PathLike):
        y, path = None, path or y
    if path is None:
        raise InputError('An animation needs a file. Pass path="smo.gif".')
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".pdf"):
        raise InputError(f"{path} cannot hold an animation. End it in .gif or .pdf.")
    if not 1 <= steps <= _MOST_FRAMES:
        raise TooLarge(f"An animation has 1 to {_MOST_FRAMES} steps, not {steps}. Pass that many.")
    problem = small_problem(X, y, kernel, C)
    iterates = Iterates(problem, steps + 1)  # one more, to know whether SMO goes on
    shown = min(steps, len(iterates.steps))

    def frames() -> Iterator[Figure]:
        for step in range(1, shown + 1):
            figure, axes = new_figure(size, font_size, 1, 2)
            figure.set_dpi(resolution(figure, dpi, shown))
            _draw(iterates, step, axes, notation)
            if step == 1:  # a layout for each frame would make the film jitter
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
    span = "All" if shown == len(iterates.steps) else "The first"
    return f"{problem.describe()}. {span} {count(shown, 'step')} of SMO. {_NOTE}"


def _image(figure: Any) -> Image.Image:
    figure.canvas.draw()
    image = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    return image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)


def _draw(iterates: Iterates, k: int, ax: Panels, notation: NotationLike) -> list[Axes]:
    """The model after step k with its pair marked, and beside it the step itself."""
    problem, step = iterates.problem, iterates.steps[k - 1]
    axes = panels(ax, 2)
    left = Sketch(axes[0], len(step.x), notation=notation)
    left.trim = np.array([4, 7])
    margin = Margin(iterates.solution(k))
    layout = margin.draw_background(left)
    margin.draw_points(left, layout._replace(feet=None))
    xy, pair = layout.xy, [step.i, step.j]
    ring: Any = {"color": RED, "mfc": "none", "mew": 2 * left.pen, "ms": 2.6 * left.dot}
    left.circles(xy[pair], name="pair", zorder=5, **ring)
    upper = step.i if xy[step.i, 1] > xy[step.j, 1] else step.j
    gap = 1.3 * left.dot + 0.8 * left.em
    for row in pair:
        name = str(problem.numbers(row))
        left.text(xy[row], name, (0, gap if row == upper else -gap), halo=True, color=RED)
    dual = -step.objective * left.notation.scale(problem.C[0], len(problem.C))
    i, j = problem.numbers(pair)
    title = left.say(f'"Step" {k}: "rows" {i} "and" {j}\n')
    title += left.say(f'"dual" {number(dual, 6)}, "violation" {number(step.violation, 2)}')
    words = f"{problem.describe()}. Step {k} of SMO. {_NOTE}"
    left.finish(layout.names, title, legend=False, caption=words)
    _segment(Sketch(axes[1], notation=left.notation), problem, step, iterates.alphas[k - 1])
    return axes


def _segment(sketch: Sketch, problem: Problem, step: Step, before: Array) -> None:
    """The pair's box, the line through it on which Σαᵢyᵢ stays 0, and the move along that."""
    qp, C = problem.dual, problem.C[0]
    pair = np.array([step.i, step.j])
    start, end = before[pair], step.x[pair]
    top = min(C, 4 * max(start.max(), end.max()))  # a huge C would make the move a dot
    box = top * np.array([[-0.3, -0.3], [1.3, 1.3]])
    nodes = grid(box, 60)
    move = nodes - start
    gradient = (qp.P @ before + qp.q)[pair]
    rise = -move @ gradient - (move @ qp.P.block(pair, pair) * move).sum(-1) / 2
    side = min(C, 2 * top)
    sketch.ax.add_patch(Rectangle((0, 0), side, side, fc=tint(COLOURS[0], 0.08), ec=GREY, zorder=0))
    lines = {"colors": [tint(GREY, 0.45)], "linewidths": 0.6 * sketch.pen, "linestyles": "-"}
    sketch.ax.contour(nodes[..., 0], nodes[..., 1], rise, 14, zorder=1, **lines)
    way = np.array([1, -problem.sign[pair].prod()]) * 3 * top
    sketch.line([start - way, start + way], color=GREY, ls=DOTTED)
    reach = np.clip((step.ends[:, 0] - start[0]) / way[0], -1, 1)
    segment = start + np.outer(reach, way)
    sketch.line(
        segment, sketch.say('"feasible segment"'), "segment", lw=3.5, color=tint(COLOURS[0], 0.6)
    )
    in_view = ((box[0] <= step.unclipped) & (step.unclipped <= box[1])).all()
    label = sketch.say('"unclipped optimum"' + ("" if in_view else ' ("far off")'))
    mark: Any = {"mew": 1.3 * sketch.pen, "zorder": 6}
    sketch.line([step.unclipped], label, "unclipped", ls="", marker="x", ms=sketch.em, **mark)
    sketch.circles(
        [start], sketch.say('"before"'), "before", mfc="white", ms=0.7 * sketch.em, **mark
    )
    sketch.circles([end], sketch.say('"after"'), "after", color=RED, ms=0.7 * sketch.em, **mark)
    sketch.arrow([start, end], heads="-|>")
    sketch.ax.set(xlim=box[:, 0], ylim=box[:, 1], aspect="equal")
    ticks, scale = [0, top / 2, top], sketch.notation.scale(C, len(problem.C))
    for axis in sketch.ax.xaxis, sketch.ax.yaxis:
        axis.set_ticks(
            ticks, [sketch.notation.cap if tick == C else number(scale * tick, 2) for tick in ticks]
        )
    names = [sketch.say(f'α "of row" {row}') for row in problem.numbers(pair)]
    sketch.finish(
        names, sketch.notation.word("Clipped to the box" if step.clipped else "Not clipped")
    )
