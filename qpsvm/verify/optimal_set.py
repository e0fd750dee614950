"""The whole set of optimal α, given one of them.

w is unique, so every optimum has the same margins. Points off the margin therefore keep their α,
and those on it may trade weight in any way that leaves w and Eᵀα alone. That is a polytope, and
linear programs over it say which α can vanish and which can be positive.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qpsvm.arrays import EPS, Array, dense
from qpsvm.qp.active_set import pivoted_qr
from qpsvm.solution import Problem, Solution
from qpsvm.solving.exact import UNASKED, ExactProblem, obstacle, with_proof
from qpsvm.solving.rational import RationalQP, echelon, from_fractions, rationals, times
from qpsvm.solving.separability import equal_rows
from qpsvm.text import joined, row_list

# A cost vector → an α of the polytope that minimises it, or None if that cannot be decided.
Minimiser = Callable[[Array], Array | None]
# Per tied row: whether its α varies, can be zero, and can be positive.
Ranges = tuple[Array, Array, Array]

_SECONDS = 5.0
_MOST_EXACT_TIES = 60
_MOST_TIES = 2000
_MOST_INVERTED = 1000


@dataclass(frozen=True, eq=False)
class OptimalSet:
    """Rows that are support vectors of every optimum, and of at least one; None if undecided."""

    solution: Solution  # one optimum, with its proof if exact arithmetic was needed
    unique: bool | None = None
    always: Array | None = None
    possible: Array | None = None
    cause: str = ""  # why α is not unique, or not decided

    def role(self, row: int) -> str:
        """Whether a row is a support vector always, sometimes or never."""
        if self.always is None or self.possible is None:
            return "undecided"
        return "always" if row in self.always else "sometimes" if row in self.possible else "never"

    def sentence(self) -> str:
        if self.unique:
            return "α is unique, so these are the support vectors of every correct solver."
        if self.always is None or self.possible is None:
            return f"Whether α is unique is undecided: {self.cause}."
        sometimes = np.setdiff1d(self.possible, self.always)
        return (
            f"α is not unique, because {self.cause}. Support vectors of every optimum: "
            f"{row_list(self.always)}. Of only some: {row_list(sometimes)}."
        )


def optimal_set(solution: Solution) -> OptimalSet:
    """Describe all optima of a certified solution's problem."""
    if not solution.optimal:
        return OptimalSet(solution, cause="no optimum is certified")
    problem, deadline = solution.problem, time.monotonic() + _SECONDS
    tied, doubtful, grazing = _ties(solution)
    provable = not (solution.proof or obstacle(problem, solution.alpha, UNASKED))
    if provable and (len(doubtful) or grazing or not _independent(problem, tied)):
        solution = with_proof(solution, 100, deadline) or solution
        tied, doubtful, _ = _ties(solution)
    if len(doubtful):
        rows = row_list(np.unique(problem.rows[doubtful]))
        return OptimalSet(solution, cause=f"rounding hides what part is played by {rows}")

    positive = solution.alpha > 0
    if not (ranges := _ranges(solution, tied, deadline)):
        return OptimalSet(solution, cause=f"{len(tied):,} points are tied on the margin")
    always, possible = positive.copy(), positive.copy()
    varies, always[tied], possible[tied] = ranges[0], ~ranges[1], ranges[2]
    cause = _cause(problem, tied[varies]) if varies.any() else ""
    always, possible = np.unique(problem.rows[always]), np.unique(problem.rows[possible])
    return OptimalSet(solution, not varies.any(), always, possible, cause)


