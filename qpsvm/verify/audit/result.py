"""The result of `audit`, and how it prints."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.certificate import Certificate
from qpsvm.check.convexity import proven_convex
from qpsvm.check.optimal_set import OptimalSet, optimal_set
from qpsvm.errors import NoSolution, NotConvex
from qpsvm.problem import Problem
from qpsvm.qp.residuals import Residual
from qpsvm.solution import Solution
from qpsvm.solving.finish import proven_by
from qpsvm.solving.judging import Reading
from qpsvm.solving.submission import Submission
from qpsvm.text import Printable, Table, count, figure, json_ready, row_list, shortened
from qpsvm.verify.audit import measures
from qpsvm.verify.audit.diagnosis import diagnose
from qpsvm.verify.audit.history import BadStep
from qpsvm.verify.audit.hypotheses import Cause
from qpsvm.verify.audit.objective import objective_gap, primal_objective
from qpsvm.verify.audit.reference import Reference
from qpsvm.verify.compare.result import Verdict

if TYPE_CHECKING:
    import pandas as pd

# Causes that a bad step in the history explains better, and those that leave an answer near.
_VAGUE = "stopped-early", "wrong-support", "b-wrong"
_INACCURACIES = "stopped-early", "rounded", "single-precision", "b-wrong"
_MOST_ROWS = 10
_WIDEST = 17  # characters in a cell: the longest name of a condition


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Printable):
    """The verdict on one answer. The reference and the causes are computed when first asked for."""

    given: Submission
    reading: Reading | None  # None where the conditions could not be evaluated
    source: Reference
    steps: int = 0  # of the history
    bad_step: BadStep | None = None
    notes: tuple[str, ...] = ()
    exact_steps: bool = False  # whether the history reaches α by faultless steps of SMO
    # The causes, where more is known: from a model's settings, or from a solver's other cases.
    known: tuple[Cause, ...] | None = None

    @property
    def problem(self) -> Problem:
        return self.given.problem

    @property
    def tol(self) -> float:
        return self.source.tol

    @property
    def certificate(self) -> Certificate | None:
        return self.reading.certificate if self.reading else None

    @cached_property
    def objective_gap(self) -> Residual | None:
        """The answer's primal objective against the optimum, relative to it."""
        if self.given.not_finite or not (best := self.source.solution):
            return None
        with np.errstate(all="ignore"):
            return objective_gap(self.given, best, self.source.gap or self.tol)

    @property
    def error(self) -> float:
        """What the verdict rests on: the gap in the objective, or else the KKT violation."""
        if self.source.gap:
            return self.objective_gap.value if self.objective_gap else np.inf
        return self.certificate.violation if self.certificate else np.inf

    @property
    def _passes(self) -> bool:
        if self.source.gap:
            return bool(self.objective_gap and self.objective_gap.holds)
        return bool(self.certificate and self.certificate.optimal)

    @property
    def _fails(self) -> bool:
        if self.source.gap:
            return bool(self.objective_gap and self.objective_gap.fails)
        return bool(self.certificate and self.certificate.refuted)

    @property
    def refusal(self) -> NoSolution | None:
        """Why the problem has no optimum, if it has none."""
        # An answer that passes has separated the classes, so only convexity is left to doubt.
        return None if self._passes and self.problem.kernel.valid else self.source.refusal

    @property
    def optimal(self) -> bool:
        """Whether the answer is proven optimal at `tol`, or to within `gap` if that was given."""
        return self._passes and not self.refusal

    def __bool__(self) -> bool:
        return self.optimal

    @property
    def wrong(self) -> bool:
        """Whether it is proven not to be. Where rounding or time prevents both, neither is true."""
        refuted = self.given.not_finite or self._fails
        return bool(refuted or (self.refusal and not isinstance(self.refusal, NotConvex)))

    @cached_property
    def reference(self) -> Solution | None:
        """qpsvm's own certified optimum."""
        if not (found := self.source.solution):
            return None
        if self.optima and self.optima.proof:
            found = proven_by(found, self.optima.proof)
        return replace(found, proven_convex=proven_convex(self.problem.dual))

    @cached_property
    def optima(self) -> OptimalSet | None:
        found = self.source.solution
        return optimal_set(found.answer, found.proof) if found else None

    @property
    def status(self) -> str:
        """Of the problem, as in `compare`."""
        if self.refusal:
            return self.refusal.status
        return "optimal" if self.optimal or self.source.solution else "unknown"

    @property
    def verdict(self) -> Verdict:
        if not self.optimal:
            return Verdict.DISAGREE if self.wrong else Verdict.INCONCLUSIVE
        if self.source.gap:
            return Verdict.AGREE
        elsewhere = self.optima and self.optima.unique is False and len(self.differing_rows)
        return Verdict.EQUIVALENT if elsewhere else Verdict.AGREE

    @property
    def exit_code(self) -> int:
        if self.refusal:
            return 4
        return 0 if self.optimal else 1 if self.wrong else 3

    @cached_property
    def explanations(self) -> tuple[Cause, ...]:
        """Every mistake that was tested against a wrong answer and fits it, certain or not."""
        if self.known is not None:
            return self.known
        if self.refusal or not (self.reading and self.wrong):
            return ()
        with np.errstate(all="ignore"):
            causes = diagnose(self.given, self.source, self.exact_steps)
        if self.bad_step and not any(c.certain and c.name not in _VAGUE for c in causes):
            return ()  # the wrong step is then the explanation of α, and of the b that came with it
        return tuple(causes)

    @property
    def causes(self) -> tuple[Cause, ...]:
        """The mistakes that were made: the data tell them from the others."""
        return tuple(cause for cause in self.explanations if cause.certain)

    @property
    def suspects(self) -> tuple[Cause, ...]:
        """Mistakes that would give this answer, although the data cannot tell that one was made."""
        return tuple(cause for cause in self.explanations if not cause.certain)

    @cached_property
    def nearly(self) -> str | None:
        """A looser mark at which a wrong answer passes, such as "tol=0.01"."""
        if self.refusal or not (self.certificate and self.wrong):
            return None
        with np.errstate(all="ignore"):
            tol = measures.looser_tol(self.given, self.certificate.violation, self.source)
        if tol and not self.source.gap:
            return f"tol={tol:g}"
        by_objective = self.source.gap or self.given.alpha is None
        gap = (
            measures.looser_gap(self.objective_gap) if by_objective and self.objective_gap else None
        )
        return f"gap={gap:g}" if gap else None

    @cached_property
    def measured(self) -> tuple[str, ...]:
        """How near a wrong answer comes, unless a mistake explains why it is off."""
        if self.refusal or not (self.reading and self.wrong):
            return ()
        if any(cause.name not in _INACCURACIES for cause in self.causes):
            return ()
        if self.nearly:
            return (f"It is nearly optimal: it passes at `{self.nearly}`.",)
        if any(cause.part == "model" for cause in self.causes) or self.bad_step:
            return ()
        with np.errstate(all="ignore"):
            shortfall = measures.shortfall(self.given, self.source)
        return (shortfall,) if shortfall else ()

    @cached_property
    def failures(self) -> dict[str, Array]:
        """For each condition on single rows that fails, the rows at which it does."""
        return {name: np.unique(self.problem.rows[at]) for name, at in self._failing.items()}

    @cached_property
    def _failing(self) -> dict[str, Array]:
        """The same by constraint, of which a row may have several."""
        judged_by_rows = not (self.optimal or self.source.gap)
        return self.reading.failures() if self.reading and judged_by_rows else {}

    @cached_property
    def differing_rows(self) -> Array:
        """The constraints that fail, or whose α differs from the reference's; the worst first."""
        apart, best = np.zeros(len(self.problem.sign)), self.reference
        if self.reading and best and self.given.alpha is not None and not self.source.gap:
            # An error of tol in the KKT conditions can move α by about its square root.
            apart = abs(self.given.alpha - best.alpha) / best.answer.largest
            apart[apart <= self.tol**0.5] = 0
        if self.reading and self.failures:
            failing = np.concatenate(list(self._failing.values()))
            apart[failing] += apart.max() + abs(self.reading.answer.gradient[failing]) + self.tol
        return np.argsort(-apart, kind="stable")[: np.count_nonzero(apart)]

    def _columns(self, rows: Array) -> dict[str, list[Any]]:
        p, best = self.problem, self.reference
        columns = {
            "label": p.labels,
            "alpha": self.given.alpha,
            "reference alpha": best.alpha if best else None,
            "margin": self.reading.answer.margins if self.reading else None,
            "reference margin": best.margins if best else None,
        }
        shown = {k: v[rows].tolist() for k, v in columns.items() if v is not None}
        if self.optima:
            shown["support"] = [self.optima.role(row) for row in p.rows[rows]]
        if self.failures:
            failing = {name: set(at.tolist()) for name, at in self._failing.items()}
            shown["fails"] = [next((k for k in failing if row in failing[k]), "") for row in rows]
        return {"row": p.numbers(p.rows[rows]).tolist(), **shown}

    def points(self) -> "pd.DataFrame":
        """Per row: both α, both margins, when it is a support vector, and what fails there."""
        import pandas as pd

        return pd.DataFrame(self._columns(np.arange(len(self.problem.sign)))).set_index("row")

    @property
    def sentence(self) -> str:
        """The verdict and its reason."""
        return f"Verdict: {self.verdict}. {self._reason()}"

    def _reason(self) -> str:
        at = f"at tol = {self.tol:.3g}"
        if self.refusal and self._passes:
            return f"The answer meets the KKT conditions, but is not proven optimal. {self.refusal}"
        if self.refusal:
            return f"No answer can be optimal. {self.refusal}"
        if parts := self.given.not_finite:
            return f"NOT optimal: {' and '.join(parts)} holds NaN, infinity or an absurd number."
        if self.source.gap:
            return self._reason_by_objective()
        if not self.certificate:
            return "Undecided: w alone needs an optimum to compare with. Raise `time_limit`."
        if self.optima and self.verdict is Verdict.EQUIVALENT:
            return f"Optimal {at}. It is another optimum than the reference: {self.optima.cause}."
        if self.optimal:
            return f"Optimal {at}."
        if not self.wrong:
            worst = max(self.certificate.conditions, key=lambda c: c.rounding / c.limit)
            return (
                f"Undecided {at}: rounding ({worst.rounding:.0e} in the {worst.name}) hides "
                "whether the answer meets it. Raise tol, lower C or rescale the data."
            )
        # The gap only follows from the other conditions, and is not in their units.
        failing = [c for c in self.certificate.conditions[:4] if c.fails]
        worst = max(failing, key=float, default=self.certificate.duality_gap)
        return f"NOT optimal {at}: the {worst.name} residual is {worst.value:.1e}."

    def _reason_by_objective(self) -> str:
        if not (found := self.objective_gap):
            return "Undecided: `gap` needs an optimum to compare with. Raise `time_limit`."
        at = f"gap = {found.limit:.3g}"
        measured = f"its objective is off the optimum by {found.value:.1e} of it"
        if np.isinf(self.problem.C).any() and not self.problem.softness.all():
            measured = f"its objective, or else a margin, is off by {found.value:.1e}"
        if found.holds:
            return f"Optimal to within {at}: {measured}."
        if found.fails:
            return f"NOT optimal to within {at}: {measured}."
        return f"Undecided at {at}: rounding ({found.rounding:.0e}) hides it. Raise `gap`."

    def _distance(self, reading: Reading, best: Solution) -> str:
        """The answer's objectives and b beside the optimum's."""
        own, b = [f"primal objective {figure(primal_objective(reading.answer))}"], self.given.b
        if self.given.alpha is not None:
            own.append(f"dual objective {figure(reading.certificate.dual)}")
        own.append("no b" if b is None or not len(b) else f"b = {', '.join(map(figure, b))}")
        return f"Answer: {'; '.join(own)}.\nReference: o{best.summary()[1:]}"

    def _rows(self) -> list[str | Table]:
        if not len(rows := self.differing_rows):
            return []
        numbers = self.problem.numbers
        lines = [f"{name}: {row_list(numbers(at))}." for name, at in self.failures.items()]
        cut = f"; the worst {_MOST_ROWS}" if len(rows) > _MOST_ROWS else ""
        lines.append(f"Rows that fail or differ from the reference: {len(rows):,}{cut}.")
        columns = self._columns(np.sort(rows[:_MOST_ROWS]))
        cells = [
            [figure(v, ".6g") if isinstance(v, float) else str(v) for v in values]
            for values in columns.values()
        ]
        if self.problem.task != "regression":
            cells[1] = shortened(columns["label"], _WIDEST, set(self.problem.labels.tolist()))
        header = [name.replace("alpha", "α").replace("reference", "ref.") for name in columns]
        left = [k for k, name in enumerate(columns) if name in ("label", "support", "fails")]
        return ["\n".join(lines), Table([header, *zip(*cells, strict=True)], left)]

    def explanation(self) -> list[str]:
        """The history's first bad step and the causes, as sentences."""
        lines = [f"Cause: {cause.sentence}" for cause in self.causes]
        for k, cause in enumerate(self.causes):
            if cause.cases:
                lines[k] += " This fits {} of the solver's {} wrong answers.".format(*cause.cases)
        lines += self.measured
        if self.suspects:
            lines.append(
                "The data cannot tell the cause. These would explain it, but may be chance:"
            )
            lines += [f"Perhaps: {cause.sentence}" for cause in self.suspects]
        elif self.reading and self.wrong and not (self.refusal or self.causes or self.bad_step):
            lines.append("The cause is not known.")
        if self.bad_step:
            return [f"History: {self.bad_step.sentence}", *lines]
        if self.steps:
            return [f"History: no fault in {count(self.steps, 'step')}.", *lines]
        return lines

    def findings(self) -> list[str | Table]:
        """The comparison with the reference, the verdict and its causes."""
        parts: list[str | Table] = []
        if self.reading and self.reference:
            parts = [self._distance(self.reading, self.reference), *self._rows()]
        elif self.certificate and not self.refusal:
            parts = ["No reference optimum could be certified.", *self._rows()]
        return [*parts, "\n".join([self.sentence, *self.explanation()])]

    def parts(self) -> list[str | Table]:
        notes = [*self.notes, self.reading.note if self.reading else ""]
        head = "\n".join([self.problem.describe(), *filter(None, notes)])
        conditions = self.certificate.parts() if self.certificate and not self.source.gap else ()
        return [head, *conditions, *self.findings()]

    def to_dict(self) -> Any:
        best, certificate = self.reference, self.certificate
        rows = np.sort(self.differing_rows)
        columns = self._columns(rows) | {"row": self.problem.rows[rows].tolist()}  # as audited
        return json_ready(
            {
                "optimal": self.optimal,
                "verdict": str(self.verdict),
                "explanation": self.sentence,
                "status": self.status,
                "tol": self.tol,
                "violation": certificate.violation if certificate else None,
                "gap": certificate.gap if certificate else None,
                "gap_limit": self.source.gap,
                "objective_gap": self.objective_gap.value if self.objective_gap else None,
                "objective": best.objective if best else None,
                "b_interval": best.b_interval if best else None,
                "causes": [cause.to_dict() for cause in self.causes],
                "suspects": [cause.to_dict() for cause in self.suspects],
                "measured": self.measured,
                "bad_step": vars(self.bad_step) if self.bad_step else None,
                "failures": self.failures,
                "rows": [
                    dict(zip(columns, row, strict=True))
                    for row in zip(*columns.values(), strict=True)
                ],
                "source_rows": self.problem.data.source_rows,
                "certificate": certificate.to_dict() if certificate else None,
                "notes": self.notes,
            }
        )
