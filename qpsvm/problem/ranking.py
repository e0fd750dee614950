"""Ranking: a score f(x) = w·φ(x) that puts the first point of each ordered pair on top."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.arrays import Array, as_matrix, frozen, positive
from qpsvm.datasets import Data, Labels
from qpsvm.errors import InputError, TooLarge
from qpsvm.kernels import KernelLike
from qpsvm.model import Model
from qpsvm.problem.base import prepare, prices, unlabelled
from qpsvm.problem.contrasts import Contrasts
from qpsvm.text import count

MOST_PAIRS = 2_000_000


class Ranking(Contrasts):
    """One constraint a pair. α, the slack and the support set count pairs, not points."""

    noun = "pair"

    @property
    def source_rows(self) -> None:
        return None

    @property
    def labels(self) -> Array:
        return np.array(
            [f"{above} above {below}" for above, below in self.data.numbers(self.pairs).tolist()]
        )

    def machine(self, alpha: Array, offset: Array, w: Array | None, error: float) -> Model:
        coef = self.coefficients(alpha)[:, 0]
        return Model.of("ranking", self.pair_kernel.base, self.data.X, coef, 0.0, w=w)


def ordered_pairs(y: Array, groups: ArrayLike | None = None) -> Array:
    """Every (i, j) with yᵢ > yⱼ, within groups if there are any, in ascending order."""
    if groups is not None and np.shape(groups) != y.shape:
        raise InputError(f"groups has shape {np.shape(groups)}. Pass one group per row: {len(y)}.")
    group = np.unique(np.zeros(len(y)) if groups is None else groups, return_inverse=True)[1]
    key = group * len(y) + np.unique(y, return_inverse=True)[1]
    order = np.argsort(key, kind="stable")
    # In that order, the points below point i run from the start of its group to its own level.
    start, end = np.searchsorted(key[order], [group * len(y), key])
    below = end - start
    if not below.any():
        within = "" if groups is None else " within a group"
        raise InputError(f"No two labels differ{within}, so there is no pair. Check the labels.")
    if below.sum() > MOST_PAIRS:
        raise TooLarge(
            f"The labels order {below.sum():,} pairs, and the limit is {MOST_PAIRS:,}. Compare "
            "within groups, or pass a sample of the pairs."
        )
    places = np.arange(below.sum()) + np.repeat(end - below.cumsum(), below)
    pairs = np.c_[np.repeat(np.arange(len(y)), below), order[places]]
    return np.asarray(pairs[np.lexsort(pairs.T[::-1])])


def _checked(pairs: ArrayLike | None, n: int) -> Array:
    pairs = as_matrix(pairs, "pairs")
    if pairs.shape[1] != 2 or not np.isin(pairs, np.arange(n)).all():
        raise InputError(f"Each pair is two row numbers from 0 to {n - 1}. Pass [(above, below)].")
    if (same := pairs[:, 0] == pairs[:, 1]).any():
        raise InputError(f"Pair {same.argmax()} puts a row above itself. Drop that pair.")
    return frozen(pairs, int)


def ranking(
    X: Data,
    y: Labels,
    kernel: KernelLike,
    C: float,
    pairs: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Ranking:
    """The pairs are given, or come from y: numbers, or an ordered pandas Categorical."""
    if pairs is None:
        if getattr(getattr(y, "dtype", None), "ordered", False):
            categorical: Any = getattr(y, "cat", y)
            codes = categorical.codes
            y = np.where(codes < 0, np.nan, codes)
        data, kernel = prepare(X, y, kernel)
        try:
            levels = data.y.astype(float)
        except (TypeError, ValueError):
            raise InputError(
                "The labels are text, which has no order. Use numbers or an ordered Categorical, "
                "or list them from lowest to highest in `classes`, as low,mid,high."
            ) from None
        pairs = frozen(ordered_pairs(levels, groups), int)
    elif y is not None or groups is not None:
        raise InputError("`pairs` already gives the order. Leave out y and groups.")
    else:
        data, kernel = unlabelled(X, kernel)
        pairs = _checked(pairs, len(data.y))
    m, C = len(pairs), positive(C, "C")
    model = f"ranking, C = {C:g}, {count(m, 'ordered pair')}"
    no_intercept = np.zeros((m, 0))
    return Ranking.between(
        pairs, data, kernel, 1, prices(C, weights, m), E=no_intercept, model=model, task="ranking"
    )
