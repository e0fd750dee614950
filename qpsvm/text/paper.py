"""Blocks for paper: a grid to sketch on, and the start of a new page.

The LaTeX uses only the `picture` environment, since a small TeX has no TikZ.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

Point: TypeAlias = tuple[float, float]


class Dot(NamedTuple):
    """A numbered point: filled for the class +1, and open for −1."""

    at: Point
    positive: bool
    number: int


class Stroke(NamedTuple):
    """A line through these points."""

    points: Sequence[Point]
    dotted: bool = False


@dataclass(frozen=True)
class Grid:
    """Squared paper with axes, from −width to width and from −height to height."""

    width: int
    height: int
    dots: Sequence[Dot] = ()
    strokes: Sequence[Stroke] = ()

    def _rules(self) -> Iterator[tuple[Point, Point]]:
        """The two ends of each line of the grid."""
        w, h = self.width, self.height
        yield from (((x, -h), (x, h)) for x in range(-w, w + 1))
        yield from (((-w, y), (w, y)) for y in range(-h, h + 1))

    def _ticks(self) -> Iterator[tuple[float, float, int]]:
        """Where each number stands: outside the grid, where no sketch runs over it."""
        w, h = self.width, self.height
        yield from ((x, -h - 0.45, x) for x in range(-w, w + 1))
        yield from ((-w - 0.5, y, y) for y in range(-h, h + 1))

    def lines(self) -> list[str]:
        """In characters, which leaves out the strokes."""
        marks = {dot.at: f"{'●' if dot.positive else '○'}{dot.number}" for dot in self.dots}
        columns = range(-self.width, self.width + 1)
        rows = [
            f"{y:>3}  " + "".join(marks.get((x, y), "·").ljust(4) for x in columns)
            for y in range(self.height, -self.height - 1, -1)
        ]
        rows.append("  " + "".join(f"{x:>4}" for x in columns))
        return [row.rstrip().replace("-", "−") for row in rows]

    def latex(self) -> str:
        w, h = self.width, self.height
        parts = []
        for (x, y), (end, _) in self._rules():
            line = rf"\line(0,1){{{2 * h}}}" if x == end else rf"\line(1,0){{{2 * w}}}"
            grey = 0.3 if 0 in (x, y) else 0.75
            parts.append(rf"\put({x},{y}){{\color[gray]{{{grey}}}{line}}}")
        for left, low, tick in self._ticks():
            parts.append(rf"\put({left:g},{low:g}){{\makebox(0,0){{\scriptsize${tick}$}}}}")
        parts.append(r"\linethickness{.9pt}")
        for stroke in self.strokes:
            for p, q in pairwise(stroke.points):
                dots = math.ceil(math.dist(p, q) * (6 if stroke.dotted else 40))
                middle = (p[0] + q[0]) / 2, (p[1] + q[1]) / 2
                through = "".join(f"({x:.2f},{y:.2f})" for x, y in (p, middle, q))
                parts.append(rf"\qbezier[{max(dots, 1)}]{through}")
        for (left, low), positive, number in self.dots:
            at = rf"\put({left:g},{low:g})"
            parts.append(at + r"{\circle*{.4}}")
            parts += [] if positive else [at + r"{\color{white}\circle*{.28}}"]
            parts.append(rf"\put({left + 0.2:g},{low + 0.2:g}){{\small${number}$}}")
        start = rf"\begin{{picture}}({2 * w + 2},{2 * h + 1})({-w - 1},{-h - 0.7:g})"
        return "\n".join([r"\[\unitlength=7mm\hbox{" + start, *parts, r"\end{picture}}\]"])

    def html(self) -> str:
        def line(points: Sequence[Point], width: float, dotted: bool = False) -> str:
            path = " ".join(f"{x:.2f},{-y:.2f}" for x, y in points)
            dashes = ' stroke-dasharray=".08 .12"' if dotted else ""
            return f'<polyline points="{path}" stroke-width="{width}"{dashes}/>'

        def label(x: float, y: float, number: int) -> str:
            text = str(number).replace("-", "−")
            return (
                f'<text x="{x:g}" y="{0.13 - y:g}" stroke="none" fill="currentColor">{text}</text>'
            )

        parts = [line(ends, 0.03 if 0 in ends[0] else 0.008) for ends in self._rules()]
        parts += [label(*tick) for tick in self._ticks()]
        parts += [line(stroke.points, 0.05, stroke.dotted) for stroke in self.strokes]
        for (x, y), positive, number in self.dots:
            paint = f'fill="{"currentColor" if positive else "white"}" stroke-width=".04"'
            parts.append(f'<circle cx="{x:g}" cy="{-y:g}" r=".17" {paint}/>')
            parts.append(label(x + 0.35, y + 0.35, number))
        w, h = self.width + 1, self.height + 1
        return (
            f'<svg role="img" aria-label="A grid to sketch on" viewBox="{-w} {-h} {2 * w} {2 * h}" '
            f'style="display:block;margin:auto;max-width:100%;width:{14 * w}mm" fill="none" '
            f'stroke="currentColor" font-size=".4" text-anchor="middle">{"".join(parts)}</svg>'
        )


@dataclass(frozen=True)
class NewPage:
    """What follows starts on a new page, where there are pages."""

    def lines(self) -> list[str]:
        return []

    def latex(self) -> str:
        return r"\clearpage"

    def html(self) -> str:
        return '<div style="break-before:page"></div>'


Paper: TypeAlias = Grid | NewPage
