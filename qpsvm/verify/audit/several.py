"""The result of `audit` for a model of many classes, which is several machines."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qpsvm.text import Printable, Table, count, figure
from qpsvm.verify.audit.hypotheses import Cause
from qpsvm.verify.audit.result import Audit
from qpsvm.verify.compare.result import Verdict

_MOST_SHOWN = 20
_WORST_FIRST = 1, 4, 3, 0  # exit codes


@dataclass(frozen=True, eq=False, repr=False)
class Audits(Printable):
    """The model is optimal if every machine is. The rest is said of the worst."""

    machines: dict[str, Audit]  # by the classes that each separates

    @cached_property
    def _ranked(self) -> list[str]:
        def rank(name: str) -> tuple[int, float]:
            audit = self.machines[name]
            return _WORST_FIRST.index(audit.exit_code), -audit.error

        return sorted(self.machines, key=rank)

    @property
    def worst(self) -> Audit:
        return self.machines[self._ranked[0]]

    @property
    def optimal(self) -> bool:
        return all(self.machines.values())

    def __bool__(self) -> bool:
        return self.optimal

    @property
    def wrong(self) -> bool:
        return any(audit.wrong for audit in self.machines.values())

    @property
    def verdict(self) -> Verdict:
        """`equivalent` is left to each machine, since it takes a reference for all of them."""
        return Verdict.AGREE if self.optimal else self.worst.verdict

    @property
    def exit_code(self) -> int:
        return self.worst.exit_code

    @property
    def status(self) -> str:
        return self.worst.status

    @property
    def causes(self) -> tuple[Cause, ...]:
        return self.worst.causes

    @property
    def sentence(self) -> str:
        passed, machines = (
            sum(map(bool, self.machines.values())),
            count(len(self.machines), "machine"),
        )
        if self.optimal:
            return f"Verdict: {self.verdict}. All {machines} are optimal."
        return f"Verdict: {self.verdict}. Of {machines}, {passed} passed."

    def parts(self) -> list[str | Table]:
        measure = "gap" if self.worst.source.gap else "KKT"
        rows = [["machine", "rows", measure, "limit", ""]]
        for name in self._ranked[:_MOST_SHOWN]:
            audit = self.machines[name]
            state = "optimal" if audit else "NOT optimal" if audit.wrong else "undecided"
            numbers = (
                figure(value, ".1e") for value in (audit.error, audit.source.gap or audit.tol)
            )
            rows.append([name, f"{len(audit.problem.C):,}", *numbers, state])
        if more := len(self._ranked[_MOST_SHOWN:]):
            rows.append([f"… {more:,} more", "", "", "", ""])
        details = ["\n".join(self.worst.notes)]
        if self.optimal:
            return [*filter(None, details), Table(rows, left=(0, 4)), self.sentence]
        worst = f"The worst is {self._ranked[0]}."
        return [Table(rows, left=(0, 4)), worst, *self.worst.parts(), self.sentence]

    def to_dict(self) -> Any:
        return {
            "optimal": self.optimal,
            "verdict": str(self.verdict),
            "explanation": self.sentence,
            "status": self.status,
            "causes": [cause.to_dict() for cause in self.causes],
            "machines": {name: audit.to_dict() for name, audit in self.machines.items()},
        }
