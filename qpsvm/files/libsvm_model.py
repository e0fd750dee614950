"""LIBSVM's model files, in which f(x) = Σ coef · K(sv, x) − rho is positive for the first label."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array
from qpsvm.datasets import Dataset, Numbered
from qpsvm.errors import InputError
from qpsvm.files import sources
from qpsvm.files.matrices import check_width
from qpsvm.files.writing import PathLike
from qpsvm.kernels import RBF, Kernel, Linear, Polynomial, Precomputed, Sigmoid
from qpsvm.model import Model, Task
from qpsvm.model.model import pairwise

_KERNELS: dict[str, tuple[type[Kernel], tuple[str, ...]]] = {
    "linear": (Linear, ()),
    "polynomial": (Polynomial, ("degree", "gamma", "coef0")),
    "rbf": (RBF, ("gamma",)),
    "sigmoid": (Sigmoid, ("gamma", "coef0")),
    "precomputed": (Precomputed, ()),
}
_TASKS: dict[str, Task] = {
    "c_svc": "vote",
    "nu_svc": "vote",
    "one_class": "one-class",
    "epsilon_svr": "regression",
    "nu_svr": "regression",
}


def read_libsvm_model(source: PathLike, n_features: int = 0, first: int = 1) -> Model:
    """The model, with at least `n_features` columns, for the features from `first` (0 or 1) on.

    The file shows neither unless a support vector has those features. Of two classes the later in
    sorted order is +1, as everywhere in qpsvm: `coef` holds αᵢyᵢ and `intercept` is b. More classes
    stay in the file's order, which settles tied votes.
    """
    return from_libsvm_model(sources.read_bytes(source), source, n_features, first)


def from_libsvm_model(raw: bytes, source: PathLike, n_features: int = 0, first: int = 1) -> Model:
    text = sources.as_utf8(raw)[0].decode()
    if not text.startswith("svm_type"):
        raise InputError(f"{source} is no LIBSVM model. Pass the file that svm-train wrote.")
    with sources.damaged(source, LookupError, OverflowError):
        lines = [line.split() for line in text.split("\n") if line.strip()]
        # LIBSVM ends every line, so without that the last number may have lost digits.
        if ["SV"] not in lines or not text.endswith("\n"):
            raise ValueError("it ends too early")
        end = lines.index(["SV"])
        head = {line[0]: line[1:] for line in lines[:end]}
        task, kernel = _TASKS[head["svm_type"][0]], _kernel(head)
        k = int(head["nr_class"][0])
        if len(rows := lines[end + 1 :]) != int(head["total_sv"][0]):
            raise ValueError(f"it has {len(rows)} of {head['total_sv'][0]} support vectors")
        coef = np.array([row[: k - 1] for row in rows], dtype=float).reshape(len(rows), k - 1)
        pairs = [[entry.split(":") for entry in row[k - 1 :]] for row in rows]
        if isinstance(kernel, Precomputed):  # a support vector is 0:i, and picks kernel value i
            pairs = [[[serial, "1"]] for [(_, serial)] in pairs]
        vectors, names = _vectors(pairs, n_features, first)
        b = -np.array(head["rho"], dtype=float)
        if not all(np.isfinite(part).all() for part in (coef, vectors.data, b)):
            raise ValueError("it holds NaN or an infinite value")
        centres = vectors.indices if isinstance(kernel, Precomputed) else None
        model = Model(task, kernel, vectors, coef, b, feature_names=names, centres=centres)
        if task != "vote":  # to LIBSVM a point with f = 0 is an outlier
            return replace(model, coef=coef[:, 0], intercept=b.reshape(()), threshold=math.ulp(0))
        classes, counts = (np.array(head[key], dtype=np.int64) for key in ("label", "nr_sv"))
        if not len(classes) == len(counts) == k or counts.sum() != len(rows):
            raise ValueError("its labels and their counts do not add up")
        if k > 2:
            by_nu = head["svm_type"] == ["nu_svc"]
            return replace(model, coef=pairwise(coef.T, counts), classes=classes, by_nu=by_nu)
        if k == 1:  # it was trained on one class, and predicts that on either side of f = 0
            classes, b = classes.repeat(2), np.zeros(1)
        # At f = 0 LIBSVM predicts its second label.
        sign, tie = (1, 0.0) if classes[0] > classes[1] else (-1, -math.ulp(0))
        model = replace(model, task="binary", classes=np.sort(classes), threshold=tie)
        return replace(model, coef=sign * coef.ravel(), intercept=(sign * b).reshape(()))


def _kernel(head: dict[str, list[str]]) -> Kernel:
    kind, parameters = _KERNELS[head["kernel_type"][0]]
    given = {name: float(head[name][0]) for name in parameters}
    if given.get("gamma") == 0:  # svm-train's default, for a file with no feature but number 0
        given["gamma"] = 1e-300
    return kind(**given)


def _vectors(rows: list[list[list[str]]], n_features: int, first: int) -> tuple[Any, Sequence[str]]:
    """The matrix of these rows of (index, value), and its columns' names if they count from 0."""
    numbers = np.array([int(index) for row in rows for index, _ in row], dtype=np.int64)
    values = [float(value) for row in rows for _, value in row]
    if (first := numbers.min(initial=first)) < 0:
        raise ValueError("it has a negative index")
    check_width(width := max(n_features, numbers.max(initial=first) + 1 - first))
    starts = np.cumsum([0, *map(len, rows)])
    vectors = sparse.csr_array((values, numbers - first, starts), (len(rows), width), dtype=float)
    return vectors, () if first else Numbered(range(width))


