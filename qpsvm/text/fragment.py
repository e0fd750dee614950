"""LaTeX to paste or \\input into the lecturer's own document."""

import re
from collections.abc import Container, Iterable
from itertools import count

from qpsvm.text.blocks import Block, Formula, Matrices, Rows
from qpsvm.text.styles import LaTeX

_HEAD = r"""% Needs amsmath and amssymb. With graphicx, a wide display shrinks to the line.
\providecommand{\qpsvmfit}[1]{\ifdefined\resizebox\resizebox{\ifdim\width>.88\linewidth
  .88\linewidth\else\width\fi}{!}{#1}\else\mbox{#1}\fi}
"""
_BEGIN = r"\begin{equation}"


class Fragment(LaTeX):
    """No preamble and no title. Each display is a numbered equation, with a label to refer to."""

    def render(self, blocks: Iterable[Block], title: str = "") -> str:
        # Labels are named after the title, so that two fragments can share a document.
        name, numbers = "-".join(re.findall("[a-z0-9]+", title.lower())) or "svm", count(1)
        return re.sub(
            f"(?m)^{re.escape(_BEGIN)}",
            lambda _: rf"{_BEGIN}\label{{eq:{name}-{next(numbers)}}}",
            super().render(blocks),
        )

    def display(self, formula: Formula | Matrices) -> str:
        return f"{_BEGIN}\n\\qpsvmfit{{$\\displaystyle {self.spaced(formula)}$}}\n\\end{{equation}}"

    def table(self, rows: Rows, left: Container[int]) -> str:
        table = super().table(rows, left).replace(r"\[\fit", r"\[\qpsvmfit", 1)
        return re.sub(r"(?m)^\\(top|mid|bottom)rule$", r"\\hline", table)

    def whole(self, blocks: list[str]) -> str:
        # A display continues its paragraph; a blank line before it would print as one.
        body = re.sub(r"\n(?=\n\\\[|\n\\begin\{equation)", "", "\n\n".join(blocks))
        return f"{_HEAD}\n{body}\n"
