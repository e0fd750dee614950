"""The sketch of a problem, and the hard margin in the plane as it is read off that sketch."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from qpsvm.arrays import dense
from qpsvm.check.proofs import Proof
from qpsvm.derivations.board import Board, symbols
from qpsvm.derivations.checking import value
from qpsvm.derivations.notation import number, sub, vector
from qpsvm.derivations.polynomials import expanded, rational, unknown
from qpsvm.problem import Problem
from qpsvm.solution import Solution
from qpsvm.text import joined
from qpsvm.text.convention import Notation
from qpsvm.text.paper import Dot, Grid, Stroke

_WIDEST = 8  # squares on either side of the origin


def points(numbers: Sequence[int]) -> str:
    """'point 3', 'points 1, 3 and 4'."""
    if not numbers:
        return "no point"
    return f"point{'s' if len(numbers) > 1 else ''} {joined(list(map(str, numbers)))}"


def blank_grid(problem: Problem) -> Grid | None:
    """Squared paper for the points, if they lie on it."""
    X = dense(problem.X)
    reach = int(abs(X).max()) + 1
    if X.shape[1] > 2 or (X % 1).any() or reach > _WIDEST:
        return None
    # The size must not give the answer away, nor the room for a point to come be missing.
    return Grid(max(reach, 4), max(reach, 4)) if X.shape[1] == 2 else Grid(max(reach, 7), 3)


def drawn_grid(solution: Solution, numbers: Sequence[int] | None = None) -> Grid | None:
    """The points with the boundary and the margins. Over a line, they are under the graph of f."""
    problem = solution.problem
    if not (grid := blank_grid(problem)):
        return None
    X, w, h = dense(problem.X), grid.width, grid.height
    numbers = numbers or range(1, len(X) + 1)
    at = X if X.shape[1] == 2 else np.column_stack([X, np.zeros(len(X))])
    dots = [Dot((x, y), s > 0, k) for (x, y), s, k in zip(at, problem.sign, numbers, strict=True)]
    strokes = []
    if X.shape[1] == 1:
        z = np.linspace(-w, w, 16 * w + 1)
        graph = zip(z, solution.decision_function(z[:, None]), strict=True)
        runs = groupby(graph, key=lambda point: abs(point[1]) <= h)
        strokes = [Stroke(list(run)) for inside, run in runs if inside]
        strokes += [Stroke([(-w, level), (w, level)], dotted=True) for level in (-1, 1)]
    elif solution.proof and solution.proof.w and any(solution.proof.w):
        (u, v), b = solution.proof.w, solution.proof.b
        for level in -1, 0, 1:  # where the line u x₁ + v x₂ + b = level meets the four edges
            ends: list[Any] = [(x, (level - b - u * x) / v) for x in (-w, w) if v]
            ends += [((level - b - v * y) / u, y) for y in (-h, h) if u]
            inside = sorted((float(x), float(y)) for x, y in ends if abs(x) <= w and abs(y) <= h)
            strokes.append(Stroke(inside[:1] + inside[-1:], dotted=level != 0))
    return Grid(w, h, dots, strokes)


def board_for(problem: Problem, notation: Notation) -> Board:
    """A board that knows the points in the plane. α, w and b are unknowns."""
    X, y = (np.frompyfunc(rational, 1, 1)(part) for part in (dense(problem.X), problem.sign))
    unknowns: dict[str, Any] = {
        "α": symbols("α", len(y)),
        "w": symbols("w", 2),
        "b": unknown("b", 1),
    }
    return Board(notation, n=len(y), x=X, y=y, z=symbols("z", 2), **unknowns)


class Sketched:
    """The steps from a sketch to the hard margin. `proof` is without the point `omitted`."""

    def __init__(
        self, problem: Problem, proof: Proof, notation: Notation, omitted: int | None = None
    ) -> None:
        self.board, self.proof, self.notation = board_for(problem, notation), proof, notation
        self.y = problem.sign
        self.numbers = [k for k in range(1, len(self.y) + 1) if k != omitted]
        self.margins = dict(zip(self.numbers, proof.margins, strict=True))
        self.touching = [k for k, margin in self.margins.items() if margin == 1]
        alpha = dict(zip(self.numbers, proof.alpha, strict=True))
        self.alpha = [alpha.get(k, 0) for k in range(1, len(self.y) + 1)]
        self.bias = f"{notation.plus} b"

    def line(self, opening: str = "In the sketch") -> None:
        """w and b, from the points that the margin touches."""
        board, proof = self.board, self.proof
        assert proof.w
        rows = []
        for k in self.touching:
            f = f"w·x{sub(k)} {self.bias}"
            rows.append([f, f"= {self._written_out(f, 'wb')}", f"= {number(self.y[k - 1])}"])
        text = f"{opening}, the widest band between the classes touches {points(self.touching)}."
        if len(self.touching) == 2:
            p, q = (f"x{sub(k)}" for k in sorted(self.touching, key=lambda k: -self.y[k - 1]))
            rows.insert(0, ["w", f"= 2({p} − {q})/‖{p} − {q}‖²", f"= {vector(proof.w)}"])
            text += " It is perpendicular to the segment between them."
        board.say(f"{text} On its edges, $f$ is $+1$ or $−1$:")
        board.show(*rows)
        w = board.define(f"w = {vector(proof.w)}")
        b = board.define(f"b = {number(self.notation.intercept(proof.b))}")
        for row in rows:
            board.claim(" ".join(row))
        board.define(f"f(z) = w·z {self.bias}")
        others = [
            "$" + board.claim(f"y{sub(k)}f(x{sub(k)}) = {number(margin)} > 1") + "$"
            for k, margin in self.margins.items()
            if k not in self.touching
        ]
        outside = f" No point is inside the band: {joined(others)}." if others else ""
        board.say(f"So ${w}$ and ${b}$.{outside}")

    def multipliers(self, unique: bool = True) -> None:
        """α from w, which proves that the sketch did not deceive."""
        board = self.board
        off = [k not in self.touching for k in range(1, len(self.y) + 1)]
        board.scope["α"] = np.where(off, rational(0), board.scope["α"])
        sums = {f"w{sub(j)}": f"(Σᵢ αᵢyᵢxᵢ){sub(j)}" for j in (1, 2)} | {"0": "Σᵢ αᵢyᵢ"}
        rows = [
            [self._written_out(total, "α"), f"= {number(value(name, board.scope))}"]
            for name, total in sums.items()
        ]
        board.say(
            "Only points on the edges have a multiplier. The two entries of $w = Σᵢ αᵢyᵢxᵢ$, and "
            "$Σᵢ αᵢyᵢ = 0$, say that"
        )
        board.show(*rows)
        alpha = self._certify()
        for row in rows:
            board.claim(" ".join(row))
        board.say(
            f"{'The' if unique else 'One'} solution is ${alpha}$. No entry is negative, and the "
            "two objectives are equal, so no band is wider:"
        )
        best, half = number(self.proof.objective), f"½({number(2 * self.proof.objective)})"
        board.step(f"½‖w‖² = {half} = {best}")
        board.step(f"Σᵢ αᵢ − ½‖Σᵢ αᵢyᵢxᵢ‖² = {number(sum(self.alpha))} − {half} = {best}")

    def briefly_certified(self) -> None:
        self.board.say(
            f"No band is wider, since ${self._certify()}$ has no negative entry and gives "
            "$w = Σᵢ αᵢyᵢxᵢ$ and $Σᵢ αᵢyᵢ = 0$."
        )

    def _certify(self) -> str:
        alpha = self.board.define(f"α = {vector(self.alpha)}")
        for condition in "αᵢ ≥ 0", "w = Σᵢ αᵢyᵢxᵢ", "Σᵢ αᵢyᵢ = 0", "αᵢ(yᵢf(xᵢ) − 1) = 0":
            self.board.claim(condition)
        return alpha

    def _written_out(self, formula: str, names: str) -> str:
        """The formula with the data put in, as a sum over these unknowns."""
        unknowns = [u for name in names for u in np.ravel(self.board.scope[name]) if u.is_Symbol]
        written = expanded(value(formula, self.board.scope), unknowns)
        self.board.claim(f"{formula} = {written}")
        return written
