"""CVXPY, and through it every solver that it has installed."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm import clock, cost
from qpsvm.arrays import Array
from qpsvm.backends.exclusive import exclusive
from qpsvm.backends.protocol import Answer, Backend, Claim, Cost, Settings
from qpsvm.backends.sparse_form import factorisation_size, thin_factor
from qpsvm.errors import InputError
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.qp import QP, Point

# Each solver's names for its tolerances, its time limit and its iteration limit.
_OPTION_NAMES = {
    "CLARABEL": (("tol_gap_abs", "tol_gap_rel", "tol_feas"), "time_limit", "max_iter"),
    "CVXOPT": ((), None, "max_iters"),  # as a cone program it breaks down at tight ones
    "HIGHS": ((), "time_limit", None),
    "OSQP": (("eps_abs", "eps_rel"), "time_limit", "max_iter"),
    "SCS": (("eps_abs", "eps_rel"), "time_limit_secs", "max_iters"),
}
_UNSET_ACCURACY = 1e-4  # all that can be assumed of a solver left at its defaults
_NO_BOUND = 1e20  # Clarabel and HiGHS read this as infinity
_LISTEN_SECONDS = 0.02
_LINEAR_ONLY = ("SCIPY", "GLPK", "GLPK_MI", "CBC", "GLOP")


class CVXPY(Backend):
    """Clarabel unless told otherwise: CVXPY's own choice, OSQP, would be no new witness."""

    warm_starts = False

    def __init__(self, solver: str | None = None) -> None:
        self.name = f"cvxpy:{solver}" if solver else "cvxpy"
        self._solver = solver or "CLARABEL"

    @classmethod
    def using(cls, solver: str) -> "CVXPY":
        import cvxpy

        installed = [name for name in cvxpy.installed_solvers() if name not in _LINEAR_ONLY]
        if solver.upper() not in installed:
            raise InputError(
                f"CVXPY has no QP solver {solver!r} installed. Use {', '.join(installed)}."
            )
        return cls(solver.upper())

    @property
    def solver(self) -> str:
        return self._solver.lower()

    def cost(self, qp: QP) -> Cost:
        flops, entries = factorisation_size(qp)
        iteration = 2 * flops * cost.DENSE_FLOP + entries * cost.SPARSE_ENTRY
        return Cost(seconds=15 * iteration, bytes=300 * entries)

    def solve(self, qp: QP, settings: Settings) -> Answer:
        with ONE_IMPORT_AT_A_TIME:
            import cvxpy

        tolerances, time_limit, iterations = _OPTION_NAMES.get(self._solver, ((), None, None))
        accuracy = settings.tol / 10 if tolerances else _UNSET_ACCURACY
        options: dict[str, float] = dict.fromkeys(tolerances, accuracy)
        if time_limit and np.isfinite(settings.time_limit):
            options[time_limit] = settings.time_limit
        if iterations and settings.max_iterations:
            options[iterations] = settings.max_iterations
        if self._solver == "CLARABEL":
            # As with OSQP, the infeasibility test also fires on solvable duals with large α.
            options |= {"tol_infeas_rel": 0.0, "reduced_tol_infeas_rel": 0.0}
            options["max_threads"] = 1  # other runs have the other cores
        if self._solver == "OSQP":
            options["polishing"] = False  # CVXPY turns it on; see the osqp backend for why not

        x = cvxpy.Variable(qp.n)
        lower, upper = np.flatnonzero(np.isfinite(qp.lb)), np.flatnonzero(np.isfinite(qp.ub))
        constraints = [
            sparse.csr_array(qp.G) @ x <= qp.h if len(qp.h) else None,
            sparse.csr_array(qp.A) @ x == qp.b if len(qp.b) else None,
            x[lower] >= qp.lb[lower] if len(lower) else None,
            x[upper] <= qp.ub[upper] if len(upper) else None,
        ]
        objective = cvxpy.Minimize(_quadratic(qp, x) / 2 + qp.q @ x)
        problem = cvxpy.Problem(objective, [c for c in constraints if c is not None])
        try:
            solution = _solve(problem, self._solver, options)
        except (cvxpy.SolverError, ArithmeticError):
            solution = None
        if solution is None or solution.status == cvxpy.SOLVER_ERROR:
            return Answer(None, Claim.STOPPED, message=f"{self._solver} broke down")
        problem.unpack(solution)
        message, count = f"{self._solver} said {problem.status}", solution.attr.get("num_iters")
        if x.value is None or any(c.dual_value is None for c in problem.constraints):
            return Answer(None, Claim.STOPPED, accuracy, count, message)
        z, nu, below, above = map(_multipliers, constraints)
        z_box = np.bincount(upper, above, qp.n) - np.bincount(lower, below, qp.n)
        point = Point(x.value, z, nu, z_box)
        if abs(point.x).max() >= _NO_BOUND:
            message = f"{self._solver} ignores bounds of {_NO_BOUND:g} and more"
        elif problem.status == cvxpy.OPTIMAL:
            return Answer(point, Claim.OPTIMAL, accuracy, count, lifted=True)
        return Answer(point if point.finite else None, Claim.STOPPED, accuracy, count, message)


