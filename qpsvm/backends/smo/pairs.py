"""The compiled pair steps: Platt (1998), with the second-order choice of Fan et al. (2005)."""

# mypy: allow-untyped-defs

import numpy as np

from qpsvm.kernels.simd import compiled, ranked


@compiled
def pair_steps(Q, work, rows, beta, pull, low, high, level, tol, max_steps):
    """Move beta[rows] two at a time until no pair of them violates by more than tol.

    Q is their block of the Hessian, and sets the precision of the search; beta is always float64.
    `work` is four spare rows like those of Q.
    `level` is a typical pull, taken off to keep digits. Returns (steps, i, j, unclipped step) with
    the last pair as positions in rows. The step is −1 if that pair could move for ever.
    """
    real, width = Q.dtype.type, Q.shape[1]
    # rise and fall are 0 for a variable with room to move that way, and −∞ for one without.
    p, rise, fall, diagonal = work[0], work[1], work[2], work[3]
    for k in range(width):
        p[k], rise[k], fall[k], diagonal[k] = 0, -np.inf, -np.inf, 0
    for k, row in enumerate(rows):
        p[k], diagonal[k] = pull[row] - level, Q[k, k]
        rise[k] = 0 if beta[row] < high[row] else -np.inf
        fall[k] = 0 if beta[row] > low[row] else -np.inf
    lowest = ranked(real(-np.inf), 0)
    i, j, step, wanted, steps = 0, 0, 0.0, 0.0, 0
    while steps < max_steps:
        best, length = lowest, real(step)
        for k in range(width):
            p[k] -= length * (Q[i, k] - Q[j, k])
            best = max(best, ranked(p[k] + rise[k], k))
        i = best & 4095
        top, own, best, worst = p[i] + rise[i], diagonal[i], lowest, lowest
        for k in range(width):
            slope = top - p[k] + fall[k]
            curvature = max(own + diagonal[k] - real(2) * Q[i, k], real(1e-30))
            best = max(best, ranked(slope * abs(slope) / curvature, k))
            worst = max(worst, ranked(slope, k))
        j, k = best & 4095, worst & 4095
        if not top - p[k] + fall[k] > tol:
            break
        if not top - p[j] + fall[j] > 0:  # every gain underflowed
            j = k
        a, b = rows[i], rows[j]
        bend = np.float64(own) + diagonal[j] - 2.0 * Q[i, j]
        wanted = (top - p[j]) / bend if bend > 0 else np.inf
        room_a, room_b = high[a] - beta[a], beta[b] - low[b]
        step = min(wanted, room_a, room_b)
        if not step < 1e100:
            return steps, i, j, -1.0
        beta[a] = high[a] if step == room_a else min(beta[a] + step, high[a])
        beta[b] = low[b] if step == room_b else max(beta[b] - step, low[b])
        rise[i], fall[i] = 0 if beta[a] < high[a] else -np.inf, 0 if beta[a] > low[a] else -np.inf
        rise[j], fall[j] = 0 if beta[b] < high[b] else -np.inf, 0 if beta[b] > low[b] else -np.inf
        steps += 1
    return steps, i, j, wanted


@compiled
def survey(rows, beta, pull, low, high, sides):
    """See `Iterate.sides`."""
    up = down = -np.inf
    for k, row in enumerate(rows):
        sides[0, k] = pull[row] if beta[row] < high[row] else -np.inf
        sides[1, k] = -pull[row] if beta[row] > low[row] else -np.inf
        up, down = max(up, sides[0, k]), max(down, sides[1, k])
    return up, down


@compiled
def gather(K, slots, places, block):
    """block = K[slots][:, places], padded with zeros."""
    for r, slot in enumerate(slots):
        row, out = K[slot], block[r]
        for c, place in enumerate(places):
            out[c] = row[np.uint64(place)]
        for c in range(len(places), len(out)):
            out[c] = 0


@compiled
def combine(K, slots, coef, first, total):
    """total += coef @ K[slots, first:], in float64."""
    for r, slot in enumerate(slots):
        row, weight = K[slot, first:], coef[r]
        for c in range(len(total)):
            total[c] += weight * row[c]
