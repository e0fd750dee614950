"""`qpsvm compare`."""

import sys
from pathlib import Path

from qpsvm.cli.certifying import check_certifiable, save_certificate
from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import ModelOptions
from qpsvm.cli.output import show
from qpsvm.cli.solve import SolverOptions, check_outputs, draw


def compare(
    source: str,
    /,
    *,
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    solver: SolverOptions = SolverOptions(),
    backends: str = "cvxopt,osqp,cvxpy,smo",
    plot: Path | None = None,
    report: Path | None = None,
    certificate: Path | None = None,
    json: bool = False,
) -> int:
    """Solve in every formulation with every backend, and give one verdict.

    Example: qpsvm compare breast-cancer --standardize --plot margin.png

    Parameters
    ----------
    source
        A data file, or five-points, blobs, overlap, xor, moons, circles, iris, wine,
        breast-cancer or digits.
    backends
        The backends to run, as A,B. cvxpy:NAME is any solver that CVXPY has, and FILE.py:NAME
        a Backend of your own.
    plot
        Draw the margin into this PNG, SVG or PDF file.
    report
        Write an HTML page with the verdict, the plot, the QPs and the derivation.
    certificate
        Write the data and a proof of the optimum to this JSON file, for check_certificate.py.
    json
        Print the result as JSON.
    """
    import qpsvm
    from qpsvm.cli.plugins import backend_named

    check_outputs([source, data.label], plot, report)
    if report:
        from qpsvm.report.page import check_name

        check_name(report)
    dataset, options = model.load(source, data), solver.given()
    check_certifiable(certificate, [source, data.label], model, dataset)
    options["backends"] = [backend_named(name) for name in backends.split(",")]
    if model.model == "svc":
        options["intercept"] = not model.no_intercept
        result = qpsvm.compare(dataset, kernel=model.kernel_for(dataset), C=model.price, **options)
    else:
        result = qpsvm.compare(model.formulations(dataset), **options)
    show(result, json)
    save_certificate(result, certificate)
    if plot:
        draw(result, plot)
    if report:
        from qpsvm.report import write_report

        write_report(result, report)
        print(f"Wrote {report}.", file=sys.stderr)
    return int(result.exit_code)
