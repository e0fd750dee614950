"""The result of `compare`: the verdict on a set of runs, and how it prints."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from qpsvm.datasets import Dataset, listed
from qpsvm.errors import NoSolution
from qpsvm.formulations import Formulation
from qpsvm.kernels import Linear
from qpsvm.solution import Problem, Run, Solution, Status
from qpsvm.text import Printable, Table, count, figure, joined, json_ready, row_list
from qpsvm.verify.optimal_set import OptimalSet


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
    formulations: tuple[type[Formulation], ...]
    runs: tuple[Run, ...]
    solutions: tuple[Solution | None, ...]  # one per run; None where it gave no point
    optima: OptimalSet | None  # None where no run is certified
    refusal: NoSolution | None = None

    @property
    def solution(self) -> Solution | None:
        """A certified optimum, if there is one."""
        return self.optima.solution if self.optima else None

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
        if faulty := self._backends(Status.FAULTY):
            return Verdict.DISAGREE, f"The answer of {faulty} is not what it claimed{proven}."
        if _contradict(certified):
            return Verdict.DISAGREE, "Certified runs have different objectives, which cannot be."
        if short := self._backends(Status.INACCURATE):
            return Verdict.INCONCLUSIVE, f"Runs of {short} fell short{proven}."
        if not self.optima:
            return Verdict.INCONCLUSIVE, "No backend could run, so nothing is proven."
        solvers = {s.run.solver for s in certified}
        if len(solvers) < 2:
            alone = solvers.pop()
            return Verdict.INCONCLUSIVE, f"Only {alone} ran, and agreement takes two{proven}."
        runs = f"All {len(certified)} runs, from {len(solvers)} solvers, meet the KKT conditions"
        verdict, how = _likeness(certified, self.optima)
        return verdict, runs + how

    def _backends(self, status: Status) -> str:
        return joined(list(dict.fromkeys(r.backend for r in self.runs if r.status is status)))

    def table(self) -> Table:
        """Formulation × backend. `KKT` is the largest residual; `raw gap` is before refinement."""
        head = "formulation", "backend", "status", "objective", "KKT", "raw gap", "gap", "SVs"
        rows = [[*head, "seconds"]]
        for k, (run, s) in enumerate(zip(self.runs, self.solutions, strict=True)):
            small = (s.certificate.violation, run.raw_gap, s.gap) if s else (None,) * 3
            rows.append(
                [
                    run.formulation * (k == 0 or self.runs[k - 1].formulation != run.formulation),
                    run.backend[:16] + " (dual)" * bool(run.via),
                    run.status,
                    figure(s.objective if s else None),
                    *(figure(value, ".0e") for value in small),
                    f"{len(s.support):,}" if s else "–",
                    figure(run.seconds, ".3f"),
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
                form + f" with {', '.join(names)}" * (len(names) < everyone)
                for form, names in forms.items()
            )
            + f": {note}."
            for (status, note), forms in groups.items()
        ]

    def parts(self) -> list[str | Table]:
        parts: list[str | Table] = [self.problem.describe(), self.table()]
        if notes := self.notes():
            parts.append("\n".join(notes))
        if self.optima:
            solution = self.optima.solution
            proof = " Proven in exact arithmetic." * bool(solution.proof)
            parts += [solution.summary() + proof, *solution.support_parts(), self.optima.sentence()]
        return [*parts, self.sentence]

    def to_dict(self) -> Any:
        solution, optima, witness = self.solution, self.optima, self.witness
        linear = isinstance(self.problem.kernel, Linear)
        runs = [
            vars(run)
            | {name: s and getattr(s, name) for name in ("objective", "gap", "support")}
            | {"kkt": s and s.certificate.violation}
            for run, s in zip(self.runs, self.solutions, strict=True)
        ]
        return json_ready(
            _summary(self, self.problem.data)
            | {name: solution and getattr(solution, name) for name in ("objective", "b_interval")}
            | {
                "w": solution.w if solution and linear else None,
                "alpha_unique": optima and optima.unique,
                "support_always": optima and optima.always,
                "support_possible": optima and optima.possible,
                "runs": runs,
                "kernel": str(self.problem.kernel),
                "alpha": solution and solution.alpha,
                "exact": solution and solution.proof and solution.proof.to_dict(),
                "witness": witness and witness.to_dict(),
            }
        )


def _contradict(certified: list[Solution]) -> bool:
    """Whether one run's lower bound on the optimum lies above another's upper bound."""
    lows, highs = [-np.inf], [np.inf]
    for s in certified:
        error = abs(s.certificate.primal) * s.certificate.duality_gap.limit
        lows.append(s.objective - error)
        highs.append(s.objective + error)
    return max(lows) > min(highs)


def _likeness(certified: list[Solution], optima: OptimalSet) -> tuple[Verdict, str]:
    """Whether certified runs found the same optimum, and the end of a sentence that says so."""
    first = certified[0]
    if all(_same(first, other, bool(optima.unique)) for other in certified):
        return Verdict.AGREE, f" with the same {count(len(first.support), 'support vector')}."
    if optima.unique is False:
        return Verdict.EQUIVALENT, f"; their α differ only because {optima.cause}."
    apart = np.unique(np.concatenate([np.setxor1d(first.support, s.support) for s in certified]))
    where = f" (at {row_list(apart)})" if len(apart) else ""
    return Verdict.EQUIVALENT, f"; they differ{where} by less than tol can tell."


def _same(one: Solution, other: Solution, unique: bool) -> bool:
    """The same support set, α and b. Where α is unique, any difference in it is only error."""
    size = 1e-6 * one.alpha.max()
    offsets = one.answer.offset, other.answer.offset
    return (
        np.array_equal(one.support, other.support)
        and (unique or np.allclose(one.alpha, other.alpha, 0, size))
        and np.allclose(*offsets, 1e-6, 1e-6 * one.problem.unit)
    )


def _summary(result: "Comparison | PairwiseComparison", data: Dataset) -> dict[str, Any]:
    return {
        "status": result.status,
        "verdict": str(result.verdict),
        "explanation": result.sentence,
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
            return f"Verdict: agree. Every run is certified and agrees, on all {len(pairs)} pairs."
        return f"{self.pairs[odd[0]].sentence} That is for the classes {listed(odd[0])}."

    def parts(self) -> list[str | Table]:
        rows = [["class −1", "class +1", "points", "status", "objective", "SVs", "runs", "verdict"]]
        for pair, c in self.pairs.items():
            s, optimal = c.solution, sum(run.status is Status.OPTIMAL for run in c.runs)
            found = figure(s.objective if s else None), f"{len(s.support):,}" if s else "–"
            size, names = f"{len(c.problem.sign):,}", (listed([name])[:18] for name in pair)
            rows.append([*names, size, c.status, *found, str(optimal), c.verdict])
        problem = next(iter(self.pairs.values())).problem
        head = f"{problem.describe(self.data)}; {len(self.data.classes)} classes, pair by pair"
        return [head, Table(rows, left=(0, 1, 3, 7)), self.sentence]

    def to_dict(self) -> Any:
        """The keys of a two-class comparison, null where they have no meaning, and `pairs`."""
        pairs = [{"classes": list(pair)} | c.to_dict() for pair, c in self.pairs.items()]
        runs = [run | {"classes": pair["classes"]} for pair in pairs for run in pair["runs"]]
        return dict.fromkeys(pairs[0]) | _summary(self, self.data) | {"runs": runs, "pairs": pairs}
