"""Answers for which a plausible cause would be false, or a true one is easily missed."""

import re

import cvxopt
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, LinearSVC

import qpsvm
from benchmarks.zoo import qp, signed, smo, standardised
from qpsvm.cli import main

SIX = np.array([[0.0, 0], [1, 0], [0, 1], [3, 3], [4, 3], [3, 4]]), np.repeat([-1.0, 1], 3)
OVERLAP = qpsvm.datasets.load("overlap")
X, y = OVERLAP.X * [1, 3] + 1, OVERLAP.y.astype(float)
FIVE = qpsvm.KernelDual(qpsvm.datasets.load("five-points"), kernel=qpsvm.Polynomial(), C=100)


def names(result):
    assert result.wrong
    return [cause.name for cause in result.causes]


def multipliers(model):
    return {"support": model.support_, "coef": model.dual_coef_}


def test_an_unfinished_smo_on_three_rows_says_nothing_of_C():
    points, labels = [[1, 1], [3, 2], [-1, -1]], [1, 1, -1]
    result = qpsvm.audit(points, labels, alpha=[0.22, 0, 0.22], b=0.12, C=np.inf, tol=1e-3)
    assert (names(result), result.suspects) == ([], ())
    assert "The cause is not known" in str(result)
    assert "1.44 % short" in str(result)  # 0.44 − 4 · 0.22² against 0.25


def test_one_number_that_fits_two_mistakes_proves_neither():
    # The optimum is ½ on both rows. A quarter is what C = ¼ gives, and what dropping the ½ does.
    result = qpsvm.audit([[0], [2]], [-1, 1], alpha=[0.25, 0.25])
    assert names(result) == []
    assert [suspect.name for suspect in result.suspects] == ["half-dropped"]
    assert "cannot tell" in str(result)


def test_sgd_on_three_equal_points_is_nearly_optimal():
    points, labels = [[2.0]] * 3, [1, -1, -1]
    for answer in {"w": [0], "b": -0.9968}, {"w": [1e-9], "b": -0.9968, "gap": 1e-3}:
        result = qpsvm.audit(points, labels, C=1e4 / 3, **answer)
        assert set(names(result)) <= {"b-wrong"}
        assert "nearly optimal" in str(result)
    model = SGDClassifier(random_state=0).fit(points, labels)
    assert "intercept is missing" not in str(qpsvm.audit(points, labels, model=model))


def test_a_converged_answer_to_something_else_did_not_stop_early():
    def audit(K, **problem):
        alpha, b = smo(K, y, 1.0, tol=1e-10)
        result = qpsvm.audit(X, y, alpha=alpha, b=b, **problem)
        assert "stopped early" not in str(result)
        return names(result)

    rbf = {"kernel": qpsvm.RBF(0.5)}
    assert audit(np.exp(-0.5 * cdist(X, X)), **rbf) == ["other-kernel"]
    assert audit(1 / (1 + 0.5 * cdist(X, X) ** 2), **rbf) == []
    assert audit(qpsvm.RBF(0.5)(standardised(X)), **rbf) == ["standardised"]
    assert audit(qpsvm.Linear()(standardised(X))) == ["standardised"]


def test_a_multiple_of_the_optimum_is_no_step_of_smo():
    # Rows 1 and 4 are of one class, so any multiple leaves their margins level.
    result = qpsvm.audit(FIVE, alpha=np.array([0, 5 / 2, 0, 22 / 3, 29 / 6]) / np.pi)
    assert names(result) == []


@pytest.mark.parametrize(("rows", "expected"), [([1, 3], []), ([0, 3, 4], ["wrong-support"])])
def test_a_wrong_guess_of_the_support_vectors(rows, expected):
    points, labels = np.array([[1.0], [2], [4], [5], [6]]), np.array([1.0, 1, -1, -1, 1])
    Q, sign = signed(qpsvm.Polynomial()(points), labels)[np.ix_(rows, rows)], labels[rows]
    system = np.block([[Q, sign[:, None]], [sign, 0]])
    *alpha, b = np.linalg.solve(system, np.r_[np.ones(len(rows)), 0])
    assert names(qpsvm.audit(FIVE, support=rows, alpha=alpha, b=b)) == expected


