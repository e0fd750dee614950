"""Grade scikit-learn, raw CVXOPT, raw OSQP and our backends, and update docs/verdicts.md.

    python benchmarks/scorecard.py [--write]

The other solvers are called as tutorials call them: the textbook dual, and default settings.
"""

import argparse
import os
import re
import textwrap
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

import qpsvm
from qpsvm.verify.audit import examine
from qpsvm.verify.auditing.reference import Reference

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


def ours(X, y, C, kernel, backend):
    solution = qpsvm.solve(qpsvm.KernelDual(X, y, kernel, C), backend, time_limit=SECONDS - 1)
    return solution.alpha, solution.b


SOLVERS = {
    f"scikit-learn {version('scikit-learn')}": scikit_learn,
    f"raw CVXOPT {version('cvxopt')}": raw_cvxopt,
    f"raw OSQP {version('osqp')}": raw_osqp,
    **{f"qpsvm, {b}": partial(ours, backend=b) for b in ("cvxopt", "osqp", "cvxpy", "smo")},
}


def passes_strictly(trial):
    if trial.outcome != "passed" or trial.audit is None:  # a right refusal has no audit
        return trial.outcome == "passed"
    return examine(trial.audit.given, Reference.of(trial.problem, STRICT, SECONDS)).optimal


def scorecard():
    cards = {
        name: qpsvm.grade(solver, tol=TOL, time_limit=SECONDS, shrink=False)
        for name, solver in SOLVERS.items()
    }
    first = next(iter(cards.values()))
    groups = [f"{group} ({len(trials)})" for group, trials in first.groups.items()]
    rows = [["solver", *groups, f"all ({len(first.trials)})", "at 1e-6", "wrong", "no answer"]]
    rows.append(["---", *["---:"] * (len(rows[0]) - 1)])
    for name, card in cards.items():
        passed = [sum(not t.failed for t in group.values()) for group in card.groups.values()]
        strict, counts = sum(map(passes_strictly, card.trials.values())), card.counts
        silent = counts["crashed"] + counts["refused"] + counts["timeout"]
        rows.append([name, *passed, sum(passed), strict, counts["wrong"], silent])
    table = "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
    method = (
        f"Cases passed in [`grade`](auditing.md#grade-a-solver) at tol = {TOL:g}, with {SECONDS} s "
        f"a case on {os.cpu_count()} cores, from `python benchmarks/scorecard.py --write`. "
        '"At 1e-6" judges the same answers at that tol, which is more than the other solvers ask '
        'for by default. "Wrong" counts answers that were returned as optimal and are not; "no '
        'answer" counts time-outs, and errors on a problem that has an optimum. The other solvers '
        "run with default settings on the textbook dual. Any status of theirs but success counts "
        "as a refusal, and scikit-learn gets C = 1e10 for the hard margin. qpsvm's rows include "
        "its rescaling, crossover and tests for solvability."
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
