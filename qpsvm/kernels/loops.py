"""One compiled loop for the RBF, polynomial and sigmoid kernels: dot products, kernel and sum.

A panel holds one vector's width of points, feature by feature. Four centres at a time walk their
non-zeros against it with their sums in registers, so sparse data cost less, and K reaches memory
only if it is wanted. Points come as a table: the CSR arrays (starts, features, values), and ‖x‖².
"""

# mypy: allow-untyped-defs

import math

import numpy as np

from qpsvm.kernels import simd
from qpsvm.kernels.simd import compiled, fma, load, spliced, store

KINDS = "rbf", "poly", "sigmoid"
RBF, POLYNOMIAL, SIGMOID = range(3)
# ‖x‖² − 2x·z + ‖z‖² cancels. Beyond γ‖z‖² = FAR that shows in K, so near pairs are done again.
FAR = 16
_LOG2E = math.log2(math.e)
RESERVED = 6  # rows of a panel that hold no feature
_END = 2**32  # past every feature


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
    x_starts, x_features, x_values, _ = X
    z_starts, z_features, z_values, _ = Z
    a, a_end = x_starts[i], x_starts[i + 1]
    b, b_end = z_starts[j], z_starts[j + 1]
    total = 0.0
    while a < a_end or b < b_end:
        in_x = b == b_end or (a < a_end and x_features[a] <= z_features[b])
        in_z = a == a_end or (b < b_end and z_features[b] <= x_features[a])
        difference = (x_values[a] if in_x else 0.0) - (z_values[b] if in_z else 0.0)
        total += difference * difference
        a, b = a + in_x, b + in_z
    return total


@compiled
def pack(Z, columns, cursors, ends, union, quads):
    """Merge the centres in fours: each feature that any of the four has, with their four values."""
    starts, features, values, _ = Z
    size = 0  # each row of `cursors` is a centre's position, end and next feature
    for group in range(len(ends) - 1):
        for r in range(4):
            j = columns[min(4 * group + r, len(columns) - 1)]
            cursors[r, 0], cursors[r, 1] = starts[j], starts[j + 1]
        while True:
            k = _END
            for r in range(4):
                cursors[r, 2] = features[cursors[r, 0]] if cursors[r, 0] < cursors[r, 1] else _END
                k = min(k, cursors[r, 2])
            if k == _END:
                break
            for r in range(4):
                has = cursors[r, 2] == k  # used as a factor, to spare the loop a branch
                quads[size, r] = values[cursors[r, 0] * has] * has
                cursors[r, 0] += has
            union[size] = k
            size += 1
        ends[group + 1] = size


@spliced
def _at(values, positions, k):
    return values[np.uint64(positions[np.uint64(k)])]


@spliced
def _bell(squared, gamma):
    """exp(−γ squared), for a vector of squared distances."""
    return simd.exp2(simd.maximum(squared, 0) * (-gamma * _LOG2E), -0.0)


