"""`qpsvm plot`."""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import ModelOptions
from qpsvm.cli.notation import NotationOption
from qpsvm.cli.solve import SolverOptions
from qpsvm.errors import InputError, NotSeparable

if TYPE_CHECKING:
    from qpsvm.datasets import Dataset
    from qpsvm.plots.pictures import Result

Kind = Literal[
    "margin",
    "separators",
    "geometry",
    "hulls",
    "lift",
    "alpha-path",
    "leave-one-out",
    "agreement",
    "convergence",
    "smo",
]
# The model options that each teaching figure takes. The rest take both.
_TAKES = {"separators": [], "hulls": [], "geometry": ["C"], "lift": ["C"], "alpha-path": ["kernel"]}
_BOTH = ["C", "kernel"]


@Parameter(name="*", group="Figure", negative=())
@dataclass(frozen=True, kw_only=True)
class FigureOptions:
    size: str = "screen"
    """screen, column (one column of a paper), page, slide, or inches as 3.4x3."""
    font_size: float | None = None
    """In points. By default it suits the size."""
    dpi: float | None = None
    """Dots per inch. By default, 1,500 dots along the longer side."""
    show: str | None = None
    """The two features on the axes, as A,B. The model still uses all; --features limits that."""
    annotate: Literal["alpha", "slack", "row"] | None = None
    """Write this beside the support vectors."""
    xlabel: str | None = None
    """The name of the horizontal axis."""
    ylabel: str | None = None
    """The name of the vertical axis."""
    title: str | None = None
    """A title."""
    formulas: bool = False
    """Read $…$ in the axis labels and the title as a formula, as in --xlabel '$x_1$'."""
    notation: NotationOption = None
    no_legend: bool = False
    """Leave out the legend."""


def plot(
    source: str,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o", "--plot"])] = None,
    kind: Kind = "margin",
    look: FigureOptions = FigureOptions(),
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    solver: SolverOptions = SolverOptions(),
    backend: str = "auto",
) -> int:
    """Draw the margin, or another figure of the gallery, and print its caption.

    Example: qpsvm plot moons --kernel rbf -C 10 --size column -o margin.pdf

    Parameters
    ----------
    source
        A data file, or a built-in name as for compare.
    output
        The PNG, SVG or PDF file; for smo, GIF or PDF. By default a new file such as margin.png.
    kind
        The figure. margin suits every model; the others are for teaching two classes.
    backend
        cvxopt, osqp, cvxpy, cvxpy:NAME or smo. By default the fastest that suits.
    """
    from qpsvm import files, plots
    from qpsvm.plots.output import file_format, resolution
    from qpsvm.plots.sketch import Sketch
    from qpsvm.text.convention import as_notation

    output = output or _new_name(kind, "gif" if kind == "smo" else "png")
    files.check_output(output, [source, data.label, look.notation])
    notation = as_notation(look.notation)
    notation = replace(notation, formulas=notation.formulas or look.formulas)
    # Check every option now, not after the solve.
    figure, ax = plots.new_figure(look.size, look.font_size)
    resolution(figure, look.dpi)
    if kind != "smo":
        file_format(output)
    if kind != "margin":
        _refuse_idle(kind, look, model, solver != SolverOptions() or backend != "auto")
    dataset = model.load(source, data)

    code = 0
    if kind == "smo":
        options = _settings(kind, model, dataset)
        options |= {"font_size": look.font_size, "dpi": look.dpi or 100}
        if look.size != "screen":  # the animation has a default of its own
            options["size"] = look.size
        caption = plots.animate_smo(dataset, None, output, notation=notation, **options)
    elif kind == "margin":
        result, code = _solve(dataset, model, backend, solver)
        options = {key: getattr(look, key) for key in ("show", "annotate", "xlabel", "ylabel")}
        options |= {"title": look.title or "", "legend": not look.no_legend}
        plots.plot_margin(result, ax, notation=notation, **options)
    else:
        draw = getattr(plots, f"plot_{kind.replace('-', '_')}")
        ax = draw(dataset, ax=ax, notation=notation, **_settings(kind, model, dataset))
        sketch = Sketch(ax, notation=notation)
        if look.no_legend:
            sketch.remove_legend()
        sketch.rename(look.xlabel, look.ylabel, look.title)
    if kind != "smo":
        plots.write(figure, output, dpi=look.dpi)
        caption = str(ax.get_label())
    print(caption)
    print(f"Wrote {output}.", file=sys.stderr)
    return code


def _new_name(stem: str, suffix: str) -> Path:
    """The first of margin.png, margin-2.png, … that is not taken."""
    path, k = Path(f"{stem}.{suffix}"), 1
    while os.path.lexists(path):
        k += 1
        path = Path(f"{stem}-{k}.{suffix}")
    return path


def _refuse_idle(kind: Kind, look: FigureOptions, model: ModelOptions, solver: bool) -> None:
    """Refuse an option that this teaching figure would ignore."""
    takes = _TAKES.get(kind, _BOTH)
    idle = {
        "--show": look.show,
        "--annotate": look.annotate,
        "A solver option": solver,
        "-C": model.C is not None and "C" not in takes,
        "--no-intercept": model.no_intercept,
        "--hard": model.hard and kind == "alpha-path",
        "--kernel": model.kernel != "linear" and "kernel" not in takes,
        "--no-legend": kind == "smo" and look.no_legend,
        "A label or title": kind == "smo" and (look.xlabel or look.ylabel or look.title),
    }
    if given := [name for name, value in idle.items() if value]:
        raise InputError(f"{given[0]} does nothing for --kind {kind}. Leave it out.")


def _settings(kind: Kind, model: ModelOptions, data: "Dataset") -> dict[str, Any]:
    if kind == "hulls" and model.model == "nu-svc":
        return {"nu": 0.5} | model.settings
    settings = {"C": model.price, "kernel": model.kernel_for(data)}
    if kind == "geometry" and model.C is None:  # its default is the hard margin
        del settings["C"]
    return {key: value for key, value in settings.items() if key in _TAKES.get(kind, _BOTH)}


def _solve(
    data: "Dataset", model: ModelOptions, backend: str, solver: SolverOptions
) -> tuple["Result", int]:
    """One solution, or one per pair of classes, or a witness; and the exit code."""
    from qpsvm.solving import solve
    from qpsvm.verify.compare import class_pairs

    try:
        if model.member.pair_statement and len(data.classes) > 2:
            C, statement = model.pair_statement(data)
            problems = class_pairs(data, model.kernel_for(data), C, None, statement)
            forms: Any = (model.member.forms[1].of(problem) for _, problem in problems)
        else:
            forms = [model.formulation(data)]
        solutions = [solve(form, backend, **solver.given()) for form in forms]
    except NotSeparable as error:
        return error.witness, 4
    return solutions, 0 if all(solution.optimal for solution in solutions) else 3
