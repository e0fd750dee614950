"""NuSVC and NuSVR beside scikit-learn's, and `audit` of both."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_classification, make_friedman1
from sklearn.utils.estimator_checks import check_estimator

import qpsvm


def classes(n, k=2):
    return make_classification(n, 6, n_informative=4, n_classes=k, flip_y=0.05, random_state=n)


@pytest.mark.filterwarnings("ignore:NuSVC ignores")
def test_scikit_learns_checks():
    assert check_estimator(qpsvm.NuSVR(), on_skip=None)
    # Two checks have classes too uneven for ν = 0.5. scikit-learn's own NuSVC fails the third too.
    ignored = {"check_class_weight_classifiers": "class_weight is ignored"}
    assert check_estimator(qpsvm.NuSVC(nu=0.3), on_skip=None, expected_failed_checks=ignored)


@pytest.mark.parametrize(
    ("n", "k", "kernel", "layout"),
    [
        (80, 2, "poly", np.array),
        (300, 4, "rbf", sparse.csr_matrix),
        (900, 2, "linear", np.array),
        (2500, 2, "rbf", np.array),
    ],
)
def test_nu_svc_decides_as_scikit_learns(n, k, kernel, layout):
    X, y = classes(n, k)
    weights, options = (
        1.0 + np.arange(n) % 3,
        {"nu": 0.7531, "gamma": 0.1, "decision_function_shape": "ovo"},
    )
    ours = qpsvm.NuSVC(kernel=kernel, **options).fit(layout(X), y, weights)
    theirs = svm.NuSVC(kernel=kernel, tol=1e-6, **options).fit(X, y, weights)
    f = theirs.decision_function(X)
    assert pickle.loads(pickle.dumps(ours)).decision_function(X) == pytest.approx(
        f, abs=5e-3, rel=5e-3
    )
    assert all(c.optimal for c in np.atleast_1d(ours.certificate_))
    assert qpsvm.audit(X, y, model=ours, weights=weights).optimal
    if k == 2:
        usual = qpsvm.SVC(kernel=kernel, gamma=0.1, C=ours.equivalent_C_[0]).fit(X, y, weights)
        assert usual.decision_function(X) == pytest.approx(f, abs=1e-2, rel=1e-2)


@pytest.mark.parametrize(("n", "kernel"), [(70, "poly"), (400, "linear"), (1500, "rbf")])
def test_nu_svr_predicts_as_scikit_learns(n, kernel):
    X, y = make_friedman1(n, noise=1, random_state=0)
    ours = qpsvm.NuSVR(nu=0.4, C=3, kernel=kernel).fit(X, y)
    theirs = svm.NuSVR(nu=0.4, C=3, kernel=kernel, tol=1e-6).fit(X, y)
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=5e-3)
    assert ours.certificate_.optimal
    usual = qpsvm.SVR(C=3, epsilon=ours.epsilon_, kernel=kernel).fit(X, y)
    assert usual.predict(X) == pytest.approx(theirs.predict(X), abs=1e-2)


def test_the_refusal_holds_for_every_pair():
    X, y = classes(100)[0], np.repeat(["a", "b", "c"], [10, 20, 70])
    with pytest.raises(ValueError, match=r"class a has too few rows beside c.* is 0\.25\."):
        qpsvm.NuSVC(nu=0.7).fit(X, y)
    assert qpsvm.NuSVC(nu=0.25).fit(X, y).fit_status_ == 0
    with pytest.warns(UserWarning, match="ignores class_weight"):
        qpsvm.NuSVC(nu=0.25, class_weight="balanced").fit(X, y)


@pytest.mark.parametrize("n", [60, 400, 1000])
def test_without_a_margin_it_says_so(n):
    X, y = classes(n)
    with pytest.warns(UserWarning, match="Raise ν"):
        model = qpsvm.NuSVC(nu=0.05, kernel="linear").fit(X[:, :2], y)
    assert not model.decision_function(X[:, :2]).any()


@pytest.mark.parametrize("k", [2, 3])
def test_audit_passes_scikit_learns_nu_svc_and_no_other_nu(k):
    X, y = classes(150, k)
    model = svm.NuSVC(nu=0.5).fit(X, y)
    assert qpsvm.audit(X, y, model=model).optimal
    other = qpsvm.audit(X, y, model=model, nu=0.49)
    assert other.wrong
    assert "optimum for ν = 0.5." in other.causes[0].sentence
    model.intercept_ = model.intercept_ + 0.05
    assert qpsvm.audit(X, y, model=model).wrong


@pytest.mark.parametrize(("nu", "C"), [(0.3, 1), (0.9, 300)])  # the second has ε = 0
def test_audit_passes_scikit_learns_nu_svr_and_no_smaller_nu(nu, C):
    X, y = make_friedman1(80, noise=1, random_state=0)
    model = svm.NuSVR(nu=nu, C=C, gamma=3).fit(X, y)
    assert qpsvm.audit(X, y, model=model).optimal
    assert qpsvm.audit(X, y, model=model, nu=nu / 100).wrong
    assert qpsvm.audit(X, y, model=model, nu=1).optimal == (C == 300)
