"""Write a file from which `check_certificate.py` proves bounds on the optimum, trusting nothing.

docs/certificates.md specifies the format. The bounds come from the checker's own function, so a
file that is written also passes.
"""

import json
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm import check_certificate as checker
from qpsvm.arrays import Array, Points, dense
from qpsvm.check.proofs import Proof, spell
from qpsvm.check.proving import prove
from qpsvm.check.rational import fraction
from qpsvm.check.tolerances import CERTIFIED, FOR_SUPPORT, MOST_WITNESS_ROWS
from qpsvm.check.witnesses import HullWitness, exact_weights
from qpsvm.errors import InputError, NotSeparable, TooLarge
from qpsvm.files.model_file import describe_kernel
from qpsvm.files.writing import PathLike, atomic
from qpsvm.kernels import RBF, Kernel, Linear, Polynomial
from qpsvm.problem import Problem
from qpsvm.solution import Solution
from qpsvm.solving.options import log
from qpsvm.verify.compare.result import Comparison, PairwiseComparison

# Raise this whenever an older checker would misread a new file, and keep checking the old ones.
VERSION = 1
_FORMAT = "qpsvm certificate"
# The checker is plain Python. These limits keep it to minutes, and its memory to about 1 GB.
MOST_NUMBERS = 3_000_000  # non-zero entries of X
MOST_PRODUCTS = 2_000_000_000  # multiplications, if every row is a support vector
_PRODUCTS_PER_VALUE = 200  # what one exp or power costs
_MOST_DENSE = 1_000_000  # entries of X, past which rows that are mostly zeros are written sparse
_LONGEST_FRACTION = 80  # characters; a longer α or b is rounded to half as many digits
_BOUND_DIGITS = 17

Claim = dict[str, Any]
Result = Solution | Comparison | PairwiseComparison | NotSeparable


def write_certificate(result: Result, path: PathLike) -> str:
    """Write the data, the problem and a proof of its optimum; return what is claimed, in words.

    result: what `solve` or `compare` returned, or the `NotSeparable` that `solve` raised.
    `python check_certificate.py FILE` checks the file with the standard library alone.
    """
    with atomic(path) as scratch:
        if isinstance(result, PairwiseComparison):
            kernel = next(iter(result.pairs.values())).problem.kernel
            require_certifiable(result.data.X, result.data.y, kernel)
            body: Claim = {"pairs": [_claim(pair) for pair in result.pairs.values()]}
        else:
            body = _claim(result)
        proof = {"format": _FORMAT, "version": VERSION} | body
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in proof.items()]
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="ascii", newline="\n")
    if "pairs" in body:
        return f"a claim for each of {len(body['pairs'])} pairs of classes"
    if "witness" in body:
        return "the classes are not separable"
    return f"{body['lower']} ≤ optimum ≤ {body['upper']}"


def require_certifiable(X: Points, y: Array, kernel: Kernel) -> None:
    """Refuse a kernel or a size that the checker does not take. It needs no solve."""
    if type(kernel) not in (Linear, Polynomial, RBF) or not kernel.valid:
        raise InputError(
            f"A certificate cannot show that the kernel {kernel} is positive semi-definite. Use "
            "the linear kernel, RBF, or a polynomial with coef0 ≥ 0."
        )
    sizes = np.unique(y, return_counts=True)[1].astype(float)
    per_row = _non_zeros(X) / len(y)
    # Each class meets the k − 1 others, and Σ (nᵢ + nⱼ)² over the pairs is (k − 2) Σ nᵢ² + n².
    numbers = (len(sizes) - 1) * len(y) * max(per_row, 1)
    values = (len(sizes) - 2) * (sizes @ sizes) + len(y) ** 2
    products = 0 if kernel.is_linear else values * (per_row + _PRODUCTS_PER_VALUE)
    if numbers > MOST_NUMBERS:
        raise TooLarge(
            f"A certificate would hold {numbers:,.0f} non-zero numbers, and the limit is "
            f"{MOST_NUMBERS:,}. Use fewer rows, or go without the certificate."
        )
    if products > MOST_PRODUCTS:
        raise TooLarge(
            f"Checking a certificate could take {products:.1e} multiplications, and the limit is "
            f"{MOST_PRODUCTS:.0e}. Use fewer rows or the linear kernel, or go without it."
        )


def _non_zeros(X: Points) -> int:
    return int(X.nnz if sparse.issparse(X) else np.count_nonzero(X))


def _claim(result: Result) -> Claim:
    """The claim about one problem of two classes."""
    if not isinstance(result, Solution | Comparison | NotSeparable):
        raise InputError(
            f"A certificate cannot be made from {type(result).__name__}. Pass the result of "
            "qpsvm.solve on a formulation, or of qpsvm.compare."
        )
    if isinstance(result, Solution):
        return _with_bounds(result.problem, result)
    if isinstance(result.witness, HullWitness):
        return _with_witness(result.witness)
    if isinstance(result, Comparison) and result.solution:
        return _with_bounds(result.problem, result.solution)
    raise InputError("Neither an optimum nor a witness was found, so there is nothing to certify.")


def _statement(problem: Problem) -> Claim:
    """The problem, with each float as the decimal that was typed."""
    p, capped = problem, np.isfinite(problem.C)
    hinge = p.task == "binary" and p.two_class_hinge
    if not (hinge and np.array_equal(p.index, np.arange(p.X.shape[0]))) or len(set(capped)) > 1:
        raise InputError("A certificate covers only the usual classifier, hard or soft.")
    kernel, X = p.source if p.columns is None else (p.kernel, p.data.X)
    require_certifiable(X, p.sign, kernel)
    C = _texts(p.C)
    negative, positive = p.data.classes
    return {
        "about": f"{p.describe()}; y is -1 for the class {negative} and 1 for {positive}",
        "kernel": describe_kernel(kernel),
        "C": None if p.hard else C[0] if len(set(C)) == 1 else C,
        "y": _texts(p.sign),
        "X": _rows(X),
    }


