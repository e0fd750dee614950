"""The lecturer's notation: letters, the sign of the intercept, the price of slack, legend words.

Code writes every formula in the usual letters α, b, w and ξ, and takes the pieces that differ in
structure from a `Notation`: f"w·x {notation.plus} b", `notation.objective()`, `notation.cap`.
There b and α already mean the lecturer's numbers. `write` then swaps the letters, once: a
`Document` does so as it renders, and a `Board` before it checks.
"""

import math
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeAlias

from qpsvm.errors import InputError
from qpsvm.text.legends import WORDS, checked_words
from qpsvm.text.notation import SIGNS
from qpsvm.text.words import joined

Number: TypeAlias = Any  # a float, a Fraction or a SymPy rational, which keeps its type


class Penalty(NamedTuple):
    """One way to weigh the margin against the slack."""

    parameter: str
    norm: str  # the objective's first term
    cap: str  # the price of one unit of slack, which also bounds the multipliers


PENALTIES = {
    "C": Penalty("C", "½‖w‖²", "C"),
    "C/n": Penalty("C", "½‖w‖²", "C/n"),
    "lambda": Penalty("λ", "½λ‖w‖²", "1/n"),
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "bishop": {"alpha": "a"},
    "esl": {"w": "β", "b": "β₀"},
    "libsvm": {"b": "ρ", "sign": "-"},
    "pegasos": {"penalty": "lambda"},
    "platt": {"sign": "-"},
    "theta": {"w": "θ", "b": "θ₀"},
    "w0": {"alpha": "λ", "b": "w₀", "sign": "-"},
}

_USUAL = {"alpha": "α", "b": "b", "w": "w", "xi": "ξ"}
_FIXED = "xyzfijnsACDGIKLPQXYφ"  # these keep their meaning in every notation
# Letters that play a small part. One that the lecturer takes gives way to a spare.
_MINOR = {"μνργη": "βκτσδ", "cdeghpqrtuvEHR": "akmoB"}
_GREEK = {name[1:]: sign for sign, name in SIGNS.items() if sign.isalpha() and sign not in "Σℝ"}
# Words in quotes, names of functions, the e of 1e−07 and the QP's b′ are not letters to swap.
_LETTER = re.compile(r'"[^"]*"|min|max|exp|tanh|\de[−+]|b′|.')


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How a course writes the SVM. It changes what is shown, and never the problem.

    alpha, b, w, xi: one letter each, as "λ" or "lambda". Only b may have an index, as "w0".
    sign: "+" for f(x) = w·x + b, or "-" for w·x − b.
    penalty: "C" for ½‖w‖² + C Σξᵢ, "C/n" for ½‖w‖² + (C/n) Σξᵢ, or "lambda" for
        ½λ‖w‖² + (1/n) Σξᵢ. The hard margin minimises ½‖w‖² in all three.
    words: the figures' English words, each with the text to show in its place.
    formulas: whether $…$ in the axis labels and the title of a figure is a formula.
    """

    alpha: str = "α"
    b: str = "b"
    w: str = "w"
    xi: str = "ξ"
    sign: str = "+"
    penalty: str = "C"
    words: Mapping[str, str] = field(default_factory=dict, hash=False)
    formulas: bool = False
    WORDS: ClassVar = WORDS

    def __post_init__(self) -> None:
        settled: dict[str, Any] = {key: _letter(key, getattr(self, key)) for key in _USUAL}
        settled["sign"] = _choice("sign", str(self.sign).replace("−", "-"), ["+", "-"])
        penalty = str(self.penalty).replace("λ", "lambda")
        settled["penalty"] = _choice("penalty", penalty, list(PENALTIES))
        settled["words"] = checked_words(self.words)
        for key, value in settled.items():
            object.__setattr__(self, key, value)
        if not isinstance(self.formulas, bool):
            raise InputError(f"formulas is {self.formulas!r}. Write true or false, without quotes.")
        taken = [*_FIXED, self.parameter]
        for key in _USUAL:
            if settled[key] in taken:
                raise InputError(
                    f"{key} cannot be {settled[key]}, which already stands for something else. "
                    "Choose another letter."
                )
            taken.append(settled[key])

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> "Notation":
        """From the keys of a notation file: the fields, and a `preset` to start from."""
        known = ["preset", *(f.name for f in fields(cls))]
        if unknown := [key for key in settings if key not in known]:
            raise InputError(f"A notation has no key {unknown[0]!r}. Its keys are {joined(known)}.")
        own = dict(settings)
        preset = _choice("preset", own.pop("preset", "default"), list(PRESETS))
        return cls(**PRESETS[preset] | own)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, which `from_dict` reads back."""
        return asdict(self)

    # Pieces of formulas, in the usual letters.

    @property
    def plus(self) -> str:
        """The sign before b in f."""
        return "+" if self.sign == "+" else "−"

    @property
    def minus(self) -> str:
        return "−" if self.sign == "+" else "+"

    @property
    def parameter(self) -> str:
        """C or λ."""
        return PENALTIES[self.penalty].parameter

    @property
    def cap(self) -> str:
        """The upper bound of the multipliers: C, C/n or 1/n."""
        return PENALTIES[self.penalty].cap

    def objective(self, slack: str = "Σᵢ ξᵢ") -> str:
        """The objective of the soft margin."""
        price = f"({self.cap})" if "/" in self.cap else self.cap
        return f"{PENALTIES[self.penalty].norm} + {price} {slack}"

    # Numbers, between qpsvm's convention and this one.

    def intercept(self, b: Number) -> Number:
        """qpsvm's b as the lecturer's, or the lecturer's as qpsvm's."""
        return b if self.sign == "+" else -b

    def from_C(self, C: Number, n: int) -> Number:
        """The lecturer's C or λ, for qpsvm's finite C on n points."""
        if self.penalty == "C":
            return C
        return C * n if self.penalty == "C/n" else 1 / (C * n)

    def to_C(self, parameter: Number, n: int) -> Number:
        """qpsvm's C, for the lecturer's C or λ on n points."""
        if self.penalty == "C":
            return parameter
        return parameter / n if self.penalty == "C/n" else 1 / (parameter * n)

    def scale(self, C: Number, n: int) -> Number:
        """The lecturer's multipliers and objective over qpsvm's: λ in that form, and else 1."""
        return self.from_C(C, n) if self.penalty == "lambda" and float(C) < math.inf else 1

    # Letters and words.

    @cached_property
    def _letters(self) -> dict[str, str]:
        letters = {usual: getattr(self, key) for key, usual in _USUAL.items()}
        for minor, spares in _MINOR.items():
            for letter in minor:
                if letter in letters.values():
                    letters[letter] = next(s for s in spares if s not in letters.values())
        return letters

    def write(self, formula: str) -> str:
        """A formula in the usual letters, in the lecturer's."""
        return _LETTER.sub(lambda found: self._letters.get(found[0], found[0]), formula)

    def word(self, english: str) -> str:
        """One of the words of the figures, in the lecturer's language."""
        return self.words.get(english, english)

    def label(self, text: str) -> str:
        """A figure's label, from a formula with its words in quotes: '"slack" ξ'."""
        return re.sub('"([^"]*)"', lambda found: self.word(found[1]), self.write(text))

    @property
    def usual_C(self) -> str:
        """qpsvm's C in the lecturer's terms, for an axis."""
        return "1/(nλ)" if self.penalty == "lambda" else self.cap

    @property
    def usual_alpha(self) -> str:
        """qpsvm's α of the soft margin in the lecturer's terms, for an axis."""
        return "α/λ" if self.penalty == "lambda" else "α"