def _solve(problem: Any, solver: str, options: dict[str, float]) -> Any:
    """CVXPY's solution, by the steps of `problem.solve`.

    That method reports Ctrl-C as a solver's error, and warns of what the status says anyway.
    """
    data, chain, inverse = problem.get_problem_data(solver, solver_opts=options)
    run = partial(chain.solve_via_data, problem, data, solver_opts=options)
    if solver == "SCS":
        raw = _run_scs(data, options)
    elif solver == "OSQP":
        with exclusive():
            raw = run()
        if raw.info.status == "interrupted":
            raise KeyboardInterrupt
    else:
        raw = _interruptible(run)
    if solver == "CLARABEL" and str(raw.status) == "InsufficientProgress":
        # CVXPY would drop this point, which is often as good as rounding allows.
        fields = {name: getattr(raw, name) for name in dir(raw) if not name.startswith("_")}
        raw = SimpleNamespace(**fields | {"status": "AlmostSolved"})
    return chain.invert(raw, inverse)


def _run_scs(data: dict[str, Any], options: dict[str, float]) -> Any:
    """SCS reports a Ctrl-C that comes while it iterates, but drops one while it factorises."""
    with ONE_IMPORT_AT_A_TIME:
        import scs

    matrices = {name: data[name] for name in ("P", "A", "b", "c") if name in data}
    cones = {"z": data["dims"].zero, "l": data["dims"].nonneg}  # a QP has no others
    with exclusive():
        raw = _interruptible(partial(scs.SCS, matrices, cones, verbose=False, **options)).solve()
    if raw["info"]["status_val"] == scs.SIGINT:
        raise KeyboardInterrupt
    return raw


def _interruptible(call: Callable[[], Any]) -> Any:
    """Run `call` so that Ctrl-C is heard, though it ignores signals or takes their handler."""
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()  # a pool's thread would delay the exit
    handler = signal.getsignal(signal.SIGINT)
    while wait([outcome], _LISTEN_SECONDS).not_done:
        clock.now()  # which hears of a Ctrl-C that another thread caught
        if callable(handler) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
    return outcome.result()


def _quadratic(qp: QP, x: Any) -> Any:
    """xᵀPx. Convexity was checked before; CVXPY's own test rejects singular Gram matrices."""
    import cvxpy

    if (F := thin_factor(qp)) is None:
        return cvxpy.quad_form(x, qp.P.stored(), assume_PSD=True)
    extra = cvxpy.quad_form(x, sparse.diags_array(qp.P.extra).tocsc(), assume_PSD=True)
    return cvxpy.sum_squares(F.T @ x) + (extra if qp.P.extra.any() else 0)


def _multipliers(constraint: Any) -> Array:
    return np.zeros(0) if constraint is None else np.ravel(constraint.dual_value)
