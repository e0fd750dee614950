"""The model file: a zip archive of model.json and plain .npy arrays. docs/files.md specifies it."""

import json
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import fields, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array
from qpsvm.datasets import Dataset, Numbered
from qpsvm.errors import InputError
from qpsvm.files import sources
from qpsvm.files.fitted import as_model
from qpsvm.files.libsvm_model import as_libsvm_model, from_libsvm_model
from qpsvm.files.writing import PathLike, atomic
from qpsvm.kernels import (
    RBF,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    Product,
    Scaled,
    Sigmoid,
    Sum,
)
from qpsvm.kernels.normalized import Normalized
from qpsvm.model import Model

# Raise this whenever an older release would misread a new file, and keep reading the old ones.
VERSION = 1
_FORMAT = "qpsvm model"
_ARRAYS = "support_vectors", "coef", "intercept", "mean", "scale", "w", "origin", "offset"
_KERNELS: dict[str, Any] = {
    "linear": Linear,
    "poly": Polynomial,
    "rbf": RBF,
    "sigmoid": Sigmoid,
    "sum": Sum,
    "product": Product,
    "scaled": Scaled,
    "normalized": Normalized,
}


def is_libsvm_name(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".libsvm"


def save_model(
    fitted: object,
    path: PathLike,
    data: Dataset | None = None,
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Save a Model, a Solution, an estimator, or a pipeline of StandardScaler and an estimator.

    A path that ends in .libsvm gets LIBSVM's format. `data` gives an estimator the names and the
    scaling of the Dataset that it was fitted on.
    """
    model = as_model(fitted, data)
    model.require_consistent()
    with atomic(path, inputs) as scratch:
        if is_libsvm_name(path):
            scratch.write_text(as_libsvm_model(model), encoding="ascii", newline="\n")
        else:
            _write(model, scratch)


def _write(model: Model, path: Path) -> None:
    # On a row of kernel values f is linear, with support vectors that each pick one value.
    if precomputed := isinstance(model.kernel, Precomputed):
        picks = sparse.eye_array(model.n_features, format="csr")[model.centres]
        model = replace(model, kernel=Linear(), support_vectors=picks)
    arrays: dict[str, Array] = {}
    shapes = {}
    for name in _ARRAYS:
        if sparse.issparse(value := getattr(model, name)):
            value, shapes[name] = sparse.csr_array(value), list(map(int, value.shape))
            arrays |= {f"{name}.{k}": getattr(value, k) for k in ("data", "indices", "indptr")}
        elif value is not None:
            arrays[name] = value
    classes = None if model.classes is None else model.classes.tolist()
    if not all(isinstance(name, str | int | float) for name in classes or ()):
        raise InputError("A model file takes text or numbers as classes. Convert the labels.")
    head = {"format": _FORMAT, "version": VERSION, "kernel": describe_kernel(model.kernel)}
    head |= {key: getattr(model, key) for key in ("task", "label_name", "columns", "units")}
    head |= {"classes": classes, "threshold": model.threshold, "precomputed": precomputed}
    head |= {"feature_names": list(model.feature_names), "arrays": list(arrays), "sparse": shapes}
    head |= {"numbered": isinstance(model.feature_names, Numbered), "by_nu": model.by_nu}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("model.json", json.dumps(head, indent=1))
        for name, array in arrays.items():
            np.save(member := BytesIO(), array, allow_pickle=False)
            archive.writestr(f"{name}.npy", raw := member.getvalue(), _compression(raw))


def _compression(raw: bytes) -> int:
    """Pixels and counts shrink to a fraction. Measured values barely do, and take long to try."""
    sample = raw[len(raw) // 2 : len(raw) // 2 + 4096]
    shrinks = 2 * len(zlib.compress(sample, 1)) < len(sample)
    return zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED


def describe_kernel(kernel: Any) -> Any:
    """The kernel as JSON: its name and its parameters."""
    if not isinstance(kernel, Kernel):
        return int(kernel) if isinstance(kernel, int) else float(kernel)
    for name, kind in _KERNELS.items():
        if type(kernel) is kind:
            parts = {
                f.name: describe_kernel(getattr(kernel, f.name)) for f in fields(_KERNELS[name])
            }
            return {"name": name, **parts}
    raise InputError(
        f"A model file cannot hold the kernel {kernel}, as it holds no code. Use pickle."
    )


def kernel_from(described: Any) -> Any:
    """The inverse of `describe_kernel`."""
    if not isinstance(described, dict):
        return described
    parts = {key: kernel_from(part) for key, part in described.items() if key != "name"}
    return _KERNELS[described["name"]](**parts)


def load_model(source: PathLike) -> Model:
    """A model that `save_model`, `qpsvm train` or LIBSVM wrote. No code in the file is run."""
    raw = sources.read_bytes(source)
    if b"svm_type" in raw[:16]:
        return from_libsvm_model(raw, source)
    with sources.damaged(source, LookupError, TypeError, AttributeError, MemoryError):
        archive = zipfile.ZipFile(BytesIO(raw)) if "model.json" in sources.members(raw) else None
        head = json.loads(archive.read("model.json")) if archive else {}
        if archive is None or head.get("format") != _FORMAT:
            raise InputError(f"{source} is no model. Pass a file from `qpsvm train` or LIBSVM.")
        if head["version"] > VERSION:
            raise InputError(
                f"{source} has format version {head['version']}, and this qpsvm reads up to "
                f"{VERSION}. Upgrade qpsvm."
            )
        arrays = {name: _array(archive.read(f"{name}.npy")) for name in head["arrays"]}
        for name, shape in head["sparse"].items():
            parts = tuple(arrays.pop(f"{name}.{k}") for k in ("data", "indices", "indptr"))
            arrays[name] = matrix = sparse.csr_array(parts, shape=tuple(shape))
            matrix.check_format()  # compiled code will trust these indices
        model = Model(
            task=head["task"],
            kernel=kernel_from(dict(head["kernel"])),
            classes=None if head["classes"] is None else np.array(head["classes"]),
            feature_names=tuple(map(str, head["feature_names"])),
            label_name=str(head["label_name"]),
            columns=tuple(map(str, head["columns"])),
            threshold=float(head["threshold"]),
            units=tuple(map(str, head.get("units", ()))),
            by_nu=bool(head.get("by_nu")),
            **arrays,
        )
        if head.get("numbered"):
            model = replace(model, feature_names=Numbered(model.feature_numbers))
        if head.get("precomputed"):
            model = replace(model, kernel=Precomputed(), centres=model.support_vectors.indices)
        model.require_consistent()
        return model


def _array(raw: bytes) -> Array:
    array: Array = np.load(BytesIO(raw), allow_pickle=False)
    if array.dtype.kind not in "if" or not np.isfinite(array).all():
        raise ValueError("an array is not all finite numbers")
    return array
