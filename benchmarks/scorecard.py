"""Grade well-known solvers and our backends, and update docs/verdicts.md.

    python benchmarks/scorecard.py [--write]

The other solvers are called as tutorials call them: the textbook dual, and default settings. It
needs R with e1071, kernlab and jsonlite, and Octave.
"""

import argparse
import os
import re
import subprocess
import textwrap
from importlib.metadata import version
from pathlib import Path

import numpy as np

import qpsvm
from qpsvm.text.styles import Markdown

ROOT = Path(__file__).parents[1]
PAGE, ADAPTERS = ROOT / "docs" / "verdicts.md", ROOT / "examples" / "programs"


def scikit_learn(X, y, C, K):
    from sklearn.svm import SVC

    # It has no hard margin, for which tutorials pass a large C.
    return SVC(kernel="precomputed", C=min(C, 1e10)).fit(K, y)


def raw_cvxopt(X, y, C, K):
    from cvxopt import matrix, solvers

    n = len(y)
    G, h = -np.eye(n), np.zeros(n)
    if np.isfinite(C):
        G, h = np.vstack([G, -G]), np.r_[h, np.full(n, C)]
    found = solvers.qp(*map(matrix, (K * np.outer(y, y), -np.ones(n), G, h, y[None], 0.0)))
    if found["status"] != "optimal":
        raise ValueError(f"status {found['status']}")
    return found["x"], found["y"]


def raw_osqp(X, y, C, K):
    import osqp
    from scipy import sparse

    n, solver = len(y), osqp.OSQP()
    P, A = sparse.csc_matrix(K * np.outer(y, y)), sparse.csc_matrix(np.vstack([y, np.eye(n)]))
    try:
        solver.setup(P, -np.ones(n), A, np.zeros(n + 1), np.r_[0, np.full(n, C)], verbose=False)
    except osqp.interface.OSQPException as error:
        raise ValueError("setup failed") from error
    found = solver.solve(raise_error=False)
    if found.info.status != "solved":
        raise ValueError(f"status {found.info.status}")
    return found.x, found.y[0]


def said(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def solvers():
    named = {
        f"scikit-learn {version('scikit-learn')}": scikit_learn,
        f"raw CVXOPT {version('cvxopt')}": raw_cvxopt,
        f"raw OSQP {version('osqp')}": raw_osqp,
    }
    for package in "e1071", "kernlab":
        release = said("Rscript", "-e", f"cat(packageDescription('{package}')$Version)")
        named[f"R {package} {release}"] = qpsvm.Program(["Rscript", ADAPTERS / f"{package}.R"])
    release = said("octave-cli", "--eval", "disp(version)")
    named[f"Octave {release} qp"] = qpsvm.Program(["octave-cli", ADAPTERS / "octave_qp.m"])
    return named | {f"backend {name}": name for name in qpsvm.backends.BUILT_IN}


def scorecard():
    board = qpsvm.grade(solvers(), time_limit=10, shrink=False)
    method = (
        f"{board.caption} That is [`grade`](grading.md) on {os.cpu_count()} cores, from "
        '`python benchmarks/scorecard.py --write`. "Wrong" counts answers that are not optimal, '
        'those to unsolvable cases included, and "no answer" time-outs and errors. The outside '
        "solvers run with default settings: any status but success is a refusal, and "
        "scikit-learn, e1071 and kernlab get C = 1e10 for the hard margin. The times of R and "
        "Octave leave out their start. A backend gets the centred and rescaled dual and may be "
        "asked again, but nothing repairs its answer. It is never given an unsolvable case, so "
        "it gets no credit for those."
    )
    table = Markdown().block(board.table())
    return f"{table}\n\n{textwrap.fill(method, 100, break_on_hyphens=False)}\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--write", action="store_true", help=f"update {PAGE.name}")
    write, text = parser.parse_args().write, scorecard()
    print(text)
    if write:
        section = re.compile(r"(?<=<!-- scorecard -->).*(?=<!-- /scorecard -->)", re.DOTALL)
        page, found = section.subn(lambda _: f"\n{text}", PAGE.read_text("utf-8"))
        if not found:
            raise SystemExit(f"{PAGE} has no <!-- scorecard --> section.")
        PAGE.write_text(page, "utf-8")
