"""What would change with another C, or without the selected point."""

import math
from typing import Any

from qpsvm.errors import InputError, NoSolution
from qpsvm.explorer import drawing
from qpsvm.explorer.scene import Scene, run
from qpsvm.formulations import KernelDual
from qpsvm.parametric.leave_one_out import leave_one_out
from qpsvm.parametric.path import path
from qpsvm.solving import require_solvable
from qpsvm.text import figure

_MOST_BREAKPOINTS = 1000  # about a second's work


def breakpoints(scene: Scene) -> dict[str, Any]:
    """Each C at which the solution bends, with what changes there."""
    try:
        data = scene.task.problem().data
        found = path(data, kernel=scene.task.kernel, max_breakpoints=_MOST_BREAKPOINTS)
    except NoSolution:
        return {"sentence": "A problem that is not convex has no path in C."}
    points = [
        {"C": float(event.C), "shown": found.spelled(event.C), "change": found.in_words(event)}
        for event in found.events
    ]
    ending = f"The breakpoints are followed only up to C = {found.limit:.3g}."
    if found.limit == math.inf:
        ending = "No larger C changes the boundary."
    return {"breakpoints": points, "ending": ending}


def left_out(scene: Scene) -> dict[str, Any]:
    """The boundary that the other points give, and what it makes of the selected one."""
    task = scene.task
    if scene.row not in task.rows:
        raise InputError("The request names no point. Reload the page.")
    problem, at = task.problem(), task.rows.index(scene.row)
    if task.sides.count(task.sides[at]) == 1:
        return {"sentence": "Without it, its class would be empty."}
    try:
        require_solvable(problem)
    except NoSolution:
        return {}
    solution = run(KernelDual.of(problem), "smo")
    if solution.optimal and not solution.alpha[at] and len(solution.free):
        return {"sentence": "Without it nothing changes, since it is no support vector."}
    result = leave_one_out(solution, [at])
    fate = "misclassified" if len(result.errors) else "classified correctly"
    if len(result.open):
        fate = "on the boundary, or on either side as b allows"
    refit = result.without(at)
    margin = figure(refit.denoised(result.margins)[0], ".4g")
    widths = (figure(s.margin_width, ".4g").replace("inf", "∞") for s in (solution, refit))
    sentence = (
        f"Without it (dotted line) it is {fate}: y·f(x) = {margin}. Width {' → '.join(widths)}."
    )
    boundary = drawing.regions(refit, scene.view)["positive"]
    return {"sentence": sentence.replace("-", "−"), "boundary": boundary}
