"""Check an answer that was computed elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.arrays import Array, positive
from qpsvm.check.tolerances import AUDITED, OWN
from qpsvm.datasets import Data, Labels
from qpsvm.errors import InputError
from qpsvm.formulations import Formulation
from qpsvm.kernels import KernelLike, Polynomial
from qpsvm.problem import Problem, classification
from qpsvm.solution import Solution
from qpsvm.solving.submission import Submission
from qpsvm.verify.audit.examining import examine, examine_model
from qpsvm.verify.audit.fitted import Fitted, Stated
from qpsvm.verify.audit.history import as_history
from qpsvm.verify.audit.models import read_model
from qpsvm.verify.audit.reference import TIME_LIMIT, Reference, checked_gap, checked_tol
from qpsvm.verify.audit.result import Audit
from qpsvm.verify.audit.several import Audits

__all__ = ["audit", "examine"]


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
    epsilon: float | None = None,
    nu: float | None = None,
    intercept: bool = True,
    own_problem: bool = False,
    tol: float | None = None,
    gap: float | None = None,
    time_limit: float = TIME_LIMIT,
) -> Audit | Audits:
    """Say whether an answer to an SVM is optimal and, if not, where and why.

    X, y: the data of a two-class SVM. Or a formulation or Problem of any model, in place of both.
    alpha, w, b: the answer, with f(x) = Σαᵢyᵢ K(xᵢ, x) + b = w·x + b. Either α or w is enough.
    coef: in place of α, the signed coefficients in f. support: the rows that either belongs to.
    model: in place of the answer, a fitted SVC, SVR, NuSVC, NuSVR, OneClassSVM, LinearSVC or
        SGDClassifier, a Solution, or the path of a LIBSVM model. It brings its own problem and tol.
        With more than two classes, the result has an audit for each of its `machines`.
    history: α after each step of the solver. The last is the answer, unless another is given.
    kernel, C, weights: the problem; by default linear with C = 1. `weights` multiply C by row.
    epsilon, nu: those that a model is held to, in place of its own.
    intercept: False holds the answer to the problem in which b is 0.
    own_problem: hold a LinearSVC to the problem that its settings state, not to the textbook's.
    tol: the largest KKT violation that passes, in margin units; by default 1e-6.
    gap: judge by the primal objective alone, which may be off the optimum by this share of it.
    time_limit: seconds for finding a reference optimum, and again for testing causes.
    """
    if tol is not None and gap is not None:
        raise InputError("`tol` and `gap` are two ways to judge. Pass one of them.")
    tol, gap = None if tol is None else checked_tol(tol), checked_gap(gap)
    C = None if C is None else positive(C, "C", infinite=True)
    time_limit = positive(time_limit, "time_limit", infinite=True)
    stated = Stated(kernel, C, weights, epsilon, nu, own_problem)
    problem = X.problem if isinstance(X, Formulation) else X if isinstance(X, Problem) else None
    if problem and any(v is not None for v in (y, kernel, C, weights, epsilon, nu)):
        raise InputError("A formulation states the whole problem. Pass only the answer beside it.")

    if model is not None:
        if any(part is not None for part in (alpha, b, w, support, coef)):
            raise InputError("A model holds its own answer. Pass model, or else alpha, w and b.")
        machines = [_held_to(problem, model)] if problem else read_model(model, X, y, stated)
        machines = machines if intercept else [_through_origin(m) for m in machines]
        if len(machines) > 1 and history is not None:
            raise InputError("A history belongs to one pair of classes. Audit that pair alone.")
        audits = {m.name: examine_model(m, tol, gap, time_limit, history) for m in machines}
        return Audits(audits) if len(audits) > 1 else audits[machines[0].name]

    if epsilon is not None or nu is not None or own_problem:
        raise InputError(
            "`epsilon`, `nu` and `own_problem` are for a fitted model. To state another problem, "
            "pass its formulation in place of X and y, as qpsvm.RegressionDual(X, y)."
        )
    problem = problem or classification(X, y, kernel, C or 1.0, weights)
    problem = problem if intercept else problem.without_intercept()
    steps = as_history(history, len(problem.sign))
    if steps and alpha is None and w is None and coef is None:
        alpha = steps[-1]
    given = Submission.of(problem, alpha, b, w, support, coef)
    reference = Reference(problem, tol or (OWN if gap else AUDITED), time_limit, gap=gap)
    return _in_either_order(examine(given, reference, steps), steps)


def _in_either_order(result: Audit, steps: Sequence[Array]) -> Audit:
    """The better audit of a polynomial's w: textbooks list φ from the highest degree down."""
    p, w = result.problem, result.given.w
    if w is None or not isinstance(p.kernel, Polynomial) or not p.kernel.coef0 or result.optimal:
        return result
    degrees = np.array([len(monomial) for monomial in p.kernel.monomials(p.X.shape[1])])
    ours = np.empty(len(w))
    ours[np.argsort(-degrees, kind="stable")] = w
    other = examine(replace(result.given, w=ours), result.source, steps)
    note = "w is read from the highest degree down, as in φ(u) = (u², √2 u, 1)."
    return replace(other, notes=(note,)) if other.error < result.error else result


def _through_origin(fitted: Fitted) -> Fitted:
    """A machine whose b is 0, as an answer to the problem without b, which LIBSVM cannot state."""
    given = fitted.given
    if given.alpha is None or given.problem.task != "binary" or len(given.problem.c) > 1:
        raise InputError("This model says whether it has an intercept. Leave out `intercept`.")
    if given.b is not None and given.b.any():
        raise InputError("This model has an intercept that is not 0. Leave out `intercept`.")
    return replace(fitted, given=Submission.of(given.problem.without_intercept(), given.alpha))


def _held_to(problem: Problem, model: Any) -> Fitted:
    """A model's answer as one to the caller's problem."""
    if isinstance(model, Solution):
        return Fitted(Submission.of(problem, model.alpha, model.intercepts), model.certificate.tol)
    fitted, *more = read_model(model, problem.data, None, Stated())
    own = fitted.given
    if more or own.problem.task != problem.task:
        raise InputError(
            "The model is of another kind than this problem. Pass its data as X and y."
        )
    w = None if own.w is None else own.problem.in_all_columns(own.w)
    given = Submission.of(problem, own.alpha, own.b if len(own.problem.c) else None, w)
    return Fitted(given, fitted.tol, by_libsvm=fitted.by_libsvm, unfinished=fitted.unfinished)
