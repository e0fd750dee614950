"""`qpsvm mark`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from qpsvm.cli.output import show
from qpsvm.text.words import in_flags

if TYPE_CHECKING:
    from qpsvm.course.marks import Marks


def mark(
    homework: str,
    answers: str,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    json: bool = False,
) -> None:
    """Mark the answers of a class part by part, and list what a person must look at.

    Example: qpsvm mark hw/homework.json answers.csv -o marks.csv

    Parameters
    ----------
    homework
        The homework.json that `exercise --roster` wrote. It holds the notation too.
    answers
        The answer table, filled in: a CSV file or a workbook.
    output
        Write the marks and the feedback to this .csv file.
    sheet
        The workbook's sheet.
    separator
        What stands between cells: a character or tab.
    encoding
        The encoding of the text, such as cp1252.
    json
        Print the result as JSON.
    """
    import qpsvm
    from qpsvm.course.marks import check_marks_path

    if output:
        check_marks_path(output, [homework, answers])
    marks = qpsvm.mark(homework, answers, sheet=sheet, separator=separator, encoding=encoding)
    hand_back(marks, output, json)


def hand_back(marks: "Marks", output: Path | None, json: bool) -> None:
    for note in marks.notes:
        print(in_flags(note), file=sys.stderr)
    if output:  # first, so that a closed pipe does not lose the marks
        marks.write(output)
    show(marks, json)
    if output:
        print(f"Wrote {output}.", file=sys.stderr)
