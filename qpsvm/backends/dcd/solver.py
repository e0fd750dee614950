"""The outer loop: rounds on the active variables, each followed by a look at all of them.

It ends with an answer that holds in float64, or with the reason why there is none.
"""

import logging
from dataclasses import dataclass

import numpy as np

from qpsvm import clock, cost
from qpsvm.arrays import Array
from qpsvm.backends.dcd.newton import Newton, T
from qpsvm.backends.dcd.rows import Rows
from qpsvm.backends.dcd.state import State, Survey
from qpsvm.backends.dcd.sweeps import Sweeps
from qpsvm.backends.protocol import Settings
from qpsvm.backends.smo.optimality import threshold

STALLED = "rounding keeps the violation above tol"
CRAWLING = "the problem is too badly conditioned; rescale the data or lower C"
_WIDEST_NEWTON = 1500  # columns; one factorisation must not hold up Ctrl-C
_LONGEST_ROUND = 0.1  # forecast seconds, for the same reason
_IDLE_ROUNDS = 12  # of Newton steps that do not halve the violation
_IDLE_PASSES = 20_000  # as much work in sweeps, counted in passes over all rows
# A violation of tol can leave a primal objective far too high where the box is wide. So the run
# goes on towards a relative gap of _GAP · tol, though never past a violation of _FINEST · tol.
_GAP, _FINEST = 0.02, 0.1


@dataclass(frozen=True, eq=False)
class End:
    """Where `minimise` stopped."""

    beta: Array
    w: Array  # Fᵀβ
    gradient: Array  # Fw − target
    threshold: float  # the multiplier of the equality
    steps: int  # visits to a row
    shortfall: str  # why tol is not met, or "" if it is


def minimise(
    rows: Rows, target: Array, box: tuple[Array, Array], total: float | None, settings: Settings
) -> End:
    """Minimise ½‖Fᵀβ‖² − target·β over the box, subject to Σβ = total unless that is None."""
    width, columns = rows.width, None
    if not rows.dense and 0 < rows.entries < 4 * width:  # or a sweep would mostly be work on w
        rows, columns = rows.narrowed()
    state = State(rows, target, box, total)
    with np.errstate(all="ignore"):  # an unbounded problem overflows, and is then given up
        solver = _Solver(state, rows, settings)
        shortfall = solver.solve()
        beta, survey = state.beta.copy(), solver.survey
        gradient = state.gradient - state.offset
        free = gradient[(beta > box[0]) & (beta < box[1])]
        up, down = survey.up + state.offset, survey.down - state.offset
        b = threshold(free.sum(), len(free), up, down)
    w = state.w if columns is None else np.bincount(columns, state.w, width)
    return End(beta, w, gradient, b, solver.steps, shortfall)


class _Solver:
    """One run. Sweeps come first, and Newton steps once they have cost as much as those would."""

    def __init__(self, state: State, rows: Rows, settings: Settings) -> None:
        self.state, self.tol, n = state, settings.tol, len(state.every)
        self.deadline = clock.now() + settings.time_limit
        self.max_steps = 2**62 if settings.max_iterations is None else settings.max_iterations
        # The size of the gradient: that of the target, or without one that of Fw.
        self.unit = abs(state.gradient).max() or state.mean_curvature * abs(state.miss) / 16 or 1.0
        self.survey = Survey(self.unit, self.unit, np.inf, 0.0)
        if settings.start is not None and settings.start.any():
            state.move_to(np.clip(settings.start, state.low, state.high))
            state.survey()
            if state.total is not None:  # begin with the offset that suits the start
                used = (state.beta > state.low) & (state.beta < state.high)
                state.offset -= float(np.median(state.gradient[used])) if used.any() else 0.0
            self.survey = state.survey()
        step_seconds = cost.coordinate_step(rows.entries / n, rows.dense)
        self.sweeps, self.newton = Sweeps(state, step_seconds, self.unit), None
        self.pass_seconds = n * step_seconds + cost.PYTHON_ROUND
        self.newton_due = np.inf
        if rows.width <= _WIDEST_NEWTON:
            forecast = cost.newton_run(n, rows.entries / n, rows.width)
            self.newton_due = T['sw']*(forecast + 5 * self.pass_seconds)

    @property
    def steps(self) -> int:
        return self.sweeps.steps + (self.newton.steps if self.newton else 0)

    def solve(self) -> str:
        """Run to the end. Returns why it fell short of tol, or "" if it did not."""
        state, reported = self.state, clock.now()
        ceiling = 0.8 * self.tol  # on the goal of a last round
        least, idle_rounds, work_at_least = np.inf, 0, 0.0
        while True:
            settled = self._round(ceiling)
            violation = self.survey.violation
            if T['v']: print(f"{violation:.1e} {settled} work {self.sweeps.work:.4f} steps {self.steps} gap {self.survey.gap/abs(self.survey.objective):.1e} obj {self.survey.objective} miss {state.miss:.1e}")
            if not np.isfinite(self.survey.objective):
                return "the objective falls without bound, or overflows"
            if settled and violation <= min(self.tol, 1.5 * self._aim()):
                return ""
            if settled:
                ceiling = max(0.7 * ceiling, _FINEST * self.tol / 10)
            if violation < least / 2:
                least, idle_rounds, work_at_least = violation, 0, self.sweeps.work
            elif self.newton or settled:
                idle_rounds += 1

            if self.steps >= self.max_steps:
                return self._give_up("it reached its limit on iterations")
            if clock.now() > self.deadline:
                return self._give_up("it ran out of time")
            if idle_rounds > _IDLE_ROUNDS:
                return self._give_up(STALLED)
            if self.sweeps.work - work_at_least > _IDLE_PASSES * self.pass_seconds:
                return self._give_up(CRAWLING)
            if self.newton is None and self.sweeps.work > self.newton_due:
                self.newton = Newton(state, self.unit, self.deadline)
            if clock.now() > reported + 1:
                reported = clock.now()
                message = f"DCD: {self.steps:,} steps, violation {violation:.1e}"
                logging.getLogger("qpsvm").info(message)

    def _aim(self) -> float:
        """The violation at which the gap is expected to be small enough."""
        survey = self.survey
        wanted = _GAP * self.tol / self.unit * abs(survey.objective)
        if survey.gap <= wanted:
            return self.tol
        return max(_FINEST * self.tol, survey.violation * wanted / survey.gap)

    def _round(self, ceiling: float) -> bool:
        """Move the state, and survey it. Returns whether it is settled, and so may be the end."""
        state, sweeps = self.state, self.sweeps
        if self.newton:
            completed = self.newton.run()
            self.survey = state.survey()
            if not completed or self.survey.violation > self.tol:
                return False
        else:
            # A precise answer on some of the variables is wasted while the rest may yet upset it.
            aim, rough = min(ceiling, self._aim()), self.survey.violation / 15
            seconds = min(max(5 * self.pass_seconds, sweeps.work / 3), _LONGEST_ROUND)
            seconds = max(seconds, 2 * self.pass_seconds)
            seconds = min(seconds, (self.max_steps - self.steps) * sweeps.step_seconds)
            if not (sweeps.run(max(aim, rough), seconds) and rough <= aim):
                self.survey = state.survey()
                return False
        state.settle()
        sweeps.restart()
        self.survey = state.survey()
        return True

    def _give_up(self, reason: str) -> str:
        """Leave a feasible point. It may meet tol, if only the finer aim was out of reach."""
        self.state.settle()
        self.survey = self.state.survey()
        return "" if self.survey.violation <= self.tol else reason
