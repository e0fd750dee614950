"""The quadratic program, and a primal-dual point of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, dense, frozen
from qpsvm.errors import InputError
from qpsvm.qp.hessians import Dense, Hessian


class Matrix(sparse.csr_array):  # type: ignore[misc]
    """A sparse matrix that `numpy.asarray` makes dense, as it does P."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return dense(self).astype(dtype or self.dtype, copy=False)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class QP:
    """minimise ½xᵀPx + qᵀx + r  subject to  Gx ≤ h,  Ax = b,  lb ≤ x ≤ ub.

    `variables`, `inequalities` and `equalities` name consecutive blocks of x and of the rows of G
    and A. They are given as sizes and kept as slices: `x[qp.variables["w"]]`. A block with one
    entry per point follows the order of the data. G and A are dense or sparse, as they were
    given; absent parts are empty, and absent bounds infinite.
    """

    P: Hessian
    q: Array
    r: float
    G: Any
    h: Array
    A: Any
    b: Array
    lb: Array
    ub: Array
    variables: Mapping[str, slice]
    inequalities: Mapping[str, slice]
    equalities: Mapping[str, slice]

    def __init__(
        self,
        P: Any,
        q: Any,
        G: Any = None,
        h: Any = 0.0,
        A: Any = None,
        b: Any = 0.0,
        lb: Any = -np.inf,
        ub: Any = np.inf,
        r: float = 0.0,
        variables: Mapping[str, int] | None = None,
        inequalities: Mapping[str, int] | None = None,
        equalities: Mapping[str, int] | None = None,
    ) -> None:
        P = P if isinstance(P, Hessian) else Dense(P)
        G, A = _rows(G, P.n, "G"), _rows(A, P.n, "A")
        vars(self).update(
            P=P,
            q=_vector(q, P.n, "q"),
            r=float(r),
            G=G,
            h=_vector(h, G.shape[0], "h"),
            A=A,
            b=_vector(b, A.shape[0], "b"),
            lb=_vector(lb, P.n, "lb"),
            ub=_vector(ub, P.n, "ub"),
            variables=_blocks(variables, P.n, "x"),
            inequalities=_blocks(inequalities, G.shape[0], "G"),
            equalities=_blocks(equalities, A.shape[0], "A"),
        )

    @property
    def n(self) -> int:
        return self.P.n

    def objective(self, x: Array) -> float:
        return float(x @ (self.P @ x / 2 + self.q) + self.r)

    def __repr__(self) -> str:
        from qpsvm.qp.display import as_text

        return as_text(self)

    def _repr_latex_(self) -> str:
        from qpsvm.qp.display import as_latex

        return f"$${as_latex(self)}$$"


@dataclass(frozen=True, eq=False)
class Point:
    """x with its multipliers, signed so that Px + q + Gᵀz + Aᵀν + z_box = 0 at an optimum.

    z ≥ 0, and z_box is negative at a lower bound and positive at an upper one.
    """

    x: Array
    z: Array
    nu: Array
    z_box: Array

    @property
    def finite(self) -> bool:
        return all(np.isfinite(part).all() for part in (self.x, self.z, self.nu, self.z_box))


def _rows(matrix: Any, n: int, name: str) -> Any:
    if matrix is None:
        return frozen(np.zeros((0, n)))
    rows = Matrix(matrix, dtype=float) if sparse.issparse(matrix) else frozen(np.atleast_2d(matrix))
    if rows.shape[1] != n:
        raise InputError(f"{name} has {rows.shape[1]} columns. Give it one per variable: {n}.")
    return rows


def _vector(values: Any, size: int, name: str) -> Array:
    values = np.asarray(values, dtype=float)
    if values.ndim and values.size != size:
        raise InputError(f"{name} has {values.size} entries. Give it {size}, or a single number.")
    return frozen(values.ravel() if values.ndim else np.full(size, values))


def _blocks(sizes: Mapping[str, int] | None, total: int, name: str) -> dict[str, slice]:
    sizes = sizes or ({name: total} if total else {})
    if sum(sizes.values()) != total:
        raise InputError(f"The blocks {dict(sizes)} do not cover {name}. Make them sum to {total}.")
    ends = accumulate(sizes.values())
    return {
        key: slice(end - size, end) for (key, size), end in zip(sizes.items(), ends, strict=True)
    }
