"""Somebody else's answer, checked on its way in."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qpsvm.arrays import Array, dense, frozen
from qpsvm.check.certificate import Candidate
from qpsvm.errors import InputError
from qpsvm.problem import Problem
from qpsvm.problem.nu import Nu
from qpsvm.solving.offsets import best_offset, placed

_ROUNDED = 1e-9  # the share of Σα that a solver's own sums may have lost


@dataclass(frozen=True, eq=False)
class Submission:
    """α, w or both, with or without b. The numbers may be anything, NaN included."""

    problem: Problem
    alpha: Array | None = None
    b: Array | None = None  # one per intercept of the problem
    w: Array | None = None

    @classmethod
    def of(
        cls,
        problem: Problem,
        alpha: Any = None,
        b: Any = None,
        w: Any = None,
        support: Any = None,
        coef: Any = None,
    ) -> "Submission":
        """`coef` is α with its sign in f. With `support`, either is of those rows only."""
        if alpha is None and w is None and coef is None:
            raise InputError("There is no answer to audit. Pass alpha, coef, w, model or history.")
        if alpha is not None and coef is not None:
            raise InputError("`alpha` and `coef` say the same. Pass one of them.")
        signed = alpha is None or np.shape(alpha) != problem.sign.shape
        if coef is not None:
            alpha = _from_coefficients(problem, _spread(coef, "coef", support, problem.X.shape[0]))
        elif alpha is not None:
            alpha = _multipliers(problem, alpha, support)
        elif support is not None:
            raise InputError("`support` names the rows of `alpha` or `coef`. Pass one of them too.")
        w = None if w is None else _weights(problem, w)
        if isinstance(problem, Nu) and alpha is not None:
            alpha, b, w = _completed(problem, alpha, b, w, signed)
        return cls(problem, alpha, None if b is None else _intercepts(problem, b), w)

    def without_b(self) -> "Submission":
        """α alone, or else w alone."""
        return replace(self, b=None, w=self.w if self.alpha is None else None)

    @property
    def single_b(self) -> float | None:
        """b, if it was given and is the problem's one intercept."""
        return float(self.b[0]) if self.b is not None and self.problem.has_one_intercept else None

    @property
    def unit(self) -> float:
        """The size of its margins: the problem's, or the ρ that it claims."""
        rho = -self.b[-1] if self.problem.seeks_margin and self.b is not None else 0
        return float(rho) if rho > 0 else self.problem.unit

    @property
    def not_finite(self) -> list[str]:
        """The parts that hold NaN, infinity, or numbers whose squares would overflow."""
        parts: dict[str, Any] = {"α": self.alpha, "b": self.b, "w": self.w}
        return [k for k, v in parts.items() if v is not None and not (np.abs(v) < 1e100).all()]


@np.errstate(all="ignore")  # a diverged solver's numbers may overflow
def _completed(p: Nu, alpha: Array, b: Any, w: Array | None, signed: bool) -> tuple[Any, Any, Any]:
    """An answer to a ν-SVM as solvers keep it, made into α, both intercepts and w.

    A classifier is the same at any scale, so it is brought to Σα = νn. ρ or ε is the best for b.
    """
    b = None if b is None else _real(b, "b", "a number").ravel()
    if p.seeks_margin and 0 < (scale := p.c[1] / alpha.sum()) < np.inf:
        alpha = scale * alpha
        b, w = (None if part is None else scale * part for part in (b, w))
    if not np.isfinite(alpha).all():
        return alpha, None, w
    answer = Candidate.of(p, alpha, [0, 0])
    answer = (
        placed(answer, None)
        if b is None
        else answer.with_offset(np.r_[b[:1].sum(), 0] + answer.shift)
    )
    if signed and not p.seeks_margin:
        alpha = _with_overlap(answer)
    if b is not None and len(b) == 1:
        last = -answer.squared_norm / p.c[1] if p.seeks_margin else 0
        answer = replace(answer, alpha=alpha).with_offset([answer.offset[0], last])
        b = np.r_[b, best_offset(answer, slice(1, 2))[1]]
    return frozen(alpha), b, w


