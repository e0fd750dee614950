"""Blocks as terminal text, Markdown, LaTeX or HTML."""

import html
import re
import textwrap
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable
from dataclasses import dataclass

from qpsvm.text.blocks import Block, Formula, Heading, Matrices, Prose, Rows, Table, aligned
from qpsvm.text.notation import SIGNS, SUB, SUP, latex, latex_text, mathml

_WIDTH = 100  # of a paragraph in a terminal
_JOINERS = "\u200c\u200d"  # not printable, but some scripts spell with them


@dataclass(frozen=True)
class Style(ABC):
    """One output format. Every text passes through `prose` before another method lays it out.

    A table is set off like a displayed formula, unless `flush` puts it at the left edge.
    """

    flush: bool = False

    def render(self, blocks: Iterable[Block], title: str = "") -> str:
        head = [self.heading(self.prose(title), title=True)] if title else []
        return self.whole([*head, *map(self.block, blocks)])

    def block(self, block: Block) -> str:
        match block:
            case Heading():
                return self.heading(self.prose(block.text))
            case Formula() | Matrices():
                return self.display(block)
            case Table():
                return self.table([list(map(self.prose, row)) for row in block.rows], block.left)
            case Prose():
                return self.paragraph(self.prose(block))
        return "\n".join(self.paragraph(self.prose(line)) for line in block.splitlines())

    def prose(self, text: str) -> str:
        """One line, escaped. Control characters become spaces, lest a label steer a terminal."""
        if not isinstance(text, Prose):
            shown = (c if c.isprintable() or c in _JOINERS else " " for c in text)
            return self.escaped("".join(shown))
        parts = text.split("$")
        parts[::2] = map(self.escaped, parts[::2])
        parts[1::2] = map(self.inline, parts[1::2])
        return "".join(parts)

    def paragraph(self, text: str) -> str:
        return text

    @abstractmethod
    def escaped(self, text: str) -> str: ...

    @abstractmethod
    def inline(self, formula: str) -> str: ...

    @abstractmethod
    def display(self, formula: Formula | Matrices) -> str: ...

    @abstractmethod
    def heading(self, text: str, title: bool = False) -> str: ...

    @abstractmethod
    def table(self, rows: Rows, left: Container[int]) -> str: ...

    @abstractmethod
    def whole(self, blocks: list[str]) -> str: ...


class Terminal(Style):
    _GLUE = "\0"  # stands for the spaces of a formula, which keeps it on one line

    def escaped(self, text: str) -> str:
        return text

    def inline(self, formula: str) -> str:
        return formula.replace(" ", self._GLUE)

    def paragraph(self, text: str) -> str:
        return textwrap.fill(text, _WIDTH)

    def display(self, formula: Formula | Matrices) -> str:
        return textwrap.indent("\n".join(formula.lines()), "    ")

    def heading(self, text: str, title: bool = False) -> str:
        return f"{text}\n{('═' if title else '─') * len(text)}"

    def table(self, rows: Rows, left: Container[int]) -> str:
        return textwrap.indent("\n".join(aligned(rows, left)), "" if self.flush else "    ")

    def whole(self, blocks: list[str]) -> str:
        return "\n\n".join(blocks).replace(self._GLUE, " ")


class Markdown(Style):
    def escaped(self, text: str) -> str:
        text = re.sub(r"[\\`*_\[\]<>|&~#@]|^[-+]|(?<=^\d)[.)](?= )", r"\\\g<0>", text)
        return text.replace("$", "<span>$</span>")  # GitHub finds formulas after unescaping

    def inline(self, formula: str) -> str:
        # A bare | would end a table's cell, and a bare < would open a tag.
        return "$" + latex(formula).replace("|", r"\vert ").replace("<", r"\lt ").strip() + "$"

    def display(self, formula: Formula | Matrices) -> str:
        return f"```math\n{formula.latex()}\n```"

    def heading(self, text: str, title: bool = False) -> str:
        return f"{'#' if title else '##'} {text}"

    def table(self, rows: Rows, left: Container[int]) -> str:
        rule = [":--" if k in left else "--:" for k in range(len(rows[0]))]
        return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]])

    def whole(self, blocks: list[str]) -> str:
        return "\n\n".join(blocks) + "\n"


_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[T1]{fontenc}
\usepackage[margin=25mm]{geometry}
\usepackage{amsmath,amssymb,graphicx}
% A small TeX lacks these three. Its own fonts need their letters named, or text cannot be copied.
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{\ifdefined\pdfmapline
  \pdfmapline{=ecrm1095 <ec.enc}\pdfmapline{=ecbx1200 <ec.enc}\pdfmapline{=ecbx1440 <ec.enc}\fi}
