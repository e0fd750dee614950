"""From the Lagrangian to the dual, and from the dual's optimum back to the classifier."""

from qpsvm.derivations.board import Board
from qpsvm.derivations.statement import BALANCE, HARD, LABELS, NU, SQUARED, TOTAL, Statement
from qpsvm.text import joined


def lagrangian(board: Board, svm: Statement) -> None:
    board.section("The Lagrangian and its saddle point")
    multipliers = "Give each margin constraint a multiplier $αᵢ ≥ 0$"
    formula = f"L = {svm.objective} − Σᵢ αᵢ[{svm.constraint}]"
    if svm.boxed:
        multipliers += " and each $ξᵢ ≥ 0$ a multiplier $μᵢ ≥ 0$"
        formula += " − Σᵢ μᵢξᵢ"
    board.say(f"{multipliers}:")
    board.show(board.define(formula))
    present = {"w": True, "b": svm.intercept, "ρ": svm.loss is NU, "ξ": svm.loss is not HARD}
    over = f"min[{', '.join(name for name in present if present[name])}]"
    under = "max[α, μ ≥ 0]" if svm.boxed else "max[α ≥ 0]"
    board.say(
        "Maximise $L$ over the multipliers. If a constraint is violated, its multiplier drives "
        "$L$ to $∞$; if none is, the maximum is the primal objective. So the primal is the left "
        "side below. A feasible convex QP that is bounded below has no duality gap: we may swap "
        "the order, and the optimum is a saddle point of $L$."
    )
    board.show(f"{over} {under} L = {under} {over} L")


def stationarity(board: Board, svm: Statement) -> list[str]:
    """Returns the equations that hold where the derivatives of L vanish."""
    board.section("Stationarity")
    board.say("$L$ is convex in the primal variables, so at its minimum the derivatives vanish:")
    found = [("∂L/∂w", f"{svm.weight}w − Σᵢ αᵢyᵢxᵢ", svm.weights())]
    if svm.intercept:
        found.append(("∂L/∂b", f"{svm.notation.minus.strip('+')}Σᵢ αᵢyᵢ", BALANCE))
        remarks = [
            f"Unless ${BALANCE}$, $L$ is linear in $b$ with no minimum, so this becomes a "
            "constraint of the dual."
        ]
    else:
        remarks = ["There is no intercept to differentiate by, so the dual has no equality for it."]
    if svm.loss is NU:
        found.append(("∂L/∂ρ", "Σᵢ αᵢ − νn", TOTAL))
        remarks.append(f"The term in $ρ$ makes ${TOTAL}$ a constraint.")
    if svm.boxed:
        found.append(("∂L/∂ξᵢ", f"{svm.cap} − αᵢ − μᵢ", f"μᵢ = {svm.cap} − αᵢ"))
        remarks.append(f"Because $μᵢ ≥ 0$, the last line gives the bound $αᵢ ≤ {svm.cap}$.")
    elif svm.loss is SQUARED:
        price = svm.times_cap("ξᵢ", "2")
        found.append(("∂L/∂ξᵢ", f"{price} − αᵢ", f"{price} = αᵢ"))
        remarks.append("Nothing bounds $αᵢ$ from above: it grows with the slack.")
    rows = []
    for derivative, formula, equation in found:
        left = board.claim(f"{derivative} = {formula}")
        rows.append([f"{left} = 0", " ⇒  " + board.claim(equation, f"{derivative} = 0")])
    board.show(*rows)
    board.say(" ".join(remarks))
    return [equation for _, _, equation in found]


def dual(board: Board, svm: Statement, stationary: list[str]) -> None:
    board.section("The dual problem")
    _substitute(board, svm, stationary)
    board.say("Put in the sum for each factor $w$, with an index of its own, and multiply out:")
    squared = "/λ²" if svm.weight else ""
    board.step(
        f"‖w‖² = (Σᵢ αᵢyᵢxᵢ)·(Σⱼ αⱼyⱼxⱼ){squared} = Σᵢ Σⱼ αᵢαⱼyᵢyⱼ xᵢ·xⱼ{squared}", svm.weights()
    )
    objective = board.define(f"D(α) = {svm.dual('xᵢ·xⱼ')}")
    board.say(
        f"So ${board.claim('L = D(α)', *stationary)}$, and only $α$ is left, one variable for "
        "each point:"
    )
    board.show(['"maximise"', objective], ['"subject to"', ",  ".join([svm.box, *svm.equalities])])
    concave = "$D$ is concave, because its double sum is a squared length."
    if svm.loss is HARD:
        meet = "Σᵢ αᵢyᵢxᵢ = 0"
        hulls = "the convex hulls of the classes meet" if svm.intercept else "no plane is feasible"
        concave += (
            f" It need not have a maximum. If {hulls}, some feasible $α ≠ 0$ has ${meet}$, and "
            f"${board.claim('D(tα) = t Σᵢ αᵢ', meet)}$ grows without bound."
        )
    board.say(concave)


