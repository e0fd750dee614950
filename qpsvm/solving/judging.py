"""Whether a submission meets the KKT conditions.

The certificate needs all of α, w and b. What a submission leaves out is filled in in its favour,
which cannot let a wrong answer pass: the certificate still has to hold for the completed one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qpsvm.arrays import EPS, Array, Points, dense, frozen
from qpsvm.check.certificate import Candidate, Certificate, certify
from qpsvm.check.proofs import ExactProblem, from_proof
from qpsvm.check.proving import is_rational, why_unprovable
from qpsvm.check.rational import rationals
from qpsvm.check.tolerances import UNASKED
from qpsvm.problem import Problem
from qpsvm.qp import QP
from qpsvm.qp.active_set import descend
from qpsvm.qp.residuals import Residual, worst
from qpsvm.solution import Solution
from qpsvm.solving.offsets import best_offset, placed
from qpsvm.solving.submission import Submission

_LAST_DIGITS = "α is optimal to its last digits, which are too few to rebuild the margins from it."
_FINEST = 1e-11  # the least change in a margin that the reference can vouch for

# Finds a certified optimum, if it can. It is called only where rounding makes one necessary.
Optimum = Callable[[], Solution | None]


@dataclass(frozen=True, eq=False)
class Reading:
    """A submission made complete, and its certificate."""

    answer: Candidate
    certificate: Certificate
    note: str = ""  # how it was completed, where that is not obvious

    def failures(self) -> dict[str, Array]:
        """The rows at which each condition on single rows fails beyond rounding."""
        answer, alpha, tol = self.answer, self.answer.alpha, self.certificate.tol
        off_zero, off_C = answer.off_bounds(exact_zeros=False)
        gradient, rounding = (v / answer.unit for v in (answer.gradient, answer.rounding))
        target = "1" if answer.problem.separates else "target"
        misses = {
            "α < 0": -alpha / (abs(alpha).max() or 1),
            "α > C": (alpha - answer.problem.C) / (abs(alpha).max() or 1),
            f"margin < {target}, α < C": (-gradient - rounding) * off_C,
            f"margin > {target}, α > 0": (gradient - rounding) * off_zero,
        }
        return {k: np.flatnonzero(v > tol) for k, v in misses.items() if (v > tol).any()}


@dataclass(frozen=True, eq=False)
class _Known(Candidate):
    """An answer whose margins are known better, or worse, than its w and b would suggest."""

    error: Array

    @cached_property
    def rounding(self) -> Array:
        return self.error


class _Flat(Candidate):
    """An answer to a ν-SVM whose optimum has w = 0 and ρ = 0."""

    flat = True


def as_returned(answer: Candidate, has_w: bool, tol: float, reference: Optimum) -> Reading:
    """A backend's unrepaired answer, judged as `audit` judges a stranger's."""
    p = answer.problem
    uncertainty = np.zeros(len(p.sign)) if has_w else _margin_error(p, answer.alpha)
    plain = _read(_widened(answer, uncertainty), tol)
    if not plain.certificate.optimal and (idle := _idle(answer, tol, reference)):
        return idle
    if not p.two_class_hinge or (plain.certificate.optimal and not p.explicit):
        return plain
    given = Submission(p, answer.alpha, answer.offset - answer.shift, answer.w if has_w else None)
    return plain if given.not_finite else judge(given, tol, reference) or plain


def _idle(answer: Candidate, tol: float, reference: Optimum) -> Reading | None:
    """Where the optimum is α = 0, as in a wide tube, noise in α has nothing to be small beside.

    Nor has noise in the margins, where the optimum of a ν-SVM has ρ = 0.
    """
    p = answer.problem
    if p.seeks_margin:
        if not (abs(answer.scores).max() <= tol * p.unit and (best := reference())):
            return None
        flat = _Flat(p, answer.alpha, answer.offset, answer.w, answer.scores)
        return None if best.rho else _read(flat, tol)
    if not max(p.Q.magnitude(answer.alpha).max(), abs(answer.scores).max()) <= tol * p.unit:
        return None
    idle = _read(Candidate.of(p, 0 * answer.alpha, answer.offset), tol)
    return idle if idle.certificate.optimal else None


def judge(given: Submission, tol: float, reference: Optimum) -> Reading | None:
    """The most favourable reading; None if w came alone and there is no optimum to compare with."""
    if given.alpha is None:
        return _from_weights(given, tol, reference)
    if given.w is None:
        return _from_multipliers(given, given.alpha, tol, reference)
    p, alpha = given.problem, given.alpha
    answer = placed(Candidate.of(p, alpha, 0 * p.c, given.w), given.b)
    reading = _with_drift(answer, _factor(p).T @ alpha, tol)
    if 8 * _margin_error(p, alpha, of_data=not reading.certificate.optimal).max() <= tol:
        if not reading.certificate.optimal and _drift(answer, literal_w(p, alpha), tol).holds:
            centred = _read(Candidate.of(p, alpha, answer.offset), tol).certificate
            return Reading(answer, _without_drift(answer, centred))
        return reading
    # α is too large to tell a right w from a wrong one, so each has to pass by itself.
    alone = _from_multipliers(replace(given, b=None), alpha, tol, reference)
    if not alone.certificate.optimal:
        return alone
    weights = _from_weights(given, tol, reference)
    return weights and replace(weights, certificate=_worse(weights.certificate, alone.certificate))


def _worse(first: Certificate, passed: Certificate) -> Certificate:
    """`first`, with each KKT residual that holds raised to that of the certificate that passed."""
    pairs = zip(first.conditions[:4], passed.conditions[:4], strict=True)
    larger: dict[str, Any] = {a.key: b for a, b in pairs if a.holds and b.value > a.value}
    return replace(first, **larger)


def _factor(problem: Problem) -> Points:
    """The rows yᵢφ(xᵢ), centred, of a problem that has a w."""
    return problem.Q.factor


def _read(answer: Candidate, tol: float, note: str = "") -> Reading:
    return Reading(answer, certify(answer, tol, exact_zeros=False), note)


def literal_w(p: Problem, alpha: Array) -> Array | None:
    """Σ αᵢ signᵢ φ(xᵢ) on the uncentred data, if the problem has a w."""
    return _factor(p).T @ alpha + (p.sign @ alpha) * p.origin if p.explicit else None


def _margin_error(
    p: Problem, alpha: Array, *, of_data: bool = False, with_b: bool = False
) -> Array:
    """How far the rounding of w = Σαᵢyᵢφ(xᵢ) can move each margin.

    of_data: count the last digit of φ(xᵢ) before centring too. A float differs that much from the
        decimal that was typed, and the answer may be right for either.
    with_b: b is given, so it does not absorb the error of w·origin.
    """
    if not p.explicit:
        return np.zeros(len(alpha))  # the certificate counts the rounding of Qα
    size = abs(_factor(p))
    in_w = 2 * EPS * (size.T @ abs(alpha) + of_data * abs(alpha).sum() * abs(p.origin))
    return np.asarray(size @ in_w + with_b * in_w @ abs(p.origin))


def _widened(answer: Candidate, uncertainty: Array) -> Candidate:
    error = answer.rounding + uncertainty
    return _Known(answer.problem, answer.alpha, answer.offset, answer.w, answer.scores, error)


def _from_multipliers(given: Submission, alpha: Array, tol: float, reference: Optimum) -> Reading:
    p, b = given.problem, given.b
    own, uncertainty = (
        placed(Candidate.of(p, alpha, 0 * p.c), b),
        _margin_error(p, alpha, with_b=b is not None),
    )
    reading = _read(_widened(own, uncertainty), tol)
    if reading.certificate.optimal:
        return reading
    if idle := _idle(own, tol, reference):
        return idle
    if own.w is not None:
        # Centring assumes Σαᵢyᵢ = 0. Where that is off, the solver's own w and b are not.
        w = literal_w(p, alpha)
        answer = _widened(placed(Candidate.of(p, alpha, 0 * p.c, w), b), uncertainty)
        if reading.certificate.stationarity.fails:
            return Reading(answer, _without_drift(answer, reading.certificate))
        if (literal := _read(answer, tol)).certificate.optimal:
            return literal
    uncertainty = _margin_error(p, alpha, of_data=True, with_b=b is not None)
    if b is None:  # the intercept was fitted to the margins, and shares the error of the worst
        error = own.rounding + uncertainty
        uncertainty = uncertainty + error[(alpha > 0) | (own.gradient < error)].max(initial=0)
    reading = _read(_widened(own, uncertainty), tol)
    if any(c.value - 8 * c.rounding > tol for c in reading.certificate.conditions[:4]):
        return reading

    # Rounding is in the way. No float64 α can do better than to lie next to an optimal one.
    if (best := reference()) and (near := _beside(own, b, best.answer, tol)):
        return near
    if not p.two_class_hinge or why_unprovable(p, alpha, UNASKED) or not is_rational(p):
        return reading
    exact, intercept = ExactProblem(p), None if b is None else float(b[0])
    return _rounded_optimum(exact, alpha, intercept, tol) or _exactly(exact, alpha, intercept, tol)


def _without_drift(answer: Candidate, centred: Certificate) -> Certificate:
    """The certificate of an unbalanced α, whose w is right by construction."""
    literal = certify(answer, centred.tol, exact_zeros=False)
    return replace(literal, stationarity=centred.stationarity)


def _beside(own: Candidate, b: Array | None, exact: Candidate, tol: float) -> Reading | None:
    """α with the optimum's margins, if they are its own to within rounding and it then passes."""
    p, alpha = own.problem, own.alpha
    answer = placed(Candidate(p, alpha, exact.offset, exact.w, exact.scores), b)
    error = answer.rounding
    if exact.w is None:  # otherwise the certificate compares α with w
        if (abs(own.scores - exact.scores) > 16 * EPS * p.Q.magnitude(alpha)).any():
            return None
        error = 2 * EPS * (abs(answer.scores) + abs(answer.offset))
    known = _Known(p, alpha, answer.offset, answer.w, answer.scores, error)
    reading = _read(known, tol, _LAST_DIGITS)
    return reading if reading.certificate.optimal else None


