"""An answer judged by its primal objective alone, as suits stochastic and primal solvers."""

import numpy as np
from scipy.optimize import brentq

from qpsvm.arrays import EPS, Array
from qpsvm.check.certificate import Candidate
from qpsvm.qp.residuals import Residual
from qpsvm.solution import Solution
from qpsvm.solving.judging import literal_w
from qpsvm.solving.offsets import placed
from qpsvm.solving.submission import Submission


def objective_gap(given: Submission, best: Solution, limit: float) -> Residual:
    """How far the objective of the answer's f lies from the optimum: |P(w, b) − P*| / |P*|.

    A constraint that allows no slack has no price, so its shortfall counts if that is larger.
    """
    p = given.problem
    if given.w is None and given.alpha is not None:
        answer = Candidate.of(p, given.alpha, 0 * p.c, literal_w(p, given.alpha))
    else:
        answer = Candidate.of(p, best.alpha, 0 * p.c, given.w)
    answer = placed(answer, given.b)
    strict = np.isinf(p.C) & (p.softness == 0)
    if given.b is None and len(p.c) == 1 and not strict.any():
        answer = answer.with_offset(_cheapest_offset(answer))

    slack = p.target - answer.margins
    # Where the optimum is 0, as in a wide tube, the gap is relative to one row that is a unit off.
    zero = not best.alpha.any()
    if not p.target.any():  # one class around the origin has α ≠ 0, but w = 0 up to rounding
        zero |= abs(best.objective) <= 4 * EPS * (best.alpha @ p.Q.magnitude(best.alpha))
    size = p.unit * min(1, p.C.min()) if zero else abs(best.objective)
    size = max(size, float(best.alpha @ best.answer.rounding))
    rounding = _prices(answer, slack + answer.rounding) @ answer.rounding
    excess = abs(primal_objective(answer) - best.objective) / size
    shortfall = slack[strict].max(initial=0) / p.unit
    uncertainty = rounding / size + (0 if best.proof else best.gap)
    return Residual("objective gap", float(max(excess, shortfall)), limit, float(uncertainty))


def primal_objective(answer: Candidate) -> float:
    """½‖w‖² + c·b + Σ lossᵢ(ξᵢ), over the constraints that allow slack."""
    p = answer.problem
    slack = p.target - answer.margins
    price = _prices(answer, slack)
    loss = price @ (slack - p.softness * price / 2)
    return float(answer.squared_norm / 2 + p.c @ answer.offset + loss)


def _prices(answer: Candidate, slack: Array) -> Array:
    """The slope of each loss at this slack."""
    p = answer.problem
    hinge = np.where((slack > 0) & np.isfinite(p.C), p.C, 0)
    slope = np.divide(slack, p.softness, out=hinge, where=p.softness > 0)
    return np.asarray(np.clip(slope, 0, p.C))


def _cheapest_offset(answer: Candidate) -> float:
    """The intercept at which the objective is least: its slope, c − Σ Eᵢ priceᵢ, turns there."""
    p, e = answer.problem, answer.problem.E[:, 0]
    kinks = (p.target - answer.scores)[e != 0] / e[e != 0]
    low, high = kinks.min() - p.unit, kinks.max() + p.unit

    def slope(offset: float) -> float:
        return float(p.c[0] - e @ _prices(answer, p.target - answer.scores - e * offset))

    if not slope(low) < 0 < slope(high):
        return float(answer.offset[0])
    return float(brentq(slope, low, high, xtol=1e-15, maxiter=200, disp=False))
