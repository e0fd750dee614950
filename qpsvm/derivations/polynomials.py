"""Polynomial kernels written out: their formula, their values and their feature map."""

from typing import Any

import numpy as np
import sympy

from qpsvm.derivations.board import symbols
from qpsvm.derivations.notation import combination, number, power
from qpsvm.kernels import Kernel

_MOST_FEATURES = 10
_DOT = sympy.Symbol("(u·v)")


def rational(value: float) -> Any:
    """The decimal that was typed to get this float."""
    return sympy.oo if value == np.inf else sympy.Rational(repr(float(value)))


def unknown(name: str, d: int) -> Any:
    """A point in d dimensions; on a line it is a plain number."""
    return sympy.Symbol(name, real=True) if d == 1 else symbols(name, d)


def _terms(polynomial: Any, variables: Any) -> list[tuple[Any, str]]:
    variables = list(np.ravel(variables))
    terms = sympy.Poly(polynomial, *variables).terms()
    return [
        (coefficient, "".join(map(power, map(str, variables), exponents)))
        for exponents, coefficient in sorted(terms, key=lambda term: -sum(term[0]))
    ]


def expanded(polynomial: Any, variables: Any) -> str:
    """(2/3)z² − (16/3)z + 9."""
    return combination(_terms(polynomial, variables))


def of_dot(kernel: Kernel, dot: Any, variables: Any) -> str:
    """K for this inner product, fit to be a factor: (2z + 1)²."""
    K = sympy.sympify(kernel.of_dot(dot, rational))
    base, exponent = K.as_base_exp()
    text = expanded(base, variables)
    return text if base.is_Symbol and exponent == 1 else power(f"({text})", exponent)


def kernel_formula(kernel: Kernel) -> str:
    """K(u, v), as in (u·v + 1)²."""
    formula = of_dot(kernel, _DOT, _DOT).replace("((u·v))", "(u·v)").replace("((u·v) ", "(u·v ")
    return "u·v" if formula == str(_DOT) else formula


def feature_map(kernel: Kernel, d: int) -> str | None:
    """φ(u) = (…), if φ is real and short enough to print.

    The coefficient of a monomial in K(u, (1, …, 1)) is the square of that feature's weight.
    """
    u = unknown("u", d)
    if not 0 < (kernel.feature_count(d) or 0) <= _MOST_FEATURES:
        return None
    features = []
    for squared, monomial in _terms(kernel.of_dot(np.sum(u), rational), u):
        root, radicand = sympy.sqrt(squared), number(squared)
        if root.is_rational:
            features.append(combination([(root, monomial)]))
        else:
            features.append(f"√{radicand if squared.is_integer else f'({radicand})'} {monomial}")
    return f"φ(u) = ({', '.join(map(str.strip, features))})"
