"""`leave_one_out`: what becomes of each row, and of the margin, when that row is left out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.arrays import Array, frozen
from qpsvm.check.convexity import require_convex
from qpsvm.check.optimal_set import optimal_set
from qpsvm.check.tolerances import CERTIFIED, UNASKED
from qpsvm.errors import InputError, SolverFailed
from qpsvm.parametric.bounds import FORMULAS, classical_bounds
from qpsvm.parametric.classifier import certified, require_classifier
from qpsvm.parametric.outcome import Outcome
from qpsvm.parametric.refits import Refits
from qpsvm.solution import Solution
from qpsvm.text import Printable, Table, count, figure, json_ready, row_list

_MOST_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut(Printable):
    """The machines that are trained without one of `rows`, each tried on that row.

    As in `solve`, a refit has its b at the midpoint where a whole interval is optimal. Arrays
    follow `rows`. The margins and widths cost more than the errors, and wait until they are read.
    """

    solution: Solution
    rows: Array
    signs: Array  # of each row's margin when left out; 0 on the boundary, or too close to call
    # The rows whose fate is not settled: it depends on b within its interval, or their sign is 0.
    open: Array
    _refits: Refits

    @property
    def errors(self) -> Array:
        """The rows that their refit misclassifies, ascending."""
        return np.asarray(self.rows[self.signs < 0])

    @property
    def certain_errors(self) -> Array:
        """Those of `errors` that are misclassified whichever optimal b is taken."""
        return np.setdiff1d(self.errors, self.open)

    @property
    def error_rate(self) -> float:
        return len(self.errors) / len(self.rows)

    @cached_property
    def _outcomes(self) -> list[Outcome]:
        return self._refits.outcomes(self.rows)

    @cached_property
    def margins(self) -> Array:
        """yᵢf(xᵢ) for the f that was trained without row i."""
        return frozen([outcome.margin for outcome in self._outcomes])

    @cached_property
    def margin_intervals(self) -> Array:
        """The least and the largest of each of `margins`, over the optimal b."""
        return frozen([(outcome.low, outcome.high) for outcome in self._outcomes])

    @cached_property
    def widths(self) -> Array:
        """2/‖w‖ without each row; infinite where w is zero."""
        return frozen([outcome.width for outcome in self._outcomes])

    @cached_property
    def bounds(self) -> dict[str, float | None]:
        """The classical bounds on the number of certain errors among all rows, by name."""
        return classical_bounds(self._refits)

    def without(self, row: int) -> Solution:
        """The certified solution on all rows but this one."""
        return self._refits.without(int(_rows([row], len(self.solution.alpha))[0]))

    def columns(self) -> dict[str, Array]:
        """Per row: its margin and the width without it, and its fate."""
        fates = self.fates(self.rows)
        return {"margin_left_out": self.margins, "width_left_out": self.widths, "left_out": fates}

    def fates(self, rows: Array) -> Array:
        """For each of these rows: right, misclassified or open."""
        cases = [np.isin(rows, self.open), np.isin(rows, self.errors)]
        return np.select(cases, ["open", "misclassified"], "right")

    def notes(self) -> list[str]:
        """What an interval of b, a tie, or an α that is not unique leaves open."""
        notes, numbers = [], self.solution.problem.numbers
        tied = self.rows[self.signs == 0]
        if len(depends := np.setdiff1d(self.open, tied)):
            wrong = np.intersect1d(depends, self.errors)
            notes.append(
                f"Open: {row_list(numbers(depends))}. The refit has an interval of optimal b, and "
                f"the class depends on the choice. The midpoint, which is counted here, "
                f"misclassifies {row_list(numbers(wrong))}."
            )
        if len(tied):
            notes.append(
                f"Open, and not counted: {row_list(numbers(tied))}, on the refit's boundary or too "
                "close to it to call."
            )
        if optimal_set(self.solution.answer, self.solution.proof, UNASKED).unique is False:
            notes.append(
                "α is not unique. The errors, margins and widths are the same for every optimal α, "
                "but the bounds are not."
            )
        if None in self.bounds.values():
            why = "equal weights" if self._refits.b_is_pinned else "a free support vector"
            notes.append(f"The bounds without a number need {why}.")
        return notes

    def parts(self) -> list[str | Table]:
        solution, p, errors = self.solution, self.solution.problem, self.errors
        head = (
            f"Left out one at a time, {len(errors):,} of {count(len(self.rows), 'row')} "
            f"({100 * self.error_rate:.3g} %) {'is' if len(errors) == 1 else 'are'} misclassified"
        )
        head += f": {row_list(p.numbers(errors), _MOST_SHOWN)}." if len(errors) else "."
        bounds = [["bound on the errors", "rows", "share", "formula"]]
        for name, value in self.bounds.items():
            share = "–" if value is None else f"{100 * value / len(p.sign):,.1f} %"
            bounds.append([name, figure(value, ",.6g"), share, FORMULAS[name]])
        parts: list[str | Table] = [head, Table(bounds, left=(0, 3)), *self.notes()]

        rows = self.rows
        title = f"Each row's effect. With all rows the width is {solution.margin_width:.6g}."
        if len(rows) > _MOST_SHOWN:
            rows = rows[(solution.alpha[rows] > 0) | (self.fates(rows) != "right")]
            title += f" The first {min(len(rows), _MOST_SHOWN)} support vectors:"
            rows = rows[:_MOST_SHOWN]
        table = [["row", "alpha", "margin", "margin without it", "width without it", ""]]
        outcomes = self._refits.outcomes(rows)
        for row, fate, outcome in zip(rows, self.fates(rows), outcomes, strict=True):
            numbers = solution.alpha[row], solution.margins[row], outcome.low, outcome.high
            alpha, margin, low, high = (figure(number, ".6g") for number in numbers)
            without = low if low == high else f"{low} to {high}"
            width = figure(outcome.width, ".6g")
            table.append([str(p.numbers(row)), alpha, margin, without, width, fate])
        return [*parts, title, Table(table, left=(5,))] if len(rows) else parts

    def to_dict(self) -> Any:
        names = ["rows", "errors", "certain_errors", "open", "error_rate", "bounds"]
        names += ["margins", "margin_intervals", "widths"]
        return json_ready({name: getattr(self, name) for name in names} | {"notes": self.notes()})


def leave_one_out(solution: Solution, rows: ArrayLike | None = None) -> LeaveOneOut:
    """Which rows a two-class SVM misclassifies when it is trained without them.

    The other rows keep their prices C, and the kernel its parameters.
    rows: the rows to leave out, each in turn. By default all.
    """
    if not isinstance(solution, Solution):
        raise InputError(
            "leave_one_out takes a Solution. Pass, say, qpsvm.solve(qpsvm.Dual(X, y))."
        )
    problem = solution.problem
    require_classifier(problem, "Leave-one-out")
    rows = _rows(range(len(problem.sign)) if rows is None else rows, len(problem.sign))
    if not solution.optimal or solution.certificate.tol > CERTIFIED:
        require_convex(problem.dual)
        solution = certified(problem, np.clip(solution.alpha, 0, problem.C), solution.run.backend)
    if not solution.optimal:
        raise SolverFailed("The solution cannot be certified. Standardise the data, or lower C.")
    refits = Refits(solution)
    signs, is_open = refits.signs(rows)
    return LeaveOneOut(solution, rows, frozen(signs, int), frozen(rows[is_open], int), refits)


def _rows(given: Any, n: int) -> Array:
    rows = np.ravel(given)
    if rows.dtype.kind not in "iu" or not len(rows) or rows.min() < 0 or rows.max() >= n:
        raise InputError(f"Rows are whole numbers from 0 to {n - 1}. Pass at least one of those.")
    return frozen(np.unique(rows), int)