def _substitute(board: Board, svm: Statement, stationary: list[str]) -> None:
    """From L to a formula in α and ‖w‖²."""
    terms, vanishing = f"{svm.norm} − w·Σᵢ αᵢyᵢxᵢ", []
    if svm.intercept:
        terms += f" {svm.notation.minus} b Σᵢ αᵢyᵢ"
        vanishing.append("$b$")
    if svm.loss is NU:
        terms += " + ρ(Σᵢ αᵢ − νn)"
        vanishing.append("$ρ$")
    linear = "" if svm.loss is NU else " + Σᵢ αᵢ"
    terms += linear
    if svm.boxed:
        terms += f" + Σᵢ ({svm.cap} − αᵢ − μᵢ)ξᵢ"
        vanishing.append("$ξᵢ$")
    elif svm.loss is SQUARED:
        terms += f" + Σᵢ ({svm.times_cap('ξᵢ')} − αᵢ)ξᵢ"
    board.say("Collect the terms of $L$ by variable:")
    board.step(f"L = {terms}")
    facts = [f"the sum in the second term is ${svm.weight}w$"]
    if vanishing:
        facts.append(f"whatever multiplies {joined(vanishing)} is zero")
    if svm.loss is SQUARED:
        facts.append(f"${board.claim('ξᵢ = ' + svm.per_cap('αᵢ', 2), *stationary)}$")
    board.say(f"By stationarity, {joined(facts)}:")
    substituted = f"{svm.norm} − {svm.weight}w·w{linear}{svm.in_dual}"
    board.step(f"L = {substituted} = {svm.dual_with(svm.norm)}", *stationary)


def conditions(board: Board, svm: Statement, stationary: list[str]) -> None:
    board.section("The KKT conditions")
    norm, weighted = f"{svm.weight}‖w‖²", f"Σᵢ αᵢ{svm.margin()}"
    board.say(
        f"Where stationarity holds, ${board.claim(f'{norm} = {weighted}', *stationary)}$. So the "
        "gap between the two objectives is"
    )
    products = [f"αᵢ[{svm.constraint}]"]
    if svm.boxed:
        products.append(f"({svm.cap} − αᵢ)ξᵢ")
    rest = svm.objective.removeprefix(svm.norm) + ("" if svm.loss is NU else " − Σᵢ αᵢ")
    rest += svm.in_dual.replace("−", "+")
    gap = " + ".join(f"Σᵢ {term}" for term in products)
    board.step(f"{svm.objective} − D(α) = {norm}{rest} = {weighted}{rest} = {gap}", *stationary)
    board.say(
        "At feasible points no term on the right is negative. So the dual never exceeds the "
        "primal, and the two are equal exactly when every term is zero. That gives the "
        "Karush–Kuhn–Tucker conditions, which hold at the optima and nowhere else:"
    )
    board.show(
        ['"stationarity"', ",  ".join(equation for equation in stationary if "μ" not in equation)],
        ['"primal feasibility"', f"{svm.constraint} ≥ 0{svm.slack_bound}"],
        ['"dual feasibility"', svm.box],
        ['"complementarity"', ",  ".join(f"{term} = 0" for term in products)],
    )
    cases = [("αᵢ = 0", "≥", "on or outside the margin")]
    if svm.boxed:
        cases.append((f"0 < αᵢ < {svm.cap}", "=", "on the margin (free)"))
        cases.append(
            (f"αᵢ = {svm.cap}", "≤", "on or inside the margin, or misclassified (bounded)")
        )
    elif svm.loss is SQUARED:
        cases.append(("αᵢ > 0", "<", "inside the margin, or misclassified"))
    else:
        cases.append(("αᵢ > 0", "=", "on the margin"))
    rows = [[f"${case}$", f"$yᵢf(xᵢ) {sign} {svm.level}$", place] for case, sign, place in cases]
    board.say("They sort the points. Those with $αᵢ > 0$ are the support vectors.")
    board.table([["if", "then", "the point is"], *rows], left=(0, 1, 2))


def recovery(board: Board, svm: Statement) -> None:
    board.section("Recovering the classifier")
    weights = f"Stationarity gives ${svm.weights()}$, a sum over the support vectors alone."
    if not svm.intercept:
        board.say(f"{weights} With no intercept, that is the whole classifier.")
    elif svm.loss is NU:
        _intercept_and_level(board, svm, weights)
    else:
        _intercept(board, svm, weights)
    if svm.loss is not SQUARED:
        board.say("The optimal $w$ is unique. The multipliers that produce it need not be.")


def _intercept(board: Board, svm: Statement, opening: str) -> None:
    which = f"0 < αₛ < {svm.cap}" if svm.boxed else "αₛ > 0"
    target = f"1 − {svm.per_cap('αₛ', 2)}" if svm.loss is SQUARED else "1"
    tight = f"{svm.margin('ₛ')} = {target}"
    y = f"yₛ({target})" if svm.loss is SQUARED else "yₛ"
    board.say(
        f"{opening} For $b$, take a point $s$ with ${which}$. It has ${tight}$. Multiply by $yₛ$, "
        f"whose square is 1, to get ${board.claim(f'w·xₛ{svm.bias} = {y}', tight, LABELS)}$. So"
    )
    scores = "w·xₛ", svm.per_weight("Σᵢ αᵢyᵢ xᵢ·xₛ")
    sides = [f"{y} − {s}" if svm.notation.sign == "+" else f"{s} − {y}" for s in scores]
    board.step(" = ".join(["b", *sides]), tight, LABELS, svm.weights())
    if svm.boxed:
        board.say(
            f"A support vector with $αₛ = {svm.cap}$ need not lie on the margin, and must not be "
            "used. If no multiplier is free, the inequalities in the table leave an interval of "
            "optimal $b$."
        )


def _intercept_and_level(board: Board, svm: Statement, opening: str) -> None:
    edges = f"w·u{svm.bias} = ρ", f"w·v{svm.bias} = −ρ"
    board.say(
        f"{opening} There are two unknowns left, so take a free support vector of each class, $u$ "
        f"and $v$. They have ${edges[0]}$ and ${edges[1]}$. Add and subtract:"
    )
    b = board.claim(f"b = {svm.notation.minus.strip('+')}½(w·u + w·v)", *edges)
    board.show(f"{b},  {board.claim('ρ = ½(w·u − w·v)', *edges)}")
    board.say("If a class has no free multiplier, the table only bounds its edge.")
