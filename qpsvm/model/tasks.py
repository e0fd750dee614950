"""What a machine's f means, and the prediction that follows from it.

    binary      one f; classes[1] where f > threshold, which is 0 but for ties, else classes[0]
    vote, dag   one f per pair of classes i < j, positive for i; by majority, or by elimination
    argmax      one f per class; the largest wins
    one-class   one f; +1 where f ≥ threshold, else −1 for an outlier
    regression, ranking   f is the prediction

Pairs are numbered as in LIBSVM: (0, 1), (0, 2), …, (k − 2, k − 1). Ties go to the earlier class.
"""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import numpy as np

from qpsvm.arrays import Array

Task: TypeAlias = Literal["binary", "vote", "dag", "argmax", "regression", "one-class", "ranking"]
CLASSIFYING = "binary", "vote", "dag", "argmax"


def decide(task: Task, f: Array, classes: Array | None = None, threshold: float = 0.0) -> Array:
    """The predictions that these decision values give."""
    if classes is None:
        return np.where(f >= threshold, 1, -1) if task == "one-class" else f
    if task == "binary":
        winner = (f > threshold).astype(int)
    elif task == "argmax":
        winner = f.argmax(axis=1)
    elif task == "vote":
        winner = votes(len(classes), f > 0).argmax(axis=1)
    else:
        winner = _last_standing(len(classes), f)
    return np.asarray(classes[winner])


def pair_number(k: int, i: Any, j: Any) -> Any:
    """The number of the pair of classes i and j, in either order."""
    first, second = np.minimum(i, j), np.maximum(i, j)
    return first * (2 * k - first - 3) // 2 + second - 1


def rivals(k: int) -> Array:
    """For each class, the k − 1 others in ascending order."""
    places = np.arange(k - 1)
    return np.asarray(places + (places >= np.arange(k)[:, None]))


def against_later(k: int, f: Array) -> Iterator[tuple[int, Array]]:
    """Each class i but the last, with its columns of f against the classes after it."""
    start = 0
    for i in range(k - 1):
        yield i, f[:, start : start + k - 1 - i]
        start += k - 1 - i


def lead(k: int, f: Array) -> Array:
    """For each class, the sum of its pairs' values of f, taken as positive for that class."""
    total = np.zeros((len(f), k), order="F")
    for i, block in against_later(k, np.asfortranarray(f)):
        total[:, i] += block.sum(axis=1)
        total[:, i + 1 :] -= block
    return total


def votes(k: int, earlier_wins: Array) -> Array:
    """How many of its pairs each class wins. Class j has j pairs that it wins unless it loses."""
    return np.asarray(lead(k, earlier_wins) + np.arange(k))


def _last_standing(k: int, f: Array) -> Array:
    """The decision DAG of Platt, Cristianini and Shawe-Taylor (2000).

    The first and the last of the classes that are left meet, and the loser goes.
    """
    low, high = np.zeros(len(f), int), np.full(len(f), k - 1)
    for _ in range(k - 1):
        holds = f[np.arange(len(f)), pair_number(k, low, high)] > 0
        low, high = low + ~holds, high - holds
    return low
