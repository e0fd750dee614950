"""`qpsvm derive`."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import Form, ModelOptions
from qpsvm.cli.notation import NotationOption
from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.derivations import Document
    from qpsvm.formulations import Formulation

Output: TypeAlias = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Format: TypeAlias = Literal["text", "markdown", "latex", "html"]


def derive(
    source: str | None = None,
    /,
    *,
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    formulation: Form | None = None,
    output: Output = None,
    format: Format = "text",
    fragment: bool = False,
    worked_only: bool = False,
    decimals: bool = False,
    notation: NotationOption = None,
) -> None:
    """Derive a formulation from the geometry to the matrices, with every step checked by SymPy.

    Example: qpsvm derive five-points --kernel poly -C 100 -o lecture.tex

    Parameters
    ----------
    source
        A data file or a built-in name, to solve after the derivation. Up to 12 points and 4
        features under a linear or polynomial kernel are worked in exact fractions.
    formulation
        The hard or soft primal, the dual or the kernel dual. By default the primal for the linear
        kernel, and otherwise the kernel dual.
    output
        Write to this .md, .tex, .pdf, .html or .txt file.
    format
        What to print when there is no --output.
    fragment
        LaTeX for your own document: no preamble, and numbered equations.
    worked_only
        Leave out the general derivation.
    decimals
        Round the fractions of the worked solution.
    """
    from qpsvm import derivations
    from qpsvm.files.documents import check_path
    from qpsvm.text.convention import as_notation

    if model.model not in ("svc", "squared-slack", "nu-svc"):
        raise InputError(
            f"{model.model} has no derivation. Use --model svc, squared-slack or nu-svc."
        )
    if output:
        check_path(output, [source, data.label, notation])
    options: dict[str, Any] = {"general": not worked_only, "decimals": decimals}
    options["notation"] = as_notation(notation)
    if source:
        stated = model.formulation(model.load(source, data), formulation)
        document = derivations.derive(stated, **options)
    else:
        stated = without_data(data, model, formulation)
        C, kernel = math.inf if stated.problem.hard else None, stated.problem.kernel
        document = derivations.derive(
            type(stated), C=C, kernel=kernel, intercept=not model.no_intercept, **options
        )
    deliver(document, output, format, fragment)


def two_classes(model: ModelOptions) -> None:
    """Refuse a model on which no exercise can be set."""
    if model.model not in ("svc", "squared-slack"):
        raise InputError(f"{model.model} has no exercises. Use --model svc or squared-slack.")
    if model.no_intercept:
        raise InputError("Exercises have an intercept. Leave out --no-intercept.")


def without_data(data: DataOptions, model: ModelOptions, form: Form | None) -> "Formulation":
    """The formulation that the model options name, on two stand-in points."""
    import numpy as np

    from qpsvm.datasets import Dataset

    if data != DataOptions():
        raise InputError("The data options need data. Name a file or a built-in set.")
    return model.formulation(Dataset(np.array([[-1.0], [1.0]]), np.array([-1, 1])), form)


def deliver(
    document: "Document", path: Path | None, format: Format, fragment: bool = False
) -> None:
    if path:
        document.save(path, fragment)
        print(f"Wrote {path}.", file=sys.stderr)
    elif fragment:
        print(document.latex(fragment=True), end="")
    else:
        print(getattr(document, format)().rstrip("\n"))
