"""Mistakes that give a wrong w. Each is tested by solving the problem that it states."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from qpsvm.arrays import Array, Points, dense
from qpsvm.formulations import HardMarginPrimal, SoftMarginPrimal
from qpsvm.formulations.squared_slack import SquaredSlackPrimal
from qpsvm.solution import Solution
from qpsvm.verify.auditing.hypotheses import FITTED, Hypothesis
from qpsvm.verify.auditing.reference import attempt
from qpsvm.verify.auditing.wrong_alpha import LABELS_0_1


@dataclass(frozen=True, eq=False)
class Weights:
    """A submitted w and b beside the optimum. Solving for variants stops at the deadline."""

    w: Array
    b: float | None
    best: Solution
    deadline: float

    @property
    def features(self) -> Points:
        return self.best.problem.kernel.features(self.best.problem.X)

    def distance(self, w: Array, b_interval: tuple[float, float] = (-np.inf, np.inf)) -> float:
        """How far the margins lie from those of w, with any b of the interval."""
        p = self.best.problem
        apart = float((abs(p.Q.factor) @ abs(self.w - w)).max())
        if self.b is None:
            return apart
        b = self.b + (self.w - w) @ p.origin
        return float(max(apart, abs(b - np.clip(b, *b_interval))))

    def other_problems(self, intercept_scaling: float) -> Iterator[Hypothesis]:
        p, optimum = self.best.problem, np.asarray(self.best.w)
        low, high = self.best.b_interval or (0, 0)
        yield Hypothesis(
            "classes-swapped",
            self.distance(-optimum, (-high, -low)),
            f"The classes are swapped: −w and −b are optimal. Here +1 is {p.data.classes[1]}.",
        )
        if self.b is not None:  # with yᵢ = 0 no plane helps, and b ≥ 1 satisfies the other class
            misfit = self.distance(0 * self.w, (1, np.inf))
            yield Hypothesis("labels-0-1", misfit, LABELS_0_1, 1000)
        yield Hypothesis(
            "no-equality",
            self._without_intercept(None, squared=False),
            "The intercept is missing, or in the dual the equality constraint: w is the optimum "
            "with b fixed at 0.",
        )
        penalised = "The intercept is penalised, as a constant feature's weight"
        yield Hypothesis(
            "penalised-intercept",
            self._without_intercept(intercept_scaling, squared=False),
            f"{penalised}: w and b are the optimum of that problem.",
        )
        if p.hard:
            return
        yield Hypothesis(
            "no-upper-bound",
            self._from(self._solved(self.features, p.sign, np.inf * p.C)),
            "No slack was allowed, as when the bound α ≤ C is missing: w is the hard margin's.",
        )
        for factor, how in (0.5, "‖w‖² in the primal"), (2, "αᵀQα in the dual"):
            # Without its ½ the dual gives half of the α, and of the w, that belong to 2C.
            found = self._solved(self.features, p.sign, factor * p.C)
            if found and found.w is not None:
                misfit = self._from(found) if factor < 1 else self.distance(found.w / 2)
                sentence = f"The ½ was dropped: w is the optimum with {how}"
                yield Hypothesis(
                    "half-dropped", misfit, sentence + ", or for C/2" * (factor < 1) + "."
                )
        squared = "The hinge is squared"
        for factor, text in (1, "C Σξᵢ²"), (0.5, "½C Σξᵢ²"):
            found = self._solved(self.features, p.sign, factor * p.C, squared=True)
            sentence = f"{squared}: w is the optimum with {text} in place of C Σξᵢ."
            yield Hypothesis("squared-hinge", self._from(found), sentence)
        yield Hypothesis(
            "liblinear",
            self._without_intercept(intercept_scaling, squared=True),
            f"{squared}, and {penalised.lower()}: w and b are the optimum of that problem, which "
            "is LinearSVC's.",
        )
        yield Hypothesis(
            "squared-hinge",
            self._without_intercept(None, squared=True),
            f"{squared}, and b is fixed at 0: w is the optimum of that problem.",
        )

    def other_numbers(self) -> Iterator[Hypothesis]:
        yield from self._other_C()
        p, alpha = self.best.problem, self.best.alpha
        for cut in 10.0 ** np.arange(-8, -1):
            if lost := int(((alpha > 0) & (alpha <= cut)).sum()):
                w = self.features.T @ (p.sign * alpha * (alpha > cut))
                sentence = (
                    f"A cut-off lost support vectors: w is Σαᵢyᵢxᵢ without the {lost} whose α is "
                    f"below {cut:g}."
                )
                yield Hypothesis("cut-off", self.distance(w), sentence, FITTED)

    def _other_C(self) -> Iterator[Hypothesis]:
        """‖w‖ grows with C, so at most one stretch of C gives the submitted length."""
        p = self.best.problem
        C = np.full(len(p.C), self.best.alpha.max()) if p.hard else p.C
        tried: dict[float, Solution] = {}

        def too_long(log_factor: float) -> float:
            if not (found := self._solved(self.features, p.sign, C * np.exp(log_factor))):
                raise ValueError
            tried[log_factor] = found
            return float(found.answer.squared_norm**0.5 - np.linalg.norm(self.w))

        try:
            end = -16 if too_long(0) > 0 else 10
            log_factor = brentq(too_long, 0, end, xtol=1e-7, maxiter=40, disp=False)
        except ValueError:  # no C gives that length, or time is up
            return
        sentence = f"C is another: w is the optimum for C = {C.min() * np.exp(log_factor):.4g}."
        yield Hypothesis("other-C", self._from(tried[log_factor]), sentence, FITTED)

    def _from(self, found: Solution | None) -> float:
        if not found or found.w is None or found.b_interval is None:
            return np.inf
        return self.distance(found.w, found.b_interval)

    def _without_intercept(self, constant: float | None, *, squared: bool) -> float:
        """The distance from the SVM through the origin, with a constant feature if one is given."""
        p, X = self.best.problem, self.features
        if constant is not None:
            X = sparse.hstack([sparse.csr_array(X), np.full((len(p.C), 1), constant)], "csr")
        X = X if sparse.issparse(p.X) else dense(X)
        # With every point's mirror image in the other class, at half the price, b = 0 is optimal.
        both = sparse.vstack([X, -X], "csr") if sparse.issparse(X) else np.vstack([X, -X])
        found = self._solved(both, np.r_[p.sign, -p.sign], np.tile(p.C / 2, 2), squared)
        if not found or found.w is None:
            return np.inf
        if constant is None:
            return self.distance(found.w)
        return self.distance(found.w[:-1], (found.w[-1] * constant,) * 2)

    def _solved(self, X: Points, y: Array, C: Array, squared: bool = False) -> Solution | None:
        if (left := self.deadline - time.monotonic()) <= 0:
            return None
        if np.isinf(C).all():
            found = attempt(HardMarginPrimal(X, y), 1e-8, left)
        else:
            form = SquaredSlackPrimal if squared else SoftMarginPrimal
            found = attempt(form(X, y, weights=C), 1e-8, left)
        return found if found and found.certificate.violation < 1e-4 else None
