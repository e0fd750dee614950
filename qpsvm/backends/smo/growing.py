"""Many problems on one set of points, each on a working set that grows, with no Python between.

Where few points are support vectors, most of a Gram matrix is never needed. So each problem keeps
the kernel rows of its working set alone, solves that set as the batch does, and adds the worst
violators until none is left: the chunking of Boser, Guyon and Vapnik (1992), "A training algorithm
for optimal margin classifiers". A problem that outgrows its rows is left to the main solver.
"""

# mypy: allow-untyped-defs

import numpy as np

from qpsvm import clock
from qpsvm.arrays import Array
from qpsvm.backends.smo.batch import minimise, padded
from qpsvm.backends.smo.optimality import converged, descent_rates
from qpsvm.backends.smo.pairs import combine, gather
from qpsvm.kernels import loops, simd
from qpsvm.kernels.fused import Fused, blank
from qpsvm.kernels.simd import compiled
from qpsvm.kernels.threads import cores, share

_MOST_ROWS = 1200  # past this, the main solver's blocks in float32 are the quicker
_LEAST_NEW, _MOST_NEW = 32, 256  # rows in one round; laying out the points costs about 30
_LONGEST_TASK = 0.3  # seconds, so that Ctrl-C is heard


def room_for_rows(kernel: Fused, longest: int, cache_bytes: float) -> int:
    """How many kernel rows a problem with so many points may keep; 0 if too few to be of use."""
    by_time = _LONGEST_TASK / (2 * kernel.entry_seconds * longest)
    room = int(min(_MOST_ROWS, by_time, cache_bytes / (16 * longest)))
    return min(longest, room) if room >= min(longest, _MOST_NEW) else 0


def solve_growing(
    kernel: Fused,
    points: Array,
    ends: Array,
    linear: Array,
    box: tuple[Array, Array],
    tol: float,
    most: int,
) -> tuple[Array, Array, Array, Array]:
    """As `solve_batch`, from the kernel's centres, with at most `most` rows for each problem."""
    count, longest = len(ends) - 1, int(np.diff(ends).max())
    beta, b = np.zeros(len(linear)), np.empty(count)
    steps, met = np.zeros(count, int), np.zeros(count, bool)
    largest = kernel.rounding(np.float64)[0]
    seconds = longest * most * (2 * kernel.entry_seconds + 5e-9)
    per_task = int(max(1, min(_LONGEST_TASK / seconds, count / (4 * cores()))))
    spare: list[tuple[Array, ...]] = []  # fresh memory is slow, so tasks hand theirs on

    def run(first: int) -> None:
        clock.now()  # which hears of a Ctrl-C in another thread
        try:
            memory = spare.pop()
        except IndexError:
            sizes = (most, longest), (most + 7, padded(most)), (7, longest)
            floats = [blank(height, length, float).ravel() for height, length in sizes]
            memory = *floats, np.empty((2, longest), int)
        part = slice(first, first + per_task)
        access = kernel.formula, kernel.Z, *kernel.workspace(_MOST_NEW)
        problems = points, ends[first:], linear, *box, tol, largest, most
        results = beta, b[part], steps[part], met[part]
        _solve_each(access, _NOTHING, np.arange(longest), memory, *problems, *results)
        spare.append(memory)

    share(run, range(0, count, per_task))
    return beta, b, steps, met


# What `loops.evaluate` takes in place of coefficients and sums.
_NOTHING = (np.empty(0, int), np.empty(0, int), np.empty(0)), np.empty((0, 0))


@compiled
def _solve_each(
    access, nothing, every, memory, points, ends, linear, lows, highs, tol, largest, most,
    betas, b, steps, met,
):  # fmt: skip
    """Rounds on each problem. R holds the kernel rows of the variables `held`, in that order."""
    formula, Z, cursors, (groups, union, quads), scratch = access
    row_memory, block_memory, vectors, numbers = memory
    held, centres = numbers[0], numbers[1]
    for p in range(len(steps)):
        span = slice(ends[p], ends[p + 1])
        rows, beta, low, high = points[span], betas[span], lows[span], highs[span]
        m, h, b[p] = len(rows), 0, 0.0
        width = m + -m % simd.lane_count(beta)
        R = row_memory[: most * width].reshape(most, width)
        table = vectors[: 7 * m].reshape(7, m)
        gradient, rates = table[0], table[1:3]
        part_beta, part_linear, part_low, part_high = table[3], table[4], table[5], table[6]
        support = 0
        while True:
            size = 0.0
            for k in range(m):
                gradient[k] = -linear[ends[p] + k]
                size += largest * abs(beta[k])
            combine(R, every[:h], part_beta, 0, gradient)
            up, down = descent_rates(every[:m], beta, gradient, low, high, rates)
            met[p] = converged(up + down, size, tol)
            if met[p] or h == most:
                break

            wanted = m if m <= 2 * _LEAST_NEW else max(_LEAST_NEW, 3 * support // 4)
            new = _newcomers(rates, b[p], held, h, min(wanted, _MOST_NEW, most - h))
            if not new:
                break
            columns = centres[:new]
            for k in range(new):
                at = held[h + k]
                part_beta[h + k], part_linear[h + k] = 0, linear[ends[p] + at]
                part_low[h + k], part_high[h + k] = low[at], high[at]
                columns[k] = rows[at]
            packed = groups[: (new + 7) // 4], union, quads
            loops.pack(Z, columns, cursors, *packed)
            loops.evaluate(formula, Z, rows, Z, columns, packed, scratch, *nothing, R[h:], 0)
            h += new

            block = block_memory[: (h + 7) * padded(h)].reshape(h + 7, padded(h))
            gather(R, every[:h], held[:h], block[:h])
            part = part_beta[:h], part_linear[:h], part_low[:h], part_high[:h]
            b[p], taken, solved = minimise(block, every, *part, largest, tol)
            steps[p] += taken
            support = 0
            for k in range(h):
                beta[held[k]] = part_beta[k]
                support += part_beta[k] != 0
            if not solved:
                break


@compiled
def _newcomers(rates, threshold, held, h, wanted):
    """Append up to `wanted` of the worst violators to held[:h], half each way. Returns how many.

    Ties, as at the start, are taken at even steps.
    """
    m, count = rates.shape[1], h
    for k in range(h):
        rates[0, held[k]] = rates[1, held[k]] = -np.inf
    if wanted >= m - h:
        for k in range(m):
            if max(rates[0, k], rates[1, k]) > -np.inf:
                held[count] = k
                count += 1
        return count - h
    for side in range(2):
        rate, share = rates[side], (wanted + side) // 2
        neutral = -threshold if side else threshold  # the rate of a point on the margin
        top = -np.inf
        for k in range(m):
            top = max(top, rate[k])
        low, high = neutral - 0.01, top
        for _ in range(7):  # bisect for the level that just over `share` are above
            level, counted = (low + high) / 2, 0
            for k in range(m):
                counted += rate[k] > level
            if counted >= share:
                low = level
            else:
                high = level
        above = 0
        for k in range(m):
            above += rate[k] > low
        credit = 0
        for k in range(m):
            if rate[k] > low:
                credit += min(share, above)
                if credit >= above:
                    credit -= above
                    held[count] = k
                    count += 1
    return count - h
