"""`qpsvm predict`."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from qpsvm.cli.data import FormatOptions
from qpsvm.cli.output import show
from qpsvm.text.words import in_flags

if TYPE_CHECKING:
    from qpsvm.arrays import Array, Points
    from qpsvm.model import Model


def predict(
    model: str,
    source: str,
    /,
    *,
    output: Annotated[str, Parameter(name=["--output", "-o"], allow_leading_hyphen=True)] = "-",
    label: str | None = None,
    features: str | None = None,
    classes: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    decisions: bool = False,
    json: bool = False,
    form: FormatOptions = FormatOptions(),
) -> None:
    """Apply a saved model to new rows, and write one prediction a row as CSV.

    Example: qpsvm predict iris.qpsvm iris -o predictions.csv

    Parameters
    ----------
    model
        A file from `qpsvm train` or from LIBSVM.
    source
        A data file or a built-in name. Columns are matched by name.
    output
        The CSV file to write. By default, standard output.
    label
        The column of true values to score against. By default the one of the training data.
    features
        The columns to use, in the model's order, if their names differ from the model's.
    classes
        Keep only the rows of these classes, as A,B.
    decisions
        With more than two classes, write every decision value too.
    json
        Print the predictions and the score as JSON.
    """
    import numpy as np

    from qpsvm import files
    from qpsvm.files.matching import read_for
    from qpsvm.text import count, json_ready

    inputs = [model, source, label]
    if output != "-":
        files.check_output(output, inputs)
        files.check_ending(output, "CSV", ".csv")
    fitted = files.load_model(model)
    rows = read_for(fitted, source, label=label, features=features, classes=classes, **asdict(form))
    used = rows.complete
    said = "\n  ".join([f"{fitted}.\nRead {count(len(used), 'row')}.", *rows.notes])
    print(in_flags(said), file=sys.stderr)

    X = rows.X if used.all() else rows.X[used]
    wanted = fitted.task in ("binary", "one-class") or (decisions and fitted.coef.ndim == 2)
    predicted, values = _in_blocks(fitted.widened(X.shape[1]), X, wanted)
    table: dict[str, Any] = {} if rows.lines is None else {"line": rows.lines}
    found = {"prediction": predicted} | dict(zip(fitted.outputs, values.T, strict=False))
    for name, column in found.items():
        table[name] = np.full(len(used), None)
        table[name][used] = column
    score: dict[str, float] = {}
    if rows.labels is not None and (scored := rows.labelled[used]).any():
        score, sentence = _score(fitted, predicted[scored], rows.labels[used][scored])
        if sentence:
            print(sentence, file=sys.stderr)
    if json:
        show(json_ready(score | {name: column.tolist() for name, column in table.items()}), json)
    if output != "-" or not json:
        cells = zip(*(column.tolist() for column in table.values()), strict=True)
        files.write_csv(output, list(table), cells, inputs)


def _in_blocks(model: "Model", X: "Points", keep: bool) -> "tuple[Array, Array]":
    """Predictions, and the decision values only if wanted: many classes have a great many."""
    import numpy as np

    from qpsvm.errors import InputError

    if not X.shape[0]:
        raise InputError("Every row has a missing value. Fill them in, or check the columns.")

    def results(f: "Array") -> "tuple[Array, Array]":
        return model.decide(f), f.reshape(len(f), -1) if keep else np.zeros((len(f), 0))

    predicted, values = zip(*model.in_blocks(model.points(X), results), strict=True)
    return np.concatenate(predicted), np.concatenate(values)


def _score(model: "Model", predicted: "Array", truth: "Array") -> tuple[dict[str, float], str]:
    import numpy as np

    from qpsvm.datasets import listed
    from qpsvm.files.names import folded

    if model.task == "regression" and truth.dtype.kind != "U":
        error = float(np.mean((predicted - truth) ** 2))
        return {"mean_squared_error": error}, f"Mean squared error {error:.6g}."
    if model.classes is None:
        return {}, ""
    known = {folded(name): name for name in model.classes.tolist()}
    names, codes = np.unique(truth, return_inverse=True)
    if model.classes.tolist()[0] == f"not {model.classes[-1]}":  # one class against the rest
        known = {folded(name): model.classes[0] for name in names.tolist()} | known
    same = np.array([known.get(folded(name)) for name in names.tolist()], dtype=object)
    right = int(np.count_nonzero(same[codes] == predicted))
    sentence = f"Accuracy {100 * right / len(truth):.6g} % ({right:,} of {len(truth):,})."
    if foreign := [name for name in names.tolist() if folded(name) not in known]:
        sentence += f" The model does not know the class {listed(foreign)} (see --classes)."
    return {"accuracy": right / len(truth)}, sentence
