"""The answers inside an estimator in scikit-learn's style, or inside a Solution."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, as_matrix, dense
from qpsvm.datasets import Dataset, as_dataset
from qpsvm.errors import InputError
from qpsvm.kernels import RBF, Kernel, Polynomial, Sigmoid, as_kernel
from qpsvm.model.model import pairwise
from qpsvm.problem import Problem, classification
from qpsvm.problem.base import unlabelled
from qpsvm.problem.nu import NO_MARGIN, nu_classification, nu_regression
from qpsvm.problem.one_class import one_class
from qpsvm.problem.regression import regression
from qpsvm.problem.squared_slack import squared_slack
from qpsvm.solution import Solution
from qpsvm.solving.submission import Submission
from qpsvm.verify.audit.fitted import (
    Fitted,
    Stated,
    on_rows,
    one_against_one,
    require_classes,
    some_rows,
)
from qpsvm.verify.audit.model_files import read_model_file
from qpsvm.verify.audit.wrong_w import with_constant

_SAME = 1e-6  # the relative difference of a number from itself after a trip through float32
_KERNEL_MACHINES = "NuSVC", "NuSVR", "SVC", "SVR", "OneClassSVM"
_LINEAR_MACHINES = "LinearSVC", "SGDClassifier"


def read_model(model: Any, X: Any, y: Any, stated: Stated) -> list[Fitted]:
    """The machines of an estimator, a Solution, or the LIBSVM model at a path."""
    if isinstance(model, str | os.PathLike):
        return read_model_file(model, X, y, stated)
    if isinstance(model, Solution):
        return [_from_solution(model, X, y, stated)]
    if hasattr(model, "best_estimator_"):  # a search
        return read_model(model.best_estimator_, X, y, stated)
    if hasattr(model, "steps"):  # a pipeline
        return read_model(model[-1], _transformed(model, X), y, stated)
    name, bases = type(model).__name__, {base.__name__ for base in type(model).__mro__}
    kind = next((kind for kind in _KERNEL_MACHINES + _LINEAR_MACHINES if kind in bases), None)
    if kind is None:
        raise InputError(
            f"model is a {name}. Pass a {', '.join(_KERNEL_MACHINES + _LINEAR_MACHINES)} or a "
            "LIBSVM model file."
        )
    if not hasattr(model, "intercept_"):
        raise InputError(f"The {name} is not fitted. Call its fit method first.")
    if kind in _LINEAR_MACHINES:
        return _from_linear_machine(model, kind, as_dataset(X, y, as_matrix), stated)
    return _from_kernel_machine(model, kind, X, y, stated)


def _transformed(pipeline: Any, X: Any) -> Any:
    """X as the last step of the pipeline saw it."""
    for name, step in pipeline.steps[:-1]:
        if hasattr(step, "fit_resample"):
            raise InputError(
                f"The step {name} resamples, so the model was fitted to other rows than these. "
                "Pass the resampled data, and the pipeline's last step as the model."
            )
        if step not in (None, "passthrough"):
            X = replace(X, X=step.transform(X.X)) if isinstance(X, Dataset) else step.transform(X)
    return X


def _from_solution(solution: Solution, X: Any, y: Any, stated: Stated) -> Fitted:
    p, tol = solution.problem, solution.certificate.tol
    if p.model or not p.has_one_intercept:
        raise InputError(
            "This solution is not the usual classifier's. Pass its formulation in place of X."
        )
    stated.refuse_idle("a classifier", "C")
    data, low = as_dataset(X, y, p.kernel.points), p.C.min()
    if len(data.y) != len(p.C):
        raise InputError("This solution is not a two-class SVM of X. Pass one that is.")
    require_classes(p.data.classes, data)
    weights = stated.row_weights(len(p.C)) * (1.0 if p.hard else p.C / low)
    problem = classification(data, None, stated.kernel or p.kernel, stated.C or low, weights)
    b = solution.b if data.classes[1] == p.data.classes[1] else -solution.b
    return Fitted(Submission.of(problem, solution.alpha, b), tol)


def _require_shape(model: Any, data: Dataset) -> None:
    rows, columns = len(data.y), data.X.shape[-1]
    fitted = getattr(model, "shape_fit_", [rows])[0], getattr(model, "n_features_in_", columns)
    if fitted != (rows, columns):
        raise InputError(
            f"The model was not fitted to {rows:,} rows of {columns:,} features. Pass its "
            "training data."
        )


def _class_weights(model: Any, data: Dataset, weights: Array) -> Array:
    """For each row, the weight of its class."""
    from sklearn.utils.class_weight import compute_class_weight

    known = getattr(model, "class_weight_", None)
    if known is None:
        # LinearSVC balances the classes by their sample weights, and SGDClassifier by their sizes.
        balance = {"sample_weight": weights} if np.ptp(weights) and hasattr(model, "dual") else {}
        known = compute_class_weight(
            model.class_weight, classes=model.classes_, y=data.y, **balance
        )
    of_class = dict(zip(model.classes_.tolist(), known, strict=True))
    return np.array([of_class.get(label, 0) for label in data.y.tolist()])


def _kernel(model: Any) -> Kernel:
    if isinstance(own := getattr(model, "kernel_", None), Kernel):
        return own
    if model.kernel == "poly":
        return Polynomial(model.degree, float(model._gamma), model.coef0)
    if model.kernel == "sigmoid":
        return Sigmoid(float(model._gamma), model.coef0)
    return RBF(float(model._gamma)) if model.kernel == "rbf" else as_kernel(model.kernel)


def _support(model: Any, data: Dataset, kept: Array) -> Array:
    """The support vectors' places among the `kept` rows.

    scikit-learn's `support_` skips the rows of weight 0 as it counts, and ours does not.
    """
    support, vectors = np.asarray(model.support_), model.support_vectors_
    among_all = np.searchsorted(kept, support) if np.isin(support, kept).all() else None
    among_kept = support if support.max(initial=0) < len(kept) else None
    comparable = vectors.shape == (len(support), data.X.shape[-1]) and vectors.dtype != object
    for rows in (among_all,) if hasattr(model, "kernel_") else (among_kept, among_all):
        if rows is not None and not (comparable and len(support)):
            return rows
        if rows is not None:
            mine = sparse.csr_array(data.X[kept[rows]])
            if abs(mine - sparse.csr_array(vectors)).max() <= _SAME * abs(mine).max():
                return rows
    raise InputError(
        "The model's `support_` does not point to its support vectors in X. If some sample weights "
        "were 0, pass all as `weights`. Else pass its training data, in the same order and scaling."
    )


def _from_kernel_machine(model: Any, kind: str, X: Any, y: Any, stated: Stated) -> list[Fitted]:
    kernel = as_kernel(stated.kernel or _kernel(model))
    data = unlabelled(X, kernel)[0] if kind == "OneClassSVM" else as_dataset(X, y, kernel.points)
    _require_shape(model, data)
    weights = stated.row_weights(len(data.y))
    kept = np.flatnonzero(weights)
    support, coef, b = _support(model, data, kept), dense(model.dual_coef_), model.intercept_
    data, weights = some_rows(data, kernel, kept), weights[kept]
    problem: Problem
    nu = getattr(model, "nu", 0.5) if stated.nu is None else stated.nu
    by_libsvm, unfinished = not hasattr(model, "kernel_"), bool(getattr(model, "fit_status_", 0))
    if kind in ("SVC", "NuSVC"):
        stated.refuse_idle(*(("a classifier", "C") if kind == "SVC" else ("a NuSVC", "nu")))
        require_classes(model.classes_, data)
        if np.isinf(getattr(model, "equivalent_C_", 0)).any():
            raise InputError(f"This NuSVC has a machine with no α to audit. {NO_MARGIN}")
        side = -1 if len(model.classes_) == 2 else 1  # of two classes, f > 0 means the second
        coef = on_rows(pairwise(side * coef, model.n_support_), support, len(kept))
        statement: Callable[..., Problem] = nu_classification
        price = nu
        if kind == "SVC":  # a NuSVC ignores the weights of classes
            statement, price = classification, stated.C or model.C
            weights = weights * _class_weights(model, data, weights)
        answers = one_against_one(
            data, kernel, price, weights, model.classes_, coef, side * b, statement
        )
    else:
        if kind == "SVR":
            stated.refuse_idle("regression", "C", "epsilon")
            epsilon = model.epsilon if stated.epsilon is None else stated.epsilon
            problem = regression(data, None, kernel, stated.C or model.C, epsilon, weights)
        elif kind == "NuSVR":
            stated.refuse_idle("a NuSVR", "C", "nu")
            problem = nu_regression(data, None, kernel, stated.C or model.C, nu, weights)
        else:
            stated.refuse_idle("one class", "nu")
            problem = one_class(data, kernel, nu, weights)
        answers = {"": Submission.of(problem, support=support, coef=coef, b=b)}
    return [
        Fitted(given, model.tol, name, by_libsvm, unfinished) for name, given in answers.items()
    ]


def _from_linear_machine(model: Any, kind: str, data: Dataset, stated: Stated) -> list[Fitted]:
    """With more than two classes, a machine for each against the rest."""
    stated.refuse_idle("a classifier", "C")
    _require_shape(model, data)
    require_classes(model.classes_, data)
    w, classes = dense(model.coef_), model.classes_
    joint = getattr(model, "multi_class", "") == "crammer_singer"
    foreign = [
        habit
        for habit, has in {
            f"has the loss {model.loss}": model.loss not in ("hinge", "squared_hinge"),
            f"has the penalty {model.penalty}": model.penalty != "l2" and not joint,
            "solves Crammer and Singer's problem": joint,
        }.items()
        if has
    ]
    # LinearSVC is often taken for the textbook's SVM, so by default it is held to that.
    to_own = stated.own_problem or kind == "SGDClassifier"
    if foreign and (to_own or (joint and len(classes) > 2)):
        raise InputError(
            f"This {kind} {foreign[0]}, which qpsvm does not state. Fit it with a hinge or a "
            "squared hinge, the penalty l2, and one class against the rest."
        )
    weights = stated.row_weights(len(data.y))
    by_class = _class_weights(model, data, weights)
    # SGDClassifier minimises the mean loss + ½ alpha ‖w‖².
    C = stated.C or (model.C if kind == "LinearSVC" else 1 / (model.alpha * len(data.y)))
    b, machines = np.broadcast_to(model.intercept_, len(w)), []
    for k, positive in enumerate(classes[-len(w) :]):
        part, prices, sign = data, weights * by_class, 1 if data.classes[-1] == positive else -1
        if len(classes) > 2:  # only the positive class is weighted
            member = data.y == positive
            part, sign = replace(data, y=np.where(member, 1, -1), positive=None), 1
            prices = weights * np.where(member, by_class, 1)
        kept = np.flatnonzero(prices)
        problem = classification(
            some_rows(part, as_kernel(None), kept), None, None, C, prices[kept]
        )
        given = Submission.of(problem, w=sign * w[k], b=sign * b[k])
        habits, own = foreign, None
        if not foreign:
            habits, own = _own_problem(model, problem, sign * w[k], sign * b[k])
        fitted = Fitted(own if own and to_own else given, None, f"{positive} vs the rest")
        if habits:
            note = f"By its settings this {kind} {' and '.join(habits)}."
            fitted = replace(fitted, notes=(note,))
            if not to_own:
                fitted = replace(fitted, habits=" and ".join(habits), own=own)
        machines.append(replace(fitted, unfinished=bool(np.max(model.n_iter_) >= model.max_iter)))
    return machines


def _own_problem(model: Any, p: Problem, w: Array, b: float | None) -> tuple[list[str], Submission]:
    """How a linear model's settings depart from the textbook, and its answer to what they state."""
    data, habits = p.data, []
    if squared := model.loss == "squared_hinge":
        habits.append("squares the hinge")
    if b is None or not model.fit_intercept:
        habits.append("has no intercept")
        b = None
    elif constant := getattr(model, "intercept_scaling", 0):
        habits.append("penalises the intercept")
        data = replace(data, X=with_constant(data.X, constant), feature_names=())
        w, b = np.r_[w, b / constant], None
    C, weights = p.C.min(), p.C / p.C.min()
    own = (squared_slack if squared else classification)(data, None, None, float(C), weights)
    return habits, Submission.of(own.without_intercept() if b is None else own, w=w, b=b)
