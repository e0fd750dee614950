"""Pair steps on three levels, so that each touches as little of Q as it can.

A stage shrinks the problem to its active variables: it sets aside those that rest at a bound, and
brings their gradient up to date once, at its end. Within a stage, each round stores the block of Q
of a working set of a few hundred violators. Within a round, the pair steps read only that block.
"""

import logging
from collections.abc import Callable

import numpy as np

from qpsvm import clock, cost
from qpsvm.arrays import Array
from qpsvm.backends.smo.iterate import Iterate
from qpsvm.backends.smo.pairs import pair_steps
from qpsvm.backends.smo.sources import Source

_LEAST_ACTIVE = 192  # below this, a stage costs more in Python than it saves


class Stages:
    """Moves an iterate by pair steps, and counts what they have cost."""

    def __init__(self, state: Iterate, source: Source, deadline: float) -> None:
        self.state, self.source, self.deadline = state, source, deadline
        self.steps = 0
        self.work = 0.0  # in forecast seconds: the clock must not decide what is computed
        self.travelled = 0.0  # Σ|Δβ|, which sets how far rounding can have moved the gradient
        self.found_ray = False
        self._reported = clock.now()

    def late(self) -> bool:
        return clock.now() > self.deadline

    def run(self, allowed: Callable[[float], float], max_steps: int) -> bool:
        """Step until the violation is at most allowed(violation), and say whether it is."""
        while True:
            rates, up, down = self.state.rates(self.state.every)
            violation = up + down
            if not violation > (goal := allowed(violation)):
                return True
            if self.steps >= max_steps or self.late():
                return False
            active = self._active(rates)
            # A precise answer on some of the variables is wasted while the rest may yet upset it.
            rough = len(active) < len(self.state.every) and violation > 60 * goal
            if not self._stage(active, violation / 20 if rough else 0.9 * goal, max_steps):
                return False

    def _active(self, rates: Array) -> Array:
        """The violators and the free variables, and as many again of those nearest to moving."""
        state, n, size = self.state, len(self.state.every), self.source.block_size
        if n <= 2 * size:
            return state.every
        if not self.steps and not state.beta.any():
            # At zero, everything violates. A sample finds out where the margin lies.
            sample = np.random.default_rng(0).choice(n, max(size, n // 8), replace=False)
            return np.union1d(sample, rates.argmax(axis=1))
        threshold = state.threshold()
        violations = np.maximum(rates[0] - threshold, rates[1] + threshold)
        count = max(_LEAST_ACTIVE, 2 * int(np.count_nonzero(violations >= 0)))
        if count > 0.8 * n:
            return state.every
        return np.flatnonzero(violations >= np.partition(violations, -count)[-count])

    def _stage(self, active: Array, goal: float, max_steps: int) -> bool:
        """Rounds on the active variables. Returns whether any of them moved."""
        state, size = self.state, self.source.block_size
        before = state.beta[active]
        whole = self.source.block(active) if len(active) <= 2 * size else None
        kept = active[:0]  # some stay for another round, or the rounds would undo each other
        while self.steps < max_steps and not self.late():
            rates, up, down = state.rates(active)
            violation = up + down
            if not violation > goal:
                break
            if whole is None:
                fresh = _largest(rates, kept, (size - len(kept)) // 2)
                working_set = np.concatenate([fresh, kept])
                rows = active[working_set]
                block = self.source.block(rows)
                target, most = violation / 5, 20 * size
            else:
                rows, block = active, whole
                target, most = violation * 1e-4, 200_000
            target, most = max(0.9 * goal, target), min(max_steps - self.steps, most)
            change = self._round(block, rows, (up - down) / 2, target, most)
            if not self.update_gradient(active, rows, change) or self.found_ray:
                break
            if whole is None:  # keep the newcomers first, and then the free variables
                priority = 2 * (np.arange(len(rows)) < len(fresh)) + state.free(rows)
                kept = working_set[np.argsort(-priority, kind="stable")[: 2 * size // 5]]
            self._report(violation)
        change = state.beta[active] - before
        if self.late():  # the answer is given up, so the rest of the gradient may stay behind
            return False
        if len(active) < len(state.every):
            self.update_gradient(np.delete(state.every, active), active, change)
        return bool(change.any())

    def _round(self, Q: Array, rows: Array, threshold: float, target: float, most: int) -> Array:
        """Pair steps on one working set. Returns the change of β[rows]."""
        state, before = self.state, self.state.beta[rows]
        work, arrays = np.empty((state.work_rows, Q.shape[1]), Q.dtype), state.levelled(rows)
        steps, _, _, unclipped = pair_steps(Q, work, rows, *arrays, threshold, target, most)
        change = state.beta[rows] - before
        self.found_ray = unclipped < 0
        self.steps += steps
        self.work += cost.pair_steps(steps, Q.itemsize * len(rows))
        self.travelled += abs(change).sum()
        return np.asarray(change)

    def update_gradient(self, rows: Array, columns: Array, change: Array) -> bool:
        """gradient[rows] += Q[rows][:, columns] @ change. Returns whether there was any change."""
        moved = np.flatnonzero(change)
        if len(moved):
            self.state.gradient[rows] += self.source.product(rows, columns[moved], change[moved])
            self.work += len(rows) * len(moved) * self.source.entry_seconds
        return bool(len(moved))

    def _report(self, violation: float) -> None:
        if clock.now() > self._reported + 1:
            self._reported = clock.now()
            message = f"SMO: {self.steps:,} pair steps, violation {violation:.1e}"
            logging.getLogger("qpsvm").info(message)


def _largest(rates: Array, taken: Array, count: int) -> Array:
    """The positions of the `count` largest rates each way, apart from those taken."""
    rates[:, taken] = -np.inf
    chosen = np.zeros(rates.shape[1], bool)
    for rate in rates:
        movable = np.flatnonzero(rate > -np.inf)
        if len(movable) > count:
            movable = movable[np.argpartition(rate[movable], -count)[-count:]]
        chosen[movable] = True
    return np.flatnonzero(chosen)
