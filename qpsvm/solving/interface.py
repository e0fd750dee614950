"""`solve`, and the route beneath it that the estimators, `tune` and `train` take too."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar, overload

from numpy.typing import ArrayLike

from qpsvm import backends, clock
from qpsvm.arrays import Array
from qpsvm.backends import Backend
from qpsvm.check.convexity import proven_convex, require_convex
from qpsvm.check.tolerances import OWN
from qpsvm.errors import InputError, NotConvex, SolverFailed, TooLarge, UncertifiedWarning
from qpsvm.formulations import Formulation
from qpsvm.problem import Problem
from qpsvm.qp import QP
from qpsvm.solution import Solution, Status
from qpsvm.solving.choice import choices, suits_dcd
from qpsvm.solving.finish import proven, sharpened
from qpsvm.solving.general import QPSolution, require_well_formed, solve_qp
from qpsvm.solving.options import Options
from qpsvm.solving.run import attempt
from qpsvm.solving.separability import require_separable
from qpsvm.solving.submission import numbers

Subject = TypeVar("Subject", Formulation, QP)
Result = TypeVar("Result", Solution, QPSolution)


@overload
def solve(problem: Formulation, backend: str | Backend = ..., **options: Any) -> Solution: ...
@overload
def solve(problem: QP, backend: str | Backend = ..., **options: Any) -> QPSolution: ...
def solve(  # type: ignore[misc]
    problem: Formulation | QP,
    backend: str | Backend = "auto",
    *,
    tol: float | None = None,
    time_limit: float = Options.time_limit,
    memory_limit: float = Options.memory_limit,
    repair: bool = True,
    exact: bool = False,
    stationary: bool = False,
    start: ArrayLike | None = None,
    chunk_size: float | None = None,
) -> Solution | QPSolution:
    """Solve a formulation, or any convex QP, and certify the answer.

    backend: "cvxopt", "osqp", "cvxpy", "cvxpy:NAME", "smo", "dcd", a Backend, or "auto": the
        fastest that suits, and another if that one falls short.
    tol: the largest KKT violation that is certified, in margin units. By default 1e-8, and 1e-3
        without repair.
    time_limit, memory_limit: seconds and GB. A hopeless run raises TooLarge before it starts; one
        that runs out of time returns what it has, uncertified, with a warning.
    repair: finish the backend's answer. If the backend alone fell short, the status is `repaired`.
    exact: also prove the optimum in rational or ball arithmetic (`solution.proof`).
    stationary: return a stationary point of a non-convex problem instead of raising NotConvex.
    start: the α, or a QP's x, to begin from. Not every backend can.
    chunk_size: the most rows that a general backend is given at once; `math.inf` for all of them.
        By default a problem of over 600 rows goes in chunks where that is quicker.

    Raises NotSeparable, with a point in both convex hulls, if there is no hard margin.
    """
    if exact and not repair:
        raise InputError("A proof replaces the backend's answer. Pass exact or repair=False.")
    options = Options(
        Options.tol if tol is None else tol,
        time_limit,
        memory_limit,
        repair=repair,
        pass_mark=OWN if tol is None else None,
        stationary=stationary and not exact,
        chunk_size=chunk_size,
    )
    result: Solution | QPSolution
    if isinstance(problem, Formulation):
        result = _solve_formulation(problem, backend, options, start, exact)
    elif not isinstance(problem, QP):
        raise InputError("solve takes a formulation or a QP. Pass, say, qpsvm.Dual(X, y).")
    elif exact:
        raise InputError("Proofs are for SVMs, not for a bare QP. Leave out `exact`.")
    elif chunk_size is not None:
        raise InputError("Chunks are for SVMs, not for a bare QP. Leave out `chunk_size`.")
    else:
        result = _solve_bare(problem, backend, options, start)
    if not result.optimal and result.status is not Status.NONCONVEX:
        warnings.warn(result.run.sentence(), UncertifiedWarning, stacklevel=2)
    return result


def _solve_formulation(
    formulation: Formulation,
    backend: str | Backend,
    options: Options,
    start: ArrayLike | None,
    exact: bool,
) -> Solution:
    dual = formulation.problem.dual
    if start is not None:
        backend, point = _warm_start(dual, backend, start)
        options = replace(options, start=point)
        if not backends.get(backend).matrix_free and "w" in formulation.qp.variables:
            raise InputError("`start` is α, which is not a primal's variable. Use a dual.")
    solution = optimum([formulation], backend, options)
    if exact:
        solution = proven(solution, clock.now() + options.time_limit)
    elif options.repair and solution.optimal:
        solution = sharpened(solution)
    return replace(solution, proven_convex=proven_convex(dual))


def _solve_bare(
    qp: QP, backend: str | Backend, options: Options, start: ArrayLike | None
) -> QPSolution:
    require_well_formed(qp)
    if start is not None:
        backend, point = _warm_start(qp, backend, start)
        options = replace(options, start=point)
    nonconvex = _nonconvexity(qp, options)
    names = ["cvxpy", "cvxopt", "osqp"] if backend == "auto" else [backend]
    runs = [(qp, backends.get(name), options) for name in names]
    return replace(_first_success(solve_qp, runs, nonconvex), proven_convex=proven_convex(qp))


def _warm_start(qp: QP, backend: str | Backend, start: ArrayLike) -> tuple[Backend, Array]:
    """A backend that can begin from `start`, and that point, checked."""
    point = numbers(start, "start", qp.n, "one number per variable")
    if not (abs(point) < 1e100).all():
        raise InputError("`start` has NaN or infinity. Pass a feasible point.")
    if backend == "auto":
        backend = "smo" if backends.get("smo").accepts(qp) else "osqp"
        backend = "dcd" if suits_dcd(qp) else backend
    if not (chosen := backends.get(backend)).warm_starts:
        raise InputError(f"{chosen.name} cannot begin from `start`. Use smo or osqp, or drop it.")
    return chosen, point


def optimum(
    formulations: Sequence[Formulation], backend: str | Backend, options: Options
) -> Solution:
    """Solve one problem, given as one formulation or as its primal and its dual."""
    problem, nonconvex = formulations[0].problem, None
    # As in LIBSVM, an unchecked fit by SMO takes any kernel, and ends at a stationary point.
    if options.check or not (backend == "auto" or backends.get(backend).exact_zeros):
        nonconvex = _nonconvexity(problem.dual, options)
    if not nonconvex:
        require_separable(problem)
    return _first_success(attempt, choices(formulations, backend, options), nonconvex)


def require_solvable(problem: Problem) -> None:
    """Raise NotConvex or NotSeparable, with checked evidence, if there is no optimum to find."""
    require_convex(problem.dual)
    require_separable(problem)


def _nonconvexity(qp: QP, options: Options) -> str | None:
    """Why the QP is not convex, if it is not and the caller accepts that."""
    try:
        require_convex(qp)
    except NotConvex as error:
        if not options.stationary:
            raise
        return str(error).rstrip(".")
    return None


def _first_success(
    run: Callable[[Subject, Backend, Options], Result],
    runs: Iterable[tuple[Subject, Backend, Options]],
    nonconvex: str | None,
) -> Result:
    """Try the runs in turn, within one time limit. Failing that, any point beats none."""
    shortfalls: list[Result] = []
    failures: list[SolverFailed | TooLarge] = []
    began = clock.now()
    for subject, backend, options in runs:
        if shortfalls or failures:
            if (left := options.time_limit - (clock.now() - began)) <= 0:
                break
            options = replace(options, time_limit=left)
        try:
            result = run(subject, backend, options)
        except SolverFailed as error:
            if error.run.blame == "formulation":
                raise InputError(error.run.sentence()) from None
            failures.append(error)
            continue
        except TooLarge as error:
            failures.append(error)
            continue
        if nonconvex:
            record = replace(result.run, status=Status.NONCONVEX, note=nonconvex, blame=None)
            return replace(result, run=record)
        if result.run.succeeded or result.run.blame == "formulation":
            return result
        shortfalls.append(result)
    if not shortfalls:
        raise failures[0]
    return min(shortfalls, key=lambda result: result.run.own_kkt or float("inf"))
