"""A small problem solved by hand, in exact fractions."""

import re
from collections.abc import Sequence

import numpy as np
import sympy

from qpsvm.arrays import Array
from qpsvm.check.optimal_set import optimal_set
from qpsvm.check.proofs import ExactProblem, Proof, from_proof, spell
from qpsvm.check.rational import fraction, rationals
from qpsvm.check.tolerances import CERTIFIED, ON_REQUEST
from qpsvm.derivations.board import Board, symbols
from qpsvm.derivations.checking import Value, value
from qpsvm.derivations.notation import combination, number, rounded, sub, vector
from qpsvm.derivations.polynomials import (
    expanded,
    feature_map,
    kernel_formula,
    of_dot,
    rational,
    unknown,
)
from qpsvm.derivations.statement import BALANCE, NU, TOTAL, Statement, costs
from qpsvm.formulations import Formulation
from qpsvm.formulations.nu import NuDual
from qpsvm.problem import Problem
from qpsvm.problem.nu import Nu
from qpsvm.solution import Run, Solution, Status
from qpsvm.solving import require_solvable, solve
from qpsvm.text import count, joined
from qpsvm.text.blocks import Block, Matrices, rewritten
from qpsvm.text.convention import USUAL, Notation
from qpsvm.text.notation import PLAIN

MOST_POINTS, MOST_FEATURES, MOST_DEGREE = 12, 4, 4
_LONGEST_FRACTION = 30  # characters
_OF_A_POINT = re.compile("(?<=[αξxy])[₁-₉][₀-₉]*")  # the subscript that numbers it


def small(problem: Problem) -> bool:
    """Whether the problem is one to work by hand."""
    dot = sympy.Symbol("t")
    K = problem.kernel.of_dot(dot, rational)
    if K is None or sympy.Poly(K, dot).degree() > MOST_DEGREE:
        return False
    return bool(problem.X.shape[0] <= MOST_POINTS and problem.X.shape[1] <= MOST_FEATURES)


def proof_from_zero(problem: Problem) -> Proof | None:
    """The exact optimum. Where there are many, the way from α = 0 ends at a plain one."""
    start = np.zeros(len(problem.sign))
    if problem.seeks_margin:  # for ν, zero is not feasible
        start = solve(NuDual.of(problem), "smo").alpha
    return ExactProblem(problem).prove(start, ON_REQUEST)


def exact(formulation: Formulation) -> Solution | None:
    """The optimum with its proof, if the problem is small and the fractions are short."""
    problem = formulation.problem
    if not small(problem):
        return None
    require_solvable(problem)
    if not (proof := proof_from_zero(problem)):
        return None
    numbers = *proof.alpha, *proof.margins, *proof.intercepts, proof.objective
    if max(len(spell(v)) for v in numbers) > _LONGEST_FRACTION:
        return None
    run = Run(formulation.name, "exact arithmetic", Status.OPTIMAL)
    solution = Solution(*from_proof(problem, proof, CERTIFIED), run, proof)
    if problem.seeks_margin:  # by hand, b and ρ come from a free multiplier in each class
        fixed = solution.rho > 0 and len(set(problem.sign[solution.free])) == 2
        return solution if fixed and (problem.C == 1).all() else None
    return solution


def by_hand(
    solution: Solution,
    primal: bool,
    notation: Notation = USUAL,
    decimals: bool = False,
    rows: Sequence[int] = (),
) -> list[Block]:
    """The worked solution, to stand below the matrices of the primal's QP or of the dual's.

    With `rows` it stands alone, and the points have those numbers in place of 1, 2, 3, …
    """
    work = Work(solution, notation, decimals)
    work.rows = rows or work.rows
    if primal and work.linear:
        work.primal()
    if work.features:
        work.feature_map()
    work.dual(below_qp=not (primal or rows) and not work.softness.any() and not work.svm.weight)
    work.multipliers()
    work.classifier()
    work.conditions()
    work.objectives()

    def renumbered(formula: str) -> str:
        return _OF_A_POINT.sub(lambda i: sub(work.rows[int(i[0].translate(PLAIN)) - 1]), formula)

    return [rewritten(block, renumbered) for block in work.board.blocks]


