"""The public data sets of the benchmark. docs/speed.md says where each comes from."""

import lzma
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.preprocessing import scale


def load(folder: Path, name: str):
    """(X, y), dense except for the text."""
    if name in ("usps", "mnist"):  # even against odd
        digits = np.load(folder / f"digits/{name}.npz")
        X, y = digits["X_train"][:15_000], digits["y_train"][:15_000] % 2
        return np.ascontiguousarray(X / 255 if name == "mnist" else X), y
    if name in ("magic04", "satimage", "shuttle", "spambase"):
        table = pd.read_csv(folder / f"uci/{name}.csv.xz", header=None if name == "magic04" else 0)
        X, y = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1]
        return np.ascontiguousarray(scale(X)), np.unique(y, return_inverse=True)[1]
    if name == "breast-cancer":
        X, y = datasets.load_breast_cancer(return_X_y=True)
        return scale(X), y
    if name == "dense-500":
        X, y = datasets.make_classification(
            6000, 500, n_informative=40, n_redundant=200, random_state=0
        )
        return np.ascontiguousarray(scale(X)), y
    if name == "friedman":
        X, y = datasets.make_friedman1(20_000, noise=1, random_state=0)
        return X, scale(y)
    with lzma.open(folder / ("text" if name == "news20" else "libsvm") / f"{name}.xz") as file:
        X, y = datasets.load_svmlight_file(file, zero_based=False)
    if name != "news20":
        return X.toarray(), y
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # for the peers
    return X, y


def generated(n: int, d: int, curved: bool):
    """Normal points on two sides of a noisy plane, or of a curved surface."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n, d))
    f = X[:, 0] + np.sin(2 * X[:, 1]) if curved else X.sum(axis=1) / d**0.5
    return X, np.where(f + (0.02 if curved else 0.3) * random.standard_normal(n) > 0, 1, -1)
