"""The linear system of a Newton step, in the columns or in the free rows, whichever are fewer.

With A the free rows of F, the step (δw, δoffset) for a residual (r, miss) solves

    δw + Aᵀu = r,  Σu = miss,  where  u = σ (A δw + δoffset).

Few rows change between steps, so AᵀA and AAᵀ are updated, not rebuilt. They are factorised by our
own loops: LAPACK's bits depend on its number of threads.
"""

# mypy: allow-untyped-defs

import math
from collections.abc import Iterator

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.backends.dcd.rows import add, combine, dot, inlined, inner, products, vectorised
from qpsvm.backends.dcd.state import State

LARGEST_ORDER = 2000  # one factorisation must not hold up Ctrl-C
_CHUNK = 2**28  # multiply-adds in one compiled call, for the same reason


class Systems:
    """Solves the system for one set of free variables after another."""

    def __init__(self, state: State, row_entries: float) -> None:
        self.state, self.row_entries = state, row_entries
        self.tied = float(state.scalars["tied"])
        self._summed = np.zeros(len(state.beta), bool)  # the rows in `_outer`
        self._outer = np.zeros((0, 0))
        self._places = np.full(len(state.beta), -1)  # each row's place in `_gram`, if it has one
        self._gram = np.zeros((0, 0))

    def step(self, free: Array, sigma: float, residual: Array) -> Array | None:
        """(δw, δoffset) as one vector, or None if the system is too large."""
        width = len(self.state.w)
        if min(len(free), width) > LARGEST_ORDER:
            return None
        if not len(free):  # nothing gives the offset a curvature, so the line search must scale it
            return np.append(residual[:-1], residual[-1] / sigma)
        if width > LARGEST_ORDER or len(free) < 0.7 * width - 50:
            return self._in_rows(free, sigma, residual)
        return self._in_columns(free, sigma, residual)

    def _in_columns(self, free: Array, sigma: float, residual: Array) -> Array:
        """The offset is one more column, of ones. Then (I + σAᵀA)δ = r, with no 1 for it in I."""
        state, order = self.state, len(residual)
        wanted = np.zeros(len(self._summed), bool)
        wanted[free] = True
        changed = np.flatnonzero(wanted != self._summed)
        if len(changed) >= len(free):
            changed, self._outer = free, np.zeros((order, order))
        signs = np.where(wanted, 1.0, -1.0)
        for part in _chunks(changed, self.row_entries**2):
            _add_outer(state.F, state.variables, part, signs, self.tied, self._outer)
        self._summed = wanted
        L, step = sigma * self._outer, residual.copy()
        L.ravel()[: -1 if self.tied else None : order + 1] += 1
        _factorise(L)
        _substitute(L, step)
        return step

    def _in_rows(self, free: Array, sigma: float, residual: Array) -> Array:
        """Eliminating δw leaves (I/σ + AAᵀ)u = Ar + δoffset, and Σu = miss then fixes δoffset."""
        state, k, places = self.state, len(free), self._places[free]
        known, gram = np.flatnonzero(places >= 0), np.empty((k, k))
        gram[np.ix_(known, known)] = self._gram[np.ix_(places[known], places[known])]
        scratch = np.zeros(len(state.w))
        for part in _chunks(np.flatnonzero(places < 0), k * self.row_entries):
            _fill_gram(state.F, state.variables, free, part, places, scratch, gram)
        self._gram, self._places[:] = gram, -1
        self._places[free] = np.arange(k)

        L, u, per_offset = gram.copy(), np.empty(k), np.ones(k)
        L.ravel()[:: k + 1] += 1 / sigma
        products(state.F, state.variables, free, residual, u)
        _factorise(L)
        _substitute(L, u)
        _substitute(L, per_offset)
        step = residual.copy()
        step[-1] = self.tied * (residual[-1] - u.sum()) / per_offset.sum()
        combine(state.F, state.variables, free, -(u + step[-1] * per_offset), step)
        return step


def _chunks(rows: Array, cost_of_one: float) -> Iterator[Array]:
    size = int(_CHUNK / (cost_of_one + 100)) + 1
    return (rows[at : at + size] for at in range(0, len(rows), size))