def _with_overlap(answer: Candidate) -> Array:
    """α and α* from α − α*. Where ε = 0, rows that f fits exactly hold the rest of Σα in both."""
    p, n = answer.problem, len(answer.alpha) // 2
    order = np.argsort(abs(answer.gradient[:n] - answer.offset[1]), kind="stable")
    room = (p.C[:n] - np.maximum(answer.alpha[:n], answer.alpha[n:])).clip(min=0)[order]
    lacking = (p.c[1] - answer.alpha.sum()) / 2
    overlap = np.zeros(n)
    if lacking > _ROUNDED * p.c[1]:
        overlap[order] = np.clip(lacking - (np.cumsum(room) - room), 0, room)
    return np.asarray(answer.alpha + np.tile(overlap, 2))


def _multipliers(p: Problem, alpha: Any, support: Any) -> Array:
    m, n = len(p.sign), p.X.shape[0]
    if m == n:
        return _spread(alpha, "alpha", support, m)
    # A point has several constraints, as in regression. One number for it can only be α − α*.
    if support is not None or _real(alpha, "alpha", "numbers").size == n:
        return _from_coefficients(p, _spread(alpha, "alpha", support, n))
    return numbers(alpha, "alpha", m, f"one per constraint, or {n} signed coefficients as `coef`")


def _from_coefficients(p: Problem, coef: Array) -> Array:
    """The α with f = Σ coefᵢ K(xᵢ, ·) + b. Of a point's two constraints, one is then idle."""
    alpha = p.sign * coef[p.index]
    constraints = np.bincount(p.index, minlength=len(coef))
    sides = np.bincount(p.index, p.sign, len(coef))
    if ((constraints != 1) & ((constraints != 2) | (sides != 0))).any():
        raise InputError("Coefficients do not fix this problem's α. Pass one α per constraint.")
    return frozen(np.where(constraints[p.index] == 2, np.maximum(alpha, 0), alpha))


def _spread(values: Any, name: str, support: Any, size: int) -> Array:
    """A number for every row, from those of all rows or of the `support` rows."""
    if support is None:
        hint = "one per row of X, or name the rows of the support vectors in `support`"
        return numbers(values, name, size, hint)
    rows = np.ravel(support)
    if rows.dtype == bool and len(rows) == size:
        rows = np.flatnonzero(rows)
    rows = _real(rows, "support", "row numbers")
    if not np.isin(rows, np.arange(size)).all() or len(np.unique(rows)) < len(rows):
        raise InputError(
            f"`support` must hold distinct row numbers from 0 to {size - 1}. If yours count from "
            "1, subtract 1."
        )
    spread = np.zeros(size)
    spread[rows.astype(int)] = numbers(values, name, len(rows), "one per row in `support`")
    return frozen(spread)


def _intercepts(p: Problem, b: Any) -> Array:
    k, given = len(p.c), _real(b, "b", "a number").ravel()
    if k == 0 and given.any():
        raise InputError("This problem has no intercept. Leave out b, or pass 0.")
    if k == 0:
        return frozen([])
    if p.task == "argmax" and len(given) == k + 1:  # only differences matter: the first is 0
        return frozen(given[1:] - given[0])
    return numbers(b, "b", k, "a number" if k == 1 else "one per intercept")


def _weights(p: Problem, w: Any) -> Array:
    if not p.explicit:
        raise InputError(f"The kernel {p.kernel} has no w to check. Pass alpha.")
    if p.task == "argmax":  # a row per class
        w = _real(w, "w", "a row per class").ravel()
    size = len(p.in_all_columns(p.origin))
    weights = numbers(w, "w", size, "one per feature, and the intercept as b")
    if p.columns is None:
        return weights
    # The empty column stands for all that were dropped.
    return np.append(weights[p.columns], np.linalg.norm(np.delete(weights, p.columns)))


def _real(values: Any, name: str, hint: str) -> Array:
    try:
        if np.iscomplexobj(array := dense(values)):
            raise TypeError("they are complex")
        return array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers ({error}). Pass {hint}.") from None


def numbers(values: Any, name: str, size: int, hint: str) -> Array:
    """A private copy of a flat list, a row or a column."""
    array = _real(values, name, hint)
    if array.size != size or (size and max(array.shape, default=1) != size):
        raise InputError(f"{name} has shape {array.shape}, but {size} is needed. Pass {hint}.")
    return frozen(array.ravel())
