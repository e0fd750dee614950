"""Why an answer is wrong: which hypotheses to test, and in what order."""

from dataclasses import replace

import numpy as np

from qpsvm.arrays import Array, frozen
from qpsvm.check.certificate import Candidate
from qpsvm.solving.judging import Reading
from qpsvm.solving.submission import Submission
from qpsvm.text import row_list
from qpsvm.verify.audit import wrong_alpha, wrong_b
from qpsvm.verify.audit.hypotheses import NEAR, NEGLIGIBLE, Cause, accepted
from qpsvm.verify.audit.reference import Reference
from qpsvm.verify.audit.wrong_w import Weights

_DECLARED = 2  # the demand on what a model says that it solves, which is no guess
_INTERIOR_SHARE = 0.9  # of the optimum: below it, an α without zeros may as well be noise


def diagnose(given: Submission, reading: Reading, reference: Reference) -> list[Cause]:
    """The causes of a failed reading. Finding none is a possible outcome."""
    if given.alpha is not None and (causes := _signs(given, given.alpha, reference)):
        return causes
    # Judge α, or else w, apart from the rest, so that one's fault is not laid on another.
    part = replace(given, b=None, w=given.w if given.alpha is None else None)
    alone = reference.judge(part) or reading
    if alone.certificate.optimal:
        return _rest(given, reading, alone, reference) or _stopped_early(given, reading, reference)
    mistakes = _mistakes(given, alone, reference)
    if mistakes and (given.alpha is None or given.alpha.any()):
        return mistakes
    early = _stopped_early(part, alone, reference)
    if mistakes:  # α = 0 is also where every ascent begins
        return mistakes + [replace(cause, alternative=True) for cause in early]
    if alone.certificate.violation <= NEAR:
        return _rest(given, reading, alone, reference) + early
    return early


def _signs(given: Submission, alpha: Array, reference: Reference) -> list[Cause]:
    """A sign folded into α, if taking it out leaves an answer that is right or can be explained."""
    y, floor = given.problem.sign, -NEGLIGIBLE * abs(alpha).max()
    signed = "The answer holds yᵢαᵢ, as scikit-learn's dual_coef_ does, and not αᵢ."
    repairs = [
        (y, "signed-alpha", signed),
        (-y, "signed-alpha", f"{signed} Its signs take the other class for +1."),
        (-1, "negated-alpha", "α has the wrong sign, as under another convention for multipliers."),
    ]
    for signs, name, sentence in repairs:
        if alpha.min() < floor <= (signs * alpha).min():
            repaired = replace(given, alpha=frozen(signs * alpha))
            if reading := reference.judge(repaired):
                if reading.certificate.optimal:
                    return [Cause(name, f"{sentence} With that undone, it is optimal.")]
                if others := diagnose(repaired, reading, reference):
                    return [Cause(name, sentence), *others]
    return []


def _mistakes(given: Submission, alone: Reading, reference: Reference) -> list[Cause]:
    """The simplest kind of mistake that explains α, or else w. Each kind is tested lazily."""
    p, alpha, best, tol = given.problem, given.alpha, reference.solution, reference.tol
    if alpha is None:
        assert given.w is not None and best  # noqa: PT018
        weights = Weights(
            given.w, None if given.b is None else float(given.b[0]), best, reference.time_limit
        )
        error = weights.distance_from(best)
        if given.declared:
            declared = replace(weights.variant(given.declared), demand=_DECLARED)
            return accepted([declared], error, tol, most=np.inf)
        kinds = [weights.other_problems(), weights.cut_off(), weights.other_C()]
    else:
        answer = Candidate.of(p, alpha, 0)
        # An unbalanced α has other margins on centred data, where most hypotheses are tested.
        error = min(alone.certificate.violation, wrong_alpha.misfit(p, alpha, answer.scores))
        kinds = [wrong_alpha.cut_off(p, alpha, best)] if best else []
        if alpha.max() > 0:  # α = 0 is no other problem's optimum
            kinds = [wrong_alpha.other_problems(answer), wrong_alpha.other_numbers(answer), *kinds]
            kinds += [wrong_alpha.other_gamma(answer), wrong_alpha.single_precision(answer)]
    for hypotheses in kinds:
        if causes := accepted(hypotheses, error, tol):
            return causes
    return wrong_alpha.ran_away(answer, best, tol) if alpha is not None and best else []


def _rest(given: Submission, whole: Reading, alone: Reading, reference: Reference) -> list[Cause]:
    """What is wrong with w and b, where α, or else w, is right or nearly so."""
    tol, answer, causes = reference.tol, alone.answer, []
    floor = 10 * alone.certificate.violation  # an inaccurate α comes with an inaccurate b

    def fails(reading: Reading | None) -> bool:
        return bool(
            reading and reading.certificate.refuted and reading.certificate.violation > floor
        )

    both = given.alpha is not None and given.w is not None
    if both and fails(reference.judge(replace(given, b=None))):
        causes.append(Cause("w-mismatch", "w is not Σαᵢyᵢφ(xᵢ) for the α that came with it."))
        whole = reference.judge(replace(given, w=None)) or whole
    if given.b is not None and fails(whole):
        fitting = answer.offset[0] - answer.shift
        found = accepted(
            wrong_b.formulas(answer, given.b[0], tol), whole.certificate.violation, tol
        )
        part = "w" if given.alpha is None else "α"
        sentence = f"The fault is in b: with this {part}, {fitting:.8g} fits, not {given.b[0]:.8g}."
        causes += found or [Cause("b-wrong", sentence)]
    return causes


def _stopped_early(part: Submission, alone: Reading, reference: Reference) -> list[Cause]:
    """Whether the answer passes at a looser tol, or is a point on the way up the dual."""
    certificate, best = alone.certificate, reference.solution
    what = "it" if part.b is not None else "α" if part.w is None else "w"
    first = np.ceil(np.log10(max(certificate.violation, certificate.tol)))
    for tol in 10.0 ** np.arange(first, np.log10(NEAR)):
        looser = reference.judge(part, tol)
        if looser and looser.certificate.optimal:
            sentence = (
                f"The solver stopped early, or digits were lost: {what} "
                f"passes at tol = {tol:g}. If that is all it was asked for, nothing is wrong."
            )
            return [Cause("stopped-early", sentence)]
    feasible = certificate.dual_feasibility.holds and certificate.stationarity.holds
    if part.alpha is None or part.b is not None or not best or not feasible:
        return []
    # An ascent starts from α = 0, never falls below the 0 that it has there, and touches few rows.
    # Nor does it pass the optimum, as only an infeasible α can.
    share = certificate.dual / best.objective
    if not 0 <= share <= 1 or (share < _INTERIOR_SHARE and part.alpha.all()):
        return []
    return [Cause("stopped-early", _unfinished(alone.answer, share))]


def _unfinished(answer: Candidate, share: float) -> str:
    if not answer.alpha.any():
        return "The solver stopped before its first step: α is 0 everywhere."
    intercepts = -answer.problem.sign * answer.gradient  # the change in b that each row asks for
    up, low = wrong_alpha.up_and_low(answer)
    i, j = np.where(up, intercepts, -np.inf).argmax(), np.where(low, intercepts, np.inf).argmin()
    return (
        "The solver stopped early: α is feasible, its dual objective is "
        f"{100 * (1 - share):.3g} % short of the optimum, and a step on "
        f"{row_list(answer.problem.data.numbers([i, j]))} would raise it (their violation is "
        f"{intercepts[i] - intercepts[j]:.2g})."
    )
