"""`qpsvm export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import Form, ModelOptions
from qpsvm.errors import InputError


def export(
    source: str,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    formulation: Form | None = None,
) -> None:
    """Write a formulation's QP for another solver, such as CPLEX, Gurobi or MATLAB's quadprog.

    Example: qpsvm export five-points --kernel poly -C 100 -o five.qps

    Parameters
    ----------
    source
        A data file, a built-in name as for compare, or a QP file to convert.
    output
        The file to write: .qps, .mps, .mat or .npz.
    formulation
        Which QP to write. By default the primal for the linear kernel, and otherwise the dual.
    """
    from qpsvm import files
    from qpsvm.files.programs import qp_format
    from qpsvm.formulations import DualForm
    from qpsvm.text import count

    qp_format(output)
    inputs = [source, data.label]
    files.check_output(output, inputs)
    if files.is_qp(source):
        if (data, model, formulation) != (DataOptions(), ModelOptions(), None):
            raise InputError(f"{source} is a QP, not data. Leave out the data and model options.")
        qp, name, dual = files.read_qp(source), "a QP", False
    else:
        stated = model.formulation(model.load(source, data), formulation)
        qp, name, dual = stated.qp, stated.name, isinstance(stated, DualForm)
    files.write_qp(qp, output, inputs)
    blocks = ", ".join(
        f"{key} ({at.stop - at.start:,})" for key, at in qp.variables.items() if at.stop > at.start
    )
    print(f"{output}: {name} in {blocks}, with {count(len(qp.h) + len(qp.b), 'constraint')}.")
    if dual:
        print("It is written as a minimisation, so its optimum is minus the SVM's objective.")
