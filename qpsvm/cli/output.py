"""Results on standard output, progress on standard error."""

import json
import logging
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

_QUIET_SECONDS = 3.0  # off a terminal, progress gets at most one line in this time


# The library's keywords that the commands have as flags.
_FLAGS = (
    "annotate|chunk_size|classes|decimal|drop_missing|encoding|exact|features|gap|gram|group|"
    "header|ignore|kernel|label|leave_one_out|max_breakpoints|max_C|memory_limit|positive|"
    "separator|sheet|show|skip_lines|standardize|strict|support|time_limit|tol"
)


def in_flags(message: object) -> str:
    """The library's words for the command line: `time_limit` is --time-limit, `a=b` is --a b."""

    def flag(found: re.Match[str]) -> str:
        if found[2] == "False":
            return f"--no-{found[1]}"
        value = "" if found[2] in (None, "True") else f" {found[2]}"
        return "--" + found[1].replace("_", "-") + value

    return re.sub(rf"`({_FLAGS})(?:=([^`]*))?`", flag, str(message))


def show(result: Any, as_json: bool = False) -> None:
    """Print a result, or its `to_dict()` as JSON."""
    if as_json:
        print(json.dumps(result if isinstance(result, dict) else result.to_dict(), allow_nan=False))
    else:
        print(in_flags(result))


class _Progress(logging.Handler):
    """The latest message: beside a spinner on a terminal, and now and then in a log.

    Results stay on the screen as they arrive, unless the whole job is over in a moment.
    """

    def __init__(self, stack: ExitStack) -> None:
        super().__init__()
        self.stack, self.last = stack, time.monotonic()
        self.status: Any = None
        self.held: list[str] | None = []  # results so far; None once they are being shown
        timer = threading.Timer(_QUIET_SECONDS, self._show_results)
        timer.daemon = True
        timer.start()
        stack.callback(timer.cancel)

    def _show_results(self) -> None:
        with self.lock or nullcontext():
            for message in self.held or ():
                print(message, file=sys.stderr)
            self.held = None

    def emit(self, record: logging.LogRecord) -> None:
        message = in_flags(record.getMessage())
        if hasattr(record, "result"):
            if self.held is None:
                print(message, file=sys.stderr)
            else:
                self.held.append(message)
        elif sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live
            from rich.spinner import Spinner
            from rich.text import Text

            self.status = self.status or self.stack.enter_context(
                Live(
                    console=Console(stderr=True),
                    transient=True,
                    redirect_stdout=sys.stdout.isatty(),
                )
            )
            self.status.update(Spinner("dots", Text(message)))
        elif time.monotonic() > self.last + _QUIET_SECONDS or message.startswith("Compiling"):
            self.last = time.monotonic()
            print(message, file=sys.stderr)


@contextmanager
def progress() -> Iterator[None]:
    """Show the library's progress messages."""
    log = logging.getLogger("qpsvm")
    with ExitStack() as stack:
        handler = _Progress(stack)
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, handler)
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        yield
