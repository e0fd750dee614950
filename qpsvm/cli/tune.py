"""`qpsvm tune`."""

import shlex
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import NUMBER, ModelOptions, number
from qpsvm.cli.output import show
from qpsvm.cli.solve import check_outputs
from qpsvm.errors import InputError

Grid = Annotated[str | None, Parameter(group="Model", allow_leading_hyphen=True)]
_MODEL = Parameter(group="Model")


def tune(
    source: str,
    /,
    *,
    data: DataOptions = DataOptions(),
    model: Annotated[Literal["svc", "svr"], _MODEL] = "svc",
    kernel: Grid = None,
    C: Annotated[Grid, Parameter(name=["-C", "--C"])] = None,
    gamma: Grid = None,
    degree: Grid = None,
    coef0: Grid = None,
    epsilon: Annotated[float | None, NUMBER, _MODEL] = None,
    folds: int = 5,
    seed: int = 0,
    leave_one_out: bool = False,
    tol: float = 1e-3,
    time_limit: float = 600,
    jobs: Annotated[int, Parameter(allow_leading_hyphen=True)] = -1,
    scheduler: str | None = None,
    plot: Path | None = None,
    json: bool = False,
) -> None:
    """Choose the kernel, C and gamma by cross-validation.

    Example: qpsvm tune breast-cancer --standardize --plot grid.png

    Parameters
    ----------
    source
        A data file, or a built-in name as for compare.
    model
        Classes, scored by accuracy, or regression, scored by the root mean squared error.
    kernel
        The kernels to try, as A,B, from linear, poly, rbf and sigmoid. By default linear,rbf.
    C
        The prices of slack to try, as 0.1,1,10. By default nine powers of 4 apart.
    gamma
        The values of γ to try. By default powers of 4 apart, around the scale of the data.
    degree
        The degrees of poly to try. By default 2.
    coef0
        The values of r to try. By default 1 for poly and 0 for sigmoid.
    epsilon
        ε, the half-width of svr's tube, in the label's units. By default 0.1.
    folds
        Into how many parts the rows are dealt.
    seed
        The seed of that deal.
    leave_one_out
        Score classes by leaving out each row in turn, in place of folds.
    tol
        The largest KKT violation of a fit, in margin units.
    time_limit
        Seconds for each fit. A setting that needs more gets no score.
    jobs
        Workers on this machine; -1 is all cores.
    scheduler
        Run on the Dask cluster at this address, as tcp://HOST:PORT.
    plot
        Draw the heat map into this PNG, SVG or PDF file.
    json
        Print the result as JSON.
    """
    import qpsvm

    check_outputs([source, data.label], plot, None)
    given = {"C": C, "gamma": gamma, "degree": degree, "coef0": coef0}
    grids: dict[str, Any] = {name: _numbers(name, text) for name, text in given.items() if text}
    if kernel is not None:
        grids["kernel"] = [name.strip() for name in kernel.split(",")]
    # The rows are read unscaled, as each fold fits a scaling of its own.
    options = ModelOptions(model=model, epsilon=epsilon)
    dataset = options.load(source, replace(data, standardize=False))
    if dataset.precomputed:
        grids.setdefault("kernel", ["precomputed"])
    result = qpsvm.tune(
        dataset,
        model=model,
        epsilon=epsilon,
        standardize=data.standardize,
        folds=folds,
        seed=seed,
        leave_one_out=leave_one_out,
        tol=tol,
        time_limit=time_limit,
        jobs=jobs,
        scheduler=scheduler,
        **grids,
    )
    show(result, json)
    if not json:
        choices = asdict(data)
        choices |= (
            choices.pop("form") | {"model": None if model == "svc" else model} | result.params
        )
        print(f"\nTo fit it:\n  qpsvm train {_spelled(source, choices)} --output model.qpsvm")
    if plot:
        from qpsvm import plots

        figure, ax = plots.new_figure()
        plots.plot_heat_map(**result.heat_map(), ax=ax)
        plots.write(figure, plot)
        print(f"{plot}: {ax.get_label()}", file=sys.stderr)


def _numbers(name: str, text: str) -> list[float]:
    try:
        return [number(part) for part in text.split(",")]
    except ValueError as error:
        raise InputError(f"--{name} is {text!r}. {error} Put commas between several.") from None


def _spelled(source: str, options: dict[str, Any]) -> str:
    """The arguments as a shell takes them."""
    words = [source]
    for name, value in options.items():
        flag = "-C" if name == "C" else f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [flag, f"{value:.12g}" if type(value) is float else str(value)]
    return shlex.join(words)
