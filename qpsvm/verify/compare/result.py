"""The result of `compare`: the verdict on a set of runs, and how it prints."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from qpsvm.check.convexity import UNDECIDED
from qpsvm.check.optimal_set import OptimalSet
from qpsvm.check.tolerances import SAME_POINT
from qpsvm.datasets import Dataset, listed
from qpsvm.errors import NoSolution
from qpsvm.formulations import Formulation
from qpsvm.problem import Problem
from qpsvm.solution import Run, Solution, Status
from qpsvm.text import Printable, Table, count, figure, joined, json_ready, row_list, shortened


class Verdict(StrEnum):
    """From best to worst."""

    AGREE = "agree"
    EQUIVALENT = "equivalent"
    INCONCLUSIVE = "inconclusive"
    DISAGREE = "disagree"


def _exit_code(verdict: Verdict, status: str) -> int:
    if verdict is Verdict.DISAGREE:
        return 1
    if verdict is Verdict.INCONCLUSIVE:
        return 3
    return 4 if status in ("infeasible", "nonconvex") else 0


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    problem: Problem
    formulations: tuple[Formulation, ...]
    runs: tuple[Run, ...]
    solutions: tuple[Solution | None, ...]  # one per run; None where it gave no point
    solution: Solution | None = None  # a certified optimum, if there is one
    optima: OptimalSet | None = None
    refusal: NoSolution | None = None
    proven_convex: bool = False

    @property
    def solvers(self) -> list[str]:
        """The independent solvers whose runs were their own."""
        blamed = {run.backend for run in self.runs if run.blame == "backend"}
        own = (run for run in self.runs if run.status is Status.OPTIMAL)
        return sorted({run.solver for run in own if run.backend not in blamed})

    @property
    def witness(self) -> Any:
        """The checked evidence that the problem has no solution, if it has none."""
        return self.refusal.witness if self.refusal else None

    @property
    def status(self) -> str:
        if self.refusal:
            return self.refusal.status
        return "optimal" if self.optima else "unknown"

    @property
    def verdict(self) -> Verdict:
        return self._judgement[0]

    @property
    def sentence(self) -> str:
        """The verdict and its reason."""
        return f"Verdict: {self.verdict}. {self._judgement[1]}"

    @property
    def exit_code(self) -> int:
        return _exit_code(self.verdict, self.status)

    @cached_property
    def _judgement(self) -> tuple[Verdict, str]:
        if self.refusal:
            return Verdict.AGREE, str(self.refusal)
        certified = [s for s in self.solutions if s and s.optimal]
        proven = ""
        if certified:
            proven = f"; the optimum is still proven by {count(len(certified), 'certified run')}"
        faults = [run.sentence() for run in self.runs if run.blame == "formulation"]
        faults = list({fault.split()[0]: fault for fault in faults}.values())
        if liars := self._backends(Status.FAULTY):
            faults.append(f"The answer of {liars} is not what it claimed{proven}.")
        if faults:
            return Verdict.DISAGREE, " ".join(faults)
        if _contradict(certified):
            return Verdict.DISAGREE, "Certified runs have different objectives, which cannot be."
        if short := self._backends(Status.REPAIRED, Status.INACCURATE):
            return Verdict.INCONCLUSIVE, f"Runs of {short} fell short{proven}. {self._who_agreed()}"
        if doubts := [run.note for run in self.runs if run.status is Status.INACCURATE]:
            return Verdict.INCONCLUSIVE, f"A run is undecided{proven}: {doubts[0]}."
        if not self.optima:
            return Verdict.INCONCLUSIVE, "No backend could run, so nothing is proven."
        if len(self.solvers) < 2:
            alone = self.solvers[0]
            return Verdict.INCONCLUSIVE, f"Only {alone} ran, and agreement takes two{proven}."
        runs = f"All {len(certified)} runs, from {len(self.solvers)} solvers,"
        verdict, how = _likeness(certified, self.optima)
        return verdict, f"{runs} meet the KKT conditions on their own{how}"

    def _backends(self, *statuses: Status) -> str:
        """The backends that are to blame for runs of these statuses."""
        runs = (run for run in self.runs if run.status in statuses and run.blame == "backend")
        return joined(list(dict.fromkeys(run.backend for run in runs)))

    def _who_agreed(self) -> str:
        if len(self.solvers) > 1:
            return f"On their own, {joined(self.solvers)} agree."
        if self.solvers:
            return f"Only {self.solvers[0]} reached it on its own."
        return "No solver reached it on its own in every run."

    def table(self) -> Table:
        """Formulation × backend: each backend's own answer, and what the finish made of it."""
        head = "formulation", "backend", "status", "own KKT", "moved", "objective", "KKT", "SVs"
        rows = [[*head, "seconds"]]
        for k, (run, s) in enumerate(zip(self.runs, self.solutions, strict=True)):
            repeated = k > 0 and self.runs[k - 1].formulation == run.formulation
            rows.append(
                [
                    "" if repeated else run.formulation,
                    _backend_cell(run),
                    run.status,
                    figure(run.own_kkt, ".0e"),
                    f"{run.pivots:,}" if s else "–",
                    figure(s.objective if s else None),
                    figure(s.certificate.violation if s else None, ".0e"),
                    f"{len(s.support):,}" if s else "–",
                    "shared" if run.same_as else figure(run.seconds, ".3f"),
                ]
            )
        return Table(rows, left=(0, 1, 2))

    def notes(self) -> list[str]:
        """Why runs are not optimal, once for each reason."""
        groups: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for run in self.runs:
            if run.note:
                groups[run.status, run.note][run.formulation].append(run.backend)
        everyone = len({run.backend for run in self.runs})
        return [
            f"{status}: "
            + ", ".join(
                f"{form} with {', '.join(names)}" if len(names) < everyone else form
                for form, names in forms.items()
            )
            + f": {note}."
            for (status, note), forms in groups.items()
        ]

    def legend(self) -> list[str]:
        """What the table's marks mean."""
        lines = []
        if any(run.chunks for run in self.runs):
            lines.append("chunks: the backend solved its QP as a series of small ones, from zero.")
        if any(run.same_as for run in self.runs):
            lines.append("shared: the backend had this same QP in another row, and solved it once.")
        return lines

    def summary(self) -> str:
        """The optimum's numbers, and what they rest on beyond the certificate."""
        if not self.solution:
            return ""
        sentences = [self.solution.summary()]
        if self.solution.proof:
            sentences.append(self.solution.proof.sentence())
        if not self.proven_convex:
            sentences.append(UNDECIDED)
        return " ".join(sentences)

    def parts(self) -> list[str | Table]:
        parts: list[str | Table] = [self.problem.describe(), self.table()]
        if notes := self.legend() + self.notes():
            parts.append("\n".join(notes))
        if self.solution and self.optima:
            parts += [self.summary(), *self.solution.feature_parts()]
            parts += [*self.solution.support_parts(), self.optima.sentence()]
        return [*parts, self.sentence]

    def to_dict(self) -> Any:
        solution, optima, witness = self.solution, self.optima, self.witness
        linear = self.problem.kernel.is_linear
        runs = [
            vars(run)
            | {name: s and getattr(s, name) for name in ("objective", "gap", "support")}
            | {"kkt": s and s.certificate.violation}
            for run, s in zip(self.runs, self.solutions, strict=True)
        ]
        return json_ready(
            _summary(self, self.problem.data)
            | {name: solution and getattr(solution, name) for name in ("objective", "b_interval")}
            | (solution.found() if solution else {})
            | {
                "w": solution.w if solution and linear else None,
                "alpha_unique": optima and optima.unique,
                "support_always": optima and optima.always,
                "support_possible": optima and optima.possible,
                "support_basis": optima and optima.basis,
                "convex": False if self.status == "nonconvex" else self.proven_convex or None,
                "runs": runs,
                "kernel": str(self.problem.kernel),
                "alpha": solution and solution.alpha,
                "exact": solution and solution.proof and solution.proof.to_dict(),
                "witness": witness and witness.to_dict(),
            }
        )


