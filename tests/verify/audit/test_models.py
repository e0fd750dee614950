import json
import re

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM

import qpsvm
from qpsvm import datasets

CANCER = datasets.load("breast-cancer").rows(np.arange(0, 569, 4))
X, y = CANCER.standardized().X, CANCER.y


def names(result):
    return [cause.name for cause in result.causes]


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        SVC(kernel="linear", C=10),
        SVC(kernel="poly", coef0=1, gamma="auto", class_weight="balanced"),
        SVC(kernel=lambda A, B: (A @ B.T + 1) ** 2),
        qpsvm.SVC(),
        qpsvm.SVC(kernel="linear", class_weight={"benign": 3}),
        make_pipeline(StandardScaler(with_mean=False), SVC()),
        GridSearchCV(SVC(), {"C": [0.5, 3]}, cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_converged_model_passes_at_its_own_tol(model):
    result = qpsvm.audit(X, y, model=model.fit(X, y))
    assert (result.optimal, result.tol) == (True, 1e-3)
    assert "asked for tol = 0.001" in result.notes[-1]


def test_sparse_precomputed_weighted_and_turned_round():
    S, K, weights = sparse.csr_matrix(X * (X > 0)), X @ X.T, np.resize([1, 3.0], len(y))
    assert qpsvm.audit(S, y, model=SVC().fit(S, y))
    assert qpsvm.audit(K, y, model=SVC(kernel="precomputed").fit(K, y))
    weighted = SVC().fit(X, y, sample_weight=weights)
    assert qpsvm.audit(X, y, model=weighted, weights=weights)
    assert not qpsvm.audit(X, y, model=weighted)
    assert qpsvm.audit(qpsvm.Dataset(X, y, positive="benign"), model=SVC().fit(X, y))
    assert qpsvm.audit(X, y, model=qpsvm.solve(qpsvm.KernelDual(X, y, qpsvm.RBF(0.1), 3)))


def test_what_is_stated_overrides_the_model():
    model = SVC(gamma=0.05).fit(X, y)
    assert names(qpsvm.audit(X, y, model=model, tol=1e-6)) == ["stopped-early"]
    assert names(qpsvm.audit(X, y, model=model, C=5)) == ["other-C"]
    assert names(qpsvm.audit(X, y, model=model, kernel=qpsvm.RBF(0.2))) == ["other-gamma"]


def test_the_w_of_a_converged_model_passes_at_the_same_tol():
    model = SVC(kernel="linear", tol=1e-2).fit(X, y)
    result = qpsvm.audit(X, y, w=model.coef_, b=model.intercept_, tol=1e-2)
    assert result.optimal
    assert "fits it best" in result.reading.note


def test_single_precision_is_excused_only_while_it_is_small():
    tight = qpsvm.audit(X, y, model=SVC(tol=1e-10).fit(X, y))
    assert tight.optimal
    assert 1e-10 < tight.tol < 1e-5
    assert "single precision" in tight.notes[-1]
    far = X[:, :3] + 1000
    assert names(qpsvm.audit(far, y, model=SVC(kernel="linear").fit(far, y))) == [
        "single-precision"
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "liblinear"),
        ({"loss": "hinge", "intercept_scaling": 0.2, "max_iter": 10**5}, "penalised-intercept"),
        ({"loss": "hinge", "fit_intercept": False, "max_iter": 10**5}, "no-equality"),
    ],
)
def test_linear_svc_solves_another_problem(options, cause):
    model = LinearSVC(random_state=0, **options).fit(X, y)
    assert names(qpsvm.audit(X, y, model=model)) == [cause]
    assert qpsvm.audit(X, y, model=model, own_problem=True).optimal
    model.coef_ *= 0.9
    assert qpsvm.audit(X, y, model=model, own_problem=True).wrong
    assert names(qpsvm.audit(X, y, model=model)) == []


