"""Formulas are written once, in the Unicode that a terminal shows: ½‖w‖² + C Σᵢ ξᵢ.

`latex` transliterates that text sign by sign, and `derivations.checking` evaluates it. Words inside
a formula stand in double quotes.
"""

import re
import unicodedata
from collections.abc import Callable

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

_RESERVED = {c: "\\" + c for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}

# What can stand above or below a fraction bar: ∂ξᵢ, 12, ‖w‖², |f|, (a + b) or √2.
_OPERAND = (
    rf"∂\w[{SUB}]?|\d+|n(?=/\()|‖[^‖]+‖²?|\|[^|]+\||\((?:[^()]|\([^()]*\))+\)(?![{SUP}])|√\d+"
)
# Patterns and their replacements, applied in this order.
_REWRITES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r" {2,}", r" \\quad "),
    (rf"(?<![\w)])\((\d+/\d+)\)(?![{SUP}])", r"\1"),  # a leading coefficient needs no brackets
    (r"(?<![\w)])\(([1Cn])/(\w)\)(?= Σ)", r"\\frac{\1}{\2}"),  # (C/n) Σᵢ
    (r"(?<![\d.])(\d+)/(\d+)(?![\d.])", r"\\frac{\1}{\2}"),
    (rf"(?<![\w)])({_OPERAND})/({_OPERAND})", lambda m: _fraction(m[1], m[2])),
    (r"√(\d+|\\frac\{\d+\}\{\d+\})", r"\\sqrt{\1}"),
    (r"(?<=\d)e([+−-]\d+)", lambda m: rf"×10^{{{int(m[1].replace('−', '-'))}}}"),  # 1e−07
    (r"\b(min|max)\[([^]]+)\]", r"\1\\limits_{\2}"),  # min[w, b]
    (r"\b(min|max|exp|tanh)(?![a-z])", r"\\\1 "),
    (f"′([{SUB}]+)", r"\1′"),  # Markdown would take the _ of '_ for emphasis
    (f"[{SUB}]+", lambda m: f"_{{{m[0].translate(PLAIN)}}}"),
    (f"[{SUP}]+", lambda m: "^{" + m[0].translate(PLAIN).replace("T", r"\top") + "}"),
    (r"\(([^()]*\\frac[^()]*)\)", r"\\left(\1\\right)"),
    (f"[{''.join(SIGNS)}]", lambda m: SIGNS[m[0]] + " "),
    (r" +(?=[ _^}]|$)", ""),  # the spaces that the line above added without need
]  # fmt: skip


def _fraction(*operands: str) -> str:
    top, bottom = (part[1:-1] if part.startswith("(") else part for part in operands)
    return rf"\frac{{{top}}}{{{bottom}}}"


def latex(formula: str) -> str:
    """The formula in LaTeX that pdflatex, GitHub and latex2mathml all read."""
    parts = formula.split('"')
    for pattern, replacement in _REWRITES:
        parts[::2] = [re.sub(pattern, replacement, part) for part in parts[::2]]
    parts[1::2] = [rf"\text{{{words}}}" for words in parts[1::2]]
    return "".join(parts)


def latex_text(text: str) -> str:
    """Text that LaTeX prints as typed."""
    return text.translate(str.maketrans(_RESERVED))


def mathml(source: str, display: str) -> str:
    """LaTeX as MathML that Chromium sets properly. `display` is "inline" or "block"."""
    from latex2mathml.converter import convert

    markup = convert(source, display=display)
    if r"\displaystyle" in source:
        markup = markup.replace("<mtable", '<mtable displaystyle="true"')
    # A minus after = ( or , is a sign, and Chromium aligns cells by CSS alone.
    markup = re.sub(r"(&#x000(?:3D|28|2C);</mo><mo)(?=>&#x02212;)", r'\1 form="prefix"', markup)
    return re.sub(r'columnalign="(\w+)"', r'\g<0> style="text-align:-webkit-\1"', markup)
