"""The record of one run: how it ended, and whose work that was."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

from qpsvm.check.tolerances import OWN
from qpsvm.text import count


class Status(StrEnum):
    OPTIMAL = "optimal"
    REPAIRED = "repaired"
    UNCHECKED = "unchecked"  # SMO met its own stopping rule, and no certificate was asked for
    INACCURATE = "inaccurate"
    FAULTY = "faulty"
    SKIPPED = "skipped"
    DIFFERENT = "different"
    INFEASIBLE = "infeasible"
    NONCONVEX = "nonconvex"


Blame = Literal["backend", "formulation"]


@dataclass(frozen=True)
class Run:
    """One formulation through one backend."""

    formulation: str
    backend: str
    status: Status
    note: str = ""  # why, if it is not optimal
    solver: str = ""  # the code behind the backend
    via: str | None = None  # "dual" where the backend served a primal through its dual
    chunks: int = 0  # how many small QPs it solved in place of the whole one
    same_as: str | None = None  # the formulation whose run this shares, as their QPs are one
    blame: Blame | None = None
    own: bool = False  # whether the backend's answer passes as it was returned
    own_kkt: float | None = None  # that answer's largest KKT residual
    raw_gap: float | None = None  # and its duality gap
    iterations: int | None = None
    pivots: int = 0  # how many rows the finish moved to or from a bound
    seconds: float | None = None

    @property
    def succeeded(self) -> bool:
        return self.status in (Status.OPTIMAL, Status.REPAIRED, Status.UNCHECKED)

    def faulty(self, blame: Blame, note: str) -> "Run":
        return replace(self, status=Status.FAULTY, blame=blame, note=note)

    def inaccurate(self, blame: Blame | None, note: str) -> "Run":
        return replace(self, status=Status.INACCURATE, blame=blame, note=note)

    def finished(self) -> "Run":
        """The record of a run that ended at the optimum, by its own work or by ours."""
        if self.own:
            return replace(self, status=Status.OPTIMAL, blame=None, note="")
        note = f"its own answer does not pass at {OWN:g}, and the optimum is the work of qpsvm"
        return replace(self, status=Status.REPAIRED, blame="backend", note=note)

    def sentence(self) -> str:
        how = f"{self.formulation} through {self.backend}"
        if self.via:
            how += " (via its dual)"
        if self.chunks:
            how += f" (in {count(self.chunks, 'chunk')})"
        if self.status is Status.OPTIMAL:
            return f"{how}: certified optimal."
        if self.status is Status.REPAIRED:
            return f"{how}: certified optimal after repair: {self.note}."
        if self.blame == "formulation":
            return f"{self.formulation} does not state the problem: {self.note}."
        return f"{how}: NOT certified ({self.status}): {self.note}."