def _as_sympy(values: Array) -> Value:
    return np.frompyfunc(lambda v: sympy.Rational(fraction(v)), 1, 1)(values)


class Work:
    """The steps that a student takes, in order. α and b are unknowns until they are found.

    `alpha`, `b`, the bounds `C`, `softness` and `objective` are the lecturer's numbers. With
    `decimals`, the fractions are rounded after their check.
    """

    def __init__(
        self, solution: Solution, notation: Notation = USUAL, decimals: bool = False
    ) -> None:
        assert solution.proof
        self.solution, self.proof, self.problem = solution, solution.proof, solution.problem
        self.kernel = self.problem.kernel
        n, self.d = self.problem.X.shape
        stated = ExactProblem(self.problem)
        self.X, self.y, self.softness = map(
            _as_sympy, (self.problem.typed("X", rationals), stated.sign, stated.softness)
        )
        self.svm, self.notation = Statement.of(self.problem, notation), notation
        scale = sympy.S(self.svm.scale(rational(costs(self.problem)[0]), n))
        self.C = scale * np.array([rational(C) for C in self.problem.C])
        self.alpha = scale * np.array([sympy.Rational(a) for a in self.proof.alpha])
        self.softness = self.softness / scale
        self.objective = scale * sympy.Rational(self.proof.objective)
        self.b = notation.intercept(sympy.Rational(self.proof.b if self.svm.intercept else 0))
        self.rows: Sequence[int] = range(1, n + 1)
        self.names = [f"α{sub(i + 1)}" for i in range(n)]
        self.linear = self.kernel.is_linear
        points = self.X[:, 0] if self.d == 1 else self.X
        self.board = Board(notation, decimals, n=n, x=points, y=self.y)
        self.board.scope |= {"α": symbols("α", n), "b": unknown("b", 1)}
        if self.svm.weight:
            self.board.scope["λ"] = scale
        self.board.scope |= {name: unknown(name, self.d) for name in "zuv"}
        self.board.define(f"K(u, v) = {kernel_formula(self.kernel)}")
        self.gram = self.board.define("Qᵢⱼ = yᵢyⱼ " + ("xᵢ·xⱼ" if self.linear else "K(xᵢ, xⱼ)"))
        self.features = None if self.linear else feature_map(self.kernel, self.d)
        self.level, self.margins = sympy.S.One, list(map(sympy.Rational, self.proof.margins))
        if isinstance(self.problem, Nu):  # its second intercept is −ρ, and part of each margin
            self.level = -sympy.Rational(self.proof.intercepts[1])
            self.margins = [margin + self.level for margin in self.margins]
            self.board.scope |= {"ν": rational(self.problem.nu), "ρ": unknown("ρ", 1)}
        self.slack = [max(self.level - margin, sympy.S.Zero) for margin in self.margins]

    def primal(self) -> None:
        board = self.board
        board.scope["w"] = unknown("w", self.d)
        unknowns = [*np.ravel(board.scope["w"]), board.scope["b"]]
        lines = []
        for i in range(1, len(self.y) + 1):
            written = self._written_out(self.svm.margin(sub(i)), unknowns)
            bound = "≥ 1" if self.problem.hard else f"≥ {self.svm.level} − ξ{sub(i)}"
            lines.append(['"subject to"' if i == 1 else "", written, bound])
        if self.svm.boxed:
            lines.append(["", "ξᵢ", "≥ 0"])
        board.say("The primal problem is")
        board.show(['"minimise"', self._primal_objective(), ""], *lines)

    def _primal_objective(self) -> str:
        terms = [(1, self.svm.norm)]
        if self.svm.loss is NU:
            terms.append((-sum(self.alpha), "ρ"))
        if self.softness.any():
            terms += _summed(1 / (2 * self.softness), "ξ{}²")
        elif self.svm.boxed:
            terms += _summed(self.C, "ξ{}")
        return combination(terms)

    def _dual_objective(self) -> str:
        usual = ("−" if self.svm.loss is NU else "Σᵢ αᵢ − ") + f"{self.svm.half_per_weight}αᵀQα"
        if not self.softness.any():
            return usual
        return f"{usual} − {combination(_summed(self.softness / 2, 'α{}²')).replace('+', '−')}"

    def feature_map(self) -> None:
        self.board.say("The kernel is the inner product of these features:")
        features = self.board.define(str(self.features))
        product = self.board.claim(f"φ(u)·φ(v) = {kernel_formula(self.kernel)}")
        self.board.show(f"{features},  {product}")

    def dual(self, below_qp: bool = False) -> None:
        """`below_qp` says that the dual's P stands above, in six digits, which may spell out Q."""
        board, gram = self.board, self.gram
        if below_qp and all(rational(float(f"{float(v):.6g}")) == v for v in board.scope["Q"].flat):
            board.say(f"The matrix ${gram}$ is $P$ above, and the dual problem is")
        else:
            entries = [list(map(number, row)) for row in board.scope["Q"]]
            board.say(f"The matrix ${gram}$ is")
            board.add(Matrices({"Q": entries}))
            board.say("The dual problem is")
        C = self.C.tolist() if self.notation.penalty != "C" else self.problem.C.tolist()
        box = f"0 ≤ αᵢ ≤ {number(C[0])}" if len(set(C)) == 1 else f"0 ≤ α ≤ {vector(C)}"
        balance = f"{combination(zip(self.y, self.names, strict=True))} = 0"
        equalities = [board.claim(balance, BALANCE)] if self.svm.intercept else []
        if self.svm.loss is NU:
            equalities.append(board.claim(f"{TOTAL} = {number(sum(self.alpha))}", TOTAL))
        board.show(
            ['"maximise"', board.define(f"D(α) = {self._dual_objective()}")],
            ['"subject to"', box if self.svm.boxed else "αᵢ ≥ 0"],
            *(["", equality] for equality in equalities),
        )

    def multipliers(self) -> None:
        board, alpha, svm = self.board, self.alpha, self.svm
        free = ((alpha > 0) & (alpha < self.C)).astype(bool)
        board.scope["α"] = np.where(free, board.scope["α"], alpha)
        f = board.define("f(z) = " + svm.expansion("xᵢ·z" if self.linear else "K(xᵢ, z)"))
        board.say(f"The classifier is ${f}$. {self._guess(free)}")
        conditions = []
        if free.any():
            conditions = self._equations(free)
        elif svm.intercept:
            conditions = self._interval()
        found = [f"α = {vector(alpha)}", *([f"b = {number(self.b)}"] if svm.intercept else [])]
        if svm.loss is NU:
            found.append(f"ρ = {number(self.level)}")
        board.show(",  ".join(map(board.define, found)))
        for condition in [*conditions, *svm.equalities]:
            board.claim(condition)

    def _guess(self, free: Array) -> str:
        """Which multipliers are at a bound, argued from where their points lie."""
        reasons = []
        for bound, verbs, place in (
            (False, ("is", "are"), "not needed to hold the margin"),
            (True, ("falls", "fall"), "short of the margin or just on it, at the upper bound"),
        ):
            rows = np.flatnonzero(~free & ((self.alpha > 0) == bound)).tolist()
            levels: dict[sympy.Rational, list[str]] = {}
            for i in rows:
                levels.setdefault(self.alpha[i], []).append(self.names[i])
            facts = [self.board.claim(" = ".join([*levels[a], number(a)])) for a in sorted(levels)]
            if rows:
                many = len(rows) > 1
                points = (
                    f"{'points' if many else 'point'} {joined([str(self.rows[i]) for i in rows])}"
                )
                reasons.append(f"{points} {verbs[many]} {place}, so ${'$ and $'.join(facts)}$")
        source = "A sketch suggests" if self.d <= 2 else "Guess"
        guess = "; and that ".join(reasons) or "every point holds the margin, none at a bound"
        return f"{source} that {guess}. The KKT conditions will confirm this."

    def _written_out(self, formula: str, unknowns: Value) -> str:
        """The formula with the data put in: f(x₂) becomes 25α₂ − 121α₄ + b."""
        written = expanded(value(formula, self.board.scope), unknowns)
        self.board.claim(f"{formula} = {written}")
        return written

    def _equations(self, free: Array) -> list[str]:
        """Show and return the linear system for the free multipliers and b."""
        board = self.board
        unknowns = [*board.scope["α"][free], board.scope["b"]]
        sides = {"Σᵢ αᵢyᵢ": "0"} if self.svm.intercept else {}
        level = "ρ" if self.svm.loss is NU else ""
        if level:
            sides["Σᵢ αᵢ"] = number(sum(self.alpha))
        for i in np.flatnonzero(free).tolist():
            target = [(self.y[i], level), (-self.y[i] * self.softness[i], self.names[i])]
            sides[f"f(x{sub(i + 1)})"] = combination(target)
        rows = [
            [left, f"= {self._written_out(left, unknowns)}", f"= {right}"]
            for left, right in sides.items()
        ]
        where = (
            f"falls ${self.svm.per_cap('αᵢ', 2)}$ short of" if self.softness.any() else "lies on"
        )
        that = (
            f"With the dual's {'equalities' if level else 'equality'}, that"
            if self.svm.intercept
            else "That"
        )
        board.say(
            f"A point whose multiplier is not at a bound {where} the margin. {that} gives a "
            "linear system:"
        )
        board.show(*rows)
        unique = optimal_set(self.solution.answer, self.proof).unique
        board.say("Its solution is" if unique else "Here several $α$ are optimal. One solution is")
        return [" ".join(row) for row in rows]

    def _interval(self) -> list[str]:
        """Show and return the inequalities that bound b when no multiplier is free."""
        board = self.board
        rows = []
        for i, a in enumerate(self.alpha, 1):
            margin = f"y{sub(i)}f(x{sub(i)})"
            written = self._written_out(margin, board.scope["b"])
            rows.append([margin, f"= {written}", "≤ 1" if a else "≥ 1"])
        board.say("No multiplier is free, so no point fixes $b$. Each only bounds it:")
        board.show(*rows)
        conditions = [" ".join(row) for row in rows]
        low, high = map(number, sorted(map(self.notation.intercept, self.proof.b_interval or ())))
        for end in low, high:
            board.define(f"b = {end}")
            for condition in conditions:
                board.claim(condition)
        interval = f"${low} ≤ b ≤ {high}$, of which we take the midpoint"
        board.say(f"Together they leave {'one value' if low == high else interval}:")
        return conditions

    def classifier(self) -> None:
        board = self.board
        z = board.scope["z"]
        weights = self.alpha * self.y / board.scope.get("λ", 1)
        f = expanded(value("f(z)", board.scope), z)
        if self.linear:
            w = board.define(self.svm.weights())
            terms = combination(zip(weights, map(vector, self.X), strict=True))
            board.say("The support vectors give $w$, and with it the classifier:")
            board.step(f"{w} = {terms} = {vector(np.ravel(board.scope['w']))}")
            board.step(f"f(z) = w·z{self.svm.bias} = {f}")
        else:
            factors = [of_dot(self.kernel, np.dot(x, np.ravel(z)), z) for x in self.X]
            constant = self.notation.intercept(self.b)
            terms = combination([*zip(weights, factors, strict=True), (constant, "")])
            board.say("The support vectors give the classifier:")
            board.step(f"f(z) = {terms} = {f}")

    def conditions(self) -> None:
        board = self.board
        rows = [["$i$", "$αᵢ$", "$yᵢf(xᵢ)$", "$ξᵢ$", "the point is"]]
        for i, (a, margin) in enumerate(zip(self.alpha, self.margins, strict=True)):
            k, C = sub(i + 1), self.C[i]
            relation = {0: "≥", C: "≤"}.get(a, "=")
            target = number(self.level - self.softness[i] * a)
            board.claim(f"y{k}f(x{k}) = {number(margin)} {relation} {target}")
            board.claim(f"0 ≤ α{k} ≤ {number(C)}" if C.is_finite else f"0 ≤ α{k}")
            role = str(self.solution.roles[i]).replace("side", "side the margin")
            rows.append(
                [*(f"${number(v)}$" for v in (self.rows[i], a, margin, self.slack[i])), role]
            )
        if not any(self.slack):
            rows = [row[:3] + row[4:] for row in rows]
        board.say("Every point meets its KKT condition, so the guess was right:")
        board.table(rows, left=(len(rows[0]) - 1,))

    def objectives(self) -> None:
        board, svm, best = self.board, self.svm, number(self.objective)
        weight = board.scope.get("λ", sympy.S.One)
        norm = "αᵀQα/λ²" if svm.weight else "αᵀQα"
        squared = value(norm, board.scope)
        if not self.linear:  # only the length of w matters here
            board.scope["w"] = sympy.sqrt(squared)
        else:
            board.define(svm.weights())
        board.scope["ξ"] = np.array(self.slack)
        primal = [(weight / 2, number(squared))]
        dual = [(-1 / (2 * weight), number(squared * weight**2))]
        if svm.loss is NU:
            primal.append((-sum(self.alpha), number(self.level)))
        else:
            dual.insert(0, (sum(self.alpha), ""))
        for a, xi, C, softness in zip(self.alpha, self.slack, self.C, self.softness, strict=True):
            if xi and softness:
                primal.append((1 / (2 * softness), f"({number(xi)})²"))
                dual.append((-softness / 2, f"({number(a)})²"))
            elif xi:
                primal.append((C, number(xi)))
        norm = board.claim(f"‖w‖² = {norm} = {number(squared)}")
        board.say(f"We have ${norm}$. The primal and the dual objective are")
        board.step(f"{self._primal_objective()} = {combination(primal)} = {best}")
        board.step(f"D(α) = {self._dual_objective()} = {combination(dual)} = {best}")
        closed = "They are equal, so the duality gap is zero."
        if not board.decimals and max(self.b.q, self.objective.q) > 100:
            b = f"$b ≈ {rounded(float(self.b))}$ and " if svm.intercept else ""
            closed += f" In decimals, {b}$D(α) ≈ {rounded(float(self.objective))}$."
        board.say(closed)
        support = count(len(self.solution.support), "support vector")
        if squared > 0:
            root = 2 * self.level / sympy.sqrt(squared)
            width = f"= {number(root)}" if root.is_rational else f"≈ {rounded(float(root))}"
            board.say(f"There are {support}, and the margin has width ${svm.width} {width}$.")
            if svm.loss is NU:
                equivalent = board.claim(f"1/ρ = {number(1 / self.level)}")
                board.say(f"The soft margin gives the same classifier at $C = {equivalent}$.")
        else:
            board.say(f"There are {support}. As $w = 0$, the classifier ignores the features.")

    def classify(self, z: list[int]) -> None:
        at = f"f({vector(z)})"
        f = value(at, self.board.scope)
        verdict = "on the boundary" if f == 0 else f"in the class ${'+' if f > 0 else '−'}1$"
        shown = self.board.claim(f"{at} = {number(f)}").replace(at, "f(z)")
        self.board.say(f"At $z = {vector(z)}$ we get ${shown}$, so it is {verdict}.")


def _summed(coefficients: Array, term: str) -> list[tuple[sympy.Rational, str]]:
    """The terms c₁ξ₁ + c₂ξ₂ + … for "ξ{}", or the single c Σᵢ ξᵢ if the coefficients agree."""
    if len(set(coefficients)) == 1:
        return [
            (coefficients[0], f"{'' if abs(coefficients[0]) == 1 else ' '}Σᵢ {term.format('ᵢ')}")
        ]
    return [(c, term.format(sub(i))) for i, c in enumerate(coefficients, 1)]
