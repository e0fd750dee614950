"""The one choice of backend, and of the formulation that it is given."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qpsvm import backends, cost
from qpsvm.backends import Backend
from qpsvm.backends.dcd import DCD
from qpsvm.backends.smo import SMO
from qpsvm.formulations import Formulation
from qpsvm.problem import Problem
from qpsvm.qp import QP
from qpsvm.solving.options import Options

_LEAST_DCD_ROWS = 300  # up to this, SMO stores P and is done in a millisecond
_MOST_PRIMAL_FEATURES = 2000  # an interior-point step factorises a matrix of this order
_LEAST_PRIMAL_ROWS = 600  # below this SMO is done before CVXOPT has set up
_FINE = 1e-5  # below this tol, SMO's last digits cost more than an interior point's
_FALLBACK_SECONDS = 30  # a second backend is not worth a longer wait


def choices(
    formulations: Sequence[Formulation], backend: str | Backend, options: Options
) -> Iterator[tuple[Formulation, Backend, Options]]:
    """The runs to try until one succeeds. Of several formulations, the first is the primal."""
    problem = formulations[0].problem
    if backend == "auto":
        runs = _likeliest(problem, options)
    else:
        chosen = SMO(options.cache_size) if backend == "smo" else backends.get(backend)
        runs = iter([(chosen, options)])
    for chosen, its_options in runs:
        thin = problem.kernel.is_linear and len(problem.sign) > problem.X.shape[1]
        primal = thin and not chosen.matrix_free and formulations[0].hard in (None, problem.hard)
        yield formulations[0 if primal else -1], chosen, its_options


def suits_dcd(dual: QP) -> bool:
    """Whether "auto" begins with DCD on this dual."""
    return dual.n > _LEAST_DCD_ROWS and DCD().accepts(dual)


def _likeliest(problem: Problem, options: Options) -> Iterator[tuple[Backend, Options]]:
    """The backends that "auto" tries, the fastest first."""
    smo, cvxopt = SMO(options.cache_size), backends.get("cvxopt")
    n, d = len(problem.sign), problem.X.shape[-1]
    if not (problem.has_one_intercept or smo.accepts(problem.dual)):
        yield cvxopt, options
        yield backends.get("cvxpy"), options
        return
    if options.max_iterations is not None:  # they count SMO's pair steps
        yield smo, options
        return
    if problem.kernel.is_linear and suits_dcd(problem.dual):
        yield DCD(), options
    tall = problem.kernel.is_linear and 2 * d < n and d <= _MOST_PRIMAL_FEATURES
    if tall and options.tol < _FINE and 10 * d <= n:
        yield cvxopt, options
        yield smo, options
    elif tall and n > _LEAST_PRIMAL_ROWS and not problem.hard:
        # An interior point takes O(nd²) whatever C is. SMO takes O(n²) and is often faster, but
        # it slows as C grows: it may try for about half of the other's time.
        seconds = 0.03 + cost.interior_point(n * d * d, 2 * n)
        if 0.8 * cost.MATRIX_ENTRY * n * n < seconds:
            yield smo, replace(options, max_iterations=int(seconds / (5 * cost.PAIR_STEP)))
        yield cvxopt, options
        yield smo, options
    else:
        yield smo, options
        convex = options.check or problem.kernel.valid  # an unchecked fit has not been tested
        if convex and cvxopt.cost(problem.dual).seconds < _FALLBACK_SECONDS:
            yield cvxopt, options
