"""The `qpsvm` command: arguments and printing, no mathematics."""

import atexit
import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cyclopts import App, CycloptsError, Group, Parameter

from qpsvm.cli.output import progress
from qpsvm.errors import NoSolution, QPSVMError, SolverFailed
from qpsvm.text.words import in_flags

# Each command is the function of that name in the module of that name.
_COMMANDS = {
    "Solve and verify": {
        "compare": "Solve in every formulation with every backend; give one verdict.",
        "solve": "Solve in one formulation with one backend, or solve a QP file.",
        "path": "Follow the solution through every C, and list where it changes.",
        "audit": "Check somebody else's answer, and say why it is wrong.",
        "grade": "Run your own solver over a graded suite.",
    },
    "Teach and show": {
        "plot": "Draw the margin.",
        "derive": "Derive a formulation, or work a small problem in fractions.",
        "exercise": "Make problems to solve by hand, for one sheet or a class.",
        "mark": "Mark the answers of a class.",
        "explore": "Drag points in the browser and watch the margin follow.",
    },
    "Work with real data": {
        "train": "Fit a model and save it.",
        "predict": "Apply a saved model to new rows.",
        "tune": "Choose the kernel, C and gamma by cross-validation.",
        "export": "Write a formulation's QP for another solver.",
    },
}


def _app(arguments: Sequence[str]) -> App:
    app = App(
        name="qpsvm",
        help="Support vector machines as explicit quadratic programs, solved four ways and "
        "checked.\n\nExample: qpsvm compare blobs --hard --plot margin.png",
        help_format="markdown" if set(arguments) - {"-h", "--help"} else "plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for rank, (title, commands) in enumerate(_COMMANDS.items()):
        group = Group(title, sort_key=rank)
        for place, (name, summary) in enumerate(commands.items()):
            target = f"qpsvm.cli.{name}:{name}"
            # The summary spares the list of commands an import; its own help is its docstring.
            listed = {} if name in arguments[:1] else {"help": summary}
            app.command(target, name=name, group=group, sort_key=place, **listed)
    return app


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Imports make a million lasting objects, which Python would search again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def _no_lost_interrupts() -> Iterator[None]:
    """Python drops a Ctrl-C that falls into a callback from C, as while numba loads its code."""
    usual = sys.unraisablehook

    def resend(lost: "sys.UnraisableHookArgs") -> None:
        if isinstance(lost.exc_value, KeyboardInterrupt):
            threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
        else:
            usual(lost)

    sys.unraisablehook = resend
    try:
        yield
    finally:
        sys.unraisablehook = usual


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code; docs/commands.md lists them."""
    # A redirected stream may have a code page without α, and a file's name need not be Unicode.
    for stream in sys.stdout, sys.stderr:
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Collecting the solvers' and matplotlib's objects on the way out would take half a second.
    atexit.register(gc.freeze)
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with _rare_collections(), _no_lost_interrupts(), progress(), warnings.catch_warnings():
            warnings.showwarning = lambda text, *_: print(f"Warning: {text}", file=sys.stderr)
            return int(_app(arguments)(arguments, exit_on_error=False, print_error=False) or 0)
    except CycloptsError as error:
        print(f"Error: {error} See --help.", file=sys.stderr)
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (QPSVMError, OSError) as error:
        print(f"Error: {in_flags(error)}", file=sys.stderr)
        return 4 if isinstance(error, NoSolution) else 3 if isinstance(error, SolverFailed) else 2
    except MemoryError:
        print("Error: The machine ran out of memory. Use fewer rows.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
