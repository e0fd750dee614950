"""One against one: the two-class problem of every pair of classes, and the model that votes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm import backends
from qpsvm.arrays import Array, dense, positive
from qpsvm.backends import Backend
from qpsvm.datasets import Dataset
from qpsvm.errors import NotSeparable
from qpsvm.formulations import Formulation, KernelDual, SoftMarginPrimal
from qpsvm.imports import ONE_IMPORT_AT_A_TIME
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.kernels.threads import share
from qpsvm.kernels.vector import VectorKernel
from qpsvm.model import Model
from qpsvm.model.model import kept_points, pairwise
from qpsvm.model.tasks import pair_number
from qpsvm.problem import Problem, classification
from qpsvm.solution import Run
from qpsvm.solving.interface import optimum
from qpsvm.solving.options import Options, log

# Up to this many points the whole solver's set-up costs more than it saves; twice as many if pairs
# share the Gram matrix.
_SMALL_PAIR = 300
_LARGE_PAIR = 3000  # from here on, a pair keeps all cores busy by itself


@dataclass(frozen=True, eq=False)
class Machines:
    """The answers to all pairs. In each, as in its problem, the later class is +1."""

    alpha: Array  # pair after pair
    b: Array
    w: Any  # a row per pair, for the linear kernel only
    iterations: Array
    runs: Sequence[Run] = ()  # none if all pairs were solved in one batch
    objective: float | None = None  # the sum, if they were checked


class Pairs:
    """A point has a variable against each of the k − 1 other classes. They are listed pair by pair.

    `codes` number the classes from 0, in the order of `classes`; a row with −1 is left out.
    """

    def __init__(
        self,
        data: Dataset,
        kernel: Kernel,
        C: float,
        weights: Any = None,
        codes: Array | None = None,
        statement: Callable[..., Problem] = classification,
    ) -> None:
        self.data, self.kernel, self.statement = data, kernel, statement
        self.C = positive(C, "C", infinite=True)
        self.weights = None if weights is None else np.asarray(weights)
        if codes is None:
            names, codes = np.unique(data.y, return_inverse=True)
            codes = np.argsort(np.searchsorted(names, data.classes))[codes]
        self.codes, self.k = codes, int(codes.max()) + 1
        self.count = self.k * (self.k - 1) // 2
        self.rows = np.flatnonzero(codes >= 0)
        own, place = codes[self.rows, None], np.arange(self.k - 1)
        rival = place + (place >= own)
        pair = pair_number(self.k, own, rival).ravel()
        self.order = pair.argsort(kind="stable")
        self.points = self.rows[self.order // (self.k - 1)]
        self.sign = np.where(own > rival, 1.0, -1.0).ravel()[self.order]
        self.ends = pair[self.order].searchsorted(np.arange(self.count + 1))

    @cached_property
    def classes(self) -> Array:
        first = np.unique(self.codes[self.rows], return_index=True)[1]
        return np.asarray(self.data.y[self.rows[first]])

    @cached_property
    def names(self) -> list[tuple[Any, Any]]:
        """The two classes of each pair."""
        return list(combinations(self.classes.tolist(), 2))

    def span(self, p: int) -> slice:
        """Where pair p's variables stand."""
        return slice(self.ends[p], self.ends[p + 1])

    def problem(self, p: int, gram: Array | None = None) -> Problem:
        """Pair p's problem, on the whole data's Gram matrix if that is given."""
        rows = self.points[self.span(p)]
        kernel, X = (self.kernel, self.data.X) if gram is None else (Precomputed(), gram)
        if len(rows) < X.shape[0]:
            X = kernel.restricted(X[rows], rows)
        y, numbers = self.data.y[rows], self.data.numbers(rows)
        part = replace(self.data, X=X, y=y, positive=self.names[p][1], source_rows=numbers)
        weights = None if self.weights is None else self.weights[rows]
        return self.statement(part, None, kernel, self.C, weights)

    def solve(
        self,
        backend: str | Backend,
        options: Options,
        forms: Sequence[type[Formulation]] = (SoftMarginPrimal, KernelDual),
    ) -> Machines:
        """Solve every pair. `options.start` holds the α of all."""
        n, largest = self.data.X.shape[0], np.diff(self.ends).max()
        by_smo = backend == "auto" or backends.get(backend).exact_zeros
        compiled = isinstance(self.kernel, VectorKernel)
        room = 8 * n**2 <= options.cache_size * 2**20  # for the whole Gram matrix
        small = room and largest <= _SMALL_PAIR * min(self.count, 2) and np.isfinite(self.C)
        if small and by_smo and compiled and not options.check and options.max_iterations is None:
            machines, converged = self._in_one_batch(options.aim or options.tol)
            if machines and converged:
                return machines
            options = replace(options, start=machines.alpha) if machines else options
        dear = not (compiled or isinstance(self.kernel, Precomputed))
        gram = self.kernel(self.data.X) if dear and room and self.count > 1 else None

        def solve_pair(p: int) -> tuple[Any, ...]:
            log.info("Fitting pair %d of %d", p + 1, self.count)
            problem = self.problem(p, gram)
            start = None if options.start is None else options.start[self.span(p)]
            try:
                s = optimum(
                    [form.of(problem) for form in forms], backend, replace(options, start=start)
                )
            except NotSeparable as error:
                if self.count > 1:
                    error.args = ("Among the rows of {} and {}: {}".format(*self.names[p], error),)
                raise
            w = self._like_X(s.w[None]) if self.kernel.is_linear and s.w is not None else None
            return s.alpha, s.b, w, s.run, s.objective if options.check else 0.0

        # Only SMO frees Python's lock, and users' kernels may not be thread-safe.
        side_by_side = by_smo and compiled and largest < _LARGE_PAIR and np.isfinite(self.C)
        pairs = range(self.count)
        solved = share(solve_pair, pairs) if side_by_side else map(solve_pair, pairs)
        alphas, b, w, runs, objectives = zip(*solved, strict=True)
        stack = sparse.vstack if sparse.issparse(w[0]) else np.vstack
        return Machines(
            alpha=np.concatenate(alphas),
            b=np.array(b),
            w=None if w[0] is None else stack(w),
            iterations=np.array([run.iterations or 0 for run in runs]),
            runs=runs,
            objective=sum(objectives) if options.check else None,
        )

    def _like_X(self, matrix: Any) -> Any:
        return sparse.csr_array(matrix) if sparse.issparse(self.data.X) else dense(matrix)

    def _in_one_batch(self, tol: float) -> tuple[Machines | None, bool]:
        """All pairs from one Gram matrix in one compiled call, and whether all of them met tol."""
        with ONE_IMPORT_AT_A_TIME:
            from qpsvm.backends.smo.batch import solve_batch

        kernel, X, (n, d) = self.kernel, self.data.X, self.data.X.shape
        assert isinstance(kernel, VectorKernel)
        with np.errstate(all="ignore"):
            tiny = n * n * (d + 16) < 10**5 and not sparse.issparse(X)
            K = kernel.matrix(X, X) if tiny else kernel.fused(X).gram(np.arange(n), float)
        if not abs(K.diagonal()).max() < 1e100:
            return None, False
        bound = self.sign * self.C * (1 if self.weights is None else self.weights[self.points])
        box = np.minimum(bound, 0), np.maximum(bound, 0)
        beta, b, steps, converged = solve_batch(K, self.points, self.ends, self.sign, box, tol)
        w = None
        if kernel.is_linear:
            w = self._like_X(sparse.csr_array((beta, self.points, self.ends), (self.count, n)) @ X)
        return Machines(abs(beta), b, w, steps), converged

    def as_libsvm(self, machines: Machines) -> tuple[Array, Array, Array, Any]:
        """(support, dual_coef, b, w) as LIBSVM and scikit-learn keep them.

        The support vectors are grouped by class, and have a row of coefficients per rival. With
        more than two classes, f > 0 means the earlier of a pair.
        """
        side = 1.0 if self.k == 2 else -1.0
        table = np.empty((len(self.rows), self.k - 1))
        table.ravel()[self.order] = side * self.sign * machines.alpha + 0.0
        used = np.flatnonzero(table.any(axis=1))
        used = used[self.codes[self.rows[used]].argsort(kind="stable")]
        w = None if machines.w is None else side * machines.w
        return self.rows[used], np.ascontiguousarray(table[used].T), side * machines.b + 0.0, w

    def model(self, machines: Machines) -> Model:
        """The model that votes, for three classes or more."""
        support, dual_coef, b, w = self.as_libsvm(machines)
        coef = pairwise(dual_coef, np.bincount(self.codes[support], minlength=self.k))
        vectors, centres = kept_points(self.kernel, self.data.X, support)
        w = None if w is None else w.T
        return Model("vote", self.kernel, vectors, coef, b, self.classes, w=w, centres=centres)
