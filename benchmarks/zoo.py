"""Solvers with one known fault each, on three bases, and sound ones. causes.py grades them.

None of them uses qpsvm. A solver is `fit(X, y, C, kernel)`, as `grade` takes it.
"""

from dataclasses import dataclass

import cvxopt
import numpy as np
from scipy.spatial.distance import cdist


def smo(K, y, C, tol=1e-6, steps=20_000, length=1.0, clip=True, history=None):
    """SMO on the most violating pair. C may differ by row."""
    alpha, C = np.zeros(len(y)), np.full(len(y), C)
    for step in range(steps + 1):
        if history is not None:
            history.append(alpha.copy())
        b = y - K @ (alpha * y)  # the b that would put each row on its margin
        up, down = np.where(y > 0, C - alpha, alpha), np.where(y > 0, alpha, C - alpha)
        i, j = np.where(up > 0, b, -np.inf).argmax(), np.where(down > 0, b, np.inf).argmin()
        if not b[i] - b[j] >= tol or step == steps:
            break
        move = length * (b[i] - b[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        move = min(move, up[i], down[j] if clip else 1e3)
        alpha[[i, j]] += move * y[[i, j]] * [1, -1]
    return alpha, (b[i] + b[j]) / 2


def qp(P, y, C, q=-1.0, equality=True, lower=True):
    """CVXOPT on the dual. b is the multiplier of the equality."""
    n = len(y)
    G, h = (-np.eye(n), np.zeros(n)) if lower else (np.zeros((0, n)), np.zeros(0))
    if np.isfinite(C):
        G, h = np.vstack([G, np.eye(n)]), np.r_[h, np.full(n, C)]
    if equality:  # this changes nothing where y·α = 0, and undoes a negative constant in K
        P = P + max(0, -P.diagonal().min()) * np.outer(y, y)
    parts = P, np.full(n, q), G, h, *((y[None], 0.0) if equality else ())
    options = {"show_progress": False, "abstol": 1e-10, "reltol": 1e-10}
    found = cvxopt.solvers.qp(*map(cvxopt.matrix, parts), options=options)
    return np.ravel(found["x"]), found["y"][0] if equality else 0.0


def projected_gradient(Q, y, C, equality=True, steps=3000):
    """Accelerated projected gradient ascent on the dual, with restarts."""

    def project(v):
        if not equality:
            return np.clip(v, 0, C)
        # Σ yᵢ clip(vᵢ − t yᵢ) falls as t rises, and is linear between these points.
        kinks = np.sort(np.r_[y * v, y * (v - C) if np.isfinite(C) else []])
        sums = np.clip(v - kinks[:, None] * y, 0, C) @ y
        return np.clip(v - np.interp(0, -sums, kinks) * y, 0, C)

    flat = np.eye(len(y)) - equality * np.outer(y, y) / len(y)
    rate = 1 / max(np.linalg.eigvalsh(flat @ Q @ flat)[-1], 1e-3)
    alpha = ahead = np.zeros(len(y))
    age = 0
    for _ in range(steps):
        new = project(ahead + rate * (1 - Q @ ahead))
        if abs(new - ahead).max() < 1e-8 * rate:
            return new
        age = 0 if (ahead - new) @ (new - alpha) > 0 else age + 1
        alpha, ahead = new, new + age / (age + 3) * (new - alpha)
    return alpha


def subgradient(X, y, C, steps=20_000, penalised=False):
    """The primal by subgradients, on centred features, keeping the best point."""
    if np.isinf(C):
        raise NotImplementedError("the hard margin has no subgradient")
    mean = 0 * X[0] if penalised else X.mean(axis=0)
    Z = y[:, None] * np.c_[X - mean, np.ones(len(y))]
    priced = np.r_[np.ones(X.shape[1]), penalised]
    v, best = np.zeros(Z.shape[1]), (np.inf, None)
    for length in np.geomspace(1, 1e-8, steps):
        slack = 1 - Z @ v
        objective = v @ (priced * v) / 2 + C * slack[slack > 0].sum()
        best = (objective, v) if objective < best[0] else best
        slope = priced * v - C * (slack > 0) @ Z
        v = v - length * slope / (np.linalg.norm(slope) or 1)
    w, b = best[1][:-1], best[1][-1]
    return {"w": w, "b": b - w @ mean}


def midway(K, y, C, alpha):
    """The right b: halfway between the highest lower bound on it and the lowest upper bound."""
    b, near = y - K @ (alpha * y), 1e-7 * alpha.max()
    up, down = np.where(y > 0, C - alpha, alpha), np.where(y > 0, alpha, C - alpha)
    ends = b[up > near].max(initial=-np.inf), b[down > near].min(initial=np.inf)
    return np.mean([end for end in ends if np.isfinite(end)])


def signed(K, y):
    return np.outer(y, y) * K


def by_gradient(K, y, C, **options):
    alpha = projected_gradient(signed(K, y), y, C, **options)
    return alpha, midway(K, y, C, alpha)


def standardised(X):
    return (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)


@dataclass(frozen=True)
class Specimen:
    base: str
    fault: str  # in words; empty for a sound solver
    fit: object
    causes: tuple[str, ...] = ()  # what the headline should name; none if audit has no name for it
    also_true: tuple[str, ...] = ()  # vaguer names that are not false
    gap: float | None = None


def _with_b(formula):
    def fit(X, y, C, K):
        alpha, b = smo(K, y, C)
        return alpha, formula(y - K @ (alpha * y), alpha, y, b)

    return fit


def _with_history(**options):
    def fit(X, y, C, K):
        history = []
        return *smo(K, y, C, steps=300, history=history, **options), history

    return fit


def _changed(change, solver=smo):
    return lambda X, y, C, K: change(*solver(K, y, C), y)


def _dual(K, y, C):
    return qp(signed(K, y), y, C)


def _weights(change):
    def fit(X, y, C):
        alpha, b = _dual(X @ X.T, y, C)
        return dict(zip("wb", change(X.T @ (alpha * y), b), strict=True))

    return fit


def _rbf(formula):
    def fit(X, y, C, kernel):
        is_rbf = type(kernel).__name__ == "RBF"
        return smo(formula(cdist(X, X), kernel.gamma) if is_rbf else kernel(X, X), y, C)

    return fit


def _no_constant(X, y, C, kernel):
    if hasattr(kernel, "degree"):
        return _dual((kernel.gamma * X @ X.T) ** kernel.degree, y, C)
    return _dual(kernel(X, X), y, C)


def _squared(X, y, C, K):
    return _dual(K + np.eye(len(y)) / (2 * C), y, np.inf)


def _constant_feature(X, y, C, K):
    alpha = projected_gradient(signed(K + 1, y), y, C, equality=False)
    return alpha, alpha @ y


def _never_unshrinks(X, y, C, K):
    """Rows that look idle after a few steps are dropped, and never looked at again."""
    alpha, b = smo(K, y, C, steps=len(y) // 2)
    rows = np.flatnonzero(alpha)
    alpha[rows], b = smo(K[np.ix_(rows, rows)], y[rows], C, tol=1e-9)
    return alpha, b


def _stale_errors(X, y, C, K):
    """SMO whose cache of errors takes in only nine tenths of the second row's move."""
    alpha, b = np.zeros(len(y)), y.copy()
    for _ in range(3000):
        up, down = np.where(y > 0, C - alpha, alpha), np.where(y > 0, alpha, C - alpha)
        i, j = np.where(up > 0, b, -np.inf).argmax(), np.where(down > 0, b, np.inf).argmin()
        if not b[i] - b[j] > 1e-6:
            break
        move = min((b[i] - b[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12), up[i], down[j])
        alpha[[i, j]] += move * y[[i, j]] * [1, -1]
        b = b - move * (K[i] - 0.9 * K[j])
    return alpha, (b[i] + b[j]) / 2


def _libsvm(X, y, C, K):
    from sklearn.svm import SVC

    return SVC(kernel="precomputed", C=min(C, 1e8), tol=1e-5, max_iter=10**6).fit(K, y)


def _balanced(y, C):
    return C * len(y) / (2 * np.where(y > 0, (y > 0).sum(), (y < 0).sum()))


_B = ("b-wrong",)
FAULTY = [
    Specimen(
        "SMO", "returns Platt's threshold for b", _with_b(lambda e, a, y, b: -b), ("b-sign",), _B
    ),
    Specimen(
        "SMO",
        "averages b over all support vectors",
        _with_b(lambda each, alpha, y, b: each[alpha > 1e-8].mean()),
        ("b-bounded",),
        _B,
    ),
    Specimen(
        "SMO",
        "averages b over all rows",
        _with_b(lambda each, alpha, y, b: each.mean()),
        ("b-all-rows",),
        _B,
    ),
    Specimen(
        "SMO",
        "takes b by the hard margin's formula",
        _with_b(lambda each, alpha, y, b: (each[y > 0].max() + each[y < 0].min()) / 2),
        ("b-hard-margin",),
        _B,
    ),
    Specimen("SMO", "never updates b", _with_b(lambda *_: 0.0), ("b-missing",), _B),
    Specimen("SMO", "adds 1 to b", _with_b(lambda each, alpha, y, b: b + 1), _B),
    Specimen("SMO", "returns yα", _changed(lambda a, b, y: (a * y, b)), ("signed-alpha",)),
    Specimen("SMO", "updates its errors wrongly", _stale_errors),
    Specimen("SMO", "makes α sum to 1", _changed(lambda a, b, y: (a / a.sum(), b)), ("scaled",)),
    Specimen("SMO", "divides C by n", lambda X, y, C, K: smo(K, y, C / len(y)), ("other-C",)),
    Specimen(
        "SMO",
        "weights C by class",
        lambda X, y, C, K: smo(K, y, _balanced(y, C)),
        ("other-C",),
    ),
    Specimen(
        "SMO", "stops at tol = 0.1", lambda X, y, C, K: smo(K, y, C, tol=0.1), ("stopped-early",)
    ),
    Specimen(
        "SMO", "stops after 8 steps", lambda X, y, C, K: smo(K, y, C, steps=8), ("stopped-early",)
    ),
    Specimen("SMO", "clips only one α of the pair", _with_history(clip=False), ("bad step (box)",)),
    Specimen("SMO", "steps twice too far", _with_history(length=2.0), ("bad step (length)",)),
    Specimen(
        "SMO",
        "never revisits dropped rows",
        _never_unshrinks,
        ("wrong-support",),
        ("stopped-early",),
    ),
    Specimen(
        "SMO",
        "takes γ for σ",
        _rbf(lambda distance, gamma: np.exp(-(distance**2) / (2 * gamma**2))),
        ("other-gamma",),
    ),
    Specimen(
        "SMO",
        "forgets the square in the RBF kernel",
        _rbf(lambda distance, gamma: np.exp(-gamma * distance)),
        ("other-kernel",),
    ),
    Specimen(
        "SMO",
        "standardises the features",
        lambda X, y, C, kernel: smo(kernel(standardised(X)), y, C),
        ("standardised",),
    ),
    Specimen(
        "SMO",
        "rounds to three decimals",
        _changed(lambda alpha, b, y: (alpha.round(3), round(b, 3))),
        ("rounded",),
    ),
    Specimen(
        "QP", "leaves the labels out of P", lambda X, y, C, K: qp(K, y, C), ("labels-left-out",)
    ),
    Specimen("QP", "drops the ½", lambda X, y, C, K: _dual(2 * K, y, C), ("half-dropped",)),
    Specimen(
        "QP",
        "omits the equality",
        lambda X, y, C, K: qp(signed(K, y), y, C, equality=False),
        ("no-equality",),
    ),
    Specimen("QP", "omits α ≤ C", lambda X, y, C, K: _dual(K, y, np.inf), ("no-upper-bound",)),
    Specimen(
        "QP",
        "omits α ≥ 0",
        lambda X, y, C, K: qp(signed(K, y), y, min(C, 1e6), lower=False),
        ("no-lower-bound",),
    ),
    Specimen(
        "QP",
        "keeps the labels 0 and 1",
        lambda X, y, C, K: _dual(K, (y + 1) / 2, C),
        ("labels-0-1",),
    ),
    Specimen(
        "QP",
        "adds a ridge of 0.01",
        lambda X, y, C, K: _dual(K + 0.01 * np.eye(len(y)), y, C),
        ("ridge",),
    ),
    Specimen("QP", "omits the polynomial's constant", _no_constant, ("other-kernel",)),
    Specimen("QP", "squares the hinge", _squared, ("squared-hinge",)),
    Specimen(
        "QP",
        "cuts α off below a fifth of the largest",
        _changed(lambda alpha, b, y: (alpha * (alpha > alpha.max() / 5), b), _dual),
        ("cut-off",),
    ),
    Specimen(
        "QP",
        "scales w to length 1",
        _weights(lambda w, b: (w / np.linalg.norm(w), b / np.linalg.norm(w))),
        ("not-rescaled",),
    ),
    Specimen("QP", "swaps the classes", _weights(lambda w, b: (-w, -b)), ("classes-swapped",)),
    Specimen(
        "gradient", "learns b as a constant feature", _constant_feature, ("penalised-intercept",)
    ),
    Specimen(
        "gradient",
        "projects onto the box alone",
        lambda X, y, C, K: by_gradient(K, y, C, equality=False),
        ("no-equality",),
    ),
    Specimen(
        "gradient",
        "halves the quadratic term twice",
        lambda X, y, C, K: by_gradient(K / 2, y, C),
        ("half-dropped",),
    ),
    Specimen(
        "gradient",
        "stops after 20 steps",
        lambda X, y, C, K: by_gradient(K, y, C, steps=20),
        ("stopped-early",),
    ),
    Specimen(
        "gradient",
        "averages the hinge instead of summing it",
        lambda X, y, C: subgradient(X, y, C / len(y), 5000),
        ("other-C",),
        gap=1e-3,
    ),
    Specimen(
        "gradient",
        "decays b along with w",
        lambda X, y, C: subgradient(X, y, C, 5000, penalised=True),
        ("penalised-intercept",),
        gap=1e-3,
    ),
]

SOUND = [
    Specimen("SMO", "", lambda X, y, C, K: smo(K, y, C, tol=1e-4)),
    Specimen("LIBSVM", "", _libsvm),
    Specimen("QP", "", lambda X, y, C, K: _dual(K, y, C)),
    Specimen("gradient", "", lambda X, y, C, K: by_gradient(K, y, C, steps=20_000)),
    Specimen("subgradient", "", lambda X, y, C: subgradient(X, y, C), gap=1e-3),
]
