"""Mistakes that give a wrong w. Each is tested by solving the problem that it states."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from qpsvm import clock
from qpsvm.arrays import Array, Points, dense
from qpsvm.problem import Problem, classification
from qpsvm.problem.squared_slack import squared_slack
from qpsvm.solution import Solution
from qpsvm.solving import Options
from qpsvm.verify.audit import wrong_b
from qpsvm.verify.audit.hypotheses import (
    DESCRIPTION,
    FITTED,
    FORMULA,
    LABELS_0_1,
    NEAR,
    Hypothesis,
    another,
    distinct,
    typed,
)
from qpsvm.verify.audit.lost_digits import roundings
from qpsvm.verify.audit.reference import solved
from qpsvm.verify.audit.wrong_kernel import rescaled_features

_SOLVED = 1e-4  # the KKT violation of a mistaken problem's solution that is still far below NEAR


def with_constant(X: Points, value: float) -> Points:
    """X with one more feature, whose weight stands in for b."""
    wider = sparse.hstack([sparse.csr_array(X), np.full((X.shape[0], 1), value)], "csr")
    return wider if sparse.issparse(X) else dense(wider)


class Weights:
    """A submitted w beside the optimum. All solving for variants shares one time limit.

    b plays no part in a fit, so that its own fault cannot hide that of w. It only adds evidence.
    """

    def __init__(self, w: Array, b: float | None, best: Solution, time_limit: float) -> None:
        self.w, self.b, self.best, self.problem = w, b, best, best.problem
        self.optimum = np.asarray(best.answer.w)
        self.features = self.problem.kernel.features(self.problem.X)
        self.deadline = clock.now() + time_limit
        # The weight of a constant feature moves no margin against another, so it tells nothing.
        self.numbers = distinct(w[dense(abs(self.problem.features).sum(axis=0)).ravel() > 0])

    def distance(self, w: Array) -> float:
        """How far the margins lie from those of w, up to an intercept; large ones relatively."""
        p = self.problem
        apart = p.Q.factor @ (self.w - w)
        return float((abs(apart) / np.maximum(p.unit, abs(self.best.margins))).max())

    def descriptions(self) -> Iterator[Hypothesis]:
        """What w is in terms of the optimum, which takes no solve."""
        best, b = self.best.answer, self.b
        for words, low, high in roundings(self.w):
            if ((low <= self.optimum) & (self.optimum <= high)).all():
                sentence = f"w is the optimum, rounded to {words}."
                yield Hypothesis("rounded", 0, sentence, DESCRIPTION, answer=best)
        factor = float(self.w @ self.optimum / (self.optimum @ self.optimum))
        if not (factor and np.isfinite(factor) and self.problem.has_one_intercept):
            return
        misfit = self.distance(factor * self.optimum) / min(1, abs(factor))
        along = b is not None and wrong_b.fits(best, b / factor, max(_SOLVED, 3 * misfit))
        if self.problem.task == "binary" and not another(-factor) and (along or b is None):
            classes = self.problem.data.classes
            sentence = f"The classes are swapped: −w and −b are optimal. Here +1 is {classes[1]}."
            yield Hypothesis("classes-swapped", self.distance(-self.optimum), sentence, DESCRIPTION)
        elif factor > 0 and another(factor) and along and (b or len(self.w) > 1):
            sentence = (
                f"The boundary is the optimal one, but is not rescaled: w and b are {factor:.6g} "
                "times the optimum. Divide both by that, so that the margins are ±1."
            )
            yield Hypothesis("not-rescaled", misfit, sentence, DESCRIPTION, FITTED)

    def other_problems(self) -> Iterator[Hypothesis]:
        p, X, C = self.problem, self.features, self.problem.C
        if (
            self.b is not None and self.b >= 1
        ):  # with yᵢ = 0 no plane helps, and b ≥ 1 suits the rest
            yield Hypothesis("labels-0-1", self.distance(0 * self.w), LABELS_0_1, 0, FORMULA)
        is_optimum = "w is the optimum of that problem"
        no_b = "intercept is missing, as when the dual lacks its equality"
        yield self._tested("no-equality", self._without_b(X), f"The {no_b}: {is_optimum}.")
        like_w = "intercept is penalised, like a weight"
        found = self._without_b(with_constant(X, 1))
        yield self._tested("penalised-intercept", found, f"The {like_w}: {is_optimum}.")
        for words, Z in rescaled_features(p) if p.kernel.is_linear else ():
            sentence = f"The features were rescaled: w is the optimum once each is given {words}."
            yield self._tested("standardised", self._solved(self._stated(Z, C)), sentence)
        if p.hard:
            return
        yield self._tested(
            "no-upper-bound",
            self._with(np.inf * C),
            "No slack was allowed, or C is much larger: w is the hard margin's.",
        )
        sentence = "The ½ was dropped, or C halved: w minimises ‖w‖² + C Σξᵢ."
        yield (halved := self._tested("half-dropped", self._with(C / 2), sentence))
        for factor in (0.4, 0.6) if halved.misfit < NEAR else ():  # w may stand still as C moves
            sentence = (
                f"C is another: w is the optimum for C = {factor * C.min():.4g}, among others."
            )
            yield self._tested("other-C", self._with(factor * C), sentence)
        sentence = "The ½ was dropped: w belongs to the α that maximises Σαᵢ − αᵀQα."
        yield self._tested("half-dropped", self._with(2 * C), sentence, share=0.5)
        for factor, text in (1, "C Σξᵢ²"), (0.5, "½C Σξᵢ²"):
            sentence = f"The hinge is squared: w is the optimum with {text} in place of C Σξᵢ."
            found = self._solved(self._stated(X, factor * C, squared=True))
            yield self._tested("squared-hinge", found, sentence)
        for name, Z, fault in (
            ("liblinear", with_constant(X, 1), like_w),
            ("squared-hinge", X, no_b),
        ):
            sentence = f"The hinge is squared and the {fault}: {is_optimum}."
            yield self._tested(name, self._without_b(Z, squared=True), sentence)

    def cut_off(self) -> Iterator[Hypothesis]:
        alpha = self.best.alpha
        for cut in 10.0 ** np.arange(-8, -2):
            if lost := int(((alpha > 0) & (alpha <= cut)).sum()):
                w = self.features.T @ (self.problem.sign * alpha * (alpha > cut))
                sentence = (
                    f"A cut-off lost support vectors: w is Σαᵢyᵢxᵢ without the {lost} whose α is "
                    f"below {cut:g}."
                )
                yield Hypothesis("cut-off", self.distance(w), sentence, self.numbers, FITTED)

    def other_C(self) -> Iterator[Hypothesis]:
        """‖w‖ grows with C, so at most one stretch of C gives the submitted length."""
        p = self.problem
        C = np.full(len(p.C), self.best.alpha.max()) if p.hard else p.C
        solution_at = cache(lambda log_factor: self._with(C * np.exp(log_factor)))

        def too_long(log_factor: float) -> float:
            if not (found := solution_at(log_factor)):
                raise ValueError
            return float(found.answer.squared_norm**0.5 - np.linalg.norm(self.w))

        try:
            end = -16 if too_long(0) > 0 else 10
            log_factor = brentq(too_long, 0, end, xtol=1e-6, maxiter=30, disp=False)
        except ValueError:  # no C gives that length, or time is up
            return
        other = C * np.exp(log_factor)
        if another(other / p.C):
            sentence = f"C is another: w is the optimum for C = {other.min():.4g}."
            found = self._tested("other-C", solution_at(log_factor), sentence)
            numbers = found.numbers - 1 + (typed(other.min(), 1e-4) and found.numbers > 1)
            yield replace(found, numbers=numbers, demand=FITTED, fitted=True)

    def _tested(
        self, name: str, found: Solution | None, sentence: str, share: float = 1.0
    ) -> Hypothesis:
        """That w is this share of the weights that were found, but for a constant feature's."""
        if not found or found.w is None:
            return Hypothesis(name, np.inf, sentence, 0)
        misfit = self.distance(share * found.w[: len(self.w)])
        answer = found.answer if len(found.intercepts) else None
        # The b that was found is one more number to match, unless it could have been any of many.
        b = found.b if len(found.w) == len(self.w) else found.w[-1]
        matches = bool(self.b and abs(self.b - b) <= max(_SOLVED, 3 * misfit))
        numbers = self.numbers + matches  # one alone is matched by some C as well
        return Hypothesis(name, misfit, sentence, numbers if numbers > 1 else 0, answer=answer)

    def _stated(self, X: Points, C: Array, squared: bool = False) -> Problem:
        y = self.problem.sign
        return squared_slack(X, y, None, 1, C) if squared else classification(X, y).with_C(C)

    def _with(self, C: Array) -> Solution | None:
        return self._solved(self._stated(self.features, C))

    def _without_b(self, X: Points, squared: bool = False) -> Solution | None:
        return self._solved(self._stated(X, self.problem.C, squared).without_intercept())

    def _solved(self, problem: Problem) -> Solution | None:
        if (left := self.deadline - clock.now()) <= 0:
            return None
        found = solved(problem, Options(time_limit=left))
        return found if found and found.certificate.violation < _SOLVED else None
