"""A solved SVM, with its certificate and the record of the run that found it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from qpsvm.arrays import EPS, Array, dense, frozen
from qpsvm.check.certificate import Candidate, Certificate, certify
from qpsvm.check.convexity import UNDECIDED
from qpsvm.check.proofs import Proof
from qpsvm.check.tolerances import CERTIFIED, ON_THE_MARGIN
from qpsvm.model import Model
from qpsvm.problem import Problem
from qpsvm.problem.nu import NO_MARGIN, Nu, NuRegression
from qpsvm.solution.points import Points, points_of
from qpsvm.solution.run import Run, Status
from qpsvm.solution.weights import STANDARDISED, weight_parts
from qpsvm.text import Printable, Table, count, figure, json_ready

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Printable):
    """f(x) = w·φ(x) + b with w = Σ αᵢyᵢφ(xᵢ). Arrays follow the order of the input."""

    answer: Candidate
    checked: Certificate | None  # None until the certificate of an unchecked run is read
    run: Run
    proof: Proof | None = None
    proven_convex: bool = True
    claimed_tol: float = CERTIFIED  # what an unchecked run has met by its own stopping rule

    @cached_property
    def certificate(self) -> Certificate:
        return self.checked or certify(self.answer, self.claimed_tol)

    @property
    def problem(self) -> Problem:
        return self.answer.problem

    @property
    def status(self) -> Status:
        return self.run.status

    @property
    def optimal(self) -> bool:
        """Whether it is certified, be that the backend's work or a repair."""
        return self.status in (Status.OPTIMAL, Status.REPAIRED)

    @property
    def alpha(self) -> Array:
        return self.answer.alpha

    @property
    def w(self) -> Array | None:
        """The weights, in feature space for a small polynomial kernel; None if only α has them."""
        return None if self.answer.w is None else self.problem.in_all_columns(self.answer.w)

    @property
    def intercepts(self) -> Array:
        """Every intercept, for models that have none or several."""
        if self.proof:
            return frozen(self.proof.intercepts)
        return frozen(self.answer.offset - self.answer.shift)

    @property
    def b(self) -> float:
        """The intercept: the midpoint where a whole interval is optimal."""
        column = self.problem.intercept_column or 0
        return float(self.intercepts[column]) if len(self.intercepts) else 0.0

    @property
    def b_interval(self) -> tuple[float, float] | None:
        """All optimal intercepts, for a model with one."""
        if len(self.intercepts) != 1:
            return None
        low, high = self.answer.offset_interval() - self.answer.offset[0] + self.b
        return float(low), float(high)

    @property
    def rho(self) -> float:
        """The level of the margins: 1, or what a ν-SVM found. It is 0 if that has w = 0."""
        answer = self.answer
        if not self.problem.seeks_margin:
            return 1.0
        return max(answer.rho, 0.0) if self.proof or answer.rho > answer.noise else 0.0

    @property
    def equivalent_C(self) -> float | None:
        """For a ν-SVM, the C = 1/ρ at which the soft margin gives the same classifier."""
        return 1 / self.rho if self.problem.seeks_margin and self.rho else None

    @property
    def epsilon(self) -> float | None:
        """The half-width of a regression's tube, be it given or found."""
        if isinstance(self.problem, NuRegression):
            return max(float(self.intercepts[-1]), 0.0)
        return getattr(self.problem, "epsilon", None)

    @cached_property
    def equivalent(self) -> "Solution | None":
        """A ν-SVM's answer as one to the problem with its C or its ε, and certified as that."""
        problem, answer, rho = self.problem, self.answer, self.rho
        if not (isinstance(problem, Nu) and rho):
            return None
        alpha, last = self.alpha / rho, float(answer.offset[1])
        w = None if answer.w is None else answer.w / rho
        if abs(answer.scores).max() <= answer.noise and not self.slack.any():
            # The tube holds every point, so α = 0. Beside an objective of 0, it must do so exactly.
            alpha, w = 0 * alpha, None
            last += 2 * answer.noise - min(0, answer.gradient.min())
        usual = Candidate.of(problem.fixed(last), alpha, answer.offset[:1] / rho, w)
        certificate, run = certify(usual, self.certificate.tol), self.run
        if self.optimal and not certificate.optimal:
            run = run.inaccurate(
                None, "it was found for ν, and rounding spoils it as an answer here"
            )
        return Solution(usual, certificate, run, proven_convex=self.proven_convex)

    @property
    def objective(self) -> float:
        """The primal minimum, which equals the dual maximum."""
        return self.certificate.objective

    @property
    def gap(self) -> float:
        return self.certificate.gap

    @property
    def raw_gap(self) -> float | None:
        return self.run.raw_gap

    @property
    def support(self) -> Array:
        """The rows with α > 0, ascending."""
        return np.unique(self.problem.rows[self.alpha > 0])

    @property
    def bounded(self) -> Array:
        """The rows with α = C."""
        return np.unique(self.problem.rows[self.alpha >= self.problem.C])

    @property
    def free(self) -> Array:
        """The rows with 0 < α < C, which lie on the margin."""
        return np.unique(self.problem.rows[self.answer.free])

    @property
    def margins(self) -> Array:
        """The functional margins yᵢf(xᵢ)."""
        return self.answer.margins + self.answer.rho * self.problem.seeks_margin

    @cached_property
    def _shortfall(self) -> Array:
        """target − margin, and 0 for the points that the solution puts on the margin."""
        miss, answer = self.problem.target - self.answer.margins, self.answer
        if self.proof:
            return np.asarray(miss)
        allowed = answer.rounding + max(self.certificate.violation, ON_THE_MARGIN) * answer.unit
        most = self.certificate.tol * (answer.unit if self.problem.seeks_margin else 1)
        return np.where(abs(miss) <= np.minimum(allowed, most), 0.0, miss)

    @property
    def slack(self) -> Array:
        """ξᵢ = max(0, 1 − yᵢf(xᵢ))."""
        return np.maximum(self._shortfall, 0.0)

    @property
    def margin_width(self) -> float:
        """2/‖w‖, or 2ρ/‖w‖ for a ν-SVM. It is infinite when w is zero to within rounding."""
        answer = self.answer
        varies = (abs(answer.scores) > answer.rounding).any() and answer.squared_norm and self.rho
        return 2 * self.rho / answer.squared_norm**0.5 if varies else np.inf

    @property
    def distances(self) -> Array:
        """Each point's distance from the boundary in feature space; negative on the wrong side."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.margins * self.margin_width / 2 / (self.rho or 1))

    @property
    def roles(self) -> Array:
        """Per point: outside, on the margin, inside or misclassified.

        In regression and for one class, a constraint is satisfied, on the margin or violated.
        """
        miss = self._shortfall
        if not self.problem.has_width:
            return np.select([miss < 0, miss == 0], ["satisfied", "on the margin"], "violated")
        tests = [miss < 0, miss == 0, self.margins >= -self.answer.rounding]
        return np.select(tests, ["outside", "on the margin", "inside"], "misclassified")

    @cached_property
    def model(self) -> Model:
        """f, for points in the units of the problem's data.

        A ν-SVM's f is divided by ρ, as in LIBSVM, so that its margins too lie at ±1.
        """
        answer, error = self.answer, self.claimed_tol * self.problem.unit
        if self.checked:  # how far a margin that should be met can fall short
            error = 2 * (answer.rounding - answer.gradient)[self.alpha < self.problem.C].max(
                initial=0
            )
        rho = self.rho or np.inf  # without a margin, f is 0
        w = None if answer.w is None else answer.w / rho
        return self.problem.machine(self.alpha / rho, answer.offset / rho, w, float(error))

    def decision_function(self, Z: Any) -> Array:
        """f(z) for each row of Z."""
        return self.model.decision_function(Z)

    def predict(self, Z: Any) -> Array:
        """The prediction for each row of Z: a class by its name in y, or a number."""
        return self.problem.predict(self.decision_function(Z) - self.model.threshold)

    @cached_property
    def by_point(self) -> Points:
        return points_of(self, self._shortfall)

    def columns(self) -> dict[str, Array]:
        """The columns of `points`."""
        return dict(self.by_point.columns)

    def points(self) -> "pd.DataFrame":
        """A line for each point, or each pair of a ranking: α, slack, margin and role."""
        import pandas as pd

        return pd.DataFrame(self.columns()).set_index("row")

    def point_table(self, lines: Array, points: Points | None = None) -> Table:
        """Some lines of `points`, as text. A proven α is a fraction."""
        points = points or self.by_point
        if self.proof:
            alpha = np.array(self.proof.alpha, object)
            if "rival" in points.columns:  # a line sums the α of its constraints
                alpha = alpha.reshape(len(points.constraints), -1).sum(axis=1)
            else:
                alpha = alpha[points.constraints]
            alpha[lines] = [self.proof.spell(value, 24) for value in alpha[lines]]
            points = points.with_column("alpha", alpha)
        return points.table(lines)

    def weight_parts(self, most: int = 12) -> list[str | Table]:
        """w by feature name, for a linear kernel."""
        p, data = self.problem, self.problem.data
        scores = len(data.classes) if p.task == "argmax" else 1
        if not p.kernel.is_linear or self.w is None or self.w.size != scores * data.X.shape[-1]:
            return []
        w, b = self.w.reshape(scores, -1), np.array([self.b])
        if p.task == "argmax":
            b = np.r_[0, self.intercepts]
        elif p.task == "ranking" or (not len(p.c) and data.mean is None):
            b = b[:0]
        return weight_parts(data, w, b, most)

    def feature_parts(self) -> list[str | Table]:
        """The units, and w by name unless `summary` has made it plain."""
        data = self.problem.data
        if data.scale is not None:
            return [STANDARDISED, *self.weight_parts()]
        return self.weight_parts() if self.w is not None and len(self.w) > 2 else []

    def denoised(self, values: Any) -> Array:
        """Values in the units of f, with 0 for those that are only rounding, for display."""
        answer = self.answer
        terms = (answer.w_rounding if answer.w is not None else answer.rounding).max() / EPS
        floor = ON_THE_MARGIN * min(terms, answer.unit)
        return np.asarray(values if self.proof else np.where(abs(values) <= floor, 0.0, values))

    def summary(self) -> str:
        """The objective, b, the width and a short w."""
        proof, interval = self.proof, self.b_interval
        answer = self.answer
        moved = 0 if answer.w is None else abs(answer.w) @ abs(self.problem.origin)
        noise = 8 * (answer.rounding.min() + EPS * moved)  # b is what is left of a margin's terms
        intercepts = [b * (abs(b) > noise) for b in self.denoised(np.r_[self.b, interval or ()])]
        vanishes = (
            abs(self.objective) <= self.alpha @ answer.rounding and not self.problem.separates
        )
        numbers = [0 if vanishes else self.objective, *intercepts]
        exact = [proof.objective, *proof.intercepts[:1], *(proof.b_interval or ())] if proof else []
        objective, b, *ends = (
            figure(number)
            if not proof or k >= len(exact) or exact[k] is None
            else proof.spell(exact[k], 40)
            for k, number in enumerate(numbers)
        )
        facts = [f"Objective {objective}"]
        if isinstance(self.problem, Nu):
            facts.append(f"b = {b}")
        elif ends:
            interval_note = f" (any b from {ends[0]} to {ends[1]})" if ends[0] != ends[1] else ""
            facts.append(f"b = {b}{interval_note}")
        if self.problem.kernel.is_linear and self.w is not None and len(self.w) <= 6:
            w = [proof.spell(v, 24) for v in proof.w] if proof and proof.w else None
            reach = self.problem.in_all_columns(
                dense(abs(self.problem.features).max(axis=0)).ravel()
            )
            floats = np.where(self.denoised(self.w * reach) == 0, 0, self.w)
            facts.append(f"w = ({', '.join(w or (figure(v, '.6g') for v in floats))})")
        if self.problem.has_width:
            facts.append(f"margin width {figure(self.margin_width, '.6g')}")
        return "; ".join(facts) + "." + self._equivalence()

    def _equivalence(self) -> str:
        """What a ν-SVM found in place of C or ε."""
        if not isinstance(self.problem, Nu):
            return ""
        if not self.rho:
            return f" {NO_MARGIN}"

        def spelled(value: Any) -> str:
            return self.proof.spell(value, 40) if self.proof else figure(float(value), ".6g")

        last = (self.proof or self).intercepts[-1]
        if self.problem.seeks_margin:
            name, words = (
                "ρ",
                f" ρ = {spelled(-last)}, so the equivalent C is {spelled(-1 / last)}.",
            )
        else:
            name, words = "ε", f" The tube has ε = {spelled(max(last, 0 * abs(last)))}."
        if len(np.unique(self.problem.sign[self.answer.free])) < 2:
            words += f" One side has no free α, so other b and {name} may be optimal too."
        return words

    def support_sentence(self) -> str:
        """How many support vectors there are. One with any α at C counts as bounded."""
        support, bounded = len(self.support), len(self.bounded)
        pairs = " (pairs of rows)" if self.problem.noun == "pair" else ""
        return (
            f"{count(support, 'support vector')}{pairs}: {support - bounded:,} free, "
            f"{bounded:,} at the bound C."
        )

    def support_parts(self, most: int = 12) -> list[str | Table]:
        """How many support vectors there are, and the first of them."""
        lines, head = np.flatnonzero(self.by_point.columns["alpha"] > 0), self.support_sentence()
        if len(lines) > most:
            head += f" The first {most} ({self.problem.noun}s count from 0):"
        return [head, self.point_table(lines[:most])] if len(lines) else [head]

    def parts(self) -> list[str | Table]:
        run = self.run
        lines = [self.problem.describe(), run.sentence(), self.summary()]
        if run.own_kkt is not None:
            lines.append(
                f"The backend's own KKT residual was {figure(run.own_kkt, '.1e')}, and the finish "
                f"moved {count(run.pivots, 'row')}."
            )
        if self.proof:
            lines.append(self.proof.sentence())
        if not self.proven_convex:
            lines.append(UNDECIDED)
        return [
            "\n".join(lines),
            *self.feature_parts(),
            *self.certificate.parts(),
            *self.support_parts(),
        ]

    def found(self) -> dict[str, float | None]:
        """The numbers that a ν-SVM finds, and that other models are given."""
        if self.problem.seeks_margin:
            return {"rho": self.rho, "equivalent_C": self.equivalent_C}
        return {"epsilon": self.epsilon} if isinstance(self.problem, Nu) else {}

    def to_dict(self) -> Any:
        linear = self.problem.kernel.is_linear
        names = "objective", "gap", "b", "b_interval", "margin_width", "support", "alpha", "slack"
        return json_ready(
            vars(self.run)
            | {"source_rows": self.problem.data.source_rows}
            | {"kernel": str(self.problem.kernel), "w": self.w if linear else None}
            | {name: getattr(self, name) for name in names}
            | self.found()
            | {"certificate": self.certificate.to_dict()}
            | {"convex": False if self.status is Status.NONCONVEX else self.proven_convex or None}
            | {"exact": self.proof.to_dict() if self.proof else None}
        )
