"""What `derive` and `exercise` return: titled blocks, in any of the styles of `qpsvm.text`."""

from collections.abc import Sequence
from dataclasses import dataclass

from qpsvm.errors import InputError
from qpsvm.files.documents import save
from qpsvm.files.writing import PathLike
from qpsvm.text.blocks import Block, Heading, rewritten
from qpsvm.text.convention import USUAL, Notation
from qpsvm.text.fragment import Fragment
from qpsvm.text.styles import HTML, LaTeX, Markdown, Terminal


@dataclass(frozen=True, repr=False)
class Document:
    """A derivation or a sheet. It prints as Unicode in a terminal, and typeset in a notebook."""

    title: str
    blocks: Sequence[Block]  # in the usual letters
    notation: Notation = USUAL

    @property
    def shown(self) -> list[Block]:
        """The blocks in the lecturer's letters."""
        return [rewritten(block, self.notation.write) for block in self.blocks]

    def sections(self, *headings: str) -> "Document":
        """Only the sections under these headings, for a slide or a notebook cell."""
        found: dict[str, list[Block]] = {}
        current: list[Block] = []
        for block in self.blocks:
            if isinstance(block, Heading):
                current = []
                found[block.text] = current
            current.append(block)
        if missing := set(headings) - found.keys():
            raise InputError(f"There is no section {min(missing)!r}. Use {', '.join(found)}.")
        blocks = [block for heading in headings for block in found[heading]]
        return Document("", blocks, self.notation)

    def text(self) -> str:
        """Unicode for a terminal."""
        return Terminal().render(self.shown, self.title)

    def markdown(self) -> str:
        """Markdown with the math syntax of GitHub."""
        return Markdown().render(self.shown, self.title)

    def latex(self, fragment: bool = False) -> str:
        """A whole document for pdflatex, or a fragment for your own, with numbered equations."""
        return (Fragment() if fragment else LaTeX()).render(self.shown, self.title)

    def html(self) -> str:
        """A fragment with MathML, which needs no script. Its headings are h2 and h3."""
        return HTML().render(self.shown, self.title)

    def save(self, path: PathLike, fragment: bool = False) -> None:
        """Write .txt, .md, .tex, .html or, with pdflatex, .pdf. A fragment must be .tex."""
        save(path, self.shown, self.title, fragment)

    __repr__ = text
    _repr_html_ = html
