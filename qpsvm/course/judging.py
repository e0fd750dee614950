"""Whether one part of an answer is right, or follows from the student's own earlier parts."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.proofs import ExactProblem
from qpsvm.check.rational import RationalQP, from_fractions, rationals, times
from qpsvm.check.tolerances import ON_REQUEST
from qpsvm.course.written import Written
from qpsvm.derivations.questions.base import Answer, Numbers, Question, Route
from qpsvm.derivations.questions.points import OnPoints
from qpsvm.derivations.questions.routes import Formulas
from qpsvm.text.convention import Notation

Given: TypeAlias = Sequence[Written]


def matches(given: Given, values: Numbers) -> bool:
    return len(given) == len(values) and all(map(Written.admits, given, values))


def is_right(
    question: Question, column: str, answer: Answer, given: Given, notation: Notation
) -> bool:
    """Right to the digits written. Any optimal α is, and any optimal b."""
    if matches(given, answer.values):
        return True
    if column == "alpha" and isinstance(question, OnPoints):
        return _admits_an_optimum(question.formulas(notation), given)
    if column == "b" and isinstance(question, OnPoints) and question.proof.b_interval:
        return given[0].admits(*sorted(map(notation.intercept, question.proof.b_interval)))
    return False


def _admits_an_optimum(formulas: Formulas, given: Given) -> bool:
    """Whether some optimal α has these digits.

    The optima are the α in the box that share Qα, Σαᵢyᵢ and Σαᵢ with the one that is known. So
    minimise the squared error of those equations, in fractions, over what the digits allow.
    """
    low = from_fractions(max(a.low, Fraction(0)) for a in given)
    high = from_fractions(min(a.high, formulas.cap) for a in given)
    if (low > high).any():
        return False
    exact, n = ExactProblem(formulas.problem), len(given)
    B = np.vstack([exact.block(np.arange(n)), exact.sign, rationals(np.ones(n))])
    P, target = B.T @ B, from_fractions(formulas.alpha) - low

    def block(rows: Array) -> Array:
        return np.asarray(P[np.ix_(rows, rows)])

    zero = rationals(np.zeros((1, n)))  # an equality that always holds
    program = RationalQP(P.dot, block, -P @ target, zero, zero[0, :1], high - low, np.ones(n, bool))
    found = program.minimise(zero[0], ON_REQUEST)
    return found is not None and not times(B, found[0] - target).any()


def follows(
    route: Route, given: Given, earlier: Mapping[str, Given], answers: Mapping[str, Answer]
) -> bool:
    """Whether the route leads from the student's earlier parts to this one.

    They went on either with the numbers as written, or with more digits. In that case a number that
    is right was the exact one, and a wrong one was anything with its digits.
    """
    if route.unless in earlier or not all(column in earlier for column in route.inputs):
        return False
    inputs = [earlier[column] for column in route.inputs]
    if not any(number.value for number in inputs[0]):  # from α = 0 or w = 0, without any work
        return False
    as_written = [[Written.exactly(number.value) for number in part] for part in inputs]
    unrounded = [
        [
            Written.exactly(right) if number.admits(right) else number
            for number, right in zip(earlier[column], answers[column].values, strict=True)
        ]
        for column in route.inputs
    ]
    return _leads_to(given, route, as_written) or _leads_to(given, route, unrounded)


def _leads_to(given: Given, route: Route, inputs: Sequence[Given]) -> bool:
    """The range of the route's result is the sum of what each number's range adds to it."""
    values = [[number.value for number in part] for part in inputs]
    centre = route.formula(*values)
    if centre is None or len(centre) != len(given):
        return False
    low, high = np.array(centre), np.array(centre)
    for part, numbers in zip(values, inputs, strict=True):
        for k, number in enumerate(numbers):
            changes = [0 * low]
            for end in {number.low, number.high} - {number.value} if number.value else ():
                part[k] = end
                if (moved := route.formula(*values)) is not None and len(moved) == len(centre):
                    changes.append(np.array(moved) - np.array(centre))
            part[k] = number.value
            low, high = low + np.min(changes, axis=0), high + np.max(changes, axis=0)
    return all(map(Written.admits, given, low, high))