IRIS = datasets.load("iris").rows(np.arange(0, 150, 2)).standardized()
FLOWERS, KIND, SIZE = IRIS.X, IRIS.y, 30 * IRIS.X[:, 0] + np.arange(75) % 7


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (SVC(class_weight={"virginica": 3}), KIND),
        (qpsvm.SVC(kernel="linear"), KIND),
        (SVR(C=20, epsilon=2), SIZE),
        (SVR(kernel="linear", epsilon=1e-3), SIZE / 300),
        (qpsvm.SVR(kernel="poly"), SIZE),
        (OneClassSVM(nu=0.2), None),
        (OneClassSVM(nu=0.01, kernel="poly", coef0=1), None),
        (qpsvm.OneClassSVM(nu=0.3), None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_kernel_machine_passes_until_its_b_is_moved(model, labels):
    result = qpsvm.audit(FLOWERS, labels, model=model.fit(FLOWERS, labels))
    assert (result.optimal, result.exit_code) == (True, 0)
    model.intercept_[-1] += 0.2
    result = qpsvm.audit(FLOWERS, labels, model=model)
    assert (result.exit_code, names(result)) == (1, ["b-wrong"])
    assert "NOT optimal" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["verdict"] == "disagree"
    if labels is KIND:
        assert [bool(one) for one in result.machines.values()] == [True, True, False]
        assert "The worst is versicolor vs virginica" in str(result)


def test_a_model_is_held_to_what_is_stated():
    model = SVR(C=20, epsilon=2, tol=1e-6).fit(FLOWERS, SIZE)
    assert names(qpsvm.audit(FLOWERS, SIZE, model=model, epsilon=3)) == ["other-epsilon"]
    kernel = qpsvm.RBF(model._gamma)
    for C, right in (20, True), (30, False):
        problem = qpsvm.RegressionDual(FLOWERS, SIZE, C, epsilon=2, kernel=kernel)
        assert qpsvm.audit(problem, model=model).optimal is right
        assert qpsvm.audit(problem, model=qpsvm.solve(problem)).optimal
    model = OneClassSVM(nu=0.2, tol=1e-6).fit(FLOWERS)
    assert names(qpsvm.audit(FLOWERS, model=model, nu=0.3)) == ["other-nu"]


@pytest.mark.parametrize(
    "options",
    [{}, {"fit_intercept": False}, {"loss": "squared_hinge"}, {"class_weight": {"setosa": 2}}],
    ids=str,
)
def test_sgd_is_judged_by_the_objective_of_its_own_problem(options):
    def fitted(epochs):
        settings = {"alpha": 0.3, "tol": None, "max_iter": epochs, "random_state": 0}
        return SGDClassifier(**settings, **options).fit(FLOWERS, KIND)

    assert qpsvm.audit(FLOWERS, KIND, model=fitted(3000)).optimal
    assert qpsvm.audit(FLOWERS, KIND, model=fitted(1)).wrong


def test_linear_svc_of_many_classes_with_weights():
    weights = np.resize([1, 0, 2.5], len(KIND))
    model = LinearSVC(class_weight={"setosa": 0.1, "virginica": 4}, intercept_scaling=3)
    model.fit(FLOWERS, KIND, sample_weight=weights)
    assert qpsvm.audit(FLOWERS, KIND, model=model, weights=weights, own_problem=True).optimal
    assert qpsvm.audit(FLOWERS, KIND, model=model, own_problem=True).wrong


def trained(path, X, labels, options):
    svmutil = pytest.importorskip("libsvm.svmutil", reason="needs the extra `libsvm`")
    rows = svmutil.svm_problem(labels.tolist(), X.tolist(), isKernel="-t 4" in options)
    svmutil.svm_save_model(str(path), svmutil.svm_train(rows, f"{options} -q"))
    return path


@pytest.mark.parametrize("options", ["", "-t 0 -c 0.1", "-t 1 -r 1 -c 1000", "-c 2 -w4 0.25"])
@pytest.mark.parametrize("first", [2, 4])
def test_a_libsvm_file_passes_whichever_label_comes_first(tmp_path, options, first):
    labels = np.where(y == y[0], first, 6 - first)
    twice, labels = np.vstack([X, X[:30]]), np.r_[labels, labels[:30]]
    path = trained(tmp_path / "m", twice, labels, options)
    assert qpsvm.audit(twice, labels, model=path).optimal


@pytest.mark.parametrize(
    "options",
    [
        "-s 0 -c 3 -w2 0.2",
        "-s 1 -n 0.3",
        "-s 2 -n 0.2",
        "-s 3 -p 2 -c 9",
        "-s 3 -t 0",
        "-s 4",
        "-t 4",
    ],
)
def test_every_type_of_libsvm_file(tmp_path, options):
    points, classes = np.vstack([FLOWERS, FLOWERS[:20]]), np.searchsorted(np.unique(KIND), KIND)
    labels = np.array([5, 2, 3])[np.r_[classes, classes[:20]]]
    if options[3] in "34" and "-s" in options:
        labels = np.r_[SIZE, SIZE[:20] + 9 * (-1) ** np.arange(20)]
    if options == "-t 4":
        points = points @ points.T
    given = np.c_[np.arange(1, 96), points] if options == "-t 4" else points
    path = trained(tmp_path / "m", given, labels, options)
    assert qpsvm.audit(points, labels, model=path).optimal
    path.write_text(re.sub(r"rho (\S+)", lambda m: f"rho {float(m[1]) + 0.5}", path.read_text()))
    assert qpsvm.audit(points, labels, model=path, tol=0.05).wrong


def test_nu_svc_at_the_default_tolerance_is_not_blamed_for_it(tmp_path):
    data = datasets.load("overlap")
    with pytest.raises(qpsvm.InputError, match="multiplies the error"):
        qpsvm.audit(data, model=trained(tmp_path / "m", data.X, data.y, "-s 1 -n 0.01 -g 2"))
    tight = trained(tmp_path / "m", data.X, data.y, "-s 1 -n 0.01 -g 2 -e 1e-8")
    assert qpsvm.audit(data, model=tight).optimal


def test_a_libsvm_file_is_held_to_the_stated_C_and_to_its_data(tmp_path):
    labels = np.where(y == y[0], 1, -1)
    path = trained(tmp_path / "m", X, labels, "-c 2 -w1 3")
    assert qpsvm.audit(X, labels, model=path, C=2).problem.C.tolist() == (4 + 2 * labels).tolist()
    assert not qpsvm.audit(X, labels, model=path, C=3).optimal
    assert qpsvm.audit(X, labels, model=trained(path, X, labels, "-c 2 -w1 0.1"), C=2).optimal
    path = trained(path, X, labels, "-c 2")
    assert names(qpsvm.audit(X, labels, model=path, C=1)) == ["other-C"]
    with pytest.raises(qpsvm.InputError, match="not rows of the data"):
        qpsvm.audit(X + 0.01, labels, model=path)
    text = path.read_text()
    path.write_text(text.replace("rho ", "rho -").replace("--", ""))
    assert names(qpsvm.audit(X, labels, model=path)) == ["b-sign"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: SVC(), "not fitted"),
        (lambda: LinearSVR(), "LinearSVR"),
        (lambda: SGDClassifier(loss="log_loss").fit(X, y), "loss log_loss"),
        (lambda: SVC().fit(X, np.arange(len(y)) % 3), "classes are 0, 1, 2"),
        (lambda: SVC().fit(X, y == y[0]), "classes are"),
        (lambda: SVC().fit(X[1:], y[1:]), "training data"),
        (lambda: SVC().fit(X[::-1], y[::-1]), "same order"),
    ],
)
def test_a_model_of_something_else_is_refused(model, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.audit(X, y, model=model())


def test_a_nu_svc_keeps_a_C_for_each_pair_in_a_libsvm_file(tmp_path):
    flowers, codes = datasets.load("iris").X, np.repeat([1, 2, 3], 50)
    qpsvm.save_model(qpsvm.NuSVC().fit(flowers, codes), path := tmp_path / "m.libsvm")
    assert qpsvm.audit(flowers, codes, model=path).optimal


def test_a_nu_svc_without_a_margin_is_not_called_wrong():
    line, labels = np.arange(8.0)[:, None], [0, 1] * 4
    with pytest.warns(UserWarning, match="Raise ν"):
        model = qpsvm.NuSVC(nu=0.3, kernel="linear").fit(line, labels)
    with pytest.raises(qpsvm.InputError, match="no α to audit"):
        qpsvm.audit(line, labels, model=model)
