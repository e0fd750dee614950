"""The one way in which results reach the disk."""

import csv
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO, TypeAlias

from qpsvm.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

# Endings by which another program would take a file for a format of its own.
_FORMATS = re.compile(r"\.(csv|docx?|gif|gz|html?|jpe?g|json|od[st]|pdf|png|svg|tex|xlsx?|zip)")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def check_ending(path: PathLike, kind: str, *endings: str) -> None:
    """Refuse a name that promises another format than the one that would be written."""
    ending = Path(path).suffix.lower()
    if ending not in endings and _FORMATS.fullmatch(ending):
        raise InputError(f"{path} would hold {kind}, whatever its name. End it in {endings[0]}.")


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse a path that cannot or must not be written. Call it before long work."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if os.path.isdir(target):
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not os.path.isdir(target.parent):
        raise InputError(f"The folder {Path(path).parent} does not exist. Create it first.")
    if not os.access(target if os.path.exists(target) else target.parent, os.W_OK):
        raise InputError(f"{path} is read-only. Write to another place.")
    for source in filter(None, inputs):
        with suppress(OSError):  # a built-in name, or a target that is still to come
            read = (
                os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat()
            )
            if os.path.samestat(read, target.stat()):
                raise InputError(f"{path} is an input of this command. Write to another file.")


@contextmanager
def atomic(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """A scratch path, with the same suffix, that replaces `path` only if the block completes.

    with atomic("margin.png", inputs=[source]) as scratch:
        figure.savefig(scratch)
    """
    check_output(path, inputs)
    given = Path(path).expanduser()
    try:
        if given.exists() and not given.is_file():  # a pipe or a device must not be replaced
            with TemporaryDirectory() as folder:
                yield Path(folder, given.name)
                given.write_bytes(Path(folder, given.name).read_bytes())
            return
        target = given.resolve()
        scratch = target.with_name(f".qpsvm-{secrets.token_hex(6)}{given.suffix}")
        try:
            scratch.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Write to another place."
        ) from None


def write_csv(
    path: PathLike,
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Write a table, to standard output for "-". Text that looks like a formula gets a `'`."""

    def write(stream: TextIO) -> None:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)

    if path == "-":
        write(sys.stdout)
        return
    with atomic(path, inputs) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        write(file)


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or _SIGNED_NUMBER.fullmatch(cell):
        return cell
    # A spreadsheet whose separator is ; or a tab ignores our quotes, and starts new cells inside.
    parts = re.split(r"(?<=[;\t\n])", cell.replace("\r", "\n"))
    return "".join("'" + part if _FORMULA.match(part.lstrip('" ')) else part for part in parts)
