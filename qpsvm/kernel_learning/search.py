"""Newton's method for the weights d on the simplex that minimise J(d), the optimum of their SVM.

    J(d) = max over α of Σαᵢ − Σₘ dₘqₘ,  with qₘ = ½αᵀQₘα

J is convex. Its gradient is −q (Rakotomamonjy et al., 2008, "SimpleMKL"), and its Hessian follows
from how α moves within its face (Chapelle and Rakotomamonjy, 2008, "Second order optimization of
kernel parameters"). Where a weight is 0, α may not be unique and J may have a kink. Where all are
positive, every optimal α has the same q. So the steps are those of a primal-dual interior-point
method: they keep d > 0, and follow dₘsₘ = μ down to 0, with the slacks sₘ = t − qₘ.
"""

from dataclasses import dataclass, replace

import numpy as np

from qpsvm import clock
from qpsvm.arrays import EPS, Array
from qpsvm.backends.smo import SMO
from qpsvm.formulations import KernelDual
from qpsvm.kernel_learning.mixture import Mixture
from qpsvm.problem import Problem
from qpsvm.qp import Face
from qpsvm.solving import Options, attempt
from qpsvm.solving.options import log

BACKEND = SMO(cache_size=200)
_IDLE_STEPS = 30  # for one μ, after which rounding is taken to bar the way
_BACKTRACKS = 12
_TO_BOUNDARY = 0.99  # the share of a weight, or of a slack, that one step may take away
_LARGEST_FACE = 3000  # free α; past this its matrix is too dear, and secants give the Hessian
_FINEST = 1e-12  # SMO's least tol
_NEGLIGIBLE = 1e-7  # a weight; at a kink, Newton's step does not tell that it tends to 0
_VANISHING = 0.4  # Newton's step takes all of a weight that tends to 0, or half if its slack does


@dataclass(frozen=True, eq=False)
class Trial:
    """The SVM at some weights."""

    weights: Array
    alpha: Array
    products: Array  # Qₘα, a column for each kernel
    q: Array
    tol: float  # to which α was solved

    @property
    def objective(self) -> float:
        return float(self.alpha.sum() - self.weights @ self.q)

    @property
    def lower(self) -> float:
        """A bound on J at any weights."""
        return float(self.alpha.sum() - self.q.max())

    @property
    def gap(self) -> float:
        """objective − lower, without their cancellation."""
        return float(self.weights @ (self.q.max() - self.q))


