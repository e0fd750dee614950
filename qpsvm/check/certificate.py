"""The KKT conditions of a problem, recomputed from its data. Nothing here trusts a solver."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qpsvm.arrays import EPS, Array, frozen
from qpsvm.check.tolerances import FLAT, KERNEL_MISMATCH, LARGEST_GAP, SAMPLED_VALUES
from qpsvm.kernels.arithmetic import FLOATS
from qpsvm.problem import Problem
from qpsvm.qp.residuals import Residual, worst
from qpsvm.text import Printable, Table, figure, json_ready


@dataclass(frozen=True, eq=False)
class Candidate:
    """An answer to a problem, right or wrong: the multipliers α and the model (w, b).

    `offset` is b as seen from the problem's origin, b + w·origin. `w` is None exactly when the
    problem is not explicit.
    """

    problem: Problem
    alpha: Array
    offset: Array
    w: Array | None
    known_scores: Array | None  # None if they wait until they are needed

    @classmethod
    def of(cls, problem: Problem, alpha: Any, offset: Any, w: Any = None) -> "Candidate":
        """w defaults to Σ αᵢ signᵢ φ(xᵢ)."""
        answer = cls.unscored(problem, alpha, offset, w)
        return answer.with_offset(answer.offset)

    @classmethod
    def unscored(cls, problem: Problem, alpha: Any, offset: Any, w: Any = None) -> "Candidate":
        """As `of`, without the pass over the kernel that the scores take."""
        alpha = frozen(alpha)
        if problem.explicit and w is None:
            w = problem.features.T @ problem.Q.coefficients(alpha)
        return cls(
            problem, alpha, frozen(np.ravel(offset)), frozen(w) if problem.explicit else None, None
        )

    @cached_property
    def scores(self) -> Array:
        """The margins without the intercepts."""
        p = self.problem
        if self.known_scores is not None:
            return self.known_scores
        if self.w is not None:
            return frozen(p.Q.factor @ self.w)
        scores = p.Q @ self.alpha - p.softness * self.alpha
        if not agrees_with_numpy(p, self.alpha, scores):
            scores = _plain_scores(p, self.alpha, np.arange(len(scores)))
        return frozen(scores)

    def with_offset(self, offset: Any) -> "Candidate":
        return Candidate(self.problem, self.alpha, frozen(np.ravel(offset)), self.w, self.scores)

    @property
    def shift(self) -> Array | float:
        """offset − b."""
        return self.problem.shift(self.w)

    @cached_property
    def margins(self) -> Array:
        return frozen(self.scores + self.problem.E @ self.offset)

    @cached_property
    def gradient(self) -> Array:
        """The dual's gradient: ≥ 0 where α = 0, = 0 where α is free, ≤ 0 where α = C."""
        return frozen(self.margins + self.problem.softness * self.alpha - self.problem.target)

    @cached_property
    def rounding(self) -> Array:
        """How far rounding can have moved each margin: a few ε times the sum of its terms."""
        p = self.problem
        if self.w is None:
            terms = p.Q.magnitude(self.alpha)
        else:
            terms = abs(p.Q.factor) @ abs(self.w)
            if not p.kernel.is_linear:  # φ(x) was rounded before it was centred
                terms += abs(p.origin) @ abs(self.w)
        return frozen(2 * EPS * (terms + abs(p.E) @ abs(self.offset) + abs(p.target)))

    @cached_property
    def w_rounding(self) -> Array:
        """How far the rounding of Σ αᵢ signᵢ φ(xᵢ) could move each margin, if w were not kept."""
        if self.w is None:
            return np.zeros(len(self.alpha))
        size = abs(self.problem.Q.factor)
        return frozen(EPS * (size @ (size.T @ abs(self.alpha))))

    @cached_property
    def squared_norm(self) -> float:
        """‖w‖²."""
        return max(0.0, float(self.alpha @ self.scores if self.w is None else self.w @ self.w))

    @property
    def rho(self) -> float:
        """The level that a classifier's margins aim at: 1, unless the problem seeks it."""
        return 0.0 - float(self.offset[-1]) if self.problem.seeks_margin else 1.0

    @cached_property
    def noise(self) -> float:
        """The size up to which a score, or ρ, is zero to within rounding."""
        return FLAT * float((self.rounding + self.w_rounding).max())

    @cached_property
    def flat(self) -> bool:
        """Whether ρ, w and Σ αᵢ signᵢ φ(xᵢ) are all zero to within rounding."""
        if not self.rho <= self.noise:
            return False
        of_alpha = self.scores if self.w is None else self.problem.Q @ self.alpha
        return bool(max(abs(self.scores).max(), abs(of_alpha).max()) <= self.noise)

    @cached_property
    def unit(self) -> float:
        """The size of a margin, to which `tol` is relative. Where w = 0, ρ is no measure."""
        if not self.problem.seeks_margin or self.flat:
            return self.problem.unit
        return max(self.rho, float(self.rounding.max()), EPS * EPS * self.problem.unit)

    @property
    def free(self) -> Array:
        return np.asarray((self.alpha > 0) & (self.alpha < self.problem.C))

    @property
    def largest(self) -> float:
        """The size of α, against which its errors are measured."""
        return float(abs(self.alpha).max()) or float(self.problem.C.min())

    def off_bounds(self, exact_zeros: bool) -> tuple[Array, Array]:
        """How firmly each α stands off 0 and off C, from 0 to 1.

        An interior point never has α exactly at a bound. Without `exact_zeros`, a row's violation
        counts in proportion to how far its α stands from the bound that would excuse it.
        """
        p, alpha = self.problem, self.alpha
        if exact_zeros:
            return alpha > 0, alpha < p.C
        reach = influence(p.Q.diagonal(), self.largest, self.squared_norm, self.unit)
        return np.clip(abs(alpha) * reach, 0, 1), np.clip((p.C - alpha) * reach, 0, 1)

    def offset_interval(self) -> tuple[float, float]:
        """The offsets that α's partition allows, for one intercept: a point if any α is free."""
        p = self.problem
        if self.free.any():
            return float(self.offset[0]), float(self.offset[0])
        on_margin = self.offset[0] - self.gradient / p.E[:, 0]
        below = (self.alpha <= 0) == (p.E[:, 0] > 0)
        low, high = on_margin[below].max(initial=-np.inf), on_margin[~below].min(initial=np.inf)
        return float(min(low, high)), float(max(low, high))

    def centred_offset(self) -> "Candidate":
        """The same answer with b at the midpoint of its interval, or at its one finite end."""
        if len(self.offset) != 1:
            move = self.problem.centring(self.alpha < self.problem.C, self.alpha > 0, self.gradient)
            return self.with_offset(self.offset + move)
        ends = [end for end in self.offset_interval() if np.isfinite(end)]
        return self.with_offset(np.mean(ends)) if ends else self


