"""The one style, and the marks from which every figure is drawn."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from qpsvm.arrays import Array
from qpsvm.plots.output import SIZES

# Okabe and Ito's colours for colour-blind readers. The first two also differ in grey.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777")
MARKERS = "o^sDvP<X>p"
INK, GREY, RED = "#1A1A1A", "#6B6B6B", "#B2182B"
DASHED, DOTTED = (0, (4, 2.5)), (0, (1, 1.5))
# Users' text stays text: $x_1$ is no formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
MOST_MARKS = 400  # more rings or segments than this would hide the points


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def tint(shade: str, strength: float) -> tuple[float, ...]:
    return tuple(1 - strength * (1 - np.array(to_rgb(shade))))


def short(value: Any, width: int = 28) -> str:
    """A label on one line of bounded length."""
    text = f"{value:.10g}" if isinstance(value, float) else " ".join(str(value).split())
    text = "".join(c if c.isprintable() else "�" for c in text)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"


class Sketch:
    """An Axes with the entries of its legend. Every size follows the font of its x label.

    A mark's `name` becomes its gid, by which callers and style sheets can find it.
    """

    def __init__(self, ax: Axes | None, n: int = 0, **subplot: Any) -> None:
        if ax is None:
            from matplotlib import pyplot

            size = SIZES["screen"][:2]
            ax = pyplot.figure(figsize=size, layout="constrained").add_subplot(**subplot)
        self.ax: Any = ax
        self.em = float(ax.xaxis.label.get_fontsize())
        self.pen = self.em / 10  # the width of an ordinary line
        self.dot = self.em * float(np.clip(1.5 * max(n, 1) ** -0.19, 0.16, 0.75))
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
            box = np.divide([len(cell.colspan), len(cell.rowspan)], cell.get_geometry()[1::-1])
        figure = self.ax.figure
        return np.asarray(box * figure.bbox.size * 72 / figure.dpi)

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
            style: dict[str, Any] = {"color": RED, "lw": 0.9 * self.pen, "zorder": 2.5}
            lines = LineCollection(list(np.stack([start, end], axis=1)), gid=name, **style)
            self.ax.add_collection(lines, autolim=False)
            self.key(label, **style)

    def points(self, xy: Array, groups: Array, labels: Sequence[str]) -> None:
        """Group k in colour and shape k. A crowd is dealt in layers, so no group buries another."""
        layers = 8 if len(xy) > 2000 else 1
        for layer in range(layers):
            for k, label in enumerate(labels):
                marker = MARKERS[k % len(MARKERS)]
                size = {"o": 1, "s": 0.9, "D": 0.85}.get(marker, 1.15)
                style = {"marker": marker, "ls": "", "color": colour(k), "mec": "white"}
                self.ax.plot(
                    *xy[groups == k][layer::layers].T,
                    **style,
                    ms=size * self.dot,
                    mew=0.07 * self.dot * (layers == 1),
                    zorder=2.7,
                    rasterized=layers > 1,
                    gid=f"class-{k}" + f"-{layer}" * bool(layer),
                )
                self.key("" if layer else label, **style, ms=0.7 * size * self.em, mew=0)

    def rings(self, xy: Array, label: str = "", name: str = "", marker: str = "o") -> None:
        """Outlines around points, with their count in the legend."""
        if not len(xy):
            return
        heavy = marker == "o"
        style = {"marker": marker, "ls": "", "mfc": "none", "mec": INK if heavy else "#484848"}
        size = (1.9 if heavy else 1.6) * self.dot + self.pen
        width = (0.15 if heavy else 0.09) * max(self.dot, 0.5 * self.em)
        if len(xy) <= MOST_MARKS:
            self.ax.plot(*xy.T, **style, ms=size, mew=width, zorder=4, gid=name)
            self.key(label and f"{label} ({len(xy):,})", **style, ms=0.9 * self.em, mew=width)
        else:
            self.key(label and f"{label} ({len(xy):,}, unmarked)", ls="")

    def arrow(self, start: Array, end: Array, heads: str = "<|-|>", name: str = "") -> None:
        style = {"arrowstyle": heads, "color": INK, "lw": self.pen, "shrinkA": 0, "shrinkB": 0}
        style["mutation_scale"] = 0.8 * self.em
        arrow = self.ax.annotate("", end, start, arrowprops=style, zorder=5, gid=name)
        arrow.set_in_layout(False)

    def text(self, at: Any, text: str, offset: Any = (0, 0), **style: Any) -> Any:
        """Text with a white halo, `offset` points away from a place in the data."""
        halo = [withStroke(linewidth=2.5 * self.pen, foreground="white")]
        usual = {"ha": "center", "va": "center", "size": 0.9 * self.em, "color": INK}
        style = usual | {"path_effects": halo, "zorder": 6, "in_layout": False} | PLAIN | style
        return self.ax.annotate(text, at, offset, textcoords="offset points", **style)

    def wrapped(self, text: str, side: int = 0) -> str:
        """Text broken to fit the width (side 0) or the height."""
        letters = max(12, int((self.room[side] / self.em - (3, 7)[side]) / 0.53))
        return "\n".join(textwrap.fill(line, letters) for line in text.splitlines())

    def finish(self, names: Sequence[str], title: str = "", legend: bool = True) -> Axes:
        """Name the axes, and put the legend above them, where it hides nothing."""
        ax = self.ax
        ax.set_xlabel(self.wrapped(names[0]), size=self.em, **PLAIN)
        ax.set_ylabel(self.wrapped(names[1], 1), size=self.em, **PLAIN)
        height = self._legend() if legend and self.entries else 0
        if title:
            ax.set_title(self.wrapped(title), size=self.em, pad=height + self.em / 2, **PLAIN)
        return ax  # type: ignore[no-any-return]

    def _legend(self) -> float:
        """Draw it with as few rows as fit the width, and return its height in points."""
        handles, labels = zip(*self.entries, strict=True)
        size, n = 0.9 * self.em, len(labels)
        for rows in range(1 + (n > 4), n + 1):
            columns = [labels[k : k + rows] for k in range(0, n, rows)]
            width = sum(0.54 * max(map(len, column)) + 3 for column in columns)
            if width * size < self.room[0] - 2 * self.em:
                break
        blank = [Line2D([], [], ls="")] * (-n % rows)
        legend = self.ax.legend(
            [*handles, *blank],
            [" "] * (n + len(blank)),
            ncols=len(columns),
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            fontsize=size,
            frameon=False,
            borderpad=0,
            handlelength=1.5,
            handletextpad=0.5,
            columnspacing=1.2,
            labelspacing=0.35,
        )
        for text, label in zip(legend.get_texts(), labels, strict=False):
            text.set(text=label, **PLAIN)  # only now: matplotlib drops labels that start with _
        return rows * 1.45 * size
