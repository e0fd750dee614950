import json
import math
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.svm import SVC

import qpsvm
from qpsvm import RBF, Linear, Normalized, Polynomial, Spectrum, learn_kernel
from qpsvm.check.certificate import Candidate
from qpsvm.check.kernel_bounds import lower_bound, upper_bound
from qpsvm.kernel_learning import mixture, search

pytestmark = pytest.mark.filterwarnings(
    "error::qpsvm.UncertifiedWarning", "ignore:Solution may be inaccurate"
)

KERNELS = [Linear(), Polynomial(2), RBF(0.1), RBF(1), RBF(10)]


def curved(n=60, d=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((n, d))
    return X, np.where(X[:, 0] + np.sin(2 * X[:, 1]) + 0.5 * random.standard_normal(n) > 0, 1, -1)


def by_column(X):
    return [np.outer(column, column) for column in X.T]


@pytest.mark.parametrize("seed", range(4))
def test_a_kernel_for_each_column_gives_the_separator_of_least_l1_norm(seed):
    """There J(d) = ½ Σ wₘ²/dₘ, which is least at dₘ = |wₘ|/‖w‖₁. No α is unique."""
    X = np.random.default_rng(seed).standard_normal((14, 10))
    y = np.sign(X[:, 0] + X[:, 1])
    A = -y[:, None] * np.c_[X, -X, np.ones(14)]
    lp = linprog(np.r_[np.ones(20), 0], A, -np.ones(14), bounds=[(0, None)] * 20 + [(None, None)])
    expected = (lp.x[:10] + lp.x[10:20]) / lp.fun
    mix = learn_kernel(None, y, by_column(X), C=math.inf)
    assert mix.lower <= lp.fun**2 / 2 * (1 + 1e-12) <= mix.upper * (1 + 2e-12)
    assert mix.weights == pytest.approx(expected, abs=1e-6)
    assert np.array_equal(mix.weights == 0, expected == 0)


def test_a_kink_where_the_svm_own_alpha_need_not_prove_the_weights():
    X, y = np.array([[1, 3], [1, -1], [-1, 0], [-1, 5.0]]), [1, 1, -1, -1]
    mix = learn_kernel(None, y, by_column(X), C=10)
    assert mix.weights.tolist() == [1, 0]
    assert mix.objective == pytest.approx(0.5, rel=1e-12)
    assert mix.gap < 1e-7


@pytest.mark.parametrize(
    ("kernels", "C"),
    [
        (KERNELS, 0.1),
        (KERNELS, 10),
        (KERNELS, math.inf),
        ([RBF(1), RBF(1), 0.5 * RBF(1), Linear(), Linear()], 1),
        ([1e4 * Linear(), RBF(1), 1e-4 * RBF(3)], 1),
        ([Linear(), 0.01 * RBF(1), np.ones((60, 60)), np.zeros((60, 60))], 1),
    ],
)
def test_it_matches_the_qcqp_and_scikit_learn(kernels, C):
    X, y = curved()
    mix, qcqp = learn_kernel(X, y, kernels, C), qpsvm.kernel_qcqp(X, y, kernels, C)
    assert mix.objective == pytest.approx(qcqp.solve("CLARABEL"), rel=1e-6)
    assert 0 <= mix.gap < 1e-7
    assert mix.weights.sum() == pytest.approx(1, abs=1e-15)
    assert mix.weights == pytest.approx(qcqp.constraints[0].dual_value, abs=1e-3)
    assert np.array_equal(mix.weights == 0, qcqp.constraints[0].dual_value < 1e-5)
    K = sum(d * (k(X) if callable(k) else k) for d, k in zip(mix.weights, kernels, strict=True))
    theirs = SVC(kernel="precomputed", C=min(C, 1e6), tol=1e-7).fit(K, y).decision_function(K)
    assert mix.solution.margins == pytest.approx(y * theirs, abs=1e-3)


def test_one_kernel_and_its_smaller_multiples_give_that_kernel():
    X, y = curved()
    alone = qpsvm.solve(qpsvm.KernelDual(X, y, RBF(1)))
    for kernels in [RBF(1)], [RBF(1), 0.99 * RBF(1), 1e-9 * RBF(1)]:
        mix = learn_kernel(X, y, kernels)
        assert mix.kernel == RBF(1)
        assert mix.objective == pytest.approx(alone.objective, rel=1e-12)


def test_the_weights_are_found_where_they_hardly_matter_to_the_objective():
    X, y = curved()
    assert learn_kernel(X, y, [0.5 * Linear(), Linear()], C=1e-8).weights.tolist() == [0, 1]


def test_the_model_file_holds_the_kernel(tmp_path):
    X, y = curved()
    mix = learn_kernel(X, y, [*KERNELS, Normalized(Polynomial(3))], C=3)
    assert np.count_nonzero(mix.weights) > 1
    qpsvm.save_model(mix.solution, tmp_path / "mix.qpsvm")
    model, Z = qpsvm.load_model(tmp_path / "mix.qpsvm"), curved(seed=1)[0]
    assert model.kernel == mix.kernel == pickle.loads(pickle.dumps(mix)).kernel
    assert model.decision_function(Z) == pytest.approx(mix.solution.decision_function(Z))
    refitted = qpsvm.SVC(kernel=model.kernel, C=3, tol=1e-8).fit(X, y)
    assert refitted.decision_function(Z) == pytest.approx(model.decision_function(Z), abs=1e-6)
    assert json.loads(json.dumps(mix.to_dict()))["weights"] == mix.weights.tolist()
    assert "Certified optimal" in repr(mix)


def test_every_way_to_give_the_kernels_has_one_answer(monkeypatch):
    X, y = curved()
    expected = learn_kernel(X, y, KERNELS).weights

    def same(*arguments):
        return learn_kernel(*arguments).weights == pytest.approx(expected, abs=1e-6)

    matrices = [kernel(X) for kernel in KERNELS]
    assert same(None, y, np.array(matrices))
    assert same(qpsvm.Dataset(X, np.where(y > 0, "a", "b")), None, [matrices[0], *KERNELS[1:]])
    assert same(X, y, ["linear", lambda A, B: (A @ B.T + 1) ** 2, *KERNELS[2:]])
    assert same(sparse.csr_array(X), y, KERNELS)
    monkeypatch.setattr(mixture, "_MOST_STORED", 0)
    assert same(X, y, iter(KERNELS))
    monkeypatch.setattr(search, "_LARGEST_FACE", 0)
    assert same(X, y, KERNELS)


@pytest.mark.parametrize("seed", range(12))
def test_kernels_of_low_rank_on_a_grid_are_certified(seed):
    """J is then nearly piecewise linear, with ties everywhere."""
    random = np.random.default_rng(seed)
    factors = [random.integers(-1, 2, (60, random.integers(1, 4))) for _ in range(6)]
    problem = None, np.arange(60) % 3 == 0, [F @ F.T for F in factors], 10.0 ** (seed % 3 - 1)
    value = qpsvm.kernel_qcqp(*problem).solve("CLARABEL")
    assert learn_kernel(*problem).objective == pytest.approx(value, rel=1e-6)


def test_a_sample_weight_is_a_repeated_row():
    X, y = curved(30)
    times = 1 + np.arange(30) % 3
    weighted = learn_kernel(X, y, KERNELS, sample_weight=times)
    repeated = learn_kernel(X.repeat(times, axis=0), y.repeat(times), KERNELS)
    assert weighted.weights == pytest.approx(repeated.weights, abs=1e-6)


def test_string_kernels():
    words = ["banana", "bandana", "cabana", "kernel", "kennel", "channel"]
    y, kernels = [0, 0, 0, 1, 1, 1], [Normalized(Spectrum(k)) for k in (1, 2, 3)]
    mix = learn_kernel(words, y, kernels, C=10)
    qcqp = qpsvm.kernel_qcqp(words, y, kernels, C=10)
    assert mix.objective == pytest.approx(qcqp.solve("CLARABEL"), rel=1e-6)
    assert mix.solution.predict(["panama", "fennel"]).tolist() == [0, 1]


def test_the_bounds_hold_for_wrong_answers():
    X, y = curved()
    mix, random = learn_kernel(X, y, KERNELS), np.random.default_rng(0)
    parts = [qpsvm.KernelDual(X, y, kernel).problem for kernel in KERNELS]
    for size in 1e-4, 1e-2, 1:
        for noise in random.standard_normal(60), y, -y, np.ones(60):
            alpha = mix.alpha + size * noise
            assert lower_bound(parts, alpha) < mix.lower
            assert (
                upper_bound(Candidate.of(mix.solution.problem, alpha, mix.solution.b)) > mix.upper
            )


def test_weights_that_are_cut_short_are_not_certified():
    X, y = curved()
    best = learn_kernel(X, y, KERNELS)
    with pytest.warns(qpsvm.UncertifiedWarning, match="NOT certified"):
        early = learn_kernel(X, y, KERNELS, time_limit=1e-9)
    assert not early.optimal
    assert early.lower < best.objective < early.objective


def test_no_gram_matrix_is_stored_for_each_of_many_kernels(monkeypatch):
    monkeypatch.setattr(mixture, "_MOST_STORED", 0)
    X = np.random.default_rng(0).standard_normal((1500, 2))
    y, kernels = np.sign(X[:, 0]), [RBF(gamma) for gamma in np.geomspace(0.1, 1, 6)]
    learn_kernel(X[:700], y[:700], kernels[:2], tol=0.1)  # compiled code is loaded
    tracemalloc.start()
    learn_kernel(X, y, kernels, tol=1e-3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 8 * 1500**2


@pytest.mark.parametrize(
    ("kernels", "C", "error", "words"),
    [
        ([], 1, qpsvm.InputError, "must be a list"),
        (RBF(1), 1, qpsvm.InputError, "must be a list"),
        ("rbf", 1, qpsvm.InputError, "must be a list"),
        ([RBF(1), "gauss"], 1, qpsvm.InputError, r"kernels\[1\].*not a kernel"),
        ([RBF(1), np.eye(5)], 1, qpsvm.InputError, r"kernels\[1\].*5 rows"),
        ([np.ones((60, 3))], 1, qpsvm.InputError, "square"),
        ([RBF(1), qpsvm.Sigmoid(1, -1)], 1, qpsvm.NotConvex, r"kernels\[1\].*non-convex"),
        ([Linear(), 2 * Linear()], math.inf, qpsvm.NotSeparable, "hulls meet"),
        (KERNELS, 0, qpsvm.InputError, "C is 0"),
    ],
)
def test_refusals(kernels, C, error, words):
    with pytest.raises(error, match=words):
        learn_kernel(*curved(), kernels, C)
