"""`qpsvm exercise`."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions
from qpsvm.cli.derive import Format, Output, deliver, two_classes, without_data
from qpsvm.cli.model import Form, ModelOptions
from qpsvm.cli.solve import check_outputs
from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.derivations import Exercise


def exercise(
    source: str | None = None,
    /,
    *,
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    formulation: str | None = None,
    seed: int = 0,
    output: Output = None,
    key: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    format: Format = "text",
    plot: Path | None = None,
) -> None:
    """Make problems to solve by hand, each with a unique optimum in small fractions.

    Example: qpsvm exercise --seed 7 --formulation hard,soft,kernel -o sheet.tex --key key.tex

    Parameters
    ----------
    source
        Your own small data, instead of points that are made up.
    formulation
        hard, soft, dual or kernel; A,B for several problems. By default hard, or soft with -C, or
        kernel with --kernel.
    seed
        The same seed gives the same sheet.
    output
        Write the questions to this .md, .tex, .pdf, .html or .txt file.
    key
        Write the worked answers to this file, or print them for -.
    format
        The format of what is printed rather than written to a file.
    plot
        Draw the solutions into this PNG, SVG or PDF file.
    """
    from qpsvm import derivations

    two_classes(model)
    key_file = None if key == Path("-") else key
    _check_paths([source, data.label], [path for path in (output, key_file) if path], plot)
    soft = model.C is not None or model.model != "svc"
    default = "kernel" if model.kernel != "linear" else "soft" if soft else "hard"
    names: list[Any] = [name.strip() for name in (formulation or default).split(",")]
    if unknown := set(names) - set(get_args(Form)):
        raise InputError(f"{min(unknown)!r} is no formulation. Use {', '.join(get_args(Form))}.")
    if source:
        dataset = model.load(source, data)
        made = derivations.exercise([model.formulation(dataset, name) for name in names], seed=seed)
    else:
        problem = without_data(data, model, "kernel").problem
        C = model.price if model.hard or soft else None
        names = [("soft" if soft else "hard") if name == "primal" else name for name in names]
        kernel = None if model.kernel == "linear" else problem.kernel
        made = derivations.exercise(names, seed=seed, C=C, kernel=kernel)
    deliver(made.sheet, output, format)
    if key:
        print(end="" if output or key_file else "\n")
        deliver(made.key, key_file, format)
    else:
        print("For the answers, add --key FILE, or --key - to print them.", file=sys.stderr)
    if plot:
        _draw(made, plot)


def _check_paths(inputs: list[str | None], documents: list[Path], plot: Path | None) -> None:
    from qpsvm.files.documents import check_path

    for path in documents:
        check_path(path, inputs)
    check_outputs(inputs, plot, None)
    named = [path.expanduser().resolve() for path in (*documents, plot) if path]
    if len(set(named)) < len(named):
        raise InputError("The sheet, the key and the plot would overwrite each other. Name each.")


def _draw(made: "Exercise", path: Path) -> None:
    from qpsvm import plots

    columns = min(len(made.solutions), 2)
    rows = math.ceil(len(made.solutions) / columns)
    figure, _ = plots.new_figure((4.5 * columns, 4.0 * rows), None, rows, columns)
    for ax in figure.axes[len(made.solutions) :]:
        ax.remove()
    for k, (solution, ax) in enumerate(zip(made.solutions, figure.axes, strict=True), 1):
        plots.plot_margin(solution, ax=ax, title=f"Problem {k}")
    plots.write(figure, path)
