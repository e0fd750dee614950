"""A large QP as a series of small ones, so that any backend can solve it without n² memory.

Each round hands the backend the free variables and a sample of the violators, holds the others
fixed, and updates the gradient from its answer. See Osuna, Freund and Girosi (1997), "An improved
training algorithm for support vector machines".

The run stays the backend's own. It starts from zero, only the backend's answers move x, nothing is
rounded to a bound, and every chunk must pass the mark that a whole answer must. Without that last
rule the rounds would correct a backend's errors, and it would get the credit.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from qpsvm import clock
from qpsvm.arrays import EPS, Array, dense
from qpsvm.backends import Answer, Backend, Claim, Settings
from qpsvm.check.certificate import influence
from qpsvm.check.tolerances import CHUNK_GOAL, OWN
from qpsvm.errors import TooLarge
from qpsvm.problem import Problem
from qpsvm.qp import QP, Point
from qpsvm.solving.chunk import DualChunk, PrimalChunk, Step
from qpsvm.solving.claims import ask, false_claim, malformed
from qpsvm.solving.options import Options, log
from qpsvm.solving.reductions import Rescaling
from qpsvm.text import count

MOST_WHOLE = 600  # rows up to which a QP is never divided, unless the caller says so
# A chunk costs the cube of its size, so small ones are best until they stop converging.
_FIRST_SIZE, _GROWTH, _LARGEST_SIZE = 600, 1.3, 2500
_NEWCOMERS = 250  # in each round; more make a round dearer faster than they save rounds
_FREE = 1e-3  # how firmly a variable must stand off both bounds to stay for the next round
_THIN = 1e-3  # the least ρ that the rounds aim for, relative to what the problem expects
_PROBATION = 0.1  # the share of the time limit after which a run's pace is held against it


def divisible(qp: QP) -> bool:
    """Whether the QP is a dual in shape: a box around zero, and a few equalities."""
    return bool(not len(qp.h) and len(qp.b) <= 100 and (qp.lb <= 0).all() and (qp.ub >= 0).all())


@dataclass(frozen=True)
class Outcome:
    """How the rounds ended."""

    answer: Answer  # to the whole QP, about which the backend has claimed nothing
    chunks: int
    fault: str | None  # how an answer to a chunk belied its claim
    far: bool  # whether more rows still violate than a crossover should be asked to move


class Rounds:
    """One backend's way through one QP: a dual, or the textbook primal of `problem`."""

    def __init__(self, qp: QP, problem: Problem, backend: Backend, options: Options) -> None:
        self.qp, self.backend, self.options, self.problem = qp, backend, options, problem
        self.primal = len(qp.h) > 0
        self.dual = dual = problem.stated_dual() if self.primal else qp
        self.chunk = partial(PrimalChunk, problem=problem) if self.primal else DualChunk
        self.A, self.diagonal = dense(dual.A), dual.P.diagonal()
        # The finish supplies the last digits, where there is one.
        wanted = OWN if options.repair else options.pass_mark or options.tol
        self.tol = CHUNK_GOAL * min(wanted, OWN, problem.loosest_tol)
        self.largest = int(options.chunk_size or _LARGEST_SIZE)
        self.size = min(_FIRST_SIZE, self.largest)
        self.newcomers = min(_NEWCOMERS, self.size // 2)
        self.x, self.nu, self.gradient = np.zeros(dual.n), np.zeros(len(dual.b)), np.array(dual.q)
        self.w = np.zeros(problem.X.shape[1]) if self.primal else None
        self.widest = float((dual.ub - dual.lb).max())
        self.rescaling = Rescaling.for_sizes(self.diagonal.mean(), self.widest, problem.unit)
        self.random = np.random.default_rng(0)
        self.chunks = self.iterations = 0
        self.fault: str | None = None

    @property
    def unit(self) -> float:
        """The size of a margin. A ν-SVM's is its ρ so far, which early on may be anything."""
        p = self.problem
        return (
            max(abs(float(self.nu[-1])), _THIN * p.unit)
            if p.seeks_margin and self.x.any()
            else p.unit
        )

    @property
    def goal(self) -> float:
        return self.tol * self.unit

    def run(self, began: float) -> Outcome:
        """Go on until the KKT conditions hold, or the backend gets no further.

        Raises TooLarge once it is plain that the time limit is too short.
        """
        deadline = began + self.options.time_limit
        least, idle = np.inf, 0  # the least violation, and the rounds since it last halved
        fewest, stop = self.dual.n, ""
        while True:
            violations, mark = self._violations(self.x, self.nu, self.gradient), OWN * self.unit
            worst, violators = violations.max(), int((violations > self.goal).sum())
            balanced = self._balanced(self.x, self.dual.b, self.goal)
            if self.chunks and balanced and not violators:
                break
            least, idle = (worst, 0) if worst < least / 2 else (least, idle + 1)
            passes = balanced and worst < mark / 2
            patience = 3 if passes else 100 + 10 * self.dual.n / self.newcomers
            if idle > patience or clock.now() > deadline:
                stop = "its chunks stopped making progress"
                break
            sweep = 1 + violators // self.newcomers  # rounds in which each violator has a turn
            if idle and idle % (4 * sweep) == 0:
                self.size = min(int(_GROWTH * self.size), self.largest)

            state = f"{count(self.chunks, 'chunk')}, {count(violators, 'violator')}"
            log.info(f"{self.backend.name}: {state}")
            before, fewest = clock.now(), min(fewest, violators) if self.chunks else fewest
            self.chunks += 1
            if stop := self._round(violations, deadline):
                break
            self._require_time(began, (clock.now() - before) * fewest / self.newcomers)
        self._require_time(began, 0)
        answer = Answer(self._point(), Claim.STOPPED, iterations=self.iterations, message=stop)
        far = bool(stop) and (violations > mark).sum() > _NEWCOMERS
        return Outcome(answer, self.chunks, self.fault, far)

    def _largest(self, x: Array) -> float:
        return float(abs(x).max()) or EPS * min(self.widest, 1)

    def _violations(self, x: Array, nu: Array, gradient: Array) -> Array:
        """Each variable's miss of the KKT conditions, weighted as the certificate does it."""
        dual = self.dual
        curvature = x @ (gradient - dual.q - nu @ self.A)  # xᵀPx
        weight = influence(self.diagonal, self._largest(x), curvature, self.unit)
        off_lower, off_upper = (np.clip(room * weight, 0, 1) for room in (x - dual.lb, dual.ub - x))
        return np.asarray(np.maximum(gradient * off_lower, -gradient * off_upper))

    def _balanced(self, x: Array, b: Array, tol: float) -> bool:
        terms = np.maximum(abs(self.A) @ abs(x), abs(x).max())
        return bool((abs(self.A @ x - b) <= tol / self.unit * terms).all())

    def _choose(self, violations: Array) -> Array:
        """The free variables, and newcomers that would move each equality both ways.

        Violators are drawn at random. The worst ones lie side by side, so a chunk of them
        overshoots: that took three times the rounds on magic04. Without enough violators, those
        nearest to moving fill the chunk.
        """
        gradient, below, above = self.gradient, self.x - self.dual.lb, self.dual.ub - self.x
        weight = influence(self.diagonal, self._largest(self.x), 0, self.unit)
        free = np.minimum(below, above) * weight > _FREE
        rises = np.where(free, gradient < 0, below < above)
        draw = self.random.random(self.dual.n)
        nearness = np.where(rises, -gradient, gradient) / self.unit
        priority = np.where(violations > self.goal, 1 + draw, np.minimum(nearness, 0) - EPS * draw)
        newcomers = self.newcomers
        if self._balanced(self.x, self.dual.b, OWN * self.unit):
            newcomers = min(newcomers, newcomers // 5 + 2 * int((priority[~free] > 0).sum()))
        kept = _highest(np.flatnonzero(free), priority, self.size - newcomers)
        priority[kept] = -np.inf
        # Variables of one kind change the equalities in the same directions.
        effect = np.sign(self.A) * np.where(rises, 1, -1)
        kind = np.unique(np.sqrt(np.arange(2, len(effect) + 2)) @ effect, return_inverse=True)[1]
        share = max(1, newcomers // (kind.max() + 1))
        new = [_highest(np.flatnonzero(kind == k), priority, share) for k in range(kind.max() + 1)]
        return np.unique(np.concatenate([kept, *new]))

    def _reachable(self, rows: Array) -> Array:
        """What Ax = b still lacks, or the part of it that these variables can easily make up."""
        miss, A = self.dual.b - self.A @ self.x, self.A[:, rows]
        bounds = np.where(A * miss[:, None] > 0, self.dual.ub[rows], self.dual.lb[rows])
        with np.errstate(all="ignore"):
            room = np.nansum(abs(A * (bounds - self.x[rows])), axis=1)
            return np.asarray(miss * np.nanmin(np.r_[1, room / (2 * abs(miss))]))

    def _round(self, violations: Array, deadline: float) -> str:
        """Have the backend solve a chunk, and take its step. Returns why it could not, or "".

        After a chunk that it fails, it gets others with more effort, and in other scales.
        """
        for effort, rescaling in enumerate([self.rescaling, *self.rescaling.others(self.widest)]):
            rows = self._choose(violations)
            x, miss = self.x[rows], self._reachable(rows)
            chunk = self.chunk(self.dual, rows, x, self.gradient[rows], miss, rescaling.s)
            qp = chunk.state()
            if not self.backend.accepts(qp):
                return "it cannot take the QP of a chunk"
            self.options.admit(self.backend.cost(qp), self.backend)
            tol, left = self.goal / (1e3 if effort else 10), max(deadline - clock.now(), 1e-6)
            answer = ask(self.backend, qp, Settings(tol, left, effort=min(effort, 1)))
            self.iterations += answer.iterations or 0
            self.fault = malformed(qp, answer)
            if answer.point and not self.fault:
                with np.errstate(all="ignore"):  # a diverged solver's answer may overflow
                    if self._take(rows, chunk.read(qp, answer.point), miss):
                        return ""
                    self.fault = false_claim(qp, answer)
            if self.fault or clock.now() > deadline:
                break
        said = f": {answer.message}" if answer.message else ""
        return f"it did not solve chunk {self.chunks:,}{said}"

    def _take(self, rows: Array, step: Step, miss: Array) -> bool:
        """Take the step if it meets its chunk's KKT conditions at the mark."""
        dual, x, mark = self.dual, self.x.copy(), OWN * self.unit
        x[rows] += step.x
        move = np.bincount(rows, step.x, dual.n)
        nu, gradient = self.nu + step.nu, self.gradient + dual.P @ move + step.nu @ self.A
        outside = np.maximum(dual.lb - x, x - dual.ub).max()
        solved = (
            self._violations(x, nu, gradient)[rows].max() <= mark
            and outside <= OWN * abs(x).max()
            and self._balanced(x, self.A @ self.x + miss, mark)
        )
        if solved and step.w is not None:
            F = dual.P.factor
            solved = abs(F[rows] @ (step.w - F[rows].T @ step.x)).max() <= mark
            self.w = F.T @ self.x + step.w if solved else self.w
        if solved:
            self.x, self.nu, self.gradient = x, nu, gradient
        return bool(solved)

    def _require_time(self, began: float, needed: float) -> None:
        """Give up a run that needs far more than the time that is left."""
        spent, limit = clock.now() - began, self.options.time_limit
        hopeless = spent > _PROBATION * limit and needed > 1.5 * limit
        if hopeless or (spent > limit and not self.options.keep_late):
            raise TooLarge(
                f"At its pace in chunks this run would pass the time limit of {limit:g} s. Raise "
                "`time_limit`, or use KernelDual with smo."
            )

    def _point(self) -> Point:
        qp = self.qp
        if self.w is None:
            return Point(self.x, np.zeros(0), self.nu, -self.gradient)
        x, z = np.zeros(qp.n), np.zeros(len(qp.h))
        x[: len(self.w) + len(self.nu)] = np.r_[self.w, self.nu]
        z[qp.inequalities["margin"]] = self.x
        return Point(x, z, np.zeros(0), np.zeros(qp.n))


def _highest(rows: Array, priority: Array, count: int) -> Array:
    """The `count` of these rows that have the highest priority."""
    return rows if len(rows) <= count else rows[np.argpartition(-priority[rows], count)[:count]]
