"""`qpsvm solve`."""

import sys
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from qpsvm.cli.certifying import check_certifiable, save_certificate
from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import Form, ModelOptions
from qpsvm.cli.output import show
from qpsvm.errors import InputError, NotConvex, NotSeparable, UncertifiedWarning
from qpsvm.text import json_ready


@Parameter(name="*", group="Solver", negative=())
@dataclass(frozen=True, kw_only=True)
class SolverOptions:
    tol: float = 1e-8
    """The largest KKT violation that is certified, in margin units."""
    time_limit: float | None = None
    """Seconds for each run. By default 30 in compare, and otherwise 600."""
    memory_limit: float | None = None
    """GB for each run. By default 4."""
    exact: bool = False
    """Prove the optimum in rational arithmetic, and print fractions."""
    chunk_size: float | None = None
    """The most rows that a general backend gets at once; inf for all. By default, the quickest."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def check_outputs(inputs: list[str | None], plot: Path | None, other: Path | None) -> None:
    """Refuse an output file that cannot be written now, not after the solve."""
    from qpsvm import files

    for path in filter(None, (plot, other)):
        files.check_output(path, inputs)
    if plot:
        from qpsvm.plots.output import file_format

        file_format(plot)


def draw(result: Any, path: Path) -> None:
    """Save the picture of a solution, a witness or a comparison, and print its caption."""
    from qpsvm import plots

    try:
        print(f"{path}: {plots.save(result, path)}", file=sys.stderr)
    except InputError as error:  # the verdict, and its exit code, stand without a picture
        print(f"{path} is not drawn. {error}", file=sys.stderr)


def solve(
    source: str,
    /,
    *,
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    solver: SolverOptions = SolverOptions(),
    formulation: Form | None = None,
    backend: str = "auto",
    show_qp: bool = False,
    leave_one_out: bool = False,
    points: Path | None = None,
    plot: Path | None = None,
    certificate: Path | None = None,
    json: bool = False,
) -> int:
    """Solve in one formulation with one backend, or solve a QP file, and certify the answer.

    Example: qpsvm solve five-points --kernel poly -C 100 --backend cvxopt --exact

    Parameters
    ----------
    source
        A data file, a built-in name as for compare, or a QP as .qps, .mps, .mat or .npz.
    formulation
        The hard or soft primal, the dual or the kernel dual. By default the primal for the linear
        kernel, and otherwise the kernel dual.
    backend
        cvxopt, osqp, cvxpy, cvxpy:NAME, smo, or FILE.py:NAME of a Backend of your own. By default
        the fastest that suits.
    show_qp
        Print the QP's matrices first.
    leave_one_out
        Also say which rows are misclassified when left out, and what each does to the margin.
    points
        Write every point's α, slack, margin and role to this CSV file.
    plot
        Draw the margin into this PNG, SVG or PDF file.
    certificate
        Write the data and a proof of the optimum to this JSON file, for check_certificate.py.
    json
        Print the result as JSON.
    """
    import qpsvm
    from qpsvm import files
    from qpsvm.cli.plugins import backend_named

    check_outputs([source, data.label], plot, points)
    if points:
        files.check_ending(points, "CSV", ".csv")
    problem: Any
    if general := files.is_qp(source):
        for_data = points or plot or certificate or formulation or leave_one_out
        if for_data or (data, model) != (DataOptions(), ModelOptions()):
            raise InputError(f"{source} is a QP, not data. Leave out the data and model options.")
        problem = files.read_qp(source)
    else:
        problem = model.formulation(model.load(source, data), formulation)
        check_certifiable(certificate, [source, data.label], model, problem.problem.data)
        if leave_one_out:
            from qpsvm.parametric.classifier import require_classifier

            require_classifier(problem.problem, "Leave-one-out")
    if show_qp:
        print(problem if general else problem.qp, end="\n\n", file=sys.stderr if json else None)
    try:
        with warnings.catch_warnings(action="ignore", category=UncertifiedWarning):  # it is printed
            solution = qpsvm.solve(
                problem, backend_named(backend), stationary=general, **solver.given()
            )
    except (NotSeparable, NotConvex) as error:
        if json:
            show(json_ready({"status": error.status, "witness": error.witness.to_dict()}), json)
        if plot and isinstance(error, NotSeparable):
            draw(error.witness, plot)
        save_certificate(error, certificate)
        raise
    left_out = qpsvm.leave_one_out(solution) if leave_one_out and solution.optimal else None
    if left_out and json:
        show(solution.to_dict() | {"leave_one_out": left_out.to_dict()}, json)
    else:
        show(f"{solution}\n\n{left_out}" if left_out else solution, json)
    save_certificate(solution, certificate)
    if points:
        columns = solution.columns() | (left_out.columns() if left_out else {})
        files.write_csv(points, list(columns), zip(*columns.values(), strict=True))
    if plot:
        draw(solution, plot)
    return {"optimal": 0, "repaired": 0, "faulty": 1, "nonconvex": 4}.get(solution.status, 3)
