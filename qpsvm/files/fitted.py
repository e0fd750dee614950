"""From a solution or a fitted estimator to a Model that a file can hold."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.datasets import Dataset
from qpsvm.errors import InputError
from qpsvm.model import Model
from qpsvm.problem import Problem
from qpsvm.solution import Solution


def as_model(fitted: Any, data: Dataset | None = None) -> Model:
    """A Model from a Solution, an estimator of ours, or a pipeline of StandardScaler and one.

    `data` is what an estimator was fitted on, if it carries names and a scaling.
    """
    if isinstance(fitted, Model):
        model = fitted
    elif isinstance(fitted, Solution):
        if type(fitted.problem).predict is not Problem.predict:
            raise InputError("A model file holds no code, so no `predict` of your own. Use pickle.")
        model, data = fitted.model, data or fitted.problem.data
    elif hasattr(fitted, "steps"):
        model = _from_pipeline(fitted)
    else:
        model = _from_estimator(fitted)
    vectors, kernel = model.support_vectors, model.kernel
    if vectors.ndim != 2:
        raise InputError(f"A model file holds vectors, which {kernel} does not take. Use pickle.")
    if sparse.issparse(vectors):
        model = replace(model, support_vectors=sparse.csr_array(vectors))
    if data is None:
        return model
    if data.scale is not None:
        if model.scale is not None and model.scale is not data.scale:
            raise InputError("The data and the model both standardise. Do it in one place.")
        model = replace(model, mean=data.mean, scale=data.scale)
    names = {key: getattr(data, key, ()) for key in ("feature_names", "columns", "units")}
    return replace(model, label_name=data.label_name, **names)  # type: ignore[arg-type]


def _from_estimator(machine: Any) -> Model:
    if not hasattr(machine, "kernel_"):
        raise InputError(
            f"This {type(machine).__name__} is no fitted model of qpsvm. Pass a Solution, or a "
            "qpsvm.SVC or another of its estimators after fit."
        )
    if getattr(machine, "calibration_", None) is not None or getattr(machine, "break_ties", False):
        raise InputError(
            "A model file holds neither probabilities nor break_ties. "
            "Fit without them, or use pickle."
        )
    model: Model = machine.model_
    return replace(model, feature_names=tuple(getattr(machine, "feature_names_in_", ())))


def _from_pipeline(pipeline: Any) -> Model:
    from sklearn.preprocessing import StandardScaler

    *before, machine = (step for _, step in pipeline.steps)
    if [type(step) for step in before] != [StandardScaler]:
        raise InputError("A model file holds one StandardScaler and no other step. Use pickle.")
    model, scaler = as_model(machine), before[0]
    mean = scaler.mean_ if scaler.with_mean else np.zeros(model.n_features)
    scale = scaler.scale_ if scaler.with_std else np.ones(model.n_features)
    names = tuple(getattr(scaler, "feature_names_in_", ()))
    return replace(model, mean=mean, scale=scale, feature_names=names)
