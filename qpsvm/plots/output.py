"""Figures that need no window, and their way to the disk."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from qpsvm import files
from qpsvm.arrays import positive
from qpsvm.errors import InputError, TooLarge

Size = str | tuple[float, float]

# Width and height in inches, and the font size in points that goes with them.
SIZES = {
    "screen": (7.5, 5.2, 10.0),
    "column": (3.4, 3.5, 8.0),
    "page": (7.0, 4.4, 9.0),
    "slide": (10.0, 5.625, 14.0),
}
# What `savefig` gets. Without dates, the same figure is the same file.
_FORMATS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},  # a seventh larger than 6, in 60 % of the time
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
_MOST_PIXELS = 10**8
_ONE_AT_A_TIME = threading.RLock()


class Spacing(ConstrainedLayoutEngine):
    """Constrained layout that first ignores aspect ratios, with which it would clip labels."""

    def execute(self, fig: Figure) -> None:
        aspects = {ax: ax.get_aspect() for ax in fig.axes if ax.name == "rectilinear"}
        for ax in aspects:
            ax.set_aspect("auto")
        super().execute(fig)
        for ax, aspect in aspects.items():
            ax.set_aspect(aspect)


def _measure(size: Size, font_size: float | None = None) -> tuple[float, float, float]:
    """Width, height and font size, from a name in SIZES, a pair, or text such as 3.4x3."""
    if isinstance(size, str) and size in SIZES:
        width, height, fitting = SIZES[size]
    else:
        try:
            width, height = map(float, size.lower().split("x") if isinstance(size, str) else size)
        except (TypeError, ValueError):
            width = height = 0
        if not (1 <= width <= 100 and 1 <= height <= 100):
            raise InputError(
                f"The size is {size!r}. Pass {', '.join(SIZES)}, or a width and a height from 1 "
                "to 100 inches, as 3.4x3."
            )
        fitting = min(10, 6 + 0.6 * min(width, height))
    font_size = fitting if font_size is None else positive(font_size, "The font size")
    largest = 6 * min(width, height)
    if not 1 <= font_size <= largest:
        raise InputError(
            f"A font size of {font_size:g} does not fit {width:g} × {height:g} inches. "
            f"Pass one from 1 to {largest:g}, or a larger size."
        )
    return width, height, font_size


def new_figure(
    size: Size = "screen", font_size: float | None = None, *shape: int, **subplots: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, like `pyplot.subplots` but unknown to pyplot."""
    width, height, font_size = _measure(size, font_size)
    figure = Figure((width, height), layout=Spacing(), facecolor="white")
    FigureCanvasAgg(figure)
    axes = figure.subplots(*shape, **subplots)
    for ax in figure.axes:
        ax.xaxis.label.set_fontsize(font_size)  # every Sketch takes its sizes from this one
    return figure, axes


def file_format(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in _FORMATS:
        raise InputError(f"{path} names no figure format. End it in .png, .svg or .pdf.")
    return suffix


def write(
    figure: Figure,
    path: str | os.PathLike[str] | IO[bytes],
    *,
    dpi: float | None = None,
    format: str = "png",
) -> None:
    """Write PNG, SVG or PDF with its fonts inside: to a path, or in `format` to a binary stream."""
    if isinstance(path, str | os.PathLike):
        format = file_format(path)
        with files.atomic(path) as scratch, scratch.open("wb") as stream:
            return write(figure, stream, dpi=dpi, format=format)
    dpi = resolution(figure, dpi)
    options = _FORMATS[file_format(f"_.{format}")]
    with embedded_fonts():
        return figure.savefig(path, format=format, dpi=dpi, **options)


def resolution(figure: Figure, dpi: float | None, frames: int = 1) -> float:
    """The dots per inch, checked; by default, those for 1,500 along the longer side."""
    width, height = figure.get_size_inches()
    dpi = max(30, 1500 / max(width, height)) if dpi is None else dpi
    if not dpi >= 30:
        raise InputError(f"dpi is {dpi:g}. Pass at least 30.")
    if frames * width * height * dpi * dpi > _MOST_PIXELS:
        raise TooLarge(f"The figure would pass {_MOST_PIXELS:,} pixels. Lower dpi or the size.")
    return float(dpi)


@contextmanager
def embedded_fonts() -> Iterator[None]:
    """Publishers refuse matplotlib's default Type 3 fonts. SVG text becomes outlines."""
    # These can only be set globally, so threads take turns, lest one restore the other's.
    settings: Any = {"pdf.fonttype": 42, "svg.fonttype": "path", "svg.hashsalt": "qpsvm"}
    with _ONE_AT_A_TIME, mpl.rc_context(settings | {"savefig.bbox": "standard"}):
        yield