@pytest.mark.filterwarnings("ignore:Liblinear failed")
@pytest.mark.parametrize(
    "options", [{"penalty": "l1"}, {"max_iter": 2}, {"multi_class": "crammer_singer"}], ids=str
)
def test_linear_svc_is_not_the_optimum_of_a_problem_that_it_did_not_solve(options):
    data = qpsvm.datasets.load("breast-cancer").rows(np.arange(0, 569, 4)).standardized()
    result = qpsvm.audit(data, model=LinearSVC(random_state=0, **options).fit(data.X, data.y))
    assert names(result) == (["stopped-early"] if "max_iter" in options else [])
    assert "of that problem" not in str(result)


def heart_or_overlap(request, name):
    if name == "overlap":
        return X, y
    data = qpsvm.read(request.getfixturevalue("data_dir") / "libsvm" / name)
    return data.compact().X, data.y


@pytest.mark.parametrize("name", ["overlap", "heart_scale"])
def test_an_unfinished_alpha_does_not_hide_a_wrong_b(request, name):
    points, labels = heart_or_overlap(request, name)
    model = SVC(kernel="linear", tol=0.5).fit(points, labels)
    answer = multipliers(model)
    assert set(names(qpsvm.audit(points, labels, **answer, b=model.intercept_))) <= {
        "stopped-early"
    }
    assert "b-wrong" in names(qpsvm.audit(points, labels, **answer, b=model.intercept_ + 1))


def test_a_mistake_in_the_dual_does_not_hide_one_in_b_nor_the_reverse():
    alpha, b = qp(signed(2 * X @ X.T, y), y, 1.0)
    assert names(qpsvm.audit(X, y, alpha=alpha, b=b)) == ["half-dropped"]
    assert names(qpsvm.audit(X, y, alpha=alpha, b=-b)) == ["half-dropped", "b-sign"]
    alpha, b = qp(signed(X @ X.T, y), y, 0.03)
    assert names(qpsvm.audit(X, y, w=X.T @ (alpha * y), b=-b)) == ["other-C", "b-sign"]


@pytest.mark.parametrize("data", [SIX, (X, y)], ids=["six", "overlap"])
def test_labels_left_out_and_a_line_that_is_not_rescaled(data):
    points, labels = data
    alpha, b = qp(points @ points.T, labels, 1.0)
    assert names(qpsvm.audit(points, labels, alpha=alpha, b=b)) == ["labels-left-out"]
    alpha, b = qp(signed(points @ points.T, labels), labels, 1.0)
    w = points.T @ (alpha * labels)
    assert names(qpsvm.audit(points, labels, w=w / 2, b=b / 2)) == ["not-rescaled"]


def test_the_optimum_as_slides_print_it(capsys):
    five = ["audit", "five-points", "--kernel", "poly", "-C", "100", "--b", "9"]
    assert main([*five, "--alpha", "0,2.5,0,7.333,4.833"]) == 1
    printed = capsys.readouterr().out
    assert "the optimum, rounded to three decimals" in printed
    assert "stopped early" not in printed
    assert "rounded" not in names(qpsvm.audit(FIVE, alpha=[0, 2.5, 0, 7.335, 4.835], b=9))
    assert names(qpsvm.audit([[0], [3]], [-1, 1], w=[0.667], b=-1)) == ["rounded"]


@pytest.mark.parametrize("seed", range(12))
def test_advice_works_when_it_is_followed(seed):
    rng = np.random.default_rng(seed)
    alpha, b = smo(X @ X.T, y, 1.0, tol=10 ** rng.uniform(-4, -2))
    answer = {"alpha": alpha.round(rng.integers(5, 9)), "b": b + rng.normal() / 300}
    if seed % 2:
        answer = {"w": X.T @ (alpha * y) + rng.normal(size=2) / 100, "b": answer["b"]}
    result = qpsvm.audit(X, y, **answer)
    keyword, value = re.search(
        r"passes at `(tol|gap)=(.*?)`", " ".join(result.explanation())
    ).groups()
    assert result.wrong
    assert qpsvm.audit(X, y, **answer, **{keyword: float(value)}).optimal


