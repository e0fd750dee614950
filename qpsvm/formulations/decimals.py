"""Differences of the decimals as typed, so that an exact proof is of the problem that was meant."""

from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Points


def subtract(a: Any, b: Any) -> Points:
    """a − b, where 0.3 − 0.1 is 0.2. Numbers of more than 14 digits subtract as floats."""
    if sparse.issparse(a):
        difference = sparse.csr_array(a - b)
        if difference.nnz:
            at = difference.tocoo().coords
            difference.data = subtract(a[at], b[at])
        return difference
    digits = np.ceil(np.log10(np.maximum(np.maximum(abs(a), abs(b)), 1e-8)))
    scale = 10.0 ** np.maximum(14 - digits, 0)
    whole_a, whole_b = np.rint(a * scale), np.rint(b * scale)
    short = (whole_a / scale == a) & (whole_b / scale == b)
    return np.where(short, (whole_a - whole_b) / scale, a - b)
