"""The marks from which every figure is drawn."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from qpsvm.arrays import Array
from qpsvm.errors import InputError
from qpsvm.plots.output import SIZES, Spacing
from qpsvm.plots.style import GREY, INK, MARKERS, RED, colour, lettering

MOST_MARKS = 400  # more rings or segments than this would hide the points


def panels(ax: Any, n: int, **subplot: Any) -> list[Axes]:
    """n axes: the caller's own, the caller's one split up, or a new pyplot figure's."""
    rows = -(-n // 4)
    columns = -(-n // rows)
    if ax is None:
        from matplotlib import pyplot

        size = SIZES["screen"][:2] if n == 1 else (1 + 3.2 * columns, 0.5 + 3.4 * rows)
        ax = pyplot.figure(figsize=size, layout=Spacing()).add_subplot(**subplot)
    axes = list(np.ravel(ax))
    if not all(isinstance(one, Axes) for one in axes) or len(axes) not in (1, n):
        raise InputError(f"ax must be one matplotlib Axes{f', or a list of {n}' * (n > 1)}.")
    first, cell = axes[0], axes[0].get_subplotspec()
    if len(axes) == n and first.name == subplot.get("projection", first.name):
        return axes
    if cell is None:
        raise InputError(
            "This figure cannot take the place of a free-standing Axes. Use a subplot."
        )
    parts = cell.subgridspec(rows, columns)
    axes = [first.figure.add_subplot(parts[k], **subplot) for k in range(n)]
    for one in axes:
        one.xaxis.label.set_fontsize(first.xaxis.label.get_fontsize())
    first.remove()
    return axes


def rename(
    ax: Axes, xlabel: str | None, ylabel: str | None, title: str | None, legend: bool
) -> None:
    """Give a finished figure the user's own words, where there are any."""
    if not legend and (drawn := ax.get_legend()):
        drawn.remove()
        ax.set_title(ax.get_title(), size=ax.title.get_fontsize(), y=1)
    sketch = Sketch(ax)
    for side, text, artist in (
        (0, xlabel, ax.xaxis.label),
        (1, ylabel, ax.yaxis.label),
        (0, title, ax.title),
    ):
        if text is not None:
            artist.set(text=sketch.wrapped(text, side), **lettering(text))


class Sketch:
    """An Axes with the entries of its legend. Every size follows the font of its x label.

    A mark's `name` becomes its gid, by which callers and style sheets can find it.
    """

    def __init__(self, ax: Any, n: int = 0, **subplot: Any) -> None:
        self.ax: Any = panels(ax, 1, **subplot)[0]
        ax = self.ax
        self.em = float(ax.xaxis.label.get_fontsize())
        self.pen = self.em / 10  # the width of an ordinary line
        dot = 0.25 * (self.em * self.room.prod() ** 0.5) ** 0.5 * max(n, 1) ** -0.2
        self.dot = float(np.clip(dot, 0.16 * self.em, 0.75 * self.em))  # a point's diameter
        self.trim = np.array([4.5, 5.5])  # the share of `room` that labels take, in letters
        self.pad = 0.08  # the room around the points of a plane, as a share of their spread
        self.entries: list[tuple[Any, str]] = []
        ax.tick_params(labelsize=0.9 * self.em, color=GREY, length=3 * self.pen, width=0.6)
        for spine in ax.spines.values():
            spine.set(color=GREY, linewidth=0.6)
        for axis in ax.xaxis, ax.yaxis:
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

    def key(self, label: str, **style: Any) -> None:
        """A legend entry for a line or a marker of this style."""
        if label:
            self.entries.append((Line2D([], [], **style), label))

    def line(self, xy: Any, label: str = "", name: str = "", lw: float = 1, **style: Any) -> None:
        style = {"color": INK, "lw": lw * self.pen, "zorder": 3} | style
        self.ax.plot(*np.transpose(xy), gid=name or None, **style)
        self.key(label, **style)

    def segments(self, start: Array, end: Array, label: str = "", name: str = "") -> None:
        if 0 < len(start) <= MOST_MARKS:
            style: dict[str, Any] = {
                "color": RED,
                "lw": (0.9 if len(start) <= 60 else 0.4) * self.pen,
                "zorder": 2.5,
            }
            lines = LineCollection(list(np.stack([start, end], axis=1)), gid=name, **style)
            self.ax.add_collection(lines, autolim=False)
            self.key(label, **style)

    def points(self, xy: Array, groups: Array, labels: Sequence[str], z: float = 3.5) -> None:
        """Group k in colour and shape k. A crowd is dealt in layers, so no group buries another."""
        layers = 8 if len(xy) > 2000 else 1
        for layer in range(layers):
            for k, label in enumerate(labels):
                marker = MARKERS[k % len(MARKERS)]
                size = {"o": 1, "s": 0.9, "D": 0.85}.get(marker, 1.22)
                style = {"marker": marker, "ls": "", "color": colour(k), "mec": "white"}
                self.ax.plot(
                    *xy[groups == k][layer::layers].T,
                    **style,
                    ms=size * self.dot,
                    mew=0.07 * self.dot * (layers == 1),
                    zorder=z if layers == 1 else min(z, 2),
                    rasterized=layers > 1,
                    gid=f"class-{k}" + f"-{layer}" * bool(layer),
                )
                self.key(
                    "" if layer or len(labels) > 20 else label,
                    **style,
                    ms=0.7 * size * self.em,
                    mew=0,
                )

    def rings(self, xy: Array, label: str = "", name: str = "", marker: str = "o") -> None:
        """Outlines around points, with their count in the legend."""
        if not len(xy):
            return
        heavy = marker == "o"
        style = {"marker": marker, "ls": "", "mfc": "none", "mec": INK if heavy else "#484848"}
        size = (1.9 if heavy else 1.5) * self.dot + self.pen
        size = max(size, 0.7 * self.em * (len(xy) <= 40))
        width = (0.15 if heavy else 0.09) * max(self.dot, 0.5 * self.em)
        if len(xy) <= MOST_MARKS:
            self.ax.plot(*xy.T, **style, ms=size, mew=width, zorder=4, gid=name)
            self.key(label and f"{label} ({len(xy):,})", **style, ms=0.9 * self.em, mew=width)
        else:
            self.key(label and f"{label} ({len(xy):,}, unmarked)", ls="")

    def arrow(self, ends: Any, name: str = "", heads: str = "<|-|>") -> None:
        style = {"arrowstyle": heads, "color": INK, "lw": self.pen, "shrinkA": 0, "shrinkB": 0}
        style["mutation_scale"] = 0.8 * self.em
        arrow = self.ax.annotate("", ends[1], ends[0], arrowprops=style, zorder=5, gid=name)
        arrow.set_in_layout(False)

    def text(
        self, at: Any, text: str, offset: Any = (0, 0), halo: bool = False, **style: Any
    ) -> Any:
        """Text `offset` points away from a place in the data."""
        effects = [withStroke(linewidth=2.5 * self.pen, foreground="white")] * halo
        usual = {"ha": "center", "va": "center", "size": 0.9 * self.em, "color": INK}
        style = (
            usual
            | {"path_effects": effects, "zorder": 6, "in_layout": False}
            | lettering(text)
            | style
        )
        return self.ax.annotate(text, at, offset, textcoords="offset points", **style)

    def wrapped(self, text: str, side: int = 0) -> str:
        """Text broken to fit the width (side 0) or the height."""
        letters = max(12, int((self.room[side] / self.em - (3, 7)[side]) / 0.53))
        return "\n".join(textwrap.fill(line, letters) for line in text.splitlines())

    def finish(
        self, names: Sequence[str], title: str = "", legend: bool = True, caption: str = ""
    ) -> Axes:
        """Name the axes, and put the legend above them, where it hides nothing.

        The caption becomes the label of the Axes.
        """
        ax: Axes = self.ax
        ax.set_xlabel(self.wrapped(names[0]), size=self.em, **lettering(names[0]))
        ax.set_ylabel(self.wrapped(names[1], 1), size=self.em, **lettering(names[1]))
        pad = self.em / 2 + (self.legend() if legend and self.entries else 0)
        title = title or ax.get_title()
        ax.set_title(self.wrapped(title), size=self.em, y=1, pad=pad, **lettering(title))
        ax.set_label(caption)
        return ax

    def legend(self, shared: bool = False) -> float:
        """Draw it in as few rows as fit, over the axes or their figure. Returns its height."""
        handles, labels = zip(*self.entries, strict=True)
        size, n, figure = 0.9 * self.em, len(labels), self.ax.figure
        room = figure.bbox.width * 72 / figure.dpi if shared else self.room[0] - 2.5 * self.em
        widths = [self.extent(label)[0] + 3.1 * size for label in labels]
        for rows in range(1 + (n > 6), n + 1):
            columns = [max(widths[k : k + rows]) for k in range(0, n, rows)]
            if sum(columns) - size < room:
                break
        handles += (Line2D([], [], ls=""),) * (-n % rows)
        style: dict[str, Any] = {"ncols": len(columns), "fontsize": size, "frameon": False}
        style |= {"borderpad": 0.1, "labelspacing": 0.35, "columnspacing": 1.1}
        style |= {"handlelength": 1.6, "handletextpad": 0.4}
        self.ax.get_yticklabels()  # brings the formatter up to date
        lift = 1.6 if self.ax.yaxis.get_major_formatter().get_offset() else 0.5  # clear of "+1e8"
        if shared:
            style["loc"] = "outside upper center"
        else:
            style |= {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": lift}
        legend = (figure if shared else self.ax).legend(handles, [" "] * len(handles), **style)
        for text, label in zip(legend.get_texts(), labels, strict=False):
            text.set(
                text=label, **lettering(label)
            )  # only now: labels that start with _ are dropped
        return (rows * 1.5 + lift - 0.5) * size

    def extent(self, text: str) -> Array:
        """The width and height of a label in points."""
        artist = self.ax.figure.text(0, 0, text, size=0.9 * self.em, **lettering(text))
        size = artist.get_window_extent().size * 72 / self.ax.figure.dpi
        artist.remove()
        return np.asarray(size)
