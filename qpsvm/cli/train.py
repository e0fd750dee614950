"""`qpsvm train`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import ModelOptions
from qpsvm.cli.output import show
from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.datasets import Dataset

_EMPTY_COLUMNS = 2**20  # with more, the zeros of w would outweigh the rest of the model


def train(
    source: str,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    backend: str = "auto",
    tol: float = 1e-3,
    time_limit: float = math.inf,
    memory_limit: float = 4,
    json: bool = False,
) -> int:
    """Fit a model, check it, and save it. More than two classes get one machine a pair.

    Example: qpsvm train iris --kernel rbf --standardize -o iris.qpsvm

    Parameters
    ----------
    source
        A data file, or a built-in name as for compare.
    output
        The model file to write. A name that ends in .libsvm gets LIBSVM's format.
    backend
        cvxopt, osqp, cvxpy, cvxpy:NAME or smo. By default the fastest that suits.
    tol
        The largest KKT violation that is certified, in margin units.
    time_limit
        Seconds for each run.
    memory_limit
        GB for each run.
    json
        Print the summary as JSON.
    """
    import numpy as np
    from scipy import sparse

    from qpsvm import files
    from qpsvm.files.libsvm_model import check_libsvm
    from qpsvm.files.model_file import is_libsvm_name
    from qpsvm.problem.nu import NO_MARGIN
    from qpsvm.solving import Options, optimum
    from qpsvm.solving.pair_runs import solve_pairs
    from qpsvm.solving.pairs import Pairs
    from qpsvm.text import count, figure, json_ready

    inputs = [source, data.label]
    files.check_output(output, inputs)
    dataset, member = model.load(source, data), model.member
    kernel = model.kernel_for(dataset)
    classes = dataset.classes if member.labels == "classes" else None
    if is_libsvm_name(output):
        check_libsvm(dataset, kernel, classes, classes is None or bool(member.pair_statement))
        if data.features or data.ignore:
            raise InputError("A LIBSVM model holds no choice of features. Use qpsvm's own format.")
    n_features = dataset.X.shape[1]
    model = replace(model, gamma=getattr(kernel, "gamma", None))  # its default counts all columns
    dataset = _without_empty_columns(dataset)
    # As in LIBSVM, an indefinite kernel still gives a model, though never a certified one.
    options = Options(tol, time_limit, memory_limit, stationary=True)
    if classes is not None and len(classes) > 2 and member.pair_statement:
        C, statement = model.pair_statement(dataset)
        pairs = Pairs(dataset.compact(), kernel, C, statement=statement)
        machines = solve_pairs(pairs, backend, options, member.forms)
        fitted, runs, objectives = pairs.model(machines), machines.runs, machines.objectives
        rho = machines.rho
        if sparse.issparse(dataset.X):  # which tells `predict` that the features have numbers
            fitted = replace(fitted, support_vectors=sparse.csr_array(fitted.support_vectors))
    else:
        solution = optimum(model.formulations(dataset), backend, options)
        fitted, runs = solution.model, [solution.run]
        objectives, rho = np.array([solution.objective]), solution.rho
    if not np.all(rho):
        raise InputError(NO_MARGIN)
    files.save_model(fitted, output, dataset, inputs=inputs)

    n_support, objective, total = fitted.coef.shape[0], float(objectives.sum()), len(objectives)
    failed = [run for run in runs if not run.succeeded]
    if json:
        facts = {"file": str(output), "task": fitted.task, "kernel": str(kernel)}
        worst = (failed or runs)[0].status if runs else "optimal"
        status = {"status": worst, "objective": objective, "classes": classes}
        sizes = {"n_samples": len(dataset.y), "n_features": n_features}
        show(json_ready(facts | status | sizes | {"n_support": n_support}), json)
    else:
        print(f"{output}: {model.model}, K(x, z) = {kernel}, {count(n_support, 'support vector')}.")
        if total == 1:
            print(f"Objective {figure(objective)} at tol = {tol:g}. {runs[0].sentence()}")
        else:
            certified = f"{total - len(failed):,} of {total:,} pairs of classes"
            print(f"{certified} are certified optimal at tol = {tol:g}.")
            if failed:
                print(failed[0].sentence())
    return 3 if failed else 0


def _without_empty_columns(data: "Dataset") -> "Dataset":
    """Very wide sparse data, cut down to the features that occur. They keep their numbers."""
    from scipy import sparse

    from qpsvm.arrays import used_columns
    from qpsvm.datasets import Numbered

    X, names = data.X, data.feature_names
    if not sparse.issparse(X) or (names and not isinstance(names, Numbered)):
        return data
    used, narrow = used_columns(X)
    if X.shape[1] - len(used) <= _EMPTY_COLUMNS:
        return data
    first = 0 if names else 1
    return replace(data, X=narrow, feature_names=Numbered((used + first).tolist()))
