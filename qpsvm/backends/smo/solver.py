"""SMO's outer loop: pair steps, first in float32 where that is safe, and pivots where they crawl.

It ends with an answer that holds in float64, or with the reason why there is none.
"""

from functools import cached_property

import numpy as np

from qpsvm import clock, cost
from qpsvm.arrays import EPS, Array, dense
from qpsvm.backends.protocol import Settings
from qpsvm.backends.smo.iterate import Iterate
from qpsvm.backends.smo.optimality import CRAWLING, STALLED, converged
from qpsvm.backends.smo.sources import WithSlack, source_of
from qpsvm.backends.smo.stages import Stages
from qpsvm.kernels import Linear
from qpsvm.qp import QP, Gram
from qpsvm.qp.active_set import descend

UNBOUNDED = "the objective falls without bound"
_FLOAT32_REACH = 1e-5  # of the gradient's size: the least violation that float32 is asked for
# The least that pivots may spend, in forecast seconds, when pair steps are slow or cannot move.
_BUDGET_IF_SLOW, _BUDGET_IF_STUCK = 2e-3, 0.1


class Solver:
    """One run of SMO on one QP."""

    def __init__(self, qp: QP, settings: Settings, cache_bytes: float) -> None:
        self.qp, self.tol = qp, settings.tol
        self.relative_tol = settings.relative_tol if len(qp.b) == 2 else None
        deadline = clock.now() + settings.time_limit
        self.max_steps = 2**62 if settings.max_iterations is None else settings.max_iterations
        self.state = state = Iterate(qp, settings.start)
        self.unit = state.unit
        self.accuracy = self.relative_tol or self.tol / min(self.unit, 1)  # as an Answer states it
        source = source_of(qp.P, state.s, (state.high - state.low).max() / self.unit, cache_bytes)
        if state.has_slack:
            source = WithSlack(source, qp.n)
        self.stages = Stages(state, source, deadline)
        self.stages.update_gradient(state.every, state.every, state.beta)
        # The variables whose gradient still has a part from float32, and a bound on its error.
        self.inexact, self.error = np.zeros(len(state.beta), bool), 0.0

    def solve(self) -> str:
        """Run to the end. Returns why it fell short of tol, or "" if it did not."""
        state, stages, n = self.state, self.stages, self.qp.n
        patience = 10 * n + 2000  # pair steps before pivots get a turn
        least_violation, idle_turns = np.inf, 0
        while True:
            before, work_before = (state.beta.copy(), state.gradient.copy()), stages.work
            until = min(self.max_steps, stages.steps + patience)
            if self._pair_steps(until):
                return ""
            if stages.steps >= self.max_steps:
                return "it reached its limit on iterations"
            if stages.late():
                return "it ran out of time"

            # Pair steps crawl, or are stuck. Pivots get a share of the work just spent.
            work = stages.work - work_before
            budget = work / 4 + (_BUDGET_IF_SLOW if stages.steps >= until else _BUDGET_IF_STUCK)
            outcome = self._pivots(budget, self._gain(*before) / max(work, 1e-9))
            if outcome is not None:
                return outcome
            if stages.found_ray:
                return UNBOUNDED

            violation = state.violation()
            noise = 4 * EPS * (abs(state.beta) * (abs(state.gradient) + self.unit)).sum()
            progress = violation < least_violation / 2 or self._gain(*before) > noise
            idle_turns = 0 if progress else idle_turns + 1
            in_float64 = stages.source.dtype == np.float64
            if in_float64 and (idle_turns > 1 or self.tol < violation <= self._rounding()):
                return STALLED
            if patience > 1e7 + 3e3 * n:
                return CRAWLING
            patience *= 2
            least_violation = min(least_violation, violation)

    def _gain(self, beta: Array, gradient: Array) -> float:
        """How far the objective has fallen since then. The trapezoid is exact on a parabola."""
        return float(((beta - self.state.beta) * (self.state.gradient + gradient)).sum() / 2)

    def _rounding(self) -> float:
        """How far rounding alone can move the gradient."""
        return float(EPS * (self.qp.P.magnitude(self.state.x).max() + self.unit))

    def _allowed(self, violation: float = 0.0) -> float:
        """The violation at which to stop. A relative one is in units of ρ as it stands now.

        Far from the optimum ρ may still be negative, and at the optimum it may be 0.
        """
        if self.relative_tol is None:
            return self.tol
        rho = (self.state.levels[1] - self.state.levels[0]) / 2
        return float(max(min(self.relative_tol, 0.5) * max(rho, violation), 8 * self._rounding()))

    def _pair_steps(self, until: int) -> bool:
        """Step until tol holds in float64, or the count is up. Returns whether it holds."""
        state, stages = self.state, self.stages
        if stages.source.dtype == np.float32:
            reach = _FLOAT32_REACH * self.unit
            reached = stages.run(lambda violation: max(self._allowed(violation), reach), until)
            if not reached and until <= stages.steps < 300 * self.qp.n:
                return False
            stages.source = stages.source.in_float64()
            self.inexact[:] = True
            # A finer answer needs all of its multipliers in float64, not only the violators'.
            fine = self.accuracy < _FLOAT32_REACH
            self.error = np.inf if fine else (stages.source.column_errors * abs(state.beta)).sum()
            self._recompute_inexact()
        while stages.run(self._allowed, until) and not stages.late():
            if self._recompute_inexact():
                continue
            # Each update of the gradient rounds twice: in its product, and when it is added.
            size = (stages.travelled + abs(state.beta).sum()) * abs(self.qp.P.diagonal()).max()
            if converged(state.violation(), 2 * size, self._allowed()):
                return True
            state.refresh()
            return state.violation() <= self._allowed()
        return False

    def _recompute_inexact(self) -> bool:
        """Recompute each gradient entry whose float32 error could hide a violation, if any."""
        if not self.inexact.any() or self.stages.late():
            return False
        state = self.state
        rates, up, down = state.rates(state.every)
        violations = np.maximum(rates[0] + down, rates[1] + up)
        rows = np.flatnonzero(self.inexact & (violations >= -2 * self.error))
        if len(rows):
            self.inexact[rows] = False
            state.gradient[rows] = (state.s * self.qp.q)[rows]
            self.stages.update_gradient(rows, state.every, state.beta)
        return bool(len(rows))

    @cached_property
    def _factored(self) -> QP:
        """The QP on explicit features, if there are few: pivots then keep twice the digits."""
        qp, P = self.qp, self.qp.P
        if not isinstance(P, Gram) or P.factor is not None or not P.kernel.has_short_map(P.X):
            return qp
        P = Gram(Linear(), P.kernel.features(P.X), P.sign, P.index, P.extra)
        return QP(P, qp.q, A=qp.A, b=qp.b, lb=qp.lb, ub=qp.ub)

    def _pivots(self, budget: float, pair_rate: float) -> str | None:
        """Active-set pivots, for as long as they gain more a second than the pair steps did.

        Returns what `solve` should, or None to go back to pair steps.
        """
        state, stages, qp = self.state, self.stages, self._factored
        # They may not take much longer than the pair steps that are still allowed would.
        while budget <= cost.PAIR_STEP * (self.max_steps - stages.steps):
            seconds = self._pivot_seconds()
            pivots = int(budget / seconds)
            if pivots < 8:
                break
            beta, gradient = state.beta, state.gradient
            with np.errstate(all="ignore"):
                end = descend(qp, state.x, self._allowed() / 4, pivots, stages.deadline)
                state.move_to(end.x, end.gradient - end.nu @ dense(qp.A))
                gain = self._gain(beta, gradient)
            if end.unbounded:
                return UNBOUNDED
            if end.converged:  # judged by x alone, though the descent's own gradient is the better
                gradient = state.gradient
                state.refresh()
                holds = state.violation() <= self._allowed()
                state.gradient = gradient
                return "" if holds else STALLED
            if not gain >= -self._rounding() * abs(state.beta - beta).sum():  # P is indefinite
                state.beta, state.gradient = beta, gradient
                break
            stages.source = stages.source.in_float64()
            self.inexact[:] = False
            if gain <= pair_rate * seconds * pivots or stages.late():
                break
            budget *= 2
        return None

    def _pivot_seconds(self) -> float:
        """At worst a pivot factorises the face afresh. It always updates the whole gradient."""
        free, F = float(self.state.free().sum()), self._factored.P.factor
        if F is None:
            update = (free + 100) * self.qp.n * self.stages.source.entry_seconds
            return cost.factorise_face(free, free) + update
        update = 2 * cost.MATRIX_ENTRY * F.size
        return float(cost.factorise_face(free, min(free, F.shape[1])) + update)
