"""What a backend is asked, and what it answers. A backend knows nothing about SVMs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum

from qpsvm.arrays import Array
from qpsvm.qp import QP, Point


@dataclass(frozen=True)
class Settings:
    tol: float = 1e-8  # the accuracy wanted, in units of the objective's gradient
    time_limit: float = float("inf")  # seconds
    max_iterations: int | None = None
    start: Array | None = None  # a feasible x, for backends that can use one
    effort: int = 0  # above 0 when it is asked again, and should take longer if that helps
    # Where the gradient's size is only known from the answer: in place of `tol`, the share of the
    # last equality's multiplier that is wanted. A backend is free to ignore it.
    relative_tol: float | None = None


class Claim(StrEnum):
    """What a backend says of its own answer. Only the certificate makes it true."""

    OPTIMAL = "optimal"
    STOPPED = "stopped"  # it admits falling short
    INFEASIBLE = "infeasible"  # it asserts that the QP is infeasible or unbounded


@dataclass(frozen=True)
class Answer:
    point: Point | None
    claim: Claim = Claim.OPTIMAL
    accuracy: float = 1e-8  # the relative KKT residual that an OPTIMAL claim promises
    iterations: int | None = None
    message: str = ""  # why it stopped, in the solver's words
    # Whether `accuracy` holds only for a restated QP with more variables, such as u = Fᵀx.
    lifted: bool = False


@dataclass(frozen=True)
class Cost:
    """A rough forecast, so that a hopeless run is refused before it starts."""

    seconds: float = 0.0
    bytes: float = 0.0


class Backend(ABC):
    """A QP solver. A subclass needs only `name` and `solve`."""

    name: str
    # A matrix-free backend reads P by rows, so it is not handed a stored, rescaled Gram matrix.
    matrix_free = False
    exact_zeros = False  # True if an α at a bound is exactly there, so that it needs no finish
    warm_starts = True  # False if it cannot use `Settings.start`

    @abstractmethod
    def solve(self, qp: QP, settings: Settings) -> Answer:
        """Solve the QP without printing, and without changing it or any global state."""

    @property
    def solver(self) -> str:
        """The code that does the work. Backends that share it are one witness, not two."""
        return self.name

    def accepts(self, qp: QP) -> bool:
        """Whether the QP has a shape that this backend can take."""
        return True

    def cost(self, qp: QP) -> Cost:
        """The forecast for this QP. It must not compute the entries of P."""
        return Cost()
