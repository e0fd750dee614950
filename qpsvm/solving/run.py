"""One run, from a formulation through a backend to a certified solution.

    problem ─▶ reductions ─▶ QP ─▶ backend ─▶ own answer ─▶ finish ─▶ certificate

The formulation is judged on its QP, and the backend on its own answer, before the finish.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from qpsvm import clock
from qpsvm.backends import Backend, Claim, Settings
from qpsvm.check.tolerances import FORMULATION_UNDECIDED, OWN
from qpsvm.errors import InputError, SolverFailed, TooLarge
from qpsvm.formulations import Formulation
from qpsvm.qp import QP
from qpsvm.solution import Run, Solution, Status
from qpsvm.solving.chunks import Rounds
from qpsvm.solving.claims import ask
from qpsvm.solving.options import Options, log
from qpsvm.solving.reductions import AsGiven, CentredFeatures, Chain, Rescaling
from qpsvm.solving.reply import Reply
from qpsvm.solving.route import Route
from qpsvm.solving.stating import Statements


def attempt(
    formulation: Formulation, backend: Backend, options: Options, shared: Statements | None = None
) -> Solution:
    """Run a solvable problem, certified or not. Raises SolverFailed if there is no point at all."""
    log.info("Solving %s with %s", formulation.name, backend.name)
    run = Run(formulation.name, backend.name, Status.INACCURATE, solver=backend.solver)
    if not options.check and backend.exact_zeros:
        return _unchecked(formulation, backend, options, run)
    began, shared = clock.now(), shared or Statements(formulation.problem)
    route = Route(formulation, backend, options, shared)
    fault = route.statement.fault
    if fault and (route.statement.qp is None or route.via_dual):
        raise SolverFailed.of(run.faulty("formulation", fault))
    replies = _Requests(route, replace(run, via="dual" if route.via_dual else None), began).all()

    best = next(replies)
    if fault:
        # A wrong QP is solved as it stands, so that no finish hides what it gives.
        if not best.raw:
            raise SolverFailed.of(run.faulty("formulation", fault))
        solution = best.unrepaired()
        return replace(solution, run=solution.run.faulty("formulation", fault))

    # The backend may try harder by itself. Nothing that it is given comes from the optimum.
    while not (best.own or best.fault or best.late or options.max_iterations is not None):
        if not (reply := next(replies, None)):
            break
        if reply.own or reply.fault or reply.shortfall < best.shortfall:
            best = reply
    solution = best.judged()
    accurate = best.residual <= max(FORMULATION_UNDECIDED, options.tol)
    confirmed = route.statement.confirmed or accurate
    if solution.optimal and not confirmed:
        note = "its QP is not the textbook's, and could not be solved accurately enough to tell"
        return replace(solution, run=solution.run.inaccurate(None, note))
    return solution


class _Requests:
    """The ways in which one backend is asked for one QP."""

    def __init__(self, route: Route, run: Run, began: float) -> None:
        self.route, self.run, self.began = route, run, began
        self.backend, self.options = route.backend, route.options
        self.asked = route.chunks_first  # whether an earlier request has used some of the time

    def all(self) -> Iterator[Reply]:
        """The likeliest way first, and then second chances for as long as they are read."""
        route, chain = self.route, self.route.statement.chain
        if route.chunks_first:
            yield self._in_chunks()
            if whole := route.affordable_whole():
                yield self._whole(whole.chain, whole.qp)
            return
        yield self._whole(chain, route.statement.qp)
        if route.divisible:
            with suppress(TooLarge):
                yield self._in_chunks()
        others = chain.rescaling.others(chain.original.C.max())
        for rescaling in others if chain.scalable else others[:1]:
            again = rescaling == chain.rescaling
            other = chain if again else Chain(chain.original, chain.representation, rescaling)
            yield self._whole(other, effort=1)

    def _whole(self, chain: Chain, qp: QP | None = None, effort: int = 0) -> Reply:
        backend, options, qp = self.backend, self.options, self.route.qp_of(chain, qp)
        if not backend.accepts(qp):
            raise InputError(f"{backend.name} cannot take a QP of this shape. Use cvxopt or cvxpy.")
        options.admit(backend.cost(qp), backend)
        settings = _settings(chain, qp, backend, options)
        if effort:
            settings = Settings(settings.tol / 100, settings.time_limit, effort=effort)
        if self.asked:
            left = max(self.began + options.time_limit - clock.now(), 1e-6)
            settings = replace(settings, time_limit=left)
        answer, self.asked = ask(backend, qp, settings), True
        return Reply(self.route.formulation, chain, qp, answer, options, self.run, self.began)

    def _in_chunks(self) -> Reply:
        chain, options = self.route.statement.chain, self.options
        qp = self.route.qp_of(chain, self.route.statement.qp)
        ended = Rounds(qp, chain.reduced, self.backend, options).run(self.began)
        run = replace(self.run, chunks=ended.chunks)
        formulation = self.route.formulation
        return Reply(formulation, chain, qp, ended.answer, options, run, self.began, ended)


def _settings(chain: Chain, qp: QP, backend: Backend, options: Options) -> Settings:
    problem, start = chain.original, None
    if options.start is not None and backend.warm_starts and "w" not in qp.variables:
        start = options.start / chain.rescaling.alpha
    tol = min(options.tol, OWN, problem.loosest_tol) * chain.reduced.unit
    steps = options.max_iterations if backend.exact_zeros else None
    relative = min(options.tol, OWN) if problem.seeks_margin else None
    return Settings(tol, options.time_limit, steps, start, relative_tol=relative)


def _unchecked(formulation: Formulation, backend: Backend, options: Options, run: Run) -> Solution:
    """The route as far as the backend's own answer, for a dual. Its stopping rule is trusted."""
    problem = formulation.problem
    if problem.explicit and not problem.kernel.is_linear:  # the map would cost more than the fit
        problem = replace(problem, uses_features=False)
    chain = Chain(problem, CentredFeatures() if problem.explicit else AsGiven(), Rescaling())
    qp, start, steps = formulation.state(chain.reduced), options.start, 0
    aim = min(options.aim or options.tol, options.tol, problem.loosest_tol)
    for tol in sorted({aim, options.tol}):
        settings = Settings(tol * problem.unit, options.time_limit, options.max_iterations, start)
        answer = ask(
            backend, qp, replace(settings, relative_tol=tol if problem.seeks_margin else None)
        )
        if answer.point is None or not answer.point.finite:
            raise SolverFailed.of(run.inaccurate("backend", answer.message))
        point, start, steps = answer.point, answer.point.x, steps + (answer.iterations or 0)
        if answer.claim == Claim.OPTIMAL:
            run = replace(run, status=Status.UNCHECKED, iterations=steps)
            break
    else:
        run = replace(run.inaccurate("backend", answer.message), iterations=steps)
    return Solution(chain.invert(formulation.read(qp, point)), None, run, claimed_tol=tol)
