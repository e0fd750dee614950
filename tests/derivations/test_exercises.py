import math

import numpy as np
import pytest
from sklearn.svm import SVC

import qpsvm
from qpsvm.check.optimal_set import optimal_set
from qpsvm.datasets import load
from qpsvm.derivations.notation import vector

NAMES = ["hard", "soft", "dual", "kernel"]


@pytest.mark.parametrize("seed", range(4))
def test_each_problem_has_one_small_optimum_which_libsvm_finds_too(seed):
    made = qpsvm.exercise(NAMES, seed=seed)
    for name, solution in zip(NAMES, made.solutions, strict=True):
        problem, proof = solution.problem, solution.proof
        assert (problem.X % 1 == 0).all()
        assert max(v.denominator for v in (*proof.alpha, proof.b)) <= 100
        assert optimal_set(solution.answer).unique
        assert proof.b_interval == (proof.b, proof.b)
        assert solution.slack.any() == (name == "soft")

        peer = SVC(C=min(problem.C[0], 1e6), kernel="precomputed", tol=1e-9)
        peer.fit(problem.kernel(problem.X), problem.sign)
        alpha = np.bincount(peer.support_, abs(peer.dual_coef_[0]), len(proof.alpha))
        np.testing.assert_allclose(alpha, np.array(proof.alpha, dtype=float), atol=1e-4)
        answer = f"α = {vector(proof.alpha)}"
        assert answer in made.key.text()
        assert answer not in repr(made) + made._repr_html_()


def test_the_seed_fixes_the_sheet():
    first, again, other = (qpsvm.exercise(seed=seed).solutions[0] for seed in (0, 0, 1))
    assert first.proof == again.proof != other.proof
    # A sheet that was handed out must still match a key that a later version writes.
    assert first.problem.X.tolist() == [[1, 2], [-1, -3], [1, 0], [-2, -1], [0, 1], [-1, 2]]


def test_options_reach_the_problems_that_take_them():
    kernel = qpsvm.Polynomial(coef0=2)
    hard, soft, curved = qpsvm.exercise(["hard", "soft", "kernel"], C=3, kernel=kernel).solutions
    assert hard.problem.hard
    assert soft.problem.C[0] == curved.problem.C[0] == 3
    assert (soft.problem.kernel, curved.problem.kernel) == (qpsvm.Linear(), kernel)


def test_a_kernel_too_poor_for_a_line_gets_points_in_the_plane():
    (solution,) = qpsvm.exercise("kernel", kernel=qpsvm.Polynomial(coef0=0)).solutions
    assert solution.problem.X.shape == (5, 2)


def test_own_data():
    made = qpsvm.exercise(qpsvm.KernelDual(load("five-points"), kernel=qpsvm.Polynomial(), C=100))
    assert "α₁ = α₃ = 0" in made.sheet.text()
    assert "(2/3)z² − (16/3)z + 9" in made.key.text()


@pytest.mark.parametrize(
    ("formulation", "options", "message"),
    [
        ("smooth", {}, "Choose from hard"),
        ([], {}, "Ask for 1 to"),
        ("hard", {"C": 1}, "takes a C"),
        ("soft", {"C": math.inf}, "finite C"),
        ("soft", {"kernel": qpsvm.Polynomial()}, "takes a kernel"),
        ("kernel", {"kernel": qpsvm.RBF()}, "by hand"),
        (qpsvm.Dual(load("overlap")), {}, "at most 12 points"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests(formulation, options, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.exercise(formulation, **options)
