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
from qpsvm.check.tolerances import CHUNK_GOAL, OWN
from qpsvm.errors import TooLarge
from qpsvm.problem import Problem
from qpsvm.qp import QP, Point
from qpsvm.solving.chunk import DualChunk, PrimalChunk, Step
from qpsvm.solving.claims import ask, false_claim, malformed
from qpsvm.solving.options import Options, log
from qpsvm.solving.reductions import Rescaling

LARGEST_CHUNK = 1000  # variables, unless the caller says otherwise
_NEWCOMERS = 300  # in each round; more make a round dearer faster than they save rounds
_FREE = 1e-3  # how firmly a variable must stand off both bounds to stay for the next round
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
        self.qp, self.backend, self.options, self.unit = qp, backend, options, problem.unit
        self.primal = len(qp.h) > 0
        self.dual = dual = problem.stated_dual() if self.primal else qp
        self.chunk = partial(PrimalChunk, problem=problem) if self.primal else DualChunk
        self.A, self.diagonal = dense(dual.A), dual.P.diagonal()
        # The finish supplies the last digits, where there is one.
        wanted = OWN if options.repair else options.pass_mark or options.tol
        self.goal = CHUNK_GOAL * min(wanted, OWN, problem.loosest_tol) * self.unit
        self.size = int(options.chunk_size or LARGEST_CHUNK)
        self.newcomers = min(_NEWCOMERS, max(2, self.size // 3))
        self.x, self.nu, self.gradient = np.zeros(dual.n), np.zeros(len(dual.b)), np.array(dual.q)
        self.w = np.zeros(problem.X.shape[1]) if self.primal else None
        self.widest = float((dual.ub - dual.lb).max())
        self.rescaling = Rescaling.for_sizes(self.diagonal.mean(), self.widest, self.unit)
        self.random = np.random.default_rng(0)
        self.chunks = self.iterations = 0
        self.fault: str | None = None

    def run(self, began: float) -> Outcome:
        """Go on until the KKT conditions hold, or the backend gets no further.

        Raises TooLarge once it is plain that the time limit is too short.
        """
        deadline, least, fewest, idle = began + self.options.time_limit, np.inf, np.inf, 0
        violators, stop = self.dual.n, ""
        while not stop:
            violations = self._violations(slice(None), self.x, self.gradient)
            worst, violators = violations.max(), int((violations > self.goal).sum())
            if self.chunks and not violators and self._balanced(self.x, self.dual.b, self.goal):
                break
            least, idle = (worst, 0) if worst < least / 2 else (least, idle + 1)
            patience = 3 if worst < OWN * self.unit / 2 else 100 + 10 * self.dual.n / self.newcomers
            if idle > patience or clock.now() > deadline:
                stop = "its chunks stopped making progress"
                break
            log.info(f"{self.backend.name}: {self.chunks:,} chunks, {violators:,} violators")
            before = clock.now()
            stop = self._round(self._choose(violations), deadline)
            if self.chunks > 1:
                fewest = min(fewest, violators)
                self._require_time(began, (clock.now() - before) * fewest / self.newcomers)
        answer = Answer(self._point(), Claim.STOPPED, iterations=self.iterations, message=stop)
        return Outcome(answer, self.chunks, self.fault, bool(stop) and violators > _NEWCOMERS)

    def _off_bounds(self, rows: Array | slice, x: Array) -> tuple[Array, Array]:
        """How firmly each x stands off its lower and its upper bound, as the certificate has it."""
        largest = max(abs(x).max(), abs(self.x).max()) or EPS * min(self.widest, 1)
        reach = np.maximum(1 / largest, self.diagonal[rows] / self.unit)
        room = x - self.dual.lb[rows], self.dual.ub[rows] - x
        return np.clip(room[0] * reach, 0, 1), np.clip(room[1] * reach, 0, 1)

    def _violations(self, rows: Array | slice, x: Array, gradient: Array) -> Array:
        off_lower, off_upper = self._off_bounds(rows, x)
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
        gradient, (off_lower, off_upper) = self.gradient, self._off_bounds(slice(None), self.x)
        free = np.minimum(off_lower, off_upper) > _FREE
        rises = np.where(free, gradient < 0, off_lower < off_upper)
        draw = self.random.random(self.dual.n)
        nearness = np.where(rises, -gradient, gradient) / self.unit
        priority = np.where(violations > self.goal, 1 + draw, np.minimum(nearness, 0) - EPS * draw)
        kept = _highest(np.flatnonzero(free), priority, self.size - self.newcomers)
        priority[kept] = -np.inf
        # Variables of one kind change the equalities in the same directions.
        effect = np.sign(self.A) * np.where(rises, 1, -1)
        kind = np.unique(np.sqrt(np.arange(2, len(effect) + 2)) @ effect, return_inverse=True)[1]
        share = max(1, self.newcomers // (kind.max() + 1))
        new = [_highest(np.flatnonzero(kind == k), priority, share) for k in range(kind.max() + 1)]
        return np.unique(np.concatenate([kept, *new]))

    def _reachable(self, rows: Array) -> Array:
        """What Ax = b still lacks, or the part of it that these variables can easily make up."""
        miss, A = self.dual.b - self.A @ self.x, self.A[:, rows]
        bounds = np.where(A * miss[:, None] > 0, self.dual.ub[rows], self.dual.lb[rows])
        with np.errstate(all="ignore"):
            room = np.nansum(abs(A * (bounds - self.x[rows])), axis=1)
            return np.asarray(miss * np.nanmin(np.r_[1, room / (2 * abs(miss))]))

    def _round(self, rows: Array, deadline: float) -> str:
        """Have the backend solve one chunk, and take its step. Returns why not, or ""."""
        x, miss = self.x[rows], self._reachable(rows)
        self.chunks += 1
        for effort, rescaling in enumerate([self.rescaling, *self.rescaling.others(self.widest)]):
            chunk = self.chunk(self.dual, rows, x, self.gradient[rows], miss, rescaling.s)
            qp = chunk.state()
            if not self.backend.accepts(qp):
                return "it cannot take the QP of a chunk"
            self.options.admit(self.backend.cost(qp), self.backend)
            tol, left = self.goal / (1e4 if effort else 1e2), max(deadline - clock.now(), 1e-6)
            answer = ask(self.backend, qp, Settings(tol, left, effort=min(effort, 1)))
            self.iterations += answer.iterations or 0
            self.fault = malformed(qp, answer)
            if answer.point and not self.fault:
                with np.errstate(all="ignore"):  # a diverged solver's answer may overflow
                    if self._take(rows, chunk.read(qp, answer.point), miss):
                        self.rescaling = rescaling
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
        gradient = self.gradient + dual.P @ move + step.nu @ self.A
        outside = np.maximum(dual.lb - x, x - dual.ub).max()
        solved = (
            self._violations(rows, x[rows], gradient[rows]).max() <= mark
            and outside <= OWN * abs(x).max()
            and self._balanced(x, self.A @ self.x + miss, mark)
        )
        if solved and step.w is not None:
            F = dual.P.factor
            solved = abs(F[rows] @ (step.w - F[rows].T @ step.x)).max() <= mark
            self.w = F.T @ self.x + step.w if solved else self.w
        if solved:
            self.x, self.nu, self.gradient = x, self.nu + step.nu, gradient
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
