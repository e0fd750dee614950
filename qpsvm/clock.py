"""The clock of every time limit. It stands still while numba compiles: no solver is at work."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_this_thread = threading.local()
_lost = 0.0  # seconds spent standing still
_stops: list[float] = []  # the time at each `stop` that is still to be resumed


def now() -> float:
    """Seconds since an arbitrary moment."""
    called_off = getattr(_this_thread, "called_off", None)
    if called_off and called_off.is_set():
        raise KeyboardInterrupt
    stopped = _stops[:1]  # a copy, since the compiling thread may resume meanwhile
    return stopped[0] if stopped else time.monotonic() - _lost


def stop() -> None:
    """Stop the clock. Calls nest, as compilations do; numba's lock keeps them to one thread."""
    _stops.append(now())


def resume() -> None:
    global _lost
    _lost = time.monotonic() - _stops[0]
    _stops.pop()


@contextmanager
def until(called_off: threading.Event) -> Iterator[None]:
    """Once the event is set, `now` raises KeyboardInterrupt in this thread.

    Ctrl-C reaches only the main thread. Every long loop reads the clock, so this stops the others.
    """
    outer, _this_thread.called_off = getattr(_this_thread, "called_off", None), called_off
    try:
        yield
    finally:
        _this_thread.called_off = outer
