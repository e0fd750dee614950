"""check_kernel on matrices large enough for Lanczos, against LAPACK and planted eigenvalues."""

import numpy as np
import pytest

import qpsvm

X = np.random.default_rng(0).normal(size=(850, 10))


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (qpsvm.RBF(0.1), "valid by proof"),
        (qpsvm.Linear(), "valid to within rounding"),
        (qpsvm.Sigmoid(0.1, 0), "not valid"),
    ],
)
def test_the_least_eigenpair(kernel, words):
    found, K = qpsvm.check_kernel(kernel, X), kernel(X)
    assert f"points: {words}" in found.sentence
    assert found.smallest == pytest.approx(np.linalg.eigvalsh(K)[0], rel=1e-4, abs=1e-11)
    assert np.linalg.norm(found.witness) == pytest.approx(1)
    assert found.witness @ K @ found.witness == pytest.approx(found.smallest, abs=1e-11)


@pytest.mark.parametrize("least", [-1.0, 0.5])
def test_a_huge_row_does_not_blur_the_others(least):
    found = qpsvm.check_kernel("precomputed", np.diag([1e17, least, *np.linspace(1, 2, 848)]))
    assert found.valid == (least > 0)
    assert found.smallest == pytest.approx(least)
