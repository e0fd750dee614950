"""Many small problems on one stored Gram matrix, with no Python between them."""

# mypy: allow-untyped-defs

import numpy as np

from qpsvm.arrays import EPS, Array, frozen
from qpsvm.backends.smo.pairs import gather, pair_steps, survey
from qpsvm.kernels.simd import compiled
from qpsvm.kernels.threads import share

_MOST_TURNS = 20  # a problem that needs more gets the whole solver


def solve_batch(
    K: Array, points: Array, ends: Array, pull: Array, box: tuple[Array, Array], tol: float
) -> tuple[Array, Array, Array, bool]:
    """Minimise ½βᵀKβ − pullᵀβ over a finite box with Σβ = 0, for each run ends[p]:ends[p + 1].

    Variable i belongs to row points[i] of K. Returns β, each problem's multiplier and steps, and
    whether all of them met tol beyond rounding.
    """
    K, beta, count = frozen(K), np.zeros(len(pull)), len(ends) - 1
    tops, steps, longest = np.empty((count, 2)), np.zeros(count, int), (ends[1:] - ends[:-1]).max()
    at_once, every = max(1, 2**20 // longest**2), np.arange(longest)

    def run(first: int) -> None:
        part, memory = slice(first, first + at_once), np.empty((longest + 16) ** 2)
        problems = K, points, ends[first:], pull, *box, tol
        _run(*problems, every, memory, beta, tops[part], steps[part])

    share(run, range(0, count, at_once))
    rounding = 2 * EPS * abs(K.diagonal()).max() * np.add.reduceat(abs(beta), ends[:-1])
    met = (tops.sum(axis=1) + rounding <= tol).all()
    return beta, (tops[:, 0] - tops[:, 1]) / 2, steps, bool(met)


@compiled
def _run(K, points, ends, first_pull, lows, highs, tol, every, memory, betas, tops, steps):
    for p in range(len(steps)):
        a, b = ends[p], ends[p + 1]
        m, width = b - a, b - a + (a - b) % 16
        rows = memory[: (m + 7) * width].reshape(m + 7, width)
        Q, work, spare, pull = rows[:m], rows[m : m + 4], rows[m + 4 : m + 6], rows[m + 6, :m]
        state = betas[a:b], pull, lows[a:b], highs[a:b]
        gather(K, points[a:b], points[a:b], Q)
        for turn in range(_MOST_TURNS + 1):
            for c in range(m):
                pull[c] = first_pull[a + c]
            _feel(Q, betas[a:b], pull)
            tops[p, 0], tops[p, 1] = survey(every[:m], *state, spare)
            if tops[p, 0] + tops[p, 1] <= 0.8 * tol or turn == _MOST_TURNS:
                break
            if turn:
                _conjugate_steps(Q, *state, tol, spare[0, :m], spare[1, :m])
            steps[p] += pair_steps(Q, work, every[:m], *state, 0.0, 0.7 * tol, 10 * m + 100)[0]


@compiled
def _feel(Q, change, pull):
    """pull −= Q @ change."""
    for r in range(len(change)):
        for c in range(len(pull) if change[r] else 0):
            pull[c] -= change[r] * Q[r, c]


@compiled
def _conjugate_steps(Q, beta, pull, low, high, tol, way, effect):
    """Conjugate gradients on the free variables, along which pair steps only zigzag."""
    m, before = len(beta), np.inf
    for _ in range(40):
        count = level = size = total = 0.0
        for k in range(m):
            if low[k] < beta[k] < high[k]:
                count, level = count + 1, level + pull[k]
        for k in range(m):
            effect[k] = pull[k] - level / count if low[k] < beta[k] < high[k] else 0
            size += effect[k] ** 2
        if not size > (tol / 8) ** 2:
            return
        for k in range(m):
            way[k] = effect[k] + (size / before * way[k] if before < np.inf else 0)
            total, effect[k] = total + way[k], 0
        for k in range(m):  # rounding must not lead off Σβ = 0
            way[k] -= total / count if low[k] < beta[k] < high[k] else 0
        _feel(Q, way, effect)
        bend, room, blocker = 0.0, np.inf, 0
        for k in range(m):
            bend -= way[k] * effect[k]
            reach = ((high[k] if way[k] > 0 else low[k]) - beta[k]) / way[k] if way[k] else np.inf
            if reach < room:
                room, blocker = reach, k
        step, before = (size / bend, size) if size < bend * room else (room, np.inf)
        if not step < np.inf:
            return
        for k in range(m):
            beta[k] = min(max(beta[k] + step * way[k], low[k]), high[k])
            pull[k] += step * effect[k]
        if step == room:
            beta[blocker] = high[blocker] if way[blocker] > 0 else low[blocker]
