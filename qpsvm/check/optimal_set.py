"""The whole set of optimal α, given one of them. What is not proven is undecided.

w is unique, so every optimum has the same margins. Points off the margin therefore keep their α,
and those on it may trade weight in any way that leaves w and Eᵀα alone. That is a polytope, and
linear programs over it say which α can vanish and which can be positive.
"""

from dataclasses import dataclass

import numpy as np

from qpsvm.arrays import EPS, Array
from qpsvm.check.certificate import Candidate
from qpsvm.check.copies import Copies, copy_groups, finite_caps
from qpsvm.check.error_bound import alpha_error
from qpsvm.check.proofs import ExactProblem, Proof
from qpsvm.check.proving import prove, why_unprovable
from qpsvm.check.rational import RationalQP, echelon, from_fractions, rationals, times
from qpsvm.check.tolerances import FOR_SUPPORT, MOST_TIES, MOST_VARYING, Budget
from qpsvm.problem import Problem
from qpsvm.text import joined, row_list

# Per constraint: whether its α differs among the optima, is always positive, and can be positive.
Ranges = tuple[Array, Array, Array]


@dataclass(frozen=True, eq=False)
class OptimalSet:
    """Rows that are support vectors of every optimum, and of at least one; None if undecided."""

    problem: Problem
    unique: bool | None = None
    always: Array | None = None
    possible: Array | None = None
    cause: str = ""  # why α is not unique, or not decided
    proof: Proof | None = None  # where an error bound was not enough

    @property
    def basis(self) -> str | None:
        """What the statement rests on."""
        if self.unique is None:
            return None
        return f"{self.proof.arithmetic} arithmetic" if self.proof else "an error bound"

    def role(self, row: int) -> str:
        """Whether a row is a support vector always, sometimes or never."""
        if self.always is None or self.possible is None:
            return "undecided"
        return "always" if row in self.always else "sometimes" if row in self.possible else "never"

    def admits(self, support: Array) -> bool:
        """Whether nothing that is proven speaks against this support set."""
        if self.always is None or self.possible is None:
            return True
        return set(self.always) <= set(support) <= set(self.possible)

    def sentence(self) -> str:
        if self.always is None or self.possible is None:
            return f"The support set, and whether α is unique, are undecided: {self.cause}."
        if self.unique:
            return f"α is unique, and these are its support vectors: proven by {self.basis}."
        always, noun = self.problem.numbers(self.always), self.problem.noun
        sometimes = self.problem.numbers(np.setdiff1d(self.possible, self.always))
        return (
            f"α is not unique, because {self.cause}. Support vectors of every optimum: "
            f"{row_list(always, noun=noun)}. Of only some: {row_list(sometimes, noun=noun)}."
        )


def optimal_set(
    answer: Candidate, proof: Proof | None = None, budget: Budget = FOR_SUPPORT
) -> OptimalSet:
    """Describe all optima of a convex problem, from a certified answer or from its proof."""
    problem, alpha, ranges = answer.problem, answer.alpha, None
    if not proof and (error := alpha_error(answer)) is not None:
        ranges = _among_copies(problem, alpha, finite_caps(problem, alpha), error)
    if not ranges:
        proof = proof or prove(problem, alpha, budget)
        if not proof:
            why = why_unprovable(problem, alpha, budget) or "a tie is too close for ball arithmetic"
            return OptimalSet(problem, cause=f"floating point cannot tell, and {why}")
        ranges = _from_proof(problem, proof)
    if not ranges:
        return OptimalSet(problem, cause="too many points are tied on the margin", proof=proof)
    varies, always, possible = ranges
    cause = _cause(problem, np.flatnonzero(varies)) if varies.any() else ""
    always, possible = np.unique(problem.rows[always]), np.unique(problem.rows[possible])
    return OptimalSet(problem, not varies.any(), always, possible, cause, proof)


