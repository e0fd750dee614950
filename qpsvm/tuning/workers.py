"""Running a search's units through joblib, on this machine or on a Dask cluster."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from qpsvm.arrays import Array
from qpsvm.errors import InputError, SolverFailed
from qpsvm.kernels import Kernel
from qpsvm.kernels.vector import VectorKernel
from qpsvm.tuning.paths import Folds

_BAR = 20
# Threads start at once and share the data, but Python's lock lets only about this many work.
_MOST_THREADS = 4


def run(
    folds: Folds, units: Sequence[tuple[int, Kernel, Array]], jobs: int, scheduler: str | None
) -> list[Array]:
    """`folds.losses(*unit)` for each unit, in order."""
    from joblib import Parallel, delayed, effective_n_jobs
    from threadpoolctl import threadpool_limits

    if not (isinstance(jobs, int) and jobs):
        raise InputError(f"jobs is {jobs!r}. Pass a number of workers, or -1 for all cores.")
    compiled = all(isinstance(kernel, VectorKernel) for _, kernel, _ in units)
    threads = len(folds.fold) <= 500 or (compiled and effective_n_jobs(jobs) <= _MOST_THREADS)
    results: list[Array] = []
    with ExitStack() as stack:
        stack.callback(folds.abandoned.append, True)
        stack.enter_context(threadpool_limits(1 if jobs != 1 else None))
        shared = stack.enter_context(_cluster(scheduler, folds)) if scheduler else folds
        prefer = "threads" if threads else "processes"
        parallel = Parallel(jobs, prefer=prefer, return_as="generator", batch_size=1)
        for result in parallel(delayed(Folds.losses)(shared, *unit) for unit in units):
            results.append(result)
            bar = ("█" * (_BAR * len(results) // len(units))).ljust(_BAR, "░")
            logging.getLogger("qpsvm").info("Tuning %s %d of %d", bar, len(results), len(units))
    return results


@contextmanager
def _cluster(address: str, folds: Folds) -> Iterator[Any]:
    """Send joblib's work to this scheduler. Yields what stands for `folds` there."""
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Run: pip install 'qpsvm[cluster]'") from None
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Pass its address as "
            "tcp://HOST:PORT."
        ) from None
    with client, parallel_config(backend="dask", client=client):
        try:
            # joblib would scatter the data, and scattered data die with their worker. The result
            # of a task is made again.
            yield client.submit(lambda: folds, pure=False)
        except TimeoutError:
            raise SolverFailed(f"The cluster at {address} has no worker. Start one.") from None
