"""One run: state the QP, ask the backend, refine its answer, and certify the result."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from qpsvm import backends
from qpsvm.arrays import EPS, Array
from qpsvm.backends import Backend, Cost, Settings
from qpsvm.errors import InputError, NotConvex, SolverFailed, TooLarge, UncertifiedWarning
from qpsvm.formulations import Formulation
from qpsvm.formulations.frames import Frame, feature_frame, gram_frame
from qpsvm.kernels import Linear
from qpsvm.qp import QP
from qpsvm.qp.convexity import require_convex
from qpsvm.solution import Problem, Run, Solution, Status, certify
from qpsvm.solving.claims import Limits, ask, false_claim, log, malformed
from qpsvm.solving.crossover import crossover
from qpsvm.solving.exact import UNASKED, obstacle, proven, with_proof
from qpsvm.solving.general import QPSolution, require_well_formed, solve_qp
from qpsvm.solving.separability import require_resolvable, require_separable


@overload
def solve(problem: Formulation, backend: str | Backend = ..., **options: Any) -> Solution: ...
@overload
def solve(problem: QP, backend: str | Backend = ..., **options: Any) -> QPSolution: ...
def solve(  # type: ignore[misc]
    problem: Formulation | QP,
    backend: str | Backend = "auto",
    *,
    tol: float = Limits.tol,
    time_limit: float = Limits.time_limit,
    memory_limit: float = Limits.memory_limit,
    exact: bool = False,
    stationary: bool = False,
    start: Array | None = None,
) -> Solution | QPSolution:
    """Solve a formulation, or any convex QP, and certify the answer.

    backend: "cvxopt", "osqp", "cvxpy", "cvxpy:NAME", "smo", a Backend, or "auto": the fastest
        that suits, and another if that one falls short.
    tol: the largest KKT violation that is certified, in margin units.
    time_limit, memory_limit: seconds and GB. A hopeless run raises TooLarge before it starts; one
        that runs out of time returns what it has, uncertified, with a warning.
    exact: also prove the optimum in rational arithmetic (`solution.proof`).
    stationary: return a stationary point of a non-convex problem instead of raising NotConvex.
    start: a feasible α, for backends that can begin there.

    Raises NotSeparable, with a point in both convex hulls, if there is no hard margin.
    """
    if not isinstance(problem, Formulation | QP):
        raise InputError("solve takes a formulation or a QP. Pass, say, qpsvm.Dual(X, y).")
    limits = Limits(tol, time_limit, memory_limit)
    nonconvex = None
    try:
        if isinstance(problem, QP):
            require_well_formed(problem)
            require_convex(problem)
        else:
            require_solvable(problem.problem)
    except NotConvex as error:
        if not stationary:
            raise
        nonconvex = str(error).rstrip(".")

    names = _likeliest(problem) if backend == "auto" else [backend]
    result = _first_certified(problem, names[:1] if nonconvex else names, limits, start)
    if isinstance(result, Run):
        raise SolverFailed(f"{result.backend} failed: {result.note}. Try another backend.")
    if nonconvex:
        return replace(result, run=replace(result.run, status=Status.NONCONVEX, note=nonconvex))
    if exact and isinstance(result, Solution):
        result = proven(result, time_limit)
    if not result.optimal:
        warnings.warn(result.run.sentence(), UncertifiedWarning, stacklevel=2)
    return result


def _first_certified(
    problem: Formulation | QP, names: Sequence[str | Backend], limits: Limits, start: Array | None
) -> Solution | QPSolution | Run:
    """Try the backends in turn, within one time limit. Failing that, any point beats none."""
    results: list[Solution | QPSolution | Run] = []
    deadline = time.monotonic() + limits.time_limit
    for backend in map(backends.get, names):
        try:
            if isinstance(problem, QP):
                results.append(solve_qp(problem, backend, limits))
            else:
                results.append(attempt(problem, backend, limits, start))
        except TooLarge:
            if not results:
                raise
        if results[-1].status is Status.OPTIMAL or time.monotonic() > deadline:
            break
        limits = replace(limits, time_limit=max(deadline - time.monotonic(), 1e-3))
    return min(results, key=lambda r: (r.status is not Status.OPTIMAL, isinstance(r, Run)))


def _likeliest(problem: Formulation | QP) -> list[str]:
    """The backends that "auto" tries until one is certified, the fastest first."""
    if isinstance(problem, QP):
        return ["cvxpy", "cvxopt", "osqp"]
    p = problem.problem
    if not backends.get("smo").accepts(p.dual):
        return ["cvxopt", "cvxpy"]
    tall = isinstance(p.kernel, Linear) and p.X.shape[1] <= min(1000, len(p.sign) // 10)
    return ["cvxopt", "smo"] if tall else ["smo", "cvxopt"]


def require_solvable(problem: Problem) -> None:
    """Raise NotConvex or NotSeparable, with checked evidence, if there is no optimum to find."""
    require_convex(problem.dual)
    require_separable(problem)


def attempt(
    formulation: Formulation, backend: Backend, limits: Limits, start: Array | None = None
) -> Solution | Run:
    """Run a solvable problem. The result is a bare Run if the backend gave no usable point."""
    log.info("Solving %s with %s", formulation.name, backend.name)
    problem, began = formulation.problem, time.monotonic()
    require_resolvable(problem)
    frame, qp, via = _prepare(formulation, backend, limits)
    start = None if start is None or qp.n != len(start) else start / frame.s**2
    reply = ask(backend, qp, Settings(limits.tol * problem.unit, limits.time_limit, start=start))
    run = Run(formulation.name, backend.name, Status.INACCURATE, reply.message, backend.solver, via)
    run = replace(run, iterations=reply.iterations)

    late = time.monotonic() > began + limits.time_limit
    deadline = max(began + limits.time_limit, time.monotonic() + limits.time_limit / 10)
    if (fault := malformed(qp, reply)) or (point := reply.point) is None:
        run = replace(run, status=Status.FAULTY, note=fault) if fault else run
        return replace(run, seconds=time.monotonic() - began)
    reading = (point.x, point.nu, None) if via else formulation.read(qp, point)
    with np.errstate(all="ignore"):  # a diverged solver's answer may overflow
        answer = frame.restore(problem, *reading)
        certificate = certify(answer, limits.tol)
        # Judged before refinement, which would otherwise repair the evidence.
        fault = None if certificate.optimal else false_claim(qp, reply)
        solution = Solution(answer, certificate, replace(run, raw_gap=certificate.gap))
        solution = _decided(_refined(solution, deadline), deadline)

    if fault:
        status, note = Status.FAULTY, fault
    elif solution.certificate.optimal:
        status, note = Status.OPTIMAL, ""
    else:
        status, note = Status.INACCURATE, _shortfall(solution, late or time.monotonic() > deadline)
    run = replace(solution.run, status=status, note=note, seconds=time.monotonic() - began)
    return replace(solution, run=run)


def _prepare(
    formulation: Formulation, backend: Backend, limits: Limits
) -> tuple[Frame, QP, str | None]:
    """The QP that the backend gets, the frame that it is stated in, and whether via the dual."""
    problem, n = formulation.problem, formulation.problem.X.shape[0]
    on_features = formulation.needs_features or _gram_loses_digits(problem, limits.tol)
    if not (problem.explicit if on_features else backend.matrix_free):
        # A Gram matrix is about to be stored and perhaps factorised: forecast before that.
        limits.admit(Cost(on_features * n**3 / 3e10, 32.0 * n * n), backend)
        limits.admit(backend.cost(problem.dual), backend)
    if on_features:
        frame = feature_frame(problem)
    else:
        frame = Frame(problem) if backend.matrix_free else gram_frame(problem)
    qp, via = formulation.state(frame.problem), None
    if not backend.accepts(qp):
        qp, via = frame.problem.stated_dual(), "dual"
    if not backend.accepts(qp):
        raise InputError(f"{backend.name} cannot take a QP of this shape. Use cvxopt or cvxpy.")
    limits.admit(backend.cost(qp), backend)
    return frame, qp, via


def _gram_loses_digits(problem: Problem, tol: float) -> bool:
    """Whether to hold even a kernel's Gram matrix as FFᵀ: it is free, or C·K is too large."""
    if isinstance(problem.kernel, Linear) or not problem.explicit:
        return problem.explicit
    return bool(tol < EPS * problem.C.max() * problem.Q.diagonal().sum() < np.inf)


