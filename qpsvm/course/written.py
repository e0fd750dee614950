"""Numbers as students write them and spreadsheets save them.

A whole number or a fraction means itself. A decimal means every value that has those digits.
"""

import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from qpsvm.check.tolerances import LAST_WRITTEN_DIGIT
from qpsvm.derivations.questions.routes import root
from qpsvm.text import count

_LONGEST = 400  # characters in a cell
_DECIMAL = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,2})?"
_FACTOR = rf"(?:{_DECIMAL})?√\d+(?:\.\d+|:[1-9]\d*)?|{_DECIMAL}"  # √4:5 is √(4/5)
_NUMBER = re.compile(rf"([+-]?)({_FACTOR})(?:/([+-]?)({_FACTOR}))?")
_DATE = re.compile(
    r"\d{1,4}([-./])\d{1,2}\1\d{1,4}( [\d:]+)?|[1-9]\d?\.\d\d?\.|.*月.*"  # 2027-03-02, 2.3.
    r"|\d{1,2}[-./ ]+[^\W\d]{3,9}\.?([-./ ]+\d{2,4})?|[^\W\d]{3,9}[-./ ]+\d{1,4}"  # 2-Mar, Feb-03
)
_NAME = r"[^\W\d]+(?:[_ ][^\W\d]+)?"
_INDEXED = re.compile(rf"{_NAME}[_ (\[]?(\d{{1,2}})[)\]]? ?= ?")  # a1 =, α_2 =, alpha[3] =
_TWO_COMMAS = re.compile(r"(?=.*, )(?=.*\d,\d)[-+\d, ]*")  # 0,5, 1 has commas of both kinds
_SIGNS = str.maketrans("−–—‐‑‒⁄∕÷≈~[]{}⟨⟩<>", "------///==()()()()")


class Unreadable(Exception):
    """A cell that a person must look at. The message completes "The cell …"."""


class Written(NamedTuple):
    """A number as written, and the least and the largest value that it may stand for."""

    value: Fraction
    low: Fraction
    high: Fraction

    @classmethod
    def exactly(cls, value: Fraction) -> "Written":
        return cls(value, value, value)

    def admits(self, low: Fraction, high: Fraction | None = None) -> bool:
        """Whether it can stand for this value, or for one between these two."""
        return self.low <= (low if high is None else high) and low <= self.high

    def times(self, factor: Fraction) -> "Written":
        return Written(self.value * factor, *sorted((self.low * factor, self.high * factor)))


def is_blank(cell: str) -> bool:
    return not cell.translate(_SIGNS).strip("-' ")


def numbers(cell: str, size: int, unnamed: Sequence[Fraction] = ()) -> list[Written]:
    """The `size` numbers in a cell. If it names entries, the others are `unnamed`, or else zero."""
    text = _plain(cell)
    if size > 1 and _INDEXED.match(text):
        return _by_index(text, unnamed or [Fraction(0)] * size)
    first, *others = (_listed(_bare(side), size) for side in _unnamed(text).split("="))
    for other in others:  # as in 2/3 ≈ 0.67
        if not all(a.admits(b.low, b.high) for a, b in zip(first, other, strict=True)):
            raise Unreadable("sets numbers equal that differ")
    return first


def interval(cell: str) -> list[Written]:
    """Two ends, between which a dash is no minus sign."""
    return numbers(re.sub(r"(?<=[\d¼-¾⅐-⅞]) ?[-−–—] ?", " ; ", cell), 2)


def _listed(text: str, size: int) -> list[Written]:
    if size == 1 and (mixed := re.fullmatch(r"(-?)(\d+) (\d+/\d+)", text)):  # 1 1/3, as Excel shows
        whole, part = int(mixed[2]), _number(mixed[3]).value
        if part < 1:
            return [Written.exactly((whole + part) * (-1 if mixed[1] else 1))]
    # A comma between digits is a decimal mark, unless only the other reading has the right length.
    words = re.split(r"[ ,;|]+", re.sub(r"(?<=\d),(?=\d)", ".", text))
    listed = [word.strip() for word in text.split(",")]
    if (
        len(words) != size
        and all(map(_NUMBER.fullmatch, listed))
        and not _TWO_COMMAS.fullmatch(text)
    ):
        words = listed
    found = [_number(word) for word in words]
    if size != len(found):
        raise Unreadable(f"has {count(len(found), 'number')}, and should have {size}")
    if size == 1 and text.lstrip("-").isdigit() and abs(found[0].value) >= 1000:
        raise Unreadable("looks like a date or a decimal that a spreadsheet made a whole number")
    if not any(number.value for number in found):  # or 0.0 would be right for all that is small
        return [Written.exactly(Fraction(0))] * len(found)
    return found


