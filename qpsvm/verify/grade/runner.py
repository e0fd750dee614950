"""A solver kept in a child process, so that a hang or a crash is only a result."""

import contextlib
import inspect
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable
from typing import Any

from qpsvm.backends import Backend
from qpsvm.errors import InputError
from qpsvm.problem import Problem
from qpsvm.verify.grade.arguments import arguments
from qpsvm.verify.grade.child import INSIDE, Solver, own_line
from qpsvm.verify.grade.program import Program

_START_SECONDS = 60.0  # for imports and compilation, which are not the solver's own time
_GUARD = '`if __name__ == "__main__":`'
_LAUNCH = (
    "import sys; sys.path[:] = sys.argv[1:]; from qpsvm.verify.grade.child import main; main()"
)


class Runner:
    """One process serves case after case, and is replaced when it dies."""

    def __init__(
        self,
        solver: Solver | str,
        time_limit: float,
        offered: Iterable[str] = ("X", "y", "C", "kernel"),
    ) -> None:
        """`offered` names the arguments that the problems will have."""
        if INSIDE in os.environ:  # a file that grades itself would start processes without end
            raise InputError(f"It calls grade itself. Put that under {_GUARD}.")
        self.source = solver if isinstance(solver, str) else _pickled(solver)
        self.program = solver if isinstance(solver, Program) else None
        self.time_limit, self.offered = time_limit, {*offered, "K"}
        self.seconds = 0.0  # of the solver's own work on the last problem
        self._process: subprocess.Popen[bytes] | None = None
        self._warm_up: Any = None  # a request on which it has returned
        self._calls = 0

    def run(self, problem: Problem, time_limit: float | None = None) -> tuple[str, Any]:
        """("answered", its arrays), or skipped, refused, crashed or timeout with a sentence."""
        if not self._process:
            self.start()
            if self._warm_up and self._ask(self._warm_up, _START_SECONDS)[0] != "answered":
                self.start()
        request: Any
        if self.program:
            request = self.program.request(problem)
        else:
            request = problem if self.is_backend else arguments(problem)
        self._calls += 1
        # The first call may import and compile.
        limit = (time_limit or self.time_limit) * (3 if self._calls == 1 else 1)
        kind, reply, self.seconds = self._ask(request, limit)
        if kind == "answered" and not (self._warm_up or self.program):
            self._warm_up = request
        return kind, reply

    def start(self) -> None:
        """Load the solver in a new process, and learn what its parameters ask for."""
        self.close()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-c", _LAUNCH, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )
        kind, reply, _ = self._ask((self.source, self.offered), _START_SECONDS)
        if kind != "loaded":
            guard = f" Put what it runs under {_GUARD}." if kind == "timeout" else ""
            raise InputError(f"The solver could not be loaded. {reply}.{guard}")
        self.takes: set[str] = reply[0]
        self.is_backend: bool = reply[1]

    def _ask(self, request: Any, time_limit: float) -> tuple[str, Any, float]:
        process = self._process
        assert process and process.stdin and process.stdout  # noqa: PT018
        time_limit = min(time_limit, 1e6)
        # The child ends itself at the limit. This is for one that cannot.
        timer = threading.Timer(time_limit + 5, _kill, [process])
        timer.start()
        try:
            pickle.dump((request, time_limit), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)  # type: ignore[no-any-return]
        except (EOFError, OSError, pickle.UnpicklingError):
            code = process.wait()
            self._log.seek(0)
            log = self._log.read().decode(errors="replace")
            self.close()
            if "Timeout" in log or timer.finished.is_set():
                where = own_line(re.findall(r'File "(.*)", line (\d+)', log))
                return "timeout", f"It was still running after {time_limit:g} s{where}", time_limit
            return "crashed", f"Its process died with exit code {code}", 0.0
        finally:
            timer.cancel()

    def close(self) -> None:
        if process := self._process:
            _kill(process)
            with contextlib.suppress(OSError), self._log, process:  # closes and waits
                self._process = None


def _kill(process: subprocess.Popen[bytes]) -> None:
    """End the child, and whatever it started."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()


def _pickled(solver: Solver) -> bytes:
    """By value where the child could not import it, as from a notebook or a test."""
    import cloudpickle

    if not (callable(solver) or isinstance(solver, Backend | Program)):
        raise InputError(
            "The solver must be a function, a backend, a Program, or the text FILE.py:NAME."
        )
    module = inspect.getmodule(getattr(solver, "func", solver))
    with contextlib.ExitStack() as stack:
        name = getattr(module, "__name__", "").partition(".")[0]
        installed = name == "qpsvm" or "-packages" in (getattr(module, "__file__", None) or "")
        if module and not installed:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(solver))
        except Exception as error:
            raise InputError(
                f"The solver cannot be sent to another process ({error}). Put it in a file, and "
                'pass "FILE.py:NAME".'
            ) from None
