"""Many problems on one set of points, at one C or along several, with no Python between them.

Where few points are support vectors, most of a Gram matrix is never needed. So each problem
computes kernel rows only as their points come to violate, and keeps them. A round solves the points
on or near the margin as the batch does, and updates the gradient from their rows: the chunking of
Boser, Guyon and Vapnik (1992), "A training algorithm for optimal margin classifiers". A problem
that outgrows its rows, or its share of work, is left to the main solver.
"""

# mypy: allow-untyped-defs

import numpy as np

from qpsvm import clock
from qpsvm.arrays import Array
from qpsvm.backends.smo.batch import block_rows, free_sum, minimise, padded
from qpsvm.backends.smo.optimality import converged, descent_rates
from qpsvm.backends.smo.optimality import threshold as threshold_of
from qpsvm.backends.smo.pairs import combine, gather
from qpsvm.kernels import loops, simd
from qpsvm.kernels.fused import Fused, blank
from qpsvm.kernels.simd import compiled, spliced
from qpsvm.kernels.threads import cores, share

_LEAST_NEW, _MOST_NEW = 32, 256  # rows in one round; laying out the points costs about 30
_LARGEST_BLOCK = 1600
_LONGEST_TASK = 0.3  # seconds, so that Ctrl-C is heard
_MOST_WORK = 5e8  # entries that one problem's pair steps may read, which takes about as long


def room_for_rows(kernel: Fused, longest: int, cache_bytes: float) -> int:
    """How many kernel rows a problem with so many points may keep; 0 if too few to be of use."""
    by_time = _LONGEST_TASK / (2 * kernel.entry_seconds * longest)
    room = int(min(by_time, cache_bytes / (16 * longest)))
    return min(longest, room) if room >= min(longest, _MOST_NEW) else 0


def solve_growing(
    kernel: Fused,
    points: Array,
    ends: Array,
    linear: Array,
    box: tuple[Array, Array],
    tol: float,
    most: int,
    scales: Array,
) -> tuple[Array, Array, Array, Array]:
    """As `solve_batch`, from the kernel's centres, with at most `most` rows for each problem.

    The box is multiplied by each of the ascending `scales` in turn, and each result has a row for
    every scale. After a scale that a problem does not meet, it tries no more.
    """
    count, longest = len(ends) - 1, int(np.diff(ends).max())
    beta, b = np.zeros((len(scales), len(linear))), np.zeros((len(scales), count))
    steps, met = np.zeros(b.shape, int), np.zeros(b.shape, bool)
    largest, side = kernel.rounding(np.float64)[0], min(most, _LARGEST_BLOCK)
    seconds = longest * most * (2 * kernel.entry_seconds + 2e-8 * len(scales))
    per_task = int(max(1, min(_LONGEST_TASK / seconds, count / (4 * cores()))))
    spare: list[tuple[Array, ...]] = []  # fresh memory is slow, so tasks hand theirs on

    def run(first: int) -> None:
        clock.now()  # which hears of a Ctrl-C in another thread
        try:
            memory = spare.pop()
        except IndexError:
            sizes = (most, longest), (block_rows(side), padded(side)), (12, longest)
            floats = [blank(height, length, float).ravel() for height, length in sizes]
            memory = *floats, np.empty((4, longest), int), np.arange(longest)
        access = kernel.formula, kernel.Z, *kernel.workspace(_MOST_NEW), _NOTHING
        problems = points, ends, linear, *box, scales, tol, largest
        last = min(first + per_task, count)
        _solve_each(access, memory, most, side, first, last, problems, (beta, b, steps, met))
        spare.append(memory)

    share(run, range(0, count, per_task))
    return beta, b, steps, met


# What `loops.evaluate` takes in place of coefficients, sums and an offset.
_NOTHING = (np.empty(0, int), np.empty(0, int), np.empty(0)), np.empty((0, 0)), 0


