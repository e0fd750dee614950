"""The keys of the exam questions, against LIBSVM and plain numerics."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.svm import SVC

import qpsvm
from qpsvm.derivations.checking import WrongStep, value
from qpsvm.derivations.questions import KINDS, kernels
from qpsvm.derivations.questions.base import Pages
from qpsvm.derivations.questions.sketch import Sketched
from qpsvm.text.convention import USUAL

OTHER = qpsvm.Notation(alpha="a", b="w0", sign="-", penalty="lambda")


@cache
def invented(kind, seed=1):
    return qpsvm.exercise(kind, seed=seed).questions[0]


def key(question, notation=USUAL):
    return {part: np.array(a.values, float) for part, a in question.answers(notation).items()}


def fit(X, y, C=1e6):
    return SVC(C=C, kernel="linear", tol=1e-10).fit(X, y)


def line(X, y, C=1e6):
    peer = fit(X, y, C)
    return pytest.approx([*peer.coef_[0], *peer.intercept_], abs=1e-4)


@pytest.mark.parametrize("kind", ["remove", "add", "move"])
def test_a_change_of_one_point(kind):
    question = invented(kind)
    X, y, answers = question.problem.X.tolist(), question.problem.sign.tolist(), key(question)
    before = [*answers["w"], *answers["b"]]
    assert before == line(X, y)
    if kind == "remove":
        same = [k + 1 for k in range(6) if before == line(np.delete(X, k, 0), np.delete(y, k))]
        assert answers["removable"].tolist() == same
        del X[question.point - 1], y[question.point - 1]
    elif kind == "add":
        X, y = [*X, question.x], [*y, question.label]
    else:
        X[question.point - 1] = question.to
    assert [*answers["new_w"], *answers["new_b"]] == line(X, y) != before


def test_leave_one_out():
    question = invented("leave-one-out")
    X, y, answers = question.problem.X, question.problem.sign, key(question)
    guesses = [fit(np.delete(X, k, 0), np.delete(y, k)).predict(X[[k]])[0] for k in range(5)]
    assert answers["misclassified"].tolist() == (np.flatnonzero(guesses != y) + 1).tolist()
    assert answers["bound"] == len(fit(X, y).support_) / 5


def test_the_values_of_C_at_which_the_solution_changes():
    question = invented("path")
    X, y, answers = question.problem.X, question.problem.sign, key(question)
    (first,), (second,) = answers["first_change"], answers["second_change"]
    hard = [*answers["w"], *answers["b"]]
    assert line(X, y, first * 1.001) == hard != line(X, y, first * 0.99)
    assert [len(fit(X, y, second * share).support_) for share in (1.01, 0.99)] == [3, 4]
    assert key(question, OTHER)["second_change"] == pytest.approx(1 / (5 * second))


@pytest.mark.parametrize("seed", range(4))
def test_the_step_of_smo_is_the_best_on_its_segment(seed):
    question = invented("smo", seed)
    X, y, C, answers = (
        question.problem.X,
        question.problem.sign,
        question.problem.C[0],
        key(question),
    )
    alpha = np.array(question.quarters) * C / 4
    tried = alpha + np.outer(np.linspace(-C, C, 8001), [-y[0] * y[1], 1, 0, 0])
    tried = tried[((tried > -1e-12) & (tried < C + 1e-12)).all(axis=1)]
    dual = tried.sum(axis=1) - ((tried * y @ X) ** 2).sum(axis=1) / 2
    assert answers["new_alpha"] == pytest.approx(tried[dual.argmax()], abs=1e-3)
    assert answers["ends"] == pytest.approx(tried[[0, -1], 1], abs=1e-3)
    assert answers["errors"] == pytest.approx((X @ (alpha * y @ X) + question.b - y)[:2])
    new = answers["new_alpha"]
    errors = X @ (new * y @ X) + answers["new_b"] - y
    assert errors[:2][(new[:2] > 0) & (new[:2] < C)] == pytest.approx(0)
    assert key(question, OTHER)["new_b"] == -answers["new_b"]


def test_many_optima():
    question = invented("many-optima")
    X, y, answers = question.problem.X, question.problem.sign, key(question)
    w = fit(X, y).coef_[0]
    A, b = np.vstack([X.T * y, y, np.ones(5)]), [*w.round(6), 0, round(w @ w, 6)]
    ranges = [[s * linprog(s * e, A_eq=A, b_eq=b).fun for s in (1, -1)] for e in np.eye(5)]
    assert answers["range"] == pytest.approx(
        next(r for r in ranges if r[1] - r[0] > 1e-4), abs=1e-4
    )


@pytest.mark.parametrize("constant", kernels._CONSTANTS)
def test_which_functions_are_kernels(constant):
    for pattern in kernels._FUNCTIONS:
        question, at = kernels.IsKernel(((pattern, constant),)), (-2, 0, 1, 3)
        formula = pattern.replace("#", str(constant))
        K = np.array([[value(formula, {"u": u, "v": v}) for v in at] for u in at], float)
        valid = (K == K.T).all() and np.linalg.eigvalsh(K).min() > -1e-9
        assert question.kernels == [1] * bool(valid)
        question.write(Pages(USUAL))


@pytest.mark.parametrize("kind", list(KINDS))
def test_each_key_passes_its_checks_in_another_notation(kind):
    invented(kind).write(pages := Pages(OTHER))
    text = qpsvm.derivations.Document("", [*pages.sheet, *pages.key], OTHER).text()
    assert not {"α", "b"} & set(text.replace("(b)", "").replace("₁", " ").split())
    assert "solver" not in text


def test_a_wrong_key_is_not_written():
    question = invented("remove")
    for wrong in {"intercepts": (question.proof.b + 1,)}, {"alpha": (1,) * 6}:
        work = Sketched(question.problem, replace(question.proof, **wrong), USUAL)
        with pytest.raises(WrongStep):
            [work.line(), work.multipliers()]


def test_a_key_in_decimals():
    made = qpsvm.exercise("remove", seed=1, decimals=True)
    assert "w = (0.6, 0.8)" in made.key.text()
