import re
from contextlib import suppress

import numpy as np
import pytest
import sympy

import qpsvm
from qpsvm.derivations import board
from qpsvm.derivations.board import blank_board
from qpsvm.derivations.checking import WrongStep, check, value
from qpsvm.derivations.derivation import ROUTES
from qpsvm.derivations.smo import pair_step
from qpsvm.derivations.statement import HARD, HINGE, NU, SQUARED, Statement
from qpsvm.derivations.theory import theory
from qpsvm.text.notation import latex

POLY = qpsvm.Polynomial()
TURNED = qpsvm.Notation(alpha="a", b="w0", sign="-", penalty="lambda")
ALL = [(name, loss) for name, route in ROUTES.items() for loss in route.losses]


@pytest.fixture(scope="module")
def claims():
    """Every distinct claim of the derivations and of two keys, with what it was checked against."""
    seen = {}

    def record(chain, scope, given):
        seen[chain] = dict(scope), given
        check(chain, scope, given)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(board, "check", record)
        for loss, form in (HARD, "primal"), (HINGE, "kernel"), (SQUARED, "primal"):
            theory.__wrapped__(Statement(loss), form, POLY)
        theory.__wrapped__(Statement(HINGE, TURNED), "primal", POLY)
        pair_step.__wrapped__()
        qpsvm.exercise(["soft", "kernel"], seed=1)
    assert len(seen) > 80
    return seen


@pytest.mark.parametrize(
    ("chain", "given"),
    [
        ("‖(w·z + b)w/(w·w)‖ = |w·z + b|/‖w‖²", []),
        ("‖(w·z + b)w/(w·w)‖ = (w·z + b)/‖w‖", []),  # the sign was lost
        ("½‖w‖² − w·Σᵢ αᵢyᵢxᵢ = −‖w‖²", ["w = Σᵢ αᵢyᵢxᵢ"]),  # the ½ was dropped
        ("½‖w‖² − w·Σᵢ αᵢyᵢxᵢ = −½‖w‖²", []),  # true only at a stationary point
        ("‖w‖² = Σᵢ αᵢ²yᵢ² xᵢ·xᵢ", ["w = Σᵢ αᵢyᵢxᵢ"]),  # no cross terms
        ("b = w·xₛ − yₛ", ["yₛ(w·xₛ + b) = 1", "yᵢ² = 1"]),
        ("b = yₛ − w·xₛ", ["yₛ(w·xₛ + b) = 1"]),  # needs labels of ±1
        ("αᵢ = α₁", []),  # true for one i only
        ("αᵢ ≥ 0", []),
        ("b = 1", ["b = 0", "b = 2"]),  # anything follows from a contradiction
        ("b = b = 2b", []),
        ("b + 1", []),
    ],
)
def test_a_wrong_step_fails_its_check(chain, given):
    scope = blank_board()
    with pytest.raises(WrongStep):
        scope.step(chain, *given)
    assert not scope.blocks


@pytest.mark.parametrize("slip", ["", " − 1/(2C) Σᵢ αᵢ²", " + 1/(4C) Σᵢ αᵢ²"])
def test_a_wrong_dual_stops_the_derivation(monkeypatch, slip):
    monkeypatch.setattr(Statement, "in_dual", slip)
    with pytest.raises(WrongStep, match="L = "):
        theory.__wrapped__(Statement(SQUARED), "dual", POLY)


def test_no_step_survives_a_changed_sign(claims):
    changed, survivors = 0, []
    for chain, (scope, given) in claims.items():
        for sign in list(re.finditer(" − ", chain))[-2:]:
            with suppress(WrongStep):
                check(wrong := f"{chain[: sign.start()]} + {chain[sign.end() :]}", scope, given)
                survivors.append(wrong)
            changed += 1
    assert changed > 50
    # These are true, as b′ = 0 and Σ aᵢyᵢ = 0.
    assert survivors == ["Aα + b′ = Σᵢ αᵢyᵢ", "λ‖w‖² = Σᵢ aᵢyᵢ(w·xᵢ + w₀)"]


def read_latex(source):
    """LaTeX back into the notation, written apart from the code that goes the other way."""
    source = re.sub(r"(_\{\w+\})'", r"'\1", source)
    for mark, plain, small in ("_", "0123456789ijs", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₛ"), (r"\^", "23", "²³"):
        table = str.maketrans(plain, small)
        source = re.sub(mark + r"\{(\w+)\}", lambda m, table=table: m[1].translate(table), source)
    source = re.sub(r"\\frac\{(\\partial[^}]*)\}\{([^}]*)\}", r"\1/\2", source)
    assert not re.search(r"\d *\\frac", source), "this would read as a mixed number"
    source = re.sub(r"\\frac\{([^}]*)\}\{([^}]*)\}", r"[(\1)/(\2)]", source)
    names = "alpha α,lambda λ,mu μ,xi ξ,phi φ,eta η,sum Σ,partial ∂,cdot ·,Vert ‖,"
    names += "left ,right ,le ≤,ge ≥"
    for name, sign in (pair.split(" ") for pair in names.split(",")):
        source = source.replace("\\" + name, sign)
    return source.replace(r"^{\top}", "ᵀ").replace("-", "−").replace("'", "′")


def test_the_latex_says_what_was_checked(claims):
    for chain, (scope, given) in claims.items():
        check(read_latex(latex(chain)), scope, given)


@pytest.mark.parametrize(("name", "loss"), ALL, ids=[name for name, _ in ALL])
def test_the_derived_matrices_are_the_qp_that_is_solved(name, loss):
    X, y, C = np.array([[1.0, 2], [-3, 0.5], [4, -7]]), np.array([1, -1, 1]), 8.0
    route = ROUTES[name]
    scope = theory(Statement(loss), route.form, POLY).scope
    numbers = {scope["C"]: C} | dict(zip(scope["y"], y, strict=True))
    numbers |= dict(zip(scope["X"].flat, X.flat, strict=True))
    options = {} if name == "hard" else {"C": np.inf if loss is HARD else C}
    if loss is NU:
        numbers[scope["ν"]], options = 0.5, {"nu": 0.5}
    if route.form == "kernel":  # φ(x) = (x₁², x₁x₂) stands for any feature map
        features = X * X[:, :1]
        for point, row in zip(scope["X"], features, strict=True):
            numbers |= dict(zip(scope["φ"](point), row, strict=True))
        X, options["kernel"] = features @ features.T, qpsvm.Precomputed()
    qp = route.formulation(X, y, **options).qp

    low, high, identity = np.isfinite(qp.lb), np.isfinite(qp.ub), np.eye(qp.n)
    solved = {
        "P": qp.P,
        "q": qp.q,
        "G": np.vstack([np.asarray(qp.G), -identity[low], identity[high]]),
        "h": np.r_[qp.h, -qp.lb[low], qp.ub[high]],
    }
    solved |= {"A": qp.A, "b′": qp.b} if len(qp.b) else {}
    if name == "nu":  # its third block is −ρ
        solved["q"], solved["G"] = (solved[key] * [1, 1, 1, -1, 1, 1, 1] for key in "qG")
    assert ("A" in scope) == ("A" in solved)
    evaluate = np.vectorize(lambda entry: float(sympy.sympify(entry).xreplace(numbers)))
    for matrix, expected in solved.items():
        np.testing.assert_array_equal(evaluate(scope[matrix]), np.asarray(expected), matrix)
    if route.form != "primal":
        alpha = np.array([0.5, 2, 1.25])
        numbers |= dict(zip(scope["α"], alpha, strict=True))
        assert evaluate(value("D(α)", scope)) == -qp.objective(alpha)
