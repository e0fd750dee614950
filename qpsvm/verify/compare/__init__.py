"""Every formulation through every backend, and what the runs prove together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpsvm import backends as registry
from qpsvm.backends import Backend
from qpsvm.datasets import Data, Dataset, Labels, listed
from qpsvm.errors import (
    InputError,
    TooLarge,
)
from qpsvm.formulations import Dual, Formulation, HardMarginPrimal, KernelDual, SoftMarginPrimal
from qpsvm.kernels import Kernel, KernelLike
from qpsvm.problem import Problem, classification, prepare, prices
from qpsvm.solving import Options
from qpsvm.solving.options import RESULT, log
from qpsvm.solving.pairs import Pairs
from qpsvm.verify.compare.result import Comparison, PairwiseComparison
from qpsvm.verify.compare.runs import run_all

FORMULATIONS = HardMarginPrimal, SoftMarginPrimal, Dual, KernelDual
_MOST_CLASSES = 30


def compare(
    X: Data,
    y: Labels = None,
    *,
    kernel: KernelLike = None,
    C: float = 1.0,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    backends: Iterable[str | Backend] = registry.BUILT_IN,
    tol: float = Options.tol,
    time_limit: float = 30.0,
    memory_limit: float = Options.memory_limit,
    exact: bool = False,
    chunk_size: float | None = None,
) -> Comparison | PairwiseComparison:
    """Solve one problem in all four formulations with every backend, and give one verdict.

    X, y: the data, or a Dataset. X may also be a list of formulations of one problem. With more
        than two classes every pair is compared, and the result is a PairwiseComparison.
    C: the price of slack; `math.inf` is the hard margin.
    intercept: False fixes b at 0, for the SVM through the origin.
    time_limit, memory_limit: seconds and GB for each run. A run that needs more is skipped.
    exact: also prove the optimum in rational or ball arithmetic.
    chunk_size: as in `solve`.
    """
    options = Options(tol, time_limit, memory_limit, chunk_size=chunk_size, keep_late=False)
    names = [backends] if isinstance(backends, str | Backend) else backends
    if not (chosen := [registry.get(name) for name in names]):
        raise InputError(f"No backend is named. Choose from {', '.join(registry.BUILT_IN)}.")
    if isinstance(X, Formulation):
        X = [X]
    if isinstance(X, list | tuple) and X and isinstance(X[0], Formulation):
        if not (y is None and kernel is None and weights is None and C == 1 and intercept):
            raise InputError(
                "Formulations hold their own y, kernel, C, weights and intercept. Leave them out."
            )
        _require_one_problem(X)
        return run_all(X, chosen, options, exact)

    def four_ways(problem: Problem) -> Comparison:
        forms = [form.of(problem) for form in FORMULATIONS]
        return run_all(forms, chosen, options, exact, textbook=True)

    data, kernel = prepare(X, y, kernel)
    if len(data.classes) <= 2:
        return four_ways(classification(data, None, kernel, C, weights, intercept))
    pairs = {}
    for pair, problem in class_pairs(
        data, kernel, C, weights, partial(classification, intercept=intercept)
    ):
        pairs[pair] = four_ways(problem)
        log.info(f"Classes {listed(pair)}: {pairs[pair].verdict}.", extra=RESULT)
    return PairwiseComparison(data, pairs)


def _require_one_problem(formulations: Sequence[Formulation]) -> None:
    first = formulations[0].problem
    for other in (f.problem for f in formulations[1:]):
        parts = "sign", "C", "target", "E", "c", "index", "softness"
        same = all(np.array_equal(getattr(first, k), getattr(other, k)) for k in parts)
        if not (same and np.allclose(first.Q @ first.sign, other.Q @ first.sign, 1e-12, 0)):
            raise InputError(
                "These formulations state different problems. Give all the same data and settings."
            )


def class_pairs(
    data: Dataset,
    kernel: Kernel,
    C: float,
    weights: ArrayLike | None = None,
    statement: Callable[..., Problem] = classification,
) -> Iterator[tuple[tuple[Any, Any], Problem]]:
    """Each pair of classes with its problem, if they are few enough to show."""
    if len(data.classes) > _MOST_CLASSES:
        raise TooLarge(
            f"There are {len(data.classes):,} classes, and compare takes {_MOST_CLASSES}. Check "
            "the label column, or keep a few `classes`."
        )
    weights = None if weights is None else prices(1, weights, len(data.y))
    pairs = Pairs(data, kernel, C, weights, statement=statement)
    for p, names in enumerate(pairs.names):
        log.info("Classes %s and %s", *names)
        yield names, pairs.problem(p)
