"""What can be said of a wrong answer without knowing its cause. All advice here is tried first."""

import numpy as np

from qpsvm.qp.residuals import Residual
from qpsvm.solving.submission import Submission
from qpsvm.verify.audit.hypotheses import NEAR
from qpsvm.verify.audit.reference import Reference
from qpsvm.verify.audit.unfinished import next_step

# The marks that are advised, from 1e-14 up: 1, 2 and 5 times a power of ten.
_MARKS = [float(f"{digit}e{power}") for power in range(-14, -1) for digit in (1, 2, 5)]
_TRIES = 6


def looser_tol(given: Submission, violation: float, reference: Reference) -> float | None:
    """A tol up to NEAR at which the whole answer passes."""
    for tol in [mark for mark in _MARKS if max(violation, reference.tol) < mark <= NEAR][:_TRIES]:
        if (reading := reference.judge(given, tol)) and reading.certificate.optimal:
            return tol
    return None


def looser_gap(found: Residual) -> float | None:
    """A gap up to NEAR within which the objective lies."""
    return next((mark for mark in _MARKS if found.value + found.rounding < mark <= NEAR), None)


def shortfall(given: Submission, reference: Reference) -> str | None:
    """How far below the optimum a feasible α stands, and the step that is left."""
    best, alone = reference.solution, reference.judge(given.without_b())
    if given.alpha is None or not (best and alone and given.problem.has_one_intercept):
        return None
    certificate = alone.certificate
    feasible = certificate.dual_feasibility.holds and certificate.stationarity.holds
    short = (best.objective - certificate.dual) / abs(best.objective or np.inf)
    if certificate.optimal or not feasible or not 0 < short < 1:
        return None
    return (
        f"α is feasible, but {100 * short:.3g} % short of the optimum: {next_step(alone.answer)}. "
        "An unfinished ascent looks like that, and so does the optimum of another problem."
    )
