"""The compiled kernels against direct differences and numpy's own exp and tanh."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from qpsvm.kernels import RBF, Linear, Polynomial, Sigmoid

KERNELS = [
    (RBF(0.1), lambda X, Z: np.exp(-0.1 * cdist(X, Z, "sqeuclidean"))),
    (Polynomial(5, 0.1, -0.5), lambda X, Z: (0.1 * X @ Z.T - 0.5) ** 5),
    (Sigmoid(3, 0.2), lambda X, Z: np.tanh(3 * X @ Z.T + 0.2)),
    (Linear(), lambda X, Z: X @ Z.T),
]


def points(n, d, density, seed):
    random = np.random.default_rng(seed)
    return random.normal(size=(n, d)) * (random.random((n, d)) < density)


@pytest.mark.parametrize(("kernel", "formula"), KERNELS, ids=lambda k: type(k).__name__)
@pytest.mark.parametrize(
    ("n", "m", "d", "density"), [(4501, 67, 3, 1), (131, 1203, 150, 0.3), (70, 45, 5000, 0.001)]
)
def test_matrix_and_product_in_every_layout(kernel, formula, n, m, d, density):
    X, Z = points(n, d, density, 0), points(m, d, density, 1)
    K, coef = formula(X, Z), points(m, 3, 0.7, 2)
    near = {"rtol": 1e-12, "atol": 1e-12 * abs(K).max()}
    for left in np.asfortranarray, sparse.csr_array:
        for right in np.asarray, sparse.csr_array:
            A, B = left(X), right(Z)
            np.testing.assert_allclose(kernel.matrix(A, B), K, **near)
            np.testing.assert_allclose(kernel.apply(A, B, coef[:, 0]), K @ coef[:, 0], **near)
            np.testing.assert_allclose(kernel.apply(A, B, sparse.csr_array(coef)), K @ coef, **near)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offsets", [(0, 0), (1e8, 1e8), (0, 1e4), (-1e6, 1e6)])
def test_rbf_is_accurate_far_from_the_origin_and_between_far_clusters(offsets, layout):
    X = np.round(points(600, 4, 1, 0) * 2**20) / 2**20 + np.resize(offsets, 600)[:, None]
    X[7] = X[301]
    K = RBF(0.5)(layout(X))
    np.testing.assert_allclose(K, np.exp(-0.5 * cdist(X, X, "sqeuclidean")), rtol=0, atol=1e-13)
    assert (K.diagonal() == 1).all()
    assert K[7, 301] == 1


def test_the_exponential_is_right_to_the_last_digits_over_its_whole_range():
    x = np.r_[0, np.arange(150_000) / 4096][:, None]  # their squares are exact
    values = RBF(0.5).matrix(np.zeros((5, 1)), x)[0]
    exponent = x[:, 0] ** 2 / 2
    assert (abs(values - np.exp(-exponent)) <= 3e-16 * (1 + exponent) * values + 1e-280).all()


def test_tanh_keeps_its_digits_near_zero_and_saturates():
    x = np.outer([-1, 1], np.logspace(-30, 30, 20_000)).reshape(-1, 1)
    np.testing.assert_allclose(
        Sigmoid().matrix(np.ones((5, 1)), x)[0], np.tanh(x[:, 0]), rtol=2e-15
    )


def test_huge_coordinates_give_zero_and_one():
    X = np.arange(500.0)[:, None] * 1e200
    np.testing.assert_array_equal(RBF()(X), np.eye(500))


@pytest.mark.parametrize("kernel", [RBF(0.02), RBF(3), Polynomial(3, 0.1, 1), Sigmoid(0.1, -1)])
@pytest.mark.parametrize("d", [2, 300])
def test_the_float32_error_is_within_its_stated_bound(kernel, d):
    fused, rows = kernel.fused(points(500, d, 0.8, 0) + 1), np.arange(500)
    error = abs(fused.gram(rows, np.float32)[:, :500] - fused.gram(rows, float)[:, :500])
    assert (error.max(axis=1) <= fused.rounding(np.float32)[1]).all()


def test_a_small_call_does_not_import_numba():
    code = "import qpsvm, sys; qpsvm.RBF()([[0.0], [1.0]]); assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_first_run_on_a_plain_processor_with_nowhere_to_cache():
    code = """
import logging, numba.core.caching as caching, numpy as np, qpsvm
from scipy.spatial.distance import cdist
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
logging.basicConfig(level="INFO")
X = np.random.default_rng(0).normal(size=(500, 5))
assert abs(qpsvm.RBF()(X) - np.exp(-cdist(X, X, "sqeuclidean"))).max() < 1e-13
"""
    env = os.environ | {"NUMBA_CPU_NAME": "generic"}
    run = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("Compiling") == 1
