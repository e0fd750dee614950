"""The outer loop: sweeps, then Newton steps if those crawl, and a check of the whole point.

It ends with an answer that holds in float64, or with the reason why there is none.
"""

import logging
import math
from dataclasses import dataclass

import numpy as np

from qpsvm import clock, cost
from qpsvm.arrays import Array
from qpsvm.backends.dcd.newton import Newton, T
from qpsvm.backends.dcd.rows import Rows
from qpsvm.backends.dcd.state import State
from qpsvm.backends.dcd.sweeps import Sweeps, aim
from qpsvm.backends.protocol import Settings
from qpsvm.backends.smo.optimality import threshold

STALLED = "rounding keeps the violation above tol"
CRAWLING = "the problem is too badly conditioned; rescale the data or lower C"
_WIDEST_NEWTON = 1500  # columns; one factorisation must not hold up Ctrl-C
_LONGEST_TURN = 0.1  # forecast seconds, for the same reason
_IDLE_TURNS = 12  # proximal steps, or failed checks, that do not halve the violation
_IDLE_PASSES = 20_000  # as much work in sweeps, counted in passes over all rows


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
        if settings.start is not None and settings.start.any():
            state.start_at(settings.start)
        solver = _Solver(state, rows, settings)
        shortfall, s = solver.solve(), state.scalars
        shift = threshold(s["free_sum"], s["free_count"], s["up"], s["down"])
        b, gradient = s["tied"] * (s["offset"] + shift), state.gradient - s["offset"]
    w = state.w if columns is None else np.bincount(columns, state.w, width)
    return End(state.beta.copy(), w, gradient, float(b), solver.steps, shortfall)


class _Solver:
    """One run. Sweeps come first, and Newton steps once they have cost as much as those would."""

    def __init__(self, state: State, rows: Rows, settings: Settings) -> None:
        self.state, self.tol, n = state, float(settings.tol), len(state.beta)
        self.deadline = clock.now() + settings.time_limit
        self.max_steps = 2**62 if settings.max_iterations is None else settings.max_iterations
        self.step_seconds = cost.coordinate_step(rows.entries / n, rows.dense)
        self.pass_seconds = n * self.step_seconds
        self.sweeps = Sweeps(state, self.step_seconds)
        self.newton: Newton | None = None
        self.newton_due = np.inf  # in the sweeps' forecast seconds
        if rows.width <= _WIDEST_NEWTON:
            forecast = cost.newton_run(n, rows.entries / n, rows.width)
            self.newton_due = T['sw']*(forecast + 5 * self.pass_seconds)

    @property
    def steps(self) -> int:
        return int(self.sweeps.memory["steps"]) + (self.newton.steps if self.newton else 0)

    def solve(self) -> str:
        """Run to the end. Returns why it fell short of tol, or "" if it did not."""
        s, reported = self.state.scalars, clock.now()
        ceiling = 0.8 * self.tol  # on the sweeps' aim; it falls each time that was not enough
        least, idle_turns, work_at_least = np.inf, 0, 0.0
        while True:
            settled = self._turn(ceiling)
            violation, work = s["violation"], self.sweeps.memory["work"]
            if T['v']: print(f"{violation:.1e} {settled} work {work:.4f} steps {self.steps} gap {s['gap']/abs(s['objective']):.1e} obj {s['objective']} miss {s['miss']:.1e}")
            if not math.isfinite(s["objective"]):
                return "the objective falls without bound, or overflows"
            if settled and violation <= min(self.tol, 1.5 * aim(s, self.tol)):
                return ""
            if settled:
                ceiling = max(0.7 * min(ceiling, aim(s, self.tol)), self.tol / 100)
            if violation < least / 2:
                least, idle_turns, work_at_least = violation, 0, work
            elif self.newton or settled:
                idle_turns += 1

            if self.steps >= self.max_steps:
                return self._give_up("it reached its limit on iterations")
            if clock.now() > self.deadline:
                return self._give_up("it ran out of time")
            if idle_turns > _IDLE_TURNS:
                return self._give_up(STALLED)
            if work - work_at_least > _IDLE_PASSES * (self.pass_seconds + cost.PYTHON_ROUND):
                return self._give_up(CRAWLING)
            if self.newton is None and work >= self.newton_due:
                self.newton = Newton(self.state, self.deadline)
            if clock.now() > reported + 1:
                reported = clock.now()
                message = f"DCD: {self.steps:,} steps, violation {violation:.1e}"
                logging.getLogger("qpsvm").info(message)

    def _turn(self, ceiling: float) -> bool:
        """Move the state, and survey it. Returns whether it is settled, and so may be the end."""
        if self.newton:
            completed = self.newton.run()
            self.state.survey()
            near = completed and self.state.scalars["violation"] <= self.tol
        else:
            seconds = min(
                max(_LONGEST_TURN, 2 * self.pass_seconds),
                max(self.newton_due - self.sweeps.memory["work"], self.pass_seconds),
                (self.max_steps - self.steps) * self.step_seconds,
            )
            near = self.sweeps.run(self.tol, ceiling, seconds)
        if near:
            self.state.settle()
        return bool(near)

    def _give_up(self, reason: str) -> str:
        """Leave a feasible point. It may meet tol, if only the finer aim was out of reach."""
        self.state.settle()
        return "" if self.state.scalars["violation"] <= self.tol else reason
