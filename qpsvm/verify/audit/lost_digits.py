"""An optimum that was rounded, or whose small multipliers were cut off."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.tolerances import AUDITED
from qpsvm.problem import Problem
from qpsvm.qp import QP
from qpsvm.qp.active_set import descend
from qpsvm.solution import Solution
from qpsvm.text import count, row_list
from qpsvm.verify.audit.hypotheses import DESCRIPTION, NEAR, Hypothesis
from qpsvm.verify.audit.multipliers import alpha_under, optimum_of

_MOST_DIGITS = 8  # that anybody writes down
_LARGEST_CUT_OFF = 1e-3  # that people use to pick support vectors
_NUMERALS = "no", "one", "two", "three", "four", "five", "six", "seven", "eight"


def roundings(values: Array) -> Iterator[tuple[str, Array, Array]]:
    """How these numbers may have been rounded: in words, and the range that each came from.

    The range allows for digits that were cut off. One digit alone says too little.
    """
    sizes = abs(values)
    leading = np.floor(np.log10(np.where(sizes > 0, sizes, 1)))
    for noun, first in ("decimal", 0 * sizes), ("significant digit", leading + 1):
        for digits in range(_MOST_DIGITS + 1):
            step = 10.0 ** (first - digits)
            if (abs(values / step - np.round(values / step)) < 1e-14 * sizes / step + 1e-15).all():
                step = step if noun == "decimal" else np.where(sizes > 0, step, 0)
                if step.max() <= sizes.max() / 10:
                    words = f"{_NUMERALS[digits]} {noun}{'' if digits == 1 else 's'}"
                    down, up = np.where(values < 0, [[0.999], [0.5]], [[0.5], [0.999]]) * step
                    yield words, values - down, values + up
                break


def rounded(p: Problem, alpha: Array, best: Solution, tol: float) -> Iterator[Hypothesis]:
    """Whether some optimum has these digits."""
    if not ((alpha > 0) & (alpha != p.C)).any():  # 0 and C have few digits anyway
        return
    for words, low, high in roundings(alpha):
        low, high = np.maximum(low, 0), np.minimum(high, p.C)
        if (low <= high).all():
            restored = alpha_under(p, _best_within(p, low, high, best))
            found = optimum_of("rounded", restored, f"α is the optimum, rounded to {words}.")
            if found.misfit <= max(tol, AUDITED):
                yield replace(found, numbers=DESCRIPTION)


def cut_off(p: Problem, alpha: Array, best: Solution) -> Iterator[Hypothesis]:
    """Whether α becomes optimal when only its zeros are raised, to less than any α that it kept."""
    lost = (alpha == 0) & (best.answer.gradient < NEAR * p.unit) & (alpha >= 0).all()
    if not lost.any():
        return
    kept = alpha[alpha > 0].min(initial=np.inf)
    restored = _best_within(p, alpha, np.where(lost, np.minimum(kept, p.C), alpha), best)
    rows = np.flatnonzero(lost & (restored > 1e-9 * (restored - alpha).max()))
    if not len(rows) or (largest := restored[rows].max()) > 0.99 * kept:
        return
    # An ascent that has yet to reach these rows keeps Σαᵢyᵢ = 0, and they may be of any size.
    unbalanced = abs(p.E.T @ alpha - p.c).max(initial=0) > 1e-9 * alpha.sum()
    if largest <= _LARGEST_CUT_OFF or unbalanced:
        named = row_list(p.numbers(p.rows[rows]))
        found = optimum_of(
            "cut-off",
            alpha_under(p, restored),
            f"A cut-off lost {count(len(rows), 'support vector')}, {named}: α is optimal "
            f"once multipliers of at most {largest:.3g} are put back there.",
        )
        # Only what was kept is evidence: α = 0 is also where every ascent begins.
        yield replace(found, numbers=DESCRIPTION if unbalanced else found.numbers - len(rows))


def _best_within(p: Problem, low: Array, high: Array, best: Solution) -> Array:
    """The α between these bounds with the highest dual objective."""
    within = QP(p.Q, -p.target, A=p.E.T, b=p.c, lb=low, ub=high)
    return descend(within, np.clip(best.alpha, low, high), 1e-12, 200).x