def influence(diagonal: Array, largest: float, squared_norm: float, unit: float) -> Array:
    """For each α, one over the distance from a bound at which it counts as fully off it.

    An α matters beside the largest, or by its effect Qᵢᵢαᵢ on its own margin. But ½‖w − w*‖² is
    at most Σ αᵢ·gradientᵢ, so it need not count for more than α/‖w‖².
    """
    effect = diagonal / unit
    effect = effect / np.maximum(1, effect * squared_norm / unit)
    return np.asarray(np.maximum(1 / largest, effect) + np.finfo(float).tiny)


def agrees_with_numpy(problem: Problem, alpha: Array, scores: Array) -> bool:
    """Whether plain numpy gives the same scores, on every row of a small problem or on a sample.

    The solvers all take their kernel values from one compiled loop, so a fault there would be
    unanimous. Where the two differ, the certificate takes all its values from numpy.
    """
    count = max(16, SAMPLED_VALUES // max(1, int(np.count_nonzero(alpha))))
    rows = np.linspace(0, len(alpha) - 1, min(count, len(alpha))).astype(int)
    apart = abs(_plain_scores(problem, alpha, rows) - scores[rows])
    return not (apart > KERNEL_MISMATCH * problem.Q.magnitude(alpha)[rows]).any()


def _plain_scores(problem: Problem, alpha: Array, rows: Array) -> Array:
    """signᵢ Σⱼ αⱼ signⱼ K(xᵢ, xⱼ), with no compiled code of ours."""
    kernel, X = problem.source
    coef = problem.Q.coefficients(alpha)
    used = np.flatnonzero(coef)
    if not len(used):
        return np.zeros(len(rows))
    parts = np.array_split(problem.index[rows], len(rows) // 256 + 1)
    sums = [kernel.evaluate(X, part, used, FLOATS) @ coef[used] for part in parts]
    return np.asarray(problem.sign[rows] * np.concatenate(sums))


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Printable):
    """The five conditions of optimality. docs/verdicts.md defines each."""

    primal_feasibility: Residual
    dual_feasibility: Residual
    stationarity: Residual
    complementary_slackness: Residual
    duality_gap: Residual
    primal: float
    dual: float
    objective: float  # the Lagrangian, whose error is of second order
    tol: float
    source_rows: Array | None = None  # the numbers under which the table shows rows
    exact: bool = False  # the conditions were proven in rational or ball arithmetic
    noun: str = "row"  # what the table calls them

    @property
    def conditions(self) -> tuple[Residual, ...]:
        return tuple(value for value in vars(self).values() if isinstance(value, Residual))

    @property
    def optimal(self) -> bool:
        return self.exact or all(condition.holds for condition in self.conditions)

    @property
    def refuted(self) -> bool:
        """Whether a condition fails beyond rounding."""
        return not self.exact and any(condition.fails for condition in self.conditions)

    @property
    def gap(self) -> float:
        """(primal − dual) / |primal|."""
        return self.duality_gap.value

    @property
    def violation(self) -> float:
        """The largest KKT residual."""
        return max(condition.value for condition in self.conditions[:4])

    def parts(self) -> list[str | Table]:
        def as_shown(c: Residual) -> Residual:
            if c.row is None or self.source_rows is None:
                return c
            return replace(c, row=int(self.source_rows[c.row]))

        return [condition_table(tuple(map(as_shown, self.conditions)), self.exact, self.noun)]

    def to_dict(self) -> Any:
        conditions = {c.key: c.to_dict() for c in self.conditions}
        fields = {
            name: value for name, value in vars(self).items() if name not in ("source_rows", "noun")
        }
        return json_ready(fields | conditions | {"optimal": self.optimal})


def condition_table(
    conditions: tuple[Residual, ...], exact: bool = False, noun: str = "row"
) -> Table:
    rows = [["condition", "residual", "rounding", "limit", f"worst {noun}", ""]]
    for c in conditions:
        numbers = (figure(value, ".1e") for value in (c.value, c.rounding, c.limit))
        state = "holds exactly" if exact else c.state
        rows.append([c.name, *numbers, "–" if c.row is None else str(c.row), state])
    return Table(rows, left=(0, 5))


def certify(answer: Candidate, tol: float, *, exact_zeros: bool = True) -> Certificate:
    """Check an answer. `tol` bounds each violation, in margins or relative to the size of α."""
    p, alpha = answer.problem, answer.alpha
    gradient, rounding = answer.gradient / answer.unit, answer.rounding / answer.unit
    off_zero, off_C = answer.off_bounds(exact_zeros)
    miss = p.E.T @ alpha - p.c
    drift = np.zeros(0) if answer.w is None else answer.w - p.Q.factor.T @ alpha
    primal, gap = min(
        _bounds(answer, t * answer.margins, t, drift, miss) for t in _stretches(answer)
    )
    size = primal
    if not p.separates:
        # No stretch mends a tube, and a huge C would multiply a miss within tol. It is priced at
        # the largest α instead, as if C were no higher than it needs to be.
        met = (alpha < p.C) & (gradient < 0) & (gradient >= -tol) & (p.softness == 0)
        size, gap = _bounds(answer, np.where(met, p.target, answer.margins), 1.0, drift, miss)
        gap += (answer.largest - alpha[met]) @ -answer.gradient[met]
    lagrangian = (
        answer.squared_norm / 2
        + p.c @ answer.offset
        - alpha @ (answer.gradient - p.softness * alpha / 2)
    )

    def on_data(condition: Residual) -> Residual:
        row = condition.row
        return replace(condition, row=None if row is None else int(p.rows[row]))

    return Certificate(
        on_data(worst("primal feasibility", -gradient * off_C, tol, rounding * off_C)),
        on_data(worst("dual feasibility", np.maximum(-alpha, alpha - p.C) / answer.largest, tol)),
        on_data(_stationarity(answer, drift, miss, tol)),
        on_data(worst("complementary slackness", gradient * off_zero, tol, rounding * off_zero)),
        _gap(answer, size, gap, tol, exact_zeros),
        primal=primal,
        dual=float(lagrangian + answer.offset @ miss - drift @ drift / 2),
        objective=float(lagrangian),
        tol=tol,
        source_rows=p.source_rows,
        noun=p.noun,
    )


def _stationarity(answer: Candidate, drift: Array, miss: Array, tol: float) -> Residual:
    """The worse of miss = Eᵀα − c, relative to its terms, and drift = w − Σ αᵢ signᵢ φ(xᵢ)."""
    p, alpha = answer.problem, abs(answer.alpha)
    scale = np.maximum(abs(p.E).T @ alpha, max(alpha.max(), np.finfo(float).tiny))
    in_b = Residual("stationarity", float(abs(miss / scale).max(initial=0)), tol)
    if answer.w is None:
        return in_b
    # The drift counts by its effect on the margins. No α in float64 can do better than the
    # rounding of its sum, so only the excess counts here; the gap counts all of it.
    size = abs(p.Q.factor)
    excess = np.maximum(abs(drift) - 16 * EPS * (size.T @ alpha + abs(answer.w)), 0)
    in_w = worst("stationarity", size @ excess / answer.unit, tol)
    return in_b if in_b.value >= in_w.value else in_w


def _stretches(answer: Candidate) -> list[float]:
    """The factors t at which to try the primal objective at (tw, tb).

    Any model bounds the optimum from above, so t = 1 is always tried. If a row with α < C falls
    short of its margin, t = max targetᵢ / mᵢ over such rows is tried too. That makes a hard margin
    feasible, and keeps a huge C from multiplying a miss in the last digit.
    """
    p = answer.problem
    short = (answer.alpha < p.C) & (answer.gradient < 0) & (answer.margins > 0)
    if not short.any():
        return [1.0]
    t = float((p.target[short] / answer.margins[short]).max()) * (1 + 4 * EPS)
    return [1.0, t] if np.isfinite(t * t) else [1.0]


def _bounds(
    answer: Candidate, margins: Array, t: float, drift: Array, miss: Array
) -> tuple[float, float]:
    """The primal objective at (tw, tb) with these margins, and its gap in terms that do not cancel.

    primal − dual = Σ [lossᵢ(ξᵢ) − αᵢξᵢ + ½ softnessᵢ αᵢ²] + ½‖w − w(α)‖² − b·(Eᵀα − c)
    """
    p, alpha = answer.problem, answer.alpha
    xi = p.target - margins
    best = np.divide(xi, p.softness, out=np.where(xi > 0, np.inf, 0), where=p.softness > 0)
    best = np.clip(best, 0, p.C)  # the α that attains the loss
    if np.isinf(best).any():
        return np.inf, np.inf
    primal = t * t * answer.squared_norm / 2 + t * p.c @ answer.offset
    primal += best @ (xi - p.softness * best / 2)
    apart = (t - 1) ** 2 * answer.squared_norm + drift @ drift
    if answer.w is not None:
        apart += 2 * (t - 1) * answer.w @ drift
    gap = (best - alpha) @ (xi - p.softness * (best + alpha) / 2)
    return float(primal), float(gap + apart / 2 - t * answer.offset @ miss)


def _gap(answer: Candidate, primal: float, gap: float, tol: float, finished: bool) -> Residual:
    """The relative gap, against the gap that margins within tol can leave."""
    p, alpha, slack = answer.problem, abs(answer.alpha), tol * answer.unit
    if np.isinf(primal):
        return Residual("duality gap", np.inf, tol)
    near = (answer.gradient < 0) & (answer.gradient >= -slack) & np.isfinite(p.C)
    allowed = 2 * slack * alpha.sum() - p.C[near] @ answer.gradient[near]
    rounding = float(alpha @ answer.rounding)
    if answer.w is not None:  # the dual has ½‖Σ αᵢ signᵢ φ(xᵢ)‖², of a sum that was rounded
        terms = abs(p.Q.factor).T @ alpha
        if not p.kernel.is_linear:
            terms += abs(p.origin) * alpha.sum()
        rounding += float(np.sum((EPS * terms) ** 2)) / 2
        # One class around the origin has w = 0, and then every margin is that sum's rounding.
        if not p.target.any() and (abs(answer.w) <= 16 * EPS * terms).all():
            rounding += float(alpha @ answer.w_rounding)
    # An objective that is zero to within rounding has no relative error to speak of.
    size = max(abs(primal), 4 * rounding / LARGEST_GAP) or abs(gap) or 1.0
    limit = tol + float(allowed) / size
    if finished:
        limit = min(limit, max(LARGEST_GAP, 10 * tol))
    return Residual("duality gap", abs(gap) / size, limit, rounding / size)
