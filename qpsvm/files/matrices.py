"""Data that come as X and y already: LIBSVM text, and the arrays of NumPy and MATLAB."""

import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any, Self

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, as_matrix, dense
from qpsvm.datasets import Dataset, Numbered, listed
from qpsvm.errors import InputError, TooLarge
from qpsvm.files import sources
from qpsvm.files.names import find, split, tidy
from qpsvm.files.sparse_rows import parse_rows
from qpsvm.files.tables import Table
from qpsvm.files.writing import PathLike

FEATURE_LIMIT = 10**8  # the highest index: w and the column statistics are dense vectors

_SPARSE_ROW = re.compile(rb"((\d+(,\d+)+|[^\s:,;]+)\s+)?(qid|\d+):[^\s:,;]+(\s+\d+:\S+)*")
# A line's label, if it has one. A word alone on its line is none.
_LABEL = re.compile(rb"(?m)^[ \t]*(?=[^\s#])([-+.\d?]+(?![^\s#])|[^\s:,#]+(?=[ \t]+\w+:))?")
# Version 4 has no signature: it opens with five int32, of which the fourth is 0 or 1.
_MAT = re.compile(rb"MATLAB \d\.\d MAT|..\0\0.{8}[\0\1]\0\0\0.\0\0\0[A-Za-z]", re.DOTALL)


@dataclass(frozen=True, eq=False)
class FileData(Dataset):
    """Data with what else their file knew."""

    columns: tuple[str, ...] = ()  # the names of all of a table's columns
    groups: Array | None = None  # for ranking: only rows of one group are compared
    units: tuple[str, ...] = ()  # for each feature, the unit that its cells carried

    def rows(self, rows: Array) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return replace(super().rows(rows), groups=groups)


def check_width(width: int) -> None:
    if width > FEATURE_LIMIT:
        raise TooLarge(
            f"The file has feature {width:,}; the limit is {FEATURE_LIMIT:,}. Number the features "
            "that occur from 1."
        )


def is_libsvm(text: bytes) -> bool:
    """Whether most of the first lines are `label index:value …`. A lone label is a row of zeros."""
    head = text[: max(2**14, text.find(b"\n", 2**14))]
    lines = [line.partition(b"#")[0].strip() for line in head.split(b"\n")]
    fits = [bool(_SPARSE_ROW.fullmatch(line)) for line in lines if re.search(rb"[\s:,;]", line)]
    return 2 * sum(fits) >= max(1, len(fits))


def from_libsvm(text: bytes) -> FileData:
    """Feature k of the file is named xk, whether the file counts from 0 or from 1."""
    parsed, labels = parse_rows(text), None
    if parsed is None:  # the labels may be words, or absent
        labels, text = [label.decode() for label in _LABEL.findall(text)], _LABEL.sub(b"0 ", text)
        parsed = parse_rows(text)
    if parsed is None:
        lines = text.split(b"\n")
        broken = bisect_left(
            range(len(lines)), True, key=lambda n: not parse_rows(b"\n".join(lines[: n + 1]))
        )
        raise InputError(
            f"Line {broken + 1} is not `label index:value …` with one label, rising indices and "
            f"finite values. Repair it, or pass `skip_lines={broken + 1}`."
        )
    X, y, qid = parsed
    check_width(X.shape[1] - 1)
    if len(qid) not in (0, len(y)):
        raise InputError("Some rows have a qid and some have none. Give every row one.")
    groups, notes = (qid, ("Only a ranking uses the rows' qid.",)) if len(qid) else (None, ())
    first = 0 if (X.indices == 0).any() else 1
    names = () if first else Numbered(range(X.shape[1]))
    X = sparse.csr_array(
        (X.data, X.indices - first, X.indptr), (len(y), max(1, X.shape[1] - first))
    )
    if labels is not None:
        y = np.array(labels if any(labels) else [])
    return FileData(X, y, names, notes=notes, groups=groups)


def as_gram(data: Dataset) -> Dataset:
    """The Gram matrix, if these are LIBSVM's precomputed rows `label 0:i 1:K(xᵢ, x₁) …`.

    They may be any of the points, in any order. Other data come back as they are.
    """
    if not isinstance(data.feature_names, Numbered):
        return data
    X, serials = data.X, dense(data.X[:, :1]).ravel()
    if not (serials == np.clip(serials.round(), 1, X.shape[1] - 1)).all() or not np.ptp(serials):
        return data
    serials = serials.astype(int)
    K = dense(X[:200, serials[:200]])
    symmetric = np.allclose(K, K.T, atol=0) and 2 * np.count_nonzero(K.diagonal()) >= len(K)
    square = 2 < len(set(serials)) == len(serials) == X.shape[1] - 1
    if not (symmetric or square):
        return data
    names = Numbered(serials.tolist())
    notes = (*data.notes, "Read a precomputed kernel. If these are features, pass `ignore=x0`.")
    return replace(data, X=dense(X[:, serials]), feature_names=names, precomputed=True, notes=notes)


