"""The process in which a solver runs. It reads pickled requests and writes pickled replies."""

import faulthandler
import importlib
import inspect
import os
import pickle
import random
import runpy
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.arrays import dense
from qpsvm.backends import Backend
from qpsvm.errors import InputError, NoSolution
from qpsvm.formulations import KernelDual
from qpsvm.kernels import RBF, Kernel, Linear
from qpsvm.solving import solve

INSIDE = "QPSVM_GRADING"  # set in the child's environment
_PARTS = "alpha", "b", "w", "history"
_LIBRARIES = (
    str(Path(__file__).parents[2]) + os.sep,
    *map(sysconfig.get_path, ("stdlib", "purelib")),
)


def load(source: str | bytes) -> Callable[..., Any] | Backend:
    """A pickled function or backend, or the one named by FILE.py:NAME or MODULE:NAME."""
    if isinstance(source, bytes):
        return pickle.loads(source)  # type: ignore[no-any-return]
    place, _, name = source.rpartition(":")
    if not place or not name.isidentifier():  # no name, or only the colon of a drive
        place, name = source, "fit"
    if place.endswith(".py"):
        if not (path := Path(place).expanduser().resolve()).is_file():
            raise InputError(
                f"There is no file {place}. `qpsvm grade {place} --starter` writes one."
            )
        sys.path.insert(0, str(path.parent))
        sys.argv = [str(path)]
        names = runpy.run_path(str(path), run_name="graded_solver")
    else:
        sys.path.insert(0, "")
        names = vars(importlib.import_module(place))
    if not (callable(solver := names.get(name)) or isinstance(solver, Backend)):
        raise InputError(f"{place} has no function {name}. Name yours, as {place}:NAME.")
    return solver


def as_function(solver: Callable[..., Any] | Backend) -> Callable[..., Any]:
    """The solver as fit(X, y, C, kernel). A backend gets the kernel dual, and no repair."""
    if not isinstance(solver, Backend):
        return solver

    def fit(X: Any, y: Any, C: float, kernel: Kernel) -> tuple[Any, float]:
        solution = solve(KernelDual(X, y, kernel, C), solver, repair=False)
        return solution.alpha, solution.b

    with suppress(Exception):  # imports and compilation are not the solver's own time
        try:
            fit([0, 1, 2], [-1, 1, 1], 1, RBF())
        except InputError:  # it takes only linear problems: a hard one reaches all of its code
            fit([[0, 0], [1, 900], [2, 900], [3, 0], [1, 1]], [-1, 1, -1, 1, 1], 1e3, Linear())
    return fit


def parameters(solver: Callable[..., Any]) -> dict[str, str]:
    """What to pass for each parameter that a case can fill: X, y, C, kernel or K."""
    known = {name: name for name in ("X", "y", "C", "kernel", "K")} | {"c": "C"}
    filled: dict[str, str] = {}
    for place, p in enumerate(inspect.signature(solver).parameters.values()):
        if p.kind is p.VAR_KEYWORD:
            filled |= {name: name for name in ("C", "kernel") if name not in filled.values()}
        elif meaning := known.get(p.name) or ("Xy"[place] if place < 2 else None):
            filled[p.name] = meaning
        elif p.default is p.empty and p.kind is not p.VAR_POSITIONAL:
            raise InputError(
                f"The solver needs an argument {p.name}, but gets only X, y, C, kernel and K. "
                "Give it a default."
            )
    if "y" not in filled.values() or not {"X", "K"} & set(filled.values()):
        raise InputError("The solver must take the data. Write it as fit(X, y, C, kernel).")
    return filled


