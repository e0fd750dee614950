"""`qpsvm grade`."""

import sys
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions
from qpsvm.cli.mark import hand_back
from qpsvm.cli.model import ModelOptions
from qpsvm.cli.output import show
from qpsvm.cli.solve import check_outputs
from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.problem import Problem
    from qpsvm.verify.grade.scoreboard import Scoreboard


def grade(
    *solvers: str,
    program: tuple[str, ...] = (),
    backends: str = "",
    starter: bool = False,
    groups: str | None = None,
    sources: Annotated[tuple[str, ...], Parameter(name="--data")] = (),
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    tol: float = 1e-3,
    gap: float | None = None,
    strict: bool = False,
    time_limit: float | None = None,
    size: int = 40,
    seed: int = 0,
    no_shrink: bool = False,
    no_gram: bool = False,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    gradescope: Path | None = None,
    plot: Path | None = None,
    json: bool = False,
) -> int:
    """Run solvers over a graded suite: shrink the failure of one, or put several in a table.

    Example: qpsvm grade my_svm.py:fit --groups basic,planted

    Parameters
    ----------
    solvers
        FILE.py:NAME of a function fit(X, y, C, kernel) that returns alpha and b. The file is run
        with your rights. Or a backend, such as osqp, which is graded without repair. Or a folder
        with a file or a folder for each student, which gives a table of marks.
    program
        A command, such as "Rscript my_svm.R", that reads a problem as JSON and prints its answer.
        Repeat it for several.
    backends
        More solvers, as A,B: backends by name, or as FILE.py:NAME.
    starter
        Grade nothing, but write that file, with the signature and no solver yet.
    groups
        Of basic, planted, degenerate, unsolvable and scaling, as A,B. By default all, or none
        with --data.
    sources
        A data set of your own as a case, under the data and model options. Repeat it for several.
    tol
        The largest KKT violation that passes, in margin units.
    gap
        Judge by the objective alone, which may be off the optimum by this share of it.
    strict
        A skipped case fails.
    time_limit
        Seconds for each case. By default 3; 10 with --program; 60 with --data.
    size
        The number of rows of the planted problems.
    seed
        The random seed of the planted problems.
    no_shrink
        Do not search for the smallest failing data.
    no_gram
        Send a program no Gram matrix K.
    output
        Write the table of solvers to this .csv, .tex, .md, .html or .pdf file, or the marks of a
        folder to a .csv file.
    gradescope
        Take the file or folder as one student's, and write Gradescope's results to this .json
        file. For a class, name a folder: it gets STUDENT/results.json for each.
    plot
        Draw accuracy against time into this PNG, SVG or PDF file.
    json
        Print the result as JSON.
    """
    import qpsvm
    from qpsvm.course.marks import check_marks_path
    from qpsvm.verify.grade.scoreboard import Scoreboard, check_table_path

    chosen: list[Any] = [*solvers, *filter(None, map(str.strip, backends.split(",")))]
    chosen += [qpsvm.Program(command, gram=not no_gram) for command in program]
    if not chosen:
        raise InputError('Name a solver, as my_svm.py:fit, osqp or --program "Rscript my_svm.R".')
    if starter:
        if len(chosen) > 1 or program or model.model != "svc":
            raise InputError("--starter writes one Python file for svc. Name only that file.")
        _write_starter(chosen[0])
        return 0
    intercept, model = not model.no_intercept, replace(model, no_intercept=False)
    inputs = [*sources, data.label]
    check_outputs(inputs, plot, None)
    for_marks = gradescope or any(map(_is_folder, solvers))
    if output:
        (check_marks_path if for_marks else check_table_path)(output, inputs)
    if not sources and (data, model) != (DataOptions(), ModelOptions(model=model.model)):
        raise InputError(
            "The built-in cases have their own data, kernel and C. Leave out those options, or "
            "name a data set with --data."
        )
    own = [problem for source in sources for problem in _problems(source, data, model)]
    options: dict[str, Any] = {"groups": groups, "data": own or None, "model": model.model}
    options |= {"intercept": intercept, "tol": tol, "gap": gap, "time_limit": time_limit}
    options |= {"size": size, "seed": seed}
    if for_marks:
        if len(chosen) > 1 or not solvers or plot:
            raise InputError("Marks are for one folder or file. Name only that, without --plot.")
        _mark(solvers[0], options, output, gradescope, json)
        return 0
    several = len(chosen) > 1
    shrink = not no_shrink and (json or not several)  # the table has no room for the data
    result = qpsvm.grade(chosen if several else chosen[0], strict=strict, shrink=shrink, **options)
    show(result, json)
    board = result if isinstance(result, Scoreboard) else Scoreboard({result.solver: result})
    if output:
        board.write(output)
        print(f"Wrote {output}.", file=sys.stderr)
    if plot:
        _draw(board, plot)
    return 0 if result.passed else 1


