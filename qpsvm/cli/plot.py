"""`qpsvm plot`."""

import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import ModelOptions
from qpsvm.cli.solve import SolverOptions
from qpsvm.errors import InputError, NotSeparable

if TYPE_CHECKING:
    from qpsvm.datasets import Dataset

Kind = Literal[
    "margin",
    "separators",
    "geometry",
    "hulls",
    "lift",
    "alpha-path",
    "agreement",
    "convergence",
    "smo",
]
# The model options that each teaching figure takes.
_TAKES = {"separators": "", "hulls": "", "geometry": "C", "lift": "C", "alpha-path": "kernel"}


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

    output = output or _new_name(kind, "gif" if kind == "smo" else "png")
    files.check_output(output, [source])
    figure, ax = plots.new_figure(look.size, look.font_size)
    resolution(figure, look.dpi)
    if kind != "smo":
        file_format(output)
    if kind != "margin":
        _refuse_idle(kind, look, model, solver != SolverOptions() or backend != "auto")
    dataset = model.load(source, data)

    if kind == "smo":
        sizes: Any = {"size": look.size} if look.size != "screen" else {}
        sizes |= {"font_size": look.font_size, "dpi": look.dpi or 100}
        print(plots.animate_smo(dataset, None, output, **_settings(kind, model, dataset), **sizes))
        return _wrote(output, 0)
    if kind == "margin":
        result, code = _solve(dataset, model, backend, solver)
        names: Any = {key: getattr(look, key) for key in ("show", "annotate", "xlabel", "ylabel")}
        plots.plot_margin(result, ax, title=look.title or "", legend=not look.no_legend, **names)
    else:
        from qpsvm.plots.sketch import rename

        draw, code = getattr(plots, f"plot_{kind.replace('-', '_')}"), 0
        ax = draw(dataset, ax=ax, **_settings(kind, model, dataset))
        rename(ax, look.xlabel, look.ylabel, look.title, not look.no_legend)
    plots.write(figure, output, dpi=look.dpi)
    print(ax.get_label())
    return _wrote(output, code)


def _wrote(path: Path, code: int) -> int:
    print(f"Wrote {path}.", file=sys.stderr)
    return code


def _new_name(stem: str, suffix: str) -> Path:
    names = (Path(f"{stem}{f'-{k}' * (k > 1)}.{suffix}") for k in count(1))
    return next(name for name in names if not (name.exists() or name.is_symlink()))


def _refuse_idle(kind: Kind, look: FigureOptions, model: ModelOptions, solver: bool) -> None:
    takes = _TAKES.get(kind, "C kernel")
    idle = {
        "--show": look.show,
        "--annotate": look.annotate,
        "A solver option": solver,
        "-C": model.C is not None and "C" not in takes,
        "--hard": model.hard and kind == "alpha-path",
        "--kernel": model.kernel != "linear" and "kernel" not in takes,
        "--no-legend": kind == "smo" and look.no_legend,
        "A label or title": kind == "smo" and (look.xlabel or look.ylabel or look.title),
    }
    if given := [name for name, value in idle.items() if value]:
        raise InputError(f"{given[0]} does nothing for --kind {kind}. Leave it out.")


def _settings(kind: Kind, model: ModelOptions, data: "Dataset") -> dict[str, Any]:
    settings = {"C": model.price, "kernel": model.kernel_for(data)}
    if kind == "geometry" and model.C is None:  # its default is the hard margin
        del settings["C"]
    return {key: value for key, value in settings.items() if key in _TAKES.get(kind, "C kernel")}


def _solve(
    data: "Dataset", model: ModelOptions, backend: str, solver: SolverOptions
) -> tuple[Any, int]:
    """One solution, or one per pair of classes, or a witness; and the exit code."""
    from qpsvm.formulations import KernelDual
    from qpsvm.solving import solve
    from qpsvm.verify.compare import class_pairs

    try:
        if model.model == "svc" and len(data.classes) > 2:
            problems = class_pairs(data, model.kernel_for(data), model.price, None)
            forms: Any = (KernelDual.of(problem) for _, problem in problems)
        else:
            forms = [model.formulation(data)]
        solutions = [solve(form, backend, **solver.given()) for form in forms]
    except NotSeparable as error:
        return error.witness, 4
    return solutions, 0 if all(solution.optimal for solution in solutions) else 3
