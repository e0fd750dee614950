"""Asking a backend, within the limits, and holding it to its own word."""

import logging
from dataclasses import dataclass

from qpsvm.arrays import DENSE_LIMIT, positive
from qpsvm.backends import Answer, Backend, Claim, Cost, Settings
from qpsvm.errors import QPSVMError, TooLarge
from qpsvm.qp import QP
from qpsvm.qp.residuals import normwise_misses

log = logging.getLogger("qpsvm")

# Solvers measure their residuals in slightly different norms. A claim is false only when it is
# off by more than this factor, which no choice of norm explains.
_CLAIM_SLACK = 100


@dataclass(frozen=True)
class Limits:
    tol: float = 1e-8
    time_limit: float = 600.0  # seconds for one run
    memory_limit: float = DENSE_LIMIT / 2**30  # GB for one run

    def __post_init__(self) -> None:
        positive(self.tol, "tol")
        positive(self.time_limit, "time_limit", infinite=True)
        positive(self.memory_limit, "memory_limit", infinite=True)

    def admit(self, cost: Cost, backend: Backend) -> None:
        """Refuse a run before it starts if its forecast is past a limit."""
        # A forecast of under a second is too rough to act on; the limit itself ends such a run.
        for need, limit, floor, unit, name in (
            (cost.bytes / 2**30, self.memory_limit, 0, "GB", "memory"),
            (cost.seconds, self.time_limit, 1, "s", "time"),
        ):
            if need > max(limit, floor):
                other = "" if backend.matrix_free else ", or use KernelDual with smo"
                raise TooLarge(
                    f"This run would need about {float(f'{need:.2g}'):,.10g} {unit}, over the "
                    f"{name} limit of {limit:g} {unit}. Raise it (--{name}-limit){other}."
                )


def ask(backend: Backend, qp: QP, settings: Settings) -> Answer:
    """The backend's answer. A crash is an answer too: it fell short, and the other runs go on."""
    try:
        return backend.solve(qp, settings)
    except QPSVMError:
        raise
    except Exception as error:
        log.debug("%s raised an exception", backend.name, exc_info=True)
        return Answer(None, Claim.STOPPED, message=f"it raised {type(error).__name__}: {error}")


def malformed(qp: QP, answer: Answer) -> str | None:
    """What rules out a backend's answer to a solvable QP at a glance, or None."""
    point = answer.point
    if answer.claim == Claim.INFEASIBLE:
        return "it claimed that the problem has no solution, and no evidence bears that out"
    if point is None:
        return "it claimed success without a point" if answer.claim == Claim.OPTIMAL else None
    shapes = point.x.shape, point.z.shape, point.nu.shape, point.z_box.shape
    if shapes != (qp.q.shape, qp.h.shape, qp.b.shape, qp.q.shape):
        return "its point does not have one entry per variable and per constraint"
    return None if point.finite else "its answer contains NaN or infinity"


def false_claim(qp: QP, answer: Answer) -> str | None:
    """How a well-formed answer falls far short of the accuracy that it claims, or None."""
    if answer.claim != Claim.OPTIMAL or answer.point is None:
        return None
    allowed = _CLAIM_SLACK * max(answer.accuracy, 1e-12)
    for name, miss in normwise_misses(qp, answer.point, lifted=answer.lifted).items():
        if not miss <= allowed:
            return (
                f"it claimed an accuracy of {answer.accuracy:.0e}, but on its own QP the "
                f"{name} residual is {miss:.1e}"
            )
    return None