def _rounded_optimum(
    exact: ExactProblem, alpha: Array, b: float | None, tol: float
) -> Reading | None:
    """The exact optimum's reading, if α differs from one only in its last bits and b fits it."""
    proof = exact.prove(np.clip(alpha, 0, exact.problem.C), UNASKED)
    if not proof or abs(frozen(proof.alpha) - alpha).max() > 16 * EPS * alpha.max():
        return None
    low, high = map(float, proof.b_interval)  # type: ignore[arg-type]
    if b is not None and max(low - b, b - high) > tol + 2 * EPS * abs(b):
        return None
    return Reading(*from_proof(exact.problem, proof, tol), _LAST_DIGITS)


def _exactly(exact: ExactProblem, alpha: Array, b: float | None, tol: float) -> Reading:
    """The margins of α as it stands, in rational arithmetic."""
    p, scores = exact.problem, exact.scores(rationals(alpha))
    # Take a large intercept out before rounding.
    scores = scores + exact.sign * (-scores[0] * exact.sign[0] if b is None else rationals([b])[0])
    answer = Candidate(p, alpha, frozen([0]), None, frozen([float(s) for s in scores]))
    offset = best_offset(answer) if b is None else frozen([0])
    error = 2 * EPS * (abs(answer.scores) + abs(offset))
    known = _Known(p, alpha, offset, None, answer.scores, error)
    return _read(known, tol, "The margins were computed in exact arithmetic.")


