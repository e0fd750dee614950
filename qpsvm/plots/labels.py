"""Labels beside points, clear of the marks and of each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D, Transform

from qpsvm.arrays import Array
from qpsvm.plots.sketch import Sketch
from qpsvm.plots.style import GREY

_WAYS, _RINGS = 24, 6  # the places tried around a point


def label_points(sketch: Sketch, xy: Array, rows: Sequence[int], texts: Sequence[str]) -> None:
    """Write each text at the nearest free place to its row of xy, or not at all.

    Call it last: it lays the figure out, in order to measure.
    """
    ax = sketch.ax
    ax.get_figure(root=True).draw_without_rendering()
    to_points = Affine2D().scale(72 / ax.figure.dpi)
    page, (low, high) = ax.transData + to_points, to_points.transform(ax.bbox.get_points())
    centres = page.transform(np.r_[xy[:: len(xy) // 3000 + 1], xy[rows]])
    halves = np.full_like(centres, 0.9 * sketch.dot)
    ink = _ink(ax, page)

    turns = np.linspace(0, 2 * np.pi, _WAYS, endpoint=False)
    ways = np.tile(np.c_[np.cos(turns), np.sin(turns)], (_RINGS, 1))
    gaps = np.repeat(1.6 * sketch.dot + 0.7 * sketch.em * np.arange(_RINGS), _WAYS)
    for at, text in zip(xy[rows], texts, strict=True):
        half = sketch.extent(text) / 2 + sketch.pen
        offsets = ways * gaps[:, None] + half * ways / abs(ways).max(axis=1)[:, None]
        places = page.transform(at) + offsets
        clash = (abs(places[:, None] - centres) < half + halves).all(axis=2).any(axis=1)
        free = np.flatnonzero(~clash & ((places - half > low) & (places + half < high)).all(axis=1))
        if len(free):
            near = ink[(abs(ink - page.transform(at)) < gaps[-1] + 2 * half).all(axis=1)]
            crossed = (abs(places[free, None] - near) < half).all(axis=2).any(axis=1)
            k = free[crossed.argmin()]
            lead: dict[str, Any] = {"arrowstyle": "-", "color": GREY, "lw": sketch.pen / 2}
            lead |= {"shrinkA": 0, "shrinkB": sketch.dot}
            sketch.text(at, text, offsets[k], bool(crossed.all()), arrowprops=lead, gid="label")
            centres, halves = np.r_[centres, places[[k]]], np.r_[halves, [half]]


def _ink(ax: Axes, page: Transform) -> Array:
    """Closely spaced places on every line of the axes."""
    paths = [line.get_path() for line in ax.lines if line.get_linestyle() != "None"]
    paths += [path for lines in ax.collections if lines.get_gid() for path in lines.get_paths()]
    places = [np.zeros((0, 2))]
    for path in paths:
        for corners in map(np.asarray, page.transform_path(path).to_polygons(closed_only=False)):
            run = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
            stops = np.linspace(0, run[-1], int(min(run[-1] / 3, 1000)) + 2)
            places.append(np.column_stack([np.interp(stops, run, side) for side in corners.T]))
    return np.concatenate(places)
