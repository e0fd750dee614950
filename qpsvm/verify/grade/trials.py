"""One problem put to a solver, and a failure shrunk to the least data that still show it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from qpsvm import clock
from qpsvm.arrays import Array
from qpsvm.errors import InputError
from qpsvm.kernels.vector import VectorKernel
from qpsvm.problem import Problem, classification
from qpsvm.problem.one_class import OneClass, one_class
from qpsvm.problem.regression import Regression, regression
from qpsvm.problem.squared_slack import SquaredSlack, squared_slack
from qpsvm.solving.submission import Submission
from qpsvm.verify.audit import examine
from qpsvm.verify.audit.history import as_history
from qpsvm.verify.audit.reference import TIME_LIMIT, Reference
from qpsvm.verify.audit.result import Audit
from qpsvm.verify.grade.runner import Runner

FAILURES = "wrong", "crashed", "refused", "timeout", "undecided"  # the most telling first
UNKNOWN = "no known cause"


@dataclass(frozen=True, eq=False)
class Trial:
    problem: Problem
    outcome: str  # passed, skipped, or one of FAILURES
    message: str = ""  # what happened, beyond what the audit says
    audit: Audit | None = None
    seconds: float = 0.0

    @property
    def failed(self) -> bool:
        return self.outcome in FAILURES

    @property
    def fault(self) -> str:
        """What went wrong, in a word or two."""
        if self.audit is None:
            return self.message
        if not self.failed:
            return ""
        if self.audit.refusal:
            return f"answered, but the problem is {self.audit.status}"
        if self.audit.given.not_finite:
            return "NaN or overflow"
        names = [cause.name for cause in self.audit.causes if not cause.alternative]
        names += [f"bad step ({self.audit.bad_step.fault})"] if self.audit.bad_step else []
        return ", ".join(names) or UNKNOWN


class Examiner:
    """Puts problems to one solver and judges what comes back, by `gap` if that is given."""

    def __init__(self, runner: Runner, tol: float, gap: float | None = None) -> None:
        self.runner, self.tol, self.gap = runner, tol, gap
        self._first = "alpha"  # what the solver returns first, as last seen

    def __call__(self, problem: Problem, optimum: ArrayLike | None = None) -> Trial:
        began = clock.now()
        kind, reply = self.runner.run(problem)
        trial = Trial(problem, kind, seconds=clock.now() - began)
        start = None if optimum is None else np.asarray(optimum)
        time_limit = max(TIME_LIMIT, self.runner.time_limit)
        reference = Reference(problem, self.tol, time_limit, start, self.gap)
        if kind == "refused":
            right = optimum is None and reference.refusal
            return replace(trial, outcome="passed" if right else "refused", message=reply)
        if kind != "answered":
            return replace(trial, message=reply)
        try:
            history = as_history(reply.pop("history", None) or None, len(problem.sign))
        except InputError as error:  # the history is an extra, and no reason to fail
            history, trial = [], replace(trial, message=f"The history was ignored. {error}")
        try:
            audit = examine(self._submission(problem, reply), reference, history)
        except InputError as error:
            return replace(trial, outcome="wrong", message=str(error).rstrip("."))
        outcome = "passed" if audit else "wrong" if audit.wrong or audit.refusal else "undecided"
        return replace(trial, outcome=outcome, audit=audit)

    def _submission(self, problem: Problem, parts: dict[str, Array]) -> Submission:
        if (first := parts.pop("first", None)) is not None:
            may_be_alpha = first.size in (len(problem.sign), problem.X.shape[0])
            may_be_w = problem.explicit and first.size == len(
                problem.in_all_columns(problem.origin)
            )
            if may_be_alpha != may_be_w:
                self._first = "alpha" if may_be_alpha else "w"
            parts[self._first] = first
        if {"alpha", "coef"} & parts.keys() and not problem.kernel.is_linear:
            parts.pop("w", None)
        return Submission.of(problem, **parts)


def smallest_failure(
    trial: Trial, examine: Callable[[Problem], Trial], deadline: float
) -> tuple[Trial, bool]:
    """A smaller problem that fails in the same way, and whether the search came to its end."""
    p, kind = trial.problem, _kind(trial)
    if not (isinstance(p.data.X, np.ndarray) and isinstance(p.kernel, VectorKernel)):
        return trial, False
    while True:
        for X, y in _smaller(trial.problem.data.X, trial.problem.data.y):
            if clock.now() > deadline:
                return trial, False
            if problem := _restated(p, X, y):
                tried = examine(problem)
                if tried.outcome == trial.outcome and _kind(tried) == kind:
                    trial = tried
                    break
        else:
            return trial, True


def _restated(p: Problem, X: Array, y: Array) -> Problem | None:
    """The same model of other data; None if they do not suit it, or we cannot state it anew."""
    if (p.C[0] != p.C).any() or len(y) < 2:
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


def _kind(trial: Trial) -> tuple[object, ...]:
    """What must stay the same: the kind of bad step, the causes, or the exception's type."""
    if trial.audit is None:
        return (trial.message.partition(":")[0] if trial.outcome != "timeout" else "",)
    step = trial.audit.bad_step
    return (step.fault,) if step else (trial.fault, len(trial.audit.causes))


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
