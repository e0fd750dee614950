"""SMO as a backend."""

import time
from dataclasses import dataclass

import numpy as np

from qpsvm.arrays import EPS, Array, dense
from qpsvm.backends.protocol import Answer, Backend, Claim, Cost, Settings
from qpsvm.qp import QP, Point
from qpsvm.qp.active_set import descend


@dataclass(frozen=True, eq=False)
class Step:
    """One pair step, along a line on which the objective is a parabola."""

    i: int  # without an equality a variable may move alone, and then j == i
    j: int
    x: Array  # all the variables after the step
    ends: Array  # 2 × 2: (xᵢ, xⱼ) at each end of the feasible segment; may be infinite
    unclipped: Array  # (xᵢ, xⱼ) at the parabola's minimum; infinite if it has none
    clipped: bool
    objective: float  # the QP's, after the step
    violation: float  # of the largest violating pair, after the step


class _State:
    def __init__(self, qp: QP, start: Array | None) -> None:
        self.qp = qp
        self.s = s = dense(qp.A)[0] if len(qp.b) else np.ones(qp.n)
        x = np.clip(np.zeros(qp.n) if start is None else start, qp.lb, qp.ub)
        low, high = np.minimum(s * qp.lb, s * qp.ub), np.maximum(s * qp.lb, s * qp.ub)
        beta = s * x
        if len(qp.b) and abs(miss := qp.b[0] - beta.sum()) > 8 * EPS * abs(beta).sum():
            bound = high if miss > 0 else low
            reach = np.cumsum(abs(bound - beta))
            k = min(int(np.searchsorted(reach, abs(miss))), qp.n - 1)
            beta[:k] = bound[:k]
            beta[k] = np.clip(beta[k] + qp.b[0] - beta.sum(), low[k], high[k])
        spare = np.inf if not len(qp.b) else 0.0
        self.beta = np.append(beta, 0.0)
        self.low, self.high = np.append(low, -spare), np.append(high, spare)
        self.refresh()

    @property
    def x(self) -> Array:
        return np.asarray(self.s * self.beta[:-1] + 0.0)

    def refresh(self) -> None:
        self.pull = np.append(-self.s * (self.qp.P @ self.x + self.qp.q), 0.0)

    def sides(self) -> tuple[Array, Array]:
        up = np.where(self.beta < self.high, self.pull, -np.inf)
        return up, np.where(self.beta > self.low, self.pull, np.inf)

    def violation(self) -> float:
        up, down = self.sides()
        return float(max(up.max() - down.min(), 0))

    def block(self, rows: Array) -> Array:
        return np.pad(self.qp.P.block(rows, rows) * self.s[rows] * self.s[rows, None], (0, 1))


class SMO(Backend):
    name = "smo"
    matrix_free = True

    def accepts(self, qp: QP) -> bool:
        simple = not len(qp.h) and len(qp.b) <= 1 and np.isfinite(qp.lb).all()
        return bool(simple and (abs(dense(qp.A)) == 1).all())

    def cost(self, qp: QP) -> Cost:
        return Cost(seconds=1e-9 * qp.n**2, bytes=200.0 * qp.n)

    def solve(self, qp: QP, settings: Settings) -> Answer:
        from qpsvm.backends.smo.pairs import pair_steps

        deadline = time.monotonic() + settings.time_limit
        limit = 2**62 if settings.max_iterations is None else settings.max_iterations
        at, n, tol = _State(qp, settings.start), qp.n, settings.tol
        steps, patience, message, previous = 0, 10 * n + 100, "", np.zeros(0, int)
        while (violation := at.violation()) > tol:
            if steps >= limit or time.monotonic() > deadline:
                message = "it reached its limit"
                break
            if steps >= patience:
                end = descend(qp, at.x, tol / 16, steps // 20, deadline)
                at.beta[:n], at.pull[:n] = at.s * end.x, -at.s * (end.gradient - end.nu @ qp.A)
                patience *= 2
                if end.unbounded or end.converged or patience > 1e5 * n:
                    if at.violation() > tol:
                        message = "it is unbounded" if end.unbounded else "rounding stalled it"
                    break
                continue
            up, down = at.sides()
            fresh = np.union1d(np.argsort(-up[:n])[:128], np.argsort(down[:n])[:128])
            rows, previous = np.union1d(fresh, previous), fresh
            both = np.append(rows, n)
            beta = at.beta[both]
            box = at.low[both], at.high[both]
            goal, most = max(tol / 2, violation / 10), min(10 * len(rows), limit - steps)
            taken = pair_steps(at.block(rows), beta, at.pull[both], *box, goal, most)[0]
            change = -at.x
            at.beta[both] = beta
            at.pull[:n] -= at.s * (qp.P @ (change + at.x))
            if taken < 0:
                message = "it is unbounded"
                break
            steps += max(taken, 1)
        up, down = at.sides()
        ends = [v for v in (up.max(), down.min()) if np.isfinite(v)]
        free = (at.beta > at.low) & (at.beta < at.high)
        nu = np.full(len(qp.b), at.pull[free].mean() if free.any() else np.mean(ends or [0]))
        z_box = np.where(free[:n], 0, at.s * (at.pull[:n] - nu.sum()))
        claim = Claim.STOPPED if message else Claim.OPTIMAL
        return Answer(Point(at.x, np.zeros(0), nu, z_box), claim, tol, steps, message)


def trace(qp: QP, max_steps: int = 200, tol: float = 1e-8) -> list[Step]:
    """The solver's pair steps one at a time, from its usual start."""
    from qpsvm.backends.smo.pairs import pair_steps

    at, steps = _State(qp, None), list[Step]()
    Q = at.block(np.arange(qp.n))
    while len(steps) < max_steps:
        before = at.beta.copy()
        taken, i, j, wanted = pair_steps(Q, at.beta, at.pull, at.low, at.high, tol, 1)
        if taken < 1:
            break
        ahead = min(at.high[i] - before[i], before[j] - at.low[j])
        behind = min(before[i] - at.low[i], at.high[j] - before[j])
        pair = [j if i == qp.n else i, i if j == qp.n else j]
        way = np.where(np.equal(pair, i), 1, -1)
        line = at.s[pair] * (before[pair] + np.outer([-behind, ahead, wanted], way)) + 0.0
        value = qp.objective(at.x)
        steps.append(Step(*pair, at.x, line[:2], line[2], wanted > ahead, value, at.violation()))
    return steps
