import io
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image

import qpsvm
from qpsvm import InputError, KernelDual, plots, solve
from qpsvm.datasets import load
from qpsvm.plots.style import COLOURS, class_names

OVERLAP = load("overlap")


@pytest.fixture(scope="module")
def solution():
    return solve(KernelDual(OVERLAP))


def test_formats_embed_their_fonts_repeat_and_change_no_setting(solution, tmp_path):
    before = mpl.rcParams.copy()
    for name in "a.png", "a.svg", "a.PDF":
        caption = plots.save(solution, tmp_path / name, size="column", dpi=100)
        plots.save(solution, again := io.BytesIO(), size="column", dpi=100, format=name[2:].lower())
        assert again.getvalue() == (tmp_path / name).read_bytes()
    assert caption == plots.caption(solution)
    assert Image.open(tmp_path / "a.png").size == (340, 350)
    pdf = (tmp_path / "a.PDF").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert b"<text" not in (tmp_path / "a.svg").read_bytes()
    assert dict.__eq__(before, mpl.rcParams)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.jpg", {}, "End it in .png"),
        ("a.png", {"size": "huge"}, "as 3.4x3"),
        ("a.png", {"size": (0, 3)}, "1 to 100 inches"),
        ("a.png", {"font_size": 200}, "does not fit"),
        ("a.png", {"dpi": 1e5}, "Lower dpi"),
        ("a.png", {"dpi": float("nan")}, "at least 30"),
        ("a.png", {"annotate": "beta"}, "alpha, slack or row"),
    ],
)
def test_bad_options_leave_the_old_file(solution, tmp_path, name, options, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=message):
        plots.save(solution, tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_things_that_cannot_be_drawn(solution, ax):
    for thing in None, [], "solution", KernelDual(OVERLAP):
        with pytest.raises(InputError, match="no margin to draw"):
            plots.plot_margin(thing, ax)
    with pytest.raises(InputError, match="each pair of classes"):
        plots.plot_margin([solution, solution], ax)
    with pytest.raises(InputError, match="matplotlib Axes"):
        plots.plot_margin(solution, "margin.png")


def test_labels_appear_as_typed(ax):
    y = np.where(OVERLAP.y > 0, "_x <b>", "$x_1$ 50%")
    data = replace(OVERLAP, y=y, feature_names=(r"$\nonsense$", "a_b"))
    qpsvm.plot_margin(solve(KernelDual(data)), ax, title=r"$\frac$")
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(stream := io.StringIO(), format="svg")
    for text in "_x &lt;b&gt; (y", "$x_1$ 50% (y", r"$\nonsense$<", r"$\frac$<":
        assert f">{text}" in stream.getvalue()


@pytest.mark.parametrize("size", ["screen", "column", "slide", (2.5, 3)])
def test_long_names_fit_at_every_size(assert_legible, size):
    y = np.where(OVERLAP.y > 0, "Adelie Penguin (Pygoscelis adeliae)", "Gentoo penguin " * 5)
    data = replace(OVERLAP, y=y, feature_names=("Culmen Length (mm)", "a long name " * 9))
    figure, ax = plots.new_figure(size)
    plots.plot_margin(solve(KernelDual(data)), ax, annotate="alpha", title="A title")
    assert_legible(figure)
    assert "Adelie Penguin (Pygoscelis adeliae)" in ax.get_label()


def test_shortened_names_stay_distinct():
    assert class_names(np.array(["Adelie (Pygoscelis)", "Gentoo"]), 10) == ["Adelie", "Gentoo"]
    alike = np.array(["a long name (1) ends", "a long name (2) ends"])
    assert class_names(alike, 10) == alike.tolist()


def test_the_two_classes_differ_in_grey():
    dark, light = (Image.new("RGB", (1, 1), c).convert("L").getpixel((0, 0)) for c in COLOURS[:2])
    assert light - dark > 60


def test_without_an_ax_it_draws_in_pyplot(solution):
    from matplotlib import pyplot

    ax = qpsvm.plot_margin(solution)
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)
