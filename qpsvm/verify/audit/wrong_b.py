"""Formulas for b that people use, and that are wrong. Each is tested by evaluating it."""

from collections.abc import Iterator

import numpy as np

from qpsvm.check.certificate import Candidate
from qpsvm.verify.audit.hypotheses import AT_BOUND, DESCRIPTION, FORMULA, Hypothesis
from qpsvm.verify.audit.lost_digits import roundings
from qpsvm.verify.audit.multipliers import demands_on_b, intercepts_asked

_CUT_OFFS = 0, *10.0 ** np.arange(-10, -1)  # above which people call an α a support vector's
# Any mean of the b that single rows ask for misses by at most twice as much as the best b does.
_LEEWAY = 3


def best_b(answer: Candidate) -> float:
    """Here and below, `answer` has one intercept, which is the best for its α and w."""
    return float(answer.offset[0] - answer.shift)


def violation(answer: Candidate, b: float) -> float:
    """The largest violation in the margins with this b."""
    gradient = answer.problem.sign * (b - intercepts_asked(answer)) / answer.problem.unit
    off_zero, off_C = answer.off_bounds(exact_zeros=False)
    return float(np.maximum(gradient * off_zero, -gradient * off_C).max())


def fits(answer: Candidate, b: float, tol: float) -> bool:
    """Whether b is as good as can be expected: an inaccurate α comes with an inaccurate b."""
    above, below = demands_on_b(answer, at_bound=0)
    if not answer.free.all() and below <= b <= above:  # where SMO takes it from
        return True
    return violation(answer, b) <= max(tol, _LEEWAY * violation(answer, best_b(answer)))


def formulas(answer: Candidate, b: float, tol: float) -> Iterator[Hypothesis]:
    p, alpha, y = answer.problem, answer.alpha, answer.problem.sign
    on_margin, (off_zero, off_C) = intercepts_asked(answer), answer.off_bounds(exact_zeros=False)

    def tested(name: str, value: float, sentence: str) -> Hypothesis:
        return Hypothesis(name, abs(b - value) / p.unit, sentence, 2, FORMULA)

    if b == 0:
        yield tested("b-missing", 0, "b is 0, as if it had never been computed.")
    # Where a whole interval is optimal, −b may fall into it by chance when b only just misses it.
    error, own = violation(answer, b), violation(answer, best_b(answer))
    above, below = demands_on_b(answer)
    sharp = max(own, abs(above - below) / p.unit) < error / 20
    if b and error > 0.1 * abs(b) / p.unit and fits(answer, -b, tol):
        side = f", positive for the class {p.data.classes[1]}" if p.task == "binary" else ""
        sentence = (
            f"b has the wrong sign: {-b:.8g} fits. Here f(x) = w·x + b{side}. Platt's threshold "
            "and LIBSVM's rho are −b."
        )
        # The wider the range of b that fit, the likelier it is that −b hits it by chance.
        yield Hypothesis("b-sign", 0, sentence, DESCRIPTION if sharp else 0)
    for words, low, high in roundings(np.array([b])):
        if low[0] <= best_b(answer) <= high[0] and own < error / 20:
            yield Hypothesis("rounded", 0, f"b is right, but rounded to {words}.", DESCRIPTION)
    if not p.two_class_hinge:
        return
    only_free = "Only those with 0 < α < C lie on the margin."
    for cut in _CUT_OFFS:
        used = alpha > cut
        if (used & (off_C < AT_BOUND)).any() and not (used.all() and (off_zero < AT_BOUND).any()):
            mean = "b is the mean of yᵢ − w·xᵢ over all support vectors, the bounded ones included."
            yield tested("b-bounded", on_margin[used].mean(), f"{mean} {only_free}")
            for row in used.argmax(), alpha.argmax():
                if off_C[row] < AT_BOUND:
                    one = f"b is yᵢ − w·xᵢ at row {p.data.numbers(row)}, a bounded support vector."
                    yield tested("b-bounded", on_margin[row], f"{one} {only_free}")
        for rows in used, used & (alpha < p.C - cut):
            if (y[rows] < 0).any():
                sentence = "b was computed with the labels 0 and 1 where −1 and +1 are needed."
                # That only says that b is too large by a simple fraction, so it is never certain.
                miss = abs(b - (on_margin + (y < 0))[rows].mean())
                yield Hypothesis("labels-0-1", miss, sentence, 0, FORMULA)
    if (off_zero < AT_BOUND).any():
        sentence = "b is the mean of yᵢ − w·xᵢ over all rows, also those that are off the margin."
        yield tested("b-all-rows", on_margin.mean(), sentence)
    yield tested(
        "b-hard-margin",
        (on_margin[y > 0].max() + on_margin[y < 0].min()) / 2,
        "b lies midway between the extreme points of the two classes, which is right only for the "
        "hard margin.",
    )
    if p.kernel.is_linear and answer.w is not None:
        at_mean = best_b(answer) + float(np.ravel(p.X.mean(axis=0)) @ answer.w)
        sentence = "b belongs to centred features: subtract w·mean(X) from it."
        yield tested("b-centred", at_mean, sentence)
