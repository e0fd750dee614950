"""`qpsvm audit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import Model, ModelOptions
from qpsvm.cli.output import show
from qpsvm.errors import InputError

_Numbers = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
_SVM_TYPES: dict[str, Model] = {"one_class": "one-class", "epsilon_svr": "svr", "nu_svr": "svr"}


def audit(
    source: str,
    /,
    *,
    alpha: _Numbers = None,
    b: Annotated[_Numbers, Parameter(name="--b")] = None,
    w: Annotated[_Numbers, Parameter(name="--w")] = None,
    coef: _Numbers = None,
    support: str | None = None,
    model_file: Path | None = None,
    history: str | None = None,
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    tol: float | None = None,
    gap: float | None = None,
    time_limit: float = 30.0,
    json: bool = False,
) -> int:
    """Check somebody else's answer, and say where and why it is wrong.

    Example: qpsvm audit five-points --kernel poly -C 100 --alpha 0,5/2,0,22/3,29/6 --b -9

    Parameters
    ----------
    source
        A data file, or a built-in name as for compare.
    alpha
        One multiplier per row: a text, CSV or .npy file, or the numbers as A,B,C.
    b
        The intercept of f(x) = w·x + b. Without it, only α or w is judged.
    w
        One weight per feature, written like --alpha.
    coef
        In place of --alpha, the signed coefficients of f, such as yα.
    support
        The rows, from 0, that --alpha or --coef lists. The others have α = 0.
    model_file
        A LIBSVM model of any type, in place of α and b. The problem defaults to its own.
    history
        A file with α after each step of the solver, one step a line.
    tol
        The largest KKT violation that passes, in margin units. By default 1e-6, and 1e-3 for a
        LIBSVM model.
    gap
        Judge by the objective alone, which may be off the optimum by this share of it.
    time_limit
        Seconds for finding a reference optimum, and again for testing causes.
    json
        Print the result as JSON.
    """
    import qpsvm
    from qpsvm.verify.audit.model_files import model_type
    from qpsvm.verify.audit.numbers import read_numbers

    intercept, model = not model.no_intercept, replace(model, no_intercept=False)
    if model_file:
        own = _SVM_TYPES.get(kind := model_type(model_file), "svc")
        if model.model not in ("svc", own, kind.replace("_", "-")):
            raise InputError(f"{model_file} is no {model.model} model. Leave out --model.")
        model = replace(model, model=own)
    C = model.price if model.hard and model.model == "svc" else model.C
    dataset = model.load(source, data)
    rows, columns = dataset.X.shape
    texts = {"alpha": alpha, "coef": coef, "support": support, "w": w, "b": b, "history": history}
    sizes = {"w": columns, "b": 1}
    given: dict[str, Any] = {
        name: read_numbers(text, name, sizes.get(name, rows))
        for name, text in texts.items()
        if text is not None
    }
    given |= {"intercept": intercept, "tol": tol, "gap": gap, "time_limit": time_limit}
    if model_file:
        names_kernel = replace(model, C=None, hard=False, epsilon=None, nu=None) != ModelOptions(
            model=model.model
        )
        kernel = model.kernel_for(dataset) if names_kernel else None
        stated: dict[str, Any] = {
            "kernel": kernel,
            "C": C,
            "epsilon": model.epsilon,
            "nu": model.nu,
        }
        result = qpsvm.audit(dataset, model=model_file, **stated, **given)
    else:
        result = qpsvm.audit(model.formulation(dataset, "kernel"), **given)
    show(result, json)
    return result.exit_code
