"""From a solution or a fitted estimator to a Model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, dense
from qpsvm.datasets import Dataset
from qpsvm.errors import InputError
from qpsvm.files.model import Model, Task, held_sparse, pairwise
from qpsvm.formulations.contrasts import Contrasts
from qpsvm.formulations.one_class import OneClass
from qpsvm.formulations.regression import Regression
from qpsvm.formulations.weston_watkins import WestonWatkins
from qpsvm.kernels import Linear, Precomputed
from qpsvm.solution import Problem, Solution


def as_model(fitted: Any, data: Dataset | None = None) -> Model:
    """A Model from a Solution, an estimator of ours, or a pipeline of StandardScaler and one.

    `data` is what an estimator was fitted on, if it carries names and a scaling.
    """
    if isinstance(fitted, Model):
        model = fitted
    elif isinstance(fitted, Solution):
        model, data = _from_solution(fitted), data or fitted.problem.data
    elif hasattr(fitted, "steps"):
        model = _from_pipeline(fitted)
    else:
        model = _from_estimator(fitted)
    if data is None:
        return model
    if data.scale is not None:
        if model.scale is not None and model.scale is not data.scale:
            raise InputError("The data and the model both standardise. Do it in one place.")
        model = replace(model, mean=data.mean, scale=data.scale)
    names = {"feature_names": data.feature_names, "columns": getattr(data, "columns", ())}
    return replace(model, label_name=data.label_name, **names)  # type: ignore[arg-type]


def _from_solution(solution: Solution) -> Model:
    problem, w = solution.problem, solution.w
    data, kernel, b = problem.data, problem.kernel, np.array(solution.b)
    task: Task
    more: dict[str, Any] = {}
    if isinstance(problem, Contrasts):
        kernel, coef = problem.pair_kernel.base, problem.coefficients(solution.alpha)
        if isinstance(problem, WestonWatkins):
            task, b, more = "argmax", np.r_[0, solution.intercepts], {"classes": data.classes}
            w = None if w is None else w.reshape(len(b), -1).T
        else:
            task, coef = "ranking", coef[:, 0]
    else:
        coef = problem.Q.coefficients(solution.alpha)
        if w is not None:
            more = {"origin": problem.origin, "offset": np.array(solution.answer.offset.sum())}
        if isinstance(problem, OneClass):
            task, more["threshold"] = "one-class", -1e-12 * problem.unit * float(problem.c[0])
        elif isinstance(problem, Regression):
            task = "regression"
        elif type(problem).predict is Problem.predict:
            task, more["classes"] = "binary", data.classes
        else:
            raise InputError(f"A model file cannot hold a {type(problem).__name__}. Use pickle.")
    used = np.flatnonzero(coef.reshape(len(coef), -1).any(axis=1))
    return Model(task, kernel, _vectors(data.X[used], kernel), coef[used], b, w=w, **more)


def from_pairs(machines: Sequence[Model], rows: Sequence[Array], data: Dataset) -> Model:
    """One Model that votes, from a machine per pair i < j whose +1 is class i.

    `rows` holds, for each machine, the rows of the data that are its support vectors.
    """
    kernel = machines[0].kernel
    used, vector = np.unique(np.concatenate(rows), return_inverse=True)
    pair = np.repeat(np.arange(len(rows)), [len(part) for part in rows])
    entries = np.concatenate([machine.coef for machine in machines]), (vector, pair)
    coef = sparse.csr_array(entries, shape=(len(used), len(machines)))
    w = None
    if isinstance(kernel, Linear):
        stack = sparse.vstack if sparse.issparse(data.X) else np.vstack
        like_X = sparse.csr_array if sparse.issparse(data.X) else np.asarray
        w = stack([like_X(dense(machine.w)[None]) for machine in machines]).T
    b = np.array([machine.intercept for machine in machines])
    return as_model(Model("vote", kernel, data.X[used], coef, b, data.classes, w=w), data)


def _vectors(points: Any, kernel: Any) -> Any:
    if points.ndim != 2 or isinstance(kernel, Precomputed):
        raise InputError(f"A model file holds vectors, which {kernel} does not take. Use pickle.")
    return sparse.csr_array(points) if sparse.issparse(points) else points


def _from_estimator(machine: Any) -> Model:
    if not hasattr(machine, "kernel_"):
        raise InputError(
            f"This {type(machine).__name__} is no fitted model of qpsvm. Pass a Solution, or a "
            "qpsvm.SVC, SVR or OneClassSVM after fit."
        )
    if getattr(machine, "calibration_", None) or getattr(machine, "break_ties", False):
        raise InputError(
            "A model file holds neither probabilities nor break_ties, so it would predict "
            "differently. Fit without them, or use pickle."
        )
    classes, kernel = getattr(machine, "classes_", None), machine.kernel_
    task: Task = "one-class" if hasattr(machine, "offset_") else "regression"
    coef, b = dense(machine.dual_coef_), machine.intercept_
    if classes is not None and len(classes) > 2:
        task, coef = machine.multi_class, pairwise(coef, machine.n_support_)
        if not held_sparse(kernel, coef.shape):
            coef = coef.toarray()
    else:
        task, coef, b = task if classes is None else "binary", coef[0], b.reshape(())
    names = tuple(getattr(machine, "feature_names_in_", ()))
    w = machine.coef_.T if isinstance(kernel, Linear) else None
    vectors = _vectors(machine.support_vectors_, kernel)
    return Model(task, kernel, vectors, coef, b, classes, names, w=w)


def _from_pipeline(pipeline: Any) -> Model:
    from sklearn.preprocessing import StandardScaler

    *before, machine = (step for _, step in pipeline.steps)
    if [type(step) for step in before] != [StandardScaler]:
        raise InputError("A model file holds one StandardScaler and no other step. Use pickle.")
    model, scaler = _from_estimator(machine), before[0]
    mean = scaler.mean_ if scaler.with_mean else np.zeros(model.n_features)
    scale = scaler.scale_ if scaler.with_std else np.ones(model.n_features)
    names = tuple(getattr(scaler, "feature_names_in_", ()))
    return replace(model, mean=mean, scale=scale, feature_names=names)