@pytest.mark.parametrize("model", [SVC(), qpsvm.SVC(), SVR()], ids=["SVC", "ours", "SVR"])
def test_sample_weights_of_zero(model):
    weights = np.resize([0, 1, 2.0], len(y))
    model.fit(X, y, sample_weight=weights)
    result = qpsvm.audit(X, y, model=model, weights=weights)
    assert result.optimal
    assert result.points().index.unique().tolist() == np.flatnonzero(weights).tolist()
    if type(model) is SVC:
        with pytest.raises(qpsvm.InputError, match="sample weights"):
            qpsvm.audit(X, y, model=model)


def test_a_pipeline_that_resamples_is_refused_for_that():
    class Resampler:
        def fit_resample(self, X, y):
            return X[::2], y[::2]

    pipeline = Pipeline([("smote", Resampler()), ("svc", SVC().fit(X[:40], y[:40]))])
    with pytest.raises(qpsvm.InputError, match="smote resamples"):
        qpsvm.audit(X, y, model=pipeline)


def test_w_in_the_order_in_which_phi_is_printed():
    # f(u) = (2/3) u² − (16/3) u + 9
    printed = [2 / 3, -16 / 3 / 2**0.5, 0]
    assert qpsvm.audit(FIVE, w=printed, b=9).optimal
    assert qpsvm.audit(FIVE, w=printed[::-1], b=9).optimal
    assert qpsvm.audit(FIVE, w=np.roll(printed, 1), b=9).wrong
    assert names(qpsvm.audit(FIVE, w=printed, b=-9)) == ["b-sign"]
    xor = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1]
    # φ(u) = (u₁², √2 u₁u₂, u₂², √2 u₁, √2 u₂, 1), and f(u) = u₁u₂
    assert qpsvm.audit(*xor, w=[0, 0.5**0.5, 0, 0, 0, 0], b=0, kernel=qpsvm.Polynomial()).optimal


def converged(K, labels, C, floor=0.0, balance=0.0):
    """The optimum of a dual with floor ≤ α ≤ C and Σαy = balance."""
    n = len(labels)
    box = np.r_[-np.eye(n), np.eye(n)], np.repeat([-floor, C], n)
    parts = K * np.outer(labels, labels), -np.ones(n), *box, labels[None], float(balance)
    options = {"show_progress": False, "abstol": 1e-11, "reltol": 1e-11, "feastol": 1e-11}
    found = cvxopt.solvers.qp(*map(cvxopt.matrix, parts), options=options)
    return {"alpha": np.ravel(found["x"]), "b": found["y"][0]}


@pytest.mark.parametrize(
    ("seed", "fault"), [(0, "floor"), (6, "floor"), (18, "floor"), (15, "balance")]
)
def test_the_optimum_of_an_unknown_problem_gets_no_cause(seed, fault):
    rng = np.random.default_rng(seed)
    labels = np.r_[1, -1, np.where(rng.random(8) < 0.45, 1.0, -1)[2:]]
    points = rng.normal(size=(8, 3)) * 1.5 + labels[:, None] * rng.choice([0.5, 1.5]) + 1
    C, kernel = float(rng.choice([0.1, 1, 10])), qpsvm.Linear()
    if fault == "balance":
        points, kernel = np.round(points), qpsvm.RBF(0.3)
    change = {"floor": {"floor": 0.01 * C}, "balance": {"balance": 0.3 * C}}[fault]
    answer = converged(kernel(points), labels, C, **change)
    assert names(qpsvm.audit(points, labels, kernel=kernel, C=C, **answer)) == []
