"""Mistakes in the kernel values behind α: another kernel, γ, scaling or precision."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist

from qpsvm.arrays import Array, dense, frozen, scale_gamma
from qpsvm.check.certificate import Candidate
from qpsvm.kernels import RBF, Kernel, Linear, Polynomial, Sigmoid
from qpsvm.kernels.vector import VectorKernel
from qpsvm.problem import Problem
from qpsvm.qp import Gram
from qpsvm.verify.audit.hypotheses import DESCRIPTION, FITTED, NEAR, STATED, Hypothesis, another
from qpsvm.verify.audit.multipliers import (
    alpha_under,
    optimum_of,
    single_precision_error,
    up_and_low,
)

_ROUNDED = 3  # the demand on single precision: LIBSVM's stopping rule leaves an error of its own
_SAMPLE = 60  # rows are enough to find γ; the test then takes all
_MOST_DENSE = 10**7  # entries of X, for the mistakes that are tested on a dense copy


def rescaled_features(p: Problem) -> Iterator[tuple[str, Array]]:
    """The usual rescalings of X, each with its words."""
    if not (isinstance(p.kernel, VectorKernel) and p.X is p.data.X and _fits_dense(p)):
        return
    X = dense(p.X)
    centred, spans = X - X.mean(axis=0), np.ptp(X, axis=0)
    varies = spans > 0
    for ddof in 0, 1:
        yield "mean 0 and variance 1", centred / np.where(varies, X.std(axis=0, ddof=ddof), 1)
    unit_range = (X - X.min(axis=0)) / np.where(varies, spans, 1)
    yield "the range from 0 to 1", unit_range
    yield "the range from −1 to 1", 2 * unit_range - 1


def _fits_dense(p: Problem) -> bool:
    return bool(p.X.shape[0] * p.X.shape[1] <= _MOST_DENSE)


def _one_of_many(found: Hypothesis) -> Hypothesis:
    """Many kernels agree on two points, so it takes more than one number to tell them apart."""
    return found if found.numbers > 1 else replace(found, numbers=0)


def other_features(answer: Candidate) -> Iterator[Hypothesis]:
    p = answer.problem
    for words, X in rescaled_features(p):
        sentence = f"The features were rescaled: α is the optimum once each is given {words}."
        other = alpha_under(replace(p, X=frozen(X)), answer.alpha)
        yield _one_of_many(optimum_of("standardised", other, sentence))


def other_kernels(answer: Candidate) -> Iterator[Hypothesis]:
    p, alpha = answer.problem, answer.alpha
    others = [(str(k), alpha_under(replace(p, kernel=k), alpha)) for k in _relatives(p.kernel)]
    if isinstance(p.kernel, RBF) and _fits_dense(p):
        for metric, norm in (
            ("euclidean", "‖x − z‖), without the square"),
            ("cityblock", "‖x − z‖₁)"),
        ):
            scores = _exponential_scores(p, alpha, p.kernel.gamma, metric)
            others.append((f"exp(−{p.kernel.gamma:g}{norm}", replace(answer, known_scores=scores)))
    for formula, other in others:
        sentence = f"The kernel is another: α is the optimum for K(x, z) = {formula}."
        yield _one_of_many(optimum_of("other-kernel", other, sentence, FITTED))


def _relatives(kernel: Kernel) -> list[Kernel]:
    if isinstance(kernel, Polynomial):
        degrees = {2, 3, kernel.degree - 1, kernel.degree + 1} - {0, kernel.degree}
        others = [replace(kernel, coef0=r) for r in {0.0, 1.0} - {kernel.coef0}]
        return [Linear(), *others, *(replace(kernel, degree=k) for k in sorted(degrees))]
    return [Linear()] if isinstance(kernel, RBF | Sigmoid) else []


def _exponential_scores(p: Problem, alpha: Array, gamma: float, metric: str) -> Array:
    """Qα under the kernel exp(−γ distance)."""
    X, coef = dense(p.X), p.Q.coefficients(alpha)
    used = np.flatnonzero(coef)
    blocks = np.array_split(X, len(X) * len(used) // 2**20 + 1)
    f = [np.exp(-gamma * cdist(block, X[used], metric)) @ coef[used] for block in blocks]
    return np.asarray(p.sign * np.concatenate(f)[p.index])


def other_gamma(answer: Candidate) -> Iterator[Hypothesis]:
    """The γ that people confuse with the stated one, and else the one that fits best."""
    p, alpha, kernel = answer.problem, answer.alpha, answer.problem.kernel
    if not (isinstance(kernel, RBF | Polynomial | Sigmoid) and p.has_one_intercept):
        return
    freedom = np.minimum(*answer.off_bounds(exact_zeros=False))
    rows = np.argsort(-freedom, kind="stable")
    rows = np.union1d(rows[:_SAMPLE], rows[:: len(rows) // _SAMPLE + 1])
    up, low = (side[rows] for side in up_and_low(answer))
    g, used = kernel.gamma, np.flatnonzero(alpha)

    def violation(log_gamma: float) -> float:
        """SMO's stopping criterion on the sample, which is twice the misfit."""
        Q = Gram(replace(kernel, gamma=np.exp(log_gamma)), p.X, p.sign, p.index, p.softness)
        intercepts = p.sign[rows] * (p.target[rows] - Q.block(rows, used) @ alpha[used]) / p.unit
        return float(intercepts[up].max(initial=-1e300) - intercepts[low].min(initial=1e300))

    def with_gamma(gamma: float, why: str, fitted: int) -> Hypothesis:
        other = alpha_under(replace(p, kernel=replace(kernel, gamma=gamma)), alpha)
        sentence = f"γ is another: α is the optimum for γ = {gamma:.4g}{why}, not {g:.4g}."
        found = optimum_of("other-gamma", other, sentence, FITTED if fitted else STATED, fitted)
        return found if fitted else _one_of_many(found)

    usual = {
        scale_gamma(p.X): ", scikit-learn's default",
        1 / p.X.shape[1]: ", which is 1 / features",
        1 / (2 * g * g): ", which takes γ for the σ of exp(−‖x − z‖² / 2σ²)",
        1 / (2 * g): ", which is 1 / 2γ",
        1 / g: ", which is 1 / γ",
        g / 2: "",
        2 * g: "",
        1.0: "",
    }
    for gamma, why in usual.items():
        if violation(np.log(gamma)) <= 2 * NEAR:
            yield with_gamma(gamma, why, fitted=0)
    # b and γ can be made to fit any two free support vectors, so ask for more.
    if (up & low).sum() <= 2:
        return
    grid = np.log(g) + np.linspace(-12, 12, 73)
    values = np.array([violation(point) for point in grid])
    dips = 1 + np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:]))
    for k in sorted(dips, key=lambda k: values[k])[:4]:
        found = minimize_scalar(violation, bounds=grid[[k - 1, k + 1]], options={"xatol": 1e-9})
        # Only a sharp dip points to one γ. Towards 0 and ∞ all kernels look alike.
        sharp = min(violation(found.x - 1), violation(found.x + 1)) > 10 * abs(found.fun)
        if sharp and found.fun <= 2 * NEAR and another(np.exp(found.x) / g):
            yield with_gamma(float(np.exp(found.x)), "", fitted=1)


def single_precision(answer: Candidate) -> Iterator[Hypothesis]:
    p, error = answer.problem, single_precision_error(answer.problem, answer.alpha)
    found = optimum_of(
        "single-precision",
        replace(answer, known_scores=answer.scores + error),
        "Kernel values were stored in single precision, as LIBSVM does: α is the optimum for the "
        f"rounded ones, which move margins by {np.ptp(p.sign * error):.1e}. Standardise the data.",
        _ROUNDED,
    )
    # Rounding errors are noise, which no other mistake imitates.
    yield replace(found, numbers=DESCRIPTION, answer=None)
