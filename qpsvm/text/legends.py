"""The words of the figures, which a notation may replace."""

from collections.abc import Mapping
from difflib import get_close_matches

from qpsvm.errors import InputError

WORDS = (
    # the margin plot
    "class", "boundary", "margins", "support vector", "free SV", "bounded SV", "slack", "width",
    "unmarked", "no boundary", "slice", "logarithmic beyond", "leading direction orthogonal to",
    "Not certified optimal",
    # no hard margin, and the hulls
    "witness rows", "in both hulls", "not separable", "feature space, direction",
    "closest points", "apart",
    # other models
    "misclassified", "principal direction", "inlier", "outlier", "cluster", "tube", "prediction",
    "pair", "pairs", "constraint", "constraints", "target", "above", "below", "in order of margin",
    # separators, the lift, the sweep and the path
    "SVM", "perceptron", "another", "margin", "unfinished", "separating plane", "height", "mean",
    "support vectors", "not certified", "hard margin", "the bound",
    # SMO
    "Step", "rows", "and", "dual", "violation", "feasible segment", "unclipped optimum", "far off",
    "before", "after", "of row", "Clipped to the box", "Not clipped",
    # agreement and convergence
    "Verdict", "SVs", "own KKT", "rows moved", "interior point", "ADMM", "SMO", "iterations",
    "largest KKT residual",
)  # fmt: skip


def checked_words(words: object) -> dict[str, str]:
    """A copy of a table of translations. A misspelt key would silently leave English behind."""
    if not isinstance(words, Mapping) or not all(isinstance(v, str) for v in words.values()):
        raise InputError('words must be a table of texts, with lines such as slack = "Schlupf".')
    if unknown := [key for key in words if key not in WORDS]:
        near = get_close_matches(str(unknown[0]), WORDS, n=1, cutoff=0)[0]
        raise InputError(
            f"No figure says {unknown[0]!r}. Did you mean {near!r}? qpsvm.Notation.WORDS lists all."
        )
    return dict(words)
