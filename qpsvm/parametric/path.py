"""`path`: the solution for every C at once."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from qpsvm.arrays import Array, frozen, numbered, positive
from qpsvm.check.convexity import proven_convex, require_convex
from qpsvm.check.proofs import spell
from qpsvm.check.proving import is_rational
from qpsvm.check.rational import fraction, typed
from qpsvm.datasets import Data, Labels
from qpsvm.errors import InputError, TooLarge
from qpsvm.formulations import KernelDual
from qpsvm.kernels import KernelLike
from qpsvm.kernels.threads import one_blas_thread
from qpsvm.parametric.classifier import certified, require_classifier
from qpsvm.parametric.pieces import Piece, pieces
from qpsvm.parametric.tableau import FloatDual, RationalDual
from qpsvm.parametric.walk import Lost
from qpsvm.problem import Problem, classification
from qpsvm.problem.base import prices
from qpsvm.solution import Solution
from qpsvm.solving import solve
from qpsvm.solving.options import log
from qpsvm.text import Printable, Table, count, figure, json_ready, row_list

MOST_BREAKPOINTS = 10_000
_MOST_ROWS = 20_000
# Distinct rows of an exact path: on request; unasked; and unasked if the numbers are long.
_MOST_EXACT, _MOST_EXACT_UNASKED, _MOST_EXACT_LONG = 200, 30, 12
_MOST_SHOWN = 40
SIDES = "on", "outside", "inside"  # by the sign of margin − 1
_ENDINGS = {
    "hard margin": "From there on C binds nowhere, and the solution is the hard margin.",
    "last change": "From there on w and b stay as they are, and α grows in step with C.",
    "max_C": "It was followed up to C = {}. Raise `max_C` for more.",
    "max_breakpoints": "It was followed up to C = {}. Raise `max_breakpoints` for more.",
    "rounding": "It was followed up to C = {}, past which float64 cannot tell the changes apart.",
}


@dataclass(frozen=True)
class Event:
    """A breakpoint. `moves` gives each row that changes its side of the margin: (before, after).

    If no row does, only α bends: rows that are tied on the margin trade it, and w goes straight on.
    """

    C: Any  # a Fraction if the path is exact
    moves: dict[int, tuple[str, str]]

    @property
    def enters(self) -> list[int]:
        """The rows that come onto the margin."""
        return [row for row, (_, after) in self.moves.items() if after == "on"]

    @property
    def leaves(self) -> list[int]:
        """The rows that go off the margin."""
        return [row for row, (before, _) in self.moves.items() if before == "on"]


@dataclass(frozen=True, eq=False, repr=False)
class Path(Printable):
    """α, w and b for 0 < C ≤ `limit`. They are linear in C between two breakpoints."""

    problem: Problem  # at C = 1, so that its prices are the weights
    events: tuple[Event, ...]
    ending: str  # "hard margin", "last change", "max_C", "max_breakpoints" or "rounding"
    limit: float
    exact: bool
    _pieces: list[Piece]
    _weights: Array  # in the path's arithmetic
    _group: Array  # per row, its number among the distinct ones

    @cached_property
    def breakpoints(self) -> Array:
        """The values of C at which α bends, ascending."""
        return frozen([float(event.C) for event in self.events])

    @property
    def fractions(self) -> tuple[Fraction, ...] | None:
        """The breakpoints of an exact path."""
        return tuple(event.C for event in self.events) if self.exact else None

    def alpha(self, C: Any) -> Array:
        """α, as the path has it: in fractions if that is exact. Copies of a row share theirs."""
        C, shares, _ = self._read(C)
        return np.asarray(shares * C * self._weights)

    def w(self, C: Any) -> Array | None:
        """w as the path has it, for the linear kernel."""
        p, alpha = self.problem, self.alpha(C)
        if not p.kernel.is_linear:
            return None
        if self.exact and p.columns is None:
            X = p.typed("X", np.vectorize(_as_typed, [object]))
            return np.asarray(alpha * p.sign.astype(int) @ X)
        return p.in_all_columns(p.Q.factor.T @ alpha.astype(float))

    def b(self, C: Any) -> Any:
        """b as the path has it. Where an interval is optimal, this is one of its ends."""
        p, b = self.problem, self._read(C)[2]
        return b if self.exact or not p.explicit else b - p.shift(p.Q.factor.T @ self.alpha(C))

    def at(self, C: Any) -> Solution:
        """The certified solution at C; `math.inf` is the hard margin."""
        C, p = positive(C, "C", infinite=True), self.problem
        problem = replace(p.with_C(prices(C, p.C, len(p.C))), model="")
        if math.inf > C:
            return certified(problem, self._read(C)[1].astype(float) * problem.C, "the path")
        if self.ending == "hard margin":
            alpha = self.alpha(2 * self._pieces[-1].start)
            return certified(problem, alpha.astype(float), "the path")
        self._require_within(C)
        return solve(KernelDual.of(problem))  # which gives the witness that there is none

    def _require_within(self, C: float) -> None:
        if self.limit < C:
            raise InputError(f"C = {C:g} is past the end of this path. {self._last_words}")

    def _read(self, C: Any) -> tuple[Any, Array, Any]:
        """C in the path's arithmetic, each α as a share of its bound, and b."""
        self._require_within(number := positive(C, "C"))
        C = (C if isinstance(C, Fraction) else _as_typed(number)) if self.exact else number
        piece = self._pieces[bisect_left(self._pieces, C, key=lambda piece: piece.start) - 1]
        shares, b = piece.at(C, _summed(self._weights, self._group))
        return C, shares[self._group], b

    @property
    def _last_words(self) -> str:
        words, resolved = _ENDINGS[self.ending], self._pieces[-1].resolved
        if self.ending == "last change" and not self.exact:
            words += f" Rounding could hide a change past C = {resolved:.0e}."
        return words.format(f"{self.limit:.6g}")

    def spelled(self, value: Any) -> str:
        """A number of this path, as a fraction if the path is exact."""
        return spell(value, 20) if self.exact else figure(value, ".6g")

    def parts(self) -> list[str | Table]:
        p, events = self.problem, self.events
        lines = [p.describe(), f"The path has {count(len(events), 'breakpoint')}"]
        lines[1] += ", found in exact arithmetic" if self.exact else ""
        lines[1] += f"; the last is at C = {self.spelled(events[-1].C)}." if events else "."
        lines.append(self._last_words if events else self._last_words.replace("there", "C = 0"))
        if len(events) > _MOST_SHOWN:
            lines.append(f"The first and the last {_MOST_SHOWN // 2}:")
            events = events[: _MOST_SHOWN // 2] + events[-_MOST_SHOWN // 2 :]
        table = self.table(events, "what changes (rows count from 0)")
        return ["\n".join(lines), *([table] if events else [])]

    def table(self, events: Sequence[Event], heading: str) -> Table:
        """A line for each of these events. `heading` stands over the rows that change sides."""
        p = self.problem
        short_w = p.kernel.is_linear and p.data.X.shape[1] <= 3
        rows = [["C", *["w"] * short_w, "b", heading]]
        for event in events:
            w = [f"({', '.join(map(self.spelled, self.w(event.C)))})"] if short_w else []  # type: ignore[arg-type]
            b = self.spelled(self.b(event.C))
            rows.append([self.spelled(event.C), *w, b, self.in_words(event)])
        return Table(rows, left=[len(rows[0]) - 1])

    def in_words(self, event: Event) -> str:
        """Which rows change their side at this breakpoint."""
        phrases = []
        for move in sorted(set(event.moves.values()), key=lambda move: move[::-1]):
            rows = self.problem.numbers([row for row in event.moves if event.moves[row] == move])
            before, after = ("margin" if side == "on" else side for side in move)
            phrases.append(f"{row_list(rows, 4)}: {before} → {after}")
        return "; ".join(phrases) or "only α: tied rows trade it"

    def to_dict(self) -> Any:
        p = self.problem
        events = [
            {"C": float(event.C), "exact": spell(event.C) if self.exact else None}
            | {"b": float(self.b(event.C)), "enters": event.enters, "leaves": event.leaves}
            | {"moves": [{"row": row, "from": a, "to": b} for row, (a, b) in event.moves.items()]}
            for event in self.events
        ]
        return json_ready(
            {"n_samples": len(p.sign), "kernel": str(p.kernel), "source_rows": p.source_rows}
            | {"breakpoints": self.breakpoints, "ending": self.ending, "limit": self.limit}
            | {"exact": self.exact, "events": events}
        )


def path(
    X: Data,
    y: Labels = None,
    kernel: KernelLike = None,
    *,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    max_C: float = math.inf,
    max_breakpoints: int = MOST_BREAKPOINTS,
    exact: bool | None = None,
) -> Path:
    """Follow the soft margin of two classes from C → 0 to the hard margin, or to its last change.

    weights: multiply C row by row.
    max_C, max_breakpoints: end the path early. Data of n rows have about 2n to 4n breakpoints.
    exact: work in fractions. By default, up to 30 rows of short decimals, under a rational kernel.
    """
    problem = classification(X, y, kernel, 1, weights, intercept)
    return follow(problem, max_C, max_breakpoints, exact)


@one_blas_thread()  # its products are small, and threads would only wait for each other
def follow(problem: Problem, max_C: float, max_breakpoints: int, exact: bool | None) -> Path:
    """The path of a problem that is stated at C = 1."""
    require_classifier(problem, "The path")
    limit = positive(max_C, "max_C", infinite=True)
    if not (isinstance(max_breakpoints, Integral) and max_breakpoints > 0):
        raise InputError(f"`max_breakpoints` is {max_breakpoints!r}. Pass a whole number above 0.")
    if len(problem.sign) > _MOST_ROWS:
        raise TooLarge(f"A path takes up to {_MOST_ROWS:,} rows. Use a sample, or `qpsvm tune`.")
    require_convex(problem.dual)
    # Copies of a row are one variable, so that they cause no breakpoints by trading α.
    group = numbered(zip(problem.kernel.point_numbers(problem.X), problem.sign, strict=True))
    first = np.unique(group, return_index=True)[1]
    per_row = "sign", "C", "target", "E", "index", "softness"
    distinct = replace(problem, **{name: getattr(problem, name)[first] for name in per_row})
    exact = _is_exact(distinct, exact)
    dual = RationalDual(distinct) if exact else FloatDual(distinct)
    weights = dual.read(problem.C)

    rows: list[list[int]] = [[] for _ in first]
    for row, k in enumerate(group.tolist()):
        rows[k].append(row)

    kept: list[Piece] = []
    events: list[Event] = []
    before = np.zeros(0)
    try:
        for piece, sides, bends in pieces(dual, _summed(weights, group)):
            moved = (sides != before).nonzero()[0] if kept else ()
            if len(moved) or bends:
                if len(events) == max_breakpoints:
                    ending, limit = "max_breakpoints", float(piece.start)
                    break
                moves = {row: (SIDES[before[k]], SIDES[sides[k]]) for k in moved for row in rows[k]}
                events.append(Event(piece.start, dict(sorted(moves.items()))))
                if len(events) % 100 == 0:
                    log.info("Breakpoint %d, at C = %.3g", len(events), piece.start)
            kept.append(piece)
            before = sides
            if piece.stop == math.inf:
                ending, limit = "last change" if (sides < 0).any() else "hard margin", math.inf
            elif float(piece.stop) > limit:
                ending = "max_C"
                break
    except Lost:
        if not kept:
            raise TooLarge("Rounding hides the start of this path. Standardise the data.") from None
        ending, limit = "rounding", float(kept[-1].stop)
    named = replace(problem, model="every C")
    return Path(named, tuple(events), ending, limit, exact, kept, weights, group)


def _is_exact(problem: Problem, asked: bool | None) -> bool:
    sample = problem.X[:_MOST_EXACT_UNASKED]
    sample = sample.data if sparse.issparse(sample) else sample
    long = sample.dtype == float and (sample.round(6) != sample).any()
    most = _MOST_EXACT if asked else _MOST_EXACT_LONG if long else _MOST_EXACT_UNASKED
    small = len(problem.sign) <= most and math.prod(problem.X.shape) <= 100 * most
    possible = asked is not False and small and is_rational(problem) and proven_convex(problem.dual)
    if asked and not possible:
        raise InputError(
            f"An exact path takes up to {most} rows and {100 * most:,} numbers, under a valid "
            "kernel with rational values. Leave out `exact`."
        )
    return possible


def _summed(weights: Array, group: Array) -> Array:
    caps = 0 * weights[: group.max() + 1]
    np.add.at(caps, group, weights)
    return caps


def _as_typed(value: float) -> Fraction:
    return fraction(typed(value))
