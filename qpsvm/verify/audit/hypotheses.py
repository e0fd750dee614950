"""A guess at what went wrong, how well it explains the answer, and when that makes it a fact."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.check.certificate import Candidate
from qpsvm.check.tolerances import AUDITED

NEAR = 0.05  # a violation below this, in margin units, may be a solver's ordinary inaccuracy
AT_BOUND = 0.01  # an interior point's α is at a bound if `Candidate.off_bounds` is below this
NEGLIGIBLE = 1e-3  # of the largest α: what a solver at LIBSVM's accuracy leaves in place of a 0

# The factor by which a hypothesis must cut the error. It grows with the odds of a chance fit.
STATED = 20  # one definite problem
FITTED = 100  # a number or a kernel was chosen to fit the answer
FORMULA = 1000  # one of many formulas, each of which matches to many digits or not at all

# A number that a hypothesis predicts to a share s of the error fits by chance with odds of about s.
# Some thirty are tried, so a fit is a fact only if all its numbers together beat these odds.
_CHANCE = 1e-5
# In place of a count of numbers, for a hypothesis that only describes the answer.
DESCRIPTION = np.inf

LABELS_0_1 = (
    "The labels 0 and 1 were used where −1 and +1 are needed: the answer is the optimum of the "
    "problem with yᵢ = 0 for the negative class."
)


@dataclass(frozen=True)
class Cause:
    """A mistake that was tested against the answer, and explains it."""

    name: str
    sentence: str
    certain: bool = True  # whether the data tell it from the others, and from chance
    part: str = "model"  # what it explains: the "model" (α or w), its "signs", or "b"
    cases: tuple[int, int] | None = None  # in `grade`: how many wrong answers it fits, of how many

    def to_dict(self) -> dict[str, str]:
        return {"name": self.name, "sentence": self.sentence}


@dataclass(frozen=True)
class Hypothesis:
    """`misfit` is what remains of the answer's error if this is the mistake that was made."""

    name: str
    misfit: float
    sentence: str
    numbers: float  # how many of the answer's it predicts, beyond those that were fitted
    demand: float = STATED
    fitted: bool = False  # whether a number in it was chosen to fit the answer
    answer: Candidate | None = None  # as the mistaken problem sees it, with its best intercept
    # How much f varies there. Where it is all but constant, any rows of a class are level.
    spread: float = np.inf
    scale: float = 1.0  # by which b may have been multiplied along with the rest


def another(ratio: Array | float) -> bool:
    """Whether a fitted number is over 1 % off the stated one: a mistake, not an inaccuracy."""
    return bool(np.any(np.abs(ratio - 1) > 0.01))


def typed(value: float, accuracy: float) -> bool:
    """Whether a fitted number has the two digits or fewer that a person would have typed."""
    return bool(abs(float(f"{value:.2g}") / value - 1) < accuracy)


def distinct(values: Array) -> int:
    """How many different sizes there are. Symmetric data repeat one, which proves nothing more."""
    sizes = np.sort(abs(values))
    return int((np.diff(sizes, prepend=0) > 1e-5 * sizes).sum())


def best_fits(hypotheses: Iterable[Hypothesis], error: float, tol: float) -> list[Hypothesis]:
    """The hypothesis that explains an error best, and any other that explains it as well.

    A solver with a bug is inaccurate too, so the fit need not reach tol. But an error just over
    tol falls below it under almost any small change, which must not count as an explanation.
    """
    good = [h for h in hypotheses if h.misfit <= min(NEAR, error / h.demand) and error > 0]
    # A fit with as many free numbers as it explains says nothing. But where one is possible, a
    # single number that matches some other hypothesis says little too.
    telling = [h for h in good if h.numbers > 0 or not h.fitted]
    if len(telling) < len(good):
        telling = [h if h.numbers > 1 else replace(h, numbers=0) for h in telling]
    best = min((h.misfit for h in telling), default=0.0)
    return [h for h in telling if h.misfit <= max(min(tol, AUDITED), 3 * best)]


def as_causes(fits: list[Hypothesis], error: float, tol: float, part: str = "model") -> list[Cause]:
    """One cause for each name. It is certain if it has no rival and is no accident."""
    unrivalled = len({h.name for h in fits}) == 1
    causes: dict[str, Cause] = {}
    for h in fits:
        share = (h.misfit + EPS) / min(error, h.spread + EPS)
        odds = 0 if h.numbers == DESCRIPTION else min(1, share) ** max(h.numbers, 0)
        within = f" That holds to within {h.misfit:.0e}." if h.misfit > tol else ""
        certain = bool(unrivalled and odds <= _CHANCE)
        causes.setdefault(h.name, Cause(h.name, h.sentence + within, certain, part))
    return list(causes.values())
