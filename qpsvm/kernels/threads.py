"""Sharing compiled work among the cores, without ever taking more than there are."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

Task = TypeVar("Task")


@cache
def cores() -> int:
    """The cores that this process may use. joblib's workers are told theirs by these variables."""
    from joblib import cpu_count

    limits = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(1, min([int(cpu_count()), *(int(limit) for limit in limits if limit.isdigit())]))


@cache
def _helpers() -> tuple[ThreadPoolExecutor, threading.Lock]:
    return ThreadPoolExecutor(max(1, cores() - 1), "qpsvm"), threading.Lock()


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_helpers.cache_clear)


def share(work: Callable[[Task], Any], tasks: Sequence[Task]) -> list[Any]:
    """[work(task) for task in tasks], with the help of the other cores.

    One caller at a time has the helpers, so nested and concurrent callers work alone.
    """
    pool, lock = _helpers()
    if len(tasks) < 2 or cores() < 2 or not lock.acquire(blocking=False):
        return [work(task) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    queue = iter(range(len(tasks)))

    def drain() -> None:
        try:
            for number in queue:
                results[number] = work(tasks[number])
        finally:
            list(queue)  # after an error or Ctrl-C, nobody starts another task

    try:
        helpers = [pool.submit(drain) for _ in range(min(cores(), len(tasks)) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        lock.release()
    return results
