"""Compiled code is never stale, and a damaged cache mends itself."""

import ast
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from numba.core import event

import qpsvm
from qpsvm import backends, clock
from qpsvm.kernels.cache import SOURCES

PACKAGE = Path(qpsvm.__file__).parent
SQUARE = """
import numpy as np
from qpsvm.kernels.loops import square
norms = np.empty(1)
square(np.array([0, 2]), np.array([3.0, 4.0]), norms)
print(norms[0], "cached" if square.stats.cache_hits else "compiled")
"""


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "qpsvm", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def square(folder):
    """3² + 4², from a new process that imports the copy in this folder."""
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-c", SQUARE]
    return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()


def test_an_upgrade_of_another_file_renews_the_code(copy):
    assert square(copy) == "25.0 compiled"
    (entry,) = copy.glob("cache/*/*.nbc")
    old_code = entry.read_bytes()
    simd = copy / "qpsvm/kernels/simd.py"
    simd.write_bytes(simd.read_bytes().replace(b"[a, b, c])", b"[a, b, a])"))  # 4·4 + 4
    assert square(copy) == "20.0 compiled"
    entry.write_bytes(old_code)  # as if that run had ended between writing the index and the entry
    assert square(copy) == "20.0 compiled"


def test_a_file_cut_short_is_written_anew(copy):
    square(copy)
    for pattern in "*.nbc", "*.nbi":
        (path,) = copy.glob(f"cache/*/{pattern}")
        path.write_bytes(path.read_bytes()[:100])
        assert square(copy) == "25.0 compiled"
    assert square(copy) == "25.0 cached"


def test_the_key_covers_all_that_compiled_functions_draw_on():
    needed = set()
    for path in PACKAGE.rglob("*.py"):
        body = ast.parse(path.read_bytes()).body
        used = {
            node.id
            for function in body
            if {"compiled", "intrinsic", "register_jitable", "vectorised", "inlined", "spliced"}
            & set(map(ast.unparse, getattr(function, "decorator_list", [])))
            for node in ast.walk(function)
            if isinstance(node, ast.Name)
        }
        if used:
            needed.add(path)
        for line in body:
            if isinstance(line, ast.ImportFrom) and line.module.startswith("qpsvm"):
                origin = PACKAGE.parent.joinpath(*line.module.split("."))
                for name in used & {alias.name for alias in line.names}:
                    needed.add((origin / name if origin.is_dir() else origin).with_suffix(".py"))
    assert {path.relative_to(PACKAGE).as_posix() for path in needed} == set(SOURCES)


def test_numba_switched_off_is_a_short_error():
    command = [sys.executable, "-m", "qpsvm", "solve", "blobs", "--backend", "smo"]
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(command, env=env, capture_output=True, encoding="utf-8")
    assert run.returncode == 2
    assert run.stderr.splitlines()[-1].startswith("Error: NUMBA_DISABLE_JIT is set")


def test_compiling_does_not_count_against_the_time_limit():
    class Compiling(qpsvm.Backend):
        name = "compiling"

        def solve(self, qp, settings):
            began = clock.now()
            with event.trigger_event("numba:compile", {"dispatcher": self}):
                with event.trigger_event("numba:compile", {"dispatcher": self}):
                    inner = clock.now()
                time.sleep(0.2)
                assert began <= inner == clock.now()
            return backends.get("smo").solve(qp, settings)

    problem = qpsvm.KernelDual(qpsvm.datasets.load("moons"), kernel=qpsvm.RBF(1))
    qpsvm.solve(problem, "smo")
    before = time.monotonic() - clock.now()
    assert qpsvm.solve(problem, Compiling()).status == "optimal"
    assert time.monotonic() - clock.now() - before >= 0.19
