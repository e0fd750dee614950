"""Numbers, vectors and sums, written in the notation of `qpsvm.text.notation`."""

import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import sympy

from qpsvm.text.notation import SUB, SUP

_FRACTION = re.compile(r"(?<![\d.])(?<!√\()(\d+)/(\d+)(?![\d.])")
# The brackets of a leading coefficient, which a decimal does not need.
_COEFFICIENT = re.compile(rf"(?<![\w)√])\((\d+/\d+)\)(?![{SUP}])")


def sub(number: int) -> str:
    """The number as a subscript."""
    return "".join(SUB[int(digit)] for digit in str(number))


def power(base: str, exponent: int) -> str:
    """A factor of a monomial: z³, z, or nothing for z⁰."""
    if exponent in (0, 1):
        return base if exponent else ""
    return base + "".join(SUP[int(digit)] for digit in str(exponent))


def number(value: sympy.Rational | float) -> str:
    """A rational number as a fraction, and a float as the decimal that was typed."""
    if isinstance(value, float):
        return np.format_float_positional(value + 0.0, trim="-").replace("-", "−")
    return str(value).replace("-", "−")


def rounded(value: float) -> str:
    return f"{value + 0.0:.6g}".replace("inf", "∞").replace("-", "−")


def _decimal(fraction: re.Match[str]) -> Decimal:
    """To four places, and a small number to four digits."""
    value = Decimal(fraction[1]) / Decimal(fraction[2])
    return Decimal(f"{value:.{max(4, 3 - value.adjusted())}f}").normalize()


def in_decimals(formula: str) -> str:
    """The formula with its fractions as decimals, and ≈ for each = beside one that was rounded."""

    def is_rounded(side: str) -> bool:
        return any(_decimal(f) * int(f[2]) != int(f[1]) for f in _FRACTION.finditer(side))

    statements = []
    for statement in formula.split(",  "):
        first, *rest = sides = statement.split("=")
        for left, right in zip(sides, rest, strict=False):
            first += ("≈" if is_rounded(left) or is_rounded(right) else "=") + right
        statements.append(_COEFFICIENT.sub(r"\1", first))
    return _FRACTION.sub(lambda f: f"{_decimal(f):f}", ",  ".join(statements))


def vector(values: Iterable[sympy.Rational | float]) -> str:
    """(1, 2/3); a single entry stands bare."""
    entries = [number(value) for value in values]
    return entries[0] if len(entries) == 1 else f"({', '.join(entries)})"


def combination(terms: Iterable[tuple[sympy.Rational, str]]) -> str:
    """A sum such as (2/3)z² − z + 9, from pairs of a coefficient and what it multiplies."""
    text = ""
    for coefficient, factor in terms:
        if not coefficient:
            continue
        size = number(abs(coefficient))
        if factor and size == "1":
            size = ""
        elif factor and "/" in size:
            size = f"({size})"
        if re.match("[−0-9]", factor):
            factor = f"({factor})"
        if coefficient < 0:
            text += " − " if text else "−"
        elif text:
            text += " + "
        text += size + factor
    return text or "0"


def broken(formula: str, width: int) -> list[str]:
    """A long sum as several lines, broken before signs that stand outside all brackets."""
    lines, depth = [""], 0
    for piece in re.split(r"(?= [+−] )", formula):
        if depth == 0 and lines[-1] and len(lines[-1] + piece) > width:
            lines.append(" ")
        lines[-1] += piece
        depth += sum(map(piece.count, "([")) - sum(map(piece.count, ")]"))
    return lines
