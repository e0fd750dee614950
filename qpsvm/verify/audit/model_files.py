"""The answers inside a LIBSVM model file. It records no C, ε, ν or tol, so they are read off α."""

from collections import defaultdict, deque
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, as_matrix
from qpsvm.check.certificate import Candidate
from qpsvm.check.tolerances import OWN
from qpsvm.datasets import Dataset, as_dataset
from qpsvm.errors import InputError
from qpsvm.kernels import Kernel, as_kernel
from qpsvm.model import Model
from qpsvm.problem.base import unlabelled
from qpsvm.problem.one_class import one_class
from qpsvm.problem.regression import regression
from qpsvm.solving.submission import Submission
from qpsvm.verify.audit.fitted import Fitted, Stated, on_rows, one_against_one, require_classes
from qpsvm.verify.audit.hypotheses import NEAR

_SAME = 1e-6  # the relative difference of C from itself as LIBSVM prints it


def model_type(path: Any) -> str:
    """The svm_type on the first line of a LIBSVM model."""
    from qpsvm.files import sources

    if (raw := sources.read_bytes(path)).startswith(b"PK"):  # as our own model files do
        raise InputError(f"{path} is no LIBSVM model. Save the model as NAME.libsvm.")
    words = sources.as_utf8(raw)[0][:80].decode(errors="replace").split()
    return words[1] if words[:1] == ["svm_type"] and len(words) > 1 else ""


def read_model_file(path: Any, X: Any, y: Any, stated: Stated) -> list[Fitted]:
    """Its machines, held to svm-train's default tol."""
    from qpsvm.files import read_libsvm_model

    kind = model_type(path)
    data = unlabelled(X, None)[0] if kind == "one_class" else as_dataset(X, y, as_matrix)
    from_zero = data.feature_name(0) == "x0" and not data.precomputed
    model = read_libsvm_model(path, data.X.shape[1], first=0 if from_zero else 1)
    if model.n_features != data.X.shape[1]:
        raise InputError(f"{path} has more features than these data. Pass its training data.")
    if not (weights := stated.row_weights(len(data.y))).all():
        raise InputError("svm-train takes no weight of 0. Drop those rows.")
    kernel = as_kernel(stated.kernel or model.kernel)
    if model.classes is not None:
        stated.refuse_idle("a classifier", "C")
        return _classifier(model, data, kernel, weights, stated, by_nu=kind == "nu_svc")
    coef = np.zeros(len(data.y))
    coef[_rows(model, data, model.coef)] = model.coef
    if model.task == "one-class":
        stated.refuse_idle("one class", "nu")
        nu = min(1.0, coef.sum() / weights.sum()) if stated.nu is None else stated.nu
        problem = one_class(data, kernel, nu, weights)
        unknown = {"ν": stated.nu}
        given = Submission.of(problem, coef=coef, b=model.intercept)
    else:
        stated.refuse_idle("regression", "C", "epsilon")
        C, epsilon = _tube(model, data, coef / weights, stated)
        unknown = {"C": stated.C, "ε": stated.epsilon}
        tube = regression(data, None, kernel, C, epsilon, weights)
        given = Submission.of(tube, coef=coef, b=model.intercept)
    notes = _read_off(unknown)
    if kind == "nu_svr":
        notes = ("This ν-SVR is audited as the ε-SVR with the same optimum.", *notes)
    return [Fitted(given, OWN, by_libsvm=True, notes=notes)]


def _read_off(stated: dict[str, float | None]) -> tuple[str, ...]:
    names = [name for name, value in stated.items() if value is None]
    return tuple(f"A LIBSVM model records no {name}, so it is read off α." for name in names)


def _tube(model: Model, data: Dataset, coef: Array, stated: Stated) -> tuple[float, float]:
    """C and ε. Rows below the bound lie within the tube, and no support vector lies inside it."""
    misses = as_matrix(data.y, "y")[:, 0] - model.decision_function(data.X)
    outward = np.where(coef == 0, abs(misses), np.sign(coef) * misses)
    top = float(abs(coef).max())
    inner = outward[(abs(coef) < top) | (coef == 0)].max(initial=0)
    outer = outward[coef != 0].min(initial=outward.max())
    epsilon = max(0.0, float(inner + outer) / 2) if stated.epsilon is None else stated.epsilon
    bounded = top > 0 and (outward[abs(coef) == top] > epsilon + OWN).any()
    return stated.C or (top if bounded else max(1.0, top)), epsilon


