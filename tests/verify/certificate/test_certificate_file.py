"""The certificate file and its checker. The optima come from exact cases, not from our solvers."""

import ast
import json
import math
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from flint import arb, ctx, fmpq
from scipy import sparse

import qpsvm
from qpsvm import check_certificate as checker
from qpsvm.cli import main
from qpsvm.verify.grade.cases import exact_cases

HERE = Path(__file__).parent
HEAD = {"format": "qpsvm certificate", "version": 1}
# The points 0 and 1 have the hard margin w = 2, b = −1, and so the optimum 2.
TWO = HEAD | {"X": [["0"], ["1"]], "y": ["-1", "1"], "C": None, "kernel": {"name": "linear"}}
BOUNDS = TWO | {"alpha": ["2", "2"], "b": "-1", "lower": "2", "upper": "2"}
WITNESS = TWO | {"X": [["0"], ["1"], ["2"]], "y": ["-1", "1", "-1"], "witness": ["1/2", "1", "1/2"]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof.json"


def passes(proof, path):
    path.write_text(proof if isinstance(proof, str) else json.dumps(proof))
    code = checker.main([str(path)])
    assert code in (0, 1)
    return code == 0


def written(result, path):
    qpsvm.write_certificate(result, path)
    assert checker.main([str(path)]) == 0
    return json.loads(path.read_text())


def isolated(path):
    return subprocess.run([sys.executable, "-I", "-S", checker.__file__, path], capture_output=True)


def test_version_1_keeps_checking_without_any_package():
    result = isolated(HERE / "version-1.json")
    assert (result.returncode, result.stdout.count(b"Proven")) == (0, 3)
    assert isolated(HERE / "absent.json").returncode == 1
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text("ascii"))))
    modules = {n.module for n in nodes if isinstance(n, ast.ImportFrom)}
    modules |= {alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names}
    assert modules <= sys.stdlib_module_names


@pytest.mark.parametrize("case", [c for c in exact_cases() if c.kernel.valid], ids=lambda c: c.name)
def test_the_bounds_are_tight_around_every_known_optimum(case, path):
    try:
        result = qpsvm.solve(qpsvm.KernelDual(case.X, case.y, case.kernel, case.C), "cvxopt")
    except qpsvm.NotSeparable as error:
        result = error
    proof = written(result, path)
    assert ("witness" in proof) == (case.expect["status"] == "infeasible")
    if "witness" not in proof:
        lower, upper = Fraction(proof["lower"]), Fraction(proof["upper"])
        assert [lower, upper] == pytest.approx([case.expect["objective"]] * 2, rel=1e-8)
        assert lower <= Fraction(case.expect.get("objective_exact", lower)) <= upper


def test_the_error_of_exp_is_enclosed(path):
    """Two points at distance 1 have α = 1 / (1 − exp(−γ)), which is also the optimum."""
    for gamma in "1/3", "1e-9", "7", "1e9":
        with ctx.workprec(400):
            exact = 1 / (1 - arb(-fmpq(*Fraction(gamma).as_integer_ratio())).exp())
            optimum = Fraction(exact.str(90, radius=False))
        proof = BOUNDS | {"kernel": {"name": "rbf", "gamma": gamma}, "alpha": [str(optimum)] * 2}

        def claims(low, high, proof=proof, optimum=optimum):
            ends = {"lower": str(optimum * (1 + low)), "upper": str(optimum * (1 + high))}
            return passes(proof | ends | {"b": "0"}, path)

        loose, tiny = Fraction(1, 10**25), Fraction(1, 10**70)
        assert claims(-loose, loose)
        assert not claims(tiny, loose)
        assert not claims(-loose, -tiny)