@compiled
def _solve_each(access, memory, most, side, first, last, problems, results):
    """Rounds on each problem. Variable k has its kernel row in R[slots[k]], or the slot −1."""
    points, ends, linear, lows, highs, scales, tol, largest = problems
    betas, b, steps, met = results
    row_memory, block_memory, vectors, numbers, every = memory
    for p in range(first, last):
        start, m = ends[p], ends[p + 1] - ends[p]
        width = m + -m % simd.lane_count(row_memory)
        R, table = row_memory[: most * width].reshape(most, width), vectors[: 12 * m].reshape(12, m)
        beta, gradient, low, high, violations = table[0], table[1], table[2], table[3], table[4]
        rows, slots, chosen = points[start : start + m], numbers[0, :m], numbers[1, :m]
        held, work, travelled, threshold = 0, 0.0, 0.0, 0.0
        for k in range(m):
            beta[k], gradient[k], slots[k] = 0, -linear[start + k], -1

        for s, scale in enumerate(scales):
            # While the cap holds a fair share of them, the multipliers grow with it.
            support = bounded = 0
            for k in range(m):
                support += beta[k] != 0
                bounded += beta[k] != 0 and (beta[k] == low[k] or beta[k] == high[k])
            growth = scale / scales[s - 1] if 8 * bounded > support else 1.0
            travelled, threshold = travelled * growth, threshold * growth
            for k in range(m):
                stays_low, stays_high = beta[k] == low[k], beta[k] == high[k]
                low[k], high[k] = scale * lows[start + k], scale * highs[start + k]
                if growth > 1:
                    grown = min(max(growth * beta[k], low[k]), high[k])
                    beta[k] = low[k] if stays_low else high[k] if stays_high else grown
                    gradient[k] = growth * (gradient[k] + linear[start + k]) - linear[start + k]

            while work < _MOST_WORK:
                rates = table[5:7]
                up, down = descent_rates(every[:m], beta, gradient, low, high, rates)
                total, count = free_sum(beta, gradient, low, high)
                threshold = b[s, p] = threshold_of(total, count, up, down)
                met[s, p] = converged(up + down, 2 * largest * travelled, tol)
                if met[s, p] or up + down <= 0.7 * tol:
                    break
                for k in range(m):
                    violations[k] = max(rates[0, k] - threshold, rates[1, k] + threshold)
                wanted = m if m <= 2 * _LEAST_NEW else max(_LEAST_NEW, 3 * support // 4)
                wanted = min(wanted, _MOST_NEW, most - held)
                new = _newcomers(rates, threshold, slots, wanted, chosen)
                if new:
                    columns = numbers[2, :new]
                    for k in range(new):
                        slots[chosen[k]], columns[k] = held + k, rows[chosen[k]]
                        violations[chosen[k]] = np.inf
                    _write_rows(access, rows, columns, R[held:])
                    held += new

                size = _working_set(violations, slots, side, table[7], chosen)
                shape = block_rows(size), padded(size)
                block = block_memory[: shape[0] * shape[1]].reshape(shape)
                state = beta, gradient, low, high
                taken, moved = _round(
                    R,
                    slots,
                    chosen[:size],
                    state,
                    block,
                    table[7:],
                    numbers[2:],
                    every,
                    largest,
                    tol,
                )
                steps[s, p] += taken
                work += (taken + size + 20) * size + m
                travelled += moved
                support = 0
                for k in range(m):
                    support += beta[k] != 0
                if not moved:
                    break
            for k in range(m):
                betas[s, start + k] = beta[k]
            if not met[s, p]:
                break


@spliced
def _write_rows(access, rows, columns, out):
    """out = K(columns, rows)."""
    formula, Z, cursors, (groups, union, quads), scratch, unused = access
    packed = groups[: (len(columns) + 7) // 4], union, quads
    loops.pack(Z, columns, cursors, *packed)
    loops.evaluate(
        formula, Z, rows, Z, columns, packed, scratch, unused[0], unused[1], out, unused[2]
    )


@spliced
def _round(R, slots, chosen, state, block, spare, numbers, every, largest, tol):
    """Solve for the chosen variables alone. Returns the steps, and Σ|Δβ|."""
    beta, gradient, low, high = state
    size, their_slots = len(chosen), numbers[0]
    part, linear = spare[0, :size], spare[1, :size]
    part_low, part_high = spare[2, :size], spare[3, :size]
    for k, at in enumerate(chosen):  # in the step Δβ, whose linear term is the gradient
        part[k], linear[k], their_slots[k] = 0, -gradient[at], slots[at]
        part_low[k], part_high[k] = low[at] - beta[at], high[at] - beta[at]
    gather(R, their_slots[:size], chosen, block[:size])
    problem = part, linear, part_low, part_high
    steps = minimise(block, every, numbers[1], problem, largest, 0.9 * tol)[1]
    combine(R, their_slots[:size], part, 0, gradient)
    moved = 0.0
    for k, at in enumerate(chosen):
        inside = min(max(beta[at] + part[k], low[at]), high[at])
        at_high = high[at] if part[k] == part_high[k] else inside
        beta[at] = low[at] if part[k] == part_low[k] else at_high
        moved += abs(part[k])
    return steps, moved


@compiled
def _count_above(values, level):
    count = 0
    for k in range(len(values)):
        count += values[k] > level
    return count


@compiled
def _take_highest(values, floor, wanted, out):
    """Write about the `wanted` highest positions above the floor to out. Returns how many.

    A few bisections find their level. Ties, as at the start, are taken at even steps.
    """
    low, high, above = floor, floor, _count_above(values, floor)
    if above > wanted:
        for value in values:
            high = max(high, value) if value < np.inf else high
        for _ in range(7):
            level = (low + high) / 2
            counted = _count_above(values, level)
            if counted >= wanted:
                low, above = level, counted
            else:
                high = level
    sure = _count_above(values, high) if above > wanted else 0
    count = credit = 0
    for k in range(len(values)):
        if values[k] > low:
            tied = not sure or values[k] <= high
            credit += min(wanted, above) - sure if tied else 0
            if count < wanted and (not tied or credit >= above - sure):
                credit -= above - sure if tied else 0
                out[count] = k
                count += 1
    return count


@compiled
def _newcomers(rates, threshold, slots, wanted, out):
    """The worst violators that have no row yet, half each way; all of a small problem."""
    for k, slot in enumerate(slots):
        if slot >= 0:
            rates[0, k] = rates[1, k] = -np.inf
    nearest = 1e300 if wanted >= len(slots) else 0.01  # how far from violating they may be
    rising = wanted if wanted >= len(slots) else (wanted + 1) // 2
    count = _take_highest(rates[0], threshold - nearest, rising, out)
    return count + _take_highest(rates[1], -threshold - nearest, wanted - count, out[count:])


@compiled
def _working_set(violations, slots, side, spare, out):
    """Of the variables with a row: those that are free or violate, and the nearest others."""
    for k, slot in enumerate(slots):
        violates = violations[k] > -1e-12
        spare[k] = -np.inf if slot < 0 else np.inf if violates else violations[k]
    sure = _count_above(spare, 0.0)
    return _take_highest(spare, -2.0, min(side, sure + max(_LEAST_NEW, sure // 3)), out)
