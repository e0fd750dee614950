"""The path in C and leave-one-out, beside the scikit-learn fits that they replace."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.svm import SVC

import qpsvm
from benchmarks.data import generated, load
from benchmarks.measure import best_of
from benchmarks.page import ratio, seconds, table

REFITS = 20  # rows per problem that scikit-learn refits, to time it and to check the verdicts


def _kernel(gamma):
    """For qpsvm and for scikit-learn. No gamma means the linear kernel."""
    if gamma is None:
        return qpsvm.Linear(), {"kernel": "linear"}
    return qpsvm.RBF(gamma), {"gamma": gamma}


def _name(name, X, gamma):
    kernel = "linear" if gamma is None else f"RBF, γ = {gamma:.3g}"
    return {"data": name, "size": f"{len(X):,} × {X.shape[1]}", "kernel": kernel}


def path(folder):
    mixture = pd.read_csv(folder / "toy2d/esl_mixture.csv")
    mixture = mixture[["x1", "x2"]].to_numpy(), mixture.y.to_numpy()
    cancer, rows = load(folder, "breast-cancer"), []
    for name, (X, y), gamma in [
        *(("ESL mixture", mixture, gamma) for gamma in (1, 5, None)),
        *(("breast-cancer", cancer, gamma) for gamma in (1 / 30, None)),
    ]:
        kernel, options = _kernel(gamma)
        ours, found = best_of(partial(qpsvm.path, X, y, kernel))
        one = best_of(partial(SVC(**options).fit, X, y), runs=9)[0]
        Cs = np.geomspace(found.breakpoints[0], min(found.breakpoints[-1], 1e4), 50)
        grid = sum(best_of(partial(SVC(C=C, **options).fit, X, y), runs=1)[0] for C in Cs)
        rows.append(
            _name(name, X, gamma)
            | {"breakpoints": f"{len(found.breakpoints):,}", "ends at": found.ending}
            | {"path": seconds(ours), "in fits at C = 1": ratio(ours / one)}
            | {"in fits along the path": ratio(50 * ours / grid)}
        )
    return table(rows)


def _problems(folder):
    """(name, X, y, gamma), one at a time."""

    def sample(name, n):
        X, y = load(folder, name)
        rows = np.random.default_rng(0).permutation(len(y))[:n]
        return name, X[rows], y[rows]

    for n in 700, 10_000:
        yield *sample("magic04", n), 0.1
        yield *sample("magic04", n), None
        yield *sample("a9a", n), 0.05
        yield "generated", *generated(n, 2, curved=True), 0.5
        yield "generated", *generated(n, 20, curved=False), 0.05


def leave_one_out(folder):
    rows = []
    for name, X, y, gamma in _problems(folder):
        kernel, options = _kernel(gamma)
        solution = qpsvm.solve(qpsvm.KernelDual(X, y, kernel))
        ours, found = best_of(partial(qpsvm.leave_one_out, solution))
        # The hardest calls: the support vectors that are right, but only just, while they are in.
        close = np.argsort(abs(solution.margins - 0.1))[: REFITS if len(y) < 5000 else 3]
        times, agreed = [], 0
        for row in close:
            others = np.delete(X, row, axis=0), np.delete(y, row)
            time, model = best_of(partial(SVC(**options).fit, *others), runs=1)
            times.append(time)
            agreed += (model.predict(X[[row]])[0] != y[row]) == (row in found.errors)
        fit = np.median(times)
        rows.append(
            _name(name, X, gamma)
            | {"errors": f"{len(found.errors):,}", "leave-one-out": seconds(ours)}
            | {"in fits": ratio(ours / fit), "× refitting": f"{len(y) * fit / ours:,.0f}"}
            | {"refits that agree": f"{agreed} of {len(close)}"}
        )
    return table(rows)
