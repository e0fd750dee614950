import numpy as np
import pytest
from scipy.optimize import brentq

from qpsvm.solving.offsets import _lowest_crossing


@pytest.mark.parametrize("seed", range(60))
def test_the_lowest_crossing_is_where_the_two_envelopes_meet(seed):
    rng = np.random.default_rng(seed)
    n, decades = rng.choice([1, 3, 200]), rng.choice([0, 2, 14])
    rise, fall = 10 ** -rng.uniform(0, decades, (2, n))
    rise_root, fall_root = rng.normal(size=(2, n)).round(1)
    rise_root += rng.choice([0, 9])  # with 9, a whole interval of b has no violation

    def excess(b):
        return (rise * (b - rise_root)).max() - (fall * (fall_root - b)).max()

    expected = brentq(excess, -20, 20, xtol=1e-15, maxiter=500)
    assert _lowest_crossing(rise, rise_root, fall, fall_root) == pytest.approx(expected, abs=1e-12)
