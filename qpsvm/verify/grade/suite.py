"""The problems that a solver is given: the built-in cases of a model, and the user's own data."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from qpsvm.arrays import Array
from qpsvm.datasets import Dataset
from qpsvm.errors import InputError
from qpsvm.formulations import Formulation
from qpsvm.formulations.family import FAMILY
from qpsvm.problem import Problem, classification
from qpsvm.problem.nu import Nu, nu_classification, nu_regression
from qpsvm.problem.one_class import one_class
from qpsvm.problem.ranking import ranking
from qpsvm.problem.regression import regression
from qpsvm.problem.squared_slack import squared_slack
from qpsvm.problem.weston_watkins import weston_watkins
from qpsvm.verify.grade.arguments import arguments, model_of
from qpsvm.verify.grade.cases import Case, exact_cases
from qpsvm.verify.grade.planted import planted_cases

GROUPS = "basic", "planted", "degenerate", "unsolvable", "scaling"  # from easy to hard
OWN_GROUP = "data"
_SIZES = 10, 1_000_000

Stated: TypeAlias = Formulation | Problem | Dataset
OwnData: TypeAlias = Stated | Iterable[Stated] | Mapping[str, Stated]


@dataclass(frozen=True, eq=False)
class Entry:
    """One case as it is put to a solver."""

    group: str
    name: str
    problem: Problem
    optimum: Array | None = None  # an optimal α, if one is known


def suite(
    groups: str | Iterable[str] | None,
    data: OwnData | None,
    model: str | None,
    intercept: bool,
    size: int,
    seed: int,
) -> list[Entry]:
    """The cases of these groups, and then the user's. Without `groups`, data stand alone."""
    if model is not None and model not in FAMILY:
        raise InputError(f"The model is {model!r}. Choose from {', '.join(FAMILY)}.")
    own = [] if data is None else _own(data, model or "svc", intercept)
    models = {model_of(entry.problem) for entry in own} | ({model} if model else set())
    if len(models) > 1:
        raise InputError(f"The cases mix the models {', '.join(sorted(models))}. Keep to one.")
    if groups is None and own:
        return own
    entries = built_in(min(models, default="svc"), intercept, groups, size, seed)
    if not entries:
        raise InputError("Only the usual classifier has unsolvable cases. Choose other groups.")
    taken = {entry.name for entry in entries}
    return entries + [Entry(e.group, unused(e.name, taken), e.problem) for e in own]


def built_in(
    model: str, intercept: bool, groups: str | Iterable[str] | None, size: int, seed: int
) -> list[Entry]:
    groups = GROUPS if groups is None else groups
    names = [name.strip() for name in (groups.split(",") if isinstance(groups, str) else groups)]
    if not names or set(names) - set(GROUPS):
        raise InputError(f"groups is {','.join(names)!r}. Choose from {', '.join(GROUPS)}.")
    if size != int(size) or not _SIZES[0] <= size <= _SIZES[1]:
        raise InputError(f"size is {size}. Pass a whole number from {_SIZES[0]} to {_SIZES[1]:,}.")
    if seed != int(seed) or seed < 0:
        raise InputError(f"seed is {seed}. Pass a whole number from 0.")
    cases = exact_cases() + (planted_cases(int(size), int(seed)) if "planted" in names else [])
    entries = []
    for case in [c for group in GROUPS if group in names for c in cases if c.group == group]:
        if model == "svc" and intercept:
            problem = _restated(case, model)
            entries.append(Entry(case.group, case.name, problem, case.expect.get("alpha")))
        elif math.isfinite(case.C) and case.kernel.valid:
            problem = _restated(case, model)
            entries.append(Entry(case.group, case.name, problem if intercept else _plain(problem)))
    return entries


def _restated(case: Case, model: str) -> Problem:
    """The case's points, kernel and C under a model, with labels of the kind that it takes."""
    X, y, kernel, C = case.X, case.y.astype(int), case.kernel, case.C
    row = np.arange(len(y))
    levels = np.where(y > 0, 1 + row % 2, 0)  # the positive class, cut in two
    match model:
        case "svc":
            return classification(X, y, kernel, C)
        case "squared-slack":
            return squared_slack(X, y, kernel, C)
        case "svr":  # ε and ν differ from the usual defaults, so that ignoring them shows
            return regression(X, y + (row % 5 - 2) / 4, kernel, C, epsilon=0.25)
        case "nu-svc":  # near the largest feasible ν, where the reduced hulls lie apart
            return nu_classification(
                X, y, kernel, round(1.7 * min(np.mean(y > 0), np.mean(y < 0)), 3)
            )
        case "nu-svr":
            return nu_regression(X, y + (row % 5 - 2) / 4, kernel, C, nu=0.35)
        case "one-class":
            return one_class(X, kernel, nu=0.3 if len(y) % 2 else 0.25)
        case "ranking":
            return ranking(X, levels, kernel, C)
        case "weston-watkins":
            return weston_watkins(X, levels, kernel, C)
    raise InputError(f"There are no built-in cases for the model {model}. Pass your own data.")


def _plain(problem: Problem) -> Problem:
    """The problem with b fixed at 0."""
    if problem.task not in ("binary", "regression") or isinstance(problem, Nu):
        raise InputError("Only the models svc, squared-slack and svr can go without an intercept.")
    return problem.without_intercept() if len(problem.c) else problem


def _own(data: OwnData, model: str, intercept: bool) -> list[Entry]:
    named: Iterable[tuple[Any, Any]]
    if isinstance(data, Mapping):
        named = data.items()
    else:
        named = [(None, item) for item in (data if isinstance(data, Iterable) else [data])]
    entries: dict[str, Entry] = {}
    for name, item in named:
        item = FAMILY[model].forms[1](item) if isinstance(item, Dataset) else item
        problem = item.problem if isinstance(item, Formulation) else item
        if not isinstance(problem, Problem):
            raise InputError("data must hold formulations. Pass, say, [qpsvm.Dual(X, y, C=1)].")
        arguments(problem)  # refuses what no solver could be told, before any runs
        name = unused(str(name or problem.data.name), entries)
        entries[name] = Entry(OWN_GROUP, name, problem if intercept else _plain(problem))
    if not entries:
        raise InputError("data is empty. Pass a formulation, or leave it out.")
    return list(entries.values())


def unused(name: str, taken: Container[str]) -> str:
    """The name, with a number after it if it is taken."""
    found, k = name, 1
    while found in taken:
        k += 1
        found = f"{name} ({k})"
    return found
