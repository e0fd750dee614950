"""Mistakes in the dual. Each is tested by the KKT conditions of the problem that it states."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qpsvm.arrays import Array, frozen
from qpsvm.check.certificate import Candidate
from qpsvm.errors import NotSeparable, TooLarge
from qpsvm.problem import Problem
from qpsvm.problem.one_class import OneClass
from qpsvm.problem.regression import Regression
from qpsvm.solution import Solution
from qpsvm.solving.separability import require_separable
from qpsvm.text import count
from qpsvm.verify.audit.hypotheses import (
    DESCRIPTION,
    FITTED,
    FORMULA,
    LABELS_0_1,
    NEGLIGIBLE,
    STATED,
    Cause,
    Hypothesis,
    another,
    distinct,
    typed,
)
from qpsvm.verify.audit.multipliers import (
    LEVEL_ROWS,
    alpha_under,
    free_rows,
    misfit,
    moved,
    optimum_of,
)

_TYPED = 1e-5  # how closely α, which holds C itself, must give a round number
# A factor on all scores counts as two fitted numbers, since it leaves level any two rows of one
# class that an unfinished SMO has levelled.
_FACTOR = 2


def other_problems(answer: Candidate) -> Iterator[Hypothesis]:
    """The duals that people state by mistake."""
    p, alpha = answer.problem, answer.alpha
    yield optimum_of(
        "no-upper-bound",
        moved(answer, p.with_C(np.inf)),
        "The upper bound α ≤ C is missing, or C is larger: α is the optimum without it, and for "
        f"any C ≥ {alpha.max():.6g}.",
    )
    sentence = "The ½ was dropped: α is the optimum with αᵀQα in place of ½αᵀQα."
    yield optimum_of("half-dropped", moved(answer, p, 2), sentence)
    yield optimum_of(
        "half-dropped",
        moved(answer, p, 0.5),
        "The ½ is misplaced: α is the optimum with ¼αᵀQα in place of ½αᵀQα. Either the primal has "
        "‖w‖² without its ½, or ½Q went to a solver that supplies the ½ itself.",
    )
    if isinstance(p, OneClass) and abs(alpha.sum() - 1) < _TYPED and another(p.c):
        larger = replace(moved(answer, p, p.c[0]), alpha=alpha * p.c[0])
        sentence = f"α is scaled to the sum 1. Multiply α and b by νn = {p.c[0]:g}, as in LIBSVM."
        found = optimum_of("scaled", larger, sentence)
        yield replace(found, numbers=DESCRIPTION, scale=1 / p.c[0])
    if not (p.shiftable and p.has_one_intercept):
        return
    without_b = alpha_under(p.without_intercept(), alpha)
    yield _for_its_b(
        "no-equality",
        without_b,
        f"The equality constraint is missing: Σαᵢyᵢ = {p.sign @ alpha:.3g}, and α is the optimum "
        "of the dual without it, which is the SVM with b fixed at 0.",
    )
    # The scores under the kernel K + 1.
    plus_one = replace(without_b, known_scores=without_b.scores + p.sign * (p.sign @ alpha))
    penalised = "The intercept is penalised, as a constant feature's weight, with b = Σαᵢyᵢ"
    yield _for_its_b(
        "penalised-intercept",
        plus_one,
        f"{penalised}: α is the optimum for the kernel K + 1 without the equality constraint.",
    )
    if not p.two_class_hinge:
        return
    for factor, text in [] if p.hard else [(1, "C Σξᵢ²"), (0.5, "½C Σξᵢ²")]:
        squared = replace(p.with_C(np.inf), softness=0.5 / (factor * p.C))
        sentence = f"The hinge is squared: α is the optimum with {text} in place of C Σξᵢ."
        yield optimum_of("squared-hinge", moved(answer, squared), sentence)
        if abs(p.sign @ alpha) > NEGLIGIBLE * alpha.max():
            both = moved(plus_one, squared.without_intercept())
            yield optimum_of("liblinear", both, f"{sentence} {penalised}. LinearSVC does both.")
    yield from _wrong_labels(answer)


def _for_its_b(name: str, answer: Candidate, sentence: str) -> Hypothesis:
    """Like `optimum_of`, for a problem that differs from the stated one only in how it sets b."""
    found, levels = optimum_of(name, answer, sentence), answer.problem.sign * answer.gradient
    levels = levels[free_rows(answer)] / answer.problem.unit
    # Free rows that agree far better on some other b leave one number that matches: b itself.
    if len(levels) > 1 and found.misfit > FITTED * np.ptp(levels):
        return replace(found, numbers=min(found.numbers, 1))
    return found


def _wrong_labels(answer: Candidate) -> Iterator[Hypothesis]:
    p, alpha = answer.problem, answer.alpha
    unlabelled = optimum_of(
        "labels-left-out",
        alpha_under(replace(p, sign=frozen(np.ones(len(alpha)))), alpha),
        "The labels were left out of P: α is the optimum with Pᵢⱼ = K(xᵢ, xⱼ) in place of "
        "yᵢyⱼ K(xᵢ, xⱼ).",
    )
    # This problem is so unlike the stated one that rows at its bounds are evidence too.
    numbers = unlabelled.numbers + (alpha > NEGLIGIBLE * alpha.max()).sum() // LEVEL_ROWS
    yield replace(unlabelled, numbers=numbers, spread=np.inf, answer=None)  # no b makes sense
    # A row with y = 0 drops out of Q and of the equality, so its α rises as far as it may.
    wanted = (p.sign < 0) * (alpha.max() if p.hard else p.C)
    apart = abs(alpha - wanted).max() / wanted.max()
    yield Hypothesis("labels-0-1", apart, LABELS_0_1, len(alpha) // 2, FORMULA)


def other_numbers(answer: Candidate) -> Iterator[Hypothesis]:
    """Mistakes with a number that has to be fitted to the answer."""
    p, alpha = answer.problem, answer.alpha
    yield from _other_C(answer)
    # Without bounded support vectors, αᵀQα = target·α at the optimum.
    for factor in alpha @ answer.scores / (alpha @ p.target), (alpha / p.C).max():
        if 0 < factor < np.inf and another(factor):
            smaller = replace(moved(answer, p, 1 / factor), alpha=alpha / factor)
            sentence = f"α is scaled: it is {factor:.6g} times an optimum."
            found = optimum_of("scaled", smaller, sentence, FITTED, _FACTOR)
            normalised = abs(alpha.sum() - 1) < _TYPED and distinct(alpha) > 2
            numbers = found.numbers + typed(factor, _TYPED) + normalised
            yield replace(found, numbers=numbers, scale=factor)
    if isinstance(p, OneClass) and another((nu := alpha.sum() / p.C.sum()) / p.nu):
        other = moved(answer, replace(p, c=frozen([alpha.sum()])))
        yield optimum_of(
            "other-nu", other, f"ν is another: α is the optimum for ν = {nu:.4g}.", fitted=1
        )
    if isinstance(p, Regression) and (more := _slope(answer, np.ones(len(alpha)))):
        other = moved(answer, replace(p, target=p.target - more))
        sentence = f"ε is another: α is the optimum for ε = {round(p.epsilon + more, 6):.4g}."
        yield optimum_of("other-epsilon", other, sentence, FITTED, fitted=1)


def altered_matrix(answer: Candidate) -> Iterator[Hypothesis]:
    """A multiple of Q, or Q with a ridge, as is added to please a solver."""
    p = answer.problem
    factor = 1 + _slope(answer, answer.scores)
    if factor > NEGLIGIBLE and another(factor):
        sentence = (
            f"The dual's two terms are out of proportion: α is the optimum with {factor:.4g} Q in "
            f"place of Q, which is the same as margins of {1 / factor:.4g} in place of 1."
        )
        yield optimum_of("scaled-matrix", moved(answer, p, factor), sentence, FITTED, _FACTOR)
    if p.softness.any():  # a squared slack's C is itself a ridge
        factor = 1 + _slope(answer, p.softness * answer.alpha)
        if factor > 0 and another(factor):
            sentence = f"C is another: α is the optimum for {1 / factor:.4g} times the stated C."
            other = moved(answer, replace(p, softness=factor * p.softness))
            yield optimum_of("other-C", other, sentence, FITTED, fitted=1)
    elif (ridge := _slope(answer, answer.alpha)) > 0:
        sentence = f"A ridge was added: α is the optimum with Q + {ridge:.3g} I in place of Q."
        other = moved(answer, replace(p, softness=p.softness + ridge))
        yield optimum_of("ridge", other, sentence, FITTED, fitted=1)


def _slope(answer: Candidate, term: Array) -> float:
    """The multiple of `term` that best cancels the gradient on the free rows, by least squares."""
    free = free_rows(answer)
    columns = np.column_stack([term, answer.problem.E])[free]
    if len(columns) <= columns.shape[1] or not np.isfinite(columns).all():
        return 0.0
    weight = np.minimum(*answer.off_bounds(exact_zeros=False))[free]
    return float(np.linalg.lstsq(weight[:, None] * columns, -weight * answer.gradient[free])[0][0])


def _other_C(answer: Candidate) -> Iterator[Hypothesis]:
    """The bound is the largest α: of all rows, in proportion to the stated C, or of each class."""
    p, alpha = answer.problem, answer.alpha
    if p.seeks_margin:  # α was scaled to the stated Σα, so another ν shows as another bound
        top = (alpha / p.C).max()
        if another(top) and (alpha >= (1 - 1e-6) * top * p.C).sum() > 2:
            nu = p.c[1] / p.C.sum() / top
            sentence = f"ν is another: α is the optimum for ν = {nu:.4g}."
            yield optimum_of("other-nu", moved(answer, p.with_C(top * p.C)), sentence, STATED, 1)
        return
    for why, C in _usual_C(p):
        if another(C / p.C) and (alpha > 0.99 * C).any():
            sentence = f"C is another: α is the optimum when C is {why}."
            yield optimum_of("other-C", moved(answer, p.with_C(C)), sentence)
    bounds = [(np.full(len(alpha), alpha.max()), 1)]
    if not np.isinf(p.C).any():
        bounds.append(((alpha / p.C).max() * p.C, 1))
    if p.two_class_hinge:
        tops = np.where(p.sign > 0, alpha[p.sign > 0].max(), alpha[p.sign < 0].max())
        if tops.min() > 0 and another(tops.max() / tops.min()):
            bounds.append((tops, 2))
    for C, fitted in bounds:
        if not another(C / p.C):
            continue
        low, high = C.min(), C.max()
        price = f"C = {low:.6g}" if low == high else f"C from {low:.6g} to {high:.6g}"
        if fitted == 2:
            price = f"C = {C[p.sign > 0][0]:.6g} in class +1 and {C[p.sign < 0][0]:.6g} in class −1"
        level = int((alpha >= (1 - 1e-6) * C).sum())
        demand = FITTED if level <= fitted else STATED  # one α alone need not be at a bound at all
        sentence = f"C is another: α is the optimum for {price}."
        found = optimum_of("other-C", moved(answer, p.with_C(C)), sentence, demand, fitted)
        # C itself is read off α and meets no equation, but a step of SMO meets one by chance. It
        # leaves two α level, but not four.
        yield replace(found, numbers=found.numbers + typed(low, _TYPED) + 2 * (level >= 4 * fitted))


def _usual_C(p: Problem) -> Iterator[tuple[str, Array]]:
    """What other conventions make of the stated C."""
    if p.two_class_hinge and not p.hard:
        n = len(p.C)
        yield "divided by the number of rows, as when the loss is a mean", p.C / n
        size_of_class = (n + p.sign * p.sign.sum()) / 2
        yield "weighted so as to balance the classes", p.C * n / (2 * size_of_class)


def no_lower_bound(answer: Candidate) -> Iterator[Hypothesis]:
    """Without α ≥ 0, every row below C lies on the margin. Shifted up, α is free at all of them."""
    p, alpha = answer.problem, answer.alpha
    if not (p.two_class_hinge and (abs(alpha) > _TYPED * abs(alpha).max()).mean() > 0.9):
        return
    lift = 2 * abs(alpha).max()
    lifted = replace(p, C=p.C + lift, c=frozen([lift * p.sign.sum()]))
    shifted = Candidate(lifted, alpha + lift, answer.offset, None, answer.scores)
    if alpha.min() < -NEGLIGIBLE * abs(alpha).max():
        sentence = (
            f"The lower bound α ≥ 0 is missing: α is negative at {count((alpha < 0).sum(), 'row')}"
            ", and is the optimum without that bound."
        )
        numbers = distinct(alpha[alpha < p.C]) - 1
        yield Hypothesis("no-lower-bound", misfit(shifted), sentence, numbers)
    for factor in () if p.hard else (1, 0.5):
        scores = answer.scores + alpha / (2 * factor * p.C)
        fit = misfit(replace(shifted, problem=lifted.with_C(np.inf), known_scores=scores))
        sentence = "This is the least-squares SVM, which also charges for margins above 1."
        yield Hypothesis("least-squares", fit, sentence, distinct(alpha) - 1)


def ran_away(answer: Candidate, best: Solution, tol: float) -> list[Cause]:
    """Without its upper bound, the dual of overlapping classes has no maximum to compare with."""
    p, alpha = answer.problem, answer.alpha
    balanced = max(-alpha.min(), abs(p.sign @ alpha)) <= max(tol, NEGLIGIBLE) * alpha.max()
    dual = alpha @ (1 - answer.scores / 2)
    # A larger C, or a multiple of the optimum, would leave several multipliers level at the top.
    alone = (alpha >= (1 - 1e-6) * alpha.max()).sum() == 1
    if not (balanced and (alpha > 2 * p.C).any() and alone and dual > best.objective):
        return []
    try:
        require_separable(p.with_C(np.inf))
    except TooLarge:  # it is undecided
        return []
    except NotSeparable:
        sentence = (
            f"The upper bound α ≤ C is not kept: α passes C at {count((alpha > p.C).sum(), 'row')}"
            f", up to {alpha.max():.3g}, and its dual objective, {dual:.3g}, is above any inside "
            "the box. The classes overlap, so without the bound the dual grows for ever."
        )
        return [Cause("no-upper-bound", sentence)]
    return []
