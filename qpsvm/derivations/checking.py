"""Reads a displayed formula into SymPy, and checks it. Vectors are numpy arrays of expressions.

sum     = [−] product {(+ | −) product}
product = factor {[· | /] factor}
factor  = atom {subscript | power | ᵀ}
atom    = number | name | name(sum, …) | (sum, …) | [sum] | ‖sum‖ | |sum| | √factor
          | Σᵢ product | ∂name/∂factor
"""

import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from types import FunctionType
from typing import Any, TypeAlias

import numpy as np
import sympy

from qpsvm.arrays import Array
from qpsvm.text.notation import PLAIN, SUB, SUP

Value: TypeAlias = sympy.Expr | Array
Scope: TypeAlias = Mapping[str, Any]  # values by name; "n" is how many points Σᵢ runs over

# A whole norm or absolute value, a number, a subscript, a power, or one sign: b, b′, w₀.
_TOKEN = re.compile(r"‖[^‖]+‖|\|[^|]+\||\d+(?:\.\d+)?|[₀-₉]+|[⁰¹²³⁴-⁹]+|\S[′₀]?")
_UNKNOWNS = "wμξbρα"  # in the order of their elimination
_ORDER = {"≤": operator.le, "≥": operator.ge, "<": operator.lt, ">": operator.gt}


class WrongStep(AssertionError):
    """A displayed step does not hold."""


@dataclass(frozen=True)
class Function:
    """A function that a formula defined, as name(parameters) = body."""

    parameters: Sequence[str]
    body: str


def value(formula: str, scope: Scope) -> Value:
    """The formula as a SymPy expression, or as an array of them."""
    reader = _Reader(formula, scope)
    result = reader.sum()
    reader.expect("")
    return result


