"""Formulas are written once, in the Unicode that a terminal shows: ½‖w‖² + C Σᵢ ξᵢ.

`checking` evaluates that text, and `latex` transliterates it sign by sign. Words inside a formula
stand in double quotes.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

SUB, SUP = "₀₁₂₃₄₅₆₇₈₉ᵢⱼₛ", "⁰¹²³⁴⁵⁶⁷⁸⁹ᵀᵈⁿᵖ⁻"
PLAIN = str.maketrans(SUB + SUP, "0123456789ijs0123456789Tdnp-")

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΦΨΩ"
_NAMES = {c: unicodedata.name(c).split()[-1].replace("LAMDA", "LAMBDA") for c in _GREEK}
SIGNS = {c: "\\" + (name.lower() if c.islower() else name.title()) for c, name in _NAMES.items()}
SIGNS |= {
    "Σ": r"\sum", "∂": r"\partial", "∇": r"\nabla", "∞": r"\infty", "ℝ": r"\mathbb{R}",
    "−": "-", "·": r"\cdot", "×": r"\times", "±": r"\pm", "½": r"\frac{1}{2}", "′": "'",
    "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "∈": r"\in", "‖": r"\Vert",
    "⇒": r"\Rightarrow", "→": r"\to", "…": r"\ldots", "⋯": r"\cdots", "⋮": r"\vdots",
    "⋱": r"\ddots",
}  # fmt: skip

_OPERAND = rf"∂\w[{SUB}]?|\d+|‖[^‖]+‖²?|\|[^|]+\||\((?:[^()]|\([^()]*\))+\)(?![{SUP}])|√\d+"
_REWRITES = [
    (r" {2,}", r" \\quad "),
    (rf"(?<![\w)])\((\d+/\d+)\)(?![{SUP}])", r"\1"),  # a leading coefficient needs no brackets
    (r"(?<![\d.])(\d+)/(\d+)(?![\d.])", r"\\frac{\1}{\2}"),
    (rf"(?<![\w)])({_OPERAND})/({_OPERAND})", lambda m: _fraction(m[1], m[2])),
    (r"√(\d+|\\frac\{\d+\}\{\d+\})", r"\\sqrt{\1}"),
    (r"(?<=\d)e([+−-]\d+)", lambda m: rf"×10^{{{int(m[1].replace('−', '-'))}}}"),
    (r"\b(min|max)\[([^]]+)\]", r"\1\\limits_{\2}"),
    (r"\b(min|max|exp|tanh)(?![a-z])", r"\\\1 "),
    (f"[{SUB}]+", lambda m: f"_{{{m[0].translate(PLAIN)}}}"),
    (f"[{SUP}]+", lambda m: "^{" + m[0].translate(PLAIN).replace("T", r"\top") + "}"),
    (r"\(([^()]*\\frac[^()]*)\)", r"\\left(\1\\right)"),
    (f"[{''.join(SIGNS)}]", lambda m: SIGNS[m[0]] + " "),
    (r" +(?=[ _^}]|$)", ""),
]  # fmt: skip


def _fraction(*operands: str) -> str:
    return r"\frac" + "".join(f"{{{part[1:-1] if part[0] == '(' else part}}}" for part in operands)


def latex(formula: str) -> str:
    """The formula in LaTeX that pdflatex, GitHub and latex2mathml all read."""
    parts = formula.split('"')
    for pattern, replacement in _REWRITES:
        parts[::2] = [re.sub(pattern, replacement, part) for part in parts[::2]]  # type: ignore[call-overload]
    parts[1::2] = [rf"\text{{{words}}}" for words in parts[1::2]]
    return "".join(parts)


def sub(number: int) -> str:
    return "".join(SUB[int(digit)] for digit in str(number))


def power(base: str, exponent: int) -> str:
    raised = "".join(SUP[int(digit)] for digit in str(exponent))
    return "" if exponent == 0 else base if exponent == 1 else base + raised


def number(value: Any) -> str:
    """A rational number as a fraction, and a float as the decimal that was typed."""
    if isinstance(value, float):
        value = np.format_float_positional(value + 0.0, trim="-")
    return str(value).replace("-", "−")


def rounded(value: float) -> str:
    return f"{value + 0.0:.6g}".replace("inf", "∞").replace("-", "−")


def vector(values: Iterable[Any]) -> str:
    """(1, 2/3); a single entry stands bare."""
    entries = [value if isinstance(value, str) else number(value) for value in values]
    return entries[0] if len(entries) == 1 else f"({', '.join(entries)})"


def combination(terms: Iterable[tuple[Any, str]]) -> str:
    """(2/3)z² − z + 9, from pairs of a coefficient and what it multiplies."""
    text = ""
    for coefficient, factor in terms:
        size = number(abs(coefficient))
        if factor[:1] == "−" or factor[:1].isdigit():
            factor = f"({factor})"
        if factor:
            size = "" if size == "1" else f"({size})" if "/" in size else size
        if coefficient:
            text += f" {'−' if coefficient < 0 else '+'} {size}{factor}"
    return "−" * text.startswith(" −") + text[3:] or "0"


def broken(formula: str, width: int) -> list[str]:
    """A long sum as several lines, broken before signs that stand outside all brackets."""
    lines, depth = [""], 0
    for piece in re.split(r"(?= [+−] )", formula):
        if depth == 0 and lines[-1] and len(lines[-1] + piece) > width:
            lines.append(" ")
        lines[-1] += piece
        depth += sum(map(piece.count, "([")) - sum(map(piece.count, ")]"))
    return lines
