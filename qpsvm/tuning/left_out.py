"""One unit of a search that scores by leave-one-out: one kernel, for every C."""

import numpy as np

from qpsvm.arrays import Array
from qpsvm.errors import NotConvex, SolverFailed, TooLarge
from qpsvm.formulations import KernelDual
from qpsvm.kernels import Kernel
from qpsvm.model.tasks import decide
from qpsvm.parametric.leave_one_out import leave_one_out
from qpsvm.solving import Options, optimum
from qpsvm.solving.pairs import Pairs
from qpsvm.tuning.paths import Folds


class LeftOut(Folds):
    """Every row is a fold, and all are scored at once. `data` is scaled already."""

    def losses(self, fold: int, kernel: Kernel, Cs: Array) -> Array:
        pairs, losses = Pairs(self.data, kernel, 1), np.full(len(Cs), np.nan)
        for k, C in enumerate(Cs):
            try:
                wins = [self._earlier_wins(pairs, p, C) for p in range(pairs.count)]
            except (NotConvex, SolverFailed, TooLarge):
                break  # a larger C is harder still
            predicted = decide("vote", np.column_stack(wins), pairs.classes)
            losses[k] = np.count_nonzero(predicted != self.data.y)
        return losses

    def _earlier_wins(self, pairs: Pairs, p: int, C: float) -> Array:
        """Whether pair p votes for its earlier class, for each row when that row is left out."""
        problem, rows = pairs.problem(p).with_C(C), pairs.points[pairs.span(p)]
        if self.abandoned:
            raise SolverFailed("The search was called off.")
        options = Options(time_limit=self.options.time_limit)
        solution = optimum([KernelDual.of(problem)], "auto", options)
        if not solution.optimal:
            raise SolverFailed.of(solution.run)
        wins = np.empty(len(self.fold), bool)
        if pairs.count > 1:  # a row of a third class was never in this pair
            wins[:] = solution.decision_function(problem.kernel.restricted(self.data.X, rows)) <= 0
        wins[rows] = problem.sign * leave_one_out(solution).signs <= 0
        return wins
