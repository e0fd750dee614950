"""One problem put to a solver, and the verdict on what came back."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from qpsvm import clock
from qpsvm.arrays import Array
from qpsvm.errors import InputError
from qpsvm.problem import Problem
from qpsvm.solving.submission import Submission
from qpsvm.verify.audit import examine
from qpsvm.verify.audit.history import as_history
from qpsvm.verify.audit.reference import TIME_LIMIT, Reference
from qpsvm.verify.audit.result import Audit
from qpsvm.verify.grade.runner import Runner

FAILURES = "wrong", "crashed", "refused", "timeout", "undecided"  # the most telling first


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
        names = [cause.name for cause in self.audit.causes]
        names += [f"bad step ({self.audit.bad_step.fault})"] if self.audit.bad_step else []
        return ", ".join(names) or ("nearly optimal" if self.audit.nearly else "no known cause")

    @property
    def vagueness(self) -> int:
        """How little a failure says of the mistake: the more causes it shows, the lower."""
        if self.audit is None:
            return int(self.outcome == "timeout")
        if self.audit.causes:
            return -len(self.audit.causes)
        if self.audit.bad_step or self.audit.given.not_finite:
            return 0
        return 2 if self.audit.nearly else 1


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
