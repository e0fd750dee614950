import numpy as np
import pytest

import qpsvm


@pytest.fixture
def grid():
    """(X, y, kernel, weights, intercept) on a few integers, where ties and copies are the rule."""

    def make(seed, most=9):
        rng = np.random.default_rng(seed)
        n, d = rng.integers(4, most), rng.integers(1, 4)
        X, y = rng.integers(-2, 3, (n, d)) * 1.0, rng.choice([1, -1, -1], n)
        y[:2] = 1, -1
        X += y[:, None] * (seed % 3 == 0)
        weights = rng.choice([0.1, 0.3, 1, 2], n) if seed % 4 == 0 else None
        return X, y, [qpsvm.Linear(), qpsvm.Polynomial()][rng.integers(2)], weights, seed % 5 > 0

    return make