@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.Polynomial(2, 0.5, 1), qpsvm.RBF(0.5)])
@pytest.mark.parametrize("C", [2, math.inf])
def test_no_changed_number_lets_a_false_claim_pass(kernel, C, path):
    X, y = [[0, 0.5], [1, 0], [0.3, 2], [2, 1.5], [1.25, 1], [6, 7]], [-1, -1, -1, 1, 1, 1]
    proof = written(qpsvm.solve(qpsvm.KernelDual(X, y, kernel, C)), path)
    places = [(proof, "b"), *((proof["kernel"], key) for key in proof["kernel"] if key != "name")]
    places += [
        (row, k) for row in (*proof["X"], proof["y"], proof["alpha"]) for k in range(len(row))
    ]
    places += [(proof, "C")] if proof["C"] else []
    rejected = 0
    for holder, key in places:
        old = holder[key]
        for new in Fraction(str(old)) + Fraction(1, 1000), Fraction(str(old)) - 1, -Fraction(old):
            holder[key] = str(new)
            if not passes(proof, path):
                rejected += 1
                continue
            # It passed, so the claim must hold for the changed problem.
            parameters = {k: float(Fraction(v)) for k, v in proof["kernel"].items() if k != "name"}
            rows = [[float(Fraction(value)) for value in row] for row in proof["X"]]
            price = float(Fraction(proof["C"])) if proof["C"] else C
            changed = qpsvm.KernelDual(
                rows, list(map(int, proof["y"])), type(kernel)(**parameters), price
            )
            assert qpsvm.solve(changed).objective == pytest.approx(
                float(Fraction(proof["lower"])), 1e-8
            )
        holder[key] = old
    assert rejected > len(places)
    assert not passes(proof | {"lower": str(Fraction(proof["upper"]) + Fraction(1, 10**50))}, path)
    assert not passes(proof | {"upper": str(Fraction(proof["lower"]) - Fraction(1, 10**50))}, path)


def poly(**changes):
    return {"kernel": {"name": "poly", "degree": 1, "gamma": 1, "coef0": 0} | changes}


@pytest.mark.parametrize(
    "change",
    [
        {"alpha": ["2", "3"], "lower": "0", "upper": "99"},  # Σαy ≠ 0
        {"alpha": ["-1", "-1"], "C": "1", "lower": "-9", "upper": "99"},
        {"C": "1"},  # α > C, and the optimum is 3/2
        {"C": ["2", "1"]},
        {"C": ["2"]},
        {"C": "-1"},
        {"y": ["-2", "2"], "lower": "-9", "upper": "99"},
        {"y": "11"},
        {"b": "0", "upper": "1e9"},  # no multiple of this plane separates
        {"X": [["0"], ["1", "0"]]},
        {"X": [{"0": "0"}, ["1"]]},
        {"X": [["0"], ["1"], ["5"]]},
        {"X": [], "y": [], "alpha": []},
        poly(coef0=-1),
        poly(gamma=-1) | {"lower": "0", "C": "2", "upper": "99"},
        poly(degree="3/2"),
        poly(degree=0) | {"lower": "0", "C": "2", "upper": "99"},
        {"kernel": {"name": "sigmoid", "gamma": 1, "coef0": 0}},
        {"kernel": {"name": "linear", "gamma": 5}},
        {"kernel": {"name": "rbf", "gamma": -1}, "lower": "0", "C": "2", "upper": "99"},
        *(
            {"upper": text}
            for text in ("nan", "inf", "1/0", "2/", "1e999999999", None, True, math.inf)
        ),
        {"intercept": False},
        {"witness": ["1", "1"]},
        {"pairs": [{k: v for k, v in BOUNDS.items() if k not in HEAD}], "lower": "3"},
        {"version": 2},
        {"format": "qpsvm model"},
    ],
    ids=str,
)
def test_a_file_that_is_not_ours_proves_only_what_is_true(change, path):
    assert passes(BOUNDS, path)
    assert passes(BOUNDS | poly(), path)
    assert not passes(BOUNDS | change, path)


@pytest.mark.parametrize(
    "text",
    ["", "[]", json.dumps(HEAD | {"pairs": []}), '{"lower": "3", ' + json.dumps(BOUNDS)[1:]],
)
def test_no_claim_and_two_claims_under_one_key_prove_nothing(text, path):
    assert not passes(text, path)


@pytest.mark.parametrize(
    "change",
    [
        {"witness": ["0", "0", "0"]},
        {"witness": ["-1/2", "-1", "-1/2"]},
        {"witness": ["0", "1", "1/2"]},  # w = 0, but the weights do not balance
        {"X": [["0"], ["1"], ["2." + "0" * 60 + "1"]]},
        {"C": "1"},
        poly(degree=2),
        {"kernel": {"name": "rbf", "gamma": "1e-60"}},  # K is 1 to forty digits, and separates
    ],
    ids=str,
)
def test_a_false_witness(change, path):
    assert passes(WITNESS, path)
    assert not passes(WITNESS | change, path)


