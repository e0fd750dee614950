"""Random problems to solve by hand: whole-number points, and one optimum in small fractions."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from random import Random

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.check.proofs import ExactProblem, Proof
from qpsvm.check.rational import echelon, fraction, rationals, typed
from qpsvm.datasets import Dataset
from qpsvm.derivations.worked import proof_from_zero
from qpsvm.kernels import Kernel, KernelLike
from qpsvm.problem import Problem, classification

DENOMINATOR = 12  # the largest at first; it doubles after each round without success
_ROUNDS, _TRIES = 8, 150


def whole(random: Random, low: int, high: int) -> int:
    """A random integer in [low, high]. Unlike `randint`, `random` is the same in every Python."""
    return low + int(random.random() * (high - low + 1))


def _in_the_plane(random: Random, n: int, stray: bool) -> tuple[list[list[int]], list[bool]]:
    """Points on both sides of a line; with `stray`, the last has the other side's label."""
    u, v, offset = whole(random, -2, 2), whole(random, -2, 2), whole(random, -2, 2) + 0.5
    X = [[whole(random, -3, 3), whole(random, -3, 3)] for _ in range(n)]
    positive = [u * x1 + v * x2 > offset for x1, x2 in X]
    if stray:
        positive[-1] = not positive[-1]
    return X, positive


def _on_a_line(random: Random, n: int) -> tuple[list[list[int]], list[bool]]:
    """One class on both sides of the other, so that no threshold separates them."""
    X = sorted([whole(random, -6, 6)] for _ in range(n))
    first = whole(random, 1, n - 2)
    inner = random.random() < 0.5  # whether the inner points are the positive class
    last = whole(random, first, n - 2)
    return X, [(first <= i <= last) == inner for i in range(n)]


def suits(problem: Problem, proof: Proof, denominator: int, slack: bool) -> bool:
    """Whether the numbers are small, and each point has a clear role in a unique optimum."""
    C = math.inf if problem.hard else fraction(typed(problem.C[0]))
    free = np.flatnonzero([0 < a < C for a in proof.alpha])
    if not in_small_fractions(numbers_of(proof), denominator) or not 2 <= len(free) <= 4:
        return False
    support = sum(a > 0 for a in proof.alpha)
    if not 3 <= support < len(proof.alpha) or proof.margins.count(1) > len(free):
        return False
    constant = proof.w is not None and not any(proof.w)
    if constant or 0 in proof.margins or (slack and C not in proof.alpha):
        return False
    # Points off the margin keep their α in every optimum. The others keep it if their rows of
    # [Q, y] are independent.
    rows = np.column_stack([ExactProblem(problem).block(free), rationals(problem.sign[free])])
    return len(echelon(rows)[1]) == len(free)


def numbers_of(proof: Proof) -> list[Fraction]:
    """All that a student must work out."""
    return [*proof.alpha, *proof.margins, proof.b, *(proof.w or ())]


def in_small_fractions(numbers: Iterable[Fraction], denominator: int) -> bool:
    return math.lcm(*(v.denominator for v in numbers)) <= denominator


def is_narrow(proof: Proof) -> bool:
    """Whether the margin is under half a square wide, and hard to draw."""
    return proof.w is not None and sum(v * v for v in proof.w) > 16


def denominators(first: int) -> Iterator[int]:
    """The limit for each attempt at a question."""
    return (first * 2 ** (attempt // _TRIES) for attempt in range(_ROUNDS * _TRIES))


def problem_of(
    X: ArrayLike, y: ArrayLike, kernel: KernelLike = None, C: float = math.inf
) -> Problem:
    """The problem on these points, with labels ±1."""
    data = Dataset(np.array(X, dtype=float), np.array(y).astype(int), name="exercise")
    return classification(data, None, kernel, C)


def candidate(
    random: Random, n: int, kernel: Kernel, C: float, slack: bool = False
) -> tuple[Problem, Proof] | None:
    """One attempt at n distinct points, two or more of each class, and their optimum."""
    # Three support vectors on a line take the features 1, x and x².
    planar = (kernel.feature_count(1) or 0) < 3
    X, positive = _in_the_plane(random, n, slack) if planar else _on_a_line(random, n)
    if len(set(map(tuple, X))) < n or not 2 <= sum(positive) <= n - 2:
        return None
    problem = problem_of(X, np.where(positive, 1, -1), kernel, C)
    proof = proof_from_zero(problem)
    return (problem, proof) if proof else None