def _classifier(
    model: Model, data: Dataset, kernel: Kernel, weights: Array, stated: Stated, by_nu: bool
) -> list[Fitted]:
    assert model.classes is not None
    require_classes(model.classes, data)
    coef, b = model.coef, np.ravel(model.intercept)
    if model.task == "binary":  # f > 0 means the second class, and of a pair the first
        coef, b = -coef[:, None], -b
    entries, owners = sparse.coo_array(coef), np.zeros(coef.shape[0], int)
    sides = np.array(np.triu_indices(len(model.classes), 1))
    owners[entries.row] = sides[(entries.data < 0).astype(int), entries.col]
    try:
        rows = _rows(model, data, np.ones(len(owners)), model.classes[owners])
    except InputError:
        _rows(model, data, np.ones(len(owners)))  # fails too, unless only the classes differ
        hint = " svm-train also ends so when ν is too small for the data." if by_nu else ""
        raise InputError(
            "The signs of the model's coefficients are not those of its support vectors' classes. "
            f"Pass the labels that it was trained on.{hint}"
        ) from None
    coef = on_rows(coef, rows, len(data.y))
    answers = one_against_one(data, kernel, 1.0, weights, model.classes, coef, b)
    if by_nu:  # each pair has its own C
        return [_by_nu(name, _priced([given], stated.C)[0]) for name, given in answers.items()]
    priced, notes = _priced(list(answers.values()), stated.C), _read_off({"C": stated.C})
    return [
        Fitted(given, OWN, name, by_libsvm=True, notes=notes)
        for name, given in zip(answers, priced, strict=True)
    ]


def _by_nu(name: str, given: Submission) -> Fitted:
    """svm-train solves ν-SVC with margins of 1/C and rescales, which multiplies its tol by C."""
    p = given.problem
    C = float(p.C.max())
    tol = max(OWN, float(f"{1.05 * OWN * C:.2g}"))  # rounded upward
    note = (
        f"This ν-SVC is audited as the C-SVC with the same optimum, C = {C:.4g}. svm-train's "
        "tolerance applies to margins of 1/C, so it counts C times here."
    )
    excuse = ""
    if tol > NEAR or np.count_nonzero(given.alpha == p.C) < 2:  # the true C may be larger
        excuse = f"svm-train multiplies the error of this ν-SVC by its C, which is {C:.3g} or more"
    return Fitted(given, min(tol, NEAR), name, by_libsvm=True, notes=(note,), excuse=excuse)


def _priced(answers: list[Submission], C: float | None) -> list[Submission]:
    """The answers with C, unless it is stated, and with svm-train's -w if α shows that it had any.

    Where a class's largest α lies inside the margin, it is at that class's bound.
    """
    labels, sizes, margins = [], [], []
    for given in answers:
        p = given.problem
        assert given.b is not None
        answer = Candidate.of(p, given.alpha, 0)
        labels.append(p.data.y)
        sizes.append(answer.alpha / p.C)
        margins.append(answer.with_offset(given.b + answer.shift).margins)
    size, (classes, code) = np.concatenate(sizes), np.unique(np.hstack(labels), return_inverse=True)
    tops = np.array([size[code == k].max() for k in range(len(classes))])
    inside = (size == tops[code]) & (size > 0) & (np.concatenate(margins) < 1 - OWN)
    bounded = np.isin(np.arange(len(classes)), code[inside])
    C = C or float(tops.max() if bounded.any() else max(1, tops.max()))
    bounds = np.where(bounded, tops, C)
    if not ((bounded & (tops < tops.max())).any() and np.isclose(bounds, C, _SAME, 0).any()):
        bounds = np.full(len(classes), C)
    return [
        replace(
            given, problem=given.problem.with_C(given.problem.C * bounds[classes.searchsorted(y)])
        )
        for given, y in zip(answers, labels, strict=True)
    ]


def _rows(model: Model, data: Dataset, coef: Array, labels: Array | None = None) -> Array:
    """A distinct row of the data for each support vector, which has this class if any.

    LIBSVM writes them with 8 digits. Among copies of a point in regression, the largest
    coefficient belongs to the highest target.
    """
    if model.centres is not None:  # a precomputed kernel's are row numbers
        return np.asarray(model.centres)
    wanted = np.zeros(len(coef)) if labels is None else labels
    groups = np.zeros(len(data.y)) if labels is None else data.y
    for digits in 17, 8:
        copies: dict[Any, deque[int]] = defaultdict(deque)
        keys = _keys(data.X, groups, digits)
        for row in np.argsort(data.y, kind="stable") if labels is None else range(len(keys))[::-1]:
            copies[keys[row]].append(row)
        keys, rows = _keys(model.support_vectors, wanted, digits), np.zeros(len(coef), int)
        try:
            for k in np.argsort(-abs(coef), kind="stable"):
                rows[k] = copies[keys[k]].pop() if coef[k] > 0 else copies[keys[k]].popleft()
        except IndexError:
            continue
        return rows
    raise InputError(
        "The model has support vectors that are not rows of the data. Pass the data that it was "
        "trained on, with the same scaling."
    )


def _keys(X: Points, labels: Array, digits: int) -> list[tuple[Any, bytes, bytes]]:
    """For each row its class, its non-zero columns, and their values to this many digits."""
    X = sparse.csr_array(X).sorted_indices()
    X.eliminate_zeros()
    distinct, where = np.unique(X.data, return_inverse=True)
    values = np.array([float(f"{value:.{digits}g}") for value in distinct.tolist()])[where]
    columns, spans = X.indices.astype(np.int64), map(slice, X.indptr[:-1], X.indptr[1:])
    return [
        (label, columns[span].tobytes(), values[span].tobytes())
        for label, span in zip(labels.tolist(), spans, strict=True)
    ]
