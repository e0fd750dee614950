"""What a caller may set for a run."""

import logging
from dataclasses import dataclass

from qpsvm.arrays import DENSE_LIMIT, Array, positive
from qpsvm.backends import Backend, Cost
from qpsvm.check.tolerances import CERTIFIED
from qpsvm.errors import InputError, TooLarge

log = logging.getLogger("qpsvm")
RESULT = {"result": True}  # marks a record of the log that the next should not replace
_LEAST_CHUNK = 10


@dataclass(frozen=True, eq=False)
class Options:
    tol: float = CERTIFIED
    time_limit: float = 600.0  # seconds for one run
    memory_limit: float = DENSE_LIMIT / 2**30  # GB for one run
    start: Array | None = None  # α, or a bare QP's x; a run that cannot use it goes without
    repair: bool = True
    # The tol at which an unrepaired answer is judged, if that is not the one it is asked for.
    pass_mark: float | None = None
    stationary: bool = False  # whether a non-convex problem is solved all the same
    # Without the check, SMO's own stopping rule ends the run, and the certificate waits to be read.
    check: bool = True
    # A finer tol that an unchecked run tries for. Missing it is no failure.
    aim: float | None = None
    max_iterations: int | None = None  # of SMO's pair steps, or DCD's visits to a row
    cache_size: float = 500  # SMO's megabytes for rows of the Gram matrix
    # The most rows that a general backend gets at once. None leaves it to the cost of the run.
    chunk_size: float | None = None
    keep_late: bool = True  # whether chunks that run out of time give what they have, or TooLarge

    def __post_init__(self) -> None:
        positive(self.tol, "tol")
        positive(self.time_limit, "time_limit", infinite=True)
        positive(self.memory_limit, "memory_limit", infinite=True)
        size = self.chunk_size
        if size is not None and positive(size, "chunk_size", infinite=True) < _LEAST_CHUNK:
            raise InputError(f"`chunk_size` is {size:g}. Pass {_LEAST_CHUNK} or more.")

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
                    f"{name} limit of {limit:g} {unit}. Raise `{name}_limit`{other}."
                )
