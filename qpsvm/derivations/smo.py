"""The derivation of SMO's step: Platt (1998), with the choice of pair of Fan et al. (2005)."""

from functools import cache

import numpy as np

from qpsvm.derivations.board import Board, N, blank_board
from qpsvm.derivations.statement import BALANCE, HINGE, LABELS, Statement
from qpsvm.text.convention import USUAL, Notation


@cache
def pair_step(notation: Notation = USUAL) -> Board:
    """The best step for two multipliers, its clipping, and the rule for stopping."""
    board, svm = blank_board(notation), Statement(HINGE, notation)
    board.define("K(u, v) = φ(u)·φ(v)")
    _parabola(board, svm)
    board.section("Clipping")
    board.say(
        "Order the pair so that $g₁ > g₂$, which makes $t > 0$. The step raises $y₁α₁$ and lowers "
        f"$y₂α₂$, and must stop when either multiplier reaches $0$ or ${svm.cap}$. If $η = 0$, as "
        "for two copies of one point, $D$ rises in a straight line and the step always goes that "
        "far."
    )
    _in_errors(board, svm)
    b = svm.signed_b
    board.section("Choosing the pair, and stopping")
    board.say(
        f"By the KKT conditions, a point whose $yᵢαᵢ$ can still rise needs ${b} ≥ gᵢ$, and one "
        f"whose $yᵢαᵢ$ can still fall needs ${b} ≤ gᵢ$. The violation is the largest $g$ of the "
        "first kind minus the smallest of the second. If it is at most zero, some $b$ suits every "
        "point, and $α$ is optimal. Otherwise take the point with that largest $g$, and the "
        "partner with the largest gain. In practice SMO stops when the violation falls below a "
        "tolerance."
    )
    return board


def _parabola(board: Board, svm: Statement) -> None:
    board.section("A step for two multipliers")
    board.say(f"We maximise the dual over ${svm.box}$ and ${BALANCE}$:")
    board.show(board.define(f"D(α) = {svm.dual('K(xᵢ, xⱼ)')}"))
    board.scope["e"] = np.eye(N, dtype=int)
    direction = board.define("d = y₁e₁ − y₂e₂")
    board.say(
        f"Number the points so that the chosen pair is 1 and 2, and move $α$ along ${direction}$, "
        "where $eᵢ$ is unit vector number $i$. This keeps the equality, because "
        f"${board.claim('Σᵢ dᵢyᵢ = 0', LABELS)}$. Write"
    )
    curvature = "K(x₁, x₁) + K(x₂, x₂) − 2K(x₁, x₂)"
    board.show(
        board.define("gᵢ = yᵢ − " + svm.per_weight("Σⱼ αⱼyⱼ K(xⱼ, xᵢ)")),
        board.define(f"η = [{curvature}]/λ" if svm.weight else f"η = {curvature}"),
    )
    board.say(
        f"So ${svm.signed_b} = gᵢ$ would put point $i$ on its margin. The slope of $D$ in $αᵢ$ is "
        "$yᵢgᵢ$, and only two entries of $d$ are not zero. Along the line, $D$ is a parabola:"
    )
    second = f"{svm.half_per_weight}t² Σᵢ Σⱼ dᵢdⱼyᵢyⱼ K(xᵢ, xⱼ)"
    board.step(f"D(α + td) = D(α) + t Σᵢ dᵢyᵢgᵢ − {second} = D(α) + t(g₁ − g₂) − ½ηt²", LABELS)
    curvature = board.claim("η = " + svm.per_weight("‖φ(x₁) − φ(x₂)‖²"))
    board.say(f"Its curvature ${curvature}$ is never negative. If it is positive, the top is at")
    board.define("α′ = α + td")  # for any t, so that what is said of α′ holds after clipping too
    top = board.define("t = (g₁ − g₂)/η")
    gain = board.claim("t(g₁ − g₂) − ½ηt² = (g₁ − g₂)²/(2η)").split(" = ")[1]
    board.show(f'{top},  "with the gain"  {gain}')


def _in_errors(board: Board, svm: Statement) -> None:
    board.section("The same step in E, L and H")
    board.define(f"f(z) = {svm.expansion('K(xᵢ, z)')}")
    error = board.define("Eᵢ = f(xᵢ) − yᵢ")
    link = board.claim(f"Eᵢ = {svm.signed_b} − gᵢ")
    board.say(
        f"Programs usually keep the errors ${error}$. As ${link}$, the intercept "
        "cancels from their difference. At the top, the second multiplier is"
    )
    board.step("(α + td)₂ = α₂ − y₂(g₁ − g₂)/η = α₂ + y₂(E₁ − E₂)/η")
    board.say(
        "Clip this value to the interval from $L$ to $H$, and call the result $α′₂$. The equality "
        "then fixes the first multiplier:"
    )
    board.step("α′₁ = α₁ + y₁y₂(α₂ − α′₂)", LABELS)
    board.say(f"Both must lie between $0$ and ${svm.cap}$, which gives $L$ and $H$:")
    cap = svm.cap
    rows = [["if", "then", "$L$", "$H$"]]
    for case, product, first, low, high in (
        ("y₁ ≠ y₂", "−1", "α′₂ − (α₂ − α₁)", "α₂ − α₁", f"{cap} + α₂ − α₁"),
        ("y₁ = y₂", "1", "α₁ + α₂ − α′₂", f"α₁ + α₂ − {cap}", "α₁ + α₂"),
    ):
        given = f"y₁y₂ = {product}", LABELS
        # Each end is where α′₁ meets one of its bounds.
        at_zero, at_cap = (high, low) if product == "1" else (low, high)
        board.claim("α′₁ = 0", f"α′₂ = {at_zero}", *given)
        board.claim(f"α′₁ = {cap}", f"α′₂ = {at_cap}", *given)
        cells = case, board.claim(f"α′₁ = {first}", *given), f"max(0, {low})", f"min({cap}, {high})"
        rows.append([f"${cell}$" for cell in cells])
    board.table(rows, left=range(4))
    board.say(
        f"If $α′₁$ is free, point 1 must lie on its margin, so the new ${svm.signed_b}$ is its new "
        "$g$. The same holds for point 2. If neither is free, take the mean of the two. The new "
        "$gᵢ$ is"
    )
    moves = "".join(f" − {svm.per_weight(f'y{k}(α′{k} − α{k})')} K(x{k}, xᵢ)" for k in "₁₂")
    new = svm.per_weight("Σⱼ α′ⱼyⱼ K(xⱼ, xᵢ)")
    board.step(f"yᵢ − {new} = {svm.signed_b} − Eᵢ{moves}")
