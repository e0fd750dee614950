"""What is wrong with a part, as a clause that a student understands. Points count from 1.

The clauses have formulas between dollar signs, in the usual letters.
"""

from fractions import Fraction

from qpsvm.check.optimal_set import optimal_set
from qpsvm.course.judging import Given, matches
from qpsvm.derivations.notation import number, rounded, sub, vector
from qpsvm.derivations.questions.base import Answer, Numbers, Question
from qpsvm.derivations.questions.points import OnPoints
from qpsvm.derivations.questions.routes import Formulas
from qpsvm.derivations.questions.sketch import points
from qpsvm.text import joined
from qpsvm.text.convention import Notation

_FACTORS = Fraction(2), Fraction(1, 2), Fraction(4), Fraction(1, 4)  # of a lost ½, or a width of 1


def fault(question: Question, column: str, answer: Answer, given: Given, notation: Notation) -> str:
    right = answer.values
    if answer.among:
        return f"{answer.name} should be {joined(list(map(str, right))) or 'empty'}"
    if column == "alpha" and isinstance(question, OnPoints):
        return _in_alpha(question, question.formulas(notation), given)
    should = f"${vector(right)}$" if right[0].denominator < 10**9 else rounded(float(right[0]))
    if matches(given, _times(-1, right)):
        why = {
            "b": f", as the sheet has $f(z) = w·z {notation.plus} b$",
            "w": ", as it must point to the class +1",
        }
        return f"{answer.name} has the wrong sign and should be {should}{why.get(column, '')}"
    if column == "w" and (factor := _factor(given, right)) and factor > 0:
        return f"$w$ has the right direction, but only {should} puts the margin at $f = ±1$"
    if column == "b" and isinstance(question, OnPoints) and len(question.solution.free):
        point = question.solution.free[0] + 1
        return f"$b$ should be {should}, which puts point {point} on its margin"
    return f"{answer.name} should be {should}"


def _times(factor: Fraction | int, values: Numbers) -> Numbers:
    return [factor * v for v in values]


def _factor(given: Given, right: Numbers) -> Fraction | None:
    """The number by which the right answer was multiplied, if there is one."""
    largest = max(range(len(right)), key=lambda k: abs(right[k]))
    fitted = [given[largest].value / right[largest]] if right[largest] else []
    return next((c for c in (*_FACTORS, *fitted) if matches(given, _times(c, right))), None)


def _in_alpha(question: OnPoints, formulas: Formulas, given: Given) -> str:
    right, margins = formulas.alpha, formulas.proof.margins
    if matches(given, [a * y for a, y in zip(right, formulas.y, strict=True)]):
        return "$α$ has the signs of the labels, but a multiplier is never negative"
    if (factor := _factor(given, right)) in (*_FACTORS, 1 / formulas.scale):
        return f"$α$ is ${number(factor)}$ times what it should be"
    # First what the KKT conditions rule out for every optimum.
    for k, (a, margin) in enumerate(zip(given, margins, strict=True), 1):
        name, cap = f"$α{sub(k)}$", f"${number(formulas.cap)}$"
        if a.high < 0:
            return f"{name} at point {k} is negative, which a multiplier never is"
        if a.low > formulas.cap:
            return f"{name} at point {k} is above its bound, {cap}"
        if margin > 1 and not a.admits(Fraction(0)):
            return f"point {k} lies outside the margin, so {name} must be 0"
        if margin < 1 and not a.admits(formulas.cap):
            return f"point {k} violates the margin, so {name} must be at its bound, {cap}"
    if not optimal_set(question.solution.answer, question.proof).unique:
        return f"$α$ is none of the optimal choices, of which one is ${vector(right)}$"
    wrong = [k for k, (a, v) in enumerate(zip(given, right, strict=True), 1) if not a.admits(v)]
    values = [f"$α{sub(k)} = {number(right[k - 1])}$" for k in wrong]
    return f"$α$ is wrong at {points(wrong)}, where it should be {joined(values)}"
