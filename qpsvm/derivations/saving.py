"""A document as a file, in the format that the file's name asks for."""

import html
import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from qpsvm.derivations.document import Document
from qpsvm.errors import InputError
from qpsvm.files.writing import PathLike, atomic, check_output


def _page(document: Document) -> str:
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{html.escape(document.title)}</title>"
        '<body style="max-width:48em;margin:auto;padding:1em;font:17px/1.5 serif">\n'
        f"{document.html()}\n</body></html>\n"
    )


def _pdf(document: Document) -> bytes:
    if not shutil.which("pdflatex"):
        raise InputError("A PDF needs pdflatex, which is not installed. Write .html or .tex.")
    with TemporaryDirectory() as folder:
        Path(folder, "page.tex").write_text(document.latex(), encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "page.tex"]
        run = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
        if run.returncode:
            cause = run.stdout.decode(errors="replace").partition("\n! ")[2].partition("\n")[0]
            raise InputError(f"pdflatex failed: {cause} Write .html or .tex instead.")
        return Path(folder, "page.pdf").read_bytes()


_FORMATS: dict[str, Callable[[Document], str | bytes]] = {
    ".txt": lambda document: document.text() + "\n",
    ".md": Document.markdown,
    ".tex": Document.latex,
    ".html": _page,
    ".pdf": _pdf,
}


def check_path(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse a path that cannot or must not be written."""
    check_output(path, inputs)
    if Path(path).suffix.lower() not in _FORMATS:
        raise InputError(f"{path} names no known format. End it in one of {', '.join(_FORMATS)}.")


def save(document: Document, path: PathLike) -> None:
    check_path(path)
    content = _FORMATS[Path(path).suffix.lower()](document)
    with atomic(path) as scratch:
        scratch.write_bytes(content if isinstance(content, bytes) else content.encode())
