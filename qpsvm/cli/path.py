"""`qpsvm path`."""

import math
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import NUMBER, ModelOptions
from qpsvm.cli.output import show
from qpsvm.cli.solve import check_outputs
from qpsvm.errors import InputError


def path(
    source: str,
    /,
    *,
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    max_C: Annotated[float, NUMBER, Parameter(name=["--max-C", "--max-c"])] = math.inf,
    max_breakpoints: int = 10_000,
    exact: bool = False,
    plot: Path | None = None,
    json: bool = False,
) -> int:
    """Follow the solution through every C, and list where it changes.

    Example: qpsvm path five-points --kernel poly --plot path.png

    Parameters
    ----------
    source
        A data file, or a built-in name as for compare.
    max_C
        End the path at this C.
    max_breakpoints
        End the path after so many breakpoints.
    exact
        Work in fractions on up to 200 rows. Up to 30 rows of short decimals, it does anyway.
    plot
        Draw every α along the path into this PNG, SVG or PDF file.
    json
        Print the result as JSON.
    """
    from qpsvm.parametric.path import follow

    check_outputs([source, data.label], plot, None)
    if model.C is not None or model.hard:
        raise InputError("The path covers every C. Leave out -C and --hard, or pass --max-C.")
    _ = model.price  # refuses another model before a long read
    problem = model.formulation(model.load(source, data)).problem
    result = follow(problem, max_C, max_breakpoints, exact or None)
    show(result, json)
    if plot:
        from qpsvm import plots

        figure, ax = plots.new_figure()
        plots.plot_alpha_path(result, ax=ax)
        plots.write(figure, plot)
        print(f"{plot}: {ax.get_label()}", file=sys.stderr)
    return 0
