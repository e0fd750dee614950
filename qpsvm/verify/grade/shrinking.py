"""A failure, cut down to the least data that still show it and tell its cause from others."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from qpsvm import clock
from qpsvm.arrays import Array
from qpsvm.kernels.vector import VectorKernel
from qpsvm.problem import Problem, classification
from qpsvm.problem.nu import Nu
from qpsvm.problem.one_class import OneClass, one_class
from qpsvm.problem.regression import Regression, regression
from qpsvm.problem.squared_slack import SquaredSlack, squared_slack
from qpsvm.verify.grade.trials import Trial


def smallest_failure(
    trial: Trial, examine: Callable[[Problem], Trial], deadline: float
) -> tuple[Trial, bool]:
    """A smaller problem that fails in the same way, and whether the search came to its end."""
    p = trial.problem
    if not (isinstance(p.data.X, np.ndarray) and isinstance(p.kernel, VectorKernel)):
        return trial, False
    while True:
        for X, y in _smaller(trial.problem.data.X, trial.problem.data.y):
            if clock.now() > deadline:
                return trial, False
            if (problem := _restated(p, X, y)) and (tried := _as_before(examine(problem), trial)):
                trial = tried
                break
        else:
            return trial, True


def _restated(p: Problem, X: Array, y: Array) -> Problem | None:
    """The same model of other data; None if they do not suit it, or we cannot state it anew."""
    if (p.C[0] != p.C).any() or len(y) < 2 or isinstance(p, Nu):
        return None
    problem: Problem
    if isinstance(p, Regression):
        problem = regression(X, y, p.kernel, p.C[0], p.epsilon)
    elif isinstance(p, OneClass):
        problem = one_class(X, p.kernel, p.nu)
    elif p.task != "binary" or len(set(y.tolist())) != 2:
        return None
    elif isinstance(p, SquaredSlack):
        problem = squared_slack(X, y, p.kernel, p.price[0])
    else:
        problem = classification(X, y, p.kernel, p.C[0])
    return problem if len(p.c) else problem.without_intercept()


def _as_before(tried: Trial, before: Trial) -> Trial | None:
    """The new trial, if it fails in the same way and proves each cause by itself.

    It is given no other cause, since the smaller the data, the more mistakes fit them by chance.
    """
    if tried.outcome != before.outcome:
        return None
    if tried.audit is None or before.audit is None:
        return tried if _symptom(tried) == _symptom(before) else None
    known = []
    for old in before.audit.causes:
        same = [new for new in tried.audit.causes if (new.part, new.name) == (old.part, old.name)]
        if not same:
            return None
        known.append(replace(same[0], cases=old.cases))
    tried = replace(tried, audit=replace(tried.audit, known=tuple(known)))
    return tried if _symptom(tried) == _symptom(before) else None


def _symptom(trial: Trial) -> tuple[object, ...]:
    """What was seen: the exception's type, or else the kind of bad step and of wrong answer."""
    if (audit := trial.audit) is None:
        return (trial.message.partition(":")[0] if trial.outcome != "timeout" else "",)
    if audit.refusal or audit.given.not_finite:
        return (trial.fault,)
    near = not (audit.causes or audit.bad_step) and bool(audit.nearly)
    return audit.bad_step.fault if audit.bad_step else None, near


def _smaller(X: Array, y: Array) -> Iterator[tuple[Array, Array]]:
    """Simpler data, the largest cuts first: fewer rows, then fewer columns, then fewer digits."""
    n, size = len(y), len(y) // 2
    while size:
        for start in range(0, n, size):
            kept = np.r_[:start, start + size : n]
            yield X[kept], y[kept]
        size //= 2
    if n <= 8:  # no single row can go, but several together may
        for count in range(2, n - 1):
            for rows in map(list, combinations(range(n), count)):
                yield X[rows], y[rows]
    for column in range(X.shape[1]) if X.shape[1] > 1 else ():
        yield np.delete(X, column, 1), y
    for digits in range(4):
        if (X.round(digits) == X).all():
            break
        yield X.round(digits), y