class Search:
    """`at` is the current point, and `best` the one with the highest lower bound."""

    def __init__(self, mixture: Mixture, weights: Array, deadline: float) -> None:
        self.mixture, self.deadline = mixture, deadline
        self.problem: Problem  # of the last solve
        self.best = self.at = self._solve(weights, None, 1e-3)
        self.slack = np.zeros(len(weights))
        self.hessian = self._curvature(None)

    def run(self, aim: float) -> None:
        """Step until the gap is this share of max q: at a small C, J would hide it."""
        fine = max(aim / 10, _FINEST)
        self._follow_path(aim)
        # A rough α can feign a small gap, or a dead end.
        while self.at.tol > fine and clock.now() < self.deadline:
            self._move_to(self._solve(self.at.weights, self.at.alpha, fine))
            self._follow_path(aim)

    def guesses(self) -> list[Array]:
        """Distinct guesses at the weights for μ = 0, from the most exact zeros to none."""
        d = self.at.weights
        step = self._direction(0)[0] if self.at.gap else 0 * d
        large = d > _NEGLIGIBLE
        guesses = (d + step) * (large & (step > -_VANISHING * d)), d * large, d
        return list({g.tobytes(): g / g.sum() for g in guesses if g.any()}.values())

    def _follow_path(self, aim: float) -> None:
        count, steps = len(self.slack), 0
        mu = 0.1 * self.at.gap / count
        self.slack = self.at.q.max() - self.at.q + self.at.gap
        while self.at.gap > max(aim * self.at.q.max(), EPS * self.at.objective):
            # On the path the gap is at most count · μ. Off it μ waits, or the steps could cycle.
            if self.at.gap <= 2 * count * mu:
                mu, steps = mu * (0.1 if steps > 1 else 0.02), 0
            steps += 1
            if steps > _IDLE_STEPS or not self._step(mu):
                return

    def _move_to(self, trial: Trial) -> None:
        log.info(f"Learning the kernel: objective {trial.objective:.8g}, gap {trial.gap:.1e}")
        before, self.at = self.at, trial
        self.best = max(trial, self.best, key=lambda point: point.lower)
        self.hessian = self._curvature(before)

    def _solve(self, weights: Array, start: Array | None, tol: float) -> Trial:
        self.problem = self.mixture.quick_problem(weights)
        options = Options(tol, seconds_left(self.deadline), start=start, check=False)
        alpha = attempt(KernelDual.of(self.problem), BACKEND, options).alpha
        products = self.mixture.products(alpha)
        return Trial(weights, alpha, products, alpha @ products / 2, tol)

    def _curvature(self, before: Trial | None) -> Array:
        """The Hessian of J. As dₘ grows, α moves by −uₘ, the face's solution for Qₘα."""
        at, free = self.at, np.flatnonzero((self.at.alpha > 0) & (self.at.alpha < self.problem.C))
        if len(free) <= _LARGEST_FACE:
            u, _ = Face(self.problem.dual, free).solve(at.products, np.zeros((1, len(at.q))))
            return np.asarray(at.products.T @ u)
        if before is None:
            return np.diag(at.q / at.weights)  # half of a bound on it
        H, step, change = self.hessian, at.weights - before.weights, before.q - at.q
        image = H @ step
        if step @ change > 0 and step @ image > 0:  # the update of BFGS
            H = H - np.outer(image, image / (step @ image))
            H += np.outer(change, change / (step @ change))
        return H

    def _direction(self, mu: float) -> tuple[Array, Array]:
        """Newton's steps in d and in s towards dₘsₘ = μ, keeping Σd."""
        d, s, q = self.at.weights, self.slack, self.at.q
        system = self.hessian + np.diag(s / d)
        scale = system.diagonal() ** -0.5
        right = np.column_stack([q - d @ q + mu / d, np.ones(len(d))]) * scale[:, None]
        downhill, per_t = np.linalg.lstsq(system * scale * scale[:, None], right)[0].T * scale
        step = downhill - per_t * downhill.sum() / per_t.sum()
        return step, mu / d - s - s * step / d

    def _step(self, mu: float) -> bool:
        """Lower the barrier function J − μ Σ log dₘ. Returns whether that was possible."""
        at, (step, slack_step) = self.at, self._direction(mu)
        # A weight near μ must still be felt by α.
        tol = float(np.clip(1e-3 * mu / at.objective, _FINEST, 1e-4))

        def value_and_slope(trial: Trial) -> tuple[float, float]:
            descent = trial.q - trial.weights @ trial.q + mu / trial.weights
            return trial.objective - mu * np.log(trial.weights).sum(), -step @ descent

        (value, slope), length = value_and_slope(at), _room(at.weights, step)
        for _ in range(_BACKTRACKS):
            if clock.now() > self.deadline or not slope < 0:
                break
            weights = at.weights + length * step
            trial = self._solve(weights / weights.sum(), at.alpha, tol)
            new_value, new_slope = value_and_slope(trial)
            # The new α is feasible at the old weights too, and may show that J was higher there.
            shown = value_and_slope(replace(trial, weights=at.weights))[0]
            value = max(value, shown)
            # Near the end the values differ by less than their rounding, but the slopes do not.
            noise = 1e-12 * at.objective
            level = new_value < value + noise and new_slope <= -0.8 * slope
            if new_value < value - noise or level or new_slope <= 0:
                self._move_to(trial)
                self.slack = self.slack + _room(self.slack, slack_step) * slack_step
                return True
            length *= np.clip(slope / (slope - new_slope), 0.1, 0.5)
        return False


def seconds_left(deadline: float) -> float:
    """The time limit of one SVM. Even a late one must give a model."""
    return max(deadline - clock.now(), 1.0)


def _room(values: Array, step: Array) -> float:
    """The length, up to 1, of a step that keeps the values positive."""
    return float(_TO_BOUNDARY / max(_TO_BOUNDARY, (-step / values).max()))
