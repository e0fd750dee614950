"""Run a solver over a graded suite of problems whose answers are known."""

import math
import os
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

from qpsvm import backends, clock
from qpsvm.arrays import positive
from qpsvm.backends import Backend
from qpsvm.check.tolerances import OWN
from qpsvm.errors import InputError
from qpsvm.problem import classification
from qpsvm.solving.options import log
from qpsvm.verify.audit.reference import checked_gap, checked_tol
from qpsvm.verify.grade.cases import Case, exact_cases
from qpsvm.verify.grade.causes import name_causes
from qpsvm.verify.grade.planted import planted_cases
from qpsvm.verify.grade.runner import Runner
from qpsvm.verify.grade.scorecard import Scorecard
from qpsvm.verify.grade.shrinking import smallest_failure
from qpsvm.verify.grade.trials import FAILURES, Examiner, Trial

GROUPS = "basic", "planted", "degenerate", "unsolvable", "scaling"  # from easy to hard
_SIZES = 10, 1_000_000
_PATIENCE = 3  # time-outs, with nothing else before them, after which the rest is not tried


def grade(
    solver: Callable[..., Any] | Backend | str | os.PathLike[str],
    *,
    groups: str | Iterable[str] = GROUPS,
    tol: float = OWN,
    gap: float | None = None,
    time_limit: float = 3.0,
    size: int = 40,
    seed: int = 0,
    shrink: bool = True,
) -> Scorecard:
    """Grade `fit(X, y, C, kernel) -> (alpha, b)`. In a test: `qpsvm.grade(fit).check()`.

    solver: the function, or "FILE.py:NAME". It runs in a child process, with your rights.
        Without a parameter `kernel` it gets only linear cases; without `C`, only hard margins.
        Or a backend, by name or as an object. It solves the kernel dual, and is not repaired.
    groups: of basic, planted, degenerate, unsolvable and scaling.
    tol: the largest KKT violation that passes, in margin units. 1e-3 is LIBSVM's.
    gap: judge by the objective alone, which may be off the optimum by this share of it.
    time_limit: seconds for each case.
    size, seed: the number of rows of the planted problems, and their random seed.
    shrink: cut the first failure down to the least data that still fail.
    """
    tol, time_limit = checked_tol(tol), positive(time_limit, "time_limit", infinite=True)
    cases = _suite(groups, size, seed)
    solver = os.fspath(solver) if isinstance(solver, os.PathLike) else solver
    if isinstance(solver, str) and backends.is_name(solver):
        solver = backends.get(solver)
    name = solver if isinstance(solver, str) else getattr(solver, "__name__", "solver")
    name = solver.name if isinstance(solver, Backend) else name
    card = Scorecard(name, tol, time_limit, {case.group: {} for case in cases})
    with closing(Runner(solver, time_limit)) as runner:
        runner.start()
        examine = Examiner(runner, tol, checked_gap(gap))
        for k, case in enumerate(cases, 1):
            log.info("Grading %s (%d of %d)", case.name, k, len(cases))
            problem = classification(case.X, case.y.astype(int), case.kernel, case.C)
            if excuse := _excuse(case, runner, card):
                trial = Trial(problem, "skipped", excuse)
            else:
                trial = examine(problem, case.expect.get("alpha"))
            card.groups[case.group][case.name] = trial
        name_causes(card.groups)
        failed = {name: trial for name, trial in card.trials.items() if trial.failed}
        if not (shrink and failed):
            return card
        first = min(failed, key=lambda name: _rank(failed[name]))
        log.info("Shrinking %s", first)
        deadline = clock.now() + min(3 * time_limit, 60)
        smallest, minimal = smallest_failure(failed[first], examine, deadline)
    return replace(card, shrunk_from=first, smallest=smallest, minimal=minimal)


def _rank(trial: Trial) -> tuple[bool, int, int]:
    """Which failure teaches most: one on a solvable problem, that points to a definite mistake."""
    unsolvable = trial.audit is not None and trial.audit.refusal is not None
    return unsolvable, trial.vagueness, FAILURES.index(trial.outcome)


def _suite(groups: str | Iterable[str], size: int, seed: int) -> list[Case]:
    names = [name.strip() for name in (groups.split(",") if isinstance(groups, str) else groups)]
    if not names or set(names) - set(GROUPS):
        raise InputError(f"groups is {','.join(names)!r}. Choose from {', '.join(GROUPS)}.")
    if size != int(size) or not _SIZES[0] <= size <= _SIZES[1]:
        raise InputError(f"size is {size}. Pass a whole number from {_SIZES[0]} to {_SIZES[1]:,}.")
    if seed != int(seed) or seed < 0:
        raise InputError(f"seed is {seed}. Pass a whole number from 0.")
    cases = exact_cases() + (planted_cases(int(size), int(seed)) if "planted" in names else [])
    return [case for group in GROUPS if group in names for case in cases if case.group == group]


def _excuse(case: Case, runner: Runner, card: Scorecard) -> str | None:
    """Why a case need not be run."""
    if runner.is_backend and case.expect["status"] != "optimal":
        return "qpsvm itself refuses a problem without an optimum."
    if not ({"kernel", "K"} & runner.takes or case.kernel.is_linear):
        return "the solver has no parameter `kernel`."
    if "C" not in runner.takes and math.isfinite(case.C):
        return "the solver has no parameter `C`."
    if card.counts.keys() <= {"timeout", "skipped"} and card.counts["timeout"] >= _PATIENCE:
        return "the solver timed out on every case so far."
    return None
