"""Small pieces that every printed result shares."""

import html
import math
import textwrap
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, SupportsInt

WIDTH = 100

_LATEX = {c: "\\" + c for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def latex_text(text: str) -> str:
    """Text that LaTeX prints as typed."""
    return text.translate(str.maketrans(_LATEX))


def plain_table(rows: Sequence[Sequence[str]], left: Container[int] = (0,)) -> str:
    """Aligned columns: to the left for those in `left`, else to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if k in left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def count(n: SupportsInt, noun: str) -> str:
    return f"{int(n):,} {noun}{'s' * (int(n) != 1)}"


def row_list(rows: Iterable[int], most: int = 8) -> str:
    """'row 3', 'rows 0 and 1', 'rows 0, 1, 2 and 40 more'."""
    names = [str(row) for row in rows]
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return f"row{'s' * (len(names) > 1)} {joined(names)}" if names else "no row"


def joined(words: Sequence[str]) -> str:
    """'a', 'a and b', 'a, b and c'."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def figure(value: float | None, form: str = ".8g") -> str:
    """A number for a table; a dash where there is none."""
    if value is None or math.isnan(value):
        return "–"
    return format(value + 0.0, form) if value else "0"


def json_ready(value: Any) -> Any:
    """Plain lists, numbers and strings, with null for a number that is not finite."""
    value = value.tolist() if hasattr(value, "tolist") else getattr(value, "value", value)
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class Table:
    """A header and rows of text."""

    rows: Sequence[Sequence[str]]
    left: Container[int] = (0,)

    def html(self) -> str:
        def line(row: Sequence[str], tag: str) -> str:
            sides = ("left" if k in self.left else "right" for k in range(len(row)))
            return "".join(
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )

        body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in self.rows[1:])
        head = line(self.rows[0], "th")
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


class Printable:
    """A result that prints in a terminal and in a notebook from one list of parts."""

    def parts(self) -> Sequence[str | Table]:
        """Paragraphs and tables, in order."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(
            plain_table(part.rows, part.left)
            if isinstance(part, Table)
            else "\n".join(textwrap.fill(line, WIDTH) for line in part.splitlines())
            for part in self.parts()
        )

    def _repr_html_(self) -> str:
        body = "".join(
            part.html()
            if isinstance(part, Table)
            else "<p>" + html.escape(part).replace("\n", "<br>") + "</p>"
            for part in self.parts()
        )
        # These classes keep a notebook's MathJax away from dollar signs in users' labels.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