def _refined(raw: Solution, deadline: float) -> Solution:
    """The solution after crossover, unless that makes it worse."""
    answer, before = raw.answer, raw.certificate
    # A certified answer has exact zeros already, so it is not worth the larger cost.
    costly = answer.free.sum() > 2000 or (before.tol > 1e-6 and len(answer.alpha) > 1000)
    if (before.optimal and costly) or not np.isfinite(answer.surplus).all():
        return raw
    refined, pivots = crossover(answer, before.tol, deadline)
    after = certify(refined, before.tol)
    worse = before.optimal or before.gap < after.gap or not np.isfinite(refined.surplus).all()
    if worse and not after.optimal:
        return raw
    return Solution(refined, after, replace(raw.run, pivots=pivots))


def _decided(solution: Solution, deadline: float) -> Solution:
    """The exact optimum where floating point cannot decide and the problem is small."""
    problem, certificate = solution.problem, solution.certificate
    # Where α is so large that w is what remains of a cancellation, the gap still proves the
    # objective, but only exact arithmetic can vouch for every digit of w.
    cancels = solution.answer.w_rounding.max() > 1e3 * certificate.tol * problem.unit
    if (certificate.optimal and not cancels) or obstacle(problem, solution.alpha, UNASKED):
        return solution
    return with_proof(solution, 20, min(deadline, time.monotonic() + 1)) or solution


def _shortfall(solution: Solution, late: bool) -> str:
    """Why a solution is not certified, and what to do."""
    certificate = solution.certificate
    failing = [c for c in certificate.conditions if not c.holds]
    worst = max(failing, key=lambda c: (c.fails, (c.value + c.rounding) / c.limit))
    if late:
        return f"it ran out of time with a gap of {certificate.gap:.1e}; raise the time limit"
    if not certificate.refuted:
        return (
            f"rounding ({worst.rounding:.0e} in the {worst.name}) hides whether it meets tol = "
            f"{certificate.tol:g}; raise tol, lower C or rescale the data"
        )
    said = f" ({solution.run.note})" if solution.run.note else ""
    return f"it fell short{said}: the {worst.name} residual is {worst.value:.1e}"
