"""`tune`: every kernel and C on every fold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.arrays import Array
from qpsvm.datasets import Data, Dataset, Labels
from qpsvm.errors import InputError, SolverFailed, TooLarge
from qpsvm.kernels import KernelLike, Precomputed
from qpsvm.problem import prepare
from qpsvm.problem.regression import regression
from qpsvm.solving import Options
from qpsvm.tuning import grid, workers
from qpsvm.tuning.left_out import LeftOut
from qpsvm.tuning.paths import Folds
from qpsvm.tuning.result import Tuning

_MOST_CLASSES = 200


def tune(
    X: Data,
    y: Labels = None,
    *,
    model: str = "svc",
    kernel: KernelLike | Sequence[KernelLike] = ("linear", "rbf"),
    C: ArrayLike | None = None,
    gamma: ArrayLike | None = None,
    degree: ArrayLike | None = None,
    coef0: ArrayLike | None = None,
    epsilon: float | None = None,
    standardize: bool = False,
    folds: ArrayLike = 5,
    seed: int = 0,
    leave_one_out: bool = False,
    tol: float = 1e-3,
    time_limit: float = 600.0,
    jobs: int = -1,
    scheduler: str | None = None,
) -> Tuning:
    """Choose the kernel and C by cross-validation.

    model: "svc" (one against one for many classes), or "svr" with its `epsilon`.
    kernel, C, gamma, degree, coef0: a value or a list each. A kernel given by name is tried with
        every gamma, degree and coef0. By default C and gamma span powers of 4 that suit the data.
    standardize: scale the features, by each fold's training rows alone.
    folds: how many, dealt at random from `seed` and evenly by class; or a fold for each row.
    leave_one_out: score classes by leaving out each row in turn, with certified fits, in place of
        folds. The scaling is then that of all rows.
    tol, time_limit: for each fit. A setting whose fit does not finish has no score.
    jobs: workers on this machine; -1 is all cores. scheduler: a Dask cluster's address instead.
    """
    named = grid.several(kernel)
    columns = None if isinstance(X, Dataset) else getattr(X, "columns", None)
    for name in named:
        data, checked = prepare(X, y, name)
        X, y = data, None
        if standardize and (data.X.ndim != 2 or isinstance(checked, Precomputed)):
            raise InputError(f"The kernel {checked} has no features. Leave out standardize.")
    if leave_one_out and (model == "svr" or np.ndim(folds) or (folds, seed) != (5, 0)):
        raise InputError(
            "`leave_one_out` is for classes, and takes no folds or seed. Leave it out."
        )
    if model == "svr":
        epsilon = 0.1 if epsilon is None else epsilon
        unit = regression(data, None, named[0], 1, epsilon).unit
        labels, strata = data.y.astype(float), np.zeros(len(data.y))
    elif model != "svc" or epsilon is not None:
        raise InputError("tune takes the model svc, or svr with its epsilon. Choose one of them.")
    else:
        unit, labels = 1.0, _class_numbers(data)
        strata = labels

    # The grids need only the scale of the data, which tells nothing about the labels.
    scaled = data.standardized() if standardize else data
    points = scaled.X
    kernels = grid.kernels(named, points, gamma=gamma, degree=degree, coef0=coef0)
    Cs = np.array([grid.prices(C, kernel, points, unit) for kernel in kernels])
    fold = np.arange(len(labels)) if leave_one_out else grid.deal(folds, strata, seed)
    options = Options(tol, time_limit, check=False)
    kind, rows, parts = (LeftOut, scaled, 1) if leave_one_out else (Folds, data, fold.max() + 1)
    shared = kind(replace(rows, y=labels, positive=None), fold, epsilon, standardize, options)
    units = [(k, *row) for row in zip(kernels, Cs, strict=True) for k in range(parts)]
    losses = np.array(workers.run(shared, units, jobs, scheduler))
    loss = losses.reshape(len(kernels), -1, Cs.shape[1]).sum(axis=1) / len(fold)
    if np.isnan(loss).all():
        raise SolverFailed("No fit finished. Standardise the data, or raise the time limit.")
    scores = 1 - loss if epsilon is None else np.sqrt(loss)
    return Tuning(
        data, tuple(kernels), Cs, scores, fold, epsilon, standardize, columns, leave_one_out
    )


def _class_numbers(data: Dataset) -> Array:
    k = len(data.classes)
    if k < 2:
        raise InputError("There is only one class. Add points of another, or check the labels.")
    if k > _MOST_CLASSES or (k > 20 and 2 * k > len(data.y)):
        raise TooLarge(
            f"There are {k:,} classes in {len(data.y):,} rows; tune takes {_MOST_CLASSES}, of two "
            "rows or more on average. For a label that is a measurement, use the model svr."
        )
    return np.unique(data.y, return_inverse=True)[1]
