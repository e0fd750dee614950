"""The user's own code, named as FILE.py:NAME or MODULE:NAME. Loading it runs it."""

import importlib
import runpy
import sys
from pathlib import Path
from typing import Any

from qpsvm.backends import Backend
from qpsvm.errors import InputError


def place_and_name(source: str, default: str) -> tuple[str, str]:
    place, _, name = source.rpartition(":")
    if not place or not name.isidentifier():  # no name, or only the colon of a drive
        return source, default
    return place, name


def load_plugin(place: str, name: str) -> Any:
    """What a file or a module calls `name`, or None. A subclass of Backend gives an instance."""
    if place.endswith(".py"):
        if not (path := Path(place).expanduser().resolve()).is_file():
            raise InputError(f"There is no file {place}. Check the path.")
        sys.path.insert(0, str(path.parent))
        found = runpy.run_path(str(path), run_name="qpsvm_plugin").get(name)
    else:
        sys.path.insert(0, "")
        found = getattr(importlib.import_module(place), name, None)
    return found() if isinstance(found, type) and issubclass(found, Backend) else found
