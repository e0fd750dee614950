"""`qpsvm exercise`."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions, FormatOptions
from qpsvm.cli.derive import Output, deliver, two_classes, without_data
from qpsvm.cli.model import Form, ModelOptions
from qpsvm.cli.notation import NotationOption
from qpsvm.cli.solve import check_outputs
from qpsvm.errors import InputError
from qpsvm.text.words import in_flags

if TYPE_CHECKING:
    from qpsvm.derivations import Exercise

_SUFFIXES = {"text": ".txt", "markdown": ".md", "latex": ".tex", "html": ".html", "pdf": ".pdf"}


def exercise(
    source: str | None = None,
    /,
    *,
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    formulation: Annotated[str | None, Parameter(name=["--formulation", "--questions"])] = None,
    roster: str | None = None,
    parts: str | None = None,
    seed: int = 0,
    output: Output = None,
    key: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    format: Literal["text", "markdown", "latex", "html", "pdf"] | None = None,
    decimals: bool = False,
    notation: NotationOption = None,
    plot: Path | None = None,
) -> None:
    """Make problems to solve by hand, in small fractions: one sheet, or one for each student.

    Example: qpsvm exercise --seed 7 --formulation hard,soft,kernel -o sheet.tex --key key.tex

    Parameters
    ----------
    source
        Your own small data, instead of points that are made up.
    formulation
        hard, soft, dual or kernel; A,B for several problems. By default hard, or soft with -C, or
        kernel with --kernel. Exam questions are remove, add, move, leave-one-out, path, smo,
        is-kernel and many-optima.
    roster
        A table whose first column names the students. Each gets problems of their own, and -o
        names a folder for the sheets, the keys and the answer table that `qpsvm mark` reads.
    parts
        With --roster, the columns to mark, as A,B, or all. By default all but support, objective,
        width and f.
    seed
        The same seed gives the same sheet.
    output
        Write the questions to this .md, .tex, .pdf, .html or .txt file.
    key
        Write the worked answers to this file, or print them for -.
    format
        The format of what is printed rather than written to a file; by default text. With
        --roster, that of the sheets and keys; by default latex.
    decimals
        Round the fractions of the key.
    plot
        Draw the solutions into this PNG, SVG or PDF file.
    """
    from qpsvm import derivations

    two_classes(model)
    soft = model.C is not None or model.model != "svc"
    default = "kernel" if model.kernel != "linear" else "soft" if soft else "hard"
    names: list[Any] = [name.strip() for name in (formulation or default).split(",")]
    options: dict[str, Any] = {"seed": seed, "notation": notation}
    if not source:
        problem = without_data(DataOptions() if roster else data, model, "kernel").problem
        names = [("soft" if soft else "hard") if name == "primal" else name for name in names]
        options["C"] = model.price if model.hard or soft else None
        options["kernel"] = None if model.kernel == "linear" else problem.kernel
    if roster:
        if source or key or plot or not output:
            raise InputError(
                "--roster makes up the points, and writes sheets and keys into a folder. Name that "
                "with -o, and leave out data, --key and --plot."
            )
        options |= {"formulation": names, "parts": parts}
        _for_a_class(roster, data, options, output, _SUFFIXES[format or "latex"], decimals)
        return
    if parts or format == "pdf":
        raise InputError("--parts and --format pdf go with --roster. For one PDF, use -o FILE.pdf.")
    key_file = None if key == Path("-") else key
    documents = [path for path in (output, key_file) if path]
    _check_paths([source, data.label, notation], documents, plot)
    if source:
        if unknown := set(names) - set(get_args(Form)):
            forms = ", ".join(get_args(Form))
            raise InputError(f"{min(unknown)!r} cannot be set on your own data. Use {forms}.")
        dataset = model.load(source, data)
        names = [model.formulation(dataset, name) for name in names]
    made = derivations.exercise(names, decimals=decimals, **options)
    if plot and not made.solutions:
        raise InputError("These questions have no points to draw. Leave out --plot.")
    deliver(made.sheet, output, format or "text")
    if key:
        print(end="" if output or key_file else "\n")
        deliver(made.key, key_file, format or "text")
    else:
        print("For the answers, add --key FILE, or --key - to print them.", file=sys.stderr)
    if plot:
        _draw(made, plot)


def _for_a_class(
    roster: str,
    data: DataOptions,
    options: dict[str, Any],
    folder: Path,
    suffix: str,
    decimals: bool,
) -> None:
    import qpsvm
    from qpsvm.course.handouts import check_folder
    from qpsvm.course.roster import read_roster

    form = {name: getattr(data.form, name) for name in ("header", "sheet", "separator", "encoding")}
    if data != DataOptions(form=FormatOptions(**form)):
        raise InputError("A roster takes only --header, --sheet, --separator and --encoding.")
    check_folder(folder)
    students, notes = read_roster(roster, **form)
    for note in notes:
        print(in_flags(note), file=sys.stderr)
    homework = qpsvm.set_homework(students, **options)
    qpsvm.write_homework(homework, folder, suffix, decimals)
    print(
        f"{homework}, from {students[0]} to {students[-1]}, is in {folder}.\n"
        f"Print sheets{suffix}, fill in answers.csv, and then run:\n"
        f"qpsvm mark {folder / 'homework.json'} {folder / 'answers.csv'} -o marks.csv"
    )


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
    numbers = [k for k, question in enumerate(made.questions, 1) if hasattr(question, "solution")]
    for k, solution, ax in zip(numbers, made.solutions, figure.axes, strict=True):
        plots.plot_margin(solution, ax=ax, title=f"Problem {k}", notation=made.key.notation)
    plots.write(figure, path)
