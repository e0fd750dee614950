"""Check an answer that was computed elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.arrays import Array, positive
from qpsvm.check.tolerances import AUDITED, SINGLE_PRECISION
from qpsvm.datasets import Data, Labels
from qpsvm.errors import InputError
from qpsvm.formulations import Formulation
from qpsvm.kernels import KernelLike
from qpsvm.problem import Problem, classification, prices
from qpsvm.solving.submission import Submission
from qpsvm.verify.audit.history import as_history, first_bad_step
from qpsvm.verify.audit.models import read_model
from qpsvm.verify.audit.reference import TIME_LIMIT, Reference, checked_gap, checked_tol
from qpsvm.verify.audit.result import Audit
from qpsvm.verify.audit.wrong_alpha import single_precision_error


def audit(
    X: Data | Formulation | Problem,
    y: Labels = None,
    *,
    alpha: ArrayLike | None = None,
    b: ArrayLike | None = None,
    w: ArrayLike | None = None,
    support: ArrayLike | None = None,
    coef: ArrayLike | None = None,
    model: object = None,
    history: Labels = None,
    kernel: KernelLike = None,
    C: float | None = None,
    weights: ArrayLike | None = None,
    tol: float | None = None,
    gap: float | None = None,
    time_limit: float = TIME_LIMIT,
) -> Audit:
    """Say whether an answer to the two-class SVM is optimal and, if not, where and why.

    alpha, w, b: the answer, with f(x) = Σαᵢyᵢ K(xᵢ, x) + b = w·x + b. Either α or w is enough.
    model: in their place, a fitted SVC or LinearSVC, a Solution, or the path of a LIBSVM model.
        The kernel, C, the class weights and tol then default to the model's own.
    history: α after each step of the solver. The last is the answer, unless another is given.
    kernel, C, weights: the problem; by default linear with C = 1. `weights` multiply C by row.
    tol: the largest KKT violation that passes, in margin units; by default 1e-6.
    time_limit: seconds for finding a reference optimum, and again for testing causes.
    """
    tol = None if tol is None else checked_tol(tol)
    C = None if C is None else positive(C, "C", infinite=True)
    time_limit = positive(time_limit, "time_limit", infinite=True)
    gap = checked_gap(gap)
    if isinstance(X, Formulation):
        X = X.problem
    if model is None:
        problem = X if isinstance(X, Problem) else classification(X, y, kernel, C or 1.0, weights)
        steps = as_history(history, len(problem.sign))
        if steps and alpha is None and w is None:
            alpha = steps[-1]
        given = Submission.of(problem, alpha, b, w, support, coef)
        return examine(given, Reference(problem, tol or AUDITED, time_limit, gap=gap), steps)

    if not (alpha is None and b is None and w is None):
        raise InputError("A model holds its own answer. Pass model, or else alpha, w and b.")
    fitted = read_model(model, X, y, C)
    weights = prices(1, weights, len(fitted.data.y)) * fitted.class_weights
    problem = classification(fitted.data, None, kernel or fitted.kernel, C or fitted.C, weights)
    given = Submission.of(problem, fitted.alpha, fitted.b, fitted.w)
    given = replace(given, declared=fitted.declared)
    steps = as_history(history, len(problem.sign))
    result = examine(given, Reference(problem, tol or checked_tol(fitted.tol), time_limit), steps)
    if tol:
        return replace(result, notes=fitted.notes)
    note = f"The model was asked for tol = {fitted.tol:g}."
    if given.alpha is not None and not result.optimal:
        error = abs(single_precision_error(problem, given.alpha)).max()
        # The extra tenth lets the sum be rounded to two digits.
        wider = float(f"{fitted.tol + 1.1 * min(SINGLE_PRECISION, error):.2g}")
        if excused := examine(given, replace(result.source, tol=wider), steps):
            result = excused
            note += f" Kernel values in single precision, as LIBSVM keeps them, add {error:.1e}."
    return replace(result, notes=(*fitted.notes, note))


def examine(given: Submission, reference: Reference, steps: Sequence[Array] = ()) -> Audit:
    """The audit of an answer to a problem that is already stated."""
    with np.errstate(all="ignore"):  # a diverged solver's numbers may overflow
        reading = None if given.not_finite else reference.judge(given)
        failed = not (reading and reading.certificate.optimal)
        bad_step = first_bad_step(given.problem, steps, check_lengths=failed)
    return Audit(given, reading, reference, len(steps), bad_step)
