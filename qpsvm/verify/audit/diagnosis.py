"""Why an answer is wrong: which hypotheses to test, and in what order.

α, or else w, is diagnosed without b. Then b is held against whichever problem that α solves.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from qpsvm.arrays import Array, frozen
from qpsvm.check.certificate import Candidate
from qpsvm.solving.judging import Reading
from qpsvm.solving.submission import Submission
from qpsvm.verify.audit import lost_digits, unfinished, wrong_alpha, wrong_b, wrong_kernel
from qpsvm.verify.audit.hypotheses import (
    NEAR,
    NEGLIGIBLE,
    Cause,
    Hypothesis,
    as_causes,
    best_fits,
)
from qpsvm.verify.audit.multipliers import alpha_under, misfit
from qpsvm.verify.audit.reference import Reference
from qpsvm.verify.audit.wrong_w import Weights

_NOTHING = 1e-7  # of the optimum's largest α: an interior point's 0
_RECOGNISABLE = 0.5  # an unexplained α that misses its margins by more says nothing about b


def diagnose(given: Submission, reference: Reference, exact_steps: bool = False) -> list[Cause]:
    """The mistakes that explain a wrong answer, certain or not. There may be none.

    exact_steps: its history is a sequence of faultless steps of SMO.
    """
    if given.alpha is not None and (causes := _signs(given, given.alpha, reference)):
        return causes
    if not (alone := reference.judge(given.without_b())):
        return []
    if alone.certificate.optimal:
        return _wrong_w(given, reference) or _wrong_b(given, alone, [], reference.tol)
    fits, error = _mistakes(given, alone, reference)
    causes = as_causes(fits, error, reference.tol)
    if given.alpha is not None and not any(cause.certain for cause in causes):
        causes += _described(given.alpha, alone, reference, exact_steps, explained=bool(fits))
    names = {cause.name for cause in causes}
    return causes + [c for c in _wrong_b(given, alone, fits, reference.tol) if c.name not in names]


def _signs(given: Submission, alpha: Array, reference: Reference) -> list[Cause]:
    """A sign folded into α, if taking it out leaves an answer that is right or can be explained."""
    y, floor = given.problem.sign, -NEGLIGIBLE * abs(alpha).max()
    signed = "The answer holds yᵢαᵢ, as scikit-learn's dual_coef_ does, and not αᵢ."
    repairs = [
        (-1, "negated-alpha", "α has the wrong sign, as under another convention for multipliers."),
        (y, "signed-alpha", signed),
        (-y, "signed-alpha", f"{signed} Its signs take the other class for +1."),
    ]
    for signs, name, sentence in repairs:
        if alpha.min() < floor <= (signs * alpha).min():
            repaired = replace(given, alpha=frozen(signs * alpha))
            if (reading := reference.judge(repaired)) and reading.certificate.optimal:
                return [Cause(name, f"{sentence} With that undone, it is optimal.", part="signs")]
            others = diagnose(repaired, reference)
            near = bool(reading and reading.certificate.violation <= NEAR)
            if others or near:
                certain = near or any(cause.certain for cause in others)
                return [Cause(name, sentence, certain, "signs"), *others]
    return []


def _mistakes(
    given: Submission, alone: Reading, reference: Reference
) -> tuple[list[Hypothesis], float]:
    """The simplest kind of mistake that explains α, or else w, and the error that it explains."""
    p, best, tol = given.problem, reference.solution, reference.tol
    b = given.single_b
    if given.alpha is not None:
        answer = alpha_under(p, given.alpha)
        # An unbalanced α has other margins on centred data, where most hypotheses are tested.
        error = min(alone.certificate.violation, misfit(answer))
        kinds = _kinds_for_alpha(answer, reference)
    else:
        assert given.w is not None and best  # noqa: PT018
        weights = Weights(given.w, b, best, reference.time_limit)
        error = weights.distance(weights.optimum)
        kinds = _kinds_for_w(weights)
    for hypotheses in kinds if error > tol / 10 else ():
        if fits := best_fits(hypotheses, error, tol):
            # Several may give this α. One that also gives this b is likelier, and so is one that
            # needs no fitted number.
            fits = [h for h in fits if b is not None and _gives(h, b, tol)] or fits
            return [h for h in fits if not h.fitted] or fits, error
    return [], error


def _kinds_for_alpha(answer: Candidate, reference: Reference) -> Iterator[Iterable[Hypothesis]]:
    p, alpha, best = answer.problem, answer.alpha, reference.solution
    if best:
        yield lost_digits.rounded(p, alpha, best, reference.tol)
    if alpha.max() > 0:  # α = 0 is no other problem's optimum
        yield chain(
            wrong_alpha.other_problems(answer),
            wrong_alpha.no_lower_bound(answer),
            wrong_alpha.other_numbers(answer),
            wrong_kernel.other_kernels(answer),
            wrong_kernel.other_features(answer),
            wrong_kernel.other_gamma(answer),
        )
    if best:
        yield lost_digits.cut_off(p, alpha, best)
    if alpha.max() > 0:
        yield wrong_alpha.altered_matrix(answer)
        yield wrong_kernel.single_precision(answer)


def _kinds_for_w(weights: Weights) -> Iterator[Iterable[Hypothesis]]:
    yield weights.descriptions()
    if weights.problem.two_class_hinge:
        yield weights.other_problems()
        yield weights.cut_off()
        yield weights.other_C()


def _described(
    alpha: Array, alone: Reading, reference: Reference, exact_steps: bool, explained: bool
) -> list[Cause]:
    """What α shows of its solver, where it is the optimum of no mistaken problem for certain."""
    answer, certificate, best = alone.answer, alone.certificate, reference.solution
    if abs(alpha).max() <= (_NOTHING * best.alpha.max() if best else 0):
        return [Cause("all-zero", "α is 0, or next to it, at every row.")]
    if explained or not (answer.problem.has_one_intercept and certificate.stationarity.holds):
        return []
    feasible = certificate.dual_feasibility.holds
    if feasible and exact_steps:
        return unfinished.stopped_early(answer, exact_steps)
    error, tol = certificate.violation, reference.tol
    if causes := as_causes(best_fits(unfinished.wrong_support(answer), error, tol), error, tol):
        return causes
    if feasible:
        return unfinished.stopped_early(answer, exact_steps)
    return (
        wrong_alpha.ran_away(answer, best, tol) if best and answer.problem.two_class_hinge else []
    )


def _wrong_w(given: Submission, reference: Reference) -> list[Cause]:
    """Whether w fails beside an α that passes. b is then judged with α's own w, or with this."""
    if given.alpha is None or given.w is None:
        return []
    both = reference.judge(replace(given, b=None))
    alone = reference.judge(given.without_b())
    if not (both and alone and both.certificate.refuted):
        return []
    if both.certificate.violation <= 10 * alone.certificate.violation:
        return []
    cause = Cause("w-mismatch", "w is not Σαᵢyᵢφ(xᵢ) for the α that came with it.")
    return [cause, *_wrong_b(given, alone, [], reference.tol)]


