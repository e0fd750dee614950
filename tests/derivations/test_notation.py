"""The lecturer's notation: reading it, deriving in it, and failing when its signs are wrong."""

import json
import re
import shutil
import subprocess
from fractions import Fraction

import pytest

import qpsvm
from qpsvm import Notation
from qpsvm.datasets import load
from qpsvm.derivations.board import blank_board
from qpsvm.derivations.checking import WrongStep
from qpsvm.derivations.notation import in_decimals
from qpsvm.derivations.statement import HINGE, NU, Statement
from qpsvm.derivations.theory import theory
from qpsvm.text.convention import PRESETS, as_notation

FIVE = qpsvm.KernelDual(load("five-points"), kernel=qpsvm.Polynomial(), C=100)
# By hand: w = 1, b = −1 and α = (1/2, 1/2) for any C ≥ 1/2.
PAIR = [[0], [2]], [-1, 1]
needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and pdftotext"
)


def worked(problem, notation=None, **options):
    document = qpsvm.derive(problem, general=False, notation=notation, **options)
    return " ".join(document.text().split())


def test_a_file_as_notepad_saves_it(tmp_path):
    text = 'preset = "platt"\r\nalpha = "lambda"\r\nb = "w_0"\r\n[words]\r\nwidth = "Größe"\r\n'
    (tmp_path / "n.toml").write_bytes(text.encode("utf-8-sig"))
    notation = as_notation(tmp_path / "n.toml")
    assert notation == Notation(alpha="λ", b="w₀", sign="−", words={"width": "Größe"})
    assert Notation.from_dict(json.loads(json.dumps(notation.to_dict()))) == notation


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'alfa = "a"', "no key 'alfa'"),
        (b'alpha = "ab"', "one Latin or Greek letter"),
        (b'alpha = "a0"', "one Latin or Greek letter"),
        (b'alpha = "w"', "already stands for"),
        (b'xi = "y"', "already stands for"),
        (b'alpha = "lambda"\npenalty = "lambda"', "already stands for"),
        (b'penalty = "1/C"', "Choose from 'C', 'C/n'"),
        (b'formulas = "no"', "true or false"),
        (b'alpha = "\\lambda"', "not TOML"),
        (b'[words]\nmargines = "x"', "Did you mean 'margins'"),
        (b"words = 3", "table of texts"),
        ('b = "ρ"'.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    (tmp_path / "n.toml").write_bytes(content)
    with pytest.raises(qpsvm.InputError, match=message):
        as_notation(tmp_path / "n.toml")


def test_an_unknown_preset_lists_the_presets():
    with pytest.raises(qpsvm.InputError, match="presets are default, bishop"):
        qpsvm.derive("hard", notation="bishob")
    assert len({as_notation(name) for name in PRESETS}) == len(PRESETS)


@pytest.mark.parametrize(("penalty", "theirs"), [("C", "2"), ("C/n", "10"), ("lambda", "1/10")])
def test_the_price_converts_both_ways(penalty, theirs):
    notation = Notation(penalty=penalty)
    assert notation.from_C(Fraction(2), 5) == Fraction(theirs)
    assert notation.to_C(Fraction(theirs), 5) == 2


def test_letters_swap_at_once_and_minor_ones_give_way():
    notation = Notation(alpha="μ", w="b", b="w0", xi="e")
    assert notation.write('w·x + b − μᵢξᵢ + α "web"') == 'b·x + w₀ − βᵢeᵢ + μ "web"'
    assert notation.write("exp(Ce) = b′ = 1e−07") == "exp(Ca) = b′ = 1e−07"


def test_the_five_points_with_minus_w0_and_lambda():
    text = " ".join(qpsvm.derive(FIVE, notation="w0").text().split())
    assert "λ = (0, 5/2, 0, 22/3, 29/6), w₀ = −9" in text
    assert "= (2/3)z² − (16/3)z + 9" in text
    assert "w₀ = w·xₛ − yₛ" in text
    assert not re.search(r"α|\bb\b(?!′)", text)


@pytest.mark.parametrize("wrong", ["plus", "minus"])
def test_a_wrong_sign_in_the_derivation_fails(monkeypatch, wrong):
    monkeypatch.setattr(Notation, wrong, "+" if wrong == "plus" else "−")
    with pytest.raises(WrongStep):
        theory.__wrapped__(Statement(HINGE, as_notation("w0")), "dual", qpsvm.Polynomial())


@pytest.mark.parametrize(
    ("method", "slip"), [("intercept", lambda _, b: b), ("scale", lambda *_: 1 / Fraction(7))]
)
def test_a_number_left_in_the_wrong_convention_fails(monkeypatch, method, slip):
    monkeypatch.setattr(Notation, method, slip)
    with pytest.raises(WrongStep):
        worked(FIVE, "w0")


def test_the_check_reads_the_letters_that_are_shown(monkeypatch):
    monkeypatch.setattr(Notation, "write", lambda _, formula: formula.replace("μ", "α"))
    board = blank_board()
    board.define("L = Σᵢ αᵢξᵢ")
    with pytest.raises(WrongStep):
        board.claim("∂L/∂ξᵢ = αᵢ")  # true until two things share a letter


def test_lambda_scales_the_multipliers_and_the_objective():
    # C = 2 on two points is λ = 1/4.
    text = worked(qpsvm.SoftMarginPrimal(*PAIR, C=2), {"penalty": "lambda", "sign": "-"})
    assert "λ = 1/4" in text
    assert "α = (1/8, 1/8), b = 1" in text
    assert "0 ≤ αᵢ ≤ 1/2" in text
    assert re.search(r"= 1/8 D\(α\) = .* = 1/8 They are equal", text)
    text = worked(qpsvm.Dual(*PAIR, C=2), {"penalty": "C/n"})
    assert re.findall(r"C = \d+", text) == ["C = 4"]


def test_the_interval_of_b_turns_round():
    # w = 1/2, and b may lie from −1 to 0.
    assert "0 ≤ ρ ≤ 1" in worked(qpsvm.Dual(*PAIR, C=0.25), "libsvm")


def test_the_printed_matrices_are_in_the_convention():
    def printed(problem):
        blocks = qpsvm.derive(problem, general=False, notation=notation).blocks
        return {k: m for block in blocks for k, m in getattr(block, "named", {}).items()}

    notation = {"penalty": "lambda", "sign": "-"}
    primal = printed(qpsvm.SoftMarginPrimal(*PAIR, C=2))
    assert (primal["P"][0][0], primal["q"][-1]) == ("0.25", ["0.5"])
    assert primal["G"][1] == ["−2", "1", "0", "−1"]  # −(2w − b) − ξ₂ ≤ −1
    dual = printed(qpsvm.Dual(*PAIR, C=2))
    assert (dual["P"][1][1], dual["q"][0], dual['"ub"ᵀ']) == ("16", ["−1"], [["0.5", "0.5"]])


def test_a_solvers_result_is_converted_too():
    problem = qpsvm.Dual([[0, 0, 0, 0, 0], [2, 0, 0, 0, 0]], [-1, 1], C=2)
    text = worked(problem, {"preset": "theta", "penalty": "lambda", "sign": "-"})
    assert "The objective is 0.125, θ₀ = 1, θ = (1, 0, 0, 0, 0)" in text
    assert "1 1 0.125 1 0" in text


def test_weights_have_no_single_lambda():
    with pytest.raises(qpsvm.InputError, match="no single price"):
        worked(qpsvm.Dual(*PAIR, weights=[1, 2]), "pegasos")


def test_through_the_origin():
    # Only (1, 1) holds the margin, so w = (1/2, 1/2).
    problem = qpsvm.HardMarginPrimal([[1, 1], [-3, -1]], [1, -1], intercept=False)
    text = " ".join(qpsvm.derive(problem).text().split())
    assert "α = (1/2, 0) " in text
    assert "f(z) = w·z = (1/2)z₁ + (1/2)z₂" in text
    assert not re.search(r"\bb\b(?!′)|Σᵢ αᵢyᵢ = 0", text)
    with pytest.raises(qpsvm.InputError, match="intercept"):
        qpsvm.exercise(problem)


def test_nu():
    # Σα = 1/2 gives α = 1/4 each, w = 1/2, and edges at f = ±1/2.
    text = worked(qpsvm.NuPrimal(*PAIR, nu=0.25))
    assert "α = (1/4, 1/4), b = −1/2, ρ = 1/2" in text
    assert "C = 1/ρ = 2." in text
    assert "certified optimal" in worked(qpsvm.NuDual(*PAIR, nu=1))  # nothing fixes b and ρ


def test_a_wrong_nu_objective_fails(monkeypatch):
    monkeypatch.setattr(Statement, "objective", "½‖w‖² − νρ + Σᵢ ξᵢ")
    with pytest.raises(WrongStep, match="∂L/∂ρ"):
        theory.__wrapped__(Statement(NU), "primal", qpsvm.Polynomial())


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("α = (0, 22/3),  b = −5/2", "α ≈ (0, 7.3333),  b = −2.5"),
        ("f = (2/3)z − (1/2)(1/30000)", "f ≈ 0.6667z − 0.5(0.00003333)"),
        ("(1/2)² + √(1/2) u + 1/(2C) = 1000001/2", "(0.5)² + √(1/2) u + 1/(2C) = 500000.5"),
    ],
)
def test_decimals(formula, expected):
    assert in_decimals(formula) == expected


def test_a_worked_solution_in_decimals():
    text = worked(FIVE, decimals=True)
    assert "α ≈ (0, 2.5, 0, 7.3333, 4.8333), b = 9" in text
    assert not re.search(r"\d/\d", text)


@needs_tex
def test_the_handout_and_two_fragments_compile(tmp_path):
    handout = qpsvm.derive(FIVE, notation="w0")
    handout.save(tmp_path / "handout.pdf")
    handout.save(tmp_path / "one.tex", fragment=True)
    qpsvm.derive("smo").save(tmp_path / "two.tex", fragment=True)
    (tmp_path / "notes.tex").write_text(
        r"\documentclass{article}\usepackage{amsmath,amssymb,graphicx}"
        r"\begin{document}\input{one}\input{two}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "notes.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    labels = re.findall(r"newlabel\{(.*?)\}\{\{(\d+)", (tmp_path / "notes.aux").read_text())
    assert labels[0] == ("eq:the-kernel-svm-1", "1")
    assert len(dict(labels)) == len(labels) == int(labels[-1][1]) > 30
    with pytest.raises(qpsvm.InputError, match=r"End the name in \.tex"):
        handout.save(tmp_path / "one.md", fragment=True)
