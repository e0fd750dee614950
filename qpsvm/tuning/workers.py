"""Running a search's units: through joblib on this machine, or on a Dask cluster."""

import logging
import pickle
from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext, suppress
from operator import call, methodcaller
from typing import Any, TypeAlias

from qpsvm.arrays import Array
from qpsvm.errors import InputError, SolverFailed
from qpsvm.kernels import Kernel
from qpsvm.kernels.threads import one_blas_thread
from qpsvm.kernels.vector import VectorKernel
from qpsvm.tuning.paths import Folds

Units: TypeAlias = Sequence[tuple[int, Kernel, Array]]

_BAR = 20
# Threads start at once and share the data, but Python's lock lets only about this many work.
_MOST_THREADS = 4
_CONNECT_SECONDS, _WORKER_SECONDS = 5, 60
_POLL_SECONDS = 1


def run(folds: Folds, units: Units, jobs: int, scheduler: str | None) -> list[Array]:
    """`folds.losses(*unit)` for each unit, in order."""
    if not (isinstance(jobs, int) and jobs):
        raise InputError(f"jobs is {jobs!r}. Pass a number of workers, or -1 for all cores.")
    source = _on_cluster(folds, units, scheduler) if scheduler else _here(folds, units, jobs)
    results: list[Array] = []
    with closing(source):
        for result in source:
            results.append(result)
            bar = ("█" * (_BAR * len(results) // len(units))).ljust(_BAR, "░")
            logging.getLogger("qpsvm").info("Tuning %s %d of %d", bar, len(results), len(units))
    return results


def _here(folds: Folds, units: Units, jobs: int) -> Generator[Array, None, None]:
    from joblib import Parallel, delayed, effective_n_jobs

    compiled = all(isinstance(kernel, VectorKernel) for _, kernel, _ in units)
    threads = len(folds.fold) <= 500 or (compiled and effective_n_jobs(jobs) <= _MOST_THREADS)
    prefer = "threads" if threads else "processes"
    try:
        with one_blas_thread() if jobs != 1 else nullcontext():
            parallel = Parallel(jobs, prefer=prefer, return_as="generator", batch_size=1)
            yield from parallel(delayed(type(folds).losses)(folds, *unit) for unit in units)
    finally:
        folds.abandoned.append(True)


def _on_cluster(folds: Folds, units: Units, address: str) -> Generator[Array, None, None]:
    """Not through joblib's Dask backend, which scatters the data: those die with their worker."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("A scheduler needs Dask. Run: pip install 'dask[distributed]'") from None
    from concurrent.futures import CancelledError

    import cloudpickle

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Pass its address as tcp://HOST:PORT."
        ) from None

    def send(value: object) -> Any:
        """As bytes, so that the scheduler needs no qpsvm; as a task, which can be run again."""
        return client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)

    with client:
        try:
            shared = send(folds)
            calls = [send(methodcaller("losses", *unit)) for unit in units]
            for future in [client.submit(call, each, shared, pure=False) for each in calls]:
                while not future.done():  # Dask itself would wait for ever for a new worker
                    client.wait_for_workers(1, _WORKER_SECONDS)
                    with suppress(TimeoutError):
                        future.result(_POLL_SECONDS)
                yield future.result()
        except ImportError as error:
            raise InputError(
                f"A worker at {address} lacks {error.name}. Install it on every worker."
            ) from None
        except (KilledWorker, CancelledError, OSError) as error:
            raise SolverFailed(
                f"The cluster at {address} did not finish the search. Check its workers. {error}"
            ) from None
