"""What the server answers to a scene: a frame to draw, or the verdict."""

from typing import Any

import numpy as np

from qpsvm.errors import InputError, NoSolution, NotSeparable
from qpsvm.explorer import drawing
from qpsvm.explorer.scene import FORMULATIONS, SECONDS_A_RUN, Scene, Task, run
from qpsvm.explorer.steps import replay
from qpsvm.solution import Solution
from qpsvm.solving import require_solvable
from qpsvm.text import count
from qpsvm.verify.compare import compare

MOST_RINGED = 8  # a direction of negative curvature moves nearly every α


def solved(scene: Scene) -> Solution:
    if scene.step is not None:
        return replay(scene.task).solution(scene.step)
    problem, form = scene.task.problem(), FORMULATIONS[scene.formulation]
    if form.hard not in (None, problem.hard):
        raise InputError(f"{scene.formulation} cannot state this margin. Choose a dual.")
    require_solvable(problem)
    return run(form.of(problem), scene.backend)


def frame(scene: Scene) -> dict[str, Any]:
    """One run with its certificate, or the witness that there is no optimum.

    `weights` has one number a point, which the page calls `symbol` and draws around those `ringed`.
    """
    kernel = scene.task.kernel
    return {"kernel": str(kernel), "settings": vars(kernel)} | _outcome(scene)


def _outcome(scene: Scene) -> dict[str, Any]:
    try:
        solution = solved(scene)
    except NotSeparable as error:
        shapes = drawing.hulls(error.witness, scene.view)
        return _evidence(error, "λ", error.witness.weights) | {"shapes": shapes}
    except NoSolution as error:
        return _evidence(error, "d", error.witness.direction, MOST_RINGED)
    step = None if scene.step is None else replay(scene.task).describe(scene.step)
    return {
        "status": solution.status,
        "sentence": solution.run.sentence(),
        "summary": solution.summary(),
        "shapes": drawing.regions(solution, scene.view),
        "symbol": "α",
        "weights": solution.alpha,
        "ringed": solution.support,
        "bounded": solution.bounded,
        "roles": solution.roles,
        "margins": solution.denoised(solution.margins),
        "conditions": [c.to_dict() for c in solution.certificate.conditions],
        "exact": solution.certificate.exact,
        "support": count(len(solution.support), "support vector"),
        "step": step,
    }


def _evidence(
    error: NoSolution, symbol: str, weights: Any, most: int | None = None
) -> dict[str, Any]:
    ringed = np.argsort(-abs(weights), kind="stable")[: np.count_nonzero(weights)][:most]
    facts = {"status": error.status, "sentence": str(error)}
    return facts | {"symbol": symbol, "weights": weights, "ringed": ringed}


def compared(task: Task) -> Any:
    data = task.problem().data
    return compare(data, kernel=task.kernel, C=task.C, time_limit=SECONDS_A_RUN)


def verdict(scene: Scene) -> dict[str, Any]:
    """Every formulation through every backend."""
    comparison = compared(scene.task)
    runs = [vars(run) for run in comparison.runs]
    return {"verdict": comparison.verdict, "sentence": comparison.sentence, "runs": runs}