@compiled
def evaluate(formula, X, rows, Z, columns, packed, scratch, coef, sums, block, offset):
    """Compute K = K(X[rows], Z[columns]), and either sums += K @ coef or block[:, offset:] = Kᵀ.

    coef is a CSR triple, and the output that is not wanted is empty. slots[k] is feature k's row
    of the panel. Row 0 is zero, for the features that no lane has; row 1 is ‖x‖²; the next four
    take the dot products. If `apart` is not 0, each panel has its own place in `panels`, so far
    from the last, and is `laid` out there already or else for later calls. Indices are cast to
    unsigned so that numba omits its test for negatives.
    """
    kind, gamma, coef0, degree = formula
    x_starts, x_features, x_values, x_norms = X
    ends, union, quads = packed
    slots, held, panels, totals, apart, laid = scratch
    coef_starts, targets, weights = coef
    width = simd.lane_count(panels)
    stride = width * simd.ROW_BYTES // simd.BYTES
    zero, norms, dots = simd.zeros(panels), stride, 2 * stride
    store(panels, 0, zero)
    z_norms, summed_rbf = Z[3], kind == RBF and sums.shape[1] == 1
    for base in range(0, len(rows), width):
        # Lay these points out as a panel.
        count, used = min(width, len(rows) - base), RESERVED
        memory = panels[base // width * apart :]
        if not laid:
            store(memory, norms, zero + np.inf)
        for lane in range(0 if laid else count):
            i = rows[base + lane]
            memory[norms + lane] = x_norms[i]
            for at in range(np.uint64(x_starts[i]), np.uint64(x_starts[i + 1])):
                k = x_features[at]
                if not slots[k]:
                    store(memory, used * stride, zero)
                    slots[k], held[used] = used, k
                    used += 1
                memory[np.uint64(slots[k] * stride + lane)] = x_values[at]

        for group in range(len(ends) - 1):  # four centres against the whole panel
            d0 = d1 = d2 = d3 = zero
            for at in range(np.uint64(ends[group]), np.uint64(ends[group + 1])):
                x = load(memory, slots[union[at]] * stride)
                d0, d1 = fma(x, quads[at, 0], d0), fma(x, quads[at, 1], d1)
                d2, d3 = fma(x, quads[at, 2], d2), fma(x, quads[at, 3], d3)
            first = 4 * group
            if summed_rbf and first + 4 <= len(columns):
                # The commonest case, with the four exponentials side by side: one alone would
                # leave the processor waiting for each of its steps.
                n0, n1 = _at(z_norms, columns, first), _at(z_norms, columns, first + 1)
                n2, n3 = _at(z_norms, columns, first + 2), _at(z_norms, columns, first + 3)
                if gamma * max(n0, n1, n2, n3) <= FAR:
                    x = load(memory, norms)
                    d0, d1 = _bell(fma(d0, -2, x + n0), gamma), _bell(fma(d1, -2, x + n1), gamma)
                    d2, d3 = _bell(fma(d2, -2, x + n2), gamma), _bell(fma(d3, -2, x + n3), gamma)
                    w0, w1 = _at(weights, coef_starts, first), _at(weights, coef_starts, first + 1)
                    w2 = _at(weights, coef_starts, first + 2)
                    w3 = _at(weights, coef_starts, first + 3)
                    simd.accumulate(totals, 0, d0, w0)
                    simd.accumulate(totals, 0, d1, w1)
                    simd.accumulate(totals, 0, d2, w2)
                    simd.accumulate(totals, 0, d3, w3)
                    continue
            store(memory, dots, d0)
            store(memory, dots + width, d1)
            store(memory, dots + 2 * width, d2)
            store(memory, dots + 3 * width, d3)

            for c in range(np.uint64(4 * group), np.uint64(min(4 * group + 4, len(columns)))):
                here = dots + (np.int64(c) & 3) * width
                K = load(memory, here)
                if kind == RBF:
                    norm = _at(z_norms, columns, c)
                    K = fma(K, -2, load(memory, norms) + norm)
                    if gamma * norm > FAR:
                        near = min(norm / 64, 4 / gamma + norm / 1024)
                        if not simd.all_above(K, near):
                            store(memory, here, K)
                            for lane in range(count):
                                if not memory[here + lane] > near:
                                    i = rows[base + lane]
                                    memory[here + lane] = _distance(X, i, Z, columns[c])
                            K = load(memory, here)
                    K = _bell(K, gamma)
                elif kind == POLYNOMIAL:  # by repeated squaring
                    factor, K, power = fma(K, gamma, coef0), zero + 1, degree
                    while power:
                        K = K * factor if power & 1 else K
                        factor, power = factor * factor, power >> 1
                else:  # tanh u = (e²ᵘ − 1) / (e²ᵘ + 1), which is 1 from u = 20 on
                    K = simd.exp2(simd.minimum(fma(K, gamma, coef0), 20) * (2 * _LOG2E), -1.0)
                    K = K / (K + 2)

                if block.size:
                    store(block, np.int64(c) * block.shape[1] + offset + base, K)
                elif sums.shape[1] == 1:
                    simd.accumulate(totals, 0, K, weights[coef_starts[c]])
                else:
                    for t in range(coef_starts[c], coef_starts[np.int64(c) + 1]):
                        simd.accumulate(totals, targets[t] * width, K, weights[t])

        for target in range(sums.shape[1]):
            for lane in range(width):
                if lane < count:
                    sums[base + lane, target] += totals[target * width + lane]
                totals[target * width + lane] = 0
        for row in range(RESERVED, used):
            slots[held[row]] = 0
