"""What the page says of one comparison: its verdict, its runs, and its optimum or witness."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qpsvm.check.tolerances import OWN, SAME_POINT
from qpsvm.check.witnesses import HullWitness
from qpsvm.parametric.leave_one_out import LeaveOneOut
from qpsvm.report import stability
from qpsvm.report.derivation import worked_solution
from qpsvm.solution import Solution, Status
from qpsvm.solution.weights import STANDARDISED
from qpsvm.text import Table, figure, shortened
from qpsvm.verify.compare.result import Comparison, PairwiseComparison, Verdict

MOST_ROWS = 500  # of a table with one line a point or a feature
_FAILED = Status.FAULTY, Status.INACCURATE, Status.REPAIRED
_REFUSALS = {"infeasible": "not separable", "nonconvex": "not convex"}

Parts = list[str | Table]


def concern(result: Comparison | PairwiseComparison) -> int:
    """0 if all is well; 1 without an optimum, 2 if inconclusive, and 3 for a disagreement."""
    doubts = {Verdict.INCONCLUSIVE: 2, Verdict.DISAGREE: 3}
    return doubts.get(result.verdict, int(result.status in _REFUSALS))


def outcome(result: Comparison | PairwiseComparison) -> str:
    """The verdict. That there is no optimum matters more than that the solvers agree on it."""
    return _REFUSALS[result.status] if concern(result) == 1 else str(result.verdict)


@dataclass(frozen=True, eq=False)
class Findings:
    result: Comparison
    title: str = ""  # of a pair of classes
    anchor: str = ""
    full: bool = True  # whether it gets its plot, its points and its QPs

    @cached_property
    def worked(self) -> Solution | None:
        """The solution by hand. Only the report of a single problem has one."""
        return None if self.title else worked_solution(self.result)

    @cached_property
    def solution(self) -> Solution | None:
        """The one solution that the page shows: the optimum, or the run that came closest.

        Where many α are optimal, that of the worked solution stands in for the solvers'.
        """
        best, worked = self.result.solution, self.worked
        if best and worked and not np.allclose(best.alpha, worked.alpha, SAME_POINT, 0):
            return worked
        finite = [s for s in self.result.solutions if s and np.isfinite(s.margins).all()]
        return best or min(finite, key=lambda s: s.certificate.violation, default=None)

    @property
    def failed(self) -> list[int]:
        return [k for k, run in enumerate(self.result.runs) if run.status in _FAILED]

    def failures(self) -> list[str]:
        """Which runs failed and why; if none ran, why not."""
        notes = self.result.notes()
        if self.failed:
            return [note for note in notes if note.startswith(_FAILED)]
        return [
            note for note in notes if concern(self.result) > 1 and note.startswith(Status.SKIPPED)
        ]

    def runs(self) -> Table:
        """Every line names its formulation, since on a phone it stands alone."""
        head, *lines = (table := self.result.table()).rows
        named = zip(self.result.runs, lines, strict=True)
        return replace(table, rows=[head, *([run.formulation, *line[1:]] for run, line in named)])

    def run_notes(self) -> list[str]:
        notes = [note for note in self.result.notes() if note not in self.failures()]
        if self.solution:
            notes.append(
                "“Own KKT” is the largest residual of the backend's answer as it returned it. Up "
                f"to {OWN:g} the run counts for its solver. The finish then moved so many rows to "
                "or from a bound, and “KKT” is the residual after that. “(dual)” marks a primal "
                "that was solved through its dual."
            )
        return notes + self.result.legend()

    def optimum(self) -> Parts:
        solution, optima = self.solution, self.result.optima
        if not (solution and optima):
            return []
        support = f"{solution.support_sentence()} {optima.sentence()}"
        if optima.unique is False or solution is self.worked:
            source = "the worked solution" if solution is self.worked else "one run"
            support += (
                f" This page shows the α of {source} throughout. Other runs may have another."
            )
        units = [] if solution.problem.data.scale is None else [STANDARDISED]
        return [replace(self.result, solution=solution).summary(), support, *units]

    def weights(self) -> Parts:
        return self.solution.weight_parts(MOST_ROWS) if self.solution and self.result.optima else []

    def points(self) -> Parts:
        """A long table keeps the support vectors, then the points nearest the margin."""
        solution = self.solution
        assert solution
        points, noun = solution.by_point, solution.problem.noun
        nearness = abs(solution.answer.gradient[points.constraints])
        lines = np.sort(np.lexsort((nearness, points.columns["alpha"] <= 0))[:MOST_ROWS])
        note = f"{noun.title()}s count from 0. {points.legend}"
        if not solution.optimal:
            note = f"These numbers are NOT certified. {note}"
        if self.stability and self._left_out:
            fates = self._left_out.fates(self._left_out.rows)
            points = points.with_column("left out", fates, words=True)
            note += " “Left out” is how the machine trained without the point classifies it."
        if len(nearness) > MOST_ROWS:
            note += (
                f" Shown are {MOST_ROWS} of {len(nearness):,}: support vectors first, and those "
                "nearest the margin among equals. qpsvm solve --points writes them all."
            )
        scores = _scores(solution) if noun == "pair" else []
        return [*scores, note, solution.point_table(lines, points)]

    @cached_property
    def _left_out(self) -> LeaveOneOut | None:
        return stability.left_out(self.solution) if self.solution else None

    @cached_property
    def stability(self) -> Parts:
        if not (self.full and self.solution and stability.covered(self.solution)):
            return []
        path = stability.path_parts(self.solution, exact=bool(self.worked))
        return [*stability.left_out_parts(self._left_out), *path]

    def witness(self) -> Parts:
        """The evidence that there is no optimum, in numbers that a reader can check."""
        witness, problem = self.result.witness, self.result.problem
        if isinstance(witness, HullWitness):
            symbol, weights = "λ", witness.weights
            text, *point = _common_point(witness)
        else:
            symbol, weights, point = "d", witness.direction, []
            text = (
                "Moving α along the unit vector d keeps the dual's equalities, and the curvature "
                f"there is dᵀPd = {figure(witness.curvature)}. A convex problem has none below 0."
            )
        used = np.count_nonzero(weights)
        cut = (
            [f"Shown are the {MOST_ROWS} largest of {used:,} entries."] if used > MOST_ROWS else []
        )
        largest = np.sort(np.argsort(-abs(weights))[: min(used, MOST_ROWS)])
        columns = (
            map(str, problem.numbers(problem.rows[largest])),
            shortened(problem.labels[largest].tolist()),
            (f"{sign:+.0f}" for sign in problem.sign[largest]),
            (figure(weight, ".12g") for weight in weights[largest]),
        )
        head = [problem.noun, "label", "y" if problem.task == "binary" else "sign", symbol]
        return [text, *cut, Table([head, *zip(*columns, strict=True)], left=(1,)), *point]


def _scores(solution: Solution) -> Parts:
    """The rows of a ranking, from the highest score down."""
    data = solution.problem.data
    scores = solution.predict(data.X)
    top = np.argsort(-scores, kind="stable")[:MOST_ROWS]
    lines = [[str(data.numbers(k)), figure(scores[k], ".6g")] for k in top]
    note = "The rows, which count from 0, from the highest score down"
    note += f": the first {MOST_ROWS} of {len(scores):,}." if len(scores) > MOST_ROWS else "."
    return [note, Table([["row", "score f(x)"], *lines], left=())]


def _common_point(witness: HullWitness) -> Parts:
    """What the weights show, and for a linear kernel the point itself, in the user's units."""
    problem, point = witness.problem, witness.point
    if not len(problem.c):
        return [
            "The weights λ are non-negative, sum to 2, and give Σλᵢyᵢφ(xᵢ) = 0. So no w can make "
            "every yᵢw·φ(xᵢ) positive, and no plane through the origin separates the classes."
        ]
    text = (
        "The weights λ are non-negative, sum to 1 in each class, and give Σλᵢyᵢφ(xᵢ) = 0. So one "
        "point is a weighted mean of both classes, and no plane has it on both sides."
    )
    if point is None or not problem.kernel.is_linear or len(point) > MOST_ROWS:
        return [text]
    data = problem.data
    if data.scale is not None:
        point = point * data.scale + data.mean
    names = shortened(map(data.feature_name, range(len(point))))
    table = Table([["feature", "value"], *zip(names, map(figure, point), strict=True)])
    return [text, "That point, in the units of your data:", table]
