"""When SMO stops, and which threshold it reports. The main solver and the batch both ask here.

With g the gradient, let up = max −gᵢ over the variables that can rise, and down = max gᵢ over
those that can fall. β is optimal when the violation up + down is at most 0. These are the two
thresholds of Keerthi, Shevade, Bhattacharyya and Murthy (2001), "Improvements to Platt's SMO
algorithm for SVM classifier design".
"""

# mypy: allow-untyped-defs

import math

from numba.extending import register_jitable

from qpsvm.arrays import EPS
from qpsvm.kernels.simd import compiled

# Why a run falls short.
STALLED = "rounding keeps the violation above tol"
CRAWLING = "the problem is too badly conditioned; rescale the data or lower C"


@compiled
def descent_rates(rows, beta, gradient, low, high, rates):
    """Write how fast the objective falls as each β[rows] rises (rates[0]) or falls (rates[1]).

    A move that a bound forbids gets −∞. Returns (up, down), the largest rate each way.
    """
    up = down = -math.inf
    for k, row in enumerate(rows):
        rates[0, k] = -gradient[row] if beta[row] < high[row] else -math.inf
        rates[1, k] = gradient[row] if beta[row] > low[row] else -math.inf
        up, down = max(up, rates[0, k]), max(down, rates[1, k])
    return up, down


@register_jitable
def converged(violation, size, tol):
    """Whether tol holds even if both gradient entries of the worst pair are off by EPS · size."""
    return violation + 2 * EPS * size <= tol


@register_jitable
def threshold(free_sum, free_count, up, down):
    """The multiplier of Σβ = b, which is an SVM's intercept, by LIBSVM's rule.

    It is minus the mean gradient of the free variables. With none free, any value in [up, −down]
    is optimal: take the middle, or the only finite end.
    """
    if free_count:
        return 0.0 - free_sum / free_count  # never −0.0
    if math.isfinite(up) and math.isfinite(down):
        return 0.0 + (up - down) / 2
    if math.isfinite(up):
        return 0.0 + up
    return 0.0 - down if math.isfinite(down) else 0.0
