"""Every formulation through every backend, on all cores, with no QP solved twice."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from qpsvm import clock
from qpsvm.backends import Backend
from qpsvm.check.certificate import certify
from qpsvm.check.tolerances import AT_THE_CAP, UNASKED
from qpsvm.errors import InputError, NoSolution, NotSeparable, SolverFailed, TooLarge
from qpsvm.formulations import DualForm, Formulation
from qpsvm.kernels.threads import one_blas_thread, share
from qpsvm.problem import Problem
from qpsvm.solution import Run, Solution, Status
from qpsvm.solving import Options, attempt
from qpsvm.solving.chunks import MOST_WHOLE
from qpsvm.solving.finish import with_proof
from qpsvm.solving.options import RESULT, log
from qpsvm.solving.route import Route
from qpsvm.solving.separability import require_separable
from qpsvm.solving.stating import Statements

Outcome = Solution | Run  # a Run alone where there is no point

_LEAST_SHARED = 200  # rows; smaller runs are all Python, which threads only take turns at
# Under a kernel, w has a coordinate for each unit of the Gram matrix's rank. Past this many
# entries in its factor, the primal costs many times what all the other runs do.
_LARGEST_PRIMAL = 1000**2


class _Different(Exception):
    """The formulation states another problem than the one that is compared."""


def unsolved(formulation: Formulation, backend: Backend, why: Exception) -> Run:
    status, note = Status.SKIPPED, str(why).rstrip(".")
    if isinstance(why, _Different):
        status = Status.DIFFERENT
    elif isinstance(why, NotSeparable) and formulation.hard is False:
        status, note = Status.DIFFERENT, "its slacks cannot all vanish"
    elif isinstance(why, NoSolution):
        status, note = Status(why.status), "the witness settles it, unsolved"
    return Run(formulation.name, backend.name, status, note, backend.solver)


def best_of(solutions: Iterable[Solution]) -> Solution | None:
    """The first certified solution among the most accurate; a solver's own before a repair."""

    def rank(solution: Solution) -> tuple[float, bool]:
        return max(solution.certificate.violation, 1e-11), not solution.run.own

    return min((s for s in solutions if s.optimal), key=rank, default=None)


def _record(outcome: Outcome) -> Run:
    return outcome.run if isinstance(outcome, Solution) else outcome