def _is_folder(solver: str) -> bool:
    """Whether it names a folder, and not a backend or a package that has the same name."""
    from qpsvm import backends
    from qpsvm.files.plugins import place_and_name

    folder = Path(place_and_name(solver, "fit")[0]).expanduser()
    package = folder.name == solver.partition(":")[0] and (folder / "__init__.py").exists()
    return folder.is_dir() and not (package or backends.is_name(solver))


def _mark(
    source: str, options: dict[str, Any], output: Path | None, gradescope: Path | None, json: bool
) -> None:
    from qpsvm.course.programs import grade_folder, grade_submissions
    from qpsvm.files import check_output
    from qpsvm.files.plugins import place_and_name

    place, function = place_and_name(source, "fit")
    if gradescope and gradescope.suffix.lower() == ".json":
        check_output(gradescope)
        marks = grade_submissions({place: Path(place).expanduser()}, function, **options)
        marks.write_gradescope(place, gradescope)
    else:
        if gradescope:
            gradescope.mkdir(parents=True, exist_ok=True)
        marks = grade_folder(place, function, **options)
        for student in marks.cards if gradescope else ():
            Path(str(gradescope), student).mkdir(exist_ok=True)
            marks.write_gradescope(student, Path(str(gradescope), student, "results.json"))
    hand_back(marks, output, json)


def _write_starter(solver: str) -> None:
    from qpsvm import files

    path = Path(solver.removesuffix(":fit")).expanduser()
    if path.exists() or path.suffix != ".py":
        raise InputError(f"{path} is not a new .py file. Give the starter another name.")
    template = resources.files("qpsvm.verify.grade") / "starter.py.txt"
    with files.atomic(path) as scratch:
        scratch.write_bytes(template.read_bytes())
    print(f"Wrote {path}. Finish `fit`, then run: qpsvm grade {path}:fit")


def _problems(source: str, options: DataOptions, model: ModelOptions) -> list["Problem"]:
    """The problem of a data set, or that of each pair of its classes."""
    from qpsvm.arrays import dense
    from qpsvm.verify.compare import class_pairs

    data = model.load(source, options)
    data = replace(data, X=dense(data.X))  # as solvers get them, and as shrinking needs them
    if model.model != "svc" or len(data.classes) <= 2:
        return [model.formulation(data, "kernel").problem]
    return [
        replace(problem, data=replace(problem.data, name=f"{data.name}: {one}, {other}"))
        for (one, other), problem in class_pairs(data, model.kernel_for(data), model.price)
    ]


def _draw(board: "Scoreboard", path: Path) -> None:
    from qpsvm import plots

    figure, ax = plots.new_figure()
    try:
        plots.plot_scoreboard(board, ax)
    except InputError as error:  # the grades, and their exit code, stand without a picture
        print(f"{path} is not drawn. {error}", file=sys.stderr)
        return
    plots.write(figure, path)
    print(f"{path}: {ax.get_label()}", file=sys.stderr)
