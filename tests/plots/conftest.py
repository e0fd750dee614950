from itertools import combinations

import numpy as np
import pytest
from matplotlib.collections import Collection

from qpsvm import plots


@pytest.fixture
def ax():
    return plots.new_figure()[1]


@pytest.fixture
def drawn():
    """The places, in data units, of the one mark with this name."""

    def places(ax, name):
        (artist,) = (child for child in ax.get_children() if child.get_gid() == name)
        if isinstance(artist, Collection):
            return np.concatenate([path.vertices for path in artist.get_paths()])
        if hasattr(artist, "xyann"):
            return np.array([artist.xyann, artist.xy])
        return artist.get_xydata()

    return places


@pytest.fixture
def assert_legible():
    """No text or legend leaves the figure or covers another."""

    def check(figure):
        from matplotlib.text import Text

        figure.draw_without_rendering()
        boxes = [legend.get_window_extent() for legend in figure.legends]
        for ax in figure.axes:
            texts = [
                ax.title,
                ax.xaxis.label,
                ax.yaxis.label,
                ax.yaxis.get_offset_text(),
                *ax.texts,
            ]
            boxes += [Text.get_window_extent(text) for text in texts if text.get_text()]
            boxes += [ax.get_legend().get_window_extent()] if ax.get_legend() else []
        page = figure.bbox.padded(1)
        assert all(page.contains(*box.min) and page.contains(*box.max) for box in boxes)
        assert not any(a.padded(-1).overlaps(b) for a, b in combinations(boxes, 2))

    return check
