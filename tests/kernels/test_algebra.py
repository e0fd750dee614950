import numpy as np
import pytest
from sklearn.metrics import pairwise

import qpsvm
from qpsvm import RBF, Linear, Polynomial, Sigmoid
from qpsvm.kernels import as_kernel

X, Z = np.split(np.random.default_rng(0).normal(size=(12, 3)), [7])
DOT, GAUSS = X @ Z.T, pairwise.rbf_kernel(X, Z, gamma=0.3)


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (Linear(), DOT),
        (Polynomial(3, 0.5, 2), pairwise.polynomial_kernel(X, Z, 3, 0.5, 2)),
        (RBF(0.3), GAUSS),
        (Sigmoid(0.2, -1), pairwise.sigmoid_kernel(X, Z, 0.2, -1)),
        (2 * RBF(0.3) + Linear(), 2 * GAUSS + DOT),
        (RBF(0.3) * Linear() * 3, 3 * GAUSS * DOT),
        (as_kernel(lambda A, B: A @ B.T), DOT),
        (as_kernel(np.dot), DOT),  # of two points, though it also multiplies some matrices
        (as_kernel(lambda x, z: np.exp(-0.3 * np.sum((x - z) ** 2))), GAUSS),
    ],
    ids=str,
)
def test_values(kernel, expected):
    np.testing.assert_allclose(kernel(X, Z), expected, atol=1e-13)
    np.testing.assert_allclose(kernel.diagonal(X), np.diag(kernel(X)), atol=1e-13)
    product = kernel.apply(X, kernel.centres(Z, np.arange(5)), np.arange(5.0))
    np.testing.assert_allclose(product, expected @ np.arange(5), atol=1e-12)


@pytest.mark.parametrize(
    "kernel",
    [
        Polynomial(2),
        Polynomial(4, 0.5, 3),
        Polynomial(3, 2, 0),
        2 * Polynomial() * Linear() + Linear(),
    ],
    ids=str,
)
def test_the_feature_map_gives_the_kernel(kernel):
    features = kernel.features(X)
    assert features.shape[1] == kernel.feature_count(3)
    np.testing.assert_allclose(features @ features.T, kernel(X), rtol=1e-11)
    np.testing.assert_allclose(kernel.of_dot(X @ X.T), kernel(X), rtol=1e-11)


def test_precomputed_and_callable_kernels_give_the_same_model():
    y, gauss = X[:, 0] > 0, RBF(0.3)
    expected = qpsvm.solve(qpsvm.KernelDual(X, y, gauss)).decision_function(Z)
    for kernel, data, new in ("precomputed", gauss(X), GAUSS.T), (gauss.__call__, X, Z):
        report = qpsvm.compare(data, y, kernel=kernel)
        assert report.verdict == "agree"
        np.testing.assert_allclose(report.solution.decision_function(new), expected, atol=1e-9)


@pytest.mark.parametrize(
    "make",
    [lambda: RBF(0), lambda: Polynomial(1.5), lambda: -1 * RBF(), lambda: as_kernel("gauss")],
)
def test_bad_kernels_are_refused(make):
    with pytest.raises(qpsvm.InputError):
        make()


def test_a_product_with_rbf_is_strictly_definite_unless_a_point_can_vanish():
    assert (RBF() * Polynomial(2, 1, 1)).strictly_definite
    assert not (RBF() * Linear()).strictly_definite  # K(0, 0) = 0
    assert not (Polynomial() * Polynomial()).strictly_definite
