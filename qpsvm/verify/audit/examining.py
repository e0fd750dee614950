"""From an answer, or one machine of a fitted model, to its audit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qpsvm.arrays import Array
from qpsvm.check.tolerances import OWN, SINGLE_PRECISION
from qpsvm.datasets import Labels
from qpsvm.errors import InputError
from qpsvm.solving.submission import Submission
from qpsvm.verify.audit.fitted import Fitted
from qpsvm.verify.audit.history import as_history, first_bad_step, in_pairs
from qpsvm.verify.audit.hypotheses import NEAR, Cause
from qpsvm.verify.audit.multipliers import single_precision_error
from qpsvm.verify.audit.reference import Reference, checked_tol
from qpsvm.verify.audit.result import Audit

# The cause for each combination of a LinearSVC's habits.
_NAMES = {
    "squares the hinge and penalises the intercept": "liblinear",
    "squares the hinge and has no intercept": "squared-hinge",
    "penalises the intercept": "penalised-intercept",
    "has no intercept": "no-equality",
}


def examine(given: Submission, reference: Reference, steps: Sequence[Array] = ()) -> Audit:
    """The audit of an answer to a problem that is already stated."""
    with np.errstate(all="ignore"):  # a diverged solver's numbers may overflow
        reading = None if given.not_finite else reference.judge(given)
        failed = not (reading and reading.certificate.optimal)
        bad_step = first_bad_step(given.problem, steps, check_lengths=failed)
    exact_steps = not bad_step and in_pairs(steps) and np.array_equal(steps[-1], given.alpha)  # type: ignore[arg-type]
    return Audit(given, reading, reference, len(steps), bad_step, exact_steps=exact_steps)


def examine_model(
    fitted: Fitted, tol: float | None, gap: float | None, time_limit: float, history: Labels
) -> Audit:
    """Unless the caller sets the mark, it is the model's tol, or else a gap of OWN."""
    given, own_tol = fitted.given, fitted.relative_tol
    steps = as_history(history, len(given.problem.sign))
    if own_tol and not (tol or gap):
        reference = Reference(given.problem, checked_tol(own_tol), time_limit)
        result = _at_its_own_tol(fitted, reference, steps)
    else:
        if not (tol or gap or fitted.habits):
            gap = OWN
        reference = Reference(given.problem, tol or OWN, time_limit, gap=gap)
        result = replace(examine(given, reference, steps), notes=fitted.notes)
    return _as_the_model_says(result, fitted) if result.wrong and not result.refusal else result


def _at_its_own_tol(fitted: Fitted, reference: Reference, steps: Sequence[Array]) -> Audit:
    given, tol = fitted.given, reference.tol
    result = examine(given, reference, steps)
    note = f"The model was asked for tol = {fitted.tol:g}."
    if tol != fitted.tol:
        note += f" In this problem's unit it is held to {tol:g}."
    if given.alpha is not None and not result.optimal:
        error = abs(single_precision_error(given.problem, given.alpha)).max() / given.unit
        # The extra tenth lets the sum be rounded to two digits.
        wider = float(f"{tol + 1.1 * min(SINGLE_PRECISION, error):.2g}")
        if excused := examine(given, replace(reference, tol=wider), steps):
            result = excused
            note += f" Kernel values in single precision, as LIBSVM keeps them, add {error:.1e}."
    if fitted.excuse and not result.optimal:
        raise InputError(
            f"This model has no tol to be held to: {fitted.excuse}. Its KKT residual is "
            f"{result.error:.2g}. Pass the `tol` that you need, and train with a smaller -e."
        )
    return replace(result, notes=(*fitted.notes, note))


def _as_the_model_says(result: Audit, fitted: Fitted) -> Audit:
    """The audit with the causes that the model's own record gives. They need no guess."""
    reference, own_tol = result.source, fitted.relative_tol
    causes, notes = [], result.notes
    if fitted.unfinished:
        causes.append(Cause("stopped-early", "The solver stopped early: it reached max_iter."))
    if fitted.own:
        own = examine(fitted.own, replace(reference, problem=fitted.own.problem, gap=OWN))
        if own.optimal:
            sentence = (
                f"It {fitted.habits}, and has the optimal objective of that problem to within "
                f"{own.error:.0e}. Pass `own_problem=True` to hold it to that."
            )
            causes = [Cause(_NAMES[fitted.habits], sentence)]
        elif own.wrong:
            notes = (
                *notes,
                f"It misses that problem's optimal objective too, by {own.error:.1e} of it.",
            )
    elif own_tol and reference.tol < own_tol < 1 and not causes:
        reading = reference.judge(fitted.given, own_tol)
        if reading and reading.certificate.optimal and own_tol <= NEAR:
            sentence = f"The solver stopped early, as it was asked to, at tol = {fitted.tol:g}."
            causes.append(Cause("stopped-early", sentence))
    return replace(result, notes=notes, known=tuple(causes)) if causes or fitted.habits else result