class _Reader:
    """A recursive-descent parser that evaluates as it reads, with a method for each rule."""

    def __init__(self, formula: str, scope: Scope) -> None:
        self.tokens: list[str] = [*_TOKEN.findall(formula), ""]  # "" marks the end
        self.at = 0
        self.scope = dict(scope)

    @property
    def ahead(self) -> str:
        return self.tokens[self.at]

    def take(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def skip(self, token: str) -> bool:
        found = self.ahead == token
        if found:
            self.at += 1
        return found

    def expect(self, token: str) -> None:
        if not self.skip(token):
            raise WrongStep(f"Cannot read {self.ahead!r} in {''.join(self.tokens)}.")

    def sum(self) -> Value:
        total = -self.product() if self.skip("−") else self.product()
        while self.ahead in ("+", "−"):
            total = total + self.product() if self.take() == "+" else total - self.product()
        return total

    def product(self) -> Value:
        result = self.factor()
        while self.ahead not in ("", "+", "−", ",", ")", "]"):
            if self.skip("/"):
                result = result / self.factor()
            else:
                self.skip("·")
                result = np.dot(result, self.factor())
        return result

    def factor(self) -> Value:
        result = self.atom()
        while self.ahead and self.ahead[0] in SUB + SUP:
            mark = self.take()
            plain = mark.translate(PLAIN)
            if mark[0] in SUB:
                result = result[int(plain) - 1 if plain.isdigit() else self.scope[mark]]
            else:
                result = result.T if mark == "ᵀ" else result ** int(plain)
        return result

    def atom(self) -> Value:
        token = self.take()
        if token == "½" or token[0].isdecimal():
            return sympy.Rational(token.replace("½", "1/2"))
        if token in "([":
            parts = self.listed(")" if token == "(" else "]")
            return parts[0] if len(parts) == 1 else np.hstack(parts)
        if token[0] in "‖|":
            inner = value(token[1:-1], self.scope)
            squared = np.dot(inner, inner)
            return squared if self.skip("²") else sympy.sqrt(sympy.factor(squared))
        if token == "√":
            return sympy.sqrt(self.factor())
        if token == "Σ":
            return self.summation()
        if token == "∂":
            top: sympy.Expr = self.atom()
            self.expect("/")
            self.expect("∂")
            return np.frompyfunc(top.diff, 1, 1)(self.factor())
        return self.named(self.scope[token])

    def listed(self, closing: str) -> list[Value]:
        parts = [self.sum()]
        while self.skip(","):
            parts.append(self.sum())
        self.expect(closing)
        return parts

    def summation(self) -> Value:
        """Read the term after Σᵢ once for each value of the index."""
        index, start, outer = self.take(), self.at, self.scope
        total = sympy.S.Zero
        for k in range(outer["n"]):
            self.at, self.scope = start, outer | {index: k}
            total = total + self.product()
        self.scope = outer
        return total

    def named(self, meaning: Any) -> Value:
        """Apply a function, defined by a formula or in Python. Anything else is a value."""
        if isinstance(meaning, Function):
            arguments = self.listed(")") if self.skip("(") else []
            bound = dict(zip(meaning.parameters, arguments, strict=False))
            return value(meaning.body, self.scope | bound)
        return meaning(self.atom()) if isinstance(meaning, FunctionType) else meaning


def instances(formula: str, scope: Scope) -> Iterator[Scope]:
    """The scope once for each value of the indices i and j that no Σ binds."""
    free = [index for index in "ᵢⱼ" if index in formula and "Σ" + index not in formula]
    for values in product(range(scope["n"]), repeat=len(free)):
        yield {**scope, **dict(zip(free, values, strict=True))}


def _links(chain: str, scope: Scope) -> Iterator[tuple[str, sympy.Expr]]:
    """For each link of a = b ≤ c and each entry: the relation, and left − right."""
    parts = re.split("([=≤≥<>])", chain)
    if len(parts) < 3:
        raise WrongStep(f"{chain} claims nothing.")
    for instance in instances(chain, scope):
        sides = [value(side, instance) for side in parts[::2]]
        for relation, (left, right) in zip(parts[1::2], pairwise(sides), strict=True):
            yield from ((relation, entry) for entry in np.ravel(left - right))


def _numerator(expression: sympy.Expr) -> sympy.Expr:
    return sympy.expand(expression.as_numer_denom()[0])


@lru_cache
def _ideal(equations: tuple[sympy.Expr, ...]) -> sympy.GroebnerBasis:
    """The equations as a Gröbner basis. Eliminating the unknowns before the data keeps it small."""

    def rank(symbol: sympy.Symbol) -> tuple[int, str]:
        letter = symbol.name[0]
        return _UNKNOWNS.index(letter) if letter in _UNKNOWNS else len(_UNKNOWNS), symbol.name

    symbols = sorted(sympy.Tuple(*equations).free_symbols, key=rank)
    basis = sympy.groebner(equations, *symbols, order="lex", field=True)
    if basis.exprs == [1]:
        raise WrongStep("The assumptions contradict each other.")
    return basis


def _follows(polynomial: sympy.Expr, equations: tuple[sympy.Expr, ...]) -> bool:
    """Whether the polynomial is a combination of the equations, and so vanishes with them."""
    basis = _ideal(equations)
    others = sorted(polynomial.free_symbols - set(basis.gens), key=str)
    ring = sympy.ring([*basis.gens, *others], sympy.QQ)[0]
    return not ring(polynomial).rem([ring(member) for member in basis.exprs])


def check(chain: str, scope: Scope, given: Sequence[str] = ()) -> None:
    """Raise WrongStep unless every link of the chain follows from the given equations."""
    equations = tuple(_numerator(entry) for text in given for _, entry in _links(text, scope))
    for relation, difference in _links(chain, scope):
        if relation == "=":
            rest = _numerator(difference)
            holds = rest == 0 or (bool(equations) and _follows(rest, equations))
        else:
            holds = _ORDER[relation](difference, 0) is sympy.true
        if not holds:
            raise WrongStep(f"This step does not hold: {chain}")
