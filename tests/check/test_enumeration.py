"""Tiny hostile problems against an enumeration of all partitions, which shares no code with us."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq, fmpq_mat

import qpsvm


def exact(value):
    return fmpq(*Fraction(repr(float(value))).as_integer_ratio())


def gram(X, kernel):
    """Fractions. Under RBF they are rounded at 2⁻⁴⁰⁰⁰, far below anything that we decide."""
    X = [[exact(v) for v in row] for row in X]

    def entry(x, z):
        if not isinstance(kernel, qpsvm.RBF):
            dot = sum(a * b for a, b in zip(x, z, strict=True))
            return dot if isinstance(kernel, qpsvm.Linear) else (dot + 1) ** 2
        exponent = exact(kernel.gamma) * sum((a - b) ** 2 for a, b in zip(x, z, strict=True))
        with ctx.workprec(4000):
            return arb(-exponent).exp().mid().fmpq() if exponent < 2700 else fmpq()

    return [[entry(x, z) for z in X] for x in X]


def vertices(K, y, C):
    """The corners of the set of optimal α: every partition whose KKT conditions hold."""
    n, found = len(y), set()
    Q = [[y[i] * y[j] * K[i][j] for j in range(n)] for i in range(n)]
    for sides in itertools.product("0f" if C is None else "0fC", repeat=n):
        free = [i for i in range(n) if sides[i] == "f"]
        alpha = [C if side == "C" else fmpq() for side in sides]
        balance = sum(a * s for a, s in zip(alpha, y, strict=True))
        if free:
            M = [[Q[i][j] for j in free] + [y[i]] for i in free] + [[y[j] for j in free] + [0]]
            right = [[1 - sum(q * a for q, a in zip(Q[i], alpha, strict=True))] for i in free]
            try:
                solved = fmpq_mat(M).solve(fmpq_mat([*right, [-balance]])).entries()
            except ZeroDivisionError:
                continue
            if not all(a > 0 and (C is None or a < C) for a in solved[:-1]):
                continue
            for i, a in zip(free, solved, strict=False):
                alpha[i] = a
        elif balance:
            continue
        # The b that puts each point on its margin is a lower bound on b, an upper bound, or both.
        b = [y[i] * (1 - sum(q * a for q, a in zip(Q[i], alpha, strict=True))) for i in range(n)]
        lows = [b[i] for i in range(n) if sides[i] != ("C" if y[i] > 0 else "0")]
        highs = [b[i] for i in range(n) if sides[i] != ("0" if y[i] > 0 else "C")]
        if not lows or not highs or max(lows) <= min(highs):
            found.add(tuple(alpha))
    return found


def hostile(seed):
    """Points of a small grid, where ties are the rule, with a near-duplicate and a far row."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(3, 6), rng.integers(1, 3)
    X, y = rng.integers(-2, 3, (n, d)).astype(float), rng.permutation([1, -1] * 3)[:n]
    y[0] = -y[1] if len(set(y)) == 1 else y[0]
    if seed % 4:
        i, j = rng.choice(n, 2, replace=False)
        X[i] = X[j]
        X[i, rng.integers(d)] += rng.choice([-1, 1]) * 10.0 ** -rng.integers(3, 13)
    if seed % 5 == 0:
        X[rng.integers(n)] *= 10.0 ** rng.integers(2, 7)
    kernel = [qpsvm.Linear(), qpsvm.Linear(), qpsvm.Polynomial(), qpsvm.RBF(0.5)][rng.integers(4)]
    return X, y, kernel, rng.choice([0.1, 0.5, 1, 10, 1000, np.inf])


def decided(report, X, y, kernel, C):
    """Whether the report states the support set. It fails if anything that it states is false."""
    found = report.to_dict()
    corners = vertices(gram(X, kernel), y.tolist(), None if np.isinf(C) else exact(C))
    assert found["verdict"] != "disagree"
    assert found["status"] in ("unknown", "optimal" if corners else "infeasible")
    if found["alpha_unique"] is None:
        return found["status"] == "infeasible"
    supports = [{i for i, a in enumerate(alpha) if a} for alpha in corners]
    assert found["alpha_unique"] == (len(corners) == 1)
    assert set(found["support_always"]) == set.intersection(*supports)
    assert set(found["support_possible"]) == set.union(*supports)
    for run in found["runs"]:
        if run["status"] in ("optimal", "repaired"):
            assert set.intersection(*supports) <= set(run["support"]) <= set.union(*supports)
    return True


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_no_statement_is_false_and_few_are_undecided(first):
    count = 0
    for seed in range(first, first + 250):
        X, y, kernel, C = hostile(seed)
        backend = "cvxopt" if seed % 3 == 0 else "smo"
        report = qpsvm.compare(qpsvm.KernelDual(X, y, kernel, C), backends=backend)
        count += decided(report, X, y, kernel, C)
    assert count > 0.95 * 250


def test_the_enumeration_refutes_a_wrong_report():
    X, y, kernel = np.array([[0, -2], [0, 1], [1e-4, 1]]), np.array([-1, 1, 1]), qpsvm.Linear()
    report = qpsvm.compare(X, y)
    assert decided(report, X, y, kernel, 1)
    assert report.to_dict()["support_always"] == [0, 1]
    with pytest.raises(AssertionError):
        decided(report, X[[0, 2, 1]], y, kernel, 1)