def test_witnesses_under_a_kernel(path):
    twice = qpsvm.compare([[0.1], [3], [0.1]], [1, 1, -1], kernel=qpsvm.RBF(), C=math.inf)
    assert written(twice, path)["witness"] == ["1", "0", "1"]
    data = qpsvm.datasets.load("overlap")
    assert "witness" in written(qpsvm.compare(data, kernel=qpsvm.Polynomial(), C=math.inf), path)


def test_weights_give_each_row_its_C(path):
    """With α = min(2, C₀, C₁) = 3/10 on both points, the dual is 2α − α²/2."""
    result = qpsvm.compare([[0], [1]], ["a", "b"], C=0.1, weights=[3, 5], exact=True)
    proof = written(result, path)
    assert (proof["C"], proof["lower"], proof["upper"]) == (["0.3", "0.5"], "111/200", "111/200")


def test_wide_sparse_data_stay_sparse(path):
    X = sparse.csr_array(([1.0, 1.0], ([0, 1], [5, 9_999_999])), shape=(2, 10**7))
    proof = written(qpsvm.solve(qpsvm.KernelDual(X, [0, 1], qpsvm.Linear(), 9)), path)
    assert proof["X"] == [{"5": "1"}, {"9999999": "1"}]
    assert Fraction(proof["lower"]) <= 1 <= Fraction(proof["upper"]) < 1 + 1e-9


def test_an_uncertified_answer_gets_wider_bounds_that_still_hold(path):
    dual = qpsvm.KernelDual(qpsvm.datasets.load("five-points"), kernel=qpsvm.Polynomial(), C=5)
    with pytest.warns(qpsvm.UncertifiedWarning):
        proof = written(qpsvm.solve(dual, "cvxopt", repair=False, tol=1e-14), path)
    assert Fraction(proof["lower"]) < Fraction(53, 8) < Fraction(proof["upper"])


def test_what_no_certificate_covers_is_refused_and_leaves_the_file(path):
    path.write_text("mine")
    data = qpsvm.datasets.load("five-points")
    for stated in (
        qpsvm.SquaredSlackDual(data),
        qpsvm.RegressionDual(data),
        qpsvm.KernelDual(data, kernel=qpsvm.RBF() + qpsvm.Linear()),
    ):
        with pytest.raises(qpsvm.InputError, match="A certificate"):
            qpsvm.write_certificate(qpsvm.solve(stated), path)
    with pytest.raises(qpsvm.InputError, match="Pass the result"):
        qpsvm.write_certificate(data, path)
    assert path.read_text() == "mine"


def test_the_commands(path, tmp_path, capsys):
    flag = ["--certificate", str(path)]
    assert main(["compare", "wine", "--standardize", "--backends", "osqp,cvxopt", *flag]) == 0
    pairs = json.loads(path.read_text())["pairs"]
    assert [len(pair["y"]) for pair in pairs] == [130, 107, 119]
    assert "standardised" in pairs[0]["about"]
    assert checker.__file__ in capsys.readouterr().err
    assert main(["solve", "overlap", "--hard", *flag]) == 4
    assert checker.main([str(path)]) == 0
    assert "not separable" in capsys.readouterr().out
    np.savetxt(big := tmp_path / "big.csv", np.c_[np.arange(9000) / 7, np.arange(9000) % 2])
    for arguments, reason in [
        ([str(big), "--kernel", "rbf"], "limit"),
        (["moons", "--kernel", "poly", "--coef0=-1"], "semi-definite"),
        (["moons", "--model", "svr"], "usual classifier"),
    ]:
        assert main(["solve", *arguments, *flag]) == 2
        out, err = capsys.readouterr()
        assert (out, reason in err) == ("", True)
    assert main(["solve", str(big), "--certificate", str(big)]) == 2


def test_heart_scale(data_dir, path):
    """LIBSVM prints obj = −100.877288 for it, at its default tolerance."""
    source = str(data_dir / "libsvm" / "heart_scale")
    options = "--kernel", "rbf", "--gamma", "1/13", "--certificate", str(path)
    assert main(["solve", source, *options]) == 0
    assert isolated(path).returncode == 0
    proof = json.loads(path.read_text())
    assert [float(proof["lower"]), float(proof["upper"])] == pytest.approx([100.877288] * 2, 1e-7)
