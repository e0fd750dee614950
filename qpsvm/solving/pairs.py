"""One against one: the two-class problem of every pair of classes, and the model that votes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from qpsvm.arrays import Array, positive, scale_rows
from qpsvm.datasets import Dataset
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.model import Model
from qpsvm.model.model import kept_points, pairwise
from qpsvm.model.tasks import pair_number, rivals
from qpsvm.problem import Problem, classification
from qpsvm.solution import Run


@dataclass(frozen=True, eq=False)
class Machines:
    """The answers to all pairs. In each, as in its problem, the later class is +1."""

    alpha: Array  # pair after pair
    b: Array
    w: Any  # a row per pair, for the linear kernel only
    iterations: Array
    objectives: Array  # NaN unless they were checked
    runs: Sequence[Run] = ()  # of the pairs that were not solved in bulk
    rho: Any = 1.0  # or for a ν-SVM each pair's ρ, by which the model divides its f


class Pairs:
    """A point has a variable against each of the k − 1 other classes. They are listed pair by pair.

    `codes` number the classes from 0, in the order of `classes`; a row with −1 is left out.
    `statement` gives a pair's problem from C, which for a ν-SVM is ν.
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
        self.prices = self.C * (np.ones(len(codes)) if self.weights is None else self.weights)

        # Within a pair the rows keep their order, so a row's place is the count of those before it.
        k, own, others = self.k, codes[self.rows], rivals(self.k)
        sizes, (first, second) = np.bincount(own, minlength=k), np.triu_indices(k, 1)
        self.ends = np.r_[0, np.cumsum(sizes[first] + sizes[second])]
        self.longest = int(np.diff(self.ends).max())
        self.places = np.empty((len(own), k - 1), int)  # of each row's variable against each rival
        self.points, self.sign = np.empty(self.ends[-1], int), np.empty(self.ends[-1])
        member = own[:, None] == np.arange(k)
        before = np.cumsum(member, axis=0, dtype=np.int32) - member
        for c in range(k):
            at = np.flatnonzero(own == c)
            starts = self.ends[pair_number(k, c, others[c])]
            places = starts + before[at][:, others[c]] + np.arange(len(at))[:, None]
            self.places[at], self.points[places] = places, self.rows[at, None]
            self.sign[places] = np.where(others[c] < c, 1.0, -1.0)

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

    def box(self) -> tuple[Array, Array]:
        """The bounds of the signed variables β = sign · α."""
        bound = self.sign * self.prices[self.points]
        return np.minimum(bound, 0), np.maximum(bound, 0)

    def as_libsvm(self, machines: Machines) -> tuple[Array, Array, Array, Any]:
        """(support, dual_coef, b, w) as LIBSVM and scikit-learn keep them.

        The support vectors are grouped by class, and have a row of coefficients per rival. With
        more than two classes, f > 0 means the earlier of a pair.
        """
        side = 1.0 if self.k == 2 else -1.0
        if np.any(machines.rho != 1):
            machines = self._rescaled(machines)
        table = (side * self.sign * machines.alpha + 0.0)[self.places]
        used = np.flatnonzero(table.any(axis=1))
        used = used[self.codes[self.rows[used]].argsort(kind="stable")]
        w = machines.w if machines.w is None or side > 0 else -machines.w
        return self.rows[used], np.ascontiguousarray(table[used].T), side * machines.b + 0.0, w

    def _rescaled(self, machines: Machines) -> Machines:
        """Each f divided by its ρ. Without a margin, f is 0."""
        scale = 1 / np.where(machines.rho > 0, machines.rho, np.inf)
        w = None if machines.w is None else scale_rows(scale, machines.w)
        alpha = machines.alpha * np.repeat(scale, np.diff(self.ends))
        return replace(machines, alpha=alpha, b=machines.b * scale, w=w)

    def model(self, machines: Machines) -> Model:
        """The model that votes, for three classes or more."""
        support, dual_coef, b, w = self.as_libsvm(machines)
        coef = pairwise(dual_coef, np.bincount(self.codes[support], minlength=self.k))
        vectors, centres = kept_points(self.kernel, self.data.X, support)
        w = None if w is None else w.T
        model = Model("vote", self.kernel, vectors, coef, b, self.classes, w=w, centres=centres)
        return replace(model, by_nu=bool(np.any(machines.rho != 1)))
