import runpy
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from matplotlib.path import Path as Outline
from matplotlib.text import Text
from matplotlib.transforms import Affine2D
from PIL import Image
from sklearn.svm import SVC

import qpsvm
from qpsvm import RBF, InputError, plots
from qpsvm.datasets import Dataset, load

# The hulls are closest at (0, 0) and (2, 0), so the widest margin is about x₁ = 1.
X = np.array([[0, 1], [0, -1], [-1, 0], [2, 0], [3, 2], [4, -1.0]])
y = np.repeat([-1, 1], 3)
FEW = load("overlap").rows(np.arange(24))


def test_every_line_separates_and_only_the_widest_clears_the_discs(ax):
    plots.plot_separators(X, y, ax)
    margins = {}
    for line in (line for line in ax.lines if line.get_linestyle() != "None"):
        start, end = line.get_xydata()
        distances = (
            y * ((X - start) @ ((end - start)[::-1] * [1, -1])) / np.linalg.norm(end - start)
        )
        margins[line.get_gid()] = max(distances.min(), -distances.max())
    assert margins.pop("SVM") == pytest.approx(1)
    assert margins.keys() == {"perceptron", "another"}
    assert all(0 < margin < 0.999 for margin in margins.values())
    assert ax.collections[0].get_widths() == pytest.approx(2)
    # A margin is the whole width, here as in every other figure.
    assert "SVM, margin 2" in [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(("seed", "size"), [(None, "screen"), (4, "slide"), (6, "column")])
def test_no_label_of_the_geometry_lies_on_another(seed, size):
    data = load("blobs")
    if seed:
        rng, sign = np.random.default_rng(seed), np.arange(20) % 2 * 2 - 1
        angle, noise = rng.uniform(0, 6.3), 0.6 * rng.normal(size=(20, 2))
        centre = rng.uniform(1.4, 3) * np.array([np.cos(angle), np.sin(angle)])
        data = Dataset(noise + np.outer(sign, centre), sign)
    figure, ax = plots.new_figure(size)
    plots.plot_geometry(data, ax=ax, C=100)
    figure.draw_without_rendering()

    def outline(text):
        turn = Affine2D().rotate_deg_around(*ax.transData.transform(text.xy), text.get_rotation())
        text.set_rotation(0)
        corners = Text.get_window_extent(text).padded(-1).corners()
        return Outline(turn.transform(corners[[0, 1, 3, 2, 0]]))

    outlines = [outline(text) for text in ax.texts if text.get_text()]
    assert len(outlines) == 5
    assert not any(a.intersects_path(b) for a, b in combinations(outlines, 2))


def test_geometry(ax, drawn, assert_legible):
    plots.plot_geometry(X, y, ax)
    assert drawn(ax, "width")[:, 0] == pytest.approx([0, 2])
    across, up = np.diff(drawn(ax, "w"), axis=0)[0]
    assert across > 0
    assert up == pytest.approx(0, abs=1e-9)
    assert sum("w·x + b" in text.get_text() for text in ax.texts) == 3
    assert_legible(ax.figure)


def test_closest_points(ax, drawn):
    assert drawn(plots.plot_hulls(X, y, ax), "closest") == pytest.approx(np.array([[0, 0], [2, 0]]))


def test_the_lifted_plane_falls_back_on_a_circle(ax):
    turns = np.exp(2j * np.pi * np.arange(8) / 8)
    rings = np.r_[turns, 3 * turns]
    ax = plots.plot_lift(np.c_[rings.real, rings.imag], np.repeat([0, 1], 8), ax, C=100)
    (x1, x2, _), *_ = (line.get_data_3d() for line in ax.lines if line.get_gid() == "boundary")
    assert x1**2 + x2**2 == pytest.approx((1 + 9) / 2, abs=0.01)


def test_sweep(ax, assert_legible):
    axes = plots.plot_sweep(FEW, ax=ax, C=[0.05, np.inf])
    count = len(SVC(kernel="linear", C=0.05, tol=1e-9).fit(FEW.X, FEW.y).support_)
    assert [one.get_title() for one in axes] == [
        f"C = 0.05\n{count} support vectors",
        "hard margin\nnot separable",
    ]
    assert_legible(axes[0].figure)


def test_alpha_follows_the_bound_and_then_stays(ax, drawn):
    plots.plot_alpha_path([[0], [2]], [0, 1], ax, C=[0.1, 0.25, 1, 10])
    assert drawn(ax, "class-1") == pytest.approx(np.array([[0.1, 0.1], [0.5, 0.5], [10, 0.5]]))
    assert drawn(ax, "breakpoints")[:, 0] == pytest.approx([0.5])


def test_left_out_margins_are_drawn_against_the_fitted_ones(ax, drawn, assert_legible):
    plots.plot_leave_one_out([[0], [1], [4], [5], [13]], [0, 0, 1, 1, 1], ax, C=100)
    assert drawn(ax, "class-0") == pytest.approx(np.array([[5 / 3, 5 / 3], [1, 0.5]]))
    assert_legible(ax.figure)


def test_heat_map_has_c_across_and_frames_the_best(ax, assert_legible):
    scores = [[0.5, 0.6, np.nan], [0.7, 0.8, 0.9]]
    plots.plot_heat_map([1, 10], [0.1, 0.2, 0.3], scores, ax)
    assert {tuple(text.xy): text.get_text() for text in ax.texts}[1, 0] == "0.700"
    assert len(ax.texts) == 5
    assert "0.9 at C = 10, γ = 0.3" in ax.get_label()
    assert ax.patches[0].get_center() == pytest.approx((1, 2))
    assert_legible(ax.figure)
    curve = plots.plot_heat_map([1, 10], None, [3, 2], plots.new_figure()[1], lower_is_better=True)
    assert "2 at C = 10" in curve.get_label()
    with pytest.raises(InputError, match="3 × 2"):
        plots.plot_heat_map([0.1, 0.2, 0.3], [1, 10], scores, ax)


def test_agreement(ax):
    five = load("five-points")
    plots.plot_agreement(five, ax=ax, kernel=qpsvm.Polynomial(), C=100, backends=["cvxopt", "osqp"])
    assert [text.get_text()[:15] for text in ax.texts] == ["7.3333333\n3 SVs"] * 8
    assert ax.get_title() == "Verdict: agree"


def test_each_method_converges_and_the_interior_point_takes_fewest_steps(ax, drawn):
    plots.plot_convergence(FEW, ax=ax, kernel=RBF(1))
    curves = {name: drawn(ax, name) for name in ("cvxopt", "osqp", "smo")}
    assert all(curve[0, 1] > 1e-2 and curve[-1, 1] < 1e-5 for curve in curves.values())
    assert min(curves, key=lambda name: curves[name][-1, 0]) == "cvxopt"


@pytest.mark.parametrize(("C", "after"), [(0.4, 0.4), (1, 0.5)])
def test_an_smo_step_is_clipped_to_the_box(ax, drawn, C, after):
    _, right = plots.plot_smo_step([[0, 0], [2, 0]], [0, 1], ax, C=C)
    assert drawn(right, "unclipped") == pytest.approx(0.5)
    assert drawn(right, "after") == pytest.approx(after)
    assert sorted(drawn(right, "segment")[:, 1]) == pytest.approx([0, C])
    assert right.get_title().startswith("Clipped") == (C < 0.5)


def test_an_smo_step_names_the_rows_of_the_users_data(ax):
    left, right = plots.plot_smo_step(Dataset(X, y).rows(np.array([1, 4])), ax=ax)
    assert sorted(text.get_text() for text in left.texts) == ["1", "4"]
    assert {right.get_xlabel(), right.get_ylabel()} == {"α of row 1", "α of row 4"}


def test_animation(tmp_path):
    assert "The first 2 steps" in plots.animate_smo(FEW, path=tmp_path / "smo.gif", steps=2, dpi=40)
    with Image.open(tmp_path / "smo.gif") as film:
        assert film.n_frames == 2
    assert "All 1 step" in plots.animate_smo([[0], [2]], [0, 1], tmp_path / "smo.pdf")
    assert "first 1 step" in plots.animate_smo(FEW, tmp_path / "one.gif", steps=1, dpi=40)
    with pytest.raises(InputError, match="needs a file"):
        plots.animate_smo(FEW)
    assert b"/Type3" not in (tmp_path / "smo.pdf").read_bytes()


def test_refusals(ax):
    with pytest.raises(InputError, match="two features, not 4"):
        plots.plot_geometry(load("iris"), ax=ax)
    with pytest.raises(qpsvm.NotSeparable):
        plots.plot_separators(FEW, ax=ax)
    with pytest.raises(InputError, match="ends after 1"):
        plots.plot_smo_step([[0], [2]], [0, 1], ax, step=2)
    with pytest.raises(qpsvm.TooLarge, match="1,000 points"):
        plots.plot_convergence(np.arange(1001), np.arange(1001) % 2, ax)


def test_the_gallery_is_complete_and_redraws(tmp_path):
    folder = Path(__file__).parents[2] / "figures"
    script, index = runpy.run_path(folder / "redraw.py"), (folder / "README.md").read_text("utf-8")
    assert {path.stem for path in folder.glob("*.png")} == script["GALLERY"].keys()
    assert all(f"({name}.png)" in index for name in script["GALLERY"])
    script["main"](["hulls", "--to", str(tmp_path)])
    assert [path.name for path in tmp_path.iterdir()] == ["hulls.png"]
