import math
import re

import numpy as np
import pytest
from scipy import sparse

import qpsvm
from qpsvm.datasets import load
from qpsvm.derivations.checking import WrongStep
from qpsvm.derivations.worked import by_hand
from qpsvm.verify.grade.cases import exact_cases

FIVE, POLY = load("five-points"), qpsvm.Polynomial()
SOLVABLE = [case for case in exact_cases() if case.expect["status"] == "optimal"]
STAGES = "Distance", "primal", "saddle", "Stationarity", "dual problem", "KKT", "trick", "matrices"


def worked(problem):
    return " ".join(qpsvm.derive(problem, general=False).text().split())


@pytest.mark.parametrize("name", ["hard", "soft", "dual", "kernel", "squared", "squared-dual"])
def test_each_derivation_goes_all_the_way(name):
    text = qpsvm.derive(name).text()
    assert all(stage in text for stage in STAGES)
    assert ("0 ≤ αᵢ ≤ C" in text) == (name in ("soft", "dual", "kernel"))


def test_a_class_its_name_and_the_short_name_are_the_same():
    assert qpsvm.derive(qpsvm.Dual) == qpsvm.derive("Dual") == qpsvm.derive("dual")
    assert "ξ" not in qpsvm.derive("dual", C=math.inf).text()
    assert "(u·v + 1)³" in qpsvm.derive("kernel", kernel=qpsvm.Polynomial(3)).text()


@pytest.mark.parametrize("form", [qpsvm.KernelDual, qpsvm.Dual, qpsvm.SoftMarginPrimal])
def test_the_five_point_example(form):
    text = worked(form(FIVE, kernel=POLY, C=100))
    assert "α = (0, 5/2, 0, 22/3, 29/6), b = 9" in text
    assert "= (2/3)z² − (16/3)z + 9" in text


@pytest.mark.parametrize("case", SOLVABLE, ids=lambda case: case.name)
def test_every_exact_case_is_worked_to_its_known_optimum(case):
    text = worked(qpsvm.KernelDual(case.X, case.y, case.kernel, case.C))
    if "objective_exact" not in case.expect or case.name == "poly3_large_values":
        assert f"certified optimal. Objective {case.expect['objective']:.8g};" in text
    else:
        best = re.escape(case.expect["objective_exact"])
        assert re.search(rf"are ½‖w‖².* = {best} D\(α\) = .* = {best} They are equal", text)
        low, high = case.expect["b_interval"]
        assert ("midpoint" in text) == (low < high)


def test_squared_slack_is_worked_with_its_own_dual():
    # By symmetry b = 0 and ξ = 1 − w, and ½w² + 2(1 − w)² is least at w = 4/5.
    text = worked(qpsvm.SquaredSlackPrimal([[-1], [1]], [-1, 1], C=1))
    assert "α = (2/5, 2/5), b = 0" in text
    assert "f(z) = w·z + b = (4/5)z" in text
    text = worked(qpsvm.SquaredSlackDual(FIVE, kernel=POLY, C=100))
    assert re.search(r"b ≈ 8\.768\d* and D\(α\) ≈ 7\.130[5-9]", text)


def test_weights_sparse_data_and_composed_kernels():
    X, y = sparse.csr_array([[0.0, 1], [1, 0], [2, 2], [0, 0]]), [1, -1, 1, -1]
    assert "0 ≤ α ≤ (1, 2, 0.5, 1)" in worked(qpsvm.Dual(X, y, weights=[1, 2, 0.5, 1]))
    assert "ξ₁ + 2ξ₂ + (1/2)ξ₃" in worked(qpsvm.SoftMarginPrimal(X, y, weights=[1, 2, 0.5, 1]))
    assert "the guess was right" in worked(qpsvm.KernelDual(X, y, 0.5 * POLY + qpsvm.Linear()))


def test_a_wrong_proof_is_not_written_out():
    solution = qpsvm.solve(qpsvm.KernelDual(FIVE, kernel=POLY, C=100), "cvxopt", exact=True)
    object.__setattr__(solution.proof, "intercepts", (-solution.proof.b,))
    with pytest.raises(WrongStep):
        by_hand(solution, primal=False)


def test_large_data_show_a_corner_and_decimals():
    problem = qpsvm.KernelDual(load("moons"), kernel=qpsvm.RBF(2))
    text = worked(problem)
    assert f"{np.asarray(problem.qp.P)[0, 1]:.6g}".replace("-", "−") in text
    assert "⋱" in text
    assert "certified optimal" in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qpsvm.derive("primal-ish"), "Choose from hard"),
        (lambda: qpsvm.derive(FIVE.X), "no derivation of ndarray"),
        (lambda: qpsvm.derive("soft", C=math.inf), "Derive hard"),
        (lambda: qpsvm.derive("soft", C=0), "C is 0"),
        (lambda: qpsvm.derive("soft", general=False), "Pass data"),
        (lambda: qpsvm.derive(qpsvm.Dual(FIVE), C=3), "their own C"),
        (lambda: qpsvm.derive("hard", qpsvm.solve(qpsvm.Dual(FIVE), "cvxopt")), "Derive soft"),
        (lambda: qpsvm.derive("soft").sections("Proof"), "Use Distance to a plane"),
    ],
)
def test_bad_requests(call, message):
    with pytest.raises(qpsvm.InputError, match=message):
        call()


def test_a_solution_of_another_problem_is_refused():
    other = qpsvm.solve(qpsvm.Dual(FIVE, C=2), "cvxopt")
    with pytest.raises(qpsvm.InputError, match="another problem"):
        qpsvm.derive(qpsvm.Dual(FIVE), other)
