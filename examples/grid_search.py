"""The LIBSVM guide's grid search, by qpsvm.tune and by scikit-learn on the same folds and cores.

python examples/grid_search.py --data FOLDER
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_files
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qpsvm

C, GAMMA = 2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="see docs/data.md")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--alone", action="store_true", help="leave out scikit-learn's search")
    options = parser.parse_args()
    files = [options.data / "libsvm" / name for name in ("svmguide1", "svmguide1.t")]
    X, y, Z, z = load_svmlight_files(files, zero_based=False)
    X, Z, jobs = X.toarray(), Z.toarray(), options.jobs
    clock = time.process_time if jobs == 1 else time.monotonic  # other load leaves the first alone

    def report(name, model, choice):
        seconds, accuracy = clock() - start, np.mean(model.predict(Z) == z)
        print(f"{name}: {seconds:.1f} s; {choice}; test accuracy {accuracy:.2%}", flush=True)
        return seconds

    start = clock()
    search = qpsvm.tune(X, y, kernel="rbf", C=C, gamma=GAMMA, standardize=True, jobs=jobs)
    ours = report("qpsvm.tune", search.estimator, f"{search.params}, {search.score:.2%}")
    if not options.alone:
        start, grid = clock(), {"svc__C": C.tolist(), "svc__gamma": GAMMA.tolist()}
        model, folds = make_pipeline(StandardScaler(), SVC()), PredefinedSplit(search.fold)
        peer = GridSearchCV(model, grid, cv=folds, n_jobs=jobs).fit(X, y)
        theirs = report("GridSearchCV", peer, f"{peer.best_params_}, {peer.best_score_:.2%}")
        print(f"qpsvm.tune is {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
