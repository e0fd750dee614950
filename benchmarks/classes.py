"""Ten to a thousand classes, through the estimator and the command; and `tune`."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qpsvm
from benchmarks.data import load
from benchmarks.estimators import LIBRARIES
from benchmarks.measure import best_of, isolated
from benchmarks.page import ratio, seconds, table

_PEERS_LIMIT = 40  # seconds for a fit and a prediction


def _clusters(k, each, d):
    random = np.random.default_rng(k)
    y = np.repeat(np.arange(k), each)
    return random.standard_normal((k, d))[y] + 0.7 * random.standard_normal((len(y), d)), y


def _problems(folder):
    X, y = load(folder, "pendigits")
    yield "pendigits / 100", X / 100, y, 10, 0.5
    digits = np.load(folder / "digits/usps.npz")
    yield "usps", digits["X_train"], digits["y_train"], 10, 1 / 128
    yield "letter.scale", *load(folder, "letter.scale"), 16, 4
    yield "generated", *_clusters(100, 100, 20), 1, 0.03
    yield "generated", *_clusters(1000, 10, 20), 1, 0.03


def _times(library, X, y, C, gamma):
    fit, model = best_of(lambda: library.SVC(C=C, gamma=gamma).fit(X, y))
    return fit, best_of(lambda: model.predict(X[:: len(y) // 1000][:1000]), seconds=1)[0]


def _commands(X, y, C, gamma):
    """The whole of `qpsvm train` and of svm-train, on the same file."""
    with tempfile.TemporaryDirectory() as folder:
        data = str(Path(folder, "data"))
        dump_svmlight_file(X.round(6), y, data, zero_based=False)
        ours = [sys.executable, "-m", "qpsvm", "train", data, "-o", f"{data}.qpsvm"]
        ours += ["--kernel", "rbf", "-C", str(C), "--gamma", str(gamma)]
        theirs = ["svm-train", "-c", str(C), "-g", str(gamma), data, f"{data}.model"]
        run = partial(subprocess.run, check=True, capture_output=True)
        return [best_of(partial(run, command), runs=2)[0] for command in (ours, theirs)]


def _versus(ours, *peers):
    return f"{seconds(ours)}, {ratio(min(peers) / ours)} ×"


def classes(folder):
    """Fit, predict and train, beside the faster peer."""
    if not shutil.which("svm-train"):
        sys.exit("This section needs svm-train. Install LIBSVM's tools.")
    rows = []
    for name, X, y, *settings in _problems(folder):
        results = (
            isolated(partial(_times, library, X, y, *settings), _PEERS_LIMIT)
            for library in LIBRARIES.values()
        )
        fits, predictions = zip(*filter(None, results), strict=True)
        rows.append(
            {
                "data": name,
                "size": f"{X.shape[0]:,} × {X.shape[1]}",
                "classes": f"{len(np.unique(y)):,}",
                "`fit`": _versus(*fits),
                "`predict`, 1,000 rows": _versus(*predictions),
                "`qpsvm train`": _versus(*_commands(X, y, *settings)),
            }
        )
        print(*rows[-1].values(), sep=" | ", flush=True)
    return table(rows)


def tune(folder):
    """The grid of the LIBSVM guide, beside GridSearchCV on the same folds and cores."""
    grid = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}
    guide, heart = (load_svmlight_file(folder / "libsvm" / n) for n in ("svmguide1", "heart_scale"))
    pen = load(folder, "pendigits")
    rows = []
    for name, X, y in [
        ("svmguide1", guide[0].toarray(), guide[1]),
        ("heart_scale", heart[0].toarray(), heart[1]),
        ("pendigits, 10 classes", pen[0][:1000], pen[1][:1000]),
    ]:

        def search(X=X, y=y):
            found = qpsvm.tune(X, y, kernel="rbf", standardize=True, **grid)
            return found, found.estimator

        time, (ours, _) = best_of(search)
        model = make_pipeline(StandardScaler(), LIBRARIES["sklearn"].SVC())
        settings = {f"svc__{key}": values.tolist() for key, values in grid.items()}
        peer = GridSearchCV(model, settings, cv=PredefinedSplit(ours.fold), n_jobs=-1)
        peer_time, theirs = best_of(partial(peer.fit, X, y))
        rows.append(
            {
                "data": name,
                "points": f"{len(y):,}",
                "`tune`": seconds(time),
                "`GridSearchCV`": seconds(peer_time),
                "×": ratio(peer_time / time),
                "best scores": f"{ours.score:.2%} / {theirs.best_score_:.2%}",
            }
        )
    return table(rows)
