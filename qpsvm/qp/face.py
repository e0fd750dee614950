"""A face of a QP's box: the variables that are free, with their KKT system factorised."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, qr_delete

from qpsvm.arrays import EPS, Array, dense
from qpsvm.qp.pivoted import pivoted_cholesky, pivoted_qr
from qpsvm.qp.program import QP

_WIDEST_FACTOR = 1000  # beyond this, QR of the factor costs too much more than Cholesky of P
_LEAST_RANK = 16  # below this, factorising afresh costs little more than an update
_LEAST_RCOND = 1e-10  # updates do not pivot, so they are safe only well away from singularity


class Face:
    """A QP with only the variables `free` left to move, factorised, and kept so as that changes.

    For k free variables, `release`, `fix` and `solve` take O(k²). A face is factorised afresh, in
    O(k³), if it is small or nearly singular, or if its basic variables must change. Vectors have
    an entry for every variable of the QP. Inequalities Gx ≤ h are not considered.

    This is the null-space method. A few basic variables are spent on Au = 0: a step u of the others
    moves them by −Tu. What is left has the Hessian RᵀR, with columns in the order of the pivots.
    """

    free: Array  # the numbers of the free variables, ascending

    def __init__(self, qp: QP, free: Sequence[int] | Array) -> None:
        self._P, self._A = qp.P, dense(qp.A)
        self.free = np.unique(np.asarray(free, int))
        self._factorise()

    @property
    def singular(self) -> bool:
        """Whether some direction within the face and Au = 0 has no curvature, to rounding."""
        return len(self._R) < len(self._others)

    @property
    def independent(self) -> Array:
        """The free variables that `solve` moves, ascending. Their own face is not singular."""
        return np.sort(np.append(self._basic, self._pivots[: len(self._R)]))

    def release(self, variable: int) -> None:
        """Let a variable leave its bound."""
        if variable not in self.free:
            self.free = np.sort(np.append(self.free, variable))
            full = len(self._R) == self._highest_rank
            if full or not self._updatable() or not self._append(variable):
                self._factorise()

    def fix(self, *variables: int) -> None:
        """Hold these variables where they are."""
        for variable in variables:
            self.free = self.free[self.free != variable]
        if len(variables) != 1 or variables[0] in self._basic or not self._updatable():
            self._factorise()
        elif variables[0] in self._others:
            self._delete(variables[0])

    def solve(self, f: ArrayLike, g: ArrayLike) -> tuple[Array, Array]:
        """Solve the KKT system: (Pu + Aᵀv)[free] = f[free] and Au = g, with u = 0 off the face.

        f and g may hold several right-hand sides as columns. On a singular face the dependent
        variables get 0. That solves the system if it has a solution, which is not checked.
        """
        f, basic, others = np.asarray(f, float), self._basic, self._others
        P_basic = np.zeros((len(basic), len(f)))
        P_basic[:, self.free] = self._P.block(basic, self.free)
        u = np.zeros(f.shape)
        u[basic] = self._inverse @ np.asarray(g, float)
        rest = f - P_basic.T @ u[basic]
        rest[others] -= self._T.T @ rest[basic]
        R, independent = self._R[:, : len(self._R)], self._pivots[: len(self._R)]
        u[independent] = _triangular(R, _triangular(R, rest[independent], transposed=True))
        u[basic] -= self._T @ u[others]
        return u, self._inverse.T @ (f[basic] - P_basic @ u)

    def multipliers(self, gradient: Array) -> Array:
        """The least v for which gradient + Aᵀv vanishes on the basic variables."""
        return np.asarray(-gradient[self._basic] @ self._inverse)

    def direction(self, gradient: Array, noise: Array) -> tuple[Array, float]:
        """Where to go and how far: Newton's step and 1, or a flat ray that descends and ∞.

        The gradient must include its `multipliers`. A slope within `noise` makes no ray.
        """
        rank = len(self._R)
        independent, dependent = self._pivots[:rank], self._pivots[rank:]
        R, S = self._R[:, :rank], self._R[:, rank:]
        half = _triangular(R, gradient[independent], transposed=True)
        slope = gradient[dependent] - half @ S
        descends = abs(slope) > noise[dependent] + 16 * EPS * (abs(half) @ abs(S))
        u = np.zeros(len(gradient))
        u[dependent] = np.where(descends, -slope, 0)
        u[independent] = -_triangular(R, S @ u[dependent] if descends.any() else half)
        u[self._basic] = -self._T @ u[self._others]
        return u, np.inf if descends.any() else 1.0

    def _factorise(self) -> None:
        A, F = self._A[:, self.free], self._P.factor
        order, R = pivoted_qr(A)
        basic, others = order[: len(R)], order[len(R) :]
        self._inverse = np.linalg.pinv(A[:, basic])
        self._T = T = self._inverse @ A[:, others]
        if F is not None and F.shape[1] <= _WIDEST_FACTOR and not self._P.extra.any():
            self._highest_rank = F.shape[1]
            F = dense(F[self.free])
            # Working on the factor keeps twice the digits that its Gram matrix would.
            order, self._R = pivoted_qr((F[others] - T.T @ F[basic]).T)
        else:
            self._highest_rank = self._P.n
            P = self._P.block(self.free, self.free)
            noise = 4 * EPS * abs(P).max(initial=0)
            P = P[others] - T.T @ P[basic]
            order, self._R = pivoted_cholesky(P[:, others] - P[:, basic] @ T, noise)
        self._basic, self._others = self.free[basic], self.free[others]
        self._pivots = self._others[order]

    def _updatable(self) -> bool:
        if self.singular or len(self._R) < _LEAST_RANK:
            return False
        scale = self._scale()
        if self._R[-1, -1] ** 2 <= _LEAST_RCOND * scale:  # often settles it, and costs less
            return False
        return bool(lapack.dpocon(self._R, scale)[0] > _LEAST_RCOND)

    def _scale(self) -> float:
        """The size of the face's entries of P, to which their rounding is relative."""
        return float(abs(self._P.diagonal()[self.free]).max())

    def _append(self, variable: int) -> bool:
        """Border R with the variable's column, if that is safe. Returns whether it was."""
        basic, a = self._basic, self._A[:, variable]
        t = self._inverse @ a
        # The basic variables must be able to make up for this one, and without magnifying it.
        if (abs(self._A[:, basic] @ t - a) > 64 * EPS * abs(a).sum()).any() or (abs(t) > 8).any():
            return False
        # The new direction is z = e_variable − t on the basic variables. Its column is ZᵀPz.
        support, z = np.append(basic, variable), np.append(-t, 1)
        column = np.zeros(self._P.n)
        column[self.free] = self._P.block(self.free, support) @ z
        column[self._others] -= self._T.T @ column[basic]
        border = _triangular(self._R, column[self._pivots], transposed=True)
        pivot = z @ column[support] - border @ border
        if not pivot > _LEAST_RCOND * self._scale():
            return False
        R = np.zeros((len(border) + 1, len(border) + 1), order="F")
        R[:-1, :-1], R[:, -1] = self._R, np.append(border, np.sqrt(pivot))
        self._R, self._T = R, np.column_stack([self._T, t])
        self._others = np.append(self._others, variable)
        self._pivots = np.append(self._pivots, variable)
        return True

    def _delete(self, variable: int) -> None:
        """Drop the variable's column of R, and make R triangular again by Givens rotations."""
        column = int(np.argmax(self._pivots == variable))
        self._R = qr_delete(np.eye(len(self._R)), self._R, column, which="col")[1][:-1]
        self._pivots = np.delete(self._pivots, column)
        stays = self._others != variable
        self._others, self._T = self._others[stays], self._T[:, stays]


def _triangular(R: Array, right: Array, transposed: bool = False) -> Array:
    return np.asarray(lapack.dtrtrs(R, right, trans=transposed)[0]) if len(R) else right