NotationLike: TypeAlias = Notation | Mapping[str, Any] | str | os.PathLike[str] | None


def as_notation(notation: NotationLike) -> Notation:
    """The notation that a preset's name, a TOML file or a dict describes. None is the usual one."""
    if isinstance(notation, Notation):
        return notation
    if notation is None or isinstance(notation, Mapping):
        return Notation.from_dict(notation or {})
    if not isinstance(notation, str | os.PathLike):
        raise InputError("notation must be a preset's name, a file, a dict or a Notation.")
    if isinstance(notation, str) and notation in PRESETS:
        return Notation.from_dict({"preset": notation})
    return _read(Path(notation).expanduser())


def _read(path: Path) -> Notation:
    if not path.is_file():
        raise InputError(
            f"The notation {path} is neither a file nor a preset. The presets are "
            f"{joined(list(PRESETS))}."
        )
    try:
        return Notation.from_dict(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        advice = 'Write lines such as alpha = "lambda", without backslashes.'
        raise InputError(f"{path} is not TOML: {error}. {advice}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _letter(key: str, typed: object) -> str:
    """λ for "lambda" or "\\lambda", and w₀ for "w0", "w_0" or "w_{0}"."""
    found = re.fullmatch(r"\\?([^\W\d_₀]+)_?([0₀]|\{0\})?", str(typed).strip("$ "))
    if found and (key == "b" or not found[2]):
        letter = _GREEK.get(found[1], found[1])
        if letter in _GREEK.values() or re.fullmatch("[A-Za-z]", letter):
            return letter + ("₀" if found[2] else "")
    index = ', with or without the index 0, as "w0"' if key == "b" else ', as "a" or "lambda"'
    raise InputError(f"{key} is {typed!r}. Write one Latin or Greek letter{index}.")


def _choice(key: str, typed: Any, choices: list[str]) -> str:
    if typed not in choices:
        raise InputError(f"{key} is {typed!r}. Choose from {', '.join(map(repr, choices))}.")
    return str(typed)


USUAL = Notation()
