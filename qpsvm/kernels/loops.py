"""One compiled loop for the RBF, polynomial and sigmoid kernels: dot products, kernel and sum.

A panel holds one vector's width of points, feature by feature. Each centre walks its non-zeros
against the panel, so an entry of K costs what the centre has non-zeros, and K reaches memory only
if it is wanted. Points come as a table: the CSR arrays (starts, features, values), then ‖x‖².
"""

# mypy: allow-untyped-defs

import math

import numpy as np

from qpsvm.kernels import simd
from qpsvm.kernels.simd import compiled, fma, load, store

KINDS = "rbf", "poly", "sigmoid"
RBF, POLYNOMIAL, SIGMOID = range(3)
# ‖x‖² − 2x·z + ‖z‖² cancels. Beyond γ‖z‖² = FAR that shows in K, so near pairs are done again.
FAR = 16
_LOG2E = math.log2(math.e)
TILE = 256  # centres whose partial dot products wait while the features go by


@compiled
def compress(X, origin, starts, features, values):
    """Write the non-zeros of X − origin in CSR form, into arrays with one place to spare."""
    at = starts[0] = 0
    for i in range(X.shape[0]):
        for k in range(X.shape[1]):
            features[at], values[at] = k, X[i, k] - origin[k]
            at += values[at] != 0
        starts[i + 1] = at


@compiled
def square(starts, values, norms):
    """‖x‖², rounded exactly as x·x is in `evaluate`, so that a point is at 0 from itself."""
    for i in range(len(norms)):
        total = 0.0
        for at in range(starts[i], starts[i + 1]):
            total = fma(values[at], values[at], total)
        norms[i] = total


@compiled
def _distance(X, i, Z, j):
    """‖xᵢ − zⱼ‖² from the differences, by merging the two rows."""
    a, a_end, b, b_end, total = X[0][i], X[0][i + 1], Z[0][j], Z[0][j + 1], 0.0
    while a < a_end or b < b_end:
        in_x = b == b_end or (a < a_end and X[1][a] <= Z[1][b])
        in_z = a == a_end or (b < b_end and Z[1][b] <= X[1][a])
        difference = (X[2][a] if in_x else 0.0) - (Z[2][b] if in_z else 0.0)
        a, b, total = a + in_x, b + in_z, total + difference * difference
    return total


@compiled
def evaluate(formula, X, rows, Z, columns, span, scratch, coef, sums, block, offset):
    """For K = K(X[rows], Z[columns]): sums += K @ coef, and block[:, offset:] = Kᵀ.

    coef is a CSR triple. Either output may be empty; `block` sets the precision. Features are
    taken `span` at a time, so that their part of the panel stays in the fastest cache.
    """
    kind, gamma, coef0, degree = formula
    x_starts, x_features, x_values, x_norms = X
    starts, features, values, norms = Z
    coef_starts, targets, weights = coef
    # slots[k] is feature k's row in the panel. Row 0 is zero, for features that no lane has.
    slots, held, cursors, panel, partial, totals = scratch
    width = simd.lane_count(panel)
    stride = width + width // 8  # a power of two would crowd a few cache sets
    zero, spare, norm_row = simd.zeros(panel), TILE * width, (TILE + 1) * width
    store(panel, 0, zero)
    for base in range(0, len(rows), width):
        count, used = min(width, len(rows) - base), 0
        store(partial, norm_row, zero + np.inf)
        for lane in range(count):
            i = rows[base + lane]
            partial[norm_row + lane] = x_norms[i]
            for at in range(np.uint64(x_starts[i]), np.uint64(x_starts[i + 1])):
                k = x_features[at]
                if not slots[k]:
                    held[used], used = k, used + 1
                    slots[k] = used
                    store(panel, used * stride, zero)
                panel[np.uint64(slots[k] * stride + lane)] = x_values[at]

        for tile in range(0, len(columns), TILE):
            for limit in range(span, len(slots) + span, span):
                for c in range(tile, min(tile + TILE, len(columns))):
                    j, waiting = columns[c], (c - tile) * width
                    at, K = np.uint64(starts[j]), zero
                    if limit > span:
                        at, K = cursors[c - tile], load(partial, waiting)
                    end = np.uint64(starts[j + 1])
                    while at < end and features[at] < limit:
                        K = fma(load(panel, slots[features[at]] * stride), values[at], K)
                        at += np.uint64(1)
                    if limit < len(slots):
                        cursors[c - tile] = at
                        store(partial, waiting, K)
                        continue

                    if kind == RBF:
                        K = fma(K, -2, load(partial, norm_row)) + norms[j]
                        if gamma * norms[j] > FAR:
                            near = min(norms[j] / 64, 4 / gamma + norms[j] / 1024)
                            if not simd.all_above(K, near):
                                store(partial, spare, K)
                                for lane in range(count):
                                    if not partial[spare + lane] > near:
                                        i = rows[base + lane]
                                        partial[spare + lane] = _distance(X, i, Z, j)
                                K = load(partial, spare)
                        K = simd.exp2(simd.maximum(K, 0) * (-gamma * _LOG2E), -0.0)
                    elif kind == POLYNOMIAL:
                        K = factor = fma(K, gamma, coef0)
                        for _ in range(degree - 1):
                            K = K * factor
                    else:  # tanh u = (e²ᵘ − 1) / (e²ᵘ + 1), which is 1 from u = 20 on
                        K = simd.exp2(simd.minimum(fma(K, gamma, coef0), 20) * (2 * _LOG2E), -1.0)
                        K = K / (K + 2)

                    if block.size:
                        store(block, c * block.shape[1] + offset + base, K)
                    if sums.size:
                        for t in range(coef_starts[c], coef_starts[c + 1]):
                            simd.accumulate(totals, targets[t] * width, K, weights[t])

        for target in range(sums.shape[1]):
            for lane in range(width):
                if lane < count:
                    sums[base + lane, target] = totals[target * width + lane]
                totals[target * width + lane] = 0
        for row in range(used):
            slots[held[row]] = 0
