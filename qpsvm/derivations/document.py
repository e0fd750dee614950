"""A document: headings, prose, formulas and tables, independent of where it is shown.

In prose and in table cells, a formula stands between dollar signs. Users' text is `Verbatim`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeAlias

from qpsvm.derivations.notation import latex
from qpsvm.errors import InputError
from qpsvm.text import Table, plain_table

if TYPE_CHECKING:
    from qpsvm.files.writing import PathLike


class Verbatim(str):
    """Text in which nothing is markup. Control characters become spaces."""

    def __new__(cls, text: object) -> Self:
        return super().__new__(cls, "".join(c if c.isprintable() else " " for c in str(text)))


@dataclass(frozen=True)
class Heading:
    text: str


def _array(rows: Iterable[Iterable[str]], shape: str) -> str:
    body = r" \\ ".join(" & ".join(row) for row in rows)
    return rf"\begin{{array}}{{{shape}}} {body} \end{{array}}"


def _unquoted(formula: str) -> str:
    return formula.replace('"', "")


def _single(cells: Sequence[Sequence[str]]) -> bool:
    return len(cells) == len(cells[0]) == 1


@dataclass(frozen=True)
class Formula:
    """Lines of mathematics, in columns that align on the left."""

    rows: Sequence[Sequence[str]]

    @property
    def text(self) -> str:
        rows = [[_unquoted(cell) for cell in row] for row in self.rows]
        return plain_table(rows, left=range(len(rows[0])))

    @property
    def latex(self) -> str:
        if len(self.rows) == 1:
            return latex(" ".join(self.rows[0]))
        rows = ([rf"\displaystyle {latex(c)}" if c else "" for c in row] for row in self.rows)
        return _array(rows, "l" * len(self.rows[0]))


@dataclass(frozen=True)
class Matrices:
    """Named matrices side by side. Each entry is a formula."""

    named: dict[str, Sequence[Sequence[str]]]

    @property
    def text(self) -> str:
        height, columns = max(map(len, self.named.values())), list[list[str]]()
        for name, cells in self.named.items():
            lines = plain_table(cells, left=()).splitlines()
            edges = ["[]"] if len(lines) == 1 else ["⎡⎤", *["⎢⎥"] * (len(lines) - 2), "⎣⎦"]
            if not _single(cells):
                lines = [f"{e[0]} {line} {e[1]}" for line, e in zip(lines, edges, strict=True)]
            head, middle = f"{'  ' * bool(columns)}{_unquoted(name)} = ", (len(lines) - 1) // 2
            lines = [(head * (k == middle)).rjust(len(head)) + line for k, line in enumerate(lines)]
            columns.append(([""] * ((height - 1) // 2 - middle) + lines + [""] * height)[:height])
        return plain_table(list(zip(*columns, strict=True)), left=())

    @property
    def latex(self) -> str:
        def matrix(cells: Sequence[Sequence[str]]) -> str:
            entries = _array((map(latex, row) for row in cells), "r" * len(cells[0]))
            return latex(cells[0][0]) if _single(cells) else rf"\left[{entries}\right]"

        return r",\quad ".join(f"{latex(name)} = {matrix(m)}" for name, m in self.named.items())


Block: TypeAlias = str | Heading | Formula | Matrices | Table


@dataclass(frozen=True, repr=False)
class Document:
    """It prints as Unicode in a terminal and typeset in a notebook; `save` writes it to a file."""

    title: str
    blocks: Sequence[Block]

    def sections(self, *headings: str) -> "Document":
        """Only the sections under these headings, for a slide or a notebook cell."""
        found: dict[str, list[Block]] = {}
        current: list[Block] = []
        for block in self.blocks:
            if isinstance(block, Heading):
                current = found[block.text] = []
            current.append(block)
        if missing := set(headings) - found.keys():
            raise InputError(f"There is no section {min(missing)!r}. Use {', '.join(found)}.")
        return Document("", [block for heading in headings for block in found[heading]])

    def text(self) -> str:
        return self._render("text")

    def markdown(self) -> str:
        """Markdown with the math syntax of GitHub."""
        return self._render("markdown")

    def latex(self) -> str:
        """A whole document for pdflatex."""
        return self._render("latex")

    def html(self) -> str:
        """A fragment with MathML, which needs no script. Its headings are h2 and h3."""
        return self._render("html")

    def save(self, path: "PathLike") -> None:
        """Write .txt, .md, .tex, .html or, if pdflatex is installed, .pdf."""
        from qpsvm.derivations.saving import save

        save(self, path)

    def _render(self, form: str) -> str:
        from qpsvm.derivations.rendering import STYLES

        return STYLES[form].render(self)

    __repr__ = text
    _repr_html_ = html
