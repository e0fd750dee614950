"""Redraw the gallery and its index page.

python figures/redraw.py [NAME ...] [--format png|svg|pdf] [--to FOLDER]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import qpsvm
from qpsvm import RBF, Linear, Polynomial, plots
from qpsvm.datasets import Dataset, load

ONE, ROW = (6.4, 4.6), (10, 3.8)
overlap, moons, circles = map(load, ("overlap", "moons", "circles"))
cancer, iris, five = load("breast-cancer").standardized(), load("iris"), load("five-points")
twelve = Dataset(
    np.array([[1, 3.5], [3, 1], [0.5, 1.5], [1.5, 0], [-0.5, 3], [0, 0],
              [4, 4], [6, 2.8], [3.5, 6], [5.5, 5.5], [7, 4.5], [7.5, 2]]),
    np.repeat([-1, 1], 6),
    name="a toy set",
)  # fmt: skip
few = overlap.rows(np.arange(24))
petals = replace(iris, X=iris.X[:, 2:], feature_names=iris.feature_names[2:])


def solved(data: Dataset, exact: bool = False, **model: Any) -> qpsvm.Solution:
    return qpsvm.solve(qpsvm.KernelDual(data, **model), exact=exact)


def tube(ax: Any) -> Any:
    random = np.random.RandomState(0)
    x = np.linspace(0, 7, 50)
    wave = Dataset(x, np.sin(x) + 0.25 * random.standard_normal(50), ("x",), name="noisy sine")
    problem = qpsvm.RegressionDual(wave, C=3, epsilon=0.3, kernel=RBF(0.4))
    return plots.plot_margin(qpsvm.solve(problem), ax)


def outliers(ax: Any) -> Any:
    return plots.plot_margin(qpsvm.solve(qpsvm.OneClassDual(overlap, nu=0.2, kernel=RBF(0.2))), ax)


def clusters(ax: Any) -> Any:
    noise = 0.45 * np.random.RandomState(1).standard_normal((120, 2))
    clouds = Dataset(
        noise + np.tile([[0, 0], [4.5, 0.5], [2, 3]], (40, 1)), np.ones(120), name="three clouds"
    )
    solution = qpsvm.solve(qpsvm.OneClassDual(clouds, nu=0.12, kernel=RBF(0.6)))
    return plots.plot_clusters(solution, ax)


def heat_map(ax: Any) -> Any:
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    grid = {"C": np.logspace(-1, 4, 6), "gamma": np.logspace(-5, 0, 6)}
    search = GridSearchCV(SVC(), grid).fit(cancer.X, cancer.y)
    return plots.plot_heat_map(
        *grid.values(), search.cv_results_["mean_test_score"].reshape(6, 6), ax
    )


@dataclass(frozen=True)
class Entry:
    title: str
    function: str
    draw: Callable[[Any], Any]
    size: tuple[float, float] = ONE


def margin(title: str, result: Callable[[], Any], **options: Any) -> Entry:
    return Entry(title, "plot_margin", lambda ax: plots.plot_margin(result(), ax, **options))


def of(title: str, function: str, data: Dataset, size: Any = ONE, **options: Any) -> Entry:
    return Entry(title, function, lambda ax: getattr(plots, function)(data, ax=ax, **options), size)


GALLERY = {
    "margin": replace(
        margin("The margin in 30 dimensions", lambda: solved(cancer)), size=(7.5, 5.2)
    ),
    "separators": of("Which separator?", "plot_separators", twelve),
    "geometry": of("The geometry of the margin", "plot_geometry", twelve),
    "hulls": of("The closest points of the hulls", "plot_hulls", twelve),
    "witness": of("Evidence that there is no hard margin", "plot_hulls", overlap),
    "reduced-hulls": of("ν, and the reduced hulls", "plot_hulls", overlap, nu=0.45),
    "alphas": margin("The multipliers", lambda: solved(few), annotate="alpha"),
    "slack": margin("Slack", lambda: solved(few, C=0.3), annotate="slack"),
    "effect-of-c": of("The effect of C", "plot_sweep", overlap, ROW, C=[0.03, 0.3, 100]),
    "alpha-path": of("α along a path of C", "plot_alpha_path", few),
    "leave-one-out": of("Leave-one-out", "plot_leave_one_out", overlap, kernel=RBF(1), C=3),
    "lift": of("The lift into feature space", "plot_lift", circles, (6.4, 5.4), C=10),
    "five-points": margin(
        "The five-point example",
        lambda: solved(five, exact=True, kernel=Polynomial(), C=100),
        annotate="alpha",
    ),
    "kernels": of(
        "Kernels", "plot_sweep", moons, ROW, kernel=[Linear(), Polynomial(3), RBF(2)], C=10
    ),
    "effect-of-gamma": of(
        "The effect of γ", "plot_sweep", moons, ROW, kernel=[RBF(0.2), RBF(2), RBF(20)], C=10
    ),
    "agreement": of(
        "Formulations × backends", "plot_agreement", five, (7, 4.4), kernel=Polynomial(), C=100
    ),
    "convergence": of("Convergence", "plot_convergence", moons, kernel=RBF(2), C=10),
    "smo-step": of("One step of SMO", "plot_smo_step", few, (8, 4.2), step=5),
    "regions": margin(
        "Many classes", lambda: qpsvm.compare(petals, kernel=RBF(0.5), backends=["smo"])
    ),
    "tube": Entry("Regression", "plot_margin", tube),
    "outliers": Entry("Outliers", "plot_margin", outliers),
    "clusters": Entry("Support-vector clustering", "plot_clusters", clusters),
    "heat-map": Entry("Choosing C and γ", "plot_heat_map", heat_map),
}

INTRODUCTION = """\
# Gallery