def _backend_cell(run: Run) -> str:
    ways = [way for way, taken in (("dual", run.via), ("chunks", run.chunks)) if taken]
    return run.backend + (f" ({', '.join(ways)})" if ways else "")


def _contradict(certified: list[Solution]) -> bool:
    """Whether one run's lower bound on the optimum lies above another's upper bound."""
    lows, highs = [-np.inf], [np.inf]
    for s in certified:
        primal, dual = s.certificate.primal, s.certificate.dual
        # The last two terms are all that is left where the optimum is 0.
        error = abs(primal) * s.certificate.duality_gap.limit
        error += abs(primal - dual) + abs(s.alpha) @ s.answer.rounding
        lows.append(s.objective - error)
        highs.append(s.objective + error)
    return max(lows) > min(highs)


def _likeness(certified: list[Solution], optima: OptimalSet) -> tuple[Verdict, str]:
    """Whether certified runs found the same optimum, and the end of a sentence that says so."""
    first = certified[0]
    if all(_same(first, other, bool(optima.unique)) for other in certified):
        if optima.unique is None:
            return Verdict.AGREE, ", at the same point."
        return Verdict.AGREE, f", with the same {count(len(first.support), 'support vector')}."
    if optima.unique is False:
        return Verdict.EQUIVALENT, f"; their α differ only because {optima.cause}."
    apart = np.unique(np.concatenate([np.setxor1d(first.support, s.support) for s in certified]))
    rows = row_list(first.problem.numbers(apart), noun=first.problem.noun)
    where = f" (at {rows})" if len(apart) else ""
    return Verdict.EQUIVALENT, f"; they differ{where} in ways that tol cannot tell apart."


