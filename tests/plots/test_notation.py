"""Figures in the lecturer's letters and words."""

import re

import pytest
from matplotlib.text import Text

import qpsvm
from qpsvm import plots
from qpsvm.cli import main
from qpsvm.datasets import load

BLOBS, FIVE = load("blobs"), load("five-points")
FOREIGN = {"preset": "w0", "w": "θ", "xi": "ζ", "words": dict.fromkeys(qpsvm.Notation.WORDS, "§")}


def texts(draw, *arguments, **options):
    figure, ax = plots.new_figure()
    draw(*arguments, ax=ax, **options)
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.mark.parametrize(
    ("draw", "options"),
    [
        (plots.plot_separators, {}),
        (plots.plot_geometry, {}),
        (plots.plot_hulls, {}),
        (plots.plot_lift, {}),
        (plots.plot_smo_step, {}),
        (plots.plot_sweep, {"C": [0.01, float("inf")]}),
    ],
)
def test_no_english_is_left(draw, options):
    shown = " ".join(texts(draw, BLOBS, notation=FOREIGN, **options))
    assert "§" in shown
    assert not re.search(r"[A-Za-z]{2}|[αξb]|w(?!₀)", shown)


def test_the_planes_have_the_lecturers_sign():
    assert "w·x − w₀ = +1" in texts(plots.plot_geometry, BLOBS, notation="w0")


def test_multipliers_are_scaled_and_class_names_left_alone():
    # α = 1/2 at C = 2, which on two points is λ = 1/4.
    solution = qpsvm.solve(qpsvm.Dual([[0], [2]], ['"slack" w', "width"], C=2), exact=True)
    notation = FOREIGN | {"alpha": "a", "penalty": "lambda"}
    shown = texts(plots.plot_margin, solution, annotate="alpha", notation=notation)
    assert {"a = 1/8", '"slack" w (y = −1)', "width (y = +1)", "§ 2/‖θ‖ = 2"} <= set(shown)


def test_labels_are_formulas_only_on_request():
    solution = qpsvm.solve(qpsvm.Dual(BLOBS))

    def label(text, formulas):
        ax = plots.new_figure()[1]
        return plots.plot_margin(solution, ax, xlabel=text, notation={"formulas": formulas}).xaxis

    assert label("$x_1$", True).label.get_parse_math()
    assert not label(r"$\nosuch$", False).label.get_parse_math()
    with pytest.raises(qpsvm.InputError, match="cannot read the formula"):
        label(r"$\nosuch$", True)


def test_five_points_are_lifted_into_the_plane():
    ax = plots.plot_lift(FIVE, ax=plots.new_figure()[1], C=100, height=lambda X: X[:, 0] ** 2)
    (boundary,) = (lines for lines in ax.collections if lines.get_gid() == "boundary")
    x, squared = boundary.get_paths()[0].vertices.T
    assert 2 * squared / 3 - 16 * x / 3 + 9 == pytest.approx([0, 0], abs=1e-6)


def test_the_commands_take_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "n.toml").write_text('preset = "esl"\n[words]\nwidth = "Breite"')
    assert not main(["plot", "blobs", "--notation", "n.toml", "-o", "a.svg"])
    assert "Breite 2/‖β‖" in (tmp_path / "a.svg").read_text("utf-8")
    capsys.readouterr()
    assert not main(["derive", "--notation", "n.toml", "--no-intercept", "--fragment"])
    printed = capsys.readouterr().out
    assert r"f(z) = \beta \cdot z$" in printed
    assert r"\begin{document}" not in printed
