"""What the common commands must not import, since imports are most of their time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import qpsvm
from qpsvm.cli import main

# numba.np.arraymath stands for numba's compiler, which cached machine code does not need.
NEVER = {"sklearn", "pandas", "sympy", "scipy.optimize", "scipy.stats", "scipy.io", "scipy.ndimage"}
NEVER |= {"numba.np.arraymath", "matplotlib.pyplot", "rich"}
NOT_TO_TRAIN = {"matplotlib", "cvxpy", "cvxopt", "osqp"}
SCRIPT = """
import sys, qpsvm.cli
for line in sys.argv[1:]:
    assert qpsvm.cli.main(line.split()) == 0
print(*sys.modules)
"""


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(k % 2, k % 7 + k % 2, k / 8) for k in range(30)]
    Path("a.txt").write_text("".join(f"{y} 1:{u} 2:{v}\n" for y, u, v in rows))
    Path("a.csv").write_text("u,v,class\n" + "".join(f"{u},{v},c{y}\n" for y, u, v in rows))


def imported_by(*lines):
    for line in lines:
        assert main(line.split()) == 0  # compiles whatever is not in the cache yet
    env = os.environ | {"PYTHONPATH": str(Path(qpsvm.__file__).parents[1])}
    command = [sys.executable, "-c", SCRIPT, *lines]
    out = subprocess.run(command, env=env, check=True, capture_output=True).stdout
    return set(out.splitlines()[-1].decode().split())


def test_compare_with_a_plot():
    found = imported_by("compare breast-cancer --standardize --plot margin.png")
    assert {"numba", "cvxpy", "matplotlib"} <= found
    assert not found & (NEVER | {"scipy.spatial"})


def test_train():
    found = imported_by(*(f"train a.{end} --kernel rbf -o m.qpsvm" for end in ("txt", "csv")))
    assert "numba" in found
    assert not found & (NEVER | NOT_TO_TRAIN)


def test_predict():
    for end in "txt", "csv":
        main(f"train a.{end} --kernel rbf --standardize -o {end}.qpsvm".split())
    found = imported_by("predict txt.qpsvm a.txt", "predict csv.qpsvm a.csv")
    assert "qpsvm.model" in found
    assert not found & (NEVER | NOT_TO_TRAIN | {"numba", "joblib"})


def test_ctrl_c_inside_a_callback_from_c_still_stops_the_command():
    script = """
import ctypes, signal, time, qpsvm.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
def command(*_, **__):
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
    for _ in range(500):
        time.sleep(0.01)
qpsvm.cli._app = lambda _: command
raise SystemExit(qpsvm.cli.main([]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
