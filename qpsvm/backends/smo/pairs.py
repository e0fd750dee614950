"""SMO's compiled inner loops: the pair steps, and reading a stored matrix for them.

The step is from Platt (1998), "Sequential minimal optimization". The pair is chosen as in Fan,
Chen and Lin (2005), "Working set selection using second order information".
"""

# mypy: allow-untyped-defs

import numpy as np

from qpsvm.kernels.simd import POSITION_MASK, compiled, ranked


@compiled
def pair_steps(Q, work, rows, beta, gradient, low, high, threshold, tol, max_steps):
    """Move beta[rows] two at a time until no pair of them violates by more than tol.

    Q is their block of the Hessian, and sets the precision of the search; beta is always float64.
    `work` is four spare rows like those of Q. `gradient` is only read, and a rough `threshold` is
    added to it to keep digits. Returns (steps, i, j, unclipped step) with the last pair as
    positions in rows. The step is −1 if that pair could move for ever.

    With six spare rows there are two sides, β ≥ 0 and β ≤ 0, which take turns to give the pair.
    """
    real, width = Q.dtype.type, Q.shape[1]
    # g is the shifted gradient. rise and fall are 0 for a variable with room to move that way, and
    # −∞ for one without, so that the searches need no branch.
    g, rise, fall, diagonal = work[0], work[1], work[2], work[3]
    for k in range(width):
        g[k] = diagonal[k] = 0
        rise[k] = fall[k] = -np.inf
    for k, row in enumerate(rows):
        g[k], diagonal[k] = gradient[row] + threshold, Q[k, k]
        rise[k] = 0 if beta[row] < high[row] else -np.inf
        fall[k] = 0 if beta[row] > low[row] else -np.inf
    # The side that waits has its own two rows, and looks immovable in the others.
    two_sided, other_rests = len(work) > 4, False
    other_rise, other_fall = work[len(work) - 2], work[len(work) - 1]
    for k in range(width if two_sided else 0):
        other_rise[k] = other_fall[k] = -np.inf
        if k < len(rows) and low[rows[k]] < 0:
            other_rise[k], other_fall[k], rise[k], fall[k] = rise[k], fall[k], -np.inf, -np.inf
    lowest = ranked(real(-np.inf), 0)
    i = j = steps = 0
    step = unclipped = 0.0
    while steps < max_steps:
        if two_sided:
            rise, fall, other_rise, other_fall = other_rise, other_fall, rise, fall

        # Apply the last step to g. i is then the variable whose rise descends fastest.
        best, length = lowest, real(step)
        for k in range(width):
            g[k] += length * (Q[i, k] - Q[j, k])
            best = max(best, ranked(rise[k] - g[k], k))
        i = best & POSITION_MASK

        # j is the partner that gains most, violation² / curvature; k is the one that violates most.
        up, Q_ii = rise[i] - g[i], diagonal[i]
        best = worst = lowest
        for k in range(width):
            violation = up + g[k] + fall[k]
            floored = max(Q_ii + diagonal[k] - real(2) * Q[i, k], real(1e-30))
            best = max(best, ranked(violation * abs(violation) / floored, k))
            worst = max(worst, ranked(violation, k))
        j, k = best & POSITION_MASK, worst & POSITION_MASK
        if not up + g[k] + fall[k] > tol:
            if other_rests or not two_sided:
                break
            other_rests, step = True, 0.0
            continue
        other_rests = False
        if not up + g[j] + fall[j] > 0:  # every gain underflowed
            j = k

        a, b = rows[i], rows[j]
        curvature = np.float64(Q_ii) + diagonal[j] - 2.0 * Q[i, j]
        unclipped = (up + g[j]) / curvature if curvature > 0 else np.inf
        room_a, room_b = high[a] - beta[a], beta[b] - low[b]
        step = min(unclipped, room_a, room_b)
        if not step < 1e100:
            return steps, i, j, -1.0
        beta[a] = high[a] if step == room_a else min(beta[a] + step, high[a])
        beta[b] = low[b] if step == room_b else max(beta[b] - step, low[b])
        rise[i] = 0 if beta[a] < high[a] else -np.inf
        fall[i] = 0 if beta[a] > low[a] else -np.inf
        rise[j] = 0 if beta[b] < high[b] else -np.inf
        fall[j] = 0 if beta[b] > low[b] else -np.inf
        steps += 1
    return steps, i, j, unclipped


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
        if weight:
            for c in range(len(total)):
                total[c] += weight * row[c]
