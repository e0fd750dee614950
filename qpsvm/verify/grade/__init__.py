"""Run a solver over a graded suite of problems whose answers are known."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeAlias, overload

from qpsvm import backends, clock
from qpsvm.arrays import positive
from qpsvm.backends import Backend
from qpsvm.check.tolerances import OWN
from qpsvm.errors import InputError
from qpsvm.solving.options import log
from qpsvm.verify.audit.reference import Reference, checked_gap, checked_tol
from qpsvm.verify.grade.arguments import arguments, model_of
from qpsvm.verify.grade.causes import name_causes
from qpsvm.verify.grade.child import Solver
from qpsvm.verify.grade.program import Program
from qpsvm.verify.grade.runner import Runner
from qpsvm.verify.grade.scoreboard import Scoreboard
from qpsvm.verify.grade.scorecard import Scorecard
from qpsvm.verify.grade.shrinking import smallest_failure
from qpsvm.verify.grade.suite import OWN_GROUP, Entry, OwnData, built_in, suite, unused
from qpsvm.verify.grade.trials import FAILURES, Examiner, Trial

_PATIENCE = 3  # time-outs, with nothing else before them, after which the rest is not tried
# The default seconds for a case. A program must start anew for each, and data may be large.
_FUNCTION_SECONDS, _PROGRAM_SECONDS, _DATA_SECONDS = 3.0, 10.0, 60.0

Named: TypeAlias = Solver | str | os.PathLike[str]
Several: TypeAlias = list[Named] | tuple[Named, ...] | Mapping[str, Named]


@overload
def grade(solver: Several, **options: Any) -> Scoreboard: ...
@overload
def grade(solver: Named, **options: Any) -> Scorecard: ...
def grade(  # type: ignore[misc]
    solver: Named | Several,
    *,
    groups: str | Iterable[str] | None = None,
    data: OwnData | None = None,
    model: str | None = None,
    intercept: bool = True,
    tol: float = OWN,
    gap: float | None = None,
    strict: bool = False,
    time_limit: float | None = None,
    size: int = 40,
    seed: int = 0,
    shrink: bool = True,
) -> Scorecard | Scoreboard:
    """Grade `fit(X, y, C, kernel) -> (alpha, b)`. In a test: `qpsvm.grade(fit).check()`.

    solver: the function, or "FILE.py:NAME". It runs in a child process, with your rights.
        Without a parameter `kernel` it gets only linear cases; without `C`, only hard margins.
        Or a backend, by name or as an object. It solves the kernel dual, and is not repaired.
        Or a `Program` in any language. A list of solvers, or a dict by name, gives a Scoreboard.
    groups: of basic, planted, degenerate, unsolvable and scaling. By default all, or none if
        there are `data`.
    data: your own cases: a formulation such as `Dual(X, y, C=1)`, or a list or a dict of them.
    model: svc, squared-slack, svr, one-class, ranking or weston-watkins. By default that of `data`,
        or else svc.
    intercept: False holds the solver to the problem with b = 0.
    tol: the largest KKT violation that passes, in margin units. 1e-3 is LIBSVM's.
    gap: judge by the objective alone, which may be off the optimum by this share of it.
    strict: a skipped case fails.
    time_limit: seconds for each case. By default 3; 10 with a Program; 60 with `data`.
    size, seed: the number of rows of the planted problems, and their random seed.
    shrink: cut the first failure down to the least data that still fail.
    """
    several = isinstance(solver, list | tuple | Mapping)
    solvers = _by_name(solver if isinstance(solver, list | tuple | Mapping) else [solver])
    programs = [one for one in solvers.values() if isinstance(one, Program)]
    if time_limit is None:
        time_limit = _PROGRAM_SECONDS if programs else _FUNCTION_SECONDS
        time_limit = time_limit if data is None else _DATA_SECONDS
    time_limit = positive(time_limit, "time_limit", infinite=True)
    tol, gap = checked_tol(tol), checked_gap(gap)
    entries = suite(groups, data, model, intercept, size, seed)
    for program in programs:
        program.require_room(max((e.problem for e in entries), key=lambda p: len(p.data.y)))

    cards = {}
    for name, one in solvers.items():
        groups_of_cases: dict[str, dict[str, Trial]] = {entry.group: {} for entry in entries}
        card = Scorecard(name, tol, time_limit, groups_of_cases, gap=gap, strict=strict)
        with closing(Runner(one, time_limit, arguments(entries[0].problem))) as runner:
            try:
                runner.start()
            except InputError as error:
                if not several:
                    raise
                cards[name] = _not_loaded(card, entries, error)  # the others are still graded
            else:
                cards[name] = _graded(card, entries, runner, shrink)
    return Scoreboard(cards) if several else cards.popitem()[1]


def _by_name(solvers: Several) -> dict[str, Solver | str]:
    named: dict[str, Solver | str] = {}
    given = solvers.items() if isinstance(solvers, Mapping) else [("", one) for one in solvers]
    for label, one in given:
        one = os.fspath(one) if isinstance(one, os.PathLike) else one
        if isinstance(one, str) and backends.is_name(one):
            one = backends.get(one)
        if isinstance(one, Backend | Program):
            name = one.name
        else:
            name = one if isinstance(one, str) else getattr(one, "__name__", "solver")
        named[unused(str(label) or name, named)] = one
    if not named:
        raise InputError("There is no solver to grade. Pass at least one.")
    return named


def _not_loaded(card: Scorecard, entries: Sequence[Entry], error: InputError) -> Scorecard:
    for entry in entries:
        trial = Trial(entry.problem, "crashed", str(error).rstrip("."))
        card.groups[entry.group][entry.name] = trial
    return card


def _graded(card: Scorecard, entries: Sequence[Entry], runner: Runner, shrink: bool) -> Scorecard:
    """The empty card, filled in."""
    examine = Examiner(runner, card.tol, card.gap)
    if entries[0].group == OWN_GROUP and not runner.program:
        _warm_up(runner, entries[0])
    for k, entry in enumerate(entries, 1):
        log.info("Grading %s on %s (%d of %d)", card.solver, entry.name, k, len(entries))
        if excuse := _excuse(entry, runner, card):
            trial = Trial(entry.problem, "skipped", excuse)
        else:
            trial = replace(examine(entry.problem, entry.optimum), seconds=runner.seconds)
        card.groups[entry.group][entry.name] = trial
    name_causes(card.groups)
    failed = {name: trial for name, trial in card.trials.items() if trial.failed}
    if not (shrink and failed):
        return card
    first = min(failed, key=lambda name: _rank(failed[name]))
    log.info("Shrinking %s", first)
    deadline = clock.now() + min(3 * card.time_limit, 60)
    smallest, minimal = smallest_failure(failed[first], examine, deadline)
    return replace(card, shrunk_from=first, smallest=smallest, minimal=minimal)


def _warm_up(runner: Runner, first: Entry) -> None:
    """Let the solver import and compile on a tiny case, so that the user's data time its work."""
    tiny = built_in(model_of(first.problem), True, "basic", 10, 0)
    problem = next(entry.problem for entry in tiny if entry.name == "overlap")
    runner.run(problem, min(runner.time_limit, _FUNCTION_SECONDS))


def _rank(trial: Trial) -> tuple[bool, int, int]:
    """Which failure teaches most: one on a solvable problem, that points to a definite mistake."""
    unsolvable = trial.audit is not None and trial.audit.refusal is not None
    return unsolvable, trial.vagueness, FAILURES.index(trial.outcome)


def _excuse(entry: Entry, runner: Runner, card: Scorecard) -> str | None:
    """Why a case need not be run."""
    given = arguments(entry.problem)
    if runner.is_backend and Reference(entry.problem, card.tol, card.time_limit).refusal:
        return "qpsvm itself refuses a problem without an optimum."
    if not ({"kernel", "K"} & runner.takes or given["kernel"].is_linear):
        return "the solver has no parameter kernel or K."
    if "C" not in runner.takes and math.isfinite(given.get("C", math.inf)):
        return "the solver has no parameter C."
    if card.counts.keys() <= {"timeout", "skipped"} and card.counts["timeout"] >= _PATIENCE:
        return "the solver timed out on every case so far."
    return None
