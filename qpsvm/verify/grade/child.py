"""The process in which a solver runs. It reads pickled requests and writes pickled replies."""

import faulthandler
import inspect
import os
import pickle
import random
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from qpsvm import clock
from qpsvm.arrays import dense
from qpsvm.backends import Backend
from qpsvm.errors import InputError, NoSolution
from qpsvm.files.plugins import load_plugin, place_and_name
from qpsvm.kernels import RBF, Kernel
from qpsvm.problem import Problem, classification
from qpsvm.solving import solve
from qpsvm.text import joined
from qpsvm.verify.audit.reference import TextbookDual
from qpsvm.verify.grade.program import Program

Solver: TypeAlias = Callable[..., Any] | Backend | Program

INSIDE = "QPSVM_GRADING"  # set in the child's environment
_PARTS = "alpha", "b", "w", "history"
_LIBRARIES = (
    str(Path(__file__).parents[2]) + os.sep,
    *map(sysconfig.get_path, ("stdlib", "purelib")),
)


def load(source: str | bytes) -> Solver:
    """A pickled solver, or the one named by FILE.py:NAME or MODULE:NAME."""
    if isinstance(source, bytes):
        return pickle.loads(source)  # type: ignore[no-any-return]
    place, name = place_and_name(source, "fit")
    if place.endswith(".py") and not Path(place).expanduser().exists():
        raise InputError(f"There is no file {place}. `qpsvm grade {place} --starter` writes one.")
    sys.argv = [place]
    solver: Solver = load_plugin(place, name)
    if not (callable(solver) or isinstance(solver, Backend)):
        raise InputError(f"{place} has no function {name}. Name yours, as {place}:NAME.")
    return solver


def _prepared(solver: Solver, offered: set[str]) -> tuple[set[str], bool]:
    """Which of the offered arguments the solver takes, and whether it is a backend."""
    if isinstance(solver, Program):
        solver.require_installed()
        return offered, False
    if isinstance(solver, Backend):
        # Imports and compilation are not the solver's own time. A backend for linear problems
        # alone needs a hard one to reach all of its code.
        problem = classification([0, 1, 2], [-1, 1, 1], RBF())
        if not solver.accepts(problem.dual):
            X = [[0, 0], [1, 900], [2, 900], [3, 0], [1, 1]]
            problem = classification(X, [-1, 1, -1, 1, 1], None, 1e3)
        with suppress(Exception):
            _by_backend(solver, problem)
        return offered, True
    return set(parameters(solver, offered).values()), False


def _by_backend(backend: Backend, problem: Problem) -> dict[str, Any]:
    """A backend gets the model's whole dual, and no repair."""
    if not backend.accepts(problem.stated_dual()):
        raise NotImplementedError("the backend cannot take a QP of this shape.")
    solution = solve(TextbookDual.of(problem), backend, repair=False, chunk_size=np.inf)
    return {"alpha": solution.alpha, "b": solution.intercepts}


def parameters(solver: Callable[..., Any], offered: set[str]) -> dict[str, str]:
    """For each parameter that a case can fill, which of the offered arguments to pass."""
    known = {name: name for name in offered} | ({"c": "C"} if "C" in offered else {})
    filled: dict[str, str] = {}
    for place, p in enumerate(inspect.signature(solver).parameters.values()):
        if p.kind is p.VAR_KEYWORD:
            filled |= {name: name for name in offered - {"X", "y", "K", *filled.values()}}
        elif meaning := known.get(p.name) or ("Xy"[place] if place < 2 else None):
            filled[p.name] = meaning
        elif p.default is p.empty and p.kind is not p.VAR_POSITIONAL:
            raise InputError(
                f"The solver needs an argument {p.name}, but gets only {joined(sorted(offered))}. "
                "Give it a default."
            )
    # One class has no labels, and pairs stand for them.
    needed = {"nu"} if "nu" in offered else offered & {"y", "epsilon"}
    taken = {"y" if name == "pairs" else name for name in filled.values()}
    if needed - taken or not {"X", "K"} & taken:
        own = ", ".join(name for name in ("y", "C", "epsilon", "nu") if name in offered)
        raise InputError(f"The solver must take the problem. Write it as fit(X, {own}, kernel).")
    return filled


def _parts(result: Any) -> dict[str, Any]:
    """The arrays in a solver's result. `first` is α or w: its length tells which."""
    if hasattr(result, "dual_coef_") and hasattr(result, "support_"):
        parts = {"coef": result.dual_coef_, "support": result.support_, "b": result.intercept_}
    elif hasattr(result, "coef_"):
        parts = {"w": result.coef_, "b": result.intercept_}
    elif isinstance(result, Mapping):
        parts = {name: result.get(name) for name in _PARTS}
        if parts["alpha"] is None and parts["w"] is None:
            parts["coef"] = result.get("coef")
        # Rows that are listed beside a full α, or marked in a mask, add nothing to it.
        values, rows = parts.get("coef", parts["alpha"]), result.get("support", ())
        listed = "support" in result and np.asarray(rows).dtype != bool
        if listed and values is not None and np.size(values) == np.size(rows):
            parts["support"] = rows
    elif hasattr(result, "alpha") or hasattr(result, "w"):
        parts = {name: getattr(result, name, None) for name in _PARTS}
        parts["b"] = getattr(result, "intercepts", parts["b"])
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


def _bound(solver: Callable[..., Any], given: dict[str, Any]) -> Callable[[], Any]:
    """The call of the solver on these arguments."""
    filled = parameters(solver, {*given, "K"})
    if "K" in filled.values():
        given["K"] = given["kernel"](given["X"])
    given["kernel"] = _also_on_points(given["kernel"])
    named = {name: given[meaning] for name, meaning in filled.items()}
    declared = inspect.signature(solver).parameters.values()
    ahead = [p.name for p in declared if p.kind is p.POSITIONAL_ONLY and p.name in filled]
    return partial(solver, *[named.pop(name) for name in ahead], **named)


def _result(call: Callable[[], Any]) -> tuple[str, Any, float]:
    """The outcome, what was returned or a sentence, and the seconds that the call took."""
    # A solver that picks its pairs at random then fails in the same way every time.
    random.seed(0)
    np.random.seed(0)
    began = clock.now()
    try:
        result = call()
    except NotImplementedError as error:
        return "skipped", str(error), 0.0
    except (ValueError, NoSolution) as error:
        return "refused", _failure(error), clock.now() - began
    if result is None:
        return "refused", "It returned None", clock.now() - began
    return "answered", result, clock.now() - began


def _answer(solver: Solver, request: Any) -> tuple[str, Any, float]:
    if isinstance(solver, Program):
        kind, result, seconds = solver.answer(request)
    elif isinstance(solver, Backend):
        kind, result, seconds = _result(partial(_by_backend, solver, request))
    else:
        kind, result, seconds = _result(_bound(solver, request))
    try:
        return kind, _parts(result) if kind == "answered" else result, seconds
    except (TypeError, ValueError):
        what = "JSON" if isinstance(solver, Program) else f"a {type(result).__name__}"
        return "crashed", f"It returned {what} that is not (alpha, b) in numbers", seconds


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
        reply: tuple[str, Any, float]
        try:
            if solver:
                reply = _answer(solver, request)
            else:
                source, offered = request
                solver = load(source)
                reply = "loaded", _prepared(solver, offered), 0.0
        except InputError as error:
            reply = "crashed", str(error).rstrip("."), 0.0
        except BaseException as error:
            reply = "crashed", _failure(error), 0.0
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, replies)
        replies.flush()
