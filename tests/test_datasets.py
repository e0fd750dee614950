"""The built-in sets and the standardising, against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import datasets
from sklearn.preprocessing import StandardScaler

from qpsvm.datasets import Dataset, load


@pytest.mark.parametrize("name", ["iris", "wine", "breast-cancer", "digits"])
def test_the_public_sets(name):
    ours, theirs = load(name), getattr(datasets, f"load_{name.replace('-', '_')}")()
    assert_array_equal(ours.X, theirs.data, strict=True)
    assert_array_equal(ours.y, theirs.target_names[theirs.target], strict=True)
    assert list(ours.feature_names) == list(theirs.feature_names)


@pytest.mark.parametrize(
    ("name", "options"),
    [("moons", {"noise": 0.15}), ("circles", {"noise": 0.08, "factor": 0.45})],
)
def test_the_curves(name, options):
    X, y = getattr(datasets, f"make_{name}")(100, random_state=0, **options)
    assert_array_equal(load(name).X, X.round(3))
    assert_array_equal(load(name).y, 2 * y - 1)


@pytest.mark.parametrize("n", [1, 7, 1000])
def test_standardized(n):
    noise = np.random.default_rng(n).normal(size=(n, 6))
    X = noise * [1, 1e-30, 1e30, 1, 0, 0] + [0, 0, 0, 1e9, 0.1, 0]  # two columns are constant
    ours, scaler = Dataset(X, np.ones(n)).standardized(), StandardScaler().fit(X)
    assert ours.scale == pytest.approx(scaler.scale_, rel=1e-12, abs=0)
    assert ours.mean == pytest.approx(scaler.mean_, rel=1e-12, abs=0)
    assert abs(ours.X - scaler.transform(X)).max() < 1e-6
