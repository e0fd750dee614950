from fractions import Fraction as F

import pytest

from qpsvm.course.judging import matches
from qpsvm.course.written import Unreadable, is_blank, numbers, points

THIRDS = [F(2, 3), F(-4, 3), F(0)]


@pytest.mark.parametrize(
    "cell",
    [
        "2/3 -4/3 0",
        "2/3,-4/3,0",
        "(2/3, −4/3, 0)ᵀ",
        "[2 / 3; – 4 / 3; 0];",
        "α = {⅔, -(4/3), 0}.",
        "'4/6 4/-3 0.0",
        "0.67 -1.33 0",
        "0.7,-1.3,0",
        "0,667 -1,333 0,000",
        "0,67, -1,33, 0",
        ".666… -1.333... 0",
        "6.67E-01 -1.33E+00 0",
        "0.6666666666666661 -1.3333333333333337 1e-17",
        "a2 = -4/3, a1 = 2/3",
        "α₁=0,67; α₂=−1,33; α₃=0",
    ],
)
def test_forms_of_a_list(cell):
    assert matches(numbers(cell, 3), THIRDS)


@pytest.mark.parametrize(
    ("cell", "values"),
    [
        ("1,5", [F(3, 2)]),
        ("1,5", [1, 5]),
        ("1 1/3", [F(4, 3)]),
        ("1 1/3", [1, F(1, 3)]),
        ("-1½", [F(-3, 2)]),
        ("=-2/3", [F(-2, 3)]),
        ("w0 = ≈ 0.67", [F(2, 3)]),
        ("b = 2/3 ≈ 0.67", [F(2, 3)]),
        ("f(z) = +3", [3]),
        ("2/sqrt(5)", [F(2 / 5**0.5)]),
        *((cell, [F(2 / 5**0.5)]) for cell in ("2√5/5", "√(4/5)", "2/2.236", "2 * sqrt(5)/5")),
        *((cell, [F(3 / 5**0.5)]) for cell in ("2/√(20/9)", "2/√2.22", "9/(3*√5)")),
        ("α* = 1 2", [1, 2]),
        ("a1 = a3 = 1/2 and a4 = 1", [F(1, 2), 0, F(1, 2), 1]),
        (r"$(\frac{1}{2}, -\frac{3}{4})$", [F(1, 2), F(-3, 4)]),
    ],
)
def test_other_forms(cell, values):
    assert matches(numbers(cell, len(values)), values)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *((cell, F(2, 3)) for cell in ("0.6", "0.68", "0.65", "0.670", "1", "-0.67", "67/100")),
        ("0.49", F(1, 2)),
        ("2/2.238", F(2 / 5**0.5)),
        ("0.0", F(1, 25)),
    ],
)
def test_wrong_digits(cell, value):
    assert not matches(numbers(cell, 1), [value])


@pytest.mark.parametrize(
    ("cell", "size", "why"),
    [
        *((cell, 1, "date") for cell in ("02-Mar", "Feb-03", "02. Mrz", "2027-03-02", "46083")),
        *((cell, 1, "date") for cell in ("2/3/2027", "02.03.27", "1.2.", "3月2日")),
        *((cell, 1, "no number") for cell in ("#NAME?", "O.5", "2//3", "50%", "?", "2(3)")),
        *((cell, 1, "two ways") for cell in ("2/5*sqrt(5)", "(2/5)√5", "2/3√5", "√(0.8/2)")),
        *((cell, 1, "brackets") for cell in ("0.(6)", "0,(6)")),
        ("2*3", 1, "no number"),
        ("1/0", 1, "zero"),
        ("2²", 1, "power"),
        ("1.5", 2, "1 number, and should have 2"),
        ("0,5 0,5 1 0", 6, "4 numbers"),  # and not the six numbers 0 5 0 5 1 0
        ("0,5, 0,5, 1, 0", 6, "4 numbers"),
        ("0,5,1", 2, "3 numbers"),
        ("a0 = 1", 2, "counting from 1"),
        ("b = 2/3 = 5", 1, "differ"),
        ("1" * 5000, 1, "too long"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_a_person_must_read(cell, size, why):
    with pytest.raises(Unreadable, match=why):
        numbers(cell, size)


def test_sets_of_points():
    for cell in "1 3 4", "4,3,1", "{x1, x₃ and x_4}", "points 1, 3 & 4", "support = (1; 3; 4)":
        assert points(cell, 4) == {1, 3, 4}
    assert points("none", 4) == set()
    for cell in "1 5", "1.3", "0 1", "01-Mar":
        with pytest.raises(Unreadable):
            points(cell, 4)


def test_blank():
    assert [is_blank(cell) for cell in ("", "–", "'-", "0", "?")] == [True] * 3 + [False] * 2
