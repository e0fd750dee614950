"""SVC against scikit-learn's, which is LIBSVM."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import qpsvm
from qpsvm import SVC, InputError
from qpsvm.arrays import dense


def sample(n, k=2, d=6):
    return make_classification(n, d, n_informative=d, n_redundant=0, n_classes=k, random_state=0)


def assert_same(ours, theirs, X):
    np.testing.assert_array_equal(ours.classes_, theirs.classes_)
    np.testing.assert_array_equal(ours.support_, theirs.support_)
    np.testing.assert_array_equal(ours.n_support_, theirs.n_support_)
    for name in (
        "support_vectors_",
        "dual_coef_",
        "intercept_",
        "class_weight_",
        "coef_",
        "shape_fit_",
    ):
        assert hasattr(ours, name) == hasattr(theirs, name)
        if hasattr(theirs, name):
            mine, other = getattr(ours, name), getattr(theirs, name)
            assert sparse.issparse(mine) == sparse.issparse(other)
            np.testing.assert_allclose(dense(mine), dense(other), atol=2e-3, err_msg=name)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.n_iter_.shape == theirs.n_iter_.shape


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
def test_scikit_learn_s_own_checks(kernel):
    results = check_estimator(SVC(kernel=kernel), on_skip=None)
    if kernel != "precomputed":
        passed = {result["check_name"] for result in results if result["status"] == "passed"}
        assert "check_sample_weight_equivalence_on_dense_data" in passed


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(("n", "k"), [(80, 2), (700, 2), (150, 4), (1000, 3)])
@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": "balanced"},
        {"kernel": "poly", "coef0": 1, "gamma": "auto", "C": 0.01, "break_ties": True},
        {"kernel": "linear", "C": 0.3, "decision_function_shape": "ovo", "class_weight": {0: 2}},
    ],
    ids=["rbf", "poly", "linear"],
)
def test_it_fits_the_same_model_as_libsvm(options, n, k, layout):
    X, y = sample(n, k)
    X, y = layout(X), np.array([7, 0, 3, -2])[y]
    assert_same(*(S(tol=1e-7, **options).fit(X, y) for S in (SVC, svm.SVC)), X)


@pytest.mark.parametrize("backend", ["smo", "cvxopt", "osqp", "cvxpy"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_every_backend(backend, kernel):
    X, y = sample(90, 3)
    weights = 1 + np.arange(90) % 3
    ours = SVC(kernel=kernel, gamma=0.1, backend=backend).fit(X, y, weights)
    assert_same(ours, svm.SVC(kernel=kernel, gamma=0.1, tol=1e-8).fit(X, y, weights), X)
    assert [certificate.optimal for certificate in ours.certificate_] == [True] * 3


@pytest.mark.parametrize("cache_size", [200, 0.01])
@pytest.mark.parametrize("k", [2, 3])
def test_supplied_kernels(k, cache_size):
    X, y = sample(200, k)
    expected = svm.SVC(gamma=1 / 6, tol=1e-8).fit(X, y).decision_function(X[:9])
    halves = qpsvm.RBF(1 / 12) * qpsvm.RBF(1 / 12)
    for kernel, data in (rbf_kernel, X), (halves, X), ("precomputed", rbf_kernel(X)):
        model = SVC(kernel=kernel, tol=1e-8, cache_size=cache_size).fit(data, y)
        restored = pickle.loads(pickle.dumps(model))
        np.testing.assert_allclose(restored.decision_function(data[:9]), expected, atol=1e-5)
        assert all(c.optimal for c in np.atleast_1d(model.certificate_))
    assert cross_val_score(SVC(kernel="precomputed"), rbf_kernel(X), y, cv=2).min() > 1 / k


def test_strings_in_three_classes():
    words = [
        stem * count + tail for stem in ("ab", "cd", "ef") for count in (2, 3) for tail in "xyz"
    ]
    model = SVC(kernel=qpsvm.Spectrum(2), probability=True).fit(words, [word[0] for word in words])
    assert model.predict(["ababab", "efefq", "cdcd"]).tolist() == ["a", "e", "c"]


def test_a_data_frame_keeps_its_names_and_is_not_modified():
    X, y = load_iris(return_X_y=True, as_frame=True)
    before, model = X.copy(), SVC().fit(X, y.map(dict(enumerate("abc"))))
    assert model.feature_names_in_.tolist() == list(X)
    pd.testing.assert_frame_equal(X, before)
    with pytest.raises(InputError, match="feature names"):
        model.predict(X[list(X)[::-1]])


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_weights_are_repeated_rows_and_a_class_without_weight_is_absent(kernel):
    X, y = sample(50, 4)
    weights = np.arange(50) % 3 * (y != 2)
    weighted = SVC(kernel=kernel).fit(X, y, weights)
    repeated = SVC(kernel=kernel).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert weighted.classes_.tolist() == [0, 1, 3]
    np.testing.assert_allclose(
        weighted.decision_function(X), repeated.decision_function(X), atol=1e-8
    )
    np.testing.assert_array_equal(weighted.support_vectors_, X[weighted.support_])


@pytest.mark.parametrize("n", [60, 900, 4000])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_shift_of_the_data_changes_nothing(kernel, n):
    X, y = sample(n)
    near, far = (SVC(kernel=kernel, gamma=0.1, tol=1e-5).fit(X + shift, y) for shift in (0, 1e7))
    np.testing.assert_allclose(far.decision_function(X + 1e7), near.decision_function(X), atol=1e-3)
    assert far.certificate_.optimal


def test_the_linear_route_does_not_crawl_at_a_large_c():
    X, y = sample(1500)
    model = SVC(kernel="linear", C=1e4).fit(X, y)
    assert model.n_iter_[0] < 200 * len(y)  # as many visits to a row as 200 passes over the data
    assert model.certificate_.optimal


@pytest.mark.parametrize(("n", "k"), [(50, 2), (700, 2), (90, 3)])
def test_the_certificate_is_of_the_data_as_they_were(n, k):
    X, y = sample(n, k)
    model = SVC().fit(X, y)
    X[:] = X[::-1].copy()
    assert all(c.optimal for c in np.atleast_1d(model.certificate_))
    with pytest.raises(NotFittedError, match="training data"):
        _ = pickle.loads(pickle.dumps(model)).certificate_


def test_a_fit_that_falls_short_says_so():
    X, y = sample(300)
    with pytest.warns(ConvergenceWarning, match="limit on iterations"):
        model = SVC(max_iter=5).fit(X, y)
    assert (model.fit_status_, model.n_iter_[0], model.certificate_.optimal) == (1, 5, False)
    with pytest.raises(qpsvm.NotConvex):
        _ = SVC(kernel="sigmoid", gamma=1).fit(X, y).certificate_


def test_the_hard_margin():
    model = SVC(kernel="poly", degree=2, gamma=1, coef0=1, C=np.inf)
    model.fit([[1], [2], [4], [5], [6]], [1, 1, -1, -1, 1])
    np.testing.assert_allclose(model.dual_coef_, [[-22 / 3, 5 / 2, 29 / 6]], rtol=1e-8)
    with pytest.raises(qpsvm.NotSeparable):
        model.set_params(kernel="linear").fit([[1], [2], [4], [5], [6]], [1, 1, -1, -1, 1])


@pytest.mark.parametrize("k", [2, 3])
def test_a_warm_start_takes_fewer_steps_to_the_same_model(k):
    X, y = sample(1500, k)
    warm, cold = SVC(warm_start=True).fit(X, y).set_params(C=1.02).fit(X, y), SVC(C=1.02).fit(X, y)
    assert warm.n_iter_.sum() < cold.n_iter_.sum()
    np.testing.assert_allclose(warm.intercept_, cold.intercept_, atol=5e-3)
    assert warm.fit(X[::-1], y[::-1]).fit(X[:900], y[:900]).fit_status_ == 0


@pytest.mark.parametrize("k", [2, 4])
def test_probabilities_are_informative_and_agree_with_predict(k):
    X, y = sample(900, k)
    model = SVC(probability=True).fit(X[:400], y[:400])
    p = model.predict_proba(X[400:])
    np.testing.assert_allclose(p.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict(X[400:]), p.argmax(axis=1))
    assert log_loss(y[400:], p) < 0.7 * np.log(k)
    assert abs(p.max(axis=1).mean() - model.score(X[400:], y[400:])) < 0.06
    assert not hasattr(SVC(), "predict_proba")


def test_the_dag_eliminates_one_class_at_a_time():
    X, y = sample(300, 3)
    model = SVC(multi_class="dag", decision_function_shape="ovo", gamma=1).fit(X, y)
    Z = 2 * np.random.default_rng(0).normal(size=(2000, 6))
    f01, f02, f12 = model.decision_function(Z).T > 0
    np.testing.assert_array_equal(model.predict(Z), np.where(f02, 1 - f01, 2 - f12))


def fitted(_=None):
    return SVC().fit(*sample(3000)).dual_coef_


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_forks_and_joblib_give_the_same_bits():
    expected = fitted()
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(fitted, range(3)))
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            results.append(pool.apply_async(SVC().fit, sample(3000)).get(60).dual_coef_)
    jobs = [joblib.delayed(SVC().fit)(*sample(3000))]
    results += [model.dual_coef_ for model in joblib.Parallel(2)(jobs)]
    for result in results:
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"C": 0}, {}, "C is 0"),
        ({"gamma": "big"}, {}, "gamma is 'big'"),
        ({"kernel": "gauss"}, {}, "not a kernel"),
        ({"kernel": "precomputed"}, {}, "square"),
        ({"backend": "gurobi"}, {}, "no backend"),
        ({"tol": -1}, {}, "tol"),
        ({"max_iter": 2.5}, {}, "max_iter"),
        ({"multi_class": "ovr"}, {}, "vote or dag"),
        ({"class_weight": {0: -1}}, {}, "class_weight"),
        ({"kernel": "poly", "gamma": 1e200}, {}, "too large"),
        ({"probability": True}, {"y": [0, 0, 0, 1]}, "one member"),
        ({}, {"y": [1, 1, 1, 1]}, "one class"),
        ({}, {"y": [0, 1, 1]}, "4 rows"),
        ({}, {"y": [0, 1, np.nan, 1]}, "row 2"),
        ({}, {"y": ["a", "b", None, "a"]}, "label"),
        ({}, {"y": [0.5, 1.2, 3.1, 4]}, "continuous"),
        ({}, {"X": [[0], [1], [np.inf], [3]]}, "infinity"),
        ({}, {"sample_weight": [1, 1, -1, 1]}, "sample_weight"),
        ({}, {"sample_weight": [1, 1, 0, 0]}, "one class"),
    ],
)
def test_bad_input_names_its_cause(options, given, message):
    with pytest.raises(InputError, match=message):
        SVC(**options).fit(**{"X": [[0], [1], [2], [3]], "y": [0, 0, 1, 1]} | given)


@pytest.mark.parametrize("seed", range(40))
def test_small_fits_are_exact_on_ties_and_at_any_c(seed):
    random = np.random.default_rng(seed)
    n, d, C = random.integers(6, 100), random.integers(1, 8), 10.0 ** random.integers(-2, 4)
    X = random.integers(-2, 3, (n, d)) if seed % 2 else random.normal(size=(n, d))
    y = np.r_[0, 1, random.integers(2, size=n - 2)]
    model = SVC(C=C, kernel=["linear", "linear", "rbf"][seed % 3]).fit(X, y)
    beta = np.bincount(model.support_, model.dual_coef_[0], n)
    gradient = (2 * y - 1) * model.decision_function(X) - 1
    assert abs(beta.sum()) <= 1e-12 * abs(beta).sum()
    assert gradient[abs(beta) < C].min(initial=0) > -1e-8
    assert gradient[beta != 0].max() < 1e-8


@pytest.mark.parametrize("k", [2, 3])
def test_a_pickle_of_the_first_release_keeps_its_probabilities(k):
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % k
    model = SVC(probability=True).fit(X, y)
    scores = model.decision_function(X).reshape(60, -1)
    model.calibration_ = stored = LogisticRegression().fit(scores, (y + 1) % k)
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.predict_proba(X) == pytest.approx(stored.predict_proba(scores))
    assert loaded.predict(X).tolist() == stored.predict(scores).tolist()