def _same(one: Solution, other: Solution, unique: bool) -> bool:
    """The same support set, α and b. Where α is unique, any difference in it is only error."""
    size = SAME_POINT * one.alpha.max()
    offsets = one.answer.offset, other.answer.offset
    return (
        np.array_equal(one.support, other.support)
        and (unique or np.allclose(one.alpha, other.alpha, 0, size))
        and np.allclose(*offsets, SAME_POINT, SAME_POINT * one.answer.unit)
    )


def _summary(result: "Comparison | PairwiseComparison", data: Dataset) -> dict[str, Any]:
    return {
        "status": result.status,
        "verdict": str(result.verdict),
        "explanation": result.sentence,
        "solvers": result.solvers,
        "source_rows": data.source_rows,
        "n_samples": data.X.shape[0],
        "n_features": data.X.shape[1] if data.X.ndim == 2 else None,
    }


@dataclass(frozen=True, eq=False, repr=False)
class PairwiseComparison(Printable):
    """One comparison for each pair of classes. Its verdict is the worst of theirs."""

    data: Dataset
    pairs: dict[tuple[Any, Any], Comparison]

    @property
    def verdict(self) -> Verdict:
        return max((pair.verdict for pair in self.pairs.values()), key=list(Verdict).index)

    @property
    def solvers(self) -> list[str]:
        """The solvers whose runs were their own on every pair that has an optimum."""
        each = [set(pair.solvers) for pair in self.pairs.values() if not pair.refusal]
        return sorted(set.intersection(*each)) if each else []

    @property
    def status(self) -> str:
        order = ["optimal", "unknown", "infeasible", "nonconvex"]
        return max((pair.status for pair in self.pairs.values()), key=order.index)

    @property
    def exit_code(self) -> int:
        return _exit_code(self.verdict, self.status)

    @property
    def sentence(self) -> str:
        pairs = [p for p, c in self.pairs.items() if c.verdict is self.verdict]
        odd = [p for p in pairs if self.pairs[p].refusal] or pairs
        if self.verdict is Verdict.AGREE and self.status == "optimal":
            return f"Verdict: agree. The solvers agree on their own, on all {len(pairs)} pairs."
        return f"{self.pairs[odd[0]].sentence} That is for the classes {listed(odd[0])}."

    def table(self) -> Table:
        """A line for each pair of classes."""
        rows = [["class −1", "class +1", "points", "status", "objective", "SVs", "runs", "verdict"]]
        classes = self.data.classes.tolist()
        for pair, c in self.pairs.items():
            s, optimal = c.solution, sum(run.status is Status.OPTIMAL for run in c.runs)
            found = figure(s.objective if s else None), f"{len(s.support):,}" if s else "–"
            size, names = f"{len(c.problem.sign):,}", shortened(pair, among=classes)
            rows.append([*names, size, c.status, *found, str(optimal), c.verdict])
        return Table(rows, left=(0, 1, 3, 7))

    def parts(self) -> list[str | Table]:
        problem = next(iter(self.pairs.values())).problem
        head = f"{problem.describe(self.data)}; {len(self.data.classes)} classes, pair by pair"
        return [head, self.table(), self.sentence]

    def to_dict(self) -> Any:
        """The keys of a two-class comparison, null where they have no meaning, and `pairs`."""
        pairs = [{"classes": list(pair)} | c.to_dict() for pair, c in self.pairs.items()]
        runs = [run | {"classes": pair["classes"]} for pair in pairs for run in pair["runs"]]
        return dict.fromkeys(pairs[0]) | _summary(self, self.data) | {"runs": runs, "pairs": pairs}
