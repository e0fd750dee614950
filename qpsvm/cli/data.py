"""The data options that every command shares."""

import sys
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from qpsvm.text.words import in_flags

if TYPE_CHECKING:
    from qpsvm.datasets import Dataset
    from qpsvm.files.reading import Target


@Parameter(name="*", group="File format", negative=())
@dataclass(frozen=True, kw_only=True)
class FormatOptions:
    sheet: str | None = None
    """A workbook's sheet, a file in a zip archive, or arrays of a .mat or .npz: test, or X,y."""
    header: int | None = None
    """The line that names the columns, or 0 if none does."""
    skip_lines: str | None = None
    """Lines of the file to leave out, as 168,200-210."""
    separator: str | None = None
    """What stands between cells: a character, tab or space."""
    decimal: str | None = None
    """The decimal mark, a point or a comma."""
    encoding: str | None = None
    """The encoding of the text, such as cp1252."""


@Parameter(name="*", group="Data", negative=())
@dataclass(frozen=True, kw_only=True)
class DataOptions:
    label: str | None = None
    """The column to predict, by name or by number from 1, or a file with one label a row."""
    features: str | None = None
    """The columns to use, as A,B or 3-7. By default, all numeric ones but identifiers."""
    ignore: str | None = None
    """Columns to leave out, as A,B."""
    classes: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Keep only the rows of these classes, as A,B."""
    positive: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """The class that is +1, against all others. By default, the later of two in sorted order."""
    standardize: bool = False
    """Give every feature mean 0 and variance 1."""
    drop_missing: bool = False
    """Leave out rows with a missing value even if they are more than 5 % of all."""
    form: FormatOptions = FormatOptions()


def load(source: str, options: DataOptions, target: "Target" = "classes", **more: Any) -> "Dataset":
    """Read the data, and say on standard error what was read.

    `target` is "classes" (two or more), "number" for regression, or "none".
    """
    from qpsvm import files

    choices = asdict(options)
    form = choices.pop("form")
    data = files.read(source, target=target, **(choices | form | more))
    print(in_flags(files.describe(data, target)), file=sys.stderr)
    return data