def _from_weights(given: Submission, tol: float, reference: Optimum) -> Reading | None:
    """w passes if it is the optimum's, or if it has multipliers of its own."""
    p, best = given.problem, reference()
    if not best or (best_w := best.answer.w) is None:
        return None
    answer = placed(Candidate.of(p, best.alpha, 0 * p.c, given.w), given.b)
    note = "w is judged with the reference's α."
    certificate = certify(answer, tol, exact_zeros=False)
    reading = Reading(answer, replace(certificate, stationarity=_drift(answer, best_w, tol)), note)
    if reading.certificate.optimal or 8 * _margin_error(p, best.alpha).max() > tol:
        return reading
    # Rows off the margin have α at a bound. On the others, minimise ‖w − Σαᵢyᵢφ(xᵢ)‖.
    off = answer.gradient / answer.unit
    lb, ub = np.where(off < -tol, p.C, 0), np.where(off > tol, 0, p.C)
    if np.isinf(lb).any() or p.softness.any():
        return reading
    fit = QP(p.Q, -answer.scores, A=p.E.T, b=p.c, lb=lb, ub=ub)
    alpha = descend(fit, best.alpha, 1e-9 * tol, 200 + 2 * len(best_w)).x
    note = "w is judged with the α that fits it best."
    fitted = _with_drift(replace(answer, alpha=frozen(alpha)), _factor(p).T @ alpha, tol, note)
    return fitted if fitted.certificate.optimal else reading


def _with_drift(answer: Candidate, wanted: Array, tol: float, note: str = "") -> Reading:
    """The reading in which stationarity is the distance of w from the w that it should be."""
    certificate = certify(answer, tol, exact_zeros=False)
    drift = _drift(answer, wanted, tol)
    stationarity = max(certificate.stationarity, drift, key=float)
    return Reading(answer, replace(certificate, stationarity=stationarity), note)


def _drift(answer: Candidate, wanted: Any, tol: float) -> Residual:
    """w − wanted, by its effect on the margins, in which no two features may cancel."""
    size, drift = abs(_factor(answer.problem)), abs(answer.w - wanted)
    # A constant feature moves no margin, yet its weight must be 0. Count it as the least other.
    spans = dense(size.max(axis=0)).ravel()
    idle = drift[spans == 0].max(initial=0) * (spans[spans > 0].min() if spans.any() else 1)
    # Under a tiny C even w = 0 moves no margin by tol, so measure against the terms of w.
    terms = (size @ (size.T @ abs(answer.alpha))).max() if spans.any() else 1
    unit = answer.unit
    scale = min(unit, max(terms, _FINEST * unit / tol)) if answer.alpha.any() else unit
    return worst("stationarity", (size @ drift + idle) / scale, tol)
