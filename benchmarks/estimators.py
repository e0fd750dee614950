"""qpsvm's estimators beside scikit-learn's and scikit-learn-intelex's."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from time import process_time
from unittest.mock import patch

import numpy as np
import sklearn.svm
import sklearnex.svm
from sklearn.datasets import load_digits, make_classification

import qpsvm
from benchmarks.data import load
from benchmarks.measure import best_of, coefficients, isolated, peak_megabytes, violations
from benchmarks.page import plot, ratio, seconds, table

LIBRARIES = {"qpsvm": qpsvm, "sklearn": sklearn.svm, "sklearnex": sklearnex.svm}
TOL = 1e-3

RBF = {
    "phishing": {"C": 8, "gamma": 0.5},
    "a9a": {"C": 1, "gamma": 0.05},
    "w8a": {"C": 5, "gamma": 0.05},
    "ijcnn1_partial": {"C": 32, "gamma": 2},
    "cod-rna_std": {"C": 8, "gamma": 0.125},
    "magic04": {"C": 10, "gamma": 0.1},
    "usps": {"C": 5, "gamma": 1 / 128},
    "mnist": {"C": 10, "gamma": 0.02},
}
OTHER = [
    ("magic04", {"C": 0.01, "gamma": 0.1}),
    ("magic04", {"C": 300, "gamma": 0.05}),
    ("spambase", {"C": 1000, "gamma": 0.02}),
    ("splice", {"C": 10, "gamma": 0.01}),
    ("mushrooms", {"C": 1, "gamma": 0.05}),
    ("dense-500", {"C": 10, "gamma": 0.002}),
    ("usps", {"kernel": "poly", "degree": 3, "C": 10, "gamma": 1 / 256, "coef0": 1}),
    ("phishing", {"kernel": "poly", "degree": 2, "C": 10, "gamma": 1, "coef0": 1}),
    ("magic04", {"kernel": "linear", "C": 1}),
    ("shuttle", {"C": 10, "gamma": 0.1}),
    ("letter.scale", {"C": 16, "gamma": 4}),
    ("news20", {"C": 10, "gamma": 0.001}),
]
FAMILY = [
    ("SVR", "friedman", {"C": 1, "gamma": 1, "epsilon": 0.1}),
    ("SVR", "friedman", {"C": 10, "gamma": 0.3, "epsilon": 0.3}),
    ("NuSVC", "magic04", {"nu": 0.5, "gamma": 0.1}),
    ("NuSVC", "magic04", {"nu": 0.3, "gamma": 0.1}),
    ("NuSVC", "a9a", {"nu": 0.3, "gamma": 0.05}),
    ("NuSVR", "friedman", {"nu": 0.5, "C": 1, "gamma": 1}),
    ("NuSVR", "friedman", {"nu": 0.1, "C": 10, "gamma": 0.3}),
    ("OneClassSVM", "friedman", {"nu": 0.1, "gamma": 1}),
    ("OneClassSVM", "magic04", {"nu": 0.5, "gamma": 0.1}),
]


@dataclass
class Result:
    fit: float
    megabytes: float
    beta: np.ndarray
    many_rows: float = np.nan
    one_row: float = np.nan
    violation: float = np.nan
    finished: bool = True  # if not, `fit` is the time after which it was stopped


def _measure(estimator, X, y, predict):
    estimator().fit(X[:: len(y) // 200], y[:: len(y) // 200])  # threads and libraries start here
    before = peak_megabytes()
    fit, model = best_of(lambda: estimator().fit(X, y))
    result = Result(fit, peak_megabytes() - before, coefficients(model, len(y)))
    if predict:
        rows = X[np.arange(10_000) % len(y)]
        result.many_rows = best_of(lambda: model.decision_function(rows), seconds=1)[0]
        result.one_row = best_of(lambda: model.decision_function(rows[:1]), runs=50, seconds=0.2)[0]
    return result


def contest(task, X, y, options, predict=False, patient=True):
    """Each library's result. Unless `patient`, a peer is stopped once it cannot be the faster."""
    results, limit = {}, None if patient else 63
    for name in "qpsvm", "sklearnex", "sklearn":
        if library := getattr(LIBRARIES[name], task, None):
            estimator = partial(library, tol=TOL, cache_size=2000, **options)
            result = isolated(partial(_measure, estimator, X, y, predict), limit)
            results[name] = result or Result(limit - 3, np.nan, np.zeros(len(y)), finished=False)
            if name == "sklearnex" and not patient:
                limit = min(limit, results[name].fit + 8)
    done = [result for result in results.values() if result.finished]
    for result, value in zip(
        done, violations(task, X, y, options, [r.beta for r in done]), strict=True
    ):
        result.violation = value
    return {name: results[name] for name in LIBRARIES if name in results}


def _columns(name, X, options, results):
    """The cells that every table of fits has."""
    settings = ", ".join(
        f"{key} {float(f'{value:.3g}'):g}" if key != "kernel" else value
        for key, value in options.items()
    )
    cells = {"data": name, "size": f"{X.shape[0]:,} × {X.shape[1]:,}", "parameters": settings}
    for library, result in results.items():
        cells[library] = "> " * (not result.finished) + seconds(result.fit)
    return cells


def _checks(results):
    def each(form):
        return " / ".join(form(result) if result.finished else "–" for result in results.values())

    return {
        "violation, 1e-3": each(lambda result: f"{result.violation * 1e3:.2f}"),
        "MB": each(lambda result: f"{result.megabytes:.0f}"),
    }


