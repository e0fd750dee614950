"""Following the optimum of the dual while a parameter t falls to 0.

The linear term and the α of held rows are affine in t. Then so is every value, for as long as the
same rows are free: value = end + t · rate. When a value meets its limit, that row changes between
held and free, which is a principal pivot of the tableau. Pivots are kept as a list of rank-one
terms, as in the product form of the simplex method, until `refresh` factorises the face anew.

No face is ever singular: a row that would make it so takes the place of another. Ties go to the
lowest row, which is the least-index rule against cycling.
"""

from copy import copy
from typing import Any, Self

import numpy as np

from qpsvm import clock
from qpsvm.arrays import Array
from qpsvm.check.tolerances import PIVOT_DOUBT, PIVOT_NOISE, SAME_BREAKPOINT
from qpsvm.parametric.tableau import FloatDual, Tableau


class Lost(ArithmeticError):
    """Rounding has led a walk astray."""


class Walk:
    """Minimises ½αᵀQα + (linear[0] + t·linear[1])·α over 0 ≤ α ≤ caps and Eᵀα = 0.

    It starts from an α that is optimal at t. Of the rows `free`, one at least is needed for b.
    """

    values: Array  # the ends, and the rates

    def __init__(
        self, dual: FloatDual, caps: Array, alpha: Array, free: Array, linear: Array, t: Any
    ) -> None:
        self.dual, self.caps, self.linear, self.t = dual, caps, linear, t
        n, size = dual.n, sum(dual.E.shape)
        self.free = np.zeros(size, bool)
        self.free[free] = True
        self.held = dual.zeros(2, n)  # α of the held rows, as ends and rates
        self.held[0] = np.where(self.free[:n], self.held[0], alpha)
        self.low, self.high = (np.full(size, end, caps.dtype) for end in (-np.inf, np.inf))
        self.low[:n][alpha < caps] = self.high[:n][alpha > 0] = 0
        self.low[free], self.high[free] = 0, caps[free]
        self.noise, self._end_rounding = np.zeros(size), np.zeros(n)
        self._stalls = 0  # pivots since t last fell
        self._factorise(alpha)

    def fork(self) -> Self:
        """A copy to walk on with, of a walk that is fresh. One fork at a time may be in use."""
        other = copy(self)
        for name in "values", "free", "held", "low", "high", "noise", "_unpivoted":
            setattr(other, name, getattr(self, name).copy())
        return other

    @property
    def now(self) -> Array:
        """The values at t."""
        return np.asarray(self.values[0] + self.t * self.values[1])

    @property
    def alpha(self) -> Array:
        n = self.dual.n
        return np.where(self.free[:n], self.now[:n], self.held[0] + self.t * self.held[1])

    def refresh(self) -> None:
        """Recompute the values from the data, which clears the rounding of the pivots."""
        self._factorise(self.alpha)

    def _factorise(self, alpha: Array) -> None:
        dual, n, size = self.dual, self.dual.n, len(self.free)
        free = self.free.nonzero()[0]
        self.tableau = Tableau(dual, free)
        if len(self.tableau.free) < len(free):
            for row in np.setdiff1d(free, self.tableau.free):
                self._hold(row, np.clip(alpha[row], 0, self.caps[row]))
        # The rates come from the values at 0 and at t. Solved for by themselves, their rounding
        # and that of the ends would not cancel at t, where the terms themselves do.
        both = np.array([[1, 0], [1, self.t]])
        held = both @ self.held
        self.values = self.tableau.response(both @ self.linear + dual.times(held), held @ dual.E)
        self.values[1] = (self.values[1] - self.values[0]) / (self.t or 1)
        # How far rounding can move each G at t and at the end, and the α that has as much effect.
        per_size = PIVOT_NOISE * dual.eps * dual.lengths
        size_now, size_at_end = (
            dual.lengths @ abs(a)
            for a in (alpha, np.where(self.free[:n], self.values[0, :n], held[0]))
        )
        self.rounding, self._end_rounding = (
            per_size * size_now,
            per_size * min(size_now, size_at_end),
        )
        self.noise[:n] = self._end_rounding / np.where(self.free[:n], dual.lengths**2, 1)
        self.pivots, room = 0, min(max(len(free), 100), 400) if dual.eps else 10
        self._terms = np.empty((room, size), self.caps.dtype)
        self._weights = np.empty(room, self.caps.dtype)
        self._unpivoted = np.ones(size, self.caps.dtype)

    def blocking(self) -> tuple[int, Any, bool] | None:
        """The next row to meet its limit, at which t, and whether that may be due to rounding."""
        end, rate = self.values
        excess = np.minimum(np.maximum(end, self.low), self.high) - end
        at_once = (1 + SAME_BREAKPOINT * self.dual.eps) / self.t
        while len(rows := (abs(excess) > self.noise).nonzero()[0]):
            # 1/t is compared, since a rate may be 0. A value past its limit already goes at once.
            inverse = np.maximum(rate[rows] / excess[rows], at_once)
            first = inverse.argmin()
            row, t = int(rows[first]), 1 / inverse[first] if inverse[first] > at_once else self.t
            doubtful = abs(excess[row]) < PIVOT_DOUBT * self.noise[row]
            if doubtful and not self.pivots:
                # A value inherits the rounding of all the free rows. That of a row which is tied
                # with them is nothing but rounding.
                column, free = self._column(row), self.tableau.free
                self.noise[row] += abs(column[free]) @ self._end_rounding[free]
                self.noise[row] *= PIVOT_DOUBT if self._flat(row, column) else 1
            if abs(excess[row]) > self.noise[row]:
                return row, t, doubtful
        return None

    def pivot(self, row: int, t: Any) -> None:
        """Go on to t, and change the row that `blocking` names."""
        clock.now()  # where a thread learns of Ctrl-C
        self._stalls = self._stalls + 1 if t == self.t else 0
        if self._stalls > 1000 + 20 * self.dual.n and self.dual.eps:
            raise Lost
        self.t, above = t, self.values[0, row] > self.high[row]
        self._change(row, self.caps[row] if above else self.dual.number(0), above)

    def withdraw(self, row: int) -> None:
        """Let t be this row's α, wherever its margin goes. No value may have a rate yet."""
        alpha = self.t = self.alpha[row]
        if self.free[row]:
            self._change(row, alpha, True)
        column = self._column(row)
        self.values = np.array([self.values[0] - alpha * column, column])
        self.held[:, row], self.low[row], self.high[row] = (0, 1), -np.inf, np.inf

    def _change(self, row: int, bound: Any, above: bool) -> None:
        """Free a held row, or hold a free one at `bound`. Its value was to pass above or below."""
        if self.pivots + 2 > len(self._terms):
            was_free = self.free[row]
            self.refresh()
            if was_free != self.free[row]:
                return
        column = self._column(row)
        if not self._flat(row, column):
            self._swap(row, column, bound)
            return
        # The row has no effect on its own value. So its input can move while t stands still.
        leaves = self.free[row]
        rises = above == leaves
        other, length, limit = self._first_met(row, column if rises else -column)
        room = self.caps[row] - self.held[0, row] if rises else self.held[0, row]
        if not leaves and room <= length:
            self.values[0] += (room if rises else -room) * column
            self._hold(row, self.caps[row] if rises else self.dual.number(0))
        elif length == np.inf:
            raise Lost
        elif leaves:
            self._exchange(row, other, bound)
        else:
            self._exchange(other, row, limit)

    def _flat(self, row: int, column: Array) -> bool:
        """Whether changing the row would leave b, or a combination of the free α, undetermined."""
        if self.free[row]:
            return bool(self.dual.E.size and np.count_nonzero(self.free) == 1)
        lengths, eps = self.dual.lengths, self.dual.eps
        if column[row] > eps**0.5 * lengths[row] ** 2:
            return False
        size = lengths[row] + abs(column[self.free]) @ lengths[self.free[: len(lengths)]]
        return bool(column[row] <= PIVOT_NOISE * (1 + self.pivots) * eps * size**2)

    def _first_met(self, row: int, move: Array) -> tuple[int, Any, Any]:
        """Of the rows that could trade places with this one: the first that `move` takes to a
        limit, after which length, and that limit."""
        move = np.where(self.free != self.free[row], move, 0)[: self.dual.n]
        rows = (abs(move) > PIVOT_DOUBT * self.dual.eps * abs(move).max()).nonzero()[0]
        limits = np.where(move[rows] > 0, self.high[rows], self.low[rows])
        if not len(rows):
            return row, np.inf, None
        lengths = np.maximum((limits - self.now[rows]) / move[rows], 0)
        first = lengths.argmin()
        return int(rows[first]), lengths[first], limits[first] + self.dual.number(0)

    def _exchange(self, leaving: int, entering: int, bound: Any) -> None:
        """Two swaps, in the order in which the face between them is not singular."""
        last = self._flat(leaving, self.values[0])
        first, second = (entering, leaving) if last else (leaving, entering)
        column = self._column(first)
        if self._flat(first, column):  # they are one point, so that neither order will do
            alpha = self.alpha
            self._hold(leaving, bound)
            self._release(entering)
            self._factorise(alpha)
            return
        self._swap(first, column, bound)
        self._swap(second, self._column(second), bound)

    def _column(self, row: int) -> Array:
        """The row's column of the tableau, after the pivots so far."""
        terms = self._terms[: self.pivots]
        column = (self._weights[: self.pivots] * terms[:, row]) @ terms
        if self._unpivoted[row]:
            column = column + self.tableau.column(row) * self._unpivoted
        return np.asarray(column)

    def _swap(self, row: int, column: Array, bound: Any) -> None:
        """Exchange the row's α and G as input and value."""
        if not (-column[row] if self.free[row] else column[row]) > 0:  # Q is convex, so it is
            raise Lost
        values, weight, leaves = self.values, -1 / column[row], self.free[row]
        if leaves:
            values[0, row] -= bound
        step = values[:, row] * weight  # of the input, which takes the value to its limit
        column[row] = self.dual.number(-1 if leaves else 1)
        values[:, row] = self.held[:, row]
        values += step[:, None] * column
        self._terms[: self.pivots, row] = self._unpivoted[row] = 0
        self._terms[self.pivots], self._weights[self.pivots] = column, weight
        self.pivots += 1
        if leaves:
            self._hold(row, bound)
        else:
            self._release(row)

    def _hold(self, row: int, alpha: Any) -> None:
        self.free[row], self.held[0, row] = False, alpha
        self.low[row] = 0 if alpha < self.caps[row] else -np.inf
        self.high[row] = 0 if alpha > 0 else np.inf
        self.noise[row] = self._end_rounding[row]

    def _release(self, row: int) -> None:
        self.free[row], self.held[0, row] = True, self.dual.number(0)
        self.low[row], self.high[row] = 0, self.caps[row]
        self.noise[row] = self._end_rounding[row] / self.dual.lengths[row] ** 2
