"""The marks from which every figure is drawn."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from qpsvm.arrays import Array
from qpsvm.datasets import Dataset
from qpsvm.errors import InputError
from qpsvm.plots.output import SIZES, Spacing
from qpsvm.plots.shapes import limits
from qpsvm.plots.style import GREY, INK, MARKERS, RED, class_labels, colour, lettering
from qpsvm.solution import Solution
from qpsvm.text.convention import NotationLike, as_notation

MOST_MARKS = 400  # more rings or segments than this would hide the points
Panels = Axes | Sequence[Axes] | Array | None


def panels(ax: Panels, n: int, projection: str | None = None) -> list[Axes]:
    """n axes: the caller's own, the caller's one split up, or a new pyplot figure's."""
    rows = math.ceil(n / 4)
    columns = math.ceil(n / rows)
    if ax is None:
        from matplotlib import pyplot

        size = SIZES["screen"][:2] if n == 1 else (1 + 3.2 * columns, 0.5 + 3.4 * rows)
        ax = pyplot.figure(figsize=size, layout=Spacing()).add_subplot(projection=projection)
    axes = list(np.array(ax).flat)
    if not all(isinstance(one, Axes) for one in axes) or len(axes) not in (1, n):
        or_list = f", or a list of {n}" if n > 1 else ""
        raise InputError(f"ax must be one matplotlib Axes{or_list}.")
    first, cell = axes[0], axes[0].get_subplotspec()
    if len(axes) == n and projection in (None, first.name):
        return axes
    if cell is None:
        raise InputError(
            "This figure cannot take the place of a free-standing Axes. Use a subplot."
        )
    parts = cell.subgridspec(rows, columns)
    axes = [first.figure.add_subplot(parts[k], projection=projection) for k in range(n)]
    for one in axes:
        one.xaxis.label.set_fontsize(first.xaxis.label.get_fontsize())
    first.remove()
    return axes


