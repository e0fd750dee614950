"""The marks by which a feasible α shows that its solver was at work on the stated problem.

Falling short of the optimum is no such mark: the optimum of any other problem does that too.
"""

from collections.abc import Iterator

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.check.certificate import Candidate
from qpsvm.text import row_list
from qpsvm.verify.audit.hypotheses import FORMULA, NEGLIGIBLE, Cause, Hypothesis, distinct
from qpsvm.verify.audit.multipliers import (
    free_rows,
    intercepts_asked,
    single_precision_error,
    up_and_low,
)

_NOISE = 1e-6  # of the largest α: what an interior point leaves in place of a 0
_CHANCE_TIE = 1e-4  # the odds below which two equal margins are no accident


def wrong_support(answer: Candidate) -> Iterator[Hypothesis]:
    """Whether the rows that α leaves free all lie on the margin, although others object."""
    p, free = answer.problem, free_rows(answer)
    # Two rows are also level after any one step of SMO.
    if (numbers := distinct(answer.alpha[free]) - 2) > 0 and (answer.alpha <= p.C * 1.001).all():
        rows = np.flatnonzero(answer.alpha > _NOISE * answer.largest)
        rows = np.union1d(rows, np.flatnonzero(free))
        yield Hypothesis(
            "wrong-support",
            float(np.ptp(intercepts_asked(answer)[free])) / p.unit,
            "The support vectors are the wrong ones: α solves the KKT equations for "
            f"{row_list(p.numbers(p.rows[rows]))}, but breaks the inequalities.",
            numbers,
            FORMULA,
            answer=answer,
        )


def stopped_early(answer: Candidate, exact_steps: bool) -> list[Cause]:
    """Whether α is an iterate of SMO. `exact_steps` says that its history shows as much."""
    p, certain = answer.problem, True
    if exact_steps:
        evidence = "every step in its history is exact"
    else:
        asked = intercepts_asked(answer)
        pair = _levelled_pair(answer, asked)
        if pair is None:
            pair = _levelled_pair(answer, asked - p.sign * single_precision_error(p, answer.alpha))
        if pair is None:
            return []
        evidence = f"α is what a step of SMO on {row_list(p.numbers(p.rows[pair]))} leaves"
        certain = not _held_by_other_bounds(answer, asked, pair)
    sentence = f"The solver stopped early: {evidence}, but {next_step(answer)}."
    return [Cause("stopped-early", sentence, certain)]


def _inside(answer: Candidate) -> Array:
    """Whether each α is off both its bounds by more than noise."""
    room = np.minimum(answer.alpha, answer.problem.C - answer.alpha)
    return np.asarray(room > _NOISE * answer.largest)


def _levelled_pair(answer: Candidate, asked: Array) -> Array | None:
    """Two free rows that ask for the very same b, unlike the others, as after an exact step."""
    p, alpha = answer.problem, answer.alpha
    rows = np.flatnonzero(_inside(answer))
    rows = rows[np.argsort(asked[rows])]
    if len(rows) < 3:
        return None
    steps = np.diff(asked[rows]) + 16 * EPS * abs(asked[rows]).max()
    # A multiple of any optimum leaves each class level by itself.
    spreads = [np.ptp(asked[rows[p.sign[rows] == side]]) for side in np.unique(p.sign[rows])]
    if len(spreads) == 2 and max(spreads) < NEGLIGIBLE * np.ptp(asked[rows]):
        return None
    # Copies of a point are level under any kernel, and so are mirror images, whose α is the same.
    first, second = rows[:-1], rows[1:]
    alike = (p.sign[first] == p.sign[second]) & np.isclose(alpha[first], alpha[second], 1e-4, 0)
    tied = np.flatnonzero(~alike & (steps * len(rows) < _CHANCE_TIE * np.median(steps)))
    pairs = [np.sort(rows[k : k + 2]) for k in tied[:10]]
    pairs = [pair for pair in pairs if _curvature(answer, pair) > 0]
    return pairs[0] if len(pairs) == 1 else None


def _held_by_other_bounds(answer: Candidate, asked: Array, pair: Array) -> bool:
    """Whether only free rows object to the pair's b, and all of them would move the same way.

    α is then the optimum for a tighter box, under which the pair are the only free rows.
    """
    gradient = answer.problem.sign * (asked[pair].mean() - asked)
    off_zero, off_C = answer.off_bounds(exact_zeros=False)
    violation = np.maximum(gradient * off_zero, -gradient * off_C)
    objecting = violation > NEGLIGIBLE * violation.max()
    return bool(_inside(answer)[objecting].all() and len(set(np.sign(gradient[objecting]))) == 1)


def _curvature(answer: Candidate, pair: Array) -> float:
    """SMO's η, beyond rounding."""
    Q, line = answer.problem.Q.block(pair, pair), answer.problem.sign[pair] * [1, -1]
    return float(line @ Q @ line - 16 * EPS * abs(Q).sum())


def next_step(answer: Candidate) -> str:
    """The pair that violates the KKT conditions most, in words."""
    p, asked, (up, low) = answer.problem, intercepts_asked(answer), up_and_low(answer)
    i, j = np.where(up, asked, -np.inf).argmax(), np.where(low, asked, np.inf).argmin()
    return (
        f"a step on {row_list(p.numbers(p.rows[[i, j]]))} would raise the dual objective (their "
        f"violation is {asked[i] - asked[j]:.2g})"
    )
