"""A document as a file, in the format that the file's name asks for."""

import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from qpsvm.errors import InputError
from qpsvm.files.writing import PathLike, atomic, check_output
from qpsvm.text.blocks import Block
from qpsvm.text.fragment import Fragment
from qpsvm.text.styles import HTML, LaTeX, Markdown, Terminal

_STYLES = {".txt": Terminal(), ".md": Markdown(), ".tex": LaTeX(), ".html": HTML(), ".pdf": LaTeX()}


def _page(body: str, title: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{HTML().prose(title)}</title>"
        '<body style="max-width:48em;margin:auto;padding:1em;font:17px/1.5 serif">\n'
        f"{body}\n</body></html>\n"
    )


def _pdf(source: str) -> bytes:
    if not shutil.which("pdflatex"):
        raise InputError("A PDF needs pdflatex, which is not installed. Write .html or .tex.")
    with TemporaryDirectory() as folder:
        Path(folder, "page.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "page.tex"]
        run = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
        if run.returncode:
            cause = run.stdout.decode(errors="replace").partition("\n! ")[2].partition("\n")[0]
            raise InputError(f"pdflatex failed: {cause} Write .html or .tex instead.")
        return Path(folder, "page.pdf").read_bytes()


def check_path(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse a path that cannot or must not be written."""
    check_output(path, inputs)
    if Path(path).suffix.lower() not in _STYLES:
        raise InputError(f"{path} names no known format. End it in one of {', '.join(_STYLES)}.")


def save(path: PathLike, blocks: Iterable[Block], title: str, fragment: bool = False) -> None:
    check_path(path)
    suffix = Path(path).suffix.lower()
    if fragment and suffix != ".tex":
        raise InputError(f"A fragment is LaTeX, and {path} is not. End the name in .tex.")
    text = (Fragment() if fragment else _STYLES[suffix]).render(blocks, title)
    if suffix == ".html":
        text = _page(text, title)
    elif suffix == ".txt":
        text += "\n"
    content = _pdf(text) if suffix == ".pdf" else text.encode()
    with atomic(path) as scratch:
        scratch.write_bytes(content)