def points(cell: str, most: int) -> set[int]:
    """The numbers in "1 3 4", "{x1, x3 and x4}" or "none"."""
    text = _bare(_unnamed(_plain(cell)))
    if text in ("none", "no", "∅", "0", ""):
        return set()
    words = re.findall(r"[^ ,;&]+", re.sub(r"\b(and|points?)\b|\b[xk]_?(?=\d)", " ", text))
    if not words or not all(word.isdecimal() and 1 <= int(word) <= most for word in words):
        raise Unreadable(f"is no list of numbers from 1 to {most}")
    return set(map(int, words))


def _plain(cell: str) -> str:
    """The cell in ASCII signs, with no spaces inside a number."""
    if len(cell) > _LONGEST:
        raise Unreadable("is too long")
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", cell)  # 1½
    text = re.sub(r"\\d?frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2", text)
    text = re.sub(r"(?<=[)\]])(\^?[Tᵀ⊤]|['′])$", "", text)  # a transposed vector
    if re.search("[⁰¹²³⁴-⁹]", text):  # which would pass for digits below
        raise Unreadable("has a power")
    text = unicodedata.normalize("NFKC", text).casefold().translate(_SIGNS)
    text = re.sub(r"(^|(?<=;))'|\$|\.\.\.", "", text).strip()  # ' keeps a cell text in Excel
    text = re.sub(r"(?<=[^\W\d])\*|\*(?= ?=)", "", text)  # α* is the optimum, but 2*3 is not 23
    text = re.sub(r"(?: ?\* ?)?(?:sqrt|√) ?(?:\(([\d.]+)\))?", r"√\1", text)
    text = re.sub(r"√\((\d+) ?/ ?(\d+)\)", r"√\1:\2", text)
    if re.search(r"√\(|/ ?[\d.]+\)?√", text):
        raise Unreadable("has a root that could be read in two ways")
    if _DATE.fullmatch(text) and not text.startswith(("point", "and")):
        raise Unreadable("looks like a date, which a spreadsheet may have made of a fraction")
    return re.sub(r" ?/ ?", "/", re.sub(r"([+-]) ", r"\1", text))


def _unnamed(text: str) -> str:
    """Without "w =", "f(z) ≈" or the = of a formula in front."""
    return re.sub(rf"^({_NAME}_?0?'?(\([^\W\d]\))?)? ?=[ =]*", "", text)


def _bare(text: str) -> str:
    """Without brackets, and a full stop or a separator at the end."""
    if re.search(r"\d\.\(|\d,\(\d+\)", text):  # 0.(6) is not 0.6
        raise Unreadable("has digits in brackets")
    text = re.sub(r"(?<![\d)])\(([^() ,;]+)\)(?![\d(])", r"\1", text)  # (-1/3) and -(1/3)
    text = text.strip(" ,;").removesuffix(".")
    if text[:1] == "(" and text[-1:] == ")":
        text = text[1:-1]
    return text.strip(" ,;")


def _by_index(text: str, unnamed: Sequence[Fraction]) -> list[Written]:
    """Entries by name, as in "a1 = a3 = 1/2, a4 = 1"."""
    size = len(unnamed)
    _, *pieces = _INDEXED.split(text)
    indices, found = list(map(int, pieces[::2])), {}
    if len(set(indices)) < len(indices) or not all(1 <= k <= size for k in indices):
        raise Unreadable(f"should name each entry once, counting from 1 to {size}")
    values = pieces[1::2]
    for k, index in enumerate(indices):
        found[index] = numbers(next(filter(None, values[k:]), ""), 1)[0]
    return [found.get(index, Written.exactly(value)) for index, value in enumerate(unnamed, 1)]


def _number(word: str) -> Written:
    if not (match := _NUMBER.fullmatch(word)):
        raise Unreadable("holds something that is no number")
    sign, top, lower_sign, bottom = match.groups("")
    p, q = _factor(top), _factor(bottom or "1")
    if q.low <= 0:
        raise Unreadable("divides by zero")
    slack = LAST_WRITTEN_DIGIT if "√" in word else 0
    number = Written(p.value / q.value, p.low / q.high - slack, p.high / q.low + slack)
    return number.times(Fraction(-1 if (sign == "-") != (lower_sign == "-") else 1))


def _factor(text: str) -> Written:
    """A decimal, a root, or their product."""
    coefficient, _, square = text.partition("√")
    top, _, bottom = square.partition(":")
    ends = zip(_with_digits(coefficient or "1"), _with_digits(top or "1"), strict=True)
    return Written(*(c * root(max(s, Fraction(0)) / int(bottom or 1)) for c, s in ends))


def _with_digits(text: str) -> Written:
    """0.67 is anything that rounds to it. So is 0.66, or anything that starts with these digits."""
    value = Fraction(text)
    digits, _, exponent = text.partition("e")
    places = len(digits.partition(".")[2]) - int(exponent or 0)
    if places <= 0:
        return Written.exactly(value)
    unit = Fraction(1, 10**places)
    half = max(unit / 2, LAST_WRITTEN_DIGIT)
    cut_short = unit - LAST_WRITTEN_DIGIT if value >= 10 * unit else 0  # one digit is too coarse
    return Written(value, value - half, value + max(half, cut_short))
