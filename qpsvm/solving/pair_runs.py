"""Solving every pair of classes: in bulk where that suits, and one by one for what is left.

Stating a pair's problem copies, checks and centres its rows, which can take longer than solving it.
The bulk routes skip that.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm import backends, cost
from qpsvm.arrays import Array, Points, dense, mostly_unused, nonzeros, stacked
from qpsvm.backends import Backend, Settings
from qpsvm.check.all_pairs import certify_all
from qpsvm.errors import NotSeparable
from qpsvm.formulations import Formulation, KernelDual, SoftMarginPrimal
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.kernels import Precomputed
from qpsvm.kernels.threads import share
from qpsvm.kernels.vector import VectorKernel
from qpsvm.problem import classification
from qpsvm.solution import Run
from qpsvm.solving.interface import optimum
from qpsvm.solving.options import Options, log
from qpsvm.solving.pairs import Machines, Pairs

_SMALL_PAIR = 300  # up to this many points the main solver's set-up costs more than it saves
_LARGE_PAIR = 3000  # from here on, a pair keeps all cores busy by itself
_MOST_ROWS = 1200  # of the kernel, for one pair; past this the main solver is the quicker
_FEW_PAIRS = 10  # up to this many, each gets its own certificate and its exact finish
_FAR_ENTRY = 1e3  # margins on uncentred rows lose about 1e-16 · Σα times its square

Bulk = tuple[Machines, Array]  # the answers, and for each pair whether it needs nothing more


def solve_pairs(
    pairs: Pairs,
    backend: str | Backend,
    options: Options,
    forms: Sequence[type[Formulation]] = (SoftMarginPrimal, KernelDual),
) -> Machines:
    """Solve every pair. `options.start` holds the α of all."""
    bulk = _in_bulk(pairs, backend, options)
    if not bulk:
        return _one_by_one(pairs, np.arange(pairs.count), backend, options, forms)
    machines, done = _checked(pairs, bulk[0], options.tol) if options.check else bulk
    if done.all():
        return machines
    left = np.flatnonzero(~done)
    rest = _one_by_one(pairs, left, backend, replace(options, start=machines.alpha), forms)
    machines.alpha[np.repeat(~done, np.diff(pairs.ends))] = rest.alpha
    machines.b[left], machines.iterations[left] = rest.b, rest.iterations
    machines.objectives[left] = rest.objectives
    w = machines.w
    if w is not None:
        stack = sparse.vstack if sparse.issparse(w) else np.vstack
        w = stack([w, rest.w])[
            np.where(done, np.arange(len(done)), len(done) + np.cumsum(~done) - 1)
        ]
    return replace(machines, w=w, runs=rest.runs)


def _one_by_one(
    pairs: Pairs,
    numbers: Array,
    backend: str | Backend,
    options: Options,
    forms: Sequence[type[Formulation]],
) -> Machines:
    """These pairs, each through the route of `solve`."""
    kernel, X = pairs.kernel, pairs.data.X
    compiled = isinstance(kernel, VectorKernel)
    dear = not (compiled or isinstance(kernel, Precomputed))
    gram = kernel(X) if dear and _gram_fits(pairs, options) and pairs.count > 1 else None

    def solve_pair(p: int) -> tuple[Array, float, Any, Run, float, float]:
        log.info("Fitting pair %d of %d", p + 1, pairs.count)
        problem = pairs.problem(p, gram)
        start = None if options.start is None else options.start[pairs.span(p)]
        try:
            s = optimum(
                [form.of(problem) for form in forms], backend, replace(options, start=start)
            )
        except NotSeparable as error:
            if pairs.count > 1:
                error.args = ("Among the rows of {} and {}: {}".format(*pairs.names[p], error),)
            raise
        w = _like(X, s.w[None]) if kernel.is_linear and s.w is not None else None
        return s.alpha, s.b, w, s.run, s.objective if options.check else np.nan, s.rho

    # Only SMO and DCD free Python's lock, and users' kernels may not be thread-safe.
    ours = backend == "auto" or backends.get(backend).exact_zeros
    side_by_side = ours and compiled and pairs.longest < _LARGE_PAIR and np.isfinite(pairs.C)
    solved = share(solve_pair, numbers.tolist()) if side_by_side else map(solve_pair, numbers)
    alphas, b, w, runs, objectives, rho = zip(*solved, strict=True)
    stack = sparse.vstack if sparse.issparse(w[0]) else np.vstack
    return Machines(
        alpha=np.concatenate(alphas),
        b=np.array(b),
        w=None if w[0] is None else stack(w),
        iterations=np.array([run.iterations or 0 for run in runs]),
        objectives=np.array(objectives),
        runs=runs,
        rho=np.array(rho),
    )


def _like(X: Points, matrix: Any) -> Any:
    return sparse.csr_array(matrix) if sparse.issparse(X) else dense(matrix)


def _gram_fits(pairs: Pairs, options: Options) -> bool:
    return bool(8 * pairs.data.X.shape[0] ** 2 <= options.cache_size * 2**20)


def _in_bulk(pairs: Pairs, backend: str | Backend, options: Options) -> Bulk | None:
    """All pairs by the quickest compiled route, if one applies."""
    kernel, X = pairs.kernel, pairs.data.X
    name = "auto" if backend == "auto" else backends.get(backend).solver
    hinge = pairs.statement is classification and np.isfinite(pairs.C)
    if not (hinge and isinstance(kernel, VectorKernel) and name in ("auto", "smo")):
        return None
    if options.max_iterations is not None:
        return None
    if options.check and (pairs.count <= _FEW_PAIRS or not kernel.valid):
        return None
    small = pairs.longest <= _SMALL_PAIR
    stored = small and _gram_fits(pairs, options)
    if name == "auto" and kernel.is_linear:
        n = X.shape[0]
        gram_seconds = n * n * (cost.MATRIX_ENTRY + 2 * cost.kernel_entry(X.size / n))
        small = small and (bool(options.aim) or gram_seconds < pairs.count * cost.PYTHON_ROUND)
        if not small and _needs_no_restating(pairs):
            return _by_dcd(pairs, options)
    with np.errstate(all="ignore"):
        if not abs(kernel.diagonal(X)).max() < 1e100:
            return None
    if small and stored:
        return _by_smo(pairs, kernel, options, stored=True)
    # One pair is better off with the main solver's float32 and its second core.
    if pairs.count > 1 and options.start is None and (small or not kernel.is_linear):
        return _by_smo(pairs, kernel, options, stored=False)
    return None


def _needs_no_restating(pairs: Pairs) -> bool:
    """Whether X has neither far more columns than entries, nor a column that needs centring."""
    X = pairs.data.X
    if mostly_unused(X):
        return False
    # A pair's column that is far from the origin is so in every row of both its classes.
    one_of_each = np.empty(pairs.k, int)
    one_of_each[pairs.codes[pairs.rows]] = pairs.rows
    far_columns = (abs(X[one_of_each]) >= _FAR_ENTRY).nonzero()[1]
    return len(np.unique(far_columns)) == len(far_columns)


def _by_dcd(pairs: Pairs, options: Options) -> Bulk | None:
    """By DCD, on X as it lies in memory."""
    with ONE_IMPORT_AT_A_TIME:
        from qpsvm.backends.dcd.rows import Rows
        from qpsvm.backends.dcd.solver import minimise

    X, (low, high) = pairs.data.X, pairs.box()
    rows = Rows.of(X)

    def solve_pair(p: int) -> tuple[Any, ...]:
        log.info("Fitting pair %d of %d", p + 1, pairs.count)
        span = pairs.span(p)
        sign, box = pairs.sign[span], (low[span], high[span])
        start = None if options.start is None else sign * options.start[span]
        settings = Settings(options.tol, options.time_limit, start=start)
        end = minimise(rows[pairs.points[span]], sign, box, 0.0, settings)
        w = nonzeros(end.w) if sparse.issparse(X) else end.w
        return abs(end.beta), end.threshold, w, end.steps, not end.shortfall

    alphas, b, w, steps, met = zip(*share(solve_pair, range(pairs.count)), strict=True)
    alpha = np.concatenate(alphas)
    if not (all(met) or np.isfinite(alpha).all()):
        return None
    W = stacked(w, X.shape[1]) if sparse.issparse(X) else np.array(w)
    return Machines(alpha, np.array(b), W, np.array(steps), np.full(len(b), np.nan)), np.array(met)


def _by_smo(pairs: Pairs, kernel: VectorKernel, options: Options, stored: bool) -> Bulk | None:
    """By SMO's compiled drivers: on the whole Gram matrix, or on the rows that each pair needs."""
    X, (n, d) = pairs.data.X, pairs.data.X.shape
    problems = pairs.points, pairs.ends, pairs.sign, pairs.box(), options.aim or options.tol
    if stored:
        with ONE_IMPORT_AT_A_TIME:
            from qpsvm.backends.smo.batch import solve_batch

        tiny = n * n * (d + 16) < 10**5 and not sparse.issparse(X)
        K = kernel.matrix(X, X) if tiny else kernel.fused(X).gram(np.arange(n), float)
        beta, b, steps, met = solve_batch(K, *problems)
    else:
        with ONE_IMPORT_AT_A_TIME:
            from qpsvm.backends.smo.growing import room_for_rows, solve_growing

        fused = kernel.fused(X)
        if not (most := room_for_rows(fused, pairs.longest, options.cache_size * 2**20)):
            return None
        most = min(most, _MOST_ROWS)
        log.info(f"Fitting {pairs.count:,} pairs")
        beta, b, steps, met = (
            part[0] for part in solve_growing(fused, *problems, most, np.ones(1))
        )
    w = _weights(pairs, beta) if kernel.is_linear else None
    return Machines(abs(beta), b, w, steps, np.full(len(b), np.nan)), met


def _weights(pairs: Pairs, beta: Array) -> Any:
    """Each pair's w = Σ βᵢxᵢ."""
    X = pairs.data.X
    return _like(
        X, sparse.csr_array((beta, pairs.points, pairs.ends), (pairs.count, X.shape[0])) @ X
    )


def _checked(pairs: Pairs, machines: Machines, tol: float) -> Bulk:
    """The machines with their objectives, and which of them the data show to be optimal."""
    rows, alpha = pairs.rows, machines.alpha
    C = pairs.prices[rows]
    answers = alpha[pairs.places], machines.b
    optimal, objectives = certify_all(
        pairs.kernel, pairs.data.X[rows], pairs.codes[rows], C, *answers, tol
    )
    # The check reads α, so the w that is kept must be α's own.
    w = None if machines.w is None else _weights(pairs, pairs.sign * alpha)
    return replace(machines, w=w, objectives=objectives), optimal
