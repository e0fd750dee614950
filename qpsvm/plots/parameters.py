"""What C and the kernel do: side by side, and in a cross-validation."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from qpsvm.arrays import Array
from qpsvm.datasets import Data, Labels
from qpsvm.errors import InputError, NotSeparable, TooLarge
from qpsvm.formulations import KernelDual
from qpsvm.kernels import KernelLike
from qpsvm.plots.hulls import Witness
from qpsvm.plots.margin import Margin
from qpsvm.plots.pictures import caption
from qpsvm.plots.sketch import Panels, Sketch, panels
from qpsvm.plots.style import COLOURS, INK, RED, lettering, number, plain_ticks
from qpsvm.solving import solve
from qpsvm.text.convention import NotationLike

_MOST_PANELS = 12


def plot_sweep(
    X: Data,
    y: Labels = None,
    ax: Panels = None,
    *,
    kernel: KernelLike | Sequence[KernelLike] = None,
    C: ArrayLike = 1.0,
    notation: NotationLike = None,
) -> list[Axes]:
    """One margin plot for each kernel and each C, under one legend. Either may be a list.

    ax: one Axes per panel, or one to split.
    """
    kernels = kernel if isinstance(kernel, list | tuple) else [kernel]
    Cs = np.ravel(C).tolist()
    if not 0 < len(kernels) * len(Cs) <= _MOST_PANELS:
        raise TooLarge(f"A sweep has 1 to {_MOST_PANELS} panels. Pass that many kernels times C.")
    forms = [KernelDual(X, y, C=C, kernel=kernel) for kernel, C in product(kernels, Cs)]
    axes = panels(ax, len(forms))
    entries = {}
    for form, one in zip(forms, axes, strict=True):
        problem = form.problem
        sketch = Sketch(one, len(problem.sign), notation=notation)
        sketch.trim = np.array([3.5, 9.5])
        try:
            result = solve(form)
            across, up = Margin(result).draw(sketch).names
            found = f'{len(result.support):,} "support vectors"'
            if not result.optimal:
                found += ', "not certified"'
        except NotSeparable as error:
            result, found = error.witness, '"not separable"'
            across, up = Witness(error.witness).draw(sketch).names
        title = []
        if len(kernels) > 1 or len(Cs) == 1:
            title.append(f"K = {problem.kernel}")
        if len(Cs) > 1:
            price = sketch.notation.from_C(problem.C[0], len(problem.C))
            given = f"{sketch.notation.parameter} = {price:g}"
            title.append(sketch.say('"hard margin"') if problem.hard else given)
        cell = one.get_subplotspec()
        if cell is not None and not cell.is_first_col():
            up = ""
        title.append(sketch.say(found))
        sketch.finish([across, up], "\n".join(title), legend=False, caption=caption(result))
        for handle, label in sketch.entries:  # counts and widths differ from panel to panel
            if "‖" not in label:
                entries[re.sub(r" \([\d,]+(, .*)?\)$", "", label)] = handle
    sketch.entries = [(handle, label) for label, handle in entries.items()]
    sketch.legend(shared=True)
    return axes


def plot_heat_map(
    C: Sequence[float] | Array,
    gamma: Sequence[float] | Array | None,
    scores: ArrayLike,
    ax: Axes | None = None,
    *,
    label: str = "cross-validated accuracy",
    best: tuple[int, ...] | None = None,
    lower_is_better: bool = False,
) -> Axes:
    """scores[i, j] for C[i] and gamma[j], the best framed. NaN is left blank.

    Without gamma, it draws the curve of scores[i] over C.
    best: the (i, j) that was chosen; by default the first best score.
    """
    shape = len(C), 1 if gamma is None else len(gamma)
    given = np.asarray(scores, dtype=float)
    if given.ndim == 1:
        given = given[:, None]
    if given.shape != shape or not np.isfinite(given).any():
        raise InputError(
            f"scores must be {shape[0]} × {shape[1]} numbers: a row per C, a column per γ."
        )
    table = np.ma.masked_invalid(given)
    merit = -table if lower_is_better else table
    i, j = (*best, 0)[:2] if best else divmod(int(merit.argmax()), shape[1])
    chosen = f"best: {number(table[i, j], 4)} at C = {number(C[i])}"
    if gamma is not None:
        chosen += f", γ = {number(gamma[j])}"
    sketch = Sketch(ax)
    if gamma is None or len(gamma) == 1:
        curve = np.c_[C, table.filled(np.nan)]
        sketch.line(curve[np.argsort(C)], color=COLOURS[0], marker="o", ms=sketch.em / 2)
        sketch.circles(curve[[i]], chosen, "best", mfc="none", ms=1.2 * sketch.em)
        sketch.ax.set_xscale("log")
        plain_ticks(sketch.ax.xaxis)
        return sketch.finish(["C", label], caption=f"The {label} over C; {chosen}.")

    # Most of the colours go to the best scores, between which the choice lies.
    norm = PowerNorm(1 / 3 if lower_is_better else 3, table.min(), table.max())
    shades = "viridis_r" if lower_is_better else "viridis"
    edges = (np.arange(n + 1) - 0.5 for n in shape)
    cells = sketch.ax.pcolormesh(*edges, table.T, cmap=shades, norm=norm, gid="scores")
    bar = sketch.ax.figure.colorbar(cells, ax=sketch.ax, aspect=30, pad=0.02)
    bar.set_label(sketch.wrapped(label, 1), size=sketch.em, **lettering(label))
    marks = np.unique(bar.norm.inverse(np.linspace(0, 1, 5)))
    bar.set_ticks(marks, labels=map(number, marks))
    bar.ax.tick_params(labelsize=0.9 * sketch.em)
    cell = (sketch.room / sketch.em - [10, 5]) / shape  # in letters
    for axis, values, room in (
        (sketch.ax.xaxis, C, cell[0] / 4),
        (sketch.ax.yaxis, gamma, cell[1] / 1.3),
    ):
        shown = range(0, len(values), int(np.ceil(1 / max(room, 0.01))))
        axis.set_ticks(shown, [number(values[k]) for k in shown])
    if cell[0] > 2.8 and cell[1] > 1.2:
        for at in np.argwhere(np.isfinite(given)):
            score = table[*at]
            luminance = np.dot(cells.to_rgba(score)[:3], [0.3, 0.59, 0.11])
            ink = INK if luminance > 0.5 else "white"
            sketch.text(at, f"{score:#.3g}".rstrip("."), color=ink, size=0.8 * sketch.em)
    outline: Any = {"fill": False, "ec": RED, "lw": 2 * sketch.pen, "clip_on": False, "zorder": 4}
    sketch.ax.add_patch(Rectangle((i - 0.5, j - 0.5), 1, 1, gid="best", **outline))
    sketch.key(chosen, ls="", marker="s", mfc="none", mec=RED, mew=1.5 * sketch.pen, ms=sketch.em)
    return sketch.finish(["C", "γ"], caption=f"The {label} over C and γ; {chosen}.")
