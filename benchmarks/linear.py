"""`SVC(kernel="linear")` beside LIBLINEAR, as scikit-learn's `LinearSVC` with the hinge loss."""

from functools import partial
from statistics import geometric_mean

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

import qpsvm
from benchmarks.data import generated, load
from benchmarks.measure import best_of, coefficients, isolated
from benchmarks.page import ratio, seconds, table

TOL = 1e-3
PATIENCE = 15  # seconds, after which LIBLINEAR is stopped


def _sparse(X, y):
    return sparse.csr_matrix(X), y


def _problems(folder):
    """(name, X, y, C, class_weight), one at a time."""
    a9a = _sparse(*load(folder, "a9a"))
    for C in 0.01, 1, 10:
        yield "a9a, sparse", *a9a, C, None
    w8a = _sparse(*load(folder, "w8a"))
    yield "w8a, sparse", *w8a, 1, None
    yield "w8a, sparse, balanced", *w8a, 0.1, "balanced"
    yield "ijcnn1_partial", *load(folder, "ijcnn1_partial"), 1, None
    yield "cod-rna_std", *load(folder, "cod-rna_std"), 1, None
    X, y = datasets.load_svmlight_file(folder / "libsvm/german.numer", zero_based=False)
    yield "german.numer, unscaled", X.toarray(), y, 1, None
    counts, groups = load(folder, "news20")
    for C in 0.01, 1, 100:
        yield "news20, half against half", normalize(counts), groups <= 10, C, None
    yield "news20, word counts", counts, groups <= 10, 1, None
    mnist = load(folder, "mnist")
    for C in 0.001, 0.1:
        yield "mnist", *mnist, C, None
    yield "generated, wide", *generated(1000, 5000, curved=False), 1, None
    X, y = datasets.make_classification(200_000, 50, n_informative=20, flip_y=0.03, random_state=0)
    yield "generated, tall", np.ascontiguousarray(X), y, 0.1, None
    yield "letter.scale, 26 classes", *load(folder, "letter.scale"), 1, None
    yield "news20, 20 classes", normalize(counts), groups, 1, None


def _objective(model, X, y, caps):
    """½‖w‖² + Σ Cᵢ·hinge, with a free intercept. For two classes."""
    w = sparse.csr_array(model.coef_).toarray()[0]
    margins = np.where(y == y.max(), 1, -1) * (X @ w + model.intercept_[0])
    return w @ w / 2 + caps @ np.maximum(0, 1 - margins)


def _violation(model, X, y, caps):
    """The largest violating pair, from α alone. Of many classes, that of the first two."""
    rows = np.flatnonzero(y <= np.unique(y)[1])
    X, beta, caps = X[rows], coefficients(model, len(y))[rows], caps[rows]
    sign = np.where(y[rows] == y.min(), -1.0, 1.0)
    pull, near = sign - X @ (X.T @ beta), 1e-12 * caps
    rises, falls = (
        beta < np.maximum(sign * caps, 0) - near,
        beta > np.minimum(sign * caps, 0) + near,
    )
    return pull[rises].max() - pull[falls].min()


def liblinear(folder):
    rows, leads = [], []
    for name, X, y, C, class_weight in _problems(folder):
        options = {"C": C, "tol": TOL, "class_weight": class_weight}
        ours = qpsvm.SVC(kernel="linear", **options)
        theirs = LinearSVC(loss="hinge", max_iter=100_000, random_state=0, **options)
        ours.fit(X, y)  # which compiles whatever this problem needs
        time, _ = best_of(partial(ours.fit, X, y), runs=5, seconds=1)
        timed = partial(best_of, partial(theirs.fit, X, y), runs=5, seconds=1)
        peer_time, peer = isolated(timed, PATIENCE) or (PATIENCE, None)
        leads.append(peer_time / time)
        caps, more = C * compute_sample_weight(class_weight, y), "" if peer else "> "
        objective = peer_objective = "–"
        if len(ours.classes_) == 2:
            objective = f"{_objective(ours, X, y, caps):.7g}"
            peer_objective = f"{_objective(peer, X, y, caps):.7g}" if peer else "–"
        rows.append(
            {
                "data": name,
                "size": f"{X.shape[0]:,} × {X.shape[1]:,}",
                "C": f"{C:g}",
                "qpsvm": seconds(time),
                "LIBLINEAR": more + seconds(peer_time),
                "×": more + ratio(leads[-1]),
                "objective": objective,
                "LIBLINEAR's": peer_objective,
                "violation, 1e-3": f"{_violation(ours, X, y, caps) / TOL:.2f}",
            }
        )
    return (
        f"In geometric mean `SVC.fit` is **{ratio(geometric_mean(leads))} ×** as fast as LIBLINEAR "
        f"(least {ratio(min(leads))} ×).\n\n{table(rows)}"
    )
