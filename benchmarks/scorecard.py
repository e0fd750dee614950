"""Grade scikit-learn, raw CVXOPT, raw OSQP and our backends, and update docs/verdicts.md.

    python benchmarks/scorecard.py [--write]

The other solvers are called as tutorials call them: the textbook dual, and default settings.
"""

import argparse
import os
import re
import textwrap
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import numpy as np

import qpsvm
from qpsvm.verify.audit import examine
from qpsvm.verify.audit.reference import Reference

PAGE = Path(__file__).parents[1] / "docs" / "verdicts.md"
TOL, STRICT, SECONDS = 1e-3, 1e-6, 5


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


SOLVERS = {
    f"scikit-learn {version('scikit-learn')}": scikit_learn,
    f"raw CVXOPT {version('cvxopt')}": raw_cvxopt,
    f"raw OSQP {version('osqp')}": raw_osqp,
    **{f"backend `{name}`": name for name in qpsvm.backends.BUILT_IN},
}


def passes_strictly(trial):
    if trial.outcome != "passed":
        return False
    return examine(trial.audit.given, Reference(trial.problem, STRICT, SECONDS)).optimal


def scorecard():
    cards = {
        name: qpsvm.grade(solver, tol=TOL, time_limit=SECONDS, shrink=False)
        for name, solver in SOLVERS.items()
    }
    first = next(iter(cards.values()))
    groups = [f"{group} ({len(trials)})" for group, trials in first.groups.items()]
    solvable = len(first.trials) - len(first.groups["unsolvable"])
    rows = [["solver", *groups, f"solvable ({solvable})", "at 1e-6", "wrong", "no answer"]]
    rows.append(["---", *["---:"] * (len(rows[0]) - 1)])
    for name, card in cards.items():
        cells, trials = [], []
        for group, cases in card.groups.items():
            outcomes = [trial.outcome for trial in cases.values()]
            cells.append("–" if set(outcomes) == {"skipped"} else outcomes.count("passed"))
            trials += [] if group == "unsolvable" else cases.values()
        counts = Counter(trial.outcome for trial in trials)
        silent = counts["crashed"] + counts["refused"] + counts["timeout"]
        strict = sum(map(passes_strictly, trials))
        rows.append([name, *cells, counts["passed"], strict, counts["wrong"], silent])
    table = "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
    method = (
        f"Cases passed in [`grade`](grading.md) at tol = {TOL:g}, with {SECONDS} s "
        f"a case on {os.cpu_count()} cores, from `python benchmarks/scorecard.py --write`. "
        'The last four columns are of the solvable cases. "At 1e-6" judges the same answers at '
        'that tol. "Wrong" counts answers that are not optimal, and "no answer" time-outs and '
        "errors. The first three solvers run with default settings on the textbook dual: any "
        "status but success is a refusal, and scikit-learn gets C = 1e10 for the hard margin. A "
        "backend gets the centred and rescaled dual and may be asked again, but nothing repairs "
        "its answer. It is never given an unsolvable case, so it gets no credit for those."
    )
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
