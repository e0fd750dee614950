"""Nested cross-validation, for data too small to spare a test set."""

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold

import qpsvm


def nested_accuracy(X, y, kernels, repeats):
    """Ten folds, each predicted by a machine whose kernel and C were chosen without it."""
    X, right = kernels[0].points(X), []
    for train, test in RepeatedStratifiedKFold(
        n_splits=10, n_repeats=repeats, random_state=0
    ).split(X, y):
        model = qpsvm.tune(X[train], y[train], kernel=kernels).estimator
        right.extend(model.predict(X[test]) == y[test])
    scores = np.reshape(right, (repeats, -1)).mean(axis=1)
    return f"Accuracy {scores.mean():.1%} ± {scores.std():.1%} over {repeats} × 10 folds"
