"""Our own optimum of a problem, found only if the audit turns out to need it."""

from dataclasses import dataclass
from functools import cached_property

from qpsvm.arrays import Array, positive
from qpsvm.check.certificate import certify
from qpsvm.check.textbook import textbook_primal
from qpsvm.check.tolerances import CERTIFIED, REFERENCE_CANCELLATION, REFERENCE_SHARE, UNASKED
from qpsvm.errors import InputError, NoSolution, SolverFailed, TooLarge
from qpsvm.formulations import DualForm, PrimalForm
from qpsvm.problem import Problem
from qpsvm.qp import QP
from qpsvm.solution import Solution
from qpsvm.solving import Options, optimum, require_solvable
from qpsvm.solving.finish import with_proof
from qpsvm.solving.judging import Reading, judge
from qpsvm.solving.submission import Submission

TIME_LIMIT = 30.0  # seconds, by default


def checked_tol(tol: float) -> float:
    if positive(tol, "tol") >= 1:
        raise InputError(f"tol is {tol}, at which α = 0 would pass. Pass a tol below 1.")
    return float(tol)


def checked_gap(gap: float | None) -> float | None:
    if gap is not None and positive(gap, "gap") >= 1:
        raise InputError(f"gap is {gap}. It is a share of the optimum: pass 0.01 for 1 %.")
    return None if gap is None else float(gap)


@dataclass(frozen=True, eq=False)
class Reference:
    problem: Problem
    tol: float  # of the audit
    time_limit: float
    start: Array | None = None  # an optimal α, if one is known
    gap: float | None = None  # if given, it decides in place of tol, by the objective alone

    def judge(self, given: Submission, tol: float | None = None) -> Reading | None:
        return judge(given, tol or self.tol, lambda: self.solution)

    @cached_property
    def refusal(self) -> NoSolution | None:
        """Why there is no optimum, if there is none."""
        try:
            require_solvable(self.problem)
        except NoSolution as error:
            return error
        except TooLarge:  # it is undecided, and `solution` finds none
            pass
        return None

    @cached_property
    def solution(self) -> Solution | None:
        """A certified optimum; None if none exists or none was reached within the time limit."""
        options = Options(min(self.tol, CERTIFIED), self.time_limit, start=self.start)
        if self.refusal or not (found := solved(self.problem, options)):
            return None
        # Where Σαᵢyᵢφ(xᵢ) cancels this much, floating point does not pin down w.
        cancels = self.problem.Q.magnitude(found.alpha).max() > REFERENCE_CANCELLATION * self.tol
        if cancels and found.optimal and not found.proof:
            found = with_proof(found, UNASKED) or found
        serves = found.optimal or certify(found.answer, REFERENCE_SHARE * self.tol).optimal
        return found if serves else None


class _Primal(PrimalForm):
    def state(self, problem: Problem) -> QP:
        return textbook_primal(problem)


class TextbookDual(DualForm):
    needs_features = False

    def state(self, problem: Problem) -> QP:
        return problem.stated_dual()


def solved(problem: Problem, options: Options) -> Solution | None:
    """What the fastest backend finds, certified or not. SMO is the one that can use a start."""
    backend = "auto" if options.start is None or len(problem.c) > 1 else "smo"
    try:
        return optimum([_Primal.of(problem), TextbookDual.of(problem)], backend, options)
    except (NoSolution, SolverFailed, TooLarge):
        return None
