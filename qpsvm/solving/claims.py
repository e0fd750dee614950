"""Asking a backend, and holding it to its own word."""

import numpy as np

from qpsvm.backends import OURS, Answer, Backend, Claim, Settings
from qpsvm.check.tolerances import CLAIM_FLOOR, CLAIM_SLACK
from qpsvm.errors import InputError, TooLarge
from qpsvm.qp import QP, Point
from qpsvm.qp.residuals import normwise_misses
from qpsvm.solving.options import log


def ask(backend: Backend, qp: QP, settings: Settings) -> Answer:
    """The backend's answer. A crash is an answer too: it fell short, and the other runs go on."""
    try:
        answer: object = backend.solve(qp, settings)
    except Exception as error:
        # Our own backends raise InputError for the user to mend. In another it may be a bug.
        if isinstance(error, InputError if backend.name in OURS else TooLarge):
            raise
        log.debug("%s raised an exception", backend.name, exc_info=True)
        return Answer(None, Claim.STOPPED, message=f"it raised {type(error).__name__}: {error}")
    if isinstance(answer, Answer):
        return answer
    return Answer(None, Claim.STOPPED, message=f"it returned {type(answer).__name__}, not Answer")


def malformed(qp: QP, answer: Answer) -> str | None:
    """What rules out a backend's answer to a solvable QP at a glance, or None."""
    point = answer.point
    if answer.claim == Claim.INFEASIBLE:
        return "it claimed that the problem has no solution, and no evidence bears that out"
    if point is None:
        return "it claimed success without a point" if answer.claim == Claim.OPTIMAL else None
    if not (isinstance(point, Point) and all(map(_is_numeric, vars(point).values()))):
        return "its point is not a Point of four numpy arrays"
    shapes = point.x.shape, point.z.shape, point.nu.shape, point.z_box.shape
    if shapes != (qp.q.shape, qp.h.shape, qp.b.shape, qp.q.shape):
        return "its point does not have one entry per variable and per constraint"
    return None if point.finite else "its answer contains NaN or infinity"


def _is_numeric(part: object) -> bool:
    return isinstance(part, np.ndarray) and part.dtype.kind in "iuf"


def false_claim(qp: QP, answer: Answer) -> str | None:
    """How a well-formed answer falls far short of the accuracy that it claims, or None."""
    if answer.claim != Claim.OPTIMAL or answer.point is None:
        return None
    allowed = CLAIM_SLACK * max(answer.accuracy, CLAIM_FLOOR)
    for name, miss in normwise_misses(qp, answer.point, lifted=answer.lifted).items():
        if not miss <= allowed:
            return (
                f"it claimed an accuracy of {answer.accuracy:.0e}, but on its own QP the "
                f"{name} residual is {miss:.1e}"
            )
    return None
