"""One unit of a search: one kernel on one fold, for every C from the smallest up."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from qpsvm import clock
from qpsvm.arrays import Array, Points, dense
from qpsvm.datasets import Dataset
from qpsvm.errors import SolverFailed, TooLarge
from qpsvm.formulations.family import FAMILY
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.kernels.vector import VectorKernel
from qpsvm.model import Model
from qpsvm.model.tasks import decide
from qpsvm.problem import Problem
from qpsvm.problem.regression import regression
from qpsvm.solving import Options, optimum
from qpsvm.solving.pairs import Pairs

# A stored Gram matrix serves every C. It pays unless an entry is as quick to compute as to fetch.
_MOST_STORED_ROWS = 5000
_LEAST_STORED_FEATURES = 150


class _Fit(NamedTuple):
    alpha: Array
    b: float
    w: Any = None  # for the linear kernel


@dataclass(frozen=True, eq=False)
class Folds:
    """All that a worker needs. For classes, `data.y` holds their numbers from 0."""

    data: Dataset
    fold: Array  # per row, the fold in which it is held out
    epsilon: float | None  # None for classes
    standardize: bool
    options: Options
    abandoned: list[bool] = field(default_factory=list)  # threads cannot be killed, so they look

    def losses(self, fold: int, kernel: Kernel, Cs: Array) -> Array:
        """For each C, the held-out mistakes or squared error; NaN where a fit fell short."""
        rows = np.flatnonzero(self.fold != fold)
        train, test = self.data.rows(rows), self.data.rows(np.flatnonzero(self.fold == fold))
        train, Z = (
            replace(train, X=kernel.restricted(train.X, rows)),
            kernel.restricted(test.X, rows),
        )
        if self.standardize:
            train = train.standardized()
            Z = (dense(Z) - train.mean) / train.scale
        if self.epsilon is not None:
            f = self._decisions(regression(train, None, kernel, 1, self.epsilon), Z, Cs)
            return np.asarray(((f - test.y) ** 2).sum(axis=1))
        if len(train.classes) == 1:  # a fold may lack some classes
            return np.full(len(Cs), float((test.y != train.y[0]).sum()))

        pairs, failed = Pairs(train, kernel, 1), np.zeros(len(Cs), bool)
        earlier_wins = np.empty((len(Cs), len(test.y), pairs.count), bool)
        for p in range(pairs.count):
            if self.abandoned:
                break
            own = kernel.restricted(Z, pairs.points[pairs.span(p)])
            f = self._decisions(pairs.problem(p), own, Cs)
            earlier_wins[:, :, p] = f <= 0
            failed |= np.isnan(f).any(axis=1)
        predicted = [decide("vote", wins, pairs.classes) for wins in earlier_wins]
        return np.where(failed, np.nan, (np.array(predicted) != test.y).sum(axis=1))

    def _decisions(self, problem: Problem, Z: Points, Cs: Array) -> Array:
        """f(z), with a row per C. One pass over the kernel serves them all."""
        f = np.full((len(Cs), Z.shape[0]), np.nan)
        path = self._compiled_path(problem, Cs)
        if len(path) < len(Cs):
            path = self._path(_stored_if_cheaper(problem), Cs, path)
        if path:
            coef = np.column_stack([problem.Q.coefficients(fit.alpha) for fit in path])
            w = np.column_stack([fit.w for fit in path]) if problem.kernel.is_linear else None
            b = [fit.b for fit in path]
            model = Model.of("regression", problem.kernel, problem.data.X, coef, b, w=w)
            f[: len(path)] = np.concatenate(model.in_blocks(Z)).T
        return f

    def _compiled_path(self, problem: Problem, Cs: Array) -> list[_Fit]:
        """As many of the Cs as SMO's compiled driver finishes, on kernel rows that they share."""
        kernel, m = problem.kernel, len(problem.sign)
        if kernel.is_linear or not isinstance(kernel, VectorKernel) or m > _MOST_STORED_ROWS:
            return []
        with ONE_IMPORT_AT_A_TIME:
            from qpsvm.backends.smo.growing import room_for_rows, solve_growing

        fused, options = kernel.fused(problem.X), self.options
        # At the least C nearly every point is a support vector, so all rows must fit.
        if room_for_rows(fused, m, options.cache_size * 2**20) < m:
            return []
        began, sign = clock.now(), np.array(problem.sign)
        box, tol = (np.minimum(sign, 0), np.maximum(sign, 0)), options.tol * problem.unit
        one = np.array(problem.index), np.array([0, m]), sign * problem.target
        beta, b, _, met = solve_growing(fused, *one, box, tol, m, np.array(Cs, float))
        in_time = clock.now() - began <= options.time_limit
        return [_Fit(abs(beta[s]), b[s, 0]) for s in np.flatnonzero(met[:, 0] & in_time)]

    def _path(self, problem: Problem, Cs: Array, first: list[_Fit]) -> list[_Fit]:
        """The fit for each C, each from the one before, until one falls short."""
        forms = FAMILY["svc" if self.epsilon is None else "svr"].forms
        path, backend, options = list(first), "auto", self.options
        for C in Cs[len(first) :]:
            if path:
                alpha, previous = path[-1].alpha, Cs[len(path) - 1]
                bounded = np.count_nonzero(alpha >= previous)
                if not bounded:  # the cap binds nowhere, so a higher one changes nothing
                    path.append(path[-1])
                    continue
                # While the cap holds a fair share of them, the multipliers grow with it.
                if 8 * bounded > np.count_nonzero(alpha):
                    alpha = np.where(alpha >= previous, C, alpha * (C / previous))
                options = replace(options, start=alpha)
            priced = problem.with_C(C)
            try:
                solution = optimum([form.of(priced) for form in forms], backend, options)
            except (SolverFailed, TooLarge):
                break
            if self.abandoned or not solution.run.succeeded:
                break  # a larger C is harder still
            w = solution.w if problem.kernel.is_linear else None
            path.append(_Fit(solution.alpha, solution.b, w))
            if solution.run.backend not in ("smo", "dcd"):  # which only get slower as C grows
                backend = solution.run.backend
        return path


def _stored_if_cheaper(problem: Problem) -> Problem:
    kernel, X, n = problem.kernel, problem.X, problem.X.shape[0]
    cheap = isinstance(kernel, VectorKernel) and X.size < _LEAST_STORED_FEATURES * n
    cheap = cheap and n > 300  # below that, every call costs more than its entries
    if n > _MOST_STORED_ROWS or cheap or kernel.is_linear:
        return problem
    K = np.ascontiguousarray(kernel.matrix(X, kernel.centres(X, np.arange(n))))
    return replace(problem, kernel=Precomputed(), X=K)
