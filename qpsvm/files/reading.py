"""One reader for every command."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from qpsvm import datasets
from qpsvm.datasets import Dataset, listed
from qpsvm.errors import InputError
from qpsvm.files.writing import PathLike

Target = Literal["classes", "number", "none"]


def read(
    source: PathLike,
    *,
    label: str | None = None,
    features: str | Sequence[str] | None = None,
    classes: str | Sequence[Any] | None = None,
    positive: Any = None,
    standardize: bool = False,
    target: Target = "classes",
) -> Dataset:
    """A built-in data set or a local file. `target` says what y is; "none" gives y = 1."""
    features = features.split(",") if isinstance(features, str) else features
    classes = classes.split(",") if isinstance(classes, str) else classes
    if source in datasets.BUILT_IN:
        data = datasets.load(str(source))
    elif not Path(source).is_file():
        raise InputError(f"There is no file {source}. Check the path.")
    elif ".csv" in Path(source).suffixes:
        import pandas as pd

        table = pd.read_csv(Path(source))
        y = table.pop(label or table.columns[-1])
        table = table[list(features)] if features else table.select_dtypes("number")
        data = Dataset(table.to_numpy(float), y.to_numpy(), tuple(table), y.name, Path(source).name)
        data = data.rows(np.isfinite(data.X).all(axis=1))
    else:
        from sklearn.datasets import load_svmlight_file

        data = Dataset(*load_svmlight_file(source), name=Path(source).name)
    if features:
        names = [data.feature_name(j) for j in range(data.X.shape[1])]
        columns = [names.index(name) for name in features]
        data = replace(data, X=data.X[:, columns], feature_names=tuple(features))
    known = {listed([value]): value for value in data.classes.tolist()}
    if classes:
        data = data.rows(np.isin(data.y, [known[str(name)] for name in classes]))
    if positive is not None:
        data = replace(data, positive=known[str(positive)])
    if target == "none":
        data = replace(data, y=np.ones(len(data.y)), label_name="")
    return data.standardized() if standardize else data


def describe(data: Dataset, target: Target = "classes") -> str:
    """What was read, in a few lines."""
    return "\n".join(
        [f"Read {data.name}: {len(data.y)} rows, {data.X.shape[1]} features", *data.notes]
    )
