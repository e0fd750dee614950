"""Files that leave the page, and files that come into it."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from qpsvm import files
from qpsvm.errors import InputError, NotConvex, NotSeparable
from qpsvm.explorer.replies import MOST_RINGED, compared, solved
from qpsvm.explorer.scene import Scene, Task, drawable, page_data
from qpsvm.files.labels import as_labels
from qpsvm.files.tables import EARLIER_IS_POSITIVE
from qpsvm.text.words import in_flags

KINDS = "csv", "png", "svg", "pdf", "html"


def export(scene: Scene, kind: str) -> bytes:
    """The data (csv), the figure (png, svg, pdf) or the report (html)."""
    with TemporaryDirectory() as folder:
        path = Path(folder, f"export.{kind}")
        if kind == "csv":
            return _csv(scene.task, path)
        if kind == "html":
            from qpsvm.report import write_report

            write_report(compared(scene.task), path)
        else:
            _draw(scene, path)
        return path.read_bytes()


def _csv(task: Task, path: Path) -> bytes:
    """The points, under a comment if the reader would take the other class for +1."""
    rows = ([*x, label] for x, label in zip(task.points, task.labels, strict=True))
    files.write_csv(path, [*task.features, task.label], rows)
    negative, positive = as_labels(np.array(task.classes, dtype=object))[0]
    comment = f"{EARLIER_IS_POSITIVE}\n" if positive < negative else ""
    return comment.encode() + path.read_bytes()


def _draw(scene: Scene, path: Path) -> None:
    from qpsvm import plots
    from qpsvm.plots.curvature import plot_curvature

    try:
        plots.save(solved(scene), path)
    except NotSeparable as error:
        plots.save(error.witness, path)
    except NotConvex as error:
        figure, ax = plots.new_figure()
        plot_curvature(scene.task.problem().data, error.witness, ax, MOST_RINGED)
        plots.write(figure, path)


def read_upload(name: str, content: bytes) -> dict[str, Any]:
    """A file that the user opened on the page. Its name tells the reader the format."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "data" + re.findall(r"(?:\.\w{1,12}){0,2}\Z", name)[0])
        path.write_bytes(content)
        try:
            return page_data(drawable(files.read(path))) | {"name": name}
        except InputError as error:
            said = str(error).replace(str(path), name).replace(path.name, name)
            if "--" in (said := in_flags(said)):
                said += " Options go with `qpsvm explore FILE`."
            raise InputError(said) from None