def _ties(solution: Solution) -> tuple[Array, Array, bool]:
    """The rows on the margin, the rows in doubt, and whether one on the margin is near a bound."""
    p, answer, hinged = solution.problem, solution.answer, solution.problem.softness == 0
    if proof := solution.proof:
        on = from_fractions(proof.margins) == p.typed("target", rationals)
        return np.flatnonzero(on & hinged), np.zeros(0, int), False
    floor = 1e-12 * np.minimum(p.unit, p.Q.magnitude(answer.alpha).max())  # lower at a tiny C
    noise = 16 * answer.rounding + max(floor, 2 * solution.certificate.violation * p.unit)
    # Far from the origin, a float differs visibly from the decimal that was typed.
    typed = 0.0 if answer.w is None else EPS * abs(p.origin) @ abs(answer.w)
    distance, largest = abs(answer.surplus), answer.alpha.max()
    on = (answer.free | (distance <= noise)) & hinged
    doubtful = (distance <= 100 * (noise + typed) + answer.w_rounding) & hinged & ~on
    tied, room = np.flatnonzero(on), np.minimum(answer.alpha, p.C - answer.alpha)[on]
    play = _play(p, tied, (distance + answer.rounding)[on])
    doubtful[on] = play > np.maximum(room, 1e-6 * largest)
    return tied, np.flatnonzero(doubtful), bool((room < 1e-9 * largest).any())


def _play(problem: Problem, tied: Array, error: Array) -> Array:
    """How far each tied α could move if the margins were off by `error`.

    It is large among near-duplicates, and where C or γ is so small that α barely moves a margin.
    """
    diagonal = problem.Q.diagonal()[tied]
    if not diagonal.any() or len(tied) > _MOST_INVERTED:
        return np.asarray(error / (diagonal.max(initial=0) or np.inf))
    # Copies of a point move as one. (With several intercepts, X has a row per constraint.)
    copies = equal_rows(problem.X[problem.index[tied]])
    _, first, group = np.unique(copies, return_index=True, return_inverse=True)
    rows, E = tied[first], problem.E[tied[first]]
    H = np.block([[problem.Q.block(rows, rows) / diagonal.max(), E], [E.T, 0 * E.T @ E]])
    values, vectors = np.linalg.eigh(H)
    flat = abs(values) < 8 * EPS * len(H) * abs(values).max()
    # A flat direction belongs to the optimal set, unless the kernel has none: then it is rounding.
    values[flat] = EPS**2 if problem.kernel.strictly_definite else np.inf
    inverse = (vectors / values)[: len(rows)] @ vectors[: len(rows)].T
    return np.asarray(np.linalg.norm(inverse * error[first], axis=1)[group] / diagonal.max())


def _constraints(problem: Problem, tied: Array) -> Array:
    """Orthonormal rows B such that α keeps w and Eᵀα exactly when it keeps B α[tied]."""
    F = problem.Q.factor
    wide = F is None or F.shape[1] > max(1000, len(tied))
    rows = problem.Q.block(tied, tied) if wide else dense(F[tied]).T
    B = np.vstack([rows, problem.E[tied].T])
    size = abs(B).max(axis=1, keepdims=True)
    _, singular, basis = np.linalg.svd(B / np.where(size, size, 1), full_matrices=False)
    return np.asarray(basis[singular > 8 * EPS * max(B.shape) * singular[0]])


def _independent(problem: Problem, tied: Array) -> bool:
    if problem.kernel.strictly_definite or not 0 < len(tied) <= _MOST_TIES:
        return not len(tied)
    return len(_constraints(problem, tied)) == len(tied)


def _ranges(solution: Solution, tied: Array, deadline: float) -> Ranges | None:
    problem, alpha = solution.problem, solution.alpha[tied]
    fixed = np.zeros(len(tied), bool), alpha == 0, alpha > 0
    if not len(tied):
        return fixed
    if problem.kernel.strictly_definite:
        return _among_duplicates(problem, tied, alpha)
    if len(tied) > _MOST_TIES:
        return None
    if solution.proof and len(tied) <= _MOST_EXACT_TIES:
        return _explore(*_exact_face(solution, tied, deadline))
    B = _constraints(problem, tied)
    loose = np.flatnonzero((B * B).sum(axis=0) < 1 - 1e-10)
    if len(loose):
        face = _float_face(B[:, loose], alpha[loose], problem.C[tied][loose], deadline)
        if not (found := _explore(alpha[loose], face)):
            return None
        for whole, part in zip(fixed, found, strict=True):
            whole[loose] = part
    return fixed