def check_libsvm(
    source: Model | Dataset, kernel: Kernel, classes: Array | None, votes: bool
) -> None:
    """Refuse what the format cannot hold, since svm-predict would then be wrong unnoticed."""
    if source.scale is not None:
        cause = "holds no scaling. Leave out `standardize` (scale with svm-scale first)"
    elif type(kernel) not in [kind for kind, _ in _KERNELS.values()]:
        cause = f"cannot hold the kernel {kernel}. Use linear, poly, rbf or sigmoid"
    elif isinstance(kernel, Precomputed) and "x0" in source.feature_names[:1]:
        cause = "counts a precomputed kernel's points from 1. Number them so"
    elif not votes:
        cause = "decides among many classes only by votes of pairs. Train such a model"
    elif classes is not None and not _are_ints(classes):
        cause = "takes only whole numbers as labels. Number the classes"
    else:
        return
    raise InputError(f"A LIBSVM model {cause}, or save in qpsvm's own format.")


def _are_ints(classes: Array) -> bool:
    return classes.dtype.kind in "biuf" and all(c == int(c) and abs(c) < 2**31 for c in classes)


def as_libsvm_model(model: Model) -> str:
    check_libsvm(model, model.kernel, model.classes, model.task not in ("dag", "argmax"))
    if model.task == "binary" and model.classes is not None:
        sign = -1 if model.threshold < 0 else 1  # the class that wins at f = 0 comes second
        coef, b = sign * model.coef[:, None], sign * model.intercept[None]
        model = replace(model, task="vote", coef=coef, intercept=b, classes=model.classes[::-sign])
    name = next(name for name, (kind, _) in _KERNELS.items() if type(model.kernel) is kind)
    classifier = "nu_svc" if model.by_nu else "c_svc"
    kind = {"vote": classifier, "one-class": "one_class"}.get(model.task, "epsilon_svr")
    head: dict[str, Any] = {"svm_type": kind, "kernel_type": name}
    head |= {key: getattr(model.kernel, key) for key in _KERNELS[name][1]}
    k = 2 if model.classes is None else len(model.classes)
    rho = (model.threshold if model.task == "one-class" else 0) - model.intercept
    head |= {"nr_class": k, "total_sv": model.coef.shape[0], "rho": rho}
    if model.classes is None:
        order, coef = np.arange(len(model.coef)), model.coef[:, None]
    else:
        owner, coef = _by_class(model.coef, k)
        order = np.argsort(owner, kind="stable")
        head |= {"label": model.classes.astype(int), "nr_sv": np.bincount(owner, minlength=k)}
    lines = [" ".join(map(str, [key, *np.ravel(value).tolist()])) for key, value in head.items()]
    lines.append("SV")
    vectors, numbers = sparse.csr_array(model.support_vectors), model.feature_numbers
    for i in order:
        at = slice(*vectors.indptr[i : i + 2])
        indices = [numbers[j] for j in vectors.indices[at]]
        pairs = sorted(zip(indices, vectors.data[at].tolist(), strict=True))
        if isinstance(model.kernel, Precomputed):
            pairs = [(0, numbers[model.centres[i]])]
        entries = [f"{index}:{value}" for index, value in pairs]
        lines.append(" ".join([*map(str, coef[i].tolist()), *entries, ""]))
    return "\n".join(lines) + "\n"


def _by_class(coef: Any, k: int) -> tuple[Array, Array]:
    """The inverse of `pairwise`. A vector's class is in all its pairs; in one, the sign decides."""
    entries = sparse.coo_array(coef)
    entries.eliminate_zeros()
    sides = np.array(np.triu_indices(k, 1))[:, entries.col]
    evidence, compact = np.zeros((coef.shape[0], k)), np.zeros((coef.shape[0], k - 1))
    np.add.at(evidence, (entries.row, sides), 2 + np.array([entries.data > 0, entries.data < 0]))
    owner = evidence.argmax(axis=1)
    own = owner[entries.row]
    rival = sides.sum(axis=0) - own
    compact[entries.row, rival - (rival > own)] = entries.data
    return owner, compact
