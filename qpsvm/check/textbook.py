"""How a formulation's QP differs from the textbook's statement of the same problem.

A QP that does not differ has the problem's optimum, by Lagrange duality. One that differs may
still be right, so a difference is only a suspect: it is named once the optimum is shown to be off.
"""

from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, dense, scale_rows
from qpsvm.check.tolerances import SAME_ENTRY
from qpsvm.problem import Problem
from qpsvm.qp import QP, Diagonal, Gram, Hessian


def textbook_primal(problem: Problem) -> QP:
    """minimise ½‖w‖² + c·b + Σ lossᵢ(ξᵢ) subject to mᵢ + ξᵢ ≥ targetᵢ, on explicit features."""
    d, k, soft = problem.X.shape[1], len(problem.c), problem.softness > 0
    slack = np.flatnonzero(soft | np.isfinite(problem.C))
    curvature = np.divide(1, problem.softness, out=np.zeros(len(soft)), where=soft)
    blocks = (
        scale_rows(problem.sign, problem.X[problem.index]),
        problem.E,
        sparse.eye_array(len(soft), format="csc")[:, slack],
    )
    return QP(
        P=Diagonal(np.r_[np.ones(d), np.zeros(k), curvature[slack]]),
        q=np.r_[np.zeros(d), problem.c, np.where(np.isfinite(problem.C), problem.C, 0)[slack]],
        G=-sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr"),
        h=-problem.target,
        lb=np.r_[np.full(d + k, -np.inf), np.where(soft, -np.inf, 0)[slack]],
        variables={"w": d, "b": k, "xi": len(slack)},
        inequalities={"margin": len(soft)},
    )


def differences(qp: QP, textbook: QP) -> list[str]:
    """A phrase for each part of the QP that is not the textbook's."""
    if qp.n != textbook.n:
        return [f"x has {qp.n:,} entries, and the textbook's has {textbook.n:,}"]
    mine = _parts(qp, qp.inequalities.get("margin", slice(0)))
    theirs = _parts(textbook, slice(None))
    if not _same_operator(qp.P, textbook.P):
        mine["P"], theirs["P"] = qp.P.stored(), textbook.P.stored()
    found = (_difference(name, mine[name], theirs[name], qp) for name in sorted(mine))
    return [phrase for phrase in found if phrase]


def _parts(qp: QP, kept: slice) -> dict[str, Any]:
    """All but P. Outside the rows that are `kept`, a row of G with one entry counts as a bound."""
    parts = {"q": qp.q, "G": qp.G, "h": qp.h, "A": dense(qp.A), "b": qp.b, "lb": qp.lb, "ub": qp.ub}
    if len(qp.h[kept]) == len(qp.h):
        return parts
    G, lb, ub = sparse.csr_array(qp.G), np.array(qp.lb), np.array(qp.ub)
    is_bound = np.diff(G.indptr) == 1
    is_bound[kept] = False
    for row in np.flatnonzero(is_bound):
        column, entry = G.indices[G.indptr[row]], G.data[G.indptr[row]]
        if entry > 0:
            ub[column] = min(ub[column], qp.h[row] / entry)
        elif entry < 0:
            lb[column] = max(lb[column], qp.h[row] / entry)
    return parts | {"G": G[~is_bound], "h": qp.h[~is_bound], "lb": lb, "ub": ub}


def _same_operator(P: Hessian, other: Hessian) -> bool:
    """Whether two Gram matrices are built alike, which spares computing their entries."""
    if not (isinstance(P, Gram) and isinstance(other, Gram) and _equal(P.extra, other.extra)):
        return False
    if P.factor is not None and other.factor is not None:
        return _equal(P.factor, other.factor)
    same_points = P.kernel == other.kernel and (P.X is other.X or _equal(P.X, other.X))
    return same_points and _equal(P.sign, other.sign) and _equal(P.index, other.index)


def _equal(one: Any, other: Any) -> bool:
    return bool(one.shape == other.shape and not (one != other).sum())


def _difference(name: str, mine: Any, theirs: Any, qp: QP) -> str | None:
    if mine.shape != theirs.shape:
        return f"{name} has {mine.shape[0]:,} rows, and the textbook's has {theirs.shape[0]:,}"
    if sparse.issparse(mine) != sparse.issparse(theirs):
        mine, theirs = dense(mine), dense(theirs)
    at = (mine != theirs).nonzero()
    if not len(at[0]):
        return None
    a, b = mine[at], theirs[at]
    size = np.minimum(abs(a), abs(b))
    if name == "P":  # an entry is an inner product, rounded at the length of its vectors
        length = np.sqrt(abs(theirs.diagonal()))
        size = length[at[0]] * length[at[1]]
    off = abs(a - b) > SAME_ENTRY * size
    if not off.any():
        return None
    return f"{name} {_manner(a[off], b[off])}{_place(name, at[-1][off], qp)}"


def _manner(mine: Array, theirs: Array) -> str:
    with np.errstate(all="ignore"):
        ratio = mine / theirs
    if np.allclose(ratio, -1, 1e-9, 0):
        return "has wrong signs"
    if np.isfinite(ratio[0]) and ratio[0] and np.allclose(ratio, ratio[0], 1e-9, 0):
        return f"is {ratio[0]:.7g} times the textbook's"
    return "differs from the textbook's"


def _place(name: str, columns: Array, qp: QP) -> str:
    """The block of variables that all the columns are in, if the QP has several."""
    if name not in ("h", "b") and len(qp.variables) > 1:
        for block, span in qp.variables.items():
            if span.start <= columns.min() and columns.max() < span.stop:
                return f" in the block {block}"
    return ""