def _parts(result: Any, y: Any) -> dict[str, Any]:
    """The arrays in a solver's result. `first` is α or w: its length tells which."""
    if hasattr(result, "dual_coef_") and hasattr(result, "support_"):
        alpha = np.zeros(len(y))
        alpha[result.support_] = y[result.support_] * dense(result.dual_coef_).ravel()
        parts = {"alpha": alpha, "b": result.intercept_}
    elif hasattr(result, "coef_"):
        parts = {"w": result.coef_, "b": result.intercept_}
    elif isinstance(result, Mapping):
        parts = {name: result.get(name) for name in _PARTS}
    elif hasattr(result, "alpha") or hasattr(result, "w"):
        parts = {name: getattr(result, name, None) for name in _PARTS}
    elif isinstance(result, tuple):
        parts = dict(zip(("first", "b", "history"), result, strict=False))
    else:
        parts = {"first": result}
    history = parts.pop("history", None)
    arrays: dict[str, Any] = {k: dense(v).astype(float) for k, v in parts.items() if v is not None}
    try:
        # Entries that are one array stay one array, so that a missing copy can be pointed out.
        return arrays | {"history": [np.asarray(step, dtype=float) for step in history]}
    except (TypeError, ValueError):  # there is none, or it is something else, such as a count
        return arrays


def own_line(frames: Iterable[tuple[str, Any]]) -> str:
    """The first of these (file, line) that is the solver's own code, as " (file, line 3)"."""
    for file, line in frames:
        if file == "<dynamic-code>":  # a function that was sent by value
            return f" (line {line})"
        if not file.startswith((*_LIBRARIES, "<")):
            return f" ({Path(file).name}, line {line})"
    return ""


def _failure(error: BaseException) -> str:
    frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}{own_line(frames[::-1])}"


def _also_on_points(kernel: Kernel) -> Kernel:
    """The same kernel, for which a flat array is one point, as most hand-written solvers assume."""

    def call(self: Kernel, A: Any, B: Any = None) -> Any:
        B = A if B is None else B
        K = kernel(np.atleast_2d(A), np.atleast_2d(B))
        return K.reshape(np.shape(A)[:-1] + np.shape(B)[:-1])[()]

    kind = type(kernel)
    return type(kind.__name__, (kind,), {"__call__": call})(**asdict(kernel))  # type: ignore[call-overload, no-any-return]


def _answer(solver: Callable[..., Any], given: dict[str, Any]) -> tuple[str, Any]:
    y, filled = given["y"].copy(), parameters(solver)
    if "K" in filled.values():
        given["K"] = given["kernel"](given["X"])
    given["kernel"] = _also_on_points(given["kernel"])
    arguments = {name: given[meaning] for name, meaning in filled.items()}
    declared = inspect.signature(solver).parameters.values()
    ahead = [p.name for p in declared if p.kind is p.POSITIONAL_ONLY and p.name in filled]
    # A solver that picks its pairs at random then fails in the same way every time.
    random.seed(0)
    np.random.seed(0)
    try:
        result = solver(*[arguments.pop(name) for name in ahead], **arguments)
    except NotImplementedError as error:
        return "skipped", str(error)
    except (ValueError, NoSolution) as error:
        return "refused", _failure(error)
    if result is None:
        return "refused", "It returned None"
    try:
        return "answered", _parts(result, y)
    except (TypeError, ValueError):
        return "crashed", f"It returned a {type(result).__name__} that is not (alpha, b)"


def main() -> None:
    """Serve the parent. Its first request is the solver; each later one is a problem."""
    # Keep the pipes for ourselves, so that the solver may print, and input() ends at once.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    hang_log = os.fdopen(os.dup(2), "w")
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    os.environ[INSIDE] = "1"
    solver = None
    while True:
        request, time_limit = pickle.load(requests)
        # This ends the process even inside compiled code, and even if the parent is gone.
        faulthandler.dump_traceback_later(time_limit, exit=True, file=hang_log)
        reply: tuple[str, Any]
        try:
            if solver:
                reply = _answer(solver, request)
            else:
                solver = as_function(load(request))
                reply = "loaded", set(parameters(solver).values())
        except InputError as error:
            reply = "crashed", str(error).rstrip(".")
        except BaseException as error:
            reply = "crashed", _failure(error)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, replies)
        replies.flush()
