"""How the optimum on one face of the dual responds to each row, in floats or in fractions.

A row is *held*, with its α given, or *free*, with its gradient G = margin − 1 given as 0. What is
not given is the row's *value*: G if it is held, and α if it is free. b comes after the last row.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from qpsvm.arrays import EPS, Array, check_dense
from qpsvm.check.proofs import ExactProblem
from qpsvm.check.rational import as_array, as_flint, fraction, from_fractions, rationals
from qpsvm.problem import Problem
from qpsvm.qp import QP
from qpsvm.qp.face import Face

_MOST_STORED_ROWS = 1500  # up to this, all of Q costs less than fetching its rows one by one
_MOST_KEPT_ENTRIES = 2**25  # of a tableau's columns
_BATCH_ENTRIES = 2**20


class FloatDual:
    """The matrices Q and E of a problem's dual."""

    eps: Any = EPS
    number: Any = float

    def __init__(self, problem: Problem) -> None:
        self.Q, self.n, self._qp = problem.Q, len(problem.sign), problem.dual
        self.E = self.read(problem.E)
        self._stored = np.asarray(self.Q) if self.n <= _MOST_STORED_ROWS else None
        if self._stored is not None and not isinstance(self.Q.factor, np.ndarray):
            self._qp = QP(self._stored, -1, A=self.E.T)
        # ‖φ(xᵢ)‖, to which rounding is relative. A row at the origin takes on that of the others.
        lengths = np.sqrt(abs(self.Q.diagonal()))
        usual = np.quantile(lengths[lengths > 0], 0.5, method="lower") if lengths.any() else 1
        self.lengths = np.maximum(lengths, usual)

    def read(self, values: Any) -> Array:
        """Floats as this arithmetic's numbers."""
        return np.array(values, float)

    def zeros(self, *shape: int) -> Array:
        return np.full(shape, self.number(0))

    def rows(self, rows: Array) -> Array:
        """Q[rows]."""
        if self._stored is None:
            return self.Q.block(rows, np.arange(self.n))
        return np.asarray(self._stored[rows])

    def times(self, alpha: Array) -> Array:
        """Qα, for one α or for each row of several."""
        used = np.flatnonzero(np.atleast_2d(alpha).any(axis=0))
        if self._stored is not None:
            return np.asarray(alpha[..., used] @ self._stored[used] + self.number(0))
        if (F := self.Q.factor) is not None:
            return np.asarray(F @ (F.T @ alpha.T)).T
        if alpha.ndim == 1 or len(alpha) <= 2:
            return np.apply_along_axis(self.Q.__matmul__, -1, alpha)
        terms = (alpha[..., part] @ self.rows(part) for part in batches(used, self.n // 4 + 1))
        return sum(terms, self.zeros(*alpha.shape))

    def face(self, free: Array) -> Any:
        return Face(self._qp, free)


class RationalDual(FloatDual):
    """The same in fractions, with every number read as the decimal that was typed."""

    eps = 0
    number = Fraction

    def __init__(self, problem: Problem) -> None:
        self.n, self.E = len(problem.sign), self.read(problem.E)
        self._stored = _fractions(ExactProblem(problem).block(np.arange(self.n)))
        self.lengths = np.ones(self.n, int)

    def read(self, values: Any) -> Array:
        return _fractions(rationals(values))

    def face(self, free: Array) -> Any:
        return _RationalFace(self.rows(free)[:, free], self.E[free], free)


def _fractions(values: Array) -> Array:
    return np.array([fraction(v) for v in values.flat], object).reshape(values.shape)


class _RationalFace:
    """What a tableau needs of a `Face`. Exact pivots never make one singular."""

    def __init__(self, Q: Array, E: Array, free: Array) -> None:
        self.independent = free
        self._kkt = np.block([[Q, E], [E.T, np.zeros((E.shape[1],) * 2, int)]])

    def solve(self, f: Array, g: Array) -> tuple[Array, Array]:
        free, u = self.independent, 0 * f
        kkt, right = (
            as_flint(from_fractions(M.flat).reshape(M.shape))
            for M in (self._kkt, np.vstack([f[free], g]))
        )
        found = _fractions(as_array(kkt.solve(right)))
        u[free] = found[: len(free)]
        return u, found[len(free) :]


class Tableau:
    """The symmetric matrix whose column j is the change of all values per unit of row j's input.

    That input is α for a held row and −G for a free one. Columns are computed as they are needed.
    Rows of `free` that depend on the others are held instead.
    """

    def __init__(self, dual: FloatDual, free: Array) -> None:
        check_dense(len(free), dual.n, "The kernel's rows for the free support vectors")
        self.dual, self.face = dual, dual.face(free)
        self.free = self.face.independent
        self.Q_free = dual.rows(self.free)
        self._is_free = np.zeros(dual.n, bool)
        self._is_free[self.free] = True
        # A solve is accurate only relative to the farthest free row. A second one mends the rest.
        self._passes = 2 if dual.lengths[self.free].max(initial=0) > 10 * dual.lengths.min() else 1
        self._columns: dict[int, Array] = {}

    def response(self, gradient: Array, balance: Array) -> Array:
        """The values once the free α and b have made up for this G and Eᵀα; a row for each case."""
        E, free, given = self.dual.E, self.free, (gradient, balance)
        alpha: Any = 0
        intercepts: Any = 0
        for _ in range(self._passes):
            u, b = self.face.solve(-gradient.T, -balance.T)
            alpha, intercepts = alpha + u[free].T, intercepts + b.T
            values = given[0] + alpha @ self.Q_free + np.dot(intercepts, E.T)
            gradient, balance = values, given[1] + alpha @ E[free]
        values[:, free] = alpha
        return np.hstack([values, intercepts])

    def columns(self, rows: Array) -> Array:
        """The columns of these rows, one after the other."""
        dual, held = self.dual, ~self._is_free[rows]
        gradient = dual.zeros(len(rows), dual.n)
        gradient[held] = dual.rows(rows[held])
        gradient[~held, rows[~held]] += 1
        return self.response(gradient, dual.E[rows] * held[:, None])

    def keep(self, rows: Array) -> None:
        """Compute the columns of as many of these rows as fit. Together they cost far less."""
        room = _MOST_KEPT_ENTRIES // self.dual.n - len(self._columns)
        for part in batches(rows[:room], self.dual.n):
            self._columns.update(zip(part.tolist(), self.columns(part), strict=True))

    def column(self, row: int) -> Array:
        if row not in self._columns:
            if (len(self._columns) + 1) * self.dual.n > _MOST_KEPT_ENTRIES:
                self._columns.popitem()
            self._columns[row] = self.columns(np.array([row]))[0]
        return self._columns[row]


def batches(rows: Array, n: int) -> list[Array]:
    """The rows in parts that may each have a few vectors of length n."""
    size = max(1, _BATCH_ENTRIES // n)
    return [rows[at : at + size] for at in range(0, len(rows), size)]
