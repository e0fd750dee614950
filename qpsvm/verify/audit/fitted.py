"""The answers inside a fitted model, each with the problem that it was fitted to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from qpsvm.arrays import Array, dense
from qpsvm.datasets import Dataset, listed
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel, KernelLike
from qpsvm.problem import Problem, classification
from qpsvm.solving.submission import Submission
from qpsvm.verify.audit.hypotheses import NEAR


@dataclass(frozen=True)
class Stated:
    """What the caller says of the problem. It overrides what the model says."""

    kernel: KernelLike = None
    C: float | None = None
    weights: ArrayLike | None = None
    epsilon: float | None = None
    nu: float | None = None
    own_problem: bool = False

    def refuse_idle(self, kind: str, *used: str) -> None:
        for name in "C", "epsilon", "nu":
            if name not in used and getattr(self, name) is not None:
                raise InputError(f"`{name}` does nothing for {kind}. Leave it out.")

    def row_weights(self, n: int) -> Array:
        """One for each of n rows. A row of weight 0 took no part in the fit."""
        weights = np.ones(n) if self.weights is None else np.asarray(self.weights, dtype=float)
        if weights.shape != (n,) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError(f"weights must be {n} numbers, none negative. Pass one per row.")
        return weights


@dataclass(frozen=True, eq=False)
class Fitted:
    """One machine of a model. Signs are those of the data, whichever class it took for +1."""

    given: Submission
    tol: float | None  # what it was asked for; None if that says nothing of the KKT conditions
    name: str = ""  # among the machines of its model
    # Whether it is LIBSVM's: tol is then absolute, and kernel values were in single precision.
    by_libsvm: bool = False
    unfinished: bool = False  # whether it says that it ran out of iterations
    excuse: str = ""  # why missing its tol would be no fault of its solver
    habits: str = ""  # how its settings depart from `given.problem`
    own: Submission | None = None  # the answer to the problem with those habits, if we can state it
    notes: tuple[str, ...] = ()

    @property
    def relative_tol(self) -> float | None:
        """Its tol in the problem's unit. No tol excuses more than NEAR where that is below 1."""
        if self.tol is None or not self.by_libsvm:
            return self.tol
        return max(self.tol, min(float(f"{self.tol / self.given.unit:.2g}"), NEAR))


def some_rows(data: Dataset, kernel: Kernel, rows: Array) -> Dataset:
    """The data of these rows, which are ascending."""
    if len(rows) == len(data.y):
        return data
    part = data.rows(rows)
    return replace(part, X=kernel.restricted(part.X, rows))


def require_classes(classes: Any, data: Dataset) -> None:
    own, given = np.asarray(classes).tolist(), data.classes.tolist()
    if set(own) != set(given):
        raise InputError(
            f"The model's classes are {listed(own)}, but y has {listed(given)}. Pass the data "
            "that it was fitted to."
        )


def one_against_one(
    data: Dataset,
    kernel: Kernel,
    C: float,
    weights: Array,
    classes: Array,
    coef: Any,
    b: Array,
    statement: Callable[..., Problem] = classification,
) -> dict[str, Submission]:
    """The answer for each pair of `classes`, as LIBSVM orders them.

    `coef` has a row per row of the data and a column per pair. f > 0 means the first of a pair.
    `statement` gives a pair's problem from C, which for a ν-SVM is ν.
    """
    coef, order, answers = sparse.csc_array(coef), data.classes.tolist(), {}
    for k, (first, second) in enumerate(combinations(np.asarray(classes).tolist(), 2)):
        rows = np.flatnonzero((data.y == first) | (data.y == second))
        negative, positive = sorted((first, second), key=order.index)
        part = replace(some_rows(data, kernel, rows), positive=positive)
        problem = statement(part, None, kernel, C, weights[rows])
        sign = 1 if first == positive else -1
        own = sign * dense(coef[:, [k]])[rows, 0]
        answers[f"{negative} vs {positive}"] = Submission.of(problem, coef=own, b=sign * b[k])
    return answers


def on_rows(coef: Any, rows: Array, n: int) -> Any:
    """The support vectors' coefficients, moved to their rows among n."""
    entries = sparse.coo_array(coef)
    return sparse.csc_array((entries.data, (rows[entries.row], entries.col)), (n, coef.shape[1]))
