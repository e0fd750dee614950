"""The result of `grade`, and how it prints."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from qpsvm.text import Printable, Table, count, figure, json_ready
from qpsvm.verify.grade.arguments import arguments
from qpsvm.verify.grade.trials import FAILURES, Trial

_OUTCOMES = "passed", *FAILURES, "skipped"
_MOST_SHOWN = 12  # rows of data
_MOST_FAILURES = 4  # of a group


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard(Printable):
    solver: str
    tol: float
    time_limit: float
    groups: dict[str, dict[str, Trial]]  # group → case → trial
    shrunk_from: str | None = None  # the case that `smallest` came from
    smallest: Trial | None = None
    minimal: bool = False  # whether shrinking ended before its time did
    gap: float | None = None  # if given, it decided in place of tol
    strict: bool = False  # whether a skipped case fails

    @property
    def trials(self) -> dict[str, Trial]:
        return {name: trial for group in self.groups.values() for name, trial in group.items()}

    @property
    def counts(self) -> Counter[str]:
        return Counter(trial.outcome for trial in self.trials.values())

    @property
    def passed(self) -> bool:
        """Whether the solver took at least one case, and passed all that it took."""
        if self.strict and self.counts["skipped"]:
            return False
        return self.counts["passed"] > 0 and not any(t.failed for t in self.trials.values())

    def __bool__(self) -> bool:
        return self.passed

    def check(self) -> None:
        """For a test: raise AssertionError, with the scorecard as its message, unless it passed."""
        __tracebackhide__ = True  # pytest then shows the caller's line and not this one
        if not self.passed:
            raise AssertionError(f"{self.sentence}\n\n{self}")

    @property
    def sentence(self) -> str:
        counts = self.counts
        taken = counts.total() - counts["skipped"]
        skipped = f"; {counts['skipped']} skipped" if counts["skipped"] else ""
        if skipped and self.strict:
            skipped += ", which fails under `strict`"
        if not taken:
            return "FAILED: the solver took none of the cases."
        head = "Passed" if self.passed else "FAILED"
        return f"{head}: {counts['passed']} of {count(taken, 'case')} right{skipped}."

    @property
    def why(self) -> str:
        """In a line, why the solver failed, if it did: its commonest cause, or else fault."""
        failed = [trial for trial in self.trials.values() if trial.failed]
        if not failed:
            return "" if self.passed else f"it skipped {count(self.counts['skipped'], 'case')}"
        named = [trial for trial in failed if trial.audit is not None and trial.audit.causes]
        faults = Counter((trial.outcome, trial.fault) for trial in named or failed)
        (outcome, fault), times = faults.most_common(1)[0]
        return f"{outcome} on {times} of {count(len(failed), 'failed case')}: {fault}"

    @property
    def terms(self) -> str:
        """What it takes to pass a case."""
        mark = f"gap = {self.gap:g}" if self.gap else f"tol = {self.tol:g}"
        return f"{mark}, {self.time_limit:g} s a case"

    @property
    def measure(self) -> str:
        """What `error` measures."""
        return "gap" if self.gap else "KKT"

    def error(self, trial: Trial) -> float | None:
        """The answer's largest KKT violation, or its objective gap if that decides."""
        if (audit := trial.audit) is None or audit.refusal:
            return None
        if self.gap:
            return audit.objective_gap.value if audit.objective_gap else None
        return audit.certificate.violation if audit.certificate else None

    def table(self) -> Table:
        shown = [o for o in _OUTCOMES if o == "passed" or self.counts[o]]
        rows = [["group", "cases", *shown]]
        for name, group in self.groups.items():
            counts = Counter(trial.outcome for trial in group.values())
            rows.append([name, str(len(group)), *(str(counts[o] or "–") for o in shown)])
        return Table(rows)

    def _failures(self) -> Table:
        """The first few of each group."""
        rows = [["failed case", "outcome", self.measure, "why"]]
        for group, trials in self.groups.items():
            failed = [(name, trial) for name, trial in trials.items() if trial.failed]
            for name, trial in failed[:_MOST_FAILURES]:
                rows.append([name, trial.outcome, figure(self.error(trial), ".0e"), trial.fault])
            if more := len(failed[_MOST_FAILURES:]):
                rows.append([f"… {more} more in {group}", "", "", ""])
        return Table(rows, left=(0, 1, 3))

    def _smallest(self, trial: Trial) -> list[str | Table]:
        given = arguments(trial.problem)
        X, y, pairs = given.pop("X"), given.pop("y"), given.pop("pairs", None)
        cut_short = "Failing data, shrunk while time allowed"
        head = "Smallest failing data" if self.minimal else cut_short
        lines = [f"{head}, from {self.shrunk_from}: {count(len(y), 'row')}."]
        if len(y) <= _MOST_SHOWN and X.size <= _MOST_SHOWN**2:
            labels = y if (y % 1).any() else y.astype(int)
            lines += [f"X = {X.tolist()}", f"y = {labels.tolist()}"]
            lines += [] if pairs is None else [f"pairs = {pairs.tolist()}"]
        else:
            lines.append("They are in `smallest.problem`, and in the output of --json.")
        lines.append(", ".join(f"{name} = {value!r}" for name, value in given.items()))
        details = [f"{trial.message}."] if trial.audit is None else trial.audit.findings()
        return ["\n".join(lines), *details]

    def parts(self) -> list[str | Table]:
        parts: list[str | Table] = [f"{self.solver}: {self.terms}", self.table()]
        if any(trial.failed for trial in self.trials.values()):
            parts.append(self._failures())
        if self.smallest:
            parts += self._smallest(self.smallest)
        return [*parts, "\n".join([*self._remarks(), self.sentence])]

    def _remarks(self) -> list[str]:
        """Why cases were skipped, and the first bad step from which the solver recovered."""
        reasons = {t.message for t in self.trials.values() if t.outcome == "skipped" and t.message}
        slips = [
            f"{name} passed in spite of a bad step. {t.audit.bad_step.sentence}"
            for name, t in self.trials.items()
            if t.outcome == "passed" and t.audit is not None and t.audit.bad_step
        ]
        slips += [t.message for t in self.trials.values() if t.audit is not None and t.message]
        return [*(f"Skipped: {reason}" for reason in sorted(reasons)[:3]), *slips[:1]]

    def to_dict(self) -> Any:
        cases = [
            {"name": name, "group": group, "outcome": t.outcome, "why": t.fault or None}
            | {"seconds": t.seconds, "error": self.error(t)}
            for group, trials in self.groups.items()
            for name, t in trials.items()
        ]
        smallest = None
        if trial := self.smallest:
            given = arguments(trial.problem)
            smallest = {"from": self.shrunk_from, "minimal": self.minimal} | given
            smallest |= {"kernel": repr(given["kernel"]), "why": trial.fault}
            smallest["audit"] = None if trial.audit is None else trial.audit.to_dict()
        head = {"solver": self.solver, "passed": self.passed, "tol": self.tol}
        head |= {"gap": self.gap, "strict": self.strict}
        return json_ready(head | {"counts": self.counts, "cases": cases, "smallest": smallest})
