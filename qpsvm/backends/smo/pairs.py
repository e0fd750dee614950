"""The compiled pair steps."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def pair_steps(Q, beta, pull, low, high, tol, max_steps):  # type: ignore[no-untyped-def]
    """Second-order pair steps on a stored block. Returns (steps, i, j, unclipped step)."""
    last_i, last_j, wanted = -1, -1, 0.0
    for steps in range(max_steps):
        i, top = -1, -np.inf
        for k in range(len(beta)):
            if beta[k] < high[k] and pull[k] > top:
                i, top = k, pull[k]
        j, bottom, best = -1, np.inf, 0.0
        for k in range(len(beta)):
            if beta[k] > low[k] and pull[k] < top:
                bottom = min(bottom, pull[k])
                gain = (top - pull[k]) ** 2 / max(Q[i, i] + Q[k, k] - 2 * Q[i, k], 1e-100)
                if gain > best:
                    j, best = k, gain
        if j < 0 or top - bottom <= tol:
            return steps, last_i, last_j, wanted
        curvature = Q[i, i] + Q[j, j] - 2 * Q[i, j]
        wanted = (top - pull[j]) / curvature if curvature > 0 else np.inf
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        step = min(wanted, room_i, room_j)
        if step > 1e100:
            return -1, i, j, wanted
        beta[i] = high[i] if step == room_i else beta[i] + step
        beta[j] = low[j] if step == room_j else beta[j] - step
        for k in range(len(beta)):
            pull[k] -= step * (Q[i, k] - Q[j, k])
        last_i, last_j = i, j
    return max_steps, last_i, last_j, wanted
