"""One answer of a backend, and what it is worth."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qpsvm import clock
from qpsvm.backends import Answer
from qpsvm.check.certificate import Candidate, Certificate, agrees_with_numpy, certify
from qpsvm.check.tolerances import OWN
from qpsvm.errors import InputError, SolverFailed
from qpsvm.formulations import Formulation
from qpsvm.qp import QP
from qpsvm.qp.residuals import worst
from qpsvm.solution import Run, Solution
from qpsvm.solving.chunks import Outcome
from qpsvm.solving.claims import false_claim, malformed
from qpsvm.solving.finish import finish
from qpsvm.solving.judging import as_returned
from qpsvm.solving.options import Options
from qpsvm.solving.reductions import Chain, Readout
from qpsvm.solving.stating import read_back

_KERNEL_FAULT = (
    "qpsvm's compiled kernel gives other values than plain numpy, so the backend was handed a "
    "wrong QP; reinstall qpsvm and numba"
)


@dataclass(frozen=True, eq=False)
class Reply:
    formulation: Formulation
    chain: Chain
    qp: QP
    answer: Answer
    options: Options
    run: Run  # the record so far
    began: float  # when the run did, by `clock.now`
    chunked: Outcome | None = None  # if the answer was put together from chunks

    @property
    def late(self) -> bool:
        return clock.now() > self.began + self.options.time_limit

    @cached_property
    def _readout(self) -> Readout | None:
        point = self.answer.point
        if point is None or malformed(self.qp, self.answer):
            return None
        if self.run.via:
            return point.x, point.nu, None
        try:
            return read_back(self.formulation, self.qp, point, self.chain.reduced)
        except (
            InputError
        ) as error:  # the point may be too poor for a right `read`: no one is blamed
            run = self.run.inaccurate(None, f"on the backend's answer, {error}")
            raise SolverFailed.of(run) from error

    @cached_property
    @np.errstate(all="ignore")  # here and below: a diverged solver's answer may overflow
    def raw(self) -> Solution | None:
        """The answer as the problem's (α, b, w), under the strict certificate."""
        if self._readout is None:
            return None
        answer = self.chain.invert(self._readout)
        certificate = certify(answer, self.options.tol)
        return Solution(answer, certificate, replace(self.run, raw_gap=certificate.gap))

    @cached_property
    @np.errstate(all="ignore")
    def fault(self) -> str | None:
        """How the answer belies what the backend claimed for it."""
        if self.chunked:
            return self.chunked.fault
        if self.raw is None:
            return malformed(self.qp, self.answer)
        return None if self.raw.certificate.optimal else false_claim(self.qp, self.answer)

    @cached_property
    @np.errstate(all="ignore")
    def _finished(self) -> Solution:
        if self.chunked and self.chunked.far:
            return self._point()
        # The finish has the rest of the time limit, and at least a tenth of it.
        limit = self.options.time_limit
        return finish(self._point(), max(self.began + limit, clock.now() + limit / 10))

    @np.errstate(all="ignore")
    def _certificate(self, tol: float) -> Certificate:
        """The certificate of the answer as it was returned."""

        def optimum() -> Solution | None:
            return self._finished if self._finished.certificate.optimal else None

        assert self._readout
        alpha, _, w = self._readout
        keeps_w = w is not None and self.chain.original.explicit
        reading = as_returned(self._point().answer, keeps_w, tol, optimum)
        certificate = reading.certificate
        if w is None or keeps_w:
            return certificate
        # This w is in the coordinates of a Gram matrix's factor, so only that can check it.
        reduced = self.chain.reduced
        F = reduced.X[reduced.index]
        drift = abs(F @ (w - F.T @ (reduced.sign * alpha)))
        drift *= self.chain.rescaling.unit / reading.answer.unit
        stationarity = max(certificate.stationarity, worst("stationarity", drift, tol), key=float)
        return replace(certificate, stationarity=replace(stationarity, row=None))

    @cached_property
    def _at_the_mark(self) -> Certificate:
        return self._certificate(OWN)

    @property
    def own(self) -> bool:
        """Whether the answer passes as it was returned."""
        return self.raw is not None and self._at_the_mark.optimal

    @property
    def residual(self) -> float:
        """The largest KKT residual of the answer as it was returned."""
        if self.raw is None:
            return np.inf
        return float(np.nan_to_num(self._at_the_mark.violation, nan=np.inf))

    @property
    def shortfall(self) -> tuple[bool, bool, float]:
        """Sorts answers that do not pass: first those with a point, and worth a finish."""
        return self.raw is None, bool(self.chunked and self.chunked.far), self.residual

    def _recorded(self, run: Run) -> Run:
        run = replace(run, iterations=self.answer.iterations, seconds=clock.now() - self.began)
        return replace(run, own=self.own, own_kkt=self.residual) if self.raw else run

    def _point(self) -> Solution:
        if self.raw:
            return self.raw
        run = self._recorded(self.run)
        if self.fault:
            raise SolverFailed.of(run.faulty("backend", self.fault))
        raise SolverFailed.of(run.inaccurate("backend", self.answer.message))

    def unrepaired(self) -> Solution:
        raw, tol = self._point(), min(self.options.pass_mark or self.options.tol, OWN)
        certificate = self._at_the_mark if tol == OWN else self._certificate(tol)
        return replace(raw, checked=certificate, run=self._recorded(raw.run))

    def judged(self) -> Solution:
        """The solution, finished unless the options forbid it, with its status and the blame."""
        solution = self._finished if self.options.repair else self.unrepaired()
        run = self._recorded(solution.run)
        if self.fault:
            run = run.faulty("backend", self.fault)
        elif not self.own and _kernel_fault(solution.answer):
            run = run.inaccurate(None, _KERNEL_FAULT)
        elif solution.certificate.optimal:
            run = run.finished()
        else:
            fell_short = not (self.own and self.options.repair)
            run = run.inaccurate("backend" if fell_short else None, self._why_uncertified(solution))
        return replace(solution, run=run)

    def _why_uncertified(self, solution: Solution) -> str:
        """Why a solution is not certified, and what to do."""
        certificate = solution.certificate
        failing = [c for c in certificate.conditions if not c.holds]
        first = max(failing, key=lambda c: (c.fails, (c.value + c.rounding) / c.limit))
        if self.late:
            return f"it ran out of time with a gap of {certificate.gap:.1e}; raise `time_limit`"
        if not certificate.refuted:
            return (
                f"rounding ({first.rounding:.0e} in the {first.name}) hides whether it meets tol = "
                f"{certificate.tol:g}; raise tol, lower C or rescale the data"
            )
        said = f" ({self.answer.message})" if self.answer.message else ""
        return f"it fell short{said}: the {first.name} residual is {first.value:.1e}"


@np.errstate(all="ignore")
def _kernel_fault(answer: Candidate) -> bool:
    problem, alpha = answer.problem, answer.alpha
    if problem.explicit:
        return False
    return not agrees_with_numpy(problem, alpha, problem.Q @ alpha - problem.softness * alpha)
