"""The data options that every command shares."""

import sys
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

if TYPE_CHECKING:
    from qpsvm.datasets import Dataset
    from qpsvm.files.reading import Target


@Parameter(name="*", group="Data", negative=())
@dataclass(frozen=True, kw_only=True)
class DataOptions:
    label: str | None = None
    """The column to predict, by name or number."""
    features: str | None = None
    """The columns to use, as A,B."""
    classes: str | None = None
    """Keep only the rows of these classes, as A,B."""
    positive: str | None = None
    """The class that is +1. By default, the later in sorted order."""
    standardize: bool = False
    """Give every feature mean 0 and variance 1."""


def load(source: str, options: DataOptions, target: "Target" = "classes", **more: Any) -> "Dataset":
    """Read the data, and say on standard error what was read.

    `target` is "classes" (two or more), "number" for regression, or "none".
    """
    from qpsvm import files

    data = files.read(source, target=target, **(asdict(options) | more))
    print(files.describe(data, target), file=sys.stderr)
    return data
