"""Check a qpsvm certificate with the standard library alone: python check_certificate.py proof.json

The file claims that lower <= P <= upper, where, for the feature map phi of the kernel K,

    P = min over w, b of  |w|^2 / 2 + sum_i C_i max(0, 1 - y_i (w.phi(x_i) + b)).

If C is null, every margin y_i (w.phi(x_i) + b) must be at least 1 instead. A file with a `witness`
claims that no w and b achieve that. The exit code is 0 if the claim is proven, and otherwise 1.
All arithmetic is exact but for exp, whose error is bounded in `scores`.
"""

import json
import sys
from collections import Counter
from decimal import Context, Decimal
from fractions import Fraction
from math import lcm
from typing import Any

Point = dict[Any, int]
DIGITS = Context(prec=40)
PARAMETERS = {"linear": set(), "poly": {"degree", "gamma", "coef0"}, "rbf": {"gamma"}}


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def number(text: object) -> Fraction:
    """The exact value of a text such as "0.1", "1e-3" or "22/3"."""
    top, slash, bottom = str(text).partition("/")
    parts = Decimal(top), Decimal(bottom if slash else 1)
    require(all(abs(part.adjusted()) < 10**5 for part in parts), "a number is out of range")
    return Fraction(parts[0]) / Fraction(parts[1])


def numbers(texts: Any, length: int) -> list[Fraction]:
    require(isinstance(texts, list) and len(texts) == length, "a list has the wrong length")
    return [number(text) for text in texts]


def dot(x: Point, z: Point) -> int:
    return sum([value * z[column] for column, value in x.items() if column in z])


def scores(X: Any, kernel: Any, coef: list[Fraction]) -> tuple[list[Fraction], Fraction]:
    """w.phi(x_i) for w = sum_j coef_j phi(x_j), and a bound on the error of each."""
    name = kernel["name"]
    require(kernel.keys() - {"name"} == PARAMETERS.get(name), "the kernel is unknown")
    gamma, coef0, degree = (number(kernel.get(key, 1)) for key in ("gamma", "coef0", "degree"))
    # These make K positive semi-definite. Without that, there is no phi and no weak duality.
    require(gamma > 0 and coef0 >= 0 and degree in range(1, 1001), "the kernel may be indefinite")
    rows: list[dict[Any, Fraction]]
    if isinstance(X[0], dict):  # sparse rows are {column: value}
        rows = [{column: number(value) for column, value in row.items()} for row in X]
    else:
        rows = [dict(enumerate(numbers(row, len(X[0])))) for row in X]
    # Integers are faster than fractions, so count X in units of 1/p, and coef in units of 1/q.
    p = lcm(*(value.denominator for row in rows for value in row.values()))
    q = lcm(*(c.denominator for c in coef))
    points = [{column: int(value * p) for column, value in row.items() if value} for row in rows]
    merged: Counter[Any] = Counter()  # equal points share one term, so that they cancel exactly
    for i, x in enumerate(points):
        merged[frozenset(x.items())] += int(coef[i] * q)
    terms = [(c, dict(z)) for z, c in merged.items() if c]
    if name == "linear":
        w: Counter[Any] = Counter()
        for multiple, z in terms:
            w.update({column: multiple * value for column, value in z.items()})
        return [Fraction(dot(x, w), p * p * q) for x in points], Fraction(0)

    def K(x: Point, z: Point) -> Fraction:
        if name == "poly":
            return (gamma * Fraction(dot(x, z), p * p) + coef0) ** int(degree)
        t = gamma * Fraction(dot(x, x) - 2 * dot(x, z) + dot(z, z), p * p)
        # `decimal` rounds t and exp(-t) correctly to 40 digits. As t exp(-t) < 1, either moves K
        # by less than 1e-39, and so does cutting it to 39 places.
        value = DIGITS.exp(DIGITS.divide(-t.numerator, t.denominator))
        return Fraction(int(DIGITS.scaleb(value, 39)), 10**39)

    error = Fraction(3 * sum(abs(c) for c, _ in terms) if name == "rbf" else 0, q * 10**39)
    return [Fraction(sum(c * K(x, z) for c, z in terms), q) for x in points], error


def bounds(claim: Any, multipliers: Any, b: Fraction) -> tuple[Fraction, list[Fraction], Fraction]:
    """A lower bound on P, upper bounds on P, and an upper bound on |w|^2, from these alpha."""
    n, hard = len(claim["X"]), claim["C"] is None
    y, alpha = numbers(claim["y"], n), numbers(multipliers, n)
    C = [] if hard else numbers(claim["C"] if type(claim["C"]) is list else [claim["C"]] * n, n)
    coef = [alpha[i] * y[i] for i in range(n)]
    require(set(y) == {-1, 1}, "the labels must be -1 and 1")
    require(min(alpha) >= 0 and sum(coef) == 0, "alpha is negative, or sum(alpha y) is not 0")
    require(hard or all(alpha[i] <= C[i] for i in range(n)), "an alpha exceeds C")
    f, error = scores(claim["X"], claim["kernel"], coef)
    norm = sum(coef[i] * f[i] for i in range(n)) + error * sum(alpha)  # at least |w|^2
    margins = [y[i] * (f[i] + b) - error for i in range(n)]  # at most the true ones
    # P is at most the objective of the multiple of (w, b) that needs no slack, and of (w, b).
    uppers = [norm / 2 / min(margins) ** 2] if min(margins) > 0 else []
    if not hard:
        uppers.append(norm / 2 + sum(C[i] * (1 - m) for i, m in enumerate(margins) if m < 1))
    return sum(alpha) - norm / 2, uppers, norm  # P is at least the dual at any feasible alpha


def check(claim: Any) -> str:
    """What is proven, in words. The text under `about` is no part of the claim."""
    parts = claim.keys() - {"about", "X", "y", "C", "kernel"}
    if parts == {"witness"} and claim["C"] is None:
        # If a plane met every margin, then sum(witness) <= plane.w, which is 0 when w is 0.
        total, _, norm = bounds(claim, claim["witness"], Fraction(0))
        require(total > 0 and norm == 0, "the witness is no point of both convex hulls")
        return "the classes are not separable"
    require(parts == {"alpha", "b", "lower", "upper"}, "a key is missing or unknown")
    lower, uppers, _ = bounds(claim, claim["alpha"], number(claim["b"]))
    require(number(claim["lower"]) <= lower, "alpha does not reach the lower bound")
    require(uppers and min(uppers) <= number(claim["upper"]), "alpha and b miss the upper bound")
    return f"{claim['lower']} <= optimum <= {claim['upper']}"


def unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    require(len(dict(pairs)) == len(pairs), "a key occurs twice")
    return dict(pairs)


def main(arguments: list[str]) -> int:
    try:
        require(len(arguments) == 1, "name one file: python check_certificate.py proof.json")
        with open(arguments[0], encoding="utf-8") as file:
            proof = json.load(file, parse_float=str, object_pairs_hook=unambiguous)
        require(proof.pop("format") == "qpsvm certificate", "this is no certificate")
        require(number(proof.pop("version")) == 1, "this checker reads only version 1")
        claims = proof["pairs"] if proof.keys() == {"pairs"} else [proof]  # many classes, or two
        proven = [check(claim) for claim in claims]
        require(proven, "the file claims nothing")
    except Exception as error:  # whatever is wrong with the file, it proves nothing
        plain = isinstance(error, (ValueError, OSError))
        print("NOT PROVEN:", error if plain else f"the file is malformed ({error!r})")
        return 1
    print("\n".join(f"Proven: {sentence}." for sentence in proven))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
