"""numba's cache of compiled functions, made safe against upgrades and damaged files.

A compiled function holds a copy of every function and constant that it uses, but numba renews it
only when its own file changes. Here it is renewed when any file of SOURCES does.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

# The modules with compiled functions, and all that those functions draw on.
SOURCES = (
    "arrays.py",
    "backends/dcd/newton.py",
    "backends/dcd/rows.py",
    "backends/dcd/state.py",
    "backends/dcd/sweeps.py",
    "backends/dcd/systems.py",
    "backends/smo/batch.py",
    "backends/smo/growing.py",
    "backends/smo/optimality.py",
    "backends/smo/pairs.py",
    "cost.py",
    "kernels/loops.py",
    "kernels/simd.py",
)
_PACKAGE = Path(__file__).parents[1]
_STAMP = hashlib.sha256(b"".join((_PACKAGE / name).read_bytes() for name in SOURCES)).hexdigest()


class Cache(FunctionCache):  # type: ignore[misc]
    """The cache of one function. Raises RuntimeError if no folder for it can be written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, _STAMP)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load machine code without first importing all that numba's compiler needs (0.3 s).

        Compiled code links only against the runtime. On a miss, the compiler imports the rest.
        """
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class _Files(IndexDataCacheFile):  # type: ignore[misc]
    """An index and its entries. One that cannot be read counts as missing, and is written anew."""

    def save(self, key: Any, code: Any) -> None:
        # numba writes the index first and reuses file names, so after an interruption a new index
        # can point to old code. Each entry therefore says what it is.
        with suppress(OSError):  # a full disk only costs the next run its time
            super().save(key, (_STAMP, key, code))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            stamp, saved_key, code = super().load(key)
            if (stamp, saved_key) == (_STAMP, key):
                return code
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}
