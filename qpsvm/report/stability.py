"""What another C, or one row less, would change. Both are left out of a large problem's report."""

import numpy as np

from qpsvm.errors import InputError, SolverFailed
from qpsvm.parametric.classifier import require_classifier
from qpsvm.parametric.leave_one_out import LeaveOneOut, leave_one_out
from qpsvm.parametric.path import follow
from qpsvm.solution import Solution
from qpsvm.text import Table, count, figure, row_list

MOST_ROWS = 600
_MOST_BREAKPOINTS = 2000  # followed from C = 0
_NEAR = 3  # breakpoints shown on each side of C
_REACH = 1000  # times C; the path is followed no further


def covered(solution: Solution) -> bool:
    """Whether this is the optimum of the usual classifier, on few enough rows."""
    try:
        require_classifier(solution.problem, "")
    except InputError:
        return False
    return solution.optimal and solution.proven_convex and len(solution.alpha) <= MOST_ROWS


def left_out(solution: Solution) -> LeaveOneOut | None:
    """None if a refit cannot be certified."""
    try:
        return leave_one_out(solution)
    except SolverFailed:
        return None


def left_out_parts(found: LeaveOneOut | None) -> list[str]:
    if not found:
        return [
            "A refit without one row could not be certified, so there is no leave-one-out count."
        ]
    numbers, errors = found.solution.problem.numbers, found.errors
    text = (
        f"Each row was left out in turn, and classified by the machine trained on the others. That "
        f"misclassifies {len(errors):,} of {count(len(found.rows), 'row')} "
        f"({100 * found.error_rate:.3g} %)"
    )
    text += f": {row_list(numbers(errors), 20)}." if len(errors) else "."
    if len(found.open):
        text += (
            f" It is open for {row_list(numbers(found.open))}: the refit's boundary can pass "
            "through such a row. Where an interval of b is optimal, the count takes its midpoint."
        )
    return [text]


def path_parts(solution: Solution, exact: bool) -> list[str | Table]:
    """The breakpoints of the path next to this C, or the last ones before a hard margin."""
    problem = solution.problem
    C = float(problem.C[0])
    if (problem.C != C).any():  # with weights, the problem does not record which factor was C
        return []
    try:
        path = follow(problem.with_C(1), _REACH * C, _MOST_BREAKPOINTS, None if exact else False)
    except InputError as error:
        return [str(error)]
    bends = path.breakpoints
    if path.limit < C:
        return [f"The path in C was followed only up to {path.limit:.6g}. qpsvm path goes further."]
    at = int(np.searchsorted(bends, C))
    low = figure(bends[at - 1] if at else 0, ".6g")
    if np.isinf(C):
        text = f"A soft margin gives this same solution for every C from {low} on."
    elif at < len(bends) and bends[at] == C:
        text = f"C = {C:g} is a breakpoint of the path in C."
    elif at < len(bends) or np.isfinite(path.limit):
        high = figure(bends[at], ".6g") if at < len(bends) else f"at least {path.limit:.6g}"
        text = f"Every point keeps its side of the margin for C between {low} and {high}."
    elif path.ending == "hard margin":
        text = f"For every C from {low} on, the solution is this one: the hard margin."
    else:
        text = f"The path shows no change of w or b above C = {low}."
    near = path.events[max(at - _NEAR, 0) : at + _NEAR]
    return [f"{text} The nearest breakpoints:", path.table(near, "as C rises")] if near else [text]