def _among_duplicates(problem: Problem, tied: Array, alpha: Array) -> Ranges:
    """Where distinct points have independent features, only copies of one point can trade α."""
    group, sign, C = equal_rows(problem.X[problem.index[tied]]), problem.sign[tied], problem.C[tied]
    rise, fall = np.zeros(len(tied)), np.zeros(len(tied))
    for i in np.flatnonzero(np.bincount(group)[group] > 1):
        others = (group == group[i]) & (np.arange(len(tied)) != i)
        alike = sign[others] == sign[i]
        rise[i] = min(C[i] - alpha[i], np.where(alike, alpha[others], (C - alpha)[others]).sum())
        fall[i] = min(alpha[i], np.where(alike, (C - alpha)[others], alpha[others]).sum())
    return (rise > 0) | (fall > 0), fall >= alpha * (1 - 1e-12), (alpha > 0) | (rise > 0)


def _explore(alpha: Array, minimise: Minimiser) -> Ranges | None:
    """Ask the polytope as few questions as will settle every row."""
    varies, zero, positive = np.zeros(len(alpha), bool), alpha == 0, alpha > 0

    def ask(cost: Array) -> bool:
        if (other := minimise(cost)) is not None:
            varies[other != alpha], zero[other == 0], positive[other > 0] = True, True, True
        return other is not None

    known = -1
    while known < (known := int(positive.sum())) < len(alpha):
        if not ask(-1.0 * ~positive):
            return None
    if not all(ask(1.0 * (np.arange(len(alpha)) == i)) for i in range(len(alpha)) if not zero[i]):
        return None
    return varies, zero, positive


def _exact_face(solution: Solution, tied: Array, deadline: float) -> tuple[Array, Minimiser]:
    assert solution.proof
    exact = ExactProblem(solution.problem)
    alpha = from_fractions(solution.proof.alpha[i] for i in tied)
    B = echelon(np.vstack([exact.block(tied), exact.dual.A[:, tied]]))[0].reshape(-1, len(tied))
    ub, capped = exact.dual.ub[tied], exact.dual.capped[tied]

    def minimise(cost: Array) -> Array | None:
        def flat(rows: Array) -> Array:
            return rationals(np.zeros((len(rows), len(rows))))

        lp = RationalQP(lambda x: 0 * x, flat, rationals(cost), B, times(B, alpha), ub, capped)
        found = lp.minimise(alpha, 100 * len(tied), deadline)
        return None if found is None else found[0]

    return alpha, minimise


def _float_face(B: Array, alpha: Array, C: Array, deadline: float) -> Minimiser:
    import highspy

    scale, columns = alpha.max() or 1.0, np.arange(len(alpha), dtype=np.int32)
    order, R = pivoted_qr(B)
    lp = highspy.Highs()
    for option, value in ("output_flag", False), ("primal_feasibility_tolerance", 1e-10):
        lp.setOptionValue(option, value)
    lp.addVars(len(alpha), -alpha / scale, (C - alpha) / scale)  # the change of α
    for row in np.linalg.solve(R[:, : len(R)], R):  # in this form most entries are zero
        used = abs(row) > 1e-11
        lp.addRow(0, 0, used.sum(), order[used].astype(np.int32), row[used])

    def minimise(cost: Array) -> Array | None:
        lp.changeColsCost(len(cost), columns, cost)
        lp.run()
        if time.monotonic() > deadline or lp.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        change = np.array(lp.getSolution().col_value)
        other = alpha + scale * np.where(abs(change) > 1e-9, change, 0)
        return np.where((other > 1e-9 * scale) | (other == alpha), other, 0)

    return minimise


def _cause(problem: Problem, varying: Array) -> str:
    rows, first = np.unique(problem.rows[varying], return_index=True)
    group = equal_rows(problem.X[problem.index[varying[first]]])
    copies = [rows[group == g] for g in np.flatnonzero(np.bincount(group) > 1)]
    causes = [f"{row_list(rows)} are duplicates" for rows in copies[:3]]
    if len(copies) > 3:
        causes.append(f"so are {len(copies) - 3:,} more groups")
    if sum(map(len, copies)) < len(rows):
        causes.append(f"{row_list(rows)} are more points on the margin than it takes to fix w")
    return joined(causes)
