"""A linear model's w by feature name, in the units that were solved and in the user's."""

import numpy as np

from qpsvm.arrays import Array
from qpsvm.datasets import Dataset
from qpsvm.text import Table, count, figure, shortened

STANDARDISED = (
    "The features were standardised to mean 0 and standard deviation 1. The numbers above, and all "
    "distances, are in those units."
)
_NOISE = 1e-12  # of the largest weight; anything smaller is rounding


def weight_parts(data: Dataset, w: Array, b: Array, most: int) -> list[str | Table]:
    """A line for each feature, or for the `most` with the largest weights, and a last one for b.

    w has a row for each score, which is one, or one a class. b has an entry for each, or none.
    With x = (original − mean)/scale, the same f has the weights w/scale on the original features,
    and the intercept b − Σ w·mean/scale.
    """
    size = abs(w).max(axis=0)
    w = np.where(abs(w) > _NOISE * size.max(), w, 0.0)
    note, shown = "The weights w by feature.", np.arange(len(size))
    if len(size) > most:
        note = f"The {most} largest weights in w, of {count(len(size), 'feature')}."
        shown = np.argsort(-size, kind="stable")[:most]
    names = shortened([data.feature_name(k) for k in shown.tolist()]) + ["(intercept b)"] * bool(
        len(b)
    )
    scores = ["w"] if len(w) == 1 else [f"w of {name}" for name in shortened(data.classes.tolist())]

    def table(headings: list[str], weights: Array, intercepts: Array) -> Table:
        lines = np.vstack([weights.T[shown], *intercepts[None][: len(b)]])
        rows = zip(names, lines, strict=True)
        return Table(
            [headings, *([name, *(figure(v, ".6g") for v in line)] for name, line in rows)]
        )

    if data.scale is None or data.mean is None:
        return [note, table(["feature", *scores], w, b)]
    original = w / data.scale
    at_zero = b - original @ data.mean if len(b) else b
    if len(w) == 1:
        note += " Both columns give the same f: on standardised features, and on the original ones."
        headings = ["feature", "w, standardised", "w, original units"]
        return [note, table(headings, np.r_[w, original], np.r_[b, at_zero])]
    return [
        f"{note} On the standardised features:",
        table(["feature", *scores], w, b),
        "The same scores, on the features in their original units:",
        table(["feature", *scores], original, at_zero),
    ]
