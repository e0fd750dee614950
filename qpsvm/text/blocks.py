"""Paragraphs, headings, tables and formulas, independent of where they are shown.

A plain `str` is a paragraph, or the text of a cell, and is always escaped: users' text is safe in
it. Only in `Prose` do dollar signs mark a formula.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from qpsvm.text.notation import latex

Rows: TypeAlias = Sequence[Sequence[str]]


class Prose(str):
    """Our own words, with formulas between dollar signs. It must hold no text of a user's."""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Table:
    """A header and rows of text. The columns in `left` align to the left, the rest to the right."""

    rows: Rows
    left: Container[int] = (0,)


def aligned(rows: Rows, left: Container[int] = ()) -> list[str]:
    """The rows as lines of text, in columns that align as those of a `Table`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(widths[k]) if k in left else cell.rjust(widths[k])
            for k, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]


def latex_array(rows: Iterable[Iterable[str]], shape: str) -> str:
    """Cells of LaTeX as an array, with columns such as "l|rr"."""
    body = r" \\ ".join(" & ".join(row) for row in rows)
    return rf"\begin{{array}}{{{shape}}} {body} \end{{array}}"


@dataclass(frozen=True)
class Formula:
    """Lines of mathematics, in columns that align on the left."""

    rows: Rows

    def lines(self) -> list[str]:
        rows = [[cell.replace('"', "") for cell in row] for row in self.rows]
        return aligned(rows, left=range(len(rows[0])))

    def latex(self) -> str:
        if len(self.rows) == 1:
            return latex(" ".join(self.rows[0]))
        rows = ([rf"\displaystyle {latex(c)}" if c else "" for c in row] for row in self.rows)
        return latex_array(rows, "l" * len(self.rows[0]))


@dataclass(frozen=True)
class Matrices:
    """Named matrices side by side. Each entry is a formula, and a single entry stands bare."""

    named: Mapping[str, Rows]

    def lines(self) -> list[str]:
        height = max(map(len, self.named.values()))
        middle = (height - 1) // 2  # the line with the names
        result = [""] * height
        for name, cells in self.named.items():
            lines = _bracketed(cells)
            result[middle] += name.replace('"', "") + " = "
            start, top = len(result[middle]), middle - (len(lines) - 1) // 2
            for k, line in enumerate(lines, top):
                result[k] = result[k].ljust(start) + line
            result[middle] += "    "
        return [line.rstrip() for line in result]

    def latex(self) -> str:
        def matrix(cells: Rows) -> str:
            if len(cells) == len(cells[0]) == 1:
                return latex(cells[0][0])
            entries = latex_array((map(latex, row) for row in cells), "r" * len(cells[0]))
            return rf"\left[{entries}\right]"

        return r",\quad ".join(f"{latex(name)} = {matrix(m)}" for name, m in self.named.items())


def _bracketed(cells: Rows) -> list[str]:
    first, *rest = aligned(cells)
    if not rest:
        return [first if len(cells[0]) == 1 else f"[ {first} ]"]
    return [f"⎡ {first} ⎤", *(f"⎢ {line} ⎥" for line in rest[:-1]), f"⎣ {rest[-1]} ⎦"]


Block: TypeAlias = str | Heading | Formula | Matrices | Table


def rewritten(block: Block, write: Callable[[str], str]) -> Block:
    """The block with `write` applied to each of its formulas. Users' text has none."""

    def prose(text: str) -> str:
        if not isinstance(text, Prose):
            return text
        parts = text.split("$")
        parts[1::2] = map(write, parts[1::2])
        return Prose("$".join(parts))

    def cells(rows: Rows, change: Callable[[str], str] = write) -> Rows:
        return [list(map(change, row)) for row in rows]

    match block:
        case Heading():
            return Heading(prose(block.text))
        case Formula():
            return Formula(cells(block.rows))
        case Matrices():
            return Matrices({write(name): cells(rows) for name, rows in block.named.items()})
        case Table():
            return Table(cells(block.rows, prose), block.left)
    return prose(block)
