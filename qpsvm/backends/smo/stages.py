"""Pair steps on three levels, so that each touches as little of Q as it can.

A stage sets aside the variables that rest at a bound, and brings their pull up to date once, at
its end. Within a stage, each round stores the block of Q of a few hundred violators. Within a
round, the compiled pair steps read only that block.
"""

import logging
import time

import numpy as np

from qpsvm.arrays import Array
from qpsvm.backends.smo.iterate import Iterate
from qpsvm.backends.smo.pairs import pair_steps
from qpsvm.backends.smo.sources import Source

_LEAST_ACTIVE = 192  # below this, a stage costs more in Python than it saves


class Stages:
    def __init__(self, at: Iterate, source: Source, deadline: float) -> None:
        self.at, self.source, self.deadline = at, source, deadline
        self.every = np.arange(len(at.beta))
        self.steps = 0
        self.work = 0.0  # in forecast seconds: the clock must not decide what is computed
        self.travelled = 0.0  # Σ|Δβ|, which sets how far rounding can have moved the pull
        self.found_ray = False
        self._reported = time.monotonic()

    def late(self) -> bool:
        return time.monotonic() > self.deadline

    def run(self, goal: float, max_steps: int) -> bool:
        """Step until the violation is at most `goal`, and say whether it is."""
        while True:
            sides, up, down = self.at.sides(self.every)
            if not (violation := up + down) > goal:
                return True
            if self.steps >= max_steps or self.late():
                return False
            active = self._active(sides)
            # A precise answer on some of the variables is wasted while the rest may yet upset it.
            rough = len(active) < len(self.every) and violation > 60 * goal
            if not self._stage(active, violation / 20 if rough else 0.9 * goal, max_steps):
                return False

    def _active(self, sides: Array) -> Array:
        """The violators and the free variables, and as many again of those nearest to moving."""
        at, n, size = self.at, len(self.every), self.source.block_size
        if n <= 2 * size:
            return self.every
        if not self.steps and not at.beta.any():
            # At zero, everything violates. A sample finds out where the margin lies.
            sample = np.random.default_rng(0).choice(n, max(size, n // 8), replace=False)
            return np.union1d(sample, sides.argmax(axis=1))
        level = at.level()
        excess = np.maximum(sides[0] - level, sides[1] + level)
        count = max(_LEAST_ACTIVE, 2 * int(np.count_nonzero(excess >= 0)))
        if count > 0.8 * n:
            return self.every
        return np.flatnonzero(excess >= np.partition(excess, -count)[-count])

    def _stage(self, active: Array, goal: float, max_steps: int) -> bool:
        """Rounds on the active variables. Returns whether any of them moved."""
        at, before, size = self.at, self.at.beta[active], self.source.block_size
        kept = active[:0]
        whole = self.source.block(active) if len(active) <= 2 * size else None
        while self.steps < max_steps and not self.late():
            sides, up, down = at.sides(active)
            if not (violation := up + down) > goal:
                break
            if whole is not None:
                rows, target, most = active, violation * 1e-4, 200_000
            else:  # some stay for another round, or the rounds would undo each other
                fresh = _largest(sides, kept, (size - len(kept)) // 2)
                rows, target, most = active[np.concatenate([fresh, kept])], violation / 5, 20 * size
            block = self.source.block(rows) if whole is None else whole
            limits = (up - down) / 2, max(0.9 * goal, target), min(max_steps - self.steps, most)
            if not self.pull(active, rows, self._round(block, rows, *limits)) or self.found_ray:
                break
            if whole is None:
                rank = -2 * (np.arange(len(rows)) < len(fresh)) - at.free(rows)
                kept = np.concatenate([fresh, kept])[rank.argsort(kind="stable")[: 2 * size // 5]]
            self._report(violation)
        change = at.beta[active] - before
        if self.late():  # the answer is given up, so the other pulls may stay behind
            return False
        if len(active) < len(self.every):
            self.pull(np.delete(self.every, active), active, change)
        return bool(change.any())

    def _round(self, Q: Array, rows: Array, level: float, target: float, most: int) -> Array:
        """Pair steps on one block. Returns the change of β[rows]."""
        at, before = self.at, self.at.beta[rows]
        work, state = np.empty((4, Q.shape[1]), Q.dtype), (at.beta, at.pull, at.low, at.high)
        steps, _, _, wanted = pair_steps(Q, work, rows, *state, level, target, most)
        change, self.found_ray = at.beta[rows] - before, wanted < 0
        self.steps += steps
        self.work += 1e-4 + steps * (4e-8 + 1e-10 * Q.itemsize * len(rows))
        self.travelled += abs(change).sum()
        return np.asarray(change)

    def pull(self, rows: Array, columns: Array, change: Array) -> bool:
        """Let these rows feel a change of β[columns]. Returns whether there was any."""
        moved = np.flatnonzero(change)
        if len(moved):
            self.at.pull[rows] -= self.source.product(rows, columns[moved], change[moved])
            self.work += len(rows) * len(moved) * self.source.entry_seconds
        return bool(len(moved))

    def _report(self, violation: float) -> None:
        if time.monotonic() > self._reported + 1:
            self._reported = time.monotonic()
            message = f"SMO: {self.steps:,} pair steps, violation {violation:.1e}"
            logging.getLogger("qpsvm").info(message)


def _largest(sides: Array, taken: Array, count: int) -> Array:
    """The positions of the `count` largest entries of each side, apart from those taken."""
    sides[:, taken] = -np.inf
    chosen = np.zeros(sides.shape[1], bool)
    for side in sides:
        movable = np.flatnonzero(side > -np.inf)
        if len(movable) > count:
            movable = movable[np.argpartition(side[movable], -count)[-count:]]
        chosen[movable] = True
    return np.flatnonzero(chosen)
