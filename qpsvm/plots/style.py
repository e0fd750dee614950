"""The one style: colours, shapes, and lettering that leaves users' text as typed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.ticker import FuncFormatter

from qpsvm.arrays import Array
from qpsvm.text import as_name, shortened

# Okabe and Ito's colours for colour-blind readers. The first two also differ in grey.
_OKABE_ITO = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777"]
COLOURS = (*_OKABE_ITO, "#332288", "#999933", "#882255")  # and Paul Tol's, for up to ten classes
MARKERS = "o^sDvP<X>pH"
INK, GREY, RED = "#1A1A1A", "#6B6B6B", "#B2182B"
DASHED, DOTTED, DASH_DOT = (0, (4, 2.5)), (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5))


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def tint(shade: str, strength: float) -> tuple[float, ...]:
    """The colour mixed with white. Unlike transparency, this prints the same everywhere."""
    return tuple(1 - strength * (1 - np.array(to_rgb(shade))))


def number(value: float, digits: int = 3) -> str:
    """A number for a label. A large one keeps six digits, to put off the exponent."""
    if abs(value) >= 10**digits:
        digits = 6
    return f"{value + 0.0:.{digits}g}".replace("-", "−")  # adding 0 turns −0 into 0


def plain_ticks(axis: Axis) -> None:
    """0.1, 1, 10 on a logarithmic axis, in place of powers."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))


def distinct(values: Iterable[object], width: int) -> list[str]:
    """Labels of one line each, cut to the width as far as they stay distinct."""
    lines = (" ".join(as_name(value).split()) for value in values)
    return shortened(("".join(c if c.isprintable() else "�" for c in s) for s in lines), width)


def short(value: object, width: int = 28) -> str:
    """A label on one line of bounded length."""
    return distinct([value], width)[0]


def class_names(classes: Array, width: int) -> list[str]:
    """Names that fit the width, as long as they stay distinct. A final (remark) goes first."""
    names = distinct(classes.tolist(), 200)
    if max(map(len, names)) <= width:
        return names
    bare = [re.sub(r"(?<=\S) \([^()]*\)$", "", name) for name in names]
    tries = ([short(name, width) for name in source] for source in (bare, names))
    return next((cut for cut in tries if len(set(cut)) == len(names)), names)


def class_labels(classes: Array, width: int = 200, noun: str = "class") -> list[str]:
    """The legend's names for the classes −1 and +1."""
    negative, positive = class_names(classes, width)
    if (negative, positive) == ("-1", "1"):
        return [f"{noun} −1", f"{noun} +1"]
    noun = f"{noun} " if classes.dtype.kind in "iuf" else ""
    return [f"{noun}{negative} (y = −1)", f"{noun}{positive} (y = +1)"]


def lettering(text: str, formulas: bool = False) -> dict[str, Any]:
    """Text properties under which $x_1$ is a formula only on request, and any script shows."""
    spare = dict.fromkeys(filter(None, (_family_with(c) for c in text if not c.isascii())))
    # Formulas stay on where they can do no harm, for the caller who later sets one.
    family = [*mpl.rcParams["font.family"], *spare]
    return {"parse_math": formulas or "$" not in text, "usetex": False, "family": family}


@cache
def _family_with(letter: str) -> str | None:
    """An installed font that has this letter; matplotlib's own if possible."""
    fonts = font_manager.fontManager.ttflist
    for font in sorted(fonts, key=lambda font: (font.name != "DejaVu Sans", font.name)):
        usable = font.weight == 400 and font.style == "normal" and "Last Resort" not in font.name
        with suppress(OSError, RuntimeError):  # matplotlib's list may name a font that is gone
            if usable and font_manager.get_font(font.fname).get_char_index(ord(letter)):
                return str(font.name)
    return None