@inlined
def _four_products(a, b, c, d, x, length):
    p = q = r = s = 0.0
    for k in range(length):
        p, q, r, s = p + a[k] * x[k], q + b[k] * x[k], r + c[k] * x[k], s + d[k] * x[k]
    return p, q, r, s


@vectorised
def _add_outer(F, variables, changed, signs, one, outer):
    """outer += signsᵢ (Fᵢ, one)(Fᵢ, one)ᵀ for the changed rows. Only the lower triangle counts."""
    columns, values = F
    in_fours = 0 if len(columns) else len(changed) // 4 * 4
    for at in range(0, in_fours, 4):  # four dense rows share each pass over the matrix
        h, i, j, k = changed[at], changed[at + 1], changed[at + 2], changed[at + 3]
        a, b = values[variables[h].start :], values[variables[i].start :]
        c, d = values[variables[j].start :], values[variables[k].start :]
        for r in range(len(outer) - 1):
            p, q, s, t = signs[h] * a[r], signs[i] * b[r], signs[j] * c[r], signs[k] * d[r]
            for e in range(r + 1):
                outer[r, e] += p * a[e] + q * b[e] + s * c[e] + t * d[e]
    for at, i in enumerate(changed):
        v = variables[i]
        if at >= in_fours:
            for k in range(v.start, v.stop):
                column = columns[k] if len(columns) else k - v.start
                add(F, v, signs[i] * values[k], outer[column])
        add(F, v, signs[i] * one, outer[-1])
        outer[-1, -1] += signs[i] * one


@vectorised
def _fill_gram(F, variables, free, new, places, scratch, gram):
    """Compute the rows and columns `new` of the free rows' Gram matrix. `scratch` stays zero."""
    columns, values = F
    in_fours = 0 if len(columns) else len(new) // 4 * 4
    for at in range(0, in_fours, 4):  # four dense rows share each pass over the others
        h, i, j, k = new[at], new[at + 1], new[at + 2], new[at + 3]
        a, b = values[variables[free[h]].start :], values[variables[free[i]].start :]
        c, d = values[variables[free[j]].start :], values[variables[free[k]].start :]
        for e in range(len(free)):
            if e <= k or places[e] >= 0:
                other = values[variables[free[e]].start :]
                sums = _four_products(a, b, c, d, other, len(scratch))
                gram[h, e], gram[i, e], gram[j, e], gram[k, e] = sums
                gram[e, h], gram[e, i], gram[e, j], gram[e, k] = sums
    for at in range(in_fours, len(new)):
        i = new[at]
        add(F, variables[free[i]], 1.0, scratch)
        for e in range(len(free)):
            if e <= i or places[e] >= 0:
                gram[i, e] = gram[e, i] = dot(F, variables[free[e]], scratch)
        add(F, variables[free[i]], -1.0, scratch)


@vectorised
def _factorise(L):
    """Overwrite the lower triangle with its Cholesky factor. No pivot falls below its rounding."""
    n = len(L)
    for first in range(0, n, 4):
        done = 0
        if first + 4 <= n:  # four rows share each pass over those above them
            a, b, c, d = L[first], L[first + 1], L[first + 2], L[first + 3]
            for j in range(first):
                (p, q, r, s), pivot = _four_products(a, b, c, d, L[j], j), L[j, j]
                a[j], b[j] = (a[j] - p) / pivot, (b[j] - q) / pivot
                c[j], d[j] = (c[j] - r) / pivot, (d[j] - s) / pivot
            done = first
        for i in range(first, min(first + 4, n)):
            row = L[i]
            for j in range(done, i):
                row[j] = (row[j] - inner(row, L[j], j)) / L[j, j]
            row[i] = math.sqrt(max(row[i] - inner(row, row, i), 16 * EPS * abs(row[i])))


@vectorised
def _substitute(L, x):
    """Overwrite x with (LLᵀ)⁻¹x."""
    for i in range(len(x)):
        x[i] = (x[i] - inner(L[i], x, i)) / L[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] = last = x[i] / L[i, i]
        for j in range(i):
            x[j] -= last * L[i, j]
