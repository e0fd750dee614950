"""Blocks as HTML that fits any width with no script and no scrolling, so that no number is cut.

A formula is set in pieces, between which the line can break. A table that is wider than the page
turns into one card a row; report.css does that by the class `needs-N`, for N digits of width.
"""

import html
import math
import re
from collections.abc import Container, Iterator, Sequence

from qpsvm.text.blocks import Block, Formula, Matrices, Prose, Table
from qpsvm.text.notation import SUB, SUP, latex, mathml
from qpsvm.text.styles import HTML

PAPER = 90  # digits across a printed page
WIDTHS = range(25, 155, 5)  # the N of the classes `needs-N`
_PIECE = 24  # letters of a formula that fit on the narrowest phone
_WIDTH = {"Σ": 3.5, " ": 0.5, "+": 1.5, "−": 1.5, "=": 1.5}  # in letters
_LONGEST_TEXT = 20  # a longer text may wrap in its cell
_EXPONENT = re.compile(r"-?\d[\d.]*e[-+]\d+")
# Words in quotes and whole norms, which hold no break; a bracket; a place to break.
_TOKEN = re.compile(r'"[^"]*"|‖[^‖]*‖|[][()]|(?<=\S)(?= +[+−=≤≥≈⇒] )|(?<=,)(?= )|(?<=\S)(?=  )')


class Page(HTML):
    def escaped(self, text: str) -> str:
        # A browser would break 2e-15 at its hyphen.
        return _EXPONENT.sub(r'<span class="number">\g<0></span>', html.escape(text))

    def inline(self, formula: str, style: str = "") -> str:
        # The empty group makes a leading + or − an operator, with space on both sides.
        parts = (("{}" if k else "") + latex(part) for k, part in enumerate(pieces(formula)))
        return "<wbr>".join(mathml(style + part, "inline") for part in parts)

    def display(self, formula: Formula | Matrices) -> str:
        if isinstance(formula, Matrices):
            each = (Matrices({name: cells}).latex() for name, cells in formula.named.items())
            return f'<div class="matrices">{"".join(mathml(m, "block") for m in each)}</div>'
        lines = []
        for row in formula.rows:
            cells = (self.inline(cell, r"\displaystyle ") if cell.strip() else "" for cell in row)
            lines.append(f"<div><span>{'</span> <span>'.join(cells)}</span></div>")
        return f'<div class="formula">{"".join(lines)}</div>'

    def block(self, block: Block, marked: Container[int] = ()) -> str:
        """`marked` are the lines of a table to highlight, from 0 below its header."""
        if not isinstance(block, Table):
            return super().block(block)
        return "\n".join(self._table(part, marked) for part in _for_paper(block))

    def _table(self, table: Table, marked: Container[int]) -> str:
        head, *body = table.rows
        sides = [' class="text"' if k in table.left else "" for k in range(len(head))]
        names = [html.escape(_plain(name)) for name in head]
        top = "".join(
            f"<th{side}>{self.prose(name)}</th>" for side, name in zip(sides, head, strict=True)
        )
        lines = []
        for k, row in enumerate(body):
            cells = (
                f'<td{side} data-name="{name}">{self.prose(cell)}</td>'
                for side, name, cell in zip(sides, names, row, strict=True)
            )
            start = '<tr class="failed">' if k in marked else "<tr>"
            lines.append(f"{start}{' '.join(cells)}</tr>")
        needs = min(
            max(WIDTHS.step * math.ceil(sum(_widths(table)) / WIDTHS.step), WIDTHS[0]), WIDTHS[-1]
        )
        return (
            f'<div class="table"><table class="needs-{needs}"><thead><tr>{top}</tr></thead>'
            f"<tbody>{''.join(lines)}</tbody></table></div>"
        )


def _plain(cell: str) -> str:
    return cell.replace("$", "") if isinstance(cell, Prose) else cell


def _widths(table: Table) -> list[float]:
    """The digits that each column needs, with its padding. Headings and long texts may wrap."""
    widths = []
    for k, (name, *cells) in enumerate(zip(*table.rows, strict=True)):
        longest = max((len(_plain(cell)) for cell in cells), default=0)
        word = 1.1 * max(map(len, _plain(name).split() or [""]))  # in bold
        widths.append(
            1.5 + max(word, min(longest, _LONGEST_TEXT) * 0.9 if k in table.left else longest)
        )
    return widths


def _for_paper(table: Table) -> Iterator[Table]:
    """The table. A matrix that is too wide comes as several, each with the names of the rows."""
    if table.left != (0,):
        yield table
        return
    first, *widths = _widths(table)
    room = PAPER - first
    even = min(room, sum(widths) / math.ceil(sum(widths) / room) + max(widths))
    start = 0
    for stop in range(1, len(widths) + 1):
        if stop == len(widths) or sum(widths[start : stop + 1]) > even:
            yield Table([[row[0], *row[start + 1 : stop + 1]] for row in table.rows])
            start = stop


def pieces(formula: str) -> Sequence[str]:
    """The formula in short parts, cut before operators and after commas, outermost first."""

    def length(text: str) -> float:
        return sum(_WIDTH.get(c, 0.6 if c in SUB + SUP else 1) for c in text)

    if length(formula) <= _PIECE:
        return [formula]
    depth, breaks = 0, []
    for token in _TOKEN.finditer(formula):
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if not token[0]:
            breaks.append((depth, token.start()))
    if not breaks:
        return [formula]
    cuts = [at for level, at in breaks if level == min(breaks)[0]]
    parts = (formula[i:j] for i, j in zip([0, *cuts], [*cuts, None], strict=True))
    return [piece for part in parts for piece in pieces(part)]
