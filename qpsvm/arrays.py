"""Array types, and the checks that users' numbers pass on their way in."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from qpsvm.errors import InputError, TooLarge

Array: TypeAlias = NDArray[Any]
# What a kernel takes: a dense or CSR matrix with a row per point, or an array of other objects.
Points: TypeAlias = Any

EPS = float(np.finfo(float).eps)
# No single dense array may pass this many bytes: a Gram matrix of about 23,000 points.
DENSE_LIMIT = 4 * 2**30


def frozen(values: Any, dtype: Any = float) -> Array:
    """A read-only view, which leaves the caller's own array writable."""
    view = np.asarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def check_dense(rows: int, columns: int, what: str) -> None:
    """Refuse a dense matrix past the limit before it is allocated."""
    if 8 * rows * columns > DENSE_LIMIT:
        raise TooLarge(
            f"{what} would be {rows:,} × {columns:,} ({8 * rows * columns / 2**30:.1f} GB; the "
            f"limit is {DENSE_LIMIT / 2**30:g} GB). Use KernelDual with the smo backend, which "
            "never stores it."
        )


def dense(matrix: Any) -> Array:
    if sparse.issparse(matrix):
        check_dense(matrix.shape[0], matrix.shape[-1], "A dense copy of the sparse matrix")
        return np.asarray(matrix.toarray())
    return np.asarray(matrix)


def scale_rows(factors: Array, matrix: Points) -> Points:
    """diag(factors) · matrix, dense or sparse as it came."""
    if sparse.issparse(matrix):
        return sparse.csr_array(sparse.diags_array(factors) @ matrix)
    return factors[:, None] * matrix


def squared_norms(X: Points) -> Array:
    """‖xᵢ‖² for every row."""
    if sparse.issparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.asarray(np.einsum("ij,ij->i", X, X))


def median_row(X: Points) -> Array:
    """A point amid the data to use as the origin.

    Each entry is a value of its column, so whole numbers shift exactly, and a column that is
    mostly zero stays sparse.
    """
    sample = X[:: max(1, X.shape[0] // 128)]
    columns: Any = slice(None)
    if sparse.issparse(X):
        filled = np.bincount(sample.indices, minlength=X.shape[1])
        columns = np.flatnonzero(2 * filled >= sample.shape[0])
    origin = np.zeros(X.shape[1])
    origin[columns] = np.sort(dense(sample[:, columns]), axis=0)[(sample.shape[0] - 1) // 2]
    return origin


def shifted(X: Points, origin: Array) -> Points:
    """X − origin, dense or sparse as it came."""
    if not origin.any():
        return X
    if sparse.issparse(X):
        return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None])
    return X - origin


def entry_noise(K: Array) -> float:
    """The relative error that rounding may have left in a computed matrix.

    It is float32's if every entry is a float32 number and some are too long to have been typed.
    """
    sample = K.flat[:: K.size // 997 + 1]
    if not abs(sample).max() < 2**127 or (sample != sample.astype(np.float32)).any():
        return 8 * EPS
    short = (np.frexp(sample)[0] * 2**16 % 1 == 0) | (sample == sample.round(3))
    return 8 * EPS if short.all() else 2.0**-22


def nonzeros(vector: Array) -> tuple[Array, Array]:
    """The places and the values of a vector's non-zeros."""
    places = np.flatnonzero(vector != 0)
    return places, vector[places]


def stacked(rows: Iterable[tuple[Array, Array]], width: int) -> Points:
    """The sparse matrix whose rows have these `nonzeros`. scipy's own ways take far longer."""
    places, values = zip(*rows, strict=True)
    ends = np.cumsum([0, *map(len, places)])
    parts = np.concatenate(values), np.concatenate(places), ends
    return sparse.csr_matrix(parts, (len(places), width))


def mostly_unused(X: Points) -> bool:
    """Whether vectors of X's width would take far more memory than X does."""
    return bool(sparse.issparse(X) and X.shape[1] > max(100_000, 10 * X.nnz))


def used_columns(X: Points, spare: int = 0) -> tuple[Array, Points]:
    """The columns in which a sparse X has entries, and X with only those and `spare` empty ones."""
    columns, places = np.unique(X.indices, return_inverse=True)
    shape = X.shape[0], len(columns) + spare
    return columns, sparse.csr_array((X.data, places, X.indptr), shape)


def numbered(keys: Iterable[Hashable]) -> Array:
    """A number from 0 per key, the same for equal keys."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def scale_gamma(X: Points, weights: Array | None = None) -> float:
    """scikit-learn's gamma="scale": 1 / (features × the variance of all entries).

    A row of weight 2 counts as two rows.
    """
    d = X.shape[1]
    mean = np.average(np.asarray(X.sum(axis=1)).ravel(), weights=weights) / d
    if sparse.issparse(X):
        spread = np.average(squared_norms(X), weights=weights) - d * mean**2
    else:
        spread = np.average(squared_norms(X - mean), weights=weights)
    return float(1 / spread) if spread > 0 else 1.0


def as_matrix(X: Any, name: str = "X") -> Points:
    """Finite float64 rows, dense or CSR. A flat list is one feature."""
    try:
        if np.iscomplexobj(X):
            raise TypeError("they are complex")
        X = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else np.asarray(X, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be a table of real numbers with rows of one length ({error}). "
            "Encode or drop the other columns."
        ) from None
    if X.ndim == 1:
        X = X.reshape(-1, 1)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(
            f"{name} has shape {X.shape}. Pass one row per point, with at least one feature."
        )
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    values = X.data if sparse.issparse(X) else X
    if not np.isfinite(values).all():
        entries = sparse.coo_array(X)
        at = np.flatnonzero(~np.isfinite(entries.data))[0]
        kind = "NaN" if np.isnan(entries.data[at]) else "an infinite value"
        raise InputError(
            f"{name} has {kind} in row {entries.row[at]}, column {entries.col[at]}. "
            "Drop that row or fill the value in."
        )
    return X


def positive(value: Any, name: str, *, infinite: bool = False) -> float:
    """`value` as a float above zero."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not number > 0 or (math.isinf(number) and not infinite):
        raise InputError(f"{name} is {value!r}, but must be positive. Pass a number above 0.")
    return number