\IfFileExists{parskip.sty}{\usepackage{parskip}}{\parindent=0pt \parskip=\medskipamount}
\IfFileExists{booktabs.sty}{\usepackage{booktabs}}
  {\let\toprule\hline \let\midrule\hline \let\bottomrule\hline}
\setlength{\emergencystretch}{3em}
\binoppenalty=10000 \relpenalty=9999
% A display or table that is too wide shrinks to the line.
\newcommand{\fit}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}
% A character that pdflatex has no font for prints as its code point.
\newcommand{\fallback}[2]{\ifdefined\Umathcode\else\ifcsname u8:\detokenize{#1}\endcsname\else
  \DeclareUnicodeCharacter{#2}{\texttt{[U+#2]}}\fi\fi}
"""
_SKIPS = r"\abovedisplayshortskip=\abovedisplayskip"


class LaTeX(Style):
    def escaped(self, text: str) -> str:
        text = latex_text(unicodedata.normalize("NFC", text))
        # TeX would join --, ,, and '' into one sign each, and curl a backtick.
        text = re.sub(r"([-,'])(?=\1)", r"\1{}", text).replace("`", r"\textasciigrave{}")
        signs = f"[{SUB}]+|[{SUP}]+|[{''.join(SIGNS)}]"
        return re.sub(signs, lambda found: rf"${{}}{latex(found[0])}$", text)

    def inline(self, formula: str) -> str:
        return f"${latex(formula)}$"

    def display(self, formula: Formula | Matrices) -> str:
        return rf"\[\fit{{$\displaystyle {self.spaced(formula)}$}}\]"

    def spaced(self, formula: Formula | Matrices) -> str:
        # An array leaves no room between its rows for sums and fractions.
        tall, flat = ("2.8ex", ".6ex") if isinstance(formula, Formula) else (".8ex", "0ex")
        *rows, body = formula.latex().split(r" \\ ")
        for row in reversed(rows):
            gap = tall if re.search(r"\\sum|\\frac", row) else flat
            body = f"{row} \\\\[{gap}]\n{body}"
        return body

    def heading(self, text: str, title: bool = False) -> str:
        return rf"\{'section' if title else 'subsection'}*{{{text}}}"

    def table(self, rows: Rows, left: Container[int]) -> str:
        shape = "".join("l" if k in left else "r" for k in range(len(rows[0])))
        head, *body = ("{}" + " & ".join(row) + r" \\" for row in rows)
        start = rf"\[\fit{{\renewcommand{{\arraystretch}}{{1.25}}\begin{{tabular}}{{{shape}}}"
        lines = [start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}\]"]
        return "\n".join(lines)

    def whole(self, blocks: list[str]) -> str:
        # A display continues its paragraph; a blank line before it would print as one.
        body = "\n\n".join(blocks).replace("\n\n\\[", "\n\\[")
        foreign = sorted(c for c in set(body) if not c.isascii())
        fallbacks = "".join(f"\\fallback{{{c}}}{{{ord(c):04X}}}\n" for c in foreign)
        return f"{_PREAMBLE}{fallbacks}\\begin{{document}}\n{_SKIPS}\n{body}\n\\end{{document}}\n"


class HTML(Style):
    """Its layout is in `style` attributes, since a notebook has no style sheet of ours."""

    def escaped(self, text: str) -> str:
        return html.escape(text)

    def inline(self, formula: str) -> str:
        return mathml(latex(formula), "inline")

    def paragraph(self, text: str) -> str:
        return f"<p>{text}</p>"

    def display(self, formula: Formula | Matrices) -> str:
        markup = mathml(formula.latex(), "block")
        return f'<div style="overflow-x:auto;padding:.4em 0">{markup}</div>'

    def heading(self, text: str, title: bool = False) -> str:
        return f"<h2>{text}</h2>" if title else f"<h3>{text}</h3>"

    def table(self, rows: Rows, left: Container[int]) -> str:
        padding = "" if self.flush else ";padding:.2em .7em"

        def line(row: Iterable[str], tag: str) -> str:
            cells = []
            for k, cell in enumerate(row):
                side = "left" if k in left else "right"
                cells.append(f'<{tag} style="text-align:{side}{padding}">{cell}</{tag}>')
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line(row, "td") for row in rows[1:])
        content = f"<thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody>"
        if self.flush:
            return f"<table>{content}</table>"
        table = f'<table style="margin:auto;width:auto">{content}</table>'
        return f'<div style="overflow-x:auto">{table}</div>'

    def whole(self, blocks: list[str]) -> str:
        # These classes keep a notebook's MathJax away from dollar signs in users' labels.
        body = "\n".join(blocks)
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'
