"""Plane geometry that the figures share with the explorer. It must not import matplotlib."""

import numpy as np

from qpsvm.arrays import Array


def limits(values: Array, pad: float = 0.08) -> Array:
    """The low and the high end of each column, widened by the share `pad` of its range."""
    low, high = values.min(axis=0), values.max(axis=0)
    # A constant column borrows the range of the widest one.
    spread = np.where(high > low, high - low, np.max(high - low) or 1)
    spare = np.maximum(np.where(high > low, pad, 0.25) * spread, 1e-13 * abs(high))
    return np.array([low - spare, high + spare])


def spaced(ends: Array, n: int) -> Array:
    return np.asarray(np.linspace(ends[0], ends[1], n))


def grid(box: Array, side: int, through: Array | None = None) -> Array:
    """Nodes [row, column, (x, y)] over the box, with extra lines through some points."""
    extra = np.zeros((0, 2)) if through is None or len(through) > side else through
    ticks = (np.union1d(spaced(box[:, k], side), extra[:, k]) for k in range(2))
    return np.stack(np.meshgrid(*ticks), axis=-1)


def hull_corners(points: Array) -> Array:
    """The corners of the convex hull in order, or its two ends if the points lie on one line."""
    from scipy.spatial import ConvexHull, QhullError

    # In the unit square, features of very different scales do not pass for collinear.
    unit = (points - points[0]) / np.maximum(np.ptp(points, axis=0), 1e-300)
    try:
        return np.asarray(points[ConvexHull(unit).vertices])
    except QhullError:
        return np.asarray(points[np.lexsort(points.T)[[0, -1]]])