def _among_copies(problem: Problem, alpha: Array, C: Array, error: Array) -> Ranges | None:
    """The ranges where only copies can trade α, and each group's total is known within `error`."""
    copies = Copies.of(problem, alpha, C)
    varies = copies.free & (np.bincount(copies.group)[copies.group] > 1)
    # A constraint can be emptied if its copies have room for its α.
    spare = copies.rise - (C - alpha) - alpha
    if alpha.dtype != object:
        error = error + len(alpha) * EPS * copies.rise
    if (varies & (abs(spare) < error)).any():
        return None
    return varies, (alpha > 0) & ~(varies & (spare >= 0)), (alpha > 0) | varies


def _from_proof(problem: Problem, proof: Proof) -> Ranges | None:
    alpha = from_fractions(proof.alpha)
    if proof.arithmetic == "ball":  # it has ruled out all other trades
        C, radius = rationals(finite_caps(problem, alpha)), from_fractions([proof.radius])
        return _among_copies(problem, alpha, C, radius)
    on_margin = from_fractions(proof.margins) == problem.typed("target", rationals)
    tied = np.flatnonzero(on_margin & (problem.softness == 0))
    varies, always, possible = np.zeros(len(alpha), bool), alpha > 0, alpha > 0
    if not len(tied):
        return varies, always, possible
    if len(tied) > MOST_TIES:
        return None
    # α may change by u exactly where Bu = 0. A row of B with one entry forbids its α to change.
    exact = ExactProblem(problem)
    B = echelon(np.vstack([exact.block(tied), exact.dual.A[:, tied]]))[0].reshape(-1, len(tied))
    single = np.count_nonzero(B, axis=1) == 1
    loose = np.count_nonzero(B[single], axis=0) == 0
    rows, B = tied[loose], B[~single][:, loose]
    if len(rows) > MOST_VARYING:
        return None
    if len(rows):
        if not (found := _explore(B, alpha[rows], exact.dual.ub[rows], exact.dual.capped[rows])):
            return None
        varies[rows], always[rows], possible[rows] = found
    return varies, always, possible


def _explore(B: Array, alpha: Array, C: Array, capped: Array) -> Ranges | None:
    """The ranges over the polytope Bx = Bα in the box, by as few linear programs as settle them."""
    m = len(alpha)
    varies, always, possible = np.zeros(m, bool), alpha > 0, alpha > 0

    def flat(rows: Array) -> Array:
        return rationals(np.zeros((len(rows), len(rows))))

    def visit(cost: Array) -> bool:
        """Go to the optimum that minimises cost·x. Returns whether it was reached."""
        lp = RationalQP(lambda x: 0 * x, flat, rationals(cost), B, times(B, alpha), C, capped)
        if found := lp.minimise(alpha, Budget(m * m, m, 20 * m)):
            x = found[0]
            varies[x != alpha], always[x == 0], possible[x > 0] = True, False, True
        return found is not None

    while not possible.all():  # raise those that were zero so far, until no more will rise
        before = possible.sum()
        if not visit(-1.0 * ~possible):
            return None
        if possible.sum() == before:
            break
    for i in range(m):
        if always[i] and not visit(np.eye(m)[i]):
            return None
    return varies, always, possible


def _cause(problem: Problem, varying: Array) -> str:
    rows, group = problem.numbers(problem.rows[varying]), copy_groups(problem)[varying]
    copies = [np.unique(rows[group == g]) for g in np.flatnonzero(np.bincount(group) > 1)]
    copies = list({tuple(c): c for c in copies if len(c) > 1}.values())
    causes = [f"{row_list(c, noun=problem.noun)} are duplicates" for c in copies[:3]]
    if len(copies) > 3:
        causes.append(f"so are {len(copies) - 3:,} more groups")
    if sum(map(len, copies)) < len(rows := np.unique(rows)):
        tied = row_list(rows, noun=problem.noun)
        causes.append(f"{tied} are more points on the margin than it takes to fix w")
    return joined(causes)
