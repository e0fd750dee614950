"""What one solution says of its leave-one-out errors, with no refit: the classical counts."""

import numpy as np

from qpsvm import backends
from qpsvm.arrays import Array
from qpsvm.backends import Settings
from qpsvm.check.tolerances import CLOSE_CALL
from qpsvm.parametric.refits import Refits
from qpsvm.parametric.tableau import batches
from qpsvm.problem import Problem
from qpsvm.qp import QP, Gram
from qpsvm.solving import Options

FORMULAS = {
    "support vectors": "rows with α > 0",
    "radius over margin": "D² Σα + Σξ",
    "xi-alpha": "rows with 2αR² + ξ ≥ 1",
    "span": "rows with αS² ≥ margin; an estimate",
}


def classical_bounds(refits: Refits) -> dict[str, float | None]:
    """Each of FORMULAS as a number of rows; None where its conditions do not hold.

    A row's margin falls by S² per unit of its α, where its span S is its distance from the flat
    through the other free support vectors (Vapnik and Chapelle 2000). If those stay the same, the
    span counts the errors exactly. S² is at most D², for the diameter D of a ball that holds the
    data, and at most 2R², for the range R² of the kernel's values (Joachims 2000).
    """
    solution, p = refits.solution, refits.problem
    alpha, slack, support = solution.alpha, solution.slack, solution.support
    bounds: dict[str, float | None] = dict.fromkeys(FORMULAS) | {"support vectors": len(support)}
    if not refits.b_is_pinned:
        return bounds
    spans = np.concatenate([refits.directions(part)[2] for part in batches(support, len(alpha))])
    bounds["span"] = _reaching(alpha[support] * spans, solution.margins[support])
    # With unequal prices, the last free α can meet its bound midway. Then b jumps.
    if not p.E.size or p.C.min() == p.C.max():
        bounds["radius over margin"] = float(_squared_diameter(p) * alpha.sum() + slack.sum())
        bounds["xi-alpha"] = _reaching(2 * alpha * _range(p) + slack, 1)
    return bounds


def _reaching(values: Array, levels: Array | float) -> int:
    return int(np.count_nonzero(values >= levels - CLOSE_CALL))


def _squared_diameter(problem: Problem) -> float:
    """D² of the smallest ball around the data. Without b, the farthest row's K(x, x) serves."""
    K = Gram(problem.Q.kernel, problem.Q.X)
    diagonal = K.diagonal()
    if not problem.E.size:
        return float(diagonal.max())
    # The centre is Σ βᵢφ(xᵢ). The radius is measured from it, so that any β gives a true bound.
    ball = QP(K, -diagonal / 2, A=np.ones(K.n), b=1, lb=0)
    settings = Settings(CLOSE_CALL * (abs(diagonal).max() or 1), Options.time_limit)
    point = backends.get("smo").solve(ball, settings).point
    beta = point.x if point else np.full(K.n, 1 / K.n)
    products = K @ beta
    return float(4 * ((diagonal - 2 * products).max() + beta @ products))


def _range(problem: Problem) -> float:
    """The largest K(x, x) less the least K(x, z), or less 0 if that is lower and there is no b."""
    K, every = Gram(problem.kernel, problem.X), np.arange(len(problem.sign))
    least = min(K.block(part, every[part[0] :]).min() for part in batches(every, K.n))
    return float(K.diagonal().max() - (least if problem.E.size else min(least, 0)))
