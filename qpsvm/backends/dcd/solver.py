"""The outer loop: sweeps, then Newton steps if those crawl, and a check of the whole point.

It ends with an answer that holds in float64, or with the reason why there is none.
"""

import logging
import math
from dataclasses import dataclass

import numpy as np

from qpsvm import clock, cost
from qpsvm.arrays import Array
from qpsvm.backends.dcd.newton import Newton
from qpsvm.backends.dcd.rows import Rows
from qpsvm.backends.dcd.state import State
from qpsvm.backends.dcd.sweeps import Sweeps, aim
from qpsvm.backends.dcd.systems import LARGEST_ORDER
from qpsvm.backends.protocol import Settings
from qpsvm.backends.smo.optimality import CRAWLING, STALLED

_LONGEST_TURN = 0.1  # forecast seconds in compiled code, during which Ctrl-C must wait
_IDLE_TURNS = 18  # proximal steps, or failed checks, that do not halve the violation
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
    rows: Rows,
    target: Array,
    box: tuple[Array, Array],
    total: float | None,
    settings: Settings,
) -> End:
    """Minimise ½‖Fᵀβ‖² − target·β over the box, subject to Σβ = total unless that is None."""
    width, columns = rows.width, None
    if _worth_narrowing(rows, box):
        rows, columns = rows.narrowed()
    state = State(rows, target, box, total)
    with np.errstate(all="ignore"):  # an unbounded problem overflows, and is then given up
        if settings.start is not None and settings.start.any():
            state.start_at(settings.start)
        solver = _Solver(state, rows, settings)
        shortfall = solver.solve()
        b, gradient = state.multiplier(), state.gradient - state.scalars["offset"]
    w = state.w if columns is None else np.bincount(columns, state.w, width)
    return End(state.beta.copy(), w, gradient, b, solver.steps, shortfall)


def _worth_narrowing(rows: Rows, box: tuple[Array, Array]) -> bool:
    """Whether so many columns may be empty that the sweeps would repay a copy without them."""
    if rows.dense or not 0 < rows.entries < 4 * rows.width:
        return False
    # Where a step across the whole box hardly moves the gradient, a few sweeps end the run.
    reach = (box[1] - box[0]).mean() * np.square(rows.arrays[1][:1000]).mean() * rows.row_entries
    return bool(reach > 0.2 or 2 * rows.entries < rows.width)


class _Solver:
    """One run. Sweeps come first, and Newton steps once they have cost as much as those would."""

    def __init__(self, state: State, rows: Rows, settings: Settings) -> None:
        self.state, self.tol, n = state, float(settings.tol), len(state.beta)
        self.deadline = clock.now() + settings.time_limit
        self.max_steps = 2**62 if settings.max_iterations is None else settings.max_iterations
        self.row_entries = rows.row_entries
        self.step_seconds = cost.coordinate_step(self.row_entries, rows.dense)
        self.pass_seconds = n * self.step_seconds
        self.sweeps = Sweeps(state, self.step_seconds)
        self.newton: Newton | None = None
        self.newton_steps, self.newton_barred_until = 0, 0.0

    @property
    def steps(self) -> int:
        return int(self.sweeps.memory["steps"]) + self.newton_steps

    def solve(self) -> str:
        """Run to the end. Returns why it fell short of tol, or "" if it did not."""
        s, reported = self.state.scalars, clock.now()
        ceiling = 0.8 * self.tol  # on the sweeps' aim; it falls each time that was not enough
        least, idle_turns, work_at_least = math.inf, 0, 0.0
        while True:
            settled = self._turn(ceiling, stuck=idle_turns > _IDLE_TURNS / 3)
            violation, work = s["violation"], self.sweeps.memory["work"]
            if not self.state.finite:
                return self._give_up("the objective falls without bound, or overflows")
            if settled and violation <= min(self.tol, 1.5 * aim(s, self.tol)):
                return ""
            if settled:
                ceiling = max(0.5 * min(ceiling, aim(s, self.tol)), self.tol * 1e-6)
            if violation < least / 2:
                least, idle_turns, work_at_least = violation, 0, work
            elif self.newton or settled:
                idle_turns += 1

            if self.steps >= self.max_steps:
                return self._give_up("it reached its limit on iterations")
            if self._late():
                return self._give_up("it ran out of time")
            if idle_turns > _IDLE_TURNS:
                return self._give_up(STALLED)
            if work - work_at_least > _IDLE_PASSES * (self.pass_seconds + cost.PYTHON_ROUND):
                return self._give_up(CRAWLING)
            if clock.now() > reported + 1:
                reported = clock.now()
                message = f"DCD: {self.steps:,} steps, violation {violation:.1e}"
                logging.getLogger("qpsvm").info(message)

    def _late(self) -> bool:
        return clock.now() > self.deadline

    def _newton_due(self) -> float:
        """The sweeps' work at which Newton steps take over, for the variables that are free now."""
        order = min(len(self.state.w), self.state.scalars["free_count"])
        if order > LARGEST_ORDER or self.state.scalars["violation"] <= self.tol:  # nearly done
            return math.inf
        forecast = cost.newton_run(order, self.row_entries, len(self.state.w))
        patience = 0.8
        if 2 * order < self.row_entries:  # long rows are dear to sweep, and the free ones stay free
            patience = 0.2
        elif order < len(self.state.w) / 4:  # short rows of a wide matrix: neither holds
            patience = 3
        return float(patience * forecast + 15 * self.pass_seconds)

    def _turn(self, ceiling: float, stuck: bool) -> bool:
        """Move the state, and survey it. Returns whether it is settled, and so may be the end."""
        work = self.sweeps.memory["work"]
        allowed = not self.newton and work >= self.newton_barred_until
        if allowed and (stuck or work >= self._newton_due()):
            self.newton = Newton(self.state, self.row_entries, self.tol, self._late)
        if self.newton:
            taken = self.newton.run()
            self.newton_steps += self.newton.steps
            self.sweeps.memory["streak"] = 0  # their momentum is out of date
            if not taken:
                self.newton, self.newton_barred_until = None, 4 * work
            self.state.survey()
            near = self.state.scalars["violation"] <= self.tol
        else:
            seconds = min(
                max(_LONGEST_TURN, 2 * self.pass_seconds),
                max(work / 2, 10 * self.pass_seconds, 20 * cost.PYTHON_ROUND),
                (self.max_steps - self.steps) * self.step_seconds,
            )
            near = self.sweeps.run(self.tol, ceiling, seconds)
        if near:
            self.state.settle()
        return bool(near)

    def _give_up(self, reason: str) -> str:
        """Leave a feasible point. It may meet tol, if only the finer aim was out of reach."""
        self.state.settle()
        holds = self.state.finite and self.state.scalars["violation"] <= self.tol
        return "" if holds else reason