def _lead(results, what):
    """How many times as fast qpsvm is as the faster peer."""
    ours, *peers = (getattr(result, what) for result in results.values())
    return min(peers) / ours


def _solve(X, y, C, gamma):
    def run():
        return qpsvm.solve(qpsvm.KernelDual(X, y, qpsvm.RBF(gamma), C), "smo", tol=TOL)

    time, solution = best_of(run)
    assert solution.optimal
    return time, peak_megabytes()


def rbf(folder):
    """The eight RBF problems: fit, prediction, and `solve` with its certificate."""
    fits, predictions, leads, solves = [], [], {"sklearn": {}, "sklearnex": {}}, []
    for name, options in RBF.items():
        X, y = load(folder, name)
        results = contest("SVC", X, y, options, predict=True)
        for peer, lead in leads.items():
            lead[name] = results[peer].fit / results["qpsvm"].fit
        versus = {f"× {peer}": ratio(lead[name]) for peer, lead in leads.items()}
        fits.append(_columns(name, X, options, results) | versus | _checks(results))
        time, megabytes = isolated(partial(_solve, X, y, **options))
        solves.append((results["sklearn"].fit / time, megabytes))
        predictions.append(
            {
                "data": name,
                "10,000 rows": " / ".join(seconds(r.many_rows) for r in results.values()),
                "× faster peer": ratio(_lead(results, "many_rows")),
                "one row": " / ".join(seconds(r.one_row) for r in results.values()),
                "× sklearn": ratio(results["sklearn"].one_row / results["qpsvm"].one_row),
            }
        )
        print(*fits[-1].values(), sep=" | ", flush=True)
    plot(leads)
    means = [ratio(geometric_mean(lead.values())) for lead in leads.values()]
    speedups, peaks = zip(*solves, strict=True)
    return (
        f"In geometric mean `SVC.fit` is **{means[0]} ×** as fast as scikit-learn and "
        f"**{means[1]} ×** as fast as scikit-learn-intelex.\n\n{table(fits)}\n\n"
        '`solve(KernelDual(...), "smo", tol=1e-3)`, which also computes the certificate, is '
        f"**{ratio(geometric_mean(speedups))} ×** as fast as scikit-learn's fit (least "
        f"{ratio(min(speedups))} ×). Its whole process peaks at {max(peaks):,.0f} MB.\n\n"
        f"`decision_function` of the same models:\n\n{table(predictions)}"
    )


def other(folder):
    """Other data, kernels and values of C; many classes; sparse text."""
    rows = []
    for name, options in OTHER:
        X, y = load(folder, name)
        results = contest("SVC", X, y, options, patient=False)
        name += f", {k} classes" if (k := len(np.unique(y))) > 2 else ""
        lead = {"× faster peer": ratio(_lead(results, "fit"))}
        rows.append(_columns(name, X, options, results) | lead | _checks(results))
        print(*rows[-1].values(), sep=" | ", flush=True)
    return table(rows)


def family(folder):
    """Regression, ν and one class."""
    rows = []
    for task, name, options in FAMILY:
        X, y = load(folder, name)
        results = contest(task, X, y, options)
        cells = {"model": task} | _columns(name, X, options, results)
        lead = {"× sklearn": ratio(results["sklearn"].fit / results["qpsvm"].fit)}
        rows.append(cells | {"sklearnex": cells.get("sklearnex", "–")} | lead | _checks(results))
    return table(rows)


def small(folder):
    """20 to 1,000 points, at the default parameters."""
    rows, cases = [], [("magic04", "rbf"), ("splice", "rbf"), ("usps", "rbf"), ("pendigits", "rbf")]
    for name, kernel in [*cases, ("magic04", "poly"), ("magic04", "linear")]:
        X, y = load(folder, name)
        order = np.random.default_rng(0).permutation(len(y))
        rows.append({"data": f"{name}, {len(np.unique(y))} classes, {kernel}"})
        for n in 20, 50, 100, 300, 1000:
            part = X[order[:n]], y[order[:n]]
            fits = (partial(SVC(kernel=kernel).fit, *part) for SVC in (qpsvm.SVC, sklearn.svm.SVC))
            ours, theirs = (best_of(fit, runs=30, seconds=0.2)[0] for fit in fits)
            rows[-1][f"{n:,} points"] = f"{seconds(ours)}, {ratio(theirs / ours)} ×"
    return table(rows)


def _cpu_time(X, y, batched):
    # No pair counts as small under a limit of 0, so all of them go to the main solver.
    with nullcontext() if batched else patch("qpsvm.solving.pair_runs._SMALL_PAIR", 0):
        began = process_time()
        qpsvm.SVC().fit(X, y)
        return process_time() - began


def batch(folder):
    """Small fits with and without the batch driver, taking turns."""
    X, y = make_classification(300, 10, random_state=0)
    digits, labels = load_digits(return_X_y=True)
    cases = [("generated", X[:n], y[:n]) for n in (20, 100, 300)]
    cases += [("digits", digits[:n], labels[:n]) for n in (300, len(labels))]
    rows = []
    for name, X, y in cases:
        times = [(_cpu_time(X, y, True), _cpu_time(X, y, False)) for _ in range(15)]
        batched, alone = np.median(times, axis=0)
        rows.append(
            {
                "data": f"{name}, {len(np.unique(y))} classes",
                "points": f"{len(y):,}",
                "batch": seconds(batched),
                "main solver": seconds(alone),
                "×": ratio(alone / batched),
            }
        )
    return table(rows)