class Sketch:
    """An Axes with the entries of its legend. Every size follows the font of its x label.

    `n` is the number of points to come: the more there are, the smaller they are drawn.
    A mark's `name` becomes its gid, by which callers and style sheets can find it.
    Our own labels go through `say`, which puts them in the lecturer's letters and words.
    """

    def __init__(
        self,
        ax: Axes | None,
        n: int = 0,
        projection: str | None = None,
        notation: NotationLike = None,
    ) -> None:
        self.notation = as_notation(notation)
        self.say = self.notation.label
        self.ax: Any = panels(ax, 1, projection)[0]
        self.em = float(self.ax.xaxis.label.get_fontsize())  # a letter's height, in points
        self.pen = self.em / 10  # the width of an ordinary line
        dot = 0.25 * (self.em * self.room.prod() ** 0.5) ** 0.5 * max(n, 1) ** -0.2
        self.dot = float(np.clip(dot, 0.16 * self.em, 0.75 * self.em))  # a point's diameter
        self.trim = np.array([4.5, 5.5])  # the share of `room` that labels take, in letters
        self.pad = 0.08  # the room around the points of a plane, as a share of their range
        self.entries: list[tuple[Any, str]] = []
        self.ax.tick_params(labelsize=0.9 * self.em, color=GREY, length=3 * self.pen, width=0.6)
        for spine in self.ax.spines.values():
            spine.set(color=GREY, linewidth=0.6)
        for axis in self.ax.xaxis, self.ax.yaxis:
            axis.get_offset_text().set_fontsize(0.9 * self.em)

    @property
    def room(self) -> Array:
        """The width and height of the axes' cell in points, before any layout."""
        cell = self.ax.get_subplotspec()
        box = self.ax.get_position(original=True).size
        if cell is not None and self.ax.figure.get_layout_engine():
            box = np.ones(2)
            for part in {cell, cell.get_topmost_subplotspec()}:
                box *= np.divide([len(part.colspan), len(part.rowspan)], part.get_geometry()[1::-1])
        figure = self.ax.figure
        return np.asarray(box * figure.bbox.size * 72 / figure.dpi)

    @property
    def name_width(self) -> int:
        """How many letters of a class's name leave room for a second column in the legend."""
        return int(np.clip(2 * self.room[0] / self.em - 44, 16, 40))

    def class_labels(self, data: Dataset) -> list[str]:
        return class_labels(data.classes, self.name_width, self.notation.word("class"))

    def frame(self, xy: Array, scale: Array | None = None, pad: float = 0.08) -> Array:
        """Set limits around xy and return the corners. With `scale`, xy / scale keeps its shape."""
        box = limits(xy, pad)
        if scale is not None:
            room = np.maximum(self.room - self.em * self.trim, self.room / 2)
            half = room * ((box[1] - box[0]) / scale / room).max() * scale / 2
            box = box.mean(axis=0) + np.array([-half, half])
            self.ax.set_aspect(scale[0] / scale[1], adjustable="box")
        self.ax.set(xlim=box[:, 0], ylim=box[:, 1])
        return box

    def key(self, label: str, **style: Any) -> None:
        """A legend entry for a line or a marker of this style."""
        if label:
            self.entries.append((Line2D([], [], **style), label))

    def line(
        self, xy: ArrayLike, label: str = "", name: str = "", lw: float = 1, **style: Any
    ) -> None:
        style = {"color": INK, "lw": lw * self.pen, "zorder": 3} | style
        self.ax.plot(*np.transpose(xy), gid=name or None, **style)
        self.key(label, **style)

    def circles(self, xy: ArrayLike, label: str = "", name: str = "", **style: Any) -> None:
        self.line(xy, label, name, marker="o", ls="", **style)

    def segments(self, start: Array, end: Array, label: str = "", name: str = "") -> None:
        if 0 < len(start) <= MOST_MARKS:
            width = (0.9 if len(start) <= 60 else 0.4) * self.pen
            pairs = list(np.stack([start, end], axis=1))
            lines = LineCollection(pairs, gid=name, color=RED, lw=width, zorder=2.5)
            self.ax.add_collection(lines, autolim=False)
            self.key(label, color=RED, lw=width)

    def points(self, xy: Array, groups: Array, labels: Sequence[str], z: float = 3.5) -> None:
        """Group k in colour and shape k. A crowd is dealt in layers, so no group buries another."""
        crowd = len(xy) > 2000
        layers = 8 if crowd else 1
        for layer in range(layers):
            for k, label in enumerate(labels):
                marker = MARKERS[k % len(MARKERS)]
                size = {"o": 1, "s": 0.9, "D": 0.85}.get(marker, 1.22)  # to look equally large
                style = {"marker": marker, "ls": "", "color": colour(k), "mec": "white"}
                self.ax.plot(
                    *xy[groups == k][layer::layers].T,
                    **style,
                    ms=size * self.dot,
                    mew=0 if crowd else 0.07 * self.dot,
                    zorder=min(z, 2) if crowd else z,
                    rasterized=crowd,
                    gid=f"class-{k}-{layer}" if layer else f"class-{k}",
                )
                if layer == 0 and len(labels) <= 20:
                    self.key(label, **style, ms=0.7 * size * self.em, mew=0)

    def rings(self, xy: Array, label: str, name: str, marker: str = "o") -> None:
        """Outlines around points, with their count in the legend."""
        if len(xy) > MOST_MARKS:
            self.key(f"{label} ({len(xy):,}, {self.notation.word('unmarked')})", ls="")
        elif len(xy):
            heavy = marker == "o"
            style = {"marker": marker, "ls": "", "mfc": "none", "mec": INK if heavy else "#484848"}
            size = (1.9 if heavy else 1.5) * self.dot + self.pen
            if len(xy) <= 40:  # a few must stand out, even among tiny points
                size = max(size, 0.7 * self.em)
            width = (0.15 if heavy else 0.09) * max(self.dot, 0.5 * self.em)
            self.ax.plot(*xy.T, **style, ms=size, mew=width, zorder=4, gid=name)
            self.key(f"{label} ({len(xy):,})", **style, ms=0.9 * self.em, mew=width)

    def support(self, xy: Array, solution: Solution) -> None:
        """Rings on the free support vectors, squares on those at the bound."""
        free = np.setdiff1d(solution.free, solution.bounded)
        capped = np.isfinite(solution.problem.C).any()
        self.rings(xy[free], self.say('"free SV"' if capped else '"support vector"'), "free")
        self.rings(xy[solution.bounded], self.say('"bounded SV"'), "bounded", marker="s")

    def slack(self, xy: Array, feet: Array, rows: Array) -> None:
        """A segment from each of these rows of xy to its foot, on its margin."""
        self.segments(xy[rows], feet[rows], self.say('"slack" ξ'), "slack")

    def arrow(self, ends: Array | list[Array], name: str = "", heads: str = "<|-|>") -> None:
        style = {"arrowstyle": heads, "color": INK, "lw": self.pen, "shrinkA": 0, "shrinkB": 0}
        style["mutation_scale"] = 0.8 * self.em
        arrow = self.ax.annotate("", ends[1], ends[0], arrowprops=style, zorder=5, gid=name)
        arrow.set_in_layout(False)

    def text(
        self, at: Array, text: str, offset: ArrayLike = (0, 0), halo: bool = False, **style: Any
    ) -> None:
        """Text `offset` points away from a place in the data. A halo parts it from lines behind."""
        if halo:
            style["path_effects"] = [withStroke(linewidth=2.5 * self.pen, foreground="white")]
        usual = {"ha": "center", "va": "center", "size": 0.9 * self.em, "color": INK, "zorder": 6}
        style = usual | lettering(text) | style
        self.ax.annotate(text, at, offset, textcoords="offset points", in_layout=False, **style)

    def wrapped(self, text: str, side: int = 0, taken: float = 0) -> str:
        """Text broken to fit the width (side 0) or the height, less the points that are taken."""
        length = self.room[side] / self.em - max(7 if side else 3, taken / self.em)
        letters = max(12, int(length / 0.53))  # a letter is about half as wide as high
        return "\n".join(textwrap.fill(line, letters) for line in text.splitlines())

    def heading(self, text: str, side: int = 0, taken: float = 0) -> dict[str, Any]:
        """The text and lettering of an axis label or a title, which may hold formulas."""
        if not (self.notation.formulas and "$" in text):
            return {"text": self.wrapped(text, side, taken), **lettering(text)}
        try:
            self.extent(text, formulas=True)
        except ValueError:
            raise InputError(
                f"matplotlib cannot read the formula in {text!r}. Correct it, or write \\$ for a "
                "dollar sign."
            ) from None
        return {"text": text, **lettering(text, formulas=True)}  # a break would split the formula

    def finish(
        self, names: Sequence[str], title: str = "", legend: bool = True, caption: str = ""
    ) -> Axes:
        """Name the axes, and put the legend above them, where it hides nothing.

        The caption becomes the label of the Axes.
        """
        ax: Axes = self.ax
        ax.xaxis.label.set(size=self.em, **self.heading(names[0]))
        pad = self.em / 2 + (self.legend() if legend and self.entries else 0)
        ax.yaxis.label.set(size=self.em, **self.heading(names[1], 1, pad))
        heading = self.heading(title or ax.get_title())
        ax.set_title(heading.pop("text"), size=self.em, y=1, pad=pad, **heading)
        ax.set_label(caption)
        return ax

    def rename(self, xlabel: str | None, ylabel: str | None, title: str | None) -> None:
        """Give a finished figure the user's own words, where there are any."""
        artists = self.ax.xaxis.label, self.ax.yaxis.label, self.ax.title
        for artist, text, side in zip(artists, (xlabel, ylabel, title), (0, 1, 0), strict=True):
            if text is not None:
                artist.set(**self.heading(text, side))

    def remove_legend(self) -> None:
        """Take the legend off a finished figure, and lower the title into its place."""
        if legend := self.ax.get_legend():
            legend.remove()
            self.ax.set_title(self.ax.get_title(), size=self.em, y=1)

    def legend(self, shared: bool = False) -> float:
        """Draw it in as few rows as fit, over the axes or their figure. Returns its height."""
        handles, labels = zip(*self.entries, strict=True)
        size, n, figure = 0.9 * self.em, len(labels), self.ax.figure
        room = figure.bbox.width * 72 / figure.dpi if shared else self.room[0] - 2.5 * self.em
        widths = [self.extent(label)[0] + 3.1 * size for label in labels]
        for rows in range(2 if n > 6 else 1, n + 1):
            columns = [max(widths[k : k + rows]) for k in range(0, n, rows)]
            if sum(columns) - size < room:
                break
        handles += (Line2D([], [], ls=""),) * (-n % rows)  # fills the last column
        style: dict[str, Any] = {"ncols": len(columns), "fontsize": size, "frameon": False}
        style |= {"borderpad": 0.1, "labelspacing": 0.35, "columnspacing": 1.1}
        style |= {"handlelength": 1.6, "handletextpad": 0.4}
        self.ax.get_yticklabels()  # brings the formatter up to date
        lift = 1.6 if self.ax.yaxis.get_major_formatter().get_offset() else 0.5  # clear of "+1e8"
        if shared:
            style["loc"] = "outside upper center"
        else:
            style |= {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": lift}
        # The labels go in afterwards, because `legend` drops those that start with _.
        legend = (figure if shared else self.ax).legend(handles, [" "] * len(handles), **style)
        for text, label in zip(legend.get_texts(), labels, strict=False):
            text.set(text=label, **lettering(label))
        return (rows * 1.5 + lift - 0.5) * size

    def extent(self, text: str, formulas: bool = False) -> Array:
        """The width and height of a label in points."""
        artist = self.ax.figure.text(0, 0, text, size=0.9 * self.em, **lettering(text, formulas))
        try:
            return np.asarray(artist.get_window_extent().size * 72 / self.ax.figure.dpi)
        finally:
            artist.remove()
