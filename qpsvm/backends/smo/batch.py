"""Many small problems on one stored Gram matrix, with no Python between them.

On a few hundred points the main solver spends most of its time in the interpreter. This driver
takes the same pair steps, and leaves any problem that they do not finish to the main solver.
"""

# mypy: allow-untyped-defs

import numpy as np
from numba.extending import register_jitable

from qpsvm.arrays import Array, frozen
from qpsvm.backends.smo.optimality import converged, descent_rates, threshold
from qpsvm.backends.smo.pairs import gather, pair_steps
from qpsvm.kernels.simd import compiled
from qpsvm.kernels.threads import share

_MOST_ROUNDS = 20


def solve_batch(
    K: Array, points: Array, ends: Array, linear: Array, box: tuple[Array, Array], tol: float
) -> tuple[Array, Array, Array, Array]:
    """Minimise ½βᵀKβ − linearᵀβ over a finite box with Σβ = 0, for each run ends[p]:ends[p + 1].

    Variable i belongs to row points[i] of K. Returns β, and each problem's threshold, steps,
    and whether it converged.
    """
    K, beta = frozen(K), np.zeros(len(linear))
    count, longest = len(ends) - 1, (ends[1:] - ends[:-1]).max()
    b, steps, met = np.empty(count), np.zeros(count, int), np.empty(count, bool)
    largest = abs(K.diagonal()).max()
    per_task = max(1, 2**20 // longest**2)

    def run(first: int) -> None:
        part = slice(first, first + per_task)
        scratch = np.arange(longest), np.empty((longest + 16) ** 2)
        problems = K, largest, points, ends[first:], linear, *box, tol
        _solve_each(*problems, *scratch, beta, b[part], steps[part], met[part])

    share(run, range(0, count, per_task))
    return beta, b, steps, met


@register_jitable
def padded(m):
    """The length of a block's rows: whole vectors."""
    return m + -m % 16


@compiled
def _solve_each(
    K, largest, points, ends, linear, lows, highs, tol, every, memory, betas, b, steps, met
):
    for p in range(len(steps)):
        span, m = slice(ends[p], ends[p + 1]), ends[p + 1] - ends[p]
        block = memory[: (m + 7) * padded(m)].reshape(m + 7, padded(m))
        gather(K, points[span], points[span], block[:m])
        problem = betas[span], linear[span], lows[span], highs[span]
        b[p], steps[p], met[p] = minimise(block, every, *problem, largest, tol)


@compiled
def minimise(block, every, beta, linear, low, high, largest, tol):
    """Rounds of pair steps from β, with conjugate gradients between the rounds.

    `block` is Q with seven spare rows, and `largest` bounds its entries. Returns the threshold, the
    steps, and whether tol holds.
    """
    m, steps, aim = len(beta), 0, 0.7 * tol  # which leaves room for rounding
    Q, gradient = block[:m], block[m + 6, :m]
    work, spare = block[m : m + 4], block[m + 4 : m + 6]
    state = beta, gradient, low, high
    for done in range(_MOST_ROUNDS + 1):
        size = 0.0
        for k in range(m):
            gradient[k] = -linear[k]
            size += largest * abs(beta[k])
        _add_product(Q, beta, gradient)
        up, down = descent_rates(every[:m], *state, spare)
        met = converged(up + down, size, tol)
        if met or up + down <= aim or done == _MOST_ROUNDS:
            break
        if done:
            _conjugate_gradients(Q, *state, tol, spare[0, :m], spare[1, :m])
        steps += pair_steps(Q, work, every[:m], *state, 0.0, aim, 10 * m + 100)[0]
    total, count = _free_sum(*state)
    return threshold(total, count, up, down), steps, met


@compiled
def _add_product(Q, x, total):
    """total += Q @ x."""
    for r in range(len(x)):
        if x[r]:
            for c in range(len(total)):
                total[c] += x[r] * Q[r, c]


@compiled
def _free_sum(beta, values, low, high):
    """The sum of the values over the free variables, and their number."""
    total = count = 0.0
    for k in range(len(beta)):
        if low[k] < beta[k] < high[k]:
            total += values[k]
            count += 1
    return total, count


@compiled
def _conjugate_gradients(Q, beta, gradient, low, high, tol, direction, product):
    """Minimise over the free variables, along which pair steps only zigzag.

    A step that meets a bound stops there, and the method restarts. `direction` and `product` are
    scratch space.
    """
    m, previous = len(beta), np.inf  # the last squared residual, or ∞ at a restart
    for _ in range(40):
        total, count = _free_sum(beta, gradient, low, high)
        squared = drift = 0.0
        for k in range(m):
            residual = total / count - gradient[k] if low[k] < beta[k] < high[k] else 0
            squared += residual**2
            product[k] = residual
        if not squared > (tol / 8) ** 2:
            return
        for k in range(m):
            carried = squared / previous * direction[k] if previous < np.inf else 0
            direction[k] = product[k] + carried
            drift += direction[k]
        for k in range(m):  # rounding must not lead off Σβ = 0
            direction[k] -= drift / count if low[k] < beta[k] < high[k] else 0
            product[k] = 0
        _add_product(Q, direction, product)

        curvature, room, blocker = 0.0, np.inf, 0
        for k in range(m):
            curvature += direction[k] * product[k]
            bound = high[k] if direction[k] > 0 else low[k]
            reach = (bound - beta[k]) / direction[k] if direction[k] else np.inf
            if reach < room:
                room, blocker = reach, k
        if squared < curvature * room:
            step, previous = squared / curvature, squared
        else:
            step, previous = room, np.inf
        if not step < np.inf:
            return
        for k in range(m):
            beta[k] = min(max(beta[k] + step * direction[k], low[k]), high[k])
            gradient[k] += step * product[k]
        if step == room:
            beta[blocker] = high[blocker] if direction[blocker] > 0 else low[blocker]
