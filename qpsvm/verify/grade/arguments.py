"""What a solver is told about a problem, for each model of the family."""

from typing import Any

import numpy as np

from qpsvm.arrays import dense
from qpsvm.errors import InputError
from qpsvm.kernels.vector import VectorKernel
from qpsvm.problem import Problem
from qpsvm.problem.nu import NuClassification, NuRegression
from qpsvm.problem.one_class import OneClass
from qpsvm.problem.ranking import Ranking
from qpsvm.problem.regression import Regression
from qpsvm.problem.squared_slack import SquaredSlack
from qpsvm.problem.weston_watkins import WestonWatkins

_MODELS: dict[type[Problem], str] = {
    Problem: "svc",
    SquaredSlack: "squared-slack",
    Regression: "svr",
    NuClassification: "nu-svc",
    NuRegression: "nu-svr",
    OneClass: "one-class",
    Ranking: "ranking",
    WestonWatkins: "weston-watkins",
}


def model_of(problem: Problem) -> str:
    """The model's name in `FAMILY`."""
    hinge = problem.task == "binary" and problem.separates and not problem.softness.any()
    if type(problem) not in _MODELS or (type(problem) is Problem and not hinge):
        raise InputError("grade takes only the built-in models. Use `audit` for one of your own.")
    return _MODELS[type(problem)]


def arguments(problem: Problem) -> dict[str, Any]:
    """X, y, the model's own numbers and the kernel, in arrays that the solver may write to."""
    p, data = problem, problem.data
    kernel = p.pair_kernel.base if isinstance(p, Ranking | WestonWatkins) else p.kernel
    if not isinstance(kernel, VectorKernel):
        raise InputError(f"grade cannot pass on the kernel {kernel}. Use `audit` for these data.")
    prices = p.price if isinstance(p, SquaredSlack) else p.C
    if (prices != prices[0]).any() or (
        isinstance(p, OneClass | NuClassification) and prices[0] != 1
    ):
        raise InputError("grade passes one C for all rows. Use `audit` for data with weights.")
    C = float(prices[0])
    own: dict[str, Any]
    if isinstance(p, Regression):
        own = {"y": data.y.astype(float), "C": C, "epsilon": p.epsilon}
    elif isinstance(p, NuRegression):
        own = {"y": data.y.astype(float), "C": C, "nu": p.nu}
    elif isinstance(p, NuClassification):
        own = {"y": np.array(p.sign), "nu": p.nu}
    elif isinstance(p, OneClass):
        own = {"y": np.ones(len(data.y)), "nu": p.nu}
    elif isinstance(p, Ranking):
        own = {"y": data.y.astype(float), "C": C, "pairs": np.array(p.pairs, int)}
    elif isinstance(p, WestonWatkins):
        own = {"y": (data.y[:, None] == data.classes).argmax(axis=1), "C": C}
    else:
        own = {"y": np.array(p.sign), "C": C}
    return {"X": np.array(dense(data.X)), **own, "kernel": kernel}
