"""What the two sparse-matrix backends share: when to keep P factored, and what they will cost."""

from typing import Any

from scipy import sparse

from qpsvm.qp import QP, Dense


def thin_factor(qp: QP) -> Any:
    """F with P = FFᵀ + diag, if a solver does better with u = Fᵀx as extra variables."""
    F = qp.P.factor
    return F if F is not None and 2 * F.shape[1] < qp.n else None


def factorisation_size(qp: QP) -> tuple[float, float]:
    """The flops and the entries of a sparse LDLᵀ factorisation of the KKT matrix, roughly."""
    if (F := thin_factor(qp)) is not None:
        coupling, core = sparse.csr_array(F), F.shape[1]
    elif isinstance(qp.P, Dense) and sparse.issparse(qp.P.matrix):
        coupling = sparse.vstack([sparse.csr_array(M) for M in (qp.G, qp.A, qp.P.matrix)], "csr")
        core = min(int(((coupling != 0).sum(axis=0) > 3).sum()), len(qp.h) + len(qp.b))
    else:
        return qp.n**3 / 3, qp.n**2
    # Eliminating a row fills in every pair of its columns, which leaves a dense core.
    per_row = (coupling.indptr[1:] - coupling.indptr[:-1]).astype(float)
    return float(per_row @ per_row + core**3 / 3), float(coupling.nnz + core**2)