def named_arrays(raw: bytes, source: PathLike) -> dict[str, Any]:
    """The variables of a .mat, .npz or .npy file. A file of another kind has none."""
    if raw.startswith((b"MATLAB 7.3", b"\x89HDF", b"# Created by Octave", b"Octave-1-")):
        raise InputError(f"{source} is in HDF5 or Octave's format. Save it with save(..., '-v7').")
    with sources.damaged(source, TypeError, IndexError, MemoryError):
        if _MAT.match(raw):
            from scipy.io import matlab

            with sources.damaged(source, matlab.MatReadError):
                stored = matlab.loadmat(BytesIO(raw), spmatrix=False)
            for matrix in filter(sparse.issparse, stored.values()):
                matrix.tocsc().check_format()
            return {name: value for name, value in stored.items() if name[0] != "_"}
        try:
            if raw.startswith(b"\x93NUMPY"):
                return {"array": np.load(BytesIO(raw), allow_pickle=False)}
            is_npz = {name[-4:] for name in sources.members(raw)} == {".npy"}
            return dict(np.load(BytesIO(raw), allow_pickle=False)) if is_npz else {}
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise InputError(
                f"{source} holds Python objects, which are unsafe to load. Save numbers, or text "
                "with .astype(str)."
            ) from None


def from_arrays(arrays: dict[str, Any], sheet: str | None) -> Table | Dataset:
    """X and y among a file's variables. Without labels, y is empty. A lone matrix is a table."""
    names = tuple(map(tidy, _vector(arrays.pop("feature_names", ()))))
    x_key, y_key = _choose(arrays, split(sheet))
    X, y = arrays[x_key], _vector(arrays.get(y_key, ()))
    sources.check_size(8 * X.size)
    plain = X.size and X.ndim in (1, 2) and X.dtype.kind in "biufU"
    if plain and len(arrays) == 1 and x_key.lower() != "x" and not names:
        cells = dense(X).reshape(X.shape[0], -1).astype(object if X.dtype.kind == "U" else float)
        header = [f"x{j + 1}" for j in range(cells.shape[1])]
        lines = np.arange(1, len(cells) + 1)
        return Table(header, list(cells.T), lines, set(range(len(header))), None, ())
    others = [key for key in arrays if key not in (x_key, y_key)]
    notes = [f"Read {x_key}, and left out {listed(others)} (see `sheet`)."] if others else []
    if y_key:
        n, shape = len(y), arrays[y_key].shape
        either_way = X.shape == (n, n) and shape == (1, n) and abs(X - X.T).max() > 0
        if either_way or n not in shape or n not in X.shape[:1] + X.shape[-1:]:
            raise InputError(
                f"{x_key} has shape {X.shape}, and {y_key} {shape}. Save one point per row, and "
                "a column with one label per row."
            )
        X = X if X.shape[0] == n else X.T
    X = as_matrix(X.reshape(len(X), -1) if X.ndim > 2 and X.size else X, x_key)
    names = names if len(names) == X.shape[1] else ()
    return Dataset(X, y, names, notes=tuple(notes), precomputed=x_key in ("K", "gram"))


def _choose(arrays: dict[str, Any], asked: list[str]) -> tuple[str, str]:
    """The names of X and y, or "" for no y. Names decide, and then shapes if only one pair fits."""
    keys = list(arrays)
    points, labels = _splits(keys, "x|data|features?|arr_0"), _splits(keys, "y|labels?|targets?")
    xs = [points.get(name) or keys[find(name, keys, "array", "`sheet`")] for name in asked]
    if len(xs) == 2:
        return xs[0], xs[1]
    vectors = [key for key in keys if sum(size > 1 for size in arrays[key].shape) < 2]
    xs = xs or [points[part] for part in ("", "train") if part in points] or list(points.values())
    xs = xs or [key for key in keys if key not in vectors] or keys
    if len(xs) == 1:
        shape = arrays[xs[0]].shape
        ys = [key for part, key in labels.items() if not points or points.get(part) == xs[0]]
        # Another value for each point may be the label or a weight, so it is not passed over.
        rest = set(vectors).difference(xs, labels.values(), points.values())
        ys += [key for key in rest if np.prod(arrays[key].shape) in shape[:1] + shape[-1:]]
        like_qp = ys and shape[:1] == shape[1:] and not (points or labels)
        if len(ys) < 2 and not like_qp:
            return xs[0], ys[0] if ys else ""
    raise InputError(
        f"The file holds {listed(keys, 20)}. Name the points and their labels, as in `sheet=X,y`. "
        "A QP is for `qpsvm solve`, and needs P and q, or H and f."
    )


def _splits(keys: list[str], role: str) -> dict[str, str]:
    """The variables in this role by their split: "test" for X_test, Xtest or testX; "" for X."""
    pattern = rf"(train|test|val)?_?(?:{role})(?:_(\w+)|(train|test|val|\d+))?"
    found = {key: re.fullmatch(pattern, key.lower()) for key in keys}
    return {"".join(match.groups("")): key for key, match in found.items() if match}


def _vector(values: Any) -> Array:
    values = dense(values).ravel()
    if values.dtype.kind in "OV":  # MATLAB's cell array, in which each cell is an array itself
        return np.array([" ".join(map(tidy, np.ravel(cell))) for cell in values])
    return np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values