def _texts(values: Array) -> list[str]:
    return [repr(value + 0.0).removesuffix(".0") for value in values.tolist()]


def _rows(X: Points) -> list[Any]:
    entries = X.shape[0] * X.shape[1]
    if entries <= max(_MOST_DENSE, 2 * _non_zeros(X)):
        return [_texts(row) for row in dense(X)]
    X = sparse.csr_array(X, copy=True)
    X.sum_duplicates()
    columns, values = np.split(X.indices, X.indptr[1:-1]), np.split(X.data, X.indptr[1:-1])
    return [
        dict(zip(map(str, used), _texts(row), strict=True))
        for used, row in zip(columns, values, strict=True)
    ]


def _with_witness(witness: HullWitness) -> Claim:
    problem, rows = witness.problem, np.flatnonzero(witness.weights)
    claim = _statement(problem)
    if len(rows) > MOST_WITNESS_ROWS:
        raise TooLarge(
            f"The witness has {len(rows):,} rows, and exact weights are found for at most "
            f"{MOST_WITNESS_ROWS}. Use fewer features."
        )
    # Two rows are one point with both labels, and have the weight 1 under any kernel.
    weights = [1, 1] if len(rows) == 2 else exact_weights(problem, rows, witness.weights[rows])
    if weights is None:
        raise InputError("The witness has no exact weights next to its rounded ones.")
    texts = ["0"] * len(problem.sign)
    for row, weight in zip(rows, weights, strict=True):
        texts[row] = spell(fraction(weight))
    claim = {"witness": texts} | claim
    checker.check(claim)
    return claim


def _with_bounds(problem: Problem, solution: Solution) -> Claim:
    statement = _statement(problem)
    if not np.isfinite([*solution.alpha, solution.b]).all():
        raise InputError("The answer is not finite, so there is nothing to certify.")
    log.info("Bounding the optimum in exact arithmetic")
    claim = _bounded(statement, solution.proof or solution)
    # On badly scaled data, α has too few digits in float64 to give the margins.
    if not solution.proof and solution.optimal and not _is_tight(claim):
        proof = prove(problem, solution.alpha, FOR_SUPPORT)
        claim = _bounded(statement, proof) if proof else claim
    if claim is None:
        raise InputError(
            "This α does not separate the classes, so it bounds no hard margin. Standardise the "
            "data, or pass `exact=True`."
        )
    return claim


def _is_tight(claim: Claim | None) -> bool:
    if claim is None:
        return False
    lower, upper = checker.number(claim["lower"]), checker.number(claim["upper"])
    return upper - lower <= Fraction(CERTIFIED) * upper


def _bounded(statement: Claim, answer: Solution | Proof) -> Claim | None:
    """The statement with this answer and its bounds; None if it gives no upper bound."""
    y, C = statement["y"], statement["C"]
    if isinstance(answer, Proof):
        *alpha, b = [_shortened(value) for value in (*answer.alpha, answer.b)]
    else:
        *alpha, b = _texts(np.r_[answer.alpha, answer.b])
    alpha = _feasible(alpha, y, C if isinstance(C, list) else [C] * len(y))
    lower, uppers, _ = checker.bounds(statement, alpha, checker.number(b))
    if not uppers:
        return None
    upper = min(uppers)
    if lower == upper and len(spell(lower)) <= _LONGEST_FRACTION:
        ends = {"lower": spell(lower), "upper": spell(upper)}
    else:
        ends = {"lower": _decimal(lower, _BOUND_DIGITS, ROUND_FLOOR)}
        ends["upper"] = _decimal(upper, _BOUND_DIGITS, ROUND_CEILING)
    return ends | {"b": b, "alpha": alpha} | statement


def _feasible(texts: list[str], y: list[str], C: Sequence[str | None]) -> list[str]:
    """The α next to these with 0 ≤ α ≤ C and Σαᵢyᵢ = 0 exactly.

    The heavier class gives up the excess. Its free α go first, since the dual is flat in them.
    """
    given, signs = [checker.number(text) for text in texts], [int(label) for label in y]
    caps = [None if cap is None else checker.number(cap) for cap in C]
    alpha = [
        max(Fraction(0), a if cap is None else min(a, cap))
        for a, cap in zip(given, caps, strict=True)
    ]
    excess = sum((a * sign for a, sign in zip(alpha, signs, strict=True)), Fraction(0))
    heavier = [i for i, sign in enumerate(signs) if sign * excess > 0]
    for i in sorted(heavier, key=lambda i: (alpha[i] == caps[i], -alpha[i])):
        cut = min(alpha[i], abs(excess))
        alpha[i] -= cut
        excess -= signs[i] * cut
    return [
        text if a == old else spell(a) for text, old, a in zip(texts, given, alpha, strict=True)
    ]


def _shortened(value: Fraction) -> str:
    text = spell(value)
    if len(text) <= _LONGEST_FRACTION:
        return text
    return _decimal(value, _LONGEST_FRACTION // 2, ROUND_HALF_EVEN)


def _decimal(value: Fraction, digits: int, rounding: str) -> str:
    return str(Context(digits, rounding).divide(value.numerator, value.denominator)).lower()
