"""Many small problems on one stored Gram matrix, with no Python between them."""

# mypy: allow-untyped-defs

import numpy as np

from qpsvm.arrays import EPS, Array, frozen
from qpsvm.backends.smo.pairs import gather, pair_steps, survey
from qpsvm.kernels.simd import compiled
from qpsvm.kernels.threads import share

_MOST_STEPS = 30_000  # a few milliseconds; a problem that needs more gets the whole solver


def solve_batch(
    K: Array,
    points: Array,
    ends: Array,
    beta: Array,
    pull: Array,
    box: tuple[Array, Array],
    tol: float,
) -> tuple[Array, Array, bool]:
    """Minimise ½βᵀKβ − pullᵀβ over the box, keeping Σβ, for each run ends[p]:ends[p + 1].

    Variable i belongs to row points[i] of K. `beta` starts at zero and is moved in place. Returns
    each problem's multiplier and steps, and whether all of them met tol beyond rounding.
    """
    K, pull, count = frozen(K), pull.copy(), len(ends) - 1
    tops, steps, longest = np.empty((count, 2)), np.empty(count, int), (ends[1:] - ends[:-1]).max()
    at_once, every = max(1, 2**20 // longest**2), np.arange(len(beta))

    def run(first: int) -> None:
        part, work = slice(first, first + at_once), np.empty(longest * (longest + 18))
        spans = ends[first : first + at_once + 1]
        _run(K, points, spans, every, beta, pull, *box, tol, work, tops[part], steps[part])

    share(run, range(0, count, at_once))
    rounding = 2 * EPS * abs(K.diagonal()).max() * np.add.reduceat(abs(beta), ends[:-1])
    met = (tops.sum(axis=1) + rounding <= tol).all()
    return (tops[:, 0] - tops[:, 1]) / 2, steps, bool(met)


@compiled
def _run(K, points, ends, every, beta, pull, low, high, tol, work, tops, steps):
    for p in range(len(steps)):
        a, b = ends[p], ends[p + 1]
        m, width = b - a, b - a + (a - b) % 16
        Q, spare = work[: m * width].reshape(m, width), work[m * width :][: 2 * m].reshape(2, m)
        gather(K, points[a:b], points[a:b], Q)
        most = np.int64(_MOST_STEPS)
        steps[p] = pair_steps(Q, every[a:b], beta, pull, low, high, 0.0, 0.7 * tol, most)[0]
        for r in range(m):
            for c in range(m if beta[a + r] else 0):
                pull[np.uint64(a + c)] -= beta[a + r] * Q[r, c]
        tops[p, 0], tops[p, 1] = survey(every[a:b], beta, pull, low, high, spare)
