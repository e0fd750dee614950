"""Every formulation through every backend, and what the runs prove together."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from qpsvm import backends as registry
from qpsvm.backends import Backend
from qpsvm.datasets import Dataset
from qpsvm.errors import InputError, NoSolution, NotSeparable, TooLarge
from qpsvm.formulations import Dual, Formulation, HardMarginPrimal, KernelDual, SoftMarginPrimal
from qpsvm.formulations.frames import repriced
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.solution import Problem, Run, Solution, Status, certify, classification
from qpsvm.solution.problem import prepare
from qpsvm.solving import Limits, attempt, require_solvable
from qpsvm.solving.claims import log
from qpsvm.solving.exact import proven, require_rational, with_proof
from qpsvm.solving.separability import require_resolvable, require_separable
from qpsvm.verify.comparison import Comparison, PairwiseComparison
from qpsvm.verify.optimal_set import OptimalSet, optimal_set

FORMULATIONS = HardMarginPrimal, SoftMarginPrimal, Dual, KernelDual
_MOST_CLASSES = 30


def compare(
    X: Any,
    y: Any = None,
    *,
    kernel: Any = None,
    C: float = 1.0,
    weights: Any = None,
    backends: Iterable[str | Backend] = registry.BUILT_IN,
    tol: float = Limits.tol,
    time_limit: float = 30.0,
    memory_limit: float = Limits.memory_limit,
    exact: bool = False,
) -> Any:
    """Solve one problem in all four formulations with every backend, and give one verdict.

    X, y: the data, or a Dataset. X may also be a list of formulations of one problem. With more
        than two classes every pair is compared, and the result is a PairwiseComparison.
    C: the price of slack; `math.inf` is the hard margin.
    time_limit, memory_limit: seconds and GB for each run. A run that needs more is skipped.
    exact: also prove the optimum in rational arithmetic.

    Returns a Comparison.
    """
    limits = Limits(tol, time_limit, memory_limit)
    names = [backends] if isinstance(backends, str | Backend) else backends
    if not (chosen := [registry.get(name) for name in names]):
        raise InputError(f"No backend is named. Choose from {', '.join(registry.BUILT_IN)}.")
    if isinstance(X, Formulation):
        X = [X]
    if isinstance(X, list | tuple) and X and isinstance(X[0], Formulation):
        return _compare(_common_problem(X), [type(f) for f in X], chosen, limits, exact)
    data, kernel = prepare(X, y, kernel)
    if len(data.classes) <= 2:
        problem = classification(data, None, kernel, C, weights)
        return _compare(problem, FORMULATIONS, chosen, limits, exact)
    pairs = {
        pair: _compare(problem, FORMULATIONS, chosen, limits, exact)
        for pair, problem in class_pairs(data, kernel, C, weights)
    }
    return PairwiseComparison(data, pairs)


def _common_problem(formulations: Sequence[Formulation]) -> Problem:
    first = formulations[0].problem
    for other in (f.problem for f in formulations[1:]):
        parts = "sign", "C", "target", "E", "c", "index", "softness"
        same = all(np.array_equal(getattr(first, k), getattr(other, k)) for k in parts)
        if not (same and np.allclose(first.Q @ first.sign, other.Q @ first.sign, 1e-12, 0)):
            raise InputError(
                "These formulations state different problems. Give all the same data and settings."
            )
    return first


def class_pairs(
    data: Dataset, kernel: Kernel, C: float, weights: Any
) -> Iterable[tuple[tuple[Any, Any], Problem]]:
    if len(data.classes) > _MOST_CLASSES:
        raise TooLarge(
            f"There are {len(data.classes):,} classes, and compare takes {_MOST_CLASSES}. Check "
            "the label column, or pick some (--classes A,B)."
        )
    for pair in combinations(data.classes.tolist(), 2):
        log.info("Classes %s and %s", *pair)
        rows = np.flatnonzero(np.isin(data.y, pair))
        part = replace(data.rows(rows), positive=pair[1])
        if isinstance(kernel, Precomputed):
            part = replace(part, X=part.X[:, rows])
        own = None if weights is None else np.asarray(weights)[rows]
        yield pair, classification(part, None, kernel, C, own)


def _compare(
    problem: Problem,
    forms: Sequence[type[Formulation]],
    backends: Sequence[Backend],
    limits: Limits,
    exact: bool,
) -> Comparison:
    if exact:
        require_rational(problem)
    grid = [(form, backend) for form in forms for backend in backends]
    try:
        require_solvable(problem)
    except NoSolution as error:
        status = Status(error.status)
        runs = [
            Run(form.__name__, backend.name, Status.DIFFERENT, "its slacks cannot all vanish")
            if status is Status.INFEASIBLE and form.hard is False
            else Run(form.__name__, backend.name, status, "the witness settles it, unsolved")
            for form, backend in grid
        ]
        return Comparison(problem, tuple(forms), tuple(runs), (None,) * len(runs), None, error)

    results: dict[int, Solution | Run] = {}
    # The hard primal goes last: the others may show that it is a different problem.
    for k in sorted(range(len(grid)), key=lambda k: grid[k][0].hard is True):
        form, backend = grid[k]
        try:
            results[k] = _run(form, problem, backend, limits, _best(results.values()))
        except InputError as error:  # too large, or of a shape that the backend cannot take
            results[k] = Run(form.__name__, backend.name, Status.SKIPPED, str(error).rstrip("."))

    optima = None
    if best := _best(results.values()):
        optima = optimal_set(proven(best, limits.time_limit) if exact else best)
        results = {k: _settled(result, optima) for k, result in results.items()}
    ordered = [results[k] for k in range(len(grid))]
    return Comparison(
        problem,
        tuple(forms),
        tuple(r.run if isinstance(r, Solution) else r for r in ordered),
        tuple(r if isinstance(r, Solution) else None for r in ordered),
        optima,
    )


def _best(results: Iterable[Solution | Run]) -> Solution | None:
    """The first certified solution among the most accurate."""
    certified = [r for r in results if isinstance(r, Solution) and r.optimal]
    return min(certified, key=lambda s: max(s.certificate.violation, 1e-11), default=None)


def _settled(result: Solution | Run, optima: OptimalSet) -> Solution | Run:
    """Where a tie too close for floating point left a run on the wrong side, finish it exactly."""
    if not (isinstance(result, Solution) and result.optimal and optima.solution.proof):
        return result
    if optima.always is None or optima.possible is None:
        return result
    if set(optima.always) <= set(result.support) <= set(optima.possible):
        return result
    return with_proof(result, 20, time.monotonic() + 1) or result


def _run(
    form: type[Formulation],
    problem: Problem,
    backend: Backend,
    limits: Limits,
    known: Solution | None,
) -> Solution | Run:
    if form.hard in (None, problem.hard):
        return attempt(form.of(problem), backend, limits)
    if not form.hard:
        return _raising_C(form, problem, backend, limits)

    def different(reason: str) -> Run:
        return Run(form.__name__, backend.name, Status.DIFFERENT, reason)

    if known and known.slack.any():
        return different("the optimum at this C has slack, which a hard margin forbids")
    hard = repriced(problem, np.inf)
    try:
        require_separable(hard)
    except NotSeparable:
        return different("the classes overlap, so there is no hard margin")
    result = attempt(form.of(hard), backend, limits)
    if (
        isinstance(result, Solution)
        and result.status is not Status.FAULTY
        and (result.alpha > problem.C * (1 + 1e-12)).any()
    ):
        return different(f"its α reaches {result.alpha.max():.6g}, which is above C")
    return _as_answer_to(problem, result)


def _raising_C(
    form: type[Formulation], problem: Problem, backend: Backend, limits: Limits
) -> Solution | Run:
    """A soft margin is the hard margin once C exceeds every α."""
    require_resolvable(problem)
    C, began = 100 / (problem.Q.diagonal().mean() or 1), time.monotonic()
    while True:
        result = attempt(form.of(repriced(problem, C)), backend, limits)
        spent = time.monotonic() - began
        done = not (isinstance(result, Solution) and result.optimal and len(result.bounded))
        if done or spent > limits.time_limit or C > 1e250:
            return _as_answer_to(problem, result, spent)
        C *= 100


def _as_answer_to(problem: Problem, result: Solution | Run, seconds: float = 0) -> Solution | Run:
    """A solution for another C, certified afresh on the problem that was asked for."""
    if isinstance(result, Run):
        return result
    alpha = np.where(result.alpha >= problem.C * (1 - 1e-12), problem.C, result.alpha)
    answer = replace(result.answer, problem=problem, alpha=alpha)
    moved = Solution(answer, certify(answer, result.certificate.tol), result.run)
    if result.proof and not moved.certificate.optimal:
        moved = with_proof(moved, 0, time.monotonic() + 1) or moved
    run = replace(result.run, seconds=seconds or result.run.seconds)
    if result.optimal and not moved.certificate.optimal:
        run = replace(run, status=Status.INACCURATE, note="its slacks had not vanished in time")
    return replace(moved, run=run)