Each figure comes from one function of `qpsvm.plots`, which takes your own data and an `ax`;
[docs/plots.md](../docs/plots.md) describes them. The captions are the functions' own.
`python figures/redraw.py` redraws the figures and this page, and `--format pdf --to FOLDER` gives
vector copies. The iris and breast-cancer data are the UCI sets that ship with scikit-learn.
"""


def redraw(name: str, path: Path) -> str:
    """Write one figure, and return its caption."""
    figure, ax = plots.new_figure(GALLERY[name].size, 10)
    axes = np.ravel(GALLERY[name].draw(ax))
    plots.write(figure, path, dpi=150)
    if path.suffix == ".png":  # a palette makes the file a third of the size
        with Image.open(path) as image:
            small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
        small.save(path, optimize=True)
    if len(axes) > 2:  # a sweep: each panel's first sentence, which states its problem
        return " ".join(one.get_label().split(". ")[0] + "." for one in axes)
    return axes[0].get_label()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join([*GALLERY, "smo"]))
    parser.add_argument("--format", choices=["png", "svg", "pdf"], default="png")
    parser.add_argument("--to", type=Path, default=Path(__file__).parent, metavar="FOLDER")
    options = parser.parse_args(arguments)
    if unknown := set(options.names) - {*GALLERY, "smo"}:
        parser.error(f"there is no figure {min(unknown)!r}; --help lists them")
    options.to.mkdir(parents=True, exist_ok=True)
    page = [INTRODUCTION]
    for name in options.names or [*GALLERY, "smo"]:
        if name == "smo":
            path = options.to / ("smo.pdf" if options.format == "pdf" else "smo.gif")
            title, function = "SMO, step by step", "animate_smo"
            caption = plots.animate_smo(few, None, path)
        else:
            path = options.to / f"{name}.{options.format}"
            title, function, caption = (
                GALLERY[name].title,
                GALLERY[name].function,
                redraw(name, path),
            )
        page.append(
            f"## {title}\n\n![{title}]({path.name})\n\n" + f"`{function}`. {caption}".strip() + "\n"
        )
        print(path)
    if not options.names and options.format != "pdf":
        (options.to / "README.md").write_text("\n".join(page), encoding="utf-8")


if __name__ == "__main__":
    main()