def _gives(fit: Hypothesis, b: float, tol: float) -> bool:
    """Whether b is right under this mistake."""
    if fit.answer is None or not fit.answer.problem.has_one_intercept:
        return True  # it says nothing of b
    return any(wrong_b.fits(fit.answer, b / s, max(tol, 3 * fit.misfit)) for s in (1, fit.scale))


def _wrong_b(given: Submission, alone: Reading, fits: list[Hypothesis], tol: float) -> list[Cause]:
    """What is wrong with b, beyond what follows from the mistakes that `fits` holds."""
    b, certificate = given.single_b, alone.certificate
    if b is None:
        several = given.b is not None and len(given.b) and certificate.optimal
        return (
            [Cause("b-wrong", "The intercepts are wrong, and only they.", part="b")]
            if several
            else []
        )
    if any(_gives(fit, b, tol) for fit in fits):
        return []
    if not (fits or certificate.optimal):
        most = NEAR if given.alpha is None else _RECOGNISABLE
        if certificate.violation > most or not (
            given.alpha is None or certificate.stationarity.holds
        ):
            return []
    answer = (fits[0].answer if fits else None) or alone.answer
    if not fits and wrong_b.fits(answer, b, tol):
        return []
    error = wrong_b.violation(answer, b)
    causes = as_causes(best_fits(wrong_b.formulas(answer, b, tol), error, tol), error, tol, "b")
    if any(cause.certain for cause in causes):
        return causes
    # A solver that states the wrong problem may still take b from the right one.
    if fits and (given.alpha is None or wrong_b.fits(alone.answer, b, tol)):
        return causes
    if not certificate.optimal and error <= NEAR:  # the whole answer is inaccurate
        return causes
    part, best = "w" if given.alpha is None else "α", wrong_b.best_b(answer)
    sentence = f"{part} is optimal, but b is not: with this {part}, {best:.8g} fits, not {b:.8g}."
    if not certificate.optimal:
        sentence = f"b does not go with this {part}: {best:.8g} fits it far better than {b:.8g}."
    return [Cause("b-wrong", sentence, part="b"), *causes]