class Runner:
    """Runs on one problem. They share its QPs, and each backend's answer to its dual."""

    def __init__(self, problem: Problem, options: Options, textbook: bool) -> None:
        self.problem, self.options, self.textbook = problem, options, textbook
        self.shared = Statements(problem)
        self._duals: dict[tuple[int, int, bytes], Outcome] = {}

    def outcomes(self, grid: Sequence[tuple[Formulation, Backend]]) -> list[Outcome]:
        """One for each formulation and backend. They do not depend on which run ends first."""
        found: dict[int, Outcome] = {}
        # The hard primal goes last: the others may show that it is a different problem.
        for hard in False, True:
            known = best_of(s for _, s in sorted(found.items()) if isinstance(s, Solution))
            places = [k for k, (form, _) in enumerate(grid) if (form.hard is True) == hard]
            found |= self._side_by_side({k: grid[k] for k in places}, known)
        return [found[k] for k in range(len(grid))]

    def _side_by_side(
        self, runs: dict[int, tuple[Formulation, Backend]], known: Solution | None
    ) -> dict[int, Outcome]:
        """Each backend makes its runs in turn, so that none has to be safe for threads."""
        found: dict[int, Outcome] = {}

        def cheapest_first(k: int) -> tuple[bool, bool]:
            form = runs[k][0]
            return form.needs_features and not self.problem.explicit, not isinstance(form, DualForm)

        def all_runs_of(backend: Backend) -> None:
            for k in sorted(runs, key=cheapest_first):
                if runs[k][1] is backend:
                    found[k] = self._outcome(*runs[k], known)

        backends = list({id(backend): backend for _, backend in runs.values()}.values())
        # SCS drops a Ctrl-C while it factorises, and only the main thread can prevent that.
        if len(self.problem.sign) < _LEAST_SHARED or any(b.solver == "scs" for b in backends):
            for backend in backends:
                all_runs_of(backend)
            return found
        # SMO is soon done. Of the others the slowest starts first, so that the cores end together.
        backends.sort(key=lambda b: (not b.matrix_free, -b.cost(self.problem.dual).seconds))
        with one_blas_thread():
            share(all_runs_of, backends)
        return found

    def _outcome(
        self, formulation: Formulation, backend: Backend, known: Solution | None
    ) -> Outcome:
        outcome: Outcome
        try:
            outcome = self._run(formulation, backend, known)
        except SolverFailed as error:
            outcome = error.run
        except (InputError, _Different) as error:
            return unsolved(formulation, backend, error)
        run = _record(outcome)
        if not run.same_as and (len(self.problem.sign) > MOST_WHOLE or (run.seconds or 0) > 1):
            found = f" Objective {outcome.objective:.8g}." if isinstance(outcome, Solution) else ""
            log.info(run.sentence() + found, extra=RESULT)
        return outcome

    def _run(self, formulation: Formulation, backend: Backend, known: Solution | None) -> Solution:
        if formulation.hard in (None, self.problem.hard):
            return self._attempt(formulation, backend)
        if formulation.hard:
            return self._as_hard_margin(formulation, backend, known)
        return self._raising_C(formulation, backend)

    def _attempt(self, formulation: Formulation, backend: Backend) -> Solution:
        """`attempt`, unless the backend has been given this very QP already."""
        self._require_low_rank(formulation)
        route, problem = Route(formulation, backend, self.options, self.shared), formulation.problem
        if not route.is_the_dual:
            return attempt(formulation, backend, self.options, self.shared)
        key = id(backend), id(problem.X), problem.C.tobytes()
        if key not in self._duals:
            try:
                self._duals[key] = solution = attempt(
                    formulation, backend, self.options, self.shared
                )
            except SolverFailed as error:
                self._duals[key] = error.run
                raise
            except TooLarge as error:
                self._duals[key] = unsolved(formulation, backend, error)
                raise
            return solution
        first = self._duals[key]
        run = replace(_record(first), formulation=formulation.name)
        if run.status is not Status.SKIPPED:
            via = "dual" if route.via_dual else None
            run = replace(run, via=via, same_as=_record(first).formulation, seconds=0.0)
        if not isinstance(first, Solution):
            raise SolverFailed.of(run)
        return replace(first, run=run)

    def _require_low_rank(self, formulation: Formulation) -> None:
        """Leave out a primal that the caller did not choose, if the kernel makes it very large."""
        n = self.problem.X.shape[0]
        if not self.textbook or isinstance(formulation, DualForm) or self.problem.explicit:
            return
        with self.shared.lock:
            if n * n > _LARGEST_PRIMAL and self.shared.gram.thin_factor(_LARGEST_PRIMAL) is None:
                raise TooLarge(
                    f"under this kernel w has over {_LARGEST_PRIMAL // n:,} coordinates, which "
                    "would take far longer than the duals. Use solve for it"
                )

    @cached_property
    def _separable(self) -> bool:
        try:
            require_separable(self.problem.with_C(np.inf))
        except NotSeparable:
            return False
        return True

    def _as_hard_margin(
        self, formulation: Formulation, backend: Backend, known: Solution | None
    ) -> Solution:
        """The hard margin is the soft one if no α of its own exceeds C."""
        if known and known.slack.any():
            raise _Different("the optimum at this C has slack, which a hard margin forbids")
        if not self._separable:
            raise _Different("the classes overlap, so there is no hard margin")
        solution = self._attempt(formulation.with_C(np.inf), backend)
        if solution.optimal and (solution.alpha > self.problem.C * (1 + AT_THE_CAP)).any():
            raise _Different(f"its α reaches {solution.alpha.max():.6g}, which is above C")
        return self._moved(solution)

    def _raising_C(self, formulation: Formulation, backend: Backend) -> Solution:
        """A soft margin is the hard margin once C exceeds every α."""
        C, began = 100 / (self.problem.Q.diagonal().mean() or 1), clock.now()
        while True:
            solution = self._attempt(formulation.with_C(C), backend)
            spent = clock.now() - began
            capped = solution.optimal and len(solution.bounded)
            if not capped or spent > self.options.time_limit or C > 1e250:
                return self._moved(replace(solution, run=replace(solution.run, seconds=spent)))
            C *= 100

    def _moved(self, solution: Solution) -> Solution:
        """A solution for another C, certified afresh on the problem that was asked for."""
        C = self.problem.C
        alpha = np.where(solution.alpha >= C * (1 - AT_THE_CAP), C, solution.alpha)
        answer = replace(solution.answer, problem=self.problem, alpha=alpha)
        moved = Solution(answer, certify(answer, solution.certificate.tol), solution.run)
        if solution.proof and not moved.certificate.optimal:
            moved = with_proof(moved, UNASKED) or moved
        if solution.optimal and not moved.certificate.optimal:
            run = solution.run.inaccurate(None, "its slacks had not vanished in time")
            return replace(moved, run=run)
        return moved
