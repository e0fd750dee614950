"""Sharing compiled work among the cores, without ever taking more than there are."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from qpsvm import clock

Task = TypeVar("Task")
Result = TypeVar("Result")

_callers: set[object] = set()  # a token for each call of `share` that is under way
_blas_lock, _blas_limit = threading.Lock(), ExitStack()
_blas_users = 0  # the calls of `one_blas_thread` that are under way


def cores() -> int:
    """The cores that this process may use. joblib's workers are told theirs by these variables."""
    limits = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(1, min([_cpu_count(), *(int(limit) for limit in limits if limit.isdigit())]))


@cache
def _cpu_count() -> int:
    from joblib import cpu_count  # it knows about containers' quotas

    return int(cpu_count())


@cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cpu_count(), "qpsvm")


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_helpers.cache_clear)
    os.register_at_fork(after_in_child=_callers.clear)


def share(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """[work(task) for task in tasks], on every core. Nested or concurrent callers work alone."""
    if len(tasks) < 2:
        return [work(task) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    queue = iter(range(len(tasks)))
    helpers: list[Future[None]] = []
    token, called_off = object(), threading.Event()
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            with clock.until(called_off):
                for number in queue:
                    results[number] = work(tasks[number])
        except BaseException as error:  # the others start no more tasks, and drop long ones
            errors.append(error)
            list(queue)
            called_off.set()

    try:
        _callers.add(token)
        if len(_callers) == 1:
            with suppress(RuntimeError):  # no threads start once the interpreter is shutting down
                helpers.extend(_helpers().submit(drain) for _ in tasks[1 : cores()])
        drain()
        for helper in helpers:
            if not errors and not helper.cancel():
                helper.result()
    finally:
        list(queue)
        called_off.set()
        _callers.discard(token)
    if errors:
        raise errors[0]
    return results


@cache
def _thread_pools() -> Any:
    """The loaded libraries' pools. Finding them takes milliseconds, so it is done once."""
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS from starting threads beside ours. The last one out lifts the limit."""
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()
