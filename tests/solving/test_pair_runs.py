"""Many classes in bulk: LIBSVM's answers, and a check of all pairs that cannot be fooled."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

import qpsvm
from qpsvm.backends.smo import growing
from qpsvm.check.all_pairs import certify_all
from qpsvm.check.certificate import Candidate, certify
from qpsvm.datasets import Dataset
from qpsvm.solving import Options, pair_runs
from qpsvm.solving.pair_runs import solve_pairs
from qpsvm.solving.pairs import Pairs


def blobs(k, n, seed=0, d=4):
    """Classes of unequal size in no order, with some duplicates."""
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(k), rng.integers(k, size=n - k)]
    X = (rng.normal(size=(k, d))[y] + 0.6 * rng.normal(size=(n, d))).round(1)
    X[-5:] = X[:5]
    return X, y


@pytest.fixture
def no_single_runs(monkeypatch):
    monkeypatch.delattr(pair_runs, "optimum")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("k", "n", "options"),
    [
        (4, 1200, {"C": 10}),
        (5, 900, {"C": 0.01}),
        (3, 700, {"kernel": "poly", "coef0": 1, "class_weight": "balanced"}),
        (40, 300, {"cache_size": 0.5}),
        (40, 300, {"cache_size": 0.5, "kernel": "linear"}),
    ],
)
def test_bulk_fits_decide_as_libsvm_does(k, n, options, form, no_single_runs):
    X, y = blobs(k, n)
    options = options | {"tol": 1e-6, "decision_function_shape": "ovo"}
    ours, theirs = qpsvm.SVC(**options).fit(form(X), y), svm.SVC(**options).fit(X, y)
    assert abs(ours.decision_function(X[:99]) - theirs.decision_function(X[:99])).max() < 2e-3
    assert all(certificate.optimal for certificate in ours.certificate_[:20])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_pairs_that_the_bulk_leaves_go_one_by_one(kernel, form, monkeypatch):
    X, y = blobs(5, 800)
    whole = qpsvm.SVC(kernel=kernel, tol=1e-7).fit(form(X), y)
    in_bulk = pair_runs._in_bulk

    def spoilt(pairs, *rest):
        machines, met = in_bulk(pairs, *rest)
        for p in 1, 7:
            machines.alpha[pairs.span(p)], machines.b[p], met[p] = 0, 9, False
        if machines.w is not None:
            machines = replace(machines, w=pair_runs._weights(pairs, pairs.sign * machines.alpha))
        return machines, met

    monkeypatch.setattr(pair_runs, "_in_bulk", spoilt)
    parts = qpsvm.SVC(kernel=kernel, tol=1e-7).fit(form(X), y)
    assert abs(parts.decision_function(X) - whole.decision_function(X)).max() < 1e-5


def test_a_pair_that_outgrows_its_rows_is_still_solved(monkeypatch):
    monkeypatch.setattr(pair_runs, "_MOST_ROWS", 40)
    model = qpsvm.SVC().fit(*blobs(3, 900))
    assert model.n_support_.max() > 40
    assert all(certificate.optimal for certificate in model.certificate_)


@pytest.mark.parametrize("seed", range(4))
def test_each_C_of_a_path_meets_tol_by_scikit_learns_kernel(seed):
    X, y = blobs(2, 300, seed, d=2)
    y, gamma, Cs = 2.0 * y - 1, 4.0 ** (seed - 2), 5.0 ** np.arange(-3, 7)
    box, one = (np.minimum(y, 0), np.maximum(y, 0)), (np.arange(300), np.array([0, 300]), y)
    found = growing.solve_growing(qpsvm.RBF(gamma).fused(X), *one, box, 1e-3, 300, Cs)
    for C, beta, b, _, met in zip(Cs, *found, strict=True):
        residual = y - rbf_kernel(X, gamma=gamma) @ beta - b
        assert met
        assert abs(beta.sum()) < 1e-9 * C
        assert ((C * box[0] <= beta) & (beta <= C * box[1])).all()
        assert max(residual[beta < C * box[1]].max(), -residual[beta > C * box[0]].min()) <= 1e-3


def checked(pairs, alpha, b):
    data = pairs.kernel, pairs.data.X, pairs.codes, pairs.prices
    return certify_all(*data, alpha[pairs.places], b, 1e-3)


@pytest.mark.parametrize("kernel", [qpsvm.RBF(0.3), qpsvm.Linear(), qpsvm.Polynomial(2)])
def test_what_passes_in_bulk_passes_the_certificate_and_slips_do_not(kernel):
    X, y = blobs(6, 150)
    pairs, rng = Pairs(Dataset(X, y), kernel, 2), np.random.default_rng(1)
    machines = solve_pairs(pairs, "auto", Options(1e-5, check=False))
    optimal, objectives = checked(pairs, machines.alpha, machines.b)
    assert optimal.all()
    assert objectives[3] == pytest.approx(qpsvm.solve(qpsvm.Dual.of(pairs.problem(3))).objective)

    verdicts = []
    for size in np.geomspace(1e-5, 1e-1, 12):
        b = machines.b + size * rng.normal(size=pairs.count)
        alpha = machines.alpha * np.repeat(1 + size * rng.integers(-1, 2, 15), np.diff(pairs.ends))
        for p, passes in enumerate(checked(pairs, alpha, b)[0]):
            answer = Candidate.of(pairs.problem(p), alpha[pairs.span(p)], 0.0)
            assert not passes or certify(answer.with_offset(b[p] + answer.shift), 1e-3).optimal
            verdicts.append(passes)
    assert 10 < sum(verdicts) < len(verdicts) - 60


def test_an_unbalanced_pair_or_a_wrong_kernel_does_not_pass(monkeypatch):
    X, y = blobs(6, 150)
    pairs = Pairs(Dataset(X, y), qpsvm.RBF(0.3), 2)
    machines = solve_pairs(pairs, "auto", Options(1e-5, check=False))
    alpha = machines.alpha.copy()
    alpha[np.argmax((alpha > 0) & (alpha < 1))] += 1e-6
    assert np.flatnonzero(~checked(pairs, alpha, machines.b)[0]).tolist() == [0]
    apply = qpsvm.RBF.apply
    monkeypatch.setattr(qpsvm.RBF, "apply", lambda *given: (1 + 1e-6) * apply(*given))
    assert not checked(pairs, machines.alpha, machines.b)[0].any()


def test_a_checked_bulk_fit_does_not_trust_the_solver(monkeypatch):
    pairs, in_bulk = Pairs(Dataset(*blobs(6, 200)), qpsvm.RBF(0.3), 2), pair_runs._in_bulk
    right = solve_pairs(pairs, "auto", Options(1e-3))
    assert not right.runs

    def spoilt(*given):
        machines, met = in_bulk(*given)
        machines.b[4] += 0.01
        return machines, met

    monkeypatch.setattr(pair_runs, "_in_bulk", spoilt)
    mended = solve_pairs(pairs, "auto", Options(1e-3))
    assert [run.status for run in mended.runs] == ["optimal"]
    assert mended.b == pytest.approx(right.b, abs=2e-3)
    assert mended.objectives == pytest.approx(right.objectives, rel=1e-4)


def test_bits_do_not_depend_on_the_threads(monkeypatch):
    X, y = blobs(7, 1500)
    two = qpsvm.SVC().fit(X, y)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert qpsvm.SVC().fit(X, y).dual_coef_.tobytes() == two.dual_coef_.tobytes()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_two_far_classes_are_centred_though_the_first_row_is_near(form, monkeypatch):
    X, y = blobs(3, 900)
    near = qpsvm.SVC(kernel="linear", tol=1e-6).fit(X[y > 0], y[y > 0])
    monkeypatch.delattr(pair_runs, "_by_dcd")
    far = qpsvm.SVC(kernel="linear", tol=1e-6).fit(form(X + 1e6 * (y > 0)[:, None]), y)
    assert sparse.csr_array(far.coef_).toarray()[2] == pytest.approx(-near.coef_[0], abs=1e-4)
