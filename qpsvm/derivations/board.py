"""The blackboard on which a derivation is written. A step goes up only after SymPy has read it."""

import re
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
import sympy

from qpsvm.arrays import Array
from qpsvm.derivations.checking import Function, Value, check, instances, value
from qpsvm.derivations.notation import broken, in_decimals, sub
from qpsvm.text.blocks import Block, Formula, Heading, Matrices, Prose, Rows, Table, rewritten
from qpsvm.text.convention import USUAL, Notation

# The general steps are checked with a symbol for every number, and the sums written out for these
# sizes. No term has more than two summation indices, so a third point adds no new kind of term.
N, D = 3, 2
_LINE = 76  # characters in a line of a formula


def symbols(name: str, size: int) -> Array:
    """The vector (name₁, name₂, …) of real unknowns."""
    return np.array([sympy.Symbol(name + sub(k + 1), real=True) for k in range(size)])


class Board:
    """The blocks written so far, and the meaning of each name in their formulas.

    `define`, `claim` and `step` return their formula, for use in prose or in later steps. Formulas
    come and go in the usual letters, and are checked in the lecturer's, as a `Document` shows them.
    With `decimals`, fractions are rounded after their check.
    """

    def __init__(self, notation: Notation = USUAL, decimals: bool = False, **scope: Value) -> None:
        self.notation, self.decimals = notation, decimals
        self.scope: dict[str, Any] = scope
        self.blocks: list[Block] = []
        self.checked = 0

    def add(self, block: Block) -> None:
        self.blocks.append(rewritten(block, in_decimals) if self.decimals else block)

    def section(self, title: str) -> None:
        self.add(Heading(title))

    def say(self, paragraph: str) -> None:
        """Add a paragraph, with formulas between dollar signs."""
        self.add(Prose(paragraph))

    def table(self, rows: Rows, left: Container[int]) -> None:
        """Add a table, with formulas between dollar signs."""
        self.add(Table([list(map(Prose, row)) for row in rows], left))

    def show(self, *rows: str | Sequence[str]) -> None:
        """Display statements: definitions, problems, conditions and claims."""
        self.add(Formula([[row] if isinstance(row, str) else row for row in rows]))

    def define(self, definition: str) -> str:
        """Give meaning to a name (p = …), a function (f(z) = …) or an array (Qᵢⱼ = …)."""
        head, body = definition.split(" = ")
        meaning: Function | Value
        if "(" in head:
            meaning = Function(head[2:-1].split(", "), body)
        elif "ᵢ" in head:
            entries = [value(body, instance) for instance in instances(head, self.scope)]
            meaning = np.reshape(entries, [self.scope["n"]] * len(head[1:]))
        else:
            meaning = value(body, self.scope)
        self.scope[re.split("[(ᵢ]", head)[0]] = meaning
        return definition

    def claim(self, chain: str, *given: str) -> str:
        """Check that a = b = … follows from the given equations."""
        write = self.notation.write
        scope = {
            write(name): Function(list(map(write, meaning.parameters)), write(meaning.body))
            if isinstance(meaning, Function)
            else meaning
            for name, meaning in self.scope.items()
        }
        check(write(chain), scope, list(map(write, given)))
        self.checked += 1
        return chain

    def step(self, chain: str, *given: str) -> str:
        """Check a = b = …, and display it: on one line if it fits, else a link to a line."""
        first, *rest = self.claim(chain, *given).split(" = ")
        if len(chain) <= _LINE:
            self.show(chain)
        else:
            room = _LINE - len(first)
            top, *below = (line for side in rest for line in broken(f"= {side}", room))
            self.show([first, top], *(["", line] for line in below))
        return chain

    def matrices(self, **named: tuple[str, Sequence[int], Sequence[int]]) -> None:
        """Define and display block matrices: "I, 0; 0, 0" with the blocks' heights and widths.

        A matrix without widths is a vector.
        """
        shown = {}
        for name, (text, heights, widths) in named.items():
            shown[name] = [row.split(", ") for row in text.split("; ")]
            blocks = [
                [self._block(cell, h, w) for cell, w in zip(row, widths or [1], strict=True)]
                for row, h in zip(shown[name], heights, strict=True)
            ]
            self.scope[name] = np.block(blocks) if widths else np.block(blocks)[:, 0]
        self.add(Matrices(shown))

    def _block(self, cell: str, height: int, width: int) -> Array:
        if cell == "0":
            return np.full((height, width), sympy.S.Zero)
        identity = np.array(sympy.eye(height))
        return np.reshape(value(cell, self.scope | {"I": identity}), (height, width))


def blank_board(notation: Notation = USUAL) -> Board:
    """A board with symbols for the data, the variables and the feature map φ."""
    X = np.array([symbols(f"x{sub(i + 1)},", D) for i in range(N)])
    y = symbols("y", N)
    board = Board(notation, n=N, x=X, X=X, y=y, Y=np.diag(y), e=np.full(N, sympy.S.One))
    board.scope |= {name: symbols(name, D) for name in "wzuv"}
    board.scope |= {name: symbols(name, N) for name in "αμξ"}
    board.scope |= {name: sympy.Symbol(name, real=True) for name in "bρνt" + notation.parameter}
    board.scope |= {"ₛ": 0, "φ": lambda point: symbols(f"φ{point}", D)}
    return board
