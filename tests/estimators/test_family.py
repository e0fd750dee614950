"""SVR and OneClassSVM against scikit-learn's, which are LIBSVM."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_svmlight_file, make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

import qpsvm
from qpsvm.arrays import dense


@pytest.mark.parametrize("estimator", [qpsvm.SVR(), qpsvm.OneClassSVM()], ids=str)
def test_scikit_learn_s_own_checks(estimator):
    assert check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("n", "backend", "kernel"),
    [
        (70, "auto", "rbf"),
        (1700, "auto", "rbf"),
        (300, "auto", "linear"),
        (70, "cvxopt", "linear"),
        (70, "osqp", "rbf"),
    ],
)
@pytest.mark.parametrize(("name", "method"), [("SVR", "predict"), ("OneClassSVM", "score_samples")])
def test_it_fits_the_same_model_as_libsvm(name, method, n, backend, kernel, layout):
    X, y = make_friedman1(n, noise=1, random_state=0)
    X, weights, options = (
        layout(X),
        1 + np.arange(n) % 3 / 7,
        {"kernel": kernel, "gamma": 1, "tol": 1e-7},
    )
    ours = getattr(qpsvm, name)(backend=backend, **options).fit(X, y, weights)
    theirs = getattr(svm, name)(**options).fit(X, y, weights)
    np.testing.assert_array_equal(ours.support_, theirs.support_)
    np.testing.assert_array_equal(ours.n_support_, theirs.n_support_)
    np.testing.assert_allclose(dense(ours.dual_coef_), dense(theirs.dual_coef_), atol=2e-3)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-5)
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), rtol=1e-4)
    assert ours.certificate_.optimal


def test_housing_has_libsvm_s_objective(data_dir):
    X, y = load_svmlight_file(data_dir / "libsvm/housing_scale")
    theirs = svm.SVR(C=10, gamma=1 / 13, tol=1e-7).fit(X.toarray(), y)
    beta, K = theirs.dual_coef_[0], rbf_kernel(theirs.support_vectors_, gamma=1 / 13)
    objective = y[theirs.support_] @ beta - 0.1 * abs(beta).sum() - beta @ K @ beta / 2
    ours = qpsvm.SVR(C=10, gamma=1 / 13).fit(X, y)
    assert ours.certificate_.objective == pytest.approx(objective, rel=1e-7)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X.toarray()), atol=5e-3)


def test_a_tube_that_holds_every_point_gives_a_constant():
    model = qpsvm.SVR(epsilon=5).fit([[0], [1], [2]], [1, 2, 4])
    assert len(model.support_) == 0
    np.testing.assert_allclose(model.predict([[0], [9]]), 2.5)


def test_a_precomputed_kernel_with_rows_left_out():
    X, y = make_friedman1(150, random_state=0)
    weights = np.arange(150) % 4
    ours = qpsvm.SVR(kernel="precomputed", tol=1e-8).fit(rbf_kernel(X), y, weights)
    theirs = svm.SVR(gamma=0.1, tol=1e-8).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict(rbf_kernel(X[:5], X)), theirs.predict(X[:5]), atol=1e-5)


@pytest.mark.parametrize("nu", [0.05, 0.5, 1])
def test_nu_bounds_the_outliers_from_above_and_the_support_from_below(nu):
    X = np.random.default_rng(0).normal(size=(100, 2))
    model = qpsvm.OneClassSVM(nu=nu).fit(X)
    assert (model.predict(X) == -1).sum() <= 100 * nu <= len(model.support_)
    assert model.predict([[9, 9]]) == -1


@pytest.mark.parametrize(
    "estimator",
    [qpsvm.OneClassSVM(nu=0), qpsvm.OneClassSVM(nu=1.5), qpsvm.SVR(epsilon=-1)],
    ids=str,
)
def test_parameters_out_of_range(estimator):
    with pytest.raises(qpsvm.InputError, match=r"nu|epsilon"):
        estimator.fit([[0], [1]], [0, 1])
