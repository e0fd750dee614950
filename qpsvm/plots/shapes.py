"""Plane geometry that the figures share with the explorer. It must not import matplotlib."""

import numpy as np

from qpsvm.arrays import Array

_FINEST = 1e-5  # of the range of the points: far less than a pixel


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


def reduced_hull_corners(points: Array, cap: float) -> Array:
    """The corners of {Σλᵢxᵢ : Σλᵢ = 1, 0 ≤ λᵢ ≤ cap}, in order.

    Its farthest point in a direction gives the cap to the farthest points, until the weight is
    spent. An edge is split for as long as there is a point beyond it.
    """
    weights = np.clip(1 - cap * np.arange(len(points)), 0, cap)
    unit = (points - points[0]) / np.maximum(np.ptp(points, axis=0), 1e-300)

    def farthest(direction: Array) -> Array:
        """That point in the unit square, and then in the data's units."""
        order = np.argsort(-unit @ direction, kind="stable")
        return np.asarray(weights @ np.c_[unit, points][order])

    corners, k = [farthest(way) for way in np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])], 0
    while k < len(corners):
        start, end = corners[k][:2], corners[(k + 1) % len(corners)][:2]
        outward = np.array([end[1] - start[1], start[0] - end[0]])
        beyond = farthest(outward)
        if (beyond[:2] - start) @ outward > _FINEST * np.linalg.norm(outward):
            corners.insert(k + 1, beyond)
        else:
            k += 1
    return np.array(corners)[:, 2:]
