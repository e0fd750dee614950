"""From the start to an answer that holds in float64, or to a reason why there is none."""

import time
from functools import cached_property

import numpy as np

from qpsvm.arrays import EPS, Array, dense
from qpsvm.backends.protocol import Settings
from qpsvm.backends.smo.iterate import Iterate
from qpsvm.backends.smo.sources import WithSpare, source_of
from qpsvm.backends.smo.stages import Stages
from qpsvm.kernels import Linear
from qpsvm.qp import QP, Gram
from qpsvm.qp.active_set import descend

UNBOUNDED = "the objective falls without bound"
STALLED = "rounding keeps the violation above tol"
CRAWLING = "the problem is too badly conditioned; rescale the data or lower C"
_FLOAT32_REACH = 1e-5  # of the gradient's size: the least violation that float32 is asked for


class Solver:
    def __init__(self, qp: QP, settings: Settings, cache_bytes: float) -> None:
        self.qp, self.tol = qp, settings.tol
        deadline = time.monotonic() + settings.time_limit
        self.max_steps = 2**62 if settings.max_iterations is None else settings.max_iterations
        self.at = at = Iterate(qp, settings.start)
        # The size of the gradient: that of q, or for one class (q = 0) a share of Σβ.
        self.unit = max(abs(qp.q).max(), abs(qp.b).sum() / 16) or 1.0
        self.accuracy = self.tol / min(self.unit, 1)  # relative, as an Answer states it
        source = source_of(qp.P, at.s, (at.high - at.low).max() / self.unit, cache_bytes)
        self.stages = Stages(at, WithSpare(source, qp.n) if at.spare else source, deadline)
        self.stages.pull(self.stages.every, self.stages.every, at.beta)
        # The variables whose pull still has a part from float32, and a bound on its error.
        self.inexact, self.error = np.zeros(len(at.beta), bool), 0.0

    def solve(self) -> str:
        """Returns why it fell short of tol, or nothing if it did not."""
        at, stages, n = self.at, self.stages, self.qp.n
        patience, least, idle = 10 * n + 2000, np.inf, 0
        while True:
            beta, pull, work = at.beta.copy(), at.pull.copy(), stages.work
            until = min(self.max_steps, stages.steps + patience)
            if self._pair_steps(until):
                return ""
            if stages.steps >= self.max_steps:
                return "it reached its limit on iterations"
            if stages.late():
                return "it ran out of time"

            # Pair steps crawl, or are stuck. Exact steps get a share of the work spent so far.
            gain, work = self._gain(beta, pull), stages.work - work
            budget = work / 4 + (2e-3 if stages.steps >= until else 0.1)
            if (outcome := self._exact_steps(budget, gain / max(work, 1e-9))) is not None:
                return outcome
            if stages.found_ray:
                return UNBOUNDED
            violation = at.violation()
            noise = 4 * EPS * (abs(at.beta) * (abs(at.pull) + self.unit)).sum()
            idle = 0 if violation < least / 2 or self._gain(beta, pull) > noise else idle + 1
            if stages.source.dtype == np.float64 and (idle > 1 or violation <= self._floor()):
                return STALLED
            if patience > 1e7 + 3e3 * n:
                return CRAWLING
            patience, least = 2 * patience, min(least, violation)

    def _gain(self, beta: Array, pull: Array) -> float:
        """How far the objective has fallen since then. The trapezoid is exact on a parabola."""
        return float(((self.at.beta - beta) * (self.at.pull + pull)).sum() / 2)

    def _floor(self) -> float:
        """How far rounding alone can move the pull."""
        return float(EPS * (self.qp.P.magnitude(self.at.x).max() + self.unit))

    def _pair_steps(self, until: int) -> bool:
        """Step until tol holds in float64, or the count is up. Returns whether it holds."""
        at, stages = self.at, self.stages
        if stages.source.dtype == np.float32:
            reached = stages.run(max(self.tol, _FLOAT32_REACH * self.unit), until)
            if not reached and until <= stages.steps < 300 * self.qp.n:
                return False
            stages.source, self.inexact[:] = stages.source.in_float64(), True
            # A finer answer needs all of its multipliers in float64, not only the violators'.
            fine = self.accuracy < _FLOAT32_REACH
            self.error = np.inf if fine else (stages.source.column_errors * abs(at.beta)).sum()
            self._recompute_doubtful()
        while stages.run(self.tol, until) and not stages.late():
            if self._recompute_doubtful():
                continue
            size = (stages.travelled + abs(at.beta).sum()) * abs(self.qp.P.diagonal()).max()
            if not at.violation() + 4 * EPS * size <= self.tol:  # the updates' rounding may matter
                at.refresh()
            return at.violation() <= self.tol
        return False

    def _recompute_doubtful(self) -> bool:
        """Recompute each pull whose float32 error could hide a violation. Were there any?"""
        if not self.inexact.any() or self.stages.late():
            return False
        at, every = self.at, self.stages.every
        sides, up, down = at.sides(every)
        excess = np.maximum(sides[0] + down, sides[1] + up)
        rows = np.flatnonzero(self.inexact & (excess >= -2 * self.error))
        if len(rows):
            at.pull[rows], self.inexact[rows] = -(at.s * self.qp.q)[rows], False
            self.stages.pull(rows, every, at.beta)
        return bool(len(rows))

    @cached_property
    def _factored(self) -> QP:
        """The QP on explicit features, if there are few: exact steps then keep twice the digits."""
        qp, P = self.qp, self.qp.P
        if not isinstance(P, Gram) or P.factor is not None or not P.kernel.has_short_map(P.X):
            return qp
        P = Gram(Linear(), P.kernel.features(P.X), P.sign, P.index, P.extra)
        return QP(P, qp.q, A=qp.A, b=qp.b, lb=qp.lb, ub=qp.ub)

    def _exact_steps(self, budget: float, rival: float) -> str | None:
        """Active-set pivots, for as long as they gain faster than the pair steps did.

        Returns what `solve` should, or None to go back to pair steps.
        """
        at, qp = self.at, self._factored
        # They may not take much longer than the pair steps that are still allowed would.
        most = 2e-7 * (self.max_steps - self.stages.steps)
        while budget <= most and (pivots := int(budget / (seconds := self._pivot_seconds()))) >= 8:
            beta, pull = at.beta, at.pull
            with np.errstate(all="ignore"):
                end = descend(qp, at.x, self.tol / 4, pivots, self.stages.deadline)
                at.move_to(end.x, end.gradient - end.nu @ dense(qp.A))
                gain = self._gain(beta, pull)
            if end.unbounded:
                return UNBOUNDED
            if end.converged:  # judged by x alone, though the descent's own gradient is the better
                pull = at.pull
                at.refresh()
                holds, at.pull = at.violation() <= self.tol, pull
                return "" if holds else STALLED
            if not gain >= -self._floor() * abs(at.beta - beta).sum():  # P must be indefinite
                at.beta, at.pull = beta, pull
                break
            self.stages.source, self.inexact[:] = self.stages.source.in_float64(), False
            if gain <= rival * seconds * pivots or self.stages.late():
                break
            budget *= 2
        return None

    def _pivot_seconds(self) -> float:
        """A pivot factorises the block of the free variables, and updates the whole gradient."""
        free, n, F = float(self.at.free().sum()), self.qp.n, self._factored.P.factor
        rank = free if F is None else min(free, F.shape[1])
        update = (free + 100) * n * self.stages.source.entry_seconds if F is None else 2e-9 * F.size
        return float(2e-4 + 2e-8 * free * rank + 5e-11 * free * rank**2 + update)
