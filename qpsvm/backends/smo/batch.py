"""Many small problems on one stored Gram matrix, with no Python between them.

On a few hundred points the main solver spends most of its time in the interpreter. This driver
takes the same pair steps, and leaves any problem that they do not finish to the main solver.
"""

# mypy: allow-untyped-defs

import numpy as np
from numba.extending import register_jitable

from qpsvm.arrays import EPS, Array, frozen
from qpsvm.backends.smo.optimality import converged, descent_rates, threshold
from qpsvm.backends.smo.pairs import gather, pair_steps
from qpsvm.kernels.simd import compiled, spliced
from qpsvm.kernels.threads import share

_MOST_ROUNDS = 100
_RIDGE = 1e-12  # of the largest entry; it makes a singular block regular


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
        memory = np.empty(block_rows(longest) * padded(longest))
        scratch = np.arange(longest), np.empty(longest, int), memory
        problems = K, largest, points, ends[first:], linear, *box, tol
        _solve_each(*problems, *scratch, beta, b[part], steps[part], met[part])

    share(run, range(0, count, per_task))
    return beta, b, steps, met


@register_jitable
def padded(m):
    """The length of a block's rows: whole vectors."""
    return m + -m % 16


@register_jitable
def block_rows(m):
    """The height of a block for m variables: Q, five vectors, and the free variables' inverse."""
    return 2 * m + 5


@compiled
def _solve_each(
    K, largest, points, ends, linear, lows, highs, tol, every, free, memory, betas, b, steps, met
):
    for p in range(len(steps)):
        span, m = slice(ends[p], ends[p + 1]), ends[p + 1] - ends[p]
        block = memory[: block_rows(m) * padded(m)].reshape(block_rows(m), padded(m))
        gather(K, points[span], points[span], block[:m])
        problem = betas[span], linear[span], lows[span], highs[span]
        b[p], steps[p], met[p] = minimise(block, every, free, problem, largest, tol)


@spliced
def minimise(block, every, free, problem, largest, tol):
    """Rounds of pair steps from β, with Newton steps between the rounds.

    `problem` is β, the linear term and the bounds.
    `block` has the rows that `block_rows` gives, and starts with Q, whose entries `largest` bounds.
    Returns the threshold, the steps, and whether tol holds.
    """
    beta, linear, low, high = problem
    m, steps, aim = len(beta), 0, 0.7 * tol  # which leaves room for rounding
    Q, gradient, work = block[:m], block[m, :m], block[m + 1 : m + 5]
    since = 0  # pair steps since the last Newton step
    state = beta, gradient, low, high
    for done in range(_MOST_ROUNDS + 1):
        size = noise = 0.0
        for k in range(m):
            gradient[k] = -linear[k]
            size += largest * abs(beta[k])
            noise = max(noise, 2 * EPS * abs(beta[k]))
        for k in range(m):  # left a rounding error off its bound, a variable would fix b
            beta[k] = high[k] if high[k] - beta[k] <= noise else beta[k]
            beta[k] = low[k] if beta[k] - low[k] <= noise else beta[k]
        _add_product(Q, beta, gradient)
        up, down = descent_rates(every[:m], *state, work)
        met = converged(up + down, size, tol)
        if met or up + down <= aim or done == _MOST_ROUNDS:
            break
        # Newton steps get their turn once the pair steps have cost as much as they will.
        count = free_sum(*state)[1]
        if since and since * (m + 100) * 4 >= count**3:
            _newton_steps(Q, *state, _RIDGE * largest, block[m + 5 :], free, work)
            since = 0
        taken = pair_steps(Q, work, every[:m], *state, 0.0, aim, 2 * m + 100)[0]
        steps, since = steps + taken, since + taken
    total, count = free_sum(*state)
    return threshold(total, count, up, down), steps, met


@compiled
def _add_product(Q, x, total):
    """total += Q @ x."""
    for r in range(len(x)):
        if x[r]:
            for c in range(len(total)):
                total[c] += x[r] * Q[r, c]


@compiled
def free_sum(beta, values, low, high):
    """The sum of the values over the free variables, and their number."""
    total = count = 0.0
    for k in range(len(beta)):
        if low[k] < beta[k] < high[k]:
            total += values[k]
            count += 1
    return total, count


@compiled
def _newton_steps(Q, beta, gradient, low, high, ridge, memory, free, spare):
    """Minimise over the free variables, along which pair steps only zigzag.

    A step that meets a bound stops there, and that variable leaves. M holds minus the inverse of
    the free block. Its ridge only shapes the direction: a step's length comes from Q itself.
    """
    count = 0
    for k in range(len(beta)):
        if low[k] < beta[k] < high[k]:
            free[count] = k
            count += 1
    M = memory[:count]
    gather(Q, free[:count], free[:count], M)
    for k in range(count):
        M[k, k] += ridge
    for k in range(count):
        if not M[k, k] > ridge / 2:  # Q is indefinite
            return
        _sweep(M, k, spare[0], 1.0)

    direction, along_ones, product = spare[0, :count], spare[1, :count], spare[2, : len(beta)]
    for left in range(count, 1, -1):
        # The direction is M(g + ν), with the ν that keeps Σβ. A variable that left has zeros in M.
        for k in range(len(product)):
            spare[0, k] = spare[1, k] = spare[2, k] = 0
        for k in range(count):
            slope = gradient[free[k]]
            for c in range(count):
                direction[c] += slope * M[k, c]
                along_ones[c] += M[k, c]
        nu, drift = -_sum(direction) / _sum(along_ones), 0.0
        for k in range(count):
            direction[k] += nu * along_ones[k]
            drift += direction[k]
        for k in range(count):
            if M[k, k]:
                direction[k] -= drift / left  # rounding must not lead off Σβ = 0
                for c in range(len(product)):
                    product[c] += direction[k] * Q[free[k], c]

        descent, curvature, room, blocker = 0.0, 0.0, np.inf, 0
        for k in range(count):
            at, move = free[k], direction[k]
            descent -= move * (gradient[at] + nu)
            curvature += move * product[at]
            reach = ((high[at] if move > 0 else low[at]) - beta[at]) / move if move else np.inf
            if reach < room:
                room, blocker = reach, k
        step = descent / curvature if descent < curvature * room else room
        if not (descent > 0 and step < np.inf):
            return
        for k in range(count):
            at = free[k]
            beta[at] = min(max(beta[at] + step * direction[k], low[at]), high[at])
        for k in range(len(beta)):
            gradient[k] += step * product[k]
        if step < room:
            return
        beta[free[blocker]] = high[free[blocker]] if direction[blocker] > 0 else low[free[blocker]]
        _sweep(M, blocker, spare[0], 0.0)


@compiled
def _sweep(M, k, row, kept):
    """Gauss-Jordan elimination on the pivot k of a symmetric matrix, in place.

    Sweeping every pivot leaves minus the inverse. Sweeping one again, with `kept` 0 to clear its
    row and column, leaves that of the matrix without it. See Goodnight (1979), "A tutorial on the
    SWEEP operator".
    """
    pivot = M[k, k]
    for c in range(len(M)):
        row[c] = M[k, c]
    for r in range(len(M)):
        factor = row[r] / pivot
        for c in range(len(M)):
            M[r, c] -= factor * row[c]
    for c in range(len(M)):
        M[k, c] = M[c, k] = kept * row[c] / pivot
    M[k, k] = -kept / pivot


@spliced
def _sum(values):
    total = 0.0
    for value in values:
        total += value
    return total
